"""Sessions that start jobs and set timers, and an audit of what their models then heard."""

import collections
import contextlib
import json
import os
import re
import time
from pathlib import Path

from support import PATIENCE, Reply, RpcError, Session, call, calls, eventually

RECITE = "Recite."
LIFETIME_MS = 4_000


def improvise(request):
    last = request.messages[-1].get("content") or ""
    if last == RECITE:
        return json.dumps(request.texts("user"))
    if order := re.fullmatch(r"Start (\d+) for ([\d.]+) s\.", last):
        number, seconds = order.groups()
        return calls(
            call("bash", command=f"echo {number}a >> effects; sleep {seconds}", background=True),
            call("bash", command=f"echo {number}b >> effects; sleep {seconds}", detach=True),
            call("bash", command=f"echo {number}c >> effects; (setsid sleep {seconds} &)"),
            call("task", agent_type="general-purpose", prompt="Think.", mode="background"),
        )
    time.sleep(0.05 if last == "Think." else 0)
    return Reply("Noted.")


class WakeUps:
    """`connect` gives a connection to some runtime, which may fail at any moment."""

    def __init__(self, work, connect, dice):
        work.mkdir()
        self._work, self._connect, self._dice = work, connect, dice
        self._sessions, self.tally = [], collections.Counter()

    def start_one(self):
        number, dice = len(self._sessions), self._dice
        self._sessions.append(name := f"waking-{number}")
        options = {"detached": True, "permissionRules": {"allow": ["bash"]}, "jobLifetimeMs": LIFETIME_MS}
        self._insist("session.create", sessionId=name, workingDirectory=str(self._work), **options)
        for timer in range(2):
            when = {"afterMs": dice.randrange(600), "key": str(timer)}
            self._insist("tenuto.schedule.add", sessionId=name, prompt=f"Timer {timer} is due.", **when)
        # Now and then a command would outlast the test, if nothing ended it.
        prompt = f"Start {number} for {600 if dice.random() < 0.15 else dice.uniform(0, 0.5):.2f} s."
        self._insist("session.send", sessionId=name, prompt=prompt, idempotencyKey="start")

    def audit(self):
        """Faults have stopped."""
        for name in self._sessions:
            # Reading loads no session, so each wake-up has to come by itself.
            eventually(lambda name=name: _is_at_rest(self._insist("tenuto.status", sessionId=name)))
        eventually(lambda: not _processes_in(self._work))
        effects = collections.Counter((self._work / "effects").read_text().split())
        assert [effect for effect, count in effects.items() if count > 1] == [], "a command ran twice"
        for name in self._sessions:
            message = self._insist("session.send", sessionId=name, prompt=RECITE, idempotencyKey="recite")["messageId"]
            report = self._insist("tenuto.run.wait", sessionId=name, messageId=message, untilEnded=True)
            self._audit(name, "\n".join(json.loads(report["finalText"])))

    def _audit(self, name, heard):
        with contextlib.closing(self._connect()) as client:
            session = Session(client, name)
            started, ended = session.stored("tenuto.job_started"), session.stored("tenuto.job_ended")
        assert sorted(job["jobId"] for job in started) == sorted(job["jobId"] for job in ended), name
        assert sorted(re.findall(r"The job (job-\d+) \(", heard)) == sorted(job["jobId"] for job in started), name
        assert sorted(re.findall(r"Timer (\d) is due", heard)) == ["0", "1"], name
        states = {job["jobId"]: job["state"] for job in ended}
        kinds = {job["jobId"]: "detached command" if job.get("detached") else job["kind"] for job in started}
        self.tally.update(f"{kind} {states[job]}" for job, kind in kinds.items())
        self.tally["timer"] += 2

    def _insist(self, method, **params):
        deadline = time.monotonic() + 3 * PATIENCE
        while True:
            try:
                with contextlib.closing(self._connect()) as client:
                    return client.call(method, **params)
            except RpcError as error:
                if error.code == "session_exists":
                    return None
                if not error.data.get("retryable"):
                    raise
            except ConnectionError:
                pass
            assert time.monotonic() < deadline, f"{method} is never answered"
            time.sleep(0.05)


def _is_at_rest(status):
    return not any(status.get(part) for part in ("jobs", "timers", "queued", "messageId"))


def _processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            found += [link.parent.name] if os.readlink(link) == str(folder) else []
    return found
