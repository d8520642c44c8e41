import assert from "node:assert/strict";
import { test } from "node:test";

import { approveAll } from "tenuto";
import { call } from "tenuto/testing";

import { collect, nextWarning, quickTool, readUntil, serve, stopped, undecided } from "./support.mjs";

async function paying(t, config) {
  const harness = await serve(t, [call("pay", { amount: 100 }), "Done."]);
  const pay = quickTool("pay", { skipPermission: false });
  const session = await harness.client.createSession({ tools: [pay], ...config });
  return { ...harness, session, paid: () => pay.calls.seen.map((it) => it.arguments.amount) };
}

const handlers = {
  "approves all": [approveAll, [100]],
  "edits the arguments": [({ args }) => ({ kind: "approve-once", arguments: { amount: args.amount / 2 } }), [50]],
  rejects: [async () => ({ kind: "reject" }), []],
  "gives an unknown decision": [() => ({ kind: "sure" }), []],
  "is absent": [undefined, []],
};
for (const [name, [onPermissionRequest, amounts]] of Object.entries(handlers)) {
  test(`with a handler that ${name}, the tool is called with [${amounts}]`, async (t) => {
    const { session, paid } = await paying(t, { onPermissionRequest });
    await session.run("Pay.");
    assert.deepEqual(paid(), amounts);
  });
}

for (const [name, onPermissionRequest] of [["throws", () => assert.fail()], ["returns true", () => true]]) {
  test(`a handler that ${name} denies the call, with a warning`, async (t) => {
    const [{ session, paid }, warning] = [await paying(t, { onPermissionRequest }), nextWarning()];
    await session.run("Pay.");
    assert.deepEqual(paid(), []);
    assert.match((await warning).message, /'pay' was denied/);
  });
}

test("feedback reaches the model", async (t) => {
  const { session, model } = await paying(t, { onPermissionRequest: () => ({ kind: "reject", feedback: "Too much" }) });
  await session.run("Pay.");
  assert.match(model.requests[1].texts("tool")[0], /Too much/);
});

test("no-result leaves the request to the inbox, where the first answer wins", async (t) => {
  const { session, connect, paid } = await paying(t, { onPermissionRequest: () => ({ kind: "no-result" }) });
  const [desk, messageId] = [connect(), await session.send("Pay.")];
  assert.equal((await session.waitForRun(messageId)).outcome, "waiting");
  const [request] = await desk.listRequests();
  await assert.rejects(desk.answer(request, true), { code: "invalid_params" });
  const approval = { kind: "approve-once", arguments: { amount: 5 } };
  assert.equal((await desk.answer(request, approval, { by: "first" })).success, true);
  const late = await desk.answer(request, { kind: "reject" });
  assert.deepEqual([late.success, late.reason, late.decidedBy.name], [false, "already_answered", "first"]);
  await session.waitForRun(messageId);
  assert.deepEqual(paid(), [5]);
});

test("a handler is stopped when someone else answers", async (t) => {
  const onPermissionRequest = undecided();
  const { session, connect } = await paying(t, { onPermissionRequest });
  await session.send("Pay.");
  const ask = await onPermissionRequest.asks.next();
  await connect().answer(ask, { kind: "reject" });
  assert.equal(await stopped(ask.signal), "cancelled");
});

test("watch gives the feed from now or a cursor, and ends with its signal or the client", async (t) => {
  const { client, session, connect } = await paying(t, { permissions: "inbox" });
  const feed = client.watch({ cursor: "now" });
  await session.waitForRun(await session.send("Pay."));
  const { value: opened } = await feed.next();
  await client.answer(opened.request, { kind: "approve-once" });
  const rest = await readUntil(feed, ({ kind }) => kind === "run_ended");
  assert.deepEqual([opened.kind, rest[0].kind, rest.at(-1).finalText], ["request_opened", "request_settled", "Done."]);

  const controller = new AbortController();
  const again = connect().watch({ cursor: opened.cursor, signal: controller.signal });
  assert.deepEqual(await readUntil(again, ({ kind }) => kind === "run_ended"), rest);
  const tails = [collect(again), collect(feed)];
  controller.abort();
  await client.stop();
  assert.deepEqual(await Promise.all(tails), [[], []]);
});
