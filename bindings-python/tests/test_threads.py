"""Threads, on a `tenuto serve` that outlives its clients."""

import asyncio
import gc
import json
import os
import signal
import subprocess

import pytest
from parts import PATIENCE, Proxy, next_of, refused

from tenuto import (
    AccessError,
    ConnectionLostError,
    IdempotencyConflictError,
    InvalidRequestError,
    ModelError,
    PermissionDecisionApproveOnce,
    RuntimeConnection,
    SessionNotFoundError,
    TenutoClient,
    runtime_path,
    tool,
)
from tenuto.testing import ModelRequest

OWNER, VIEWER = "the-owners-long-token", "the-viewers-long-token"
SETTINGS = f"""
model = "house-model"
workspaces.shop.path = "shop"
providers.test = {{ type = "scripted", script = "script.json", record = "requests.jsonl" }}
tokens.dashboard = {{ scope = "viewer", token = "{VIEWER}" }}
"""
SCRIPT = [
    {"when": "Norway", "text": "It is Oslo."},
    {"when": "Sweden", "text": "It is Stockholm."},
    {"when": "Refund", "toolCalls": [{"name": "refund", "arguments": {"order": 42}}]},
    {"when": "Paid", "text": "The money is back."},
    {"when": "think", "text": "Let me see", "hang": True},
    {"when": "break", "error": {"status": 429, "message": "Slow down."}},
]


@tool(deferred=True)
def refund(order: int):
    """Pays an order's price back."""


class Server:
    def __init__(self, home):
        self.home, self.port = home, 0
        (home / "shop").mkdir(parents=True)
        (home / "tenuto.toml").write_text(SETTINGS)
        (home / "script.json").write_text(json.dumps(SCRIPT))

    def start(self):
        command = [runtime_path(), "serve", "--http", "0", "--port", str(self.port)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env={**os.environ, "TENUTO_TOKEN": OWNER}, **pipes)
        self.port = int(self.process.stdout.readline().split()[-1])

    def kill(self):
        with self.process:
            self.process.kill()

    def client(self, token=OWNER, patience=PATIENCE):
        address = f"127.0.0.1:{self.port}"
        return TenutoClient(
            connection=RuntimeConnection.for_uri(address, connection_token=token, reconnect_timeout=patience)
        )

    @property
    def requests(self):
        return [ModelRequest(json.loads(line)) for line in (self.home / "requests.jsonl").read_text().splitlines()]


@pytest.fixture
def server(home):
    server = Server(home)
    server.start()
    yield server
    server.kill()


@pytest.fixture
async def client(server):
    async with server.client() as client:
        yield client


async def test_a_client_outlasts_an_outage_in_which_its_calls_fail(server):
    async with server.client(patience=None) as client:
        feed = client.watch()
        first = await client.threads.create("Before", workspace="shop", prompt="And Norway?")
        assert (await anext(feed)).session_id == first.id
        server.kill()
        entry = asyncio.ensure_future(anext(feed))
        for failure in await asyncio.gather(client.list_sessions(), client.start(), return_exceptions=True):
            assert (failure.code, failure.details) == ("connection_lost", {"reconnecting": True})

        server.start()
        second = await client.threads.create("After", workspace="shop", prompt="And Norway?")
        assert (await entry).session_id == second.id


async def test_scenario_31_a_thread_with_a_prompt_and_a_follow_up(server):
    async with server.client() as client:
        thread = await client.threads.create("Capitals", workspace="shop", prompt="And Norway?")
        assert (thread.started, thread.info.directory) == (True, str((server.home / "shop").resolve()))
        first = await thread.wait(thread.message_id)
        assert (first.outcome, first.final_text) == ("completed", "It is Oslo.")
        follow_up = await thread.send("And Sweden?")
        assert follow_up.message_count_before == 2

    async with server.client() as client:
        thread = await client.threads.get(thread.id)
        assert (await thread.wait(follow_up)).final_text == "It is Stockholm."
        transcript = await thread.transcript()
        texts = [message.text for message in transcript.messages]
        assert texts == ["And Norway?", "It is Oslo.", "And Sweden?", "It is Stockholm."]
        assert transcript.final_assistant_text == "It is Stockholm."
        await thread.abort()
        assert (await client.threads.get(thread.id)).info.state == "idle"
    asked = [(request.body["model"], request.texts("user")[-1]) for request in server.requests]
    assert asked == [("house-model", "And Norway?"), ("house-model", "And Sweden?")]


