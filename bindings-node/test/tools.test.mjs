import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { approveAll, defineTool, ToolSet } from "tenuto";
import { call } from "tenuto/testing";
import { z } from "zod";

import { ALWAYS, folderFor, nextWarning, quickTool, start } from "./support.mjs";

test("a zod schema describes, checks and parses the arguments", async (t) => {
  const replies = [call("book", { guest: { name: 7 } }), call("book", { guest: { name: " Ada " } }), "Booked."];
  const [{ client, model }, got] = [await start(t, replies), []];
  const book = defineTool("book", {
    description: "Books a room.",
    parameters: z.object({ guest: z.object({ name: z.string().trim() }), nights: z.number().default(1) }),
    skipPermission: true,
    handler: (args) => got.push(args),
  });
  await (await client.createSession({ tools: [book] })).sendAndWait("Book.");

  const { description, parameters } = model.requests[0].tools.book;
  assert.deepEqual([description, parameters.required], ["Books a room.", ["guest"]]);
  assert.match(model.requests[1].texts("tool")[0], /Invalid arguments for 'book'.*guest\.name: .*expected string/s);
  assert.deepEqual(got, [{ guest: { name: "Ada" }, nights: 1 }]);
});

test("any Standard Schema works, with a JSON Schema beside it if it has none", async (t) => {
  const validate = async ({ n }) => (n > 0 ? { value: n } : { issues: [{ message: "Too low", path: [{ key: "n" }] }] });
  const parameters = Object.assign(() => {}, { "~standard": { version: 1, vendor: "test", validate } });
  const tool = quickTool("double", { parameters, handler: (n) => n * 2 });
  const { client } = await start(t);
  await assert.rejects(client.createSession({ tools: [tool] }), { code: "invalid_params", message: /`jsonSchema`/ });

  const session = await client.createSession({ tools: [{ ...tool, jsonSchema: { type: "object" } }] });
  assert.equal((await session.execute("double", { n: 4 })).textResultForLlm, "8");
  const refused = await session.execute("double", { n: 0 });
  assert.equal(refused.resultType, "failure");
  assert.match(refused.textResultForLlm, /n: Too low/);
});

test("a plain JSON Schema, or what toJSONSchema gives, is shown to the model", async (t) => {
  const [{ client, model }, schema] = [await start(t, [ALWAYS]), { type: "object", properties: { a: {} } }];
  const tools = [schema, { toJSONSchema: () => schema }].map((parameters, n) => quickTool(`tool${n}`, { parameters }));
  await (await client.createSession({ tools })).run("Hi.");
  assert.deepEqual(Object.values(model.requests[0].tools).map((tool) => tool.parameters), [schema, schema]);
});

test("arguments that do not fit a plain JSON Schema, or a deferred tool's schema, go back to the model", async (t) => {
  const { client, model } = await start(t, [call("plain", { n: "one" }), call("later", { n: "two" }), "Sorry."]);
  const plain = quickTool("plain", { parameters: { type: "object", properties: { n: { type: "number" } } } });
  const later = defineTool("later", { parameters: z.object({ n: z.number() }), skipPermission: true });
  const session = await client.createSession({ tools: [plain, later] });
  assert.equal((await session.waitForRun(await session.send("Go."))).finalText, "Sorry.");
  assert.deepEqual(model.requests[2].texts("tool").map((text) => text.includes("number")), [true, true]);
  assert.equal(plain.calls.seen.length, 0);
});

test("arguments are checked against a jsonSchema that has no parameters beside it", async (t) => {
  const tool = quickTool("count", { jsonSchema: { type: "object", required: ["n"] } });
  const session = await (await start(t)).client.createSession({ tools: [tool] });
  await assert.rejects(session.execute("count", {}), { name: "InvalidRequestError", code: "invalid_arguments" });
  await session.execute("count", { n: 1 });
  assert.deepEqual(tool.calls.seen.map((it) => it.arguments), [{ n: 1 }]);
});

