"""Opening, listing and leaving sessions over ACP, and bad input."""

import json

import pytest

from support import Session, call, calls, eventually, refused
from support.acp import choose
from support.manual import blocks

from .commands import command, times_run


def test_a_load_replays_the_conversation_and_a_resume_does_not(open_editor, model, launch):
    first = open_editor("--allow", "read").new()
    model.script(calls(call("glob", pattern="*.none")), "Nothing.")
    for prompt in ["Look.", "Taken back."]:
        first.prompt(prompt)
    first.call("session/close")
    session = launch.tcp().connect().resume(first)
    last = [event for event in session.log() if event["type"] == "user.message"][-1]
    session.call("session.history.truncate", eventId=last["id"])
    session.call("session.detach")

    loaded = open_editor().load(first.id)
    assert (loaded.chunks("user_message_chunk"), loaded.chunks()) == (["Look."], ["Nothing."])
    assert loaded.calls() == first.calls()
    loaded.call("session/close")
    resumed = open_editor().load(first.id, "session/resume")
    assert (resumed.prompt("Again."), resumed.chunks(), resumed.calls()) == ("end_turn", ["echo: Again."], [])


@pytest.mark.both_stores
@pytest.mark.parametrize(("ending", "method"), [("kill", "load"), ("terminate", "resume"), ("quit", "load")])
def test_an_open_approval_outlasts_the_editor(open_editor, model, launch, ending, method):
    model.script(command(), "Done.")
    first = open_editor().new()
    first.start("Go.")
    asked = first.permission().params
    if ending == "quit":
        first.editor.close()
        assert first.editor.runtime.exit_code() == 0
    else:
        getattr(first.editor.runtime, ending)()

    tab = open_editor().load(first.id, f"session/{method}")
    request = tab.permission()
    assert request.params == asked
    order = [it.get("method", "reply") for it in tab.editor.received if it.get("method") != "session/update"]
    assert order == ["reply", "reply", "session/request_permission"]
    choose(request, "allow_once")
    tab.next("agent_message_chunk", "Done.")
    assert (times_run(launch), [it["status"] for it in tab.calls()]) == (1, ["completed"])


def test_a_model_call_that_was_cut_off_is_made_again_at_the_load(open_editor, model):
    model.hold("Half a")
    model.script("The whole reply.")
    first = open_editor().new()
    first.start("Go.")
    first.next("agent_message_chunk")
    first.editor.runtime.kill()
    tab = open_editor().load(first.id)
    tab.next("agent_message_chunk")
    assert tab.chunks() == ["The whole reply."]


def test_a_session_that_another_runtime_has_is_followed_and_taken_over_when_that_dies(open_editor, model, launch):
    first = open_editor().new()
    with refused("session_in_use", naming="flags"):
        open_editor("--deny", "bash").load(first.id)
    tab = open_editor().load(first.id)
    assert (tab.prompt("One."), tab.chunks()) == ("end_turn", ["echo: One."])
    reply = model.hold()
    turn = tab.start("Two.")
    reply.wait_until_asked()
    first.editor.runtime.kill()
    assert (turn.result(), tab.chunks()[-1]) == ({"stopReason": "end_turn"}, "echo: Two.")


def test_closing_cancels_the_turn_and_frees_the_session(tab, model, launch):
    model.script(command())
    turn = tab.start("Go.")
    tab.permission()
    assert (tab.call("session/close"), turn.result()) == ({}, {"stopReason": "cancelled"})
    session = Session(launch.tcp().connect(), tab.id)
    assert (session.status()["state"], session.requests()) == ("parked", [])
    with refused("session_not_found", naming="session/load"):
        tab.prompt("Hello?")


def test_a_park_from_elsewhere_ends_the_turn_and_the_next_prompt_carries_on(tab, model, launch):
    reply = model.hold("Half")
    turn = tab.start("One.")
    tab.next("agent_message_chunk")
    Session(launch.tcp().connect(), tab.id).call("tenuto.park")
    with refused("session_parked"):
        turn.result()
    reply.wait_until_dropped()
    assert tab.prompt("Two.") == "end_turn"
    assert "does not count" in tab.chunks()[1]
    assert tab.chunks()[2:] == ["echo: One.", "echo: Two."]


def test_sessions_are_listed_by_directory_in_pages_and_deleted(editor, launch):
    (launch.folder / "other").mkdir()
    other = editor.new(cwd=f"{launch.folder}/other/")
    other.prompt("The first prompt.")
    client = launch.tcp().connect()
    for created in [client.start("tenuto.threads.create", title="Filler") for _ in range(100)]:
        created.result()
    [found] = editor.call("session/list", cwd=f"{launch.folder}/other")["sessions"]
    assert (found["sessionId"], found["title"]) == (other.id, "The first prompt.")
    page = editor.call("session/list")
    assert (len(page["sessions"]), editor.call("session/list", cursor=page["nextCursor"])) == (
        100,
        {"sessions": [found]},
    )
    other.call("session/delete")
    assert "nextCursor" not in editor.call("session/list")


