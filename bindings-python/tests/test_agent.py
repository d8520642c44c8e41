"""Built-in tools and their limits, MCP servers, agents, skills, attachments, and going back in a conversation."""

import base64
import json

import pytest
from parts import MCP_SERVERS, Probe, hosting, refused

from tenuto import (
    BudgetExhaustedError,
    InvalidRequestError,
    PermissionDecisionApproveForSession,
    PermissionDecisionApproveOnce,
    ToolSet,
)
from tenuto.rpc import SessionsForkRequest
from tenuto.session_events import PermissionRequest, PermissionRequestCustomTool, PermissionRequestShell
from tenuto.testing import BlockingHarness, ScriptedModel, call


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "note.txt").write_text("old\n")
    return tmp_path / "work"


def coding(work, model, *tools, **options):
    every = ToolSet().add_builtin("*").add_custom("*").add_mcp("*")
    return hosting(*tools, model=model, working_directory=work, available_tools=every, **options)


async def test_a_request_says_what_the_call_would_touch(client, work):
    asked = []

    def approve(request, invocation):
        asked.append(request)
        return PermissionDecisionApproveOnce()

    edit = call("edit", path="note.txt", old_str="old", new_str="new")
    model = ScriptedModel(
        call("view", path="note.txt"),
        edit,
        call("bash", command="cat note.txt"),
        call("test-echo"),
        call("pay"),
        "Over.",
    )
    options = coding(work, model, Probe("pay"), on_permission_request=approve, mcp_servers=MCP_SERVERS)
    session = await client.create_session(**options)
    await session.run("Go")
    read, write, shell, mcp, custom = asked
    assert [it.kind for it in asked] == ["read", "write", "shell", "mcp", "custom-tool"]
    assert read.path.endswith("note.txt") and "-old\n+new" in write.diff and mcp.server_name == "test"
    assert (shell.full_command_text, shell.commands[0].identifier, shell.diff) == ("cat note.txt", "cat", None)
    assert [it for it in asked if isinstance(it, PermissionRequestCustomTool)] == [custom]
    assert [it for it in asked if isinstance(it, PermissionRequestShell)] == [shell]
    assert [
        it.data.permission_request for it in await session.get_events() if it.type == "permission.requested"
    ] == asked


def test_a_request_of_a_newer_kind_is_of_no_known_class():
    request = PermissionRequest.from_dict({"kind": "hologram", "url": "a"})
    assert (type(request), request.kind, request.url) == (PermissionRequest, "hologram", "a")


async def test_an_approval_for_the_session_covers_the_same_command_again(client, work):
    asked = []

    def approve(request, invocation):
        asked.append(request.full_command_text)
        return PermissionDecisionApproveForSession()

    model = ScriptedModel(*(call("bash", command=f"echo {word}") for word in "aab"), "Over.")
    await (await client.create_session(**coding(work, model, on_permission_request=approve))).run("Go")
    assert asked == ["echo a", "echo b"]


async def test_the_inbox_shows_a_diff_and_takes_an_approval_for_the_session(client, work):
    edits = (call("edit", path="note.txt", old_str=old, new_str=new) for old, new in (("old", "b"), ("b", "c")))
    options = coding(work, ScriptedModel(*edits, "Over."), on_permission_request=None, permissions="inbox")
    session = await client.create_session(**options)
    message = await session.send("Go")
    (request,) = (await session.wait_for_run(message)).requests
    assert "+b" in request.diff and request.session_rules
    await client.answer(request, PermissionDecisionApproveForSession())
    assert (await session.wait_for_run(message)).outcome == "completed"
    assert (work / "note.txt").read_text() == "c\n"


async def test_rules_decide_without_a_handler(client, work):
    model = ScriptedModel(call("bash", command="touch a"), call("bash", command="touch b"), "Over.")
    rules = {"allow": ["bash(touch *)"], "deny": ["bash(touch b)"]}
    session = await client.create_session(**coding(work, model, on_permission_request=None, permission_rules=rules))
    await session.run("Go")
    assert ((work / "a").exists(), (work / "b").exists()) == (True, False)


async def test_the_sandbox_confines_writes(client, work, tmp_path):
    (tmp_path / "cache").mkdir()
    model = ScriptedModel(call("bash", command="touch in ../cache/in ../out"), "Over.")
    sandbox = {"enabled": True, "network": False, "writable": [tmp_path / "cache"]}
    await (await client.create_session(**coding(work, model, sandbox=sandbox))).run("Go")
    made = [it.exists() for it in (work / "in", tmp_path / "cache" / "in", tmp_path / "out")]
    assert made == [True, True, False], model.requests[-1].texts("tool")


@pytest.mark.parametrize(
    "option", [{"permission_rules": {"denied": ["bash"]}}, {"sandbox": {"network": False}}, {"budget": {"turns": 1}}]
)
async def test_a_misspelt_limit_is_refused(client, option):
    with pytest.raises(InvalidRequestError):
        await client.create_session(**option)


