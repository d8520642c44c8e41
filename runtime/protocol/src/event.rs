use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::events::*;
use crate::*;

/// One entry of a session's log, or one passing notice.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub id: EventId,
    pub timestamp: Timestamp,
    /// The stored event before this one.
    pub parent_id: Option<EventId>,
    /// The position in the log, from 1. An ephemeral event has none.
    pub seq: Option<u64>,
    pub payload: Payload,
}

/// An event, encoded once for the store and for every client.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventJson(Arc<RawValue>);

/// What a type of event is for. Storing, forking and dropping all follow from this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventRole {
    /// It is stored, and shapes what the model reads, so a fork copies it.
    Conversation,
    /// It is stored, and belongs to this session alone.
    Record,
    /// It is sent to the clients that are there, and never stored.
    Notice,
    /// It is a notice that a client who falls behind may lose, since the whole follows.
    Delta,
}

macro_rules! payloads {
    ($($kind:literal => $variant:ident($data:ty), $role:ident;)*) => {
        /// An event's `type` and `data`.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Payload {
            $($variant($data),)*
            /// A type that this build does not know. It is kept and passed on.
            Unknown { kind: String, data: Value },
        }

        impl Payload {
            pub fn kind(&self) -> &str {
                match self {
                    $(Self::$variant(_) => $kind,)*
                    Self::Unknown { kind, .. } => kind,
                }
            }

            pub fn role(&self) -> EventRole {
                match self {
                    $(Self::$variant(_) => EventRole::$role,)*
                    Self::Unknown { .. } => EventRole::Record,
                }
            }

            fn decode(kind: &str, data: &str) -> serde_json::Result<Self> {
                match kind {
                    $($kind => serde_json::from_str(data).map(Self::$variant),)*
                    _ => Ok(Self::Unknown { kind: kind.into(), data: serde_json::from_str(data)? }),
                }
            }

            /// Each event type with the schema of its `data`.
            pub(crate) fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
                vec![$(($kind, generator.subschema_for::<$data>()),)*]
            }
        }

        impl Serialize for Payload {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$variant(data) => data.serialize(serializer),)*
                    Self::Unknown { data, .. } => data.serialize(serializer),
                }
            }
        }
    };
}

