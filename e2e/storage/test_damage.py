"""Stores that are torn, damaged or written by a later version."""

import json
import shutil

import pytest

from support import refused

EVENT = "session = (SELECT key FROM sessions WHERE id = ?) AND kind = ?"


def test_a_torn_end_of_the_write_ahead_log_costs_only_its_last_commits(runtime, client, launch, tmp_path):
    session, journal = client.create(), launch.home / "tenuto.db-wal"
    session.ask("one")
    kept, kept_bytes = session.log(), journal.stat().st_size
    session.ask("two")
    whole = session.log()
    runtime.kill()
    written = journal.read_bytes()
    original = shutil.copytree(launch.home, tmp_path / "original")

    cuts = [*range(kept_bytes, len(written), (len(written) - kept_bytes) // 5 + 1), len(written) - 1]
    for torn in [written + bytes(10_000), *(written[:cut] for cut in cuts)]:
        shutil.rmtree(launch.home)
        shutil.copytree(original, launch.home)
        journal.write_bytes(torn)
        repaired = launch.tcp().connect().view(session)
        log = repaired.log()
        assert log == whole[: len(log)]
        assert log == whole if len(torn) > len(written) else len(kept) <= len(log) < len(whole)
        repaired.client.resume(session).ask("three")
        launch.runtimes[-1].kill()
        assert launch.tcp().connect().resume(session).prompts()[-1] == "three"
        launch.runtimes[-1].kill()


def test_a_file_that_is_no_store_is_refused_and_left_untouched(launch):
    launch.home.mkdir()
    launch.store.write_bytes(damaged := b"This was once a database. " * 1000)
    client = launch.tcp().connect()
    for method in ["session.create", "session.list"]:
        with refused("store_corrupt", naming=str(launch.store)):
            client.call(method)
    assert launch.store.read_bytes() == damaged
    launch.store.rename(launch.home / "aside")
    assert client.create().ask("afresh") == "echo: afresh"


def test_a_store_from_a_later_version_is_refused_and_left_untouched(runtime, client, launch):
    session = client.create()
    runtime.terminate()
    launch.sql("PRAGMA user_version = 999")
    later = launch.store.read_bytes()
    runtime = launch.tcp()
    client = runtime.connect()
    for method, params in [("session.create", {}), ("session.resume", {"sessionId": session.id}), ("session.list", {})]:
        with refused("store_too_new", naming="999"):
            client.call(method, **params)
    assert runtime.terminate() == 0
    assert launch.store.read_bytes() == later


@pytest.mark.parametrize("damage", ["UPDATE events SET json = substr(json, 1, 40)", "DELETE FROM events"])
def test_a_damaged_event_is_located_and_other_sessions_go_on(runtime, client, launch, damage):
    harmed, spared = client.create(), client.create()
    harmed.ask("hi")
    runtime.terminate()
    launch.sql(f"{damage} WHERE {EVENT}", harmed.id, "user.message")
    client = launch.tcp().connect()
    with refused("store_corrupt", naming=f"event 2 of session {harmed.id}") as error:
        client.resume(harmed)
    assert str(launch.store) in error.value.message
    assert client.resume(spared).ask("hi") == "echo: hi"
    assert client.view(harmed).call("session.delete") == {"success": True}


def test_unknown_event_types_and_fields_are_kept(runtime, client, launch, model):
    session = client.create()
    session.call("session.log", message="a placeholder")
    session.ask("before")
    _, note, message, *_ = log = session.log()
    runtime.terminate()
    note |= {"type": "tenuto.from_the_future", "data": {"shape": [1, {"a": None}]}}
    message |= {"signature": "abc", "data": message["data"] | {"mood": "calm"}}
    for kind, event in [("session.info", note), ("user.message", message)]:
        change = f"UPDATE events SET kind = ?, json = ? WHERE {EVENT}"
        launch.sql(change, event["type"], json.dumps(event), session.id, kind)

    session = launch.tcp().connect().resume(session)
    session.ask("after")
    assert model.requests[-1].texts("user") == ["before", "after"]
    assert session.call("session.getMessages")["events"][: len(log)] == log
