"""A summary takes the place of the start of the context. The mock model refuses a call parted from its result."""

import json
from pathlib import Path

import pytest

from support import Reply, call, calls, refused, tool

pytestmark = pytest.mark.both_stores

TOO_LONG = "This model's maximum context length is exceeded."


def with_window(client, model, **options):
    return client.create(provider=model.provider(maxPromptTokens=10_000), **options)


def summarising(otherwise):
    return lambda request: "The summary." if request.is_for_summary else otherwise(request)


def limited_to(size, otherwise):
    """A model that gives no window, and refuses a request of more than `size` bytes."""
    return lambda request: (
        Reply(TOO_LONG, status=400) if len(json.dumps(request.messages)) > size else otherwise(request)
    )


def test_on_request_a_summary_takes_the_place_of_the_context_and_the_log_keeps_all(client, model, restart):
    session = client.create()
    session.ask("Port the parser. Never touch main."), session.ask("second")
    model.script("The summary.")
    done = session.call("session.history.compact", customInstructions="Keep file names.")
    assert (done["success"], done["messagesRemoved"], done["summaryContent"]) == (True, 4, "The summary.")
    assert model.requests[-1].texts("user")[-1].endswith("Keep file names.")
    assert len(session.seen("assistant.message")) == len(session.seen("session.idle")) == 2
    session = restart().resume(session)
    session.ask("third")
    summary, third = model.requests[-1].texts("user")
    assert "Port the parser." in summary and summary.endswith("The summary.") and "second" not in summary
    assert session.prompts()[1:] == ["second", third]


def test_an_empty_context_needs_no_model(client, model):
    assert client.create().call("session.history.compact") == {
        "success": True,
        "messagesRemoved": 0,
        "tokensRemoved": 0,
    }
    assert model.requests == []


def test_past_the_threshold_the_summary_is_written_while_the_session_goes_on(client, model):
    session, summary = with_window(client, model), Reply("The summary.", held=True)
    model.script(Reply("a", tokens=7_990), Reply("b", tokens=8_000))
    model.default = lambda request: summary if request.is_for_summary else "c"
    session.ask("1"), session.ask("2")
    assert session.stored("session.compaction_start") == []
    session.ask("3"), session.ask("4")
    assert [wait["kind"] for wait in session.status()["waitingOn"]] == ["compaction"]
    summary.release()
    assert session.next("session.compaction_complete")["messagesRemoved"] == 4
    session.ask("5")
    assert [message["content"] for message in model.requests[-1].messages[2:]] == ["3", "c", "4", "c", "5"]


@pytest.mark.parametrize("trigger", ["threshold", "manual"])
def test_a_message_that_a_kill_leaves_unanswered_is_still_there_whole(client, model, restart, trigger):
    session, reply = with_window(client, model), Reply(held=True)
    model.script(Reply("a", tokens=8_000 if trigger == "threshold" else 10))
    session.ask("first")
    model.default = summarising(lambda _: reply)
    message = session.send("second")
    reply.wait_until_asked()
    if trigger == "manual":
        session.call("session.history.compact")
    assert session.next("session.compaction_complete")["success"]
    model.default = summarising(lambda _: "Done.")
    resumed = restart().resume(session, continuePendingWork=True, provider=model.provider())
    assert resumed.reply_to(message) == "Done."
    assert model.requests[-1].texts("user")[1:] == ["second"]


def test_in_a_full_context_the_turn_waits_and_its_message_is_read_whole(client, model):
    session = with_window(client, model)
    model.script(Reply("a", tokens=9_500), "The summary.")
    session.ask("first")
    assert session.ask("second") == "echo: second"
    assert model.requests[1].is_for_summary and model.requests[2].texts("user")[-1] == "second"
    assert len(model.requests[2].messages) == 3


