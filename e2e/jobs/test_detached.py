"""Commands that outlive their runtime."""

import os
import shutil

import pytest
from agent.steps import ALLOW_ALL, alive, results, runs, wait_until_gone

import support.runtime
from support import Postgres, call, calls, eventually
from support.postgres import Database

from .steps import detached, gated, jobs, notices, pid_of, release, start, woken


@pytest.fixture
def session(create):
    return create(permissionRules=ALLOW_ALL)


def test_commands_outlive_an_upgrade_and_the_new_runtime_reports_one_and_stops_the_other(
    launch, model, work, tmp_path, monkeypatch
):
    installed, built = tmp_path / "tenuto", support.runtime.EXECUTABLE
    shutil.copy(built, installed)
    monkeypatch.setattr(support.runtime, "EXECUTABLE", str(installed))
    old = launch.tcp()
    session = old.connect().create(workingDirectory=str(work), permissionRules=ALLOW_ALL)
    start(session, model, detached(gated("a")), detached(gated("b")))
    pids = [pid_of(work, "a"), pid_of(work, "b")]

    old.kill()
    os.replace(shutil.copy(built, tmp_path / "download"), installed)
    session = launch.tcp().connect().resume(session)
    assert (jobs(session), alive(pids)) == (["job-1", "job-2"], pids)
    assert results(session, model, call("read_bash", id="job-1"))[0].startswith("begun-a\n")

    release(work, "a")
    woken(session)
    results(session, model, call("stop_bash", id="job-2"))
    assert (alive(pids), runs(work)) == ([], 2)
    launch.runtimes[-1].kill()
    launch.tcp().connect().resume(session, continuePendingWork=True).ask("anything else?")
    [notice] = notices(model.requests[-1])
    assert "job-1" in notice and "done-a\n> [exit code 0]" in notice


@pytest.mark.both_stores
@pytest.mark.parametrize("ends", ["while no runtime is there", "under the next one"])
def test_an_end_wakes_a_session_that_nobody_has_loaded(launch, session, model, work, ends):
    start(session, model, detached(gated()))
    pid = pid_of(work)
    assert launch.runtimes[-1].terminate() == 0
    if ends == "while no runtime is there":
        release(work)
        wait_until_gone([pid])
    session = launch.serve().connect().view(session)
    release(work)
    woken(session)
    assert len(notices(model.requests[-1])) == 1
    eventually(lambda: not list((launch.home / "jobs").glob("*/detached")))


def test_a_parked_session_is_unloaded_while_its_command_runs(session, model, work):
    start(session, model, detached(gated()))
    pid = pid_of(work)
    session.call("tenuto.park")
    session.wait_until_parked()
    assert (alive([pid]), jobs(session), session.call("tenuto.stalls.list")["stalls"]) == ([pid], ["job-1"], [])
    release(work)
    woken(session)


@pytest.mark.parametrize("stop", ["session.abort", "session.delete"])
def test_a_stop_reaches_a_command_that_another_runtime_started(session, model, work, restart, stop):
    start(session, model, detached(gated()))
    pid = pid_of(work)
    restart().view(session).call(stop)
    if stop == "session.abort":
        assert not alive([pid])
    wait_until_gone([pid])


def test_the_lifetime_holds_with_no_runtime_there(launch, create, model, work):
    session = create(permissionRules=ALLOW_ALL, jobLifetimeMs=2_000)
    model.script(calls(detached(gated())))
    session.send("go")
    session.next("tenuto.job_started")
    launch.runtimes[-1].kill()
    wait_until_gone([pid_of(work)])
    session = launch.tcp().connect().resume(session, continuePendingWork=True)
    woken(session)
    assert "its lifetime was over" in notices(model.requests[-1])[0]


def test_it_is_asked_for_as_detached_whatever_rule_names_the_command(create, model):
    session = create(permissionRules={"allow": ["bash(echo *)", "bash(*)"]}, requestPermission=True)
    model.script(calls(detached("echo hello")))
    session.send("go")
    asked = session.next("permission.requested")["permissionRequest"]
    assert asked["detached"] and asked["intention"].startswith("Detached") and not asked["canOfferSessionApproval"]


def test_it_stays_in_its_sandbox_and_gets_no_secret(launch, create, model, work, tmp_path):
    session = create(permissionRules=ALLOW_ALL, sandbox={"enabled": True})
    start(session, model, detached(f"({gated()}); echo out > {tmp_path}/outside; env; cat {launch.store}"))
    launch.runtimes[-1].kill()
    release(work)
    woken(launch.tcp().connect().resume(session))
    assert not (tmp_path / "outside").exists()
    assert "done-a" in notices(model.requests[-1])[0] and not launch.files_holding("runtime-key-83c2")


@pytest.mark.postgres_only
def test_from_another_machine_the_outcome_is_unknown_once_the_lifetime_is_over(launch, create, model, work, tmp_path):
    session = create(permissionRules=ALLOW_ALL, jobLifetimeMs=2_000, detached=True)
    model.script(calls(detached(gated())))
    session.send("go")
    session.next("tenuto.job_started")
    launch.runtimes[-1].kill()
    session = launch.serve(TENUTO_HOME=tmp_path / "elsewhere").connect().view(session)
    woken(session)
    assert session.verdicts() == ["outcome_unknown"] and "another machine" in notices(model.requests[-1])[0]


@pytest.mark.postgres_only
def test_a_stop_from_another_machine_is_carried_out_by_the_commands_own(launch, session, model, work, tmp_path):
    start(session, model, detached(gated()))
    pid = pid_of(work)
    session.call("tenuto.park")
    session.wait_until_parked()
    launch.tcp(TENUTO_HOME=tmp_path / "elsewhere").connect().view(session).call("session.abort")
    wait_until_gone([pid])


@pytest.mark.postgres_only
def test_a_database_of_the_same_name_leaves_the_command_alone(launch, session, model, work):
    start(session, model, detached(gated("a")))
    with Postgres() as server:
        with server.connect() as connection:
            connection.execute(f"CREATE DATABASE {launch.database.name}")
        namesake = Database(server, launch.database.name)
        other = launch.tcp(TENUTO_STORE=namesake.url())
        twin = other.connect().create(sessionId=session.id, workingDirectory=str(work), permissionRules=ALLOW_ALL)
        start(twin, model, detached(gated("b")))
        pids = [pid_of(work, "a"), pid_of(work, "b")]
        twin.call("session.delete")
        # Its runtime has looked at every command by the time that it takes its own off the list.
        eventually(lambda: len(list((launch.home / "jobs").glob("*/detached/*"))) == 1)
        assert alive(pids) == pids[:1]
        other.kill()
    release(work, "a")
    woken(session)
    assert "[exit code 0]" in notices(model.requests[-1])[0]


@pytest.mark.postgres_only
def test_a_deletion_reaches_a_command_through_another_address_of_its_database(launch, session, model, work, restart):
    start(session, model, detached(gated()))
    pid = pid_of(work)
    same_server = launch.database.host.replace(":", f"%2F..%2F{launch.database.server.folder.name}:")
    restart(TENUTO_STORE=launch.database.url(host=same_server)).view(session).call("session.delete")
    wait_until_gone([pid])
