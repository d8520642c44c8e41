"""A web server on loopback, whose answers a test gives as a function."""

import contextlib
import dataclasses
import json
import threading
from collections.abc import Callable
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclasses.dataclass
class Visit:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes


@dataclasses.dataclass
class Answer:
    # A dict is sent as JSON.
    body: str | bytes | dict = ""
    status: int = 200
    headers: dict[str, str] = dataclasses.field(default_factory=dict)


def redirect(place: str, status: int = 302) -> Answer:
    return Answer(status=status, headers={"Location": place})


class Site(ThreadingHTTPServer):
    def __init__(self, answer: Callable[[Visit], Answer]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.visits: list[Visit] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        visit = Visit(self.command, address.path, dict(parse_qsl(address.query)), self.headers, sent)
        self.server.visits.append(visit)
        answer = self.server.answer(visit)
        body, headers = answer.body, answer.headers
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        body = body.encode() if isinstance(body, str) else body
        with contextlib.suppress(OSError):
            self.send_response(answer.status)
            for name, value in {"Content-Length": str(len(body)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_: object) -> None:
        pass
