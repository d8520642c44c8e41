"""An MCP server on stdio. `echo` gives back its request's params and where it runs, and `ask` has a form filled in."""

import json
import os
import sys

FORM = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(params):
    if params["name"] == "echo":
        return params | {"cwd": os.getcwd(), "env": os.environ.get("SNAKE_NAME")}
    send(id="form", method="elicitation/create", params=FORM)
    return next(it for it in map(json.loads, sys.stdin) if it.get("id") == "form")["result"]


for request in map(json.loads, sys.stdin):
    match request:
        case {"method": "initialize", "id": number, "params": {"protocolVersion": version}}:
            about = {"name": "test", "version": "1"}
            send(id=number, result={"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about})
        case {"method": "tools/list", "id": number}:
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "ask")]
            send(id=number, result={"tools": tools})
        case {"method": "tools/call", "id": number, "params": params}:
            send(id=number, result={"content": [{"type": "text", "text": json.dumps(call(params))}]})
        case {"method": _, "id": number}:
            send(id=number, error={"code": -32601, "message": "Method not found"})
