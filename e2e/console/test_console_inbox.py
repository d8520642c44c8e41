"""Answering requests in the console."""

import json

from playwright.sync_api import expect

from support import call, calls, tool

from .browser import PHONE

MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"


def test_an_approval_outlives_a_kill_and_its_reply_streams_in(launch, server, web, model, asking, paced, open_console):
    thread, _ = asking("refund", {"note": MARKUP})
    console = open_console(web, thread).sign_in()
    expect(console.transcript).to_contain_text("Needs approval")
    console.message.fill("Half a thought")

    server.kill()
    expect(console.connection).to_contain_text("Not live")
    launch.serve(http=web.port)
    expect(console.connection).to_have_text("Live")

    reply = paced()
    console.click("Approve", console.inbox)
    console.transcript.get_by_role("textbox", name="Result").fill(MARKUP)
    console.click("Send result", console.transcript)
    reply.say("Refunded. ")
    expect(console.replies).to_have_text(["Refunded. "])
    reply.say(MARKUP)
    expect(console.replies).to_have_text([f"Refunded. {MARKUP}"])
    reply.finish()
    expect(console.threads).to_contain_text(["Idle"])

    console.calls.click()
    parts = ["Arguments", MARKUP, "Approved by console", "Output", MARKUP]
    expect(console.transcript.locator(".body > *")).to_contain_text(parts)
    expect(console.entries).to_have_count(3)
    expect(console.replies).to_have_text([f"Refunded. {MARKUP}"])
    expect(console.page.locator(".pane :is(script, img)")).to_have_count(0)
    expect(console.page).to_have_title("About refund · Tenuto")
    expect(console.message).to_have_value("Half a thought")
    assert model.requests[-1].texts("tool") == [MARKUP]


def test_arguments_are_shown_exactly(web, asking, open_console):
    hidden = "a\u202eb\u200bc\u00a0d\U000e0041e\x7f\ufe0f\u3164"
    arguments = {"id": 2**64 - 1, "sum": 1.0, "to\u2066": hidden, "__proto__": [{}, [], None, "\\u202e é\n"]}
    asking("pay", arguments, permissionTimeoutMs=3_600_000)
    card = open_console(web).sign_in().card("pay")
    expect(card.get_by_role("term")).to_have_text(["id", "sum", r"to\u2066", "__proto__"])
    shown = [json.loads(value) for value in card.get_by_role("definition").all_text_contents()]
    assert json.dumps(shown) == json.dumps(list(arguments.values()))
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
    console.click("Approve")
    dispatched = session.next("external_tool.requested")
    session.call("tenuto.park")
    session.call("tenuto.cancel", toolCallId=dispatched["callId"])
    host.resume(session, tools=[tool("mail", asks=True)], continuePendingWork=True)
    card = console.card("mail").filter(has_text='"second"')
    expect(card.get_by_text("This may have been done already.")).to_be_visible()
    expect(card.get_by_role("definition")).to_contain_text(["second", "first"])
    expect(console.inbox.get_by_role("textbox", name="Result")).to_have_count(0)


def test_live_updates_move_no_button_no_focus_and_no_typed_text(web, asking, open_console):
    first, request = asking("first")
    second, _ = asking("second")
    console = open_console(web).sign_in()
    feedback = console.card("second").get_by_role("textbox")
    feedback.fill("Use the other")
    approve = console.button("Approve", console.card("second"))
    approve.hover()
    place = approve.bounding_box()

    asking("third")
    first.answer(request, {"kind": "reject"}, by="ops")
    expect(console.verdict(console.card("first"))).to_have_text("Denied by ops")
    expect(console.button("Approve", console.card("first"))).to_be_hidden()
    expect(console.page).to_have_title("(2) Tenuto")
    assert approve.bounding_box() == place
    expect(feedback).to_be_focused()

    console.page.keyboard.type(" card.\n")
    expect(console.card("second")).to_contain_text("Denied")
    assert "Use the other card." in second.wait()["finalText"]


