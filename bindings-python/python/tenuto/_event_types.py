# Generated from `tenuto schema` by `make generate`. Do not edit.
"""The type and the data of each event."""

from __future__ import annotations

from datetime import datetime
from enum import Enum
from typing import Any, TypeAlias

from . import protocol
from ._record import Record

__all__ = [
    "AbortData",
    "AgentToldData",
    "AssistantIdleData",
    "AssistantMessageData",
    "AssistantMessageDeltaData",
    "AssistantMessageStartData",
    "AssistantReasoningData",
    "AssistantReasoningDeltaData",
    "AssistantToolCallDeltaData",
    "AssistantTurnEndData",
    "AssistantTurnRetryData",
    "AssistantTurnStartData",
    "AssistantUsageData",
    "BuiltinStartedData",
    "CallLaunchedData",
    "CapabilitiesChangedData",
    "CleanupEndedData",
    "ClockSteppedData",
    "ConfiguredData",
    "DateNoticedData",
    "ElicitationCompletedData",
    "ElicitationRequestedData",
    "ExitPlanModeCompletedData",
    "ExitPlanModeRequestedData",
    "ExternalToolCompletedData",
    "ExternalToolRequestedData",
    "HandoffCancelledData",
    "HandoffStartedData",
    "HookEndData",
    "HookStartData",
    "ImagesDroppedData",
    "InterruptedData",
    "JobEndedData",
    "JobReadData",
    "JobRemovedData",
    "JobStartedData",
    "LoadedData",
    "LoopNoticedData",
    "MarkerConsumedData",
    "McpOauthCompletedData",
    "McpOauthRequiredData",
    "MessageQueuedData",
    "MessageRetractedData",
    "OutputRefusedData",
    "ParkedData",
    "PendingMessagesModifiedData",
    "PermissionCompletedData",
    "PermissionRequestedData",
    "QueueHeldData",
    "ReplyDiscardedData",
    "RetryScheduledData",
    "RunEndedData",
    "RunRetriedData",
    "SeatedData",
    "SessionCompactionCompleteData",
    "SessionCompactionStartData",
    "SessionContextClearedData",
    "SessionErrorData",
    "SessionEventData",
    "SessionEventType",
    "SessionHandoffData",
    "SessionIdleData",
    "SessionInfoData",
    "SessionModeChangedData",
    "SessionModelChangeData",
    "SessionPlanChangedData",
    "SessionResumeData",
    "SessionSnapshotRewindData",
    "SessionStartData",
    "SessionTitleChangedData",
    "SessionTodosChangedData",
    "SessionUsageInfoData",
    "SessionWarningData",
    "SkillInvokedData",
    "SubagentCompletedData",
    "SubagentFailedData",
    "SubagentRepliedData",
    "SubagentStartedData",
    "SubagentTurnEndedData",
    "TimerAddedData",
    "TimerFiredData",
    "TimerRemovedData",
    "TodosUpdatedData",
    "ToolExecutionCompleteData",
    "ToolExecutionPartialResultData",
    "ToolExecutionStartData",
    "TruncatedData",
    "UnknownData",
    "UnseatedData",
    "UserInputCompletedData",
    "UserInputRequestedData",
    "UserMessageData",
    "WaitStartedData",
]


