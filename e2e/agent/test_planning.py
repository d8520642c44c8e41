"""Plan mode, the to-do list, and what the model is told of the day."""

import datetime
import subprocess

import pytest

from support import call, calls, refused
from support.clock import SteppingClock

from .steps import ALLOW_ALL, APPROVE, GATED, bash, put, results, started, task, wait_until_gone, write

PLAN = {"summary": "Add a file.", "plan": "1. Create `new`."}


@pytest.fixture
def planner(create):
    session = create(permissionRules=ALLOW_ALL, permissions="inbox")
    session.call("session.mode.set", mode="plan")
    return session


def propose(session, model):
    model.script(calls(call("exit_plan_mode", **PLAN)), calls(write("new")), "Over.")
    return session.send("Plan it."), session.next("exit_plan_mode.requested")


def snapshot(folder):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_commands_that_look_run_and_nothing_changes(planner, model, work):
    put(work / "notes", "b\na\n")
    subprocess.run(["git", "init", "-q", work], check=True)
    before = snapshot(work)
    looking = ["sort notes | head -1", "git status --short", "find . -name 'n*tes'", "sed -n 1p notes"]
    told = results(planner, model, *map(bash, looking))
    assert [text.splitlines()[0] for text in told] == ["a", "?? notes", "./notes", "b"]

    # The first two pass for looking, and the kernel refuses their writes.
    changing = ["sort -o notes notes", "uniq notes copy", "chmod +x notes", "ls > list", "ls $(touch made)"]
    changing += ["find . -exec chmod +x {} +", "git -c alias.x='!touch x' x", "sed -i d notes", "PATH=. ls"]
    told = results(planner, model, *map(bash, changing))
    assert ["Permission denied" in text for text in told[:2]] == [True, True]
    assert planner.verdicts().count("denied") == 7
    model.script(calls(task()), calls(write("new"), bash("sort -o notes notes")), "No.", "Over.")
    planner.ask("Have it done.")
    assert snapshot(work) == before


@pytest.mark.both_stores
def test_a_plan_waits_in_the_inbox_across_a_kill_and_its_approval_lets_the_run_go_on(planner, model, work, restart):
    message, _ = propose(planner, model)
    session = restart().resume(planner, continuePendingWork=True)
    [request] = session.requests()
    assert (request["kind"], request["toolName"], request["arguments"]) == ("permission", "exit_plan_mode", PLAN)
    assert session.call("session.mode.get") == "plan"
    session.answer(request, APPROVE)
    assert (session.reply_to(message), (work / "new").exists()) == ("Over.", True)
    assert (session.call("session.mode.get"), session.call("session.plan.read")["content"]) == (
        "interactive",
        PLAN["plan"],
    )
    assert ["exit_plan_mode" in request.tools for request in model.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("answer", "verdicts", "mode"),
    [
        ({"kind": "reject"}, ["rejected"], "plan"),
        ({"approved": False, "feedback": "Too vague."}, ["denied", "denied"], "plan"),
        ({"approved": True, "selectedAction": "exit_only"}, ["ok"], "interactive"),
    ],
)
def test_other_answers_change_no_file(planner, model, work, answer, verdicts, mode):
    message, request = propose(planner, model)
    planner.answer(request, answer)
    planner.ended(message)
    assert (planner.verdicts(), planner.call("session.mode.get"), list(work.iterdir())) == (verdicts, mode, [])
    assert not planner.answer(request, APPROVE)["success"]


def test_a_reviewer_that_fails_has_approved_nothing(create, client, model, work):
    client.serve("exitPlanMode.request", lambda request: request.reply({"approved": "yes"}))
    session = create(permissionRules=ALLOW_ALL, requestExitPlanMode=True)
    model.script(calls(call("exit_plan_mode", **PLAN)), calls(write("new")), "Over.")
    session.ask("Plan it.", agentMode="plan")
    assert session.verdicts() == ["failure", "denied"]


