"""Runs each benchmark on Tenuto, then on the runtime that TENUTO_PEER names, and prints a table.

Usage: python -m bench.compare [NAME ...]. Every measurement goes to stderr, as JSON.
"""

import contextlib
import json
import os
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from support import EXECUTABLE

from .cases import BENCHMARKS, Case
from .lab import Lab
from .measuring import Json

# Without these, the peer wants an account.
PEER_ENV = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": "{mock}/v1", "COPILOT_MODEL": "mock"}


def median_of(key: str) -> Callable[[Json], float]:
    return lambda result: result[key]["p50"]


def cpu_per_delta(result: Json) -> float:
    return statistics.median(run["cpu_us_per_delta"] for run in result["runs"])


def cpu_per_turn(result: Json) -> float:
    return result["cpu_ms_per_turn"]


class Figure(NamedTuple):
    label: str
    target: int
    """The peer's figure should be at least this many times Tenuto's."""
    read: Callable[[Json], float]


FIGURES: dict[str, list[Figure]] = {
    "cold_start": [
        Figure("Spawn to handshake, ms", 3, median_of("connect_ms")),
        Figure("Spawn to the end of the first turn, ms", 20, median_of("first_turn_ms")),
    ],
    "idle_memory": [
        Figure("Memory when connected, MiB", 3, lambda result: result["connected"]["pss_mib"]),
        Figure("Memory after one turn, MiB", 8, lambda result: result["after_one_turn"]["pss_mib"]),
    ],
    "session_create": [Figure("Create a session, ms", 8, median_of("wall_ms"))],
    "turn_10": [Figure("10th turn, ms", 12, median_of("wall_ms")), Figure("10th turn, CPU ms", 30, cpu_per_turn)],
    "turn_500": [Figure("500th turn, ms", 30, median_of("wall_ms")), Figure("500th turn, CPU ms", 100, cpu_per_turn)],
    "tool_round_trip": [Figure("Model, tool, model, ms", 12, median_of("wall_ms"))],
    "streaming": [Figure("A streamed delta, CPU µs", 40, cpu_per_delta)],
    "session_memory": [Figure("A live session, MiB", 80, lambda result: [*result.values()][-1]["mib_each"])],
    "suspend": [Figure("Suspend, ms", 3, median_of("wall_ms"))],
    "abort": [Figure("Abort, ms", 3, lambda result: result["flowing"]["reply_ms"]["p50"])],
    "cold_resume": [
        Figure("Resume 500 turns in a new process, ms", 5, median_of("resume_ms")),
        Figure("The turn after that, ms", 30, median_of("next_turn_ms")),
    ],
    "install_size": [Figure("Executable, MiB", 4, lambda result: result["executable_mib"])],
}


def measure(case: Case, executable: Path, env: dict[str, str]) -> Json:
    with tempfile.TemporaryDirectory() as root, contextlib.closing(Lab(executable, env, Path(root))) as lab:
        # A first launch may unpack files, which is no part of any figure.
        lab.start()
        lab.reset()
        result = case(lab)
    print(case.__name__, executable.name, json.dumps(result), file=sys.stderr)
    return result


def main(names: list[str]) -> None:
    if unknown := set(names) - set(FIGURES):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(FIGURES)}.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    peer = os.environ.get("TENUTO_PEER")
    rows = [["Figure", "Tenuto", "Peer", "Peer / Tenuto", "Target"] if peer else ["Figure", "Tenuto"]]
    rows.append(["---"] * len(rows[0]))
    for case in [case for case in BENCHMARKS if case.__name__ in (names or FIGURES)]:
        ours = measure(case, Path(EXECUTABLE), {})
        if case.__name__ == "streaming" and not all(it["deltas_intact"] and it["final_intact"] for it in ours["runs"]):
            sys.exit(f"Tenuto lost or repeated deltas: {ours}")
        theirs = measure(case, Path(peer).resolve(), PEER_ENV) if peer else None
        for label, target, read in FIGURES[case.__name__]:
            rows.append([label, f"{read(ours):.3g}"])
            if theirs:
                ratio = read(theirs) / read(ours)
                rows[-1] += [f"{read(theirs):.3g}", f"{ratio:.1f}", f"{target}{'' if ratio >= target else ', missed'}"]
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
