"""Two runtimes on one store, either of which may be killed at any moment."""

import contextlib
import threading
import time


class NoRuntime(Exception):
    """The runtime that was asked for has been killed."""


class Fleet:
    def __init__(self, launcher):
        self.launcher = launcher
        # Held while dialling, since the port of a dead runtime may be anybody's.
        self._lock = threading.Lock()
        self.alive = [launcher.serve(), launcher.serve()]
        # By runtime, in seconds since the epoch. It is there before any client can notice the death.
        self.killed_at = {}
        # The runtime of the editor, which is on the same store, and those that it had before.
        self._editor, self.killed_editors = None, set()

    def connect(self, choose):
        """Connects to the runtime that `choose` picks from the living. The client names it as `runtime`."""
        with self.dialling(choose) as runtime:
            client = runtime.open()
        client.runtime = runtime
        return client

    @contextlib.contextmanager
    def dialling(self, choose):
        with self._lock:
            if not self.alive or (runtime := choose(self.alive)) not in self.alive:
                raise NoRuntime
            yield runtime

    def note_editor(self, runtime):
        self._editor = runtime

    def kill_editor(self):
        self.killed_editors.add(victim := self._editor)
        victim.process.kill()

    def spare(self):
        return self.launcher.serve()

    def kill(self, victims, successors):
        with self._lock:
            self.alive = [runtime for runtime in self.alive if runtime not in victims] + successors
            for victim in victims:
                assert victim.process.poll() is None, f"a runtime died by itself: {victim.stderr()}"
                self.killed_at[victim] = time.time()
                victim.process.kill()
        for victim in victims:
            victim.exit_code()
