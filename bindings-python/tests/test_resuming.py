"""Work that outlasts a client, a runtime or a connection."""

import asyncio
import os
import signal

import pytest
from parts import Probe, hosting, is_running, next_of, over_both_transports, refused

from tenuto import (
    ConnectionLostError,
    PermissionDecisionApproveOnce,
    PermissionNoResult,
    RuntimeConnection,
    SessionInUseError,
    SessionParkedError,
    TenutoClient,
    tool,
)
from tenuto.testing import Harness, ScriptedModel, call


@pytest.fixture
async def orphaned(join):
    """A session whose client died while its tool ran: gives the model, the call and the message."""
    pay, model, doomed = Probe("pay", blocks=True), ScriptedModel(call("pay"), "Over."), await join()
    message = await (await doomed.create_session(**hosting(pay, model=model))).send("Pay")
    invocation = await pay.started.get()
    await doomed.force_stop()
    return model, invocation, message


async def until_parked(handle):
    while (await handle.status()).state != "parked":
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("option", ["continue_pending_work", "keep_lost_calls"])
async def test_scenario_40_a_dead_clients_call_can_be_answered_under_its_old_id(client, orphaned, option):
    (model, lost, message), pay = orphaned, Probe("pay")
    await until_parked(client.session(lost.session_id))
    options = hosting(pay, model=model, **{option: True})
    session = await client.resume_session(lost.session_id, **options)
    assert (await session.answer(lost.request_id, "Paid after all")).success
    assert (await session.wait_for_run(message)).final_text == "Over."
    assert model.requests[-1].texts("tool") == ["Paid after all"]
    assert not pay.calls


async def test_scenario_40_without_continuing_a_dead_clients_call_is_closed_and_new_turns_work(client, orphaned):
    model, lost, message = orphaned
    await until_parked(client.session(lost.session_id))
    session = await client.resume_session(lost.session_id, **hosting(model=model, continue_pending_work=False))
    answered = await session.answer(lost.request_id, "Paid after all")
    assert (answered.success, answered.reason) == (False, "outcome_unknown")
    assert (await session.wait_for_run(message)).outcome == "aborted"
    assert (await session.run("And now?")).final_text == "Over."


@pytest.mark.parametrize("idempotent", [False, True])
async def test_a_call_cut_off_by_a_kill_runs_again_only_if_it_is_idempotent(idempotent):
    before, after = Probe("pay", blocks=True, idempotent=idempotent), Probe("pay", idempotent=idempotent)
    async with Harness(call("pay"), "Over.") as harness:
        message = await (await harness.client.open_session("s", **hosting(before, provider=None))).send("Pay")
        first = await before.started.get()
        await harness.kill_and_restart()
        session = await harness.client.open_session("s", **hosting(after, provider=None))
        assert (await session.wait_for_run(message)).outcome == "completed"
        (ended,) = (await session.transcript()).calls
    if idempotent:
        assert [(it.call_id, it.attempt) for it in after.calls] == [(first.call_id, 2)]
        assert ended.result == "pay done"
    else:
        assert (after.calls, ended.error.code) == ([], "outcome_unknown")


@pytest.mark.parametrize("idempotent", [False, True])
async def test_continuing_explicitly_keeps_a_lost_call_open_unless_it_is_idempotent(idempotent):
    before, after = Probe("pay", blocks=True, idempotent=idempotent), Probe("pay", idempotent=idempotent)
    async with Harness(call("pay"), "Over.") as harness:
        message = await (await harness.client.open_session("s", **hosting(before, provider=None))).send("Pay")
        lost = await before.started.get()
        await harness.kill_and_restart()
        session = await harness.client.resume_session("s", **hosting(after, provider=None, continue_pending_work=True))
        report = await session.wait_for_run(message)
    expected = ("completed", [], 1) if idempotent else ("waiting", [lost.request_id], 0)
    assert (report.outcome, [it.request_id for it in report.requests], len(after.calls)) == expected


