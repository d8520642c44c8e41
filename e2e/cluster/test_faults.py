"""Three nodes under load, through kills, freezes, cut connections and restarts of the database.

`TENUTO_FAULTS` sets the number of faults. `TENUTO_SEED` seeds every choice, though not the threads' timing.
"""

import collections
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from crash import wake_ups
from crash.journal import Log, verdict

from support import Session, eventually

from .load import Host, ThreadUser, Watcher, improvise, serial_of

FAULTS = int(os.environ.get("TENUTO_FAULTS", 12))
SEED = int(os.environ.get("TENUTO_SEED", 0))
USERS = [ThreadUser] * 5 + [Host] * 2
LEASE = 2


def kill(cluster, nodes, dice):
    index = dice.randrange(len(nodes))
    victim, nodes[index] = nodes[index], cluster.node()
    assert victim.process.poll() is None, f"a node died by itself: {victim.stderr()}"
    victim.kill()


def freeze(cluster, nodes, dice):
    with cluster.frozen(dice.choice(nodes)):
        time.sleep(dice.uniform(0, 0.3))


def cut(cluster, nodes, dice):
    wire = dice.choice(nodes).wire
    wire.lose(dice.choice(["commit", "reply"]), of=dice.choice(["tenuto.", "user.message", "permission.completed"]))
    wire.has_lost.wait(1)
    wire.cut()


def restart(cluster, nodes, dice):
    with cluster.outage(crash=dice.random() < 0.5):
        time.sleep(dice.choice([0, 0.3, 2 * LEASE]))


@pytest.mark.timeout(180 + 10 * FAULTS)
def test_no_fault_loses_or_repeats_anything(cluster, launch, model, capsys):
    print(f"TENUTO_SEED={SEED} TENUTO_FAULTS={FAULTS}")
    cluster.configure(LEASE)
    dice, tally, is_over, model.default = random.Random(SEED), collections.Counter(), threading.Event(), improvise
    nodes = [cluster.node() for _ in range(3)]
    *users, watcher = (kind(nodes, random.Random(dice.random()), tally) for kind in [*USERS, Watcher])
    faults = [[kill, freeze, cut, restart][number % 4] for number in range(FAULTS)]
    dice.shuffle(faults)

    with ThreadPoolExecutor(len(users) + 1) as pool:
        workers = [pool.submit(user.work, is_over) for user in [*users, watcher]]
        try:
            for fault in faults:
                # Faults are spaced by work done, so that a slow machine gets as far between them as a fast one.
                goal = len(model.requests) + dice.randint(5, 25)
                eventually(lambda goal=goal: len(model.requests) >= goal or any(it.done() for it in workers))
                fault(cluster, nodes, dice)
                tally[f"faults: {fault.__name__}"] += 1
                [worker.result() for worker in workers if worker.done()]
        finally:
            is_over.set()
        [worker.result() for worker in workers]

    while watcher.insist(watcher.read):
        pass
    effects = collections.Counter(map(int, (launch.folder / "effects").read_text().split()))
    effects.update(serial for user in users for serial in user.effects)
    assert [serial for serial, count in effects.items() if count > 1] == [], "a tool ran twice"
    client, fed = nodes[0].connect(), collections.defaultdict(list)
    for entry in watcher.entries:
        fed[entry["sessionId"]] += [entry["messageId"]] if entry["kind"] == "run_ended" else []
    accounted = set()
    for user in users:
        for session, messages in user.messages.items():
            log = Log(Session(client, session).log())
            accounted |= audit(log, messages, user.answers[session], effects)
            assert fed[session] == [end["data"]["messageId"] for end in log.of("tenuto.run_ended")], (
                "the feed has a gap"
            )
            tally.update(f"calls {verdict(end)}" for end in log.of("tool.execution_complete"))
            tally.update(f"runs {end['data']['outcome']}" for end in log.of("tenuto.run_ended"))
            tally.update({"sessions": 1, "events": len(log.events), "messages acknowledged": len(messages)})
            client.forget()
    assert effects.keys() <= accounted, "a tool ran for a call that no log has"
    assert launch.run("store", "check").returncode == 0
    with capsys.disabled():
        print(f"\n{FAULTS} faults with seed {SEED} broke no promise: {dict(sorted(tally.items()))}")


@pytest.mark.timeout(180 + 10 * FAULTS)
def test_no_fault_loses_or_repeats_a_wake_up_or_leaves_a_process(cluster, launch, model, capsys):
    cluster.configure(LEASE)
    dice, model.default = random.Random(SEED), wake_ups.improvise
    nodes = [cluster.node() for _ in range(3)]
    load = wake_ups.WakeUps(launch.folder / "waking", lambda: dice.choice(nodes).connect(), dice)
    for number in range(FAULTS):
        load.start_one(), load.start_one()
        time.sleep(dice.uniform(0, 0.25))
        [kill, freeze, cut, restart][number % 4](cluster, nodes, dice)
    load.audit()
    with capsys.disabled():
        print(f"\n{FAULTS} faults with seed {SEED} lost and repeated no wake-up: {dict(sorted(load.tally.items()))}")


def audit(log, messages, answers, effects):
    """Returns the serials of the calls that the log shows started."""
    assert [event["seq"] for event in log.events] == list(range(1, len(log.events) + 1))
    assert [event["parentId"] for event in log.events] == [None, *(event["id"] for event in log.events[:-1])]
    assert log.prompts() == messages, "a message was lost, or taken twice"
    assert answers <= log.by("requestId", "permission.completed").keys(), "an answer was lost"
    ends = {message: len(events) for message, events in log.by("messageId", "tenuto.run_ended").items()}
    assert ends == dict.fromkeys(messages, 1), "a run ended twice, or never"
    assert {end["data"]["outcome"] for end in log.of("tenuto.run_ended")} == {"completed"}, "a fault cost a run"

    started, results = set(), log.by("callId", "tool.execution_complete")
    launches = log.by("callId", "tenuto.call_launched", "external_tool.requested")
    for start in log.of("tool.execution_start"):
        serial, call = serial_of(start["data"]["arguments"]), start["data"]["callId"]
        [result] = results[call]
        assert len(launches[call]) <= 1, f"a call was dispatched again: {start}"
        assert verdict(result) != "ok" or effects[serial] == 1, f"a call that did not run is called a success: {start}"
        started |= {serial} if launches[call] else set()
    return started
