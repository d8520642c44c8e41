import assert from "node:assert/strict";
import { test } from "node:test";

import { InvalidOutputError, ModelError, StoppedError } from "tenuto";
import { call } from "tenuto/testing";
import { z } from "zod";

import { ALWAYS, failure, open, quickTool, slowTool } from "./support.mjs";

const City = z.object({ name: z.string().transform((it) => it.toUpperCase()), rank: z.number().default(1) });
const [ASK, OSLO] = [{ prompt: "Which city?", output: City }, '{"name":"Oslo"}'];
const outputOf = async (session, message = ASK) => (await session.run(message)).output;

test("the output is parsed by its schema, after tools and a repair", async (t) => {
  const { session, model } = await open(t, [call("look"), '{"name":7}', OSLO], { tools: [quickTool("look")] });
  const { output, finalText } = await session.run(ASK);
  assert.deepEqual([output, finalText], [{ name: "OSLO", rank: 1 }, OSLO]);
  assert.deepEqual(model.requests[0].body.response_format.json_schema.schema.required, ["name"]);
});

test("a stream, a thread's stream and a repeated key give it too", async (t) => {
  const { client, session } = await open(t, [{ when: "", text: OSLO }]);
  const [thread, keyed] = [await client.threads.create({ title: "Cities" }), { ...ASK, idempotencyKey: "one" }];
  assert.equal((await session.stream(keyed).result()).output.name, "OSLO");
  assert.equal((await session.run(keyed)).output.name, "OSLO");
  assert.equal((await thread.stream(ASK).result()).output.name, "OSLO");
});

test("a plain JSON Schema gives the JSON, even null", async (t) => {
  const { session } = await open(t, ["null"]);
  assert.equal((await session.run({ prompt: "Any?", output: { type: ["string", "null"] } })).output, null);
});

test("a schema with no JSON Schema needs a responseFormat", async (t) => {
  const { session } = await open(t, ["21"]);
  const message = { prompt: "Half?", output: { "~standard": { validate: async (it) => ({ value: it * 2 }) } } };
  await assert.rejects(session.run(message), { code: "invalid_params", message: /responseFormat/ });
  const responseFormat = { type: "json_schema", jsonSchema: { schema: { type: "number" } } };
  assert.equal((await session.run({ ...message, responseFormat })).output, 42);
});

test("replies that never fit are an InvalidOutputError", async (t) => {
  await assert.rejects(outputOf((await open(t, [ALWAYS])).session), InvalidOutputError);
});

test("a refinement that fails is an InvalidOutputError that has the reply", async (t) => {
  const output = z.object({ name: z.string().refine((it) => it !== "Oslo", "Too cold") });
  const error = await failure(outputOf((await open(t, [OSLO])).session, { ...ASK, output }));
  assert.ok(error instanceof InvalidOutputError);
  assert.match(error.message, /name: Too cold/);
  assert.equal(error.details.finalText, OSLO);
});

test("text beside a terminal call is no output", async (t) => {
  const tools = [quickTool("end", { isTerminal: true })];
  const { session } = await open(t, [{ ...call("end"), text: OSLO }], { tools });
  await assert.rejects(outputOf(session), InvalidOutputError);
});

test("a run that fails or is stopped has a result, whose output throws why", async (t) => {
  const tool = slowTool("look");
  const { session } = await open(t, [call("look")], { tools: [tool] });
  const run = session.run(ASK);
  await tool.calls.next();
  await session.abort();
  const result = await run;
  assert.equal(structuredClone(result).outcome, "aborted");
  assert.throws(() => result.output, StoppedError);
  await assert.rejects(outputOf(session), ModelError);
});
