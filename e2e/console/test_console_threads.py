"""Starting, following and stopping threads in the console."""

import re

import pytest
from playwright.sync_api import expect

from support import TOKEN, Reply, calls, eventually, tool


def test_the_keyboard_alone_starts_a_thread_approves_a_call_renames_and_deletes(launch, model, open_console):
    for name in ("docs", "shop"):
        (launch.folder / name).mkdir()
    launch.configure('[workspaces.docs]\npath = "../docs"\n[workspaces.shop]\npath = "../shop"')
    web = launch.serve().web
    console = open_console(web).sign_in()
    keyboard = console.page.keyboard
    console.tab_to(console.button("New thread"))
    keyboard.press("Enter")
    expect(console.dialog.get_by_role("option")).to_have_text(["docs", "shop"])
    keyboard.type("Stock")
    keyboard.press("Tab")
    keyboard.press("ArrowDown")
    console.tab_to(console.button("Create"))
    keyboard.press("Enter")
    expect(console.message).to_be_focused()
    keyboard.type("one")
    keyboard.press("Shift+Enter")
    keyboard.type("two\n")
    expect(console.replies).to_have_text(["echo: one two"])
    expect(console.page.locator("[aria-live]")).to_contain_text("echo: one two")
    [thread] = web.get("/v1/threads")["threads"]
    assert (thread["title"], thread["workspace"]) == ("Stock", "shop")
    assert model.requests[-1].texts("user") == ["one\ntwo"]

    model.script(calls("pay"))
    web.create(prompt="go", workspace="docs", tools=[tool("pay", asks=True)])
    console.tab_to(console.button("Skip to the inbox"), "Shift+Tab")
    keyboard.press("Enter")
    console.press(console.button("Approve"))
    expect(console.inbox).to_contain_text("Needs a result")
    expect(console.verdict(console.card("pay").first)).to_be_focused()

    console.press(console.button("Rename"), "Shift+Tab")
    keyboard.type("Stock count\n")
    expect(console.dialog).to_be_hidden()
    expect(console.page).to_have_title("(1) Stock count · Tenuto")
    expect(console.threads.first).to_contain_text("Stock count")
    console.press(console.button("Delete"))
    console.press(console.button("Delete for good"))
    expect(console.threads).to_have_count(1)
    expect(console.page.get_by_role("heading", name="Threads")).to_be_focused()
    assert [thread["title"] for thread in web.get("/v1/threads")["threads"]] == ["A thread"]


@pytest.mark.parametrize("sender", ["the page", "another client"])
def test_a_reply_that_overtakes_the_first_load_is_announced_and_history_is_not(web, open_console, sender):
    thread = web.create(prompt="old")
    thread.wait()
    console, held = open_console(web, thread), []
    console.page.route("**/log?*", lambda route: held.append(route), times=1)
    console.token.fill(TOKEN)
    console.token.press("Enter")
    eventually(lambda: console.page.title() and held)
    if sender == "the page":
        early_page = None
        console.message.fill("new")
        console.message.press("Enter")
    else:
        early_page = held[0].fetch()
        thread.send("new")
    eventually(lambda: console.page.title() and "echo: new" in thread.texts())
    held[0].fulfill(response=early_page or held[0].fetch())
    expect(console.replies).to_have_text(["echo: old", "echo: new"])
    expect(console.page.locator("[aria-live]")).to_have_text("echo: new")


def test_stop_ends_the_run_and_each_outcome_shows(web, model, open_console):
    model.script(Reply("No such model.", status=400))
    thread = web.create(prompt="fail")
    thread.wait()
    held = model.hold("Let me")
    console = open_console(web, thread).sign_in()
    expect(console.button("Stop")).to_be_disabled()
    thread.send("think")
    thread.send("later")
    expect(console.replies).to_have_text(["Let me"])
    expect(console.transcript.get_by_role("list", name="Queued")).to_contain_text("later")
    console.button("Stop").click()
    held.wait_until_dropped()
    entries = ["fail", "No such model.", "think", "Let me", "Stopped.", "Discarded"]
    expect(console.transcript.get_by_role("listitem")).to_contain_text(entries)
    expect(console.button("Stop")).to_be_disabled()
    expect(console.button("Stop")).to_be_focused()


