import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import { json } from "node:stream/consumers";

import { CopilotClient, RuntimeConnection } from "@github/copilot-sdk";

export const EXECUTABLE = resolve(import.meta.dirname, "../..", process.env.TENUTO_BIN || "target/debug/tenuto");
const TOKEN = "connection-token";

/** A state folder and a mock model for one test, with ways to start runtimes and stock clients on them. */
export async function setUp(test) {
  const [home, model] = [await mkdtemp(join(tmpdir(), "tenuto-")), await startModel()];
  const env = { HOME: home, TENUTO_HOME: home, OPENAI_BASE_URL: model.url, TENUTO_MODEL: "mock" };
  const [clients, runtimes] = [[], []];
  test.after(async () => {
    await Promise.all([...clients.map((client) => client.forceStop()), ...runtimes.map((runtime) => runtime.kill())]);
    model.close();
    await rm(home, { recursive: true, maxRetries: 5 });
    assert.deepEqual(model.invalidRequests, []);
  });

  async function start(options) {
    const client = new CopilotClient(options);
    clients.push(client);
    await client.start();
    return client;
  }

  /** A client that launches the runtime itself. */
  function sidecar(options) {
    return start({ env: { ...env, COPILOT_CLI_PATH: EXECUTABLE }, workingDirectory: home, ...options });
  }

  /** A TCP runtime with a token. */
  async function serve() {
    const stdio = ["ignore", "pipe", "inherit"];
    const child = spawn(EXECUTABLE, ["--headless"], { env: { ...env, TENUTO_TOKEN: TOKEN }, stdio });
    const exited = once(child, "exit");
    const runtime = { kill: () => (child.kill("SIGKILL"), exited) };
    runtimes.push(runtime);
    const [, port] = String(await once(child.stdout, "data")).match(/listening on port (\d+)/);
    const connection = RuntimeConnection.forUri(`127.0.0.1:${port}`, { connectionToken: TOKEN });
    return { ...runtime, connect: () => start({ connection }) };
  }

  return { model, sidecar, serve };
}

/** A reply that asks for one call. */
export function call(name, args = {}) {
  return () => ({
    content: "",
    tool_calls: [{ id: randomUUID(), type: "function", function: { name, arguments: JSON.stringify(args) } }],
  });
}

export function deferred() {
  let resolve;
  return { promise: new Promise((settle) => (resolve = settle)), resolve };
}

/** Each reply in `script` is a function of the request's messages. After them, the model echoes the last message. */
async function startModel() {
  const model = { script: [], requests: [], authorizations: [], invalidRequests: [] };
  const echo = (messages) => ({ content: `echo: ${messages.at(-1).content}` });
  const server = createServer(async (request, response) => {
    const { messages } = await json(request);
    model.requests.push(messages);
    model.authorizations.push(request.headers.authorization);
    const asked = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id);
    const answered = messages.flatMap((message) => message.tool_call_id ?? []);
    if (asked.join() !== answered.join()) {
      model.invalidRequests.push(messages);
      return response.writeHead(400).end();
    }
    const message = { role: "assistant", ...(await (model.script.shift() ?? echo)(messages)) };
    response.writeHead(200, { "Content-Type": "application/json" });
    response.end(JSON.stringify({ choices: [{ message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return { ...model, url, close: () => server.close().closeAllConnections() };
}
