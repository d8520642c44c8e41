"""Drives `tenuto-load`, the load generator in `e2e/load`."""

import contextlib
import dataclasses
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support import EXECUTABLE, TOKEN, Launcher, Runtime


@dataclasses.dataclass
class Report:
    seconds: float
    turns: int
    mean_request_bytes: int
    median_ms: float
    p99_ms: float

    @property
    def rate(self) -> float:
        return self.turns / self.seconds


class Generator:
    def __init__(self) -> None:
        program = Path(EXECUTABLE).with_name("tenuto-load")
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.url = self._read()

    def connect(self, nodes: list[Runtime], result_bytes: int = 4096) -> None:
        self.do("connect", ports=[node.port for node in nodes], token=TOKEN, result_bytes=result_bytes)

    def open(self, sessions: int, tools: int = 5, onlookers: int = 0) -> Report:
        return self.do("open", sessions, min(sessions, 64), tools=tools, onlookers=onlookers)

    def run(self, count: int, at_once: int, prompt_bytes: int = 100) -> Report:
        return self.do("run", count, at_once, prompt_bytes=prompt_bytes)

    def do(self, act: str, count: int = 1, at_once: int = 1, **fields: Any) -> Report:
        print(
            json.dumps({"act": act, "count": count, "at_once": at_once, **fields}), file=self.process.stdin, flush=True
        )
        return Report(**json.loads(self._read()))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _read(self) -> str:
        line = self.process.stdout and self.process.stdout.readline()
        assert line, "the load generator has failed"
        return line.strip()


@contextlib.contextmanager
def rig(database: Any = None) -> Iterator[tuple[Generator, Launcher]]:
    """A generator, and a launcher of runtimes that use its model."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Generator()) as load,
        Launcher(Path(folder), load, database) as launch,
    ):
        yield load, launch
