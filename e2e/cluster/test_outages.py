"""The database goes away, or a connection to it does."""

import pytest
from agent.steps import GATED, bash, runs, started, wait_until_gone

from support import PATIENCE, Postgres, calls, eventually, refused, tool

from .nodes import ALLOW_BASH, once_back


@pytest.fixture
def node(cluster):
    cluster.configure(more=ALLOW_BASH)
    return cluster.node()


@pytest.mark.parametrize("crash", [False, True])
def test_callers_are_told_to_try_again_and_nothing_of_theirs_is_stored(cluster, node, model, crash):
    session, thread = node.connect().create(), node.web.create()
    with cluster.outage(crash):
        for request in [lambda: session.send("Lost."), lambda: thread.send("Lost."), thread.get, node.web.create]:
            with refused("store_unavailable", naming="Try again") as error:
                request()
            assert error.value.data["retryable"] and "inDoubt" not in error.value.data
        response = node.web.request("GET", "/v1/threads")
        assert (response.status, response.headers["Retry-After"]) == (503, "1")
        assert [node.web.request("GET", path).status for path in ["/health", "/ready"]] == [200, 503]

    assert session.reply_to(once_back(lambda: session.send("Back."))) == "echo: Back."
    assert (session.prompts(), thread.texts(), len(model.requests)) == (["Back."], [], 1)


def test_a_reply_that_comes_during_an_outage_is_kept_and_starts_nothing_until_it_is_stored(
    cluster, node, model, launch
):
    reply = model.hold(calls=(bash("echo ran >> runs"),))
    model.script("Done.")
    session = node.connect().create(streaming=True)
    message = session.send("Go.")
    reply.wait_until_asked()
    with cluster.outage():
        reply.release()
        for _ in range(3):
            with refused("store_unavailable"):
                session.send("Are you there?")
        assert runs(launch.folder) == 0

    assert once_back(lambda: session.reply_to(message)) == "Done."
    assert (runs(launch.folder), len(model.requests)) == (1, 2)


def test_a_command_that_ends_during_an_outage_keeps_its_result(cluster, node, model, launch):
    model.script(calls(bash(GATED)), "Done.")
    thread = node.web.create(prompt="Go.")
    processes = started(launch.folder)
    with cluster.outage(crash=True):
        (launch.folder / "go").touch()
        wait_until_gone(processes)

    assert once_back(thread.wait)["finalText"] == "Done."
    assert "finished" in model.requests[-1].texts("tool")[0]


def test_an_outage_longer_than_the_lease_costs_no_node_its_sessions(cluster):
    cluster.configure(lease=5)
    nodes = [cluster.node(), cluster.node()]
    sessions = [node.connect().create() for node in nodes]
    with cluster.outage():
        pass
    cluster.database.sql("UPDATE nodes SET expires = now() - interval '1 hour'")
    for session in sessions:
        assert session.reply_to(once_back(lambda session=session: session.send("Still here."))) == "echo: Still here."
    assert cluster.database.sql("SELECT count(*) FROM nodes WHERE is_live") == [(2,)]


@pytest.mark.parametrize("lost", ["commit", "reply"])
def test_a_commit_with_no_reply_is_resolved_and_not_repeated(node, model, lost):
    session = node.connect().create(tools=[tool("pay")])
    session.ask("First.")
    node.wire.lose(lost, of="Pay now.")
    model.script(calls("pay"), "Paid.")
    message = session.send("Pay now.")
    assert node.wire.has_lost.is_set()

    node.wire.lose(lost, of="external_tool.requested")
    session.give(session.next("external_tool.requested"), "ok")
    assert node.wire.has_lost.is_set()
    assert session.reply_to(message) == "Paid."
    assert (session.prompts(), len(session.seen("external_tool.requested"))) == (["First.", "Pay now."], 1)


@pytest.mark.parametrize("lost", ["commit", "reply"])
def test_a_commit_that_cannot_be_resolved_yet_is_in_doubt_and_ends_up_stored_once(node, lost):
    session = node.connect().create()
    session.ask("First.")
    node.wire.lose(lost, of="In doubt.", stays_down=True)
    with refused("store_unavailable", naming="may or may not") as error:
        session.send("In doubt.", idempotencyKey="once")
    assert error.value.data["inDoubt"]
    node.wire.is_down = False

    again = once_back(lambda: session.call("session.send", prompt="In doubt.", idempotencyKey="once"))
    assert again["alreadyPresent"] and session.reply_to(again["messageId"]) == "echo: In doubt."
    assert [it["content"] for it in session.seen("user.message")] == session.prompts() == ["First.", "In doubt."]


def test_a_commit_that_no_standby_has_is_not_acknowledged(launch):
    settings = {"synchronous_standby_names": "absent", "synchronous_commit": "local"}
    with Postgres(**settings) as server, server.database() as database:
        session = launch.serve(TENUTO_STORE=database.url()).connect().create()
        # From here on, a commit waits for the standby if it has an event, or comes over a new connection.
        wait = "BEGIN SET LOCAL synchronous_commit = on; RETURN NEW; END"
        database.sql(f"CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$ {wait} $$")
        database.sql("CREATE TRIGGER wait BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION wait()")
        database.sql(f"ALTER DATABASE {database.name} SET synchronous_commit = on")
        sending = session.client.start("session.send", sessionId=session.id, prompt="Unreplicated.")
        cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        eventually(lambda: database.sql(cut))
        with refused("store_unavailable", naming="may or may not"):
            sending.result()


def test_a_node_that_starts_while_the_database_is_away_comes_round(cluster):
    with cluster.outage():
        node = cluster.node()
        with refused("store_unavailable"):
            node.web.create()
    assert once_back(lambda: node.web.create(prompt="Hello.", key="first")).wait()["finalText"] == "echo: Hello."


def test_sigterm_ends_a_node_during_an_outage(cluster, node, model):
    reply = model.hold("Late.")
    node.web.create(prompt="Go.")
    assert reply.asked.wait(PATIENCE)
    with cluster.outage():
        reply.release()
        assert node.terminate() == 0
