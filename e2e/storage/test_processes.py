"""Several runtimes on one state folder."""

import pytest

from support import calls, eventually, refused, tool

pytestmark = pytest.mark.both_stores

OPTIONS = {"tools": [tool("pay", asks=True), tool("click")], "permissions": "inbox"}


@pytest.fixture
def neighbour(launch, runtime):
    """A client of a second runtime."""
    return launch.tcp().connect(name="neighbour")


def test_a_session_has_one_owner_until_that_one_dies(runtime, client, neighbour):
    session = client.create()
    session.ask("one")
    with refused("session_in_use", naming=session.id):
        neighbour.resume(session)
    session.ask("two")
    runtime.kill()

    session = neighbour.resume(session)
    session.ask("three")
    log = session.log()
    assert session.prompts() == ["one", "two", "three"]
    assert [event["parentId"] for event in log] == [None] + [event["id"] for event in log[:-1]]


def test_a_parked_session_moves_between_runtimes(client, neighbour, model):
    session = client.create()
    for number, owner in enumerate([client, neighbour, client]):
        owner.resume(session).ask(str(number))
        owner.view(session).call("session.detach")
    assert model.requests[-1].texts("user") == ["0", "1", "2"]


def test_a_frozen_owner_is_not_taken_for_dead(runtime, client, neighbour):
    session = client.create()
    runtime.freeze()
    with refused("session_in_use"):
        neighbour.resume(session)
    runtime.thaw()
    assert session.ask("thawed") == "echo: thawed"


def test_a_former_owners_writes_are_fenced_out(client, neighbour, launch):
    session = client.create()
    launch.sql("UPDATE sessions SET owner = NULL")
    successor = neighbour.resume(session)
    with refused("session_in_use"):
        session.send("from the former owner")
    successor.ask("from the owner")
    assert successor.prompts() == ["from the owner"]


def test_runtimes_that_start_together_all_get_to_write(launch):
    clients = [launch.stdio()[1] for _ in range(4)]
    created = [client.start("session.create", sessionId=f"s{number}") for number, client in enumerate(clients)]
    names = [pending.result()["sessionId"] for pending in created]
    for _ in range(5):
        runs = [
            it.start("session.sendAndWait", sessionId=name, prompt="hi")
            for it, name in zip(clients, names, strict=True)
        ]
        assert [run.result()["outcome"] for run in runs] == ["completed"] * 4
    assert sorted(found["sessionId"] for found in clients[0].call("session.list")["sessions"]) == names


def test_another_process_watches_answers_and_waits_through_the_store(client, neighbour, model):
    session = client.create(**OPTIONS)
    remote, poll = neighbour.view(session), neighbour.start("tenuto.watch")
    model.script(calls("pay"))
    message = session.send("pay")
    asked = poll.result()["entries"][0]["request"]
    assert remote.status()["state"] == "waiting"
    assert remote.answer(asked, {"kind": "approve-once"})["success"]
    assert session.decide(asked)["decidedBy"]["name"] == "neighbour"
    assert remote.give(session.next("external_tool.requested"), "paid")["success"]
    assert remote.reply_to(message) == "echo: paid"


@pytest.mark.parametrize(
    ("stop", "word"),
    [
        ("tenuto.cancel", "cancelled"),
        ("tenuto.interrupt", "user_aborted"),
        ("session.abort", "aborted"),
        ("session.suspend", "suspended"),
    ],
)
def test_a_stop_from_another_process_is_stored_when_it_is_acknowledged(client, neighbour, stop, word):
    session = client.create(**OPTIONS)
    pending = session.execute("click", toolCallId="press")
    session.next("external_tool.requested")
    neighbour.call(stop, **({"toolCallId": "press"} if stop == "tenuto.cancel" else {"sessionId": session.id}))
    assert neighbour.view(session).verdicts() == [word]
    assert session.next("external_tool.completed")["stopped"] == word
    with refused(word):
        pending.result()


def test_another_process_can_park_a_session_and_take_it_over(client, neighbour):
    session = client.create()
    with refused("session_in_use"):
        neighbour.view(session).call("session.delete")
    neighbour.view(session).call("tenuto.park")
    session.next("tenuto.parked")
    assert neighbour.resume(session).ask("mine") == "echo: mine"