def test_a_reader_who_joins_in_mid_reply_gets_no_gap_or_repeat(web, paced, open_console):
    thread = web.create(prompt="before")
    thread.wait()
    reply = paced()
    thread.send("go")

    def say(text):
        reply.say(text)
        eventually(lambda: thread.get()["status"].get("partial", {}).get("text", "").endswith(text))

    say("Blåbær 🫐")
    console, held = open_console(web, thread), []
    console.page.route(f"**{thread.path}", lambda route: held.append(route))
    console.token.fill(TOKEN)
    console.token.press("Enter")
    # A stored event shows that the stream is open, since it comes after the page has read the log.
    expect(console.replies).to_have_text(["echo: before"])
    thread.send("later")
    expect(console.transcript).to_contain_text("Queued")
    # The status holds the first of these pieces and not the second, and reaches the page after both.
    say(" på")
    eventually(lambda: console.page.title() and held)
    status = held[0].fetch()
    say(" fjellet")
    expect(console.replies).to_have_text(["echo: before", ""])
    held[0].fulfill(response=status)
    expect(console.replies).to_have_text(["echo: before", "Blåbær 🫐 på fjellet"])
    say(".")
    expect(console.replies).to_have_text(["echo: before", "Blåbær 🫐 på fjellet."])


def test_text_that_a_retry_or_a_kill_voids_is_taken_back(launch, server, web, paced, open_console):
    retried, killed, last = paced(), paced(), paced()
    thread = web.create(prompt="go")
    console = open_console(web, thread).sign_in()
    retried.say("First try")
    expect(console.replies).to_have_text(["First try"])
    retried.break_off()
    expect(console.replies).to_have_count(0)

    killed.say("Second try")
    expect(console.replies).to_have_text(["Second try"])
    server.kill()
    expect(console.connection).to_contain_text("Not live")
    launch.serve(http=web.port)
    expect(console.replies).to_have_count(0)
    expect(console.connection).to_have_text("Live")

    last.say("Once more.", "reasoning_content")
    console.transcript.get_by_text("Reasoning").click()
    last.say("Third try")
    last.finish()
    expect(console.threads).to_contain_text(["Idle"])
    expect(console.replies).to_have_text(["Third try"])
    expect(console.transcript.get_by_text("Once more.")).to_be_visible()
    expect(console.transcript.get_by_text("Reasoning")).to_be_focused()


def test_reasoning_that_a_stop_cuts_off_stays_and_so_does_unsent_text(web, paced, open_console):
    reply, thread = paced(), web.create()
    console = open_console(web, thread).sign_in()
    expect(console.state).to_have_text("Idle")
    thread.send("think")
    expect(console.entries).to_contain_text(["think"])
    # A second stored event can only come through the stream, which the reasoning needs.
    thread.send("later")
    expect(console.transcript).to_contain_text("Queued")
    reply.say("First, the sums.", "reasoning_content")
    expect(console.transcript).to_contain_text("First, the sums.")
    console.message.fill("Half a\nthought")
    console.button("Stop").click()
    expect(console.entries).to_contain_text(["think", "First, the sums.", "Stopped."])
    console.page.reload()
    expect(console.entries).to_contain_text(["think", "First, the sums.", "Stopped."])
    expect(console.message).to_have_value("Half a\nthought")


def test_the_page_finds_out_what_became_of_a_send_whose_reply_is_lost(web, open_console):
    thread = web.create()
    console = open_console(web, thread).sign_in()

    def send(text):
        console.message.fill(text)
        console.button("Send").click()

    console.page.route("**/messages", lambda route: route.abort(), times=1)
    send("again")
    expect(console.alert("has not reached the server")).to_be_visible()
    expect(console.message).to_have_value("again")
    console.page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    console.button("Send").click()
    expect(console.message).to_have_value("")
    expect(console.page.locator("#send-error")).to_be_empty()
    expect(console.replies).to_have_text(["echo: again"])
    send("again")
    expect(console.replies).to_have_text(["echo: again"] * 2)

    # This one is stored while the page is away.
    held = []
    console.page.route("**/messages", lambda route: held.append(route.request), times=1)
    send("unseen")
    eventually(lambda: console.page.title() and held)
    key = held[0].headers["idempotency-key"]
    console.page.goto("about:blank")
    thread.post("/messages", key=key, prompt="unseen")
    console.visit(thread)
    expect(console.replies).to_have_text(["echo: again", "echo: again", "echo: unseen"])
    expect(console.message).to_have_value("")


