# Generated from `tenuto schema` by `make generate`. Do not edit.
"""Session options and attachments, as the dictionaries that a program writes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeAlias, TypedDict

from .protocol import PermissionRoute, SectionAction, SystemMessageMode
from .tokens import BearerTokenProvider


class RuntimeOptions(TypedDict, total=False):
    """The keyword arguments of a session that go to the runtime."""

    model: str | None
    reasoning_effort: str | None
    system_message: SystemMessage | None
    working_directory: str | None
    streaming: bool | None
    """Stream from the model, and send deltas."""
    available_tools: list[str] | None
    """Only these tools: names, or `custom:NAME`, `builtin:NAME`, `mcp:NAME` and `seat:NAME`, where NAME may be `*`."""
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
    reply_while_waiting: bool | None
    """A person's message does not wait behind open requests. Their calls become jobs, and the model answers."""
    job_lifetime_ms: int | None
    """How long a command or a sub-agent may go on as a job. An hour if absent."""
    include_sub_agent_streaming_events: bool | None
    """Whether a session that streams also sends its sub-agents' deltas. True if absent."""
    infinite_sessions: InfiniteSessions | None
    handoff: HandoffPolicy | None
    labels: dict[str, str] | None
    name: str | None
    model_capabilities: ModelCapabilities | None
    permission_rules: PermissionRules | None
    """They hold beside those of `tenuto.toml`."""
    sandbox: Sandbox | None
    budget: Budget | None
    """For each run."""
    prices: dict[str, Price] | None
    """They hold beside those of `tenuto.toml`."""
    retry_for_ms: int | None
    """For how long a turn waits out rate limits and overloads. Two minutes if absent, and an hour if it is
    `detached`."""
    fallback_models: list[str] | None
    """They are tried in order when a turn's model is busy or down."""
    custom_agents: list[CustomAgent] | None
    agent: str | None
    """The custom agent whose role the session takes."""
    excluded_builtin_agents: list[str] | None
    skip_custom_instructions: bool | None
    """Read no instruction file, such as `AGENTS.md`, from the working directory."""
    instruction_directories: list[str] | None
    enable_config_discovery: bool | None
    """Load skills, agents and MCP servers from the working directory."""
    require_workspace_trust: bool | None
    """Start the working directory's MCP servers only if a person has trusted them, as `tenuto run --trust` does."""
    enable_skills: bool | None
    skill_directories: list[str] | None
    disabled_skills: list[str] | None
    disabled_mcp_servers: list[str] | None
    enable_file_change_tracking: bool | None
    """Keep what the built-in tools change in files, so that a rewind can take it back."""
    provider: ProviderConfig | None
    providers: list[NamedProvider] | None
    models: list[NamedModel] | None
    """Each is chosen by `PROVIDER/ID`, as the session's `model` or an agent's."""
    mcp_servers: dict[str, McpServerConfig] | None
    client_name: str | None
    """Goes into the model request's `User-Agent`."""
    continue_pending_work: bool | None
    """On resume: keep open requests answerable and carry the run on."""
    if_stalled: bool | None
    """On resume: refuse with `not_stalled` unless the session has stalled, and otherwise carry its work on."""
    seat: Address | None
    """Takes this seat. The session then runs detached, and gets the seats' tools."""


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


class SystemMessage(TypedDict, total=False):
    mode: SystemMessageMode | None
    content: str | None
    sections: dict[str, SectionEdit] | None


class SectionEdit(TypedDict, total=False):
    action: SectionAction | Callable[[str], str | Awaitable[str]]
    content: str | None


class DefaultAgent(TypedDict, total=False):
    excluded_tools: list[str] | None
    """Hidden from the model, but open to direct calls."""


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


class ModelCapabilities(TypedDict, total=False):
    """Takes the place of what the endpoint says of the model."""

    supports: ModelSupports | None
    limits: ModelLimits | None


class ModelSupports(TypedDict, total=False):
    vision: bool | None


ModelLimits: TypeAlias = dict[str, Any]


class PermissionRules(TypedDict, total=False):
    """Each rule is `TOOL` or `TOOL(PATTERN)`. Deny beats ask, and ask beats allow."""

    allow: list[str] | None
    ask: list[str] | None
    deny: list[str] | None