class SessionEventType(str, Enum):
    """Each member is equal to its text on the wire."""

    SESSION_START = "session.start"
    SESSION_RESUME = "session.resume"
    SESSION_IDLE = "session.idle"
    SESSION_ERROR = "session.error"
    SESSION_WARNING = "session.warning"
    SESSION_INFO = "session.info"
    SESSION_MODEL_CHANGE = "session.model_change"
    SESSION_TITLE_CHANGED = "session.title_changed"
    SESSION_USAGE_INFO = "session.usage_info"
    SESSION_COMPACTION_START = "session.compaction_start"
    SESSION_COMPACTION_COMPLETE = "session.compaction_complete"
    SESSION_HANDOFF = "session.handoff"
    SESSION_CONTEXT_CLEARED = "session.context_cleared"
    PENDING_MESSAGES_MODIFIED = "pending_messages.modified"
    USER_MESSAGE = "user.message"
    ASSISTANT_TURN_START = "assistant.turn_start"
    ASSISTANT_TURN_RETRY = "assistant.turn_retry"
    ASSISTANT_TURN_END = "assistant.turn_end"
    ASSISTANT_MESSAGE_START = "assistant.message_start"
    ASSISTANT_MESSAGE_DELTA = "assistant.message_delta"
    ASSISTANT_MESSAGE = "assistant.message"
    ASSISTANT_REASONING_DELTA = "assistant.reasoning_delta"
    ASSISTANT_TOOL_CALL_DELTA = "assistant.tool_call_delta"
    ASSISTANT_REASONING = "assistant.reasoning"
    ASSISTANT_USAGE = "assistant.usage"
    ASSISTANT_IDLE = "assistant.idle"
    TOOL_EXECUTION_START = "tool.execution_start"
    TOOL_EXECUTION_COMPLETE = "tool.execution_complete"
    PERMISSION_REQUESTED = "permission.requested"
    PERMISSION_COMPLETED = "permission.completed"
    EXTERNAL_TOOL_REQUESTED = "external_tool.requested"
    EXTERNAL_TOOL_COMPLETED = "external_tool.completed"
    TOOL_EXECUTION_PARTIAL_RESULT = "tool.execution_partial_result"
    USER_INPUT_REQUESTED = "user_input.requested"
    USER_INPUT_COMPLETED = "user_input.completed"
    ELICITATION_REQUESTED = "elicitation.requested"
    ELICITATION_COMPLETED = "elicitation.completed"
    SESSION_MODE_CHANGED = "session.mode_changed"
    SESSION_PLAN_CHANGED = "session.plan_changed"
    EXIT_PLAN_MODE_REQUESTED = "exit_plan_mode.requested"
    EXIT_PLAN_MODE_COMPLETED = "exit_plan_mode.completed"
    SESSION_TODOS_CHANGED = "session.todos_changed"
    TENUTO_TODOS_UPDATED = "tenuto.todos_updated"
    TENUTO_DATE_NOTICED = "tenuto.date_noticed"
    MCP_OAUTH_REQUIRED = "mcp.oauth_required"
    MCP_OAUTH_COMPLETED = "mcp.oauth_completed"
    CAPABILITIES_CHANGED = "capabilities.changed"
    HOOK_START = "hook.start"
    HOOK_END = "hook.end"
    SKILL_INVOKED = "skill.invoked"
    SUBAGENT_STARTED = "subagent.started"
    SUBAGENT_COMPLETED = "subagent.completed"
    SUBAGENT_FAILED = "subagent.failed"
    SESSION_SNAPSHOT_REWIND = "session.snapshot_rewind"
    ABORT = "abort"
    TENUTO_CONFIGURED = "tenuto.configured"
    TENUTO_MESSAGE_QUEUED = "tenuto.message_queued"
    TENUTO_QUEUE_HELD = "tenuto.queue_held"
    TENUTO_MESSAGE_RETRACTED = "tenuto.message_retracted"
    TENUTO_RUN_ENDED = "tenuto.run_ended"
    TENUTO_RUN_RETRIED = "tenuto.run_retried"
    TENUTO_RETRY_SCHEDULED = "tenuto.retry_scheduled"
    TENUTO_REPLY_DISCARDED = "tenuto.reply_discarded"
    TENUTO_LOOP_NOTICED = "tenuto.loop_noticed"
    TENUTO_CLOCK_STEPPED = "tenuto.clock_stepped"
    TENUTO_INTERRUPTED = "tenuto.interrupted"
    TENUTO_MARKER_CONSUMED = "tenuto.marker_consumed"
    TENUTO_WAIT_STARTED = "tenuto.wait_started"
    TENUTO_CLEANUP_ENDED = "tenuto.cleanup_ended"
    TENUTO_BUILTIN_STARTED = "tenuto.builtin_started"
    TENUTO_CALL_LAUNCHED = "tenuto.call_launched"
    TENUTO_SUBAGENT_REPLIED = "tenuto.subagent_replied"
    TENUTO_SUBAGENT_TURN_ENDED = "tenuto.subagent_turn_ended"
    TENUTO_JOB_STARTED = "tenuto.job_started"
    TENUTO_JOB_READ = "tenuto.job_read"
    TENUTO_JOB_ENDED = "tenuto.job_ended"
    TENUTO_JOB_REMOVED = "tenuto.job_removed"
    TENUTO_AGENT_TOLD = "tenuto.agent_told"
    TENUTO_TIMER_ADDED = "tenuto.timer_added"
    TENUTO_TIMER_FIRED = "tenuto.timer_fired"
    TENUTO_TIMER_REMOVED = "tenuto.timer_removed"
    TENUTO_OUTPUT_REFUSED = "tenuto.output_refused"
    TENUTO_IMAGES_DROPPED = "tenuto.images_dropped"
    TENUTO_TRUNCATED = "tenuto.truncated"
    TENUTO_HANDOFF_STARTED = "tenuto.handoff_started"
    TENUTO_HANDOFF_CANCELLED = "tenuto.handoff_cancelled"
    TENUTO_SEATED = "tenuto.seated"
    TENUTO_UNSEATED = "tenuto.unseated"
    TENUTO_LOADED = "tenuto.loaded"
    TENUTO_PARKED = "tenuto.parked"
    UNKNOWN = "unknown"

    def __str__(self) -> str:
        return self.value


class SessionStartData(Record):
    """`session.start`."""

    session_id: str
    """Names a session."""
    version: int
    producer: str
    copilot_version: str
    start_time: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    selected_model: str | None = None
    reasoning_effort: str | None = None
    context: protocol.SessionContext | None = None
    setup: protocol.Setup


