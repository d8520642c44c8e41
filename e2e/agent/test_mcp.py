"""MCP servers in a session: the MCP project's own over each transport, and ones that misbehave."""

import json
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

from support import call, calls, eventually

from .steps import ALLOW_ALL, results, wait_until_gone

EVERYTHING = str(Path(__file__).parents[1] / "node/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
# By itself it would listen on every interface, at a fixed port.
ON_LOOPBACK = """
import { Server } from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
};
"""


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request, launch):
    if request.param == "stdio":
        yield {"command": "node", "args": [EVERYTHING, "stdio"]}
        return
    command = ["node", "--import", f"data:text/javascript,{quote(ON_LOOPBACK)}", EVERYTHING, request.param]
    with subprocess.Popen(command, env=launch.env(), stdout=subprocess.PIPE, text=True) as server:
        port = next(line.split()[1] for line in server.stdout if line.startswith("port "))
        yield {"url": f"http://127.0.0.1:{port}/{'sse' if request.param == 'sse' else 'mcp'}"}
        server.kill()


def statuses(session):
    return {server["name"]: server["status"] for server in session.call("session.mcp.list")["servers"]}


def test_the_reference_server_gives_text_images_and_forms_and_can_be_stopped(create, model, everything):
    session = create(mcpServers={"e": everything}, permissions="inbox", permissionRules={"allow": ["e-get-*", "e-tr*"]})
    eventually(lambda: "trigger-elicitation-request" in tools_of(session))
    assert "5" in results(session, model, call("e-get-sum", a=2, b=3), call("e-get-tiny-image"))[0]
    assert "data:image/png" in json.dumps(model.requests[-1].body)

    model.script(calls(call("e-echo", message="hello")), calls("e-trigger-elicitation-request"))
    message, asked = session.send("go"), session.next("permission.requested")
    assert (asked["permissionRequest"]["kind"], asked["permissionRequest"]["serverName"]) == ("mcp", "e")
    session.decide(asked)
    session.answer(session.next("elicitation.requested"), {"action": "accept", "content": {"name": "Ada"}})
    assert "Ada" in session.reply_to(message)

    long = call("e-trigger-long-running-operation", duration=60, steps=2)
    model.script(calls(long))
    session.send("go")
    session.next("tenuto.call_launched", callId=session.next("tool.execution_start", toolCallId=long["id"])["callId"])
    session.call("session.abort")
    results(session, model, call("e-get-sum", a=1, b=1))
    assert session.verdicts()[-2:] == ["aborted", "ok"]


def test_the_reference_servers_instructions_resources_and_prompts_arrive(create, model, everything):
    kind = {"type": "sse"} if everything.get("url", "").endswith("/sse") else {}
    session = create(mcpServers={"e": everything | kind}, permissionRules=ALLOW_ALL)
    assert "read_resource" not in eventually(lambda: tools_of(session))
    uri = session.call("session.mcp.resources.list", serverName="e")["resources"][0]["uri"]
    [content] = session.call("session.mcp.resources.read", serverName="e", uri=uri)["contents"]
    [template, *_] = session.call("session.mcp.resources.listTemplates", serverName="e")["resourceTemplates"]
    listed, read = results(session, model, call("e-list_resources"), call("e-read_resource", uri=uri))
    assert uri in listed and template["uriTemplate"] in listed and content["text"] in read
    assert "The MCP server `e` says" in model.requests[0].texts("system")[0]

    assert "args-prompt" in [it["name"] for it in session.call("session.mcp.prompts.list", serverName="e")["prompts"]]
    prompt = session.call(
        "session.mcp.prompts.get", serverName="e", promptName="args-prompt", arguments={"city": "Oslo"}
    )
    assert "Oslo" in prompt["messages"][0]["content"]["text"]


def tools_of(session):
    is_connected = statuses(session) == {"e": "connected"}
    return [it["name"] for it in session.call("session.mcp.listTools", serverName="e")["tools"]] if is_connected else []


def test_a_server_that_exits_fails_its_open_calls_and_the_next_call_starts_it_again(create, model, mcp):
    session = create(permissionRules=ALLOW_ALL, mcpServers={"m": mcp.config()})
    model.script(calls("m-hang", "m-hang"))
    message = session.send("go")
    mcp.wait_for("tools/call", 2)
    session.execute("m-exit")
    session.reply_to(message)
    assert all("unknown" in text for text in model.requests[-1].texts("tool"))
    assert (results(session, model, call("m-ping")), len(mcp.heard("tools/call"))) == (["pong"], 4)


def test_a_slow_server_is_named_delays_a_turn_only_so_long_and_joins_later(create, model, mcp):
    session = create(mcpServers={"fast": mcp.config(), "slow": mcp.config("slow"), "broken": {"command": "false"}})
    message = session.send("go")
    eventually(lambda: [wait.get("toolName") for wait in session.status()["waitingOn"]] == ["slow", None])
    session.reply_to(message)
    assert statuses(session) == {"fast": "connected", "slow": "pending", "broken": "failed"}
    mcp.let_start()
    eventually(lambda: statuses(session)["slow"] == "connected")
    session.ask("again")
    assert [("fast-ping" in it.tools, "slow-ping" in it.tools) for it in model.requests] == [
        (True, False),
        (True, True),
    ]


def test_no_server_or_wrapper_outlives_its_session(create, mcp):
    for index in range(6):
        session = create(mcpServers={"m": mcp.config()})
        session.ask("hi")
        session.call(["session.detach", "tenuto.park", "session.delete"][index % 3])
    assert len(mcp.pids()) == 12
    wait_until_gone(mcp.pids())
