//! What the engine asks of a model and takes back, in no provider's format.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenuto_protocol::events::ToolRequest;
use tenuto_protocol::{ErrorCode, Image, OutputSchema, ProviderData, ToolCallId, ToolSpec, Usage};

/// The text that takes as many tokens as a large image does.
const IMAGE_BYTES: usize = 6_400;

/// One entry of the conversation as a model sees it.
///
/// A history only grows until its context is replaced, so its encoding can be cached. Whenever a model is called, each [`AssistantEntry`] is
/// followed by one result for each of its calls, in the same order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    User {
        text: String,
    },
    Assistant(Box<AssistantEntry>),
    ToolResult {
        id: ToolCallId,
        text: String,
        is_error: bool,
    },
    /// Follows the message that it was attached to, or the last result of the turn whose call gave it.
    Image(Box<Image>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AssistantEntry {
    pub text: String,
    pub reasoning: Option<String>,
    pub calls: Vec<EntryCall>,
    pub provider_data: Option<ProviderData>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EntryCall {
    /// Never empty, and unique in its message.
    pub id: ToolCallId,
    pub name: String,
    /// Always an object: an empty one stands in for arguments that could not be read.
    pub arguments: Value,
}

impl Entry {
    /// Some providers refuse a history that holds a blank message.
    pub(crate) fn user(text: &str) -> Self {
        Self::User { text: if text.trim().is_empty() { crate::state::wording::BLANK } else { text }.into() }
    }

    /// Providers refuse a history that holds an empty message, a malformed name or unreadable arguments.
    pub(crate) fn reply(
        text: &str,
        reasoning: &Option<String>,
        requests: &[ToolRequest],
        provider_data: &Option<ProviderData>,
    ) -> Option<Self> {
        let calls = requests.iter().map(|request| EntryCall {
            id: request.tool_call_id.clone(),
            name: if crate::tools::is_valid_name(&request.name) { request.name.clone() } else { "invalid_name".into() },
            arguments: Some(&request.arguments).filter(|it| it.is_object()).map_or_else(|| json!({}), Value::clone),
        });
        (!text.is_empty() || !requests.is_empty()).then(|| {
            let (reasoning, provider_data) = (reasoning.clone(), provider_data.clone());
            Self::Assistant(Box::new(AssistantEntry {
                text: text.into(),
                reasoning,
                calls: calls.collect(),
                provider_data,
            }))
        })
    }

    /// Whether it is an image, or the line that has taken the place of an old one.
    pub fn is_or_was_image(&self) -> bool {
        match self {
            Self::Image(_) => true,
            Self::User { text } => text == crate::notices::IMAGE_AGED,
            Self::Assistant(_) | Self::ToolResult { .. } => false,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        let call_bytes = |call: &EntryCall| call.name.len() + call.arguments.to_string().len();
        match self {
            Self::User { text } | Self::ToolResult { text, .. } => text.len(),
            Self::Image(_) => IMAGE_BYTES,
            Self::Assistant(reply) => reply.text.len() + reply.calls.iter().map(call_bytes).sum::<usize>(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModelRequest<'a> {
    /// The endpoint chooses, if absent.
    pub model: Option<&'a str>,
    pub reasoning_effort: Option<&'a str>,
    pub system: String,
    pub tools: Vec<&'a ToolSpec>,
    pub history: &'a [Entry],
    pub stream: bool,
    /// What the final reply must fit.
    pub output: Option<&'a OutputSchema>,
    /// Whether the model can see images, if the session says.
    pub vision: Option<bool>,
}

/// What a model call reports. It ends with one `Finished`, `Failed` or `ProviderLost`.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelEvent {
    Text(String),
    Reasoning(String),
    /// The next piece of a call's arguments. The reply will have the call under this id.
    Arguments(Box<ReplyCall>),
    /// The attempt failed and another follows. What it streamed is void.
    Retrying {
        reason: String,
    },
    /// Something that the user should know, though the call goes on.
    Warning(String),
    /// A request was billed, though the call has no use for its reply. Only `model` and `usage` are set.
    Discarded(Box<ModelReply>),
    Finished(Box<ModelReply>),
    Failed(ModelFailure),
    /// The client that gives the provider's tokens has gone. The call is to be made again once there is a provider.
    ProviderLost,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelReply {
    pub model: String,
    pub text: String,
    pub reasoning: Option<String>,
    pub calls: Vec<ReplyCall>,
    pub provider_data: Option<ProviderData>,
    pub usage: Option<Usage>,
    pub finish_reason: Option<String>,
    /// The reply stops before its end: it met the output limit, or its provider paused it.
    pub is_cut_off: bool,
    /// The model's context window in tokens, if the endpoint or its configuration says.
    pub context_window: Option<u64>,
}

/// A call just as the provider gave it: its id may be empty or repeat, and its arguments may be any text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReplyCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelFailure {
    pub code: ErrorCode,
    /// Names the cause and the cure, and holds no secret.
    pub message: String,
    pub status: Option<u16>,
    /// The failure is a rate limit or an overload, so the same request may pass later, or with another model.
    pub is_busy: bool,
    /// Present if the provider is busy and its `maxRetries` allows another try, which leaves the waiting to the session.
    /// It is the wait that the provider asked for, up to a day, or zero if it asked for none.
    pub retry_in: Option<Duration>,
    /// How many tries this request has had in all. A caller that makes the call again passes this on to it.
    pub tries: u32,
}

impl ModelFailure {
    /// A failure that has no HTTP status, and that waiting would not cure.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), status: None, is_busy: false, retry_in: None, tries: 0 }
    }
}
