"""How long an approval waits for a node that was killed. Usage: python -m bench.takeover

It fails if that is longer than the lease plus 2 s.
"""

import tempfile
import time
from pathlib import Path

from agent.steps import APPROVE, bash

from support import Launcher, MockModel, Postgres, calls

from .measuring import now

LEASE, ROUNDS = 10, 5


def takeover(launch: Launcher, model: MockModel, delay: float) -> float:
    first, second = launch.serve(), launch.serve()
    session = first.connect().create(detached=True, permissions="inbox")
    model.script(calls(bash("true")), "Done.")
    # Each round kills at another point between the second node's heartbeats.
    time.sleep(delay)
    message = session.send("Go.")
    request = session.next("permission.requested")
    first.kill()
    killed, thread = now(), second.web.thread(session.id)
    assert thread.answer(request, APPROVE)["success"]
    assert thread.wait(message, untilEnded="true")["finalText"] == "Done."
    seconds = now() - killed
    second.terminate()
    return seconds


def main() -> None:
    with (
        Postgres(fsync="on") as server,
        server.database() as database,
        tempfile.TemporaryDirectory() as folder,
        MockModel() as model,
        Launcher(Path(folder), model, database) as launch,
    ):
        launch.skips_leases = False
        launch.configure(f"[store]\nlease_seconds = {LEASE}")
        seconds = [takeover(launch, model, number / ROUNDS) for number in range(ROUNDS)]
    print(f"With a lease of {LEASE} s, the run ends {min(seconds):.1f} to {max(seconds):.1f} s after the kill.")
    assert max(seconds) <= LEASE + 2


if __name__ == "__main__":
    main()
