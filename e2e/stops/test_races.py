"""A stop at each point of a run: nothing starts after it, and nothing runs twice."""

import pytest

from support import Reply, call, tool

OPTIONS = {"tools": [tool("pay", asks=True)], "requestPermission": True, "streaming": True}
POINTS = ["sent", "streaming", "streamed", "asked", "approving", "dispatched", "answering", "answered"]


@pytest.fixture
def session(client):
    return client.create(**OPTIONS)


def run_up_to(point, session, model):
    """At `streamed`, `approving` and `answering`, the step is still under way when this returns."""
    reply = Reply("Paying.", calls=(call("pay"),), held=True)
    model.default = lambda request: "Done." if request.texts("assistant") else reply

    def answer(kind, value):
        return session.start("tenuto.requests.answer", requestId=session.next(kind)["requestId"], answer=value)

    def wait_for(kind):
        while not session.stored(kind):
            session.call("session.eventLog.read", types=[kind], waitMs=10_000)

    message = session.send("pay")
    steps = [
        lambda: session.next("assistant.message_delta"),
        reply.release,
        lambda: wait_for("permission.requested"),
        lambda: answer("permission.requested", {"kind": "approve-once"}),
        lambda: wait_for("external_tool.requested"),
        lambda: answer("external_tool.requested", "paid"),
        lambda: wait_for("tool.execution_complete"),
    ]
    for step in steps[: POINTS.index(point)]:
        step()
    return message, reply


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("stop", ["session.suspend", "session.abort"])
def test_nothing_starts_after_a_stop(client, session, model, stop, point):
    message, reply = run_up_to(point, session, model)
    session.call(stop)
    stopped_at = session.call("session.eventLog.tail")["cursor"]
    assert message in session.outcomes()
    reply.release()

    model.default = lambda request: "Done."
    client.resume(session, continuePendingWork=True, **OPTIONS).ask("again")
    assert [event["type"] for event in session.log(stopped_at)] == [
        *["session.resume", "user.message", "assistant.turn_start"],
        *["assistant.message", "assistant.turn_end", "tenuto.run_ended"],
    ]
    assert len(session.seen("external_tool.requested")) == len(session.seen("external_tool.completed")) <= 1


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("how", ["park", "kill"])
def test_a_run_cut_off_anywhere_goes_on_and_pays_once(client, session, model, restart, how, point):
    message, reply = run_up_to(point, session, model)
    if how == "park":
        session.call("tenuto.park")
    else:
        client = restart()
    reply.release()

    session = client.resume(session, continuePendingWork=True, **OPTIONS)
    while (report := session.call("tenuto.run.wait", messageId=message, timeoutMs=20))["outcome"] != "completed":
        assert report["outcome"] in ("waiting", "timeout")
        for request in session.requests():
            session.answer(request, {"kind": "approve-once"} if request["kind"] == "permission" else "paid")
    assert (len(session.stored("external_tool.requested")), session.verdicts()) == (1, ["ok"])
    assert (report["finalText"], session.prompts()) == ("Done.", ["pay"])
