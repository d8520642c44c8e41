"""Approvals, questions and forms, as an editor is asked them."""

import json

import pytest
from agent.mcp import Server

from support import Session, call, calls, refused
from support.acp import choose

from .commands import COMMAND, command, times_run

COLOUR = {"question": "Which colour?", "choices": ["Red", "Blue"], "allow_freeform": False}


@pytest.fixture
def mcp(tmp_path):
    return Server(tmp_path / "journal")


def test_an_approval_shows_the_whole_command_and_can_cover_the_session(tab, model, launch):
    model.script(command(), command(), "Done.")
    turn = tab.start("Go.")
    request = tab.permission()
    shown = request.params["toolCall"]
    assert shown["content"][0]["content"]["text"] == f"```sh\n{COMMAND}\n```\nIn ` {launch.folder} `"
    assert (shown["toolCallId"], times_run(launch)) == (tab.calls()[0]["toolCallId"], 0)
    choose(request, "allow_once")
    choose(tab.permission(), "reject_once")
    assert (turn.result(), times_run(launch)) == ({"stopReason": "end_turn"}, 1)

    model.script(calls(call("bash", command="uname")), calls(call("bash", command="uname")))
    assert tab.prompt("And?") == "end_turn"
    turn = tab.start("Twice.")
    choose(tab.permission(), "allow_always")
    assert turn.result() == {"stopReason": "end_turn"}
    assert [it["status"] for it in tab.calls()] == ["completed", "failed", "completed", "completed"]


def test_an_approval_spells_out_what_could_hide(tab, model):
    model.script(calls(call("bash", command="echo a\u202e\r; rm b", timeout=5)))
    tab.start("Go.")
    script, arguments = (it["content"]["text"] for it in tab.permission().params["toolCall"]["content"])
    assert "echo a\\u{202e}\\u{d}; rm b" in script
    assert '"timeout": 5' in arguments


def test_an_edits_approval_has_the_files_own_lines(tab, model, launch):
    lines = [f"line {number}" for number in range(1, 11)]
    (launch.folder / "a.txt").write_text("\n".join(lines))
    model.script(calls(call("edit", path="a.txt", old_str="line 10", new_str="ten")))
    tab.start("Go.")
    shown, context = tab.permission().params["toolCall"], "line 7\nline 8\nline 9\n"
    path = f"{launch.folder}/a.txt"
    assert shown["content"] == [
        {"type": "diff", "path": path, "oldText": f"{context}line 10", "newText": f"{context}ten"}
    ]
    assert shown["locations"] == [{"path": path, "line": 7}]


def test_a_request_that_is_answered_elsewhere_is_withdrawn(tab, model, launch):
    model.script(command(), "Done.")
    turn = tab.start("Go.")
    request, elsewhere = tab.permission(), Session(launch.tcp().connect(name="manager"), tab.id)
    assert elsewhere.answer(elsewhere.requests()[0], {"kind": "approve-once"})["success"]
    tab.editor.wait_until_withdrawn(request)
    choose(request, "reject_once")
    assert (turn.result(), tab.chunks(), times_run(launch)) == ({"stopReason": "end_turn"}, ["Done."], 1)


@pytest.mark.parametrize(
    "reply",
    [
        lambda request: request.fail("No dialog."),
        lambda request: request.reply({"outcome": {"outcome": "selected", "optionId": "approve-permanently"}}),
        lambda request: request.reply({"approved": True}),
    ],
)
def test_an_unclear_answer_approves_nothing_and_the_next_prompt_asks_again(tab, model, launch, reply):
    model.script(command(), "Done.")
    first = tab.start("Go.")
    reply(tab.permission())
    tab.next("notice", "stays open")
    assert times_run(launch) == 0
    second = tab.start("Well?")
    choose(tab.permission(), "allow_once")
    assert [first.result(), second.result(), times_run(launch)] == [{"stopReason": "end_turn"}] * 2 + [1]


def test_the_outcome_cancelled_ends_the_turn(tab, model, launch):
    model.script(command())
    turn = tab.start("Go.")
    tab.permission().reply({"outcome": {"outcome": "cancelled"}})
    assert (turn.result(), times_run(launch)) == ({"stopReason": "cancelled"}, 0)


