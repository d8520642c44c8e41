"""JSON-RPC 2.0 with Content-Length framing. It shares no code with the runtime."""

import contextlib
import itertools
import json
import socket
import threading

import pytest

from .waiting import PATIENCE


class Connection:
    """One end of a connection. It keeps all that it sent in `sent`, and all that arrived in `received`."""

    def __init__(self, reader, writer, hang_up):
        self.sent, self.received = [], []
        self._handlers = {}
        self._reader, self._writer, self._hang_up = reader, writer, hang_up
        self._ids = itertools.count(1_000_000)
        self._untaken, self._ended, self._changed = [], False, threading.Condition()
        threading.Thread(target=self._read, daemon=True).start()

    @classmethod
    def over_tcp(cls, port):
        stream = socket.create_connection(("127.0.0.1", port))
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with stream:  # The two files keep the socket open.
            reader, writer = stream.makefile("rb"), stream.makefile("wb")
        return cls(reader, writer, lambda: stream.shutdown(socket.SHUT_RDWR))

    @classmethod
    def over_stdio(cls, process):
        return cls(process.stdout, process.stdin, process.stdin.close)

    def call(self, method, /, **params):
        return self.start(method, **params).result()

    def start(self, method, /, **params):
        """Sends a request, and leaves the waiting to the caller."""
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self.sent.append(request)
        self.send(request)
        return Pending(self, request["id"])

    def notify(self, method, /, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def serve(self, method, handler):
        """Hands each of the runtime's requests for this method to `handler`, as an `Incoming`. It must not block."""
        self._handlers[method] = handler

    def incoming(self, method, wanted=lambda params: True):
        """Waits for a request from the runtime."""
        return self.as_incoming(self.take(lambda it: it.get("method") == method and wanted(it["params"])))

    def as_incoming(self, request):
        return Incoming(self, request)

    def send(self, message):
        self.write(frame(message))

    def write(self, data):
        self._writer.write(data)
        self._writer.flush()

    def take(self, wanted=lambda message: True):
        """Waits for the first message that is `wanted` and was not taken before."""
        looked_at = 0

        def found_or_ended():
            nonlocal looked_at
            while looked_at < len(self._untaken) and not wanted(self._untaken[looked_at]):
                looked_at += 1
            return looked_at < len(self._untaken) or self._ended

        with self._changed:
            if not self._changed.wait_for(found_or_ended, PATIENCE):
                raise TimeoutError(f"the message never came; the last were {self.received[-5:]!s:.4000}")
            if looked_at == len(self._untaken):
                raise ConnectionError("the connection ended before the message came")
            return self._untaken.pop(looked_at)

    def forget(self):
        """Drops all that has arrived, so that a long run does not slow every later wait."""
        with self._changed:
            del self.received[:], self._untaken[:]

    def response(self, request_id):
        return self.take(lambda message: isinstance(message, dict) and message.get("id", ...) == request_id)

    def wait_until_ended(self):
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended, PATIENCE), "the connection stayed open"

    def close(self):
        """Goes away without a word, as a client that dies does."""
        for step in (self._hang_up, self._writer.close):
            with contextlib.suppress(OSError):
                step()

    def _read(self):
        try:
            with self._reader, contextlib.suppress(OSError):
                for body in self._bodies():
                    self._deliver(json.loads(body))
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _bodies(self):
        while header := self._reader.readline():
            # The stock Python SDK accepts no other header, and no other spelling.
            length = int(header.removeprefix(b"Content-Length: "))
            if self._reader.readline() != b"\r\n" or len(body := self._reader.read(length)) < length:
                break
            yield body

    def _deliver(self, message):
        with self._changed:
            self.received.append(message)
            self._untaken.append(message)
            self._changed.notify_all()
        if isinstance(message, dict) and (handler := self._handlers.get(message.get("method"))):
            handler(Incoming(self, message))


class Incoming:
    """A request from the runtime."""

    def __init__(self, connection, request):
        self._connection, self.id, self.params = connection, request.get("id"), request["params"]

    def reply(self, result):
        self._connection.send({"jsonrpc": "2.0", "id": self.id, "result": result})

    def fail(self, message):
        self._connection.send({"jsonrpc": "2.0", "id": self.id, "error": {"code": -32603, "message": message}})

    def wait_until_withdrawn(self):
        self._connection.take(lambda it: it.get("method") == "$/cancelRequest" and it["params"]["id"] == self.id)


class Pending:
    """A request whose response has not been looked at."""

    def __init__(self, connection, request_id):
        self._connection, self.id = connection, request_id

    def result(self):
        response = self._connection.response(self.id)
        if "error" in response:
            raise RpcError(response["error"])
        return response["result"]


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.number, self.message, self.data = error["code"], error["message"], error["data"]
        self.code = self.data["code"]


@contextlib.contextmanager
def refused(code, naming=""):
    """Expects an error with this stable code, whose message contains `naming`."""
    with pytest.raises(RpcError) as caught:
        yield caught
    assert caught.value.code == code, f"expected {code}, got {caught.value.code}: {caught.value}"
    assert naming in caught.value.message, f"{naming!r} is not named in: {caught.value}"


def frame(body):
    """Frames bytes as they are, and anything else as JSON."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(data), data)
