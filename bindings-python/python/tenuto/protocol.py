# Generated from `tenuto schema` by `make generate`. Do not edit.
"""The params and results of the protocol's methods, and what they are made of."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal, TypeAlias

from . import _event
from ._record import Record, Tagged


class Decision(Record):
    """An approver's answer."""

    kind: DecisionKind
    feedback: str | None = None
    """With a refusal: what the model is told. The run then goes on."""


class PingParams(Record):
    message: str | None = None


class Pong(Record):
    message: str
    timestamp: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    protocol_version: int


class Empty(Record):
    pass


class RuntimeStatus(Record):
    version: str
    protocol_version: int


class AuthStatus(Record):
    is_authenticated: bool
    """The runtime has a model endpoint of its own."""
    auth_type: str | None = None
    status_message: str


class ModelList(Record):
    models: list[ModelInfo]


class ModelInfo(Record):
    id: str
    name: str
    capabilities: Any


class ToolList(Record):
    tools: list[ToolSpec]


class ToolSpec(Record):
    """A tool that a client hosts."""

    name: str
    description: str | None = None
    parameters: Any = None
    """A JSON Schema for the arguments."""
    skip_permission: bool | None = None
    overrides_built_in_tool: bool | None = None
    is_terminal: bool | None = None
    """A successful call ends the run."""
    metadata: ToolMetadata | None = None


class ToolMetadata(
    Record,
    wire_names={
        "tenuto_effect": "tenuto.effect",
        "tenuto_idempotent": "tenuto.idempotent",
        "tenuto_deferred": "tenuto.deferred",
        "tenuto_timeout_ms": "tenuto.timeoutMs",
        "tenuto_validate": "tenuto.validate",
        "tenuto_offered": "tenuto.offered",
    },
):
    tenuto_effect: Effect | None = None
    """`write` if absent."""
    tenuto_idempotent: bool | None = None
    """A call may be dispatched again, under the same `callId`, when its host is lost."""
    tenuto_deferred: bool | None = None
    """The tool has no handler: anyone may give its result, at any time."""
    tenuto_timeout_ms: int | None = None
    """How long a call may take from its dispatch."""
    tenuto_validate: bool | None = None
    """A call whose arguments do not fit `parameters` is refused, before any approver or host sees it."""
    tenuto_offered: bool | None = None
    """The tool is one of `deferredTools`, and lasts only until the next `tenuto.threads.offerTools`."""


class SessionOptions(Record):
    """The params of `session.create`, `session.resume` and `session.options.update`."""

    session_id: str | None = None
    """`session.create` makes one up if it is absent."""
    model: str | None = None
    reasoning_effort: str | None = None
    system_message: SystemMessage | None = None
    working_directory: str | None = None
    streaming: bool | None = None
    """Stream from the model, and send deltas."""
    available_tools: list[str] | None = None
    """Only these tools: names, or `custom:NAME`, `builtin:NAME`, `mcp:NAME` and `seat:NAME`, where NAME may be `*`."""
    excluded_tools: list[str] | None = None
    """Never these tools, in the same notation. Exclusion wins."""
    default_agent: DefaultAgent | None = None
    deferred_tools: list[ToolSpec] | None = None
    """Tools that belong to the session and not to a client. They have no handler: anyone may give a result."""
    permissions: PermissionRoute | None = None
    permission_timeout_ms: int | None = None
    """A permission request that is still open after this long is denied."""
    detached: bool | None = None
    """The run goes on after the last client has left."""
    reply_while_waiting: bool | None = None
    """A person's message does not wait behind open requests. Their calls become jobs, and the model answers."""
    job_lifetime_ms: int | None = None
    """How long a command or a sub-agent may go on as a job. An hour if absent."""
    include_sub_agent_streaming_events: bool | None = None
    """Whether a session that streams also sends its sub-agents' deltas. True if absent."""
    infinite_sessions: InfiniteSessions | None = None
    handoff: HandoffPolicy | None = None
    labels: dict[str, str] | None = None
    name: str | None = None
    model_capabilities: ModelCapabilities | None = None
    hooks: bool | None = None
    """The client that says so answers `hooks.invoke`. No call runs without its word, until this is set to false."""
    permission_rules: PermissionRules | None = None
    """They hold beside those of `tenuto.toml`."""
    sandbox: Sandbox | None = None
    budget: Budget | None = None
    """For each run."""
    prices: dict[str, Price] | None = None
    """They hold beside those of `tenuto.toml`."""
    retry_for_ms: int | None = None
    """For how long a turn waits out rate limits and overloads. Two minutes if absent, and an hour if it is
    `detached`."""
    fallback_models: list[str] | None = None
    """They are tried in order when a turn's model is busy or down."""
    custom_agents: list[CustomAgent] | None = None
    agent: str | None = None
    """The custom agent whose role the session takes."""
    excluded_builtin_agents: list[str] | None = None
    skip_custom_instructions: bool | None = None
    """Read no instruction file, such as `AGENTS.md`, from the working directory."""
    instruction_directories: list[str] | None = None
    enable_config_discovery: bool | None = None
    """Load skills, agents and MCP servers from the working directory."""
    require_workspace_trust: bool | None = None
    """Start the working directory's MCP servers only if a person has trusted them, as `tenuto run --trust` does."""
    enable_skills: bool | None = None
    skill_directories: list[str] | None = None
    disabled_skills: list[str] | None = None
    disabled_mcp_servers: list[str] | None = None
    enable_file_change_tracking: bool | None = None
    """Keep what the built-in tools change in files, so that a rewind can take it back."""
    tools: list[ToolSpec] | None = None
    """The tools that this client hosts."""
    request_permission: bool | None = None
    """This client answers `permission.requested`."""
    cleanup_window: bool | None = None
    """This client answers every stopped call once its handler has cleaned up."""
    request_user_input: bool | None = None
    """This client answers `userInput.request`, so the model gets `ask_user`."""
    request_elicitation: bool | None = None
    """This client answers `elicitation.requested`."""
    request_exit_plan_mode: bool | None = None
    """This client answers `exitPlanMode.request`, so a model that plans gets `exit_plan_mode`."""
    provider: ProviderConfig | None = None
    providers: list[NamedProvider] | None = None
    models: list[NamedModel] | None = None
    """Each is chosen by `PROVIDER/ID`, as the session's `model` or an agent's."""
    mcp_servers: dict[str, McpServerConfig] | None = None
    client_name: str | None = None
    """Goes into the model request's `User-Agent`."""
    continue_pending_work: bool | None = None
    """On resume: keep open requests answerable and carry the run on."""
    if_stalled: bool | None = None
    """On resume: refuse with `not_stalled` unless the session has stalled, and otherwise carry its work on."""
    seat: Address | None = None
    """Takes this seat. The session then runs detached, and gets the seats' tools."""


class SystemMessage(Record):
    mode: SystemMessageMode | None = None
    content: str | None = None
    sections: dict[str, SectionEdit] | None = None


class SectionEdit(Record):
    action: SectionAction
    content: str | None = None


class DefaultAgent(Record):
    excluded_tools: list[str] | None = None
    """Hidden from the model, but open to direct calls."""


class InfiniteSessions(Record):
    """Thresholds are fractions of the model's context window."""

    enabled: bool | None = None
    """True if absent."""
    background_compaction_threshold: float | None = None
    """From here on, a summary is written while the session goes on. 0.8 if absent."""
    buffer_exhaustion_threshold: float | None = None
    """From here on, the next turn waits for it. 0.95 if absent."""


class HandoffPolicy(Record):
    """When a session hands off by itself. With no policy, it never does."""

    enabled: bool | None = None
    """True if absent."""
    at_percent: int | None = None
    """How full the context is at the end of a turn. 85 if absent."""
    after_compactions: int | None = None
    """1 if absent."""


class ModelCapabilities(Record):
    """Takes the place of what the endpoint says of the model."""

    supports: ModelSupports | None = None
    limits: ModelLimits | None = None


class ModelSupports(Record):
    vision: bool | None = None


class ModelLimits(
    Record,
    wire_names={"max_prompt_tokens": "max_prompt_tokens", "max_context_window_tokens": "max_context_window_tokens"},
):
    max_prompt_tokens: int | None = None
    max_context_window_tokens: int | None = None


class PermissionRules(Record):
    """Each rule is `TOOL` or `TOOL(PATTERN)`. Deny beats ask, and ask beats allow."""

    allow: list[str] | None = None
    ask: list[str] | None = None
    deny: list[str] | None = None


class Sandbox(Record):
    """Confines the built-in tools. They may write only in the working directory."""

    enabled: bool
    network: bool | None = None
    """True if absent."""
    writable: list[str] | None = None
    """Further directories in which they may write."""


class Budget(Record):
    """Ends a run that has spent this much. Its sub-agents count."""

    max_turns: int | None = None
    max_tokens: int | None = None
    """Input and output together."""
    max_duration_ms: int | None = None
    """Time spent waiting for a person, or parked, does not count."""
    max_cost_usd: float | None = None
    """In US dollars. The run's models must have prices."""
    max_repeats: int | None = None
    """Turns in a row that only repeat recent calls, with the same results. 20 if absent."""


