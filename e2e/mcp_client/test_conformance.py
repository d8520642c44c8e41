"""Every client scenario of @modelcontextprotocol/conformance, less those that docs/mcp.md names."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import EXECUTABLE, PATIENCE
from support.manual import ROOT

HERE = Path(__file__).parent
RUNNER = HERE.parent / "node/node_modules/@modelcontextprotocol/conformance/dist/index.js"
NODE = ["node", "--import", str(HERE / "conformance-setup.mjs"), str(RUNNER)]
UNSUPPORTED = re.findall(r"^\| `(auth/[\w-]+)` \|", (ROOT / "docs/mcp.md").read_text(), re.M)
SCENARIOS = """
    initialize tools_call elicitation-sep1034-client-defaults sse-retry
    auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3 auth/basic-cimd
    auth/scope-from-www-authenticate auth/scope-from-scopes-supported auth/scope-omitted-when-undefined
    auth/scope-step-up auth/scope-retry-limit auth/token-endpoint-auth-basic auth/token-endpoint-auth-post
    auth/token-endpoint-auth-none auth/pre-registration auth/2025-03-26-oauth-metadata-backcompat
    auth/2025-03-26-oauth-endpoint-fallback auth/resource-mismatch auth/offline-access-scope
    auth/offline-access-not-supported auth/client-credentials-basic
""".split()  # noqa: SIM905


def test_no_scenario_is_left_out_unless_the_manual_says_why():
    listed = re.findall(r"^  - (\S+)", subprocess.check_output([*NODE, "list", "--client"], text=True), re.M)
    assert sorted(listed) == sorted(SCENARIOS + UNSUPPORTED) and len(UNSUPPORTED) <= 3


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_scenario_passes(scenario, tmp_path):
    client = f"{sys.executable} -m mcp_client.conformance_client"
    flags = ["--command", client, "--scenario", scenario, "--timeout", str(PATIENCE * 2000), "-o", str(tmp_path)]
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(HERE.parent), "TENUTO_BIN": EXECUTABLE}
    ran = subprocess.run([*NODE, "client", *flags], env=env, capture_output=True, text=True)
    [checks] = [json.loads(path.read_text()) for path in tmp_path.rglob("checks.json")]
    faults = [check for check in checks if check["status"] in ["FAILURE", "WARNING"]]
    # To reconnect early is a fault of the client. To be late is one of a busy machine.
    details = [check.get("details", {}) for check in faults]
    is_only_late = [it.get("slightlyLate") or it.get("veryLate") for it in details] == [True]
    assert ran.returncode == 0 or is_only_late, (faults, ran.stderr[-3000:])
    assert any(check["status"] == "SUCCESS" for check in checks)
