// The published Copilot SDK for Node, unchanged.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { approveAll } from "@github/copilot-sdk";

import { call, deferred, setUp } from "./support.js";

/** A tool that records its calls, and blocks unless it has a result. */
function probe(result) {
  const [calls, started] = [[], deferred()];
  function handler(args, { signal }) {
    calls.push(args);
    started.resolve({ cancelled: once(signal, "abort") });
    return result ?? deferred().promise;
  }
  const tools = [{ name: "pay", description: "Pays.", parameters: { type: "object" }, handler }];
  return { calls, started: started.promise, options: { tools, onPermissionRequest: approveAll } };
}

function nextEvent(session, type) {
  return new Promise((resolve) => session.on(type, (event) => resolve(event.data)));
}

async function ask(session, prompt) {
  return (await session.sendAndWait({ prompt })).data.content;
}

async function give(session, { requestId }, result) {
  return (await session.rpc.tools.handlePendingToolCall({ requestId, result })).success;
}

async function blockedInATool(client, model) {
  const tool = probe();
  const session = await client.createSession(tool.options);
  const requested = nextEvent(session, "external_tool.requested");
  model.script.push(call("pay", { amount: 5 }));
  await session.send({ prompt: "pay" });
  return { session, request: await requested, ...(await tool.started) };
}

function toolResults(model) {
  return model.requests.at(-1).flatMap(({ role, content }) => (role === "tool" ? content : []));
}

test("a sidecar runs a tool and suspends cleanly", async (t) => {
  const { model, sidecar } = await setUp(t);
  const client = await sidecar({ logLevel: "error", sessionIdleTimeoutSeconds: 60, enableRemoteSessions: true });
  const [tool, events] = [probe("paid"), []];
  const session = await client.createSession({ ...tool.options, onEvent: (event) => events.push(event) });
  model.script.push(call("pay", { amount: 5 }));
  assert.equal(await ask(session, "pay"), "echo: paid");
  await session.rpc.suspend();
  assert.deepEqual(await client.stop(), []);
  assert.deepEqual(tool.calls, [{ amount: 5 }]);
  const warnings = events.filter(({ type }) => type === "session.warning");
  assert.deepEqual(warnings, []);
});

test("a new client resumes a suspended session with its history", async (t) => {
  const { model, serve } = await setUp(t);
  const runtime = await serve();
  const first = await runtime.connect();
  const session = await first.createSession({});
  await ask(session, "The word is marzipan.");
  await session.rpc.suspend();
  await session.disconnect();
  await first.forceStop();
  model.script.push((messages) => ({ content: messages.find(({ role }) => role === "user").content }));
  const resumed = await (await runtime.connect()).resumeSession(session.sessionId, {});
  assert.match(await ask(resumed, "What was the word?"), /marzipan/);
});

test("suspend does not wait for an approver, and the tool never runs", async (t) => {
  const { model, sidecar } = await setUp(t);
  const [tool, asked, decision] = [probe("paid"), deferred(), deferred()];
  const onPermissionRequest = () => (asked.resolve(), decision.promise);
  const session = await (await sidecar()).createSession({ ...tool.options, onPermissionRequest });
  model.script.push(call("pay"));
  await session.send({ prompt: "pay" });
  await asked.promise;
  await session.rpc.suspend();
  decision.resolve({ kind: "approve-once" });
  assert.equal(await ask(session, "again"), "echo: again");
  assert.deepEqual(tool.calls, []);
});

test("suspend cancels a blocked tool, and its late result is harmless", async (t) => {
  const { model, sidecar } = await setUp(t);
  const { session, request, cancelled } = await blockedInATool(await sidecar(), model);
  assert.deepEqual(request.arguments, { amount: 5 });
  await session.rpc.suspend();
  await cancelled;
  assert.equal(await give(session, request, "too late"), false);
  assert.equal(await ask(session, "again"), "echo: again");
  assert.match(toolResults(model).join(), /^The session was suspended/);
});

test("another client's abort fires the handler's signal", async (t) => {
  const { model, serve } = await setUp(t);
  const runtime = await serve();
  const { session, request, cancelled } = await blockedInATool(await runtime.connect(), model);
  await (await (await runtime.connect()).resumeSession(session.sessionId, {})).abort();
  await cancelled;
  assert.equal(await give(session, request, "too late"), false);
});

