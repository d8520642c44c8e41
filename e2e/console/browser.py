"""Chromium, and the parts of the page by the names that a screen reader gives them."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from support import PATIENCE, TOKEN
from support.manual import ROOT

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NARROW = {"width": 360, "height": 720}
PHONE = {"viewport": NARROW, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=PATIENCE * 1000)


@contextlib.contextmanager
def chromium():
    """The system's, else the one that `make test` has had Playwright fetch."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


class Console:
    """One tab. Its `faults` are script errors, breaches of the CSP, and requests that should not have been made."""

    def __init__(self, browser, url, beside=None, **options):
        """With `beside`, it is another tab of that console's window."""
        self.url, self.faults, self.requests = url, [], []
        options = {"viewport": {"width": 1280, "height": 900}, "locale": "en-US", "reduced_motion": "reduce"} | options
        self.page = page = (beside.page.context if beside else browser.new_context(**options)).new_page()
        page.on("pageerror", self.faults.append)
        page.on("console", self._check_message)
        page.on("request", self._check_request)
        self.token = page.get_by_label("Token")
        self.connection = page.get_by_role("banner").get_by_role("status")
        self.threads = page.get_by_role("navigation", name="Threads").get_by_role("link")
        self.transcript = page.get_by_role("region", name="Transcript")
        self.replies = self.transcript.locator(".reply:visible .text")
        self.entries = self.transcript.locator("#entries > li:visible:not(.run-facts)")
        self.calls = self.transcript.locator(".call summary")
        self.state = page.get_by_role("main").get_by_role("status")
        self.waiting = page.locator("#waiting")
        self.dialog = page.get_by_role("dialog")
        self.jobs = page.get_by_role("list", name="Jobs").get_by_role("listitem")
        self.timers = page.get_by_role("list", name="Timers").get_by_role("listitem")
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

    def card_in_thread(self, tool):
        return self.transcript.get_by_role("article", name=tool, exact=True)

    def verdict(self, card):
        return card.locator(".verdict")

    def tab_to(self, target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(60):
            self.page.keyboard.press(key)
            if target.evaluate("(it) => it.matches(':focus-visible')"):
                return
        raise AssertionError(f"{key} never reaches {target}")

    def press(self, target, key="Tab"):
        """Reaches a control by keyboard, and presses Enter once it takes that."""
        self.tab_to(target, key)
        self._until_taken(target, lambda: self.page.keyboard.press("Enter"))

    def click(self, name, within=None):
        """Clicks a button of a card."""
        target = self.button(name, within)
        self._until_taken(target, target.click)

    def _until_taken(self, target, act):
        """Cards take no answer just after they have moved, and they may move between a look and the act."""
        note = """(it) => {
            window.wasTaken = false;
            const listener = () => (window.wasTaken = it.ariaDisabled !== 'true');
            it.addEventListener('click', listener, { capture: true, once: true });
        }"""
        for _ in range(5):
            expect(target).to_be_enabled()
            target.evaluate(note)
            act()
            if self.page.evaluate("wasTaken"):
                return
        raise AssertionError(f"{target} takes no click")

    def check_accessibility(self):
        """Fails if axe finds anything serious in either colour scheme, or if the page is wider than its window."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
        for scheme in ("light", "dark"):
            self.page.emulate_media(color_scheme=scheme)
            # Axe keeps the styles that it first saw, so it misjudges a button that is enabled during its run.
            faults = self._serious_violations() and self._serious_violations()
            assert not faults, faults
        boxes = "[...document.querySelectorAll('body, .scrolls, .sheet, #agenda')]"
        assert self.page.evaluate(f"{boxes}.every((it) => it.scrollWidth <= it.clientWidth)")

    def _serious_violations(self):
        found = self.page.evaluate(
            "axe.run({ resultTypes: ['violations'], preload: false }).then((it) => it.violations)"
        )
        serious = [it for it in found if it["impact"] in ("serious", "critical")]
        return [(it["id"], node["html"], node["failureSummary"]) for it in serious for node in it["nodes"]]

    def alert(self, text):
        return self.page.get_by_role("alert").filter(has_text=text)

    def _check_message(self, message):
        # Chromium itself logs each call of the API that is refused or cut off.
        is_of_api = any(path in message.location["url"] for path in ("/v1/", "/console/render"))
        is_failed_call = message.text.startswith("Failed to load resource") and is_of_api
        if message.type in ("error", "warning") and not is_failed_call and not message.text.startswith("WebSocket "):
            self.faults.append(message.text)

    def _check_request(self, request):
        self.requests.append(request)
        if not request.url.startswith(f"{self.url}/") or TOKEN in request.url:
            self.faults.append(request.url)
