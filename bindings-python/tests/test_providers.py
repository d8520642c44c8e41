"""A provider's options reach its endpoint, whichever API that speaks."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TEXT = {"type": "output_text", "text": "From Responses"}
REPLIES = {
    "messages": {"type": "message", "content": [{"type": "text", "text": "From Messages"}], "stop_reason": "end_turn"},
    "responses": {"status": "completed", "output": [{"type": "message", "role": "assistant", "content": [TEXT]}]},
    "completions": {"choices": [{"message": {"role": "assistant", "content": "From Chat"}, "finish_reason": "stop"}]},
}


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self)
        reply = json.dumps(REPLIES[self.path.partition("?")[0].rpartition("/")[2]]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


async def test_azure_gets_its_version_and_key(client, endpoint):
    provider = {"type": "azure", "base_url": endpoint.url, "api_key": "key", "azure": {"api_version": "2024-10-21"}}
    assert (await (await client.create_session(provider=provider, model="m")).run("Hi")).final_text == "From Chat"
    (request,) = endpoint.requests
    assert request.path.endswith("?api-version=2024-10-21") and request.headers["api-key"] == "key"


async def test_a_session_changes_provider_in_mid_conversation(client, endpoint):
    providers = [
        {
            "name": "a",
            "type": "anthropic",
            "base_url": endpoint.url,
            "api_key": "k",
            "compat": {"cache_markers": False},
        },
        {"name": "o", "base_url": f"{endpoint.url}/v1", "wire_api": "responses", "headers": {"x_team": "7"}},
    ]
    models = [
        {"id": "big", "provider": "a", "max_output_tokens": 99},
        {"id": "small", "provider": "o", "wire_model": "renamed"},
    ]
    session = await client.create_session(providers=providers, models=models, model="a/big")
    assert (await session.run("One")).final_text == "From Messages"
    await session.set_model(
        "o/small", reasoning_effort="low", model_capabilities={"limits": {"max_prompt_tokens": 90000}}
    )
    assert (await session.run("Two")).final_text == "From Responses"

    first, second = endpoint.requests
    assert (first.headers["x-api-key"], first.body["model"], first.body["max_tokens"]) == ("k", "big", 99)
    assert "cache_control" not in json.dumps(first.body)
    assert (second.headers["x_team"], second.body["model"]) == ("7", "renamed")
    assert second.body["reasoning"]["effort"] == "low" and "From Messages" in json.dumps(second.body["input"])


async def test_each_providers_function_gives_the_token_for_its_requests(client, endpoint):
    async def later(arguments):
        return f"{arguments['provider_name']}-{arguments['session_id']}"

    session = await client.create_session(
        provider={"base_url": endpoint.url, "bearer_token_provider": lambda arguments: arguments["provider_name"]},
        providers=[{"name": "a", "type": "anthropic", "base_url": endpoint.url, "bearer_token_provider": later}],
        models=[{"id": "big", "provider": "a"}],
        model="m",
    )
    await session.run("One")
    await session.set_model("a/big")
    await session.run("Two")
    sent = [request.headers["Authorization"] for request in endpoint.requests]
    assert sent == ["Bearer default", f"Bearer a-{session.session_id}"]
