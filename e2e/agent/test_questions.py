"""Questions and forms: to a client, in the inbox, and across a restart."""

from datetime import datetime

import pytest

from support import call, calls, refused, tool
from support.clock import SteppingClock

from .steps import ALLOW_ALL, APPROVE, FORM, task, write

ASK = call("ask_user", question="Which?", choices=["red", "blue"], allow_freeform=False)
FILLED = {"action": "accept", "content": {"name": "Ada"}}


def asked(session, model, *before):
    model.script(*map(calls, [*before, ASK]))
    return session.send("go"), session.next("user_input.requested")


def test_with_nobody_to_answer_nothing_can_be_asked(create, model):
    session = create()
    session.ask("hi")
    assert "ask_user" not in model.requests[0].tools
    with refused("unsupported", naming="requestElicitation"):
        session.call("session.ui.elicitation", message="Who?", requestedSchema=FORM)


@pytest.mark.parametrize(
    ("reply", "verdict"), [({"answer": "red"}, "ok"), ({"answer": "x"}, "failure"), (5, "failure")]
)
def test_a_clients_answer_must_be_one_of_the_choices(create, client, model, reply, verdict):
    session = create(requestUserInput=True)
    client.serve("userInput.request", lambda request: request.reply(reply))
    told = session.reply_to(asked(session, model)[0])
    assert (session.verdicts(), session.requests()) == ([verdict], [])
    assert verdict != "ok" or "red" in told


def test_the_first_answer_wins_and_the_client_is_let_off(create, client, model):
    session = create(requestUserInput=True)
    (message, question), request = asked(session, model), client.incoming("userInput.request")
    session.answer(question, "blue")
    request.wait_until_withdrawn()
    request.reply({"answer": "red"})
    assert ("blue" in session.reply_to(message), len(session.stored("user_input.completed"))) == (True, 1)


@pytest.mark.parametrize("before", [[], [task()]], ids=["own", "sub-agent's"])
def test_a_question_is_listed_and_answered_once_after_a_kill(create, model, restart, before):
    session = create(permissions="inbox")
    message, question = asked(session, model, *before)
    session = restart().view(session)
    assert [(it["kind"], it["requestId"]) for it in session.requests()] == [("question", question["requestId"])]
    for unusable in ["green", APPROVE, FILLED]:
        with refused("invalid_params"):
            session.answer(question, unusable)
    assert [session.answer(question, "blue").get("reason") for _ in range(2)] == [None, "already_answered"]
    assert "blue" in session.reply_to(message)


def test_a_client_that_resumes_is_asked_the_open_question(create, model, restart):
    session = create(requestUserInput=True)
    message, _ = asked(session, model)
    session = restart().resume(session, requestUserInput=True, continuePendingWork=True)
    session.client.incoming("userInput.request").reply({"answer": "red"})
    assert ("red" in session.reply_to(message), len(session.stored("user_input.requested"))) == (True, 1)


def test_a_stop_or_a_deadline_ends_a_question(create, model):
    session = create(permissions="inbox")
    _, question = asked(session, model)
    session.call("session.abort")
    assert session.answer(question, "red")["reason"] == "aborted"
    session.call("session.options.update", permissionTimeoutMs=50)
    session.reply_to(asked(session, model)[0])
    assert (session.verdicts(), session.requests()) == (["aborted", "timeout"], [])


def test_a_form_stays_open_until_its_fields_fit(create):
    session = create(requestElicitation=True)
    pending = session.start("session.ui.elicitation", message="Who?", requestedSchema=FORM)
    form = session.next("elicitation.requested")
    with refused("invalid_arguments", naming="name"):
        session.answer(form, {"action": "accept", "content": {}})
    session.call("session.ui.handlePendingElicitation", requestId=form["requestId"], result=FILLED)
    assert pending.result() == FILLED


def test_a_form_for_a_thread_with_no_client_waits_for_its_answer(create):
    session = create(permissions="inbox", detached=True)
    session.call("session.detach")
    pending = session.start("session.ui.elicitation", message="Who?", requestedSchema=FORM)
    session.answer(session.client.call("tenuto.watch")["entries"][0], FILLED)
    assert pending.result() == FILLED


@pytest.mark.parametrize("ending", ["answer", "abort", "kill"])
def test_a_servers_form_is_answered_or_ends_explicitly(create, model, mcp, restart, ending):
    session = create(permissions="inbox", permissionRules=ALLOW_ALL, mcpServers={"m": mcp.config()})
    model.script(calls("m-ask"))
    message, form = session.send("go"), session.next("elicitation.requested", elicitationSource="m")
    assert [request["kind"] for request in session.requests()] == ["form"]
    if ending == "abort":
        session.call("session.abort")
    elif ending == "kill":
        session = restart().view(session)
    reason = session.answer(form, FILLED).get("reason")
    assert (reason, session.requests()) == ({"abort": "aborted", "kill": "cancelled"}.get(ending), [])
    assert ending != "answer" or "Ada" in session.reply_to(message)


def test_each_kind_of_request_is_still_listed_three_days_later(launch, runtime, create, model, mcp, tmp_path):
    clock = SteppingClock(tmp_path)
    clock.step(3 * 24 * 60 * 60)
    options = {"tools": [tool("survey", deferred=True)], "permissionRules": {"allow": ["m-ask"]}}
    session = create(permissions="inbox", mcpServers={"m": mcp.config()}, **options)
    model.script(calls(write("a"), "survey", ASK, "m-ask"))
    message, form = session.send("go"), session.next("elicitation.requested")
    session.next("permission.requested")
    runtime.terminate()

    session = launch.tcp(**clock.env).connect().view(session)
    answers, listed = {"permission": APPROVE, "tool": "surveyed", "question": "red"}, session.requests()
    assert sorted(request["kind"] for request in listed) == sorted(answers)
    for request in listed:
        assert [session.answer(request, answers[request["kind"]])["success"] for _ in range(2)] == [True, False]
    session.reply_to(message)
    assert (session.answer(form, FILLED)["reason"], session.verdicts()[-3:]) == ("cancelled", ["ok"] * 3)
    first, *_, last = (datetime.fromisoformat(event["timestamp"]) for event in session.log())
    assert (last - first).days == 3
