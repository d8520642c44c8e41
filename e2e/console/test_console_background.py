"""Jobs and timers in the console."""

import re

import pytest
from jobs.steps import background, detached, gated, release
from playwright.sync_api import expect

from support import Reply, call, calls, eventually, tool

from .browser import NARROW

MARKUP = "<img src=x onerror=alert(1)>"
NOTE_REPLIES = """() => {
    window.everShown = [];
    const note = () => everShown.push(...[...document.querySelectorAll('.reply')].map((it) => it.textContent));
    new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""


@pytest.fixture
def work(launch):
    """A detached command outlives its runtime, so a test that fails must not leave one waiting."""
    yield launch.folder
    (launch.folder / "over").touch()


@pytest.fixture
def create(server, work):
    return lambda **options: server.connect().create(workingDirectory=str(work), permissions="inbox", **options)


def test_a_job_shows_its_output_and_its_end_which_is_no_persons_word(create, work, web, model, open_console):
    session = create(permissionRules={"allow": ["*"]})
    model.script(calls(background(gated(code=3))), "Started.", "It broke.")
    session.ask("Go.")
    console = open_console(web, session).sign_in()
    expect(console.calls).to_contain_text(["Running as a job"])
    expect(console.jobs.locator("summary")).to_have_text(["Job the job Running"])
    expect(console.button("Stop")).to_be_enabled()
    console.press(console.jobs.locator("summary"))
    expect(console.jobs.locator("pre")).to_have_text("begun-a")

    release(work)
    expect(console.replies).to_have_text(["Started.", "It broke."])
    expect(console.calls).to_contain_text(["Failed: exit 3"])
    expect(console.jobs).to_have_count(0)
    notice = console.transcript.locator(".mail")
    expect(notice).to_contain_text("From the runtime, about job-1")
    expect(notice).to_contain_text("done-a")
    expect(console.button("Rewind to here")).to_have_count(1)
    expect(console.button("Stop")).to_be_disabled()


def test_a_detached_command_is_named_followed_and_stopped_with_no_new_run(create, work, web, model, open_console):
    session = create()
    model.script(calls(detached(f"({gated()}); {gated('b')}")), "Started.")
    session.send("Go.")
    console = open_console(web, session).sign_in()
    expect(console.card("bash").get_by_text("This command is detached.")).to_be_visible()
    console.click("Approve", console.inbox)
    expect(console.replies).to_have_text(["Started."])
    expect(console.jobs).to_contain_text(["Detached"])
    session.call("tenuto.park")
    console.jobs.locator("summary").click()
    expect(console.jobs.locator("pre")).to_have_text("begun-a")
    release(work)
    expect(console.jobs.locator("pre")).to_contain_text("done-a")
    console.press(console.button("Stop job: the job"))
    expect(console.dialog).to_contain_text("the job")
    console.press(console.button("Stop the job"))
    expect(console.jobs).to_have_count(0)
    expect(console.calls.locator(".state")).to_have_text(["Stopped"])
    assert [job["status"] for job in session.call("session.tasks.list")["tasks"]] == ["cancelled"]
    status = session.status()
    assert (status["queued"], status.get("messageId"), len(model.requests)) == ([], None, 2)


def test_timers_are_listed_and_removed_and_their_message_is_no_persons_word(create, web, model, open_console):
    session = create(permissionRules={"allow": ["*"]})
    model.script(calls(background(gated())), "Started.")
    session.ask("Go.")
    console = open_console(web, session).sign_in()
    session.call("tenuto.schedule.add", prompt=f"Report {MARKUP} " * 9, cron="0 9 29 2 *", timezone="Europe/Oslo")
    session.call("tenuto.schedule.add", prompt="Ask again", afterMs=3_600_000)
    expect(console.timers.locator("summary")).to_contain_text([f"Timer Report {MARKUP}", "Timer Ask again Due"])
    console.timers.first.locator("summary").click()
    expect(console.timers.get_by_text("It repeats by 0 9 29 2 *, in Europe/Oslo.")).to_be_visible()
    console.check_accessibility()
    console.page.set_viewport_size(NARROW)
    console.check_accessibility()

    console.press(console.button("Remove timer: Ask again"))
    console.press(console.button("Remove the timer"))
    expect(console.timers).to_have_count(1)
    assert [timer["id"] for timer in session.status()["timers"]] == [1]
    session.call("tenuto.schedule.add", prompt="Wake up", afterMs=1)
    expect(console.transcript.locator(".mail > *")).to_have_text(["From timer 3", "Wake up"])


def test_a_sub_agent_stays_out_of_the_reply_and_counts_for_its_own_run(create, web, model, open_console):
    session = create(streaming=True)
    aside = Reply(["Aside"], calls=(call("bash", command="touch seen"),))
    report = Reply(["Re", "port."], tokens=5_003)
    task = call("task", agent_type="general-purpose", prompt="Look.", description="Look", mode="background")
    scripts = {"Go.": [Reply(calls=(task,)), "Started.", "Later.", "Thanks."], "Look.": [aside, report]}
    model.default = lambda request: scripts[request.texts("user")[0]].pop(0)
    session.ask("Go.")
    console = open_console(web, session).sign_in()
    expect(console.jobs).to_contain_text(["Look"])
    # This run can reach the page only through the stream, which the sub-agent's deltas then take too.
    session.ask("Again.")
    facts = console.transcript.locator(".run-facts")
    expect(facts).to_have_count(2)
    console.jobs.locator("summary").click()
    expect(console.jobs.locator("pre")).to_have_text("touch seen")
    console.page.evaluate(NOTE_REPLIES)
    console.click("Approve", console.inbox)
    expect(console.replies).to_have_text(["Started.", "Later.", "Thanks."])
    assert not [text for text in console.page.evaluate("everShown") if "port." in text]
    expect(facts).to_have_count(3)
    expect(facts.first).to_contain_text(re.compile(r"5,\d{3} tokens in"))
    expect(facts.filter(has_text=re.compile(r"5,\d{3}"))).to_have_count(1)


def test_a_request_that_became_a_job_is_still_answered_in_its_thread(server, web, model, open_console):
    options = {"deferredTools": [tool("refund", asks=True)], "permissions": "inbox", "replyWhileWaiting": True}
    session = server.connect().create(**options)
    model.script(calls("refund"), "It waits.", "It was refused.")
    session.send("Refund me.")
    eventually(session.requests)
    session.ask("Any news?")
    console = open_console(web, session).sign_in()
    expect(console.jobs).to_contain_text(["Waiting"])
    expect(console.calls).to_contain_text(["Needs approval"])
    console.click("Deny", console.card_in_thread("refund"))
    expect(console.calls).to_contain_text(["Denied"])
    expect(console.jobs).to_have_count(0)