class Price(Record):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    """As `input` if absent."""
    cache_write: float | None = None
    """As `input` if absent."""


class CustomAgent(Record):
    """A role that a session can take, or give to a sub-agent."""

    name: str
    display_name: str | None = None
    description: str | None = None
    prompt: str
    """Added to the system message."""
    tools: list[str] | None = None
    """Narrows the session's tools, in the notation of `availableTools`."""
    excluded_tools: list[str] | None = None
    """Tools that it does not get, in the same notation."""
    agents: list[str] | None = None
    """The only agents to which it may give a task. Any, if absent."""
    infer: bool | None = None
    """The model may give it a task. True if absent."""
    skills: list[str] | None = None
    """Skills whose text it starts with."""
    model: str | None = None
    reasoning_effort: str | None = None
    mcp_servers: dict[str, McpServerConfig] | None = None
    """Servers whose tools only this agent gets. They are never stored."""


class McpServerConfig(Record):
    """A command to start, or a URL. It may hold credentials, so it is never stored."""

    type: str | None = None
    """`stdio` (also `local`), `http` or `sse`. It follows from `command` or `url` if absent."""
    command: str | None = None
    args: list[str] | None = None
    env: dict[str, str] | None = None
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] | None = None
    tools: list[str] | None = None
    """The tools to offer, or `*`. All of them if absent."""
    disabled_tools: list[str] | None = None
    """The tools to leave out."""
    timeout: int | None = None
    """How long a call may take, in milliseconds."""
    oauth_client_id: str | None = None
    """The id of a client that is registered with the server's authorization server."""
    oauth_client_secret: str | None = None
    """A credential. It crosses the wire from client to runtime, and appears nowhere else."""
    oauth_public_client: bool | None = None
    """That client has no secret. It is passed on to an application that is asked for a token."""
    oauth_grant_type: str | None = None
    """With `client_credentials`, that client gets tokens by itself. The default is `authorization_code`."""
    oauth_scopes: list[str] | None = None
    """In place of the scopes that the server asks for."""
    oauth_callback_port: int | None = None
    """The port on loopback to which a login's browser is sent. Any free one if absent."""
    oauth_client_metadata_url: str | None = None
    """The URL of a document that describes the client, for an authorization server that takes one as its id."""


class ProviderConfig(Record):
    """A session's own model endpoint. It is held in memory and never stored."""

    type: str | None = None
    """`openai` (the default), `azure`, `anthropic` or `scripted`."""
    base_url: str | None = None
    """What precedes `/chat/completions` or `/responses`. For `azure` and `anthropic`, the host. For `scripted`, the
    path of a script file."""
    api_key: str | None = None
    """A credential. It crosses the wire from client to runtime, and appears nowhere else."""
    bearer_token: str | None = None
    """Used in place of `apiKey` when both are given."""
    has_bearer_token_provider: bool | None = None
    """This client answers `providerToken.getToken` before each request. Its token replaces `apiKey` and
    `bearerToken`."""
    headers: dict[str, str] | None = None
    wire_api: str | None = None
    """For `openai` and `azure`: `completions` or `responses`. The default is `responses` on OpenAI's own host."""
    azure: AzureOptions | None = None
    model_id: str | None = None
    """The model for a session that names none. Beside `wireModel`, it says which well-known model that is."""
    wire_model: str | None = None
    """The name sent to the endpoint, where it differs from the session's."""
    model_provider: str | None = None
    """The product that serves the model, such as `ollama`."""
    max_prompt_tokens: int | None = None
    """A prompt estimated to be longer is not sent."""
    max_output_tokens: int | None = None
    extra_body: dict[str, Any] | None = None
    """Further top-level fields for every request, such as `temperature`."""
    ca_file: str | None = None
    """A PEM file of authorities to trust besides the system's."""
    max_retries: int | None = None
    timeouts: Timeouts | None = None
    compat: Compat | None = None
    script: list[ScriptedReply] | None = None
    """For `scripted`: the replies."""
    record: str | None = None
    """For `scripted`: a file to which each request is appended as a line of JSON."""


class AzureOptions(Record):
    api_version: str | None = None
    """Azure's `v1` API is used if absent."""


class Timeouts(Record):
    """How long a model call waits for its endpoint."""

    silence_ms: int | None = None
    """For the next byte of a streamed reply."""
    progress_ms: int | None = None
    """For the next piece of the reply, whatever keep-alives arrive. A reply that is not streamed is one piece."""
    error_body_ms: int | None = None
    """For the body that follows an error status."""
    retry_wait_ms: int | None = None
    """The longest wait before a retry, whatever `Retry-After` asks."""


class Compat(Record):
    """Switches for the points on which endpoints disagree. The endpoint's host and the model's name set the
    defaults."""

    max_completion_tokens: bool | None = None
    """Send the output limit as `max_completion_tokens`, not `max_tokens`."""
    stream_usage: bool | None = None
    """Ask for usage in streamed replies, with `stream_options`."""
    return_reasoning: bool | None = None
    """Send the reasoning of a turn that called tools back to the model that wrote it."""
    short_call_ids: bool | None = None
    """Send call ids as nine letters and digits."""
    merge_user_messages: bool | None = None
    """Join adjacent user messages into one."""
    bridge_tool_results: bool | None = None
    """Put a short assistant message between a tool result and a user message."""
    encrypted_reasoning: bool | None = None
    """Responses: ask for encrypted reasoning, and send it back."""
    cache_markers: bool | None = None
    """Mark the prompt for caching, as Claude needs."""
    thinking_budget: bool | None = None
    """Anthropic: send the reasoning effort as a budget of tokens, not as adaptive thinking."""
    structured_output: bool | None = None
    """Send the schema of a structured reply in the API's own field, as well as in the prompt."""
    schema_with_tools: bool | None = None
    """Send that field in a request that has tools, too."""
    max_tools: int | None = None
    """A request with more tools is not sent."""


class ScriptedReply(Record):
    """One reply of the scripted provider. Replies without `when` are given in order."""

    when: str | None = None
    """Give this reply, out of order, whenever the last message or tool result contains this text."""
    text: str | None = None
    reasoning: str | None = None
    tool_calls: list[ScriptedCall] | None = None
    error: ScriptedError | None = None
    """Fail, after streaming any text."""
    hang: bool | None = None
    """Never finish, after streaming any text."""
    usage: Usage | None = None
    """What the reply reports as used. Its input and output tokens are estimated if this is absent."""


class ScriptedCall(Record):
    name: str
    arguments: Any = None
    """An empty object if absent. A string is passed on as the arguments' JSON text, valid or not."""
    id: str | None = None
    """The `toolCallId`. One is made from the call's place in the conversation if absent."""


class ScriptedError(Record):
    message: str
    status: int | None = None
    """The HTTP status to imitate, which decides the error's code. 500 if absent."""
    retry_after_ms: int | None = None
    """The wait to ask for, as a `Retry-After` header would."""


class Usage(Record):
    """Token counts as the provider reported them. An absent count is not zero."""

    input_tokens: int | None = None
    """The whole prompt. On every API, this includes the tokens that were read from the cache or written to it."""
    output_tokens: int | None = None
    """All that the model wrote. On every API, this includes its reasoning."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    """The cost in US dollars, if the provider states it."""


class NamedProvider(Record):
    """One of a session's `providers`. It is held in memory and never stored."""

    name: str
    """It has no slash."""
    type: str | None = None
    """`openai` (the default), `azure`, `anthropic` or `scripted`."""
    base_url: str | None = None
    """What precedes `/chat/completions` or `/responses`. For `azure` and `anthropic`, the host. For `scripted`, the
    path of a script file."""
    api_key: str | None = None
    """A credential. It crosses the wire from client to runtime, and appears nowhere else."""
    bearer_token: str | None = None
    """Used in place of `apiKey` when both are given."""
    has_bearer_token_provider: bool | None = None
    """This client answers `providerToken.getToken` before each request. Its token replaces `apiKey` and
    `bearerToken`."""
    headers: dict[str, str] | None = None
    wire_api: str | None = None
    """For `openai` and `azure`: `completions` or `responses`. The default is `responses` on OpenAI's own host."""
    azure: AzureOptions | None = None
    model_id: str | None = None
    """The model for a session that names none. Beside `wireModel`, it says which well-known model that is."""
    wire_model: str | None = None
    """The name sent to the endpoint, where it differs from the session's."""
    model_provider: str | None = None
    """The product that serves the model, such as `ollama`."""
    max_prompt_tokens: int | None = None
    """A prompt estimated to be longer is not sent."""
    max_output_tokens: int | None = None
    extra_body: dict[str, Any] | None = None
    """Further top-level fields for every request, such as `temperature`."""
    ca_file: str | None = None
    """A PEM file of authorities to trust besides the system's."""
    max_retries: int | None = None
    timeouts: Timeouts | None = None
    compat: Compat | None = None
    script: list[ScriptedReply] | None = None
    """For `scripted`: the replies."""
    record: str | None = None
    """For `scripted`: a file to which each request is appended as a line of JSON."""


