import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { defineTool, SessionBusyError, SessionParkedError, StoppedError } from "tenuto";
import { call } from "tenuto/testing";

import { proxy } from "./network.mjs";
import { failure, mailbox, nextEvent, quickTool, serve, slowTool, start, stopped, undecided } from "./support.mjs";

describe("interrupt", () => {
  test("reaches a running read, whose caller sees user_aborted (scenario 1)", async (t) => {
    const snapshot = slowTool("snapshot", { effect: "read" });
    const session = await (await start(t)).client.createSession({ tools: [snapshot] });
    const outcome = failure(session.execute("snapshot"));
    const { signal } = await snapshot.calls.next();
    await session.interrupt();
    assert.equal(await stopped(signal), "user_aborted");
    const error = await outcome;
    assert.ok(error instanceof StoppedError);
    assert.deepEqual([error.code, error.details.cleanup], ["user_aborted", "done"]);
  });

  for (const [scenario, name, effect] of [[2, "click", undefined], [3, "scroll_to", "write"]]) {
    test(`of an idle session refuses the next ${name}, which the host never sees (scenario ${scenario})`, async (t) => {
      const tool = quickTool(name, { effect });
      const session = await (await start(t)).client.createSession({ tools: [tool] });
      await session.interrupt();
      await assert.rejects(session.execute(name), { code: "user_aborted" });
      await session.execute(name, { second: true });
      assert.deepEqual(tool.calls.seen.map((it) => it.arguments), [{ second: true }]);
    });
  }

  test("lets reads pass, and refuses the transient call after them (scenario 4)", async (t) => {
    const [read, hover] = [quickTool("read", { effect: "read" }), quickTool("hover", { effect: "transient" })];
    const session = await (await start(t)).client.createSession({ tools: [read, hover] });
    await session.interrupt();
    assert.equal((await session.execute("read")).textResultForLlm, "read ran");
    assert.equal((await session.execute("read")).textResultForLlm, "read ran");
    await assert.rejects(session.execute("hover"), { code: "user_aborted" });
    assert.equal(hover.calls.seen.length, 0);
  });

  test("still refuses a call that comes two seconds later (scenario 5)", async (t) => {
    const click = quickTool("click");
    const session = await (await start(t)).client.createSession({ tools: [click] });
    await session.interrupt();
    await sleep(2000);
    await assert.rejects(session.execute("click"), { code: "user_aborted" });
    assert.equal(click.calls.seen.length, 0);
  });
});

describe("cancel", () => {
  test("from a second connection ends the built-in wait (scenario 6)", async (t) => {
    const { client, connect } = await serve(t);
    const session = await client.createSession({ availableTools: ["builtin:wait"] });
    const waiting = nextEvent(session, "tenuto.wait_started");
    const outcome = failure(session.execute("wait", { duration_ms: 60_000 }, { toolCallId: "nap" }));
    await waiting;
    assert.equal(await connect().cancel("nap"), true);
    assert.equal((await outcome).code, "cancelled");
  });

  test("from a second connection reaches the handler (scenario 7)", async (t) => {
    const [{ client, connect }, slow] = [await serve(t), slowTool("slow")];
    const outcome = failure((await client.createSession({ tools: [slow] })).execute("slow"));
    const { callId, signal } = await slow.calls.next();
    assert.equal(await connect().cancel(callId), true);
    assert.equal(await stopped(signal), "cancelled");
    assert.equal((await outcome).code, "cancelled");
  });

  test("before the dispatch leaves the host unaware", async (t) => {
    const [click, onPermissionRequest] = [quickTool("click", { skipPermission: false }), undecided()];
    const session = await (await start(t)).client.createSession({ tools: [click], onPermissionRequest });
    const outcome = failure(session.execute("click"));
    const { callId, signal } = await onPermissionRequest.asks.next();
    assert.equal(await session.cancel(callId), true);
    assert.deepEqual([(await outcome).code, await stopped(signal)], ["cancelled", "cancelled"]);
    assert.equal(click.calls.seen.length, 0);
  });

  test("while the dispatch is stalled gives the host nothing, or a call and then its stop (scenario 8)", async (t) => {
    const [{ client, connect }, slow] = [await serve(t), slowTool("slow")];
    const link = await proxy(t, client.address);
    const session = await connect(link.address).createSession({ tools: [slow] });
    const release = link.hold();
    const outcome = failure(session.execute("slow"));
    const { value: opened } = await client.watch().next();
    assert.equal(await client.cancel(opened.request.callId), true);
    release();
    assert.equal((await outcome).code, "cancelled");
    assert.ok(slow.calls.seen.length <= 1 && slow.calls.seen.every(({ signal }) => signal.aborted));
  });

  test("of an unknown id is false (scenario 9)", async (t) => {
    assert.equal(await (await start(t)).client.cancel("nothing"), false);
  });

  test("works on a direct call that has made a second one busy (scenario 10)", async (t) => {
    const slow = slowTool("slow");
    const session = await (await start(t)).client.createSession({ tools: [slow] });
    const first = failure(session.execute("slow", {}, { toolCallId: "first" }));
    await slow.calls.next();
    await assert.rejects(session.execute("slow"), SessionBusyError);
    assert.equal(await session.cancel("first"), true);
    assert.equal((await first).code, "cancelled");
    assert.equal(slow.calls.seen.length, 1);
  });

  test("follows from a direct call's signal", async (t) => {
    const [slow, controller] = [slowTool("slow"), new AbortController()];
    const session = await (await start(t)).client.createSession({ tools: [slow] });
    const outcome = failure(session.execute("slow", {}, controller));
    await slow.calls.next();
    controller.abort();
    assert.equal((await outcome).code, "cancelled");
    await assert.rejects(session.execute("slow", {}, controller), { name: "AbortError" });
    assert.equal(slow.calls.seen.length, 1);
  });
});

