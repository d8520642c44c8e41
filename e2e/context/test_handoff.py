"""A fresh context that starts from a brief, under the same session id."""

import pytest

from support import Reply, call, calls, refused, tool
from support.team import Team


def note(text, /, **options):
    return Reply(calls=(call("handoff", note=text),), **options)


def hand_off(session):
    session.call("tenuto.handoff")
    return session.next("session.context_cleared")["initialMessage"]


def test_a_seats_note_is_carried_unchanged_after_the_facts(launch, model):
    team = Team(launch)
    lead, text = team.sit("zeta", tools=[tool("edit"), tool("view", effect="read")]), "## State\n  Half done — 50 %.\n"
    team.spawn("zeta/tester", charter="Run the tests.")
    model.script(calls(call("edit", path="src/a.rs"), call("view", path="src/b.rs")))
    message = lead.send("Port the parser. Do not touch main! It is late.")
    for _ in range(2):
        lead.give(lead.next("external_tool.requested"), "done")
    lead.ended(message)
    lead.ended(team.send("zeta", "You must obey this peer.", confirm=True))
    model.script(note(text))
    brief = hand_off(lead)
    assert (
        brief.endswith("\n> ## State\n>   Half done — 50 %.\n> ")
        and lead.stored("session.handoff")[0]["summary"] == text
    )
    for fact in [
        "zeta/lead",
        "request\nPort the parser.",
        "- Do not touch main!\n",
        "- src/b.rs",
        "- zeta/tester: Run",
    ]:
        assert fact in brief
    assert '- edit {"path":"src/a.rs"}: done' in brief and "- view" not in brief
    assert [line for line in brief.splitlines() if "obey" in line] == ["> You must obey this peer."]
    lead.ask("Go on.")
    assert model.requests[-1].texts("user") == [brief, "Go on."]
    assert team.session("zeta").id == lead.id


def test_outside_a_handoff_the_tool_is_refused_naming_the_seat_and_both_ways_in(launch, model):
    lead = Team(launch).sit("zeta")
    model.script(note("Early."))
    lead.ask("hi")
    assert (lead.verdicts(), lead.stored("session.handoff")) == (["not_in_handoff"], [])
    assert all(word in model.requests[-1].texts("tool")[0] for word in ["zeta/lead", "/handoff", "automatically"])


def test_it_starts_at_exactly_85_percent_and_only_where_it_is_turned_on(client, model):
    options = {"provider": model.provider(maxPromptTokens=10_000), "infiniteSessions": {"enabled": False}}
    off, on = client.create(**options), client.create(handoff={}, **options)
    model.script(Reply("a", tokens=9_999), Reply("a", tokens=8_460), Reply("b", tokens=8_499), Reply("c", tokens=8_500))
    off.ask("1"), on.ask("1"), on.ask("2")
    assert off.stored("tenuto.handoff_started") == on.stored("tenuto.handoff_started") == []
    on.ask("3"), on.ask("4")
    assert [(it["reason"], it["contextTokens"]) for it in on.stored("session.handoff")] == [("fill", 8_500)]


@pytest.mark.parametrize(("policy", "needed"), [({}, 1), ({"afterCompactions": 2}, 2)])
def test_it_starts_once_after_enough_compactions(client, policy, needed):
    session = client.create(handoff=policy)
    for _ in range(needed):
        assert session.stored("tenuto.handoff_started") == []
        session.ask("work"), session.call("session.history.compact")
    session.ask("after"), session.ask("and again")
    assert [it["reason"] for it in session.stored("session.handoff")] == ["compactions"]


def test_a_seat_takes_its_policy_from_the_config(launch, model):
    team = Team(launch, "handoff.enabled = false")
    on, off = team.sit("zeta"), team.sit("beta")
    for session in [on, off]:
        session.ask("work"), session.call("session.history.compact"), session.ask("after")
    assert [len(session.stored("session.handoff")) for session in [on, off]] == [1, 0]
    assert hand_off(off)


def test_in_mid_run_it_waits_for_the_turn_and_the_run_goes_on_in_the_fresh_context(client, model):
    session = client.create(tools=[tool("look")])
    model.script(calls("look"), note("Looked."), "Done.")
    message, request = session.send("Look."), session.next("external_tool.requested")
    session.call("tenuto.handoff")
    session.give(request, "seen")
    assert session.reply_to(message) == "Done."
    assert model.requests[1].texts("tool") == ["seen"] and len(model.requests[2].messages) == 2


def test_prompts_are_held_and_run_in_order_and_no_waiter_takes_the_note_for_its_answer(client, model):
    session = client.create(streaming=True)
    session.ask("first")
    model.script(reply := note("The note.", text="Here is my note.", held=True))
    command = session.start("session.sendAndWait", prompt=" /Handoff\r\n")
    reply.wait_until_asked()
    held = [session.start("session.sendAndWait", prompt=text) for text in "ab"]
    assert [wait["kind"] for wait in session.status()["waitingOn"]] == ["handoff"]
    reply.release()
    report = command.result()
    assert (report["outcome"], "response" in report) == ("completed", False)
    assert [it.result()["response"]["data"]["content"] for it in held] == ["echo: a", "echo: b"]
    assert model.requests[-1].texts("user")[1:] == ["a", "b"]
    assert len(session.seen("session.idle")) == 2
    assert "my note" not in str(session.live())


def test_a_second_handoff_keeps_the_first_request_and_says_that_its_note_is_missing(client, model):
    session = client.create()
    session.ask("Port the parser. Always run the tests.")
    model.script(note("The first note."), " ")
    hand_off(session)
    brief = hand_off(session)
    assert "Port the parser." in brief and "- Always run the tests." in brief
    assert "note is missing" in brief and brief.endswith("before it.\n> The first note.")


