"""Built-in tools, questions, plans and sub-agents in the console."""

from playwright.sync_api import expect

from support import call, calls

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_edit_shows_its_diff_and_is_approved_for_the_session(launch, web, session, model, open_console):
    (file := launch.folder / "a.txt").write_text("one\n")
    edits = [("one", f"two{MARKUP}\u202e"), ("two", "three")]
    model.script(*(calls(call("edit", path="a.txt", old_str=old, new_str=new)) for old, new in edits), "Done.")
    message = session.send("Go.")
    console = open_console(web, session).sign_in()
    card = console.card("edit")
    expect(card.locator(".removed")).to_have_text("-one")
    expect(card.locator(".added")).to_have_text(f"+two{MARKUP}\\u202e")
    expect(card.locator(".subject > *").first).to_have_text(str(file))
    expect(card.locator(".for-session pre")).to_contain_text("write(=")
    console.press(console.button("Approve for this session", console.card_in_thread("edit")))
    assert session.reply_to(message) == "Done."
    assert file.read_text().startswith("three")
    # The second edit was not asked about, so the log has no diff of it.
    expect(console.calls).to_have_text(["Tool call: Edited a.txt +1 \u22121 Done"] * 2)
    console.calls.last.click()
    expect(console.transcript.locator(".diff span")).to_have_text(["@@", "-two", "+three"])


def test_a_question_is_answered_by_keyboard(web, session, model, open_console):
    first, second = (call("ask_user", question=text, choices=["red", MARKUP]) for text in ("Which?", "And now?"))
    model.script(calls(first), calls(second), "Done.")
    message = session.send("Go.")
    console = open_console(web, session).sign_in()
    # With the pointer on the inbox no card leaves, so the next one never has to hold back a key.
    console.inbox.hover()
    console.inbox.get_by_role("radio", name="red").press("ArrowDown")
    console.page.keyboard.press("Enter")
    expect(console.inbox.get_by_role("radio", name=MARKUP).first).to_be_disabled()
    again = console.inbox.get_by_role("group", name="And now?")
    again.get_by_role("radio", name="red").check()
    again.get_by_role("textbox").fill("green")
    expect(again.get_by_role("radio", name="red")).not_to_be_checked()
    again.get_by_role("textbox").press("Enter")
    session.reply_to(message)
    assert [answer["answer"] for answer in session.stored("user_input.completed")] == [MARKUP, "green"]


def test_a_plan_is_read_and_approved_and_its_to_do_list_followed(web, model, open_console):
    todos = [{"title": "Write it", "status": "done"}, {"title": "Test it", "status": "in_progress"}]
    plan = call("exit_plan_mode", summary="Two steps", plan="1. Write **it**\n2. Test it")
    model.script(calls(plan), calls(call("update_todos", todos=todos)), "Done.")
    console = open_console(web).sign_in()
    console.button("New thread").click()
    console.page.get_by_label("Title", exact=True).fill("Planned")
    console.page.get_by_label("Plan first").check()
    console.button("Create").click()
    console.message.fill("Go.")
    console.message.press("Enter")
    agenda, card = console.page.locator("#agenda"), console.card_in_thread("Plan")
    expect(agenda.get_by_text("Plan mode")).to_be_visible()
    expect(card.get_by_role("listitem")).to_have_text(["Write it", "Test it"])
    console.press(console.button("Approve the plan", card), "Shift+Tab")
    expect(console.replies).to_have_text(["Done."])
    expect(agenda.get_by_text("Plan mode")).to_be_hidden()
    console.press(agenda.locator("summary", has_text="To-do list: 1 of 2 done"))
    expect(agenda.get_by_role("listitem")).to_have_text(["Done Write it", "In hand Test it"])
    agenda.get_by_text("Plan", exact=True).click()
    expect(agenda.locator("strong")).to_have_text("it")


def test_a_subagents_command_streams_under_its_call(launch, web, session, model, open_console):
    command = f"echo '{MARKUP}'\nuntil [ -e go ]; do sleep 0.05; done"
    task = call("task", agent_type="general-purpose", prompt="Look.", description="Look")
    model.script(calls(task), calls(call("bash", command=command)), "Seen.", "Done.")
    session.send("Go.")
    console = open_console(web, session).sign_in()
    delegated = console.transcript.locator(".delegated")
    expect(delegated).to_contain_text("Needs approval")
    expect(console.card("bash").locator(".command span")).to_have_text(command.splitlines())
    console.click("Approve", console.inbox)
    expect(delegated.locator(".output")).to_have_text(MARKUP)
    (launch.folder / "go").touch()
    expect(console.replies).to_have_text(["Done."])


def test_attachments_are_named_and_a_truncation_is_honoured(launch, web, session, open_console):
    (launch.folder / "notes.txt").write_text("Buy milk.")
    session.ask("Kept.", attachments=[{"type": "file", "path": "notes.txt"}])
    session.ask("Dropped.")
    console = open_console(web, session).sign_in()
    expect(console.transcript).to_contain_text("echo: Dropped.")
    *_, last = (event for event in session.log() if event["type"] == "user.message")
    session.call("session.history.truncate", eventId=last["id"])
    expect(console.transcript).to_contain_text("taken back to here")
    expect(console.transcript).not_to_contain_text("Dropped.")
    expect(console.transcript.locator(".attachment")).to_have_text("Attached: notes.txt")
    expect(console.replies).to_have_count(1)
