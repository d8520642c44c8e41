import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { getEventListeners, once } from "node:events";
import { realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";

import { AccessError, defineTool, InvalidRequestError, RuntimeConnection, runtimePath, Thread } from "tenuto";
import { call, ModelRequest } from "tenuto/testing";
import { z } from "zod";

import { proxy, steeredModel } from "./network.mjs";
import { ALWAYS, clientFor, collect, failure, folderFor, readUntil, script, serve, start } from "./support.mjs";

const TOKEN = "the-token-of-this-test";
const HANG = { when: "for ever", text: "Let me see", hang: true };
const isDelta = ({ type }) => type === "assistant.message_delta";
const textsOf = ({ messages }) => messages.map(({ text }) => text);

/** A real `tenuto serve`, with one workspace, and a model whose replies the test streams by hand. */
async function server(t) {
  const { provider, replies } = await steeredModel(t);
  let child;
  t.after(() => child.kill("SIGKILL") && once(child, "exit"));
  const home = folderFor(t);
  const toml = `model = "house"\n[providers.local]\nbase_url = "${provider.baseUrl}"\n[workspaces.shop]\npath = "."`;
  writeFileSync(join(home, "tenuto.toml"), toml);
  const launch = async (port) => {
    const options = { env: { TENUTO_HOME: home, TENUTO_TOKEN: TOKEN }, stdio: ["ignore", "pipe", "ignore"] };
    child = spawn(runtimePath(), ["serve", "--http", "127.0.0.1:0", "--port", port], options);
    for await (const line of createInterface(child.stdout)) return /on port (\d+)$/.exec(line)[1];
    throw new Error("`tenuto serve` ended before it listened.");
  };
  const port = await launch("0");
  const connection = RuntimeConnection.forUri(`127.0.0.1:${port}`, { connectionToken: TOKEN, reconnectMs: 120_000 });
  return {
    home,
    replies,
    connection,
    connect: () => clientFor(t, { connection }),
    async killAndRestart() {
      child.kill("SIGKILL");
      await once(child, "exit");
      await launch(port);
    },
  };
}

function finish(reply, text) {
  reply.say(text);
  reply.finish();
}

describe("against tenuto serve", () => {
  test("a thread takes a prompt and a follow-up, and each wait gets its own reply (scenario 31)", async (t) => {
    const { home, replies, connect } = await server(t);
    const thread = await connect().threads.create({ title: " Capitals ", prompt: "Of Norway?" });
    const { title, workspace, directory } = thread.info;
    assert.deepEqual([thread.started, title, workspace, directory], [true, "Capitals", "shop", realpathSync(home)]);

    const answer = async (messageId, text) => {
      const reply = await replies.next();
      assert.equal((await thread.wait(messageId, { timeoutMs: 20 })).outcome, "timeout");
      assert.equal((await thread.status()).state, "running");
      const report = thread.wait(messageId);
      finish(reply, text);
      assert.deepEqual(await report, { outcome: "completed", finalText: text, requests: [] });
    };
    await answer(thread.messageId, "Oslo.");
    const { messageId, messageCountBefore, alreadyPresent } = await thread.submit("Of Peru?");
    assert.deepEqual([messageCountBefore, alreadyPresent], [2, false]);
    await answer(messageId, "Lima.");

    const requests = await Promise.all(replies.seen.map((reply) => reply.request));
    assert.deepEqual(requests.map(({ model }) => model), ["house", "house"]);
    const prompts = requests.map((body) => new ModelRequest(body).texts("user"));
    assert.deepEqual(prompts, [["Of Norway?"], ["Of Norway?", "Of Peru?"]]);

    await thread.abort();
    const transcript = await thread.transcript();
    assert.deepEqual(textsOf(transcript), ["Of Norway?", "Oslo.", "Of Peru?", "Lima."]);
    assert.equal(transcript.finalAssistantText, "Lima.");
    assert.equal((await thread.wait(thread.messageId)).finalText, "Oslo.");
  });

  test("a thread outlives the process that made it, and another finds its answer (scenario 31)", async (t) => {
    const { replies, connection, connect } = await server(t);
    const { code, stdout } = await script(`
      import { TenutoClient } from "tenuto";
      const client = new TenutoClient({ connection: ${JSON.stringify(connection)} });
      console.log((await client.threads.create({ title: "Errand", prompt: "Go." })).id);
      await client.stop();`).ended;
    assert.equal(code, 0);

    const reply = await replies.next();
    const thread = await connect().threads.get(stdout.trim());
    assert.deepEqual([thread.info.title, thread.info.state], ["Errand", "running"]);
    finish(reply, "Back.");
    assert.equal((await thread.wait()).finalText, "Back.");
    assert.equal(replies.seen.length, 1);
  });

  test("Ctrl-C in a program that streams a thread leaves the run going", async (t) => {
    const { replies, connection, connect } = await server(t);
    const program = script(`
      import { TenutoClient } from "tenuto";
      const client = new TenutoClient({ connection: ${JSON.stringify(connection)} });
      const thread = await client.threads.create({ title: "Errand" });
      for await (const { type } of thread.stream("Go.")) console.log(type);`);
    await program.printed("user.message");
    program.child.kill("SIGINT");
    assert.equal((await program.ended).signal, "SIGINT");
    finish(await replies.next(), "Back.");
    const [thread] = await connect().threads.list();
    assert.equal((await thread.wait()).finalText, "Back.");
  });

  test("a stream and a wait carry on through the server's death", async (t) => {
    const { replies, connect, killAndRestart } = await server(t);
    const thread = await connect().threads.create({ title: "Sturdy" });
    const run = thread.stream("Go.");
    const report = thread.wait(await run.messageId());
    (await replies.next()).say("Cut ");
    const before = await readUntil(run, isDelta);
    await killAndRestart();
    finish(await replies.next(), "Whole.");

    const seqs = [...before, ...(await collect(run))].flatMap(({ seq }) => seq ?? []);
    assert.deepEqual(seqs, seqs.map((_, place) => seqs[0] + place));
    assert.deepEqual([(await run.result()).finalText, (await report).finalText], ["Whole.", "Whole."]);
  });

  test("a stream of a queued message has none of the run ahead, and wait() takes the latest message", async (t) => {
    const { replies, connect } = await server(t);
    const thread = await connect().threads.create({ title: "Queue", prompt: "First." });
    const first = await replies.next();
    const run = thread.stream("Second.");
    await run.messageId();
    const report = thread.wait();
    finish(first, "One.");
    finish(await replies.next(), "Two.");
    const events = await collect(run);
    assert.equal(events[0].data.content, "Second.");
    assert.doesNotMatch(JSON.stringify(events), /One\./);
    assert.equal((await report).finalText, "Two.");
  });
});

describe("a thread's stream", () => {
  test("has every event of its run, from the first, however fast the model", async (t) => {
    const thread = await (await start(t, [{ when: "", text: "It is raining." }])).client.threads.create({ title: "A" });
    const { signal } = new AbortController();
    for (let round = 0; round < 20; round++) {
      const run = thread.stream(`Round ${round}`, { signal });
      const events = await collect(run);
      assert.deepEqual([events[0].data.content, events.at(-1).type], [`Round ${round}`, "tenuto.run_ended"]);
      assert.equal(events.filter(isDelta).map(({ data }) => data.deltaContent).join(""), "It is raining.");
      const { messageId, outcome, finalText } = await run.result();
      assert.deepEqual([messageId, outcome, finalText], [await run.messageId(), "completed", "It is raining."]);
    }
    assert.deepEqual(getEventListeners(signal, "abort"), []);
  });

  test("replays the run of a key that is known", async (t) => {
    const { client, model } = await start(t, ["One.", "Two."]);
    const [thread, message] = [await client.threads.create({ title: "A" }), { prompt: "Go.", idempotencyKey: "key" }];
    const stored = async () => (await collect(thread.stream(message))).filter(({ seq }) => seq);
    const first = await stored();
    await thread.stream("Again.").result();
    assert.deepEqual(await stored(), first);
    assert.equal((await thread.submit(message)).alreadyPresent, true);
    assert.equal(model.requests.length, 2);
  });

  test("throws if its run fails, its message is refused or its thread is deleted", async (t) => {
    const error = { status: 429, message: "Come back tomorrow.", retryAfterMs: 86_400_000 };
    const { client } = await start(t, [HANG, { when: "", error }]);
    const thread = await client.threads.create({ title: "A" });
    await assert.rejects(collect(thread.stream("Go.")), { code: "model_rate_limited" });
    await assert.rejects(collect(thread.stream({ prompt: "Go.", idempotencyKey: "" })), InvalidRequestError);
    await client.deleteSession(thread.id);
    await assert.rejects(collect(thread.stream("Go.")), { code: "session_not_found" });
  });

  test("fails when the runtime dies", async (t) => {
    const { client } = await start(t, [HANG]);
    const thread = await client.threads.create({ title: "A" });
    const run = thread.stream("Think for ever.");
    await readUntil(run, isDelta);
    process.kill(client.pid, "SIGKILL");
    await assert.rejects(collect(run), { code: "connection_lost" });
    await assert.rejects(thread.send("Hello?"), { code: "connection_lost" });
    await assert.rejects(collect(thread.stream("Hello?")), { code: "connection_lost" });
  });
});

describe("a thread's signal", () => {
  test("ends a wait or a stream, and only abort ends the run", async (t) => {
    const thread = await (await start(t, [HANG])).client.threads.create({ title: "A" });
    const [controller, reason] = [new AbortController(), new Error("Gone.")];
    const run = thread.stream("Think for ever.", controller);
    await readUntil(run, isDelta);
    const ends = [thread.wait({ signal: controller.signal }), collect(run), run.result()].map(failure);
    controller.abort(reason);
    assert.deepEqual(await Promise.all(ends), [reason, reason, reason]);
    assert.equal((await thread.status()).state, "running");
    await thread.abort();
    assert.equal((await thread.wait()).outcome, "aborted");
  });

  test("that has already fired lets nothing reach the runtime", async (t) => {
    const { threads } = (await start(t, [HANG])).client;
    const thread = await threads.create({ title: "A", prompt: "Think for ever." });
    const options = { signal: AbortSignal.abort() };
    const calls = [
      () => threads.create({ title: "B" }, options),
      () => threads.get(thread.id, options),
      () => threads.list(options),
      () => thread.send("More.", options),
      () => thread.wait(thread.messageId, options),
      async () => thread.stream("More.", options),
      () => thread.transcript(options),
      () => thread.answer("request", "Text.", options),
      () => thread.abort(options),
    ];
    for (const attempt of calls) await assert.rejects(attempt, { name: "AbortError" }, String(attempt));
    const { state, queued } = await thread.status();
    assert.deepEqual([state, queued, (await threads.list()).length], ["running", [], 1]);
  });
});

test("a thread's tool waits for an approval and then for its result, and hidden context stays hidden", async (t) => {
  const { client, model } = await start(t, [call("refund", { euros: "some" }), call("refund", { euros: 40 }), "Done."]);
  const tools = [defineTool("refund", { parameters: z.object({ euros: z.number() }) })];
  const thread = await client.threads.create({ title: "Refund", tools });
  await thread.send({ prompt: "Refund it.", context: "The order is 42." });
  for (const answer of [{ kind: "approve-once" }, "Refunded."]) {
    const { outcome, requests } = await thread.wait();
    assert.deepEqual([outcome, requests[0].arguments], ["waiting", { euros: 40 }]);
    assert.equal((await thread.answer(requests[0].requestId, answer)).success, true);
  }
  assert.equal((await thread.wait()).finalText, "Done.");
  assert.equal(model.requests.at(-1).texts("tool").at(-1), "Refunded.");
  assert.match(model.requests[0].texts("user")[0], /The order is 42/);
  assert.equal(textsOf(await thread.transcript())[0], "Refund it.");
});

test("threads are listed newest first, over many pages, and a key makes one thread", async (t) => {
  const { threads } = (await start(t)).client;
  const ids = [];
  for (let number = 0; number < 120; number++) ids.unshift((await threads.create({ title: `No. ${number}` })).id);
  const all = await threads.list();
  assert.ok(all[0] instanceof Thread);
  assert.deepEqual(all.map(({ id }) => id), ids);
  assert.deepEqual((await threads.list({ limit: 2 })).map(({ info }) => info.title), ["No. 119", "No. 118"]);

  const config = { title: "Keyed", idempotencyKey: "key" };
  const [first, second] = [await threads.create(config), await threads.create(config)];
  assert.deepEqual([first.started, first.alreadyPresent, second.alreadyPresent], [false, false, true]);
  assert.equal(second.id, first.id);
});

test("a thread's events are replayed from a seq, and then live", async (t) => {
  const thread = await (await start(t, [ALWAYS])).client.threads.create({ title: "A", prompt: "One." });
  const events = thread.events({ after: 0 });
  await thread.send("Two.");
  const seen = await readUntil(events, ({ type, data }) => type === "user.message" && data.content === "Two.");
  const seqs = seen.flatMap(({ seq }) => seq ?? []);
  assert.deepEqual(seqs, seqs.map((_, place) => place + 1));
});

test("a create or a send whose reply is lost is stored once", async (t) => {
  const { client, connect, model } = await serve(t, [ALWAYS]);
  let lost = 0;
  const link = await proxy(t, client.address, (message) => {
    if (message.result?.alreadyPresent !== false) return [message];
    lost++;
    link.cut();
    return [];
  });
  const thread = await connect(link.address).threads.create({ title: "A", prompt: "One." });
  const sent = await thread.submit("Two.");
  assert.equal((await thread.stream("Three.").result()).finalText, "Done.");
  assert.deepEqual([lost, thread.alreadyPresent, sent.alreadyPresent], [3, false, false]);
  assert.deepEqual([(await client.threads.list()).length, model.requests.length], [1, 3]);
});

test("bad input for a thread is refused by name, and stores nothing", async (t) => {
  const { client, connect } = await serve(t, [], `[tokens.board]\nscope = "viewer"\ntoken = "${TOKEN}"`);
  const refusals = [
    [{ title: " " }, /`title`/],
    [{ title: "A", workspace: "nowhere" }, /`nowhere`/],
    [{ title: "A", tools: [defineTool("pay", { handler() {} })] }, /'pay' has a handler/],
  ];
  for (const [config, message] of refusals) {
    await assert.rejects(client.threads.create(config), { name: "InvalidRequestError", message });
  }
  const viewer = connect(client.address, { connectionToken: TOKEN });
  await assert.rejects(viewer.threads.create({ title: "A" }), AccessError);
  await assert.rejects(client.threads.get("nothing"), { name: "SessionNotFoundError" });
  await assert.rejects(client.threads.list({ limit: 0 }), /`limit` must be 1 or more/);
  assert.deepEqual(await viewer.threads.list(), []);
  await assert.rejects((await client.threads.create({ title: "A" })).wait(), /no message to wait for/);
});