def test_a_low_blocking_threshold_holds_the_turns_after_the_one_that_starts_the_summary(client, model):
    session = with_window(client, model, infiniteSessions={"bufferExhaustionThreshold": 0.1})
    summary = Reply("The summary.", held=True)
    model.default = lambda request: summary if request.is_for_summary else Reply("ok", tokens=2_000)
    session.ask("1"), session.ask("2")
    third = session.send("3")
    assert session.call("tenuto.run.wait", messageId=third, timeoutMs=0)["outcome"] == "timeout"
    summary.release()
    session.reply_to(third)
    assert model.requests[-1].texts("user")[0].endswith("The summary.")


def test_it_can_be_turned_off(client, model):
    session = with_window(client, model, infiniteSessions={"enabled": False})
    model.script(Reply("a", tokens=9_999), Reply(TOO_LONG, status=400))
    session.ask("first")
    assert session.ended(session.send("second"))["error"]["code"] == "model_context_overflow"
    assert len(model.requests) == 2


def test_a_history_far_over_the_limit_is_summarised_in_parts(client, model):
    session, echo = client.create(), model.default
    model.default = lambda _: "ok"
    for number in range(20):
        session.ask(f"fact-{number} " + "x" * 1000)
    model.default, start = limited_to(8_000, summarising(echo)), len(model.requests)
    assert session.ask("last") == "echo: last"
    read = "".join(
        text for it in model.requests[start:] if len(json.dumps(it.messages)) <= 8_000 for text in it.texts("user")
    )
    assert all(f"fact-{number} " in read for number in range(20))
    assert {start["trigger"] for start in session.stored("session.compaction_start")} == {"context_limit_retry"}
    assert session.stored("session.error") == []


def test_a_reply_that_fills_the_window_is_asked_for_again_after_a_summary(client, model):
    session = client.create()
    session.ask("first")
    model.script(Reply("Half a", finish_reason="model_context_window_exceeded"), "The summary.", "The whole reply.")
    assert session.ask("second") == "The whole reply."
    assert [start["trigger"] for start in session.stored("session.compaction_start")] == ["context_limit_retry"]


def test_a_result_larger_than_the_context_is_cut_and_the_cut_declared(client, model):
    session = client.create(tools=[tool("read")])
    model.script(calls("read"))
    model.default = limited_to(8_000, summarising(lambda _: "Done."))
    message = session.send("Read it.")
    session.give(session.next("external_tool.requested"), "é" * 50_000)
    assert session.reply_to(message) == "Done."
    assert "more characters]" in [it for it in model.requests if it.is_for_summary][-1].texts("tool")[0]


def test_a_message_larger_than_the_context_fails_its_run_and_poisons_no_other(client, model):
    session = client.create()
    model.default = limited_to(8_000, summarising(model.default))
    assert session.ended(session.send("x" * 50_000))["error"]["code"] == "model_context_overflow"
    assert session.ask("small") == "echo: small"


def test_a_summary_that_fails_changes_nothing_and_is_not_tried_at_every_turn(client, model):
    session = with_window(client, model)
    model.default = lambda request: Reply("No.", status=403) if request.is_for_summary else Reply("ok", tokens=9_600)
    for prompt in "1234":
        session.ask(prompt)
    [failed] = session.stored("session.compaction_complete")
    assert not failed["success"] and "No." in failed["error"]
    assert model.requests[-1].texts("user") == list("1234")


@pytest.mark.parametrize("stop", ["session.abort", "session.suspend", "tenuto.park", "kill"])
def test_a_stop_drops_the_summary_and_leaves_the_context(client, model, restart, stop):
    session = client.create()
    session.ask("first")
    summary, compacting = model.hold(), session.start("session.history.compact")
    summary.wait_until_asked()
    if stop == "kill":
        client = restart()
    else:
        session.call(stop)
        assert compacting.result()["success"] is False
    summary.wait_until_dropped()
    session = client.resume(session)
    session.ask("second")
    assert [it["success"] for it in session.stored("session.compaction_complete")] == [False]
    assert model.requests[-1].texts("user") == ["first", "second"]


