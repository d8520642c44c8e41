"""Jobs, timers and sub-agents that work beside the reply, through both fronts."""

import pytest
from jobs.steps import background, detached, gated, pid_of, release, woken
from jobs.test_subagents import by_first_message, in_background

from support import Reply, Session, call, calls, eventually
from support.acp import choose

from .commands import command, times_run

YES = {"approved": True}


@pytest.fixture
def work(launch):
    """A command that waits for its gate ends with the test, whatever became of that."""
    yield launch.folder
    (launch.folder / "over").touch()


def side_by_side(model):
    """A sub-agent streams, breaks off and reports, all in the middle of the main reply. Gives what lets it begin."""
    begin = Reply(calls=(call("list_bash"),), held=True)

    def broken():
        yield "Void."
        raise OSError

    main = Reply(["Sta", "rted."], held=True)
    report = Reply(["The ", "report."], reasoning="Hm.")
    by_first_message(model, go=[calls(in_background("part")), main], part=[begin, Reply(broken()), report])
    return begin, main


def test_in_an_editor_a_job_stays_open_and_its_notice_is_not_the_persons(open_editor, model, work):
    model.script(calls(background(gated())), "Started.", "It has ended.")
    tab = open_editor("--allow", "bash").new()
    assert tab.prompt("Go.") == "end_turn"
    [job] = tab.calls()
    assert (job["status"], job["title"]) == ("in_progress", "the job (job-1, in the background)")
    assert job["_meta"] == {"tenuto": {"jobId": "job-1"}}
    tab.next("tool_call_update", "begun-a")

    release(work)
    tab.next("agent_message_chunk", "It has ended.")
    job, notice = tab.calls()
    assert (job["status"], "done-a" in str(job["content"]), notice["title"]) == ("completed", True, "Notice of job-1")
    assert tab.chunks("user_message_chunk") == []
    tab.call("session/close")
    loaded = open_editor().load(tab.id)
    assert (loaded.calls(), loaded.chunks("user_message_chunk")) == (tab.calls(), ["Go."])


def test_in_an_editor_a_detached_command_is_asked_as_one_and_outlasts_a_kill(open_editor, model, work):
    model.script(calls(detached(gated())), "Started.", "It has ended.")
    first = open_editor("--allow", "bash(*)").new()
    turn, request = first.start("Go."), first.permission()
    assert request.params["toolCall"]["title"].startswith("Run detached: echo ran")
    assert [it["kind"] for it in request.params["options"]] == ["allow_once", "reject_once"]
    choose(request, "allow_once")
    assert turn.result() == {"stopReason": "end_turn"}
    pid_of(work)
    first.editor.runtime.kill()

    tab = open_editor().load(first.id)
    assert tab.calls()[0]["status"] == "in_progress"
    release(work)
    tab.next("agent_message_chunk", "It has ended.")
    assert (tab.calls()[0]["status"], (work / "runs").read_text()) == ("completed", "ran\n")


def test_in_an_editor_a_timer_starts_a_run_that_asks(tab, model, launch):
    model.script(calls(call("schedule", prompt="Check the build.", afterMs=0)), "Set.", command(), "Checked.")
    turn, request = tab.start("Go."), tab.permission()
    assert request.params["toolCall"]["title"] == "Set a timer: Check the build."
    choose(request, "allow_once")
    assert turn.result() == {"stopReason": "end_turn"}
    choose(tab.permission(), "allow_once")
    tab.next("agent_message_chunk", "Checked.")
    assert (tab.calls()[1]["title"], tab.chunks("user_message_chunk"), times_run(launch)) == ("Timer 1", [], 1)


def test_in_an_editor_a_subagents_stream_stays_out_of_the_reply(tab, model):
    begin, main = side_by_side(model)
    turn = tab.start("go")
    tab.next("agent_message_chunk", "rted.")
    begin.release()
    tab.next("tool_call_update", "The report.")
    main.release()
    assert turn.result() == {"stopReason": "end_turn"}
    tab.next("agent_message_chunk", "Noted.")
    assert (tab.chunks(), tab.chunks("agent_thought_chunk")) == (["Sta", "rted.", "Noted."], [])


