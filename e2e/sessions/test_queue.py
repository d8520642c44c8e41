"""Queued, steering and repeated messages. None is lost, and none is delivered twice."""

import pytest

from support import calls, refused, tool


@pytest.fixture
def busy(client, model):
    """A session in a model call, with two steering and two queued messages behind it."""
    session, reply = client.create(), model.hold("First reply.")
    messages = {"first": session.send("first")}
    reply.wait_until_asked()
    for prompt in ["queue 1", "steer 1", "queue 2", "steer 2"]:
        messages[prompt] = session.send(prompt, mode="immediate" if "steer" in prompt else "enqueue")
    return session, reply, messages


def test_steering_joins_the_run_and_the_queue_follows_with_one_idle(busy, model):
    session, reply, messages = busy
    pending = session.call("session.queue.pendingItems")
    assert [item["displayText"] for item in pending["items"]] == ["queue 1", "queue 2"]
    assert pending["steeringMessages"] == ["steer 1", "steer 2"]
    reply.release()
    session.ended(messages["queue 2"])

    assert [(it["content"], it["delivery"]) for it in session.stored("user.message")] == [
        ("first", "idle"),
        *[("steer 1", "steering"), ("steer 2", "steering"), ("queue 1", "queued"), ("queue 2", "queued")],
    ]
    assert session.outcomes() == dict.fromkeys(messages.values(), "completed")
    assert (len(model.requests), len(session.seen("session.idle"))) == (4, 1)


def test_steering_comes_after_the_results_of_open_calls(client, model):
    session = client.create(tools=[tool("look")])
    model.script(calls("look"))
    session.send("look")
    request = session.next("external_tool.requested")
    steering = session.send("look left", mode="immediate")
    session.give(request, "a wall")
    assert session.reply_to(steering) == "echo: look left"
    assert [message["role"] for message in model.requests[-1].messages[-3:]] == ["assistant", "tool", "user"]


@pytest.mark.parametrize("mode", ["enqueue", "immediate"])
def test_a_message_sent_just_as_a_run_ends_is_delivered_once(client, model, mode):
    session, prompts = client.create(), []
    for number in range(10):
        reply = model.hold("Done.")
        session.send(f"early {number}")
        reply.wait_until_asked()
        reply.release()
        session.ask(f"late {number}", mode=mode)
        prompts += [f"early {number}", f"late {number}"]
    assert model.requests[-1].texts("user") == prompts
    assert list(session.outcomes().values()) == ["completed"] * 20


def test_an_abort_reports_each_waiting_message_as_discarded(busy):
    session, _, messages = busy
    session.call("session.abort")
    assert session.outcomes() == dict.fromkeys(messages.values(), "discarded") | {messages["first"]: "aborted"}
    session.ask("afresh")
    assert session.prompts() == ["first", "afresh"]


def test_waiting_messages_survive_a_kill(busy, restart):
    session, _, messages = busy
    client = restart()
    assert client.view(session).status()["queued"] == list(messages.values())[1:]
    session = client.resume(session, continuePendingWork=True)
    session.ended(messages["queue 2"])
    assert sorted(session.prompts()) == sorted(messages)
    assert session.outcomes() == dict.fromkeys(messages.values(), "completed")


def test_a_plain_resume_holds_the_queue_until_the_next_send(busy, restart):
    session, _, messages = busy
    session = restart().resume(session)
    assert session.status()["queued"] == list(messages.values())[1:]
    assert session.outcomes() == {messages["first"]: "aborted"}
    session.ask("last")
    assert sorted(session.prompts()) == sorted([*messages, "last"])


def test_messages_taken_off_the_queue_end_as_discarded(busy):
    session, reply, messages = busy
    assert session.call("session.queue.removeMostRecent") == {"removed": True}
    assert session.outcomes() == {messages["steer 2"]: "discarded"}
    session.call("session.queue.clear")
    assert session.call("session.queue.removeMostRecent") == {"removed": False}
    reply.release()
    assert session.reply_to(messages["first"]) == "First reply."
    assert session.outcomes() == dict.fromkeys(messages.values(), "discarded") | {messages["first"]: "completed"}


def test_one_key_sent_twice_at_once_makes_one_run(client, other, model):
    session = client.create()
    senders = [session, other.resume(session)]
    pending = [sender.start("session.send", prompt="pay", idempotencyKey="order-1") for sender in senders]
    first, second = (it.result() for it in pending)
    assert first["messageId"] == second["messageId"]
    assert {first["alreadyPresent"], second["alreadyPresent"]} == {True, False}
    session.ask("next")
    assert [request.texts("user") for request in model.requests] == [["pay"], ["pay", "next"]]


def test_a_key_holds_across_a_restart_and_refuses_other_text(client, restart):
    session = client.create()
    session.start("session.send", prompt="pay", idempotencyKey="order-1")
    original = session.next("user.message")["messageId"]
    session = restart().resume(session, continuePendingWork=True)
    resent = session.call("session.send", prompt="pay", idempotencyKey="order-1")
    assert resent == {"messageId": original, "alreadyPresent": True, "messageCountBefore": 0}
    with refused("idempotency_conflict"):
        session.send("pay double", idempotencyKey="order-1")
    assert (session.reply_to(original), session.prompts()) == ("echo: pay", ["pay"])
