"""SIGKILL at random instants of rewinds, and of the recovery from them.

`TENUTO_REWIND_KILLS` sets the number of kills that must land inside a rewind. `TENUTO_SEED` seeds every choice.
"""

import collections
import os
import random
import time

import pytest
from agent.steps import bash
from rewind.trees import act, rewind, shell, tree

KILLS = int(os.environ.get("TENUTO_REWIND_KILLS", 12))
SEED = int(os.environ.get("TENUTO_SEED", 0))
PROJECT = """
for n in 1 2 3 4 5 6; do mkdir d$n; for name in a b c; do echo $n$name > d$n/$name; done; done
echo plain > plain; ln -s plain link
"""
CHANGES = """
for file in d[123]/*; do echo more >> $file; done; chmod +x d4/a; rm -r d5 d6; echo file > d6
rm plain; mkdir -p plain/inner new; echo x > plain/inner/x; echo y > new/y; ln -sfn d1 link
"""


@pytest.mark.timeout(120 + 5 * KILLS)
def test_after_any_kill_tree_and_log_agree(launch, model, tmp_path, capsys):
    print(f"TENUTO_SEED={SEED} TENUTO_REWIND_KILLS={KILLS}")
    dice, work, seen = random.Random(SEED), tmp_path / "work", collections.Counter()
    work.mkdir()
    shell(work, PROJECT)
    launch.set_env(PATH=os.environ["PATH"])
    options = {"workingDirectory": str(work), "enableFileChangeTracking": True, "permissionRules": {"allow": ["*"]}}
    client, original = launch.tcp().connect(), tree(work)
    duration = None

    while seen["kills"] < KILLS:
        session = client.create(**options)
        point, changed = act(session, model, bash(CHANGES)), tree(work)
        params = {"eventId": point, "mode": "conversation-and-files"}
        if duration is None:
            began = time.monotonic()
            rewind(session, point)
            duration = time.monotonic() - began
            continue

        session.start("session.history.rewind", **params)
        time.sleep(dice.uniform(0, duration))
        launch.runtimes[-1].kill()
        was_inside = any(launch.home.glob("rewind/*/journals/*"))
        was_mixed = tree(work) not in (original, changed)
        if was_mixed and dice.random() < 0.3:
            recovering = launch.spawn("--stdio")
            time.sleep(dice.uniform(0, 2 * duration))
            recovering.kill()
            seen["kills of a recovery"] += 1
        while launch.runtimes:
            ended = launch.runtimes.pop()
            assert "panicked" not in ended.stderr()
            ended.release()

        # The session is only read, so it is the start of the runtime that has to have settled it.
        client = launch.tcp().connect()
        session = client.view(session)
        is_rewound = session.call("tenuto.transcript")["messages"] == []
        assert tree(work) == (original if is_rewound else changed), seen
        if is_rewound:
            assert (session.call("tenuto.rewind.undo")["outcome"], tree(work)) == ("success", changed)
            shell(work, f"rm -r ./*; {PROJECT}")
        else:
            assert rewind(session, point)["outcome"] == "success"
        assert tree(work) == original
        session.call("session.delete")

        seen["kills" if was_inside else "kills before or after"] += 1
        seen["left the tree mixed"] += was_mixed
        seen["were finished" if is_rewound else "were rolled back"] += was_inside
        # The speed of the machine varies, so the span of the kills follows where they land.
        if not was_inside:
            duration *= 0.9 if is_rewound else 1.1
        elif not is_rewound:
            duration *= 1.02
    with capsys.disabled():
        print(f"\n{dict(seen)}")
