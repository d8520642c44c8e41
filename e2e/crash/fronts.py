"""A person at an editor and one at a web page, who keep working through every kill. Their agents run real commands."""

import collections
import http.client
import re
import time

from support import RpcError, Session
from support.acp import Editor, choose
from support.ag_ui import Chat, answer

from .fleet import NoRuntime
from .journal import Log, verdict
from .script import EFFECTS, PAGE_TOOL, serials

# The model refuses some requests, and enough kills in one step fail a run.
RUN_FAILURES = ("model_rejected", "crash_loop")


class FrontUser:
    def __init__(self, fleet, dice):
        self.fleet, self.dice, self.counts = fleet, dice, collections.Counter()
        # The prompts that a reply has shown to be stored, and the serials of the commands that were approved.
        self.acknowledged, self.approved = set(), set()

    def work(self, is_over):
        while not is_over.is_set():
            self.act()

    def audit(self, folder):
        """With no more kills to come, sees all work to its end, and holds what was shown against the log."""
        prompts, replies = self.finish()
        client, effects = self.fleet.alive[0].connect(), effects_in(folder)
        log = Log(Session(client, self.session_id).log())
        stored = collections.Counter(log.prompts().values())
        assert set(stored.values()) == {1}, "a prompt was stored twice"
        assert self.acknowledged <= stored.keys(), "an accepted prompt is lost"
        ends = log.by("messageId", "tenuto.run_ended")
        assert {run: len(it) for run, it in ends.items()} == dict.fromkeys(log.prompts(), 1), "a run did not end once"
        said = [it["data"]["content"] for it in log.of("user.message") if "mail" not in it["data"]]
        assert prompts == said, "the prompts shown are not the log's"
        assert replies == [text for it in log.of("assistant.message") if (text := it["data"]["content"])]

        results = log.by("callId", "tool.execution_complete")
        for start in (event["data"] for event in log.of("tool.execution_start")):
            [end] = results[start["callId"]]
            if start["toolName"] == "bash":
                serial = serial_of(start["arguments"])
                assert effects[serial] <= (serial in self.approved), "a command ran twice, or without approval"
                assert effects[serial] == 1 or verdict(end) != "ok", "a command is said to have run, and did not"
                self.counts["commands run"] += effects[serial]
        self.counts["jobs ended"] += len(log.of("tenuto.job_ended"))
        self.counts["prompts stored"] += len(stored)
        return {f"{self.PROTOCOL} {name}": count for name, count in self.counts.items()}

    def new_prompt(self):
        return f"prompt {next(serials)}"

    def approves(self, arguments):
        time.sleep(self.dice.uniform(0, 0.02))
        if is_approved := self.dice.random() < 0.85:
            self.approved.add(serial_of(arguments))
        return is_approved


class EditorUser(FrontUser):
    """Has a `tenuto acp` of its own. When that is killed, a server may carry the session on until the next load."""

    PROTOCOL = "ACP"

    def __init__(self, fleet, dice):
        super().__init__(fleet, dice)
        self.tab = Editor.launch(fleet.launcher).new()
        self.session_id, self.editors = self.tab.id, [self.tab.editor]
        fleet.note_editor(self.tab.editor.runtime)

    def act(self):
        try:
            self.tab = self.tab or self._load()
            self._take_turn(cancels=self.dice.random() < 0.1)
        except ConnectionError:
            assert self.editors[-1].runtime in self.fleet.killed_editors, "a living agent hung up"
            self.tab = None
            self.counts["agents killed"] += 1

    def finish(self):
        self.editors[-1].runtime.kill()
        self.tab = self._load()
        self._take_turn(cancels=False)
        self.tab.call("session/close")
        replayed = self._load()
        for editor in self.editors:
            editor.check_frames()
        return replayed.chunks("user_message_chunk"), replayed.chunks()

    def _load(self):
        self.editors.append(Editor.launch(self.fleet.launcher))
        self.fleet.note_editor(self.editors[-1].runtime)
        return self.editors[-1].load(self.session_id)

    def _take_turn(self, cancels):
        editor, prompt = self.tab.editor, self.new_prompt()
        turn = self.tab.start(prompt)
        if cancels:
            time.sleep(self.dice.uniform(0, 0.02))
            self.tab.cancel()

        def is_for_me(message):
            return message.get("method") == "session/request_permission" or message.get("id") == turn.id

        while "method" in (message := editor.take(is_for_me)):
            request = editor.as_incoming(message)
            choose(request, "allow_once" if self.approves(request.params["toolCall"]["rawInput"]) else "reject_once")
        if "error" in message and (error := RpcError(message["error"])).code not in RUN_FAILURES:
            raise error
        self.acknowledged.add(prompt)


class PageUser(FrontUser):
    """Sends each run to either server, and sends the same again if that dies."""

    PROTOCOL = "AG-UI"

    def __init__(self, fleet, dice):
        super().__init__(fleet, dice)
        self.chat = Chat(None, tools=[PAGE_TOOL])
        self.session_id, self.resume = self.chat.id, []
        self._add_prompt()

    def act(self):
        try:
            if self._run(drops=self.dice.random() < 0.1):
                self._add_prompt()
        except NoRuntime:
            time.sleep(0.01)
        except (OSError, http.client.HTTPException):
            assert self.server in self.fleet.killed_at, "a living server hung up"
            self.counts["runs cut off by a kill"] += 1

    def finish(self):
        session, seq = Session(self.fleet.alive[0].connect(), self.session_id), None
        # A job's end starts a run of its own, so the page has seen all only when nothing has happened during its run.
        while (status := session.status())["seq"] != seq or status["jobs"]:
            seq = status["seq"]
            while not self._run(drops=False):
                pass
        self.chat.check_events()
        return self.chat.texts("user"), list(filter(None, self.chat.texts("assistant")))

    def _add_prompt(self):
        self.prompt = self.new_prompt()
        self.chat.add(self.prompt)

    def _run(self, drops):
        """Returns whether the thread has ended its work."""
        with self.fleet.dialling(self.dice.choice) as self.server:
            self.chat.web = self.server.web
            connection = self.server.web.connect()
        run = self.chat.start(connection, resume=self.resume).until("RUN_STARTED")
        self.acknowledged.add(self.prompt)
        if drops:
            return run.drop()
        run.finish()
        self.resume = []
        if run.outcome in RUN_FAILURES:
            return True
        assert run.outcome in ("success", "interrupt"), run.events[-1]
        for interrupt in run.interrupts:
            self.resume.append(
                answer(interrupt, {"approved": self.approves(interrupt["metadata"]["tenuto"]["arguments"])})
            )
        for call in run.pending:
            self.chat.add("Noted.", "tool", toolCallId=call)
        return not run.interrupts and not run.pending


def serial_of(arguments):
    return re.search(r"\d+", arguments["command"])[0]


def effects_in(folder):
    """How often each command has run."""
    return collections.Counter((folder / EFFECTS).read_text().split() if (folder / EFFECTS).exists() else [])
