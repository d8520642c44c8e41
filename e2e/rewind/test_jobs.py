"""Rewinds and plan mode beside commands, sub-agents and timers that outlast their turn."""

import pytest
from agent.steps import alive, bash, write
from jobs.steps import background, detached, jobs, woken

from support import call, calls, eventually

from .trees import act, points, preview, rewind, shell, skipped, tree

LATER = call("task", agent_type="general-purpose", description="the job", prompt="later", mode="background")


@pytest.fixture
def signs(tmp_path):
    """A folder outside the working directory, by whose files a test steers its jobs."""
    folder = tmp_path / "signs"
    folder.mkdir()
    yield folder
    (folder / "over").touch()


def steered(script):
    """Runs `script` once the sign `go` is there, and ends once the sign `over` is."""
    wait = "until [ -e ../signs/{} -o -e ../signs/over -o ! -d ../signs ]; do sleep 0.02; done"
    announce = "echo $BASHPID > ../signs/p; mv ../signs/p ../signs/pid"
    return f"{announce}; {wait.format('go')}; {script}; touch ../signs/done; {wait.format('over')}"


def let_write(signs):
    (signs / "go").touch()
    eventually((signs / "done").exists)


def cancel(session):
    assert session.call("session.tasks.cancel", id="job-1", wake=False)["cancelled"]


def test_what_changes_while_only_a_job_runs_is_left_unless_it_is_asked_for(create, model, work, signs):
    shell(work, "echo old | tee mine edited commanded")
    session, before = create(), tree(work)
    point = act(session, model, background(steered("echo built > built")))
    let_write(signs)
    shell(work, "echo mine > mine")
    act(session, model, call("edit", path="edited", old_str="old", new_str="new"), bash("rm commanded"), write("a/b"))
    busy = rewind(session, point)
    assert busy["outcome"] == "session-busy" and "job-1" in busy["error"]

    cancel(session)
    shown = preview(session, point)
    assert [it["path"] for it in shown["files"]] == [str(work / name) for name in ["a/b", "commanded", "edited"]]
    assert skipped(shown) == {"built": "user-modified", "mine": "user-modified"}
    assert [it["changedDuringJob"] for it in shown["skippedFiles"]] == [True, True]
    params = {"eventId": point, "mode": "conversation-and-files", "includeJobChanges": True}
    assert (session.call("session.history.rewind", **params)["skippedFiles"], tree(work)) == ([], before)
    assert session.call("session.tasks.list")["tasks"] == []


def test_a_killed_runtimes_job_does_not_own_what_a_person_saved(create, model, work, signs, restart):
    session = create()
    point = act(session, model, background(steered("true")))
    shell(work, "echo mine > mine")
    session = restart().resume(session, continuePendingWork=True)
    woken(session)
    eventually(lambda: preview(session, point)["available"])
    assert (skipped(rewind(session, point)), set(tree(work))) == ({"mine": "user-modified"}, {"mine"})


def test_a_job_from_before_the_point_has_its_later_changes_named_and_is_said_to_be_over(create, model, work, signs):
    session = create()
    act(session, model, background(steered("echo built > built")))
    act(session, model, bash("true > early"))
    let_write(signs)
    (signs / "over").touch()
    woken(session)
    assert skipped(rewind(session, points(session)[1]["eventId"])) == {"built": "user-modified"}
    session.ask("after")
    _, notice, _ = model.requests[-1].texts("user")
    assert "job-1 is over" in notice


def test_a_detached_command_is_named_as_untracked_and_its_files_stay(create, model, work, signs):
    session = create()
    point = act(session, model, detached(steered("echo built > built")))
    let_write(signs)
    cancel(session)
    assert [it["reason"] for it in preview(session, point)["irreversibleCalls"]] == ["untracked"]
    assert (rewind(session, point)["outcome"], set(tree(work))) == ("success", {"built"})


def test_what_a_sub_agent_changes_in_the_background_goes_back(create, model, work, signs):
    session = create()
    model.script(calls(LATER))
    late = calls(bash(steered("echo built > built")), write("made"))
    model.default = lambda it: late if it.texts("user") == ["later"] and not it.texts("tool") else "Done."
    session.ask("go")
    (signs / "over").touch()
    woken(session)
    assert set(tree(work)) == {"built", "made"}
    [point] = points(session)
    assert (skipped(rewind(session, point["eventId"])), tree(work)) == ({}, {})


def test_the_models_later_timers_go_and_it_hears_of_one_that_is_over(create, model, restart):
    session = create()
    act(session, model, *(call("schedule", prompt=name, afterMs=3_600_000) for name in ["kept", "stopped"]))
    point = act(session, model, call("schedule", stop=2), call("schedule", prompt="cut", afterMs=3_600_000))
    session.call("tenuto.schedule.add", prompt="a client's", afterMs=3_600_000)
    rewind(session, point)
    session = restart().resume(session)
    assert [it["prompt"] for it in session.call("session.schedule.list")["entries"]] == ["kept", "a client's"]
    session.ask("after")
    assert "timer 2 is over" in model.requests[-1].texts("user")[1]


@pytest.mark.parametrize("as_job", [background, detached])
def test_plan_mode_ends_a_job_before_it_replies_and_wakes_nobody(create, model, signs, as_job):
    session = create()
    act(session, model, as_job(steered("true")))
    eventually((signs / "pid").exists)
    session.call("session.mode.set", mode="plan")
    assert (alive([int((signs / "pid").read_text())]), jobs(session)) == ([], [])
    session.ask("Plan it.")
    assert len(model.requests) == 3 and "job-1 (the job) was stopped" in model.requests[-1].texts("user")[1]


def test_plan_mode_holds_a_sub_agent_that_is_at_work_and_not_a_clients_job(create, model, work, signs):
    session = create()
    model.script(calls(LATER))
    steps = [calls(bash(steered("echo built > built"))), calls(write("made")), "Done."]
    model.default = lambda it: steps[len(it.texts("tool"))] if it.texts("user")[0] == "later" else "Done."
    session.ask("go")
    eventually((signs / "pid").exists)
    session.execute("bash", arguments={"command": "sleep 600", "background": True}).result()
    session.call("session.mode.set", mode="plan")
    (signs / "go").touch()
    woken(session)
    assert (tree(work), jobs(session)) == ({}, ["job-2"])
