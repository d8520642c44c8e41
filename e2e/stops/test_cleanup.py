"""The window in which a host that opted in undoes a stopped call."""

import pytest

from support import calls, refused, tool


@pytest.fixture
def host(client):
    return client.create(tools=[tool("click")], cleanupWindow=True)


@pytest.fixture
def stopped(host, other):
    """A cancelled direct call, and the request that its host has yet to answer."""
    pending = other.resume(host).execute("click", toolCallId="press")
    request = host.next("external_tool.requested")
    host.call("tenuto.cancel", toolCallId="press")
    return pending, request


def verdict(pending):
    with refused("cancelled") as error:
        pending.result()
    return error.value.data


def test_the_session_is_busy_until_the_host_has_cleaned_up(host, stopped):
    pending, request = stopped
    too_early = host.execute("click")
    assert host.give(request, error="cancelled")["success"] is False
    with refused("session_busy"):
        too_early.result()
    assert verdict(pending)["cleanup"] == "done"
    assert host.execute("wait", arguments={"duration_ms": 0}).result()["resultType"] == "success"


def test_a_failed_cleanup_is_reported_to_the_caller_and_the_model(host, stopped, model):
    pending, request = stopped
    host.give(request, error="the undo failed")
    assert verdict(pending) == {"code": "cancelled", "cleanup": "failed", "cleanupError": "the undo failed"}
    host.ask("hi")
    assert "clean-up" in model.requests[0].texts("user")[0]


def test_a_silent_host_runs_out_of_time(host, stopped):
    assert verdict(stopped[0])["cleanup"] == "timeout"
    assert [ended["outcome"] for ended in host.stored("tenuto.cleanup_ended")] == ["timeout"]
    assert host.execute("wait", arguments={"duration_ms": 0}).result()["resultType"] == "success"


def test_a_host_that_leaves_has_not_confirmed(client, stopped):
    client.close()
    assert verdict(stopped[0])["cleanup"] == "unconfirmed"


@pytest.mark.parametrize("stop", ["tenuto.interrupt", "session.abort", "session.suspend"])
def test_no_stop_waits_for_the_window(host, stopped, stop):
    host.call(stop)
    host.give(stopped[1], "undone")
    assert verdict(stopped[0])["cleanup"] == "done"


def test_the_next_turn_starts_only_after_the_cleanup(host, model):
    model.script(calls("click"))
    message = host.send("click")
    request = host.next("external_tool.requested")
    host.call("tenuto.cancel", toolCallId=request["toolCallId"])
    assert "cleanup" in [wait["kind"] for wait in host.status()["waitingOn"]]
    host.give(request, error="cancelled")
    host.reply_to(message)
    steps = [event["type"] for event in host.log() if event["type"] in ("assistant.turn_start", "tenuto.cleanup_ended")]
    assert steps == ["assistant.turn_start", "tenuto.cleanup_ended", "assistant.turn_start"]
