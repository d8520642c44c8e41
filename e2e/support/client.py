"""Shorthands for the protocol's methods, over a raw connection."""

import uuid

from .rpc import Connection
from .waiting import PATIENCE, eventually


class Client(Connection):
    def create(self, **options):
        return Session(self, self.call("session.create", **options)["sessionId"])

    def resume(self, session, **options):
        self.call("session.resume", sessionId=session.id, **options)
        return self.view(session)

    def view(self, session):
        """The same session through this connection, which does not attach to it."""
        return Session(self, session.id)


class Session:
    """One session, as one connection sees it."""

    def __init__(self, client, session_id):
        self.client, self.id = client, session_id

    def call(self, method, /, **params):
        return self.start(method, **params).result()

    def start(self, method, /, **params):
        return self.client.start(method, sessionId=self.id, **params)

    def fork(self):
        """A fork of this session, with this connection attached."""
        return self.client.resume(Session(self.client, self.call("sessions.fork")["sessionId"]))

    def send(self, prompt, **options):
        return self.call("session.send", prompt=prompt, **options)["messageId"]

    def ended(self, message_id):
        """Waits for the end of a message's run, and returns its report."""
        report = self.call("tenuto.run.wait", messageId=message_id, untilEnded=True, timeoutMs=PATIENCE * 900)
        assert report["outcome"] != "timeout", f"the run never ended: {self.status()}"
        return report

    def reply_to(self, message_id):
        report = self.ended(message_id)
        assert report["outcome"] == "completed", report
        return report.get("finalText")

    def ask(self, prompt, **options):
        return self.reply_to(self.send(prompt, **options))

    def execute(self, name, /, **params):
        """Starts a direct call."""
        return self.start("session.tools.execute", name=name, **params)

    def decide(self, request, kind="approve-once", **decision):
        method = "session.permissions.handlePendingPermissionRequest"
        return self.call(method, requestId=request["requestId"], result={"kind": kind, **decision})

    def give(self, request, result=None, **params):
        return self.call("session.tools.handlePendingToolCall", requestId=request["requestId"], result=result, **params)

    def answer(self, request, answer, **params):
        return self.call("tenuto.requests.answer", requestId=request["requestId"], answer=answer, **params)

    def requests(self):
        return self.call("tenuto.requests.list")["requests"]

    def status(self):
        return self.call("tenuto.status")

    def wait_until_parked(self):
        eventually(lambda: self.status()["state"] == "parked")

    def next(self, kind, **fields):
        """Waits for the next live event of this type whose data has these fields, and returns its data."""

        def wanted(message):
            event = self._event_in(message)
            return event and event["type"] == kind and fields.items() <= event["data"].items()

        return self._event_in(self.client.take(wanted))["data"]

    def live(self):
        """The live events that have arrived so far."""
        return [event for message in list(self.client.received) if (event := self._event_in(message))]

    def seen(self, kind):
        """The data of all live events of this type, up to a note that goes through the session as a barrier."""
        note = str(uuid.uuid4())
        self.call("session.log", message=note, ephemeral=True)
        self.next("session.info", message=note)
        return [event["data"] for event in self.live() if event["type"] == kind]

    def log(self, cursor=None):
        """The stored events."""
        events, page = [], {"cursor": cursor, "hasMore": True}
        while page["hasMore"]:
            page = self.call("session.eventLog.read", cursor=page["cursor"], includeEphemeral=False)
            events += page["events"]
        return events

    def stored(self, kind):
        return [event["data"] for event in self.log() if event["type"] == kind]

    def prompts(self):
        return [message["content"] for message in self.stored("user.message")]

    def verdicts(self):
        """How each call ended, in order: `ok`, or its error's code."""
        return ["ok" if end["success"] else end["error"]["code"] for end in self.stored("tool.execution_complete")]

    def outcomes(self):
        """Each run's outcome, by message id. No run may have two."""
        ends = self.stored("tenuto.run_ended")
        outcomes = {end["messageId"]: end["outcome"] for end in ends}
        assert len(outcomes) == len(ends), f"a run ended twice: {ends}"
        return outcomes

    def _event_in(self, message):
        is_event = isinstance(message, dict) and message.get("method") == "session.event"
        return message["params"]["event"] if is_event and message["params"]["sessionId"] == self.id else None


def tool(name, *, asks=False, parameters=None, **metadata):
    """Declares a tool. It needs permission if it `asks`, and `effect="read"` stands for `tenuto.effect`."""
    return {
        "name": name,
        "description": f"The {name} tool.",
        "parameters": parameters or {"type": "object"},
        "skipPermission": not asks,
        "metadata": {f"tenuto.{key}": value for key, value in metadata.items()},
    }
