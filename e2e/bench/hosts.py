"""Sessions on hosts and nodes that keep being killed, with a provider that fails one call in five.

Usage: python -m bench.hosts [--sessions 1000] [--kills 100] [--hosts 3] [--nodes 2] [--sqlite]

With `--nodes 0`, each host has a sidecar. Each run calls a tool that is not safe to repeat, waits for an approval,
calls one that is, and answers. The benchmark plays the customers, who send again until they are acknowledged, and the
approver. It resumes nothing. It fails unless every run completes and no tool's effect repeats.
"""

import argparse
import asyncio
import contextlib
import os
import random
import signal
import socket
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import TOKEN, Launcher, MockModel, Postgres, Reply, calls
from support.model import Request
from support.runtime import EXECUTABLE
from tenuto import OpenRequest, PermissionDecisionApproveOnce, RuntimeConnection, TenutoClient, TenutoError

from .measuring import now

LEASE_SECONDS = 3
# Seconds in which some run must end, once the kills are over.
LONGEST_SILENCE = 120
FAILURES = [429, 500, 503, 529]


class Provider:
    def __init__(self) -> None:
        self.calls = self.failures = 0

    def __call__(self, request: Request) -> Reply:
        self.calls += 1
        if random.random() < 0.2:
            self.failures += 1
            return Reply("Not now.", status=random.choice(FAILURES))
        return [calls("restock"), calls("refund"), Reply("It is refunded.")][len(request.texts("tool"))]


class Node:
    """It comes back at the same address."""

    def __init__(self, launch: Launcher) -> None:
        with socket.create_server(("127.0.0.1", 0)) as vacant:
            self.port = vacant.getsockname()[1]
        self.address, self._launch = f"127.0.0.1:{self.port}", launch

    async def start(self) -> None:
        self._runtime = self._launch.spawn("serve", "--http", "0", "--port", str(self.port), TENUTO_TOKEN=TOKEN)
        await asyncio.to_thread(self._runtime.read_port)

    async def kill(self) -> None:
        await asyncio.to_thread(self._runtime.kill)


class Worker:
    def __init__(self, arguments: list[str], env: dict[str, str], unsent: asyncio.Queue[str]) -> None:
        self._arguments, self._env, self._unsent = arguments, env, unsent
        self._unacknowledged: set[str] = set()
        self.is_up = False

    async def start(self) -> None:
        pipe = asyncio.subprocess.PIPE
        command = [sys.executable, "-m", "bench.hosts_worker", *self._arguments]
        self._process = await asyncio.create_subprocess_exec(*command, env=self._env, stdin=pipe, stdout=pipe)
        self._sidecar = int(await self._process.stdout.readline())
        self._reader = asyncio.create_task(self._read())
        self.is_up = True

    def send(self, name: str) -> None:
        self._unacknowledged.add(name)
        self._process.stdin.write(f"{name}\n".encode())

    async def kill(self) -> None:
        if not self.is_up:
            return
        self.is_up = False
        # A sidecar that outlives its worker parks its sessions, and one that is killed too cannot.
        if self._sidecar and random.random() < 0.5:
            os.kill(self._sidecar, signal.SIGKILL)
        self._process.kill()
        await self._process.wait()
        await self._reader
        while self._unacknowledged:
            self._unsent.put_nowait(self._unacknowledged.pop())

    async def _read(self) -> None:
        async for line in self._process.stdout:
            name, verdict = line.decode().split()
            self._unacknowledged.remove(name)
            if verdict == "failed":
                asyncio.get_running_loop().call_later(0.2, self._unsent.put_nowait, name)


async def play_customers(unsent: asyncio.Queue[str], workers: list[Worker]) -> None:
    while True:
        name = await unsent.get()
        while not (live := [worker for worker in workers if worker.is_up]):
            await asyncio.sleep(0.05)
        random.choice(live).send(name)


async def approve(client: TenutoClient, request: OpenRequest) -> None:
    while True:
        with contextlib.suppress(TenutoError):
            await client.answer(request, PermissionDecisionApproveOnce())
            return
        await asyncio.sleep(0.2)


async def play_approver(client: TenutoClient, tasks: asyncio.TaskGroup, ends: asyncio.Queue, seen: Counter) -> None:
    async for entry in client.watch():
        seen[entry.kind] += 1
        if entry.request and entry.request.kind == "permission":
            tasks.create_task(approve(client, entry.request))
        elif entry.kind == "run_ended":
            ends.put_nowait(entry)


