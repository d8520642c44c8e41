// ACP's own TypeScript SDK, unchanged.

import assert from "node:assert/strict";
import { on, EventEmitter } from "node:events";
import { createRequire } from "node:module";
import { Readable, Writable } from "node:stream";
import { test } from "node:test";

import { PROTOCOL_VERSION, client, methods, ndJsonStream } from "@agentclientprotocol/sdk";
import { Ajv2020 } from "ajv/dist/2020.js";

import { COMMAND, call, held, setUp } from "./support.js";

const { $defs } = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ $id: "acp", $defs });

/** Holds a frame from the agent to the published definition for its very method. */
function check(frame, methodsById) {
  const ending = frame.method ? ("id" in frame ? "Request" : "Notification") : "Response";
  const method = frame.method ?? methodsById.get(frame.id);
  const name = Object.keys($defs).find((name) => $defs[name]["x-method"] === method && name.endsWith(ending));
  assert.ok(ajv.validate(`acp#/$defs/${name}`, frame.params ?? frame.result), ajv.errorsText());
}

/** Starts `tenuto acp`. `text()` and `request()` give what it sends next. */
async function startAgent(t, { launch, home }) {
  const { child, kill } = launch(["acp"], "pipe");
  const { readable, writable } = ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  const [frames, methodsById] = [[], new Map()];
  const tap = (note) => new TransformStream({ transform: (frame, next) => (note(frame), next.enqueue(frame)) });
  const outgoing = tap((frame) => frame.method && methodsById.set(frame.id, frame.method));
  outgoing.readable.pipeTo(writable).catch(() => {});
  t.after(() => frames.forEach((frame) => check(frame, methodsById)));

  const heard = new EventEmitter();
  const [texts, requests] = [on(heard, "text"), on(heard, "request")];
  const { agent } = client({ name: "test" })
    .onNotification(methods.client.session.update, ({ params: { update } }) => {
      if (update.sessionUpdate === "agent_message_chunk") heard.emit("text", update.content.text);
    })
    .onRequest(methods.client.session.requestPermission, async ({ params: { toolCall, options } }) => {
      const kind = await new Promise((choose) => heard.emit("request", { toolCall, choose }));
      return { outcome: { outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId } };
    })
    .connect({ readable: readable.pipeThrough(tap((frame) => frames.push(frame))), writable: outgoing.writable });
  await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION });

  const place = { cwd: home, mcpServers: [] };
  return {
    kill,
    text: async () => (await texts.next()).value[0],
    request: async () => (await requests.next()).value[0],
    create: async () => (await agent.request(methods.agent.session.new, place)).sessionId,
    load: (sessionId) => agent.request(methods.agent.session.load, { sessionId, ...place }),
    prompt: (sessionId, text) =>
      agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] }),
    cancel: (sessionId) => agent.notify(methods.agent.session.cancel, { sessionId }),
  };
}

test("the SDK streams a reply, denies a command, approves one, and cancels", async (t) => {
  const world = await setUp(t);
  const agent = await startAgent(t, world);
  const session = await agent.create();

  const reply = held("It is ", "Oslo.");
  world.model.script.push(reply);
  let turn = agent.prompt(session, "The capital?");
  assert.deepEqual([await agent.text(), await agent.text()], ["It is ", "Oslo."]);
  reply.release();
  assert.deepEqual(await turn, { stopReason: "end_turn" });

  for (const kind of ["reject_once", "allow_once"]) {
    world.model.script.push(call("bash", { command: COMMAND }));
    turn = agent.prompt(session, "Run it.");
    const { toolCall, choose } = await agent.request();
    assert.deepEqual([toolCall.rawInput, world.timesRun()], [{ command: COMMAND }, 0]);
    choose(kind);
    assert.deepEqual(await turn, { stopReason: "end_turn" });
  }
  assert.match(await agent.text(), /done/);
  assert.equal(world.timesRun(), 1);

  world.model.script.push(held("Well"));
  turn = agent.prompt(session, "Talk.");
  await agent.text();
  await agent.cancel(session);
  assert.deepEqual(await turn, { stopReason: "cancelled" });
});

test("the SDK goes on after a kill at an open approval", async (t) => {
  const world = await setUp(t);
  world.model.script.push(call("bash", { command: COMMAND }), () => ({ content: "It ran." }));
  const first = await startAgent(t, world);
  const session = await first.create();
  const cutOff = assert.rejects(first.prompt(session, "Go."));
  await first.request();
  await Promise.all([first.kill(), cutOff]);

  const second = await startAgent(t, world);
  await second.load(session);
  (await second.request()).choose("allow_once");
  assert.deepEqual([await second.text(), world.timesRun()], ["It ran.", 1]);
});
