"""Tenuto as the client of one conformance scenario. The runner gives the server's URL as the last argument.

It does what any user would: it logs in when it is told to, calls each tool, and accepts a form as it stands.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

from support import Launcher, MockModel, call, calls, eventually

from .person import log_in, settled

# It is only an id, which nobody fetches.
CLIENT_DOCUMENT = "https://conformance-test.local/client-metadata.json"
LOGINS = 3


def use_server(launch: Launcher, model: MockModel, config: dict) -> str:
    """Returns what went wrong, or what the tools said."""
    runtime, client = launch.stdio()
    with contextlib.closing(client):
        session = client.create(mcpServers={"s": config}, permissions="inbox", permissionRules={"allow": ["*"]})
        if error := settled(session).get("error"):
            return error
        tools = session.call("session.mcp.listTools", serverName="s")["tools"]
        model.script(calls(*(call(f"s-{tool['name']}", a=2, b=3) for tool in tools)) if tools else "No tools.")
        message = session.send("Use every tool.")

        def has_ended() -> bool:
            for form in session.requests():
                session.answer(form, {"action": "accept", "content": {}})
            return message in session.outcomes()

        eventually(has_ended)
    runtime.terminate()
    return " ".join(model.requests[-1].texts("tool"))


def main(url: str) -> None:
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    config, flags = {"url": url}, ["--client-metadata-url", CLIENT_DOCUMENT]
    if "client-credentials" in os.environ["MCP_CONFORMANCE_SCENARIO"]:
        config |= {"oauthGrantType": "client_credentials", "oauthClientId": given["client_id"]}
        config |= {"oauthClientSecret": given.get("client_secret")}
    elif "client_id" in given:
        flags += ["--client-id", given["client_id"], "--client-secret-env", "CLIENT_SECRET"]
    with tempfile.TemporaryDirectory() as folder, MockModel() as model, Launcher(Path(folder), model) as launch:
        for _ in range(LOGINS):
            said = use_server(launch, model, config)
            if "tenuto mcp login" not in said:
                return print(said)
            if (said := log_in(launch, url, *flags, CLIENT_SECRET=given.get("client_secret"))) != "Logged in.":
                break
    sys.exit(said)


if __name__ == "__main__":
    main(sys.argv[-1])
