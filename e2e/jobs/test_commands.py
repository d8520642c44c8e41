"""Commands that go on after their turn."""

import json

import pytest
from agent.steps import ALLOW_ALL, alive, bash, results, runs, wait_until_gone, write

from support import Hooks, call, calls, eventually

from .steps import background, gated, jobs, notices, pid_of, printed, release, start, woken


@pytest.fixture
def session(create):
    return create(permissionRules=ALLOW_ALL)


@pytest.mark.both_stores
def test_the_end_of_a_job_wakes_an_idle_session_once(session, model, work):
    [told] = start(session, model, background(gated()))
    assert "job-1" in told
    assert (session.status()["state"], jobs(session), session.status()["waitingOn"]) == ("idle", ["job-1"], [])
    release(work)
    [message] = woken(session)
    assert message["mail"]["jobId"] == "job-1"
    session.ask("and now?")
    [notice] = notices(model.requests[-1])
    assert notice.endswith("> The job job-1 (the job) has ended.\n> begun-a\n> done-a\n> [exit code 0]")
    assert (jobs(session), session.verdicts()) == ([], ["ok"])


def test_a_command_becomes_a_job_at_its_timeout_and_reports_its_failure(session, model, work):
    [told] = start(session, model, call("bash", command=gated(code=3), timeout=1))
    assert "has not ended after 1 seconds" in told and "job-1" in told
    release(work)
    woken(session)
    assert "has failed" in notices(model.requests[-1])[0] and "[exit code 3]" in notices(model.requests[-1])[0]


def test_what_a_command_leaves_running_is_a_job_and_holds_no_later_call_up(session, model, work):
    told = start(session, model, bash(f"({gated()}) & echo launched"), write("file"))
    assert "launched" in told[0] and "[exit code 0]" in told[0] and "job-1" in told[0]
    assert (work / "file").exists()
    release(work)
    woken(session)


def test_a_process_that_ends_just_after_its_command_is_no_job(session, model):
    assert results(session, model, bash("echo a > >(cat)")) == ["a\n[exit code 0]"]


def test_reading_gives_each_piece_once_and_waits_without_a_model_call(session, model, work):
    start(session, model, background(gated()))
    printed(session, "begun-a")
    assert results(session, model, call("read_bash", id="job-1"))[0].startswith("begun-a\n[The job job-1")
    assert "no new output" in results(session, model, call("read_bash", id=1))[0]

    model.script(calls(call("read_bash", id="job-1", until="end")), "Seen.")
    message, before = session.send("wait"), len(model.requests)
    session.next("tenuto.wait_started")
    release(work)
    assert session.reply_to(message) == "Seen."
    assert len(model.requests) <= before + 2
    assert model.requests[-1].texts("tool")[-1] == "done-a\n[The job job-1 (the job) has ended.]"
    assert len(notices(model.requests[-1])) == 1
    assert results(session, model, call("read_bash", id="job-1", from_start=True))[0].startswith("begun-a\ndone-a\n")


def test_a_wait_for_output_ends_with_the_output_or_with_its_time(session, model, work):
    start(session, model, background(f"until [ -e first -o -e over ]; do sleep 0.02; done; {gated()}"))
    assert "no new output" in results(session, model, call("read_bash", id="job-1", wait=0.05))[0]
    model.script(calls(call("read_bash", id="job-1", wait=600)), "Seen.")
    message = session.send("wait")
    eventually(lambda: len(session.stored("tenuto.wait_started")) == 2)
    (work / "first").touch()
    session.reply_to(message)
    assert model.requests[-1].texts("tool")[-1] == "begun-a\n[The job job-1 (the job) is running.]"


def test_waiting_on_a_job_is_no_loop(create, model):
    session = create(permissionRules=ALLOW_ALL, budget={"maxRepeats": 2})
    start(session, model, background(gated()))
    model.script(*[calls(call("read_bash", id="job-1", until="end", wait=0.01)) for _ in range(6)], "Still going.")
    assert session.ask("wait") == "Still going."


def test_the_model_reads_what_a_terminal_would_show(session, model):
    start(session, model, background(r"printf '\033[31m1%%\r99%%\033[0m\n'; " + gated()))
    printed(session, "begun-a")
    assert results(session, model, call("read_bash", id="job-1"))[0].startswith("99%\nbegun-a\n")