def test_settled_cards_leave_only_with_the_pointer_away_and_then_nothing_takes_a_click(web, asking, open_console):
    first, request = asking("first")
    second, _ = asking("second")
    console = open_console(web)
    clock = console.page.clock
    clock.install()
    console.sign_in()
    console.button("Approve", console.card("first")).hover()
    clock.pause_at(console.page.evaluate("Date.now()") / 1000 + 20)
    first.answer(request, {"kind": "reject"})
    expect(console.card("first")).to_contain_text("Denied")
    clock.run_for(4_500)
    expect(console.card("first")).to_be_visible()

    console.threads.first.hover()
    clock.run_for(4_500)
    expect(console.card("first")).to_have_count(0)
    console.button("Approve").click(force=True)
    clock.run_for(1_000)
    console.click("Deny")
    expect(console.card("second")).to_contain_text("Denied")
    assert second.get("/transcript")["calls"][0]["error"]["code"] == "rejected"


def test_a_denial_that_loses_a_race_says_who_approved_right_under_the_pointer(web, asking, open_console):
    thread, request = asking("pay", {f"part{number}": number for number in range(60)})
    console = open_console(web).sign_in()
    card = console.card("pay").first

    def let_another_win(route):
        thread.answer(request, {"kind": "approve-once"}, by="ops")
        route.continue_()

    console.page.route("**/threads/*/requests/*", let_another_win)
    console.button("Deny").scroll_into_view_if_needed()
    expect(card.get_by_role("heading")).not_to_be_in_viewport()
    box = console.button("Deny").bounding_box()
    middle = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    console.page.mouse.click(*middle)
    expect(console.verdict(card)).to_have_text("Your answer came too late. Approved by ops")
    assert console.page.evaluate("([x, y]) => !!document.elementFromPoint(x, y).closest('.verdict')", middle)
    console.button("Clear settled").click()
    expect(console.card("pay")).to_contain_text(["Needs a result"])


def test_the_page_finds_out_what_became_of_an_answer_whose_reply_is_lost(web, asking, open_console):
    thread, _ = asking("pay")
    console = open_console(web).sign_in()
    console.page.route("**/threads/*/requests/*", lambda route: route.abort(), times=1)
    console.click("Approve")
    expect(console.alert("has not reached the server")).to_be_visible()
    console.page.route("**/threads/*/requests/*", lambda route: (route.fetch(), route.abort()), times=1)
    console.click("Approve")
    expect(console.verdict(console.card("pay").first)).to_have_text("Approved by console")
    expect(console.card("pay").first.get_by_role("alert")).to_be_empty()
    assert thread.wait()["requests"][0]["kind"] == "tool"


def test_a_request_that_nobody_answered_gives_its_real_reason(launch, server, web, session, asking, open_console):
    stopped, deleted = asking("stopped")[0], asking("deleted")[0]
    session.start("session.ui.elicitation", message="Who?", requestedSchema={"type": "object", "properties": {}})
    console = open_console(web).sign_in()
    console.card("Form").hover()
    stopped.post("/abort")
    web.request("DELETE", deleted.path).result()
    expect(console.verdict(console.card("stopped"))).to_have_text("Its thread was stopped")
    expect(console.verdict(console.card("deleted"))).to_have_text("Its thread was deleted")
    web.request("DELETE", stopped.path).result()
    expect(console.verdict(console.card("stopped"))).to_have_text("Its thread was deleted")
    server.kill()
    launch.serve(http=web.port)
    expect(console.verdict(console.card("Form"))).to_have_text("Cancelled, as its runtime stopped or parked the thread")
    expect(console.button("Submit")).to_be_hidden()
    assert web.get("/v1/requests")["requests"] == []


def test_a_request_that_expires_says_so(web, model, open_console):
    console = open_console(web).sign_in()
    console.inbox.hover()
    # The page is given the request as it was listed while open, however soon that ends.
    model.script(calls("pay"))
    with web.stream("/v1/events") as feed:
        thread = web.create(prompt="go", tools=[tool("pay", asks=True)], permissionTimeoutMs=200)
        request = feed.until("request_settled")[0]["request"]
    console.page.route("**/v1/requests?*", lambda route: route.fulfill(json={"requests": [request]}))
    web.create()
    expect(console.card("pay")).to_be_visible()
    console.page.unroute("**/v1/requests?*")
    web.create()
    expect(console.verdict(console.card("pay"))).to_have_text("Expired before anybody answered")
    console.visit(thread)
    expect(console.calls).to_contain_text(["Expired"])