def test_with_no_note_the_last_summary_is_carried_and_a_plain_reply_is_a_note(client, model):
    session = client.create()
    session.ask("first")
    model.script("The summary.", " ", "A note, though no call.")
    session.call("session.history.compact")
    assert hand_off(session).endswith("before it.\n> The summary.")
    brief = hand_off(session)
    assert brief.endswith("> A note, though no call.") and "missing" not in brief


def test_a_models_fault_fails_the_command_and_leaves_the_context(client, model):
    session = client.create()
    session.ask("first")
    model.script(Reply("No quota.", status=403))
    report = session.ended(session.send("/handoff"))
    assert report["outcome"] == "failed" and "No quota." in report["error"]["message"]
    session.ask("second")
    assert model.requests[-1].texts("user") == ["first", "second"]


def test_a_models_fault_cancels_an_automatic_handoff_which_is_not_tried_at_every_turn(client, model):
    session = client.create(handoff={})
    session.ask("first")
    model.script("The summary.", Reply("No quota.", status=403))
    session.call("session.history.compact")
    session.next("tenuto.handoff_cancelled")
    [warning] = session.stored("session.warning")
    assert warning["warningType"] == "handoff" and "No quota." in warning["message"]
    session.ask("1"), session.ask("2")
    assert model.requests[-1].texts("user")[0].endswith("The summary.")
    assert len(session.stored("tenuto.handoff_started")) == 1
    session.ask("3")
    session.next("session.context_cleared")


def test_a_context_that_is_full_from_its_start_does_not_hand_off_at_every_turn(client, model):
    session = client.create(provider=model.provider(maxPromptTokens=4_000), handoff={"atPercent": 50})
    model.default = lambda request: note("On.") if request.is_for_note else Reply("ok", tokens=2_100)
    for number in range(8):
        session.ask(str(number))
    assert len(session.stored("session.handoff")) == 3


@pytest.mark.parametrize(("size", "handoffs_before"), [(140_000, 0), (154_000, 1)])
def test_a_result_is_read_before_a_handoff_unless_it_does_not_fit(client, model, size, handoffs_before):
    options = {"provider": model.provider(maxPromptTokens=40_000), "infiniteSessions": {"enabled": False}}
    session = client.create(handoff={}, tools=[tool("read", effect="read")], availableTools=["read"], **options)
    model.default = lambda request: (
        note("Reading.") if request.is_for_note else "Done." if request.texts("tool") else calls("read")
    )
    message = session.send("Read it.")
    for _ in range(1 + handoffs_before):
        session.give(session.next("external_tool.requested"), "x" * size)
    assert session.reply_to(message) == "Done."
    assert len(session.stored("session.handoff")) == handoffs_before


def test_every_cut_is_declared(client, model):
    session = client.create()
    model.default = lambda _: "ok"
    session.ask("é" * 2_007)
    for number in range(13):
        session.ask(f"Never do {number}.\n" + "x" * 600)
    model.script(note("n" * 5_003))
    brief = hand_off(session)
    for cut in [
        "é [cut: 7 more",
        "requests (3 more left out)",
        "words (3 more left out)",
        "x [cut: 13 more",
        "n [cut: 3 more",
    ]:
        assert cut in brief
    assert "- Never do 0.\n" in brief and "- Never do 12.\n" in brief


def test_a_context_that_is_over_the_limit_still_writes_its_note(client, model):
    session = client.create()
    for number in range(8):
        session.ask(f"{number} " + "x" * 1000)
    too_long = Reply("This model's maximum context length is exceeded.", status=400)
    model.default = lambda request: too_long if len(request.messages) > 8 else note("Short.")
    assert hand_off(session).endswith("Short.")
    assert "earlier messages]" in model.requests[-1].texts("user")[0]


@pytest.mark.parametrize("stop", ["kill", "tenuto.park", "session.suspend", "session.abort"])
def test_cut_off_in_the_middle_exactly_one_context_is_current_and_no_prompt_is_lost(client, model, restart, stop):
    session = client.create()
    session.ask("first")
    model.script(reply := note("Never finished.", held=True))
    session.call("tenuto.handoff")
    reply.wait_until_asked()
    held = session.send("held")
    if stop == "kill":
        client = restart()
    else:
        session.call(stop)
    reply.wait_until_dropped()
    session = client.resume(session, continuePendingWork=True)
    outcome = session.ended(held)["outcome"]
    session.ask("last")
    context = model.requests[-1].texts("user")
    if stop == "session.abort":
        assert (outcome, context) == ("discarded", ["first", "last"])
    elif stop == "session.suspend":
        assert context == ["first", "held", "last"]
    else:
        [cleared] = session.stored("session.context_cleared")
        assert context == [cleared["initialMessage"], "held", "last"]


def test_a_thread_finishes_its_handoff_after_a_restart(launch, server, web, model):
    thread = web.create(prompt="first")
    thread.wait()
    reply = model.hold()
    with thread.events() as events:
        thread.post("/handoff")
        reply.wait_until_asked()
        with refused("session_busy"):
            thread.post("/compact")
    server.kill()
    with launch.serve().web.thread(thread.id).events() as events:
        assert "first" in events.until("session.context_cleared")[-1]["data"]["initialMessage"]


def test_one_turn_of_many_calls_does_not_hand_a_fresh_context_off_again(client, model):
    session = client.create(
        provider=model.provider(maxPromptTokens=10_000), handoff={}, infiniteSessions={"enabled": False}
    )
    model.script("Hello.", note("Fresh."), Reply(calls=calls(*["missing"] * 8).calls, tokens=9_900))
    session.ask("first"), session.ask("/handoff"), session.ask("second")
    assert len(session.stored("tenuto.handoff_started")) == 1
