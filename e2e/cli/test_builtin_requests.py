"""Diffs, commands, questions and forms, at a terminal and through `tenuto requests`."""

import json

from agent.mcp import Server

from support import call, calls, eventually

QUESTION = calls(call("ask_user", question="Which colour?", choices=["red", "blue"], allow_freeform=False))
FIELDS = {
    "name": {"type": "string"},
    "age": {"type": "integer", "minimum": 1},
    "size": {"type": "string", "enum": ["s", "m"], "default": "m"},
    "agrees": {"type": "boolean"},
}
FORM = {"message": "Who are you?", "requestedSchema": {"type": "object", "properties": FIELDS, "required": ["name"]}}


def edit(old, new):
    return calls(call("edit", path="a.txt", old_str=old, new_str=new))


def test_a_diff_is_coloured_and_escaped_and_can_be_approved_for_the_session(tenuto, launch, model):
    (file := launch.folder / "a.txt").write_text("one\n")
    model.script(edit("one", "two\x1b[2K"), edit("two", "three"), calls(call("bash", command="true\nfalse")))
    job = tenuto.on_terminal("run", "Go.").expect("\x1b[31m  -one").expect("\x1b[32m  +two\\u{1b}[2K")
    job.expect("write(=").expect("s for this session").type("s\n")
    job.expect("  $ true").expect("  > false").expect("Run bash?").type("n\n").end(6)
    assert file.read_text() == "three\x1b[2K\n"


def test_requests_shows_a_diff_and_approves_for_the_session(tenuto, launch, model):
    (file := launch.folder / "a.txt").write_text("one\n")
    model.script(edit("one", "two"), edit("two", "three"), "Done.")
    assert "--for-session" in tenuto("run", "Go.", code=3).err
    assert "  -one\n  +two\n" in tenuto("requests", "list").out
    assert "write(=" in tenuto("requests", "approve", tenuto.only_request()["requestId"], "--for-session").out
    assert tenuto("run", "--resume", tenuto.only_session()).out == "Done.\n"
    assert file.read_text() == "three\n"


def test_parking_waits_for_a_command_that_runs_beside_the_request(tenuto, launch, model):
    command = "echo waiting; until [ -e go ]; do sleep 0.05; done"
    model.script(calls(call("bash", command=command), *QUESTION.calls))
    job = tenuto.start("run", "--allow", "bash", "Go.")
    eventually(lambda: "Waiting for" in job.err)
    (launch.folder / "go").touch()
    job.end(3)
    [shown] = tenuto.lines("sessions", "show", "--json", tenuto.only_session())
    assert "waiting" in shown["transcript"]["calls"][0]["result"]


def test_a_question_is_asked_at_the_terminal(tenuto, model):
    model.script(QUESTION, calls(call("ask_user", question="Why?")), "Done.")
    job = tenuto.on_terminal("run", "Go.").expect("2. blue").expect("Answer [").type("green\n")
    job.expect("Answer [").type("2\n").expect("| Why?").expect("Answer [").type("No reason.\n").end()
    colour, reason = model.requests[-1].texts("tool")
    assert ("blue" in colour, "No reason." in reason) == (True, True)


def test_a_question_parks_and_is_answered_or_denied(tenuto, model):
    model.script(QUESTION, calls(call("ask_user", question="Why?")), calls(call("ask_user", question="Sure?")), "Done.")
    assert "waits for an answer" in tenuto("run", "Go.", code=3).err
    request, session = tenuto.only_request()["requestId"], tenuto.only_session()
    assert "one of the choices" in tenuto("requests", "answer", request, "green", code=1).err
    tenuto("requests", "answer", request, "red")
    tenuto("run", "--resume", session, code=3)
    tenuto("requests", "deny", tenuto.only_request()["requestId"])
    assert tenuto("run", "--resume", session, "--on-ask", "deny").out == "Done.\n"
    assert "red" in model.requests[-1].texts("tool")[0]


def test_requests_fills_in_a_form(tenuto, launch):
    asked = launch.stdio()[1].create(permissions="inbox").start("session.ui.elicitation", **FORM)
    [request] = eventually(lambda: tenuto.lines("requests", "list", "--json"))
    assert "JSON object" in tenuto("requests", "answer", request["requestId"], "Kim", code=1).err
    assert "stays open" in tenuto("requests", "answer", request["requestId"], "{}", code=1).err
    tenuto("requests", "answer", request["requestId"], json.dumps({"name": "Kim"}))
    assert asked.result() == {"action": "accept", "content": {"name": "Kim"}}


def test_a_subagents_calls_are_marked(tenuto, model):
    task = call("task", agent_type="explore", prompt="Look.", description="Look")
    model.script(calls(task), calls(call("glob", pattern="*.none")), "Nothing there.", "Done.")
    job = tenuto("run", "--allow", "read", "Go.")
    assert (job.out, "sub-agent | call glob" in job.err) == ("Done.\n", True)
    assert "\nsub-agent | call glob" in tenuto("sessions", "show", tenuto.only_session()).out


def offer_a_form(launch, model):
    servers = {"desk": Server(launch.folder / "journal").config()}
    (launch.folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    model.script(calls("desk-ask"), "Done.")


def test_a_servers_form_is_filled_in_at_the_terminal(tenuto, launch, model):
    offer_a_form(launch, model)
    job = (
        tenuto.on_terminal("run", "--trust", "--allow", "desk-*", "Go.")
        .expect("The MCP server desk asks")
        .expect("| Who?")
    )
    job.expect("[y, n]").type("y\n").expect("name [text]").type("\n").expect("Give text.")
    job.expect("name [text]").type("Kim\n").expect("Done.").end()
    assert "Kim" in model.requests[-1].texts("tool")[0]


def test_a_servers_form_is_cancelled_without_a_terminal(tenuto, launch, model):
    offer_a_form(launch, model)
    assert tenuto("run", "--trust", "--allow", "desk-*", "Go.").out == "Done.\n"
    assert "cancel" in model.requests[-1].texts("tool")[0]


def test_a_servers_call_that_was_approved_while_parked_runs_on_resume(tenuto, launch, model):
    servers = {"desk": Server(launch.folder / "journal").config()}
    (launch.folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    model.script(calls("desk-ping"), "Done.")
    tenuto("run", "--trust", "Go.", code=3)
    assert "tenuto run --resume" in tenuto("requests", "approve", tenuto.only_request()["requestId"]).err
    assert tenuto("run", "--resume", tenuto.only_session()).out == "Done.\n"
    assert model.requests[-1].texts("tool") == ["pong"]


def test_a_subagents_request_parks_and_its_command_runs_once_on_resume(tenuto, launch, model):
    task = call("task", agent_type="general-purpose", prompt="Look.", description="Look")
    model.script(calls(task), calls(call("bash", command="echo ran >> runs")), "Seen.", "Done.")
    assert "  $ echo ran >> runs" in tenuto("run", "Go.", code=3).err
    tenuto("requests", "approve", tenuto.only_request()["requestId"])
    assert tenuto("run", "--resume", tenuto.only_session()).out == "Done.\n"
    assert (launch.folder / "runs").read_text() == "ran\n"
