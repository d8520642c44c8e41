"""A call that plainly means a tool runs it, and an error helps the model on with the tools that it has."""

import pytest

from support import call, calls, eventually

from .steps import ALLOW_ALL, bash, put, results


def test_another_runtimes_name_for_a_tool_runs_it_under_its_own_name_and_rules(create, model, work):
    put(work / "a", "text")
    session = create(permissionRules={"allow": ["*"], "deny": ["bash(touch *)"]}, excludedTools=["create"])
    asked = [call("Read", file_path="a"), call("shell", command=["bash", "-lc", "touch b"]), call("Write", path="c")]
    assert results(session, model, *asked)[0] == "1. text"
    assert [it["toolName"] for it in session.stored("tool.execution_start")] == ["view", "bash", "Write"]
    assert (sorted(session.verdicts()), [*work.iterdir()]) == (["denied", "ok", "unknown_tool"], [work / "a"])


def test_an_unknown_tool_is_answered_with_the_nearest_that_is_on_offer(create, model, mcp):
    session = create(mcpServers={"desk": mcp.config()}, excludedTools=["grep"])
    eventually(lambda: session.call("session.mcp.isServerRunning", serverName="desk")["running"])
    told = results(session, model, *map(call, ["veiw", "mcp__desk__ping", "ping", "gerp"]))
    assert [text.partition("Did you mean ")[2] for text in told] == ["'view'?", "'desk-ping'?", "'desk-ping'?", ""]


@pytest.mark.parametrize("rules", [ALLOW_ALL, None])
def test_an_error_advises_no_tool_that_the_agent_lacks(create, model, rules):
    sessions = [create(permissionRules=rules, availableTools=tools) for tools in [["view", "glob"], ["view"]]]
    told = [results(session, model, call("view", path="gone"))[0] for session in sessions]
    assert [("does not exist" in text, "glob" in text) for text in told] == [(True, True), (True, False)]


def test_a_refusal_names_the_part_that_was_not_allowed(create, model, work):
    (work / "api").mkdir()
    rules, script = {"allow": ["bash(pwd *)"]}, "cd api && timeout 50 pwd"
    allowed, refused = results(create(permissionRules=rules), model, bash(script), bash(f"{script} | wc -l"))
    assert str(work / "api") in allowed and refused.endswith("No allow rule covers `wc -l`.")

    session = create(permissionRules=rules, permissions="inbox")
    model.script(calls(bash("pwd; id")))
    message = session.send("Go.")
    session.decide(session.next("permission.requested"), "user-not-available")
    assert session.reply_to(message).endswith("No allow rule covers `id`.")
