"""Time, CPU and memory of a process tree, read from /proc. Memory is PSS."""

import contextlib
import math
import os
import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]
now = time.monotonic  # system-wide on Linux, so comparable with the mock's timestamps
TIMEOUT = 30.0  # seconds allowed for any one wait


def bounded(count: int, seconds: float) -> Iterator[int]:
    """Like range(count), but stops early once the time is spent."""
    deadline = now() + seconds
    for index in range(count):
        if index and now() > deadline:
            return
        yield index


def summary(seconds: Sequence[float]) -> Json:
    """Nearest-rank percentiles, in milliseconds."""
    ms = sorted(s * 1e3 for s in seconds)
    ranks = {"p50": 0.5, "p99": 0.99, "max": 1.0} if ms else {}
    return {"n": len(ms)} | {k: round(ms[math.ceil(q * len(ms)) - 1], 2) for k, q in ranks.items()}


def timed(action: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    start = now()
    action(*args, **kwargs)
    return now() - start


def stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on; empty once the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def tree(root: int) -> list[int]:
    """A process and its descendants, without zombies."""
    stats = {int(p): s for p in os.listdir("/proc") if p.isdigit() and (s := stat(int(p)))}
    found = [root] if root in stats else []
    for pid in found:
        found += [child for child, fields in stats.items() if int(fields[1]) == pid]
    return [pid for pid in found if stats[pid][0] != "Z"]


def cpu_ms(root: int) -> float:
    """Each live process's CPU clock (nanoseconds), plus the children it reaped (ticks)."""
    total = 0.0
    for pid in tree(root):
        with contextlib.suppress(OSError):
            total += time.clock_gettime((~pid << 3) | 2)  # clock_getcpuclockid(3)
            total += sum(map(int, stat(pid)[13:15])) / os.sysconf("SC_CLK_TCK")
    return total * 1e3


def memory(root: int) -> Json:
    kib: Counter[str] = Counter()
    for pid in (pids := tree(root)):
        with contextlib.suppress(OSError):
            rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
            kib.update({k: int(v) for k, v in re.findall(r"(\w+): +(\d+) kB", rollup)})
    pss, anon = (round(kib[key] / 1024, 2) for key in ("Pss", "Anonymous"))
    return {"pss_mib": pss, "anon_mib": anon, "processes": len(pids)}


def size_mib(path: Path) -> float:
    files = (p for p in path.rglob("*") if p.is_file() and not p.is_symlink())
    return round(sum(p.stat().st_size for p in files) / 2**20, 2)


def kill(pids: Sequence[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
