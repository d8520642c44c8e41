"""The runtime under the load generator, on SQLite. Usage: python -m bench.load [NAME ...]

Each benchmark prints its figures. The exit code says whether every target was met.
"""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from support import Launcher, Runtime

from .generator import Generator, Report, rig
from .measuring import cpu_ms, memory, size_mib

Targets = Iterator[tuple[str, bool]]
CONTEXT_BYTES = 200_000


def throughput(load: Generator, launch: Launcher, sessions: int = 64) -> Targets:
    load.connect([runtime := launch.tcp()])
    load.open(sessions)
    while load.run(sessions, sessions).mean_request_bytes < CONTEXT_BYTES * 0.8:
        pass
    cpu, report = cpu_ms(runtime.process.pid), load.run(20 * sessions, sessions)
    each = (cpu_ms(runtime.process.pid) - cpu) / report.turns
    context = f"{report.mean_request_bytes / 1e3:.0f} KB of context"
    yield f"{report.rate:,.0f} turns a second with {context}, at {each:.2f} ms of CPU each", report.rate >= 2000


def crowd(load: Generator, launch: Launcher, sessions: int = 10_000) -> Targets:
    load.connect([runtime := launch.tcp()], result_bytes=CONTEXT_BYTES // 4)
    load.open(sessions)
    for _ in range(4):
        report = load.run(sessions, 50)
    peak = runtime.measure("VmHWM") / 1024
    yield (
        f"{sessions:,} attached sessions of 200 KB peak at {peak:.0f} MiB, and make {report.rate:,.0f} turns a second",
        peak < 1024,
    )


# By what grows: the work at `times` its usual size.
SIZES: dict[str, Callable[[int], dict[str, int]]] = {
    "turns": lambda times: {"runs": 20 * times},
    "sessions": lambda times: {"sessions": 20 * times},
    "message size": lambda times: {"prompt_bytes": 1000 * times},
    "tools": lambda times: {"tools": 20 * times},
    "clients": lambda times: {"clients": 2 * times},
}


def cost(
    load: Generator, launch: Launcher,
    sessions: int = 20, runs: int = 20, prompt_bytes: int = 1000, tools: int = 20, clients: int = 2,
) -> tuple[float, float]:  # fmt: skip
    """CPU, and the memory that the work adds at its peak, in a new process."""
    load.connect([runtime := launch.tcp()] * clients, result_bytes=200)
    load.do("cycle")
    cpu, peak = cpu_ms(runtime.process.pid), runtime.measure("VmHWM")
    load.open(sessions, tools, onlookers=clients - 1)
    load.run(sessions * runs, 20, prompt_bytes)
    used = cpu_ms(runtime.process.pid) - cpu, runtime.measure("VmHWM") - peak
    runtime.kill()
    return used


def tenfold(load: Generator, launch: Launcher) -> Targets:
    for name, size in SIZES.items():
        usual, large = cost(load, launch, **size(1)), cost(load, launch, **size(10))
        cpu, peak = (after / before for before, after in zip(usual, large, strict=True))
        yield f"10 times the {name}: {cpu:.1f} times the CPU, {peak:.1f} times the memory", max(cpu, peak) <= 12


def cycles(load: Generator, launch: Launcher, count: int = 100_000) -> Targets:
    load.connect([runtime := launch.tcp()])
    pid, levels = runtime.process.pid, []
    for stretch in [count // 10, count * 9 // 10]:
        load.do("cycle", stretch, 32)
        descriptors = len(os.listdir(f"/proc/{pid}/fd"))
        levels.append([memory(pid)["pss_mib"], runtime.measure("Threads"), descriptors, size_mib(launch.home)])
    names, slack = ["memory in MiB", "threads", "descriptors", "the store in MiB"], [3, 4, 10, 1]
    for name, more, early, late in zip(names, slack, *levels, strict=True):
        yield f"From cycle {count // 10:,} to {count:,}, {name}: {early:.3g} to {late:.3g}", late <= early + more


def beside(load: Generator, runtime: Runtime, disturb: Callable[[], object]) -> Report:
    """Runs in short sessions, one at a time, for as long as `disturb` is repeated."""
    load.connect([runtime])
    load.open(50)
    with ThreadPoolExecutor() as pool:
        report = pool.submit(load.run, 500, 1)
        while not report.done():
            disturb()
        return report.result()


def fairness(load: Generator, launch: Launcher) -> Targets:
    runtime = launch.tcp()
    client = runtime.connect()
    huge = client.create()
    for _ in range(200):
        for _ in range(100):
            huge.call("session.log", message="x" * 2000)
        client.forget()
    huge.call("tenuto.park")

    def resume() -> None:
        client.resume(huge).call("tenuto.park")
        client.forget()

    load.connect([runtime])
    load.open(50)
    calm = load.run(500, 1).median_ms
    with closing(Generator()) as flooder:
        flooder.connect([runtime])
        flooder.open(1)
        others = {
            "floods its log": lambda: flooder.do("log", 2000, 500),
            "is flooded by its model": lambda: flooder.do("stream"),
            "resumes a log of 40 MB again and again": resume,
        }
        for name, disturb in others.items():
            median = beside(load, runtime, disturb).median_ms
            yield f"Beside a session that {name}, a run takes {median:.2f} ms against {calm:.2f}", median <= 2 * calm


BENCHMARKS = [throughput, crowd, tenfold, cycles, fairness]


def main(names: list[str]) -> None:
    missed = 0
    for benchmark in [it for it in BENCHMARKS if it.__name__ in names or not names]:
        with rig() as (load, launch):
            for figures, is_met in benchmark(load, launch):
                print(f"{figures}.{'' if is_met else ' MISSED.'}", flush=True)
                missed += not is_met
    sys.exit(missed > 0)


if __name__ == "__main__":
    main(sys.argv[1:])
