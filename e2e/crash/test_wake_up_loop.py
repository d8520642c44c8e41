"""Jobs end and timers fall due on two runtimes that are killed at random instants.

`TENUTO_KILLS` sets the number of kills. `TENUTO_SEED` seeds every choice, though not the timing.
"""

import collections
import os
import random
import time

import pytest

from support import Launcher

from .fleet import Fleet
from .wake_ups import WakeUps, improvise

KILLS = int(os.environ.get("TENUTO_KILLS", 25))
SEED = int(os.environ.get("TENUTO_SEED", 0))
KILLS_IN_A_ROUND = 50


@pytest.mark.timeout(120 + 3 * KILLS)
def test_no_kill_loses_or_repeats_a_wake_up_or_leaves_a_process(tmp_path, model, capsys):
    dice, tally, model.default = random.Random(SEED), collections.Counter(), improvise
    for done in range(0, KILLS, KILLS_IN_A_ROUND):
        (folder := tmp_path / str(done)).mkdir()
        with Launcher(folder, model) as launcher:
            tally += kill_under_load(launcher, dice, min(KILLS_IN_A_ROUND, KILLS - done))
        assert "panicked" not in "".join(runtime.stderr() for runtime in launcher.runtimes)
        assert not model.invalid_requests, "the model was sent a tool call without exactly one result"
        model.requests.clear()
    with capsys.disabled():
        print(f"\n{KILLS} kills with seed {SEED} lost and repeated no wake-up: {dict(sorted(tally.items()))}")
    assert tally["command failed"], "no kill cut a job off"
    assert tally["detached command completed"] and tally["agent completed"]


def kill_under_load(launcher, dice, kills):
    fleet = Fleet(launcher)
    load = WakeUps(launcher.folder / "work", lambda: dice.choice(fleet.alive).connect(), dice)
    for _ in range(kills):
        successor = fleet.spare()
        load.start_one()
        time.sleep(dice.uniform(0, 0.25))
        fleet.kill([dice.choice(fleet.alive)], [successor])
    load.audit()
    return load.tally
