import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import { json } from "node:stream/consumers";

import { CopilotClient, RuntimeConnection } from "@github/copilot-sdk";

export const EXECUTABLE = resolve(import.meta.dirname, "../..", process.env.TENUTO_BIN || "target/debug/tenuto");
const TOKEN = "connection-token";
/** It leaves a line behind each time that it runs. */
export const COMMAND = "echo ran >> effects; echo done";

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

  function launch(flags, stdin = "ignore") {
    const stdio = [stdin, "pipe", "inherit"];
    const child = spawn(EXECUTABLE, flags, { env: { ...env, TENUTO_TOKEN: TOKEN }, cwd: home, stdio });
    const exited = once(child, "exit");
    runtimes.push({ child, kill: () => (child.kill("SIGKILL"), exited) });
    return runtimes.at(-1);
  }

  /** A TCP runtime with a token. */
  async function serve() {
    const { child, kill } = launch(["--headless"]);
    const [, port] = String(await once(child.stdout, "data")).match(/listening on port (\d+)/);
    const connection = RuntimeConnection.forUri(`127.0.0.1:${port}`, { connectionToken: TOKEN });
    return { kill, connect: () => start({ connection }) };
  }

  async function serveHttp() {
    const { child, kill } = launch(["serve", "--http", "0"]);
    const [url] = String(await once(child.stdout, "data")).match(/http:\S+/);
    return { kill, url, headers: { Authorization: `Bearer ${TOKEN}` } };
  }

  function timesRun() {
    const effects = join(home, "effects");
    return existsSync(effects) ? readFileSync(effects, "utf8").trimEnd().split("\n").length : 0;
  }

  return { home, model, launch, sidecar, serve, serveHttp, timesRun };
}

/** A reply that asks for one call. */
export function call(name, args = {}) {
  return () => ({
    content: "",
    tool_calls: [{ id: randomUUID(), type: "function", function: { name, arguments: JSON.stringify(args) } }],
  });
}

/** A reply that streams these pieces, and ends when it is released. */
export function held(...pieces) {
  const { promise, resolve } = deferred();
  return Object.assign(() => ({ pieces, released: promise }), { release: () => resolve() });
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
    if (request.method === "GET") return response.writeHead(404).end();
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
    if (message.pieces) {
      const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
      response.writeHead(200, { "Content-Type": "text/event-stream" });
      message.pieces.forEach((content) => send({ delta: { content } }));
      await message.released;
      send({ delta: {}, finish_reason: "stop" });
      return response.end("data: [DONE]\n\n");
    }
    response.writeHead(200, { "Content-Type": "application/json" });
    response.end(JSON.stringify({ choices: [{ message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return { ...model, url, close: () => server.close().closeAllConnections() };
}
