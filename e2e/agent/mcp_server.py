"""An MCP server on stdio that writes all that it hears to a journal. Usage: JOURNAL [slow] [stubborn]"""

import json
import os
import signal
import sys
import time

journal, *quirks = sys.argv[1:]


def note(message):
    with open(journal, "a") as file:
        file.write(json.dumps(message) + "\n")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def finish(call, text):
    send(id=call, result={"content": [{"type": "text", "text": text}]})


def call_tool(call, name):
    if name == "ping":
        finish(call, "pong")
    elif name == "env":
        finish(call, json.dumps(dict(os.environ)))
    elif name == "ask":
        schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
        send(id=json.dumps(call), method="elicitation/create", params={"message": "Who?", "requestedSchema": schema})
    elif name == "exit":
        sys.exit(3)


if "stubborn" in quirks:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
note({"method": "started", "params": [os.getpid(), os.getppid()]})
while "slow" in quirks and not os.path.exists(os.path.splitext(journal)[0] + ".go"):
    time.sleep(0.02)
for message in map(json.loads, sys.stdin):
    note(message)
    match message:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "journal", "version": "1"}}
            send(id=message["id"], result={"protocolVersion": version, **about})
        case {"method": "tools/list"}:
            names = ["ping", "env", "ask", "exit", "hang"]
            send(id=message["id"], result={"tools": [{"name": it, "inputSchema": {"type": "object"}} for it in names]})
        case {"method": "tools/call", "params": {"name": name}}:
            call_tool(message["id"], name)
        case {"method": _, "id": request}:
            send(id=request, error={"code": -32601, "message": "Unknown method"})
        case {"result": answer}:
            finish(json.loads(message["id"]), json.dumps(answer))
if "stubborn" in quirks:
    time.sleep(60)
