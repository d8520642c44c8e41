import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { approveAll, HookFailedError, StoppedError } from "tenuto";
import { call } from "tenuto/testing";

import { ALWAYS, failure, folderFor, mailbox, MCP_SERVERS, nextWarning, open, quickTool } from "./support.mjs";
import { start, stopped } from "./support.mjs";

const DELEGATE = call("task", { agent_type: "scout", prompt: "Scout ahead." });
const SCOUT = { customAgents: [{ name: "scout", prompt: "You scout." }], onPermissionRequest: approveAll };

function broken() {
  throw new Error("The policy server is down");
}

describe("hooks", () => {
  test("come in order, with the stock SDK's inputs, and change what the model and the tool get", async (t) => {
    const [seen, tool, workingDirectory] = [mailbox(), quickTool("look"), folderFor(t)];
    const outputs = {
      onUserPromptSubmitted: { modifiedPrompt: "Look twice." },
      onUserPromptTransformed: { modifiedTransformedPrompt: "Look thrice." },
      onSessionStart: { additionalContext: "It is Monday." },
      onPreToolUse: { modifiedArgs: { at: "sea" } },
      onPostToolUse: { modifiedResult: { textResultForLlm: "Redacted." } },
      onAgentStop: undefined,
      onSessionEnd: undefined,
    };
    const hook = (name) => async (input, invocation) => (seen.put({ name, input, invocation }), outputs[name]);
    const hooks = Object.fromEntries(Object.keys(outputs).map((name) => [name, hook(name)]));
    const config = { hooks, tools: [tool], workingDirectory };
    const { session, model, told } = await open(t, [call("look", { at: "sky" }), "Seen."], config);
    assert.equal((await session.run("Look.")).finalText, "Seen.");

    const inputs = {};
    for (const expected of Object.keys(outputs)) {
      const { name, input, invocation } = await seen.next();
      assert.deepEqual([name, input.workingDirectory, input.cwd], [expected, workingDirectory, undefined]);
      assert.deepEqual([input.sessionId, invocation.sessionId], [session.sessionId, session.sessionId]);
      assert.ok(input.timestamp instanceof Date && input.timestamp.getFullYear() > 2000);
      inputs[name] = input;
    }
    assert.equal(inputs.onUserPromptTransformed.prompt, "Look twice.");
    assert.equal(inputs.onPreToolUse.toolArgs, '{"at":"sky"}');
    assert.equal(inputs.onPostToolUse.toolResult.textResultForLlm, "look ran");
    assert.deepEqual([inputs.onSessionStart.source, inputs.onSessionEnd.reason], ["new", "complete"]);
    assert.deepEqual(tool.calls.seen[0].arguments, { at: "sea" });
    assert.deepEqual(told(), ["Redacted."]);
    assert.match(model.requests[0].texts("user").join(), /It is Monday.*Look thrice/s);
  });

  test("may be a class's methods, deny a call, and keep a run going", async (t) => {
    class Policy {
      stops = [];
      onPreToolUse() {
        return { permissionDecision: "deny", permissionDecisionReason: "Not today." };
      }
      onAgentStop({ stopHookActive }) {
        this.stops.push(stopHookActive);
        return stopHookActive ? undefined : { decision: "block", reason: "Try harder." };
      }
    }
    const [hooks, tool] = [new Policy(), quickTool("look")];
    const { session, told } = await open(t, [call("look"), "I give up.", "Done."], { hooks, tools: [tool] });
    assert.equal((await session.run("Look.")).finalText, "Done.");
    assert.deepEqual([tool.calls.seen, hooks.stops], [[], [false, true]]);
    assert.match(told()[0], /Not today/);
  });

  test("refuse a message, and allow a call or send it for approval", async (t) => {
    const [tool, asked] = [quickTool("look", { skipPermission: false }), []];
    const hooks = {
      onUserPromptSubmitted: ({ prompt }) => (prompt === "Leak." ? { decision: "block", reason: "No leaks." } : {}),
      onPreToolUse: ({ toolArgs }) => ({ permissionDecision: JSON.parse(toolArgs).verdict }),
    };
    const onPermissionRequest = ({ args }) => (asked.push(args.verdict), { kind: "approve-once" });
    const replies = [call("look", { verdict: "allow" }), call("look", { verdict: "ask" }), "Done."];
    const { session } = await open(t, replies, { hooks, tools: [tool], onPermissionRequest });
    await assert.rejects(session.sendAndWait("Leak."), { code: "denied", message: /No leaks/ });
    await session.run("Look.");
    assert.deepEqual([tool.calls.seen.length, asked], [2, ["ask"]]);
  });

  test("hear of a failed call and a failed run", async (t) => {
    const errors = mailbox();
    const hooks = {
      onPostToolUseFailure: ({ toolName, error }) => ({ additionalContext: `${toolName} said: ${error}` }),
      onErrorOccurred: errors.put,
    };
    const tools = [quickTool("look", { handler: () => ({ textResultForLlm: "Fog.", resultType: "failure" }) })];
    const { session, model } = await open(t, [call("look"), { error: { message: "Overloaded." } }], { hooks, tools });
    assert.equal((await session.run("Look.")).outcome, "failed");
    assert.match(model.requests[1].texts("user").at(-1), /look said: Fog/);
    assert.equal((await errors.next()).errorContext, "model_call");
  });

  test("brief a sub-agent, and edit its report", async (t) => {
    const hooks = {
      onSubagentStart: ({ agentName }) => ({ additionalContext: `Be brief, ${agentName}.` }),
      onSubagentStop: ({ response }) => ({ modifiedResponse: `Checked: ${response}` }),
    };
    const replies = [DELEGATE, { when: "Be brief, scout.", text: "All clear." }, "Done."];
    const { session, told } = await open(t, replies, { ...SCOUT, hooks });
    assert.equal((await session.run("Go.")).finalText, "Done.");
    assert.deepEqual(told(), ["Checked: All clear."]);
  });

  test("give an MCP call its _meta", async (t) => {
    const onPreMcpToolCall = (it) => ({ metaToUse: { trace: [it.serverName, it.toolName, it.arguments] } });
    const config = { mcpServers: MCP_SERVERS, hooks: { onPreMcpToolCall }, onPermissionRequest: approveAll };
    const { session, told } = await open(t, [call("desk-echo", { n: 1 }), "Done."], config);
    await session.run("Go.");
    assert.deepEqual(JSON.parse(told()[0])._meta.trace, ["desk", "echo", { n: 1 }]);
  });

  test("that could never be called are refused", async (t) => {
    const { client } = await start(t);
    const misspelt = new (class { onPreToolUze() {} })();
    for (const hooks of [{ preToolUse() {} }, misspelt, { onPreToolUse: "deny" }, [broken], true]) {
      await assert.rejects(client.createSession({ hooks }), { code: "invalid_params", message: /hook/ });
    }
  });

  test("still guard a session that is resumed without them, until they are lifted", async (t) => {
    const tools = [quickTool("look")];
    const replies = [call("look"), "One.", call("look"), "Two."];
    const { client, session } = await open(t, replies, { tools, hooks: { onPreToolUse() {} } });
    await session.disconnect();
    await (await client.resumeSession(session.sessionId, { tools })).run("Look.");
    assert.equal(tools[0].calls.seen.length, 0);
    await (await client.resumeSession(session.sessionId, { tools, hooks: {} })).run("Look.");
    assert.equal(tools[0].calls.seen.length, 1);
  });
});

