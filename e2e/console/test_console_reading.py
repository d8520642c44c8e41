"""Reading a run in the console: Markdown, calls, and text that could mislead."""

from playwright.sync_api import expect

from support import call, calls

from .browser import NARROW
from .coding_run import stage

DOCUMENT = """# Result

It is **fixed**, in `calc.py`. <script>alert(1)</script> <img src=/inline.png>

```python
def add(a, b):
    return a + b
```

| Case | Sum |
|---|--:|
| One | 3 |

![A chart](/chart.png) ![Another](https://example.com/chart.png) [Run](javascript:alert(1))
[The docs](https://example.com/docs#part)
"""
FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
PERSIAN = "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645"
FORM = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "In full"},
        "agrees": {"type": "boolean"},
        "size": {"enum": ["s", "m"]},
        "days": {"type": "array", "items": {"enum": ["Monday", "Tuesday"]}},
    },
    "required": ["name"],
}


def test_markdown_is_drawn_and_nothing_in_it_runs_or_loads(web, model, open_console):
    model.script(DOCUMENT + "\n" + ">" * 5_000 + " Deep")
    thread = web.create(prompt="go")
    console = open_console(web, thread).sign_in()
    reply = console.replies
    expect(reply.get_by_role("heading")).to_have_text("Result")
    expect(reply.locator("strong, code")).to_have_text(["fixed", "calc.py"])
    assert reply.locator("pre").text_content() == "def add(a, b):\n    return a + b\n"
    expect(reply.get_by_role("columnheader")).to_have_text(["Case", "Sum"])
    expect(reply.get_by_role("cell").last).to_have_css("text-align", "end")
    expect(reply).to_contain_text("<script>alert(1)</script> <img src=/inline.png>")
    expect(reply).to_contain_text("Image: A chart Image: Another (example.com) Run The docs (example.com)")
    expect(reply.get_by_text("Deep")).to_be_visible()
    expect(reply.get_by_role("link")).to_have_text(["Another", "The docs"])
    expect(reply.locator("img, script")).to_have_count(0)
    assert not [request.url for request in console.requests if request.url.endswith(".png")]


def test_a_call_is_one_line_that_unfolds_into_a_bounded_box(launch, server, web, model, open_console):
    session = server.connect().create(workingDirectory=str(launch.folder), permissionRules={"allow": ["*"]})
    model.script(
        calls(call("create", path="calc.py", file_text="a = 1\nb = 2\n")),
        calls(call("edit", path="calc.py", old_str="b = 2\n", new_str="b = 3\nc = 4\n")),
        calls(call("bash", description="Run the tests", command="seq 3000; exit 1")),
        calls(call("bash", command="echo '[exit code 7]'")),
        "Done.",
    )
    session.ask("Go.")
    console = open_console(web, session).sign_in()
    lines = [
        "Created calc.py +2 \u22120 Done",
        "Edited calc.py +2 \u22121 Done",
        "Run the tests seq 3000; exit 1 Failed: exit 1",
        "Run echo '[exit code 7]' Done",
    ]
    expect(console.calls).to_have_text([f"Tool call: {line}" for line in lines])
    expect(console.calls.nth(2).locator(".state")).to_have_attribute("data-state", "failed")
    assert all(line.bounding_box()["height"] < 45 for line in console.calls.all())
    console.press(console.calls.nth(2))
    command = console.transcript.locator(".call").nth(2)
    expect(command.locator("pre:visible").last).to_contain_text("2999\n3000")
    assert command.bounding_box()["height"] < 600


def test_only_what_can_hide_or_reorder_a_command_is_marked(web, session, model, open_console):
    harmless = f"echo {FAMILY} \u2764\ufe0f 1\ufe0f\u20e3 {PERSIAN}\r\ncp \u05d0 \u05d1 > \u05d2\r\n"
    model.script(calls(call("bash", command=f"{harmless}rm a\u200db \u202ec\rd\x1b[8m")))
    session.send("Go.")
    command = open_console(web).sign_in().card("bash").locator(".command")
    expect(command.locator("mark")).to_have_text([r"\u200d", r"\u202e", r"\u000d", r"\u001b"])
    expect(command).to_contain_text(f"{FAMILY} \u2764\ufe0f 1\ufe0f\u20e3 {PERSIAN}")
    places = [word.bounding_box()["x"] for word in command.locator("span").nth(1).locator("bdi").all()]
    assert len(places) == 3
    assert places == sorted(places)


def test_axe_finds_nothing_serious_in_a_coding_run_in_either_scheme_and_at_either_size(launch, model, open_console):
    web, thread = stage(launch, model)
    model.script(calls(call("bash", command="git status")))
    thread.wait(thread.send("And now?"))
    session = launch.runtimes[-1].connect().create(permissions="inbox")
    session.start("session.ui.elicitation", message="Who?", requestedSchema=FORM)
    console = open_console(web, thread)
    page = console.page
    expect(console.token).to_be_visible()
    console.check_accessibility()
    console.sign_in()
    expect(console.transcript.get_by_role("table")).to_be_visible()
    for unfolded in (console.calls.first, console.calls.nth(2), console.transcript.get_by_text("Edit the arguments")):
        unfolded.click()
    console.card("deploy").get_by_role("textbox").fill("Unsent, so the card stays.")
    web.thread(web.get("/v1/requests")["requests"][1]["sessionId"]).post("/abort")
    expect(console.verdict(console.card("deploy"))).to_be_visible()
    console.click("Submit")
    expect(console.inbox.get_by_text("This is required.")).to_be_visible()
    console.check_accessibility()
    page.set_viewport_size(NARROW)
    for pane in ("inbox", "thread", "threads"):
        page.locator(f"#tabs [value={pane}]").click()
        console.check_accessibility()
    console.button("New thread").click()
    console.check_accessibility()


def test_no_character_can_make_a_links_address_read_backwards(web, model, open_console):
    model.script("[Bank\u202e](https://moc.knab.example/)\n\n\u202e<https://example.org/moc.knab>")
    thread = web.create(prompt="go")
    thread.wait()
    addresses = open_console(web, thread).sign_in().replies.locator("small, p:last-child a")
    expect(addresses).to_have_text(["(moc.knab.example)", "https://example.org/moc.knab"])
    left_of_letter = """(it, index) => {
        const letter = new Range();
        letter.setStart(it.firstChild, index);
        letter.setEnd(it.firstChild, index + 1);
        return letter.getBoundingClientRect().left;
    }"""
    for address in addresses.all():
        assert address.evaluate(left_of_letter, 2) < address.evaluate(left_of_letter, 3)
