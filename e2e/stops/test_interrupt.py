"""`tenuto.interrupt` and its marker."""

import pytest

from support import calls, refused, tool

TOOLS = [
    tool("snapshot", effect="read"),
    tool("release", effect="control"),
    tool("hover", effect="transient"),
    tool("scroll_to", effect="write"),
    tool("click"),
    tool("pay", asks=True),
]


@pytest.fixture
def session(client):
    return client.create(tools=TOOLS, requestPermission=True)


def runs(session, name):
    pending = session.execute(name)
    session.give(session.next("external_tool.requested", toolName=name), "done")
    return pending.result()["resultType"] == "success"


def dispatched(session):
    return [request["toolName"] for request in session.seen("external_tool.requested")]


def test_an_interrupt_cancels_even_a_read(session, other):
    pending = other.resume(session).execute("snapshot")
    request = session.next("external_tool.requested")
    session.call("tenuto.interrupt")
    assert session.next("external_tool.completed")["requestId"] == request["requestId"]
    assert session.give(request, error="cancelled")["success"] is False
    with refused("user_aborted"):
        pending.result()
    assert session.status()["interrupted"]


@pytest.mark.parametrize("name", ["click", "scroll_to", "hover", "pay"])
def test_the_next_gated_call_is_refused_unseen(session, name):
    session.call("tenuto.interrupt")
    with refused("user_aborted", naming="ask the user"):
        session.execute(name).result()
    assert dispatched(session) == session.seen("permission.requested") == []


def test_reads_and_controls_pass_and_leave_the_marker(session):
    session.call("tenuto.interrupt")
    assert all(runs(session, name) for name in ["snapshot", "snapshot", "release"])
    with refused("user_aborted"):
        session.execute("hover").result()
    assert dispatched(session) == ["snapshot", "snapshot", "release"]


def test_the_marker_does_not_expire(session):
    session.call("tenuto.interrupt")
    session.execute("wait", arguments={"duration_ms": 2000}).result()
    with refused("user_aborted"):
        session.execute("click").result()
    assert dispatched(session) == []


def test_two_interrupts_refuse_one_call(session):
    session.call("tenuto.interrupt"), session.call("tenuto.interrupt")
    with refused("user_aborted"):
        session.execute("click").result()
    assert runs(session, "click")


def test_the_marker_refuses_every_write_of_one_reply(session, model):
    reply = model.hold(calls=calls("click", "snapshot", "scroll_to").calls)
    message = session.send("go")
    reply.wait_until_asked()
    session.call("tenuto.interrupt")
    reply.release()
    session.give(session.next("external_tool.requested"), "a page")
    session.reply_to(message)
    assert dispatched(session) == ["snapshot"]
    assert ["ask the user" in result for result in model.requests[-1].texts("tool")] == [True, False, True]
    assert not session.status()["interrupted"]


def test_the_marker_survives_a_kill(session, restart):
    session.call("tenuto.interrupt")
    session = restart().resume(session, tools=TOOLS)
    with refused("user_aborted"):
        session.execute("click").result()
    assert dispatched(session) == []


def test_an_unloaded_session_can_be_interrupted(client, session):
    session.call("tenuto.park")
    session.call("tenuto.interrupt")
    with refused("user_aborted"):
        client.resume(session, tools=TOOLS).execute("click").result()


def test_an_interrupt_ends_all_open_calls_and_keeps_the_run_and_the_queue(session, model):
    model.script(calls("click", "pay"), "What now?")
    message, queued = session.send("go"), session.send("sent before")
    session.next("external_tool.requested")
    asked = session.next("permission.requested")
    session.call("tenuto.interrupt")
    assert session.decide(asked)["reason"] == "user_aborted"
    assert (session.reply_to(message), session.reply_to(queued)) == ("What now?", "echo: sent before")
    assert session.verdicts() == ["user_aborted", "user_aborted"]
    assert session.status()["interrupted"], "a message sent before the interrupt is no answer to it"


def test_only_a_persons_message_clears_the_marker(session):
    session.call("tenuto.interrupt")
    session.ask("carry on", source="agent-planner")
    assert session.status()["interrupted"]
    session.ask("carry on")
    assert runs(session, "click")
