import assert from "node:assert/strict";
import { test } from "node:test";

import { approveAll, defineTool, SessionExistsError, SessionInUseError, SessionNotFoundError } from "tenuto";
import { call, ScriptedModel } from "tenuto/testing";

import { ALWAYS, clientFor, nextWarning, quickTool, serve, slowTool, start, undecided } from "./support.mjs";

/** A session whose host died in the middle of a call of `charge`. */
async function afterHostDied(t, config) {
  const [harness, slow] = [await serve(t, [call("charge"), "Done."]), slowTool("charge", config)];
  const host = harness.connect();
  const messageId = await (await host.openSession("order", { tools: [slow] })).send("Go.");
  const lost = await slow.calls.next();
  await host.forceStop();
  while ((await harness.client.session("order").status()).state !== "parked");
  return { harness, messageId, lost, charge: quickTool("charge", config) };
}

test("with continuePendingWork a dead client's call is answerable under its old id (scenario 40)", async (t) => {
  const { harness, messageId, lost, charge } = await afterHostDied(t);
  const session = await harness.client.resumeSession("order", { tools: [charge], continuePendingWork: true });
  const answered = await session.rpc.tools.handlePendingToolCall({ requestId: lost.requestId, result: "Charged" });
  assert.equal(answered.success, true);
  assert.equal((await session.waitForRun(messageId)).outcome, "completed");
  assert.deepEqual(harness.model.requests.at(-1).texts("tool"), ["Charged"]);
  assert.equal(charge.calls.seen.length, 0);
});

test("without continuePendingWork a dead client's call is closed, and new turns work (scenario 40)", async (t) => {
  const { harness, lost, charge } = await afterHostDied(t);
  const session = await harness.client.resumeSession("order", { tools: [charge], continuePendingWork: false });
  assert.equal((await session.answer(lost.requestId, "late")).success, false);
  assert.equal((await session.run("Again.")).finalText, "Done.");
  assert.equal(charge.calls.seen.length, 0);
});

for (const config of [{}, { continuePendingWork: true, keepLostCalls: false }]) {
  test(`with ${JSON.stringify(config)} a lost call ends as outcome_unknown, and the run goes on`, async (t) => {
    const { harness, messageId, charge } = await afterHostDied(t);
    const session = await harness.client.resumeSession("order", { tools: [charge], ...config });
    assert.equal((await session.waitForRun(messageId)).finalText, "Done.");
    assert.equal((await session.transcript()).calls[0].error.code, "outcome_unknown");
    assert.equal(charge.calls.seen.length, 0);
  });
}

for (const config of [{ keepLostCalls: true }, { continuePendingWork: true }]) {
  test(`with ${JSON.stringify(config)} a lost call stays open until it is cancelled`, async (t) => {
    const { harness, messageId, lost, charge } = await afterHostDied(t);
    const session = await harness.client.resumeSession("order", { tools: [charge], ...config });
    assert.deepEqual((await session.listRequests()).map(({ requestId }) => requestId), [lost.requestId]);
    assert.equal(await session.cancel(lost.callId), true);
    assert.equal((await session.waitForRun(messageId)).finalText, "Done.");
    assert.equal(charge.calls.seen.length, 0);
  });
}

test("an idempotent call runs again under the same callId", async (t) => {
  const { harness, messageId, lost, charge } = await afterHostDied(t, { idempotent: true });
  const session = await harness.client.resumeSession("order", { tools: [charge] });
  assert.equal((await session.waitForRun(messageId)).finalText, "Done.");
  assert.deepEqual(charge.calls.seen.map((it) => [it.callId, it.attempt]), [[lost.callId, 2]]);
});

