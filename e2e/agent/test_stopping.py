"""The five stops, for commands, MCP calls and sub-agents."""

import pytest

from support import call, calls, refused

from .steps import ALLOW_ALL, GATED, STUBBORN, alive, bash, runs, started, task, wait_until_gone, write

STOPS = [
    ("tenuto.cancel", "cancelled", "completed"),
    ("tenuto.interrupt", "user_aborted", "completed"),
    ("session.abort", "aborted", "aborted"),
    ("session.suspend", "suspended", "suspended"),
]


def stop(session, method, asked):
    session.call(method, **({"toolCallId": asked["id"]} if method == "tenuto.cancel" else {}))


@pytest.mark.parametrize("is_delegated", [False, True], ids=["own", "sub-agent's"])
@pytest.mark.parametrize(("method", "word", "outcome"), STOPS)
def test_a_commands_processes_are_gone_before_the_next_turn_and_before_idle(
    create, model, work, is_delegated, method, word, outcome
):
    session, asked = create(permissionRules=ALLOW_ALL), [task()] * is_delegated + [bash(STUBBORN)]
    model.script(*map(calls, asked))
    message, pids = session.send("go"), started(work)
    assert len(alive(pids)) == 3
    model.default = lambda _: f"alive: {alive(pids)}"
    stop(session, method, asked[0])
    assert method == "tenuto.cancel" or not alive(pids)
    session.next("session.idle")
    assert (alive(pids), session.verdicts(), session.outcomes()) == ([], [word] * len(asked), {message: outcome})
    assert outcome != "completed" or session.reply_to(message) == "alive: []"
    assert (session.ask("again"), runs(work)) == ("alive: []", 1)


@pytest.mark.parametrize(("method", "word", "outcome"), STOPS)
def test_a_stop_reaches_an_mcp_server_which_stays_of_use(create, model, mcp, method, word, outcome):
    session, asked = create(permissionRules=ALLOW_ALL, mcpServers={"m": mcp.config()}), call("m-hang")
    model.script(calls(asked))
    message = session.send("go")
    mcp.wait_for("tools/call")
    stop(session, method, asked)
    mcp.wait_for("notifications/cancelled")
    assert (session.ended(message)["outcome"], session.verdicts()) == (outcome, [word])
    model.script(calls("m-ping"))
    assert (session.ask("again"), len(mcp.heard("started"))) == ("echo: pong", 1)


@pytest.mark.parametrize(("method", "word", "outcome"), STOPS)
def test_a_stop_drops_a_sub_agents_model_call(create, model, method, word, outcome):
    session, asked = create(), task()
    model.script(calls(asked))
    reply, message = model.hold(), session.send("go")
    reply.wait_until_asked()
    stop(session, method, asked)
    reply.wait_until_dropped()
    assert (session.ended(message)["outcome"], session.verdicts()) == (outcome, [word])
    assert len(session.stored("subagent.failed")) == 1


def test_cancelling_a_sub_agents_call_lets_the_sub_agent_go_on(create, model, work):
    session, asked = create(permissionRules=ALLOW_ALL), bash(GATED)
    model.script(calls(task()), calls(asked), "It was cancelled.")
    message = session.send("go")
    started(work)
    stop(session, "tenuto.cancel", asked)
    assert (session.reply_to(message), session.verdicts()) == ("echo: It was cancelled.", ["cancelled", "ok"])


def test_a_command_that_floods_its_output_can_be_stopped(create, model):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash("yes")))
    message = session.send("go")
    session.next("tool.execution_partial_result")
    session.call("session.abort")
    assert session.outcomes() == {message: "aborted"}


def test_a_direct_command_ends_at_its_deadline(create, work):
    session = create(permissionRules=ALLOW_ALL)
    command, pids = session.execute("bash", arguments={"command": GATED}, timeoutMs=1000), started(work)
    with refused("timeout"):
        command.result()
    wait_until_gone(pids)


def test_a_command_that_ends_within_a_parks_grace_keeps_its_result_and_nothing_else_starts(create, client, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(GATED), bash(GATED)))
    message = session.send("go")
    started(work)
    parked = session.start("tenuto.park")
    session.next("tenuto.parked")
    (work / "go").touch()
    parked.result()
    session.wait_until_parked()
    assert (session.verdicts(), runs(work), len(model.requests)) == (["ok"], 1, 1)
    assert "finished" in client.resume(session, continuePendingWork=True).reply_to(message)
    assert runs(work) == 2


def test_a_park_stops_all_that_outlasts_its_grace_and_nothing_runs_again(create, client, model, work, mcp):
    options = {"permissionRules": ALLOW_ALL, "mcpServers": {"m": mcp.config()}}
    session = create(**options)
    model.script(calls(task(), "m-hang"), calls(bash(STUBBORN)))
    message, pids = session.send("go"), started(work)
    mcp.wait_for("tools/call")
    session.call("tenuto.park")
    assert (alive(pids), session.verdicts(), len(model.requests)) == ([], ["cancelled"] * 2, 2)
    wait_until_gone(mcp.pids())
    client.resume(session, continuePendingWork=True, **options).reply_to(message)
    assert (runs(work), len(mcp.heard("tools/call")), session.verdicts()[-1]) == (1, 1, "ok")


def test_a_resume_within_the_grace_keeps_the_command(create, other, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(GATED)))
    message = session.send("go")
    started(work)
    parked = session.start("tenuto.park")
    session.next("tenuto.parked")
    resumed = other.resume(session, continuePendingWork=True)
    parked.result()
    (work / "go").touch()
    assert ("finished" in resumed.reply_to(message), runs(work)) == (True, 1)


def test_sigterm_ends_the_processes_before_the_runtime_and_stores_the_verdict(runtime, create, model, work, restart):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(STUBBORN)))
    session.send("go")
    pids = started(work)
    assert (runtime.terminate(), alive(pids)) == (0, [])
    assert restart().view(session).verdicts() == ["cancelled"]


def test_deleting_a_session_ends_its_command_and_starts_no_other(create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(STUBBORN)), calls(write("late")))
    session.send("go")
    pids = started(work)
    session.call("session.delete")
    wait_until_gone(pids)
    assert len(model.requests) == 1