class SessionResumeData(Record):
    """`session.resume`."""

    resume_time: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    event_count: int
    continue_pending_work: bool
    session_was_active: bool
    selected_model: str | None = None
    reasoning_effort: str | None = None
    context: protocol.SessionContext | None = None
    setup: protocol.Setup | None = None
    """Present if the resume changed it."""


class SessionIdleData(Record):
    """`session.idle`."""

    aborted: bool | None = None


class SessionErrorData(Record):
    """`session.error`."""

    error_type: str
    message: str
    error_code: protocol.ErrorCode | None = None
    status_code: int | None = None
    originating_message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""


class SessionWarningData(Record):
    """`session.warning`."""

    warning_type: str
    message: str


class SessionInfoData(Record):
    """`session.info`."""

    info_type: str
    message: str


class SessionModelChangeData(Record):
    """`session.model_change`."""

    new_model: str
    previous_model: str | None = None
    reasoning_effort: str | None = None
    model_capabilities: protocol.ModelCapabilities | None = None


class SessionTitleChangedData(Record):
    """`session.title_changed`."""

    title: str


class SessionUsageInfoData(Record):
    """`session.usage_info`. How full the context is. `currentTokens` is an estimate."""

    token_limit: int
    current_tokens: int
    messages_length: int


class SessionCompactionStartData(Record):
    """`session.compaction_start`."""

    trigger: protocol.CompactionTrigger
    conversation_tokens: int
    token_limit: int
    agent_id: str | None = None
    """With a sub-agent: the `callId` of the call of `task` that started it."""


class SessionCompactionCompleteData(Record):
    """`session.compaction_complete`."""

    success: bool
    messages_removed: int
    """The summary takes the place of this many messages, from the start of the context."""
    tokens_removed: int
    """An estimate."""
    summary_content: str | None = None
    skills_text: str | None = None
    """What the model is told beside the summary, of the skills that it had loaded."""
    compaction_tokens_used: protocol.Usage | None = None
    model: str | None = None
    error: str | None = None
    agent_id: str | None = None
    """With a sub-agent: the `callId` of the call of `task` that started it."""
    inherited: bool = False
    """It happened in the session that this one is a fork of."""


class SessionHandoffData(Record):
    """`session.handoff`."""

    handoff_time: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    source_type: str
    """`local`."""
    summary: str | None = None
    """The outgoing context's note, if it wrote one."""
    reason: protocol.HandoffReason
    context_tokens: int
    """How full the outgoing context was."""
    model: str | None = None
    usage: protocol.Usage | None = None


class SessionContextClearedData(Record):
    """`session.context_cleared`."""

    messages_cleared: int
    initial_message: str
    """The brief, which is all that the new context holds."""


class PendingMessagesModifiedData(Record):
    """`pending_messages.modified`."""


class UserMessageData(Record):
    """`user.message`. A message reached the conversation."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    content: str
    transformed_content: str | None = None
    """What the model gets, where it differs from `content`."""
    delivery: protocol.Delivery
    agent_mode: protocol.AgentMode | None = None
    source: str | None = None
    idempotency_key: str | None = None
    mail: protocol.Envelope | None = None
    attachments: list[protocol.Attachment] | None = None
    """A blob is given without its data, which is in `images` or `attachedText`."""
    attached_text: str | None = None
    images: list[protocol.Image] | None = None
    response_format: protocol.ResponseFormat | None = None
    ends_jobs: bool | None = None
    shares_budget: bool | None = None
    messages_before: int | None = None
    """With an idempotency key, if it was not queued first."""
    traceparent: str | None = None
    """The sender's W3C Trace Context."""
    tracestate: str | None = None


class AssistantTurnStartData(Record):
    """`assistant.turn_start`."""

    turn_id: str


class AssistantTurnRetryData(Record):
    """`assistant.turn_retry`."""

    turn_id: str
    reason: str


class AssistantTurnEndData(Record):
    """`assistant.turn_end`."""

    turn_id: str


class AssistantMessageStartData(Record):
    """`assistant.message_start`."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""


class AssistantMessageDeltaData(Record):
    """`assistant.message_delta`."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    delta_content: str
    offset: int
    """The UTF-8 length of the message's text before this delta."""
    agent_id: str | None = None
    """With a sub-agent: the `callId` of the call of `task` that started it."""
    parent_tool_call_id: str | None = None
    """The provider's or the direct caller's name for a call. It may repeat."""


class AssistantMessageData(Record):
    """`assistant.message`."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    content: str
    tool_requests: list[protocol.ToolRequest] | None = None
    reasoning_text: str | None = None
    model: str | None = None
    turn_id: str
    originating_message_id: str
    """Names a message. A user's message also names the run that it starts."""
    usage: protocol.Usage | None = None
    context_window: int | None = None
    """In tokens, if the endpoint or its configuration says."""
    provider_data: protocol.ProviderData | None = None
    cut_short: bool = False
    """A stop cut the reply off, and this is the text that had been streamed."""
    inherited: bool = False
    """It was written in the session that this one is a fork of."""


