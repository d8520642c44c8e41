"""Sending, waiting, streaming and following."""

import asyncio
import gc
import json
from datetime import datetime
from uuid import UUID

import pytest
from parts import Probe, hosting, next_of, over_both_transports, refused

from tenuto import IdempotencyConflictError, ModelError, SessionEventType, ToolInvocation, tool
from tenuto.session_events import AssistantMessageData, AssistantMessageDeltaData, MessageRetractedData, UnknownData
from tenuto.testing import ScriptedModel, call

# The provider asks for a longer wait than any run gives it.
BREAKS = {"when": "break", "error": {"status": 429, "message": "Slow down.", "retry_after_ms": 86_400_000}}
HANGS = {"when": "think", "text": "Let me see", "hang": True}


@pytest.mark.parametrize("reconnects", [False, True])
async def test_scenario_50_a_wait_says_timeout_failed_or_aborted(client, proxy, join, reconnects):
    remote = await join(proxy.address)
    session = await remote.create_session(provider=ScriptedModel(BREAKS, HANGS).provider)

    async def wait(message, **options):
        if reconnects:
            await proxy.cut()
        return await session.wait_for_run(message, **options)

    failed = await wait(await session.send("break"))
    assert (failed.outcome, failed.error.code) == ("failed", "model_rate_limited")
    slow = await session.send("think")
    assert (await wait(slow, timeout=0.05)).outcome == "timeout"
    assert (await session.status()).state == "running"
    await session.abort()
    assert (await wait(slow)).outcome == "aborted"
    assert (await client.session(session.session_id).wait_for_run(slow)).outcome == "aborted"


async def test_scenario_51_one_key_sent_twice_at_once_makes_one_run(client):
    model = ScriptedModel("Once.")
    session = await client.create_session(provider=model.provider)
    first, second = await asyncio.gather(*(session.send("Hi", idempotency_key="key") for _ in range(2)))
    assert first == second
    assert sorted([first.already_present, second.already_present]) == [False, True]
    assert (await session.run("Hi", idempotency_key="key")).final_text == "Once."
    assert len(model.requests) == 1
    with refused("idempotency_conflict", IdempotencyConflictError):
        await session.send("Other words", idempotency_key="key")


async def test_a_failed_run_is_a_result_of_run_and_an_error_elsewhere(client):
    session = await client.create_session(provider=ScriptedModel(BREAKS).provider)
    assert (await session.run("break")).outcome == "failed"
    with refused("model_rate_limited", ModelError):
        await session.send_and_wait("break")
    seen = []
    with refused("model_rate_limited", ModelError):
        async for event in session.stream("break"):
            seen.append(event.type)
    assert seen[-1] == "tenuto.run_ended"


async def test_a_timeout_or_a_cancelled_waiter_leaves_the_run_going(client):
    session = await client.create_session(provider=ScriptedModel(HANGS).provider)
    with refused("timeout", TimeoutError):
        await session.send_and_wait("think", timeout=0.05, idempotency_key="key")
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(session.run("think", idempotency_key="key"), 0.05)
    await session.send("think", idempotency_key="key")
    assert (await session.status()).state == "running"


async def test_a_stream_has_the_typed_events_of_its_own_run(client):
    session = await client.create_session(provider=ScriptedModel("one two", "three four").provider, streaming=True)
    first, second = session.stream("A"), session.stream("B")
    events = [event async for event in second]
    assert (events[0].type, events[-1].type) == (SessionEventType.USER_MESSAGE, SessionEventType.TENUTO_RUN_ENDED)
    assert events[0].data.message_id == await second.message_id()
    assert [it.data.delta_content for it in events if isinstance(it.data, AssistantMessageDeltaData)] == [
        "three ",
        "four",
    ]
    assert isinstance(events[0].id, UUID) and events[0].timestamp.utcoffset().total_seconds() == 0
    assert (await first.result()).final_text == "one two"


async def test_a_stream_that_is_closed_or_let_go_of_stops_only_listening(client):
    session = await client.create_session(provider=ScriptedModel(HANGS).provider, streaming=True)
    waiting_before = len(client._link._receivers)
    async with session.stream("think") as stream:
        await next_of(stream, "assistant.message_delta")
    assert [event async for event in stream] == []
    await anext(session.events(after=0))
    gc.collect()
    assert len(client._link._receivers) == waiting_before
    assert (await session.status()).state == "running"


async def test_listeners_have_seen_idle_when_a_wait_returns_and_one_that_fails_disturbs_nothing(client, caplog):
    seen, awaited = [], asyncio.Queue()
    session = await client.create_session(provider=ScriptedModel({"when": "", "text": "Hi."}).provider)
    stop_failing = session.on(lambda event: 1 / 0)
    session.on(awaited.put)
    stop_listening = session.on(lambda event: seen.append(event.type.value))
    for turn in range(1, 30):
        await session.send_and_wait("Hello")
        assert seen.count("session.idle") == turn
        stop_failing()
    stop_listening()
    await session.send_and_wait("Hello")
    assert seen.count("session.idle") == 29
    assert "ZeroDivisionError" in caplog.text and not awaited.empty()


