import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { call } from "tenuto/testing";

import { isAlive, script, start } from "./support.mjs";

const SCRIPTS = 200;
const AT_ONCE = 4;

/** The runtimes that use `home`. A zombie has no environment left, so it does not count. */
function runtimesOn(home) {
  const usesHome = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "latin1").split("\0").includes(`TENUTO_HOME=${home}`);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && usesHome(pid));
}

/** An orphan is nobody's child here, so there is no event to wait on. If one stays, the test times out. */
async function allGone(t, home) {
  while (runtimesOn(home).length > 0) await sleep(20, undefined, t);
}

/** Leaves a model call, a tool call, a stream and a long poll pending. */
const busy = (transport) => `
  const { defineTool, RuntimeConnection, TenutoClient } = await import("tenuto");
  const client = new TenutoClient({ connection: RuntimeConnection.${transport}() });
  const ignore = (promise) => promise.catch(() => {});
  let called;
  const running = new Promise((resolve) => (called = resolve));
  const tools = [defineTool("block", { skipPermission: true, handler: () => (called(), new Promise(() => {})) })];
  const opening = Promise.all([client.createSession({ streaming: true }), client.createSession({ tools })]);
  const work = async () => {
    const [thinker, host] = await opening;
    [thinker.stream("Think.").result(), host.execute("block"), client.watch({ cursor: "now" }).next()].forEach(ignore);
    await running;
    for (let count = 0; count < 20; count++) ignore(client.ping());
  };
  ignore(opening);`;

const inWorker = (source, then) => `
  const { Worker } = await import("node:worker_threads");
  const source = ${JSON.stringify(`(async () => { ${source} })()`)};
  const worker = new Worker(source, { eval: true, execArgv: [] }).on("message", () => ${then});`;
const POST = `require("node:worker_threads").parentPort.postMessage(0);`;

/** Each with the exit code or signal that it must end with. */
const ENDINGS = [
  [(setUp) => `${setUp} await work(); process.exit(0);`, 0],
  [(setUp) => `${setUp} process.exit(0);`, 0],
  [(setUp, number) => `${setUp} ignore(work()); setTimeout(() => process.exit(0), ${number % 40});`, 0],
  [(setUp) => `${setUp} await work(); throw new Error("On purpose.");`, 1],
  [(setUp) => `${setUp} await work(); client.stop();`, 0],
  [(setUp) => `${setUp} await work(); client.forceStop();`, 0],
  [(setUp) => `${setUp} await work(); process.kill(process.pid, "SIGTERM");`, "SIGTERM"],
  [(setUp) => `${setUp} await work(); process.kill(process.pid, "SIGKILL");`, "SIGKILL"],
  [(setUp) => inWorker(`${setUp} await work(); ${POST}`, "worker.terminate()"), 0],
  [(setUp) => inWorker(`${setUp} await work(); ${POST}`, "process.exit(0)"), 0],
];

test(`${SCRIPTS} scripts that end with calls pending do not crash, hang or leave a runtime`, async (t) => {
  const { client, home } = await start(t, [{ text: "word ".repeat(200), hang: true }]);
  assert.deepEqual(runtimesOn(home), [String(client.pid)]);
  await client.stop();

  let next = 0;
  const lane = async () => {
    for (let number; (number = next++) < SCRIPTS; ) {
      const [ending, expected] = ENDINGS[number % ENDINGS.length];
      const setUp = busy(Math.floor(number / ENDINGS.length) % 2 ? "forTcp" : "forStdio");
      const options = { env: { TENUTO_HOME: home }, signal: t.signal };
      const { code, signal, stderr } = await script(ending(setUp, number), options).ended;
      assert.equal(signal ?? code, expected, `Script ${number}: ${stderr}`);
      assert.match(stderr, expected === 1 ? /Error: On purpose/ : /^$/);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  await allGone(t, home);
});

describe("Ctrl-C", () => {
  /** Interrupts the whole process group of a program whose tool is at work, as a terminal does. */
  async function interrupt(t, { before = "", options = "{}", wait = "await session.sendAndWait('Go.');" }) {
    const { client, home } = await start(t, [call("work")]);
    await client.stop();
    const source = `
      import { once } from "node:events";
      import { defineTool, TenutoClient } from "tenuto";
      ${before}
      const client = new TenutoClient(${options});
      const handler = async (_, { signal }) => {
        console.log(client.pid, "working");
        await once(signal, "abort");
        await new Promise((resolve) => setTimeout(resolve, 20));
        console.log("cleaned up after", signal.reason.code);
      };
      const tools = [defineTool("work", { skipPermission: true, handler })];
      const session = await client.createSession({ sessionId: "job", tools });
      ${wait}`;
    const { child, printed, ended } = script(source, { env: { TENUTO_HOME: home }, detached: true, signal: t.signal });
    await printed("working");
    process.kill(-child.pid, "SIGINT");
    const result = await ended;
    const wasReaped = !isAlive(Number.parseInt(result.stdout));
    await allGone(t, home);
    await client.start();
    return { ...result, wasReaped, outcome: (await client.session("job").transcript()).messages[0].outcome };
  }

  const waits = {
    sendAndWait: "await session.sendAndWait('Go.'); console.log('went on');",
    stream: "for await (const event of session.stream('Go.')); console.log('went on');",
  };
  for (const [name, wait] of Object.entries(waits)) {
    test(`in ${name} aborts the run, lets the handler clean up, and leaves no process`, async (t) => {
      const { signal, stdout, stderr, outcome, wasReaped } = await interrupt(t, { wait });
      assert.deepEqual([signal, stderr, outcome, wasReaped], ["SIGINT", "", "aborted", true]);
      assert.match(stdout, /working\ncleaned up after aborted\n$/);
    });
  }

  test("parks a run that the program is not waiting for", async (t) => {
    const { signal, stdout, outcome, wasReaped } = await interrupt(t, { wait: "await session.send('Go.');" });
    assert.deepEqual([signal, wasReaped], ["SIGINT", true]);
    assert.notEqual(outcome, "aborted");
    assert.match(stdout, /cleaned up after session_parked/);
  });

  test("is left to a program that has its own listener", async (t) => {
    const before = `process.once("SIGINT", () => session.suspend());`;
    const { code, outcome } = await interrupt(t, { before, wait: "await session.run('Go.'); await client.stop();" });
    assert.deepEqual([code, outcome], [0, "suspended"]);
  });

  test("still ends the process beside a library that does so only when it is the sole listener", async (t) => {
    const before = `process.on("SIGINT", function last() {
      if (process.listenerCount("SIGINT") === 1) process.off("SIGINT", last).kill(process.pid, "SIGINT");
    });`;
    assert.equal((await interrupt(t, { before })).signal, "SIGINT");
  });

  test("with handleSigint off ends the process at once, and the run is kept", async (t) => {
    const { signal, stdout, outcome } = await interrupt(t, { options: "{ handleSigint: false }" });
    assert.deepEqual([signal, outcome, stdout.includes("cleaned up")], ["SIGINT", undefined, false]);
  });
});
