"""Budgets on turns, tokens and time."""

import time

import pytest

from support import Reply, call, calls

from .steps import ALLOW_ALL, GATED, alive, bash, started, task

LOOK = call("glob", pattern="*")


def code_of(session, message):
    return session.ended(message).get("error", {}).get("code")


@pytest.mark.parametrize("budget", [{"maxTurns": 3}, {"maxTokens": 250}], ids=str)
def test_a_budget_counts_sub_agents_survives_a_kill_and_leaves_a_session_that_goes_on(create, model, restart, budget):
    session = create(permissionRules=ALLOW_ALL, budget=budget)
    model.script(Reply(calls=(task(),), tokens=100), Reply(calls=(LOOK,), tokens=100))
    reply, message = model.hold(), session.send("go")
    reply.wait_until_asked()
    model.script(Reply(calls=(LOOK,), tokens=100))
    session = restart().resume(session, continuePendingWork=True)
    assert (code_of(session, message), len(model.requests)) == ("budget_exhausted", 4)
    assert session.ask("again") == "echo: again"


def test_running_out_of_time_stops_a_command(create, model, work):
    session = create(permissionRules=ALLOW_ALL, budget={"maxDurationMs": 1000})
    model.script(calls(bash(GATED)))
    message, pids = session.send("go"), started(work)
    session.next("session.idle")
    assert (code_of(session, message), alive(pids)) == ("budget_exhausted", [])


def test_an_open_question_does_not_stop_the_clock_for_a_command_beside_it(create, model):
    session = create(permissionRules=ALLOW_ALL, permissions="inbox", budget={"maxDurationMs": 300})
    model.script(calls(bash(GATED), call("ask_user", question="Well?")))
    assert code_of(session, session.send("go")) == "budget_exhausted"


def test_time_spent_waiting_for_a_person_or_without_a_runtime_does_not_count(launch, server, model, work):
    options = {"permissions": "inbox", "detached": True, "budget": {"maxDurationMs": 1000}}
    session = server.connect().create(workingDirectory=str(work), **options)
    model.script(calls(call("ask_user", question="Well?")))
    reply, message, question = model.hold(), session.send("go"), session.next("user_input.requested")
    time.sleep(1)
    session.answer(question, "Yes.")
    reply.wait_until_asked()
    server.kill()
    time.sleep(1)
    assert code_of(launch.serve().connect().view(session), message) is None