class AssistantReasoningDeltaData(Record):
    """`assistant.reasoning_delta`."""

    reasoning_id: str
    """The id of the message that this reasoning leads to."""
    delta_content: str
    agent_id: str | None = None
    """With a sub-agent: the `callId` of the call of `task` that started it."""


class AssistantToolCallDeltaData(Record):
    """`assistant.tool_call_delta`."""

    message_id: str
    """The id of the message that will ask for the call."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    tool_name: str
    input_delta: str
    """The next piece of the arguments' JSON text."""


class AssistantReasoningData(Record):
    """`assistant.reasoning`."""

    reasoning_id: str
    """Names a message. A user's message also names the run that it starts."""
    content: str


class AssistantUsageData(Record):
    """`assistant.usage`. Token counts as the provider reported them. An absent count is not zero."""

    model: str
    input_tokens: int | None = None
    """The whole prompt. On every API, this includes the tokens that were read from the cache or written to it."""
    output_tokens: int | None = None
    """All that the model wrote. On every API, this includes its reasoning."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    """The cost in US dollars, if the provider states it."""
    duration: int
    """In milliseconds."""
    finish_reason: str | None = None


class AssistantIdleData(Record):
    """`assistant.idle`."""


class ToolExecutionStartData(Record):
    """`tool.execution_start`."""

    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_name: str
    arguments: Any
    originating_message_id: str | None = None
    """The run that made the call. A direct call has none."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    builtin: bool = False
    """The runtime has this tool itself."""
    mcp_server_name: str | None = None
    parent_call_id: str | None = None
    """With a sub-agent's call: the call of `task` that started the sub-agent."""
    parent_tool_call_id: str | None = None
    """The provider's or the direct caller's name for a call. It may repeat."""


class ToolExecutionCompleteData(Record):
    """`tool.execution_complete`."""

    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    success: bool
    result: protocol.ToolOutput | None = None
    error: protocol.Fault | None = None
    text_for_model: str | None = None
    """What the model is told, where it differs from `result.content` or `error.message`."""
    text_without_output: str | None = None
    """With a stopped command that had printed something: what the model is told if a hook has to see that, and
    cannot."""
    tool_telemetry: dict[str, Any] | None = None
    images: list[protocol.Image] | None = None
    ends_run: bool = False
    """The model is not called again in this run."""


class PermissionRequestedData(Record):
    """`permission.requested`."""

    request_id: str
    """Names something that waits for an outside answer."""
    permission_request: protocol.PermissionRequest
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    originating_message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class PermissionCompletedData(Record):
    """`permission.completed`."""

    request_id: str
    """Names something that waits for an outside answer."""
    result: protocol.Ruling
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    decided_by: protocol.Actor | None = None
    stopped: protocol.ErrorCode | None = None
    """What ended the request, if no answer did."""
    edited_arguments: Any = None
    """What the approver put in place of the arguments that were shown."""
    session_rules: list[str] | None = None
    """The allow rules that hold in this session from here on."""


class ExternalToolRequestedData(Record):
    """`external_tool.requested`."""

    request_id: str
    """Names something that waits for an outside answer."""
    session_id: str
    """Names a session."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_name: str
    arguments: Any
    working_directory: str | None = None
    originating_message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""
    host: str | None = None
    """The one client that runs it. A deferred tool has none."""
    attempt: int
    """Above 1 only for a tool that is safe to repeat, after its host was lost."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class ExternalToolCompletedData(Record):
    """`external_tool.completed`."""

    request_id: str
    """Names something that waits for an outside answer."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    decided_by: protocol.Actor | None = None
    stopped: protocol.ErrorCode | None = None
    """What ended the request, if no answer did. The host must then stop its handler."""


class ToolExecutionPartialResultData(Record):
    """`tool.execution_partial_result`."""

    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    partial_output: str
    """What has come since the last such event."""


class UserInputRequestedData(Record):
    """`user_input.requested`."""

    request_id: str
    """Names something that waits for an outside answer."""
    question: str
    choices: list[str] | None = None
    allow_freeform: bool
    """An answer need not be one of the choices."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    originating_message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class UserInputCompletedData(Record):
    """`user_input.completed`."""

    request_id: str
    """Names something that waits for an outside answer."""
    answer: str | None = None
    was_freeform: bool | None = None
    decided_by: protocol.Actor | None = None
    stopped: protocol.ErrorCode | None = None
    """What ended the request, if no answer did."""