class NamedModel(Record):
    """One of a session's `models`. A session or an agent selects it as `provider/id`."""

    id: str
    provider: str
    """The name of one of the session's `providers`."""
    wire_model: str | None = None
    """The name sent to the endpoint, where it differs from `id`."""
    model_id: str | None = None
    """The well-known model that this one is. It sets the defaults that follow from a name, and is not sent."""
    name: str | None = None
    """A name to show."""
    max_prompt_tokens: int | None = None
    max_context_window_tokens: int | None = None
    max_output_tokens: int | None = None
    capabilities: Any = None
    """`supports.vision`, and the three limits under `limits`."""


class Address(Record):
    workspace: str
    label: str | None = None


class SessionRef(Record):
    """The params of a method that needs only a session."""

    session_id: str | None = None
    """Names a session."""


class Success(Record):
    success: bool
    error: str | None = None


class ForkParams(Record):
    session_id: str | None = None
    """Names a session."""
    to_event_id: str | None = None
    """The copy ends before this event's run. Without it, it has every run that has ended."""
    name: str | None = None


class Forked(Record):
    session_id: str
    """Names a session."""
    name: str | None = None


class ListParams(Record):
    filter: ListFilter | None = None


class ListFilter(Record):
    """Tenuto records no git context, so a filter on one matches no session."""

    cwd: str | None = None
    git_root: str | None = None
    repository: str | None = None
    branch: str | None = None


class SessionList(Record):
    sessions: list[SessionMetadata]
    cursor: str | None = None
    """Fetches the next page. Absent on the last."""


class SessionMetadata(Record):
    session_id: str
    """Names a session."""
    start_time: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    modified_time: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    is_remote: bool
    summary: str | None = None
    """The session's name, else the start of its first prompt."""
    context: SessionContext | None = None
    state: SessionState
    has_work: bool
    """A run is open, or a message waits for one."""
    open_requests: int
    labels: dict[str, str]


class SessionContext(Record):
    cwd: str


class FoundSession(Record):
    session: SessionMetadata | None = None


class FoundSessionId(Record):
    session_id: str | None = None
    """Names a session."""


class SendParams(Record):
    session_id: str | None = None
    """Names a session."""
    prompt: str
    context: str | None = None
    """Given to the model before the prompt, and left out of the transcript."""
    mode: SendMode | None = None
    display_prompt: str | None = None
    """Shown in place of the prompt."""
    agent_mode: AgentMode | None = None
    source: str | None = None
    """Absent or `user` for a person's message."""
    idempotency_key: str | None = None
    """A second send with the same key and prompt adds nothing, and returns the first one's id."""
    response_format: ResponseFormat | None = None
    ends_jobs: bool | None = None
    """The commands and sub-agents that become jobs in its run end with that run, unless they are detached."""
    shares_budget: bool | None = None
    """Its run gets what the last run has left of the budget, and not a new one."""
    traceparent: str | None = None
    """W3C Trace Context, which the run's spans continue. A faulty one is ignored."""
    tracestate: str | None = None
    request_headers: dict[str, str] | None = None
    """Sent with this run's model requests, and never stored."""
    attachments: list[Attachment] | None = None


class ResponseFormat(Record):
    """Asks for a final reply that is JSON, and fits a schema."""

    type: str
    """`json_schema`."""
    json_schema: OutputSchema


class OutputSchema(Record):
    name: str | None = None
    strict: bool | None = None
    schema: Any


class Attachment(Tagged, tag="type"):
    type: Literal["file", "directory", "selection", "blob"]
    path: str | None = None
    display_name: str | None = None
    line_range: LineRange | None = None
    file_path: str | None = None
    text: str | None = None
    selection: TextRange | None = None
    data: str | None = None
    mime_type: str | None = None


class AttachmentFile(Attachment, word="file"):
    """Text, an image or a PDF, which is read when the message is sent."""

    type: Literal["file"]
    path: str


class AttachmentDirectory(Attachment, word="directory"):
    type: Literal["directory"]
    path: str


class AttachmentSelection(Attachment, word="selection"):
    type: Literal["selection"]
    file_path: str


class AttachmentBlob(Attachment, word="blob"):
    """Text, an image or a PDF, in base64."""

    type: Literal["blob"]
    data: str
    mime_type: str


class LineRange(Record):
    """From 1, and with both ends."""

    start: int
    end: int


class TextRange(Record):
    start: TextPosition
    end: TextPosition


class TextPosition(Record):
    line: int
    character: int


class Sent(Record):
    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    already_present: bool
    message_count_before: int | None = None
    """How many messages the transcript had when this one was accepted."""


class SentAndEnded(Record):
    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    aborted: bool
    outcome: Outcome
    response: _event.SessionEvent | None = None
    """The run's last `assistant.message`."""
    completion_event_id: str | None = None
    """The `session.idle` that followed the run, if one was sent."""


class Setup(Record):
    """All that a session's log records of its set-up. It holds no secret."""

    settings: Settings
    tools: list[ToolSpec]
    """What the attached clients offered last. It outlasts them, so that a run can go on while none is there."""
    has_approver: bool = False
    """One of those clients answered permission requests."""
    has_respondent: bool = False
    """One of them answered the model's questions."""
    has_plan_reviewer: bool = False
    """One of them reviewed plans."""
    own_provider: bool = False
    """The session uses a client's provider, whose credentials a resume must bring again."""
    endpoint: EndpointRef | None = None
    """Where the conversation last went, or is about to go."""
    approve_all: bool = False
    """A client has approved every call in advance. A cold resume withdraws that."""
    ceiling: Budget | None = None
    """The operator's budget, as it was at the last model call."""


class Settings(Record):
    """The options that are stored with a session. Each holds until a later resume or update gives it a new value."""

    model: str | None = None
    reasoning_effort: str | None = None
    system_message: SystemMessage | None = None
    working_directory: str | None = None
    streaming: bool | None = None
    """Stream from the model, and send deltas."""
    available_tools: list[str] | None = None
    """Only these tools: names, or `custom:NAME`, `builtin:NAME`, `mcp:NAME` and `seat:NAME`, where NAME may be `*`."""
    excluded_tools: list[str] | None = None
    """Never these tools, in the same notation. Exclusion wins."""
    default_agent: DefaultAgent | None = None
    deferred_tools: list[ToolSpec] | None = None
    """Tools that belong to the session and not to a client. They have no handler: anyone may give a result."""
    permissions: PermissionRoute | None = None
    permission_timeout_ms: int | None = None
    """A permission request that is still open after this long is denied."""
    detached: bool | None = None
    """The run goes on after the last client has left."""
    reply_while_waiting: bool | None = None
    """A person's message does not wait behind open requests. Their calls become jobs, and the model answers."""
    job_lifetime_ms: int | None = None
    """How long a command or a sub-agent may go on as a job. An hour if absent."""
    include_sub_agent_streaming_events: bool | None = None
    """Whether a session that streams also sends its sub-agents' deltas. True if absent."""
    infinite_sessions: InfiniteSessions | None = None
    handoff: HandoffPolicy | None = None
    labels: dict[str, str] | None = None
    name: str | None = None
    model_capabilities: ModelCapabilities | None = None
    hooks: bool | None = None
    """The client that says so answers `hooks.invoke`. No call runs without its word, until this is set to false."""
    permission_rules: PermissionRules | None = None
    """They hold beside those of `tenuto.toml`."""
    sandbox: Sandbox | None = None
    budget: Budget | None = None
    """For each run."""
    prices: dict[str, Price] | None = None
    """They hold beside those of `tenuto.toml`."""
    retry_for_ms: int | None = None
    """For how long a turn waits out rate limits and overloads. Two minutes if absent, and an hour if it is
    `detached`."""
    fallback_models: list[str] | None = None
    """They are tried in order when a turn's model is busy or down."""
    custom_agents: list[CustomAgent] | None = None
    agent: str | None = None
    """The custom agent whose role the session takes."""
    excluded_builtin_agents: list[str] | None = None
    skip_custom_instructions: bool | None = None
    """Read no instruction file, such as `AGENTS.md`, from the working directory."""
    instruction_directories: list[str] | None = None
    enable_config_discovery: bool | None = None
    """Load skills, agents and MCP servers from the working directory."""
    require_workspace_trust: bool | None = None
    """Start the working directory's MCP servers only if a person has trusted them, as `tenuto run --trust` does."""
    enable_skills: bool | None = None
    skill_directories: list[str] | None = None
    disabled_skills: list[str] | None = None
    disabled_mcp_servers: list[str] | None = None
    enable_file_change_tracking: bool | None = None
    """Keep what the built-in tools change in files, so that a rewind can take it back."""