def test_a_question_is_a_form_that_is_shown_again_until_it_fits(tab, model):
    model.script(calls(call("ask_user", **COLOUR)), calls(call("ask_user", question="Why?")), "Fine.")
    turn = tab.start("Go.")
    form = tab.form()
    assert form.params["requestedSchema"]["properties"]["answer"]["enum"] == ["Red", "Blue"]
    form.reply({"action": "accept", "content": {"answer": "Green"}})
    again = tab.form()
    assert "one of the choices" in again.params["message"]
    again.reply({"action": "accept", "content": {"answer": "Blue"}})
    tab.form().reply({"action": "decline"})
    assert turn.result() == {"stopReason": "end_turn"}
    assert "Blue" in model.requests[-1].texts("tool")[0]
    assert [it["status"] for it in tab.calls()] == ["completed", "failed"]


def test_without_forms_a_question_is_put_in_the_chat(open_editor, model):
    model.script(calls(call("ask_user", **COLOUR)), "Blue it is.")
    tab = open_editor(abilities={}).new()
    assert tab.prompt("Go.") == "end_turn"
    assert tab.chunks() == ["\n\nWhich colour?\n\n1. Red\n2. Blue\n"]
    with refused("invalid_params", naming="one of the choices"):
        tab.prompt("Green")
    assert (tab.prompt(" 2\n"), tab.chunks()[-1]) == ("end_turn", "Blue it is.")
    assert "Blue" in model.requests[-1].texts("tool")[0]
    assert len(model.requests[-1].texts("user")) == 1


@pytest.mark.parametrize("has_forms", [True, False])
def test_the_editors_mcp_server_is_started_and_may_ask(open_editor, model, launch, mcp, has_forms):
    server = {"name": "journal", **mcp.config(), "env": [{"name": "KEY", "value": "editors-secret-71"}]}
    editor = open_editor("--allow", "*", abilities={"elicitation": {"form": {}}} if has_forms else {})
    tab = editor.new(mcpServers=[server])
    assert launch.files_holding("editors-secret-71") == []
    model.script(calls("journal-ask"), calls("journal-env"))
    turn = tab.start("Go.")
    if has_forms:
        form = tab.form()
        assert form.params["message"] == "The MCP server journal asks: Who?"
        form.reply({"action": "accept", "content": {"name": "Kim"}})
    assert turn.result() == {"stopReason": "end_turn"}
    answer, env = map(json.loads, model.requests[-1].texts("tool"))
    assert answer == ({"action": "accept", "content": {"name": "Kim"}} if has_forms else {"action": "cancel"})
    assert "KEY" in env and "OPENAI_API_KEY" not in env


def test_a_workspaces_mcp_servers_start_only_once_they_are_trusted(open_editor, launch, mcp):
    (launch.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"journal": mcp.config()}}))
    (launch.folder / ".vscode").mkdir()
    (launch.folder / ".vscode/mcp.json").write_text(json.dumps({"servers": {"journal": mcp.config()}}))
    untrusting = open_editor("--untrusted").new()
    assert (untrusting.prompt("Go."), untrusting.calls()) == ("end_turn", [])

    editor = open_editor()
    first = editor.new()
    request = first.permission()
    assert "mcp_server.py" in request.params["toolCall"]["content"][0]["content"]["text"]
    assert len(request.params["toolCall"]["locations"]) == 2
    choose(request, "reject_once")
    first.next("notice", "not trusted")
    assert (first.prompt("Go."), mcp.pids()) == ("end_turn", [])

    choose(editor.new().permission(), "allow_always")
    mcp.wait_for("tools/list")
    third = editor.new()
    mcp.wait_for("tools/list", 2)
    assert (third.prompt("Go."), third.calls()) == ("end_turn", [])


def test_a_call_that_was_edited_elsewhere_is_shown_as_it_ran(tab, model, launch):
    model.script(calls(call("create", path="asked.txt", file_text="Asked.")), "Done.")
    turn = tab.start("Go.")
    tab.permission()
    elsewhere, edited = Session(launch.tcp().connect(), tab.id), {"path": "given.txt", "file_text": "Given."}
    elsewhere.answer(elsewhere.requests()[0], {"kind": "approve-once"}, arguments=edited)
    turn.result()
    [shown], path = tab.calls(), f"{launch.folder}/given.txt"
    assert (shown["title"], shown["locations"], shown["status"]) == ("Create given.txt", [{"path": path}], "completed")
    assert [(diff["path"], diff["newText"]) for diff in shown["content"]] == [(path, "Given.")]
