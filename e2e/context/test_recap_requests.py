"""The request for a summary or a note starts as a turn's does, and none of the calls that it draws runs."""

import json

import pytest

from support import Reply, call, calls, tool

ALLOW_ALL = {"allow": ["*"]}


def compact(session):
    return session.call("session.history.compact")["summaryContent"]


def hand_off(session):
    session.call("tenuto.handoff")
    return session.next("session.handoff")["summary"]


each_kind = pytest.mark.parametrize("recap", [compact, hand_off])


def after_a_call(client, model, tmp_path):
    (tmp_path / "AGENTS.md").write_text("Use tabs.")
    session = client.create(workingDirectory=str(tmp_path), permissionRules=ALLOW_ALL)
    model.script(calls(call("bash", command="echo $((6 * 7))")), "Done.")
    session.ask("Work it out.")
    return session


def has_calls(request):
    return any(message["role"] == "tool" or message.get("tool_calls") for message in request.messages)


def starts_as(request, turn):
    def start(it):
        return json.dumps([it.body["model"], it.body["tools"], it.messages[: len(turn.messages)]])

    return start(request) == start(turn) and "tool_choice" not in request.body


@each_kind
@pytest.mark.parametrize("restarts", [False, True])
def test_it_starts_as_the_last_turn_did(client, model, restart, tmp_path, recap, restarts):
    session = after_a_call(client, model, tmp_path)
    if restarts:
        session = restart().resume(session)
    model.script("So far.")
    assert recap(session) == "So far."
    assert starts_as(model.requests[2], model.requests[1])


@each_kind
def test_a_model_that_calls_a_tool_is_reminded_and_nothing_runs(client, model, tmp_path, recap):
    session = after_a_call(client, model, tmp_path)
    model.script(Reply("Let me look first.", calls=(call("bash", command="touch ran"),)), "So far.")
    assert recap(session) == "So far."
    assert starts_as(model.requests[3], model.requests[1]) and "did not run" in model.requests[3].texts("user")[-1]
    assert len(session.stored("tool.execution_start")) == 1 and not (tmp_path / "ran").exists()


@each_kind
def test_a_model_that_cannot_leave_its_tools_alone_is_offered_none(client, model, tmp_path, recap):
    session = after_a_call(client, model, tmp_path)
    model.default = lambda request: calls(call("bash", command="touch ran")) if request.tools else "So far."
    assert recap(session) == "So far."
    last = model.requests[-1]
    assert not has_calls(last) and "6 * 7" in last.texts("assistant")[0] and "\n> 42" in last.texts("user")[1]
    assert len(model.requests) == 5 and not (tmp_path / "ran").exists()


def test_the_asking_ends_and_every_attempt_is_counted(client, model, tmp_path):
    session = after_a_call(client, model, tmp_path)
    model.default = lambda _: Reply(calls=(call("bash", command="touch ran"),), tokens=100)
    assert session.call("session.history.compact")["success"] is False
    used = session.call("tenuto.usage")
    assert (len(model.requests), used["modelCalls"], used["inputTokens"] + used["outputTokens"]) == (5, 5, 326)


def test_a_session_that_has_lost_its_tools_gets_a_summary_from_a_gateway_that_wants_them(client, model):
    session = client.create(tools=[tool("look")], availableTools=["look"])
    model.script(calls("look"), "Done.")
    message = session.send("Look.")
    session.give(session.next("external_tool.requested"), "seen")
    session.reply_to(message)
    session.call("session.options.update", excludedTools=["look"])
    model.default = lambda it: Reply("toolConfig must be defined", status=400) if has_calls(it) else "So far."
    assert compact(session) == "So far."
