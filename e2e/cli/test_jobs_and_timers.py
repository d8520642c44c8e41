"""`tenuto jobs` and `tenuto timers`."""

from agent.steps import ALLOW_ALL, bash, wait_until_gone
from jobs.steps import detached, gated, pid_of, printed, start, woken

from support import Session, calls


def test_a_detached_job_is_listed_read_and_stopped(tenuto, launch, model, tmp_path):
    runtime = launch.tcp()
    session = runtime.connect().create(workingDirectory=str(tmp_path), permissionRules=ALLOW_ALL)
    start(session, model, detached(gated()))
    printed(session, "begun-a")
    runtime.terminate()
    try:
        assert "detached command" in tenuto("jobs", "list", session.id[:8]).out
        assert "job-1" in tenuto("sessions", "show", session.id).out
        assert tenuto("jobs", "output", session.id, "job-1").out == "begun-a\n"
        assert tenuto("jobs", "stop", session.id, "job-1").out == "Stopped job-1\n"
        wait_until_gone([pid_of(tmp_path)])
    finally:
        (tmp_path / "over").touch()
    assert tenuto.lines("jobs", "list", session.id, "--json") == []
    assert "no running job job-1" in tenuto("jobs", "stop", session.id, "job-1", code=1).err


def test_timers_are_added_listed_and_removed(tenuto, thread):
    assert tenuto("timers", "add", thread, "--after", "3d", "Follow up.").out == "Added timer 1\n"
    tenuto("timers", "add", thread, "--cron", "0 9 * * MON", "--timezone", "Europe/Berlin", "Sum up.")
    assert "cannot be used" in tenuto("timers", "add", thread, "--cron", "soon", "Go.", code=1).err
    assert "0 9 * * MON Europe/Berlin" in tenuto("timers", "list", thread).out
    assert tenuto("timers", "stop", thread, "1").out == "Removed timer 1\n"
    assert [timer["id"] for timer in tenuto.lines("timers", "list", thread, "--json")] == [2]


def test_a_run_leaves_another_sessions_timer_to_a_server(tenuto, thread, launch, model):
    tenuto("timers", "add", thread, "--after", "1ms", "Follow up.")
    # A runtime looks for deadlines at its start, and then every second.
    model.script(calls(bash("sleep 1.2")), "Slept.")
    assert (tenuto("run", "--allow", "bash", "hi").out, len(model.requests)) == ("Slept.\n", 2)
    assert len(woken(Session(launch.serve().connect(), thread))) == 1
