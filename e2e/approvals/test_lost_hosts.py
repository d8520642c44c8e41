"""A dispatched call whose host has gone. Nothing runs twice by itself."""

import pytest

from support import call, calls, eventually, tool

pytestmark = pytest.mark.both_stores

TOOLS = [tool("send_mail")]


def dispatched(client, model, tools=TOOLS):
    session = client.create(tools=tools)
    model.script(calls(call("send_mail", to="ops")))
    return session, session.send("write to ops"), session.next("external_tool.requested")


@pytest.fixture(params=["client dies", "runtime dies"])
def lose_host(request, runtime, client, restart):
    """Takes the host away, and returns a new client."""

    def lose_host(session):
        if request.param == "runtime dies":
            return restart()
        client.close()
        successor = runtime.connect()
        successor.view(session).wait_until_parked()
        return successor

    return lose_host


def test_with_pending_work_the_old_request_is_answerable_and_not_sent_again(client, model, lose_host):
    session, message, request = dispatched(client, model)
    session = lose_host(session).resume(session, tools=TOOLS, continuePendingWork=True)
    (wait,) = session.status()["waitingOn"]
    assert (wait["requestId"], wait["hostLost"]) == (request["requestId"], True)
    assert session.give(request, "sent")["success"]
    assert session.reply_to(message) == "echo: sent"
    assert (model.requests[-1].texts("user"), session.seen("external_tool.requested")) == (["write to ops"], [])


def test_without_it_the_outcome_is_unknown_and_new_turns_work(client, model, lose_host):
    session, message, request = dispatched(client, model)
    session = lose_host(session).resume(session, tools=TOOLS)
    assert session.give(request, "sent")["reason"] == "outcome_unknown"
    assert session.ask("well?") == "echo: well?"
    (told,) = model.requests[-1].texts("tool")
    assert "outcome is unknown" in told
    assert (session.verdicts(), session.outcomes()[message]) == (["outcome_unknown"], "aborted")
    assert session.seen("external_tool.requested") == []


def test_a_call_that_was_never_dispatched_ends_as_not_started(client, model, lose_host):
    session = client.create(tools=[tool("pay", asks=True)], requestPermission=True)
    model.script(calls("pay"))
    session.send("pay")
    asked = session.next("permission.requested")
    session = lose_host(session).resume(session)
    assert session.decide(asked)["reason"] == "not_started"
    session.ask("well?")
    assert "not started" in model.requests[-1].texts("tool")[0]


@pytest.mark.parametrize("safety", [{"idempotent": True}, {"effect": "read"}])
def test_a_tool_that_is_safe_to_repeat_is_dispatched_again_under_its_ids(client, model, lose_host, safety):
    tools = [tool("send_mail", **safety)]
    session, message, first = dispatched(client, model, tools)
    session = lose_host(session).resume(session, tools=tools, continuePendingWork=True)
    second = session.next("external_tool.requested")
    assert (second["callId"], second["requestId"], second["attempt"]) == (first["callId"], first["requestId"], 2)
    session.give(second, "sent")
    assert session.reply_to(message) == "echo: sent"


def test_declaring_a_tool_safe_afterwards_does_not_repeat_its_call(client, model, restart):
    session, *_ = dispatched(client, model)
    session = restart().resume(session, tools=[tool("send_mail", idempotent=True)], continuePendingWork=True)
    assert session.seen("external_tool.requested") == []


def test_a_client_that_attaches_during_a_call_never_gets_it_and_can_give_it_up(client, other, model):
    session, message, request = dispatched(client, model)
    session = other.resume(session, tools=TOOLS)
    assert session.status()["waitingOn"][0]["hostLost"] is False
    client.close()
    eventually(lambda: session.status()["waitingOn"][0]["hostLost"])
    assert session.call("tenuto.cancel", toolCallId=request["toolCallId"]) == {"cancelled": True}
    assert "outcome is unknown" in session.reply_to(message)
    assert (session.verdicts(), session.seen("external_tool.requested")) == (["outcome_unknown"], [])


def test_a_lost_call_ends_at_its_deadline(client, model, restart):
    session, message, _ = dispatched(client, model, [tool("send_mail", timeoutMs=2000)])
    session = restart().view(session)
    session.reply_to(message)
    assert session.verdicts() == ["outcome_unknown"]


def test_the_approver_of_a_second_try_is_shown_the_first(client, model, restart):
    session, _, first = dispatched(client, model)
    session = restart().resume(session, tools=[tool("send_mail", asks=True)], requestPermission=True)
    model.script(calls(call("send_mail", to="ops")))
    session.send("try again")
    earlier = session.next("permission.requested")["permissionRequest"]["earlierCall"]
    assert (earlier["callId"], earlier["arguments"]) == (first["callId"], {"to": "ops"})
    assert session.requests()[0]["earlierCall"] == earlier


def test_a_built_in_call_that_a_crash_cut_off_ends_at_once(client, restart):
    session = client.create()
    session.execute("wait", arguments={"duration_ms": 300_000})
    session.next("tenuto.wait_started")
    assert restart().resume(session, continuePendingWork=True).verdicts() == ["outcome_unknown"]


def test_only_the_host_and_clients_without_the_tool_see_a_request(runtime, client, other, model):
    earlier = client.create(tools=TOOLS)
    host, onlooker = other.resume(earlier, tools=TOOLS), runtime.connect().resume(earlier)
    model.script(calls("send_mail"))
    onlooker.send("write")
    request = host.next("external_tool.requested")
    assert (earlier.seen("external_tool.requested"), onlooker.seen("external_tool.requested")) == ([], [request])


@pytest.mark.parametrize("leave", ["tenuto.park", "session.detach"])
def test_a_host_that_left_is_lost_even_if_its_connection_comes_back(client, model, leave):
    model.script(calls("pay"))
    session = client.create(tools=[tool("pay")])
    session.send("pay")
    request = session.next("external_tool.requested")
    client.resume(session, tools=[tool("pay")])
    assert session.status()["waitingOn"][0]["hostLost"] is False
    session.call(leave)
    client.resume(session, tools=[tool("pay")], continuePendingWork=True)
    assert session.status()["waitingOn"][0]["hostLost"] is True
    session.call("tenuto.cancel", toolCallId=request["callId"])
    assert session.verdicts() == ["outcome_unknown"]