class EndpointRef(Record):
    """Says which model endpoint is meant, and holds no credential."""

    name: str | None = None
    """The provider's name in `tenuto.toml` or in the session's `providers`, if it has one."""
    origin: str
    """The scheme, host and port of its URL."""
    is_own: bool = False
    """A client brought it."""


class CompactionComplete(Record):
    success: bool
    messages_removed: int
    """The summary takes the place of this many messages, from the start of the context."""
    tokens_removed: int
    """An estimate."""
    summary_content: str | None = None
    skills_text: str | None = None
    """What the model is told beside the summary, of the skills that it had loaded."""
    compaction_tokens_used: Usage | None = None
    model: str | None = None
    error: str | None = None
    agent_id: str | None = None
    """With a sub-agent: the `callId` of the call of `task` that started it."""
    inherited: bool = False
    """It happened in the session that this one is a fork of."""


class Envelope(Record):
    """Where a message that is not a person's came from."""

    from_: Address | None = None
    """Absent for a client that has no seat, and for a notice."""
    hops: int
    """Its place in a chain of messages that each caused the next, from 1."""
    notice_of: str | None = None
    """This is the runtime's notice that the message with that id was not delivered, or that its run failed or was
    aborted."""
    job_id: str | None = None
    """This is the runtime's notice that the job with that id has ended."""
    cut_off: bool = False
    """A park or a crash ended that job, so the notice starts no run after a resume that gives pending work up."""
    timer_id: int | None = None
    """This is the message of the timer with that id."""
    cancel_on_message: bool = False
    """That timer is one that a person's message removes."""


class Image(Record):
    """What a model needs sight for: a picture, or the pages of a PDF."""

    mime_type: str
    """`image/png`, `image/jpeg`, `image/gif` or `image/webp`. An attachment may also be `application/pdf`."""
    data: str
    """In base64."""


class ToolRequest(Record):
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    name: str
    arguments: Any
    """An object, or else the text that the model gave in place of one."""
    type: str
    """`function`."""


class ProviderData(Record):
    """What a provider needs to see again with its own message, such as signed reasoning."""

    origin: str
    """Identifies the endpoint and model. The data goes back to no other."""
    data: Any


class ToolOutput(Record):
    content: str


class Fault(Record):
    """Why a call or a run failed."""

    code: ErrorCode
    message: str


class PermissionRequest(Tagged, tag="kind"):
    """What an approver is asked."""

    kind: Literal["custom-tool", "read", "write", "shell", "url", "mcp"]
    intention: str | None = None
    path: str | None = None
    file_name: str | None = None
    diff: str | None = None
    """In the unified format."""
    fingerprint: str | None = None
    """Stands for the file's text from its start to the end of the change. The approval lapses if that changes."""
    full_command_text: str | None = None
    commands: list[ShellCommand] | None = None
    possible_paths: list[str] | None = None
    possible_urls: list[PossibleUrl] | None = None
    has_write_file_redirection: bool = False
    cwd: str | None = None
    """The real path of the directory in which the command starts."""
    detached: bool = False
    """The command is to run on after the runtime has gone."""
    url: str | None = None
    server_name: str | None = None
    tool_title: str | None = None
    read_only: bool = False
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    tool_name: str
    tool_description: str
    args: Any
    can_offer_session_approval: bool = False
    session_rules: list[str] | None = None
    """The allow rules that `approve-for-session` would add."""
    not_allowed: list[str] | None = None
    """The parts of a script that no allow pattern covers, if the session has such patterns."""
    earlier_call: EarlierCall | None = None
    """An earlier call of this tool that may or may not have taken effect."""


class PermissionRequestCustomTool(PermissionRequest, word="custom-tool"):
    kind: Literal["custom-tool"]


class PermissionRequestRead(PermissionRequest, word="read"):
    kind: Literal["read"]
    intention: str
    path: str


class PermissionRequestWrite(PermissionRequest, word="write"):
    kind: Literal["write"]
    intention: str
    file_name: str
    diff: str
    """In the unified format."""


class PermissionRequestShell(PermissionRequest, word="shell"):
    kind: Literal["shell"]
    intention: str
    full_command_text: str
    commands: list[ShellCommand]
    possible_paths: list[str]
    possible_urls: list[PossibleUrl]
    has_write_file_redirection: bool


class PermissionRequestUrl(PermissionRequest, word="url"):
    kind: Literal["url"]
    intention: str
    url: str


class PermissionRequestMcp(PermissionRequest, word="mcp"):
    kind: Literal["mcp"]
    server_name: str
    tool_title: str
    read_only: bool


class ShellCommand(Record):
    identifier: str
    read_only: bool


class PossibleUrl(Record):
    url: str


class EarlierCall(Record):
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    arguments: Any
    ended_at: datetime
    """When it ended as `outcome_unknown`."""


class Ruling(Record):
    """How a permission request ended."""

    kind: RulingKind
    feedback: str | None = None
    reason: str | None = None


class Actor(Record):
    """Who gave an answer or a stop."""

    client: str
    """Names one connection."""
    name: str | None = None
    """As the client stated it. The runtime does not verify it."""


class Todo(Record):
    id: str
    """Its position in the list, from 1."""
    title: str
    status: TodoStatus


class McpOauthChallenge(Record):
    resource_metadata_url: str | None = None
    scope: str | None = None
    error: str | None = None


class McpOauthClient(Record):
    client_id: str
    public_client: bool | None = None


class UiCapabilities(Record):
    elicitation: bool
    """Somebody can fill in a form."""


class HookOutput(Record):
    """Each hook reads the fields that are meant for it."""

    permission_decision: HookPermission | None = None
    permission_decision_reason: str | None = None
    modified_args: Any = None
    modified_prompt: str | None = None
    modified_transformed_prompt: str | None = None
    modified_result: ToolAnswer | None = None
    modified_response: str | None = None
    meta_to_use: Any = None
    """Becomes the `_meta` of an MCP call."""
    additional_context: str | None = None
    decision: HookDecision | None = None
    reason: str | None = None


class ToolResult(Record):
    text_result_for_llm: str
    result_type: ResultType | None = None
    error: str | None = None
    """For the log. The model never sees it."""
    tool_telemetry: dict[str, Any] | None = None
    binary_results_for_llm: list[Any] | None = None


class HookFailure(Record):
    message: str


class Message(Record):
    prompt: str
    context: str | None = None
    """Given to the model before the prompt, and left out of the transcript."""
    mode: SendMode | None = None
    display_prompt: str | None = None
    """Shown in place of the prompt."""
    agent_mode: AgentMode | None = None
    source: str | None = None
    """Absent or `user` for a person's message."""
    idempotency_key: str | None = None
    """A second send with the same key and prompt adds nothing, and returns the first one's id."""
    response_format: ResponseFormat | None = None
    ends_jobs: bool | None = None
    """The commands and sub-agents that become jobs in its run end with that run, unless they are detached."""
    shares_budget: bool | None = None
    """Its run gets what the last run has left of the budget, and not a new one."""
    traceparent: str | None = None
    """W3C Trace Context, which the run's spans continue. A faulty one is ignored."""
    tracestate: str | None = None


class Refusal(Record):
    """The call whose rejection ended a run. The run's outcome is `completed`, but its task is not done."""

    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_name: str


class Timer(Record):
    id: int
    """Timers are numbered within their session, from 1."""
    prompt: str
    next_run_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    recurring: bool
    cron: str | None = None
    tz: str | None = None
    key: str | None = None
    cancel_on_message: bool = False
    call_id: str | None = None
    """The model's call that added it. It is absent if a client did."""


class TimerId(Record):
    id: int


class QueueItems(Record):
    items: list[QueueItem]
    steering_messages: list[str]


class QueueItem(Record):
    id: str
    """Names a message. A user's message also names the run that it starts."""
    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    kind: str
    """`message`."""
    display_text: str
    agent_mode: AgentMode


class Removed(Record):
    removed: bool


class SwitchModelParams(Record):
    session_id: str | None = None
    """Names a session."""
    model_id: str
    provider_id: str | None = None
    """The named provider that has the model. It means the same as `PROVIDER/model` for `modelId`."""
    reasoning_effort: str | None = None
    model_capabilities: ModelCapabilities | None = None


class ModelSwitched(Record):
    model_id: str
    deferred: bool


class CurrentModel(Record):
    model_id: str | None = None
    """Absent if the endpoint chooses."""
    reasoning_effort: str | None = None


class Activity(Record):
    has_active_work: bool
    abortable: bool


class TruncateParams(Record):
    session_id: str | None = None
    """Names a session."""
    event_id: str
    """This event's run, and all that came after it, leave the conversation."""


class EventsRemoved(Record):
    events_removed: int


class RewindPoints(Record):
    file_change_tracking_enabled: bool
    unavailable_reason: RewindObstacle | None = None
    """If this is present, there are no `points`."""
    points: list[RewindPoint]
    """The oldest comes first."""


