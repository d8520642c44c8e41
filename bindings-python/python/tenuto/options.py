# Generated from `tenuto schema` by `make generate`. Do not edit.
"""Session options, as the dictionaries that a program writes."""

from __future__ import annotations

from typing import Any, TypeAlias, TypedDict

from .protocol import PermissionRoute, SectionAction, SystemMessageMode


class RuntimeOptions(TypedDict, total=False):
    """The keyword arguments of a session that go to the runtime."""

    model: str | None
    reasoning_effort: str | None
    system_message: SystemMessage | None
    working_directory: str | None
    streaming: bool | None
    """Stream from the model, and send deltas."""
    available_tools: list[str] | None
    """Only these tools: names, or `custom:NAME`, `builtin:NAME` and `seat:NAME`, where NAME may be `*`."""
    excluded_tools: list[str] | None
    """Never these tools, in the same notation. Exclusion wins."""
    default_agent: DefaultAgent | None
    deferred_tools: list[ToolSpec] | None
    """Tools that belong to the session and not to a client. They have no handler: anyone may give a result."""
    permissions: PermissionRoute | None
    permission_timeout_ms: int | None
    """A permission request that is still open after this long is denied."""
    detached: bool | None
    """The run goes on after the last client has left."""
    infinite_sessions: InfiniteSessions | None
    handoff: HandoffPolicy | None
    labels: dict[str, str] | None
    name: str | None
    provider: ProviderConfig | None
    client_name: str | None
    """Goes into the model request's `User-Agent`."""
    continue_pending_work: bool | None
    """On resume: keep open requests answerable and carry the run on."""
    seat: Address | None
    """Takes this seat. The session then runs detached, and gets the seats' tools."""


class SystemMessage(TypedDict, total=False):
    mode: SystemMessageMode | None
    content: str | None
    sections: dict[str, SectionEdit] | None


class SectionEdit(TypedDict, total=False):
    action: SectionAction
    content: str | None


class DefaultAgent(TypedDict, total=False):
    excluded_tools: list[str] | None
    """Hidden from the model, but open to direct calls."""


class ToolSpec(TypedDict, total=False):
    """A tool that a client hosts."""

    name: str
    description: str | None
    parameters: Any
    """A JSON Schema for the arguments."""
    skip_permission: bool | None
    overrides_built_in_tool: bool | None
    is_terminal: bool | None
    """A successful call ends the run."""
    metadata: ToolMetadata | None


ToolMetadata: TypeAlias = dict[str, Any]


class InfiniteSessions(TypedDict, total=False):
    """Thresholds are fractions of the model's context window."""

    enabled: bool | None
    """True if absent."""
    background_compaction_threshold: float | None
    """From here on, a summary is written while the session goes on. 0.8 if absent."""
    buffer_exhaustion_threshold: float | None
    """From here on, the next turn waits for it. 0.95 if absent."""


class HandoffPolicy(TypedDict, total=False):
    """When a session hands off by itself. With no policy, it never does."""

    enabled: bool | None
    """True if absent."""
    at_percent: int | None
    """How full the context is at the end of a turn. 85 if absent."""
    after_compactions: int | None
    """1 if absent."""


class ProviderConfig(TypedDict, total=False):
    """A session's own model endpoint. It is held in memory and never stored."""

    type: str | None
    """`openai` (the default) or `scripted`."""
    base_url: str | None
    """What precedes `/chat/completions`. For `scripted`, the path of a script file."""
    api_key: str | None
    """A credential. It crosses the wire from client to runtime, and appears nowhere else."""
    bearer_token: str | None
    """Used in place of `apiKey` when both are given."""
    headers: dict[str, str] | None
    wire_api: str | None
    model_id: str | None
    wire_model: str | None
    """The name sent to the endpoint, where it differs from the session's."""
    model_provider: str | None
    """The product that serves the model, such as `ollama`."""
    max_prompt_tokens: int | None
    """A prompt estimated to be longer is not sent."""
    max_output_tokens: int | None
    extra_body: dict[str, Any] | None
    """Further top-level fields for every request, such as `temperature`."""
    ca_file: str | None
    """A PEM file of authorities to trust besides the system's."""
    max_retries: int | None
    timeouts: Timeouts | None
    compat: Compat | None
    script: list[ScriptedReply] | None
    """For `scripted`: the replies."""
    record: str | None
    """For `scripted`: a file to which each request is appended as a line of JSON."""


class Timeouts(TypedDict, total=False):
    """How long a model call waits for its endpoint."""

    silence_ms: int | None
    """For the next byte of a streamed reply."""
    progress_ms: int | None
    """For the next piece of the reply, whatever keep-alives arrive. A reply that is not streamed is one piece."""
    error_body_ms: int | None
    """For the body that follows an error status."""
    retry_wait_ms: int | None
    """The longest wait before a retry, whatever `Retry-After` asks."""


class Compat(TypedDict, total=False):
    """Switches for the points on which OpenAI-compatible endpoints disagree. The endpoint's host sets the defaults."""

    max_completion_tokens: bool | None
    """Send the output limit as `max_completion_tokens`, not `max_tokens`."""
    stream_usage: bool | None
    """Ask for usage in streamed replies, with `stream_options`."""
    return_reasoning: bool | None
    """Send the reasoning of a turn that called tools back to the model that wrote it."""
    short_call_ids: bool | None
    """Send call ids as nine letters and digits."""
    merge_user_messages: bool | None
    """Join adjacent user messages into one."""
    bridge_tool_results: bool | None
    """Put a short assistant message between a tool result and a user message."""
    max_tools: int | None
    """A request with more tools is not sent."""


class ScriptedReply(TypedDict, total=False):
    """One reply of the scripted provider. Replies without `when` are given in order."""

    when: str | None
    """Give this reply, out of order, whenever the last message or tool result contains this text."""
    text: str | None
    reasoning: str | None
    tool_calls: list[ScriptedCall] | None
    error: ScriptedError | None
    """Fail, after streaming any text."""
    hang: bool | None
    """Never finish, after streaming any text."""


class ScriptedCall(TypedDict, total=False):
    name: str
    arguments: Any
    """An empty object if absent. A string is passed on as the arguments' JSON text, valid or not."""
    id: str | None
    """The `toolCallId`. One is made from the call's place in the conversation if absent."""


class ScriptedError(TypedDict, total=False):
    message: str
    status: int | None
    """The HTTP status to imitate, which decides the error's code. 500 if absent."""


class Address(TypedDict, total=False):
    workspace: str
    label: str
