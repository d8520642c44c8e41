"""Built-in tools, questions, forms and sub-agents in the console."""

import pytest
from playwright.sync_api import expect

from support import call, calls

MARKUP = "<img src=x onerror=alert(1)>"
FIELDS = {
    "name": {"type": "string", "title": MARKUP},
    "age": {"type": "integer", "minimum": 1},
    "size": {"type": "string", "enum": ["s", "m"], "default": "m"},
    "agrees": {"type": "boolean"},
    "days": {"type": "array", "items": {"anyOf": [{"const": "mo", "title": "Monday"}, {"const": "tu"}]}},
    "note": {"type": "string"},
}


@pytest.fixture
def session(launch, server):
    return server.connect().create(permissions="inbox", workingDirectory=str(launch.folder))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_an_edit_shows_its_diff_and_is_approved_for_the_session(launch, web, session, model, open_console, scheme):
    (file := launch.folder / "a.txt").write_text("one\n")
    edits = [("one", f"two{MARKUP}\u202e"), ("two", "three")]
    model.script(*(calls(call("edit", path="a.txt", old_str=old, new_str=new)) for old, new in edits), "Done.")
    message = session.send("Go.")
    console = open_console(web, session, color_scheme=scheme).sign_in()
    card = console.card("edit")
    expect(card.locator(".removed")).to_have_text("-one")
    expect(card.locator(".added")).to_have_text(f"+two{MARKUP}\\u202e")
    expect(card.locator(".arguments")).to_contain_text('"old_str": "one"')
    expect(card.locator(".for-session")).to_contain_text("write(=")
    console.button("Approve for this session").press("Enter")
    assert session.reply_to(message) == "Done."
    assert file.read_text().startswith("three")


def test_a_question_is_answered_by_keyboard(web, session, model, open_console):
    first, second = (call("ask_user", question=text, choices=["red", MARKUP]) for text in ("Which?", "And now?"))
    model.script(calls(first), calls(second), "Done.")
    message = session.send("Go.")
    console = open_console(web, session).sign_in()
    # With the pointer on the inbox no card leaves, so the next one never has to hold back a key.
    console.inbox.hover()
    console.inbox.get_by_role("radio", name="red").press("ArrowDown")
    console.page.keyboard.press("Enter")
    again = console.inbox.get_by_role("group", name="And now?")
    again.get_by_role("radio", name="red").check()
    again.get_by_role("textbox").fill("green")
    expect(again.get_by_role("radio", name="red")).not_to_be_checked()
    again.get_by_role("textbox").press("Enter")
    session.reply_to(message)
    assert [answer["answer"] for answer in session.stored("user_input.completed")] == [MARKUP, "green"]


def test_a_form_is_filled_in_or_declined(web, session, open_console):
    form = {"message": "Who?", "requestedSchema": {"type": "object", "properties": FIELDS, "required": ["name"]}}
    asked = session.start("session.ui.elicitation", **form)
    console = open_console(web).sign_in()
    card = console.card("elicitation")
    card.get_by_label(MARKUP).fill("Kim")
    card.get_by_label("agrees").select_option(label="No")
    card.get_by_label("days").select_option(label="Monday")
    card.get_by_role("spinbutton").fill("0")
    console.button("Submit").click()
    expect(console.alert("stays open")).to_be_visible()
    card.get_by_role("spinbutton").fill("7")
    card.get_by_role("spinbutton").press("Enter")
    assert asked.result()["content"] == {"name": "Kim", "age": 7, "size": "m", "agrees": False, "days": ["mo"]}

    asked = session.start("session.ui.elicitation", **form)
    console.button("Decline", card.nth(1)).click()
    assert asked.result() == {"action": "decline"}


def test_a_subagents_command_streams_under_its_call(launch, web, session, model, open_console):
    command = f"echo '{MARKUP}'\nuntil [ -e go ]; do sleep 0.05; done"
    task = call("task", agent_type="general-purpose", prompt="Look.", description="Look")
    model.script(calls(task), calls(call("bash", command=command)), "Seen.", "Done.")
    session.send("Go.")
    console = open_console(web, session).sign_in()
    delegated = console.transcript.locator(".delegated")
    expect(delegated).to_contain_text("Needs approval")
    expect(console.card("bash").locator(".command span")).to_have_text(command.splitlines())
    console.button("Approve").click()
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
