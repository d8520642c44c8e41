"""Commands, MCP calls and sub-agents on a full disk."""

import time

import pytest

from support import HELD, Hooks, calls, refused

from .steps import ALLOW_ALL, GATED, bash, runs, started, task, wait_until_gone


def test_an_approval_that_cannot_be_stored_starts_nothing(runtime, create, model, work, mcp):
    session = create(requestPermission=True, mcpServers={"m": mcp.config()})
    model.script(calls(bash("echo ran >> runs"), "m-ping"))
    message, asked = session.send("go"), [session.next("permission.requested") for _ in range(2)]
    for request in asked:
        with runtime.full_disk(), refused("store_full"):
            session.decide(request)
    assert (runs(work), mcp.heard("tools/call")) == (0, [])
    assert all(session.decide(request)["success"] for request in asked)
    session.reply_to(message)
    assert (runs(work), len(mcp.heard("tools/call"))) == (1, 1)


def test_a_command_whose_result_cannot_be_stored_is_not_run_again(runtime, create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(GATED)))
    message = session.send("go")
    started(work)
    with runtime.full_disk():
        (work / "go").touch()
        session.next("session.error", errorCode="store_full")
    session.ended(message)
    assert (session.verdicts(), runs(work)) == (["outcome_unknown"], 1)


@pytest.mark.parametrize("stop", ["session.abort", "tenuto.interrupt", "session.suspend"])
def test_a_stop_that_cannot_be_stored_still_ends_the_command(runtime, create, model, work, stop):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(task()), calls(bash(GATED)))
    message, pids = session.send("go"), started(work)
    with runtime.full_disk():
        with refused("store_full", naming="the stop was not stored"):
            session.call(stop)
        wait_until_gone(pids)
    session.call("session.abort")
    session.ended(message)
    assert "ok" not in session.verdicts() and runs(work) == 1


def test_a_grace_that_ends_on_a_full_disk_still_stops_its_command(runtime, create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(GATED)))
    session.send("go")
    pids = started(work)
    session.start("tenuto.park")
    session.next("tenuto.parked")
    with runtime.full_disk():
        wait_until_gone(pids)


def test_a_sub_agents_call_runs_only_if_the_reply_that_asks_for_it_is_stored(runtime, create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(task()))
    reply, message = model.hold(calls=(bash("echo ran >> runs"),)), session.send("go")
    reply.wait_until_asked()
    with runtime.full_disk():
        reply.release()
        session.next("session.error", errorCode="store_full")
    session.ended(message)
    assert (session.verdicts(), runs(work)) == (["store_full"], 0)


def test_a_hooks_consent_that_cannot_be_stored_is_asked_for_again(runtime, create, client, model, work):
    hooks, session = Hooks(client, preToolUse=HELD), create(hooks=True)
    model.script(calls(bash("echo ran >> runs")))
    message, first = session.send("go"), hooks.next("preToolUse")
    with runtime.full_disk():
        first.reply({"output": {"permissionDecision": "allow"}})
        time.sleep(0.3)  # No event tells of this failure.
    hooks.next("preToolUse").reply({"output": {"permissionDecision": "deny"}})
    session.reply_to(message)
    assert (session.verdicts(), runs(work)) == (["denied"], 0)


def test_a_start_hooks_reply_that_cannot_be_stored_is_asked_for_again(runtime, create, client, model):
    hooks, session = Hooks(client, sessionStart=HELD), create(hooks=True)
    message, first = session.send("go"), hooks.next("sessionStart")
    with runtime.full_disk():
        first.reply({"output": {"additionalContext": "The first brief."}})
        time.sleep(0.3)  # No event tells of this failure.
    hooks.next("sessionStart").reply({"output": {"additionalContext": "The second brief."}})
    session.reply_to(message)
    assert "The second brief." in str(model.requests[0].messages)
    assert len(session.stored("hook.start")) == len(session.stored("hook.end"))
