"""Tools that run in this process."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

from . import protocol
from .protocol import Effect

__all__ = ["Stop", "Tool", "ToolBinaryResult", "ToolHandler", "ToolInvocation", "ToolResult", "ToolSet"]


class Stop(threading.Event):
    """Set when a handler's work is no longer wanted. A plain `def` cannot be cancelled, so it watches this."""

    reason: str | None = None
    """The code of the stop, such as `cancelled`, `user_aborted` or `session_parked`."""


@dataclasses.dataclass
class ToolInvocation:
    """One call of a tool."""

    session_id: str = ""
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Any = None
    request_id: str = ""
    call_id: str = ""
    """The same on every attempt and across restarts, so fit to be an idempotency key."""
    attempt: int = 1
    working_directory: str | None = None
    stop: Stop = dataclasses.field(default_factory=Stop, repr=False, compare=False)


@dataclasses.dataclass
class ToolBinaryResult:
    data: str = ""
    mime_type: str = ""
    type: Literal["image", "resource"] = "image"
    description: str = ""


class ToolResult(protocol.ToolResult):
    """A result in full. Any other value that a handler returns is a success: text as it is, and the rest as JSON."""

    def __init__(
        self,
        text_result_for_llm: str = "",
        result_type: protocol.ResultType = "success",
        error: str | None = None,
        binary_results_for_llm: Sequence[ToolBinaryResult] | None = None,
        session_log: str | None = None,
        tool_telemetry: dict[str, Any] | None = None,
        tool_references: list[str] | None = None,
    ) -> None:
        if result_type not in get_args(protocol.ResultType):
            raise ValueError(f"`result_type` is {result_type!r}. Use one of {get_args(protocol.ResultType)}.")
        binaries = [
            {"data": it.data, "mimeType": it.mime_type, "type": it.type, "description": it.description}
            for it in binary_results_for_llm or ()
        ]
        super().__init__(
            text_result_for_llm=text_result_for_llm,
            result_type=result_type,
            error=error,
            tool_telemetry=tool_telemetry,
            binary_results_for_llm=binaries or None,
        )
        self.raw.update(sessionLog=session_log, toolReferences=tool_references)


ToolHandler: TypeAlias = Callable[[ToolInvocation], Any]


@dataclasses.dataclass
class Tool:
    """A tool with a schema written by hand. Without a handler it is deferred: anyone may give its result, later."""

    name: str
    description: str
    handler: ToolHandler | None = None
    parameters: dict[str, Any] | None = None
    overrides_built_in_tool: bool = False
    skip_permission: bool = False
    defer: Literal["auto", "never"] | None = None
    """The Copilot SDK's hint for tool search. Tenuto always offers the model every tool."""
    metadata: Mapping[str, Any] | None = None
    is_terminal: bool = False
    """A successful call ends the run."""
    namespace: object = None
    """The Copilot SDK's grouping for tool search, which has no effect either."""
    effect: Effect | None = None
    """What it does to the world: `write` unless given."""
    idempotent: bool = False
    """A call may run again, under the same `call_id`, if the process that ran it is lost."""
    timeout: float | None = None
    """The seconds that a call may take."""
    validate: bool = True
    """The runtime sends a call that does not fit `parameters` back to the model, unseen by approver and handler."""


class ToolSet(list[str]):
    """Builds a value for `available_tools` or `excluded_tools`. A name may be `*`."""

    def add_builtin(self, name: str | Iterable[str]) -> ToolSet:
        self.extend(f"builtin:{it}" for it in ([name] if isinstance(name, str) else name))
        return self

    def add_custom(self, name: str) -> ToolSet:
        self.append(f"custom:{name}")
        return self

    def add_mcp(self, name: str) -> ToolSet:
        self.append(f"mcp:{name}")
        return self

    def add_seat(self, name: str) -> ToolSet:
        self.append(f"seat:{name}")
        return self

    def to_list(self) -> list[str]:
        return list(self)
