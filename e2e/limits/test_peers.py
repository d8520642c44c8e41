"""What a model or an MCP server sends."""

import base64
import json
import sys
from pathlib import Path

import pytest
from agent.mcp import Server
from agent.steps import ALLOW_ALL, results

from support import call, calls, eventually

from .sizes import KIB, MIB, named, nested, png

LOOK = {"look": {}}


@pytest.fixture
def served(client, tmp_path):
    """Creates a session whose MCP server has tools with these schemas, and gives this result to any call."""

    def served(schemas, **result):
        tools = [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]
        (tmp_path / "results.json").write_text(json.dumps({"tools/list": {"tools": tools}, "tools/call": result}))
        script = str(Path(__file__).with_name("mcp_server.py"))
        server = {"command": sys.executable, "args": ["-IS", script, "results.json"]}
        return client.create(mcpServers={"s": server}, permissionRules=ALLOW_ALL)

    return served


def offered(session, model):
    """A turn waits only so long for a slow server, so this asks until its tools have joined."""

    def probe():
        session.ask("hi")
        return [name for name in model.requests[-1].tools if name.startswith("s-")]

    return eventually(probe)


def schema(size):
    bare = {"type": "object", "properties": {}, "title": ""}
    return bare | {"title": "x" * (size - len(json.dumps(bare, separators=",:")))}


def test_the_calls_in_a_reply(client, model):
    for count, fits in [(1000, True), (1001, False), (10_000, False)]:
        session = client.create()
        model.script(calls(*["absent"] * count))
        report = session.ended(session.send("go"))
        assert len(session.verdicts()) == (count if fits else 0)
        assert report["outcome"] == "completed" if fits else "1000 tool calls" in report["error"]["message"]


def test_calls_past_sixteen_wait_their_turn(client, model, tmp_path):
    mcp, asked = Server(tmp_path / "journal"), [call("s-hang") for _ in range(100)]
    session = client.create(mcpServers={"s": mcp.config()}, permissionRules=ALLOW_ALL)
    offered(session, model)
    model.script(calls(*asked))
    session.send("go")
    mcp.wait_for("tools/call", 16)
    session.call("tenuto.cancel", toolCallId=session.stored("tenuto.call_launched")[0]["callId"])
    mcp.wait_for("tools/call", 17)
    session.call("session.abort")
    mcp.wait_for("notifications/cancelled", 17)
    assert len(mcp.heard("tools/call")) == 17


@pytest.mark.parametrize("count", [1000, 1001, 5000])
def test_the_tools_of_a_server(served, model, count):
    assert len(offered(served(named(count, {})), model)) == 1000


def test_a_tools_schema(served, model):
    sizes = {"large": schema(256 * KIB), "larger": schema(256 * KIB + 1), "largest": schema(2 * MIB)}
    depths = {"deep": nested(64), "deeper": nested(65), "deepest": nested(120)}
    assert offered(served(sizes | depths), model) == ["s-deep", "s-large"]


@pytest.mark.parametrize("size", [64 * KIB, 64 * KIB + 1, 4 * MIB])
def test_a_results_text(served, model, size):
    session = served(LOOK, content=[{"type": "text", "text": "~" * size}])
    offered(session, model)
    [told] = results(session, model, "s-look")
    if size <= 64 * KIB:
        assert told == "~" * size
    else:
        assert 31 * KIB < told.count("~") <= 32 * KIB and "tenuto-output-" in told


@pytest.mark.parametrize("count", [8, 9, 1000])
def test_a_results_images(served, model, count):
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png()).decode()}
    session = served(LOOK, content=[image] * count)
    offered(session, model)
    [told] = results(session, model, "s-look")
    assert (str(model.requests[-1].messages).count(image["data"]), "not shown" in told) == (8, count > 8)


@pytest.mark.parametrize("size", [16 * MIB - 1, 16 * MIB + 1])
def test_a_servers_message(served, model, size):
    session = served(LOOK, content=[{"type": "text", "text": "whole"}], padTo=size)
    offered(session, model)
    [told] = results(session, model, "s-look")
    assert told == "whole" if size < 16 * MIB else "16 MiB" in told
