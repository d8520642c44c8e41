"""A Chat Completions server that follows a script, and is as strict about tool results as real ones are."""

import collections
import contextlib
import dataclasses
import itertools
import json
import re
import select
import threading
import uuid
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .waiting import PATIENCE


class MockModel(ThreadingHTTPServer):
    """Gives the scripted replies in order, and after them `default`, which at first echoes the last message."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.invalid_requests = []
        self.default = lambda request: Reply(f"echo: {request.messages[-1]['content']}")
        self._script = collections.deque()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        """Queues replies: each is text, a `Reply`, or a function from a `Request` to one of those."""
        self._script.extend(replies)

    def hold(self, text="", **options):
        """Queues a reply that does not finish until it is released."""
        reply = Reply(text, held=True, **options)
        self.script(reply)
        return reply

    def provider(self, **options):
        """The session option `provider` that leads here."""
        return {"type": "openai", "baseUrl": self.url, "modelId": "mock", **options}

    def reply_to(self, request):
        self.requests.append(request)
        if not request.pairs_calls_with_results():
            self.invalid_requests.append(request)
            return Reply("Each tool call needs exactly one result, straight after it.", status=400)
        reply = self._script.popleft() if self._script else self.default
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


@dataclasses.dataclass
class Reply:
    # Pieces are streamed as they come. With an error `status`, this is the error's message.
    text: str | Iterable[str] = ""
    calls: tuple = ()
    status: int = 200
    # A held stream or error sends its content, and then stalls.
    held: bool = False
    keep_alive: bool = False
    # How full the context is after it, as the usage will say.
    tokens: int = 13
    # In place of the usual one, such as `length`.
    finish_reason: str | None = None
    # It is streamed before the text.
    reasoning: str = ""

    def __post_init__(self):
        self.asked, self.released, self.dropped = threading.Event(), threading.Event(), threading.Event()

    def wait_until_asked(self):
        assert self.asked.wait(PATIENCE), "the model was never called"

    def wait_until_dropped(self):
        assert self.dropped.wait(PATIENCE), "the runtime kept the model's connection open"

    def release(self):
        self.released.set()


def call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}


def calls(*asked):
    """A reply that asks for these calls. A name stands for a call without arguments."""
    return Reply(calls=tuple(call(it) if isinstance(it, str) else it for it in asked))


@dataclasses.dataclass
class Request:
    headers: dict
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def seat(self):
        """The address of the seat that asks, if it is one."""
        return next(iter(re.findall(r"at the seat (\S+):", "".join(self.texts("system")))), None)

    @property
    def is_for_summary(self):
        return str(self.messages[-1]["content"]).startswith("Write a summary of the conversation")

    @property
    def is_for_note(self):
        return str(self.messages[-1]["content"]).startswith("Your context is about to be cleared")

    def texts(self, role):
        return [message["content"] for message in self.messages if message["role"] == role]

    def pairs_calls_with_results(self):
        due = []
        for message in self.messages:
            if message["role"] == "tool" and message["tool_call_id"] in due:
                due.remove(message["tool_call_id"])
            elif message["role"] == "tool" or due:
                return False
            else:
                due = [call["id"] for call in message.get("tool_calls") or []]
        return not due


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        with contextlib.suppress(OSError):
            self._send_json(200, {"data": [{"id": "mock", "name": "Mock"}]})

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            return
        request = Request({name.lower(): value for name, value in self.headers.items()}, json.loads(body))
        reply = self.server.reply_to(request)
        reply.asked.set()
        try:
            if reply.status != 200:
                self._send_json(reply.status, {"error": {"message": reply.text}}, stall=reply)
            elif request.body.get("stream"):
                self._stream(reply)
            else:
                self._stall(reply)
                message = {"role": "assistant", "content": "".join(reply.text), "tool_calls": reply.calls}
                self._send_json(200, self._ending(reply, message=message))
        except OSError:
            reply.dropped.set()

    def _stream(self, reply):
        self._send_head(200, {"Content-Type": "text/event-stream"})
        pieces = [reply.text] if isinstance(reply.text, str) else reply.text
        texts = ({"content": piece} for piece in pieces if piece)
        asked = ({"tool_calls": [{"index": index, **call}]} for index, call in enumerate(reply.calls))
        thought = [{"reasoning_content": reply.reasoning}] if reply.reasoning else []
        for delta in itertools.chain(thought, texts, asked):
            self._send_chunk({"model": "mock", "choices": [{"index": 0, "delta": delta}]})
        self._stall(reply)
        self._send_chunk(self._ending(reply, delta={}))
        self.wfile.write(b"data: [DONE]\n\n")

    def _ending(self, reply, **content):
        reason = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
        choice = {"index": 0, "finish_reason": reason, **content}
        return {
            "model": "mock",
            "choices": [choice],
            "usage": {"prompt_tokens": reply.tokens - 3, "completion_tokens": 3},
        }

    def _stall(self, reply):
        while reply.held and not reply.released.wait(0.01):
            # The request has been read, so the socket becomes readable only by closing.
            if select.select([self.connection], [], [], 0)[0]:
                raise ConnectionResetError
            if reply.keep_alive:
                self.wfile.write(b": still here\n\n")

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_chunk(self, chunk):
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def _send_json(self, status, value, stall=None):
        body = json.dumps(value).encode()
        self._send_head(status, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body[:-1])
        if stall:
            self._stall(stall)
        self.wfile.write(body[-1:])

    def log_message(self, *_):
        pass
