import assert from "node:assert/strict";
import { test } from "node:test";

import { approveAll, defineTool, IdempotencyConflictError, ModelError, TimedOutError } from "tenuto";
import { call } from "tenuto/testing";

import { ALWAYS, nextWarning, serve, start } from "./support.mjs";

/** The provider asks for a longer wait than any run gives it. */
const LIMITED = { error: { status: 429, message: "Slow down.", retryAfterMs: 86_400_000 } };

test("a wait says timeout, aborted or failed, also on a later connection (scenario 50)", async (t) => {
  const { connect } = await serve(t, [{ when: "slow", hang: true }, { when: "break", ...LIMITED }]);
  const first = connect();
  const session = await first.createSession({ detached: true });
  const slow = await session.send("Be slow.");
  assert.equal((await session.waitForRun(slow, { timeoutMs: 20 })).outcome, "timeout");
  await first.stop();

  const later = await connect().resumeSession(session.sessionId);
  assert.equal((await later.waitForRun(slow, { timeoutMs: 20 })).outcome, "timeout");
  assert.equal((await later.status()).state, "running");
  await later.abort();
  const broken = await later.send("Now break.");

  const last = connect().session(session.sessionId);
  assert.equal((await last.waitForRun(slow)).outcome, "aborted");
  const { outcome, error } = await last.waitForRun(broken);
  assert.deepEqual([outcome, error.code], ["failed", "model_rate_limited"]);
});

test("one key sent twice at once makes one turn (scenario 51)", async (t) => {
  const { client, model } = await start(t, [ALWAYS]);
  const [session, message] = [await client.createSession(), { prompt: "Once.", idempotencyKey: "key" }];
  const sent = await Promise.all([session.submit(message), session.submit(message)]);
  assert.equal(sent[0].messageId, sent[1].messageId);
  assert.deepEqual(sent.map((it) => it.alreadyPresent).sort(), [false, true]);
  assert.equal((await session.run(message)).finalText, "Done.");
  assert.equal((await session.sendAndWait(message)).data.content, "Done.");
  assert.equal(model.requests.length, 1);
  await assert.rejects(session.send({ ...message, prompt: "Other." }), IdempotencyConflictError);
});

test("a failed run is a result of run, and an error of sendAndWait whose stack names the caller", async (t) => {
  const session = await (await start(t, [LIMITED, LIMITED])).client.createSession();
  const { outcome, error, response } = await session.run("One.");
  assert.deepEqual([outcome, error.code, response], ["failed", "model_rate_limited", undefined]);
  await assert.rejects(
    async () => await session.sendAndWait("Two."),
    (it) => it instanceof ModelError && it.code === "model_rate_limited" && it.stack.includes("runs.test.mjs"),
  );
});

test("a timeout or a wait's signal leaves the run going", async (t) => {
  const session = await (await start(t, [{ hang: true }])).client.createSession();
  const message = { prompt: "Think.", idempotencyKey: "key" };
  const [messageId, controller] = [await session.send(message), new AbortController()];
  await assert.rejects(session.sendAndWait(message, 10), TimedOutError);
  const wait = session.waitForRun(messageId, { signal: controller.signal });
  controller.abort();
  await assert.rejects(wait, { name: "AbortError" });
  assert.equal((await session.status()).state, "running");
});

test("listeners have had the run's events, up to session.idle, when sendAndWait returns", async (t) => {
  const session = await (await start(t, [ALWAYS])).client.createSession({ streaming: true });
  const [types, messages] = [[], []];
  const off = session.on((event) => types.push(event.type));
  session.on("assistant.message", (event) => messages.push(event));
  for (let turn = 1; turn <= 20; turn++) {
    assert.deepEqual(await session.sendAndWait({ prompt: "Hi." }, Infinity), messages.at(-1));
    assert.equal(types.filter((type) => type === "session.idle").length, turn);
  }
  off();
  const heard = types.length;
  await session.sendAndWait("Hi.");
  assert.deepEqual([types.length, messages.length], [heard, 21]);
});

const failing = { throws: () => assert.fail("Oops."), rejects: async () => assert.fail("Oops.") };
for (const [name, listener] of Object.entries(failing)) {
  test(`a listener that ${name} draws a warning, and disturbs nothing`, async (t) => {
    const [session, heard] = [await (await start(t, [ALWAYS])).client.createSession(), []];
    session.on("assistant.message", listener);
    session.on("assistant.message", (event) => heard.push(event.data.content));
    const warning = nextWarning();
    await session.sendAndWait("Hi.");
    assert.match((await warning).detail, /Oops/);
    assert.deepEqual(heard, ["Done."]);
  });
}

test("200 sessions run at once on one client, each with its own handlers", async (t) => {
  const { client } = await start(t, [call("whoami"), "Done."]);
  let [arrived, open] = [0];
  const together = new Promise((resolve) => (open = resolve));
  const converse = async (_, number) => {
    const handler = async () => {
      if (++arrived === 200) open();
      await together;
      return `session ${number}`;
    };
    const tools = [defineTool("whoami", { handler })];
    const session = await client.createSession({ tools, onPermissionRequest: approveAll, streaming: true });
    const results = [];
    session.on("tool.execution_complete", ({ data }) => results.push(data.result.content));
    assert.equal((await session.run("Who are you?")).finalText, "Done.");
    assert.deepEqual(results, [`session ${number}`]);
  };
  await Promise.all(Array.from({ length: 200 }, converse));
});
