import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import * as tenuto from "tenuto";
import { Harness } from "tenuto/testing";

import { ALWAYS, clientFor, collect, failure, folderFor, isAlive, mailbox, nextWarning } from "./support.mjs";
import { serve, start, TRANSPORTS } from "./support.mjs";

const { RuntimeConnection, TenutoClient } = tenuto;

describe("a client's life", () => {
  for (const [transport, connection] of Object.entries(TRANSPORTS)) {
    for (const end of ["stop", "forceStop", Symbol.asyncDispose]) {
      test(`on ${transport} begins at first use, and ${String(end)} reaps the runtime`, async (t) => {
        const client = clientFor(t, { connection, baseDirectory: folderFor(t) });
        assert.match((await client.ping("hello")).message, /hello/);
        const { pid } = client;
        assert.ok(isAlive(pid));
        await Promise.all([client[end](), client[end]()]);
        assert.deepEqual([isAlive(pid), client.pid], [false, undefined]);
        await assert.rejects(client.ping(), tenuto.ConnectionLostError);
        await client.start();
        assert.equal((await client.getStatus()).protocolVersion, 3);
      });
    }

    test(`on ${transport} ends with the runtime's, and waiters learn its last words`, async (t) => {
      const { client } = await start(t, [{ hang: true }], { connection, logLevel: "debug" });
      const session = await client.createSession();
      const messageId = await session.send("Think.");
      const waits = [session.waitForRun(messageId), session.run("More."), collect(session.stream("More."))];
      const failures = [...waits, collect(session.events()), collect(client.watch())].map(failure);
      await client.ping();
      process.kill(client.pid, "SIGKILL");
      for (const error of await Promise.all(failures)) {
        assert.ok(error instanceof tenuto.ConnectionLostError);
        assert.match(error.message, /SIGKILL.*stderr/s);
      }
      await session.disconnect();
    });
  }

  test("can be ended before it has begun, or while it begins", async (t) => {
    const client = clientFor(t, { baseDirectory: folderFor(t) });
    await client.stop();
    const starting = failure(client.start());
    await client.forceStop();
    await starting;
    await client.start();
    const stopping = client.stop();
    await client.start();
    await Promise.all([stopping, client.ping()]);
  });

  test("does not begin with a bad path, a bad configuration, a bad option or a bad token", async (t) => {
    const [home, { connect, client }] = [folderFor(t), await serve(t)];
    const starting = (options) => clientFor(t, { baseDirectory: home, ...options }).start();
    const missing = RuntimeConnection.forStdio({ path: join(home, "absent") });
    await assert.rejects(starting({ connection: missing }), { name: "LaunchError", message: /absent/ });
    await assert.rejects(starting({ connection: RuntimeConnection.forTcp({ port: -1 }) }), { code: "invalid_params" });
    await assert.rejects(connect(client.address, { connectionToken: "wrong" }).start(), tenuto.AuthenticationError);
    writeFileSync(join(home, "tenuto.toml"), "modle = 1");
    await assert.rejects(starting({}), { name: "LaunchError", code: "launch_failed", message: /stderr:.*modle/s });
  });
});

