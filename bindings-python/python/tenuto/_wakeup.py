"""Calls a function on the event loop whenever the bridge's thread has queued messages."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Callable


class Wakeup:
    """The reading end of a socket pair. No task does the reading, as a loop that shuts down cancels them all."""

    def __init__(self, loop: asyncio.AbstractEventLoop, reader: socket.socket, callback: Callable[[], None]) -> None:
        self._loop, self._reader, self._callback = loop, reader, callback
        self._is_polled = True
        try:
            loop.add_reader(reader.fileno(), self._on_readable)
        except NotImplementedError:
            # Windows' proactor loop cannot wait for a socket to become readable.
            self._is_polled = False
            threading.Thread(target=self._relay, name="tenuto-wakeup", daemon=True).start()
        else:
            reader.setblocking(False)

    def close(self) -> None:
        if self._is_polled:
            if not self._loop.is_closed():
                self._loop.remove_reader(self._reader.fileno())
            self._reader.close()
        else:
            with contextlib.suppress(OSError):
                self._reader.shutdown(socket.SHUT_RDWR)

    def _on_readable(self) -> None:
        try:
            self._reader.recv(4096)
        except OSError:
            # Nothing had come after all, or an exiting interpreter has just closed the socket from another thread.
            return
        self._callback()

    def _relay(self) -> None:
        with self._reader, contextlib.suppress(OSError, RuntimeError):
            self._reader.setblocking(True)
            while self._reader.recv(4096):
                self._loop.call_soon_threadsafe(self._callback)