class RewindPoint(Record):
    """A person's message, to just before which the session can go back."""

    event_id: str
    user_message: str
    timestamp: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    can_restore_files: bool
    file_count: int
    """How many files have changed since."""
    turn_changed_files: bool
    """Like the counts of lines, this covers only the calls from this message to the next."""
    lines_added: int
    lines_removed: int
    is_autopilot_continuation: bool
    """Always false."""


class PreviewRewindParams(Record):
    session_id: str | None = None
    """Names a session."""
    event_id: str
    include_job_changes: bool | None = None
    """It has the meaning that it has for the rewind itself."""


class RewindPreview(Record):
    available: bool
    """The files can be rewound now. A busy session still gives them as they stand."""
    reason: RewindObstacle | None = None
    file_count: int
    files: list[FilePreview]
    """What would be put back, in the order of the paths."""
    skipped_files: list[SkippedFile]
    """What has changed too, and would be left as it is."""
    irreversible_calls: list[IrreversibleCall]
    """The calls that may have had effects which would stay."""


class FilePreview(Record):
    """What the calls since a point have done to a file."""

    path: str
    change_type: FileChangeKind
    lines_added: int
    lines_removed: int


class SkippedFile(Record):
    path: str
    reason: SkipReason
    changed_during_job: bool = False
    """It changed while only jobs were running, so the change may be theirs or a person's."""


class IrreversibleCall(Record):
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_name: str
    summary: str
    """The start of its command, or else of its arguments."""
    reason: Irreversibility


class RewindParams(Record):
    session_id: str | None = None
    """Names a session."""
    event_id: str
    """This event's run, and all that came after it, are taken back."""
    mode: RewindMode
    include_job_changes: bool | None = None
    """The files that changed while only jobs were running go back too."""


class Rewound(Record):
    outcome: RewindOutcome
    events_removed: int | None = None
    restored_files: list[str]
    skipped_files: list[SkippedFile]
    error: str | None = None


class SetNameParams(Record):
    session_id: str | None = None
    """Names a session."""
    name: str


class CompactParams(Record):
    session_id: str | None = None
    """Names a session."""
    custom_instructions: str | None = None
    """What the summary should dwell on."""


class LogParams(Record):
    session_id: str | None = None
    """Names a session."""
    message: str
    level: LogLevel | None = None
    ephemeral: bool | None = None


class Logged(Record):
    event_id: str


class EventList(Record):
    events: list[_event.SessionEvent]


class ReadLogParams(Record):
    session_id: str | None = None
    """Names a session."""
    cursor: str | None = None
    """From an earlier read or tail, or an event's `seq` as a string. Absent for the start."""
    max: int | None = None
    wait_ms: int | None = None
    """How long to wait while there is nothing new."""
    types: EventTypes | None = None
    include_ephemeral: bool | None = None
    """True if absent."""
    direction: Direction | None = None


class LogPage(Record):
    events: list[_event.SessionEvent]
    cursor: str
    has_more: bool
    cursor_status: CursorStatus


class LogTail(Record):
    cursor: str


class InterestParams(Record):
    session_id: str | None = None
    """Names a session."""
    event_type: str


class Interest(Record):
    handle: str


class ToolAnswerParams(Record):
    session_id: str | None = None
    """Names a session."""
    request_id: str
    """Names something that waits for an outside answer."""
    result: ToolAnswer | None = None
    error: str | None = None
    """The handler threw. The model never sees this text."""


class Answered(Record):
    success: bool
    reason: str | None = None
    """Why it changed nothing: `unknown_request`, `already_answered`, or the word that ended the call."""
    decided_by: Actor | None = None
    decided_at: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    stall: Stall | None = None
    """The answer is stored, but the run cannot go on."""


class Stall(Record):
    """What a stalled run lacks. This form is stored."""

    session_id: str
    """Names a session."""
    needs: StallNeed
    tools: list[str]
    """With `host`: the tools whose calls wait."""
    message_id: str | None = None
    """The message whose run has stalled, or else the first one that waits for a run."""
    held: bool = False
    """Somebody has held the queue on purpose, so no host takes the session up."""
    since: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    labels: dict[str, str]
    """The session's labels."""


class ExecuteParams(Record):
    session_id: str | None = None
    """Names a session."""
    name: str
    arguments: Any = None
    tool_call_id: str | None = None
    """A name by which `tenuto.cancel` can find the call."""
    timeout_ms: int | None = None
    """How long the whole call may take, approval included."""


class DecisionParams(Record):
    session_id: str | None = None
    """Names a session."""
    request_id: str
    """Names something that waits for an outside answer."""
    result: Decision


class PendingPermissions(Record):
    items: list[PendingPermission]


class PendingPermission(Record):
    request_id: str
    """Names something that waits for an outside answer."""
    request: Any
    """As in `permission.requested`, except that a command has the `kind` `commands`, and `commandIdentifiers`."""


class ApproveAllParams(Record):
    session_id: str | None = None
    """Names a session."""
    enabled: bool


class FormParams(Record):
    session_id: str | None = None
    """Names a session."""
    message: str
    requested_schema: Any
    """A JSON Schema for an object."""
    elicitation_source: str | None = None
    """The MCP server that asks."""


class FormAnswer(Record):
    action: FormAction
    content: dict[str, Any] | None = None


class FormAnswerParams(Record):
    session_id: str | None = None
    """Names a session."""
    request_id: str
    """Names something that waits for an outside answer."""
    result: FormAnswer


class SetModeParams(Record):
    session_id: str | None = None
    """Names a session."""
    mode: SessionMode


class ModeSet(Record):
    status: str
    """`applied`."""
    model_changed: bool
    """Always false, since a mode has no model of its own."""


class StoredPlan(Record):
    """A plan is kept in the log, so its `path` is always null."""

    exists: bool
    content: str | None = None
    path: str | None = None


class UpdatePlanParams(Record):
    session_id: str | None = None
    """Names a session."""
    content: str
    """In Markdown."""


class TodoRows(Record):
    rows: list[Todo]
    dependencies: list[str]
    """Always empty, since the list's order says what comes first."""


class PlanAnswerParams(Record):
    session_id: str | None = None
    """Names a session."""
    request_id: str
    """Names something that waits for an outside answer."""
    response: PlanAnswer


class PlanAnswer(Record):
    approved: bool
    selected_action: PlanAction | None = None
    """`interactive` if absent."""
    feedback: str | None = None
    """What the model is told. A refusal without it ends the run."""


class FoundWorkspace(Record):
    workspace: SessionWorkspace


class SessionWorkspace(Record, wire_names={"created_at": "created_at", "updated_at": "updated_at"}):
    """Protocol v3 spells these fields with underscores."""

    id: str
    """Names a session."""
    cwd: str | None = None
    name: str | None = None
    created_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    updated_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class ListAgentsParams(Record):
    session_id: str | None = None
    """Names a session."""
    include_built_in_agents: bool | None = None
    include_prompt: bool | None = None


class AgentList(Record):
    agents: list[AgentInfo]


class AgentInfo(Record):
    id: str
    name: str
    display_name: str
    description: str
    model: str | None = None
    tools: list[str] | None = None
    skills: list[str] | None = None
    prompt: str | None = None
    """Only if the list was asked to include it."""


class CurrentAgent(Record):
    agent: AgentInfo | None = None
    """It is `null` if no agent is selected."""


class NameRef(Record):
    """Names one of a session's agents or skills."""

    session_id: str | None = None
    """Names a session."""
    name: str


class SkillList(Record):
    skills: list[SkillInfo]


class SkillInfo(Record):
    name: str
    description: str
    enabled: bool
    source: str
    """`project` if it was found in the working directory, else `custom`."""
    user_invocable: bool
    path: str


class SkillsReloaded(Record):
    warnings: list[str]
    """Each names a file that could not be used."""
    errors: list[str]


class McpServerList(Record):
    servers: list[McpServer]


class McpServer(Record):
    name: str
    status: McpStatus
    error: str | None = None


class McpServerRef(Record):
    session_id: str | None = None
    """Names a session."""
    server_name: str


class McpToolList(Record):
    tools: list[McpToolInfo]


class McpToolInfo(Record):
    name: str
    """As the server calls it."""
    description: str | None = None


class McpRunning(Record):
    running: bool


class McpPageParams(Record):
    """Asks for a page of a server's resources, of its templates for them, or of its prompts."""

    session_id: str | None = None
    """Names a session."""
    server_name: str
    cursor: str | None = None


class McpResourceList(Record):
    resources: list[Any]
    """Each has a `uri` and a `name`, and whatever else the server says of it."""
    next_cursor: str | None = None


class McpTemplateList(Record):
    resource_templates: list[Any]
    """Each has a `uriTemplate` and a `name`, and whatever else the server says of it."""
    next_cursor: str | None = None


class McpResourceRef(Record):
    session_id: str | None = None
    """Names a session."""
    server_name: str
    uri: str


class McpResourceContents(Record):
    contents: list[Any]
    """Each has a `uri`, and a `text` or a `blob` in base64."""


class McpPromptList(Record):
    prompts: list[Any]
    """Each has a `name`, and may have a `description` and `arguments`."""
    next_cursor: str | None = None