test("an open permission is offered again after a kill, and a listener added at once misses nothing", async (t) => {
  const [harness, first] = [await start(t, [call("pay"), "Paid."]), undecided()];
  const tools = [quickTool("pay", { skipPermission: false })];
  const killed = await harness.client.openSession("bill", { tools, onPermissionRequest: first });
  const messageId = await killed.send("Pay.");
  const { requestId } = await first.asks.next();
  const pid = harness.client.pid;
  await harness.killAndRestart();
  assert.notEqual(harness.client.pid, pid);

  const [offered, heard] = [[], []];
  const onPermissionRequest = (_, ask) => (offered.push(ask.requestId), approveAll());
  const session = await harness.client.openSession("bill", { tools, onPermissionRequest });
  session.on((event) => event.seq && heard.push(event.type));
  assert.equal((await session.waitForRun(messageId, { untilEnded: true })).finalText, "Paid.");
  assert.deepEqual([offered, tools[0].calls.seen.length], [[requestId], 1]);
  assert.ok(heard.includes("permission.completed") && heard.includes("tenuto.run_ended"));
});

test("a deferred tool's result comes from another runtime, after the first has gone", async (t) => {
  const { client, home, model } = await start(t, [call("review", { page: 3 }), "Reviewed."]);
  const session = await client.createSession({ tools: [defineTool("review", { skipPermission: true })] });
  const messageId = await session.send("Go.");
  const { outcome, requests } = await session.waitForRun(messageId);
  assert.deepEqual([outcome, requests[0].arguments], ["waiting", { page: 3 }]);
  await client.forceStop();

  const other = clientFor(t, { baseDirectory: home });
  assert.equal((await other.answer(requests[0], "Looks right")).success, true);
  assert.equal((await other.session(session.sessionId).waitForRun(messageId)).finalText, "Reviewed.");
  assert.deepEqual(model.requests.at(-1).texts("tool"), ["Looks right"]);
});

test("create, resume and open differ in whether the session must exist", async (t) => {
  const { client, home } = await start(t, [ALWAYS]);
  await assert.rejects(client.resumeSession("chat"), SessionNotFoundError);
  await (await client.openSession("chat")).run("Hi.");
  await assert.rejects(client.createSession({ sessionId: "chat" }), SessionExistsError);
  await assert.rejects(clientFor(t, { baseDirectory: home }).openSession("chat"), SessionInUseError);
  assert.equal((await (await client.openSession("chat")).transcript()).messages.length, 2);
});

test("a refused attach leaves the earlier handlers in place, and a later resume replaces them", async (t) => {
  const { client } = await start(t);
  const named = (text) => [quickTool("who", { handler: () => text })];
  const session = await client.createSession({ sessionId: "one", tools: named("first") });
  await assert.rejects(client.createSession({ sessionId: "one", tools: named("refused") }));
  assert.equal((await session.execute("who")).textResultForLlm, "first");
  await client.resumeSession("one", { tools: named("second") });
  assert.equal((await session.execute("who")).textResultForLlm, "second");
});

test("opening a session again and again keeps its listeners, and only the latest onEvent", async (t) => {
  const [{ client }, heard] = [await start(t, [ALWAYS]), []];
  const note = (name) => (event) => event.type === "assistant.message" && heard.push(name);
  (await client.openSession("chat")).on(note("listener"));
  await Promise.all([1, 2].map(() => client.openSession("chat", { onEvent: note("earlier") })));
  await (await client.openSession("chat", { onEvent: note("latest") })).run("Hi.");
  assert.deepEqual(heard, ["listener", "latest"]);
});

test("disposing of a parked session does not end the resume that followed it", async (t) => {
  const { client } = await start(t, [ALWAYS]);
  const parked = await client.createSession();
  await parked.park();
  const resumed = await client.resumeSession(parked.sessionId);
  await parked[Symbol.asyncDispose]();
  assert.equal((await resumed.run("Hi.")).outcome, "completed");
  await resumed[Symbol.asyncDispose]();
  assert.equal((await resumed.status()).state, "parked");
});

test("a resume without the session's provider warns why its runs wait", async (t) => {
  const { client } = await start(t);
  await (await client.openSession("trip", { provider: new ScriptedModel([]).provider })).disconnect();
  const warning = nextWarning();
  await client.resumeSession("trip");
  assert.match((await warning).message, /^Session trip: .*Resume it with that provider/);
});
