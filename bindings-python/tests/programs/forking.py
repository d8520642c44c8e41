"""Uses clients on both sides of a fork."""

import asyncio
import os
import sys
import warnings

from tenuto import BlockingClient, ForkedError, TenutoClient

warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)

blocking, unstarted, client = BlockingClient(), BlockingClient(), TenutoClient()
blocking_session = blocking.create_session()
loop = asyncio.new_event_loop()
session = loop.run_until_complete(client.create_session())

if not (child := os.fork()):
    for use in (
        blocking.ping,
        blocking_session.status,
        lambda: asyncio.run(client.ping()),
        lambda: asyncio.run(session.send("Hi")),
    ):
        try:
            use()
        except ForkedError as error:
            print(error.code)
    blocking.stop()
    asyncio.run(client.stop())
    print("child", unstarted.create_session().status().state)
    warnings.simplefilter("ignore", ResourceWarning)
    sys.exit()

print("exit", os.waitpid(child, 0)[1])
print("parent", blocking_session.status().state, loop.run_until_complete(session.status()).state)
loop.run_until_complete(client.stop())
loop.close()
