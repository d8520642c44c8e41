"""That a huge log and a long life cost nothing lasting. Usage: python -m bench.growth [--log-mib N] [--cycles N]"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from support import Client, Launcher, MockModel, Reply, Runtime, Session, calls, tool

from .measuring import now, timed

MIB = 1024 * 1024
# What a resume may add to peak memory, and how long it may leave another session's stream without a delta.
RESUME_MIB, STALL_SECONDS = 16, 0.25
DELTA_SECONDS, DELTAS_AROUND = 0.005, 20
# The first stretch of cycles warms up, and the last is compared with the second.
STRETCHES = 5


class Level(NamedTuple):
    latency_ms: float
    memory_mib: float
    threads: int
    descriptors: int


def write_log(launch: Launcher, mib: int) -> Session:
    runtime, client = launch.stdio()
    session = client.create()
    for _ in range(mib):
        session.call("session.log", message="x" * MIB)
        client.forget()
    session.ask("first")
    session.call("session.history.compact")
    runtime.terminate()
    return session


def drip(until: threading.Event) -> Iterator[str]:
    while not until.wait(DELTA_SECONDS):
        yield "drip "


def arrivals(session: Session, until: threading.Event) -> list[float]:
    """When each delta came, up to the first after `until` is set."""
    times = [now()]
    while not until.is_set():
        session.next("assistant.message_delta")
        times.append(now())
    return times


def resume_beside_a_stream(launch: Launcher, model: MockModel, mib: int) -> Iterator[str]:
    """Yields what does not hold."""
    session, runtime = write_log(launch, mib), launch.tcp()
    client, neighbour = runtime.connect(), runtime.connect().create(streaming=True)
    resumed, measured = threading.Event(), threading.Event()
    model.script(Reply(drip(measured)))
    neighbour.send("Stream.")
    for _ in range(DELTAS_AROUND):
        neighbour.next("assistant.message_delta")
    before = runtime.measure("VmHWM")
    with ThreadPoolExecutor() as pool:
        times = pool.submit(arrivals, neighbour, resumed)
        try:
            seconds = timed(client.resume, session)
            assert client.view(session).ask("second") == "echo: second"
        finally:
            resumed.set()
        stall = max((later - earlier for earlier, later in itertools.pairwise(times.result())), default=0)
    measured.set()
    added = (runtime.measure("VmHWM") - before) / 1024
    print(
        f"A log of {mib} MiB resumes in {seconds * 1e3:.1f} ms and {added:.1f} MiB, "
        f"and a stream beside it pauses for at most {stall * 1e3:.1f} ms."
    )
    if added > RESUME_MIB:
        yield f"The resume took more than {RESUME_MIB} MiB."
    if stall > STALL_SECONDS:
        yield f"The stream stalled for more than {STALL_SECONDS} s."


def cycle(client: Client) -> None:
    session = client.create(tools=[tool("look")])
    message = session.send("look")
    session.give(session.next("external_tool.requested"), "x" * 50_000)
    session.reply_to(message)
    session.call("session.delete")


def level_after(runtime: Runtime, client: Client, model: MockModel, cycles: int) -> Level:
    seconds = []
    for _ in range(cycles):
        seconds.append(timed(cycle, client))
        client.forget()
        del client.sent[:], model.requests[:]
    descriptors = len(os.listdir(f"/proc/{runtime.process.pid}/fd"))
    memory = runtime.measure("VmRSS") / 1024
    return Level(statistics.median(seconds) * 1e3, memory, runtime.measure("Threads"), descriptors)


def run_cycles(launch: Launcher, model: MockModel, cycles: int) -> Iterator[str]:
    """Yields what does not hold."""
    model.default = lambda request: "Done." if request.texts("tool") else calls("look")
    runtime, client = launch.stdio()
    _, warm, *_, last = (level_after(runtime, client, model, cycles // STRETCHES) for _ in range(STRETCHES))
    bounds = Level(2 * warm.latency_ms, warm.memory_mib + 3, warm.threads + 4, warm.descriptors + 10)
    for name, early, late, bound in zip(Level._fields, warm, last, bounds, strict=True):
        print(f"Over {cycles} cycles, {name} goes from {early:.4g} when warm to {late:.4g}.")
        if late > bound:
            yield f"{name} does not level off: it is over {bound:.4g}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log-mib", type=int, default=500)
    parser.add_argument("--cycles", type=int, default=5_000)
    sizes, faults = parser.parse_args(), []
    for check, size in [(resume_beside_a_stream, sizes.log_mib), (run_cycles, sizes.cycles)]:
        with tempfile.TemporaryDirectory() as folder, MockModel() as model, Launcher(Path(folder), model) as launch:
            faults += check(launch, model, size)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
