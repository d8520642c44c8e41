"""What was acknowledged is stored."""

import shutil
import stat

import pytest

from support import Reply, calls, refused, tool

AWKWARD = 'nul \0 line \u2028 paragraph \u2029 cr \r lf \n bom \ufeff quote " slash \\ 😀'


def test_a_kill_straight_after_the_acknowledgement_loses_nothing(client, model, restart):
    model.default = Reply(held=True)
    session = client.create()
    client = restart()
    assert [found["sessionId"] for found in client.call("session.list")["sessions"]] == [session.id]
    for number in range(5):
        client.resume(session).send(f"message {number}")
        client = restart()
    assert client.view(session).prompts() == [f"message {number}" for number in range(5)]


@pytest.mark.parametrize("text", [AWKWARD, "😀é" * 350_000], ids=["awkward", "two-megabytes"])
def test_any_text_comes_back_unchanged_after_a_restart(client, model, restart, text):
    session = client.create(tools=[tool("look")], infiniteSessions={"enabled": False})
    model.script(calls("look"), text)
    message = session.send(text)
    session.give(session.next("external_tool.requested"), text)
    session.ended(message)

    session = restart().resume(session)
    session.ask("again")
    request = model.requests[-1]
    texts = [request.texts("user")[0], *request.texts("tool"), request.texts("assistant")[-1]]
    texts += [session.prompts()[0], session.reply_to(message)]
    assert [it == text for it in texts] == [True] * 5


def test_a_copy_of_the_store_carries_history_and_pending_work_elsewhere(runtime, client, launch, model, tmp_path):
    session = client.create(tools=[tool("survey", deferred=True)])
    model.script(calls("survey"))
    message, request = session.send("go"), session.next("external_tool.requested")
    runtime.terminate()
    (tmp_path / "elsewhere").mkdir()
    for file in launch.home.glob("tenuto.db*"):
        shutil.copy(file, tmp_path / "elsewhere")
    shutil.rmtree(launch.home)

    session = launch.tcp(TENUTO_HOME=tmp_path / "elsewhere").connect().resume(session, continuePendingWork=True)
    session.give(request, "surveyed")
    assert session.reply_to(message) == "echo: surveyed"


@pytest.mark.parametrize("what", ["the folder", "the file"])
def test_a_store_deleted_under_a_live_runtime_is_made_again(client, launch, restart, what):
    old = client.create()
    old.ask("before")
    if what == "the folder":
        shutil.rmtree(launch.home)
    else:
        launch.store.unlink()
    with refused("session_not_found"):
        old.send("into the void")
    new = client.create()
    new.ask("after")

    client = restart()
    assert [found["sessionId"] for found in client.call("session.list")["sessions"]] == [new.id]
    assert client.view(new).prompts() == ["after"]


def test_the_state_is_for_its_owner_alone(client, launch):
    client.create().ask("private")
    assert [path for path in [launch.home, *launch.home.iterdir()] if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