class Sandbox(TypedDict, total=False):
    """Confines the built-in tools. They may write only in the working directory."""

    enabled: bool
    network: bool | None
    """True if absent."""
    writable: list[str] | None
    """Further directories in which they may write."""


class Budget(TypedDict, total=False):
    """Ends a run that has spent this much. Its sub-agents count."""

    max_turns: int | None
    max_tokens: int | None
    """Input and output together."""
    max_duration_ms: int | None
    """Time spent waiting for a person, or parked, does not count."""
    max_cost_usd: float | None
    """In US dollars. The run's models must have prices."""
    max_repeats: int | None
    """Turns in a row that only repeat recent calls, with the same results. 20 if absent."""


class Price(TypedDict, total=False):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None
    """As `input` if absent."""
    cache_write: float | None
    """As `input` if absent."""


class CustomAgent(TypedDict, total=False):
    """A role that a session can take, or give to a sub-agent."""

    name: str
    display_name: str | None
    description: str | None
    prompt: str
    """Added to the system message."""
    tools: list[str] | None
    """Narrows the session's tools, in the notation of `availableTools`."""
    excluded_tools: list[str] | None
    """Tools that it does not get, in the same notation."""
    agents: list[str] | None
    """The only agents to which it may give a task. Any, if absent."""
    infer: bool | None
    """The model may give it a task. True if absent."""
    skills: list[str] | None
    """Skills whose text it starts with."""
    model: str | None
    reasoning_effort: str | None
    mcp_servers: dict[str, McpServerConfig] | None
    """Servers whose tools only this agent gets. They are never stored."""


class McpServerConfig(TypedDict, total=False):
    """A command to start, or a URL. It may hold credentials, so it is never stored."""

    type: str | None
    """`stdio` (also `local`), `http` or `sse`. It follows from `command` or `url` if absent."""
    command: str | None
    args: list[str] | None
    env: dict[str, str] | None
    cwd: str | None
    url: str | None
    headers: dict[str, str] | None
    tools: list[str] | None
    """The tools to offer, or `*`. All of them if absent."""
    disabled_tools: list[str] | None
    """The tools to leave out."""
    timeout: int | None
    """How long a call may take, in milliseconds."""
    oauth_client_id: str | None
    """The id of a client that is registered with the server's authorization server."""
    oauth_client_secret: str | None
    """A credential. It crosses the wire from client to runtime, and appears nowhere else."""
    oauth_public_client: bool | None
    """That client has no secret. It is passed on to an application that is asked for a token."""
    oauth_grant_type: str | None
    """With `client_credentials`, that client gets tokens by itself. The default is `authorization_code`."""
    oauth_scopes: list[str] | None
    """In place of the scopes that the server asks for."""
    oauth_callback_port: int | None
    """The port on loopback to which a login's browser is sent. Any free one if absent."""
    oauth_client_metadata_url: str | None
    """The URL of a document that describes the client, for an authorization server that takes one as its id."""
    working_directory: str | None


class ProviderConfig(TypedDict, total=False):
    """A session's own model endpoint. It is held in memory and never stored."""

    type: str | None
    """`openai` (the default), `azure`, `anthropic` or `scripted`."""
    base_url: str | None
    """What precedes `/chat/completions` or `/responses`. For `azure` and `anthropic`, the host. For `scripted`, the
    path of a script file."""
    api_key: str | None
    """A credential. It crosses the wire from client to runtime, and appears nowhere else."""
    bearer_token: str | None
    """Used in place of `apiKey` when both are given."""
    has_bearer_token_provider: bool | None
    """This client answers `providerToken.getToken` before each request. Its token replaces `apiKey` and
    `bearerToken`."""
    headers: dict[str, str] | None
    wire_api: str | None
    """For `openai` and `azure`: `completions` or `responses`. The default is `responses` on OpenAI's own host."""
    azure: AzureOptions | None
    model_id: str | None
    """The model for a session that names none. Beside `wireModel`, it says which well-known model that is."""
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
    bearer_token_provider: BearerTokenProvider | None


