"""Each bad request gets its own error, as JSON with the fitting status, and stores nothing."""

import json
import socket

import pytest

from support import PATIENCE, TOKEN, refused

JSON = {"Content-Type": "application/json"}
HEAD = f"POST /v1/threads HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"


@pytest.mark.parametrize(
    ("body", "code", "naming"),
    [
        (b"", "invalid_params", "title"),
        (b'{"title": " \\n "}', "invalid_params", "1 to 120"),
        (json.dumps({"title": "é" * 121}).encode(), "invalid_params", "1 to 120"),
        (b'{"title": 7}', "invalid_params", "title"),
        (b'{"title": "a", "promt": "b"}', "invalid_params", "`promt`"),
        (b'{"title": "a", "context": "b"}', "invalid_params", "`prompt`"),
        (b'{"title": "a", "prompt": "b", "tools": [{"name": "a b"}]}', "invalid_params", "'a b'"),
        (b'["title"]', "invalid_params", "object"),
        (b'{"title": ', "parse_error", "line 1"),
        (b'{"title": "\xff"}', "parse_error", "UTF-8"),
        pytest.param(b"[" * 100_000, "too_deep", "128", id="endless-nesting"),
    ],
)
def test_a_bad_body_is_named(web, body, code, naming):
    with refused(code, naming) as error:
        web.request("POST", "/v1/threads", body, JSON).result()
    assert error.value.number == 400
    assert web.get("/v1/threads")["threads"] == []


@pytest.mark.parametrize(
    ("verb", "path", "status", "code"),
    [
        ("GET", "/v1/nothing", 404, "route_not_found"),
        ("PUT", "/v1/threads", 405, "method_not_allowed"),
        ("GET", "/v1/threads?limit=many", 400, "invalid_params"),
        ("GET", "/v1/threads?limit=0", 400, "invalid_params"),
        ("GET", "/v1/threads?limit=1&limit=2", 400, "invalid_params"),
        ("GET", "/v1/threads?cursor=soon", 400, "invalid_cursor"),
        ("GET", "/v1/threads/%ff", 400, "invalid_params"),
        ("GET", "/v1/threads/nobody/transcript", 404, "session_not_found"),
        ("POST", "/v1/threads/nobody/abort", 404, "session_not_found"),
        ("GET", "{}/messages/none/wait", 404, "run_not_found"),
        ("GET", "{}/messages/none/wait?timeoutMs=-1", 400, "invalid_params"),
        ("GET", "{}?sessionId=another", 400, "invalid_params"),
    ],
)
def test_a_bad_path_or_query_is_named(web, verb, path, status, code):
    with refused(code) as error:
        web.request(verb, path.format(web.create().path)).result()
    assert error.value.number == status


def test_a_form_is_not_taken_for_json(web):
    with refused("unsupported_media_type"):
        web.request("POST", "/v1/threads", b'{"title": "a"}', {"Content-Type": "text/plain"}).result()


def test_json_as_other_programs_save_it_is_read(web):
    body = '\ufeff{\r\n"title": "%s\\ud83d"\r\n}\r\n' % ("é" * 119)
    created = web.request("POST", "/v1/threads", body.encode(), {"Content-Type": "Application/JSON; charset=utf-8"})
    assert (created.status, created.result()["title"]) == (201, "é" * 119 + "\ufffd")


def test_an_id_that_needs_escaping_is_found(server, web):
    session = server.connect().create(sessionId="50% é?#")
    assert web.thread(session.id).get()["id"] == session.id


def send(web, text):
    stream = socket.create_connection(("127.0.0.1", web.port), timeout=PATIENCE)
    stream.sendall(text.encode())
    with stream:
        return stream.makefile("rb")


def test_an_oversized_body_is_refused_whether_or_not_it_says_its_length(web):
    size = 4 * 1024 * 1024 + 1
    chunked = f"Transfer-Encoding: chunked\r\n\r\n{size:x}\r\n{'x' * size}"
    for rest in [f"Content-Length: {size}\r\n\r\n", chunked]:
        with send(web, HEAD + rest) as reply:
            assert b" 413 " in reply.readline() and b"body_too_large" in reply.read()


def test_slow_senders_are_cut_off_and_hold_up_nobody(web):
    with send(web, HEAD) as slow_head, send(web, f"{HEAD}Content-Length: 50\r\n\r\n{{") as slow_body:
        web.create(prompt="hi").wait()
        assert b" 408 " in slow_body.readline() and b"request_timeout" in slow_body.read()
        assert slow_head.read() == b""
    assert len(web.get("/v1/threads")["threads"]) == 1
