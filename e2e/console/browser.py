"""Chromium, and the parts of the page by the names that a screen reader gives them."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from support import PATIENCE, TOKEN

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"viewport": {"width": 375, "height": 720}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=PATIENCE * 1000)


@contextlib.contextmanager
def chromium():
    """The system's, else the one that `make test` has had Playwright fetch."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


class Console:
    """One tab. Its `faults` are script errors, breaches of the CSP, and requests that should not have been made."""

    def __init__(self, browser, url, **options):
        self.url, self.faults, self.requests = url, [], []
        self.page = page = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options).new_page()
        page.on("pageerror", self.faults.append)
        page.on("console", self._check_message)
        page.on("request", self._check_request)
        self.token = page.get_by_label("Token")
        self.connection = page.get_by_role("banner").get_by_role("status")
        self.threads = page.get_by_role("navigation", name="Threads").get_by_role("link")
        self.transcript = page.get_by_role("region", name="Transcript")
        self.replies = self.transcript.locator(".reply:visible .text")
        self.message = page.get_by_role("textbox", name="Message")
        self.inbox = page.get_by_role("complementary", name="Inbox")

    def visit(self, thread=None):
        self.page.goto(f"{self.url}/#thread={thread.id}" if thread else self.url)
        return self

    def sign_in(self, token=TOKEN):
        self.token.fill(token)
        self.token.press("Enter")
        expect(self.connection).to_have_text("Live")
        return self

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def card(self, tool):
        return self.inbox.get_by_role("article", name=tool, exact=True)

    def alert(self, text):
        return self.page.get_by_role("alert").filter(has_text=text)

    def _check_message(self, message):
        # Chromium itself logs each call of the API that is refused or cut off.
        is_failed_call = message.text.startswith("Failed to load resource") and "/v1/" in message.location["url"]
        if message.type in ("error", "warning") and not is_failed_call:
            self.faults.append(message.text)

    def _check_request(self, request):
        self.requests.append(request)
        if not request.url.startswith(f"{self.url}/") or TOKEN in request.url:
            self.faults.append(request.url)
