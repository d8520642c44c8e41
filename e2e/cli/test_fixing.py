"""An agent fixes a failing test, through a kill."""

import os
import shlex
import signal
import sys

import pytest

from support import call, calls, eventually

from .shell import has_ended

RULES = ["--allow", "read", "--allow", "write(shop/**)", "--allow", "bash(sh check *)", "--deny", "bash(git *)"]
TEST = """\
import unittest
from shop.cart import total

class Cart(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([2, 3]), 5)
"""


@pytest.mark.parametrize(("victim", "verdict"), [("command", "cancelled"), ("runtime", "outcome_unknown")])
def test_a_failing_test_is_fixed_through_a_kill_and_each_command_runs_once(tenuto, launch, model, victim, verdict):
    (launch.folder / "shop").mkdir()
    (cart := launch.folder / "shop/cart.py").write_text("def total(prices):\n    return sum(prices[1:])\n")
    (launch.folder / "test_cart.py").write_text(TEST)
    run_tests = f"{shlex.quote(sys.executable)} -B -m unittest"
    (launch.folder / "check").write_text(
        f'echo "$1" >> runs\nif [ "$1" = slow ]; then echo "pid $$"; exec sleep 600; fi\n{run_tests}\n'
    )
    model.script(
        calls(call("bash", command="sh check before")),
        calls(call("grep", pattern="def total", path="shop")),
        calls(call("view", path="shop/cart.py")),
        calls(call("edit", path="shop/cart.py", old_str="prices[1:]", new_str="prices")),
        calls(call("bash", command="sh check slow")),
        calls(call("bash", command="sh check after")),
        "Fixed.",
    )
    job = tenuto.start("run", *RULES, "Fix the failing test.")
    eventually(lambda: "  | pid " in job.err)
    command, sidecar = int(job.err.partition("  | pid ")[2].split()[0]), job.sidecar()
    os.kill(job.process.pid if victim == "command" else sidecar, signal.SIGKILL)
    eventually(lambda: has_ended(command) and has_ended(sidecar))
    assert (job.out, "  | FAILED (failures=1)" in job.err) == ("", True)

    resumed = tenuto("run", "--resume", session := tenuto.only_session())
    assert (resumed.out, "  | OK" in resumed.err) == ("Fixed.\n", True)
    assert cart.read_text() == "def total(prices):\n    return sum(prices)\n"
    assert (launch.folder / "runs").read_text().split() == ["before", "slow", "after"]
    [shown] = tenuto.lines("sessions", "show", "--json", session)
    errors = [made.get("error", {}).get("code") for made in shown["transcript"]["calls"]]
    assert errors == [None, None, None, None, verdict, None]
    assert "unknown" in model.requests[-1].texts("tool")[4]
    assert "cart.py" in model.requests[-1].texts("tool")[1]
    assert (len(model.requests), tenuto.outcomes(session)) == (7, ["completed"])
