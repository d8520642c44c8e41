"""For testing an application against the real runtime, with no network and nothing left behind."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._session_options import to_wire
from .blocking import BlockingClient
from .client import ClientOptions, TenutoClient
from .options import ProviderConfig, ScriptedReply, Usage

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = ["BlockingHarness", "Harness", "ModelRequest", "ScriptedModel", "ScriptedReply", "call", "reply"]


def call(name: str, /, **arguments: Any) -> ScriptedReply:
    """A reply in which the model calls one tool."""
    return {"tool_calls": [{"name": name, "arguments": arguments}]}


def reply(given: str | ScriptedReply, /, **usage: Unpack[Usage]) -> ScriptedReply:
    """A reply that reports this usage, such as `input_tokens=1200`, in place of an estimate."""
    return {"text": given, "usage": usage} if isinstance(given, str) else {**given, "usage": usage}


class ModelRequest:
    """What the runtime asked of the model. `body` is a request of Chat Completions."""

    def __init__(self, body: dict[str, Any]) -> None:
        self.body = body
        self.messages: list[dict[str, Any]] = body["messages"]
        self.tools: dict[str, Any] = {it["function"]["name"]: it["function"] for it in body.get("tools", [])}

    def texts(self, role: str) -> list[str]:
        """The content of each message from `system`, `user`, `assistant` or `tool`."""
        return [message.get("content") or "" for message in self.messages if message["role"] == role]

    def __repr__(self) -> str:
        return f"ModelRequest({self.body!r})"


class ScriptedModel:
    """Gives each session these replies in order, through kills and resumes. Text alone is a final answer."""

    def __init__(self, *replies: str | ScriptedReply) -> None:
        self._replies: list[ScriptedReply] = [{"text": it} if isinstance(it, str) else it for it in replies]
        self._record = Path(tempfile.mkdtemp(prefix="tenuto-model-"), "requests.jsonl")
        # A session may outlast this object, so the record stays until the process ends.
        atexit.register(_remove, self._record.parent, os.getpid())

    @property
    def provider(self) -> ProviderConfig:
        """The session option `provider` that leads here."""
        return {"type": "scripted", "script": self._replies, "record": str(self._record)}

    @property
    def requests(self) -> list[ModelRequest]:
        """Every request so far, from any session, oldest first."""
        # What follows the last newline is still being written.
        lines = self._record.read_bytes().split(b"\n")[:-1] if self._record.exists() else []
        return [ModelRequest(json.loads(line)) for line in lines]


class _Setting:
    def __init__(self, replies: tuple[str | ScriptedReply, ...], toml: str, options: ClientOptions) -> None:
        if taken := options.keys() & {"base_directory", "config"}:
            raise TypeError(f"A harness sets `{min(taken)}` itself. Leave it out, and give any settings as `toml`.")
        self.model = ScriptedModel(*replies)
        """The runtime's default endpoint, so that the code under test needs no `provider`."""
        self.home = Path(tempfile.mkdtemp(prefix="tenuto-home-"))
        """The state folder. Give it to another process as TENUTO_HOME."""
        script, config = self.home / "script.json", self.home / "tenuto.toml"
        script.write_text(json.dumps(to_wire(self.model._replies, list[ScriptedReply], "script")), encoding="utf-8")
        record = json.dumps(str(self.model._record), ensure_ascii=False)
        settings = f'[providers.scripted]\ntype = "scripted"\nscript = "{script.name}"\nrecord = {record}\n'
        # The caller's text comes first, where it may have top-level keys and an error gives its own line.
        config.write_text(f"{toml}\n{settings}", encoding="utf-8")
        self._options: ClientOptions = {**options, "base_directory": self.home, "config": config}
        self._process = os.getpid()


class Harness(_Setting):
    """A client, and a runtime with a temporary home and a scripted model. Use it with `async with`.

    `toml` goes into the home's `tenuto.toml`. A path in it is relative to the home.
    """

    def __init__(self, *replies: str | ScriptedReply, toml: str = "", **options: Unpack[ClientOptions]) -> None:
        super().__init__(replies, toml, options)
        self.client = TenutoClient(**self._options)

    async def __aenter__(self) -> Self:
        try:
            await self.client.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            await self.client.stop()
        finally:
            _remove(self.home, self._process)

    async def kill_and_restart(self) -> None:
        """Kills the runtime with no warning, and starts `client` again on the same home. Resume the sessions then."""
        await self.client.force_stop()
        await self.client.start()


class BlockingHarness(_Setting):
    """As `Harness`, with a `BlockingClient`. Use it with `with`."""

    def __init__(self, *replies: str | ScriptedReply, toml: str = "", **options: Unpack[ClientOptions]) -> None:
        super().__init__(replies, toml, options)
        self.client = BlockingClient(**self._options)

    def __enter__(self) -> Self:
        try:
            self.client.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.client.stop()
        finally:
            _remove(self.home, self._process)

    def kill_and_restart(self) -> None:
        self.client.force_stop()
        self.client.start()


def _remove(folder: Path, owner: int) -> None:
    """A forked child must leave its parent's files alone."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
