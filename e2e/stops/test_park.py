"""Parking: asked for, by leaving, by idling, and by ending the runtime."""

import pytest

from support import calls, eventually, refused, tool

pytestmark = pytest.mark.both_stores

OPTIONS = {"tools": [tool("pay", asks=True)], "requestPermission": True, "streaming": True}


def awaiting_approval(client, model):
    session = client.create(**OPTIONS)
    model.script(calls("pay"))
    return session, session.send("pay"), session.next("permission.requested")


def approve_and_finish(client, session, message, asked):
    session = client.resume(session, continuePendingWork=True, **OPTIONS)
    assert session.decide(asked)["success"]
    session.give(session.next("external_tool.requested"), "paid")
    assert session.reply_to(message) == "echo: paid"


def test_a_park_keeps_requests_open_and_detaches_every_client(client, other, model):
    session, message, asked = awaiting_approval(client, model)
    queued = session.send("later")
    other.view(session).call("tenuto.park")
    session.next("tenuto.parked")
    status = session.status()
    assert (status["state"], status["queued"]) == ("parked", [queued])
    assert [request["requestId"] for request in session.requests()] == [asked["requestId"]]
    with refused("session_not_found", naming="esume"):
        session.send("not attached")
    approve_and_finish(other, session, message, asked)
    assert session.reply_to(queued) == "echo: later"


def test_a_park_drops_the_model_call_and_a_resume_makes_it_again(client, model):
    session, reply = client.create(streaming=True), model.hold("Half a")
    waiter = session.start("session.sendAndWait", prompt="talk")
    message = session.next("user.message")["messageId"]
    session.next("assistant.message_delta")
    session.call("tenuto.park")
    reply.wait_until_dropped()
    with refused("session_parked"):
        waiter.result()
    assert client.resume(session, continuePendingWork=True).reply_to(message) == "echo: talk"
    assert model.requests[0].body == model.requests[1].body


@pytest.mark.parametrize("leave", ["session.detach", "session.destroy", "disconnect"])
def test_a_session_parks_when_its_last_client_leaves(runtime, client, other, model, leave):
    session, message, asked = awaiting_approval(client, model)
    other.resume(session).call("session.detach")
    assert session.status()["state"] == "waiting"
    if leave == "disconnect":
        client.close()
    else:
        session.call(leave)
    other.view(session).wait_until_parked()
    approve_and_finish(runtime.connect(), session, message, asked)


def test_a_detached_session_finishes_its_run_alone(client, other, model):
    session, reply = client.create(detached=True), model.hold("Done alone.")
    message = session.send("work")
    reply.wait_until_asked()
    session.call("session.detach")
    reply.release()
    assert other.view(session).reply_to(message) == "Done alone."


def test_idle_parking_lets_go_of_a_session_and_its_client_never_notices(launch, model):
    client = launch.tcp("--session-idle-timeout", "1").connect()
    session, message, asked = awaiting_approval(client, model)
    eventually(lambda: client.call("tenuto.sessions.list", state="parked")["sessions"])
    assert session.decide(asked)["success"]
    session.give(session.next("external_tool.requested"), "paid")
    assert session.reply_to(message) == "echo: paid"
    assert session.seen("tenuto.parked") == session.seen("session.resume") == []


def test_a_session_at_work_is_not_idle(launch, model):
    client = launch.tcp("--session-idle-timeout", "1").connect()
    working, reply = client.create(), model.hold("At last.")
    message = working.send("think")
    reply.wait_until_asked()
    client.create()
    eventually(lambda: client.call("tenuto.sessions.list", state="parked")["sessions"])
    reply.release()
    assert (working.reply_to(message), len(model.requests)) == ("At last.", 1)


@pytest.mark.parametrize("ending", ["sigterm", "end of stdin", "runtime.shutdown"])
def test_ending_the_runtime_parks_everything(launch, model, ending):
    runtime, client = launch.stdio()
    waiting = awaiting_approval(client, model)
    thinking, reply = client.create(), model.hold()
    thought = thinking.send("think")
    reply.wait_until_asked()
    if ending == "runtime.shutdown":
        assert client.call("runtime.shutdown") is None
        with refused("shutting_down"):
            client.create()
    elif ending == "sigterm":
        assert runtime.terminate() == 0
    else:
        client.close()
        assert runtime.exit_code() == 0
    reply.wait_until_dropped()

    client = launch.tcp().connect()
    approve_and_finish(client, *waiting)
    assert client.resume(thinking, continuePendingWork=True).reply_to(thought) == "echo: think"


def test_sigterm_tells_tcp_clients_and_exits_cleanly(runtime, client, model):
    session, *_ = awaiting_approval(client, model)
    assert runtime.terminate() == 0
    assert session.next("tenuto.parked") == {}


def test_a_client_that_hangs_up_as_it_attaches_leaves_the_session_parked(runtime, client):
    session = client.create()
    session.call("tenuto.park")
    leaving = runtime.connect()
    leaving.view(session).start("session.resume")
    leaving.close()
    eventually(lambda: session.stored("session.resume"))
    session.wait_until_parked()


def test_a_run_with_headers_of_its_own_is_not_unloaded_for_being_idle(launch, model):
    model.script(calls("pay"))
    client = launch.tcp("--session-idle-timeout", "1").connect()
    session = client.create(tools=[tool("pay", deferred=True)])
    message = session.send("pay", requestHeaders={"X-User": "7"})
    request = session.next("external_tool.requested")
    client.create().wait_until_parked()
    session.give(request, "paid")
    session.ended(message)
    assert model.requests[-1].headers["x-user"] == "7"
