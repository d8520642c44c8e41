import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from parts import PATIENCE, Proxy

import tenuto
from tenuto import RuntimeConnection, TenutoClient


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test, and no program that one starts, sees the caller's state, configuration or endpoint."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_", "COPILOT_", "TENUTO_")) and name != "TENUTO_BIN":
            monkeypatch.delenv(name)
    monkeypatch.setenv("TENUTO_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(tenuto.__file__).parents[1]))
    yield tmp_path / "home"
    shutil.rmtree(tmp_path / "home", ignore_errors=True)


@pytest.fixture
def transport():
    return "tcp"


@pytest.fixture
async def client(transport):
    async with TenutoClient(connection=getattr(RuntimeConnection, f"for_{transport}")()) as client:
        yield client


@pytest.fixture
async def join(client):
    """Connects one more client to the runtime of `client`."""
    async with contextlib.AsyncExitStack() as stack:

        async def join(address=None, **options):
            connection = RuntimeConnection.for_uri(address or client.address, connection_token=client.token)
            return await stack.enter_async_context(TenutoClient(connection=connection, **options))

        yield join


@pytest.fixture
async def other(join):
    return await join(name="other")


@pytest.fixture
async def proxy(client):
    proxy = Proxy(client.runtime_port)
    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as server:
        proxy.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield proxy
        await proxy.cut()


@pytest.fixture
def start(tmp_path):
    """Starts Python with these arguments, and kills it at the test's end if it is still there."""
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = subprocess.Popen([sys.executable, "-u", *map(str, arguments)], text=True, cwd=tmp_path, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def run(start):
    """Runs Python to a clean end, and gives what it printed."""

    def run(*arguments):
        process = start("-W", "error", *arguments)
        output, errors = process.communicate(timeout=PATIENCE)
        assert (process.returncode, errors) == (0, "")
        return output

    return run
