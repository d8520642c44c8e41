"""Callbacks that a program has registered. One that fails is logged, and disturbs no other."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._handlers import logger

T = TypeVar("T")

# The loop holds its tasks only weakly.
_tasks: set[asyncio.Future[Any]] = set()


class Listeners(Generic[T]):
    def __init__(self) -> None:
        self.callbacks: dict[object, Callable[[T], object]] = {}

    def add(self, callback: Callable[[T], object]) -> Callable[[], None]:
        if not callable(callback):
            raise TypeError(f"A listener must be a function, not {callback!r}.")
        key = object()
        # The dictionary is replaced, never changed, as a listener may add or remove one.
        self.callbacks = {**self.callbacks, key: callback}

        def remove() -> None:
            self.callbacks = {other: it for other, it in self.callbacks.items() if other is not key}

        return remove

    def notify(self, value: T) -> None:
        for callback in self.callbacks.values():
            try:
                result = callback(value)
                if result is not None and inspect.iscoroutine(result):
                    task = asyncio.ensure_future(result)
                    _tasks.add(task)
                    task.add_done_callback(_finished)
            except Exception:
                logger.exception("A listener failed.")


def _finished(task: asyncio.Future[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and task.exception():
        logger.error("A listener failed.", exc_info=task.exception())
