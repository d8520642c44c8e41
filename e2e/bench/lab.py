"""Starts a runtime as an SDK would, with a scratch home and the mock model."""

import ctypes
import json
import multiprocessing
import os
import subprocess
import tempfile
import urllib.request
from http.server import ThreadingHTTPServer
from pathlib import Path

from .client import Client
from .measuring import TIMEOUT, Json, kill, tree
from .mock_model import Model

SDK_FLAGS = ["--headless", "--no-auto-update", "--log-level", "info", "--no-auto-login"]
PR_SET_CHILD_SUBREAPER = 36


class Lab:
    """The scratch directories, the mock model and every process started for a run."""

    def __init__(self, executable: Path, env: dict[str, str], root: Path) -> None:
        """`{mock}` in a value of `env` stands for the mock's URL."""
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans stay in our tree
        self.executable, self.env, self.root, self.home = executable, env, root, root / "home"
        self.home.mkdir()
        self.children: list[subprocess.Popen[bytes]] = []
        with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
            self.url = f"http://127.0.0.1:{server.server_port}"
            self.mock = multiprocessing.get_context("fork").Process(target=server.serve_forever)
            self.mock.start()
        self.reset()

    def close(self) -> None:
        self.kill_all()
        self.mock.kill()
        self.mock.join()

    def processes(self) -> list[int]:
        return [pid for pid in tree(os.getpid())[1:] if pid != self.mock.pid]

    def kill_all(self) -> None:
        kill([child.pid for child in self.children if child.poll() is None] + self.processes())
        while self.children:
            with self.children.pop():  # closes the pipes and reaps
                pass

    def reset(self) -> None:
        """Start over with empty state and working directories. HOME, a cache, is kept."""
        self.kill_all()
        self.state, self.work = (Path(tempfile.mkdtemp(dir=self.root)) for _ in range(2))
        self.log()

    def log(self) -> Json:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.url}/log", timeout=TIMEOUT) as response:
            return dict(json.load(response))

    def config(self) -> Json:
        tool = {"description": "Test tool", "parameters": {"type": "object", "properties": {}}}
        return {
            "model": "mock",
            "provider": {"type": "openai", "baseUrl": f"{self.url}/v1", "apiKey": "mock"},
            "tools": [{"name": "echo", "skipPermission": True, **tool}, {"name": "guarded", **tool}],
            "workingDirectory": str(self.work),
            "streaming": True,
            "requestPermission": True,
            "enableSessionTelemetry": False,
            "infiniteSessions": {"enabled": False},  # no compaction: history really grows
        }

    def spawn(self, *flags: str, **extra: str) -> subprocess.Popen[bytes]:
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "COPILOT_HOME": str(self.state)}
        env |= {name: value.replace("{mock}", self.url) for name, value in self.env.items()}
        env |= {"COPILOT_DISABLE_KEYTAR": "1", **extra}
        with (self.root / "stderr").open("ab") as stderr:
            child = subprocess.Popen(
                [self.executable, *flags], bufsize=0, cwd=self.work, env=env,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True,
            )  # fmt: skip
        self.children.append(child)
        return child

    def start(self) -> tuple[Client, int]:
        """Start a runtime on stdio and shake hands."""
        child = self.spawn(*SDK_FLAGS, "--stdio")
        return self.greet(child), child.pid

    def greet(self, child: subprocess.Popen[bytes]) -> Client:
        assert child.stdin and child.stdout
        client = Client(child.stdout.fileno(), child.stdin.fileno(), self.config())
        client.call("connect")
        return client
