"""Jobs and timers under `tenuto run` and `tenuto chat`."""

import pytest
from agent.steps import bash
from jobs.steps import background, detached, gated, pid_of, release

from support import call, calls, eventually

from .shell import CTRL_D, has_ended
from .test_chat import at_prompt


@pytest.fixture
def work(launch):
    yield launch.folder
    (launch.folder / "over").touch()


def test_a_run_ends_its_jobs_and_says_what_remains(tenuto, model, work):
    timer = call("schedule", prompt="Look again.", afterMs=3_600_000)
    both_run = bash("until [ -e pid-a -a -e pid-b ]; do sleep 0.02; done")
    model.script(calls(background(gated("a")), detached(gated("b")), timer), calls(both_run), "Started.")
    job = tenuto("run", "--json", "--allow", "*", "Start.")
    attached, lasting, _ = model.requests[1].texts("tool")
    assert "stopped when the final reply" in attached and "stopped when" not in lasting
    assert (has_ended(pid_of(work, "a")), has_ended(pid_of(work, "b"))) == (True, False)
    for line in ["goes on as the job job-1", "job-1 was stopped", "job-2 (detached command)", "timer-1 (due"]:
        assert line in job.err
    assert ([it["id"] for it in job.summary["jobs"]], [it["id"] for it in job.summary["timers"]]) == (["job-2"], [1])

    tenuto("run", "--continue", "And now?")
    assert len(model.requests) == 4 and "job-1 (the job) was stopped" in model.requests[-1].texts("user")[1]


def test_a_sub_agents_text_stays_off_stdout(tenuto, model):
    model.script(calls(call("task", agent_type="explore", prompt="Look.")), "Its own words.", "Done.")
    assert tenuto("run", "Go.").out == "Done.\n"


def test_an_approval_says_that_a_command_is_detached(tenuto, model):
    model.script(calls(detached("true")))
    tenuto.on_terminal("run", "Go.").expect("This command is detached").expect("Run bash?").type("n\n").end(6)


def test_a_chat_shows_the_runs_that_a_job_and_a_timer_start_and_asks_their_questions(tenuto, model, client, work):
    model.script(calls(background(gated())), "Started.", calls(call("create", path="b", file_text="")), "It is over.")
    job = tenuto.on_terminal("chat", "--allow", "bash")
    at_prompt(job).type("go\r").expect("Started.")
    at_prompt(job).type("/jobs\r").expect("job-1 (command): the job")
    at_prompt(job).type("/rewind\r").expect("/jobs stop all")
    at_prompt(job)
    release(work)
    job.expect("job-1 (the job) has ended").expect("Run create?").type("y\n").expect("It is over.")

    model.script("Reminded.")
    at_prompt(job).type("half a li").expect("half a li")
    client.call("tenuto.schedule.add", sessionId=tenuto.only_session(), prompt="Remind them.", afterMs=1)
    eventually(lambda: len(model.requests) == 5)
    job.type("ne\r").expect("timer-1 has fallen due: Remind them.").expect("Reminded.").expect("echo: half a line")
    at_prompt(job).type(CTRL_D).end()
    assert job.screen.count("It is over.") == 1


def test_a_chat_asks_for_a_sub_agent_that_works_in_the_background(tenuto, model, work):
    model.script(calls(call("task", agent_type="general-purpose", prompt="later", mode="background")))
    steps = [calls(bash(gated())), calls(call("create", path="b", file_text="")), "Made."]
    model.default = lambda it: steps[len(it.texts("tool"))] if it.texts("user")[0] == "later" else "Noted."
    job = tenuto.on_terminal("chat", "--allow", "bash")
    at_prompt(at_prompt(job).type("go\r").expect("Noted."))
    release(work)
    job.expect("Run create?").type("y\n").expect("job-1").expect("Noted.")
    at_prompt(job).type(CTRL_D).end()
    assert (work / "b").exists()


def test_a_chat_stops_a_job_when_told_and_the_rest_when_it_ends(tenuto, model, work):
    model.script(calls(background(gated("a")), background(gated("b"))), "Started.")
    job = tenuto("chat", "--allow", "bash", stdin=b"go\n/jobs stop job-1\n")
    assert "Stopped job-1" in job.err and "job-2" in job.err.partition("ended with the chat:")[2]
    assert (tenuto("chat", "--continue").out, len(model.requests)) == ("", 2)