payloads! {
    "session.start" => SessionStart(Box<SessionStart>), Record;
    "session.resume" => SessionResume(Box<SessionResume>), Record;
    "session.idle" => SessionIdle(SessionIdle), Notice;
    "session.error" => SessionError(SessionError), Record;
    "session.warning" => SessionWarning(SessionWarning), Record;
    "session.info" => SessionInfo(SessionInfo), Record;
    "session.model_change" => ModelChange(ModelChange), Record;
    "session.title_changed" => TitleChanged(TitleChanged), Notice;
    "session.usage_info" => UsageInfo(UsageInfo), Notice;
    "session.compaction_start" => CompactionStart(CompactionStart), Record;
    "session.compaction_complete" => CompactionComplete(CompactionComplete), Conversation;
    "session.handoff" => Handoff(Handoff), Record;
    "session.context_cleared" => ContextCleared(ContextCleared), Conversation;
    "pending_messages.modified" => PendingMessagesModified(Empty), Notice;
    "user.message" => UserMessage(UserMessage), Conversation;
    "assistant.turn_start" => TurnStart(TurnRef), Conversation;
    "assistant.turn_retry" => TurnRetry(TurnRetry), Notice;
    "assistant.turn_end" => TurnEnd(TurnRef), Conversation;
    "assistant.message_start" => MessageStart(MessageRef), Notice;
    "assistant.message_delta" => MessageDelta(MessageDelta), Delta;
    "assistant.message" => AssistantMessage(Box<AssistantMessage>), Conversation;
    "assistant.reasoning_delta" => ReasoningDelta(ReasoningDelta), Delta;
    "assistant.tool_call_delta" => ToolCallDelta(ToolCallDelta), Delta;
    "assistant.reasoning" => Reasoning(Reasoning), Notice;
    "assistant.usage" => AssistantUsage(AssistantUsage), Notice;
    "assistant.idle" => AssistantIdle(Empty), Notice;
    "tool.execution_start" => ToolStart(ToolStart), Conversation;
    "tool.execution_complete" => ToolComplete(ToolComplete), Conversation;
    "permission.requested" => PermissionRequested(PermissionRequested), Record;
    "permission.completed" => PermissionCompleted(PermissionCompleted), Record;
    "external_tool.requested" => ExternalToolRequested(ExternalToolRequested), Record;
    "external_tool.completed" => ExternalToolCompleted(ExternalToolCompleted), Record;
    "tool.execution_partial_result" => PartialOutput(PartialOutput), Delta;
    "user_input.requested" => UserInputRequested(UserInputRequested), Record;
    "user_input.completed" => UserInputCompleted(UserInputCompleted), Record;
    "elicitation.requested" => ElicitationRequested(ElicitationRequested), Record;
    "elicitation.completed" => ElicitationCompleted(ElicitationCompleted), Record;
    "session.mode_changed" => ModeChanged(ModeChanged), Conversation;
    "session.plan_changed" => PlanChanged(PlanChanged), Conversation;
    "exit_plan_mode.requested" => ExitPlanModeRequested(Box<ExitPlanModeRequested>), Record;
    "exit_plan_mode.completed" => ExitPlanModeCompleted(ExitPlanModeCompleted), Record;
    "session.todos_changed" => TodosChanged(Empty), Notice;
    "tenuto.todos_updated" => TodosUpdated(TodosUpdated), Conversation;
    "tenuto.date_noticed" => DateNoticed(DateNoticed), Conversation;
    "mcp.oauth_required" => McpOauthRequired(Box<McpOauthRequired>), Notice;
    "mcp.oauth_completed" => McpOauthCompleted(McpOauthCompleted), Notice;
    "capabilities.changed" => CapabilitiesChanged(Capabilities), Notice;
    "hook.start" => HookStart(HookStart), Record;
    "hook.end" => HookEnd(Box<HookEnd>), Conversation;
    "skill.invoked" => SkillInvoked(SkillInvoked), Record;
    "subagent.started" => SubagentStarted(Box<SubagentStarted>), Record;
    "subagent.completed" => SubagentCompleted(SubagentEnded), Record;
    "subagent.failed" => SubagentFailed(SubagentEnded), Record;
    "session.snapshot_rewind" => SnapshotRewind(SnapshotRewind), Notice;
    "abort" => Abort(Abort), Record;
    "tenuto.configured" => Configured(Box<Configured>), Record;
    "tenuto.message_queued" => MessageQueued(MessageQueued), Record;
    "tenuto.queue_held" => QueueHeld(Empty), Record;
    "tenuto.message_retracted" => MessageRetracted(MessageRef), Notice;
    "tenuto.run_ended" => RunEnded(RunEnded), Conversation;
    "tenuto.run_retried" => RunRetried(RunRetried), Conversation;
    "tenuto.retry_scheduled" => RetryScheduled(Box<RetryScheduled>), Record;
    "tenuto.reply_discarded" => ReplyDiscarded(ReplyDiscarded), Record;
    "tenuto.loop_noticed" => LoopNoticed(LoopNoticed), Conversation;
    "tenuto.clock_stepped" => ClockStepped(ClockStepped), Record;
    "tenuto.interrupted" => Interrupted(Interrupted), Record;
    "tenuto.marker_consumed" => MarkerConsumed(Empty), Record;
    "tenuto.wait_started" => WaitStarted(WaitStarted), Record;
    "tenuto.cleanup_ended" => CleanupEnded(CleanupEnded), Conversation;
    "tenuto.builtin_started" => BuiltinStarted(BuiltinStarted), Record;
    "tenuto.call_launched" => CallLaunched(CallLaunched), Record;
    "tenuto.subagent_replied" => SubagentReplied(Box<SubagentReplied>), Record;
    "tenuto.subagent_turn_ended" => SubagentTurnEnded(CallRef), Record;
    "tenuto.job_started" => JobStarted(JobStarted), Conversation;
    "tenuto.job_read" => JobRead(JobRead), Record;
    "tenuto.job_ended" => JobEnded(JobEnded), Conversation;
    "tenuto.job_removed" => JobRemoved(JobRemoved), Record;
    "tenuto.agent_told" => AgentTold(AgentTold), Conversation;
    "tenuto.timer_added" => TimerAdded(Timer), Record;
    "tenuto.timer_fired" => TimerFired(TimerFired), Record;
    "tenuto.timer_removed" => TimerRemoved(TimerId), Record;
    "tenuto.output_refused" => OutputRefused(OutputRefused), Conversation;
    "tenuto.images_dropped" => ImagesDropped(ImagesDropped), Conversation;
    "tenuto.truncated" => Truncated(Truncated), Record;
    "tenuto.handoff_started" => HandoffStarted(HandoffStarted), Record;
    "tenuto.handoff_cancelled" => HandoffCancelled(Empty), Record;
    "tenuto.seated" => Seated(Seated), Record;
    "tenuto.unseated" => Unseated(Empty), Record;
    "tenuto.loaded" => Loaded(Empty), Record;
    "tenuto.parked" => Parked(Empty), Notice;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a, Data> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    id: EventId,
    timestamp: Timestamp,
    parent_id: Option<EventId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    #[serde(default, skip_serializing_if = "is_false")]
    ephemeral: bool,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    agent_id: Option<&'a CallId>,
    data: Data,
}

