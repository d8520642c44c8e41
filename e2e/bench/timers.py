"""What waiting timers cost, and how soon due ones start their runs. Usage: python -m bench.timers [SESSIONS]"""

import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from support import Client, Launcher, MockModel, Runtime, Session

from .measuring import cpu_ms, memory, summary

DUE, AT_ONCE, IDLE_SECONDS = 1_000, 250, 20
DAY_MS = 86_400_000
CONFIG = '[providers.script]\ntype = "scripted"\nscript = "{}"\n'


def call_each(client: Client, method: str, params: list[dict[str, object]]) -> None:
    for start in range(0, len(params), AT_ONCE):
        for request in [client.start(method, **each) for each in params[start : start + AT_ONCE]]:
            request.result()
        client.forget()


def park(runtime: Runtime, names: list[str], **when: int) -> None:
    for start in range(0, len(names), AT_ONCE):
        client, batch = runtime.connect(), names[start : start + AT_ONCE]
        call_each(client, "session.create", [{"sessionId": name} for name in batch])
        if when:
            call_each(client, "tenuto.schedule.add", [{"sessionId": it, "prompt": "Go.", **when} for it in batch])
        call_each(client, "tenuto.park", [{"sessionId": name} for name in batch])
        client.close()


def lateness(client: Client, name: str, due_ms: int) -> float:
    """The seconds from the timer's time to the start of its run's first turn."""
    started = next(it for it in Session(client, name).log() if it["type"] == "assistant.turn_start")
    return datetime.fromisoformat(started["timestamp"]).timestamp() - due_ms / 1000


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder, MockModel() as model, Launcher(Path(folder), model) as launcher:
        script = Path(folder, "script.json")
        script.write_text('[{"text": "Done."}]')
        launcher.configure(CONFIG.format(script))
        launcher.set_env(OPENAI_BASE_URL=None, OPENAI_API_KEY=None, TENUTO_MODEL="script/scripted")
        runtime = launcher.serve()
        pid = runtime.process.pid
        # Opens the store, which is no cost of timers.
        runtime.connect().create().call("session.delete")
        before = memory(pid)["pss_mib"]
        park(runtime, [f"later-{number}" for number in range(count)], afterMs=DAY_MS)
        time.sleep(2)
        spent = cpu_ms(pid)
        time.sleep(IDLE_SECONDS)
        percent = (cpu_ms(pid) - spent) / IDLE_SECONDS / 10
        print(f"{count} sessions with a timer add {memory(pid)['pss_mib'] - before:.2f} MiB to {before} MiB.")
        print(f"The idle server uses {percent:.3f}% of a core.")

        # Making the sessions has filled caches and the allocator. A new server shows what the waiting timers cost.
        runtime.terminate()
        runtime = launcher.serve()
        runtime.connect().create().call("session.delete")
        time.sleep(2)
        print(f"A new server on that store has {memory(runtime.process.pid)['pss_mib']} MiB.")

        names = [f"soon-{number}" for number in range(DUE)]
        park(runtime, names)
        first = round(time.time() * 1000) + 10_000
        due = {name: first + number * 1000 // DUE for number, name in enumerate(names)}
        client = runtime.connect()
        call_each(client, "tenuto.schedule.add", [{"sessionId": it, "prompt": "Go.", "at": due[it]} for it in names])
        assert time.time() * 1000 < first, "the timers were not all set in time"
        time.sleep(first / 1000 - time.time() + 10)
        late = summary([lateness(client, name, due[name]) for name in names])
        print(f"Of {DUE} timers that fall due in one second, the runs start this many ms late: {late}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
