import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { approveAll, defineTool } from "tenuto";
import { call } from "tenuto/testing";

import { clientFor, mailbox, nextEvent, quickTool, start, stopped, TRANSPORTS } from "./support.mjs";

for (const [transport, connection] of Object.entries(TRANSPORTS)) {
  describe(`session.rpc.suspend() over ${transport}`, () => {
    test("returns after a finished turn (scenario 11)", async (t) => {
      const session = await (await start(t, ["Hello."], { connection })).client.createSession();
      await session.sendAndWait("Hi.");
      assert.equal(await session.rpc.suspend(), null);
      assert.equal((await session.status()).state, "idle");
    });

    test("keeps the conversation for a new client (scenario 12)", async (t) => {
      const { client, home, model } = await start(t, ["Noted.", "It was marzipan."], { connection });
      const session = await client.createSession();
      await session.sendAndWait("Remember marzipan.");
      await session.rpc.suspend();
      await session.disconnect();

      const joining = { connection: { kind: "uri", url: client.address, connectionToken: client.token } };
      const other = clientFor(t, transport === "tcp" ? joining : { baseDirectory: home });
      const reply = await (await other.resumeSession(session.sessionId)).sendAndWait("What was the word?");
      assert.match(reply.data.content, /marzipan/);
      assert.match(model.requests.at(-1).texts("user")[0], /Remember marzipan/);
    });

    test("does not wait for a permission, whose late approval runs nothing (scenario 13)", async (t) => {
      const { client } = await start(t, [call("pay"), "Nothing was paid."], { connection });
      const [pay, asks, decisions] = [quickTool("pay", { skipPermission: false }), mailbox(), mailbox()];
      const onPermissionRequest = (_, invocation) => (asks.put(invocation), decisions.next());
      const session = await client.createSession({ tools: [pay], onPermissionRequest });
      const result = session.run("Pay.");
      const { signal } = await asks.next();
      await session.rpc.suspend();
      assert.deepEqual([(await result).outcome, await stopped(signal)], ["suspended", "suspended"]);
      decisions.put({ kind: "approve-once" });
      assert.equal((await session.run("Well?")).finalText, "Nothing was paid.");
      assert.equal(pay.calls.seen.length, 0);
    });

    test("does not wait for a blocked tool, whose late result is harmless (scenario 14)", async (t) => {
      const { client, model } = await start(t, [call("block", { value: "x" }), "Fine."], { connection });
      const [calls, results] = [mailbox(), mailbox()];
      const block = defineTool("block", { handler: (args) => (calls.put(args), results.next()) });
      const session = await client.createSession({ tools: [block], onPermissionRequest: approveAll });
      const requested = nextEvent(session, "external_tool.requested");
      await session.send("Go.");
      const { data } = await requested;
      assert.ok(data.requestId);
      assert.deepEqual([data.arguments, await calls.next()], [{ value: "x" }, { value: "x" }]);
      await session.rpc.suspend();
      results.put("too late");
      assert.equal((await session.run("Again.")).finalText, "Fine.");
      assert.doesNotMatch(JSON.stringify(model.requests.at(-1).messages), /too late/);
      assert.equal((await session.transcript()).calls[0].error.code, "suspended");
    });
  });
}

test("sendAndWait throws when its run is suspended", async (t) => {
  const { client } = await start(t, [call("pay")]);
  const pay = defineTool("pay", { description: "Pays.", handler: () => session.rpc.suspend() });
  const session = await client.createSession({ tools: [pay], onPermissionRequest: approveAll });
  await assert.rejects(session.sendAndWait("Pay."), { code: "suspended" });
});