async def test_a_window_that_opens_in_mid_run_gets_the_text_so_far_and_the_rest(client, other):
    model = ScriptedModel("Hello.", HANGS)
    session = await client.create_session(provider=model.provider, streaming=True)
    await session.run("Hi")
    stream = session.stream("think")
    while (await next_of(stream, "assistant.message_delta")).data.delta_content != "see":
        pass

    async with await (await other.resume_session(session.session_id)).follow() as window:
        assert [message.text for message in window.transcript.messages] == ["Hi", "Hello.", "think"]
        assert window.partial.text == "Let me see"
        await session.abort()
        await session.park()
        events = [event async for event in window]
    positions = [event.seq for event in events if event.seq]
    assert positions == list(range(window.transcript.seq + 1, positions[-1] + 1))
    assert not any(isinstance(event.data, AssistantMessageDeltaData) for event in events)
    assert [event.data.content for event in events if isinstance(event.data, AssistantMessageData)] == ["Let me see"]


async def test_a_window_gets_the_open_requests(client):
    options = hosting(Probe("pay"), model=ScriptedModel(call("pay")), on_permission_request=None, permissions="inbox")
    session = await client.create_session(**options)
    await session.wait_for_run(await session.send("Pay"))
    window = await session.follow()
    assert [(it.kind, it.tool_name) for it in window.requests] == [("permission", "pay")]
    assert window.partial is None and isinstance(window.requests[0].opened_at, datetime)


async def test_text_from_a_model_call_that_is_tried_again_is_retracted(client):
    attempts, may_break = iter([("A false start", None), ("The answer", "stop")]), asyncio.Event()

    async def endpoint(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        text, finish = next(attempts)
        chunk = json.dumps({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})
        writer.write(f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {chunk}\n\n".encode())
        await may_break.wait()
        writer.close()

    async with await asyncio.start_server(endpoint, "127.0.0.1", 0) as server:
        provider = {"base_url": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"}
        session = await client.create_session(provider=provider, model="any", streaming=True)
        await next_of(session.stream("Hi"), "assistant.message_delta")
        window = await session.follow()
        shown = {window.partial.message_id: window.partial.text}
        assert list(shown.values()) == ["A false start"]
        may_break.set()
        async for event in window:
            match event.data:
                case AssistantMessageDeltaData(message_id=message, delta_content=text):
                    shown[message] = shown.get(message, "") + text
                case MessageRetractedData(message_id=message):
                    del shown[message]
                case AssistantMessageData():
                    break
    assert list(shown.values()) == ["The answer"]


async def test_an_unknown_event_field_or_word_breaks_nothing(proxy, join):
    def from_the_future(message):
        if message.get("method") == "session.event" and message["params"]["event"]["type"] == "user.message":
            event = message["params"]["event"]
            novel = {**event, "type": "tenuto.novel", "data": {"newField": 1}, "ephemeral": True, "seq": None}
            event["data"] |= {"moodRing": "teal", "delivery": "by_owl"}
            return [message, {**message, "params": {**message["params"], "event": novel}}]
        if "waitingOn" in (message.get("result") or {}):
            message["result"] |= {"state": "dreaming", "extra": []}
        return [message]

    proxy.rewrite = from_the_future
    session = await (await join(proxy.address)).create_session(provider=ScriptedModel("Hello.").provider)
    message, novel, *_, ended = [event async for event in session.stream("Hi")]
    assert (message.data.mood_ring, message.data.delivery) == ("teal", "by_owl")
    assert (novel.type, novel.raw_type, type(novel.data)) == (SessionEventType.UNKNOWN, "tenuto.novel", UnknownData)
    assert novel.data.new_field == 1
    assert ended.data.outcome == "completed"
    assert (await session.status()).state == "dreaming"


@over_both_transports
async def test_200_sessions_run_at_once_on_one_client(client):
    arrived, everyone = set(), asyncio.Event()

    @tool
    async def meet(invocation: ToolInvocation):
        arrived.add(invocation.session_id)
        if len(arrived) == 200:
            everyone.set()
        await everyone.wait()
        return invocation.session_id

    async def converse(name):
        provider = {"type": "scripted", "script": [call("meet"), {"text": f"I am {name}"}]}
        async with await client.open_session(
            name, **hosting(meet, model=model, provider=provider, streaming=True)
        ) as it:
            deltas = [event.data async for event in it.stream("Go") if event.type == "assistant.message_delta"]
            return "".join(delta.delta_content for delta in deltas), (await it.transcript()).calls[0].result

    model, names = ScriptedModel(), [f"session-{number}" for number in range(200)]
    assert await asyncio.gather(*map(converse, names)) == [(f"I am {name}", name) for name in names]
    assert not client._link._receivers and not client._link.handlers._sessions
