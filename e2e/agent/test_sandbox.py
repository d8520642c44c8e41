"""The sandbox, and the runtime's secrets."""

import json

import pytest

from support import TOKEN, call, calls

from .steps import ALLOW_ALL, bash, put, results, write

SECRET = "viewer-token-0d3a"
CONFIG = f'[tokens.dashboard]\nscope = "viewer"\ntoken = "{SECRET}"\n'
SANDBOXED = {"sandbox": {"enabled": True}, "permissionRules": ALLOW_ALL}


@pytest.fixture
def runtime(launch):
    launch.configure(CONFIG)
    return launch.tcp()


def test_writes_stay_in_the_workspace_even_when_a_resume_omits_the_option(create, model, work, tmp_path, restart):
    session = create(**SANDBOXED)
    session = restart().resume(session)
    results(session, model, write("a"), bash("touch b ../outside"), write(tmp_path / "outside"))
    assert ({path.name for path in work.iterdir()}, (tmp_path / "outside").exists()) == ({"a", "b"}, False)


def test_the_operators_sandbox_holds_for_a_session_that_names_none(launch, model, work, tmp_path):
    launch.configure("[sandbox]\nenabled = true\n")
    session = launch.tcp().connect().create(workingDirectory=str(work), permissionRules=ALLOW_ALL)
    results(session, model, bash("touch a ../outside"))
    assert ((work / "a").exists(), (tmp_path / "outside").exists()) == (True, False)


@pytest.mark.parametrize("network", [True, False])
def test_the_network_can_be_denied(create, model, network):
    session = create(sandbox={"enabled": True, "network": network}, permissionRules=ALLOW_ALL)
    (told,) = results(session, model, bash(f"exec 3<>/dev/tcp/127.0.0.1/{model.server_port} && echo $((6 * 7))x"))
    assert ("42x" in told) == network


@pytest.mark.parametrize("place", ["work", "."], ids=["beside the state", "above it"])
def test_no_tool_reads_the_config(launch, client, model, work, tmp_path, place):
    session, config = client.create(workingDirectory=str(tmp_path / place), **SANDBOXED), launch.home / "tenuto.toml"
    search = call("grep", pattern="token", path=str(tmp_path), output_mode="content")
    told = results(session, model, call("view", path=str(config)), bash(f"cat {config}"), search)
    assert SECRET not in "".join(told)


def test_no_diff_shows_the_config(launch, create, model):
    session = create(sandbox={"enabled": True}, permissions="inbox")
    model.script(calls(call("edit", path=str(launch.home / "tenuto.toml"), old_str="scope", new_str="x")))
    session.call("tenuto.run.wait", messageId=session.send("go"))
    assert SECRET not in json.dumps(session.log())


def test_a_linked_instruction_file_does_not_bring_the_config_to_the_model(client, model, tmp_path):
    session = client.create(workingDirectory=str(tmp_path), **SANDBOXED)
    results(session, model, bash("ln -s state/tenuto.toml AGENTS.md"))
    assert (tmp_path / "AGENTS.md").is_symlink()
    client.resume(session).ask("again")
    assert SECRET not in model.requests[-1].texts("system")[0]


def test_a_workspaces_mcp_server_is_not_started(create, work, mcp):
    put(work / ".mcp.json", json.dumps({"mcpServers": {"m": mcp.config()}}))
    session = create(enableConfigDiscovery=True, **SANDBOXED)
    session.ask("hi")
    assert (mcp.pids(), "sandbox" in session.next("session.warning")["message"]) == ([], True)


def test_no_environment_holds_the_runtimes_secrets(launch, create, model, mcp):
    session = create(permissionRules=ALLOW_ALL, mcpServers={"m": mcp.config(env={"OWN": "given"})})
    for told in results(session, model, bash("env"), call("m-env")):
        assert ("TMPDIR" in told, TOKEN in told, launch.env()["OPENAI_API_KEY"] in told) == (True, False, False)
