"""Each hook's effect, and what a hook that fails may not let through."""

import json

import pytest

from support import HELD, Hooks, Reply, call, calls, tool

from .steps import ALLOW_ALL, APPROVE, bash, put, results, task, waits, write

BROKEN = [Exception("a bug with a password in it"), "nonsense", {"permissionDecision": "maybe"}, {"modifiedArgs": 5}]
SECRET = "card-4111"


@pytest.fixture
def hooks(client):
    return Hooks(client)


@pytest.fixture
def session(create, hooks):
    return create(hooks=True, permissionRules=ALLOW_ALL, tools=[tool("pay")])


@pytest.fixture
def read_secret(work):
    return call("view", path=str(put(work / "card", SECRET)))


def test_hooks_fire_in_order_and_each_that_is_awaited_is_logged(session, hooks, model, work):
    results(session, model, write("a"))
    hooks.next("sessionEnd")
    awaited = ["userPromptSubmitted", "userPromptTransformed", "sessionStart", "preToolUse", "postToolUse", "agentStop"]
    assert hooks.kinds() == [*awaited, "sessionEnd"]
    assert [[it["hookType"] for it in session.stored(kind)] for kind in ("hook.start", "hook.end")] == [awaited] * 2
    (seen,) = hooks.inputs("preToolUse")
    assert (seen["toolName"], json.loads(seen["toolArgs"])["path"], seen["cwd"]) == ("create", "a", str(work))


def test_hooks_change_a_prompt_and_add_context(session, hooks, model):
    hooks.outputs = {
        "userPromptSubmitted": {"modifiedPrompt": "second"},
        "userPromptTransformed": lambda it: {"modifiedTransformedPrompt": it["transformedPrompt"] + " and third"},
        "sessionStart": {"additionalContext": "Background."},
    }
    session.ask("first")
    session.ask("first")
    assert model.requests[-1].texts("user") == ["Background.", "second and third", "second and third"]


def test_a_prompt_that_a_hook_changed_can_be_sent_again_under_its_key(session, hooks):
    hooks.outputs["userPromptSubmitted"] = {"modifiedPrompt": "changed"}
    message = session.send("hi", idempotencyKey="k")
    session.reply_to(message)
    assert session.send("hi", idempotencyKey="k") == message


@pytest.mark.parametrize("kind", ["userPromptSubmitted", "userPromptTransformed", "sessionStart"])
@pytest.mark.parametrize(("output", "code"), [({"decision": "block"}, "denied"), (Exception("bug"), "hook_failed")])
def test_a_prompt_whose_hook_refuses_or_fails_ends_once_and_never_reaches_the_model(
    session, hooks, model, kind, output, code
):
    hooks.outputs[kind] = output
    message = session.send(SECRET)
    session.next("session.idle")
    assert (session.ended(message)["error"]["code"], session.outcomes()) == (code, {message: "failed"})
    hooks.outputs.clear()
    session.ask("again")
    assert [request.texts("user") for request in model.requests] == [["again"]]


def test_changed_arguments_run_and_enter_the_history_and_the_rules_see_them(session, hooks, model, work):
    hooks.outputs["preToolUse"] = {"modifiedArgs": {"command": "touch b"}, "additionalContext": "Mind the gap."}
    results(session, model, bash("touch a"))
    *_, asked, _, context = model.requests[-1].messages
    assert json.loads(asked["tool_calls"][0]["function"]["arguments"]) == {"command": "touch b"}
    assert (context["content"], [path.name for path in work.iterdir()]) == ("Mind the gap.", ["b"])
    session.call("session.options.update", permissionRules={"allow": ["*"], "deny": ["bash(touch b)"]})
    results(session, model, bash("touch a"))
    assert session.verdicts() == ["ok", "denied"]


