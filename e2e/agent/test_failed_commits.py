"""Commands, MCP calls and sub-agents on a full disk."""

import time

from support import HELD, Hooks, calls, refused

from .steps import ALLOW_ALL, GATED, alive, bash, runs, started, task, wait_until_gone

PAST_THE_GRACE = 2.5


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


def test_a_stop_that_cannot_be_stored_leaves_the_command_running(runtime, create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(task()), calls(bash(GATED)))
    message, pids = session.send("go"), started(work)
    for stop in ["session.abort", "tenuto.interrupt", "session.suspend"]:
        with runtime.full_disk(), refused("store_full"):
            session.call(stop)
    assert alive(pids) == pids
    (work / "go").touch()
    assert ("finished" in session.reply_to(message), session.verdicts()) == (True, ["ok", "ok"])


def test_a_grace_that_ends_on_a_full_disk_still_stops_its_command(runtime, create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(GATED)))
    session.send("go")
    pids = started(work)
    session.start("tenuto.park")
    session.next("tenuto.parked")
    with runtime.full_disk():
        time.sleep(PAST_THE_GRACE)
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