describe("a handler's signal", () => {
  const stops = {
    abort: [({ session }) => session.abort(), "aborted"],
    suspend: [({ session }) => session.suspend(), "suspended"],
    park: [({ session }) => session.park(), "session_parked"],
    disconnect: [({ session }) => session.disconnect(), "session_parked"],
    forceStop: [({ client }) => client.forceStop(), "connection_lost"],
    "the runtime's death": [({ client }) => process.kill(client.pid, "SIGKILL"), "connection_lost"],
  };
  for (const [name, [stop, code]] of Object.entries(stops)) {
    test(`fires at ${name}`, async (t) => {
      const [{ client }, slow] = [await start(t, [call("slow")]), slowTool("slow")];
      const session = await client.createSession({ tools: [slow] });
      await session.send("Go.");
      const { signal } = await slow.calls.next();
      await stop({ client, session });
      assert.equal(await stopped(signal), code);
      assert.ok(signal.reason instanceof StoppedError);
    });
  }

  test("fires at the tool's deadline", async (t) => {
    const slow = slowTool("slow", { timeoutMs: 300 });
    const session = await (await start(t)).client.createSession({ tools: [slow] });
    await assert.rejects(session.execute("slow"), { name: "TimedOutError", code: "timeout" });
    assert.ok(slow.calls.seen.every(({ signal }) => signal.reason.code === "timeout"));
  });

  const endings = {
    "Node's AbortError": [(signal) => sleep(600_000, "", { signal }), "done"],
    "a result": [(signal) => stopped(signal), "done"],
    "another error": [(signal) => stopped(signal).then(() => Promise.reject(new Error("No way back."))), "failed"],
  };
  for (const [name, [work, cleanup]] of Object.entries(endings)) {
    test(`answered with ${name} means that the clean-up is ${cleanup}`, async (t) => {
      const calls = mailbox();
      const handler = (_, { callId, signal }) => (calls.put(callId), work(signal));
      const { client } = await start(t);
      const session = await client.createSession({ tools: [defineTool("work", { skipPermission: true, handler })] });
      const outcome = failure(session.execute("work"));
      await session.cancel(await calls.next());
      assert.equal((await outcome).details.cleanup, cleanup);
    });
  }
});

describe("stopping a run", () => {
  test("through its signal aborts it", async (t) => {
    const [{ client }, slow, controller] = [await start(t, [call("slow")]), slowTool("slow"), new AbortController()];
    const result = (await client.createSession({ tools: [slow] })).run("Go.", controller);
    await slow.calls.next();
    controller.abort();
    assert.equal((await result).outcome, "aborted");
  });

  test("with a signal whose own run is over does nothing", async (t) => {
    const [{ client }, slow] = [await start(t, ["One.", call("slow")]), slowTool("slow")];
    const [session, controller] = [await client.createSession({ tools: [slow] }), new AbortController()];
    await session.stream("First.", controller).result();
    await session.send("Second.");
    await slow.calls.next();
    controller.abort();
    await client.ping();
    assert.equal((await session.status()).state, "running");
  });

  test("by a park fails its waiter, and keeps its request", async (t) => {
    const [{ client }, onPermissionRequest] = [await start(t, [call("pay")]), undecided()];
    const tools = [quickTool("pay", { skipPermission: false })];
    const session = await client.createSession({ tools, onPermissionRequest });
    const outcome = failure(session.sendAndWait("Go."));
    const { requestId } = await onPermissionRequest.asks.next();
    await session.park();
    assert.ok((await outcome) instanceof SessionParkedError);
    assert.deepEqual((await session.listRequests()).map((it) => it.requestId), [requestId]);
  });
});

describe("client.stop", () => {
  test("with grace lets a running handler finish, and stores its result", async (t) => {
    const [{ client }, calls, gate] = [await start(t, [call("save"), { hang: true }]), mailbox(), mailbox()];
    const save = defineTool("save", { skipPermission: true, handler: () => (calls.put(), gate.next()) });
    const session = await client.createSession({ tools: [save] });
    await session.send("Go.");
    await calls.next();
    const stopping = client.stop({ graceMs: Infinity });
    await client.ping();
    gate.put("saved");
    assert.deepEqual(await stopping, []);
    await client.start();
    assert.equal((await client.session(session.sessionId).transcript()).calls[0].result, "saved");
  });

  test("parks once the grace is over", async (t) => {
    const [{ client }, slow] = [await start(t, [call("slow")]), slowTool("slow")];
    const session = await client.createSession({ tools: [slow] });
    await session.send("Go.");
    const { signal, requestId } = await slow.calls.next();
    await client.stop({ graceMs: 50 });
    assert.ok(signal.aborted);
    await client.start();
    assert.equal((await client.session(session.sessionId).status()).state, "parked");
    assert.deepEqual((await client.listRequests()).map((it) => it.requestId), [requestId]);
  });
});
