import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import { defineTool, RuntimeConnection, TenutoClient } from "tenuto";
import { Harness } from "tenuto/testing";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const TRANSPORTS = { stdio: RuntimeConnection.forStdio(), tcp: RuntimeConnection.forTcp() };
/** A reply that matches every message. */
export const ALWAYS = { when: "", text: "Done." };
export const MCP_SERVERS = {
  desk: { command: process.execPath, args: [fileURLToPath(new URL("mcp-server.mjs", import.meta.url))] },
};

export async function start(t, replies = [], options = {}) {
  const harness = new Harness(replies, options);
  t.after(() => harness.stop());
  await harness.client.start();
  return harness;
}

/** A harness with one session, whose `told` gives the tool results in the model's latest request. */
export async function open(t, replies, config) {
  const harness = await start(t, replies);
  const session = await harness.client.createSession(config);
  return Object.assign(harness, { session, told: () => harness.model.requests.at(-1).texts("tool") });
}

/** A harness on TCP, whose `connect` gives further clients. */
export async function serve(t, replies, toml) {
  const harness = await start(t, replies, { connection: TRANSPORTS.tcp, toml });
  const connect = (address = harness.client.address, options = {}) => {
    const connection = RuntimeConnection.forUri(address, { connectionToken: harness.client.token, ...options });
    return clientFor(t, { connection });
  };
  return Object.assign(harness, { connect });
}

export function clientFor(t, options) {
  const client = new TenutoClient(options);
  t.after(() => client.forceStop());
  return client;
}

export function folderFor(t, parent = tmpdir()) {
  const folder = mkdtempSync(join(parent, "tenuto-test-"));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** A queue whose `next` waits. `seen` keeps everything. */
export function mailbox() {
  const [seen, waiters] = [[], []];
  let taken = 0;
  return {
    seen,
    put(item) {
      waiters[seen.push(item) - 1]?.(item);
    },
    next() {
      const place = taken++;
      return place < seen.length ? Promise.resolve(seen[place]) : new Promise((resolve) => (waiters[place] = resolve));
    },
  };
}

export async function stopped(signal) {
  if (!signal.aborted) await once(signal, "abort");
  return signal.reason.code;
}

/** A tool that needs no permission, notes its calls and answers at once. */
export function quickTool(name, config = {}) {
  const calls = mailbox();
  const handler = (_, invocation) => (calls.put(invocation), `${name} ran`);
  return { ...defineTool(name, { skipPermission: true, handler, ...config }), calls };
}

/** As `quickTool`, but it works until it is stopped. */
export function slowTool(name, config = {}) {
  const calls = mailbox();
  const handler = async (_, invocation) => {
    calls.put(invocation);
    await stopped(invocation.signal);
    throw invocation.signal.reason;
  };
  return { ...defineTool(name, { skipPermission: true, handler, ...config }), calls };
}

/** A permission handler that never decides. */
export function undecided() {
  const asks = mailbox();
  return Object.assign((_, invocation) => (asks.put(invocation), new Promise(() => {})), { asks });
}

export function nextEvent(session, type) {
  return new Promise((resolve) => session.on(type, resolve));
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

/** Reads up to the first event that `isLast` accepts, and leaves the stream open. */
export async function readUntil(events, isLast) {
  const all = [];
  do all.push((await events.next()).value);
  while (!isLast(all.at(-1)));
  return all;
}

/** Resolves to the error that `promise` rejects with. It can be awaited long after the rejection. */
export function failure(promise) {
  return promise.then((value) => ({ unexpected: value }), (error) => error);
}

export function nextWarning() {
  return once(process, "warning").then(([warning]) => warning);
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Starts Node at the repository's root, where `tenuto` names this package. */
export function node(args, { env, ...options } = {}) {
  const child = spawn(process.execPath, args, { cwd: ROOT, env: { ...process.env, ...env }, ...options });
  let stdout = "";
  child.stdout.setEncoding("utf8").on("data", (piece) => (stdout += piece));
  const ended = Promise.all([once(child, "close"), text(child.stderr)]).then(([[code, signal], stderr]) => {
    return { code, signal, stdout, stderr };
  });
  const printed = async (words) => {
    while (!stdout.includes(words)) {
      const early = await Promise.race([once(child.stdout, "data").then(() => undefined), ended]);
      if (early && !stdout.includes(words)) throw new Error(`It never printed "${words}": ${JSON.stringify(early)}`);
    }
  };
  return { child, ended, printed };
}

export function script(source, options) {
  return node(["--input-type=module", "--eval", source], options);
}
