"""One host of `bench.hosts`. Usage: python -m bench.hosts_worker MODEL_URL LEDGER [ADDRESS TOKEN]

Each line of its input names a session to start. It prints `NAME sent` or `NAME failed` for each.
"""

import asyncio
import random
import sys

from tenuto import Host, RuntimeConnection, SessionOptions, TenutoClient, TenutoError, ToolInvocation, tool

MODEL_URL, LEDGER, *NODE = sys.argv[1:]


async def take_effect(invocation: ToolInvocation) -> str:
    """It takes a while, so that kills land both before its effect and after."""
    await asyncio.sleep(random.uniform(0, 0.1))
    with open(LEDGER, "a") as ledger:
        ledger.write(f"{invocation.tool_name} {invocation.session_id} {invocation.call_id}\n")
    await asyncio.sleep(random.uniform(0, 0.1))
    return "Done."


@tool(skip_permission=True)
async def restock(invocation: ToolInvocation) -> str:
    """Has its effect each time that it runs."""
    return await take_effect(invocation)


@tool(idempotent=True)
async def refund(invocation: ToolInvocation) -> str:
    """Has its effect once for each call id."""
    return await take_effect(invocation)


def options(session_id: str, labels: dict[str, str]) -> SessionOptions:
    return {"model": "mock", "provider": {"base_url": MODEL_URL}, "tools": [restock, refund], "permissions": "inbox"}


async def start(host: Host, name: str) -> None:
    try:
        await host.send(name, "Take this order back.", idempotency_key=name)
        print(name, "sent", flush=True)
    except TenutoError:
        print(name, "failed", flush=True)


async def main() -> None:
    connection = RuntimeConnection.for_uri(NODE[0], connection_token=NODE[1]) if NODE else None
    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async with (
        TenutoClient(connection=connection) as client,
        client.host({"app": "shop"}, options) as host,
        asyncio.TaskGroup() as sends,
    ):
        print(client.pid or 0, flush=True)
        async for line in lines:
            sends.create_task(start(host, line.decode().strip()))


if __name__ == "__main__":
    asyncio.run(main())