def test_the_model_lists_and_stops_a_job_and_hears_of_it_only_there(session, model, work):
    start(session, model, background(gated()))
    pid = pid_of(work)
    printed(session, "begun-a")
    assert results(session, model, call("list_bash")) == ["The job job-1 (the job) is running."]
    [told] = results(session, model, call("stop_bash", id="job-1"))
    assert "was stopped" in told and "begun-a" in told
    assert (alive([pid]), notices(model.requests[-1])) == ([], [])
    assert "The jobs are: job-1" in results(session, model, call("stop_bash", id="job-9"))[0]


@pytest.mark.parametrize("stop", ["session.abort", "session.suspend", "tenuto.interrupt"])
def test_a_stop_ends_a_job_and_starts_nothing(session, model, work, stop):
    start(session, model, background(gated()))
    pid, before = pid_of(work), len(model.requests)
    printed(session, "begun-a")
    session.call(stop)
    assert (alive([pid]), jobs(session), session.status()["queued"]) == ([], [], [])
    session.ask("what happened?")
    assert len(model.requests) == before + 1
    [notice] = notices(model.requests[-1])
    assert "was stopped" in notice and "begun-a" in notice


def test_a_cancelled_job_wakes_the_model_unless_the_caller_says_not_to(session, model, work):
    start(session, model, background(gated("a")), background(gated("b")))
    pids = [pid_of(work, "a"), pid_of(work, "b")]
    assert session.call("session.tasks.cancel", id="job-1", wake=False) == {"cancelled": True}
    assert (alive(pids), session.prompts()) == (pids[1:], ["go"])
    session.call("session.tasks.cancel", id="job-2")
    woken(session)
    assert (alive(pids), len(notices(model.requests[-1]))) == ([], 2)
    assert session.call("session.tasks.cancel", id="job-2") == {"cancelled": False}


def test_a_notice_that_an_abort_takes_from_the_queue_still_reaches_the_model(session, model, work):
    start(session, model, background(gated()))
    held = model.hold()
    session.send("think")
    held.wait_until_asked()
    release(work)
    session.next("tenuto.job_ended")
    session.call("session.abort")
    session.ask("and?")
    assert len(notices(model.requests[-1])) == 1


def test_a_job_ends_with_its_lifetime(create, model, work):
    session = create(permissionRules=ALLOW_ALL, jobLifetimeMs=300)
    model.script(calls(background("exec sleep 60")))
    session.send("go")
    woken(session)
    assert "its lifetime was over" in notices(model.requests[-1])[0]


@pytest.mark.parametrize("continues", [True, False])
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_no_command_outlives_its_runtime_and_the_model_is_told(launch, session, model, work, ending, continues):
    start(session, model, background(gated()))
    pid = pid_of(work)
    printed(session, "begun-a")
    getattr(launch.runtimes[-1], ending)()
    wait_until_gone([pid])
    before = len(model.requests)
    session = launch.tcp().connect().resume(session, continuePendingWork=continues)
    if continues:
        woken(session)
    session.ask("what happened?")
    assert len(model.requests) == before + 1 + continues
    [notice] = notices(model.requests[-1])
    assert "begun-a" in notice and runs(work) == 1


@pytest.mark.both_stores
def test_the_next_server_tells_a_thread_that_its_job_died(launch, server, model, work):
    session = server.connect().create(workingDirectory=str(work), permissionRules=ALLOW_ALL, detached=True)
    start(session, model, background(gated()))
    server.kill()
    woken(launch.serve().connect().view(session))
    assert "outcome is unknown" in notices(model.requests[-1])[0]


@pytest.mark.parametrize("ending", ["abort", "crash"])
def test_a_command_that_is_cut_off_keeps_what_it_had_printed(launch, session, model, restart, ending):
    model.script(calls(bash(gated())))
    session.send("go")
    printed(session, "begun-a")
    if ending == "abort":
        session.call("session.abort")
    else:
        session = restart().resume(session)
    session.ask("what happened?")
    assert model.requests[-1].texts("tool")[0].endswith("begun-a")
    assert session.stored("tool.execution_complete")[0]["error"]["message"].endswith("begun-a")
    eventually(lambda: not list((launch.home / "jobs").glob("*/*")))


