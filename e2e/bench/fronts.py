"""The runtime's CPU for one turn through ACP and AG-UI, beside protocol v3. Usage: python -m bench.fronts

Each front is set against a v3 client that does the same with the same kind of session: an editor's session is attached,
and a page's is a thread, which is loaded for each run. The fronts take turns, so that they meet the same noise.
"""

import contextlib
import itertools
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from support import Client, Launcher, MockModel, Reply, Session, call, calls
from support.acp import Editor, choose
from support.ag_ui import Chat

from .measuring import cpu_ms

SESSIONS, TURNS = 7, 20
WORDS = [f"word{number} " for number in range(50)]
PLAIN, WITH_APPROVAL = "Talk.", "Look, and talk."
CONFIG = '[permissions]\nask = ["view"]\n'

Turn = Callable[[str], None]
# The runtime's process id, and a turn-taker for each new session.
Front = tuple[int, Iterator[Turn]]


def reply(request: Any) -> Reply:
    last = request.messages[-1]
    if last["role"] == "user" and WITH_APPROVAL in last["content"]:
        return calls(call("view", path="notes.txt"))
    return Reply(WORDS)


def v3_turn(session: Session, next_event: Callable[[str], Any]) -> Turn:
    def turn(prompt: str) -> None:
        session.send(prompt)
        if prompt == WITH_APPROVAL:
            session.answer(next_event("permission.requested"), {"kind": "approve-once"})
        assert next_event("tenuto.run_ended")["outcome"] == "completed"
        session.client.forget()

    return turn


def attached(launch: Launcher) -> Front:
    """Its sessions have the settings that `tenuto acp` has stored with one of its own."""
    editor = Editor.launch(launch)
    sample = editor.new().id
    editor.runtime.terminate()
    runtime, client = launch.stdio()
    settings = Session(client, sample).stored("session.start")[0]["setup"]["settings"]
    sessions = (client.create(**settings) for _ in itertools.count())
    return runtime.process.pid, (v3_turn(session, session.next) for session in sessions)


def observed_thread(client: Client) -> Turn:
    session = Session(client, client.call("tenuto.threads.create", title="Bench")["id"])
    session.start("tenuto.observe", observerId=session.id, after=0)

    def next_event(kind: str) -> Any:
        def is_wanted(message: Any) -> bool:
            return bool(message.get("method") == "tenuto.observed" and message["params"]["event"]["type"] == kind)

        return client.take(is_wanted)["params"]["event"]["data"]

    return v3_turn(session, next_event)


def thread(launch: Launcher) -> Front:
    server = launch.serve()
    client = server.connect()
    return server.process.pid, (observed_thread(client) for _ in itertools.count())


def acp(launch: Launcher) -> Front:
    editor = Editor.launch(launch)

    def open_session() -> Turn:
        tab = editor.new()

        def turn(prompt: str) -> None:
            started = tab.start(prompt)
            if prompt == WITH_APPROVAL:
                choose(tab.permission(), "allow_once")
            assert started.result() == {"stopReason": "end_turn"}
            editor.forget()

        return turn

    return editor.runtime.process.pid, (open_session() for _ in itertools.count())


def ag_ui(launch: Launcher) -> Front:
    server = launch.serve()

    def open_session() -> Turn:
        chat = Chat(server.web)

        def turn(prompt: str) -> None:
            run = chat.say(prompt)
            if prompt == WITH_APPROVAL:
                run = chat.resume({"approved": True})
            assert run.outcome == "success"

        return turn

    return server.process.pid, (open_session() for _ in itertools.count())


def measure(front: Front, prompt: str) -> float:
    """Milliseconds of CPU for each turn of one session. Its first turn makes the session, and is left out."""
    pid, sessions = front
    turn = next(sessions)
    turn(prompt)
    before = cpu_ms(pid)
    for _ in range(TURNS):
        turn(prompt)
    return (cpu_ms(pid) - before) / TURNS


def main() -> None:
    starters = {"v3, attached": attached, "ACP": acp, "v3, thread": thread, "AG-UI": ag_ui}
    with tempfile.TemporaryDirectory() as root, MockModel() as model, contextlib.ExitStack() as stack:
        model.default, fronts = reply, {}
        for name, start in starters.items():
            # A store of its own, since a runtime spends CPU on its neighbours' commits.
            folder = Path(tempfile.mkdtemp(dir=root))
            (folder / "notes.txt").write_text("A note.\n")
            launch = stack.enter_context(Launcher(folder, model))
            launch.configure(CONFIG)
            fronts[name] = start(launch)
        for title, prompt in [
            (f"A reply of {len(WORDS)} deltas", PLAIN),
            ("The same after an approval", WITH_APPROVAL),
        ]:
            rounds = [{name: measure(front, prompt) for name, front in fronts.items()} for _ in range(SESSIONS)]
            cost = {name: statistics.median(it[name] for it in rounds) for name in fronts}
            print(f"{title}, in ms of CPU: " + "; ".join(f"{name} {ms:.2f}" for name, ms in cost.items()))
            for name, beside in [("ACP", "v3, attached"), ("AG-UI", "v3, thread"), ("AG-UI", "v3, attached")]:
                print(f"  {name} / {beside}: {cost[name] / cost[beside]:.2f}")
            model.requests.clear()


if __name__ == "__main__":
    main()
