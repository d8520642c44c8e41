"""How a tool's function is run, and what becomes of its result."""

import asyncio
import contextvars
import dataclasses
import enum
import threading
from datetime import date

import pytest
from parts import PATIENCE, Probe, hosting, refused

from tenuto import Tool, ToolInvocation, ToolResult, tool
from tenuto.testing import ScriptedModel, call


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Paint:
    colour: Colour
    mixed: date


async def told_to_model(client, tool, **arguments):
    model = ScriptedModel(call(tool.name, **arguments), "Over.")
    session = await client.create_session(**hosting(tool, model=model))
    assert (await session.run("Go")).final_text == "Over."
    return model.requests[-1].texts("tool")[0], (await session.transcript()).calls[0]


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ("as it is\u2028\0", "as it is\u2028\0"),
        ("half \ud83d", "half \ufffd"),
        ({"é": [1, None]}, '{"é": [1, null]}'),
        (Paint(Colour.RED, date(2020, 1, 2)), '{"colour": "red", "mixed": "2020-01-02"}'),
        (ToolResult("in full"), "in full"),
        (0, "0"),
    ],
    ids=range(6),
)
async def test_a_result_reaches_the_model_as_text(client, result, text):
    told, _ = await told_to_model(client, Tool("give", "", lambda _: result))
    assert told == text


def raising(error):
    def handler(_):
        raise error

    return handler


async def awaiting_what_is_cancelled(_):
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


@pytest.mark.parametrize(
    ("handler", "logged"),
    [
        (raising(KeyError("private")), "KeyError: 'private'"),
        (raising(StopIteration("private")), "StopIteration"),
        (raising(SystemExit("private")), "SystemExit"),
        (lambda _: object(), "cannot be written as JSON"),
        (lambda _: ToolResult("private", tool_telemetry={"x": float("nan")}), "ValueError"),
        (lambda _: ToolResult("private", "maybe"), "result_type"),
        (awaiting_what_is_cancelled, "CancelledError"),
    ],
)
async def test_a_handler_that_fails_fails_its_call_and_the_model_is_not_told_why(client, caplog, handler, logged):
    told, ended = await told_to_model(client, Tool("fail", "", handler))
    assert "private" not in told
    assert ended.error.code == "failure"
    assert logged in caplog.text


async def test_invalid_arguments_go_to_the_model_and_never_to_the_handler(client):
    calls = []

    @tool
    async def book(seats: int, day: date):
        calls.append(seats)

    told, ended = await told_to_model(client, book, seats="two")
    assert 'seats: must be of type integer, not "two"' in told and "day: is required" in told
    assert (calls, ended.error.code) == ([], "failure")


@pytest.mark.parametrize("is_deferred", [False, True])
async def test_a_schema_written_by_hand_is_checked_too(client, is_deferred):
    calls, schema = [], {"type": "object", "properties": {"seats": {"type": "integer"}}}
    told, ended = await told_to_model(
        client, Tool("book", "", None if is_deferred else calls.append, schema), seats="2"
    )
    assert "seats" in told
    assert (calls, ended.error.code) == ([], "invalid_arguments")


async def test_plain_functions_block_neither_the_loop_nor_each_other(client):
    count = 50
    everyone = threading.Barrier(count + 1, timeout=PATIENCE)

    @tool
    def meet():
        return everyone.wait()

    model = ScriptedModel({"tool_calls": [{"name": "meet"}] * count}, "Met.")
    session = await client.create_session(**hosting(meet, model=model))
    message = await session.send("Go")
    await asyncio.to_thread(everyone.wait)
    await session.wait_for_run(message, until_ended=True)
    assert len({call.result for call in (await session.transcript()).calls}) == count


async def test_a_handler_gets_its_call_and_the_context_in_which_its_session_was_opened(client):
    tenant = contextvars.ContextVar("tenant")

    @tool
    def who(invocation: ToolInvocation):
        return f"{tenant.get()} {invocation.call_id} {invocation.attempt}"

    tenant.set("acme")
    told, ended = await told_to_model(client, who)
    assert told == f"acme {ended.call_id} 1"


async def test_a_plain_function_may_return_a_coroutine_which_a_stop_cancels(client):
    slow = Probe("slow", blocks=True)
    session = await client.create_session(**hosting(Tool("slow", "", lambda call: slow.handle(call))))
    calling = asyncio.ensure_future(session.execute("slow"))
    await session.cancel((await slow.started.get()).call_id)
    assert await slow.stopped.get() == "cancelled"
    with refused("cancelled"):
        await calling


async def test_the_latest_opening_supplies_the_handlers_unless_it_is_refused(client):
    def saying(word):
        return hosting(Tool("say", "", lambda _: word))

    session = await client.open_session("shared", **saying("first"))
    for _ in range(20):
        await client.open_session("shared", **saying("latest"))
    with refused("session_exists"):
        await client.create_session(session_id="shared", **saying("refused"))
    assert len(client._link._receivers) == 1

    seen = []
    session.on(lambda event: seen.append(event.type))
    assert (await session.execute("say")).text_result_for_llm == "latest"
    assert seen.count("tool.execution_complete") == 1


async def test_an_opening_that_is_cancelled_leaves_the_session_unattached(client):
    changes = asyncio.Queue()
    client.on_lifecycle("session.created", changes.put_nowait)
    opening = asyncio.ensure_future(client.create_session(session_id="abandoned"))
    await asyncio.sleep(0)
    opening.cancel()
    assert (await changes.get()).session_id == "abandoned"
    while (await client.session("abandoned").status()).state != "parked":
        await asyncio.sleep(0.01)
