"""Calls for the model to make, and ways to see what became of them."""

from pathlib import Path

from support import call, calls, eventually

ALLOW_ALL = {"allow": ["*"]}
APPROVE = {"kind": "approve-once"}
FORM = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}

# A shell, a child and an orphan in a session of its own, which all ignore SIGTERM. Left alone, they end in a minute.
STUBBORN = """
echo ran >> runs; trap '' TERM
(setsid sleep 60 & echo $! >> starting)
sleep 60 & echo $! $$ >> starting
mv starting pids; wait
"""
# It ends when the test makes the file `go`.
GATED = "echo ran >> runs; echo $$ > starting; mv starting pids; until [ -e go ]; do sleep 0.02; done; echo finished"


def bash(command):
    return call("bash", command=command)


def write(path, text="text"):
    return call("create", path=str(path), file_text=text)


def task(agent="general-purpose", prompt="Do the part."):
    return call("task", agent_type=agent, prompt=prompt)


def results(session, model, *asked):
    """Runs a turn with these calls, and returns what the model is told of them."""
    model.script(calls(*asked), "Done.")
    session.ask("go")
    return model.requests[-1].texts("tool")[-len(asked) :]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def started(work):
    """Waits until `STUBBORN` or `GATED` is under way, and returns its processes."""
    eventually((work / "pids").exists)
    return [int(pid) for pid in (work / "pids").read_text().split()]


def runs(work):
    return (work / "runs").read_text().count("ran") if (work / "runs").exists() else 0


def alive(pids):
    def is_alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except (FileNotFoundError, ProcessLookupError):
            return False

    return [pid for pid in pids if is_alive(pid)]


def wait_until_gone(pids):
    eventually(lambda: not alive(pids))


def waits(session):
    return [wait["kind"] for wait in session.status()["waitingOn"]]
