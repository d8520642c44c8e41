"""One process asks for an approval and is killed. A second approves. A third finishes the run.

Run it with no argument to see all three, or give `ask`, `approve` and `finish` in turn, as far apart as you like.
"""

import asyncio
import os
import subprocess
import sys
import tempfile

from tenuto import PermissionDecisionApproveOnce, TenutoClient, TenutoSession, ToolInvocation, tool
from tenuto.testing import ScriptedModel, call


@tool
async def refund(order: int, invocation: ToolInvocation) -> str:
    """Pays an order's price back."""
    print(f"Refunding order {order}, with the idempotency key {invocation.call_id}")
    return "Refunded"


async def open_ticket(client: TenutoClient) -> TenutoSession:
    model = ScriptedModel(call("refund", order=42), "Order 42 has been refunded.")
    return await client.open_session("ticket-7", tools=[refund], permissions="inbox", provider=model.provider)


async def request_refund(session: TenutoSession) -> str:
    """The key makes this safe to repeat: every process gets the id of the same message."""
    return await session.send("Please refund order 42.", idempotency_key="refund-42")


async def ask() -> None:
    client = TenutoClient()
    session = await open_ticket(client)
    report = await session.wait_for_run(await request_refund(session))
    print(f"The run is {report.outcome}. Killing the runtime.")
    await client.force_stop()


async def approve() -> None:
    async with TenutoClient() as client:
        for request in await client.list_requests():
            answered = await client.answer(request, PermissionDecisionApproveOnce(), by="support desk")
            print(f"Approved {request.tool_name}({request.arguments}): {answered.success}")


async def finish() -> None:
    async with TenutoClient() as client:
        session = await open_ticket(client)
        report = await session.wait_for_run(await request_refund(session))
        print(report.final_text or f"The run is {report.outcome}.")


STEPS = {"ask": ask, "approve": approve, "finish": finish}

if len(sys.argv) > 1:
    asyncio.run(STEPS[sys.argv[1]]())
else:
    with tempfile.TemporaryDirectory() as home:
        for step in STEPS:
            subprocess.run([sys.executable, __file__, step], env={**os.environ, "TENUTO_HOME": home}, check=True)