class ElicitationRequestedData(Record):
    """`elicitation.requested`."""

    request_id: str
    """Names something that waits for an outside answer."""
    message: str
    requested_schema: Any
    """A JSON Schema for an object."""
    elicitation_source: str | None = None
    """The MCP server that asks."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    originating_message_id: str | None = None
    """The run that waits for the MCP server."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class ElicitationCompletedData(Record):
    """`elicitation.completed`."""

    request_id: str
    """Names something that waits for an outside answer."""
    action: protocol.FormAction
    content: dict[str, Any] | None = None
    decided_by: protocol.Actor | None = None
    stopped: protocol.ErrorCode | None = None
    """What ended the request, if no answer did."""


class SessionModeChangedData(Record):
    """`session.mode_changed`."""

    previous_mode: protocol.SessionMode
    new_mode: protocol.SessionMode


class SessionPlanChangedData(Record):
    """`session.plan_changed`."""

    operation: protocol.PlanOperation
    content: str | None = None
    """Absent once the plan is deleted."""
    call_id: str | None = None
    """The call in which the model wrote it. Absent if a client did."""


class ExitPlanModeRequestedData(Record):
    """`exit_plan_mode.requested`. What a person is asked to approve."""

    request_id: str
    """Names something that waits for an outside answer."""
    summary: str
    plan_content: str
    actions: list[protocol.PlanAction]
    recommended_action: protocol.PlanAction
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    originating_message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""
    deadline: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class ExitPlanModeCompletedData(Record):
    """`exit_plan_mode.completed`."""

    request_id: str
    """Names something that waits for an outside answer."""
    approved: bool
    selected_action: protocol.PlanAction | None = None
    """`interactive` if absent."""
    feedback: str | None = None
    """What the model is told. A refusal without it ends the run."""
    decided_by: protocol.Actor | None = None
    stopped: protocol.ErrorCode | None = None
    """What ended the request, if no answer did."""


class SessionTodosChangedData(Record):
    """`session.todos_changed`."""


class TodosUpdatedData(Record):
    """`tenuto.todos_updated`. The model's to-do list is now this."""

    todos: list[protocol.Todo]


class DateNoticedData(Record):
    """`tenuto.date_noticed`. The day is no longer the one that the model was last told."""

    date: str
    """Such as `2026-01-31`."""
    notice: str


class McpOauthRequiredData(Record):
    """`mcp.oauth_required`. A server wants a token, which the application may give."""

    request_id: str
    server_name: str
    server_url: str
    """It has no query, which could hold a key."""
    reason: protocol.McpOauthReason
    www_authenticate_params: protocol.McpOauthChallenge | None = None
    resource_metadata: str | None = None
    """The JSON text at the challenge's `resourceMetadataUrl`, if that is at the server's own origin."""
    static_client_config: protocol.McpOauthClient | None = None


class McpOauthCompletedData(Record):
    """`mcp.oauth_completed`."""

    request_id: str
    outcome: protocol.McpOauthOutcome


class CapabilitiesChangedData(Record):
    """`capabilities.changed`."""

    ui: protocol.UiCapabilities


class HookStartData(Record):
    """`hook.start`."""

    hook_invocation_id: str
    hook_type: protocol.HookType


class HookEndData(Record):
    """`hook.end`."""

    hook_invocation_id: str
    hook_type: protocol.HookType
    success: bool
    output: protocol.HookOutput | None = None
    """Present if it takes effect."""
    error: protocol.HookFailure | None = None
    call_id: str | None = None
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    message_id: str | None = None
    """Names a message. A user's message also names the run that it starts."""


class SkillInvokedData(Record):
    """`skill.invoked`."""

    name: str
    path: str
    content: str


class SubagentStartedData(Record):
    """`subagent.started`."""

    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    call_id: str
    """Of the call of `task`, which lasts as long as the sub-agent does."""
    agent_name: str
    agent_display_name: str
    agent_description: str
    role: protocol.CustomAgent
    prompt: str


class SubagentCompletedData(Record):
    """`subagent.completed`."""

    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    agent_name: str
    agent_display_name: str
    error: str | None = None
    """With `subagent.failed`."""


class SubagentFailedData(Record):
    """`subagent.failed`."""

    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    agent_name: str
    agent_display_name: str
    error: str | None = None
    """With `subagent.failed`."""


class SessionSnapshotRewindData(Record):
    """`session.snapshot_rewind`."""

    up_to_event_id: str
    events_removed: int


class AbortData(Record):
    """`abort`."""

    reason: str
    """`user_initiated`."""


class ConfiguredData(Record):
    """`tenuto.configured`."""

    setup: protocol.Setup


class MessageQueuedData(Record):
    """`tenuto.message_queued`. A message was accepted, and waits its turn."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    message: protocol.Message
    mail: protocol.Envelope | None = None
    messages_before: int | None = None
    """With an idempotency key: the `messageCountBefore` that a repeat is told."""


class QueueHeldData(Record):
    """`tenuto.queue_held`."""


class MessageRetractedData(Record):
    """`tenuto.message_retracted`."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""