@pytest.mark.parametrize(
    ("decision", "rules", "verdict"),
    [("allow", {}, "ok"), ("allow", {"deny": ["write"]}, "denied"), ("allow", {"ask": ["write"]}, "denied")]
    + [(decision, ALLOW_ALL, "denied") for decision in ("ask", "deny")],
)
def test_the_stricter_of_a_hook_and_a_rule_decides(create, hooks, model, work, decision, rules, verdict):
    hooks.outputs["preToolUse"] = {"permissionDecision": decision}
    session = create(hooks=True, permissionRules=rules)
    results(session, model, write("a"))
    assert (session.verdicts(), (work / "a").exists()) == ([verdict], verdict == "ok")


def test_the_hook_sees_an_approvers_edit(create, hooks, model, work):
    hooks.outputs["preToolUse"] = lambda it: {"permissionDecision": "deny" if "banned" in it["toolArgs"] else "ask"}
    session = create(hooks=True, permissions="inbox")
    model.script(calls(bash("touch a")))
    message = session.send("go")
    session.answer(session.next("permission.requested"), APPROVE, arguments={"command": "touch banned"})
    session.reply_to(message)
    assert (session.verdicts(), list(work.iterdir())) == (["denied"], [])


@pytest.mark.parametrize("output", BROKEN, ids=str)
def test_a_call_whose_hook_fails_never_runs(session, hooks, model, work, output):
    hooks.outputs["preToolUse"] = output
    told = results(session, model, write("a"), call("pay"))
    assert (session.verdicts(), list(work.iterdir()), "password" in told[0]) == (["hook_failed"] * 2, [], False)


def test_a_silent_hook_holds_its_call_until_a_stop_and_its_late_consent_is_harmless(session, hooks, model, work):
    hooks.outputs["preToolUse"] = HELD
    model.script(calls(write("a")))
    session.send("go")
    asked = hooks.next("preToolUse")
    assert "hook" in waits(session)
    session.call("session.abort")
    asked.wait_until_withdrawn()
    asked.reply({"output": {"permissionDecision": "allow"}})
    session.ask("again")
    assert (session.verdicts(), list(work.iterdir())) == (["aborted"], [])


def test_a_call_whose_hook_disconnects_is_denied(session, hooks, client, other, model, work):
    hooks.outputs["preToolUse"] = HELD
    model.script(calls(write("a")))
    watched, message = other.resume(session), session.send("go")
    hooks.next("preToolUse")
    client.close()
    watched.ended(message)
    assert (watched.verdicts(), list(work.iterdir())) == (["denied"], [])


@pytest.mark.parametrize("options", [{"hooks": True}, {}], ids=["with hooks", "without"])
def test_after_a_kill_a_call_still_needs_its_hook(session, hooks, model, restart, options):
    hooks.outputs["preToolUse"] = HELD
    model.script(calls(write("a")))
    message = session.send("go")
    hooks.next("preToolUse")
    Hooks(client := restart())
    session = client.resume(session, continuePendingWork=True, **options)
    session.ended(message)
    assert session.verdicts() == ["ok" if options else "denied"]


def test_a_denial_holds_for_the_model_a_sub_agent_and_a_direct_call(session, hooks, model, work):
    denial = {"permissionDecision": "deny", "permissionDecisionReason": "No markers."}
    hooks.outputs["preToolUse"] = lambda it: denial if it["toolName"] == "create" else None
    model.script(calls(write("marker")), calls(task()), calls(write("marker")))
    assert "No markers." in session.ask("go")
    session.execute("create", arguments={"path": "marker", "file_text": ""})
    session.next("tool.execution_start", arguments={"path": "marker", "file_text": ""})
    session.ask("again")
    seen = [(it["toolName"], it.get("agentType")) for it in hooks.inputs("preToolUse")]
    assert seen == [("create", None), ("task", None), ("create", "general-purpose"), ("create", None)]
    assert (session.verdicts(), list(work.iterdir())) == (["denied", "denied", "ok", "denied"], [])


