"""`session.suspend` and `session.abort`, through a raw client."""

import pytest

from support import call, calls, tool

STOPS = pytest.mark.parametrize(("stop", "word"), [("session.suspend", "suspended"), ("session.abort", "aborted")])
OPTIONS = {"tools": [tool("pay", asks=True), tool("click")], "requestPermission": True, "streaming": True}


@pytest.fixture
def session(client):
    return client.create(**OPTIONS)


@pytest.mark.parametrize("stop", ["session.suspend", "session.abort"])
def test_stopping_an_idle_session_changes_nothing(session, stop):
    session.ask("hi")
    log = session.log()
    session.call(stop), session.call(stop)
    assert session.log() == log


def test_a_new_client_resumes_a_suspended_session_with_its_history(runtime, client, session, model):
    session.ask("The word is marzipan.")
    session.call("session.suspend")
    session.call("session.destroy")
    client.close()
    model.script(lambda request: request.texts("user")[0])
    session = runtime.connect().resume(session)
    assert "marzipan" in session.ask("What was the word?")
    assert len(session.seen("user.message")) == 1, "history is not pushed again"


@STOPS
def test_an_open_permission_is_cancelled_and_its_tool_never_runs(client, session, model, stop, word):
    model.script(calls("pay"))
    message = session.send("pay")
    asked = session.next("permission.requested")
    session.call(stop)
    assert session.next("permission.completed")["result"]["kind"] == "cancelled"
    assert session.decide(asked)["reason"] == word
    client.resume(session, continuePendingWork=True, **OPTIONS).ask("again")
    assert (session.outcomes()[message], session.verdicts()) == (word, [word])
    assert session.seen("external_tool.requested") == []


@STOPS
def test_a_blocked_tool_is_cancelled_and_its_late_result_is_harmless(session, other, model, stop, word):
    model.script(calls(call("click", x=3)))
    message = session.send("click")
    request = session.next("external_tool.requested", arguments={"x": 3})
    other.view(session).call(stop)
    log = session.log()
    late = session.give(request, "too late")
    assert (late["success"], late["reason"], late["decidedBy"]["name"]) == (False, word, "other")
    assert session.log() == log
    assert [ended["requestId"] for ended in session.seen("external_tool.completed")] == [request["requestId"]]
    session.ask("again")
    assert (session.outcomes()[message], session.verdicts()) == (word, [word])
    assert "too late" not in str(model.requests[-1].body)


@pytest.mark.parametrize("word", ["cancelled", "timeout"])
def test_a_cancel_or_a_deadline_also_completes_the_request_once(client, model, word):
    session = client.create(tools=[tool("click", timeoutMs=50 if word == "timeout" else None)])
    model.script(calls("click"))
    message = session.send("click")
    request = session.next("external_tool.requested")
    if word == "cancelled":
        session.call("tenuto.cancel", toolCallId=request["toolCallId"])
    session.reply_to(message)
    late = session.give(request, "too late")
    assert (late["success"], late["reason"], session.verdicts()) == (False, word, [word])
    assert [ended["requestId"] for ended in session.seen("external_tool.completed")] == [request["requestId"]]


@STOPS
def test_the_model_call_is_dropped_and_its_streamed_text_kept(session, model, stop, word):
    reply = model.hold("So far")
    waiter = session.start("session.sendAndWait", prompt="talk")
    session.next("assistant.message_delta")
    session.call(stop)
    reply.wait_until_dropped()
    assert (waiter.result()["outcome"], session.next("session.idle")) == (word, {"aborted": True})
    assert [message["content"] for message in session.stored("assistant.message")] == ["So far"]


def test_the_reply_to_a_suspend_follows_the_events_it_caused(client, session, model):
    model.script(calls("pay", "click"))
    session.send("go")
    session.next("external_tool.requested")
    suspend = session.start("session.suspend")
    suspend.result()
    order = [it.get("id") or it["params"].get("event", {}).get("type") for it in client.received]
    caused = {"permission.completed", "external_tool.completed", "tenuto.run_ended", "session.idle"}
    assert caused <= set(order[: order.index(suspend.id)])


@pytest.mark.parametrize("released_by", ["send", "resume"])
def test_a_suspend_holds_the_queue(client, session, model, released_by):
    reply = model.hold()
    session.send("first")
    queued = session.send("second")
    reply.wait_until_asked()
    session.call("session.suspend")
    status = session.status()
    assert (status["state"], status["queued"], session.prompts()) == ("idle", [queued], ["first"])
    if released_by == "send":
        session.send("third")
    else:
        client.resume(session, continuePendingWork=True)
    assert session.reply_to(queued) == "echo: second"
