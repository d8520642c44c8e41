"""Each kind of bad input gets its own error, and harms nobody else."""

import json

import pytest

from support import calls, frame, refused, tool

MIB = 1024 * 1024
SESSION_METHODS = {
    "session.resume": {},
    "session.send": {"prompt": "hi"},
    "session.abort": {},
    "session.suspend": {},
    "session.getMessages": {},
    "session.eventLog.read": {},
    "session.eventLog.tail": {},
    "session.queue.pendingItems": {},
    "session.tools.execute": {"name": "wait"},
    "tenuto.interrupt": {},
    "tenuto.park": {},
    "tenuto.status": {},
    "tenuto.transcript": {},
    "tenuto.run.wait": {"messageId": "m"},
    "tenuto.requests.answer": {"requestId": "r", "answer": "text"},
}


@pytest.fixture(autouse=True)
def bystander(other):
    session = other.create()
    yield
    assert session.ask("still there?") == "echo: still there?"


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        pytest.param(b"GET / HTTP/1.1\r\n\r\n", "malformed_frame", id="http"),
        pytest.param(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n', "malformed_frame", id="no-header"),
        pytest.param(b"Content-Type: text/plain\r\n\r\n{}", "malformed_frame", id="no-length"),
        pytest.param(b"Content-Length: -1\r\n\r\n", "malformed_frame", id="negative-length"),
        pytest.param(b"Content-Length: " + b"9" * 30 + b"\r\n\r\n", "malformed_frame", id="overflowing-length"),
        pytest.param(b"X-Padding: " + b"x" * 9000, "malformed_frame", id="endless-header"),
        pytest.param(b"Content-Length: %d\r\n\r\n" % (64 * MIB + 1), "frame_too_large", id="oversized"),
    ],
)
def test_a_broken_frame_is_explained_and_ends_its_connection(client, data, code):
    client.write(data)
    assert client.response(None)["error"]["data"]["code"] == code
    client.wait_until_ended()


def test_a_stranger_gets_a_smaller_frame(runtime):
    stranger = runtime.open()
    stranger.write(b"Content-Length: %d\r\n\r\n" % (64 * 1024 + 1))
    assert stranger.response(None)["error"]["data"]["code"] == "frame_too_large"


@pytest.mark.parametrize(
    ("body", "request_id", "number", "code"),
    [
        pytest.param(b'{"jsonrpc":', None, -32700, "parse_error", id="cut-json"),
        pytest.param(b"", None, -32700, "parse_error", id="empty"),
        pytest.param(b'{"method":"\xff"}', None, -32700, "parse_error", id="not-utf-8"),
        pytest.param(b"[" * 200_000, None, -32700, "too_deep", id="endless-nesting"),
        pytest.param(b"42", None, -32600, "invalid_request", id="not-an-object"),
        pytest.param({"id": 1, "method": "ping"}, 1, -32600, "invalid_request", id="no-version"),
        pytest.param({"jsonrpc": "2.0", "id": 1, "method": 5}, 1, -32600, "invalid_request", id="numeric-method"),
        pytest.param({"jsonrpc": "2.0", "id": {}, "method": "ping"}, None, -32600, "invalid_request", id="object-id"),
    ],
)
def test_a_bad_body_is_refused_and_its_connection_goes_on(client, body, request_id, number, code):
    client.write(frame(body))
    error = client.response(request_id)["error"]
    assert (error["code"], error["data"]["code"]) == (number, code)
    assert client.call("ping")["message"] == "pong"


def test_nesting_is_accepted_up_to_its_limit(client):
    assert client.call("ping", extra=nested(126))["message"] == "pong"
    with refused("too_deep", naming="128"):
        client.call("ping", extra=nested(127))


def test_arguments_too_deep_to_store_leave_the_session_readable(client):
    session = client.create(tools=[tool("look")])
    with refused("too_deep"):
        session.execute("look", arguments={"deep": nested(120)}).result()
    assert session.stored("tool.execution_start") == []


@pytest.mark.parametrize(
    ("method", "params", "named"),
    [
        ("session.send", {}, "prompt"),
        ("session.send", {"prompt": 5}, "string"),
        ("session.send", {"prompt": "hi", "mode": "sideways"}, "sideways"),
        ("session.abort", {"sessionId": 5}, "sessionId"),
        ("session.tools.execute", {"name": "wait", "arguments": [1]}, "arguments"),
        ("session.tools.execute", {"name": "wait", "timeoutMs": -1}, "timeoutMs"),
        ("session.create", {"sessionId": "../x"}, "sessionId"),
        ("session.create", {"sessionId": ""}, "sessionId"),
        ("session.create", {"sessionId": "x" * 257}, "sessionId"),
        ("session.create", {"sessionId": "new", "tools": [{"name": "two words"}]}, "two words"),
        ("session.create", {"sessionId": "new", "tools": [tool("a", efect="read")]}, "tenuto.efect"),
    ],
)
def test_wrong_params_are_named(client, method, params, named):
    with refused("invalid_params", naming=named) as error:
        client.call(method, **{"sessionId": client.create().id, **params})
    assert error.value.number == -32602


def test_an_unknown_session_is_named(client):
    for method, params in SESSION_METHODS.items():
        with refused("session_not_found", naming="Session not found: nobody"):
            client.call(method, sessionId="nobody", **params)


def test_a_session_cannot_be_created_twice(client):
    session = client.create(sessionId="taken")
    session.ask("first")
    with refused("session_exists", naming="taken"):
        client.create(sessionId="taken")
    assert session.prompts() == ["first"]


def test_a_client_that_leaves_inside_a_frame_harms_nobody(client, other):
    session = client.create()
    client.write(b'Content-Length: 500\r\n\r\n{"jsonrpc"')
    client.close()
    other.view(session).wait_until_parked()


def test_a_lone_surrogate_is_replaced(client, model):
    session = client.create(tools=[tool("look")])
    model.script(calls("look"))
    message = session.send("half \ud83d of a pair")
    assert session.give(session.next("external_tool.requested"), "\ude00 the other half")["success"]
    assert session.reply_to(message) == "echo: \ufffd the other half"
    assert model.requests[-1].texts("user") == ["half \ufffd of a pair"]


def test_a_full_queue_refuses_more(client, model):
    session = client.create()
    reply = model.hold()
    session.send("first")
    reply.wait_until_asked()
    for pending in [session.start("session.send", prompt="more") for _ in range(1000)]:
        pending.result()
    with refused("queue_full", naming="1000"):
        session.send("one too many")
    session.call("session.abort")
    assert len(session.outcomes()) == 1001


@pytest.mark.parametrize("last", [{"type": "string"}, {"$ref": "#/$defs/0"}], ids=["exponential", "circular"])
def test_a_schema_that_would_take_for_ever_is_not_run(client, last):
    chain = {str(at): {"anyOf": [{"$ref": f"#/$defs/{at + 1}"}] * 2} for at in range(60)}
    parameters = {"$defs": chain | {"60": last}, "$ref": "#/$defs/0"}
    session = client.create(tools=[tool("pay", parameters=parameters, validate=True)])
    with refused("invalid_arguments", naming="200000 steps"):
        session.execute("pay").result()


def test_an_empty_key_is_refused_and_a_blank_prompt_is_never_sent_as_it_is(client, model):
    session = client.create()
    with refused("invalid_params", naming="idempotencyKey"):
        session.send("hi", idempotencyKey="")
    assert session.ask(" ") == "echo: (The user sent a blank message.)"
