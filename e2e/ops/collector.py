"""An OTLP collector that reads what it is sent with OpenTelemetry's own message types."""

import base64
import dataclasses
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from support import PATIENCE


@dataclasses.dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict
    resource: dict
    raw: object


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.spans, self.changed = [], [], threading.Condition()
        # The statuses of the next replies. After them, each is 200.
        self.refusals = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def wait_for(self, name, count=1):
        """The spans of this name, once there are so many."""
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.named(name)) >= count, PATIENCE), self.spans
            return self.named(name)

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.body = body.decode(errors="replace")
        is_binary = self.headers["Content-Type"] == "application/x-protobuf"
        spans = _spans_of(ExportTraceServiceRequest.FromString(body)) if is_binary else spans_in_json(body)
        with self.server.changed:
            status = self.server.refusals.pop(0) if self.server.refusals else 200
            self.server.requests.append(self)
            self.server.spans += spans if status == 200 else []
            self.server.changed.notify_all()
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def spans_in_json(body):
    return _spans_of(ParseDict(json.loads(body, object_hook=_with_ids_in_base64), ExportTraceServiceRequest()))


def _spans_of(request):
    for of_resource in request.resource_spans:
        resource = _plain(of_resource.resource.attributes)
        for span in (span for scope in of_resource.scope_spans for span in scope.spans):
            assert (len(span.trace_id), len(span.span_id)) == (16, 8)
            ids = (it.hex() for it in (span.trace_id, span.span_id, span.parent_span_id))
            yield Span(span.name, *ids, _plain(span.attributes), resource, span)


def _with_ids_in_base64(fields):
    """OTLP departs from protobuf's JSON by writing ids in hex."""
    ids = fields.keys() & {"traceId", "spanId", "parentSpanId"}
    return fields | {key: base64.b64encode(bytes.fromhex(fields[key])).decode() for key in ids}


def _plain(attributes):
    def value(it):
        kind = it.WhichOneof("value")
        return [value(item) for item in it.array_value.values] if kind == "array_value" else getattr(it, kind)

    return {attribute.key: value(attribute.value) for attribute in attributes}
