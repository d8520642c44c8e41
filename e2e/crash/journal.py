"""What one session's clients did and were told, and what its log says in the end."""

import collections
import dataclasses
import datetime


@dataclasses.dataclass
class Journal:
    session_id: str
    is_thread: bool = False
    clients: list = dataclasses.field(default_factory=list)
    stops: list = dataclasses.field(default_factory=list)
    cuts: list = dataclasses.field(default_factory=list)
    # Resumes that a second runtime granted while the first was alive and had a client.
    usurpations: list = dataclasses.field(default_factory=list)
    recital: str | None = None

    def exchanges(self, *methods):
        """The requests of these methods, in the order of their connections."""
        for client in self.clients:
            responses = {message["id"]: message for message in client.received if "id" in message}
            for request in client.sent:
                if request["method"] in methods:
                    response = responses.get(request["id"], {})
                    yield Exchange(request["params"], response.get("result"), response.get("error"))

    def deliveries(self):
        """Every stored event that reached a client, once for each client."""
        return [event for client in self.clients for event in stored_events(client.received)]

    def effects(self):
        """A host runs every request that reaches it."""
        return [event for event in self.deliveries() if event["type"] == "external_tool.requested"]


@dataclasses.dataclass
class Exchange:
    """With neither a result nor an error, a kill cut it off."""

    params: dict
    result: dict | None
    error: dict | None


@dataclasses.dataclass
class Stop:
    """One that was acknowledged. It took effect after `seq` `after`, and no later than `seq` `by`."""

    method: str
    call_id: str | None
    after: int
    messages: set
    by: int | None = None


@dataclasses.dataclass
class Cut:
    """A kill, as it met a client of the session."""

    at: float
    last_seq_seen: int
    unanswered: set


class Log:
    def __init__(self, events):
        self.events = events

    def of(self, *kinds):
        return [event for event in self.events if event["type"] in kinds]

    def by(self, field, *kinds):
        """The events of these kinds, in lists by a field of their data."""
        groups = collections.defaultdict(list)
        for event in self.of(*kinds):
            groups[event["data"][field]].append(event)
        return groups

    def until(self, instant):
        return Log([event for event in self.events if time_of(event) <= instant])

    def prompts(self):
        """The text of each accepted message, by its id."""
        queued = {it["data"]["messageId"]: it["data"]["message"]["prompt"] for it in self.of("tenuto.message_queued")}
        return queued | {it["data"]["messageId"]: it["data"]["content"] for it in self.of("user.message")}


def time_of(event):
    return datetime.datetime.fromisoformat(event["timestamp"]).timestamp()


def stored_events(messages):
    events = (message["params"]["event"] for message in messages if message.get("method") == "session.event")
    return [event for event in events if "seq" in event]


def verdict(end):
    """How a `tool.execution_complete` says that its call ended."""
    return end["data"].get("error", {}).get("code", "ok")
