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
    assert brief.endswith(text) and lead.stored("session.handoff")[0]["summary"] == text
    for fact in [
        "zeta/lead",
        "request\nPort the parser.",
        "- Do not touch main!\n",
        "- src/b.rs",
        "- zeta/tester: Run",
    ]:
        assert fact in brief
    assert '- edit {"path":"src/a.rs"}: done' in brief and "- view" not in brief and "obey" not in brief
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
    model.script(note("The first note."), "I will not call it.")
    hand_off(session)
    brief = hand_off(session)
    assert "Port the parser." in brief and "- Always run the tests." in brief
    assert "note is missing" in brief and "first note" not in brief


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
