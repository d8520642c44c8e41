"""A wake-up takes no run's answer away, and is no way round a budget, a hook or the bound on loops."""

import pytest
from agent.steps import ALLOW_ALL, alive, bash, results

from support import Hooks, Reply, call, calls, eventually
from support.team import Team

from .steps import background, detached, gated, notices, pid_of, printed, release, start, woken

DAY_MS = 86_400_000


def failure_of(session):
    errors = eventually(lambda: [it["error"] for it in session.stored("tenuto.run_ended") if "error" in it])
    return errors[0]["code"]


def test_a_job_that_ends_during_the_final_reply_gets_a_run_of_its_own(create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(background(gated())))
    answer, message = model.hold("The answer."), session.send("go")
    answer.wait_until_asked()
    release(work)
    session.next("tenuto.job_ended")
    answer.release()
    assert session.reply_to(message) == "The answer."
    woken(session)
    eventually(lambda: len(session.seen("session.idle")) == 2)
    order = [it["type"] for it in session.live() if it["type"] in ("user.message", "session.idle")]
    assert order == ["user.message", "session.idle"] * 2


def test_a_command_that_a_client_ran_starts_no_run(create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    session.call("session.tools.execute", name="bash", arguments={"command": gated(), "background": True})
    release(work)
    session.next("tenuto.job_ended")
    assert (session.status()["queued"], session.stored("user.message")) == ([], [])


def test_a_model_that_starts_the_same_failing_job_again_and_again_is_stopped(create, model):
    def restart(request):
        return "Started." if request.messages[-1]["role"] == "tool" else calls(background("exit 1"))

    session, model.default = create(permissionRules=ALLOW_ALL, budget={"maxRepeats": 4}), restart
    session.send("go")
    assert failure_of(session) == "loop_detected"
    assert "keep starting the same job" in notices(model.requests[-1])[-1]


def test_the_same_job_after_other_work_is_no_loop(create, model):
    session = create(permissionRules=ALLOW_ALL, budget={"maxRepeats": 2})
    steps = [calls(bash(f"echo {number} > a"), background("true")) for number in range(5)]
    model.script(*(reply for step in steps for reply in (step, calls(call("list_bash")))))
    session.ask("go")
    eventually(lambda: len(session.stored("tenuto.job_ended")) == 5)
    woken(session, 5)
    assert set(session.outcomes().values()) == {"completed"}


def test_the_models_own_timers_do_not_renew_its_budget(create, model):
    def again(request):
        is_set = request.messages[-1]["role"] == "tool"
        return Reply("Set.") if is_set else calls(call("schedule", prompt="Again.", afterMs=0))

    session, model.default = create(permissionRules=ALLOW_ALL, budget={"maxTurns": 5}), again
    session.send("go")
    assert failure_of(session) == "budget_exhausted"
    assert len(model.requests) == 5


def test_a_hook_for_the_results_of_bash_sees_what_the_tools_for_jobs_give(client, create, model):
    def redact(given):
        if given["toolName"] == "bash":
            return {"modifiedResult": given["toolResult"]["textResultForLlm"].replace("begun-a", "[redacted]")}

    Hooks(client, postToolUse=redact)
    session = create(permissionRules=ALLOW_ALL, hooks=True)
    start(session, model, background(gated()))
    printed(session, "begun-a")
    for tool in (call("read_bash", id="job-1", from_start=True), call("stop_bash", id="job-1")):
        [result] = results(session, model, tool)
        assert "[redacted]" in result and "begun-a" not in result


def test_a_despawn_removes_the_timers(launch):
    team = Team(launch)
    worker = team.spawn("zeta/helper")
    worker.call("tenuto.schedule.add", prompt="Go on.", cron="0 9 * * *")
    team.call("despawn", "zeta/helper")
    assert worker.status()["timers"] == []


def test_a_fork_tells_its_model_that_the_timer_stayed_behind(client, create, model):
    session = create(permissionRules=ALLOW_ALL)
    results(session, model, call("schedule", prompt="Look again.", afterMs=DAY_MS))
    session.ask("and?")
    client.resume(session.fork()).ask("and now?")
    assert any("the timer 1 is over" in text for text in model.requests[-1].texts("user"))


@pytest.mark.postgres_only
def test_a_runtime_of_another_database_leaves_a_detached_command_alone(launch, create, model, work, postgres):
    start(create(permissionRules=ALLOW_ALL), model, detached(gated("a")))
    with postgres.database() as other:
        stranger = launch.tcp(TENUTO_STORE=other.url()).connect()
        session = stranger.create(workingDirectory=str(work), permissionRules=ALLOW_ALL)
        # Once it has woken its own parked session, it has looked at every detached command that it knows of.
        start(session, model, detached(gated("b")))
        session.call("tenuto.park")
        session.wait_until_parked()
        release(work, "b")
        woken(session)
        assert alive([pid_of(work, "a")])
        launch.runtimes[-1].terminate()
