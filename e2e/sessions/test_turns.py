"""Runs, turns and the model's calls."""

import pytest

from support import Reply, call, calls, tool


def test_a_run_is_logged_in_order_as_one_chain(client, model):
    session = client.create(tools=[tool("pay", asks=True)], requestPermission=True)
    model.script(calls(call("pay", amount=5)))
    message = session.send("pay")
    session.decide(session.next("permission.requested"))
    session.give(session.next("external_tool.requested", arguments={"amount": 5}), "paid")
    session.next("session.idle")

    assert session.reply_to(message) == "echo: paid"
    log = session.log()
    assert [event["type"] for event in log] == [
        *["session.start", "user.message", "assistant.turn_start", "assistant.message", "tool.execution_start"],
        *["permission.requested", "permission.completed", "external_tool.requested", "external_tool.completed"],
        *["tool.execution_complete", "assistant.turn_end", "assistant.turn_start", "assistant.message"],
        *["assistant.turn_end", "tenuto.run_ended"],
    ]
    assert [event["parentId"] for event in log] == [None] + [event["id"] for event in log[:-1]]
    assert [event["seq"] for event in log] == list(range(1, len(log) + 1))
    assert [event for event in session.live() if not event.get("ephemeral")] == log


def test_the_reply_to_a_send_comes_before_its_events(client):
    session = client.create()
    sent = session.start("session.send", prompt="hi")
    session.next("session.idle")
    order = [it.get("id") or it["params"].get("event", {}).get("type") for it in client.received]
    assert order.index(sent.id) < order.index("user.message")


@pytest.mark.parametrize("streaming", [True, False])
def test_deltas_come_only_when_asked_for_and_are_not_stored(client, model, streaming):
    session = client.create(streaming=streaming)
    model.script(Reply(["One ", "two ", "three"]))
    assert session.ask("count") == "One two three"
    streamed = "".join(delta["deltaContent"] for delta in session.seen("assistant.message_delta"))
    assert streamed == ("One two three" if streaming else "")
    assert session.stored("assistant.message_delta") == []


def test_send_and_wait_names_the_event_that_ended_it(client):
    session = client.create()
    result = session.call("session.sendAndWait", prompt="hi")
    assert (result["aborted"], result["response"]["data"]["content"]) == (False, "echo: hi")
    session.next("session.idle")
    assert [event["id"] for event in session.live() if event["type"] == "session.idle"] == [result["completionEventId"]]


def test_parallel_calls_are_open_together_and_answered_in_any_order(client, model):
    session = client.create(tools=[tool("look")])
    model.script(calls(*(call("look", at=place) for place in "abc")))
    message = session.send("look")
    for request in reversed([session.next("external_tool.requested") for _ in "abc"]):
        session.give(request, f"saw {request['arguments']['at']}")
    session.reply_to(message)
    assert [request.texts("tool") for request in model.requests] == [[], ["saw a", "saw b", "saw c"]]


def test_calls_whose_ids_are_empty_or_repeat_stay_apart(client, model):
    session = client.create(tools=[tool("look")])
    model.script(calls(*(call("look") | {"id": given} for given in ["same", "same", ""])))
    message = session.send("look")
    requests = [session.next("external_tool.requested") for _ in range(3)]
    for number, request in enumerate(requests):
        session.give(request, str(number))
    session.reply_to(message)
    assert len({request["callId"] for request in requests}) == 3
    assert model.requests[-1].texts("tool") == ["0", "1", "2"]


def test_an_unknown_tool_or_unreadable_arguments_fail_the_call_and_not_the_run(client, model):
    session = client.create(tools=[tool("look")])
    cut_off = call("look") | {"function": {"name": "look", "arguments": '{"at": "th'}}
    model.script(calls("made_up", cut_off), "Sorry.")
    assert session.ask("look") == "Sorry."
    assert session.verdicts() == ["unknown_tool", "invalid_arguments"]
    assert session.stored("external_tool.requested") == []


def test_the_model_never_sees_what_a_handler_threw(client, model):
    session = client.create(tools=[tool("look")])
    model.script(calls("look"))
    message = session.send("look")
    session.give(session.next("external_tool.requested"), error="password=hunter2")
    session.reply_to(message)
    assert session.verdicts() == ["failure"]
    assert "hunter2" not in str(model.requests[-1].body)


def test_a_terminal_tool_ends_the_run(client, model):
    session = client.create(tools=[tool("finish") | {"isTerminal": True}])
    model.script(calls("finish"))
    message = session.send("finish")
    session.give(session.next("external_tool.requested"), "finished")
    session.reply_to(message)
    assert len(model.requests) == 1


def test_a_validated_tool_sees_only_arguments_that_fit(client, model):
    parameters = {"type": "object", "properties": {"euros": {"type": "integer"}}}
    session = client.create(tools=[tool("pay", asks=True, parameters=parameters, validate=True)], permissions="inbox")
    model.script(calls(call("pay", euros="forty")), calls(call("pay", euros=40)))
    session.send("pay")
    assert session.next("permission.requested")["permissionRequest"]["args"] == {"euros": 40}
    assert session.verdicts() == ["invalid_arguments"]
    assert "`/euros`" in model.requests[-1].texts("tool")[0]