async def check_effects(client: TenutoClient, ledger: Path, names: list[str]) -> tuple[int, int]:
    """Returns how many calls were of unknown outcome, and how many ran again under their key."""
    lines = [tuple(line.split()) for line in ledger.read_text().splitlines()]
    runs = Counter((tool, name) for tool, name, _ in lines)
    keys = Counter((tool, name) for tool, name, _ in set(lines))
    unknown = 0
    for name in names:
        restock, refund = (await client.session(name).transcript()).calls
        assert refund.result == "Done." and keys["refund", name] == 1, f"{name} was not refunded once: {refund}"
        if restock.error:
            unknown += 1
            assert restock.error.code == "outcome_unknown", f"{name}: {restock}"
        assert runs["restock", name] in ([0, 1] if restock.error else [1]), f"{name} was not restocked once"
    return unknown, len(lines) - len(set(lines))


async def run(sizes: argparse.Namespace, launch: Launcher, model: MockModel) -> None:
    ledger, unsent, ends, seen = launch.folder / "ledger", asyncio.Queue(), asyncio.Queue(), Counter()
    names = [f"order-{number}" for number in range(sizes.sessions)]
    nodes = [Node(launch) for _ in range(sizes.nodes)]
    path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
    env = launch.env(TENUTO_BIN=EXECUTABLE, PYTHONPATH=path)
    places = [[nodes[number % len(nodes)].address, TOKEN] if nodes else [] for number in range(sizes.hosts)]
    workers = [Worker([model.url, str(ledger), *place], env, unsent) for place in places]
    if nodes:
        client = TenutoClient(connection=RuntimeConnection.for_uri(nodes[0].address, connection_token=TOKEN))
    else:
        client = TenutoClient(connection=RuntimeConnection.for_stdio(path=EXECUTABLE), env=env)

    async with contextlib.AsyncExitStack() as stack:
        for process in [*nodes, *workers]:
            await process.start()
            stack.push_async_callback(process.kill)
        await stack.enter_async_context(client)
        async with asyncio.TaskGroup() as tasks:
            players = [play_customers(unsent, workers), play_approver(client, tasks, ends, seen)]
            playing = [tasks.create_task(player) for player in players]
            began = now()
            for number in range(sizes.kills):
                for name in names[number :: sizes.kills]:
                    unsent.put_nowait(name)
                await asyncio.sleep(random.uniform(0.1, 1))
                victim = random.choice([*nodes, *workers])
                await victim.kill()
                await victim.start()
            last_kill, waiting = now(), set(names)
            while waiting:
                try:
                    ended = await asyncio.wait_for(ends.get(), LONGEST_SILENCE)
                except TimeoutError:
                    states = {name: (await client.session(name).status()).to_dict() for name in sorted(waiting)[:5]}
                    stalls = await client.list_stalls()
                    raise AssertionError(f"{len(waiting)} runs never ended: {states}. Stalls: {stalls}") from None
                assert (ended.outcome, ended.final_text) == ("completed", "It is refunded."), ended
                waiting.remove(ended.session_id)
            finished = now()
            for task in playing:
                task.cancel()
        unknown, repeated = await check_effects(client, ledger, names)
        assert await client.list_stalls() == [] and model.invalid_requests == []

    print(f"All {len(names):,} runs completed in {finished - began:.0f} s, through {sizes.kills} kills.")
    print(
        f"The last ended {finished - last_kill:.1f} s after the last kill. Runs stalled {seen['run_stalled']:,} times."
    )
    print(f"The provider failed {model.default.failures:,} of {model.default.calls:,} calls.")
    print(f"No effect repeated: {unknown} calls ended as outcome_unknown, and {repeated} ran again under their key.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"sessions": 1000, "kills": 100, "hosts": 3, "nodes": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--sqlite", action="store_true", help="use SQLite in place of PostgreSQL")
    sizes = parser.parse_args()
    if min(sizes.sessions, sizes.kills, sizes.hosts) < 1:
        parser.error("--sessions, --kills and --hosts must be 1 or more")
    with contextlib.ExitStack() as stack:
        database = None if sizes.sqlite else stack.enter_context(stack.enter_context(Postgres()).database())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(MockModel())
        model.default = Provider()
        launch = stack.enter_context(Launcher(folder, model, database))
        launch.skips_leases = False
        launch.configure(f"[store]\nlease_seconds = {LEASE_SECONDS}" if database else "")
        asyncio.run(run(sizes, launch, model))


if __name__ == "__main__":
    main()
