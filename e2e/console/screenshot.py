"""Takes the README's picture of the console, with a real server and a scripted model.

PYTHONPATH=e2e .cache/venv/bin/python -m console.screenshot
"""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from support import Launcher, MockModel, Reply, call, calls, tool
from support.manual import ROOT

from .browser import Console, chromium

WORKSPACES = ("shop", "platform")
TOOLS = [tool("find_order"), tool("list_charges"), tool("refund", asks=True), tool("deploy", asks=True)]


def stage(launch, model):
    """Starts a server with a few threads, and returns its client and the thread to show."""
    launch.configure("".join(f'[workspaces.{name}]\npath = "{name}"\n' for name in WORKSPACES))
    for name in WORKSPACES:
        (launch.home / name).mkdir()
    web = launch.serve().web

    def start(title, workspace, *replies, prompt="Go ahead.", **fields):
        model.script(*replies)
        return web.create(title, workspace=workspace, prompt=prompt, tools=TOOLS, **fields)

    def give(thread, result):
        thread.answer(thread.wait()["requests"][0], result)

    start("Summarise last week's returns", "shop", "Done.").wait()
    start("Draft the release notes", "platform", "Done.").wait()
    start("Find the slow checkout query", "platform", held := Reply("Looking", held=True))
    held.wait_until_asked()
    refund = start(
        "Order 4127 was charged twice",
        "shop",
        calls(call("find_order", order=4127)),
        calls(call("list_charges", order=4127, include="retries")),
        Reply(
            "Order 4127 is one item at €89.00, but it has two charges, four seconds apart. The first attempt timed "
            "out at checkout, and went through all the same.\n\nI will refund the second charge and keep the first.",
            calls=(call("refund", charge="ch_8f2c41", cents=8900, reason="duplicate"),),
        ),
        prompt="A customer says that order 4127 was charged twice. Check it, and refund what we owe.",
    )
    give(refund, "One item, 8900 cents.")
    give(refund, "ch_8f2c3d and ch_8f2c41, 8900 cents each.")
    refund.wait()
    deploy = calls(call("deploy", version="2.14.0", to="production"))
    start("Ship 2.14 to production", "platform", deploy, permissionTimeoutMs=1_800_000).wait()
    return web, refund


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        MockModel() as model,
        Launcher(Path(folder), model) as launch,
        chromium() as browser,
    ):
        web, thread = stage(launch, model)
        options = {"viewport": {"width": 1240, "height": 790}, "locale": "en-GB", "reduced_motion": "reduce"}
        console = Console(browser, web.url, **options).visit(thread).sign_in()
        expect(console.card("deploy")).to_contain_text("Ship 2.14")
        expect(console.transcript).to_contain_text("Needs approval")
        console.page.evaluate("document.activeElement.blur()")
        console.page.screenshot(path=ROOT / "docs/images/console.png")


if __name__ == "__main__":
    main()
