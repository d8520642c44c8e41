"""Filling in forms in the console."""

import json

from playwright.sync_api import expect

from support import calls, eventually
from support.manual import ROOT

EVERYTHING = ROOT / "e2e/node/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
MARKUP = "<img src=x onerror=alert(1)>"
FIELDS = {
    "name": {"type": "string", "title": MARKUP},
    "postcode": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    "phone": {"type": ["string", "null"]},
    "code": {"type": "string", "pattern": "^[A-Z]+$"},
    "letter": {"type": "string", "default": "Dear Kim,\r\n\r\nThanks."},
    "reply": {"type": "string", "default": "Yes,\nplease."},
    "due": {"type": "string", "format": "date-time"},
    "extra": {"type": "object"},
}


def test_the_form_of_the_reference_mcp_server_has_the_right_controls_and_faults(server, web, model, open_console):
    everything = {"command": "node", "args": [str(EVERYTHING), "stdio"]}
    options = {"mcpServers": {"e": everything}, "permissions": "inbox", "permissionRules": {"allow": ["e-*"]}}
    session = server.connect().create(**options)
    session.ask("Start the server.")
    eventually(lambda: "trigger-elicitation" in json.dumps(session.call("session.mcp.listTools", serverName="e")))
    model.script(calls("e-trigger-elicitation-request"))
    message = session.send("go")
    console = open_console(web, session).sign_in()
    card = console.card_in_thread("Form")
    expect(card).to_contain_text("The MCP server e asks:")
    name, email, integer = (card.get_by_label(it, exact=it == "String") for it in ("String", "email format", "Integer"))
    instruments = card.get_by_role("group", name="Untitled Multiple Select")
    for label, kind in [
        ("email format", "email"),
        ("uri format", "url"),
        ("date format", "date"),
        ("1-1000", "number"),
    ]:
        expect(card.get_by_label(label)).to_have_attribute("type", kind)

    email.fill("nobody")
    integer.fill("101")
    for instrument in ("Piano", "Violin", "Drums"):
        instruments.get_by_role("checkbox", name=instrument).check()
    console.click("Submit", card)
    expect(name).to_be_focused()
    expect(name).to_have_accessible_description("This is required. Your full, legal name")
    faults = ["This is required.", "Give an email address.", "Give 100 or less.", "Choose at most 3."]
    expect(card.locator(".field:has([aria-invalid=true]) .error")).to_have_text(faults)

    name.fill("12345")
    email.fill("ada@example.com")
    integer.fill("7")
    instruments.get_by_role("checkbox", name="Guitar").uncheck()
    card.get_by_role("radio", name="No").check()
    card.get_by_label("date format").fill("1990-12-10")
    card.get_by_role("combobox", name="Titled Single Select Enum (optional)", exact=True).select_option("Wonder Woman")
    console.click("Submit", card)
    assert "ada@example.com" in session.reply_to(message)
    [answer] = session.stored("elicitation.completed")
    given = {
        "name": "12345",
        "check": False,
        "birthdate": "1990-12-10",
        "integer": 7,
        "number": 3.14,
        "untitledMultipleSelectEnum": ["Piano", "Violin", "Drums"],
        "titledSingleSelectEnum": "hero-3",
    }
    assert given.items() <= answer["content"].items()
    assert "homepage" not in answer["content"]


def test_text_stays_text_defaults_keep_their_lines_and_an_answered_form_cannot_change(web, session, open_console):
    form = {"message": "Who?", "requestedSchema": {"type": "object", "properties": FIELDS, "required": ["name"]}}
    asked = session.start("session.ui.elicitation", **form)
    console = open_console(web, timezone_id="Europe/Oslo").sign_in()
    card = console.card("Form")
    card.get_by_label(MARKUP).fill("Kim")
    for label in ("postcode", "phone", "code"):
        card.get_by_label(f"{label} (optional)").and_(card.locator(f"[name='field:{label}']")).fill("12345")
    card.get_by_label("due").fill("2031-01-02T13:30")
    card.get_by_label("extra").fill('{"a": 1}')
    card.get_by_label("reply").press("Control+End")
    console.page.keyboard.type("\nKim")
    console.page.reload()
    console.click("Submit")
    code = card.get_by_role("textbox", name="code (optional)", exact=True)
    expect(code).to_have_accessible_description('"12345" does not match "^[A-Z]+$".')
    code.fill("")
    console.click("Submit")
    assert asked.result()["content"] == {
        "name": "Kim",
        "postcode": "12345",
        "phone": "12345",
        "letter": "Dear Kim,\r\n\r\nThanks.",
        "reply": "Yes,\nplease.\nKim",
        "due": "2031-01-02T12:30:00.000Z",
        "extra": {"a": 1},
    }
    expect(code).not_to_be_editable()

    asked = session.start("session.ui.elicitation", **form)
    console.click("Decline")
    assert asked.result() == {"action": "decline"}