async def test_scenario_31_a_wait_sees_its_run_going_and_no_earlier_reply_settles_it(client):
    thread = await client.threads.create("Slow", prompt="Norway")
    await thread.wait()
    async with thread.stream("think") as stream:
        await next_of(stream, "assistant.message_delta")
    assert (await thread.wait(timeout=0.05)).outcome == "timeout"
    assert (await client.threads.get(thread.id)).info.state == "running"
    queued = await thread.send("Sweden")
    await thread.suspend()
    assert (await thread.wait()).stall.held
    await thread.abort()
    assert (await thread.wait(queued)).outcome == "discarded"
    assert (await thread.wait(thread.message_id)).final_text == "It is Oslo."


async def test_a_thread_outlives_a_killed_client_and_another_answers_it(server):
    doomed = server.client()
    thread_id = (await doomed.threads.create("Order 42", prompt="Refund it", tools=[refund])).id
    await doomed.force_stop()

    async with server.client() as client:
        thread = await client.threads.get(thread_id)
        for answer in (PermissionDecisionApproveOnce(), "Paid"):
            (request,) = (await thread.wait()).requests
            assert request.arguments == {"order": 42}
            assert (await thread.answer(request.request_id, answer)).success
        assert (await thread.wait()).final_text == "The money is back."


async def test_a_stream_has_its_own_run_and_no_other(client):
    thread = await client.threads.create("Queue")
    streams = [thread.stream("Norway"), thread.stream("Sweden")]
    for stream, prompt, answer in zip(streams, ("Norway", "Sweden"), ("It is Oslo.", "It is Stockholm."), strict=True):
        first, *events, last = [event async for event in stream]
        assert (first.data.content, last.data.message_id) == (prompt, await stream.message_id())
        assert "".join(it.data.delta_content for it in events if it.type == "assistant.message_delta") == answer
        result = await stream.result()
        assert (result.outcome, result.final_text, result.response.data.content) == ("completed", answer, answer)
    assert not client._link._receivers


async def test_a_stream_stays_open_through_a_request_and_a_restart_of_the_server(server, client):
    thread = await client.threads.create("Order 42", tools=[refund])
    stream, stored = thread.stream("Refund it"), []
    async for event in stream:
        stored += [event.seq] if event.seq else []
        if event.type == "permission.requested":
            server.kill()
            server.start()
            await client.ping()
            await thread.answer(event.data.request_id, PermissionDecisionApproveOnce())
        elif event.type == "external_tool.requested":
            await thread.answer(event.data.request_id, "Paid")
    assert (await stream.result()).final_text == "The money is back."
    assert stored == list(range(stored[0], stored[-1] + 1))


async def test_a_stream_fails_with_its_run_its_thread_or_its_server(server):
    async with server.client(patience=0) as client:
        thread = await client.threads.create("Faults", retry_for_ms=0)
        with refused("model_rate_limited", ModelError):
            await next_of(thread.stream("break"), "nothing")
        await client.delete_session(thread.id)
        with refused("session_not_found", SessionNotFoundError):
            await anext(thread.stream("Norway"))

        stream = (await client.threads.create("Cut off")).stream("think")
        await next_of(stream, "assistant.message_delta")
        server.kill()
        with refused("connection_lost", ConnectionLostError):
            await stream.result()


async def test_cancelling_a_wait_or_a_stream_leaves_the_run_going(client):
    thread = await client.threads.create("Slow")
    stream = thread.stream("think")
    await next_of(stream, "assistant.message_delta")
    waiters = [asyncio.ensure_future(it) for it in (thread.wait(await stream.message_id()), stream.result())]
    await client.ping()
    for waiter in waiters:
        waiter.cancel()
    await asyncio.wait(waiters)
    await stream.aclose()
    assert not client._link._receivers
    assert (await thread.status()).state == "running"
    await thread.abort()
    assert (await thread.wait()).outcome == "aborted"


async def test_a_stream_that_is_let_go_of_at_once_still_sends(client):
    thread = await client.threads.create("Unread")
    async with thread.events() as events:
        thread.stream("Norway")
        gc.collect()
        assert (await next_of(events, "assistant.message")).data.content == "It is Oslo."


