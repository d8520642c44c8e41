"""A protocol v3 client with no thread, which adds as little as it can to what is timed."""

import json
import os
import select
import uuid
from collections import deque
from typing import Any

from .measuring import TIMEOUT, Json, now


class RpcError(Exception):
    """The runtime answered with an error."""


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Client:
    """Single-threaded JSON-RPC over two file descriptors. Every wait has a deadline."""

    def __init__(self, read_fd: int, write_fd: int, config: Json) -> None:
        self.read_fd, self.write_fd, self.config = read_fd, write_fd, config
        self.inbox, self.outbox, self.last_id = b"", b"", 0
        self.replies: dict[Any, Json] = {}
        self.events: deque[Json] = deque()
        os.set_blocking(write_fd, False)

    def pump(self, deadline: float, what: str) -> None:
        """Write what is queued and take in what has arrived."""
        writers, left = [self.write_fd] if self.outbox else [], deadline - now()
        if left <= 0:
            raise TimeoutError(f"timed out waiting for {what}")
        readable, writable, _ = select.select([self.read_fd], writers, [], left)
        if writable:
            self.outbox = self.outbox[os.write(self.write_fd, self.outbox) :]
        if readable:
            if not (data := os.read(self.read_fd, 1 << 20)):
                raise EOFError(f"connection closed while waiting for {what}")
            self.inbox = self.parse(self.inbox + data)

    def parse(self, data: bytes) -> bytes:
        at = 0
        while (end := data.find(b"\r\n\r\n", at)) >= 0:
            stop = end + 4 + int(data[at:end].lower().split(b"content-length:")[1].split()[0])
            if stop > len(data):
                break
            self.dispatch(json.loads(data[end + 4 : stop]))
            at = stop
        return data[at:]

    def dispatch(self, message: Json) -> None:
        if "method" not in message:
            self.replies[message.get("id")] = message
        elif "id" in message:
            self.post({"id": message["id"], "error": {"code": -32601, "message": "unhandled"}})
        elif message["method"] == "session.event":
            self.events.append(message["params"])

    def post(self, message: Json) -> None:
        self.outbox += frame(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def call(self, method: str, timeout: float = TIMEOUT, **params: Any) -> Any:
        self.last_id += 1
        self.post({"id": self.last_id, "method": method, "params": params})
        deadline = now() + timeout
        while self.last_id not in self.replies:
            self.pump(deadline, method)
        if "error" in (reply := self.replies.pop(self.last_id)):
            raise RpcError(f"{method}: {json.dumps(reply['error'])[:400]}")
        return reply.get("result")

    def until(self, session: str, kind: str, timeout: float = TIMEOUT) -> list[Json]:
        """A session's events up to the next one of this kind; other sessions' are dropped."""
        deadline = now() + timeout
        seen: list[Json] = []
        while not seen or seen[-1]["type"] != kind:
            if not self.events:
                self.pump(deadline, kind)
            elif (params := self.events.popleft())["sessionId"] == session:
                seen.append(params["event"])
        return seen

    def create(self, **options: Any) -> str:
        params = {**self.config, "sessionId": str(uuid.uuid4()), **options}
        return str(self.call("session.create", **params)["sessionId"])

    def resume(self, session: str, **options: Any) -> None:
        self.call("session.resume", **{**self.config, "sessionId": session, **options})

    def send(self, session: str, prompt: str) -> None:
        self.events.clear()
        self.call("session.send", sessionId=session, prompt=prompt)

    def turn(self, session: str, prompt: str = "hello", timeout: float = TIMEOUT) -> list[Json]:
        """Run one turn, which must end in a reply and without an error."""
        self.send(session, prompt)
        events = self.until(session, "session.idle", timeout)
        if (errors := data_of(events, "session.error")) or not data_of(events, "assistant.message"):
            raise RpcError(f"turn failed: {json.dumps(errors)[:400]}")
        return events

    def pending_tool(self, session: str) -> str:
        self.send(session, "[[call echo]]")
        return str(self.until(session, "external_tool.requested")[-1]["data"]["requestId"])


def data_of(events: list[Json], kind: str) -> list[Json]:
    return [event["data"] for event in events if event["type"] == kind]