def test_entering_plan_mode_stops_a_command_and_voids_an_open_approval(create, model, work):
    session = create(permissionRules={"allow": ["bash"]}, permissions="inbox")
    model.script(calls(bash(GATED), write("new")), "Over.")
    message = session.send("go")
    pids = started(work)
    session.call("session.mode.set", mode="plan")
    session.ended(message)
    wait_until_gone(pids)
    assert session.verdicts() == ["cancelled", "denied"]

    session.call("session.mode.set", mode="interactive")
    model.script(calls(write("new")), "Over.")
    message, request = session.send("go"), session.next("permission.requested")
    session.call("session.mode.set", mode="plan")
    session.decide(request)
    session.ended(message)
    assert not (work / "new").exists()


def test_neither_a_truncation_nor_a_fork_leaves_plan_mode(create):
    session = create()
    session.ask("one")
    session.call("session.mode.set", mode="plan")
    session.call("session.history.truncate", eventId=session.log()[0]["id"])
    assert [it.call("session.mode.get") for it in [session, session.fork()]] == ["plan", "plan"]


def test_the_model_hears_once_of_a_plan_that_a_client_wrote(planner, model):
    for content in ["Draft.", "Final."]:
        planner.call("session.plan.update", content=content)
    planner.ask("Go on.")
    [notice, _] = model.requests[-1].texts("user")
    assert notice.endswith("> Final.")
    with refused("invalid_params"):
        planner.call("session.plan.update", content="x" * 100_000)


def test_the_plan_and_the_to_do_list_outlast_a_compaction(create, model):
    session = create()
    session.call("session.plan.update", content="Paint the shed.")
    todos = [{"content": "Sand", "status": "completed"}, {"title": "Prime", "status": "in-progress"}]
    told = results(session, model, call("update_todos", todos=todos), call("update_todos", todos=[{"status": "done"}]))
    assert "need a `title`" in told[1]
    rows = [{"id": "1", "title": "Sand", "status": "done"}, {"id": "2", "title": "Prime", "status": "in_progress"}]
    assert (session.stored("tenuto.todos_updated"), session.seen("session.todos_changed")) == ([{"todos": rows}], [{}])
    model.script("Nothing much.")
    session.call("session.history.compact")
    session.ask("Go on.")
    summary = model.requests[-1].texts("user")[0]
    assert "> Paint the shed." in summary and "1. [done] Sand\n2. [in_progress] Prime" in summary
    assert session.call("session.plan.readSqlTodos")["rows"] == rows


def test_a_thread_plans_over_http(web, model):
    model.script(calls(call("exit_plan_mode", **PLAN)), "Over.")
    thread = web.create(prompt="Plan it.", mode="plan")
    [request] = thread.wait()["requests"]
    assert (thread.get("/mode"), thread.get("/plan")["content"]) == ("plan", PLAN["plan"])
    thread.answer(request, {"approved": True, "selectedAction": "autopilot"})
    assert (thread.wait(untilEnded="true")["finalText"], thread.get("/mode")) == ("Over.", "autopilot")
    assert ["ask_user" in request.tools for request in model.requests] == [True, False]


def test_a_new_day_is_told_and_leaves_the_start_of_the_request_as_it_was(launch, model, tmp_path):
    clock = SteppingClock(tmp_path)
    session = launch.tcp(TZ="UTC", **clock.env).connect().create()
    session.ask("one")
    clock.step(3 * 24 * 60 * 60)
    session.ask("two")
    first, second = model.requests
    began, later = (
        it["timestamp"][:10] for it in session.log() if it["type"] in ("session.start", "tenuto.date_noticed")
    )
    assert datetime.date.fromisoformat(later) - datetime.date.fromisoformat(began) >= datetime.timedelta(days=3)
    assert f"Today is {began}" in first.texts("system")[0] and "linux" in first.texts("system")[0]
    assert second.messages[: len(first.messages)] == first.messages
    assert second.texts("user") == ["one", f"Notice from the runtime: today is {later}.", "two"]