async def test_a_repeated_key_stands_for_the_first_thread_or_message(server, client):
    first, again = [await client.threads.create("Once", prompt="Norway", idempotency_key="a") for _ in range(2)]
    assert (again.id, again.message_id) == (first.id, first.message_id)
    assert (first.already_present, again.already_present) == (False, True)
    with refused("idempotency_conflict", IdempotencyConflictError):
        await client.threads.create("Other", idempotency_key="a")

    await first.wait(await first.send("Sweden", idempotency_key="b"))
    replay = first.stream("Sweden", idempotency_key="b")
    assert (await anext(replay)).data.content == "Sweden"
    assert (await replay.result()).final_text == "It is Stockholm."
    assert len(server.requests) == 2


@pytest.mark.parametrize("write", ["create", "send", "stream", "mail"])
async def test_a_write_whose_reply_is_lost_takes_effect_once(server, write):
    proxy = Proxy(server.port)

    def lose_the_reply(message):
        if "alreadyPresent" not in (message.get("result") or {}):
            return [message]
        proxy.rewrite = lambda message: [message]
        raise ConnectionResetError

    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as listener:
        address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        async with TenutoClient(connection=RuntimeConnection.for_uri(address, connection_token=OWNER)) as remote:
            thread = await remote.threads.create("Earlier")
            proxy.rewrite = lose_the_reply
            match write:
                case "create":
                    thread = sent = await remote.threads.create("Once", prompt="Norway")
                case "send":
                    sent = await thread.send("Norway")
                case "stream":
                    sent = None
                    assert (await thread.stream("Norway").result()).final_text == "It is Oslo."
                case "mail":
                    sent = await remote.seats.send("shop", "lead", "Norway", confirm=True)
                    thread = await remote.threads.get((await remote.seats.list())[0].session_id)
            assert proxy.rewrite is not lose_the_reply and not (sent and sent.already_present)
            assert (await thread.wait()).final_text == "It is Oslo."
        await proxy.cut()
    assert len(server.requests) == 1


async def test_ctrl_c_ends_a_blocking_stream_and_its_client_but_not_the_run(server, client, start):
    program = f"""
import signal
from tenuto import BlockingClient, RuntimeConnection
signal.signal(signal.SIGINT, signal.default_int_handler)
with BlockingClient(connection=RuntimeConnection.for_uri("127.0.0.1:{server.port}", connection_token="{OWNER}")) as it:
    thread = it.threads.create("Slow")
    stream = thread.stream("think")
    print(thread.id, stream.message_id())
    stream.result()
"""
    process = start("-c", program)
    thread_id, message_id = process.stdout.readline().split()
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == -signal.SIGINT
    thread = await client.threads.get(thread_id)
    assert (thread.info.state, (await thread.wait(message_id, timeout=0)).outcome) == ("running", "timeout")


async def test_context_and_instructions_reach_the_model_and_not_the_transcript(server, client):
    options = {"instructions": "Be brief.", "model": "small", "labels": {"team_name": "a"}}
    thread = await client.threads.create("Hidden", prompt="Norway", context="Plan: gold", **options)
    await thread.wait(await thread.send("Sweden", context="Locale: sv"))
    request = server.requests[-1]
    first, second = request.texts("user")
    assert "Plan: gold" in first and "Locale: sv" in second and "Be brief." in request.texts("system")[0]
    assert (request.body["model"], thread.info.labels) == ("small", {"team_name": "a"})
    assert [it.text for it in (await thread.transcript()).messages if it.role == "user"] == ["Norway", "Sweden"]


async def test_listing_reads_every_page_the_newest_first(client):
    titles = [f"Thread {number}" for number in range(205)]
    for title in titles:
        await client.threads.create(title)
    assert [thread.info.title for thread in await client.threads.list()] == titles[::-1]
    assert [thread.info.title for thread in await client.threads.list(limit=2)] == titles[:-3:-1]


async def test_a_refused_thread_says_why_and_stores_nothing(server, client):
    with refused("invalid_params", InvalidRequestError):
        await client.threads.create("  ")
    with refused("workspace_not_found", InvalidRequestError):
        await client.threads.create("Lost", workspace="nowhere")
    with pytest.raises(InvalidRequestError, match="no client to run the tool `hosted`"):
        await client.threads.create("Hosted", tools=[tool(name="hosted")(lambda: "")])
    with refused("session_not_found", SessionNotFoundError):
        await client.threads.get("nothing")
    with refused("invalid_params"):
        await client.threads.list(limit=0)
    async with server.client(VIEWER) as viewer:
        with refused("forbidden", AccessError):
            await viewer.threads.create("Not mine")
        assert await viewer.threads.list() == []

    empty = await client.threads.create("Empty")
    assert (empty.started, empty.message_id) == (False, None)
    with refused("run_not_found"):
        await empty.wait()