class RunEndedData(Record):
    """`tenuto.run_ended`."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    outcome: protocol.Outcome
    final_text_seq: int | None = None
    """The `seq` of the run's last `assistant.message` that has text."""
    error: protocol.Fault | None = None
    refusal: protocol.Refusal | None = None
    inherited: bool = False
    """It ran in the session that this one is a fork of."""


class RunRetriedData(Record):
    """`tenuto.run_retried`. A run has started that goes on from a failed one."""

    message_id: str
    """Names a message. A user's message also names the run that it starts."""
    failed_message_id: str
    """Names a message. A user's message also names the run that it starts."""
    idempotency_key: str | None = None


class RetryScheduledData(Record):
    """`tenuto.retry_scheduled`. A model call failed, and the turn will make another."""

    call_id: str | None = None
    """With a sub-agent's turn: the call of `task` that started the sub-agent."""
    error: protocol.Fault
    at: datetime | None = None
    """Absent if it is made at once."""
    fallback_model: str | None = None
    """Absent for the agent's own model."""
    fallbacks: int
    """The number of that fallback, from 1."""
    rounds: int
    """How many rounds have failed."""
    waited_ms: int
    """The sum of the waits between them."""
    busy_until: list[datetime | None]
    """For the agent's own model and then each fallback: when it may be asked again, if it was last found busy."""
    cause: protocol.Fault | None = None
    """Why the agent's own model failed last."""
    tries: int | None = None
    """How many tries count against a provider's `maxRetries`. The first tries of a round's models count as one."""


class ReplyDiscardedData(Record):
    """`tenuto.reply_discarded`. A model's reply was of no use, and is not stored. It is billed all the same."""

    model: str | None = None
    usage: protocol.Usage | None = None


class LoopNoticedData(Record):
    """`tenuto.loop_noticed`. A model keeps repeating the same calls with the same results, and is told so."""

    call_id: str | None = None
    """With a sub-agent: the call of `task` that started it."""
    notice: str


class ClockSteppedData(Record):
    """`tenuto.clock_stepped`. The wall clock has jumped, or the machine has slept, during a run that has a budget of
    time or waits for its provider."""

    from_: datetime
    """What the clock would show at this event if it had not."""


class InterruptedData(Record):
    """`tenuto.interrupted`."""

    by: protocol.Actor


class MarkerConsumedData(Record):
    """`tenuto.marker_consumed`."""


class WaitStartedData(Record):
    """`tenuto.wait_started`."""

    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    until: datetime
    """An instant, to the millisecond, written as RFC 3339 in UTC."""
    job_id: str | None = None
    """With `read_bash`: the job that it waits on."""


class CleanupEndedData(Record):
    """`tenuto.cleanup_ended`."""

    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    tool_call_id: str
    """The provider's or the direct caller's name for a call. It may repeat."""
    tool_name: str
    outcome: protocol.CleanupOutcome
    error: str | None = None
    """What the host reported. The model never sees it."""


class BuiltinStartedData(Record):
    """`tenuto.builtin_started`. The runtime is carrying out the call of a seat's tool."""

    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""


class CallLaunchedData(Record):
    """`tenuto.call_launched`. A built-in tool or an MCP server has the call. It is never given the call again."""

    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    effect: protocol.Effect


class SubagentRepliedData(Record):
    """`tenuto.subagent_replied`."""

    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    message_id: str | None = None
    """The id that its deltas had."""
    content: str
    tool_requests: list[protocol.ToolRequest]
    reasoning_text: str | None = None
    model: str | None = None
    usage: protocol.Usage | None = None
    context_window: int | None = None
    """In tokens, if the endpoint or its configuration says."""
    provider_data: protocol.ProviderData | None = None


class SubagentTurnEndedData(Record):
    """`tenuto.subagent_turn_ended`."""

    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""


class JobStartedData(Record):
    """`tenuto.job_started`. A call has become a job. It comes again if a job of the kind `call` turns out to be a
    command that goes on."""

    job_id: str
    """Names a job within its session."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    kind: protocol.JobKind
    description: str
    text: str
    """What the model gets as the call's result, so that its turn can go on."""
    read_to: int | None = None
    """How many bytes of the command's output that text covers."""
    detached: bool = False
    ends_at: datetime | None = None
    """An instant, to the millisecond, written as RFC 3339 in UTC."""


class JobReadData(Record):
    """`tenuto.job_read`. The model has been given a job's output up to this byte."""

    job_id: str
    """Names a job within its session."""
    read_to: int


class JobEndedData(Record):
    """`tenuto.job_ended`. A job's call has ended, and the same commit holds whatever the model is told of that."""

    job_id: str
    """Names a job within its session."""
    call_id: str
    """Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key."""
    state: protocol.JobState


class JobRemovedData(Record):
    """`tenuto.job_removed`."""

    job_id: str
    """Names a job within its session."""


