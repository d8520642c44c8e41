"""A coding run with real tools on a real project, among a few other threads. Only the model is scripted."""

import os

from support import Launcher, MockModel, Reply, call, calls, tool
from support.web import Thread, Web

CONFIG = """
[workspaces.shop]
path = "../shop"

[workspaces.platform]
path = "../platform"

[prices.mock]
input = 3
output = 15
"""

CART = '''def total(prices, discount=0):
    """Gives the sum in cents, less a discount in percent."""
    return int(sum(prices) * (1 - discount / 100))
'''
TESTS = """import unittest

from cart import total


class Total(unittest.TestCase):
    def test_no_discount(self):
        self.assertEqual(total([250, 1000]), 1250)

    def test_half_a_cent_rounds_up(self):
        self.assertEqual(total([995], discount=10), 896)
"""
FIX = {
    "path": "cart.py",
    "old_str": "    return int(sum(prices) * (1 - discount / 100))",
    "new_str": "    hundredths = sum(prices) * (100 - discount)\n    return (hundredths + 50) // 100",
}
SUMMARY = """Both tests pass. `total()` **cut off** half cents, and now rounds them in whole numbers:

| Cart | Before | After |
|---|--:|--:|
| 995 cents, 10% off | 895 | 896 |
"""


def stage(launch: Launcher, model: MockModel) -> tuple[Web, Thread]:
    """Starts a server, and returns its client and the thread of the run. Two other threads wait for approval."""
    shop = launch.folder / "shop"
    shop.mkdir()
    (launch.folder / "platform").mkdir()
    (shop / "cart.py").write_text(CART)
    (shop / "test_cart.py").write_text(TESTS)
    (shop / "CHANGES.md").write_text("# Changes\n")
    launch.configure(CONFIG)
    web = launch.serve(PATH=os.environ["PATH"]).web

    def start(title: str, workspace: str, *replies: object, prompt: str = "Go ahead.", **fields: object) -> Thread:
        model.script(*replies)
        thread = web.create(title, workspace=workspace, prompt=prompt, **fields)
        thread.wait()
        return thread

    start("Draft the release notes", "platform", "Done.")
    start("Find the slow checkout query", "platform", Reply("The model is not available.", status=400))

    def run_tests() -> dict:
        return call("bash", command="python3 -B -m unittest", description="Run the tests")

    note = call("edit", path="CHANGES.md", old_str="# Changes\n", new_str="# Changes\n\n- Round half cents up.\n")
    coding = start(
        "Totals are a cent too low",
        "shop",
        Reply(calls=(run_tests(), call("view", path="cart.py")), tokens=2_140),
        Reply(calls=(call("edit", **FIX),), tokens=2_760),
        Reply(calls=(run_tests(),), tokens=2_910),
        Reply(SUMMARY, tokens=3_050),
        prompt="Discounted totals are sometimes a cent too low. Find out why, and fix it.",
        enableFileChangeTracking=True,
    )
    while requests := coding.wait()["requests"]:
        coding.answer(requests[0], {"kind": "approve-once"}, by="console")
    start("Update the changelog", "shop", calls(note))
    deploy = calls(call("deploy", version="2.14.0", to="production"))
    start("Ship 2.14 to production", "platform", deploy, tools=[tool("deploy", asks=True)])
    return web, coding
