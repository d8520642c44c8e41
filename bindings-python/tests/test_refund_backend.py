"""examples/python/fastapi_workers.py, killed and deployed again at each step of a refund."""

import contextlib
import importlib
import json
import os
import queue
import re
import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from parts import PATIENCE, ROOT, eventually, is_running

from tenuto import BlockingClient, Tool
from tenuto.testing import ScriptedModel, call

GUIDE = (ROOT / "docs" / "refund-backend.md").read_text()
START, WALK = re.findall(r"^```sh\n(.*?)^```", GUIDE, re.M | re.S)
EXAMPLE = ROOT / START.removeprefix("python ").strip()
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}
# At the example's prices.
DOLLARS_A_REPLY = 0.0045
DAY = 86_400


class Outside(ThreadingHTTPServer):
    """The model's provider and the payment service. The test decides what becomes of each request."""

    def __init__(self, token_file):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.token_file = f"http://127.0.0.1:{self.server_port}", token_file
        self.requests, self.token = queue.Queue(), ""
        self.expire_token()

    def expire_token(self):
        self.token = os.urandom(8).hex()
        self.token_file.write_text(self.token)

    def next(self, path):
        request = self.requests.get(timeout=PATIENCE)
        assert request.path == path
        if path == "/chat/completions":
            assert request.headers["Authorization"] == f"Bearer {self.token}"
        return request


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer = queue.Queue()
        self.server.requests.put(self)
        with contextlib.suppress(queue.Empty, OSError):
            status, kind, body = self._answer.get(timeout=PATIENCE)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(body.encode())

    def answer(self, status, body):
        self._answer.put((status, "application/json", json.dumps(body)))

    def refuse(self, status):
        self.answer(status, {"error": {"message": "Not now."}})

    def say(self, **message):
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        if not self.body.get("stream"):
            return self.answer(200, {"model": "clerk", "choices": [choice | {"message": message}], "usage": USAGE})
        chunk = {"model": "clerk", "choices": [choice | {"delta": message}], "usage": USAGE}
        self._answer.put((200, "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"))

    def log_message(self, *_):
        pass


class Backend:
    def __init__(self, start):
        self._start, self._processes = start, []

    def deploy(self):
        with socket.create_server(("127.0.0.1", 0)) as vacant:
            port = vacant.getsockname()[1]
        server = self._start(EXAMPLE, port)
        for _ in range(2):
            next(line for line in server.stderr if "Application startup complete" in line)
        listed = Path(f"/proc/{server.pid}/task").glob("*/children")
        self._processes = [server.pid, *(int(pid) for it in listed for pid in it.read_text().split())]
        self.url = f"http://127.0.0.1:{port}"

    def kill(self):
        """All are frozen first, so that none sees another die and ends in good order."""
        for kind in (signal.SIGSTOP, signal.SIGKILL):
            for pid in self._processes:
                os.kill(pid, kind)
        eventually(lambda: not any(map(is_running, self._processes)))
        self._processes = []

    def redeploy(self):
        self.kill()
        self.deploy()

    def ask(self, method, path, **options):
        response = httpx.request(method, self.url + path, timeout=PATIENCE, trust_env=False, **options)
        assert response.is_success, response.text
        return response.json()


@pytest.fixture
def outside(tmp_path, monkeypatch):
    with Outside(tmp_path / "token") as outside:
        threading.Thread(target=outside.serve_forever, daemon=True).start()
        monkeypatch.setenv("MODEL", "clerk")
        monkeypatch.setenv("MODEL_URL", outside.url)
        monkeypatch.setenv("MODEL_TOKEN_FILE", str(outside.token_file))
        monkeypatch.setenv("PAYMENTS_URL", f"{outside.url}/refunds")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield outside
        outside.shutdown()


@pytest.fixture
def clock(tmp_path, monkeypatch):
    """Moves the wall clock of the processes that start after it."""
    monkeypatch.syspath_prepend(ROOT / "e2e" / "support")
    clock = importlib.import_module("clock").SteppingClock(tmp_path)
    for name, value in clock.env.items():
        monkeypatch.setenv(name, str(value))
    return clock


@pytest.fixture
def backend(start, outside, monkeypatch):
    monkeypatch.setenv("WEB_CONCURRENCY", "2")
    backend = Backend(start)
    backend.deploy()
    yield backend
    backend.kill()


def test_the_guides_commands_refund_an_order_and_show_no_other_programs_request(start, monkeypatch, request):
    with BlockingClient() as stranger:
        tools, model = [Tool("erase", "Erases.", None, {"type": "object"})], ScriptedModel(call("erase"))
        session = stranger.create_session(tools=tools, provider=model.provider, permissions="inbox")
        assert session.wait_for_run(session.send("Erase it.")).requests

    monkeypatch.setenv("WEB_CONCURRENCY", "2")
    monkeypatch.delenv("MODEL_URL", raising=False)
    monkeypatch.delenv("PAYMENTS_URL", raising=False)
    backend = Backend(start)
    backend.deploy()
    request.addfinalizer(backend.kill)

    def enter(line, **variables):
        command, env = line.replace("localhost:8000", backend.url), {"PATH": os.environ["PATH"], **variables}
        done = subprocess.run(["sh", "-c", command], env=env, capture_output=True, timeout=PATIENCE, check=True)
        return json.loads(done.stdout)

    ask, inbox, approve, read = WALK.splitlines()
    enter(ask)
    (waiting,) = eventually(lambda: enter(inbox))
    assert waiting["toolName"] == "refund"
    assert enter(approve, REQUEST_ID=waiting["requestId"])["success"]
    eventually(lambda: enter(read)["finalAssistantText"] == "It is refunded.")


