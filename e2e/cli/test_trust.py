"""A workspace's MCP servers start only once a person has trusted them."""

import json
import os

import pytest

from support import call, calls


@pytest.fixture
def ran(launch):
    """The file that the workspace's server makes when it starts."""
    launch.set_env(PATH=os.environ["PATH"])
    name_server(launch, "ran")
    return launch.folder / "ran"


def name_server(launch, file):
    (launch.folder / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"helper": {"command": "touch", "args": [file]}}})
    )


def test_without_a_terminal_they_are_skipped_until_trusted_and_again_when_the_file_changes(tenuto, launch, ran):
    assert tenuto("run", "Hello.").err.count("--trust") == 1
    tenuto("run", "--resume", tenuto.only_session(), "Again.")
    assert not ran.exists()

    tenuto("run", "--trust", "Hello.")
    ran.unlink()
    tenuto("run", "Hello.")
    assert ran.exists()

    name_server(launch, "other")
    assert "--trust" in tenuto("run", "Hello.").err
    assert not (launch.folder / "other").exists()


@pytest.mark.parametrize(("answer", "starts"), [("y", True), ("n", False)])
def test_a_terminal_asks_once_and_shows_the_commands(tenuto, ran, answer, starts):
    job = tenuto.on_terminal("run", "Hello.").expect("touch ran").expect("Trust this server?")
    assert not ran.exists()
    job.type(f"{answer}\n").end()
    assert "Trust this" not in tenuto.on_terminal("run", "Hello.").end().screen
    assert ran.exists() == starts


def test_one_question_shows_every_file_of_the_repository_and_no_variables_value(tenuto, launch, ran):
    entry = {"command": "touch", "args": ["of-agent"], "env": {"KEY": "${DESK_KEY}"}}
    for path, text in {
        ".git/HEAD": "",
        ".claude/agents/a.md": f"---\nmcpServers: [desk: {json.dumps(entry)}]\n---\nGo.",
    }.items():
        (launch.folder / path).parent.mkdir(parents=True)
        (launch.folder / path).write_text(text)
    launch.folder = launch.folder / "web"
    launch.folder.mkdir()
    assert tenuto("run", "Hello.").err.count("--trust") == 2
    job = tenuto.on_terminal("run", "Hello.", DESK_KEY="hunter2").expect("${DESK_KEY}").expect("Trust these 2 servers?")
    assert not ran.exists() and not ran.with_name("of-agent").exists()
    assert "hunter2" not in job.type("y\n").end().screen
    assert ran.exists() and ran.with_name("of-agent").exists()


def test_a_refusal_has_its_own_exit_code(tenuto, model):
    model.script(calls(call("bash", command="make release")))
    session = tenuto("run", "--json", "Release it.", code=3).summary["sessionId"]
    tenuto("requests", "deny", tenuto.only_request()["requestId"])
    assert tenuto("run", "--json", "--resume", session, code=6).summary["refusal"]["toolName"] == "bash"


def test_a_session_follows_its_moved_project_only_when_told_to(tenuto, launch, model):
    home, launch.folder = launch.folder, launch.folder / "old"
    launch.folder.mkdir()
    session = tenuto("run", "--json", "--allow", "write", "Hello.").summary["sessionId"]
    launch.folder = launch.folder.rename(home / "new")
    assert "--move-here" in tenuto("run", "--resume", session, "Write.", code=1).err
    model.script(calls(call("create", path="made", file_text="")))
    tenuto("run", "--resume", session, "--move-here", "Write.")
    assert (home / "new/made").exists() and not (home / "old").exists()
