"""The test's side of `mcp_server.py`."""

import json
import sys
from pathlib import Path

from support import eventually


class Server:
    def __init__(self, journal):
        self._journal = journal
        journal.touch()

    def config(self, *quirks, **fields):
        """It runs behind a wrapper script, as most do."""
        program = [sys.executable, "-IS", str(Path(__file__).with_name("mcp_server.py")), str(self._journal), *quirks]
        return {"command": "sh", "args": ["-c", '"$@"; exit', "wrapper", *program], **fields}

    def heard(self, method):
        """The params of each such message so far."""
        messages = map(json.loads, self._journal.read_text().split("\n")[:-1])
        return [message.get("params") for message in messages if message.get("method") == method]

    def wait_for(self, method, count=1):
        eventually(lambda: len(self.heard(method)) >= count)

    def pids(self):
        """Of each server that has started, and of its wrapper."""
        return [pid for pids in self.heard("started") for pid in pids]

    def let_start(self):
        self._journal.with_suffix(".go").touch()
