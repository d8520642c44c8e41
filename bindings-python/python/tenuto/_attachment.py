"""One opening of a session: its handlers, and the subscription that feeds its listeners."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from ._event import SessionEvent
from ._handlers import SessionHandlers, logger
from ._link import Callback, Json, Link
from ._listeners import Listeners
from ._session_options import SessionEventHandler, SessionOptions, callbacks_of, wire_options
from .errors import _from_wire


class Attachment:
    def __init__(self, link: Link, session_id: str, options: SessionOptions) -> None:
        self.link, self.session_id = link, session_id
        self._wire_options = wire_options(session_id, options)
        self._keeps_lost_calls = options.get("keep_lost_calls")
        tools = {tool.name: tool.handler for tool in options.get("tools") or () if tool.handler}
        self._handlers = SessionHandlers(tools, options.get("on_permission_request"), callbacks_of(options))
        self._listeners: Listeners[SessionEvent] = Listeners()
        if on_event := options.get("on_event"):
            self._listeners.add(on_event)
        self._subscription: int | None = None
        self._held: list[Json] | None = []
        self._is_superseded = self._has_sent = self._is_idle = False

    async def open(self, **how: object) -> None:
        """The request is seen through even if the caller is cancelled, so that no call ever lacks its handler."""
        link, events = self.link, self.link.new_id()
        reply: asyncio.Future[Json] = link.loop.create_future()

        def replied(message: Json) -> None:
            if "error" in message:
                link.handlers.withdraw(self.session_id, self._handlers)
            else:
                self._subscription = events
                link.expect(events, self)
                is_alone = link.handlers.accept(self.session_id, self._handlers, self._supersede)
                if reply.cancelled() and is_alone:
                    link.open({"op": "disconnect", "sessionId": self.session_id}, Callback(lambda _: None))
            if not reply.cancelled():
                reply.set_result(message)
            # This comes after the caller's next step, in which it may add listeners.
            link.loop.call_soon(self._release)

        command = {"op": "attach", "options": self._wire_options, "events": events, **how}
        link.open(command | {"keepLostCalls": self._keeps_lost_calls}, Callback(replied))
        link.handlers.offer(self.session_id, self._handlers)
        if error := (await reply).get("error"):
            raise _from_wire(error)

    def listen(self, listener: SessionEventHandler) -> Callable[[], None]:
        remove = self._listeners.add(listener)
        if self._subscription is None:
            self._subscription = self.link.open({"op": "subscribe", "sessionId": self.session_id}, self)

        def stop_listening() -> None:
            remove()
            self._drop_if_unheard()

        return stop_listening

    def note_send(self) -> None:
        self._has_sent, self._is_idle = True, False
        self.link.unfinished.add(self.session_id)

    @property
    def owes_idle(self) -> bool:
        """There are listeners, and the last event that they got was not `session.idle`."""
        return bool(self._listeners.callbacks) and not self._is_idle

    def receive(self, message: Json) -> None:
        if self._held is not None:
            return self._held.append(message)
        event = message.get("event")
        if event is None:
            self.link.handlers.withdraw(self.session_id, self._handlers)
            return self.link.unfinished.discard(self.session_id)
        kind = event["type"]
        self._is_idle = kind == "session.idle"
        if self._is_idle:
            self.link.unfinished.discard(self.session_id)
        elif self._has_sent and kind == "user.message":
            self.link.unfinished.add(self.session_id)
        elif kind == "session.warning" and event["data"]["warningType"] == "provider":
            # Without a provider the runs wait for ever, and a program that reads no events would not learn why.
            logger.warning("Session %s: %s", self.session_id, event["data"]["message"])
        if self._listeners.callbacks:
            self._listeners.notify(SessionEvent(event))

    def _release(self) -> None:
        held, self._held = self._held or [], None
        for message in held:
            self.receive(message)

    def _supersede(self) -> None:
        self._is_superseded = True
        self.link.loop.call_soon(self._drop_if_unheard)

    def _drop_if_unheard(self) -> None:
        """A server that opens a session for each of its requests must not pile up subscriptions."""
        if self._is_superseded and self._subscription and not self._listeners.callbacks:
            self.link.drop(self._subscription)
            self._subscription = None
