"""JSON-RPC 2.0, on both transports."""

import json

import pytest

from support import frame, refused


@pytest.fixture(params=["tcp", "stdio"])
def client(request, launch):
    return launch.tcp().connect() if request.param == "tcp" else launch.stdio()[1]


def ping(message="hi", **fields):
    return {"jsonrpc": "2.0", "method": "ping", "params": {"message": message}, **fields}


def take_batch(client):
    return client.take(lambda message: isinstance(message, list))


def test_any_string_or_number_comes_back_as_the_id(client):
    for request_id in ["", "a-b", "7", 7, 0, -5, 2**63 + 1, 1.5, "é\u2028", None]:
        client.write(frame(ping(repr(request_id), id=request_id)))
        response = client.response(request_id)
        assert (response["jsonrpc"], response["result"]["message"]) == ("2.0", f"pong: {request_id!r}")


def test_params_may_be_left_out(client):
    client.write(frame({"jsonrpc": "2.0", "id": 1, "method": "ping"}))
    assert client.response(1)["result"]["message"] == "pong"


def test_a_void_result_is_null(client):
    session = client.create()
    assert client.response(session.start("session.suspend").id)["result"] is None


def test_a_notification_takes_effect_and_is_never_answered(client):
    session = client.create()
    for method, params in [("no.such.method", {}), ("session.send", {}), ("session.send", {"prompt": "quietly"})]:
        client.write(frame({"jsonrpc": "2.0", "method": method, "params": {"sessionId": session.id, **params}}))
    session.next("session.idle")
    assert session.prompts() == ["quietly"]
    answered = [message["id"] for message in client.received if "method" not in message]
    assert answered == [request["id"] for request in client.sent]


def test_a_batch_gets_one_response_for_each_member_that_is_not_a_notification(client):
    client.write(
        frame([ping("a", id=1), ping(), {"jsonrpc": "2.0", "id": "x", "method": "nope"}, 17, ping("b", id=-1)])
    )
    batch = take_batch(client)
    told = {it["id"]: it["result"]["message"] if "result" in it else it["error"]["code"] for it in batch}
    assert (len(batch), told) == (4, {1: "pong: a", -1: "pong: b", "x": -32601, None: -32600})


def test_a_batch_of_notifications_gets_no_response(client):
    client.write(frame([ping(), ping()]) + frame([ping(id=1)]))
    assert [response["id"] for response in take_batch(client)] == [1]


def test_an_empty_batch_is_one_error(client):
    client.write(frame([]))
    assert client.response(None)["error"]["code"] == -32600


def test_a_slow_request_holds_up_no_other(client):
    session = client.create()
    slow = session.execute("wait", arguments={"duration_ms": 300_000}, toolCallId="slow")
    assert session.ask("meanwhile") == "echo: meanwhile"
    assert session.call("tenuto.cancel", toolCallId="slow") == {"cancelled": True}
    with refused("cancelled"):
        slow.result()


def test_pipelined_requests_keep_their_order(client):
    session = client.create()
    prompts = [f"message {number}" for number in range(30)]
    sent = [session.start("session.send", prompt=prompt) for prompt in prompts]
    session.ended([pending.result()["messageId"] for pending in sent][-1])
    assert session.prompts() == prompts


def test_a_caller_can_give_up_a_long_poll(client):
    poll = client.start("tenuto.watch", waitMs=300_000)
    client.write(frame({"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": poll.id}}))
    with refused("cancelled"):
        poll.result()


def test_an_unknown_method_is_named(client):
    with refused("method_not_found", naming="Unhandled method session.fleet.start") as error:
        client.call("session.fleet.start", sessionId="s")
    assert error.value.number == -32601


def test_a_frame_may_arrive_a_byte_at_a_time(client):
    for byte in frame(json.dumps(ping("é😀", id=1), ensure_ascii=False).encode()):
        client.write(bytes([byte]))
    assert client.response(1)["result"]["message"] == "pong: é😀"


def test_headers_may_come_in_any_case_and_number(client):
    body = json.dumps(ping(id=1)).encode()
    client.write(b"content-length: %d\r\nContent-Type: application/json\r\n\r\n%b" % (len(body), body))
    assert client.response(1)["result"]["message"] == "pong: hi"