def test_the_inbox_pages_and_filters_so_that_any_request_can_be_answered(web, model, asking, open_console):
    for title in ("Early", "Late"):
        model.script(calls(*(call("pay", order=f"{title} {number}") for number in range(51))))
        late = web.create(title, prompt="go", tools=[tool("pay", effect="read")])
        late.wait()
    asking("deploy")
    console = open_console(web).sign_in()
    cards = console.inbox.get_by_role("article")
    expect(console.page).to_have_title("(103) Tenuto")
    for first in ("Early 0", "Early 25", "Early 50", "Late 24"):
        expect(cards.first).to_contain_text(f'"{first}"')
        console.button("Newer").click()
    expect(cards).to_contain_text(["Late 49", "Late 50", "deploy"])
    expect(console.button("Newer")).to_be_disabled()
    cards.first.get_by_role("textbox").fill("Paid")
    console.button("Older").click()
    expect(cards).to_have_count(25)
    console.button("Newer").click()
    expect(cards).to_have_count(3)
    console.click("Send result", cards.first)
    expect(console.page).to_have_title("(102) Tenuto")
    assert late.get("/transcript")["calls"][49]["result"] == "Paid"

    console.page.get_by_label("Kind").select_option("Approvals")
    expect(cards.get_by_role("heading")).to_have_text(["deploy"])
    console.page.get_by_label("Search requests").fill("LATE")
    expect(console.inbox.get_by_text("None is here")).to_be_visible()
    console.page.get_by_label("Kind").select_option("Any kind")
    expect(cards.first).to_contain_text("Late 0")


def test_a_card_names_its_place_leads_with_the_command_folds_it_and_takes_edits(launch, model, open_console):
    (launch.folder / "shop/src").mkdir(parents=True)
    launch.configure('[workspaces.shop]\npath = "../shop"')
    web = launch.serve().web
    command = "".join(f"echo {number}\n" for number in range(300))
    model.script(calls(call("bash", description="Count", command=command, cwd="src", timeout=50)), "Done.")
    thread = web.create(prompt="go")
    console = open_console(web, thread).sign_in()
    card = console.card_in_thread("bash")
    expect(card.locator(".place")).to_have_text(f"shop · {launch.folder}/shop/src")
    expect(card.locator(".subject > :first-child .command span")).to_have_count(12)
    console.press(card.get_by_role("button", name="Show all 300 lines"))
    expect(card.locator(".command span")).to_have_count(300)
    assert card.bounding_box()["height"] < 900

    console.press(card.get_by_text("Edit the arguments"))
    card.get_by_label("command").fill("echo edited > out")
    card.get_by_label("Other arguments").fill("{timeout}")
    console.page.reload()
    console.click("Approve as edited", card)
    expect(card.get_by_text("not a JSON object")).to_be_visible()
    card.get_by_label("Other arguments").fill('{"timeout": "soon"}')
    console.click("Approve as edited", card)
    expect(card.get_by_text("The request stays open")).to_be_visible()
    card.get_by_label("Other arguments").fill("{}")
    console.click("Approve as edited", card)
    expect(console.calls).to_have_text(["Tool call: Count echo edited > out Done"])
    assert (launch.folder / "shop/src/out").read_text() == "edited\n"


def test_a_phone_shows_one_pane_at_a_time_and_none_is_too_wide(web, asking, open_console):
    thread, _ = asking("w" * 64, {"path": "x" * 300})
    console = open_console(web, **PHONE).sign_in()
    too_wide = "[document.body, ...document.querySelectorAll('.scrolls')].some((it) => it.scrollWidth > 360)"
    expect(console.inbox).to_be_hidden()
    console.threads.first.tap()
    console.calls.tap()
    assert not console.page.evaluate(too_wide)
    console.button("Inbox 1").tap()
    expect(console.transcript).to_be_hidden()
    assert not console.page.evaluate(too_wide)
    console.button("Approve").tap()
    expect(console.inbox).to_contain_text("Needs a result")
    assert thread.wait()["requests"][0]["kind"] == "tool"
