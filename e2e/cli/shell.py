"""Runs commands as a shell would: on pipes with no terminal, or on a pseudo-terminal."""

import contextlib
import fcntl
import json
import os
import struct
import subprocess
import termios
import threading
from pathlib import Path

from support import EXECUTABLE, PATIENCE, eventually

CTRL_C, CTRL_D = "\x03", "\x04"
APPROVE = {"kind": "approve-once"}


class Shell:
    def __init__(self, launch):
        self.launch, self.jobs = launch, []

    def __call__(self, *words, stdin=b"", code=0, **env):
        """Runs a command to its end, and checks its exit code."""
        job = self.start(*words, stdin=subprocess.PIPE, **env)
        with contextlib.suppress(BrokenPipeError), job.process.stdin as pipe:
            pipe.write(stdin)
        return job.end(code)

    def lines(self, *words):
        return [json.loads(line) for line in self(*words).out.splitlines()]

    def start(self, *words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **env):
        streams = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
        return self._add(Job(self._spawn([EXECUTABLE, *words], streams, env)))

    def on_terminal(self, *words, piped=(), script='exec "$@"', **env):
        """Gives the command a controlling terminal, and every stream that is not named in `piped`."""
        screen, device = os.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        streams = {name: subprocess.PIPE if name in piped else device for name in ("stdin", "stdout", "stderr")}
        # A session's leader takes the first terminal that it opens.
        command = ["/bin/sh", "-c", f': <> "$0"; {script}', os.ttyname(device), EXECUTABLE, *words]
        return self._add(TerminalJob(self._spawn(command, streams, {"TERM": "xterm"} | env), screen, device))

    def only_session(self):
        [session] = self.lines("sessions", "list", "--json")
        return session["id"]

    def only_request(self):
        [request] = self.lines("requests", "list", "--json")
        return request

    def outcomes(self, session):
        events = self.lines("sessions", "export", session)
        return [event["data"]["outcome"] for event in events if event["type"] == "tenuto.run_ended"]

    def _spawn(self, command, streams, env):
        options = {"env": self.launch.env(**env), "cwd": self.launch.folder, "start_new_session": True}
        return subprocess.Popen(command, bufsize=0, **streams, **options)

    def _add(self, job):
        self.jobs.append(job)
        return job


class Job:
    def __init__(self, process):
        self.process, self._out, self._err = process, Capture(process.stdout), Capture(process.stderr)

    @property
    def out(self):
        return self._out.text()

    @property
    def err(self):
        return self._err.text()

    @property
    def summary(self):
        return json.loads(self.out.splitlines()[-1])

    def sidecar(self):
        pid = self.process.pid
        [child] = eventually(lambda: Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return int(child)

    def end(self, code=0):
        exit_code = self.process.wait(PATIENCE)
        self._out.join()
        self._err.join()
        assert exit_code == code, self.err
        assert "panicked" not in self.err
        return self

    def close(self):
        self.process.kill()
        self.process.wait()


class TerminalJob(Job):
    def __init__(self, process, screen, device):
        super().__init__(process)
        self._keys, self._device, self._read_to = os.fdopen(screen, "r+b", buffering=0), device, 0
        self._screen = Capture(self._keys)

    @property
    def screen(self):
        return self._screen.text()

    def expect(self, text):
        """Waits for text that comes after what was last expected."""
        try:
            self._read_to = eventually(lambda: self.screen.find(text, self._read_to) + 1) - 1 + len(text)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {self.screen[self._read_to :]!r}") from None
        return self

    def type(self, keys):
        self._keys.write(keys.encode())
        return self

    def is_raw(self):
        return not termios.tcgetattr(self._device)[3] & termios.ICANON

    def end(self, code=0):
        self.process.wait(PATIENCE)
        os.write(self._device, b"<end>")
        self.expect("<end>")
        assert self.process.returncode == code, self.screen
        return super().end(code)

    def close(self):
        super().close()
        os.close(self._device)
        self._screen.join()
        self._keys.close()


class Capture(threading.Thread):
    def __init__(self, stream):
        super().__init__(daemon=True)
        self.stream, self.pieces = stream, []
        self.start()

    def run(self):
        # A terminal ends with an error, where a pipe ends with nothing.
        with contextlib.suppress(OSError):
            while self.stream and (piece := self.stream.read(65536)):
                self.pieces.append(piece)

    def text(self):
        return b"".join(self.pieces).decode(errors="replace")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True
