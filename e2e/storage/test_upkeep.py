"""Checking a store, copying it, and erasing what is old."""

import shutil
from pathlib import Path

import pytest
from storage.formats.write import TOOLS, fill

from support import Launcher, Session, calls, eventually, refused, tool
from support.team import Team

DAY_MS = 24 * 3600 * 1000
ODD = "nul \0, one \1, \1" + "0 and a very long tail " * 300


@pytest.mark.both_stores
def test_text_of_any_kind_and_names_of_any_length_come_back(client, model):
    session = client.create(name=ODD, labels={"nul\0": "\0\1"}, tools=[tool("pay")])
    model.script(calls({"id": ODD, "type": "function", "function": {"name": "pay", "arguments": "{}"}}))
    sent = [session.call("session.send", prompt=ODD, idempotencyKey=ODD) for _ in range(2)]
    assert client.call("tenuto.cancel", toolCallId=session.next("external_tool.requested")["toolCallId"])["cancelled"]
    [found] = client.call("tenuto.sessions.list", labels={"nul\0": "\0\1"})["sessions"]
    assert (found["summary"], session.prompts(), sent[1]["alreadyPresent"]) == (ODD, [ODD], True)
    with refused("session_not_found"):
        Session(client, "\0").status()


@pytest.mark.both_stores
def test_a_sound_store_passes_and_each_damaged_session_is_explained(client, launch):
    sessions = [client.create(sessionId=name) for name in ["torn", "gappy", "sound"]]
    [session.ask("hi") for session in sessions]
    assert "The store is sound. Sessions: 3." in launch.run("store", "check").stdout

    second = "seq = 2 AND session = (SELECT key FROM sessions WHERE id = ?)"
    launch.sql(f"UPDATE events SET json = substr(json, 1, 40) WHERE {second}", "torn")
    launch.sql(f"DELETE FROM events WHERE {second}", "gappy")
    result = launch.run("store", "check")
    torn, gappy = result.stdout.splitlines()
    assert "event 2 of session torn is unreadable" in torn and "event 2 of session gappy is missing" in gappy
    assert result.returncode == 1 and "delete it" in torn


@pytest.mark.parametrize("has_log", [False, True])
@pytest.mark.parametrize("page", ["header", "labels"])
def test_a_damaged_file_is_explained_and_left_as_it_is(launch, page, has_log):
    launch.home.mkdir()
    shutil.copy(Path(__file__).parent / "formats/sqlite/1.db", launch.store)
    [(labels,)] = launch.sql("SELECT rootpage FROM sqlite_schema WHERE name = 'labels'")
    if has_log:
        launch.run("sessions", "list")
        launch.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        runtime, client = launch.stdio()
        client.create()
        runtime.kill()
    with launch.store.open("r+b") as file:
        file.seek(0 if page == "header" else (labels - 1) * 4096)
        file.write(b"\xff" * 4096)
    damaged, result = launch.store.read_bytes(), launch.run("store", "check")
    assert result.returncode == 1 and "backup" in result.stdout and launch.store.read_bytes() == damaged


@pytest.mark.both_stores
def test_checking_makes_no_store(launch):
    assert launch.run("store", "check").returncode == 1 and not launch.home.exists()


def test_a_copy_has_everything_and_its_work_goes_on(launch, model, database):
    team = Team(launch)
    transcripts = fill(team.client, model)
    team.sit("zeta").call("session.log", message=ODD * 700)
    team.send("zeta", ODD)
    team.wait_until_read("zeta", 1)

    def everything(client):
        lists = ["tenuto.requests.list", "tenuto.seats.mail", "tenuto.usage"]
        fed = [entry for entry in client.call("tenuto.watch")["entries"] if entry["kind"] != "run_stalled"]
        ids = [it["sessionId"] for it in client.call("session.list")["sessions"]]
        return [client.call(method) for method in lists], fed, {it: Session(client, it).log() for it in ids}

    assert "Stop it" in launch.run("store", "copy", database.url()).stderr
    before = everything(team.client)
    team.server.kill()
    result = launch.run("store", "copy", database.url())
    assert "Copied and verified. Sessions: 4." in result.stdout and "Verifying [" + "#" * 30 in result.stderr
    assert "empty database" in launch.run("store", "copy", database.url()).stderr

    client = launch.tcp(TENUTO_STORE=database.url()).connect()
    assert everything(client) == before
    assert [stall["sessionId"] for stall in client.call("tenuto.stalls.list")["stalls"]] == ["running"]
    waiting = client.resume(Session(client, "waiting"), tools=TOOLS, continuePendingWork=True)
    assert waiting.decide(waiting.requests()[0])["success"] and client.create().ask("new") == "echo: new"
    launch.serve(TENUTO_STORE=database.url())
    assert Session(client, "running").reply_to(transcripts["running"]["messages"][0]["messageId"]) == "echo: Think."


