"""Forking and truncating a conversation."""

import pytest

from support import Hooks, Session, calls, refused

from .steps import ALLOW_ALL, bash, results, runs, task, write


def event_of(session, prompt):
    return next(it["id"] for it in session.log() if it["type"] == "user.message" and it["data"]["content"] == prompt)


def fork(session, **params):
    return session.client.resume(Session(None, session.call("sessions.fork", **params)["sessionId"]), hooks=False)


def test_a_fork_ends_before_its_event_keeps_the_limits_and_runs_nothing_again(create, model, work):
    session = create(permissionRules={"allow": ["bash"]}, excludedTools=["edit"])
    results(session, model, bash("echo ran >> runs"))
    session.ask("two")
    fork(session, toEventId=event_of(session, "two")).ask("two")
    assert (model.requests[-1].body, runs(work)) == (model.requests[-2].body, 1)
    assert session.prompts() == ["go", "two"]


def test_a_fork_has_no_open_run_and_no_request(create, model):
    session = create(permissions="inbox")
    session.ask("one")
    model.script(calls(write("a")))
    session.send("two")
    session.next("permission.requested")
    copy = fork(session)
    copy.ask("three")
    assert (copy.requests(), model.requests[-1].texts("user")) == ([], ["one", "three"])
    with refused("session_busy"):
        session.call("session.history.truncate", eventId=event_of(session, "one"))


def test_a_fork_has_what_hooks_made_of_the_history_and_nothing_of_a_sub_agents(create, client, model):
    Hooks(client, postToolUse=lambda it: {"modifiedResult": "redacted", "additionalContext": it["toolName"]})
    session = create(permissionRules=ALLOW_ALL, hooks=True)
    model.script(calls(task()), calls(write("a")))
    session.ask("one")
    for it in [fork(session), session]:
        it.ask("two")
    assert model.requests[-2].messages == model.requests[-1].messages


@pytest.mark.parametrize("has_checkpoint", [True, False])
@pytest.mark.parametrize(("cut", "kept"), [("last message", ["kept"]), ("first event", [])])
def test_truncations_hold_after_a_restart(launch, create, model, restart, has_checkpoint, cut, kept):
    session = create()
    session.ask("kept")
    for prompt in ["one", "two"]:
        session.ask(prompt)
        event = event_of(session, prompt) if cut == "last message" else session.log()[0]["id"]
        session.call("session.history.truncate", eventId=event)
    client = restart()
    if not has_checkpoint:
        launch.sql("DELETE FROM checkpoints")
    for it in [fork(client.view(session)), client.resume(session)]:
        it.ask("after")
        assert model.requests[-1].texts("user") == [*kept, "after"]
    transcript = client.view(session).call("tenuto.transcript")["messages"]
    assert [message["text"] for message in transcript if message["role"] == "user"] == [*kept, "after"]
