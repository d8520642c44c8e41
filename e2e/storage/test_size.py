"""What a SQLite store takes on the disk."""

import random

import pytest

from support import calls, refused, tool

pytestmark = pytest.mark.sqlite_only


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def prose(seed):
    """It does not compress, so every copy of it shows in the size of the store."""
    return random.Random(seed).randbytes(25_000).hex()


def test_a_run_with_a_tool_takes_under_three_kilobytes(launch, model):
    runtime, client = launch.stdio()
    session = client.create(tools=[tool("charge")])
    runtime.terminate()
    empty = bytes_in(launch.home)

    runtime, client = launch.stdio()
    session = client.resume(session, tools=[tool("charge")])
    for _ in range(40):
        model.script(calls("charge"), "a" * 200)
        message = session.send("p" * 100)
        session.give(session.next("external_tool.requested"), "r" * 200)
        session.ended(message)
    runtime.terminate()
    assert bytes_in(launch.home) - empty < 40 * 3000


@pytest.mark.parametrize("stop", ["the end of stdin", "SIGTERM"])
def test_a_clean_exit_leaves_no_write_ahead_log(launch, stop):
    runtime, client = launch.stdio()
    sessions = [client.create() for _ in range(8)]
    for session in sessions:
        session.ask("hi")
        session.log()
    assert (launch.home / "tenuto.db-wal").stat().st_size > 0
    if stop == "SIGTERM":
        assert runtime.terminate() == 0
    else:
        client.close()
        assert runtime.process.wait() == 0
    assert [path.name for path in launch.home.glob("tenuto.db*")] == ["tenuto.db"]


def test_long_settings_are_stored_once_and_erased_with_their_last_session(client, launch, model, restart):
    instructions = prose(1)
    options = {"systemMessage": {"content": instructions}, "tools": [tool("pay") | {"description": prose(2)}]}
    sessions = [client.create(**options) for _ in range(10)]
    for session in sessions:
        session.call("session.name.set", name="Renamed")
    assert len(sessions[0].stored("tenuto.configured")) == 1
    [(stored,)] = launch.sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    assert stored < 300_000

    *others, last = sessions
    for session in others:
        session.call("session.delete")
    last = restart().resume(last)
    last.ask("hi")
    assert model.requests[-1].texts("system")[0].endswith(instructions)
    last.call("session.delete")
    assert launch.files_holding(instructions[:40]) == []
    assert launch.sql("SELECT count(*) FROM parts") == launch.sql("SELECT count(*) FROM part_uses") == [(0,)]


def test_damaged_settings_harm_no_later_session(client, launch, model, restart):
    options = {"systemMessage": {"content": prose(1)}}
    harmed = client.create(**options)
    launch.sql("UPDATE parts SET json = x'01ffff'")
    later = client.create(**options)
    client = restart()
    with refused("store_corrupt", naming=f"event 1 of session {harmed.id}"):
        client.resume(harmed)
    client.resume(later).ask("hi")
    assert model.requests[-1].texts("system")[0].endswith(prose(1))