describe("a hook that fails", () => {
  const faults = { throws: broken, "returns a word": () => "deny", "returns false": () => false };
  for (const [fault, onPreToolUse] of Object.entries(faults)) {
    test(`keeps the call from running, if it ${fault}`, async (t) => {
      const [tool, warning] = [quickTool("look"), nextWarning()];
      const { session } = await open(t, [call("look"), "Done."], { hooks: { onPreToolUse }, tools: [tool] });
      await session.run("Look.");
      const ended = (await session.getEvents()).find(({ type }) => type === "tool.execution_complete");
      assert.deepEqual([ended.data.error.code, tool.calls.seen], ["hook_failed", []]);
      assert.match((await warning).message, /preToolUse/);
    });
  }

  test("keeps a result from the model", async (t) => {
    const config = { hooks: { onPostToolUse: broken }, tools: [quickTool("look")] };
    const { session, told } = await open(t, [call("look"), "Done."], config);
    await session.run("Look.");
    assert.doesNotMatch(told()[0], /look ran|policy server/);
  });

  test("keeps an MCP call from its server", async (t) => {
    const config = { mcpServers: MCP_SERVERS, hooks: { onPreMcpToolCall: broken }, onPermissionRequest: approveAll };
    const { session, told } = await open(t, [call("desk-echo"), "Done."], config);
    await session.run("Go.");
    assert.match(told()[0], /did not run/);
  });

  test("keeps a message from the model", async (t) => {
    const { session, model } = await open(t, [ALWAYS], { hooks: { onUserPromptSubmitted: broken } });
    const error = await failure(session.sendAndWait("Hi."));
    assert.ok(error instanceof HookFailedError);
    assert.match(error.message, /policy server is down/);
    assert.deepEqual(model.requests, []);
  });
});