def test_a_failed_run_shows_as_such_and_is_retried_and_a_rate_limit_is_named(launch, model, open_console):
    launch.configure("[prices.mock]\ninput = 10\noutput = 1000")
    web = launch.serve().web
    model.script(Reply("First.", tokens=2_003), Reply("No such model.", status=400), Reply("Second.", tokens=1_003))
    thread = web.create(prompt="one")
    thread.wait()
    thread.wait(thread.send("two"))
    console = open_console(web, thread).sign_in()
    expect(console.state).to_have_text("Failed")
    expect(console.threads).to_contain_text(["Failed"])
    console.press(console.button("Retry"))
    expect(console.replies).to_have_text(["First.", "Second."])
    expect(console.state).to_have_text("Idle")
    time = r"[\d.]+ (s|min \d+ s)"
    runs = [rf"mock · {time} · 2,000 tokens in, 3 out · \$0\.023", time, rf"mock · {time} · 1,000 .* \$0\.013"]
    expect(console.transcript.locator(".run-facts")).to_have_text([re.compile(f"^{run}$") for run in runs])
    total = re.compile(rf"^mock · over {time} · 3,000 tokens in, 6 out · \$0\.036$")
    expect(console.page.locator("#thread-work")).to_have_text(total)

    model.script(Reply("Try again in 600s.", status=429))
    thread.send("three")
    expect(console.waiting).to_contain_text("Waiting for a rate limit to pass, until")
    expect(console.entries.last).to_contain_text("Try again in 600s.")


def test_a_stall_says_what_it_lacks_and_can_be_stopped(server, web, model, open_console):
    host = server.connect()
    session = host.create(tools=[tool("mail", asks=True)], permissions="inbox")
    model.script(calls("mail"))
    session.send("go")
    request = session.next("permission.requested")
    session.call("tenuto.park")
    session.answer(request, {"kind": "approve-once"})
    console = open_console(web, session).sign_in()
    expect(console.threads).to_contain_text(["Stalled"])
    expect(console.waiting).to_have_text("Stalled. It goes on when a client resumes it with mail.", use_inner_text=True)
    console.button("Stop").click()
    expect(console.state).to_have_text("Idle")


def test_threads_are_searched_filtered_and_ordered_by_activity(web, model, asking, open_console):
    oldest = web.create("Blåbær i Østfold")
    asking("pay")
    model.script(Reply("No.", status=400))
    web.create("Broken", prompt="go").wait()
    console = open_console(web).sign_in()
    titles = console.threads.locator(".title")
    expect(titles).to_have_text(["Broken", "About pay", "Blåbær i Østfold"])
    oldest.send("hello")
    expect(titles).to_have_text(["Blåbær i Østfold", "Broken", "About pay"])
    for state, title in [("Waiting", "About pay"), ("Failed", "Broken")]:
        console.page.get_by_label("State").select_option(state)
        expect(titles).to_have_text([title])
    console.page.get_by_label("Search threads").fill("østfold")
    expect(console.page.get_by_text("No thread fits")).to_be_visible()
    console.page.get_by_label("State").select_option("Any state")
    expect(titles).to_have_text(["Blåbær i Østfold"])


def test_a_long_thread_opens_at_its_end_with_its_queue_and_earlier_entries_can_be_shown(
    session, web, model, open_console
):
    session.ask("The start.")
    model.hold("Still going")
    session.send("Hold on.")
    session.send("Waiting since long ago.")
    for pending in [session.start("session.log", message=f"Note {it}", level="warning") for it in range(1_000)]:
        pending.result()
    console = open_console(web, session).sign_in()
    expect(console.transcript.get_by_role("list", name="Queued")).to_contain_text("Waiting since long ago.")
    expect(console.transcript.get_by_text("Note 999")).to_be_in_viewport()
    expect(console.entries.first).not_to_contain_text("The start.")
    console.button("Show earlier entries").click()
    expect(console.entries.first).to_contain_text("The start.")
    expect(console.transcript.get_by_text("Waiting since long ago.")).to_have_count(1)
    expect(console.button("Show earlier entries")).to_be_hidden()


def test_the_list_is_paged_and_live_and_nothing_polls(web, open_console):
    threads = [web.create(f"Thread {number}") for number in range(51)]
    console = open_console(web)
    console.page.clock.install()
    console.sign_in()
    expect(console.threads).to_have_count(50)
    expect(console.inbox.get_by_text("Nothing is waiting")).to_be_visible()

    def stays_quiet():
        asked = len(console.requests)
        console.page.clock.run_for(15_000)
        return console.requests[asked:] == []

    # The last of the new threads may still be unloading, which the page hears of.
    eventually(stays_quiet)

    console.threads.nth(1).focus()
    web.create("Newest")
    expect(console.threads.first).to_contain_text("Newest")
    expect(console.threads.filter(has=console.page.get_by_text("Thread 49", exact=True))).to_be_focused()
    console.button("Show older threads").click()
    expect(console.threads).to_have_count(52)

    console.threads.last.click()
    expect(console.page.get_by_role("heading", name="Thread 0")).to_be_focused()
    console.message.fill("Meant for the oldest")
    console.threads.first.click()
    expect(console.message).to_have_value("")
    console.page.go_back()
    expect(console.message).to_have_value("Meant for the oldest")
    web.request("DELETE", threads[0].path).result()
    expect(console.alert("has been deleted")).to_be_visible()
    expect(console.threads).to_have_count(51)