class AgentToldData(Record):
    """`tenuto.agent_told`. An agent reads this before its next turn. It wakes no session."""

    call_id: str | None = None
    """With a sub-agent: the call of `task` that started it."""
    job_id: str | None = None
    """The job whose end it tells of, if it does."""
    text: str


class TimerAddedData(Record):
    """`tenuto.timer_added`."""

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


class TimerFiredData(Record):
    """`tenuto.timer_fired`. A timer has fallen due. The same commit queues its message, unless its last one is still in
    the queue."""

    id: int
    next_run_at: datetime | None = None
    """Absent if the timer is used up."""


class TimerRemovedData(Record):
    """`tenuto.timer_removed`."""

    id: int


class OutputRefusedData(Record):
    """`tenuto.output_refused`. The reply was empty, or did not fit the message's `responseFormat`, and the model is
    asked again."""

    reason: str
    is_empty: bool = False
    """The reply had no text and no call, in a run without a `responseFormat`."""


class ImagesDroppedData(Record):
    """`tenuto.images_dropped`. Old images leave the context. The log keeps them."""

    positions: list[int]
    """Their places among the context's messages, from 0."""
    text: str
    """What the model reads in place of each."""
    call_id: str | None = None
    """The call of `task`, if the context is a sub-agent's."""


class TruncatedData(Record):
    """`tenuto.truncated`. The events from `fromSeq` up to this one are no longer part of the conversation. The log
    keeps them."""

    from_seq: int


class HandoffStartedData(Record):
    """`tenuto.handoff_started`. From here on, messages are held for the next context."""

    reason: protocol.HandoffReason
    message_id: str | None = None
    """The `/handoff` that asked for it."""


class HandoffCancelledData(Record):
    """`tenuto.handoff_cancelled`."""


class SeatedData(Record):
    """`tenuto.seated`."""

    seat: protocol.Address
    charter: str | None = None
    max_workers: int | None = None
    """How many workers the workspace could have."""


class UnseatedData(Record):
    """`tenuto.unseated`."""


class LoadedData(Record):
    """`tenuto.loaded`."""


class ParkedData(Record):
    """`tenuto.parked`."""


class UnknownData(Record):
    """The data of an event that is newer than this SDK."""


