"""Structured output, attachments and images, and changing the model."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import MockModel, Reply, call, calls, refused

from .steps import ALLOW_ALL, FORM, put, results, task

FORMAT = {"type": "json_schema", "jsonSchema": {"name": "person", "schema": FORM}}
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
HUGE = PNG[:-12] + bytes(4 << 20) + PNG[-12:]


def blob(data):
    return {"type": "blob", "mimeType": "image/png", "data": base64.b64encode(data).decode()}


def has_image(request):
    return "data:image/png" in json.dumps(request.body)


def test_a_reply_is_repaired_until_it_fits_while_tools_still_run(create, model):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(call("glob", pattern="*")), "Prose.", '{"name": 5}', '{"name": "Ada"}')
    assert (json.loads(session.ask("go", responseFormat=FORMAT)), session.verdicts()) == ({"name": "Ada"}, ["ok"])
    *_, not_json, misfit = model.requests[-1].texts("user")
    assert ("not JSON" in not_json, "name" in misfit) == (True, True)


@pytest.mark.parametrize("streaming", [False, True])
def test_a_wrapped_reply_is_stored_as_the_json_alone(create, model, streaming):
    session, value = create(streaming=streaming), '{"name": "Ada"}'
    model.script('```json\n{"name": 5}\n```', f"<think>Hm.</think>Here:\n```json\n{value}\n```")
    assert session.ask("go", responseFormat=FORMAT) == value
    assert "`/name`" in session.stored("tenuto.output_refused")[0]["reason"]
    reply = session.stored("assistant.message")[-1]
    deltas = [
        it["deltaContent"] for it in session.seen("assistant.message_delta") if it["messageId"] == reply["messageId"]
    ]
    assert (reply["content"], deltas) == (value, [value] if streaming else [])
    assert len(session.seen("tenuto.message_retracted")) == (2 if streaming else 0)


def test_a_fence_stays_where_no_format_was_asked_for(create, model):
    model.script(fenced := '```json\n{"name": "Ada"}\n```')
    assert create().ask("go") == fenced


def test_running_out_of_repairs_is_a_typed_error_and_binds_no_later_message(create, model):
    session = create()
    assert session.ended(session.send("go", responseFormat=FORMAT))["error"]["code"] == "invalid_output"
    assert (len(model.requests), session.ask("again")) == (4, "echo: again")
    assert "response_format" not in model.requests[-1].body


@pytest.mark.parametrize("schema", [{"type": "nonsense"}, {"$ref": "#/$defs/absent"}], ids=str)
def test_a_schema_that_nothing_could_fit_is_refused(create, schema):
    with refused("invalid_params", naming="responseFormat"):
        create().send("go", responseFormat={"type": "json_schema", "jsonSchema": {"schema": schema}})


def test_attachments_are_read_once_and_outlast_their_files(create, model, work, restart):
    session, file = create(), put(work / "a.txt", "first\nsecond\nthird\n")
    session.ask("go", attachments=[{"type": "file", "path": "a.txt", "lineRange": {"start": 2, "end": 2}}, blob(PNG)])
    file.unlink()
    restart().resume(session).ask("again")
    sent = json.dumps(model.requests[-1].texts("user")[0])
    assert ("second" in sent, "third" in sent, has_image(model.requests[-1])) == (True, False, True)


def test_a_pdf_reaches_the_model_whole_and_does_not_age(create, model, work, restart):
    session, pdf = create(), b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n\x00\n%%EOF\n"
    (work / "terms.pdf").write_bytes(pdf)
    model.default = "Read."
    session.ask("go", attachments=[{"type": "file", "path": "terms.pdf"}])
    for _ in range(22):
        session.ask("more")
    restart().resume(session).ask("again")
    text, file = model.requests[-1].texts("user")[0]
    assert "terms.pdf" in text["text"] and base64.b64decode(file["file"]["file_data"].split(",")[1]) == pdf


def test_an_unusable_attachment_or_image_stays_out_of_the_session(create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    for attachment in [blob(HUGE), blob(PNG[:30]), blob(bytes(9)), {"type": "file", "path": "absent"}]:
        with refused("invalid_params", naming="attachment"):
            session.send("lost", attachments=[attachment])
    (work / "huge.png").write_bytes(HUGE)
    results(session, model, call("view", path="huge.png"))
    assert (session.prompts(), has_image(model.requests[-1])) == (["go"], False)


@pytest.mark.parametrize("status", [400, 413, 422])
def test_an_image_that_the_provider_refuses_poisons_no_later_run(create, model, restart, status):
    session = create()
    model.default = lambda request: Reply("No.", status=status) if has_image(request) else "Fine."
    session.ended(session.send("look", attachments=[blob(PNG)]))
    assert restart().resume(session).ask("again") == "Fine."


def test_a_switch_of_provider_takes_the_history_along_and_leaves_the_key(create, model, restart):
    with MockModel() as second:
        providers = [{"name": n, "baseUrl": it.url, "apiKey": f"key-{n}"} for n, it in [("a", model), ("b", second)]]
        own = {"providers": providers, "models": [{"id": "m", "provider": name} for name in "ab"]}
        session = create(model="a/m", permissionRules=ALLOW_ALL, **own)
        results(session, model, call("glob", pattern="*"))
        session.call("session.model.switchTo", modelId="b/m")
        restart().resume(session, **own).ask("again")
    (request,) = second.requests
    assert (request.headers["authorization"], request.messages[:4]) == ("Bearer key-b", model.requests[-1].messages)


def test_a_switch_heeds_its_provider_and_warns_of_what_it_ignores(create, model):
    providers = [{"name": name, "baseUrl": model.url, "apiKey": f"key-{name}"} for name in "ab"]
    session = create(model="a/m", providers=providers, models=[{"id": "m", "provider": name} for name in "ab"])
    session.call("session.model.switchTo", modelId="m", providerId="b", verbosity="low", source="sdk", contextTier=None)
    session.ask("hi")
    assert model.requests[-1].headers["authorization"] == "Bearer key-b"
    assert [it["message"] for it in session.seen("session.warning")] == ["Tenuto ignores these options: verbosity."]


def test_a_read_by_agent_is_refused_once_it_would_give_too_much(create, model):
    session = create()
    assert session.call("session.eventLog.read", agentScope="primary")["events"]
    results(session, model, task())
    assert session.call("session.eventLog.read", agentScope="all")["events"]
    for name, value in [("agentScope", "primary"), ("agentIds", ["a"])]:
        with refused("unsupported", naming=name):
            session.call("session.eventLog.read", **{name: value})


class Anthropic(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        kinds = " ".join(block["type"] for message in messages for block in message["content"])
        reply = {"type": "message", "content": [{"type": "text", "text": kinds}], "stop_reason": "end_turn"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def test_a_conversation_moves_to_another_api_and_back(create, model):
    with ThreadingHTTPServer(("127.0.0.1", 0), Anthropic) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        provider = {"name": "a", "type": "anthropic", "baseUrl": f"http://127.0.0.1:{server.server_port}"}
        session = create(permissionRules=ALLOW_ALL, providers=[provider], models=[{"id": "m", "provider": "a"}])
        results(session, model, call("glob", pattern="*"))
        session.call("session.model.switchTo", modelId="a/m")
        blocks = session.ask("two")
        server.shutdown()
    session.call("session.model.switchTo", modelId="mock")
    session.ask("three")
    assert blocks == model.requests[-1].texts("assistant")[-1] == "text tool_use tool_result text text"
