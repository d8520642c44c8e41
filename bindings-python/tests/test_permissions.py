"""Permission handlers, the inbox and the feed."""

import pytest
from parts import Probe, hosting

from tenuto import PermissionDecisionApproveOnce, PermissionDecisionReject, PermissionNoResult
from tenuto.testing import ScriptedModel, call


@pytest.fixture
def pay():
    return Probe("pay")


@pytest.fixture
def model():
    return ScriptedModel(call("pay", cents=900), "Over.")


async def never_returns_a_decision(request, invocation):
    pass


@pytest.mark.parametrize(
    "handler",
    [
        None,
        lambda *_: 1 / 0,
        lambda *_: True,
        lambda *_: {"kind": "approve-once"},
        lambda *_: PermissionDecisionApproveOnce,
        lambda *_: PermissionDecisionApproveOnce(arguments={"cents": object()}),
        lambda *_: exit(1),
        lambda: PermissionDecisionApproveOnce(),
        never_returns_a_decision,
    ],
)
async def test_anything_but_an_approval_denies(client, pay, model, handler):
    session = await client.create_session(**hosting(pay, model=model, on_permission_request=handler))
    await session.run("Pay")
    assert [call.error.code for call in (await session.transcript()).calls] == ["denied"]
    assert not pay.calls


async def test_feedback_reaches_the_model(client, pay, model):
    def refuse(request, invocation):
        return PermissionDecisionReject(f"{request.args['cents']} is too much for {request.tool_name}")

    session = await client.create_session(**hosting(pay, model=model, on_permission_request=refuse))
    assert (await session.run("Pay")).final_text == "Over."
    assert "900 is too much for pay" in model.requests[-1].texts("tool")[0]


async def test_an_approval_can_edit_the_arguments(client, pay, model):
    edit = PermissionDecisionApproveOnce(arguments={"cents": 9})
    await (await client.create_session(**hosting(pay, model=model, on_permission_request=lambda *_: edit))).run("Pay")
    assert [call.arguments for call in pay.calls] == [{"cents": 9}]


async def test_the_first_answer_in_the_inbox_wins_and_the_feed_tells_of_it(client, other, pay, model):
    options = hosting(pay, model=model, on_permission_request=lambda *_: PermissionNoResult())
    session = await client.create_session(**options)
    feed = other.watch()
    await session.send("Pay")
    opened = await anext(feed)
    assert await other.list_requests() == await session.list_requests() == [opened.request]

    assert (
        await other.answer(opened.request, PermissionDecisionApproveOnce(arguments={"cents": 1}), by="desk")
    ).success
    late = await client.answer(opened.request, PermissionDecisionReject())
    assert (late.success, late.reason, late.decided_by.name) == (False, "already_answered", "desk")

    rest = []
    async for entry in client.watch(opened.cursor):
        rest.append(entry)
        if entry.kind == "run_ended":
            break
    assert (rest[0].kind, rest[-1].final_text) == ("request_settled", "Over.")
    assert [call.arguments for call in pay.calls] == [{"cents": 1}]
