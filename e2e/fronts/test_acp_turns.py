"""Prompts, and what an editor is shown of their runs."""

import base64

import pytest

from support import Reply, Session, call, calls, refused
from support.acp import choose
from support.images import PNG_BLOB

from .commands import command, times_run

PNG = PNG_BLOB["data"]


def test_reasoning_and_text_stream_before_the_turn_ends(tab, model):
    reply = model.hold(["It is ", "Oslo."], reasoning="Norway, so...")
    turn = tab.start("The capital?")
    tab.next("agent_message_chunk", "Oslo.")
    reply.release()
    assert turn.result() == {"stopReason": "end_turn"}
    assert (tab.chunks("agent_thought_chunk"), tab.chunks()) == (["Norway, so..."], ["It is ", "Oslo."])
    assert tab.updates("user_message_chunk") == []


def test_images_and_resources_reach_the_model(tab, model, launch):
    (launch.folder / "on disk.txt").write_text("not read without a rule")
    unsaved = {"uri": (launch.folder / "draft.py").as_uri(), "text": "unsaved = True"}
    blob = {"uri": "app:///notes", "blob": base64.b64encode(b"from a blob").decode()}
    tab.prompt(
        "Compare",
        {"type": "resource_link", "name": "x", "uri": (launch.folder / "on disk.txt").as_uri() + "#L3:4"},
        " with ",
        {"type": "resource", "resource": unsaved},
        {"type": "resource", "resource": blob},
        {"type": "image", "mimeType": "image/png", "data": PNG},
    )
    sent = str(model.requests[0].messages[-1])
    assert f"Compare `{launch.folder}/on disk.txt#L3:4` with `{launch.folder}/draft.py`" in sent
    assert all(part in sent for part in ["unsaved = True", "from a blob", f"data:image/png;base64,{PNG}"])
    assert "not read without a rule" not in sent


def test_calls_have_kinds_locations_and_diffs(open_editor, model, launch):
    (launch.folder / "a.txt").write_text("one\ntwo\n")
    model.script(
        calls(
            call("view", file_path="a.txt", view_range=[2, 2]),
            call("grep", pattern="two"),
            call("edit", path="a.txt", old_str="two", new_str="2"),
            call("create", path="b.txt", file_text="new"),
            call("bash", command="echo '```'"),
            call("view", path="absent.txt"),
        )
    )
    tab = open_editor("--allow", "*").new()
    assert tab.prompt("Go.") == "end_turn"
    view, _, edit, create, bash, absent = shown = tab.calls()
    assert [it["kind"] for it in shown] == ["read", "search", "edit", "edit", "execute", "read"]
    assert [it["status"] for it in shown] == ["completed"] * 5 + ["failed"]
    assert (view["title"], view["locations"]) == ("Read a.txt", [{"path": f"{launch.folder}/a.txt", "line": 2}])
    assert edit["content"] == [{"type": "diff", "path": f"{launch.folder}/a.txt", "oldText": "two", "newText": "2"}]
    assert create["content"] == [{"type": "diff", "path": f"{launch.folder}/b.txt", "newText": "new"}]
    assert bash["content"][0]["content"]["text"].startswith("````\n```\n")
    assert absent["_meta"] == {"tenuto": {"error": "failure"}}


def test_a_commands_output_shows_while_it_runs_and_a_cancel_ends_it(open_editor, model):
    model.script(calls(call("bash", command="echo started; sleep 60")))
    tab = open_editor("--allow", "bash").new()
    turn = tab.start("Go.")
    tab.next("tool_call_update", status="in_progress")
    tab.next("tool_call_update", "started")
    tab.cancel()
    assert turn.result() == {"stopReason": "cancelled"}
    assert tab.calls()[0]["_meta"] == {"tenuto": {"error": "aborted"}}
    assert tab.prompt("Next.") == "end_turn"


def test_a_cancel_straight_after_its_prompt_finds_it(tab, model):
    model.default = lambda request: Reply(held=True)
    turn = tab.start("Look.", {"type": "image", "mimeType": "image/png", "data": PNG})
    tab.cancel()
    assert turn.result() == {"stopReason": "cancelled"}


def test_giving_up_the_request_of_a_prompt_stops_its_run(tab, model):
    reply = model.hold("Well")
    turn = tab.start("Go.")
    reply.wait_until_asked()
    tab.editor.notify("$/cancel_request", requestId=turn.id)
    with refused("cancelled") as error:
        turn.result()
    assert error.value.number == -32800
    reply.wait_until_dropped()


