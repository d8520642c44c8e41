"""Starting, following and stopping threads in the console."""

import pytest
from playwright.sync_api import expect

from support import Reply, calls, eventually, tool


def test_the_keyboard_alone_starts_a_thread_and_approves_its_call(launch, model, open_console):
    for name in ("docs", "shop"):
        (launch.folder / name).mkdir()
    launch.configure('[workspaces.docs]\npath = "../docs"\n[workspaces.shop]\npath = "../shop"')
    web = launch.serve().web
    console = open_console(web).sign_in()
    keyboard = console.page.keyboard

    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(20):
            keyboard.press(key)
            if target.evaluate("(it) => it.matches(':focus-visible')"):
                return
        raise AssertionError(f"{key} never reaches {target}")

    tab_to(console.button("New thread"))
    keyboard.press("Enter")
    expect(console.page.get_by_role("option")).to_have_text(["docs", "shop"])
    keyboard.type("Stock")
    keyboard.press("Tab")
    keyboard.press("ArrowDown")
    tab_to(console.button("Create"))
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
    tab_to(console.button("Skip to the inbox"), "Shift+Tab")
    keyboard.press("Enter")
    tab_to(approve := console.button("Approve"))
    keyboard.press("Enter")
    expect(console.inbox).to_contain_text("Needs a result")
    expect(approve).to_be_focused()


@pytest.mark.parametrize("sender", ["the page", "another client"])
def test_a_reply_that_overtakes_the_first_status_is_announced_and_history_is_not(web, open_console, sender):
    thread = web.create(prompt="old")
    thread.wait()
    console, held = open_console(web, thread), []
    console.page.route(f"**{thread.path}", lambda route: held.append(route), times=1)
    console.sign_in()
    eventually(lambda: console.page.title() and held)
    if sender == "the page":
        early_status = None
        console.message.fill("new")
        console.message.press("Enter")
    else:
        early_status = held[0].fetch()
        thread.send("new")
    expect(console.replies).to_have_text(["echo: old", "echo: new"])
    held[0].fulfill(response=early_status or held[0].fetch())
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
    console.sign_in()
    expect(console.replies).to_have_text(["echo: before"])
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
    expect(console.connection).to_contain_text("Disconnected")
    launch.serve(http=web.port)
    expect(console.replies).to_have_count(0)

    last.say("Once more.", "reasoning_content")
    console.transcript.get_by_text("Reasoning").click()
    last.say("Third try")
    last.finish()
    expect(console.threads).to_contain_text(["Idle"])
    expect(console.replies).to_have_text(["Third try"])
    expect(console.transcript.get_by_text("Once more.")).to_be_visible()
    expect(console.transcript.get_by_text("Reasoning")).to_be_focused()


def test_a_send_whose_answer_is_lost_keeps_its_text_and_is_stored_once(web, open_console):
    thread = web.create()
    console = open_console(web, thread).sign_in()
    console.page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    console.message.fill("again")
    console.button("Send").click()
    expect(console.alert("Sending failed")).to_be_visible()
    expect(console.message).to_have_value("again")
    console.button("Send").click()
    expect(console.message).to_have_value("")
    thread.wait(thread.send("last"))
    assert thread.texts() == ["again", "echo: again", "last", "echo: last"]

    console.message.fill("again")
    console.button("Send").click()
    expect(console.replies).to_have_text(["echo: again", "echo: last", "echo: again"])


def test_the_list_is_paged_and_live_and_nothing_polls(web, open_console):
    threads = [web.create(f"Thread {number}") for number in range(51)]
    console = open_console(web)
    console.page.clock.install()
    console.sign_in()
    expect(console.threads).to_have_count(50)
    asked = len(console.requests)
    console.page.clock.run_for(20_000)
    assert console.requests[asked:] == []

    console.threads.last.focus()
    web.create("Newest")
    expect(console.threads.first).to_contain_text("Newest")
    expect(console.threads.filter(has=console.page.get_by_text("Thread 1", exact=True))).to_be_focused()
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
