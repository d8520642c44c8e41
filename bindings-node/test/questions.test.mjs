import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { approveAll, UnsupportedError } from "tenuto";
import { call } from "tenuto/testing";

import { failure, mailbox, MCP_SERVERS, nextEvent, nextWarning, open, stopped } from "./support.mjs";

const QUESTION = { question: "Which drink?", choices: ["tea", "coffee"] };
const ASKING = [call("ask_user", QUESTION), "Done."];
const BOOKING = [call("desk-book"), "Done."];

describe("a question", () => {
  test("goes to the handler, which answers with text or an object", async (t) => {
    for (const answer of ["tea", { answer: "tea", wasFreeform: false }]) {
      const asked = mailbox();
      const { session, told } = await open(t, ASKING, { onUserInputRequest: (it) => (asked.put(it), answer) });
      await session.run("Ask me.");
      assert.deepEqual(asked.seen, [{ ...QUESTION, allowFreeform: true }]);
      assert.match(told()[0], /tea/);
    }
  });

  test("fails, with a warning, if the handler gives no answer", async (t) => {
    const warning = nextWarning();
    const { session } = await open(t, ASKING, { onUserInputRequest() {} });
    const ended = nextEvent(session, "tool.execution_complete");
    assert.equal((await session.run("Ask me.")).finalText, "Done.");
    assert.equal((await ended).data.success, false);
    assert.match((await warning).detail, /gave no answer/);
  });

  test("waits in the inbox through a kill", async (t) => {
    for (const answer of ["coffee", { answer: "coffee" }]) {
      const harness = await open(t, ASKING, { permissions: "inbox", availableTools: ["builtin:ask_user"] });
      const { client, session, told } = harness;
      const messageId = await session.send("Ask me.");
      assert.equal((await session.waitForRun(messageId)).outcome, "waiting");
      await harness.killAndRestart();
      const [request] = await client.listRequests();
      assert.deepEqual([request.kind, request.arguments.question], ["question", QUESTION.question]);
      assert.equal((await client.answer(request, answer)).success, true);
      const resumed = await client.resumeSession(session.sessionId);
      assert.equal((await resumed.waitForRun(messageId)).finalText, "Done.");
      assert.match(told()[0], /coffee/);
    }
  });

  test("is taken from the handler when someone else answers", async (t) => {
    const signals = mailbox();
    const onUserInputRequest = (_, { signal }) => (signals.put(signal), new Promise(() => {}));
    const { client, session } = await open(t, ASKING, { onUserInputRequest });
    const [run, signal] = [session.run("Ask me."), await signals.next()];
    await client.answer((await client.listRequests())[0], "tea");
    await stopped(signal);
    assert.equal((await run).finalText, "Done.");
  });

  test("is put to the handler of a resume", async (t) => {
    const asked = mailbox();
    const harness = await open(t, ASKING, { onUserInputRequest: (it) => (asked.put(it), new Promise(() => {})) });
    const messageId = await harness.session.send("Ask me.");
    await asked.next();
    await harness.killAndRestart();
    const resumed = await harness.client.resumeSession(harness.session.sessionId, { onUserInputRequest: () => "tea" });
    await resumed.waitForRun(messageId, { untilEnded: true });
    assert.match(harness.told()[0], /tea/);
  });
});

describe("a form", () => {
  test("of an MCP server goes to the handler", async (t) => {
    const onElicitationRequest = (it) => ({ action: "accept", content: { name: it.elicitationSource + it.message } });
    const config = { mcpServers: MCP_SERVERS, onPermissionRequest: approveAll, onElicitationRequest };
    const { session, told } = await open(t, BOOKING, config);
    await session.run("Book.");
    assert.deepEqual(JSON.parse(told()[0]), { action: "accept", content: { name: "deskWhose booking?" } });
  });

  test("is answered from the inbox, and stays open after fields that do not fit", async (t) => {
    const config = { mcpServers: MCP_SERVERS, permissions: "inbox", permissionRules: { allow: ["desk-*"] } };
    const { client, session, told } = await open(t, BOOKING, config);
    const messageId = await session.send("Book.");
    const [request] = (await session.waitForRun(messageId)).requests;
    assert.deepEqual([request.kind, request.arguments.message], ["form", "Whose booking?"]);
    await assert.rejects(client.answer(request, { action: "accept", content: {} }), { code: "invalid_arguments" });
    await client.answer(request, { action: "accept", content: { name: "Ada" } });
    await session.waitForRun(messageId, { untilEnded: true });
    assert.equal(JSON.parse(told()[0]).content.name, "Ada");
  });

  test("that is open goes to a handler that comes later", { timeout: 30_000 }, async (t) => {
    const { client, session } = await open(t, [], { permissions: "inbox" });
    const [asked, confirmed] = [nextEvent(session, "elicitation.requested"), session.ui.confirm("Sure?")];
    await asked;
    const onElicitationRequest = () => ({ action: "accept", content: { confirmed: true } });
    await client.resumeSession(session.sessionId, { onElicitationRequest });
    assert.equal(await confirmed, true);
  });
});

describe("session.ui", () => {
  const askAll = ({ ui }) => Promise.all([ui.confirm("Sure?"), ui.select("Which?", ["a", "b"]), ui.input("Name?")]);

  test("gives what was filled in", async (t) => {
    const [forms, values] = [mailbox(), { confirmed: true, selection: "b", value: "", seats: 2 }];
    const onElicitationRequest = ({ requestedSchema: { properties } }) => {
      const [name] = Object.keys(properties);
      forms.put(properties);
      return { action: "accept", content: { [name]: values[name] } };
    };
    const { session } = await open(t, [], { onElicitationRequest });
    assert.deepEqual(await askAll(session), [true, "b", ""]);
    const requestedSchema = { type: "object", properties: { seats: { type: "integer" } } };
    const filled = await session.ui.elicitation({ message: "How many?", requestedSchema });
    assert.deepEqual(filled, { action: "accept", content: { seats: 2 } });
    assert.equal(await session.ui.input("Name?", { minLength: 1 }), null);
    assert.deepEqual(forms.seen.at(-1), { value: { type: "string", minLength: 1 } });
  });

  test("gives false or null if the handler declines or fails", async (t) => {
    for (const onElicitationRequest of [() => ({ action: "decline" }), () => {}]) {
      assert.deepEqual(await askAll((await open(t, [], { onElicitationRequest })).session), [false, null, null]);
    }
  });

  test("is refused if nobody can answer", async (t) => {
    await assert.rejects((await open(t)).session.ui.confirm("Sure?"), UnsupportedError);
  });

  test("withdraws the form at its signal", { timeout: 30_000 }, async (t) => {
    const [signals, controller] = [mailbox(), new AbortController()];
    const onElicitationRequest = (_, { signal }) => (signals.put(signal), new Promise(() => {}));
    const { session } = await open(t, [], { onElicitationRequest });
    const [error, signal] = [failure(session.ui.confirm("Sure?", { signal: controller.signal })), await signals.next()];
    controller.abort();
    assert.equal(await error, controller.signal.reason);
    await stopped(signal);
    assert.deepEqual(await session.listRequests(), []);
  });
});
