"""`tenuto doctor`."""

import json
import os

from agent.mcp import Server
from agent.steps import put

from support import Reply


def test_it_shows_what_was_found_what_was_skipped_and_what_works(tenuto, launch, tmp_path):
    launch.set_env(PATH=os.environ["PATH"])
    server = Server(tmp_path / "journal")
    put(launch.folder / "CLAUDE.md", "Use tabs.")
    put(launch.folder / ".claude/commands/ship.md", "Ship.")
    put(launch.folder / ".claude/skills/ship/SKILL.md", "Ship.")
    put(launch.folder / ".claude/agents/clerk.md", "---\ntools: Read, WebSearch\nmodel: Mock\n---\nFile it.")
    put(launch.folder / ".claude/agents/hooked.md", "---\nhooks: {}\n---\nFile it.")
    put(launch.folder / ".mcp.json", json.dumps({"good": server.config(), "bad": {"command": "false"}}))

    [report] = tenuto.lines("doctor", "--json")
    assert (report["instructions"], report["skills"][0]["name"]) == ([str(launch.folder / "CLAUDE.md")], "ship")
    assert [(it["name"], it["tools"][0], it["model"]) for it in report["agents"]] == [("clerk", "view", "mock")]
    causes = ["`hooks`", "not trusted", "`WebSearch`", ".claude/commands"]
    assert [cause in warning for cause, warning in zip(causes, report["warnings"], strict=True)] == [True] * 4
    assert (report["model"]["works"], report["sandbox"]["works"], server.pids()) == (True, True, [])

    shown = tenuto("doctor", "--trust", code=1).out
    assert "ok     good: It offers 5 tools." in shown and "FAILED bad:" in shown and "exited with code 1" in shown
    assert tenuto.lines("sessions", "list", "--json") == []


def test_a_model_that_does_not_answer_fails_it_with_the_cause(tenuto, model):
    model.script(Reply("Wrong key.", status=401))
    assert "Wrong key." in tenuto("doctor", code=1).out.partition("FAILED model:")[2]
    assert "FAILED model:" in tenuto("doctor", code=1, OPENAI_BASE_URL=None, OPENAI_API_KEY=None).out