class McpPromptParams(Record):
    session_id: str | None = None
    """Names a session."""
    server_name: str
    prompt_name: str
    arguments: dict[str, str] | None = None


class McpPromptMessages(Record):
    description: str | None = None
    messages: list[Any]
    """Each has a `role` and a `content`."""


class McpTokenParams(Record):
    session_id: str | None = None
    """Names a session."""
    request_id: str
    result: McpTokenAnswer


class McpTokenAnswer(Record):
    kind: McpOauthOutcome
    access_token: str | None = None
    """A bearer token. It is kept in memory, until the server refuses it."""


class TaskList(Record):
    tasks: list[Task]


class Task(Record):
    """A command or a sub-agent, as protocol v3 describes one."""

    id: str
    """The job's id, or the `callId` while it is not yet a job."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    description: str
    status: JobState
    started_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    completed_at: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    execution_mode: ExecutionMode
    can_promote_to_background: bool
    type: TaskKind
    command: str | None = None
    """With `shell`."""
    attachment_mode: AttachmentMode | None = None
    agent_type: str | None = None
    """With `agent`."""
    prompt: str | None = None
    result: str | None = None
    """The start of what it came to, once it has completed."""
    error: str | None = None


class TaskRef(Record):
    """Names a job, or a command or sub-agent that its turn still waits for."""

    session_id: str | None = None
    """Names a session."""
    id: str


class FoundProgress(Record):
    progress: TaskProgress | None = None
    """It is `null` if there is no such task."""


class TaskProgress(Record):
    type: TaskKind
    recent_output: str | None = None
    """With `shell`: the end of its output, as a terminal would show it."""
    recent_activity: list[ProgressLine] | None = None
    """With `agent`: its calls that are under way."""


class ProgressLine(Record):
    message: str
    timestamp: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class CancelTaskParams(Record):
    session_id: str | None = None
    """Names a session."""
    id: str
    wake: bool | None = None
    """If false, the model hears of the job's end only with its next message. True if absent."""


class CancelResult(Record):
    cancelled: bool


class StartAgentParams(Record):
    session_id: str | None = None
    """Names a session."""
    agent_type: str
    prompt: str
    name: str | None = None
    """It stands in for a `description` that is absent."""
    description: str | None = None
    model: str | None = None


class AgentStarted(Record):
    agent_id: str
    """The job's id."""


class TellTaskParams(Record):
    session_id: str | None = None
    """Names a session."""
    id: str
    message: str


class TaskTold(Record):
    sent: bool
    error: str | None = None


class FoundTask(Record):
    task: Task | None = None


class Promoted(Record):
    promoted: bool


class AddTimerParams(Record):
    """It has exactly one of `at`, `afterMs` and `cron`."""

    session_id: str | None = None
    """Names a session."""
    prompt: str
    at: datetime | None = None
    """An instant with its offset, or milliseconds since 1970."""
    after_ms: int | None = None
    cron: str | None = None
    """Five fields from the minute to the day of the week, or six with the second first."""
    timezone: str | None = None
    """The IANA name of the zone in which `cron` is read. UTC if absent."""
    key: str | None = None
    """A second timer with the same key adds nothing, and gets the first one's id."""
    cancel_on_message: bool | None = None
    """A person's next message removes the timer."""


class TimerList(Record):
    entries: list[Timer]


class TimerRef(Record):
    session_id: str | None = None
    """Names a session."""
    id: int


class TimerStopped(Record):
    entry: Timer | None = None
    """Absent if there was no such timer."""


class CancelParams(Record):
    tool_call_id: str
    """A `toolCallId` or a `callId`."""
    session_id: str | None = None
    """Names a session."""


class Status(Record):
    state: SessionState
    waiting_on: list[Wait]
    queued: list[str]
    """The messages that were accepted and have not yet reached the model, in order."""
    message_id: str | None = None
    """The message whose run is under way."""
    interrupted: bool
    """An interrupt's marker is set."""
    partial: PartialText | None = None
    """The reply that is being streamed."""
    jobs: list[Job] | None = None
    """The jobs that have not ended, oldest first."""
    timers: list[Timer] | None = None
    seq: int
    """The last stored event that this status takes into account."""


class Wait(Record):
    """One thing that a session waits on."""

    kind: WaitKind
    request_id: str | None = None
    """Names something that waits for an outside answer."""
    call_id: str | None = None
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_call_id: str | None = None
    """The provider's or the direct caller's name for a call. It may repeat."""
    tool_name: str | None = None
    host_lost: bool | None = None
    """With `tool`: the client that got the call has gone."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class PartialText(Record):
    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    text: str


class Job(Record):
    id: str
    """Names a job within its session."""
    call_id: str
    """The call that goes on. It gets its `tool.execution_complete` when the job ends."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    tool_name: str
    kind: JobKind
    description: str
    """A few words on what it does."""
    state: JobState
    detached: bool = False
    """It is a command that outlives the runtime."""
    started_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    ends_at: datetime | None = None
    """When its lifetime is over. A call that waits for an answer has none."""
    ended_at: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class Transcript(Record):
    messages: list[TranscriptMessage]
    calls: list[TranscriptCall]
    usage: Usage
    final_assistant_text: str
    """The last text from the model that was not empty."""
    seq: int
    """The last stored event that this transcript takes into account."""


class TranscriptMessage(Record):
    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    role: Role
    text: str
    timestamp: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    mail: Envelope | None = None
    """A user's message that has this is from another seat, a job or a timer, and not from a person."""
    reasoning: str | None = None
    model: str | None = None
    usage: Usage | None = None
    call_ids: list[str]
    """The calls that an assistant's message asked for."""
    outcome: Outcome | None = None
    """How the run of a user's message ended."""
    error: Fault | None = None


class TranscriptCall(Record):
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    tool_name: str
    arguments: Any
    edited_arguments: Any = None
    """What an approver put in their place."""
    decided_by: Actor | None = None
    """Who answered its permission request."""
    direct: bool
    parent_call_id: str | None = None
    """With a sub-agent's call: the call of `task` that started the sub-agent."""
    result: str | None = None
    """An open call has neither `result` nor `error`."""
    error: Fault | None = None


class RunWaitParams(Record):
    session_id: str | None = None
    """Names a session."""
    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    timeout_ms: int | None = None
    """No limit if absent."""
    until_ended: bool | None = None
    """Wait on through stalls and requests that need a person, and never report `waiting`."""


class RunReport(Record):
    outcome: WaitOutcome
    final_text: str | None = None
    error: Fault | None = None
    refusal: Refusal | None = None
    requests: list[OpenRequest]
    """What the run waits on, if it has not ended."""
    stall: Stall | None = None
    """Present if the run needs no person and cannot go on."""


class OpenRequest(Record):
    """A request that waits for an answer."""

    session_id: str
    """Names a session."""
    request_id: str
    """Names something that waits for an outside answer."""
    kind: RequestKind
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    tool_name: str
    arguments: Any
    message_id: str | None = None
    """The run that it holds up. A direct call has none."""
    opened_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    needs_person: bool
    """No host is working on it: it is a permission, a question, a form, or the result of a deferred tool."""
    earlier_call: EarlierCall | None = None
    diff: str | None = None
    """What the call would change in a file, in the unified format."""
    command: str | None = None
    """The script that the call would run."""
    cwd: str | None = None
    """The real path of the directory in which that script starts."""
    detached: bool = False
    """That script is to run on after the runtime has gone."""
    session_rules: list[str] | None = None
    """The allow rules that `approve-for-session` would add."""


class ListRequestsParams(Record):
    session_id: str | None = None
    """Names a session."""
    kind: RequestKind | None = None
    search: str | None = None
    """Text that the session's title has, in any letter case, or its whole id."""
    limit: int | None = None
    cursor: str | None = None


class RequestPage(Record):
    """Open requests, oldest first."""

    requests: list[OpenRequest]
    cursor: str | None = None
    """Fetches the next page. Absent on the last."""


class RequestCount(Record):
    need_person: int
    """The open requests that no host is working on."""


class RequestRef(Record):
    session_id: str | None = None
    """Names a session."""
    request_id: str
    """Names something that waits for an outside answer."""


class RequestSettlement(Record):
    event: _event.SessionEvent | None = None
    """The event that settled the request: who decided and which way, or what `stopped` it. Absent until there is
    one."""


class AnswerParams(Record):
    session_id: str | None = None
    """Names a session."""
    request_id: str
    """Names something that waits for an outside answer."""
    answer: Any
    """A `Decision`, a `ToolAnswer`, a question's `UserAnswer` or its text, a `FormAnswer`, or a `PlanAnswer`."""
    arguments: Any = None
    """With an approval: the call runs with these arguments in place of the ones shown."""
    by: str | None = None
    """The person who answers, for the record."""


class ListStallsParams(Record):
    labels: dict[str, str] | None = None
    """A session must have every one of these."""
    limit: int | None = None
    cursor: str | None = None