def test_a_stop_left_for_an_owner_that_dies_is_still_carried_out(runtime, client, neighbour, launch, model):
    session = client.create(**OPTIONS)
    model.script(calls("pay"))
    message = session.send("pay")
    session.next("permission.requested")
    runtime.freeze()
    abort = neighbour.view(session).start("session.abort")
    eventually(lambda: launch.sql("SELECT * FROM relays"))
    runtime.kill()
    assert abort.result() == {"success": True}
    assert neighbour.view(session).outcomes() == {message: "aborted"}


def test_a_message_goes_to_the_owner_unless_it_carries_headers(client, neighbour):
    session = client.create()
    with refused("session_in_use"):
        neighbour.resume(session)
    assert neighbour.view(session).ask("by mail") == "echo: by mail"
    with refused("session_in_use"):
        neighbour.view(session).send("signed", requestHeaders={"X-Key": "secret"})
    assert session.prompts() == ["by mail"]


def test_a_session_that_is_unloaded_for_being_idle_stays_with_its_clients(launch, model):
    model.script(calls("pay"))
    session = (
        launch.tcp("--session-idle-timeout", "1").connect().create(tools=[tool("pay", asks=True)], permissions="inbox")
    )
    session.send("pay")
    request, neighbour = session.next("permission.requested"), launch.tcp().connect()
    session.wait_until_parked()
    with refused("session_in_use"):
        neighbour.resume(session)
    neighbour.view(session).decide(request)
    session.give(session.next("external_tool.requested"), "paid")
    session.next("session.idle")
    session.wait_until_parked()
    session.call("session.detach")
    assert neighbour.resume(session).ask("mine") == "echo: mine"


def test_idle_sessions_that_hold_too_much_are_unloaded_oldest_first(launch, model):
    client, reply = launch.tcp("--session-idle-memory", "1").connect(), model.hold()
    busy, *idle = (client.create() for _ in range(4))
    busy.send("x" * 140_000)
    reply.wait_until_asked()
    model.script(*["Read."] * 3)
    for session in idle:
        session.ask("x" * 140_000)
    idle[0].wait_until_parked()
    assert [it.status()["state"] for it in [busy, *idle]] == ["running", "parked", "idle", "idle"]
    assert idle[0].ask("again") == "echo: again"
    assert len(model.requests[-1].texts("user")) == 2


@pytest.mark.sqlite_only
def test_a_store_deleted_under_two_runtimes_is_made_again(client, neighbour, launch):
    client.create(), neighbour.create()
    launch.store.unlink()
    assert [it.create().ask("hi") for it in [client, neighbour]] == ["echo: hi"] * 2


def test_a_wait_ends_when_another_process_deletes_its_session(client, neighbour):
    session = client.create()
    observing = neighbour.view(session).start("tenuto.observe", observerId="a", after=0)
    neighbour.take(lambda message: message.get("method") == "tenuto.observed")
    session.call("session.delete")
    with refused("session_not_found"):
        observing.result()


def test_a_shutdown_lets_go_of_the_sessions_that_were_unloaded_for_being_idle(launch):
    runtime = launch.tcp("--session-idle-timeout", "1")
    session = runtime.connect().create()
    session.wait_until_parked()
    session.client.call("runtime.shutdown")
    session.next("tenuto.parked")
    assert launch.tcp().connect().resume(session).ask("hi") == "echo: hi"


def test_a_message_left_for_another_runtime_is_withdrawn_when_it_is_cancelled(runtime, client, neighbour, launch):
    session = client.create()
    runtime.freeze()
    sent = neighbour.view(session).start("session.send", prompt="Never mind.")
    eventually(lambda: launch.sql("SELECT id FROM relays"))
    neighbour.notify("$/cancelRequest", id=sent.id)
    eventually(lambda: not launch.sql("SELECT id FROM relays"))
    runtime.thaw()
    session.ask("Only this.")
    assert session.prompts() == ["Only this."]
