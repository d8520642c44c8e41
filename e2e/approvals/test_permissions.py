"""A call that needs permission runs only after a stored approval of its arguments."""

import pytest

from support import call, calls, eventually, refused, tool

AMOUNT = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
TOOLS = [tool("pay", asks=True, parameters=AMOUNT)]
APPROVE = {"kind": "approve-once"}


@pytest.fixture
def ask(client, model):
    """Returns a session, its message and the permission request that the run waits on."""

    def ask(**options):
        session = client.create(tools=TOOLS, requestPermission=True, **options)
        model.script(calls(call("pay", amount=500)))
        return session, session.send("pay"), session.next("permission.requested")

    return ask


@pytest.mark.parametrize(
    ("decision", "verdict", "told"),
    [
        ({"kind": "reject"}, "rejected", None),
        ({"kind": "reject", "feedback": "Too dear."}, "denied", "Too dear."),
        ({"kind": "user-not-available"}, "denied", "Permission denied"),
    ],
)
def test_a_refusal_keeps_the_tool_from_running(ask, decision, verdict, told):
    session, message, asked = ask()
    session.decide(asked, **decision)
    reply = session.reply_to(message)
    assert told in reply if told else reply is None
    assert (session.verdicts(), session.seen("external_tool.requested")) == ([verdict], [])


def test_with_no_approver_the_call_is_denied(client, model):
    session = client.create(tools=TOOLS)
    model.script(calls("pay"))
    assert "Permission denied" in session.ask("pay")
    assert session.seen("external_tool.requested") == []


def test_nonsense_approves_nothing_and_leaves_the_request_open(ask):
    session, _, asked = ask()
    for nonsense in [{"kind": "maybe"}, {}, "yes", True, None, ["approve-once"], {"textResultForLlm": "paid"}]:
        with refused("invalid_params"):
            session.answer(asked, nonsense)
    with refused("invalid_params"):
        session.give(asked, "paid")
    assert session.seen("external_tool.requested") == []
    pending = session.call("session.permissions.pendingRequests")["items"]
    assert pending == [{"requestId": asked["requestId"], "request": asked["permissionRequest"]}]


def test_an_approver_that_disconnects_approves_nothing(client, other, model):
    host = other.create(tools=TOOLS)
    approver = client.resume(host, requestPermission=True)
    model.script(calls("pay"))
    host.send("pay")
    asked = approver.next("permission.requested")
    client.close()
    host.next("tenuto.configured")
    assert [request["requestId"] for request in host.requests()] == [asked["requestId"]]
    assert host.seen("external_tool.requested") == []


def test_the_first_answer_wins_and_a_late_one_is_told_who_decided(ask, other):
    session, message, asked = ask()
    other.view(session).answer(asked, {"kind": "reject"}, by="night shift")
    session.ended(message)
    late = session.decide(asked)
    (decided,) = [event for event in session.log() if event["type"] == "permission.completed"]
    assert (late["success"], late["reason"]) == (False, "already_answered")
    assert (late["decidedBy"]["name"], late["decidedAt"]) == ("night shift", decided["timestamp"])
    assert session.seen("external_tool.requested") == []


def test_of_many_approvals_at_once_one_counts(ask, runtime):
    session, _, asked = ask()
    approvers = [runtime.connect().view(session) for _ in range(8)]
    pending = [it.start("tenuto.requests.answer", requestId=asked["requestId"], answer=APPROVE) for it in approvers]
    assert sum(answer.result()["success"] for answer in pending) == 1
    assert len(session.seen("external_tool.requested")) == 1


def test_an_approval_covers_only_the_call_that_was_shown(ask, model):
    session, _, asked = ask()
    model.script(calls(call("pay", amount=9000)))
    session.decide(asked, "approve-permanently")
    session.give(session.next("external_tool.requested"), "paid")
    assert session.next("permission.requested")["permissionRequest"]["args"] == {"amount": 9000}
    assert len(session.seen("external_tool.requested")) == 1


def test_edited_arguments_run_and_are_stored_beside_the_originals_and_the_model_is_told(ask):
    session, message, asked = ask()
    session.answer(asked, APPROVE, arguments={"amount": 5}, by="treasurer")
    request = session.next("external_tool.requested")
    assert request["arguments"] == {"amount": 5}
    session.give(request, "paid")
    assert '{"amount":5}' in session.reply_to(message)
    (made,) = session.call("tenuto.transcript")["calls"]
    assert (made["arguments"], made["editedArguments"]) == ({"amount": 500}, {"amount": 5})
    assert made["decidedBy"]["name"] == "treasurer"


def test_edited_arguments_are_checked_again(ask):
    session, _, asked = ask()
    with refused("invalid_arguments", naming="amount"):
        session.answer(asked, APPROVE, arguments={"amount": "five"})
    with refused("invalid_params"):
        session.answer(asked, {"kind": "reject"}, arguments={"amount": 5})
    assert session.seen("external_tool.requested") == []
    assert session.decide(asked)["success"]


def test_a_deadline_denies_and_a_late_answer_changes_nothing(ask):
    session, message, asked = ask(permissionTimeoutMs=50)
    assert "Permission denied" in session.reply_to(message)
    log, late = session.log(), session.decide(asked)
    assert (late["success"], late["reason"]) == (False, "timeout")
    assert (session.log(), session.verdicts()) == (log, ["denied"])
    assert session.seen("external_tool.requested") == []


@pytest.mark.parametrize("how", ["park", "kill"])
def test_a_deadline_passes_while_nobody_has_the_session_loaded(ask, restart, how):
    session, message, asked = ask(permissionTimeoutMs=1000)
    if how == "park":
        session.call("tenuto.park")
    else:
        session = restart().view(session)
    eventually(lambda: session.verdicts() == ["denied"])
    assert "Permission denied" in session.reply_to(message)
    assert session.decide(asked)["reason"] == "timeout"
