"""A write that takes effect once, even if the connection drops before its reply."""

from __future__ import annotations

import uuid
from typing import Any

from ._link import Json, Link, Receiver, Reply

_MOST_REPEATS = 5


class KeyedCall:
    """Repeats a call under one idempotency key, the caller's or a new one. Once begun, it is seen through."""

    def __init__(self, link: Link, method: str, params: Json, caller: Receiver) -> None:
        self._link, self._caller, self._repeats = link, caller, 0
        self._has_own_key = params.get("idempotencyKey") is not None
        keyed = params if self._has_own_key else params | {"idempotencyKey": str(uuid.uuid4())}
        self._command = {"op": "call", "method": method, "params": keyed}
        link.open(self._command, self)

    def receive(self, message: Json) -> None:
        if "result" in message:
            message["result"]["alreadyPresent"] &= self._has_own_key
        elif self._may_repeat(message["error"]):
            self._repeats += 1
            self._link.open(self._command, self)
            return
        self._caller.receive(message)

    def _may_repeat(self, error: Json) -> bool:
        return error["data"]["code"] == "connection_lost" and not self._link.error and self._repeats < _MOST_REPEATS


async def call_once(link: Link, method: str, params: Json) -> Any:
    link.check_loop()
    reply = Reply(link.loop)
    KeyedCall(link, method, params, reply)
    return await reply.future