for (const continuePendingWork of [true, false]) {
  const fate = continuePendingWork ? "answerable with" : "closed without";
  test(`a dead client's request is ${fate} pending work`, async (t) => {
    const { model, serve, sidecar } = await setUp(t);
    const runtime = await serve();
    const { session, request } = await blockedInATool(await runtime.connect(), model);
    await runtime.kill();
    const tool = probe("paid twice");
    const resumed = await (await sidecar()).resumeSession(session.sessionId, { ...tool.options, continuePendingWork });
    const idle = nextEvent(resumed, "session.idle");
    assert.equal(await give(resumed, request, "paid once"), continuePendingWork);
    if (continuePendingWork) await idle;
    assert.equal(await ask(resumed, "well?"), "echo: well?");
    assert.match(toolResults(model).join(), continuePendingWork ? /^paid once$/ : /outcome is unknown/);
    assert.deepEqual(tool.calls, []);
  });
}

test("a tool that four clients offer runs once", async (t) => {
  const { model, serve } = await setUp(t);
  const [runtime, tool] = [await serve(), probe("paid")];
  const sessions = [await (await runtime.connect()).createSession(tool.options)];
  while (sessions.length < 4) {
    sessions.push(await (await runtime.connect()).resumeSession(sessions[0].sessionId, tool.options));
  }
  model.script.push(call("pay"));
  assert.equal(await ask(sessions[0], "pay"), "echo: paid");
  await Promise.all(sessions.map((session) => session.getEvents()));
  assert.equal(tool.calls.length, 1);
});

test("half of a surrogate pair in a tool's result is replaced", async (t) => {
  const { model, sidecar } = await setUp(t);
  const session = await (await sidecar()).createSession(probe("cut 😀".slice(0, -1)).options);
  model.script.push(call("pay"));
  assert.equal(await ask(session, "pay"), "echo: cut \ufffd");
});

test("after a crash calls fail, and a new client resumes", async (t) => {
  const { model, serve, sidecar } = await setUp(t);
  const [runtime, asked] = [await serve(), deferred()];
  const client = await runtime.connect();
  const session = await client.createSession({});
  model.script.push(() => (asked.resolve(), deferred().promise));
  await session.send({ prompt: "think" });
  await asked.promise;
  await runtime.kill();
  // The SDK announces no disconnection, and a write that races one is an unhandled rejection inside it.
  while (client.state !== "disconnected") await setImmediate();
  await assert.rejects(session.send({ prompt: "anyone?" }));
  await ask(await (await sidecar()).resumeSession(session.sessionId, {}), "again");
  const prompts = model.requests.at(-1).flatMap(({ role, content }) => (role === "user" ? content : []));
  assert.deepEqual(prompts, ["think", "again"]);
});

test("methods give null and take no argument where the SDK's types say so", async (t) => {
  const client = await (await setUp(t)).sidecar();
  const customAgents = [{ name: "critic", prompt: "Carp." }];
  const session = await client.createSession({ onPermissionRequest: approveAll, customAgents });
  assert.equal((await session.rpc.agent.getCurrent()).agent, null);
  assert.ok((await client.rpc.tools.list()).tools.some(({ name }) => name === "bash"));
  const { agents } = await session.rpc.agent.list({ includeBuiltInAgents: true, includePrompt: true });
  assert.equal(agents[0].prompt, "Carp.");
  assert.ok(agents.some(({ name }) => name === "explore"));
});

test("a bearerTokenProvider gives the token for each request", async (t) => {
  const { model, sidecar } = await setUp(t);
  const bearerTokenProvider = async ({ providerName }) => `${providerName}-${model.requests.length}`;
  const provider = { baseUrl: model.url, bearerTokenProvider };
  const session = await (await sidecar()).createSession({ model: "mock", provider, onPermissionRequest: approveAll });
  assert.deepEqual([await ask(session, "one"), await ask(session, "two")], ["echo: one", "echo: two"]);
  assert.deepEqual(model.authorizations, ["Bearer default-0", "Bearer default-1"]);
});
