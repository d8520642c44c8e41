"""Starts the real executable, on a state folder of its own and with nothing of the caller's environment."""

import contextlib
import os
import re
import resource
import signal
import sqlite3
import subprocess
import threading
from pathlib import Path

from .client import Client
from .packing import COLUMNS, packed_rows
from .waiting import PATIENCE
from .web import Web

EXECUTABLE = str(Path(os.environ.get("TENUTO_BIN") or Path(__file__).parents[2] / "target/debug/tenuto").resolve())
TOKEN = "connection-token-5b1e"


class Launcher:
    """Starts runtimes that share one state folder and one model, and kills those that are left at its exit.

    With a `database`, that is their store.
    """

    def __init__(self, folder, model, database=None):
        self.folder, self.home, self.database = folder, folder / "state", database
        # A test that is not about leases need not wait for a killed runtime's to run out.
        self.skips_leases = database is not None
        self.store = self.home / "tenuto.db"
        self.runtimes = []
        self._env = {
            "HOME": str(folder),
            "TENUTO_HOME": str(self.home),
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "runtime-key-83c2",
            "TENUTO_MODEL": "mock",
        }

    def env(self, **changes):
        """The environment for a runtime. `None` takes a variable away."""
        store = {"TENUTO_STORE": self.database.url(name=f"node-{len(self.runtimes)}")} if self.database else {}
        return {name: str(value) for name, value in (store | self._env | changes).items() if value is not None}

    def set_env(self, **changes):
        """For every later runtime."""
        self._env |= changes

    def tcp(self, *flags, **env):
        runtime = self.spawn("--headless", *flags, **{"TENUTO_TOKEN": TOKEN, **env})
        runtime.read_port()
        return runtime

    def serve(self, *flags, http=0, **env):
        """A server with both fronts. Its `web` is an HTTP client with the owner's token."""
        runtime = self.spawn("serve", "--http", str(http), "--port", "0", *flags, **{"TENUTO_TOKEN": TOKEN, **env})
        runtime.read_port()
        runtime.web = Web(runtime.read_number(r"Threads and console at http://.*:(\d+)/\n"), TOKEN)
        return runtime

    def configure(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "tenuto.toml").write_text(text)

    def stdio(self, *flags, **env):
        """Returns the runtime and its one client."""
        runtime = self.spawn("--stdio", *flags, **env)
        runtime.clients.append(Client.over_stdio(runtime.process))
        return runtime, runtime.clients[0]

    def spawn(self, *flags, **env):
        runtime = Runtime(flags, self.env(**env), self.folder)
        runtime.name = f"node-{len(self.runtimes)}"
        if self.skips_leases:
            runtime.after_kill = lambda: self.database.end_lease(runtime.name)
        self.runtimes.append(runtime)
        return runtime

    def run(self, *flags, **env):
        """Runs a command that ends by itself."""
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run([EXECUTABLE, *flags], env=self.env(**env), cwd=self.folder, **options)

    def sql(self, statement, *values):
        if self.database:
            return self.database.sql(statement, *values)
        with contextlib.closing(sqlite3.connect(self.store, isolation_level=None)) as store:
            return store.execute(statement, values).fetchall()

    def files_holding(self, text):
        """Compression may hide a text from a search of bytes, so the store's rows are searched too."""
        found = [path for path in self.home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
        if self.store not in found and any(text in row for *_, row in self._packed_rows()):
            found.append(self.store)
        return found

    def unpack_store(self):
        """Rewrites events and checkpoints as text, which a runtime reads too, so that SQL can look into them."""
        for table, rowid, text in self._packed_rows():
            if table != "parts":
                self.sql(f"UPDATE {table} SET {COLUMNS[table]} = ? WHERE rowid = ?", text, rowid)

    def _packed_rows(self):
        if not self.store.exists():
            return []
        with contextlib.closing(sqlite3.connect(self.store, isolation_level=None)) as store:
            return packed_rows(store)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for runtime in self.runtimes:
            runtime.after_kill = None
            runtime.kill()
            for client in runtime.clients:
                client.close()


class Runtime:
    def __init__(self, flags, env, folder):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen([EXECUTABLE, *flags], env=env, cwd=folder, **pipes)
        self.port, self.clients, self._log, self.after_kill = None, [], [], None
        self._log_reader = threading.Thread(target=lambda: self._log.extend(self.process.stderr), daemon=True)
        self._log_reader.start()

    def read_port(self):
        self.port = self.read_number(r"CLI server listening on port (\d+)\n")

    def read_number(self, pattern):
        line = self.process.stdout.readline().decode()
        announced = re.fullmatch(pattern, line)
        assert announced, f"the runtime printed {line!r}, and logged {self.stderr()}"
        return int(announced[1])

    def open(self):
        """A connection that has not shaken hands."""
        self.clients.append(Client.over_tcp(self.port))
        return self.clients[-1]

    def connect(self, name=None, token=TOKEN):
        client = self.open()
        client.call("connect", token=token, tenuto={"version": "1.0", "name": name})
        return client

    def kill(self):
        self.process.kill()
        self.exit_code()
        if self.after_kill:
            self.after_kill()

    def release(self):
        """Closes all that led to a runtime which has ended, for a test that starts hundreds."""
        for client in self.clients:
            client.close()
        for pipe in [self.process.stdin, self.process.stdout, self.process.stderr]:
            pipe.close()

    def freeze(self):
        """Returns once every thread has stopped, which on a busy machine is well after the signal is sent."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def terminate(self):
        self.process.terminate()
        return self.exit_code()

    def exit_code(self):
        code = self.process.wait(PATIENCE)
        self._log_reader.join(PATIENCE)
        return code

    def stderr(self):
        return b"".join(self._log).decode(errors="replace")

    @contextlib.contextmanager
    def full_disk(self):
        before = resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        yield
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, before)

    def measure(self, field):
        """A number from the process's status in /proc, such as `VmRSS` in KiB, or `Threads`."""
        return int(re.search(rf"^{field}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text(), re.M)[1])
