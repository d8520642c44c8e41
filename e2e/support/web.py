"""An HTTP client for the routes and their event streams."""

import contextlib
import http.client
import json
from urllib.parse import quote, urlencode

from .rpc import RpcError
from .waiting import PATIENCE


class Web:
    def __init__(self, port, token):
        self.port, self.token, self.url = port, token, f"http://127.0.0.1:{port}"

    def with_token(self, token):
        return Web(self.port, token)

    def get(self, path, /, **query):
        return self.request("GET", f"{path}?{urlencode(query)}").result()

    def post(self, path, /, key=None, **body):
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        return self.request("POST", path, json.dumps(body).encode(), headers).result()

    def create(self, title="A thread", **fields):
        return Thread(self, self.post("/v1/threads", title=title, **fields))

    def thread(self, thread_id):
        return Thread(self, {"id": thread_id})

    def stream(self, path, last_id=None):
        """Opens a stream of server-sent events."""
        response = self.request("GET", path, headers={} if last_id is None else {"Last-Event-ID": last_id})
        if response.status != 200:
            response.result()
        return Stream(response.raw)

    def connect(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.connect()
        return connection

    def request(self, verb, path, body=None, headers=(), connection=None):
        connection = connection or self.connect()
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(verb, path, body, {"Connection": "close"} | bearer | dict(headers))
        return Response(connection.getresponse())


class Response:
    def __init__(self, raw):
        self.raw, self.status, self.headers = raw, raw.status, raw.headers

    def result(self):
        """The body, or else an `RpcError` whose number is the status."""
        assert self.headers["Content-Type"] == "application/json"
        with self.raw:
            body = json.load(self.raw)
        if self.status >= 400:
            raise RpcError({"code": self.status, "message": body["error"]["message"], "data": body["error"]})
        return body


class Thread:
    def __init__(self, web, created):
        self.web, self.created, self.id = web, created, created["id"]
        self.path = f"/v1/threads/{quote(self.id, safe='')}"

    def get(self, path="", /, **query):
        return self.web.get(self.path + path, **query)

    def post(self, path, /, **body):
        return self.web.post(self.path + path, **body)

    def send(self, prompt, **fields):
        return self.post("/messages", prompt=prompt, **fields)["messageId"]

    def wait(self, message_id=None, **query):
        """Waits for a message's run, or for the first one's."""
        return self.get(f"/messages/{message_id or self.created['messageId']}/wait", **query)

    def answer(self, request, answer, **fields):
        return self.post(f"/requests/{request['requestId']}", answer=answer, **fields)

    def events(self, last_id=None):
        return self.web.stream(f"{self.path}/events", last_id)

    def texts(self):
        return [message["text"] for message in self.get("/transcript")["messages"]]


class Stream(contextlib.AbstractContextManager):
    """Yields `(name, data)`, and keeps `last_id` as a browser does."""

    def __init__(self, raw):
        self.raw, self.last_id = raw, None

    def __iter__(self):
        fields = {}
        for line in self.raw:
            if line != b"\n":
                name, _, value = line.decode().rstrip("\n").partition(": ")
                fields[name] = value
                continue
            self.last_id = fields.get("id", self.last_id)
            if "data" in fields:
                yield fields.get("event"), json.loads(fields["data"])
            fields = {}

    def until(self, kind):
        """The data of the unnamed events, up to the first of this `type` or `kind`."""
        seen = []
        for name, data in self:
            seen += [] if name else [data]
            if not name and kind in (data.get("type"), data.get("kind")):
                return seen
        raise ConnectionError(f"the stream ended before {kind}, after {seen[-3:]}")

    def __exit__(self, *error):
        self.raw.close()