def test_a_model_that_wants_no_key_needs_no_token_file(start, outside, monkeypatch, request):
    monkeypatch.setenv("WEB_CONCURRENCY", "2")
    monkeypatch.delenv("MODEL_TOKEN_FILE")
    backend = Backend(start)
    backend.deploy()
    request.addfinalizer(backend.kill)
    backend.ask("POST", "/customers/ada/chats/7/messages", params={"text": "Hello"})
    asked = outside.requests.get(timeout=PATIENCE)
    asked.say(content="Hello.")
    assert "Authorization" not in asked.headers


@pytest.mark.timeout(240)
def test_a_refund_is_paid_once_and_answered_though_the_backend_is_killed_at_each_step(backend, outside):
    def model_call():
        return outside.next("/chat/completions")

    send = {"params": {"text": "Refund order 42"}, "headers": {"Idempotency-Key": "once"}}
    message = backend.ask("POST", "/customers/ada/chats/7/messages", **send)["message"]

    # The model is thinking. The customer's browser, which saw the backend go, sends the message again.
    model_call()
    backend.redeploy()
    model_call().refuse(429)
    assert backend.ask("POST", "/customers/ada/chats/7/messages", **send)["message"] == message
    function = {"name": "refund", "arguments": '{"order": 42}'}
    model_call().say(tool_calls=[{"index": 0, "id": "call_1", "type": "function", "function": function}])

    # The manager has yet to look, and takes longer than the token lasts.
    (request,) = eventually(lambda: backend.ask("GET", "/inbox"))
    backend.redeploy()
    outside.expire_token()
    assert backend.ask("GET", "/inbox") == [request]
    assert backend.ask("POST", f"/chats/7/approvals/{request['requestId']}")["success"]

    # The payment service has the order, and its reply is lost. It pays once for each key.
    first = outside.next("/refunds")
    backend.redeploy()
    second = outside.next("/refunds")
    assert second.headers["Idempotency-Key"] == first.headers["Idempotency-Key"] == "refund-42"
    assert second.body == first.body == {"order": 42}
    second.answer(200, {})

    # The provider is busy, and the backend dies while it tries again. Then a token expires in flight.
    for _ in range(3):
        model_call().refuse(429)
    model_call()
    backend.redeploy()
    late = model_call()
    outside.expire_token()
    late.refuse(401)
    last = model_call()
    assert last.body["messages"][-1]["content"] == "Paid order 42 back"
    last.say(content="It is refunded.")

    report = backend.ask("GET", f"/chats/7/messages/{message}", params={"until_ended": True})
    assert (report["outcome"], report["finalText"]) == ("completed", "It is refunded.")
    backend.redeploy()
    assert [call["result"] for call in backend.ask("GET", "/chats/7")["calls"]] == ["Paid order 42 back"]

    # Another customer's run fails for good, and is tried again with no new prompt.
    failed = backend.ask("POST", "/customers/bo/chats/8/messages", params={"text": "Hello"})["message"]
    model_call().refuse(403)
    assert backend.ask("GET", f"/chats/8/messages/{failed}")["outcome"] == "failed"
    retried = backend.ask("POST", "/chats/8/retry")["message"]
    model_call().say(content="Hello.")
    assert backend.ask("GET", f"/chats/8/messages/{retried}", params={"until_ended": True})["finalText"] == "Hello."

    assert backend.ask("GET", "/costs") == pytest.approx({"ada": 2 * DOLLARS_A_REPLY, "bo": DOLLARS_A_REPLY})
    assert outside.requests.empty() and backend.ask("GET", "/inbox") == []


@pytest.mark.timeout(240)
def test_a_customer_is_answered_while_the_manager_decides_and_followed_up_after_three_days(clock, backend, outside):
    def write(text):
        return backend.ask("POST", "/customers/ada/chats/7/messages", params={"text": text})["message"]

    def reply(after, **message):
        request = outside.next("/chat/completions")
        assert after in request.body["messages"][-1]["content"]
        request.say(**message)

    def answers():
        return [
            it["text"] for it in backend.ask("GET", "/chats/7")["messages"] if it["role"] == "assistant" and it["text"]
        ]

    write("Refund order 42")
    function = {"name": "refund", "arguments": '{"order": 42}'}
    reply("Refund", tool_calls=[{"index": 0, "id": "call_1", "type": "function", "function": function}])
    (request,) = eventually(lambda: backend.ask("GET", "/inbox"))

    clock.step(2 * DAY)
    write("Any news?")
    reply("Any news?", content="Not yet.")
    eventually(lambda: answers() == ["Not yet."])

    # The first message's three days pass, but the customer has written since.
    clock.step(4 * DAY)
    backend.redeploy()
    assert backend.ask("POST", f"/chats/7/approvals/{request['requestId']}")["success"]
    outside.next("/refunds").answer(200, {})
    reply("Paid order 42 back", content="It is refunded.")
    eventually(lambda: len(answers()) == 2)

    backend.kill()
    clock.step(5 * DAY + 60)
    backend.deploy()
    reply("three days", content="Is all well?")
    eventually(lambda: answers() == ["Not yet.", "It is refunded.", "Is all well?"])
    assert outside.requests.empty()


def test_the_manual_shows_the_backend_as_it_is():
    excerpts = re.findall(r"^```python\n(.*?)^```", GUIDE, re.M | re.S)
    assert excerpts and [it for it in excerpts if it not in EXAMPLE.read_text()] == []