class AzureOptions(TypedDict, total=False):
    api_version: str | None
    """Azure's `v1` API is used if absent."""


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
    """Switches for the points on which endpoints disagree. The endpoint's host and the model's name set the
    defaults."""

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
    encrypted_reasoning: bool | None
    """Responses: ask for encrypted reasoning, and send it back."""
    cache_markers: bool | None
    """Mark the prompt for caching, as Claude needs."""
    thinking_budget: bool | None
    """Anthropic: send the reasoning effort as a budget of tokens, not as adaptive thinking."""
    structured_output: bool | None
    """Send the schema of a structured reply in the API's own field, as well as in the prompt."""
    schema_with_tools: bool | None
    """Send that field in a request that has tools, too."""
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
    usage: Usage | None
    """What the reply reports as used. Its input and output tokens are estimated if this is absent."""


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
    retry_after_ms: int | None
    """The wait to ask for, as a `Retry-After` header would."""


class Usage(TypedDict, total=False):
    """Token counts as the provider reported them. An absent count is not zero."""

    input_tokens: int | None
    """The whole prompt. On every API, this includes the tokens that were read from the cache or written to it."""
    output_tokens: int | None
    """All that the model wrote. On every API, this includes its reasoning."""
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    reasoning_tokens: int | None
    cost_usd: float | None
    """The cost in US dollars, if the provider states it."""


class NamedProvider(TypedDict, total=False):
    """One of a session's `providers`. It is held in memory and never stored."""

    name: str
    """It has no slash."""
    type: str | None
    """`openai` (the default), `azure`, `anthropic` or `scripted`."""
    base_url: str | None
    """What precedes `/chat/completions` or `/responses`. For `azure` and `anthropic`, the host. For `scripted`, the
    path of a script file."""
    api_key: str | None
    """A credential. It crosses the wire from client to runtime, and appears nowhere else."""
    bearer_token: str | None
    """Used in place of `apiKey` when both are given."""
    has_bearer_token_provider: bool | None
    """This client answers `providerToken.getToken` before each request. Its token replaces `apiKey` and
    `bearerToken`."""
    headers: dict[str, str] | None
    wire_api: str | None
    """For `openai` and `azure`: `completions` or `responses`. The default is `responses` on OpenAI's own host."""
    azure: AzureOptions | None
    model_id: str | None
    """The model for a session that names none. Beside `wireModel`, it says which well-known model that is."""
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
    bearer_token_provider: BearerTokenProvider | None


class NamedModel(TypedDict, total=False):
    """One of a session's `models`. A session or an agent selects it as `provider/id`."""

    id: str
    provider: str
    """The name of one of the session's `providers`."""
    wire_model: str | None
    """The name sent to the endpoint, where it differs from `id`."""
    model_id: str | None
    """The well-known model that this one is. It sets the defaults that follow from a name, and is not sent."""
    name: str | None
    """A name to show."""
    max_prompt_tokens: int | None
    max_context_window_tokens: int | None
    max_output_tokens: int | None
    capabilities: Any
    """`supports.vision`, and the three limits under `limits`."""


class Address(TypedDict, total=False):
    workspace: str
    label: str


class LineRange(TypedDict, total=False):
    """From 1, and with both ends."""

    start: int
    end: int


class TextRange(TypedDict, total=False):
    start: TextPosition
    end: TextPosition


class TextPosition(TypedDict, total=False):
    line: int
    character: int


class FileAttachment(TypedDict, total=False):
    """Text, an image or a PDF, which is read when the message is sent."""

    type: Literal["file"]
    path: str
    displayName: str
    lineRange: LineRange | None


class DirectoryAttachment(TypedDict, total=False):
    type: Literal["directory"]
    path: str
    displayName: str


class SelectionAttachment(TypedDict, total=False):
    type: Literal["selection"]
    filePath: str
    displayName: str
    text: str
    selection: TextRange


class BlobAttachment(TypedDict, total=False):
    """Text, an image or a PDF, in base64."""

    type: Literal["blob"]
    data: str
    mimeType: str
    displayName: str | None


Attachment: TypeAlias = FileAttachment | DirectoryAttachment | SelectionAttachment | BlobAttachment
