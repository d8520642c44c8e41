"""What each hook is given, and what it may return. The keys are the Copilot SDK's, and so in camel case."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from .tools import Stop, ToolResult

__all__ = [
    "AgentStopHookInput",
    "AgentStopHookOutput",
    "BaseHookInput",
    "ErrorOccurredHookInput",
    "HookHandler",
    "HookInvocation",
    "PostToolUseFailureHookInput",
    "PostToolUseFailureHookOutput",
    "PostToolUseHookInput",
    "PostToolUseHookOutput",
    "PreMcpToolCallHookInput",
    "PreMcpToolCallHookOutput",
    "PreToolUseHookInput",
    "PreToolUseHookOutput",
    "SessionEndHookInput",
    "SessionHooks",
    "SessionStartHookInput",
    "SessionStartHookOutput",
    "SubagentStartHookInput",
    "SubagentStartHookOutput",
    "SubagentStopHookInput",
    "SubagentStopHookOutput",
    "UserPromptSubmittedHookInput",
    "UserPromptSubmittedHookOutput",
    "UserPromptTransformedHookInput",
    "UserPromptTransformedHookOutput",
]

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


class HookInvocation(TypedDict):
    """The second argument of a hook, and of `on_user_input_request`."""

    session_id: str
    stop: Stop


HookHandler: TypeAlias = Callable[[_Input, HookInvocation], _Output | Awaitable[_Output | None] | None]


class BaseHookInput(TypedDict):
    """What every hook is given."""

    sessionId: str
    timestamp: datetime
    workingDirectory: str


class _FromSubagent(TypedDict, total=False):
    agentId: str
    agentType: str


class _AddsContext(TypedDict, total=False):
    additionalContext: str


class _MayBlock(TypedDict, total=False):
    decision: Literal["allow", "block"]
    reason: str


class _MayHaveError(TypedDict, total=False):
    error: str


class UserPromptSubmittedHookInput(BaseHookInput):
    prompt: str


class UserPromptSubmittedHookOutput(_AddsContext, _MayBlock, total=False):
    modifiedPrompt: str


class UserPromptTransformedHookInput(UserPromptSubmittedHookInput):
    transformedPrompt: str


class UserPromptTransformedHookOutput(_MayBlock, total=False):
    modifiedTransformedPrompt: str


class SessionStartHookInput(BaseHookInput):
    source: Literal["startup", "resume", "new"]
    initialPrompt: str


class SessionStartHookOutput(_AddsContext, _MayBlock):
    pass


class PreToolUseHookInput(BaseHookInput, _FromSubagent):
    toolName: str
    toolArgs: str
    """As JSON text."""
    callId: str


class PreToolUseHookOutput(_AddsContext, _MayBlock, total=False):
    permissionDecision: Literal["allow", "deny", "ask"]
    permissionDecisionReason: str
    modifiedArgs: Any


class PreMcpToolCallHookInput(BaseHookInput):
    serverName: str
    toolName: str
    arguments: Any
    toolCallId: str


class PreMcpToolCallHookOutput(TypedDict, total=False):
    metaToUse: dict[str, Any] | None
    """The `_meta` of the request to the server."""


class PostToolUseHookInput(PreToolUseHookInput):
    toolResult: dict[str, Any]


class PostToolUseHookOutput(_AddsContext, total=False):
    modifiedResult: str | ToolResult | dict[str, Any]
    """What the model gets instead. A dictionary has the keys of `toolResult`."""


class PostToolUseFailureHookInput(PreToolUseHookInput):
    error: str


class PostToolUseFailureHookOutput(PostToolUseHookOutput):
    pass


class SubagentStartHookInput(BaseHookInput):
    agentId: str
    agentName: str
    agentType: str


class SubagentStartHookOutput(_AddsContext):
    pass


class SubagentStopHookInput(SubagentStartHookInput):
    stopReason: str
    response: str


class SubagentStopHookOutput(_MayBlock, total=False):
    modifiedResponse: str


class AgentStopHookInput(BaseHookInput):
    stopReason: str
    stopHookActive: bool
    """This hook has already kept the run going."""


class AgentStopHookOutput(_MayBlock):
    """`block` keeps the run going, and the model is told the `reason`."""


class SessionEndHookInput(BaseHookInput, _MayHaveError):
    reason: Literal["complete", "error", "abort"]


class ErrorOccurredHookInput(BaseHookInput):
    error: str
    errorContext: Literal["model_call", "system"]
    recoverable: bool


class SessionHooks(TypedDict, total=False):
    """A hook that raises, or returns a key that is not its own, fails closed."""

    on_user_prompt_submitted: HookHandler[UserPromptSubmittedHookInput, UserPromptSubmittedHookOutput] | None
    on_user_prompt_transformed: HookHandler[UserPromptTransformedHookInput, UserPromptTransformedHookOutput] | None
    on_session_start: HookHandler[SessionStartHookInput, SessionStartHookOutput] | None
    on_pre_tool_use: HookHandler[PreToolUseHookInput, PreToolUseHookOutput] | None
    on_pre_mcp_tool_call: HookHandler[PreMcpToolCallHookInput, PreMcpToolCallHookOutput] | None
    on_post_tool_use: HookHandler[PostToolUseHookInput, PostToolUseHookOutput] | None
    on_post_tool_use_failure: HookHandler[PostToolUseFailureHookInput, PostToolUseFailureHookOutput] | None
    on_subagent_start: HookHandler[SubagentStartHookInput, SubagentStartHookOutput] | None
    on_subagent_stop: HookHandler[SubagentStopHookInput, SubagentStopHookOutput] | None
    on_agent_stop: HookHandler[AgentStopHookInput, AgentStopHookOutput] | None
    on_session_end: HookHandler[SessionEndHookInput, object] | None
    on_error_occurred: HookHandler[ErrorOccurredHookInput, object] | None
