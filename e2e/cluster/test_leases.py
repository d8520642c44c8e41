"""One writer across nodes: takeover, handover and fencing."""

import datetime

from agent.steps import ALLOW_ALL, APPROVE, GATED, bash, runs, started, wait_until_gone

from support import calls, eventually, refused, tool

from .nodes import ALLOW_BASH, once_back

LEASE = 2


def test_an_approval_raised_on_a_killed_node_is_answered_and_finished_on_another(cluster, model, launch):
    cluster.configure(LEASE)
    first, second = cluster.node(), cluster.node()
    # Its client keeps the session loaded, so the dead node owns it.
    session = first.connect().create(detached=True, permissions="inbox")
    model.script(calls(bash("echo ran >> runs")), "Done.")
    message = session.send("Go.")
    request = session.next("permission.requested")
    first.kill()

    thread = second.web.thread(session.id)
    assert thread.answer(request, APPROVE)["success"]
    assert thread.wait(message, untilEnded="true")["finalText"] == "Done."
    assert runs(launch.folder) == 1


def test_a_lease_is_not_ended_before_it_has_run_out_by_the_databases_clock(cluster, model):
    cluster.configure(LEASE)
    first, reply = cluster.node(), model.hold()
    thread = first.web.create(prompt="Think.")
    reply.wait_until_asked()
    second = cluster.node()
    first.kill()

    assert second.web.thread(thread.id).wait(thread.created["messageId"])["finalText"] == "echo: Think."
    [(expired,)] = cluster.database.sql("SELECT expires FROM nodes WHERE name = ?", first.name)
    [answer] = [it for it in second.connect().view(thread).log() if it["type"] == "assistant.message"]
    assert datetime.datetime.fromisoformat(answer["timestamp"]) > expired


def test_sigterm_hands_work_and_idle_sessions_over_without_waiting_for_the_lease(cluster, model):
    cluster.configure(lease=600)
    first, reply = cluster.node(), model.hold()
    thread, idle = first.web.create(prompt="Think."), first.connect().create()
    reply.wait_until_asked()
    second = cluster.node()
    with refused("session_in_use"):
        second.connect().resume(idle)
    assert first.terminate() == 0

    assert second.web.thread(thread.id).wait(thread.created["messageId"])["finalText"] == "echo: Think."
    assert second.connect().resume(idle).ask("mine") == "echo: mine"


def test_a_frozen_owner_neither_stores_nor_dispatches_when_it_thaws(cluster, model, launch):
    cluster.configure(LEASE, ALLOW_BASH)
    first, stale = cluster.node(), model.hold(calls=(bash("echo ran >> runs"),))
    thread = first.web.create(prompt="Think.")
    stale.wait_until_asked()
    second = cluster.node().connect().view(thread)
    with cluster.frozen(first):
        stale.release()
        assert second.reply_to(thread.created["messageId"]) == "echo: Think."

    assert once_back(lambda: thread.wait(thread.send("Again.", key="again")))["finalText"] == "echo: Again."
    assert "lease has lapsed" in first.stderr()
    assert (runs(launch.folder), second.stored("tool.execution_start")) == (0, [])


def test_a_node_that_lost_its_lease_ends_its_commands_and_hangs_up_on_its_hosts(cluster, model, launch):
    cluster.configure(LEASE)
    first, second = cluster.node(), cluster.node()
    host, onlooker = first.connect(), first.connect()
    session = host.create(detached=True, permissionRules=ALLOW_ALL, tools=[tool("pay")])
    model.script(calls(bash(GATED)), "Noted.")
    message = session.send("Go.")
    processes = started(launch.folder)
    with cluster.frozen(first):
        assert second.connect().view(session).reply_to(message) == "Noted."

    host.wait_until_ended()
    wait_until_gone(processes)
    assert (onlooker.view(session).verdicts(), runs(launch.folder)) == (["outcome_unknown"], 1)


def test_a_node_that_froze_in_the_middle_of_a_transaction_holds_nobody_up(cluster, model):
    cluster.configure(LEASE)
    first, second = cluster.node(), cluster.node()
    session = first.connect().create(detached=True)
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    with cluster.server.connect(cluster.database.name) as blocker:
        blocker.execute("BEGIN; LOCK TABLE events")
        session.start("session.send", prompt="Never stored.")
        eventually(lambda: cluster.database.sql(waiting))
        with cluster.frozen(first, then=blocker.close):
            assert second.connect().resume(session).ask("Mine.") == "echo: Mine."
    assert second.connect().view(session).prompts() == ["Mine."]