@pytest.mark.parametrize("position", range(7))
def test_at_any_position_no_pair_is_split_and_a_restart_makes_the_same_request(client, model, restart, position):
    tools = [tool("look", deferred=True)]
    session, last = client.create(tools=tools), Reply(held=True)
    turns = [calls(call("look", at=turn), call("look", at=turn + 0.5)) for turn in range(3)]
    summary = Reply("The summary.", held=True)
    model.default = lambda request: summary if request.is_for_summary else turns.pop(0) if turns else last
    session.send("Look round.")
    for step in range(7):
        request = session.next("external_tool.requested") if step < 6 else last.wait_until_asked()
        if step == position:
            compacting = session.start("session.history.compact")
            summary.wait_until_asked()
        if step < 6:
            session.give(request, f"seen {step}")
        if step == position:
            summary.release()
            assert compacting.result()["success"]

    def next_request(client):
        reply = model.hold()
        client.resume(session, tools=tools, continuePendingWork=True)
        reply.wait_until_asked()
        return model.requests[-1].body

    last.wait_until_asked()
    session.call("tenuto.park")
    before = next_request(client)
    assert next_request(restart()) == before
    told = "".join(text for request in model.requests for text in request.texts("tool"))
    assert all(f"seen {step}" in told for step in range(6))


def test_a_checkpoint_gives_what_the_whole_log_gives_and_spares_reading_it(client, model, launch, restart):
    session = client.create(tools=[tool("pay", asks=True)], permissions="inbox")
    session.ask("first"), session.ask("second")
    session.call("session.history.compact")
    session.ask("third")

    def next_request(change):
        reply = model.hold()
        launch.runtimes[-1].kill()
        launch.sql(change)
        resumed = restart().resume(session, continuePendingWork=True)
        resumed.send("next", idempotencyKey="k")
        reply.wait_until_asked()
        return model.requests[-1].body

    [(checkpoint,)] = launch.sql("SELECT state FROM checkpoints")
    from_checkpoint = next_request("SELECT 1")
    assert next_request("UPDATE checkpoints SET state = 'of another build'") == from_checkpoint
    launch.sql("UPDATE checkpoints SET state = ?", checkpoint)
    assert next_request("UPDATE events SET json = 'unreadable' WHERE seq < 10") == from_checkpoint


def test_old_keys_and_answers_hold_after_the_session_has_forgotten_them(client, model, launch, restart):
    session = client.create(tools=[tool("pay", asks=True)], permissions="inbox")
    session.ask("before")
    model.script(calls("pay"))
    first = session.call("session.send", prompt="pay", idempotencyKey="order-1")
    session.answer(request := session.next("permission.requested"), {"kind": "reject"}, by="on call")
    for _ in range(3):
        session.ask("more"), session.call("session.history.compact")
    launch.unpack_store()
    assert "order-1" not in launch.sql("SELECT state FROM checkpoints")[0][0]
    session = restart().resume(session)
    pipelined = [
        session.start("session.send", prompt=text, idempotencyKey=key)
        for text, key in [("new", "order-2"), ("pay", "order-1")]
    ]
    assert pipelined[1].result() == first | {"alreadyPresent": True}
    with refused("idempotency_conflict"):
        session.send("pay double", idempotencyKey="order-1")
    assert session.decide(request)["decidedBy"]["name"] == "on call"


def test_a_threshold_that_is_no_fraction_is_refused(client):
    with refused("invalid_params", naming="from 0 to 1"):
        client.create(infiniteSessions={"backgroundCompactionThreshold": 80})


def test_resuming_a_huge_log_costs_what_its_live_context_costs(runtime, client, launch, model):
    session = client.create()
    for _ in range(60):
        session.call("session.log", message="x" * 1024 * 1024)
        client.forget()
    session.ask("first"), session.call("session.history.compact")
    runtime.terminate()
    runtime = launch.tcp()
    assert runtime.connect().resume(session).ask("second") == "echo: second"
    read = int(Path(f"/proc/{runtime.process.pid}/io").read_text().split()[1])
    assert read < 5 * 1024 * 1024
