"""Answering requests in the console."""

import json

from playwright.sync_api import expect

from support import call, calls, tool

from .browser import PHONE

MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"


def asking(web, model, name, /, arguments=None, **fields):
    """A new thread and its request for permission."""
    model.script(calls(call(name, **arguments or {})))
    thread = web.create(f"About {name}", prompt="go", tools=[tool(name, asks=True)], **fields)
    return thread, thread.wait()["requests"][0]


def test_an_approval_outlives_a_kill_and_its_reply_streams_in(launch, server, web, model, paced, open_console):
    thread, _ = asking(web, model, "refund", {"note": MARKUP})
    console = open_console(web, thread).sign_in()
    expect(console.transcript).to_contain_text("Needs approval")
    console.message.fill("Half a thought")

    server.kill()
    expect(console.connection).to_contain_text("Disconnected")
    launch.serve(http=web.port)
    expect(console.connection).to_have_text("Live")
    streams = [request for request in console.requests if "/events" in request.url]
    taken_up = {request.url for request in streams if "last-event-id" in request.headers}
    assert taken_up == {f"{web.url}{thread.path}/events", f"{web.url}/v1/events?cursor=now&changes=true"}

    reply = paced()
    console.button("Approve").click()
    console.inbox.get_by_role("textbox", name="Result").fill(MARKUP)
    console.button("Send result").click()
    reply.say("Refunded. ")
    expect(console.replies).to_have_text(["Refunded. "])
    reply.say(MARKUP)
    expect(console.replies).to_have_text([f"Refunded. {MARKUP}"])
    reply.finish()
    expect(console.threads).to_contain_text(["Idle"])

    console.transcript.get_by_text("refund", exact=True).click()
    expect(console.transcript.get_by_role("definition")).to_contain_text([MARKUP, "console", MARKUP])
    expect(console.transcript.get_by_role("listitem")).to_have_count(3)
    expect(console.replies).to_have_text([f"Refunded. {MARKUP}"])
    expect(console.page.locator(".pane :is(script, img)")).to_have_count(0)
    expect(console.page).to_have_title("Tenuto")
    expect(console.message).to_have_value("Half a thought")
    assert model.requests[-1].texts("tool") == [MARKUP]


def test_arguments_are_shown_exactly(web, model, open_console):
    hidden = "a\u202eb\u200bc\u00a0d\U000e0041e\x7f\ufe0f\u3164"
    arguments = {"id": 2**64 - 1, "sum": 1.0, "to\u2066": hidden, "__proto__": [{}, [], None, "\\u202e é\n"]}
    asking(web, model, "pay", arguments, permissionTimeoutMs=3_600_000)
    card = open_console(web).sign_in().card("pay")
    assert json.dumps(json.loads(card.locator(".arguments pre").text_content())) == json.dumps(arguments)
    escapes = [r"\u2066", r"\u202e", r"\u200b", r"\u00a0", r"\udb40\udc41", r"\u007f", r"\ufe0f", r"\u3164"]
    expect(card.locator("mark")).to_have_text(escapes)
    expect(card.get_by_text("Expires at")).to_be_visible()
    expect(card.get_by_text("done already")).to_be_hidden()


def test_a_second_try_shows_the_call_that_may_have_run(server, web, model, open_console):
    host = server.connect()
    session = host.create(tools=[tool("mail", asks=True)], permissions="inbox", detached=True)
    model.script(calls(call("mail", to="first")), calls(call("mail", to="second")))
    session.send("go")
    console = open_console(web).sign_in()
    console.button("Approve").click()
    dispatched = session.next("external_tool.requested")
    session.call("tenuto.park")
    session.call("tenuto.cancel", toolCallId=dispatched["callId"])
    host.resume(session, tools=[tool("mail", asks=True)], continuePendingWork=True)
    card = console.card("mail").filter(has_text="second")
    expect(card.get_by_text("This may have been done already.")).to_be_visible()
    expect(card.locator(".arguments pre, .earlier pre")).to_contain_text(["second", "first"])
    expect(console.inbox.get_by_role("textbox", name="Result")).to_have_count(0)


def test_live_updates_move_no_button_no_focus_and_no_typed_text(web, model, open_console):
    first, request = asking(web, model, "first")
    second, _ = asking(web, model, "second")
    console = open_console(web).sign_in()
    feedback = console.card("second").get_by_role("textbox")
    feedback.fill("Use the other")
    approve = console.button("Approve", console.card("second"))
    approve.hover()
    place = approve.bounding_box()

    asking(web, model, "third")
    first.answer(request, {"kind": "reject"}, by="ops")
    expect(console.card("first")).to_contain_text("Already settled by ops")
    expect(console.button("Approve", console.card("first"))).to_be_disabled()
    expect(console.page).to_have_title("(2) Tenuto")
    assert approve.bounding_box() == place
    expect(feedback).to_be_focused()

    console.page.keyboard.type(" card.\n")
    expect(console.card("second")).to_contain_text("Denied")
    assert "Use the other card." in second.wait()["finalText"]


def test_settled_cards_leave_only_with_the_pointer_away_and_then_nothing_takes_a_click(web, model, open_console):
    first, request = asking(web, model, "first")
    second, _ = asking(web, model, "second")
    console = open_console(web)
    clock = console.page.clock
    clock.install(time=0)
    console.sign_in()
    clock.pause_at(20)
    console.button("Approve", console.card("first")).hover()
    first.answer(request, {"kind": "reject"})
    expect(console.card("first")).to_contain_text("Already settled")
    clock.run_for(4_500)
    expect(console.card("first")).to_be_visible()

    console.threads.first.hover()
    clock.run_for(4_500)
    expect(console.card("first")).to_have_count(0)
    console.button("Approve").click(force=True)
    clock.run_for(1_000)
    console.button("Deny").click()
    expect(console.card("second")).to_contain_text("Denied")
    assert second.get("/transcript")["calls"][0]["error"]["code"] == "rejected"


def test_an_answer_that_loses_a_race_is_told_who_won(web, model, open_console):
    thread, request = asking(web, model, "pay")
    console = open_console(web).sign_in()

    def let_another_win(route):
        thread.answer(request, {"kind": "reject"}, by="ops")
        route.continue_()

    console.page.route("**/requests/*", let_another_win)
    console.button("Approve").click()
    expect(console.card("pay")).to_contain_text("Already answered by ops")
    console.button("Clear settled").click()
    expect(console.inbox.get_by_text("Nothing is waiting")).to_be_visible()


def test_a_phone_shows_one_pane_at_a_time_and_none_is_too_wide(web, model, open_console):
    thread, _ = asking(web, model, "w" * 64, {"path": "x" * 300})
    console = open_console(web, **PHONE).sign_in()
    too_wide = "[document.body, ...document.querySelectorAll('.scrolls')].some((it) => it.scrollWidth > 375)"
    expect(console.inbox).to_be_hidden()
    console.threads.first.tap()
    console.transcript.locator("summary:visible").tap()
    assert not console.page.evaluate(too_wide)
    console.button("Inbox 1").tap()
    expect(console.transcript).to_be_hidden()
    assert not console.page.evaluate(too_wide)
    console.button("Approve").tap()
    expect(console.inbox).to_contain_text("Needs a result")
    assert thread.wait()["requests"][0]["kind"] == "tool"
