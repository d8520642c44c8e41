"""What the tests build their cases from."""

import asyncio
import contextlib
import json
import sys
import time
from pathlib import Path

import pytest

from tenuto import PermissionHandler, TenutoError, Tool
from tenuto.testing import ScriptedModel

ROOT = Path(__file__).parents[2]
MCP_SERVERS = {"test": {"command": sys.executable, "args": [Path(__file__).parent / "programs" / "mcp_server.py"]}}
# Seconds after which a wait counts as a hang. No test that passes depends on it.
PATIENCE = 30

over_both_transports = pytest.mark.parametrize("transport", ["stdio", "tcp"])


class Probe:
    """A tool that records its calls and their stops. One that `blocks` runs until it is released or stopped."""

    def __init__(self, name, *, blocks=False, **options):
        self.tool = Tool(name, "A probe.", self.handle, {"type": "object"}, **options)
        self.calls, self.started, self.stopped = [], asyncio.Queue(), asyncio.Queue()
        self.released = asyncio.Event()
        self._blocks = blocks

    async def handle(self, call):
        self.calls.append(call)
        self.started.put_nowait(call)
        try:
            if self._blocks:
                await self.released.wait()
        except asyncio.CancelledError:
            self.stopped.put_nowait(call.stop.reason)
            raise
        return f"{call.tool_name} done"


def hosting(*tools, model=None, **options):
    """The options of a session that has these tools or probes, and approves every call."""
    return {
        "tools": [it.tool if isinstance(it, Probe) else it for it in tools],
        "on_permission_request": PermissionHandler.approve_all,
        "provider": (model or ScriptedModel()).provider,
        **options,
    }


@contextlib.contextmanager
def refused(code, kind=TenutoError):
    with pytest.raises(kind) as caught:
        yield caught
    assert caught.value.code == code, caught.value


async def next_of(events, kind):
    async for event in events:
        if event.type == kind:
            return event
    raise AssertionError(f"the events ended with no {kind}")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def eventually(probe):
    """Returns the first true value of `probe()`. It is for changes that no event announces."""
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


class Proxy:
    """Stands between a client and a runtime, and can hold, change or cut what the runtime sends."""

    def __init__(self, port):
        self.port, self.address = port, None
        self.rewrite = lambda message: [message]
        self.flowing, self.accepting = asyncio.Event(), asyncio.Event()
        self.flowing.set()
        self.accepting.set()
        self._connections = set()

    async def serve(self, reader, writer):
        self._connections.add(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(asyncio.CancelledError, OSError, EOFError):
            await self.accepting.wait()
            runtime_reader, runtime_writer = await asyncio.open_connection("127.0.0.1", self.port)
            upward = asyncio.ensure_future(self._copy(reader, runtime_writer))
            try:
                await self._relay(runtime_reader, writer)
            finally:
                upward.cancel()
                runtime_writer.close()

    async def cut(self):
        connections, self._connections = self._connections, set()
        for connection in connections:
            connection.cancel()
        await asyncio.gather(*connections)

    async def _copy(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def _relay(self, reader, writer):
        while True:
            header = await reader.readuntil(b"\r\n\r\n")
            message = json.loads(await reader.readexactly(int(header.split()[1])))
            await self.flowing.wait()
            for body in (json.dumps(it).encode() for it in self.rewrite(message)):
                writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
