"""What goes into the system message, and what a session pays for files and servers that it does not use."""

import json
import os
from pathlib import Path

import pytest

from support import call, calls, eventually

from .steps import put, results, task

TRANSFORMED = {"mode": "customize", "sections": {"tone": {"action": "transform"}}}


def shout(request):
    sections = request.params["sections"].items()
    request.reply({"sections": {name: {"content": f"LOUD {it['content']}"} for name, it in sections}})


@pytest.mark.parametrize("skips", [False, True])
def test_instructions_reach_the_agent_and_its_sub_agents(create, model, work, skips):
    put(work / "AGENTS.md", "Use tabs.")
    model.script(calls(task()))
    create(skipCustomInstructions=skips).ask("go")
    assert ["Use tabs." in request.texts("system")[0] for request in model.requests] == [not skips] * 3


def test_a_skill_is_listed_then_loaded_and_can_be_disabled(create, model, work):
    put(work / "skills/release/SKILL.md", "---\ndescription: Cuts a release.\n---\nTag the commit.")
    session = create(skillDirectories=["skills"])
    assert "Tag the commit." in results(session, model, call("skill", skill="release"))[0]
    system = model.requests[0].texts("system")[0]
    assert ("Cuts a release." in system, "Tag the commit." in system) == (True, False)
    session.call("session.skills.disable", name="release")
    results(session, model, call("skill", skill="release"))
    assert session.verdicts() == ["ok", "unknown_tool"]


def test_a_transform_holds_for_sub_agents_too(create, client, model):
    client.serve("systemMessage.transform", shout)
    model.script(calls(task()))
    create(systemMessage=TRANSFORMED).ask("go")
    assert ["LOUD Be direct" in request.texts("system")[0] for request in model.requests] == [True] * 3


@pytest.mark.parametrize("answer", [lambda it: it.fail("bug"), lambda it: it.reply(5)], ids=["throws", "nonsense"])
def test_a_transform_that_fails_fails_the_run(create, client, model, answer):
    client.serve("systemMessage.transform", answer)
    session = create(systemMessage=TRANSFORMED)
    assert (session.ended(session.send("go"))["error"]["code"], model.requests) == ("hook_failed", [])


def test_a_session_that_uses_none_of_it_starts_no_process_and_walks_no_directory(runtime, create, model, work, mcp):
    put(work / ".mcp.json", json.dumps({"mcpServers": {"m": mcp.config()}}))
    put(work / ".github/skills/release/SKILL.md", "Tag the commit.")
    listed = [work, work / ".github/skills"]
    for directory in listed:
        os.utime(directory, (0, 1))
    create().ask("hi")
    process = Path(f"/proc/{runtime.process.pid}")
    children = "".join(path.read_text() for path in process.glob("task/*/children"))
    faults_of_reaped_children = int((process / "stat").read_text().rpartition(") ")[2].split()[8])
    assert (children, faults_of_reaped_children, mcp.pids()) == ("", 0, [])
    assert ([directory.stat().st_atime for directory in listed], "skill" in model.requests[0].tools) == ([0, 0], False)
    create(enableConfigDiscovery=True).ask("hi")
    assert {"skill", "m-ping"} <= set(model.requests[1].tools)


def test_an_agents_file_gives_it_its_tools_its_own_server_and_the_agents_that_it_names(create, model, work, mcp):
    servers = json.dumps({"desk": mcp.config()})
    keys = (
        f"tools: [read, 'desk/*', agent]\ndisallowedTools: mcp__desk__exit\nagents: [explore]\nmcp-servers: {servers}"
    )
    put(work / ".github/agents/clerk.md", f"---\n{keys}\n---\nFile it.")
    session = create(enableConfigDiscovery=True, agent="clerk")
    eventually(lambda: session.call("session.mcp.isServerRunning", serverName="desk")["running"])
    assert "Use one of: explore." in results(session, model, task("general-purpose"))[0]
    assert set(model.requests[0].tools) == {"view", "task", "desk-ask", "desk-env", "desk-hang", "desk-ping"}
    session.call("session.agent.deselect")
    session.ask("hi")
    assert not any(name.startswith("desk-") for name in model.requests[-1].tools)


@pytest.mark.parametrize(("written", "sent"), [("[Other 2, Mock (copilot)]", "mock"), ("sonnet", "own")])
def test_an_agent_gets_a_model_that_the_endpoint_lists_or_else_the_sessions(create, model, work, written, sent):
    put(work / ".claude/agents/clerk.md", f"---\nmodel: {written}\n---\nFile it.")
    session = create(enableConfigDiscovery=True, agent="clerk", model="own")
    session.ask("hi")
    warnings = [it["message"] for it in session.seen("session.warning")]
    assert (model.requests[0].body["model"], len(warnings)) == (sent, int(sent == "own"))