async def test_an_open_permission_is_offered_again_after_a_kill():
    pay, offers = Probe("pay"), []

    async def decide(request, invocation):
        offers.append((invocation["request_id"], request.args))
        return PermissionNoResult() if len(offers) == 1 else PermissionDecisionApproveOnce()

    options = {"tools": [pay.tool], "on_permission_request": decide}
    async with Harness(call("pay", cents=5), "Paid.") as harness:
        session = await harness.client.create_session(**options)
        message = await session.send("Pay")
        (request,) = (await session.wait_for_run(message)).requests
        while not offers:
            await harness.client.ping()
        await harness.kill_and_restart()
        session = await harness.client.resume_session(session.session_id, **options)
        assert (await session.wait_for_run(message, until_ended=True)).final_text == "Paid."
        assert len(harness.model.requests) == 2
    assert offers == [(request.request_id, {"cents": 5})] * 2
    assert len(pay.calls) == 1


async def test_a_listener_added_straight_after_a_resume_misses_nothing(client):
    model = ScriptedModel(call("pay"), "Paid.")
    session = await client.create_session(
        **hosting(Probe("pay"), model=model, on_permission_request=None, permissions="inbox")
    )
    await session.wait_for_run(await session.send("Pay"))
    await session.disconnect()

    seen, idle = [], asyncio.Event()
    session = await client.resume_session(session.session_id, **hosting(Probe("pay"), model=model))
    session.on(lambda event: idle.set() if event.type == "session.idle" else seen.append(event.type))
    await idle.wait()
    assert {"permission.completed", "tool.execution_complete", "tenuto.run_ended"} <= set(seen)


async def test_a_deferred_tool_gets_its_result_from_another_runtime():
    @tool(deferred=True, skip_permission=True)
    def survey(question: str):
        raise AssertionError("a deferred tool is never run")

    async with Harness(call("survey", question="Why?"), "Thanks.") as harness:
        session = await harness.client.create_session(tools=[survey])
        message = await session.send("Ask")
        assert (await session.wait_for_run(message)).outcome == "waiting"
        await harness.client.stop()

        async with TenutoClient(base_directory=harness.home) as later:
            (request,) = await later.list_requests()
            assert (request.kind, request.arguments) == ("tool", {"question": "Why?"})
            assert (await later.answer(request, {"because": True})).success
            report = await later.session(session.session_id).wait_for_run(message, until_ended=True)
        assert report.final_text == "Thanks."
        assert harness.model.requests[-1].texts("tool") == ['{"because": true}']


async def test_a_park_fails_the_waiter_and_a_resume_on_the_same_client_goes_on(client, other):
    pay, model = Probe("pay", blocks=True), ScriptedModel(call("pay"), "Over.")
    session = await client.create_session(**hosting(pay, model=model))
    waiting = asyncio.ensure_future(session.run("Pay", idempotency_key="once"))
    await pay.started.get()
    await other.session(session.session_id).park()
    with refused("session_parked", SessionParkedError):
        await waiting
    session = await client.resume_session(session.session_id, **hosting(pay, model=model))
    assert (await session.run("Pay", idempotency_key="once")).final_text == "Over."
    assert len(pay.calls) == 1


async def test_a_second_runtime_is_told_that_the_session_is_in_use(client):
    session = await client.create_session()
    async with TenutoClient() as second:
        with refused("session_in_use", SessionInUseError):
            await second.open_session(session.session_id)


@over_both_transports
async def test_stop_lets_a_running_tool_finish_within_its_grace(client):
    pay = Probe("pay", blocks=True)
    session = await client.create_session(**hosting(pay, model=ScriptedModel(call("pay"), {"hang": True})))
    await session.send("Pay")
    await pay.started.get()
    pid, stopping = client.pid, asyncio.ensure_future(client.stop(grace=60))
    await client.ping()
    pay.released.set()
    await stopping
    assert not is_running(pid)

    await client.start()
    handle = client.session(session.session_id)
    assert [call.result for call in (await handle.transcript()).calls] == ["pay done"]
    assert (await handle.status()).state == "parked"