class StallPage(Record):
    """Stalls, oldest first."""

    stalls: list[Stall]
    cursor: str | None = None
    """Fetches the next page. Absent on the last."""


class RetryParams(Record):
    session_id: str | None = None
    """Names a session."""
    idempotency_key: str | None = None
    """A second retry with the same key adds nothing, and returns the first one's id."""


class UsageParams(Record):
    session_id: str | None = None
    """Names a session."""
    labels: dict[str, str] | None = None
    """A session must have every one of these."""
    since: datetime | None = None
    """Counts the calls that ended at this instant or later."""
    until: datetime | None = None
    """Counts the calls that ended before this instant."""
    group_by: str | None = None
    """`model`, which is the default, `day`, `label`, or `label:NAME` for the values of one label."""
    limit: int | None = None
    """The most groups in a page. 1,000 if absent."""
    cursor: str | None = None


class UsageReport(Record):
    model_calls: int
    input_tokens: int
    """It includes the tokens that were read from the cache or written to it."""
    output_tokens: int
    """It includes the reasoning."""
    cache_read_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int
    cost_usd: float | None = None
    """Absent if no call had a price."""
    unpriced_calls: int
    """The calls that `costUsd` leaves out, because they had no price."""
    groups: list[UsageGroup]
    """In the order of their keys."""
    cursor: str | None = None
    """Fetches the next groups. Absent on the last page."""


class UsageGroup(Record):
    key: str
    """The model, the day in UTC as `2026-01-31`, a label as `NAME=VALUE`, or the value of the one label. It is empty
    for the calls that have none."""
    model_calls: int
    input_tokens: int
    """It includes the tokens that were read from the cache or written to it."""
    output_tokens: int
    """It includes the reasoning."""
    cache_read_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int
    cost_usd: float | None = None
    """Absent if no call had a price."""
    unpriced_calls: int
    """The calls that `costUsd` leaves out, because they had no price."""


class WatchParams(Record):
    cursor: str | None = None
    """Absent for the start of the feed, or `now` for its end."""
    wait_ms: int | None = None
    """How long to wait while there is nothing new. 30 s if absent."""
    limit: int | None = None


class WatchPage(Record):
    entries: list[WatchEntry]
    cursor: str


class WatchEntry(Record):
    kind: WatchKind
    cursor: str
    """Resumes the feed just after this entry."""
    session_id: str
    """Names a session."""
    timestamp: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    request_id: str | None = None
    """Names something that waits for an outside answer."""
    request: OpenRequest | None = None
    """With `request_opened`."""
    decided_by: Actor | None = None
    """With `request_settled`, unless the runtime settled it."""
    message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""
    outcome: Outcome | None = None
    """With `run_ended`, as are `finalText` and `error`."""
    final_text: str | None = None
    error: Fault | None = None
    stall: Stall | None = None
    """With `run_stalled`."""


class PageSessionsParams(Record):
    labels: dict[str, str] | None = None
    """A session must have every one of these."""
    state: SessionState | None = None
    limit: int | None = None
    cursor: str | None = None


class CreateThreadParams(Record):
    id: str | None = None
    """The thread's id. One is made up if it is absent."""
    title: str
    """Counted after trimming."""
    workspace: str | None = None
    """Needed only if there are several."""
    prompt: str | None = None
    """The first message. It is stored with the thread, or neither is."""
    context: str | None = None
    """Given to the model with `prompt`, and left out of the transcript."""
    mode: SessionMode | None = None
    """The mode in which the thread starts."""
    model: str | None = None
    instructions: str | None = None
    """Added to the system message."""
    tools: list[ToolSpec] | None = None
    """Each call of one of these becomes a request for its result, which anyone may give."""
    labels: dict[str, str] | None = None
    permission_timeout_ms: int | None = None
    """A permission request that is still open after this long is denied."""
    budget: Budget | None = None
    """For each run."""
    retry_for_ms: int | None = None
    """For how long a turn waits out rate limits and overloads. An hour if absent."""
    fallback_models: list[str] | None = None
    """They are tried in order when a turn's model is busy or down."""
    enable_file_change_tracking: bool | None = None
    """Keep what its calls change in files, so that a rewind can take it back."""
    reply_while_waiting: bool | None = None
    """A person's message does not wait behind open requests. Their calls become jobs, and the model answers."""
    job_lifetime_ms: int | None = None
    """How long a command or a sub-agent may go on as a job. An hour if absent."""
    idempotency_key: str | None = None
    """A repeat with the same key adds nothing, and returns the first thread."""
    traceparent: str | None = None
    """W3C Trace Context, which the first run's spans continue. A faulty one is ignored."""
    tracestate: str | None = None


class ThreadCreated(Record):
    id: str
    """The session's id."""
    title: str
    """The session's name, else the start of its first prompt."""
    workspace: str | None = None
    """The workspace that has this directory, if one does."""
    directory: str | None = None
    state: ThreadState
    failed: bool = False
    """It is idle, and its last run failed."""
    stalled: StallNeed | None = None
    """What its run lacks, if that has stalled."""
    open_requests: int
    labels: dict[str, str]
    created_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    updated_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    started: bool
    """A prompt was accepted."""
    message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""
    already_present: bool


class OfferToolsParams(Record):
    session_id: str | None = None
    """Names a session."""
    tools: list[ToolSpec]
    """Anyone may give their results. One that has the name of any other tool of the thread is left out."""


class ThreadDetail(Record):
    id: str
    """The session's id."""
    title: str
    """The session's name, else the start of its first prompt."""
    workspace: str | None = None
    """The workspace that has this directory, if one does."""
    directory: str | None = None
    state: ThreadState
    failed: bool = False
    """It is idle, and its last run failed."""
    stalled: StallNeed | None = None
    """What its run lacks, if that has stalled."""
    open_requests: int
    labels: dict[str, str]
    created_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    updated_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    status: Status


class RenameThreadParams(Record):
    session_id: str | None = None
    """Names a session."""
    title: str
    """Counted after trimming."""


class Thread(Record):
    id: str
    """The session's id."""
    title: str
    """The session's name, else the start of its first prompt."""
    workspace: str | None = None
    """The workspace that has this directory, if one does."""
    directory: str | None = None
    state: ThreadState
    failed: bool = False
    """It is idle, and its last run failed."""
    stalled: StallNeed | None = None
    """What its run lacks, if that has stalled."""
    open_requests: int
    labels: dict[str, str]
    created_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    updated_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class ListThreadsParams(Record):
    search: str | None = None
    """Text that the title has, in any letter case, or a whole id."""
    state: ThreadFilter | None = None
    ids: list[str] | None = None
    """Only these threads. One that does not exist is left out."""
    order: ThreadOrder | None = None
    """`created` if absent."""
    limit: int | None = None
    cursor: str | None = None


class ThreadPage(Record):
    """Sessions, the latest first."""

    threads: list[Thread]
    cursor: str | None = None
    """Fetches the next page. Absent on the last."""


class WorkspaceList(Record):
    workspaces: list[Workspace]


class Workspace(Record):
    """A named working directory."""

    name: str
    directory: str


class Grant(Record):
    """What the caller may do."""

    scope: Scope
    tenant: str
    """Whose sessions it sees. The operator's tenant is `default`."""
    name: str | None = None
    """The token's name in `tenuto.toml`."""
    read_only: bool
    """The runtime refuses every write, whatever the scope."""


class ListSeatsParams(Record):
    workspace: str | None = None


class SeatList(Record):
    """The leads, in the order of `tenuto.toml`, and then the workers, oldest first."""

    seats: list[Seat]


class Seat(Record):
    workspace: str
    label: str | None = None
    org: str
    state: SeatState
    session_id: str | None = None
    """A lead has none until it is first woken."""
    charter: str | None = None
    stamp: datetime | None = None
    """A lead's last activity, or when a worker was spawned."""
    mail_waiting: int


class Identity(Record):
    seat: Seat | None = None
    """Absent for a session that never had one. One that has left it has no `stamp`."""


class SendMailParams(Record):
    workspace: str
    label: str | None = None
    message: str
    session_id: str | None = None
    """Sends from this session's seat, which gets replies and any notice."""
    idempotency_key: str | None = None
    confirm: bool | None = None
    """Waits until the seat's session has taken the message, and fails as `dispatch_failed` if it does not."""


class MailSent(Record):
    """The message is stored. It may not have been read."""

    message_id: str
    """Also the id of the run that it starts."""
    to: Address
    already_present: bool


class ListMailParams(Record):
    workspace: str | None = None
    """Only the mail to this workspace, and with `label`, to that seat."""
    label: str | None = None
    limit: int | None = None
    cursor: str | None = None


class MailPage(Record):
    """The newest first."""

    mail: list[Mail]
    cursor: str | None = None
    """Fetches the next page. Absent on the last."""


