"""The flags that say what an agent may do, and what it must give."""

import json
import sys

import pytest

from support import Reply, call, calls

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


def bash(command):
    return calls(call("bash", command=command))


def furnish(folder):
    (folder / "AGENTS.md").write_text("Mind the gap.")
    (folder / ".agents/skills/release").mkdir(parents=True)
    (folder / ".agents/skills/release/SKILL.md").write_text("---\ndescription: Cuts a release.\n---\nTag it.")
    (folder / ".agents/agents").mkdir()
    (folder / ".agents/agents/critic.agent.md").write_text("---\ndescription: Finds faults.\n---\nCarp.")
    servers = {"marker": {"command": "/bin/sh", "args": ["-c", ": > started"]}}
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


def loaded(folder, request):
    texts = ["Mind the gap.", "Cuts a release.", "Finds faults."]
    return [text in json.dumps(request.body) for text in texts] + [(folder / "started").exists()]


def test_the_workspace_is_loaded_until_it_is_untrusted_and_then_stays_so(tenuto, launch, model):
    furnish(launch.folder)
    tenuto("run", "--trust", "Hello.")
    assert loaded(launch.folder, model.requests[-1]) == [True] * 4
    (launch.folder / "started").unlink()
    session = tenuto.only_session()
    for flags in (["--resume", session, "--untrusted"], ["--resume", session, "--allow", "read"], ["--untrusted"]):
        tenuto("run", *flags, "Hello.")
        assert loaded(launch.folder, model.requests[-1]) == [False] * 4, flags


def test_later_flags_add_to_stored_rules(tenuto, launch, model):
    tenuto("run", "--deny", "bash(touch a)", "--deny", "bash(touch b)", "Hello.")
    model.script(*(bash(f"touch {name}") for name in "abcd"), "Done.")
    tenuto("run", "--resume", tenuto.only_session(), "--allow", "bash", "--deny", "bash(touch c)", "Go.")
    assert [name for name in "abcd" if (launch.folder / name).exists()] == ["d"]


def test_a_session_that_another_runtime_has_refuses_narrower_flags(tenuto, launch, model):
    session = launch.stdio()[1].create()
    assert "cannot be changed" in tenuto("run", "--resume", session.id, "--deny", "bash", "Go.", code=1).err
    assert model.requests == []


def test_no_network_outlasts_a_later_sandbox_flag(tenuto, launch, model):
    (work := launch.folder / "work").mkdir()
    session = (client := launch.stdio()[1]).create(workingDirectory=str(work))
    client.call("tenuto.park", sessionId=session.id)
    tenuto("run", "--resume", session.id, "--no-network", "--allow", "bash", "Hello.")
    model.script(bash(f"touch inside ../outside; {sys.executable} -c 'import socket; socket.socket()'"), "Done.")
    tenuto("run", "--resume", session.id, "--sandbox", "Go.")
    assert ((work / "inside").exists(), (launch.folder / "outside").exists()) == (True, False)
    assert "PermissionError" in model.requests[-1].texts("tool")[0]


@pytest.mark.parametrize("flag", ["--max-turns=2", "--max-tokens=20", "--max-time=0.5s"])
def test_a_spent_budget_exits_with_5_and_says_how_to_go_on(tenuto, model, flag):
    model.default = lambda _: bash("sleep 600" if "time" in flag else "true")
    spent = tenuto("run", "--json", "--allow", "bash", flag, "Go.", code=5)
    assert spent.summary["error"]["code"] == "budget_exhausted"
    assert f"tenuto run --resume {spent.summary['sessionId']} 'Go on.'" in spent.err
    model.default = lambda _: "Done."
    assert tenuto("run", "--resume", spent.summary["sessionId"], "--max-time=1h", "Go on.").out == "Done.\n"


def test_a_schema_leaves_only_the_value_on_stdout(tenuto, launch, model):
    (launch.folder / "schema.json").write_text(json.dumps(SCHEMA))
    looking = Reply("Looking.", calls=(call("glob", pattern="*.json"),))
    model.script(looking, "Three.", '{"count": "3"}', '{\n"count": 3}')
    assert tenuto("run", "--allow", "read", "--schema", "schema.json", "Count.").out == '{"count":3}\n'
    assert tenuto("run", "--json", "--resume", tenuto.only_session()).summary["output"] == {"count": 3}
    assert tenuto("run", "--schema", "schema.json", "Count.", code=1).out == ""
    assert tenuto("run", "--json", "--schema", "schema.json", "Count.", code=1).summary["output"] is None


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--schema=absent.json", "absent.json"),
        ("--schema=bad.json", "--schema has no valid JSON Schema"),
        ("--attach=absent.txt", "absent.txt"),
        ("--allow=bash(", "bash("),
        ("--max-turns=0", "above 0"),
        ("--max-time=soon", "90s"),
        ("--api=anthropic", "--base-url"),
    ],
)
def test_a_bad_flag_is_named_and_leaves_no_session(tenuto, launch, flag, cause):
    (launch.folder / "bad.json").write_text('{"type": 5}')
    assert cause in tenuto("run", flag, "Go.", code=2).err
    assert tenuto.lines("sessions", "list", "--json") == []


def test_attachments_reach_the_model(tenuto, launch, model):
    (launch.folder / "notes").mkdir()
    (launch.folder / "notes/today.txt").write_text("Buy milk.")
    tenuto("run", "--attach", "notes/today.txt", "--attach", "notes", "Read.")
    [sent] = model.requests[-1].texts("user")
    assert "\nBuy milk.\n" in sent
    assert "\ntoday.txt\n" in sent


@pytest.mark.parametrize(("api", "header"), [("anthropic", "x-api-key"), ("azure", "api-key")])
def test_api_chooses_how_the_endpoint_is_spoken_to(tenuto, model, api, header):
    model.script(Reply("No.", status=401))
    tenuto("run", "--base-url", model.url, "--api", api, "--api-key-env", "KEY", "-m", "m", "Go.", KEY="k-1", code=1)
    assert model.requests[0].headers[header] == "k-1"


def test_the_named_key_reaches_the_model_and_no_tool(tenuto, model):
    model.script(bash('echo "[$KEY] [$OTHER]"'), "Done.")
    flags = ["--base-url", model.url, "--api-key-env", "KEY", "--allow", "bash"]
    assert "  | [] [seen]" in tenuto("run", *flags, "Go.", KEY="k-1", OTHER="seen").err
    assert model.requests[-1].headers["authorization"] == "Bearer k-1"


def test_the_sandbox_flag_keeps_the_files_ban_on_the_network(tenuto, launch, model):
    launch.configure("[sandbox]\nnetwork = false\n")
    (work := launch.folder / "work").mkdir()
    session = (client := launch.stdio()[1]).create(workingDirectory=str(work))
    client.call("tenuto.park", sessionId=session.id)
    model.script(bash(f"{sys.executable} -c 'import socket; socket.socket()'"), "Done.")
    assert "PermissionError" in tenuto("run", "--resume", session.id, "--sandbox", "--allow", "bash", "Go.").err
