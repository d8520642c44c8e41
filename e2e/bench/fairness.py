"""A quiet session's ping and abort, beside each of the worst inputs. Usage: python -m bench.fairness [LOAD...]"""

import contextlib
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.synchronize import Event
from pathlib import Path

from support import Client, Launcher, MockModel, Runtime, Session, tool

from .measuring import Json, now, summary, timed

SECONDS, TARGET_MS, PAUSE = 6, 50, 0.01
MIB = 1024 * 1024
SLOW_SCHEMA = {"type": "object", "properties": {"q": {"allOf": [{"not": {"pattern": r"^(?=a)(a+)+\1b$"}}] * 2000}}}

# A load sets itself up, and gives the step that is then repeated without a pause.
Load = Callable[[Client, Path], Callable[[], object]]


def scripted(*replies: Json) -> Json:
    return {"type": "scripted", "script": list(replies), "maxPromptTokens": 1 << 40}


def one_run(client: Client, *replies: Json, prompt: str = "go", **options: object) -> Session:
    session = client.create(provider=scripted(*replies), infiniteSessions={"enabled": False}, **options)
    session.ended(session.send(prompt))
    return session


def views(client: Client, folder: Path, turns: int = 1) -> Session:
    reply = {"toolCalls": [{"name": "view", "arguments": {"path": "file"}}] * 1000}
    options = {"workingDirectory": str(folder), "permissionRules": {"allow": ["view"]}}
    return one_run(client, *[reply] * turns, {"text": "Done."}, prompt="go", **options)


def slow_schema(client: Client, _: Path) -> Callable[[], object]:
    reply = {"toolCalls": [{"name": "find", "arguments": {"q": "a" * 18}}]}
    tools = [tool("find", parameters=SLOW_SCHEMA, validate=True)]
    return lambda: one_run(client, reply, {"text": "Done."}, tools=tools)


def many_objects(client: Client, _: Path) -> Callable[[], object]:
    tools = [tool("pick", parameters={"enum": [{"a": 0}] * 29_000})]
    return lambda: one_run(client, {"text": "Done."}, tools=tools).call("session.delete")


def prompt_of(mib: int) -> Load:
    return lambda client, _: lambda: one_run(client, {"text": "Done."}, prompt="x" * (mib * MIB)).call("session.detach")


def flood_of_requests(client: Client, _: Path) -> Callable[[], object]:
    session = client.create()
    return lambda: [it.result() for it in [session.start("session.log", message="x") for _ in range(16_000)]]


def full_queue(client: Client, _: Path) -> Callable[[], object]:
    session = client.create(provider=scripted({"when": "go", "hang": True}))

    def fill_and_discard() -> None:
        for pending in [session.start("session.send", prompt="go") for _ in range(1000)]:
            pending.result()
        session.call("session.abort")

    return fill_and_discard


def on_long_log(method: str) -> Load:
    def load(client: Client, folder: Path) -> Callable[[], object]:
        session = views(client, folder, turns=10)
        session.call("tenuto.park")
        return lambda: session.call(method)

    return load


LOADS: dict[str, Load] = {
    "1,000 calls in a reply": lambda client, folder: lambda: views(client, folder),
    "a schema that takes minutes to check": slow_schema,
    "a request of 29,000 objects": many_objects,
    "16,000 requests at once": flood_of_requests,
    "a full queue, discarded": full_queue,
    "a fork of 10,000 calls": on_long_log("sessions.fork"),
    "a transcript of 10,000 calls": on_long_log("tenuto.transcript"),
    "all events of 10,000 calls": on_long_log("session.getMessages"),
    "a prompt of 4 MiB": prompt_of(4),
    "a prompt of 63 MiB": prompt_of(63),
}


def keep_loading(runtime: Runtime, load: Load, folder: Path, ready: Event) -> None:
    client = runtime.connect()
    step = load(client, folder)
    ready.set()
    while True:
        client.forget()
        client.sent.clear()
        step()


def measure(runtime: Runtime) -> tuple[Json, Json]:
    client = runtime.connect()
    session = client.create(provider=scripted({"when": "wait", "hang": True}))
    pings, aborts, until = [], [], now() + SECONDS
    while now() < until:
        client.forget()
        session.send("wait")
        time.sleep(PAUSE)
        aborts.append(timed(session.call, "session.abort"))
        time.sleep(PAUSE)
        pings.append(timed(client.call, "ping"))
    return summary(pings), summary(aborts)


def main() -> None:
    processes = multiprocessing.get_context("fork")
    print("| Beside | Ping, p99 ms | Abort, p99 ms | Worst, ms |\n|---|---|---|---|")
    for name, load in LOADS.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        with tempfile.TemporaryDirectory() as root, MockModel() as model, Launcher(Path(root), model) as launcher:
            folder = Path(root, "work")
            folder.mkdir()
            (folder / "file").write_text("x")
            runtime, ready = launcher.tcp(), processes.Event()
            loader = processes.Process(target=keep_loading, args=(runtime, load, folder, ready))
            loader.start()
            with contextlib.ExitStack() as stack:
                stack.callback(loader.kill)
                assert ready.wait(120), "the load never began"
                ping, abort = measure(runtime)
                assert loader.is_alive(), "the load failed"
        verdict = "" if max(ping["p99"], abort["p99"]) < TARGET_MS else ", missed"
        print(f"| {name} | {ping['p99']} | {abort['p99']}{verdict} | {max(ping['max'], abort['max'])} |", flush=True)


if __name__ == "__main__":
    main()
