"""The page in examples/web-chat, on an origin of its own. It is here since it shares this folder's browser."""

import functools
import json
import shlex
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fronts.commands import command, times_run
from playwright.sync_api import expect

from support import TOKEN, call, calls
from support.manual import ROOT, blocks


@pytest.fixture
def site(tmp_path):
    """Builds the page as its `npm start` does, from the packages that the tests have, and serves it."""
    folder = shutil.copytree(
        ROOT / "examples/web-chat", tmp_path / "site", ignore=shutil.ignore_patterns("node_modules")
    )
    (folder / "node_modules").symlink_to(ROOT / "e2e/node/node_modules")
    program, *flags = shlex.split(json.loads((folder / "package.json").read_text())["scripts"]["start"])
    flags = [flag for flag in flags if not flag.startswith("--serve")]
    subprocess.run([ROOT / "node_modules/.bin" / program, *flags], cwd=folder, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Page:
    def __init__(self, page):
        self.page, self.faults = page, []
        page.on("pageerror", self.faults.append)
        self.replies, self.error = page.locator("#messages .assistant"), page.get_by_role("alert")

    def connect(self, server, token="token-of-the-page"):
        self.page.get_by_label("Server").fill(server.web.url)
        self.page.get_by_label("Token").fill(token)
        self.click("Connect")

    def say(self, text):
        self.page.get_by_label("Message").fill(text)
        self.click("Send")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()


@pytest.fixture
def chat(browser, site):
    with browser.new_context() as context:
        chat = Page(context.new_page())
        chat.page.goto(site)
        yield chat
    assert chat.faults == []


def test_the_example_chats_stops_and_keeps_an_approval_through_a_kill(chat, site, launch, model):
    [config] = blocks("docs/ag-ui.md", "toml")
    launch.configure(config.replace("http://127.0.0.1:5173", site))
    launch.set_env(PAGE_TOKEN="token-of-the-page")
    server = launch.serve()
    chat.connect(server)

    reply = model.hold(["<b>Half", " a reply"])
    chat.say("Talk.")
    expect(chat.replies).to_have_text(["<b>Half a reply"])
    chat.click("Stop")
    reply.wait_until_dropped()

    model.script(calls(call("set_title", title="Orders")), calls(call("ask_user", question="Which?")), command())
    chat.say("Work.")
    expect(chat.page).to_have_title("Orders")
    chat.page.get_by_role("textbox", name="Answer").fill("The first.")
    chat.click("Answer")
    expect(chat.button("Approve")).to_be_visible()
    assert "The first." in model.requests[-1].texts("tool")[-1]

    server.kill()
    model.script("It ran.", command())
    chat.page.reload()
    chat.connect(launch.serve())
    chat.click("Approve")
    expect(chat.replies).to_have_text(["<b>Half a reply", "It ran."])
    chat.say("Again.")
    chat.click("Deny")
    expect(chat.button("Send")).to_be_enabled()
    expect(chat.error).to_be_empty()
    assert times_run(launch) == 1


def test_a_page_whose_origin_is_not_listed_gets_nowhere(chat, server):
    chat.connect(server, TOKEN)
    expect(chat.error).to_contain_text("Failed to fetch")
    chat.say("Hello.")
    expect(chat.error).to_contain_text("Failed to fetch")
    assert server.web.get("/v1/threads")["threads"] == []
