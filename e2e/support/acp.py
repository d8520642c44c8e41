"""An editor that speaks the Agent Client Protocol. It shares no code with the runtime or with ACP's SDKs."""

import functools
import json

from jsonschema import Draft202012Validator

from .manual import ROOT
from .rpc import Connection

SCHEMA = ROOT / "e2e/node/node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"
EVERY_ABILITY = {"elicitation": {"form": {}}, "session": {"notices": {}}}


class Editor(Connection):
    @classmethod
    def launch(cls, launcher, *flags, abilities=EVERY_ABILITY, **env):
        """Starts `tenuto acp`, which is the editor's `runtime`. With `abilities=None`, it does not shake hands."""
        runtime = launcher.spawn("acp", *flags, **env)
        editor = cls.over_stdio(runtime.process)
        editor.runtime, editor.folder = runtime, launcher.folder
        runtime.clients.append(editor)
        if abilities is not None:
            about = {"name": "test-editor", "version": "1"}
            editor.agent = editor.call("initialize", protocolVersion=1, clientCapabilities=abilities, clientInfo=about)
        return editor

    def new(self, **params):
        opened = self.call("session/new", **{"cwd": str(self.folder), "mcpServers": [], **params})
        return Tab(self, opened["sessionId"], opened)

    def load(self, session_id, method="session/load", **params):
        opened = self.call(method, **{"sessionId": session_id, "cwd": str(self.folder), "mcpServers": [], **params})
        return Tab(self, session_id, opened)

    def send(self, message):
        self.write(json.dumps(message).encode() + b"\n")

    def wait_until_withdrawn(self, incoming):
        self.take(lambda it: it.get("method") == "$/cancel_request" and it["params"] == {"requestId": incoming.id})

    def check_frames(self):
        check_frames(self.sent, self.received)

    def _bodies(self):
        return (line for line in self._reader if line.endswith(b"\n"))


class Tab:
    """One session, as an editor shows it."""

    def __init__(self, editor, session_id, opened):
        self.editor, self.id, self.opened = editor, session_id, opened

    def call(self, method, /, **params):
        return self.editor.call(method, sessionId=self.id, **params)

    def start(self, *blocks):
        """Sends a prompt. A string stands for a block of text."""
        prompt = [{"type": "text", "text": it} if isinstance(it, str) else it for it in blocks]
        return self.editor.start("session/prompt", sessionId=self.id, prompt=prompt)

    def prompt(self, *blocks):
        return self.start(*blocks).result()["stopReason"]

    def cancel(self):
        self.editor.notify("session/cancel", sessionId=self.id)

    def permission(self):
        return self.editor.incoming("session/request_permission", lambda params: params["sessionId"] == self.id)

    def form(self):
        return self.editor.incoming("elicitation/create", lambda params: params["sessionId"] == self.id)

    def next(self, kind, naming="", **fields):
        """Waits for an update of this kind that has these fields, and whose JSON contains `naming`."""

        def wanted(message):
            update = self._update_in(message)
            return update and ({"sessionUpdate": kind} | fields).items() <= update.items() and naming in str(update)

        return self._update_in(self.editor.take(wanted))

    def updates(self, *kinds):
        found = filter(None, map(self._update_in, list(self.editor.received)))
        return [update for update in found if update["sessionUpdate"] in kinds]

    def chunks(self, kind="agent_message_chunk"):
        return [update["content"]["text"] for update in self.updates(kind)]

    def calls(self):
        """Each call, with all of its updates applied."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            calls.setdefault(update["toolCallId"], {}).update(update)
        return list(calls.values())

    def _update_in(self, message):
        if message.get("method") == "session/update" and message["params"]["sessionId"] == self.id:
            return message["params"]["update"]
        return None


def choose(request, kind):
    """Answers a permission request with its option of this kind."""
    [option] = [it["optionId"] for it in request.params["options"] if it["kind"] == kind]
    request.reply({"outcome": {"outcome": "selected", "optionId": option}})


def check_frames(sent, received):
    """Holds each frame from the agent to the published schema's definition for its very method."""
    methods = {message["id"]: message["method"] for message in sent if "method" in message and "id" in message}
    for message in received:
        assert message["jsonrpc"] == "2.0"
        if "error" in message:
            _check("Error", json.dumps(message["error"]))
        elif "result" in message:
            _check(_definition(methods[message["id"]], "Response"), json.dumps(message["result"]))
        else:
            ending = "Request" if "id" in message else "Notification"
            _check(_definition(message["method"], ending), json.dumps(message["params"]))


@functools.cache
def _check(name, text):
    """Each load sends a session's frames again, and validating is slow."""
    _validator(name).validate(json.loads(text))


@functools.cache
def _definitions():
    return json.loads(SCHEMA.read_text())["$defs"]


@functools.cache
def _definition(method, ending):
    [name] = [name for name, it in _definitions().items() if it.get("x-method") == method and name.endswith(ending)]
    return name


@functools.cache
def _validator(name):
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": _definitions()})
