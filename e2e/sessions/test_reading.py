"""The event log, status, transcripts and waiting for a run."""

import pytest

from support import Reply, call, calls, refused, tool

pytestmark = pytest.mark.both_stores


def test_pages_of_the_log_join_without_gap_or_repeat(client):
    session = client.create()
    session.ask("one"), session.ask("two")
    events, page = [], {"cursor": None, "hasMore": True}
    while page["hasMore"]:
        page = session.call("session.eventLog.read", cursor=page["cursor"], max=3, includeEphemeral=False)
        assert len(page["events"]) <= 3
        events += page["events"]
    assert events == session.call("session.getMessages")["events"]
    chosen = session.call("session.eventLog.read", types=["user.message"])["events"]
    assert [event["data"]["content"] for event in chosen] == ["one", "two"]


def test_a_read_at_the_tail_waits_for_the_next_event(client, other):
    session = client.create()
    reader = other.view(session)
    cursor = reader.call("session.eventLog.tail")["cursor"]
    assert reader.call("session.eventLog.read", cursor=cursor, waitMs=10)["events"] == []
    poll = reader.start("session.eventLog.read", cursor=cursor, waitMs=300_000)
    other.call("ping")
    session.call("session.log", message="news")
    assert [event["data"]["message"] for event in poll.result()["events"]] == ["news"]


def test_a_client_that_reconnects_misses_nothing_and_sees_nothing_twice(runtime, client, other, model):
    session, reply = client.create(streaming=True), model.hold("The answer.")
    keeper = other.resume(session)
    message = session.send("question")
    session.next("assistant.message_delta")
    client.close()
    client.wait_until_ended()
    before = [event for event in session.live() if "seq" in event]
    reply.release()
    keeper.ended(message)

    session = runtime.connect().view(session)
    attached_at = session.call("session.resume")["seq"]
    assert session.reply_to(message) == "The answer."
    assert session.status()["state"] == "idle"
    session.ask("another")
    session.next("session.idle")
    missed = [event for event in session.log(cursor=str(before[-1]["seq"])) if event["seq"] <= attached_at]
    assert before + missed + [event for event in session.live() if "seq" in event] == session.log()


def test_a_cursor_holds_across_a_restart(client, restart):
    session = client.create()
    session.ask("before")
    cursor = session.call("session.eventLog.tail")["cursor"]
    session = restart().resume(session)
    session.ask("after")
    assert [event["data"]["content"] for event in session.log(cursor) if event["type"] == "user.message"] == ["after"]


def test_status_names_what_a_session_waits_on(client, model):
    session = client.create(tools=[tool("pay", asks=True)], requestPermission=True, streaming=True)
    reply = model.hold("One moment", calls=(call("pay"),))

    def waits():
        status = session.status()
        return status["state"], [(wait["kind"], wait.get("requestId")) for wait in status["waitingOn"]]

    assert waits() == ("idle", [])
    message, queued = session.send("pay"), session.send("later")
    session.next("assistant.message_delta")
    assert waits() == ("running", [("model", None)])
    status = session.status()
    assert (status["messageId"], status["queued"], status["partial"]["text"]) == (message, [queued], "One moment")
    reply.release()
    asked = session.next("permission.requested")
    assert waits() == ("waiting", [("permission", asked["requestId"])])
    session.decide(asked)
    assert waits() == ("running", [("tool", session.next("external_tool.requested")["requestId"])])


def test_a_transcript_holds_messages_calls_and_usage(client, model, restart):
    session = client.create(tools=[tool("look")])
    model.script(calls(call("look", at="sky")), "It is blue.")
    message = session.send("What colour?")
    session.give(session.next("external_tool.requested"), "blue")
    session.ended(message)

    transcript = restart().view(session).call("tenuto.transcript")
    said = [(message["role"], message["text"]) for message in transcript["messages"]]
    assert said == [("user", "What colour?"), ("assistant", ""), ("assistant", "It is blue.")]
    made = [(call["toolName"], call["arguments"], call["result"]) for call in transcript["calls"]]
    assert made == [("look", {"at": "sky"}, "blue")]
    assert transcript["usage"] == {"inputTokens": 20, "outputTokens": 6}
    assert transcript["finalAssistantText"] == "It is blue."


def test_reading_neither_loads_nor_claims_a_session(client, launch):
    session = client.create()
    message = session.send("hi")
    session.ended(message)
    session.call("tenuto.park")
    log = session.log()

    reader = launch.tcp().connect().view(session)
    assert reader.reply_to(message) == reader.call("tenuto.transcript")["finalAssistantText"] == "echo: hi"
    assert (reader.requests(), reader.status()["state"], reader.log()) == ([], "parked", log)
    assert client.resume(session).ask("mine") == "echo: mine"


def test_a_wait_that_times_out_leaves_the_run_going(client, other, model):
    session, reply = client.create(), model.hold("Slow but sure.")
    message = session.send("hi")
    assert other.view(session).call("tenuto.run.wait", messageId=message, timeoutMs=20)["outcome"] == "timeout"
    reply.release()
    assert other.view(session).reply_to(message) == "Slow but sure."


def test_a_wait_tells_each_outcome_even_after_a_restart(client, model, restart):
    session = client.create()
    model.script("Fine.", Reply("Bad request.", status=400))
    messages = {"completed": session.send("one"), "failed": session.send("two")}
    session.ended(messages["failed"])
    for outcome, stop in [("suspended", "session.suspend"), ("aborted", "session.abort")]:
        reply = model.hold()
        messages[outcome] = session.send("slow")
        reply.wait_until_asked()
        if outcome == "aborted":
            messages["discarded"] = session.send("never")
        waiter = session.start("tenuto.run.wait", messageId=messages[outcome])
        session.call(stop)
        assert waiter.result()["outcome"] == outcome

    session = restart().view(session)
    assert [session.ended(message)["outcome"] for message in messages.values()] == list(messages)
    assert session.ended(messages["failed"])["error"]["code"] == "model_rejected"
    with refused("run_not_found", naming="no-such-message"):
        session.ended("no-such-message")


def test_a_wait_returns_when_a_person_is_needed(client, model):
    session = client.create(tools=[tool("pay", asks=True)], permissions="inbox")
    model.script(calls("pay"))
    report = session.call("tenuto.run.wait", messageId=session.send("pay"))
    assert report["outcome"] == "waiting"
    assert [(request["kind"], request["toolName"]) for request in report["requests"]] == [("permission", "pay")]
