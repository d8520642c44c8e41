import asyncio

import pytest
from parts import Probe, hosting, next_of, over_both_transports

from tenuto import PermissionDecisionApproveOnce, PermissionDecisionReject, StoppedError, TenutoClient, Tool
from tenuto.testing import ScriptedModel, call

pytestmark = over_both_transports


async def test_scenario_11_suspending_after_a_turn_returns(client):
    session = await client.create_session(provider=ScriptedModel("Hello.").provider)
    await session.send_and_wait("Hi")
    assert await session.rpc.suspend() is None
    assert (await session.status()).state == "idle"


async def test_scenario_12_a_new_client_carries_a_suspended_conversation_on(client, transport, join):
    model = ScriptedModel("Noted.", "It was marmalade.")
    session = await client.create_session(provider=model.provider)
    await session.send_and_wait("The word is marmalade.")
    await session.rpc.suspend()
    await session.disconnect()

    async with await join() if transport == "tcp" else TenutoClient() as second:
        resumed = await second.resume_session(session.session_id, provider=model.provider)
        assert (await resumed.send_and_wait("What was the word?")).data.content == "It was marmalade."
    assert model.requests[-1].texts("user") == ["The word is marmalade.", "What was the word?"]


async def test_scenario_13_suspending_does_not_wait_for_a_permission_and_the_tool_never_runs(client):
    pay, asked, cancelled = Probe("pay"), asyncio.Event(), asyncio.Event()

    async def approve_too_late(request, invocation):
        asked.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            cancelled.set()
        return PermissionDecisionApproveOnce()

    options = hosting(pay, model=ScriptedModel(call("pay"), "Next."), on_permission_request=approve_too_late)
    session = await client.create_session(**options)
    message = await session.send("Pay")
    await asked.wait()
    await session.rpc.suspend()
    await cancelled.wait()
    assert (await session.wait_for_run(message)).outcome == "suspended"
    assert (await session.run("Go on")).final_text == "Next."
    assert not pay.calls


async def test_scenario_14_suspending_does_not_wait_for_a_tool_and_its_late_result_is_harmless(client):
    entered, released, returned = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def stubborn(invocation):
        entered.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await released.wait()
        returned.set()
        return "too late"

    model = ScriptedModel(call("stubborn", value="beta"), "Next.")
    session = await client.create_session(**hosting(Tool("stubborn", "", stubborn), model=model))
    events = session.events()
    await session.send("Go")
    request = (await next_of(events, "external_tool.requested")).data
    assert request.request_id and request.arguments == {"value": "beta"}
    await entered.wait()
    await session.rpc.suspend()
    released.set()
    await returned.wait()

    assert (await session.run("Go on")).final_text == "Next."
    assert [call.error.code for call in (await session.transcript()).calls] == ["suspended"]
    assert "too late" not in str(model.requests[-1].body)


async def test_send_and_wait_raises_when_its_run_is_suspended(client):
    async def suspend(request, invocation):
        await session.rpc.suspend()

    options = hosting(Probe("pay"), model=ScriptedModel(call("pay")), on_permission_request=suspend)
    session = await client.create_session(**options)
    with pytest.raises(StoppedError, match="suspended"):
        await session.send_and_wait("Pay")


async def test_a_result_names_the_refusal_that_ended_its_run(client):
    options = hosting(Probe("pay"), model=ScriptedModel(call("pay")))
    options["on_permission_request"] = lambda request, invocation: PermissionDecisionReject()
    session = await client.create_session(**options)
    assert (await session.run("Pay")).refusal.tool_name == "pay"
