import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { approveAll, BudgetExhaustedError } from "tenuto";
import { call } from "tenuto/testing";

import { ALWAYS, folderFor, MCP_SERVERS, open, quickTool } from "./support.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

function project(t, files = {}) {
  const folder = folderFor(t);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

test("rules decide first, and an approval for the session covers the file's next edit", async (t) => {
  const [workingDirectory, asked] = [project(t, { "a.txt": "one\n", ".env": "KEY=hidden\n" }), []];
  const edit = (old_str, new_str) => call("edit", { path: "a.txt", old_str, new_str });
  const replies = [call("view", { path: "a.txt" }), call("view", { path: ".env" }), edit("one", "2"), edit("2", "3")];
  const { session, told } = await open(t, [...replies, "Done."], {
    workingDirectory,
    availableTools: ["builtin:*"],
    permissionRules: { allow: ["read(**)"], deny: ["read(**/.env)"] },
    onPermissionRequest: (request) => (asked.push(request), { kind: "approve-for-session" }),
  });
  assert.equal((await session.run("Edit.")).finalText, "Done.");
  assert.deepEqual(asked.map(({ kind, toolName }) => [kind, toolName]), [["write", "edit"]]);
  assert.match(asked[0].diff, /^-one\n\+2$/m);
  assert.match(told()[0], /one/);
  assert.doesNotMatch(told()[1], /hidden/);
  assert.equal(readFileSync(join(workingDirectory, "a.txt"), "utf8"), "3\n");
});

test("the inbox can approve for the session", async (t) => {
  const replies = [call("bash", { command: "echo hi" }), call("bash", { command: "echo hi" }), "Done."];
  const config = { workingDirectory: project(t), availableTools: ["builtin:bash"], permissions: "inbox" };
  const { client, session } = await open(t, replies, config);
  const messageId = await session.send("Greet.");
  const [request] = (await session.waitForRun(messageId)).requests;
  assert.match(request.sessionRules.join(), /echo hi/);
  await client.answer(request, { kind: "approve-for-session" });
  assert.equal((await session.waitForRun(messageId)).finalText, "Done.");
});

test("the sandbox keeps a command from writing outside", async (t) => {
  const [workingDirectory, outside] = [project(t), join(project(t), "out")];
  const config = { workingDirectory, availableTools: ["builtin:bash"], onPermissionRequest: approveAll };
  const { session } = await open(t, [], { ...config, sandbox: { enabled: true } });
  const { textResultForLlm } = await session.execute("bash", { command: `touch inside '${outside}'` });
  assert.equal(existsSync(outside), false);
  // A kernel that cannot enforce the sandbox has the call refused.
  if (!existsSync(join(workingDirectory, "inside"))) assert.match(textResultForLlm, /Landlock/);
});

test("a budget ends a run, and the session goes on", async (t) => {
  const config = { tools: [quickTool("look")], budget: { maxTurns: 2 } };
  const { session } = await open(t, [call("look"), call("look"), "Done."], config);
  await assert.rejects(session.sendAndWait("Look."), BudgetExhaustedError);
  assert.equal((await session.run("Go on.")).finalText, "Done.");
});

test("instructions and skills are read when asked for", async (t) => {
  const skill = (name) => `---\ndescription: How to ${name}.\n---\nSteps to ${name}.\n`;
  const workingDirectory = project(t, {
    "AGENTS.md": "Use tabs.",
    "rules/AGENTS.md": "Be kind.",
    "skills/release/SKILL.md": skill("release"),
    "skills/deploy/SKILL.md": skill("deploy"),
  });
  const { client, session, model, told } = await open(t, [call("skill", { skill: "release" }), "Done."], {
    workingDirectory,
    skipCustomInstructions: false,
    instructionDirectories: ["rules"],
    skillDirectories: ["skills"],
    disabledSkills: ["deploy"],
    onPermissionRequest: approveAll,
  });
  await session.run("Release.");
  assert.match(model.requests[0].texts("system")[0], /Use tabs.*Be kind/s);
  assert.doesNotMatch(JSON.stringify(model.requests[0].body), /How to deploy/);
  assert.match(told()[0], /Steps to release/);
  await (await client.createSession({ workingDirectory })).run("Release.");
  assert.doesNotMatch(model.requests.at(-1).texts("system")[0], /Use tabs/);
});

test("a session takes a custom agent's role and tools", async (t) => {
  const customAgents = [{ name: "clerk", prompt: "You file things.", tools: ["desk-echo"] }];
  const { session, model } = await open(t, [ALWAYS], { customAgents, agent: "clerk", mcpServers: MCP_SERVERS });
  await session.run("Hi.");
  assert.match(model.requests[0].texts("system")[0], /You file things/);
  assert.deepEqual(Object.keys(model.requests[0].tools), ["desk-echo"]);
  assert.deepEqual((await session.rpc.mcp.list()).servers, [{ name: "desk", status: "connected" }]);
});

test("attachments reach the model", async (t) => {
  const workingDirectory = project(t, { "note.txt": "Buy milk." });
  const { session, model } = await open(t, [ALWAYS], { workingDirectory });
  const attachments = [{ type: "file", path: "note.txt" }, { type: "blob", data: PIXEL, mimeType: "image/png" }];
  await session.run({ prompt: "Look.", attachments });
  const sent = JSON.stringify(model.requests[0].messages);
  assert.ok(sent.includes("Buy milk.") && sent.includes(PIXEL), sent);
});

test("a fork and a truncation each go back to before a run", async (t) => {
  const { client, session, model } = await open(t, [ALWAYS]);
  const heard = async (it) => (await it.run("Third."), model.requests.at(-1).texts("user").join().match(/\w+(?=\.)/g));
  for (const prompt of ["First.", "Second."]) await session.run(prompt);
  const { id } = (await session.getEvents()).findLast(({ type }) => type === "user.message");

  const [early, whole] = [await session.fork({ toEventId: id, name: "Early" }), await session.fork()];
  assert.deepEqual(await heard(await client.resumeSession(early)), ["First", "Third"]);
  assert.deepEqual(await heard(await client.resumeSession(whole)), ["First", "Second", "Third"]);
  assert.ok((await session.truncate(id)) > 0);
  assert.deepEqual(await heard(session), ["First", "Third"]);
  await assert.rejects(session.truncate(id), { code: "invalid_params" });
});
