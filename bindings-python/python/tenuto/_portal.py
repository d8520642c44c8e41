"""An event loop on a thread of its own, through which blocking code makes async calls."""

from __future__ import annotations

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from ._link import forked
from .errors import TenutoError

T = TypeVar("T")

_portals: dict[int, Portal] = {}


class Portal:
    """One serves every blocking client of a process, and lasts as long as the process."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="tenuto-loop", daemon=True)
        self._thread.start()

    @staticmethod
    def shared() -> Portal:
        """A race makes one portal too many, where a lock that was held at a fork would hang the child."""
        return _portals.get(os.getpid()) or _portals.setdefault(os.getpid(), Portal())

    @property
    def is_forked(self) -> bool:
        return self._process != os.getpid()

    def wait(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if self.is_forked:
            raise forked()
        if threading.current_thread() is self._thread:
            message = "A blocking call from a listener or an `async def` handler would wait on itself. Use a thread."
            raise TenutoError(message, "wrong_loop")
        future = asyncio.run_coroutine_threadsafe(start(), self._loop)
        try:
            # On Windows, Ctrl-C does not end a wait that has no timeout.
            while not concurrent.futures.wait([future], timeout=0.5).done:
                pass
            return future.result()
        finally:
            future.cancel()

    def call(self, function: Callable[[], T]) -> T:
        """Runs a function that does not block, on the loop."""

        async def on_loop() -> T:
            return function()

        return function() if threading.current_thread() is self._thread else self.wait(on_loop)
