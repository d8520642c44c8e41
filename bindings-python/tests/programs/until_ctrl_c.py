"""Runs a tool that never ends, in the style that its argument names."""

import asyncio
import sys

from tenuto import BlockingClient, TenutoClient, tool


@tool(skip_permission=True)
async def endless():
    try:
        print(client.pid)
        await asyncio.sleep(600)
    finally:
        print("cleaned up")


script = [{"tool_calls": [{"name": "endless"}]}, {"text": "Still here."}]
options = {"session_id": "interrupted", "tools": [endless], "provider": {"type": "scripted", "script": script}}


async def with_blocks():
    async with client, await client.create_session(**options) as session:
        await session.send_and_wait("Go")


async def try_finally():
    try:
        async for _ in (await client.create_session(**options)).stream("Go"):
            pass
    finally:
        await client.stop()


async def no_stop():
    await (await client.create_session(**options)).send("Go")
    await asyncio.sleep(600)


def blocking():
    with client:
        client.create_session(**options).send("Go")
        sys.stdin.read()


def notebook():
    session = client.create_session(**options)
    try:
        session.run("Go")
    except KeyboardInterrupt:
        print(session.run("Are you there?").final_text)
        raise


style = globals()[sys.argv[1]]
client = BlockingClient() if style in (blocking, notebook) else TenutoClient()
style() if isinstance(client, BlockingClient) else asyncio.run(style())