def test_in_an_editor_without_forms_a_prompt_answers_a_jobs_question_and_ends(open_editor, model):
    asks, works = Reply(calls=(call("ask_user", question="Which?"),), held=True), Reply(held=True)
    by_first_message(model, go=[calls(in_background("part"))], part=[asks, works])
    tab = open_editor(abilities={}).new()
    tab.prompt("go")
    asks.release()
    tab.next("agent_message_chunk", "Which?")
    assert tab.prompt("The first.") == "end_turn"
    works.wait_until_asked()
    assert "The first." in model.requests[-1].texts("tool")[0]


def test_on_a_page_a_job_has_a_result_at_once_and_its_end_comes_with_the_next_run(chat, model, server, work):
    model.script(calls(detached(gated())), "Started.", "It has ended.")
    [interrupt] = chat.say("Go.").interrupts
    assert ("It is detached" in interrupt["message"], interrupt["metadata"]["tenuto"]["detached"]) == (True, True)
    run = chat.resume(YES)
    [result] = run.of("TOOL_CALL_RESULT")
    assert (run.outcome, result["metadata"]) == ("success", {"tenuto": {"jobId": "job-1"}})

    release(work)
    woken(Session(server.connect(), chat.id))
    chat.say("And?")
    roles = [message["role"] for message in chat.messages]
    assert roles == ["user", "assistant", "tool", "assistant", "system", "assistant", "user", "assistant"]
    assert ("done-a" in chat.texts("system")[0], chat.texts()[-1]) == (True, "echo: And?")


def test_on_a_page_a_subagents_stream_stays_out_of_the_reply_and_its_notice_never_comes_back(chat, model, server):
    begin, main = side_by_side(model)
    run = chat.add("go").start().until("TEXT_MESSAGE_CONTENT").until("TEXT_MESSAGE_CONTENT")
    begin.release()
    run.until("TEXT_MESSAGE_END")
    main.release()
    assert (run.finish().of("MESSAGES_SNAPSHOT"), run.of("REASONING_START")) == ([], [])
    woken(Session(server.connect(), chat.id))
    chat.say("Next.")
    assert list(filter(None, chat.texts("assistant"))) == ["Started.", "Noted.", "Noted."]
    assert model.requests[-1].texts("user")[-1] == "Next."


def test_on_a_page_a_message_that_was_queued_during_a_reply_is_not_sent_as_the_pages(chat, model, web, server):
    reply = Reply("Wait.", calls=command().calls, held=True)
    model.script(reply)
    run = chat.add("Go.").start().until("TEXT_MESSAGE_CONTENT")
    web.thread(chat.id).send("From elsewhere.")
    run.until("TEXT_MESSAGE_END")
    reply.release()
    run.finish()
    assert chat.resume(YES).outcome == "success"
    assert Session(server.connect(), chat.id).prompts() == chat.texts("user") == ["Go.", "From elsewhere."]


def test_on_a_page_no_run_waits_for_a_subagent_in_the_background(chat, model):
    works = Reply(held=True)
    by_first_message(model, go=[calls(in_background("part")), command(), "Started."], part=[works])
    chat.say("go")
    works.wait_until_asked()
    assert (chat.resume(YES).outcome, chat.texts()[-1]) == ("success", "Started.")
    assert chat.run().outcome == "success"


@pytest.mark.parametrize("opens", ["during the reply", "between runs"])
def test_on_a_page_a_jobs_approval_follows_the_reply(chat, model, web, launch, opens):
    asks, main = Reply(calls=command().calls, held=True), Reply("Started.", held=True)
    by_first_message(model, go=[calls(in_background("part")), main], part=[asks, "The report."])
    run = chat.add("go").start().until("TEXT_MESSAGE_CONTENT")
    if opens == "between runs":
        main.release()
        assert run.finish().outcome == "success"
    asks.release()
    eventually(lambda: web.get("/v1/requests")["requests"])
    main.release()
    run = chat.say("Any news?") if opens == "between runs" else run.finish()
    [interrupt] = run.interrupts
    assert chat.messages[-1]["role"] == "assistant" and "Started." in chat.texts()
    assert interrupt["toolCallId"] in str(chat.messages)
    assert ("Noted." in chat.texts()) == (opens == "between runs")

    assert (chat.resume(YES).outcome, chat.texts()[-1], times_run(launch)) == ("success", "Noted.", 1)
    assert chat.texts("system")[0].endswith("The report.")
