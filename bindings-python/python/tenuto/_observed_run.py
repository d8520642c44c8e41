"""The bridge's `stream`, for a session that the client is not attached to."""

from __future__ import annotations

from ._keyed_call import KeyedCall
from ._link import Callback, Json, Link, Receiver, present


class ObservedRun:
    """Sends a message, picks its run out of the session's events, and gives `reader` what `stream` would."""

    def __init__(self, link: Link, params: Json, reader: Receiver) -> None:
        self._link, self._session_id, self._reader = link, params["sessionId"], reader
        self._message_id: str | None = None
        self._early: list[Json] = []
        """What was observed before the message's id was known."""
        self._has_begun = self._is_closed = False
        self._response: Json | None = None
        # Commands start in order, so the observer is in place before the run's first event.
        self._observing = self._observe(after=None)
        try:
            KeyedCall(link, "session.send", params, Callback(self._sent))
        except BaseException:
            link.drop(self._observing)
            raise

    def close(self) -> None:
        """The send is left to finish, as dropping it might or might not stop it."""
        self._is_closed = True
        self._link.drop(self._observing)

    def receive(self, message: Json) -> None:
        if self._is_closed:
            return
        if self._message_id is None:
            self._early.append(message)
        elif "event" in message:
            self._take(message["event"])
        else:
            self._end(message)

    def _observe(self, after: int | None) -> int:
        return self._link.open(present(op="observe", sessionId=self._session_id, after=after), self)

    def _sent(self, reply: Json) -> None:
        if self._is_closed:
            return
        if "error" in reply:
            return self._end(reply)
        sent, early, self._early = reply["result"], self._early, []
        self._message_id = sent["messageId"]
        self._reader.receive({"head": sent})
        if sent["alreadyPresent"]:
            # The earlier message's run may have begun, or ended, long ago.
            self._link.drop(self._observing)
            self._observing = self._observe(after=0)
        else:
            for message in early:
                self.receive(message)

    def _take(self, event: Json) -> None:
        kind, data = event["type"], event["data"]
        if kind == "tenuto.run_ended":
            if data["messageId"] == self._message_id:
                self._reader.receive({"event": event})
                result = present(messageId=data["messageId"], outcome=data["outcome"], error=data.get("error"))
                self._end({"result": result | {"finalText": self._text(), "response": self._response}})
            return
        if kind == "session.error" and event.get("seq") is None and data.get("errorCode"):
            # The runtime could not even store this, so the end of the run may never come.
            return self._end({"error": {"message": data["message"], "data": {"code": data["errorCode"]}}})
        if kind == "user.message" and data["messageId"] == self._message_id:
            self._has_begun = True
        if self._has_begun:
            if kind == "assistant.message" and (data["content"] or not self._text()):
                self._response = event
            self._reader.receive({"event": event})

    def _text(self) -> str:
        return self._response["data"]["content"] if self._response else ""

    def _end(self, reply: Json) -> None:
        self.close()
        self._reader.receive(reply)
