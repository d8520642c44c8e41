// AG-UI's own client, unchanged. It refuses events that are invalid or out of order, and warns of unknown fields.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { HttpAgent } from "@ag-ui/client";
import { EventSchema } from "@ag-ui/core/schemas";

import { COMMAND, call, held, setUp } from "./support.js";

const command = call("bash", { command: COMMAND });

async function setUpPage(t, config = "") {
  const world = await setUp(t);
  writeFileSync(join(world.home, "tenuto.toml"), config);
  const warn = t.mock.method(console, "warn");
  t.after(() => assert.deepEqual(warn.mock.calls, []));
  const server = await world.serveHttp();
  return { ...world, server, agent: connect(server) };
}

function connect({ url, headers }, threadId = randomUUID()) {
  return new HttpAgent({ url: `${url}v1/ag-ui`, headers, threadId });
}

/** Gives the run's outcome, or its error. */
async function run(agent, parameters = {}, subscriber = {}) {
  const events = [];
  await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event), ...subscriber });
  events.forEach((event) => EventSchema.parse(event));
  return events.at(-1).outcome ?? events.at(-1);
}

function say(agent, content, parameters, subscriber) {
  agent.addMessage({ id: randomUUID(), role: "user", content });
  return run(agent, parameters, subscriber);
}

function decide(agent, approved) {
  const answer = ({ id }) => ({ interruptId: id, status: "resolved", payload: { approved } });
  return run(agent, { resume: agent.pendingInterrupts.map(answer) });
}

const texts = (agent) => agent.messages.map((message) => message.content).filter(Boolean);

test("the client streams a reply, denies a command, approves one, and cancels", async (t) => {
  const { agent, model, server, timesRun } = await setUpPage(t);
  const reply = held("It is ", "Oslo.");
  model.script.push(reply);
  const onTextMessageContentEvent = ({ event }) => void (event.delta === "Oslo." && reply.release());
  assert.deepEqual(await say(agent, "The capital?", {}, { onTextMessageContentEvent }), { type: "success" });
  assert.deepEqual(texts(agent), ["The capital?", "It is Oslo."]);

  for (const approved of [false, true]) {
    model.script.push(command);
    assert.equal((await say(agent, "Run it.")).type, "interrupt");
    assert.equal(timesRun(), 0);
    assert.deepEqual(await decide(agent, approved), { type: "success" });
  }
  assert.equal(timesRun(), 1);

  model.script.push(held("Well"));
  const { url, headers } = server;
  const abort = () => fetch(`${url}v1/threads/${agent.threadId}/abort`, { method: "POST", headers });
  const stop = { onTextMessageContentEvent: async () => assert.ok((await abort()).ok) };
  assert.deepEqual(await say(agent, "Talk.", {}, stop), { type: "cancelled" });

  const fresh = connect(server, agent.threadId);
  await run(fresh);
  assert.deepEqual(texts(fresh), texts(agent));
});

test("the client goes on after a kill at an open approval", async (t) => {
  const { agent, model, server, serveHttp, timesRun } = await setUpPage(t);
  model.script.push(command, () => ({ content: "It ran." }));
  await say(agent, "Go.");
  await server.kill();
  agent.url = connect(await serveHttp()).url;
  assert.deepEqual(await decide(agent, true), { type: "success" });
  assert.deepEqual([texts(agent).at(-1), timesRun()], ["It ran.", 1]);
});

test("the client drops a stream, and joins the same reply again", async (t) => {
  const { agent, model } = await setUpPage(t);
  const reply = held("So far, so good.");
  model.script.push(reply);
  agent.addMessage({ id: randomUUID(), role: "user", content: "Go." });
  await agent.runAgent({}, { onTextMessageContentEvent: () => agent.abortRun() });
  assert.deepEqual(await run(agent, {}, { onTextMessageContentEvent: () => reply.release() }), { type: "success" });
  assert.deepEqual([texts(agent), model.requests.length], [["Go.", "So far, so good."], 1]);
});

test("the client runs a tool of the page's, and keeps the order of what others say", async (t) => {
  const { agent, model, server } = await setUpPage(t);
  const tools = [{ name: "highlight", description: "Highlights a row." }];
  const reasoned = () => ({ ...call("highlight")(), reasoning_content: "A row, then." });
  model.script.push(reasoned);
  const { pendingToolCallIds } = await say(agent, "One.", { tools });
  assert.deepEqual((await run(agent, { tools })).pendingToolCallIds, pendingToolCallIds);
  agent.addMessage({ id: randomUUID(), role: "tool", toolCallId: pendingToolCallIds[0], content: "Lit." });
  await run(agent, { tools });

  await say(connect(server, agent.threadId), "Two.");
  await say(agent, "Three.");
  const expected = ["One.", "A row, then.", "Lit.", "echo: Lit.", "Two.", "echo: Two.", "Three.", "echo: Three."];
  assert.deepEqual(texts(agent), expected);
});

test("the client is told of a message that is refused, and goes on", async (t) => {
  const { agent } = await setUpPage(t);
  assert.equal((await say(agent, " ")).code, "invalid_params");
  assert.deepEqual(await say(agent, "Hello."), { type: "success" });
  assert.deepEqual(texts(agent), ["Hello.", "echo: Hello."]);
});

test("the client takes no job, and no call of a sub-agent that goes on, for a call of its own", async (t) => {
  const { agent, home, model } = await setUpPage(t, '[permissions]\nallow = ["bash"]\n');
  const main = held("Started.");
  const part = { agent_type: "general-purpose", description: "Wait", prompt: "Wait.", mode: "background" };
  const wait = call("bash", { command: "touch begun; sleep 600" });
  const either = (messages) => (messages.at(-1).content === part.prompt ? wait() : main());
  model.script.push(call("task", part), either, either);

  let pending;
  const onRunFinishedEvent = ({ pendingToolCallIds }) => void (pending = pendingToolCallIds);
  const running = say(agent, "Go.", {}, { onRunFinishedEvent });
  while (!existsSync(join(home, "begun"))) await setTimeout(10, null, { signal: t.signal });
  main.release();
  assert.deepEqual([await running, pending], [{ type: "success" }, []]);
});

test("the client takes a notice that comes in the middle of a reply", async (t) => {
  const { agent, model, server } = await setUpPage(t);
  const reply = held("Well");
  model.script.push(reply);
  const headers = { ...server.headers, "Content-Type": "application/json" };
  const body = JSON.stringify({ prompt: "Due.", afterMs: 0 });
  const setTimer = () => fetch(`${server.url}v1/threads/${agent.threadId}/timers`, { method: "POST", headers, body });
  const onTextMessageContentEvent = async ({ event }) =>
    event.delta === "Well" ? assert.ok((await setTimer()).ok) : reply.release();
  assert.deepEqual(await say(agent, "Go.", {}, { onTextMessageContentEvent }), { type: "success" });
  await run(agent);
  assert.deepEqual(agent.messages.map(({ role }) => role), ["user", "assistant", "system", "assistant"]);
});

test("the client shows a call with its approver's arguments", async (t) => {
  const { agent, model, timesRun } = await setUpPage(t);
  model.script.push(command, () => ({ content: "It ran." }));
  await say(agent, "Go.");
  const payload = { approved: true, editedArgs: { command: "echo edited" } };
  await run(agent, { resume: [{ interruptId: agent.pendingInterrupts[0].id, status: "resolved", payload }] });
  assert.deepEqual(JSON.parse(agent.messages[1].toolCalls[0].function.arguments), payload.editedArgs);
  assert.deepEqual([texts(agent).at(-1), timesRun()], ["It ran.", 0]);
});
