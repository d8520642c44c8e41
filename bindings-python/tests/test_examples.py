"""The programs in examples/python, and the Python in the manual."""

import json
import re
import signal
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
from parts import PATIENCE, ROOT, eventually, is_running

EXAMPLES = ROOT / "examples" / "python"
PAGES = [ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in ("python", "hosts", "timers"))]
SNIPPETS = [
    pytest.param(found[1], found[2], id=f"{page.name}-{number}")
    for page in PAGES
    for number, found in enumerate(
        re.finditer(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page.read_text(), re.M | re.S), start=1
    )
]


@pytest.mark.parametrize(("program", "printed"), SNIPPETS)
def test_the_manuals_python_runs_and_prints_what_it_says(run, tmp_path, program, printed):
    (tmp_path / "snippet.py").write_text(program)
    output = run("snippet.py")
    assert printed in (None, output)


def test_the_first_agent(run):
    assert run(EXAMPLES / "first_agent.py") == "Take an umbrella.\n"
    assert len((EXAMPLES / "first_agent.py").read_text().splitlines()) < 15


def test_the_readme_shows_the_first_agent_as_it_is():
    assert f"```python\n{(EXAMPLES / 'first_agent.py').read_text()}```" in (ROOT / "README.md").read_text()


def test_the_first_agent_takes_its_model_from_the_environment(run, tmp_path, monkeypatch):
    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = {"message": {"role": "assistant", "content": f"I am {request['model']}."}, "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [reply]}).encode())

    program = (EXAMPLES / "first_agent.py").read_text().replace(", provider=model.provider", "")
    (tmp_path / "agent.py").write_text(program)
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("TENUTO_MODEL", "qwen3")
        try:
            assert run("agent.py") == "I am qwen3.\n"
        finally:
            server.shutdown()


def test_the_first_agent_says_why_it_has_no_answer(run, tmp_path):
    program = (EXAMPLES / "first_agent.py").read_text().replace(", provider=model.provider", "")
    (tmp_path / "agent.py").write_text(program)
    assert "No model endpoint is configured." in run("agent.py")


def test_a_lead_with_two_workers(run):
    assert run(EXAMPLES / "lead_and_workers.py").splitlines() == [
        "Verdict: Mend the coupon, then ship.",
        "Mail from cart: The cart loses its coupon.",
        "Mail from payment: The payment is sound.",
        "Lead: The review is done.",
        "Seats: lead cart payment",
    ]


def test_an_approval_after_a_restart(run):
    waiting, approved, refunding, done = run(EXAMPLES / "approval_after_restart.py").splitlines()
    assert (waiting, approved) == ("The run is waiting. Killing the runtime.", "Approved refund({'order': 42}): True")
    assert refunding.startswith("Refunding order 42") and done == "Order 42 has been refunded."


def test_an_agent_fixes_a_test(run):
    first, *diff, second, report = run(EXAMPLES / "fix_a_test.py").splitlines()
    assert (first, second) == ("The test fails.", "The test passes.")
    assert "+    return sum(prices)" in diff
    assert report == "Fixed cart.py: The total left out the first price."


def test_an_agent_starts_a_server_calls_it_and_stops_it(run):
    serving, page, stopped, *rest = run(EXAMPLES / "dev_server.py").splitlines()
    assert serving.startswith("Serving HTTP") and page == "<h1>Hello</h1>"
    assert stopped.startswith("The job job-1 was stopped.") and rest == ["The page is served.", "Jobs left: 0"]


def test_the_stop_button(start):
    process = start(EXAMPLES / "stop_button.py")
    assert "Press Enter" in process.stdout.readline()
    output, errors = process.communicate("\n", timeout=PATIENCE)
    *stopping, answer = output.splitlines()
    assert sorted(stopping) == ["Removed the partial upload.", "[aborted]"]
    assert (answer, errors, process.returncode) == ("Nothing was uploaded, as you stopped it.[completed]", "", 0)


def test_four_web_workers_share_one_runtime(start):
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    server = start(EXAMPLES / "fastapi_workers.py", port)
    workers = {}

    def meet_a_worker():
        """A connection that is kept alive stays with the worker that accepted it."""
        connection = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False, verify=False)
        pid = connection.get("/inbox").headers["X-Worker"]
        if workers.setdefault(pid, connection) is not connection:
            connection.close()
        return len(workers) == 4

    try:
        for _ in range(4):
            next(line for line in server.stderr if "Application startup complete" in line)
        children = [pid for it in Path(f"/proc/{server.pid}/task").glob("*/children") for pid in it.read_text().split()]
        eventually(meet_a_worker)
        first, second, third, fourth = workers.values()

        send = {"params": {"text": "Refund order 42"}, "headers": {"Idempotency-Key": "once"}}
        message = first.post("/customers/ada/chats/7/messages", **send).json()["message"]
        assert second.post("/customers/ada/chats/7/messages", **send).json()["message"] == message
        assert third.get(f"/chats/7/messages/{message}").json()["outcome"] == "waiting"
        (request,) = fourth.get("/inbox").json()
        approvals = [it.post(f"/chats/7/approvals/{request['requestId']}").json() for it in (fourth, third)]
        assert [approval["success"] for approval in approvals] == [True, False]
        assert first.get(f"/chats/7/messages/{message}?until_ended=1").json()["finalText"] == "It is refunded."
        assert [call["result"] for call in third.get("/chats/7").json()["calls"]] == ["Paid order 42 back"]

        message = first.post("/customers/ada/chats/8/messages", **send).json()["message"]
        assert fourth.post("/chats/8/stop").is_success
        assert second.get(f"/chats/8/messages/{message}").json()["outcome"] == "aborted"
        assert second.get("/chats/9").status_code == 404
    finally:
        for connection in workers.values():
            connection.close()
        server.send_signal(signal.SIGTERM)
        server.communicate(timeout=PATIENCE)
    eventually(lambda: not any(map(is_running, [*children, *workers])))