impl Event {
    pub fn encode(&self) -> EventJson {
        let &Self { id, timestamp, parent_id, seq, ref payload } = self;
        let kind = payload.kind().into();
        let ephemeral = seq.is_none();
        let agent_id = payload.agent_id();
        json::encode(&Fields { kind, id, timestamp, parent_id, seq, ephemeral, agent_id, data: payload }).into()
    }

    pub fn decode(text: &str) -> serde_json::Result<Self> {
        let Fields::<&RawValue> { kind, id, timestamp, parent_id, seq, data, .. } = serde_json::from_str(text)?;
        Ok(Self { id, timestamp, parent_id, seq, payload: Payload::decode(&kind, data.get())? })
    }

    pub fn is_delta(&self) -> bool {
        self.payload.role() == EventRole::Delta
    }
}

impl Payload {
    /// The sub-agent that it is about, for the types that would otherwise pass for the session's own agent's.
    pub fn agent_id(&self) -> Option<&CallId> {
        match self {
            Self::MessageDelta(delta) => delta.agent_id.as_ref(),
            Self::ReasoningDelta(delta) => delta.agent_id.as_ref(),
            Self::CompactionStart(start) => start.agent_id.as_ref(),
            Self::CompactionComplete(complete) => complete.agent_id.as_ref(),
            _ => None,
        }
    }

    /// The set-up that holds from this event on, if it gives one.
    pub fn setup(&self) -> Option<&Setup> {
        match self {
            Self::SessionStart(start) => Some(&start.setup),
            Self::SessionResume(resume) => resume.setup.as_ref(),
            Self::Configured(configured) => Some(&configured.setup),
            _ => None,
        }
    }
}

impl EventJson {
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn decode(&self) -> serde_json::Result<Event> {
        Event::decode(self.as_str())
    }
}

impl From<Box<RawValue>> for EventJson {
    fn from(json: Box<RawValue>) -> Self {
        Self(json.into())
    }
}

impl PartialEq for EventJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl JsonSchema for EventJson {
    fn schema_name() -> Cow<'static, str> {
        "Event".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let variants = Payload::schemas(generator)
            .into_iter()
            .map(|(kind, data)| json_schema!({ "properties": { "type": { "const": kind }, "data": data } }));
        json_schema!({
            "description": "One entry of a session's log, or one passing notice.",
            "type": "object",
            "properties": {
                "type": { "type": "string" },
                "id": { "type": "string", "format": "uuid" },
                "timestamp": { "type": "string" },
                "parentId": { "type": ["string", "null"], "description": "The stored event before this one." },
                "seq": { "type": "integer", "description": "The position in the log. An ephemeral event has none." },
                "ephemeral": { "type": "boolean" },
                "agentId": { "type": "string", "description": "A delta or a compaction that has this is a sub-agent's." },
                "data": { "type": "object" },
            },
            "required": ["type", "id", "timestamp", "parentId", "data"],
            "oneOf": variants.collect::<Vec<_>>(),
        })
    }
}