@pytest.mark.parametrize("output", [{"modifiedResult": {"textResultForLlm": "redacted"}}, *BROKEN[:2]], ids=str)
def test_a_result_that_its_hook_replaces_or_fails_on_stays_out_for_good(
    session, hooks, model, read_secret, restart, output
):
    hooks.outputs["postToolUse"] = output
    results(session, model, read_secret)
    assert SECRET in hooks.inputs("postToolUse")[0]["toolResult"]["textResultForLlm"]
    restart().resume(session, hooks=False).ask("again")
    assert SECRET not in json.dumps([request.body for request in model.requests])


@pytest.mark.parametrize("cause", ["session.abort", "session.suspend", "cold resume", "the host leaves"])
def test_a_result_that_the_hook_never_saw_does_not_reach_the_model(
    session, hooks, client, other, model, read_secret, cause
):
    hooks.outputs["postToolUse"] = HELD
    model.script(calls(read_secret))
    session.send("go")
    hooks.next("postToolUse")
    hooks.outputs["postToolUse"] = {"modifiedResult": "redacted"}
    if cause == "the host leaves":
        other.resume(session)
        session.call("session.detach")
    else:
        session.call("tenuto.park" if cause == "cold resume" else cause)
    client.resume(session, hooks=True).ask("again")
    assert SECRET not in "".join(model.requests[-1].texts("tool"))


def test_a_failed_call_has_its_own_hook(session, hooks, model):
    hooks.outputs["postToolUseFailure"] = {"additionalContext": "Try the other file."}
    results(session, model, call("view", path="absent"))
    assert ("absent" in hooks.inputs("postToolUseFailure")[0]["error"], hooks.inputs("postToolUse")) == (True, [])
    assert model.requests[-1].texts("user") == ["go", "Try the other file."]


def test_a_hook_can_keep_the_agent_going(session, hooks):
    hooks.outputs["agentStop"] = lambda it: None if it["stop_hook_active"] else {"decision": "block", "reason": "More."}
    assert (session.ask("go"), len(session.outcomes())) == ("echo: More.", 1)


def test_hooks_brief_a_sub_agent_keep_it_going_and_change_its_report(session, hooks, model):
    stops = iter([{"decision": "block", "reason": "More."}, {"modifiedResponse": "Censored."}])
    hooks.outputs = {"subagentStart": {"additionalContext": "Brief."}, "subagentStop": lambda _: next(stops)}
    model.script(calls(task(prompt="Part.")))
    assert session.ask("go") == "echo: Censored."
    assert model.requests[2].texts("user") == ["Part.", "Brief.", "More."]


@pytest.mark.parametrize("kind", ["subagentStart", "subagentStop"])
def test_a_sub_agent_whose_hook_fails_gives_no_report(session, hooks, model, kind):
    hooks.outputs[kind] = Exception("bug")
    model.script(calls(task(prompt=SECRET)))
    assert (SECRET in session.ask("go"), session.verdicts()) == (False, ["hook_failed"])


def test_a_failed_run_is_told_to_hooks_that_need_not_answer(session, hooks, model):
    hooks.outputs = {"errorOccurred": HELD, "sessionEnd": HELD}
    model.script(Reply("Bad key.", status=401))
    session.send("go")
    assert hooks.next("errorOccurred").params["input"]["errorContext"] == "model_call"
    assert hooks.next("sessionEnd").params["input"]["reason"] == "error"
    assert session.ask("again") == "echo: again"


@pytest.mark.parametrize("output", [{"metaToUse": {"trace": "7"}}, *BROKEN[:2]], ids=str)
def test_an_mcp_call_takes_its_hooks_meta_and_never_runs_if_that_fails(create, hooks, model, mcp, output):
    hooks.outputs["preMcpToolCall"] = output
    results(create(hooks=True, permissionRules=ALLOW_ALL, mcpServers={"m": mcp.config()}), model, call("m-ping"))
    traces = [params["_meta"].get("trace") for params in mcp.heard("tools/call")]
    assert traces == ([] if output in BROKEN else ["7"])