def test_a_failed_run_is_the_prompts_error_and_the_session_goes_on(tab, model):
    model.script(Reply("That is against the policy.", status=400))
    with refused("model_rejected", naming="against the policy"):
        tab.prompt("Go.")
    assert tab.prompt("Again.") == "end_turn"


@pytest.mark.parametrize(("flag", "reason"), [("--max-turns", "max_turn_requests"), ("--max-tokens", "max_tokens")])
def test_a_spent_budget_is_a_stop_reason(open_editor, model, flag, reason):
    model.script(calls(call("glob", pattern="*")))
    tab = open_editor(flag, "1", "--allow", "read").new()
    assert tab.prompt("Go.") == reason
    assert "budget" in tab.updates("notice")[0]["title"]


def test_a_run_that_the_editor_did_not_start_is_shown_and_asks_it(tab, model, launch):
    model.script(command(), "Done.")
    Session(launch.tcp().connect(), tab.id).send("From elsewhere.")
    choose(tab.permission(), "allow_once")
    tab.next("agent_message_chunk", "Done.")
    assert (tab.chunks("user_message_chunk"), times_run(launch)) == (["From elsewhere."], 1)


def test_a_subagents_calls_are_shown_and_its_words_are_not_the_agents(tab, model):
    task = call("task", agent_type="general-purpose", description="Count", prompt="Count them.")
    model.script(calls(task), command(), "Seven, says the sub-agent.", "Seven.")
    turn = tab.start("Go.")
    choose(tab.permission(), "allow_once")
    assert turn.result() == {"stopReason": "end_turn"}
    assert [(it["name"], it["status"]) for it in tab.calls()] == [("task", "completed"), ("bash", "completed")]
    assert tab.chunks() == ["Seven."]


def test_the_model_can_be_chosen(tab, model):
    [option] = [it for it in tab.opened["configOptions"] if it["category"] == "model"]
    assert (option["currentValue"], [it["value"] for it in option["options"]]) == ("default", ["default", "mock"])
    tab.call("session/set_config_option", configId="model", value="default")
    tab.prompt("One.")
    options = tab.call("session/set_config_option", configId="model", value="other")["configOptions"]
    assert {it["id"]: it["currentValue"] for it in options} == {"mode": "interactive", "model": "other"}
    tab.prompt("Two.")
    assert [request.body["model"] for request in model.requests] == ["mock", "other"]


def test_plan_mode_holds_until_the_plan_is_approved(open_editor, model, launch):
    tab = open_editor("--allow", "create").new()
    assert [mode["id"] for mode in tab.opened["modes"]["availableModes"]] == ["interactive", "plan", "autopilot"]
    tab.call("session/set_mode", modeId="plan")
    tab.next("current_mode_update", currentModeId="plan")
    write = calls(call("create", path="a.txt", file_text="a"))
    model.script(write, calls(call("exit_plan_mode", summary="A file", plan="# Plan\nWrite a.txt.")), write, "Done.")
    turn = tab.start("Go.")
    review = tab.permission()
    assert review.params["toolCall"]["kind"] == "switch_mode"
    assert review.params["toolCall"]["content"][0]["content"]["text"] == "# Plan\nWrite a.txt."
    assert not (launch.folder / "a.txt").exists()
    choose(review, "allow_once")
    assert turn.result() == {"stopReason": "end_turn"}
    tab.next("current_mode_update", currentModeId="interactive")
    assert (launch.folder / "a.txt").read_text() == "a"


def test_the_to_do_list_is_the_editors_plan(tab, model):
    todos = [{"title": "Read", "status": "done"}, {"title": "Write", "status": "in_progress"}]
    model.script(calls(call("update_todos", todos=todos)))
    tab.prompt("Go.")
    [plan] = tab.updates("plan")
    assert [(it["content"], it["status"]) for it in plan["entries"]] == [
        ("Read", "completed"),
        ("Write", "in_progress"),
    ]


def test_a_command_that_exits_with_another_code_than_0_has_failed(open_editor, model):
    model.script(calls(call("bash", command="printf no; exit 1")), calls(call("bash", command="echo '[exit code 1]'")))
    tab = open_editor("--allow", "*").new()
    tab.prompt("Go.")
    failed, passed = tab.calls()
    assert (failed["status"], failed["_meta"]["tenuto"]["error"], passed["status"]) == (
        "failed",
        "failure",
        "completed",
    )
