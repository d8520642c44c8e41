"""A model that answers at once, so that what is timed is the runtime."""

import contextlib
import json
import re
import select
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler
from typing import Any, ClassVar

from .measuring import TIMEOUT, Json, bounded, now


def pairing_errors(messages: list[Json]) -> list[str]:
    """Check that each tool call is directly followed by exactly one result."""
    errors: list[str] = []
    waiting: list[str] = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] != "tool":
            errors += [f"no result for {call}" for call in waiting]
            waiting = [call["id"] for call in message.get("tool_calls") or []]
        elif message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            errors.append(f"stray or repeated result for {message.get('tool_call_id')}")
    return errors


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def tokens(count: int) -> list[str]:
    return [f"{index:06} " for index in range(count)]


def chunk(data: str) -> bytes:
    """One server-sent event in one HTTP chunk."""
    event = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)


class Model(BaseHTTPRequestHandler):
    """Chat completions, scripted by the last `[[verb argument]]` in the last user message.

    call NAME JSON: call a tool      stream N: N deltas at once     drip MS: a delta every MS
    fail STATUS: fail the first try  cut: drop the first try midway  anything else: "ok"
    `GET /log` returns and clears the request records, plus the last request's messages.
    """

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    records: ClassVar[list[Json]] = []
    last: ClassVar[list[Json]] = []
    tries: ClassVar[Counter[str]] = Counter()
    USAGE: ClassVar[Json] = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11}
    HEAD: ClassVar[Json] = {"id": "mock", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    SSE = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def reply(self, status: int, body: Json, headers: str = "") -> None:
        data = json.dumps(body)
        head = f"HTTP/1.1 {status} Mock\r\nContent-Type: application/json\r\n{headers}"
        self.wfile.write(f"{head}Content-Length: {len(data)}\r\n\r\n{data}".encode())

    def delta(self, delta: Json, finish: str | None = None) -> bytes:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        usage = {"usage": self.USAGE} if finish else {}
        return chunk(json.dumps({**self.HEAD, "choices": choices, **usage}))

    def do_GET(self) -> None:
        if self.path != "/log":
            return self.reply(404, {"error": {"message": "not found"}})
        records, Model.records = Model.records, []
        self.reply(200, {"records": records, "last": Model.last})

    def do_POST(self) -> None:
        raw, start = self.rfile.read(int(self.headers["Content-Length"])), now()
        body = json.loads(raw)
        Model.last = messages = body["messages"]
        prompt = text_of(messages[-1]) if messages[-1]["role"] == "user" else ""
        verb, arg = (re.findall(r"\[\[(\w+) ?(.*?)\]\]", prompt) or [("", "")])[-1]
        record = {"at": start, "verb": verb, "bytes": len(raw), "messages": len(messages)}
        record |= {"errors": pairing_errors(messages), "tools": len(body.get("tools") or [])}
        record["parse_ms"] = (now() - start) * 1e3
        Model.records.append(record)
        Model.tries[verb + arg] += 1
        first_try = Model.tries[verb + arg] == 1
        if verb == "fail" and first_try:
            status = int(arg.split()[0])
            retry = "Retry-After: 2\r\n" if status == 429 else ""
            return self.reply(status, {"error": {"message": "scripted failure"}}, retry)
        if verb == "cut" and first_try:
            self.close_connection = True
            self.wfile.write(self.SSE + self.delta({"role": "assistant", "content": "PARTIAL"}))
        elif verb == "drip":
            self.drip(int(arg) / 1e3, record)
        else:
            self.complete(verb, arg, bool(body.get("stream")))

    def drip(self, interval: float, record: Json) -> None:
        self.close_connection = True
        with contextlib.suppress(ConnectionError):
            self.wfile.write(self.SSE)
            for _ in bounded(10_000, 2 * TIMEOUT):
                self.wfile.write(self.delta({"role": "assistant", "content": "drip "}))
                if select.select([self.connection], [], [], interval)[0]:
                    break
            else:
                return
        record["closed_at"] = now()

    def complete(self, verb: str, arg: str, stream: bool) -> None:
        message: Json = {"role": "assistant", "content": "ok"}
        finish, count = "stop", int(arg) if verb == "stream" else 0
        if verb == "call":
            name, _, arguments = arg.partition(" ")
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function"}
            function = {"name": name, "arguments": arguments or "{}"}
            message |= {"content": None, "tool_calls": [{**call, "function": function}]}
            finish = "tool_calls"
        elif verb == "stream":
            message["content"] = "" if stream else "".join(tokens(count))
        if not stream:
            choices = [{"index": 0, "message": message, "finish_reason": finish}]
            whole = {"object": "chat.completion", "choices": choices, "usage": self.USAGE}
            return self.reply(200, self.HEAD | whole)
        before, after = self.delta({"content": "@@@@@@ "}).split(b"@@@@@@ ")
        deltas = self.delta(message) + b"".join(before + t.encode() + after for t in tokens(count))
        self.wfile.write(self.SSE + deltas + self.delta({}, finish) + chunk("[DONE]") + b"0\r\n\r\n")
