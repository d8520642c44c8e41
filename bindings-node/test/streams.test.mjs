import assert from "node:assert/strict";
import { test } from "node:test";

import { approveAll, ModelError } from "tenuto";
import { call } from "tenuto/testing";

import { proxy, steeredModel } from "./network.mjs";
import { ALWAYS, collect, nextEvent, quickTool, readUntil, serve, start } from "./support.mjs";

const isEnd = ({ type }) => type === "tenuto.run_ended";
const isDelta = ({ type }) => type === "assistant.message_delta";
const textOf = (events) => events.filter(isDelta).map(({ data }) => data.deltaContent).join("");
const seqsOf = (events) => events.flatMap(({ seq }) => seq ?? []);
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

test("a stream gives one run's events, as plain data", async (t) => {
  const { client } = await start(t, [call("look"), "One two three."]);
  const tools = [quickTool("look", { skipPermission: false })];
  const session = await client.createSession({ tools, onPermissionRequest: approveAll, streaming: true });
  const run = session.stream("Go.");
  const [events, result] = [await collect(run), await run.result()];
  assert.deepEqual([events[0].type, events.at(-1).type], ["user.message", "tenuto.run_ended"]);
  assert.deepEqual([textOf(events), result.finalText], ["One two three.", "One two three."]);
  assert.equal(await run.messageId(), events[0].data.messageId);
  assert.deepEqual(structuredClone([events, result]), [events, result]);
});

test("a long stream that is read late is whole", async (t) => {
  const text = range(1, 20_000).join(" ");
  const session = await (await start(t, [text])).client.createSession({ streaming: true });
  const run = session.stream("Count.");
  await run.result();
  assert.equal(textOf(await collect(run)), text);
});

test("a stream throws after the last event of a failed run, and at once if its message is refused", async (t) => {
  const session = await (await start(t, [{ error: { message: "Down." } }])).client.createSession();
  const run = session.stream("Go.");
  await readUntil(run, isEnd);
  await assert.rejects(run.next(), ModelError);
  assert.equal((await run.result()).outcome, "failed");
  await assert.rejects(collect(session.stream({ prompt: 7 })), { code: "invalid_params" });
});

test("leaving a stream's loop leaves the run going", async (t) => {
  const session = await (await start(t, [{ text: "Let me", hang: true }])).client.createSession({ streaming: true });
  const run = session.stream("Go.");
  for await (const event of run) if (isDelta(event)) break;
  assert.equal((await run.next()).done, true);
  await assert.rejects(run.result(), { code: "cancelled" });
  assert.equal((await session.status()).state, "running");
});

test("events replays from a seq, and ends when the client leaves", async (t) => {
  const session = await (await start(t, [ALWAYS])).client.createSession();
  await session.run("One.");
  const events = collect(session.events({ after: 2 }));
  await session.run("Two.");
  const stored = await session.getEvents();
  await session.disconnect();
  assert.deepEqual((await events).filter(({ seq }) => seq <= stored.length), stored.slice(2));
});

test("a window that opens in mid-reply gets the text so far, and then the rest", async (t) => {
  const [{ client, connect }, { provider, replies }] = [await serve(t), await steeredModel(t)];
  const session = await client.createSession({ provider, streaming: true });
  const delta = nextEvent(session, "assistant.message_delta");
  await session.send("Go.");
  const reply = await replies.next();
  reply.say("Größe ");
  await delta;

  const view = await (await connect().resumeSession(session.sessionId, { provider })).follow();
  assert.deepEqual([view.transcript.messages.map(({ text }) => text), view.partial.text], [["Go."], "Größe "]);
  reply.say("matters.");
  reply.finish();
  const events = await readUntil(view, isEnd);
  assert.equal(textOf(events), "matters.");
  assert.deepEqual(seqsOf(events), range(view.transcript.seq + 1, events.at(-1).seq));
});

test("a window that opens at an approval gets the request", async (t) => {
  const { client } = await start(t, [call("pay"), "Paid."]);
  const tools = [quickTool("pay", { skipPermission: false })];
  const session = await client.createSession({ tools, permissions: "inbox" });
  await session.waitForRun(await session.send("Go."));
  const view = await session.follow();
  assert.deepEqual([view.requests.map(({ toolName }) => toolName), view.partial], [["pay"], undefined]);
  await client.answer(view.requests[0], { kind: "approve-once" });
  assert.equal((await view.next()).value.type, "permission.completed");
  await view[Symbol.asyncDispose]();
  assert.deepEqual(await collect(view), []);
});

test("text from a model call that is tried again is retracted", async (t) => {
  const [{ client }, { provider, replies }] = [await start(t), await steeredModel(t)];
  const session = await client.createSession({ provider, streaming: true });
  const view = await session.follow();
  await session.send("Go.");
  const first = await replies.next();
  first.say("Wrong");
  const abandoned = (await readUntil(view, isDelta)).at(-1).data.messageId;
  first.cut();
  const second = await replies.next();
  second.say("Right");
  second.finish();
  const events = await readUntil(view, isEnd);
  const retraction = events.find((event) => isDelta(event) || event.type === "tenuto.message_retracted");
  assert.deepEqual([retraction.type, retraction.data.messageId], ["tenuto.message_retracted", abandoned]);
  assert.equal(textOf(events), "Right");
});

test("a stream catches up on what happened while its connection was down", async (t) => {
  const [{ client, connect }, { provider, replies }] = [await serve(t), await steeredModel(t)];
  const link = await proxy(t, client.address);
  const host = connect(link.address, { reconnectMs: 120_000 });
  const session = await host.createSession({ provider, streaming: true, detached: true });
  const run = session.stream("Go.");
  const reply = await replies.next();
  reply.say("Before ");
  const before = await readUntil(run, isDelta);

  const release = link.hold();
  link.cut();
  reply.say("and after.");
  reply.finish();
  await client.session(session.sessionId).waitForRun(await run.messageId());
  release();

  const seqs = seqsOf([...before, ...(await collect(run))]);
  assert.deepEqual(seqs, range(seqs[0], seqs.at(-1)));
  assert.equal((await run.result()).finalText, "Before and after.");
});

test("events, fields and messages of a newer runtime pass through", async (t) => {
  const { client, connect } = await serve(t, [call("look"), "Seen."]);
  const link = await proxy(t, client.address, (message) => {
    const event = message.params?.event;
    if (!event) return [message];
    Object.assign(event.data, { novel: 1 });
    const novel = { ...event, type: "tenuto.novelty", seq: undefined, ephemeral: true, data: {} };
    const notice = { jsonrpc: "2.0", method: "tenuto.novel", params: {} };
    return [message, { ...message, params: { ...message.params, event: novel } }, notice];
  });
  const session = await connect(link.address).createSession({ tools: [quickTool("look")] });
  const events = await collect(session.stream("Go."));
  assert.ok(events.some(({ type }) => type === "tenuto.novelty"));
  assert.deepEqual([events.at(-1).data.outcome, events.at(-1).data.novel], ["completed", 1]);
});
