"""A web page that speaks AG-UI. It keeps its messages as `@ag-ui/client` does, and sends them all with each run."""

import functools
import json
import subprocess
import uuid

from jsonschema import Draft202012Validator

from .manual import ROOT
from .web import Stream

PRINT_SCHEMA = """
import { EventSchema } from "@ag-ui/core/schemas";
import { z } from "zod";
console.log(JSON.stringify(z.toJSONSchema(EventSchema, { io: "input", unrepresentable: "any" })));
"""


class Chat:
    def __init__(self, web, thread_id=None, **fields):
        """`fields` go with every run."""
        self.web, self.id, self.fields = web, thread_id or str(uuid.uuid4()), fields
        self.messages, self.events = [], []

    def add(self, content, role="user", **fields):
        self.messages.append({"id": str(uuid.uuid4()), "role": role, "content": content, **fields})
        return self

    def say(self, content, **fields):
        return self.add(content).run(**fields)

    def resume(self, *payloads, **fields):
        """Answers the interrupts that ended the last run, in order. `None` cancels one."""
        asked = zip(self.events[-1]["outcome"]["interrupts"], payloads, strict=True)
        return self.run(resume=[answer(interrupt, payload) for interrupt, payload in asked], **fields)

    def run(self, **fields):
        return self.start(**fields).finish()

    def start(self, connection=None, **fields):
        body = {"threadId": self.id, "runId": str(uuid.uuid4()), "messages": self.messages, **self.fields, **fields}
        headers = {"Content-Type": "application/json"}
        response = self.web.request("POST", "/v1/ag-ui", json.dumps(body).encode(), headers, connection)
        if response.status != 200:
            response.result()
        return Run(self, Stream(response.raw))

    def texts(self, *roles):
        return [message.get("content") for message in self.messages if not roles or message["role"] in roles]

    def check_events(self):
        for event in self.events:
            _validators()[event["type"]].validate(event)

    def take(self, event):
        self.events.append(event)
        match event["type"]:
            case "TEXT_MESSAGE_START" | "REASONING_MESSAGE_START":
                self._message(event["messageId"], event["role"])
            case "TEXT_MESSAGE_CONTENT" | "REASONING_MESSAGE_CONTENT":
                self._message(event["messageId"], None)["content"] += event["delta"]
            case "TOOL_CALL_START" if not self._call(event["toolCallId"]):
                function = {"name": event["toolCallName"], "arguments": ""}
                calls = self._message(event["parentMessageId"], "assistant").setdefault("toolCalls", [])
                calls.append({"id": event["toolCallId"], "type": "function", "function": function})
            case "TOOL_CALL_ARGS":
                self._call(event["toolCallId"])["function"]["arguments"] = event["delta"]
            case "TOOL_CALL_RESULT":
                self._message(event["messageId"], "tool").update(
                    content=event["content"], toolCallId=event["toolCallId"]
                )
            case "MESSAGES_SNAPSHOT":
                # A message that the page has already keeps its place.
                given = {message["id"]: json.loads(json.dumps(message)) for message in event["messages"]}
                kept = [given.pop(message["id"]) for message in self.messages if message["id"] in given]
                self.messages = [*kept, *given.values()]

    def _message(self, message_id, role):
        if not any(message["id"] == message_id for message in self.messages):
            self.messages.append({"id": message_id, "role": role, "content": ""})
        return next(message for message in self.messages if message["id"] == message_id)

    def _call(self, call_id):
        return next(
            (it for message in self.messages for it in message.get("toolCalls", []) if it["id"] == call_id), None
        )


class Run:
    def __init__(self, chat, stream):
        self._chat, self._stream, self.events = chat, stream, []

    def until(self, *kinds):
        for _, event in self._stream:
            self.events.append(event)
            self._chat.take(event)
            if event["type"] in kinds:
                return self
        raise ConnectionError(f"the stream ended before {kinds}, after {self.events[-3:]}")

    def finish(self):
        with self._stream:
            self.until("RUN_FINISHED", "RUN_ERROR")
            assert list(self._stream) == []
        return self

    def drop(self):
        self._stream.raw.close()

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def outcome(self):
        """The outcome's type, or the code of the run's error."""
        return self.events[-1].get("code") or self.events[-1]["outcome"]["type"]

    @property
    def interrupts(self):
        return self.events[-1]["outcome"].get("interrupts", [])

    @property
    def pending(self):
        return self.events[-1]["outcome"].get("pendingToolCallIds", [])


def answer(interrupt, payload):
    entry = {"status": "cancelled"} if payload is None else {"status": "resolved", "payload": payload}
    return {"interruptId": interrupt["id"], **entry}


@functools.cache
def _validators():
    """For each type of event, from the validators that `@ag-ui/core` publishes."""
    printed = subprocess.check_output(["node", "--input-type=module", "-e", PRINT_SCHEMA], cwd=ROOT / "e2e/node")
    schema = json.loads(printed)
    shared = {"$defs": schema.get("$defs", {})}
    return {it["properties"]["type"]["const"]: Draft202012Validator(it | shared) for it in schema["oneOf"]}