def test_a_hook_sees_all_that_the_model_gets_of_a_job(client, create, model, work):
    def redact(given):
        text = given["toolResult"]["textResultForLlm"]
        return {"modifiedResult": text.replace("begun-", "X").replace("done-", "X")}

    hooks = Hooks(client, postToolUse=redact)
    session = create(permissionRules=ALLOW_ALL, hooks=True)
    start(session, model, call("bash", command=gated(), description="the job", timeout=1))
    results(session, model, call("read_bash", id="job-1", from_start=True))
    release(work)
    woken(session)
    start(session, model, background(gated("b")))
    printed(session, "begun-b")
    session.call("session.abort")
    session.ask("and?")
    read = json.dumps([it["content"] for it in model.requests[-1].messages if it["role"] != "assistant"])
    assert "Xa" in read and "begun-" not in read and "done-" not in read
    first, _, last = [it["callId"] for it in hooks.inputs("postToolUse")[:3]]
    assert first == last


def test_a_notice_does_not_renew_the_budget(create, model):
    session = create(permissionRules=ALLOW_ALL, budget={"maxTurns": 5})
    model.default = lambda it: "Waiting." if it.messages[-1]["role"] == "tool" else calls(background("sleep 0.1"))
    session.send("go")
    assert session.next("session.error")["errorCode"] == "budget_exhausted"
    assert len(model.requests) == 5


def test_a_session_has_at_most_32_jobs(session, model):
    told = start(session, model, *[background("exec sleep 60") for _ in range(33)])
    assert "job-32" in told[31] and "which is the limit" in told[32]
    assert "which is the limit" in results(session, model, bash("sleep 60 & echo $!"))[0]
    session.call("session.abort")


def test_the_output_on_disk_is_bounded_and_goes_with_the_session(launch, session, model):
    start(session, model, background(f"yes | head -c 20000000; {gated()}"))
    printed(session, "begun-a")
    kept = [path for path in (launch.home / "jobs").rglob("*") if path.is_file()]
    assert 4 << 20 <= sum(path.stat().st_size for path in kept) <= 8 << 20
    [told] = results(session, model, call("read_bash", id="job-1"))
    assert "no longer kept" in told and "begun-a" in told and len(told) < 34_000
    session.call("session.delete")
    eventually(lambda: not any(path.exists() for path in kept))


def test_tasks_are_listed_promoted_and_removed(session, model, work):
    model.script(calls(bash(gated())), "Left it.")
    message = session.send("go")
    printed(session, "begun-a")
    [task] = session.call("session.tasks.list")["tasks"]
    assert (task["type"], task["executionMode"], task["command"]) == ("shell", "sync", gated())
    assert session.call("session.tasks.getCurrentPromotable")["task"] == task
    assert session.call("session.tasks.getProgress", id=task["id"])["progress"]["recentOutput"] == "begun-a\n"
    assert session.call("session.tasks.promoteToBackground", id=task["id"]) == {"promoted": True}
    assert session.reply_to(message) == "Left it."
    assert session.call("session.tasks.remove", id="job-1") == {"removed": False}

    waiting = session.start("session.tasks.waitForPending")
    release(work)
    waiting.result()
    assert "done-a" in notices(model.requests[-1])[0]
    assert [task["status"] for task in session.call("session.tasks.list")["tasks"]] == ["completed"]
    assert session.call("session.tasks.remove", id="job-1") == {"removed": True}
    assert session.call("session.tasks.list") == {"tasks": []}


def test_a_fork_leaves_the_job_with_its_source(session, model, work):
    start(session, model, background(gated()))
    fork = session.fork()
    fork.ask("and here?")
    assert (jobs(fork), jobs(session)) == ([], ["job-1"])
    assert "is a fork" in notices(model.requests[-1])[0]


def test_whoever_has_bash_has_the_tools_for_its_jobs(create, model):
    create(availableTools=["bash"]).ask("hi")
    assert model.requests[-1].tools == ["bash", "read_bash", "stop_bash", "list_bash"]
    create(excludedTools=["bash"]).ask("hi")
    assert not [name for name in model.requests[-1].tools if "bash" in name]


def test_a_session_that_uses_no_job_stores_nothing_for_them(launch, session, model):
    results(session, model, write("file"))
    assert not [it["type"] for it in session.log() if "job" in it["type"] or "timer" in it["type"]]
    assert not (launch.home / "jobs").exists()
