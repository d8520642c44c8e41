"""Frames, open requests, pages and HTTP requests."""

import contextlib
import json
import socket

import pytest

from support import PATIENCE, TOKEN, frame, refused

from .sizes import KIB, MIB, VAST

OPEN_REQUESTS = 16_384


def request(method, number=1, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def hello(header=64, body=100):
    """A `connect` whose header and body have exactly these sizes."""
    head = f"Content-Length: {body}\r\nX: ".ljust(header - 4, "x") + "\r\n\r\n"
    return (head + json.dumps(request("connect", token=TOKEN)).ljust(body)).encode()


@pytest.mark.parametrize(
    ("part", "limit", "code"), [("header", 8 * KIB, "malformed_frame"), ("body", 64 * KIB, "frame_too_large")]
)
def test_a_strangers_frame(runtime, part, limit, code):
    fitting = runtime.open()
    fitting.write(hello(**{"body": 200, part: limit}))
    assert "result" in fitting.response(1)
    for size in [limit + 1, 4 * MIB]:
        stranger = runtime.open()
        stranger.write(hello(**{"body": 200, part: size}))
        error = stranger.response(None)["error"]
        assert error["data"]["code"] == code and str(limit) in error["message"]


def test_frames_that_are_only_promised_take_no_memory(runtime):
    for _ in range(VAST // (64 * MIB)):
        runtime.connect().write(b"Content-Length: %d\r\n\r\n{" % (64 * MIB))
    client = runtime.connect()
    client.write(b"Content-Length: %d\r\n\r\n" % 2**63)
    assert client.response(None)["error"]["data"]["code"] == "frame_too_large"
    assert not any(message["id"] is None for it in runtime.clients[:-1] for message in it.received)


def test_the_members_of_a_batch(client):
    client.write(frame([{"jsonrpc": "2.0", "method": "unheard"}] * (OPEN_REQUESTS - 1) + [request("ping")]))
    assert "result" in client.take(lambda it: isinstance(it, list))[0]
    for count in [OPEN_REQUESTS + 1, 10 * OPEN_REQUESTS]:
        client.write(frame([0] * count))
        assert client.response(None)["error"]["data"]["code"] == "too_many_requests"


@pytest.mark.parametrize(("notes", "size", "in_a_page"), [(101, 1, 100), (5, MIB, 4)], ids=["items", "bytes"])
def test_a_page_ends_and_the_next_has_the_rest(client, notes, size, in_a_page):
    session = client.create()
    for pending in [session.start("session.log", message="x" * size) for _ in range(notes)]:
        pending.result()
    first = session.call("session.eventLog.read", types=["session.info"])
    rest = session.call("session.eventLog.read", types=["session.info"], cursor=first["cursor"])
    assert [(len(page["events"]), page["hasMore"]) for page in [first, rest]] == [(in_a_page, True), (1, False)]


def test_an_http_body(runtime):
    def post(size, promised):
        headers = {"Content-Type": "application/json", "Content-Length": promised}
        return runtime.web.request("POST", "/v1/threads", b'{"title": "a"}'.ljust(size), headers).result()

    assert post(4 * MIB, promised=4 * MIB)["title"] == "a"
    with refused("body_too_large", naming=str(4 * MIB)):
        post(0, promised=VAST)


def test_an_http_head(runtime):
    def is_served(size):
        head = "GET /health HTTP/1.1\r\nX: ".ljust(size - 4, "x") + "\r\n\r\n"
        stream = socket.create_connection(("127.0.0.1", runtime.web.port), timeout=PATIENCE)
        with stream, contextlib.suppress(ConnectionError):
            stream.sendall(head.encode())
            return stream.recv(KIB).startswith(b"HTTP/1.1 200")
        return False

    assert [is_served(size) for size in [64 * KIB, 16 * MIB]] == [True, False]
