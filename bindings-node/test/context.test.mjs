import assert from "node:assert/strict";
import { test } from "node:test";

import { call } from "tenuto/testing";

import { ALWAYS, nextEvent, start } from "./support.mjs";

const LONG = "word ".repeat(400);
const lastContext = (model) => JSON.stringify(model.requests.at(-1).messages);

for (const [name, compact] of [
  ["compact", (session, options) => session.compact(options)],
  ["rpc.history.compact", (session, options) => session.rpc.history.compact(options)],
]) {
  test(`${name} puts a summary in place of the messages, and the transcript keeps them`, async (t) => {
    const replies = [{ when: "Dwell on cake", text: "They spoke of cake." }, { when: "Begin", text: LONG }, ALWAYS];
    const { client, model } = await start(t, replies);
    const session = await client.createSession();
    await session.run("Begin.");
    const done = await compact(session, { customInstructions: "Dwell on cake" });
    assert.deepEqual([done.success, done.summaryContent, done.messagesRemoved], [true, "They spoke of cake.", 2]);
    await session.run("Go on.");
    assert.match(lastContext(model), /They spoke of cake/);
    assert.doesNotMatch(lastContext(model), /word word/);
    assert.equal((await session.transcript()).messages[1].text, LONG);
  });
}

test("a compaction that fails says so, and changes nothing", async (t) => {
  const replies = [{ when: "Break", error: { message: "Broken." } }, { when: "", text: LONG }];
  const { client, model } = await start(t, replies);
  const session = await client.createSession();
  await session.run("Begin.");
  const { success, error } = await session.compact({ customInstructions: "Break" });
  assert.deepEqual([success, /Broken/.test(error)], [false, true]);
  await session.run("Go on.");
  assert.match(lastContext(model), /word word/);
});

test("a message sent straight after handoff() runs in a fresh context, which has the note", async (t) => {
  const note = call("handoff", { note: "The cake is ordered." });
  const { client, model } = await start(t, [{ when: "Begin", text: LONG }, { when: "Go on", text: "Done." }, note]);
  const session = await client.createSession();
  await session.run("Begin.");
  const cleared = nextEvent(session, "session.context_cleared");
  await session.handoff();
  assert.equal((await session.run("Go on.")).finalText, "Done.");
  assert.match((await cleared).data.initialMessage, /Begin\..*The cake is ordered/s);
  assert.match(lastContext(model), /The cake is ordered/);
  assert.doesNotMatch(lastContext(model), /word word/);
});

const policies = {
  infiniteSessions: [{ backgroundCompactionThreshold: 0.01 }, "session.compaction_complete"],
  handoff: [{ atPercent: 1 }, "session.handoff"],
};
for (const [option, [policy, type]] of Object.entries(policies)) {
  for (const opening of ["create", "resume"]) {
    test(`${option}, given at ${opening}, brings ${type} early`, async (t) => {
      const { client } = await start(t, [{ when: "", text: LONG }]);
      if (opening === "resume") await (await client.openSession("long")).disconnect();
      const session = await client.openSession("long", { [option]: policy });
      // Three replies pass 1% of the window, and ten are far from the default thresholds.
      for (let count = 0; count < 10; count++) await session.run("More.");
      assert.ok((await session.getEvents()).some((event) => event.type === type));
    });
  }
}
