// An MCP server on stdio. `echo` gives back its request, and `book` asks the user for a name.

import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const reply = (id, value) => send({ id, result: { content: [{ type: "text", text: JSON.stringify(value) }] } });
const tools = ["echo", "book"].map((name) => ({ name, inputSchema: { type: "object" } }));
const requestedSchema = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
let booking;

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "desk", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") {
    send({ id, result: { tools } });
  } else if (method === "tools/call" && params.name === "echo") {
    reply(id, params);
  } else if (method === "tools/call") {
    booking = id;
    send({ id: "form", method: "elicitation/create", params: { message: "Whose booking?", requestedSchema } });
  } else if (id === "form") {
    reply(booking, result);
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "No such method." } });
  }
}