async def test_a_budget_ends_the_run_and_the_next_goes_on(client):
    model = ScriptedModel(call("look"), call("look"), "Over.")
    session = await client.create_session(**hosting(Probe("look"), model=model, budget={"max_turns": 2}))
    with refused("budget_exhausted", BudgetExhaustedError):
        await session.send_and_wait("Go")
    assert (await session.run("Go on")).final_text == "Over."


async def test_an_mcp_server_gets_its_directory_and_environment(client, work):
    server = MCP_SERVERS["test"] | {"working_directory": work, "env": {"SNAKE_NAME": "kept"}, "tools": ["echo"]}
    model = ScriptedModel(call("test-echo"), "Over.")
    session = await client.create_session(**hosting(model=model, mcp_servers={"test": server}))
    await session.run("Go")
    echoed = json.loads(model.requests[-1].texts("tool")[0])
    assert (echoed["cwd"], echoed["env"], list(model.requests[0].tools)) == (str(work), "kept", ["test-echo"])
    assert [(it.name, it.status) for it in (await session.rpc.mcp.list()).servers] == [("test", "connected")]


async def test_a_session_takes_an_agents_role(client):
    agents = [{"name": "critic", "display_name": "The Critic", "prompt": "You find fault.", "tools": ["look"]}]
    model = ScriptedModel("Over.")
    options = hosting(Probe("look"), Probe("pay"), model=model, custom_agents=agents, agent="critic")
    session = await client.create_session(**options)
    await session.run("Go")
    assert "You find fault." in model.requests[0].texts("system")[0] and list(model.requests[0].tools) == ["look"]
    assert (await session.rpc.agent.get_current()).agent.display_name == "The Critic"


async def test_skills_and_instructions_are_read_only_when_asked_for(client, work):
    (work / "AGENTS.md").write_text("Use tabs.")
    for name in ("release", "secret"):
        (work / "skills" / name).mkdir(parents=True)
        (work / "skills" / name / "SKILL.md").write_text(f"---\ndescription: About {name}\n---\nTag the commit.")
    plain, model = ScriptedModel("Over."), ScriptedModel(call("skill", skill="release"), "Over.")
    await (await client.create_session(provider=plain.provider, working_directory=work)).run("Go")
    assert "Use tabs." not in plain.requests[0].texts("system")[0]

    options = {"skill_directories": [work / "skills"], "disabled_skills": ["secret"], "skip_custom_instructions": False}
    await (await client.create_session(**hosting(model=model, working_directory=work), **options)).run("Go")
    (system,) = model.requests[0].texts("system")
    assert "Use tabs." in system and "About release" in system and "About secret" not in system
    assert "Tag the commit." in model.requests[-1].texts("tool")[0]


async def test_instruction_directories_need_no_other_option(client, work):
    (work / "AGENTS.md").write_text("Use tabs.")
    model = ScriptedModel("Over.")
    await (await client.create_session(provider=model.provider, instruction_directories=[work])).run("Go")
    assert "Use tabs." in model.requests[0].texts("system")[0]


async def test_attachments_reach_the_model(client, work):
    (work / "long.txt").write_text("first\nsecond\nthird\n")
    model = ScriptedModel("Over.")
    session = await client.create_session(provider=model.provider, working_directory=work)
    attachments = [
        {"type": "file", "path": work / "long.txt", "lineRange": {"start": 2, "end": 2}},
        {"type": "selection", "file_path": "note.txt", "text": "chosen"},
        {"type": "blob", "mimeType": "text/plain", "data": base64.b64encode(b"inline").decode()},
    ]
    await session.run("Read", attachments=attachments)
    (text,) = model.requests[0].texts("user")
    assert all(word in text for word in ("second", "chosen", "inline")) and "third" not in text
    (sent,) = (it.data for it in await session.get_events() if it.type == "user.message")
    assert (sent.attachments[0].line_range.start, sent.attachments[1].file_path) == (2, "note.txt")
    with pytest.raises(InvalidRequestError, match="absent"):
        await session.send("Read", attachments=[{"type": "file", "path": "absent"}])


def test_a_fork_and_a_truncation_go_back_to_before_a_run():
    def prompts(session):
        session.run("Last")
        return harness.model.requests[-1].texts("user")

    with BlockingHarness(*"abc") as harness:
        client = harness.client
        session = client.create_session()
        session.run("One")
        second = session.run("Two").response.id
        assert prompts(client.resume_session(session.fork(name="Whole"))) == ["One", "Two", "Last"]
        assert prompts(client.resume_session(session.fork(to_event_id=second))) == ["One", "Last"]
        assert session.truncate(second) > 0
        assert prompts(session) == ["One", "Last"]


async def test_fork_is_in_the_clients_rpc_as_in_the_copilot_sdk(client):
    session = await client.create_session()
    forked = await client.rpc.sessions.fork(SessionsForkRequest(session_id=session.session_id, name="Copy"))
    assert (await client.get_session_metadata(forked.session_id)).session_id != session.session_id
