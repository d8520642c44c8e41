// Hosts, stalls, retries and usage. The Rust client's tests hold the finer points of hosting.

import assert from "node:assert/strict";
import { on } from "node:events";
import { test } from "node:test";

import { call, reply, ScriptedModel } from "tenuto/testing";

import { mailbox, quickTool, serve, slowTool, start } from "./support.mjs";

const OURS = { app: "shop" };
const REFUND = [call("refund"), "Refunded."];
const gated = (tool) => ({ permissions: "inbox", tools: [{ ...tool, skipPermission: false }] });

/** Leaves a session whose call is approved, and has nobody to run it. */
async function stall(client, id, config) {
  const session = await client.openSession(id, { ...config, labels: OURS });
  const messageId = await session.send("Go.");
  const { requests } = await session.waitForRun(messageId);
  await session.disconnect();
  const { stall } = await client.answer(requests[0], { kind: "approve-once" });
  assert.deepEqual([stall.needs, stall.tools], ["host", ["refund"]]);
  return messageId;
}

async function finalText(client, id, messageId) {
  return (await client.session(id).waitForRun(messageId, { untilEnded: true })).finalText;
}

async function warningWith(warnings, text) {
  for await (const [{ message }] of warnings) if (message.includes(text)) return message;
}

test("of three hosts, one gets each stall", async (t) => {
  const { client, connect } = await serve(t, REFUND);
  const refund = quickTool("refund");
  const messages = new Map();
  for (const id of ["a", "b", "c", "d", "e", "f"]) messages.set(id, await stall(client, id, gated(refund)));
  assert.equal((await client.listStalls(OURS)).length, 6);
  assert.equal((await client.session("a").waitForRun(messages.get("a"))).stall.needs, "host");

  await Promise.all([1, 2, 3].map(() => connect().host(OURS, () => gated(refund))));
  for (const [id, messageId] of messages) assert.equal(await finalText(client, id, messageId), "Refunded.");
  assert.deepEqual(refund.calls.seen.map((it) => it.sessionId).sort(), [...messages.keys()]);
  assert.deepEqual(await client.listStalls(), []);
});

test("a host sends, and its options get the labels and the events", async (t) => {
  const { client } = await start(t, ["Hello."]);
  const [asked, heard] = [[], mailbox()];
  const host = await client.host(OURS, async (...given) => (asked.push(given), { onEvent: heard.put }));
  const messageId = await host.send("s", "Hello?", { labels: { customer: "ada" } });
  for await (const event of client.session("s").events({ after: 0 })) {
    if (event.type !== "tenuto.run_ended") continue;
    assert.equal(event.data.messageId, messageId);
    break;
  }
  while ((await heard.next()).type !== "tenuto.run_ended");
  assert.deepEqual(asked, [["s", { app: "shop", customer: "ada" }]]);

  await host.stop();
  await host.wait();
  assert.equal((await client.session("s").status()).state, "parked");
  await assert.rejects(host.send("s", "Anyone?"), { code: "shutting_down" });
  await assert.rejects(client.host(OURS, () => ({}), { limit: 0 }), { code: "invalid_params" });
});

for (const [cause, fault] of [
  ["The database is away", () => Promise.reject(new Error("The database is away."))],
  ["gave no config", () => undefined],
  ["which its options lack", () => ({})],
]) {
  test(`faulty options are logged and tried again: ${cause}`, async (t) => {
    const { client } = await start(t, REFUND);
    const config = gated(quickTool("refund"));
    const messageId = await stall(client, "s", config);
    const [faults, warnings] = [[fault], on(process, "warning")];
    await client.host(OURS, () => (faults.length > 0 ? faults.pop()() : config));
    assert.match(await warningWith(warnings, "The session s is stalled"), new RegExp(cause));
    assert.equal(await finalText(client, "s", messageId), "Refunded.");
  });
}

test("a host goes on when its client is started again", async (t) => {
  const { client } = await start(t, REFUND);
  const tools = [quickTool, slowTool].map((make) => make("refund", { idempotent: true }));
  const [quick, slow] = tools;
  const host = await client.host(OURS, () => ({ tools: [tools.pop()] }));
  const messageId = await host.send("s", "Go.");
  const { callId } = await slow.calls.next();
  process.kill(client.pid, "SIGKILL");
  await assert.rejects(host.wait(), { code: "connection_lost" });
  await client.start();
  assert.equal((await quick.calls.next()).callId, callId);
  assert.equal(await finalText(client, "s", messageId), "Refunded.");
});

test("a run that stalls under a wait draws a warning", async (t) => {
  const { client } = await start(t);
  const { provider } = new ScriptedModel(["Here."]);
  await (await client.openSession("s", { provider })).disconnect();
  const warnings = on(process, "warning");
  const run = (await client.openSession("s")).run("Hello?");
  assert.match(await warningWith(warnings, "The session s is stalled"), /its provider/);
  await client.openSession("s", { provider });
  assert.equal((await run).finalText, "Here.");
});

test("a failed run is retried, and its cost is summed", async (t) => {
  const { client } = await start(t);
  const broken = new ScriptedModel([{ error: { status: 400, message: "No." } }]);
  const mended = new ScriptedModel([reply("Here.", { inputTokens: 1000, outputTokens: 100 })]);
  const config = { model: "scripted", prices: { scripted: { input: 2, output: 10 } }, labels: { customer: "ada" } };
  const session = await client.openSession("s", { ...config, provider: broken.provider });
  assert.equal((await session.run("Hello?")).outcome, "failed");
  await client.openSession("s", { provider: mended.provider });
  assert.equal(await finalText(client, "s", await session.retry()), "Here.");
  const { groups } = await client.usage({ groupBy: "label:customer", since: new Date(Date.now() - 3_600_000) });
  assert.deepEqual(groups.map(({ key, costUsd }) => [key, costUsd]), [["ada", 0.003]]);
});