def test_a_session_moves_only_if_its_directory_is_gone(editor, model, launch):
    (launch.folder / "old").mkdir()
    tab = editor.new(cwd=f"{launch.folder}/old")
    with refused("invalid_params", naming=f"works in {launch.folder}/old"):
        editor.load(tab.id)
    (launch.folder / "old").rename(launch.folder / "new")
    editor.load(tab.id, cwd=f"{launch.folder}/new").prompt("Where?")
    assert f"{launch.folder}/new" in model.requests[0].texts("system")[0]


def test_a_new_session_has_the_settings_of_tenuto_run(open_editor, launch):
    flags = ["--deny", "bash(git push *)", "--max-turns", "9"]
    ran = json.loads(launch.run("run", "--json", *flags, "Go.").stdout.splitlines()[-1])["sessionId"]
    opened, client = open_editor(*flags).new().id, launch.tcp().connect()
    of_run, of_editor = (Session(client, it).stored("session.start")[0]["setup"]["settings"] for it in [ran, opened])
    assert (of_editor, of_editor["budget"]["maxTurns"]) == (of_run, 9)


def test_the_flags_hold_for_a_loaded_session(open_editor, model, launch):
    first = open_editor("--allow", "bash").new()
    first.call("session/close")
    model.script(command())
    tab = open_editor("--deny", "bash").load(first.id)
    assert (tab.prompt("Go."), times_run(launch)) == ("end_turn", 0)
    assert tab.calls()[0]["_meta"] == {"tenuto": {"error": "denied"}}


def test_bad_requests_get_acps_errors_and_the_session_goes_on(open_editor, launch):
    editor, here = open_editor(abilities=None), {"cwd": str(launch.folder), "mcpServers": []}
    with refused("invalid_request", naming="initialize"):
        editor.new()
    assert editor.call("initialize", protocolVersion=2)["protocolVersion"] == 1
    tab = editor.new()
    own, audio = {"sessionId": tab.id}, {"type": "audio", "data": "", "mimeType": "audio/wav"}
    sse = {"type": "sse", "name": "old", "url": "no address", "headers": []}
    for method, params, number, naming in [
        ("session/fork", own, -32601, "session/fork"),
        ("session/new", {}, -32602, "cwd"),
        ("session/new", here | {"cwd": "relative"}, -32602, "absolute"),
        ("session/new", here | {"cwd": f"{launch.folder}/absent"}, -32002, "not a directory"),
        ("session/new", here | {"mcpServers": [sse]}, -32602, "bad `url`"),
        ("session/new", here | {"additionalDirectories": ["/"]}, -32602, "additionalDirectories"),
        ("session/load", here | {"sessionId": "absent"}, -32002, "session/list"),
        ("session/list", {"cursor": "x"}, -32602, "nextCursor"),
        ("session/prompt", own | {"prompt": "text"}, -32602, "`prompt`"),
        ("session/prompt", own | {"prompt": []}, -32602, "empty"),
        ("session/prompt", own | {"prompt": [audio]}, -32602, "audio"),
        ("session/prompt", own | {"prompt": [{"type": "image", "data": "!", "mimeType": ""}]}, -32602, "base64"),
        ("session/set_mode", own | {"modeId": "yolo"}, -32602, "interactive, plan"),
        ("session/set_config_option", own | {"configId": "colour", "value": "red"}, -32602, "`model`"),
    ]:
        reply = editor.response(editor.start(method, **params).id)["error"]
        assert (reply["code"], naming in reply["message"]) == (number, True), (method, params, reply)
    for line, number in [(b"{oops", -32700), (b"\xff", -32700), (b"7", -32600), (b"x" * (64 << 20) + b"xx", -32600)]:
        editor.write(line + b"\n")
        assert editor.response(None)["error"]["code"] == number
    editor.write(b'\r\n\xef\xbb\xbf{"jsonrpc": "2.0", "method": "_unknown/notice"}\r\n')
    assert (tab.prompt("Still there?"), tab.chunks()) == ("end_turn", ["echo: Still there?"])
    assert len(editor.call("session/list")["sessions"]) == 1


def test_without_a_model_the_prompt_says_what_to_set(open_editor):
    tab = open_editor(OPENAI_BASE_URL=None, OPENAI_API_KEY=None).new()
    with refused("model_not_configured", naming="OPENAI_"):
        tab.prompt("Hello.")


def test_the_manuals_settings_start_an_agent(open_editor, model, launch):
    [settings] = map(json.loads, blocks("docs/editors.md", "json"))
    [subcommand, *flags] = settings["agent_servers"]["Tenuto"]["args"]
    model.script(calls(call("glob", pattern="*")))
    tab = open_editor(*flags).new()
    assert (subcommand, tab.prompt("Go.")) == ("acp", "end_turn")
    assert eventually(tab.calls)[0]["status"] == "completed"
