"""An MCP server on stdio that gives the results in a file, by method. Usage: FILE"""

import json
import sys
from pathlib import Path

results = json.loads(Path(sys.argv[1]).read_text())
results["initialize"] = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "canned", "version": "1"},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}
        print(json.dumps(reply).ljust(reply["result"].get("padTo", 0)), flush=True)
