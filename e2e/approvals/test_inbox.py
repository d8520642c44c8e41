"""Requests outlive their runtime, and are answered without attaching."""

import pytest

from support import call, calls, tool

pytestmark = pytest.mark.both_stores

TOOLS = [tool("pay", asks=True), tool("look"), tool("survey", deferred=True), tool("sign", asks=True, deferred=True)]
APPROVE = {"kind": "approve-once"}


def parked_on(client, model, *asked, **options):
    session = client.create(tools=TOOLS, permissions="inbox", **options)
    model.script(calls(*asked))
    message = session.send("go")
    assert session.call("tenuto.run.wait", messageId=message)["outcome"] == "waiting"
    session.call("tenuto.park")
    return session, message


def test_an_approval_survives_a_kill_under_its_id(client, model, restart):
    session = client.create(tools=TOOLS, requestPermission=True)
    model.script(calls(call("pay", amount=5)))
    message, asked = session.send("pay"), session.next("permission.requested")

    session = restart().resume(session, tools=TOOLS, requestPermission=True, continuePendingWork=True)
    pending = session.call("session.permissions.pendingRequests")["items"]
    assert pending == [{"requestId": asked["requestId"], "request": asked["permissionRequest"]}]
    assert session.decide(asked)["success"]
    session.give(session.next("external_tool.requested", arguments={"amount": 5}), "paid")
    assert session.reply_to(message) == "echo: paid"
    assert (len(model.requests), len(session.stored("external_tool.requested"))) == (2, 1)
    assert session.seen("permission.requested") == []


def test_each_kind_of_request_is_listed_and_answered_once_while_unloaded(client, model, restart):
    session, message = parked_on(client, model, call("sign", page=2), "survey")
    client = restart()
    session = client.view(session)
    permission, result = client.call("tenuto.requests.list")["requests"]
    assert (permission["kind"], permission["arguments"], result["kind"]) == ("permission", {"page": 2}, "tool")
    assert {(it["sessionId"], it["needsPerson"]) for it in (permission, result)} == {(session.id, True)}

    for request, answer in [(permission, APPROVE), (result, "surveyed")]:
        assert [session.answer(request, answer).get("reason") for _ in range(2)] == [None, "already_answered"]
    (signature,) = session.requests()
    session.answer(signature, "signed")
    session.reply_to(message)
    assert (model.requests[-1].texts("tool"), model.requests[-1].texts("user")) == (["signed", "surveyed"], ["go"])
    session.wait_until_parked()


def test_a_stored_approval_waits_for_a_host_and_for_credentials(client, model, restart):
    session, message = parked_on(client, model, call("pay", amount=500), provider=model.provider(apiKey="old"))
    session.answer(session.requests()[0], APPROVE, arguments={"amount": 5})
    client = restart()
    assert [wait["kind"] for wait in client.view(session).status()["waitingOn"]] == ["host"]
    assert client.view(session).stored("external_tool.requested") == []

    session = client.resume(session, tools=TOOLS, provider=model.provider(apiKey="new"), continuePendingWork=True)
    session.give(session.next("external_tool.requested", arguments={"amount": 5}), "paid")
    session.reply_to(message)
    assert len(session.stored("permission.requested")) == len(session.stored("external_tool.requested")) == 1
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer old", "Bearer new"]


def test_a_session_with_its_own_provider_is_never_woken_onto_the_runtimes(client, model, restart):
    session, message = parked_on(client, model, "survey", provider=model.provider(apiKey="own"))
    client = restart()
    session = client.view(session)
    assert session.answer(session.requests()[0], "surveyed")["success"]
    session.wait_until_parked()
    assert [wait["kind"] for wait in session.status()["waitingOn"]] == ["resume"]
    client.resume(session, provider=model.provider(apiKey="own"), continuePendingWork=True).reply_to(message)
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer own"] * 2


def test_a_finished_sibling_is_not_run_again(client, model, restart):
    session = client.create(tools=TOOLS, permissions="inbox")
    model.script(calls("look", call("pay", amount=1), call("pay", amount=2)))
    message = session.send("go")
    session.give(session.next("external_tool.requested"), "looked")

    session = restart().resume(session, tools=TOOLS, continuePendingWork=True)
    for asked in session.requests():
        session.answer(asked, APPROVE)
        request = session.next("external_tool.requested")
        session.give(request, f"paid {request['arguments']['amount']}")
    session.reply_to(message)
    assert [request.texts("tool") for request in model.requests] == [[], ["looked", "paid 1", "paid 2"]]
    assert len(session.stored("external_tool.requested")) == 3


def test_the_inbox_is_paged_oldest_first(client, model):
    made = [parked_on(client, model, "pay")[0].id for _ in range(5)]
    pages = [client.call("tenuto.requests.list", limit=2)]
    while "cursor" in pages[-1]:
        pages.append(client.call("tenuto.requests.list", limit=2, cursor=pages[-1]["cursor"]))
    listed = [[request["sessionId"] for request in page["requests"]] for page in pages]
    assert listed == [made[:2], made[2:4], made[4:]]


@pytest.mark.parametrize(("stop", "word"), [("session.abort", "aborted"), ("session.suspend", "suspended")])
def test_an_unloaded_session_can_be_stopped(client, model, stop, word):
    session, message = parked_on(client, model, "pay")
    session.call(stop)
    assert (session.outcomes(), session.requests()) == ({message: word}, [])
    session.wait_until_parked()