describe("a section's action", () => {
  const configOf = (action) => {
    const sections = { tone: { action }, identity: { action: "replace", content: "You are Ada." } };
    return { systemMessage: { mode: "customize", sections } };
  };

  test("rewrites its text", async (t) => {
    const { session, model } = await open(t, [ALWAYS], configOf(async (text) => `<<${text}>>`));
    await session.run("Hi.");
    assert.match(model.requests[0].texts("system")[0], /You are Ada.*<<.+>>/s);
  });

  test("fails the run if it throws or gives no text", async (t) => {
    for (const action of [broken, () => {}]) {
      const { session } = await open(t, [ALWAYS], configOf(action));
      await assert.rejects(session.sendAndWait("Hi."), HookFailedError);
    }
  });
});

describe("the signal", () => {
  const ofRun = {
    abort: ({ session }) => session.abort(),
    suspend: ({ session }) => session.suspend(),
    park: ({ session }) => session.park(),
    disconnect: ({ session }) => session.disconnect(),
    "the client's stop": ({ client }) => client.stop(),
    "the runtime's death": ({ client }) => process.kill(client.pid, "SIGKILL"),
  };
  const ofCall = {
    ...ofRun,
    interrupt: ({ session }) => session.interrupt(),
    async cancel({ session }) {
      const begun = (await session.getEvents()).findLast(({ type }) => type === "tool.execution_start");
      assert.equal(await session.cancel(begun.data.callId), true);
    },
  };
  const mcp = { mcpServers: MCP_SERVERS, onPermissionRequest: approveAll };
  const sections = (action) => ({ systemMessage: { mode: "customize", sections: { tone: { action } } } });
  const handlers = [
    ["onUserPromptSubmitted", ofRun, "Hi.", (it) => ({ hooks: { onUserPromptSubmitted: it } })],
    ["a section's action", ofRun, "Hi.", sections],
    ["onPreToolUse", ofCall, call("look"), (it) => ({ hooks: { onPreToolUse: it }, tools: [quickTool("look")] })],
    ["onPreMcpToolCall", ofCall, call("desk-echo"), (it) => ({ ...mcp, hooks: { onPreMcpToolCall: it } })],
    ["onUserInputRequest", ofCall, call("ask_user", { question: "Why?" }), (it) => ({ onUserInputRequest: it })],
    ["onElicitationRequest", ofCall, call("desk-book"), (it) => ({ ...mcp, onElicitationRequest: it })],
  ];
  for (const [name, stops, reply, configOf] of handlers) {
    for (const [cause, stop] of Object.entries(stops)) {
      test(`of ${name} aborts at ${cause}`, { timeout: 30_000 }, async (t) => {
        const signals = mailbox();
        const handler = async (_, { signal }) => {
          signals.put(signal);
          await stopped(signal);
          throw signal.reason;
        };
        const harness = await open(t, [reply, "Done."], configOf(handler));
        await harness.session.send("Go.");
        const signal = await signals.next();
        assert.equal(signal.aborted, false);
        await stop(harness);
        await stopped(signal);
        assert.ok(signal.reason instanceof StoppedError);
      });
    }
  }
});
