"""Tenuto's Python SDK beside the stock one: the same program on the same executable, in alternating processes.

Usage: make -C bindings-python bench. CPU is that of the application's process, with all of its threads and without
the runtime. Each figure is the median of the rounds.
"""

import json
import sys
import time

ROUNDS = 7
TURNS = 100
BURST = 5000
DRIPS = 500
CLIENTS = {"tenuto": "TenutoClient", "copilot": "CopilotClient"}


async def measure(package: str, executable: str, home: str, url: str, began: tuple[float, float]) -> dict[str, float]:
    import asyncio

    sdk = __import__(package)
    connection = sdk.RuntimeConnection.for_stdio(path=executable)
    client = getattr(sdk, CLIENTS[package])(connection=connection, base_directory=home)
    await client.start()
    figures = {
        "Import and connect, ms": (time.perf_counter() - began[0]) * 1e3,
        "Import and connect, CPU ms": (time.process_time() - began[1]) * 1e3,
    }

    async def echo(invocation):
        return sdk.ToolResult(text_result_for_llm="echoed")

    def plain(invocation):
        return sdk.ToolResult(text_result_for_llm="echoed")

    deltas, dripped = [], asyncio.Event()

    def listen(event):
        if event.type == sdk.SessionEventType.ASSISTANT_MESSAGE_DELTA:
            deltas.append(event.data.delta_content)
            if len(deltas) == DRIPS:
                dripped.set()

    async def new_session():
        session = await client.create_session(
            model="mock",
            provider={"type": "openai", "base_url": f"{url}/v1"},
            tools=[sdk.Tool(it.__name__, "A tool.", it, {"type": "object"}) for it in (echo, plain)],
            on_permission_request=sdk.PermissionHandler.approve_all,
            streaming=True,
        )
        session.on(listen)
        await session.send_and_wait("Warm up. [[call echo]]")
        deltas.clear()
        dripped.clear()
        return session

    prompts = {"A turn": "Hi", "A run with an async tool": "[[call echo]]", "A run with a def tool": "[[call plain]]"}
    for name, prompt in prompts.items():
        session, before = await new_session(), time.process_time()
        for _ in range(TURNS):
            assert (await session.send_and_wait(prompt)).data.content == "ok"
        figures[f"{name}, CPU µs"] = (time.process_time() - before) / TURNS * 1e6

    session, before = await new_session(), time.process_time()
    reply = await session.send_and_wait(f"[[stream {BURST}]]")
    figures["A delta in a burst, CPU µs"] = (time.process_time() - before) / BURST * 1e6
    assert len(deltas) == BURST and "".join(deltas) == reply.data.content

    session, before = await new_session(), time.process_time()
    await session.send("[[drip 2]]")
    await dripped.wait()
    figures["A delta every 2 ms, CPU µs"] = (time.process_time() - before) / len(deltas) * 1e6
    await session.abort()
    await client.stop()
    return figures


def one_round(*arguments: str) -> None:
    """Nothing that an SDK needs is imported before the clocks are read, not even asyncio."""
    began = time.perf_counter(), time.process_time()
    import asyncio

    print(json.dumps(asyncio.run(measure(*arguments, began))))


def main() -> None:
    import contextlib
    import statistics
    import subprocess
    import tempfile
    from pathlib import Path

    from tenuto import runtime_path

    from .lab import Lab

    rounds: dict[str, list[dict[str, float]]] = {package: [] for package in CLIENTS}
    with tempfile.TemporaryDirectory() as root, contextlib.closing(Lab(runtime_path(), {}, Path(root))) as lab:
        for _ in range(1 + ROUNDS):
            for package, results in rounds.items():
                lab.reset()
                command = [sys.executable, "-m", __spec__.name, package, runtime_path(), lab.state, lab.url]
                results.append(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))

    print("| Figure | Tenuto | Stock | Tenuto / stock |\n|---|---|---|---|")
    for name in rounds["tenuto"][0]:
        # The first round fills the caches.
        ours, stock = (statistics.median(result[name] for result in results[1:]) for results in rounds.values())
        print(f"| {name} | {ours:.0f} | {stock:.0f} | {ours / stock:.2f} |")


if __name__ == "__main__":
    one_round(*sys.argv[1:]) if sys.argv[1:] else main()