SessionEventData: TypeAlias = (
    SessionStartData
    | SessionResumeData
    | SessionIdleData
    | SessionErrorData
    | SessionWarningData
    | SessionInfoData
    | SessionModelChangeData
    | SessionTitleChangedData
    | SessionUsageInfoData
    | SessionCompactionStartData
    | SessionCompactionCompleteData
    | SessionHandoffData
    | SessionContextClearedData
    | PendingMessagesModifiedData
    | UserMessageData
    | AssistantTurnStartData
    | AssistantTurnRetryData
    | AssistantTurnEndData
    | AssistantMessageStartData
    | AssistantMessageDeltaData
    | AssistantMessageData
    | AssistantReasoningDeltaData
    | AssistantToolCallDeltaData
    | AssistantReasoningData
    | AssistantUsageData
    | AssistantIdleData
    | ToolExecutionStartData
    | ToolExecutionCompleteData
    | PermissionRequestedData
    | PermissionCompletedData
    | ExternalToolRequestedData
    | ExternalToolCompletedData
    | ToolExecutionPartialResultData
    | UserInputRequestedData
    | UserInputCompletedData
    | ElicitationRequestedData
    | ElicitationCompletedData
    | SessionModeChangedData
    | SessionPlanChangedData
    | ExitPlanModeRequestedData
    | ExitPlanModeCompletedData
    | SessionTodosChangedData
    | TodosUpdatedData
    | DateNoticedData
    | McpOauthRequiredData
    | McpOauthCompletedData
    | CapabilitiesChangedData
    | HookStartData
    | HookEndData
    | SkillInvokedData
    | SubagentStartedData
    | SubagentCompletedData
    | SubagentFailedData
    | SessionSnapshotRewindData
    | AbortData
    | ConfiguredData
    | MessageQueuedData
    | QueueHeldData
    | MessageRetractedData
    | RunEndedData
    | RunRetriedData
    | RetryScheduledData
    | ReplyDiscardedData
    | LoopNoticedData
    | ClockSteppedData
    | InterruptedData
    | MarkerConsumedData
    | WaitStartedData
    | CleanupEndedData
    | BuiltinStartedData
    | CallLaunchedData
    | SubagentRepliedData
    | SubagentTurnEndedData
    | JobStartedData
    | JobReadData
    | JobEndedData
    | JobRemovedData
    | AgentToldData
    | TimerAddedData
    | TimerFiredData
    | TimerRemovedData
    | OutputRefusedData
    | ImagesDroppedData
    | TruncatedData
    | HandoffStartedData
    | HandoffCancelledData
    | SeatedData
    | UnseatedData
    | LoadedData
    | ParkedData
    | UnknownData
)
DATA_CLASSES: dict[str, type[SessionEventData]] = {
    "session.start": SessionStartData,
    "session.resume": SessionResumeData,
    "session.idle": SessionIdleData,
    "session.error": SessionErrorData,
    "session.warning": SessionWarningData,
    "session.info": SessionInfoData,
    "session.model_change": SessionModelChangeData,
    "session.title_changed": SessionTitleChangedData,
    "session.usage_info": SessionUsageInfoData,
    "session.compaction_start": SessionCompactionStartData,
    "session.compaction_complete": SessionCompactionCompleteData,
    "session.handoff": SessionHandoffData,
    "session.context_cleared": SessionContextClearedData,
    "pending_messages.modified": PendingMessagesModifiedData,
    "user.message": UserMessageData,
    "assistant.turn_start": AssistantTurnStartData,
    "assistant.turn_retry": AssistantTurnRetryData,
    "assistant.turn_end": AssistantTurnEndData,
    "assistant.message_start": AssistantMessageStartData,
    "assistant.message_delta": AssistantMessageDeltaData,
    "assistant.message": AssistantMessageData,
    "assistant.reasoning_delta": AssistantReasoningDeltaData,
    "assistant.tool_call_delta": AssistantToolCallDeltaData,
    "assistant.reasoning": AssistantReasoningData,
    "assistant.usage": AssistantUsageData,
    "assistant.idle": AssistantIdleData,
    "tool.execution_start": ToolExecutionStartData,
    "tool.execution_complete": ToolExecutionCompleteData,
    "permission.requested": PermissionRequestedData,
    "permission.completed": PermissionCompletedData,
    "external_tool.requested": ExternalToolRequestedData,
    "external_tool.completed": ExternalToolCompletedData,
    "tool.execution_partial_result": ToolExecutionPartialResultData,
    "user_input.requested": UserInputRequestedData,
    "user_input.completed": UserInputCompletedData,
    "elicitation.requested": ElicitationRequestedData,
    "elicitation.completed": ElicitationCompletedData,
    "session.mode_changed": SessionModeChangedData,
    "session.plan_changed": SessionPlanChangedData,
    "exit_plan_mode.requested": ExitPlanModeRequestedData,
    "exit_plan_mode.completed": ExitPlanModeCompletedData,
    "session.todos_changed": SessionTodosChangedData,
    "tenuto.todos_updated": TodosUpdatedData,
    "tenuto.date_noticed": DateNoticedData,
    "mcp.oauth_required": McpOauthRequiredData,
    "mcp.oauth_completed": McpOauthCompletedData,
    "capabilities.changed": CapabilitiesChangedData,
    "hook.start": HookStartData,
    "hook.end": HookEndData,
    "skill.invoked": SkillInvokedData,
    "subagent.started": SubagentStartedData,
    "subagent.completed": SubagentCompletedData,
    "subagent.failed": SubagentFailedData,
    "session.snapshot_rewind": SessionSnapshotRewindData,
    "abort": AbortData,
    "tenuto.configured": ConfiguredData,
    "tenuto.message_queued": MessageQueuedData,
    "tenuto.queue_held": QueueHeldData,
    "tenuto.message_retracted": MessageRetractedData,
    "tenuto.run_ended": RunEndedData,
    "tenuto.run_retried": RunRetriedData,
    "tenuto.retry_scheduled": RetryScheduledData,
    "tenuto.reply_discarded": ReplyDiscardedData,
    "tenuto.loop_noticed": LoopNoticedData,
    "tenuto.clock_stepped": ClockSteppedData,
    "tenuto.interrupted": InterruptedData,
    "tenuto.marker_consumed": MarkerConsumedData,
    "tenuto.wait_started": WaitStartedData,
    "tenuto.cleanup_ended": CleanupEndedData,
    "tenuto.builtin_started": BuiltinStartedData,
    "tenuto.call_launched": CallLaunchedData,
    "tenuto.subagent_replied": SubagentRepliedData,
    "tenuto.subagent_turn_ended": SubagentTurnEndedData,
    "tenuto.job_started": JobStartedData,
    "tenuto.job_read": JobReadData,
    "tenuto.job_ended": JobEndedData,
    "tenuto.job_removed": JobRemovedData,
    "tenuto.agent_told": AgentToldData,
    "tenuto.timer_added": TimerAddedData,
    "tenuto.timer_fired": TimerFiredData,
    "tenuto.timer_removed": TimerRemovedData,
    "tenuto.output_refused": OutputRefusedData,
    "tenuto.images_dropped": ImagesDroppedData,
    "tenuto.truncated": TruncatedData,
    "tenuto.handoff_started": HandoffStartedData,
    "tenuto.handoff_cancelled": HandoffCancelledData,
    "tenuto.seated": SeatedData,
    "tenuto.unseated": UnseatedData,
    "tenuto.loaded": LoadedData,
    "tenuto.parked": ParkedData,
}
