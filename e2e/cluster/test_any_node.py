"""A request reaches a session's owner, whichever node it comes to."""

import pytest
from agent.steps import APPROVE, bash

from support import calls, eventually, refused
from support.team import CONFIG


@pytest.fixture
def nodes(cluster):
    return [cluster.node(), cluster.node()]


@pytest.fixture
def busy(nodes, model):
    """A thread that the first node is at work on, as the second sees it, and the reply that it waits for."""
    reply = model.hold("At last.")
    thread = nodes[0].web.create(prompt="Think.")
    reply.wait_until_asked()
    return type(thread)(nodes[1].web, thread.created), reply


def test_sends_waits_and_both_streams(busy, nodes):
    thread, reply = busy
    with thread.events() as events, nodes[1].web.stream("/v1/events") as feed:
        queued = thread.send("Next.")
        reply.release()
        assert thread.wait(queued)["finalText"] == "echo: Next."
        assert [feed.until("run_ended")[-1]["finalText"] for _ in range(2)] == ["At last.", "echo: Next."]
        seen = events.until("tenuto.run_ended") + events.until("tenuto.run_ended")
    assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))


@pytest.mark.parametrize(("stop", "outcome"), [("abort", "aborted"), ("suspend", "suspended")])
def test_a_stop_reaches_the_owners_model_call(busy, stop, outcome):
    thread, reply = busy
    thread.post(f"/{stop}")
    assert thread.wait(timeoutMs=0)["outcome"] == outcome
    reply.wait_until_dropped()


def test_a_running_thread_is_deleted(busy):
    thread, reply = busy
    assert thread.web.request("DELETE", thread.path).result() == {"success": True}
    reply.wait_until_dropped()
    with refused("session_not_found"):
        thread.get()


def test_a_session_that_is_loaded_elsewhere_is_compacted(nodes):
    session = nodes[0].connect().create(detached=True)
    session.ask("One."), session.ask("Two.")
    assert nodes[1].web.thread(session.id).post("/compact")["success"]
    assert len(session.stored("session.compaction_complete")) == 1


def test_a_compaction_whose_owner_dies_is_not_asked_for_again(cluster, model):
    cluster.configure(lease=2)
    first, second = cluster.node(), cluster.node()
    session = first.connect().create(detached=True)
    session.ask("One."), session.ask("Two.")
    summary = model.hold()
    compacting = second.connect().start("session.history.compact", sessionId=session.id)
    summary.wait_until_asked()
    first.kill()
    with refused("outcome_unknown", naming="may have done this"):
        compacting.result()
    assert len(model.requests) == 3


def test_of_two_answers_at_two_nodes_the_first_wins(nodes, model):
    model.script(calls(bash("true")))
    thread = nodes[0].web.create(prompt="Go.")
    [request] = thread.wait()["requests"]
    views = [node.connect().view(thread) for node in nodes]
    answers = [it.start("tenuto.requests.answer", requestId=request["requestId"], answer=APPROVE) for it in views]
    assert sorted(answer.result()["success"] for answer in answers) == [False, True]


def test_mail_from_every_node_arrives_once_and_in_order(cluster, launch, model):
    for name in ["zeta", "beta"]:
        (launch.folder / name).mkdir()
    cluster.configure(more=CONFIG)
    nodes, texts = [cluster.node() for _ in range(3)], [f"Mail {number}." for number in range(12)]
    for number, text in enumerate(texts):
        nodes[number % 3].web.post("/v1/seats/zeta/lead/mail", message=text)
    eventually(lambda: len(model.requests) == len(texts))
    assert [text in heard for text, heard in zip(texts, model.requests[-1].texts("user"), strict=True)] == [True] * 12


def test_nothing_is_missed_when_the_hints_are(busy, cluster):
    thread, reply = busy
    with thread.events() as events:
        events.until("user.message")
        cluster.database.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'SELECT pg_notify%'"
        )
        reply.release()
        assert events.until("tenuto.run_ended")[-1]["data"]["outcome"] == "completed"