class Mail(Record):
    """Where a message that is not a person's came from."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    to: Address
    from_: Address | None = None
    """Absent for a client that has no seat, and for a notice."""
    hops: int
    """Its place in a chain of messages that each caused the next, from 1."""
    notice_of: str | None = None
    """This is the runtime's notice that the message with that id was not delivered, or that its run failed or was
    aborted."""
    job_id: str | None = None
    """This is the runtime's notice that the job with that id has ended."""
    cut_off: bool = False
    """A park or a crash ended that job, so the notice starts no run after a resume that gives pending work up."""
    timer_id: int | None = None
    """This is the message of the timer with that id."""
    cancel_on_message: bool = False
    """That timer is one that a person's message removes."""
    text: str
    sent_at: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    state: MailState
    error: Fault | None = None


class SpawnParams(Record):
    workspace: str
    label: str | None = None
    charter: str
    """What the worker is for. It goes into its system message."""
    kick: str | None = None
    """Its first message. Without one, it idles."""


class CharterParams(Record):
    workspace: str
    label: str | None = None
    charter: str


class Lifecycle(Record):
    """The params of the notification `session.lifecycle`."""

    type: LifecycleKind
    session_id: str
    """Names a session."""
    metadata: LifecycleMetadata | None = None


class LifecycleMetadata(Record):
    start_time: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    modified_time: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


DecisionKind: TypeAlias = Literal[
    "approve-once", "approve-for-session", "approve-for-location", "approve-permanently", "reject", "user-not-available"
]
"""`approve-for-session` also adds the request's `sessionRules`. Every other approval covers the one call."""
Effect: TypeAlias = Literal["read", "transient", "write", "control"]
"""What a tool does to the world. After an interrupt, the next `transient` or `write` call is refused."""
SystemMessageMode: TypeAlias = Literal["append", "replace", "customize"]
SectionAction: TypeAlias = Literal["replace", "remove", "append", "prepend", "preserve", "transform"]
PermissionRoute: TypeAlias = Literal["client", "inbox"]
"""Who answers permission requests."""
SessionState: TypeAlias = Literal["idle", "running", "waiting", "parked"]
SendMode: TypeAlias = Literal["enqueue", "immediate"]
AgentMode: TypeAlias = Literal["interactive", "plan", "autopilot", "shell"]
Outcome: TypeAlias = Literal["completed", "failed", "aborted", "suspended", "discarded"]
"""How a run ended."""
ErrorCode: TypeAlias = Literal[
    "malformed_frame",
    "frame_too_large",
    "too_deep",
    "parse_error",
    "invalid_request",
    "method_not_found",
    "invalid_params",
    "unsupported",
    "too_many_requests",
    "response_too_large",
    "authentication_required",
    "authentication_failed",
    "authentication_not_configured",
    "forbidden",
    "read_only",
    "quota_exceeded",
    "workspace_not_found",
    "workspace_unauthorized",
    "version_too_old",
    "shutting_down",
    "invalid_config",
    "internal",
    "connection_lost",
    "launch_failed",
    "foreign_host",
    "foreign_origin",
    "route_not_found",
    "method_not_allowed",
    "unsupported_media_type",
    "body_too_large",
    "request_timeout",
    "session_not_found",
    "session_exists",
    "session_in_use",
    "session_busy",
    "session_parked",
    "run_not_found",
    "not_stalled",
    "queue_full",
    "idempotency_conflict",
    "ambiguous_call",
    "invalid_cursor",
    "unknown_target",
    "dispatch_failed",
    "seat_taken",
    "reserved_label",
    "not_a_lead",
    "too_many_workers",
    "too_many_hops",
    "too_many_jobs",
    "too_many_timers",
    "not_in_handoff",
    "store_full",
    "store_corrupt",
    "store_too_new",
    "store_unavailable",
    "model_not_configured",
    "model_unreachable",
    "model_authentication",
    "model_rate_limited",
    "model_quota_exhausted",
    "model_context_overflow",
    "model_rejected",
    "model_unavailable",
    "model_timeout",
    "model_invalid_response",
    "cancelled",
    "user_aborted",
    "aborted",
    "suspended",
    "timeout",
    "outcome_unknown",
    "not_started",
    "denied",
    "rejected",
    "failure",
    "unknown_tool",
    "invalid_arguments",
    "hook_failed",
    "budget_exhausted",
    "loop_detected",
    "crash_loop",
    "invalid_output",
    "unknown",
]
"""The stable string in `error.data.code`, in a failed call's `error.code` and in a failed run's."""
CompactionTrigger: TypeAlias = Literal["threshold", "context_limit_retry", "manual"]
HandoffReason: TypeAlias = Literal["manual", "fill", "compactions"]
Delivery: TypeAlias = Literal["idle", "steering", "queued"]
RulingKind: TypeAlias = Literal[
    "approved", "denied-interactively-by-user", "denied-no-approval-rule-and-could-not-request-from-user", "cancelled"
]
FormAction: TypeAlias = Literal["accept", "decline", "cancel"]
SessionMode: TypeAlias = Literal["interactive", "plan", "autopilot"]
PlanOperation: TypeAlias = Literal["create", "update", "delete"]
PlanAction: TypeAlias = Literal["interactive", "autopilot", "exit_only", "autopilot_fleet"]
"""What follows the approval of a plan."""
TodoStatus: TypeAlias = Literal["pending", "in_progress", "done", "blocked"]
McpOauthReason: TypeAlias = Literal["initial", "refresh", "reauth", "upscope"]
McpOauthOutcome: TypeAlias = Literal["token", "cancelled"]
HookType: TypeAlias = Literal[
    "userPromptSubmitted",
    "userPromptTransformed",
    "sessionStart",
    "preToolUse",
    "preMcpToolCall",
    "postToolUse",
    "postToolUseFailure",
    "subagentStart",
    "subagentStop",
    "agentStop",
    "sessionEnd",
    "errorOccurred",
]
HookPermission: TypeAlias = Literal["allow", "deny", "ask"]
ToolAnswer: TypeAlias = str | ToolResult
"""What a tool gave back: text alone is a success."""
ResultType: TypeAlias = Literal["success", "failure", "denied", "rejected", "timeout"]
HookDecision: TypeAlias = Literal["allow", "block"]
CleanupOutcome: TypeAlias = Literal["done", "failed", "timeout", "unconfirmed"]
"""How a host's clean-up after a stopped call went."""
JobKind: TypeAlias = Literal["command", "agent", "call"]
JobState: TypeAlias = Literal["running", "completed", "failed", "cancelled"]
RewindObstacle: TypeAlias = Literal["file-change-tracking-disabled", "session-busy"]
FileChangeKind: TypeAlias = Literal["created", "deleted", "modified"]
SkipReason: TypeAlias = Literal["user-modified", "skipped-capture"]
Irreversibility: TypeAlias = Literal["command", "untracked", "external"]
RewindMode: TypeAlias = Literal["conversation", "conversation-and-files"]
RewindOutcome: TypeAlias = Literal[
    "success", "session-busy", "file-change-tracking-disabled", "files-rolled-back", "rollback-incomplete"
]
LogLevel: TypeAlias = Literal["info", "warning", "error"]
EventTypes: TypeAlias = str | list[str]
"""A list of event types, or `*`."""
Direction: TypeAlias = Literal["forward", "backward"]
CursorStatus: TypeAlias = Literal["ok", "expired"]
StallNeed: TypeAlias = Literal["host", "provider", "resume"]
McpStatus: TypeAlias = Literal["pending", "connected", "failed", "needs-auth", "disabled", "stopped"]
ExecutionMode: TypeAlias = Literal["sync", "background"]
TaskKind: TypeAlias = Literal["shell", "agent"]
AttachmentMode: TypeAlias = Literal["attached", "detached"]
WaitKind: TypeAlias = Literal[
    "permission",
    "tool",
    "cleanup",
    "compaction",
    "handoff",
    "question",
    "hook",
    "subagent",
    "model",
    "resume",
    "provider",
    "host",
    "setup",
]
Role: TypeAlias = Literal["user", "assistant"]
WaitOutcome: TypeAlias = Literal["completed", "failed", "aborted", "suspended", "discarded", "waiting", "timeout"]
"""How a run ended, or why a wait returned before it did."""
RequestKind: TypeAlias = Literal["permission", "tool", "question", "form"]
WatchKind: TypeAlias = Literal["request_opened", "request_settled", "run_ended", "run_stalled"]
ThreadState: TypeAlias = Literal["idle", "running", "waiting"]
"""What a thread is doing, whether or not it is loaded."""
ThreadFilter: TypeAlias = Literal["idle", "running", "waiting", "failed", "stalled"]
"""A `state`, or the idle threads that have `failed`, or the waiting ones that have `stalled`."""
ThreadOrder: TypeAlias = Literal["created", "activity"]
Scope: TypeAlias = Literal["viewer", "collaborator", "owner"]
"""What a token may do. Each scope includes the one before it."""
SeatState: TypeAlias = Literal["running", "sleeping"]
MailState: TypeAlias = Literal["sent", "delivered", "failed", "queued"]
LifecycleKind: TypeAlias = Literal["session.created", "session.updated", "session.deleted"]
