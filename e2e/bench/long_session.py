"""Resuming a session of 10,000 turns beside one of 1,000, on a small context. Usage: python -m bench.long_session"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from support import Launcher, MockModel, Reply, Session, call
from support.model import Request

from .measuring import timed

TURNS, SAMPLES, FIRST = (1_000, 10_000), 15, "Port the parser to Rust."


def reply(request: Request) -> Reply:
    if request.is_for_note:
        return Reply(calls=(call("handoff", note="Keep going."),))
    return Reply("A summary." if request.is_for_summary else "Done.", tokens=len(json.dumps(request.messages)) // 4)


def fill(launch: Launcher, model: MockModel, options: dict, turns: int) -> Session:
    runtime, client = launch.stdio()
    session = client.create(**options)
    for turn in range(turns):
        session.send(f"Step {turn}: {'more work. ' * 10}" if turn else FIRST, idempotencyKey=str(turn))
        session.next("session.idle")
        client.forget()
        del model.requests[:-1]
    counts = [len(session.stored(f"session.{kind}")) for kind in ["compaction_complete", "handoff"]]
    print(f"{turns} turns took {counts[0]} compactions and {counts[1]} handoffs.")
    runtime.kill()
    return session


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, MockModel() as model, Launcher(Path(folder), model) as launch:
        model.default = reply
        options = {"provider": model.provider(maxPromptTokens=4_000), "handoff": {"afterCompactions": 3}}
        sessions = {turns: fill(launch, model, options, turns) for turns in TURNS}
        samples: dict[int, list[tuple[float, int]]] = {turns: [] for turns in TURNS}
        for turns in TURNS * SAMPLES:
            runtime, client = launch.stdio()
            client.call("connect")
            samples[turns].append((timed(client.resume, sessions[turns], **options), runtime.measure("VmHWM")))
            client.view(sessions[turns]).ask("What was the first request?")
            assert FIRST in model.requests[-1].texts("user")[0]
            runtime.kill()
        medians = {turns: [*map(statistics.median, zip(*taken, strict=True))] for turns, taken in samples.items()}
        for turns, (seconds, kib) in medians.items():
            print(f"{turns} turns resume in {seconds * 1e3:.1f} ms and {kib / 1024:.1f} MiB, with the first request.")
        if any(long > 2 * short for short, long in zip(*medians.values(), strict=True)):
            sys.exit("The long session takes more than twice the time or memory of the short one.")


if __name__ == "__main__":
    main()
