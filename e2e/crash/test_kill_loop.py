"""SIGKILL at random instants, under load from several sessions on two runtimes that share a store.
An editor over ACP has a third runtime, which is killed too, and a page over AG-UI uses the two.

`TENUTO_KILLS` sets the number of kills. `TENUTO_SEED` seeds every choice, though not the threads' timing.
"""

import functools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import PATIENCE, Launcher, Session

from .audit import audit
from .fleet import Fleet
from .fronts import EditorUser, PageUser
from .journal import Log
from .script import improvise
from .tally import Tally
from .user import ThreadUser, User

QUICK_SET = 40
KILLS = int(os.environ.get("TENUTO_KILLS", QUICK_SET))
SEED = int(os.environ.get("TENUTO_SEED", 0))
USERS = [User] * 5 + [ThreadUser] * 2
# Each round has new sessions, so that their logs stay short enough to resume quickly. The store is the same throughout.
KILLS_IN_A_ROUND = 10
MOST_ACTS_BETWEEN_KILLS = 120


@pytest.mark.timeout(120 + 5 * KILLS)
def test_no_kill_loses_or_repeats_anything(tmp_path, model, capsys):
    print(f"TENUTO_SEED={SEED} TENUTO_KILLS={KILLS}")
    dice, tally, lengths, started = random.Random(SEED), Tally(), {}, time.monotonic()
    model.default = functools.partial(improvise, random.Random(dice.random()))

    for done in range(0, KILLS, KILLS_IN_A_ROUND):
        with Launcher(tmp_path, model) as launcher:
            fleet = Fleet(launcher)
            users = [kind(fleet, random.Random(dice.random())) for kind in USERS]
            people = [kind(fleet, random.Random(dice.random())) for kind in [EditorUser, PageUser]]
            kill_under_load(fleet, users, people, dice, min(KILLS_IN_A_ROUND, KILLS - done))
            fleet.alive = [fleet.spare(), fleet.spare()]
            assert not model.invalid_requests, "the model was sent a tool call without exactly one result"
            for user in users:
                log = Log(user.finish().log())
                audit(user.journal, log, fleet.killed_at.values())
                tally.add(user.journal, log, last_kill=max(fleet.killed_at.values()))
                lengths[user.journal.session_id] = len(log.events)
            for person in people:
                tally.load.update(person.audit(tmp_path))
        assert "panicked" not in "".join(runtime.stderr() for runtime in launcher.runtimes)
        model.requests.clear()

    with Launcher(tmp_path, model) as launcher:
        client = launcher.tcp().connect()
        for session_id, length in lengths.items():
            assert Session(client, session_id).status()["seq"] >= length, "a later kill cut an earlier log short"
        assert launcher.sql("PRAGMA integrity_check") == [("ok",)]

    with capsys.disabled():
        print(f"\n{KILLS} kills with seed {SEED} broke no promise, in {time.monotonic() - started:.0f} s.\n{tally}")
    if KILLS >= QUICK_SET:
        for state in ("calling the model", "awaiting approval", "running a tool", "holding queued messages"):
            assert tally.landings[state], f"no kill met a session {state}"
        for deed in ("ACP agents killed", "ACP commands run", "AG-UI runs cut off by a kill", "AG-UI commands run"):
            assert tally.load[deed], f"there were no {deed}"


def kill_under_load(fleet, users, people, dice, kills):
    """The last kill takes both runtimes, so that the next one finds the store as a crash left it."""
    is_over, acts = threading.Event(), Pace()
    with ThreadPoolExecutor(len(users) + len(people)) as pool:
        workers = [pool.submit(user.work, is_over, acts.tick) for user in users]
        workers += [pool.submit(person.work, is_over) for person in people]
        try:
            for left in reversed(range(kills)):
                successors = [fleet.spare()] if left else []
                acts.wait_for(dice.randint(1, MOST_ACTS_BETWEEN_KILLS))
                time.sleep(dice.uniform(0, 0.005))
                homes = [user.home for user in users if user.home in fleet.alive] or fleet.alive
                fleet.kill([dice.choice(homes)] if left else fleet.alive, successors)
                if dice.random() < 0.4:
                    fleet.kill_editor()
                for worker in filter(lambda worker: worker.done(), workers):
                    worker.result()
        finally:
            is_over.set()
            for worker in workers:
                worker.result()


class Pace:
    """Spaces the kills by work done, so that a slow machine gets as far between them as a fast one."""

    def __init__(self):
        self._count, self._changed = 0, threading.Condition()

    def tick(self):
        with self._changed:
            self._count += 1
            self._changed.notify()

    def wait_for(self, more):
        with self._changed:
            goal = self._count + more
            assert self._changed.wait_for(lambda: self._count >= goal, PATIENCE), "the load has come to a halt"
