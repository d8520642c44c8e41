"""The base of the generated `rpc` objects."""

from collections.abc import Awaitable, Callable
from typing import Any

from ._record import Record

Invoke = Callable[[str, dict[str, Any], float | None], Awaitable[Any]]


class Namespace:
    def __init__(self, invoke: Invoke) -> None:
        self._invoke = invoke

    def _call(self, method: str, params: Record | None, timeout: float | None) -> Awaitable[Any]:
        return self._invoke(method, params.to_dict() if params else {}, timeout)
