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

macro_rules! payloads {
    ($($kind:literal => $variant:ident($data:ty),)*) => {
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
    "session.start" => SessionStart(Box<SessionStart>),
    "session.resume" => SessionResume(Box<SessionResume>),
    "session.idle" => SessionIdle(SessionIdle),
    "session.error" => SessionError(SessionError),
    "session.warning" => SessionWarning(SessionWarning),
    "session.info" => SessionInfo(SessionInfo),
    "session.model_change" => ModelChange(ModelChange),
    "session.title_changed" => TitleChanged(TitleChanged),
    "session.usage_info" => UsageInfo(UsageInfo),
    "session.compaction_start" => CompactionStart(CompactionStart),
    "session.compaction_complete" => CompactionComplete(CompactionComplete),
    "session.handoff" => Handoff(Handoff),
    "session.context_cleared" => ContextCleared(ContextCleared),
    "pending_messages.modified" => PendingMessagesModified(Empty),
    "user.message" => UserMessage(UserMessage),
    "assistant.turn_start" => TurnStart(TurnRef),
    "assistant.turn_retry" => TurnRetry(TurnRetry),
    "assistant.turn_end" => TurnEnd(TurnRef),
    "assistant.message_start" => MessageStart(MessageRef),
    "assistant.message_delta" => MessageDelta(MessageDelta),
    "assistant.message" => AssistantMessage(Box<AssistantMessage>),
    "assistant.reasoning_delta" => ReasoningDelta(ReasoningDelta),
    "assistant.reasoning" => Reasoning(Reasoning),
    "assistant.usage" => AssistantUsage(AssistantUsage),
    "assistant.idle" => AssistantIdle(Empty),
    "tool.execution_start" => ToolStart(ToolStart),
    "tool.execution_complete" => ToolComplete(ToolComplete),
    "permission.requested" => PermissionRequested(PermissionRequested),
    "permission.completed" => PermissionCompleted(PermissionCompleted),
    "external_tool.requested" => ExternalToolRequested(ExternalToolRequested),
    "external_tool.completed" => ExternalToolCompleted(ExternalToolCompleted),
    "tool.execution_partial_result" => PartialOutput(PartialOutput),
    "user_input.requested" => UserInputRequested(UserInputRequested),
    "user_input.completed" => UserInputCompleted(UserInputCompleted),
    "elicitation.requested" => ElicitationRequested(ElicitationRequested),
    "elicitation.completed" => ElicitationCompleted(ElicitationCompleted),
    "capabilities.changed" => CapabilitiesChanged(Capabilities),
    "hook.start" => HookStart(HookStart),
    "hook.end" => HookEnd(Box<HookEnd>),
    "skill.invoked" => SkillInvoked(SkillInvoked),
    "subagent.started" => SubagentStarted(Box<SubagentStarted>),
    "subagent.completed" => SubagentCompleted(SubagentEnded),
    "subagent.failed" => SubagentFailed(SubagentEnded),
    "session.snapshot_rewind" => SnapshotRewind(SnapshotRewind),
    "abort" => Abort(Abort),
    "tenuto.configured" => Configured(Box<Configured>),
    "tenuto.message_queued" => MessageQueued(MessageQueued),
    "tenuto.queue_held" => QueueHeld(Empty),
    "tenuto.message_retracted" => MessageRetracted(MessageRef),
    "tenuto.run_ended" => RunEnded(RunEnded),
    "tenuto.interrupted" => Interrupted(Interrupted),
    "tenuto.marker_consumed" => MarkerConsumed(Empty),
    "tenuto.wait_started" => WaitStarted(WaitStarted),
    "tenuto.cleanup_ended" => CleanupEnded(CleanupEnded),
    "tenuto.builtin_started" => BuiltinStarted(BuiltinStarted),
    "tenuto.call_launched" => CallLaunched(CallLaunched),
    "tenuto.subagent_replied" => SubagentReplied(Box<SubagentReplied>),
    "tenuto.subagent_turn_ended" => SubagentTurnEnded(CallRef),
    "tenuto.output_refused" => OutputRefused(OutputRefused),
    "tenuto.truncated" => Truncated(Truncated),
    "tenuto.handoff_started" => HandoffStarted(HandoffStarted),
    "tenuto.handoff_cancelled" => HandoffCancelled(Empty),
    "tenuto.seated" => Seated(Seated),
    "tenuto.unseated" => Unseated(Empty),
    "tenuto.loaded" => Loaded(Empty),
    "tenuto.parked" => Parked(Empty),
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
    data: Data,
}

impl Event {
    pub fn encode(&self) -> EventJson {
        let &Self { id, timestamp, parent_id, seq, ref payload } = self;
        let kind = payload.kind().into();
        json::encode(&Fields { kind, id, timestamp, parent_id, seq, ephemeral: seq.is_none(), data: payload }).into()
    }

    pub fn decode(text: &str) -> serde_json::Result<Self> {
        let Fields::<&RawValue> { kind, id, timestamp, parent_id, seq, data, .. } = serde_json::from_str(text)?;
        Ok(Self { id, timestamp, parent_id, seq, payload: Payload::decode(&kind, data.get())? })
    }

    /// A client that falls behind may lose a delta, since the whole message follows.
    pub fn is_delta(&self) -> bool {
        matches!(self.payload, Payload::MessageDelta(_) | Payload::ReasoningDelta(_) | Payload::PartialOutput(_))
    }
}

impl Payload {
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
                "data": { "type": "object" },
            },
            "required": ["type", "id", "timestamp", "parentId", "data"],
            "oneOf": variants.collect::<Vec<_>>(),
        })
    }
}