async def test_stop_cancels_a_tool_that_outlasts_its_grace_and_waits_for_its_clean_up(client):
    pay = Probe("pay", blocks=True)
    session = await client.create_session(**hosting(pay, model=ScriptedModel(call("pay"))))
    await session.send("Pay")
    request_id = (await pay.started.get()).request_id
    await client.stop(grace=0.05)
    assert pay.stopped.qsize() == 1
    with refused("connection_lost"):
        await client.ping()
    await client.start()
    assert [request.request_id for request in await client.list_requests()] == [request_id]


@over_both_transports
async def test_when_the_runtime_dies_every_waiter_gets_the_end_of_its_stderr(transport, tmp_path):
    wrapper = tmp_path / "runtime"
    wrapper.write_text('#!/bin/sh\necho "famous last words" >&2\nexec "$TENUTO_BIN" "$@"\n')
    wrapper.chmod(0o755)
    pay, model = Probe("pay", blocks=True), ScriptedModel(call("pay"), "Over.")
    async with TenutoClient(connection=getattr(RuntimeConnection, f"for_{transport}")(path=wrapper)) as client:
        session = await client.create_session(**hosting(pay, model=model))
        waits = [session.send_and_wait("Pay"), next_of(session.events(), "session.idle"), session.stream("Hi").result()]
        waiting = asyncio.gather(*waits, return_exceptions=True)
        await pay.started.get()
        os.kill(client.pid, signal.SIGKILL)
        for error in [*await waiting, *await asyncio.gather(session.status(), return_exceptions=True)]:
            assert isinstance(error, ConnectionLostError) and "famous last words" in str(error)
        assert await pay.stopped.get() == "connection_lost"

        await client.start()
        await client.resume_session(session.session_id, **hosting(pay, model=model))
        assert len(pay.calls) == 1


async def test_a_dropped_connection_catches_up_with_no_gap_or_repeat(client, proxy, join):
    pay, model = Probe("pay", blocks=True), ScriptedModel(call("pay"), "Paid.")
    host = await client.create_session(**hosting(pay, model=model))
    remote = await (await join(proxy.address)).resume_session(host.session_id, provider=model.provider)
    stream = remote.stream("Pay")
    message = await stream.message_id()
    await pay.started.get()

    proxy.accepting.clear()
    await proxy.cut()
    pay.released.set()
    await host.wait_for_run(message, until_ended=True)
    proxy.accepting.set()

    positions = [event.seq async for event in stream if event.seq]
    assert positions == list(range(positions[0], positions[-1] + 1))
    assert (await stream.result()).final_text == "Paid."


async def test_a_handler_keeps_running_through_a_dropped_connection(proxy, join):
    pay = Probe("pay", blocks=True)
    remote = await join(proxy.address)
    session = await remote.create_session(**hosting(pay, model=ScriptedModel(call("pay"), "Paid.")))
    waiting = asyncio.ensure_future(session.run("Pay"))
    await pay.started.get()
    await proxy.cut()
    await remote.ping()
    pay.released.set()
    assert (await waiting).final_text == "Paid."
    assert [call.result for call in (await session.transcript()).calls] == ["pay done"]
    assert len(pay.calls) == 1


async def test_a_resume_without_the_sessions_provider_logs_why_its_runs_wait(client, caplog):
    first = await client.create_session(session_id="trip", provider=ScriptedModel().provider)
    await first.disconnect()
    session = await client.resume_session("trip")
    assert (await session.wait_for_run(await session.send("Hello"))).stall.needs == "provider"
    assert "Session trip: " in caplog.text and "Resume it with that provider" in caplog.text
