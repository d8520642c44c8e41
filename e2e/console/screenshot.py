"""Takes the README's picture of the console. With a folder, it puts one of each size and colour scheme there instead.

PYTHONPATH=e2e .cache/venv/bin/python -m console.screenshot [FOLDER]
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from support import Launcher, MockModel
from support.manual import ROOT

from .browser import NARROW, Console, chromium
from .coding_run import stage

WIDE = {"width": 1280, "height": 960}


def photograph_every_way(console: Console, folder: Path) -> None:
    page = console.page
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(WIDE)
        page.screenshot(path=folder / f"wide-{scheme}.png")
        page.set_viewport_size(NARROW)
        for pane in ("threads", "inbox", "thread"):
            page.locator(f"#tabs [value={pane}]").click()
            page.screenshot(path=folder / f"narrow-{pane}-{scheme}.png")


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="demo-") as folder,
        MockModel() as model,
        Launcher(Path(folder), model) as launch,
        chromium() as browser,
    ):
        web, thread = stage(launch, model)
        console = Console(browser, web.url, viewport=WIDE, locale="en-GB", reduced_motion="reduce")
        console.visit(thread).sign_in()
        expect(console.card("deploy")).to_be_visible()
        expect(console.transcript.get_by_role("table")).to_be_visible()
        console.calls.nth(2).click()
        expect(console.transcript.locator(".diff")).to_be_visible()
        console.page.mouse.move(0, 0)
        console.page.evaluate("document.activeElement.blur()")
        if len(sys.argv) > 1:
            photograph_every_way(console, Path(sys.argv[1]))
        else:
            console.page.screenshot(path=ROOT / "docs/images/console.png")


if __name__ == "__main__":
    main()
