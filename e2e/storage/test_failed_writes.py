"""A write that fails is an error to its caller, and nothing comes to depend on it."""

import subprocess
from pathlib import Path

import pytest

from support import calls, refused, tool

OPTIONS = {"tools": [tool("pay", asks=True)], "requestPermission": True}


def test_on_a_full_disk_writes_are_refused_and_reads_go_on(runtime, client, model, restart):
    session = client.create()
    session.ask("before")
    with runtime.full_disk():
        with refused("store_full", naming="tenuto.db"):
            session.send("lost")
        with refused("store_full"):
            client.create()
        assert session.prompts() == ["before"]
    session.ask("after")
    assert [message["content"] for message in session.seen("user.message")] == ["before", "after"]
    assert [request.texts("user") for request in model.requests] == [["before"], ["before", "after"]]
    client = restart()
    assert (client.view(session).prompts(), len(client.call("session.list")["sessions"])) == (["before", "after"], 1)


def test_an_approval_that_cannot_be_stored_runs_nothing(runtime, client, model):
    session = client.create(**OPTIONS)
    model.script(calls("pay"))
    message, asked = session.send("pay"), session.next("permission.requested")
    with runtime.full_disk(), refused("store_full"):
        session.decide(asked)
    assert session.seen("external_tool.requested") == []

    assert session.decide(asked)["success"]
    request = session.next("external_tool.requested")
    with runtime.full_disk(), refused("store_full"):
        session.give(request, "paid")
    assert session.give(request, "paid")["success"]
    assert session.reply_to(message) == "echo: paid"
    assert (len(session.seen("external_tool.requested")), len(model.requests)) == (1, 2)


def test_a_stop_that_cannot_be_stored_is_not_acknowledged(runtime, client, model):
    session = client.create(**OPTIONS)
    model.script(calls("pay"))
    message = session.send("pay")
    session.next("permission.requested")
    for stop in ["session.abort", "session.suspend", "tenuto.interrupt"]:
        with runtime.full_disk(), refused("store_full"):
            session.call(stop)
    session.call("session.abort")
    assert session.outcomes() == {message: "aborted"}


def test_a_run_whose_reply_cannot_be_stored_fails_once_and_goes_idle(runtime, client, model):
    session, reply = client.create(), model.hold("Never stored.")
    message = session.send("hi")
    reply.wait_until_asked()
    with runtime.full_disk():
        reply.release()
        assert session.next("session.error")["errorCode"] == "store_full"
        session.next("session.idle")
    assert session.ask("again") == "echo: again"
    assert session.ended(message)["error"]["code"] == "store_full"
    assert list(session.outcomes().values()) == ["failed", "completed"]
    assert [message["content"] for message in session.seen("assistant.message")] == ["echo: again"]


def test_nothing_is_acknowledged_before_it_is_synced(launch, model, tmp_path):
    library, switch = tmp_path / "failing_sync.so", tmp_path / "switch"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("failing_sync.c")], check=True)
    client = launch.tcp(LD_PRELOAD=library, FAILING_SYNC=switch).connect()
    session = client.create()
    switch.touch()
    with refused("store_unavailable"):
        session.send("written, but not synced")
    with refused("store_unavailable"):
        client.create()
    switch.unlink()
    session.ask("synced")
    assert [message["content"] for message in session.seen("user.message")] == ["synced"]
    assert [request.texts("user") for request in model.requests] == [["synced"]]


@pytest.mark.parametrize("method", ["session.create", "session.list"])
def test_a_state_folder_that_cannot_be_made_is_named(launch, tmp_path, method):
    (tmp_path / "a-file").touch()
    _, client = launch.stdio(TENUTO_HOME=tmp_path / "a-file")
    with refused("store_unavailable", naming="a-file"):
        client.call(method)
    assert client.call("ping")["message"] == "pong"