def test_a_store_of_format_1_is_checked_and_copied_without_being_changed(launch, database):
    launch.home.mkdir()
    shutil.copy(Path(__file__).parent / "formats/sqlite/1.db", launch.store)
    before = launch.store.read_bytes()
    assert "The store is sound. Sessions: 3." in launch.run("store", "check").stdout
    assert "Copied and verified. Sessions: 3." in launch.run("store", "copy", database.url()).stdout
    assert launch.store.read_bytes() == before
    client = launch.tcp(TENUTO_STORE=database.url()).connect()
    assert [stall["sessionId"] for stall in client.call("tenuto.stalls.list")["stalls"]] == ["running"]
    assert client.call("tenuto.usage")["modelCalls"] == 3


def test_a_copy_that_differs_is_not_committed(launch, runtime, client, database):
    client.create().ask("hi")
    runtime.terminate()
    launch.run("sessions", "list", "--store", database.url())
    spoil = "BEGIN NEW.json := replace(NEW.json, 'hi', 'ho'); RETURN NEW; END"
    database.sql(f"CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ {spoil} $$")
    database.sql("CREATE TRIGGER spoil BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION spoil()")
    assert "`events` differs" in launch.run("store", "copy", database.url()).stderr
    assert database.sql("SELECT count(*) FROM sessions") == [(0,)]


@pytest.mark.both_stores
def test_a_server_erases_what_has_been_finished_for_longer_than_it_is_kept(launch, model):
    team = Team(launch, "[store]\nretention_days = 30\n")
    for number in range(40):
        team.client.create(sessionId=f"old-{number}").call("session.detach")
    team.client.create(sessionId="recent")
    team.client.create(sessionId="timed").call("tenuto.schedule.add", prompt="Follow up.", afterMs=DAY_MS)
    team.sit("zeta", sessionId="seated")
    model.script(calls("pay"))
    waiting = team.client.create(sessionId="waiting", tools=[tool("pay", asks=True)], permissions="inbox")
    waiting.send("Pay.")
    waiting.next("permission.requested")
    team.server.terminate()
    launch.sql(f"UPDATE sessions SET modified = modified - {DAY_MS}.0 * CASE id WHEN 'recent' THEN 29 ELSE 31 END")

    team.start()
    eventually(lambda: len(team.client.call("session.list")["sessions"]) == 4)
    assert {it["sessionId"] for it in team.client.call("session.list")["sessions"]} == {
        "recent",
        "seated",
        "timed",
        "waiting",
    }
    assert launch.sql("SELECT count(DISTINCT session) FROM events") == [(4,)]


def test_pending_work_outlives_a_machine_and_a_failed_append_starts_nothing(tmp_path, model, database):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir(), second.mkdir()
    options = {"tools": [tool("pay", asks=True)], "permissions": "inbox"}
    with Launcher(first, model, database) as launch:
        session = launch.tcp().connect().create(**options)
        model.script("Noted.", calls("pay"), "Paid.")
        session.ask("Remember.")
        message, request = session.send("Pay."), session.next("permission.requested")
        launch.runtimes[0].kill()
    shutil.rmtree(first)

    with Launcher(second, model, database) as launch:
        session = launch.tcp().connect().resume(session, continuePendingWork=True, **options)
        database.sql("ALTER TABLE events ADD CONSTRAINT fails CHECK (false) NOT VALID")
        with refused("store_unavailable", naming="fails"):
            session.decide(request)
        database.sql("ALTER TABLE events DROP CONSTRAINT fails")
        assert session.seen("external_tool.requested") == []
        assert session.decide(request)["success"]
        session.give(session.next("external_tool.requested"), "ok")
        assert session.reply_to(message) == "Paid." and model.requests[-1].texts("user") == ["Remember.", "Pay."]
