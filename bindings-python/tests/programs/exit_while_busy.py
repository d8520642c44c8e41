"""Prints its runtime's pid, and leaves in the way that its argument names, with calls of every kind pending."""

import asyncio
import os
import sys
import threading
import time

from tenuto import BlockingClient, RuntimeConnection, TenutoClient, tool

way, transport = sys.argv[1:]
connection = getattr(RuntimeConnection, f"for_{transport}")()
entered = threading.Semaphore(0)


@tool(skip_permission=True)
def blocked():
    entered.release()
    time.sleep(600)


@tool(skip_permission=True)
async def suspended():
    entered.release()
    await asyncio.sleep(600)


calling = {"type": "scripted", "script": [{"tool_calls": [{"name": "blocked"}, {"name": "suspended"}]}]}
talking = {"type": "scripted", "script": [{"text": "word " * 100, "hang": True}]}


async def get_busy():
    client = TenutoClient(connection=connection)
    session = await client.create_session(tools=[blocked, suspended], provider=calling)
    talker = await client.create_session(provider=talking, streaming=True, on_event=lambda event: None)
    pending = [asyncio.ensure_future(it) for it in (session.run("Go"), anext(client.watch("now")))]
    for _ in range(2):
        await asyncio.to_thread(entered.acquire)
    await anext(talker.stream("Talk"))
    pending += [asyncio.ensure_future(client.ping()) for _ in range(20)]
    await asyncio.sleep(0)
    print(client.pid, flush=True)
    if way == "sys.exit":
        sys.exit()
    if way == "os._exit":
        os._exit(0)
    return pending


if way == "blocking":
    client = BlockingClient(connection=connection)
    client.create_session(tools=[blocked, suspended], provider=calling).send("Go")
    entered.acquire()
    entered.acquire()
    next(client.create_session(provider=talking, streaming=True).stream("Talk"))
    print(client.pid)
elif way == "abandoned loop":
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    pending = loop.run_until_complete(get_busy())
else:
    asyncio.run(get_busy())
