"""Interrupting, cancelling and direct calls."""

import asyncio
import threading

import pytest
from parts import PATIENCE, Probe, hosting, next_of, refused

from tenuto import SessionBusyError, StoppedError, TimedOutError, ToolInvocation, ToolSet, tool
from tenuto.testing import ScriptedModel, call


async def test_scenario_1_an_interrupt_cancels_a_running_read(client):
    snapshot = Probe("snapshot", blocks=True, effect="read")
    session = await client.create_session(**hosting(snapshot))
    calling = asyncio.ensure_future(session.execute("snapshot"))
    await snapshot.started.get()
    await session.interrupt()
    with refused("user_aborted", StoppedError) as caught:
        await calling
    assert await snapshot.stopped.get() == "user_aborted"
    assert caught.value.details["cleanup"] == "done"


@pytest.mark.parametrize(("name", "effect"), [("click", None), ("scroll_to", "write")])
async def test_scenario_2_and_3_a_write_after_an_interrupt_is_refused_unseen(client, name, effect):
    probe = Probe(name, effect=effect)
    session = await client.create_session(**hosting(probe))
    await session.interrupt()
    with refused("user_aborted"):
        await session.execute(name, {"try": 1})
    await session.execute(name, {"try": 2})
    assert [call.arguments for call in probe.calls] == [{"try": 2}]


async def test_scenario_4_reads_pass_the_marker_and_a_transient_tool_does_not(client):
    snapshot, hover = Probe("snapshot", effect="read"), Probe("hover", effect="transient")
    session = await client.create_session(**hosting(snapshot, hover))
    await session.interrupt()
    for _ in range(2):
        assert (await session.execute("snapshot")).text_result_for_llm == "snapshot done"
    with refused("user_aborted"):
        await session.execute("hover")
    assert not hover.calls


async def test_scenario_5_the_marker_does_not_expire(client):
    click = Probe("click")
    session = await client.create_session(**hosting(click))
    await session.interrupt()
    await asyncio.sleep(2)
    with refused("user_aborted"):
        await session.execute("click")
    assert not click.calls


async def test_scenario_6_another_connection_cancels_a_built_in_wait(client, other):
    session = await client.create_session(available_tools=ToolSet().add_builtin("wait"))
    events = session.events()
    waiting = asyncio.ensure_future(session.execute("wait", {"duration_ms": 60_000}, tool_call_id="nap"))
    await next_of(events, "tenuto.wait_started")
    assert await other.cancel("nap") is True
    with refused("cancelled", StoppedError):
        await asyncio.wait_for(waiting, PATIENCE)


async def test_a_session_has_no_built_in_tool_unless_it_asks(client):
    model = ScriptedModel("Hello.")
    session = await client.open_session("plain", provider=model.provider)
    await session.run("Hi")
    assert model.requests[0].tools == {}
    with refused("unknown_tool"):
        await session.execute("wait", {"duration_ms": 0})


async def test_opening_a_session_keeps_its_stored_tool_filter(client):
    model, tools = ScriptedModel("Hello."), [Probe("allowed"), Probe("hidden")]
    await (await client.open_session("narrow", available_tools=["allowed"])).disconnect()
    await (await client.open_session("narrow", **hosting(*tools, model=model))).run("Hi")
    assert list(model.requests[0].tools) == ["allowed"]


async def test_scenario_7_another_connection_cancels_a_hosted_call(client, other):
    slow = Probe("slow", blocks=True)
    session = await client.create_session(**hosting(slow))
    calling = asyncio.ensure_future(session.execute("slow"))
    assert await other.cancel((await slow.started.get()).call_id)
    assert await slow.stopped.get() == "cancelled"
    with refused("cancelled"):
        await calling


async def test_scenario_8_a_cancel_that_overtakes_a_stalled_dispatch_leaves_no_handler_running(client, proxy, join):
    slow = Probe("slow", blocks=True, skip_permission=True)
    host = await (await join(proxy.address)).create_session(**hosting(slow))
    session = await client.resume_session(host.session_id)
    events = session.events()
    proxy.flowing.clear()
    calling = asyncio.ensure_future(session.execute("slow", tool_call_id="stalled"))
    await next_of(events, "tool.execution_start")
    assert await client.cancel("stalled")
    proxy.flowing.set()
    with refused("cancelled"):
        await calling
    await host.status()
    assert [await slow.stopped.get() for _ in slow.calls] in ([], ["cancelled"])


async def test_scenario_9_cancelling_an_unknown_call_says_so(client):
    session = await client.create_session()
    assert await client.cancel("nothing") is False
    assert await session.cancel("nothing") is False


async def test_scenario_10_a_second_direct_call_is_busy_and_the_first_can_still_be_cancelled(client):
    slow = Probe("slow", blocks=True)
    session = await client.create_session(**hosting(slow))
    first = asyncio.ensure_future(session.execute("slow", tool_call_id="first"))
    await slow.started.get()
    with refused("session_busy", SessionBusyError):
        await session.execute("slow")
    assert await session.cancel("first")
    with refused("cancelled"):
        await first
    assert len(slow.calls) == 1


async def test_cancelling_the_caller_cancels_a_direct_call(client):
    slow = Probe("slow", blocks=True)
    session = await client.create_session(**hosting(slow))
    calling = asyncio.ensure_future(session.execute("slow"))
    await slow.started.get()
    calling.cancel()
    assert await slow.stopped.get() == "cancelled"


@pytest.mark.parametrize(("tool_timeout", "call_timeout"), [(0.5, None), (None, 0.5)])
async def test_a_deadline_ends_a_call(client, tool_timeout, call_timeout):
    slow = Probe("slow", blocks=True, timeout=tool_timeout)
    session = await client.create_session(**hosting(slow))
    with refused("timeout", TimedOutError):
        await session.execute("slow", timeout=call_timeout)
    assert [await slow.stopped.get() for _ in slow.calls] in ([], ["timeout"])


@pytest.mark.parametrize(
    ("stop", "reason"),
    [
        ("interrupt", "user_aborted"),
        ("abort", "aborted"),
        ("suspend", "suspended"),
        ("park", "session_parked"),
        ("disconnect", "session_parked"),
    ],
)
async def test_every_stop_reaches_both_kinds_of_handler(client, stop, reason):
    slow, entered, reasons = Probe("slow", blocks=True), threading.Event(), asyncio.Queue()
    loop = asyncio.get_running_loop()

    @tool
    def plain(invocation: ToolInvocation):
        entered.set()
        invocation.stop.wait(PATIENCE)
        loop.call_soon_threadsafe(reasons.put_nowait, invocation.stop.reason)

    model = ScriptedModel({"tool_calls": [{"name": "slow"}, {"name": "plain"}]}, "Stopped.")
    session = await client.create_session(**hosting(slow, plain, model=model))
    await session.send("Go")
    await slow.started.get()
    await asyncio.to_thread(entered.wait, PATIENCE)
    await getattr(session, stop)()
    assert (await slow.stopped.get(), await reasons.get()) == (reason, reason)


async def test_a_failed_clean_up_is_reported(client):
    entered = asyncio.Event()

    @tool
    async def migrate():
        try:
            entered.set()
            await asyncio.Event().wait()
        finally:
            raise OSError("no rollback")

    session = await client.create_session(**hosting(migrate, model=ScriptedModel(call("migrate"))))
    events = session.events()
    await session.send("Go")
    await entered.wait()
    await session.abort()
    ended = (await next_of(events, "tenuto.cleanup_ended")).data
    assert (ended.outcome, ended.error) == ("failed", "OSError: no rollback")
