"""A run that needs no person and cannot go on is listed, and one host takes it up."""

import json

import pytest
from ops.scraping import scrape

from support import calls, eventually, refused, tool

pytestmark = pytest.mark.both_stores

REFUND = [tool("refund", asks=True)]
APPROVE = {"kind": "approve-once"}


def stalls(client, **params):
    return client.call("tenuto.stalls.list", **params)["stalls"]


def needs(client):
    return {stall["sessionId"]: stall["needs"] for stall in stalls(client)}


def fed(client):
    entries = client.call("tenuto.watch", waitMs=0)["entries"]
    return [entry["stall"] for entry in entries if entry["kind"] == "run_stalled"]


def test_an_approval_whose_host_has_gone_says_so_everywhere(launch, model):
    server = launch.serve()
    worker, manager = server.connect(), server.connect()
    session = worker.create(tools=REFUND, permissions="inbox", labels={"app": "refunds"})
    model.script(calls("refund"), "Refunded.")
    message, request = session.send("Refund."), session.next("permission.requested")
    session.call("session.detach")
    assert stalls(manager) == fed(manager) == []

    answered = manager.view(session).answer(request, APPROVE)
    stall = answered["stall"]
    assert answered["success"]
    assert stall == {
        "sessionId": session.id,
        "needs": "host",
        "tools": ["refund"],
        "messageId": message,
        "since": stall["since"],
        "labels": {"app": "refunds"},
    }
    report = manager.view(session).call("tenuto.run.wait", messageId=message)
    assert (report["outcome"], report["stall"]) == ("waiting", stall)
    assert stalls(manager) == fed(manager) == server.web.get("/v1/stalls")["stalls"] == [stall]
    assert [scrape(server.web)["tenuto_stalls", need] for need in ["host", "provider"]] == [1, 0]
    assert json.loads(launch.run("stalls", "--json", "--label", "app=refunds").stdout) == stall
    assert "resumes it with refund" in launch.run("stalls").stdout
    eventually(lambda: "no client hosts refund" in server.stderr())

    worker.resume(session, tools=REFUND, ifStalled=True)
    assert stalls(manager) == []
    session.give(session.next("external_tool.requested"), "done")
    assert session.reply_to(message) == "Refunded."
    assert fed(manager) == [stall]


def test_a_killed_runtimes_stalls_are_listed_and_fed(launch, client, model, restart):
    sessions = {
        "host": client.create(tools=[tool("pay")]),
        "provider": client.create(provider=model.provider()),
        "resume": client.create(),
    }
    model.script(calls("pay"))
    sessions["host"].send("Pay.")
    sessions["host"].next("external_tool.requested")
    for name in ["provider", "resume"]:
        reply = model.hold()
        sessions[name].send("Think.")
        reply.wait_until_asked()
    asking = client.create(tools=REFUND, permissions="inbox")
    model.script(calls("refund"))
    asking.send("Refund.")
    asking.next("permission.requested")
    client.create().ask("Finish.")
    assert stalls(client) == []

    launch.skips_leases = False
    launch.runtimes[-1].after_kill = launch.database and (lambda: launch.sql("UPDATE nodes SET expires = now()"))
    client = restart()
    client.create()
    assert eventually(lambda: needs(client)) == {session.id: name for name, session in sessions.items()}
    assert fed(client) == stalls(client)
    eventually(lambda: "left 2 runs that lack a host or a provider" in launch.runtimes[-1].stderr())


def test_one_of_two_hosts_gets_a_stall(runtime, client, other, model):
    session, reply = client.create(), model.hold()
    with refused("not_stalled"):
        other.resume(session, ifStalled=True)
    message = session.send("Think.")
    reply.wait_until_asked()
    session.call("tenuto.park")

    reply = model.hold("Done.")
    other.resume(session, ifStalled=True)
    with refused("not_stalled"):
        client.resume(session, ifStalled=True)
    reply.release()
    assert session.reply_to(message) == "Done."


def test_a_lost_call_is_given_up_by_the_next_host_and_not_repeated(runtime, client, other, model):
    session = client.create(tools=[tool("pay")])
    model.script(calls("pay"), "It may have been paid.")
    message = session.send("Pay.")
    session.next("external_tool.requested")
    session.call("session.detach")

    taken = other.resume(session, tools=[tool("pay")], ifStalled=True)
    assert stalls(other) == []
    assert taken.reply_to(message) == "It may have been paid."
    assert taken.verdicts() == ["outcome_unknown"]
    assert len(taken.stored("external_tool.requested")) == 1


def test_a_lost_call_is_a_stall_though_another_client_offers_its_tool(client, other, model):
    session = client.create(tools=[tool("pay")])
    model.script(calls("pay"))
    session.send("Pay.")
    session.next("external_tool.requested")
    other.resume(session, tools=[tool("pay")])
    assert stalls(other) == []
    session.call("session.detach")
    assert [stall["tools"] for stall in stalls(other)] == [["pay"]]


def test_the_last_server_to_leave_feeds_the_threads_that_it_parks(launch, model):
    server, reply = launch.serve(), model.hold()
    thread = server.web.create(prompt="Think.")
    reply.wait_until_asked()
    server.terminate()
    assert [stall["sessionId"] for stall in fed(launch.tcp().connect())] == [thread.id]


def test_the_lost_host_may_still_bring_the_result(client, other, model):
    session = client.create(tools=[tool("pay")])
    model.script(calls("pay"), "Paid.")
    message, request = session.send("Pay."), session.next("external_tool.requested")
    session.call("session.detach")
    other.resume(session, tools=[tool("pay")], ifStalled=True)
    assert session.give(request, "paid")["success"]
    assert session.reply_to(message) == "Paid."
    assert session.verdicts() == ["ok"]


def test_a_held_queue_is_listed_and_left_to_whoever_held_it(client, other, model):
    session, reply = client.create(), model.hold()
    session.send("First.")
    reply.wait_until_asked()
    queued = session.send("Second.")
    session.call("session.suspend")
    [stall] = stalls(client)
    assert (stall["needs"], stall["held"], stall["messageId"]) == ("resume", True, queued)
    with refused("not_stalled"):
        other.resume(session, ifStalled=True)
    session.ask("Third.")
    assert stalls(client) == []


def test_a_stall_keeps_its_age_and_ends_with_its_run_or_its_session(client, model):
    sessions = [client.create(labels={"app": "a", "n": str(number)}) for number in range(3)]
    for session in sessions:
        reply = model.hold()
        session.send("Think.")
        reply.wait_until_asked()
        session.call("tenuto.park")
    listed = stalls(client)
    sessions[0].call("tenuto.park")
    first = client.call("tenuto.stalls.list", limit=2, labels={"app": "a"})
    assert first["stalls"] + stalls(client, cursor=first["cursor"]) == listed == fed(client)
    assert stalls(client, labels={"app": "a", "n": "1"}) == [listed[1]]
    assert stalls(client, labels={"app": "b"}) == []

    sessions[0].call("session.abort")
    sessions[1].call("session.delete")
    assert stalls(client) == [listed[2]]


def test_a_thread_is_a_stall_only_while_no_server_could_carry_it_on(launch, runtime, client, model):
    reply = model.hold()
    thread = client.call("tenuto.threads.create", title="Think", prompt="Think.")
    reply.wait_until_asked()
    runtime.terminate()
    client = launch.tcp().connect()
    assert needs(client) == {thread["id"]: "resume"}
    assert (
        launch.serve().web.thread(thread["id"]).wait(thread["messageId"], untilEnded="true")["outcome"] == "completed"
    )
    assert needs(client) == {}
