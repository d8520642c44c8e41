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


FIGURES: dict[str, dict[str, Callable[[Json], float]]] = {
    "cold_start": {
        "Spawn to handshake, ms": median_of("connect_ms"),
        "Spawn to the end of the first turn, ms": median_of("first_turn_ms"),
    },
    "idle_memory": {
        "Memory when connected, MiB": lambda result: result["connected"]["pss_mib"],
        "Memory after one turn, MiB": lambda result: result["after_one_turn"]["pss_mib"],
    },
    "session_create": {"Create a session, ms": median_of("wall_ms")},
    "turn_10": {"10th turn, ms": median_of("wall_ms"), "10th turn, CPU ms": lambda it: it["cpu_ms_per_turn"]},
    "turn_500": {"500th turn, ms": median_of("wall_ms"), "500th turn, CPU ms": lambda it: it["cpu_ms_per_turn"]},
    "tool_round_trip": {"Model, tool, model, ms": median_of("wall_ms")},
    "streaming": {"A streamed delta, CPU µs": cpu_per_delta},
    "session_memory": {"A live session, MiB": lambda result: [*result.values()][-1]["mib_each"]},
    "suspend": {"Suspend, ms": median_of("wall_ms")},
    "abort": {"Abort, ms": lambda result: result["flowing"]["reply_ms"]["p50"]},
    "cold_resume": {
        "Resume 500 turns in a new process, ms": median_of("resume_ms"),
        "The turn after that, ms": median_of("next_turn_ms"),
    },
    "install_size": {"Executable, MiB": lambda result: result["executable_mib"]},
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
    rows = [["Figure", "Tenuto", "Peer", "Peer / Tenuto"] if peer else ["Figure", "Tenuto"]]
    rows.append(["---"] * len(rows[0]))
    for case in [case for case in BENCHMARKS if case.__name__ in (names or FIGURES)]:
        ours = measure(case, Path(EXECUTABLE), {})
        if case.__name__ == "streaming" and not all(it["deltas_intact"] and it["final_intact"] for it in ours["runs"]):
            sys.exit(f"Tenuto lost or repeated deltas: {ours}")
        theirs = measure(case, Path(peer).resolve(), PEER_ENV) if peer else None
        for label, read in FIGURES[case.__name__].items():
            beside = [f"{read(theirs):.3g}", f"{read(theirs) / read(ours):.1f}"] if theirs else []
            rows.append([label, f"{read(ours):.3g}", *beside])
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
