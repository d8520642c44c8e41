"""Rewinding a thread in the console."""

import pytest
from playwright.sync_api import expect

from support import call, calls

from .browser import NARROW


@pytest.fixture
def shop(launch):
    (shop := launch.folder / "shop").mkdir()
    launch.configure('[workspaces.shop]\npath = "../shop"')
    for name in ("cart.py", "notes.txt", "old.txt"):
        (shop / name).write_text("one\n")
    return shop


@pytest.fixture
def web(launch, shop):
    return launch.serve().web


def run(thread, prompt):
    """Approves all that the run asks for."""
    message = thread.send(prompt)
    while requests := thread.wait(message)["requests"]:
        thread.answer(requests[0], {"kind": "approve-once"})


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_a_rewind_is_previewed_carried_out_and_its_files_given_back(shop, web, model, open_console):
    console = open_console(web).sign_in()
    console.button("New thread").click()
    console.page.get_by_label("Title", exact=True).fill("Tidy")
    console.button("Create").click()
    expect(console.state).to_have_text("Idle")
    thread = web.thread(web.get("/v1/threads")["threads"][0]["id"])
    run(thread, "Kept.")
    command = "rm old.txt; echo new > new.txt; echo two >> notes.txt"
    edit = call("edit", path="cart.py", old_str="one", new_str="two\nthree")
    model.script(calls(edit), calls(call("bash", command=command)), "Done.")
    run(thread, "Tidy up.")
    (shop / "notes.txt").write_text("mine\n")
    changed = contents(shop)
    expect(console.replies).to_have_text(["echo: Kept.", "Done."])

    console.press(console.button("Rewind to here").last)
    lines = [
        "cart.py undoes +2 \u22121",
        "new.txt is removed",
        "old.txt comes back",
        "notes.txt somebody else has changed it",
        f"bash: {command} it may have done more than change files",
    ]
    expect(console.dialog.get_by_role("listitem")).to_have_text(lines)
    console.check_accessibility()
    console.page.set_viewport_size(NARROW)
    console.check_accessibility()

    run(thread, "Unseen.")
    expect(console.page.locator("#entries")).to_contain_text("echo: Unseen.")
    console.press(console.button("Rewind"))
    expect(console.alert("The thread has changed.")).to_be_visible()
    expect(console.dialog).to_contain_text("including 1 later message")
    assert contents(shop) == changed

    console.press(console.button("Rewind"))
    expect(console.page.locator("#rewound p")).to_have_text("Rewound. 3 files changed. Left alone: notes.txt.")
    expect(console.replies).to_have_text(["echo: Kept."])
    expect(console.message).to_have_value("Tidy up.")
    expect(console.message).to_be_focused()
    assert contents(shop) == {"cart.py": "one\n", "notes.txt": "mine\n", "old.txt": "one\n"}
    console.press(console.button("Give the files back"), "Shift+Tab")
    expect(console.page.locator("#rewound p")).to_contain_text("The files are as before the rewind.")
    assert contents(shop) == changed


def test_a_rewind_waits_for_the_run_may_leave_the_files_and_survives_a_lost_reply(shop, web, model, open_console):
    thread = web.create(enableFileChangeTracking=True)
    model.script(calls(call("edit", path="cart.py", old_str="one", new_str="two")), "Done.")
    run(thread, "Change it.")
    held = model.hold()
    busy = thread.send("Think.")
    console = open_console(web, thread).sign_in()
    expect(console.state).to_have_text("Running")
    console.button("Rewind to here").first.click()
    expect(console.alert("The thread has a run")).to_be_visible()
    console.button("Cancel").click()
    held.release()
    thread.wait(busy)

    console.button("Rewind to here").first.click()
    console.page.get_by_label("Put the files back").uncheck()
    expect(console.dialog.get_by_text("cart.py")).to_be_hidden()
    console.page.route("**/rewind", lambda route: route.abort(), times=1)
    console.button("Rewind").click()
    expect(console.alert("has not been rewound")).to_be_visible()
    console.page.route("**/rewind", lambda route: (route.fetch(), route.abort()), times=1)
    console.button("Rewind").click()
    expect(console.page.locator("#rewound p")).to_have_text("Rewound. The files stay as they are.")
    assert (thread.texts(), (shop / "cart.py").read_text()) == ([], "two\n")


def test_a_thread_that_tracks_no_files_says_so_and_rewinds_its_conversation(web, open_console):
    thread = web.create()
    run(thread, "Hello.")
    console = open_console(web, thread).sign_in()
    expect(console.state).to_have_text("Idle")
    console.button("Rewind to here").click()
    expect(console.dialog).to_contain_text("does not track its files")
    expect(console.dialog.get_by_role("checkbox")).to_be_hidden()
    console.button("Rewind").click()
    expect(console.transcript).to_contain_text("taken back to here")
    assert thread.texts() == []