test("a handler may return anything", async (t) => {
  const circle = {};
  circle.self = circle;
  const cases = [
    ["text", "text"],
    [undefined, ""],
    [null, ""],
    [0, "0"],
    [1n, "1"],
    [{ list: [1] }, '{"list":[1]}'],
    [{ textResultForLlm: "whole", resultType: "success" }, "whole"],
    ["half \ud83d of a pair", "half \ufffd of a pair"],
    ["é".repeat(20_000), "é".repeat(20_000)],
  ];
  const whole = { textResultForLlm: "" };
  const unfit = [circle, { ...whole, resultType: "odd" }, { ...whole, toolTelemetry: circle }];
  let value;
  const session = await (await start(t)).client.createSession({ tools: [quickTool("give", { handler: () => value })] });
  for (const [given, text] of cases) {
    value = given;
    assert.equal((await session.execute("give")).textResultForLlm, text);
  }
  for (value of unfit) await assert.rejects(session.execute("give"), { code: "failure" });
});

test("what a handler throws becomes a warning, and never reaches the model", async (t) => {
  const { client, model } = await start(t, [call("fail"), "Sorry."]);
  const cases = [[new Error("hunter2"), /hunter2/], ["hunter2", /hunter2/], [Object.create(null), /cannot be shown/]];
  for (const [thrown, detail] of cases) {
    const [tools, warning] = [[quickTool("fail", { handler: () => Promise.reject(thrown) })], nextWarning()];
    assert.equal((await (await client.createSession({ tools })).run("Go.")).finalText, "Sorry.");
    assert.match((await warning).detail, detail);
    assert.doesNotMatch(model.requests.at(-1).texts("tool")[0], /hunter2/);
  }
});

test("a handler knows its call, and can use its own session", async (t) => {
  const { client } = await start(t, [{ toolCalls: [{ name: "look", id: "mine", arguments: { at: 1 } }] }, "Seen."]);
  let invocation;
  const handler = async (_, given) => ((invocation = given), (await session.status()).state);
  const session = await client.createSession({ tools: [quickTool("look", { handler })] });
  await session.run("Go.");
  const [{ callId, result }] = (await session.transcript()).calls;
  const { sessionId, toolCallId, toolName, attempt, signal } = invocation;
  assert.deepEqual([invocation.callId, invocation.arguments, result], [callId, { at: 1 }, "running"]);
  assert.deepEqual([sessionId, toolCallId, toolName, attempt], [session.sessionId, "mine", "look", 1]);
  assert.equal(signal.aborted, false);
});

test("a session has no built-in tool and no instruction file unless it asks", async (t) => {
  const [{ client, model }, workingDirectory] = [await start(t, [ALWAYS]), folderFor(t)];
  writeFileSync(join(workingDirectory, "AGENTS.md"), "Always say marzipan.");
  const session = await client.createSession({ workingDirectory });
  await session.run("Hi.");
  assert.deepEqual(model.requests[0].tools, {});
  assert.doesNotMatch(JSON.stringify(model.requests[0].body), /marzipan/);
  await assert.rejects(session.execute("wait", { duration_ms: 0 }), { code: "unknown_tool" });

  const asking = await client.createSession({ availableTools: new ToolSet().addBuiltIn(["wait"]) });
  assert.equal((await asking.execute("wait", { duration_ms: 0 })).resultType, "success");
});

test("tool filters narrow what the model is offered", async (t) => {
  const { client, model } = await start(t, [ALWAYS]);
  const tools = [quickTool("kept"), quickTool("hidden")];
  await (await client.createSession({ tools, excludedTools: new ToolSet().addCustom("hidden") })).run("Hi.");
  assert.deepEqual(Object.keys(model.requests[0].tools), ["kept"]);
});

test("an integer that a number would round reaches a handler as a bigint, and goes back with its digits", async (t) => {
  const digits = "123456789012345678901234";
  const { client, model } = await start(t, [call("pay", { account: BigInt(digits), note: `:${digits}` }), "Paid."]);
  let given;
  const pay = defineTool("pay", { description: "Pays.", handler: (args) => (given = args) });
  await (await client.createSession({ tools: [pay], onPermissionRequest: approveAll })).sendAndWait("Pay.");
  assert.deepEqual(given, { account: BigInt(digits), note: `:${digits}` });
  assert.match(model.requests.at(-1).texts("tool")[0], new RegExp(`"account":${digits}`));
});