describe("options", () => {
  test("env is the runtime's whole environment", async (t) => {
    const TENUTO_HOME = folderFor(t);
    await clientFor(t, { env: { TENUTO_HOME, UNSET: undefined } }).createSession();
    assert.ok(existsSync(join(TENUTO_HOME, "tenuto.db")));
  });

  test("that would narrow an agent are refused, even where JSON would drop them", async (t) => {
    const { client } = await start(t);
    const callback = () => {};
    const refused = [
      { customAgents: [{ name: "guarded", prompt: "Work.", hooks: { onPreToolUse: callback } }] },
      { sessionLimits: { maxAiCredits: 1 } },
    ];
    for (const config of refused) await assert.rejects(client.createSession(config), tenuto.UnsupportedError);
    assert.throws(() => new TenutoClient({ sessionFs: {} }), { code: "unsupported", details: { option: "sessionFs" } });
    assert.deepEqual(await client.listSessions(), []);
  });

  test("that are merely unknown draw a warning, and known ones draw none", async (t) => {
    const [{ client }, warning] = [await start(t), nextWarning()];
    new TenutoClient({ telemetry: {} });
    assert.match((await warning).message, /`telemetry`/);
    const warnings = async (config) => {
      const heard = [];
      await (await client.createSession({ ...config, onEvent: (event) => heard.push(event) })).status();
      return heard.filter(({ type }) => type === "session.warning").map(({ data }) => data.message);
    };
    assert.match((await warnings({ onAutoModeSwitchRequest() {} })).join(), /onAutoModeSwitchRequest/);
    assert.deepEqual(await warnings({ onUserInputRequest() {}, onElicitationRequest() {} }), []);
    assert.deepEqual(await warnings({ hooks: {}, onPermissionRequest: tenuto.approveAll, streaming: true }), []);
  });

  test("that are not JSON are refused by name", async (t) => {
    const { client } = await start(t);
    await assert.rejects(client.createSession({ permissionTimeoutMs: -1n }), { code: "invalid_params" });
    await assert.rejects(client.createSession({ streaming: "yes" }), tenuto.InvalidRequestError);
    await assert.rejects(client.call("session.create", {}), { message: /openSession/ });
    await assert.rejects(client.call("no.such"), { name: "UnsupportedError", code: "method_not_found" });
  });
});

describe("the stock SDK's methods", () => {
  test("list, describe and delete sessions", async (t) => {
    const [{ client }, workingDirectory, changes] = [await start(t), folderFor(t), mailbox()];
    client.onLifecycle("session.created", changes.put);
    await client.createSession({ sessionId: "red", labels: { team: "a" }, workingDirectory });
    await client.createSession({ sessionId: "blue", labels: { team: "a" } });
    const ids = async (filter) => (await client.listSessions(filter)).map(({ sessionId }) => sessionId).sort();
    assert.deepEqual(await ids({ labels: { team: "a" } }), ["blue", "red"]);
    assert.deepEqual(await ids({ workingDirectory }), ["red"]);
    assert.deepEqual(await ids({ workingDirectory, state: "idle" }), ["red"]);
    const { startTime, context } = await client.getSessionMetadata("red");
    assert.deepEqual([startTime instanceof Date, context], [true, { workingDirectory }]);
    assert.equal((await changes.next()).sessionId, "red");

    await client.deleteSession("blue");
    assert.deepEqual([await client.getLastSessionId(), await client.getSessionMetadata("blue")], ["red", undefined]);
    await assert.rejects(client.deleteSession("blue"), tenuto.SessionNotFoundError);
  });

  test("list and switch models, and write to the log", async (t) => {
    const { client, model } = await start(t, [ALWAYS]);
    assert.deepEqual((await client.listModels()).map(({ id }) => id), ["scripted"]);
    assert.deepEqual(await new TenutoClient({ onListModels: () => [] }).listModels(), []);
    assert.equal((await client.getAuthStatus()).isAuthenticated, true);
    const session = await client.createSession({ systemMessage: { mode: "replace", content: "Be brief." } });
    await session.setModel("larger");
    await session.log("A note.", { level: "warning" });
    await session.sendAndWait("Hi.");
    assert.deepEqual([model.requests[0].body.model, model.requests[0].texts("system")], ["larger", ["Be brief."]]);
    assert.ok((await session.getEvents()).some(({ data }) => data.message === "A note."));
  });

  test("getEvents reads a log of many pages", async (t) => {
    const session = await (await start(t)).client.createSession();
    await Promise.all(Array.from({ length: 250 }, (_, number) => session.log(`Note ${number}`)));
    assert.deepEqual(await session.getEvents(), (await session.rpc.getMessages()).events);
    assert.equal((await session.rpc.eventLog.read()).hasMore, true);
  });
});

test("a harness leaves no home behind", async () => {
  const harness = new Harness();
  await harness.client.createSession();
  assert.ok(existsSync(join(harness.home, "tenuto.db")));
  await harness[Symbol.asyncDispose]();
  assert.equal(existsSync(harness.home), false);
});
