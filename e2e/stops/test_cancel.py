"""Direct calls, and `tenuto.cancel` at each stage of a call."""

import pytest

from support import calls, refused, tool


@pytest.fixture
def host(client):
    return client.create(tools=[tool("click"), tool("pay", asks=True)], requestPermission=True)


@pytest.fixture
def caller(host, other):
    return other.resume(host)


def test_a_direct_call_reaches_the_host_and_not_the_model(host, caller, model):
    pending = caller.execute("click", arguments={"x": 3})
    host.give(host.next("external_tool.requested", arguments={"x": 3}), "clicked")
    assert pending.result() == {"textResultForLlm": "clicked", "resultType": "success"}
    host.ask("hi")
    assert [request.texts("tool") for request in model.requests] == [[]]


def test_a_direct_call_needs_permission_like_any_other(host, caller):
    pending = caller.execute("pay")
    host.decide(host.next("permission.requested"), "reject")
    with refused("rejected"):
        pending.result()
    assert host.seen("external_tool.requested") == []


def test_a_hosts_failure_is_a_result_and_its_exception_an_error(host, caller):
    pending = caller.execute("click")
    host.give(host.next("external_tool.requested"), {"textResultForLlm": "No button.", "resultType": "failure"})
    assert pending.result()["resultType"] == "failure"
    pending = caller.execute("click")
    host.give(host.next("external_tool.requested"), error="boom")
    with refused("failure", naming="boom"):
        pending.result()


def test_the_wait_tool_ends_by_itself_and_has_a_limit(host):
    assert host.execute("wait", arguments={"duration_ms": 20}).result()["resultType"] == "success"
    with refused("invalid_arguments", naming="300000"):
        host.execute("wait", arguments={"duration_ms": 300_001}).result()


def test_another_connection_cancels_a_wait(host, other):
    pending = host.execute("wait", arguments={"duration_ms": 60_000}, toolCallId="nap")
    host.next("tenuto.wait_started")
    assert other.call("tenuto.cancel", toolCallId="nap") == {"cancelled": True}
    with refused("cancelled"):
        pending.result()


@pytest.mark.parametrize("name", ["toolCallId", "callId"])
def test_another_connection_cancels_a_dispatched_call(runtime, host, caller, name):
    pending = caller.execute("click", toolCallId="press")
    request = host.next("external_tool.requested")
    assert runtime.connect().call("tenuto.cancel", toolCallId=request[name]) == {"cancelled": True}
    assert host.next("external_tool.completed")["requestId"] == request["requestId"]
    with refused("cancelled"):
        pending.result()


def test_a_call_cancelled_before_its_dispatch_never_reaches_the_host(host, caller):
    pending = caller.execute("pay", toolCallId="stalled")
    asked = host.next("permission.requested")
    assert caller.call("tenuto.cancel", toolCallId="stalled") == {"cancelled": True}
    with refused("cancelled"):
        pending.result()
    assert host.decide(asked)["reason"] == "cancelled"
    assert host.seen("external_tool.requested") == []


def test_a_cancel_that_races_the_dispatch_leaves_no_call_running(host, caller):
    for number in range(30):
        pending = caller.execute("pay", toolCallId=f"race-{number}")
        answer = {"requestId": host.next("permission.requested")["requestId"], "answer": {"kind": "approve-once"}}
        racers = [
            (host, "tenuto.requests.answer", answer),
            (caller, "tenuto.cancel", {"toolCallId": f"race-{number}"}),
        ]
        for racing in [who.start(method, **params) for who, method, params in racers[:: 1 if number % 2 else -1]]:
            racing.result()
        with refused("cancelled"):
            pending.result()
    requested = [request["requestId"] for request in host.seen("external_tool.requested")]
    heard = [(it["type"], it["data"]["requestId"]) for it in host.live() if it["type"].startswith("external_tool.")]
    assert heard == [(f"external_tool.{step}", it) for it in requested for step in ["requested", "completed"]]


def test_cancelling_an_unknown_or_ended_call_is_no_error(host, other):
    host.execute("wait", arguments={"duration_ms": 0}, toolCallId="over").result()
    for name in ["never-was", "over"]:
        assert other.call("tenuto.cancel", toolCallId=name) == {"cancelled": False}
        assert host.call("tenuto.cancel", toolCallId=name) == {"cancelled": False}


def test_a_second_direct_call_is_busy_and_the_first_can_still_be_cancelled(host, caller):
    first = caller.execute("click", toolCallId="first")
    host.next("external_tool.requested")
    with refused("session_busy"):
        caller.execute("click").result()
    assert len(host.seen("external_tool.requested")) == 1
    assert caller.call("tenuto.cancel", toolCallId="first") == {"cancelled": True}
    with refused("cancelled"):
        first.result()


def test_an_id_that_two_sessions_use_needs_its_session(client):
    sessions = [client.create(tools=[tool("click")]) for _ in range(2)]
    for session in sessions:
        session.execute("click", toolCallId="twin")
        session.next("external_tool.requested")
    with refused("ambiguous_call", naming="sessionId"):
        client.call("tenuto.cancel", toolCallId="twin")
    sessions[0].call("tenuto.cancel", toolCallId="twin")
    assert [session.verdicts() for session in sessions] == [["cancelled"], []]


def test_a_cancel_ends_one_call_and_the_run_goes_on(host, model):
    model.script(calls("click", "click"), "One of two.")
    message, queued = host.send("click twice"), host.send("later")
    first, second = host.next("external_tool.requested"), host.next("external_tool.requested")
    host.call("tenuto.cancel", toolCallId=first["toolCallId"])
    assert host.give(second, "clicked")["success"]
    assert (host.reply_to(message), host.reply_to(queued)) == ("One of two.", "echo: later")
    assert host.verdicts() == ["cancelled", "ok"]


@pytest.mark.parametrize("reasons", [("cancelled", "user_aborted"), ("user_aborted", "cancelled")])
def test_the_first_reason_decides_and_other_sessions_are_untouched(client, host, caller, reasons):
    neighbour = client.create(tools=[tool("click")])
    untouched, pending = neighbour.execute("click"), caller.execute("click", toolCallId="press")
    request = host.next("external_tool.requested")
    stops = {"cancelled": ("tenuto.cancel", {"toolCallId": "press"}), "user_aborted": ("tenuto.interrupt", {})}
    for method, params in map(stops.get, reasons):
        caller.start(method, **params)
    with refused(reasons[0]):
        pending.result()
    assert host.give(request, "done after all")["reason"] == reasons[0]
    assert host.verdicts() == [reasons[0]]
    neighbour.give(neighbour.next("external_tool.requested"), "clicked")
    assert untouched.result()["textResultForLlm"] == "clicked"
    assert not neighbour.status()["interrupted"]


def test_a_direct_calls_deadline_cancels_its_handler(host, caller):
    with refused("timeout"):
        caller.execute("click", timeoutMs=50).result()
    assert host.next("external_tool.completed")["requestId"] == host.next("external_tool.requested")["requestId"]
