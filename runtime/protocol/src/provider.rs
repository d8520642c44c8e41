use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{SessionId, apply};

/// A credential. It crosses the wire from client to runtime, and appears nowhere else.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(inline)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(secret: String) -> Self {
        Self(secret)
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("[redacted]")
    }
}

/// HTTP headers, any of which may be a credential.
pub type Headers = BTreeMap<String, Secret>;

/// A session's own model endpoint. It is held in memory and never stored.
#[apply(object)]
#[derive(Default)]
pub struct ProviderConfig {
    /// `openai` (the default), `azure`, `anthropic` or `scripted`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// What precedes `/chat/completions` or `/responses`. For `azure` and `anthropic`, the host. For `scripted`,
    /// the path of a script file.
    pub base_url: Option<String>,
    pub api_key: Option<Secret>,
    /// Used in place of `apiKey` when both are given.
    pub bearer_token: Option<Secret>,
    /// This client answers `providerToken.getToken` before each request. Its token replaces `apiKey` and `bearerToken`.
    pub has_bearer_token_provider: Option<bool>,
    pub headers: Option<Headers>,
    /// For `openai` and `azure`: `completions` or `responses`. The default is `responses` on OpenAI's own host.
    pub wire_api: Option<String>,
    pub azure: Option<AzureOptions>,
    /// The model for a session that names none. Beside `wireModel`, it says which well-known model that is.
    pub model_id: Option<String>,
    /// The name sent to the endpoint, where it differs from the session's.
    pub wire_model: Option<String>,
    /// The product that serves the model, such as `ollama`.
    pub model_provider: Option<String>,
    /// A prompt estimated to be longer is not sent.
    pub max_prompt_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// Further top-level fields for every request, such as `temperature`.
    pub extra_body: Option<Map<String, Value>>,
    /// A PEM file of authorities to trust besides the system's.
    pub ca_file: Option<String>,
    pub max_retries: Option<u32>,
    pub timeouts: Option<Timeouts>,
    pub compat: Option<Compat>,
    /// For `scripted`: the replies.
    pub script: Option<Vec<ScriptedReply>>,
    /// For `scripted`: a file to which each request is appended as a line of JSON.
    pub record: Option<String>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl ProviderConfig {
    pub fn scripted(script: Vec<ScriptedReply>) -> Self {
        Self { kind: Some("scripted".into()), script: Some(script), ..Self::default() }
    }
}

/// What the runtime asks a client for before a request to a provider with `hasBearerTokenProvider`.
#[apply(object)]
pub struct ProviderTokenParams {
    pub session_id: SessionId,
    /// The name of one of the session's `providers`, or `default` for its `provider`.
    pub provider_name: String,
}

#[apply(object)]
pub struct ProviderToken {
    /// It has no `Bearer ` before it.
    pub token: Secret,
}

#[apply(object)]
#[derive(Default)]
#[serde(deny_unknown_fields)]
pub struct AzureOptions {
    /// Azure's `v1` API is used if absent.
    pub api_version: Option<String>,
}

/// One of a session's `providers`. It is held in memory and never stored.
#[apply(object)]
#[derive(Default)]
pub struct NamedProvider {
    /// It has no slash.
    pub name: String,
    #[serde(flatten)]
    pub config: ProviderConfig,
}

/// One of a session's `models`. A session or an agent selects it as `provider/id`.
#[apply(object)]
#[derive(Default)]
pub struct NamedModel {
    pub id: String,
    /// The name of one of the session's `providers`.
    pub provider: String,
    /// The name sent to the endpoint, where it differs from `id`.
    pub wire_model: Option<String>,
    /// The well-known model that this one is. It sets the defaults that follow from a name, and is not sent.
    pub model_id: Option<String>,
    /// A name to show.
    pub name: Option<String>,
    pub max_prompt_tokens: Option<u64>,
    pub max_context_window_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// `supports.vision`, and the three limits under `limits`.
    pub capabilities: Option<Value>,
}

/// How long a model call waits for its endpoint.
#[apply(object)]
#[derive(Copy, Default)]
#[serde(deny_unknown_fields)]
pub struct Timeouts {
    /// For the next byte of a streamed reply.
    pub silence_ms: Option<u64>,
    /// For the next piece of the reply, whatever keep-alives arrive. A reply that is not streamed is one piece.
    pub progress_ms: Option<u64>,
    /// For the body that follows an error status.
    pub error_body_ms: Option<u64>,
    /// The longest wait before a retry, whatever `Retry-After` asks.
    pub retry_wait_ms: Option<u64>,
}

/// Switches for the points on which endpoints disagree. The endpoint's host and the model's name set the defaults.
#[apply(object)]
#[derive(Copy, Default)]
#[serde(deny_unknown_fields)]
pub struct Compat {
    /// Send the output limit as `max_completion_tokens`, not `max_tokens`.
    pub max_completion_tokens: Option<bool>,
    /// Ask for usage in streamed replies, with `stream_options`.
    pub stream_usage: Option<bool>,
    /// Send the reasoning of a turn that called tools back to the model that wrote it.
    pub return_reasoning: Option<bool>,
    /// Send call ids as nine letters and digits.
    pub short_call_ids: Option<bool>,
    /// Join adjacent user messages into one.
    pub merge_user_messages: Option<bool>,
    /// Put a short assistant message between a tool result and a user message.
    pub bridge_tool_results: Option<bool>,
    /// Responses: ask for encrypted reasoning, and send it back.
    pub encrypted_reasoning: Option<bool>,
    /// Mark the prompt for caching, as Claude needs.
    pub cache_markers: Option<bool>,
    /// Anthropic: send the reasoning effort as a budget of tokens, not as adaptive thinking.
    pub thinking_budget: Option<bool>,
    /// Send the schema of a structured reply in the API's own field, as well as in the prompt.
    pub structured_output: Option<bool>,
    /// Send that field in a request that has tools, too.
    pub schema_with_tools: Option<bool>,
    /// A request with more tools is not sent.
    pub max_tools: Option<usize>,
}

/// One reply of the scripted provider. Replies without `when` are given in order.
#[apply(object)]
#[derive(Default)]
#[serde(deny_unknown_fields)]
pub struct ScriptedReply {
    /// Give this reply, out of order, whenever the last message or tool result contains this text.
    pub when: Option<String>,
    pub text: Option<String>,
    pub reasoning: Option<String>,
    pub tool_calls: Option<Vec<ScriptedCall>>,
    /// Fail, after streaming any text.
    pub error: Option<ScriptedError>,
    /// Never finish, after streaming any text.
    pub hang: Option<bool>,
    /// What the reply reports as used. Its input and output tokens are estimated if this is absent.
    pub usage: Option<Usage>,
}

#[apply(object)]
#[derive(Default)]
#[serde(deny_unknown_fields)]
pub struct ScriptedCall {
    pub name: String,
    /// An empty object if absent. A string is passed on as the arguments' JSON text, valid or not.
    pub arguments: Option<Value>,
    /// The `toolCallId`. One is made from the call's place in the conversation if absent.
    pub id: Option<String>,
}

#[apply(object)]
#[derive(Default)]
#[serde(deny_unknown_fields)]
pub struct ScriptedError {
    pub message: String,
    /// The HTTP status to imitate, which decides the error's code. 500 if absent.
    pub status: Option<u16>,
    /// The wait to ask for, as a `Retry-After` header would.
    pub retry_after_ms: Option<u64>,
}

#[apply(object)]
pub struct ModelList {
    pub models: Vec<ModelInfo>,
}

#[apply(object)]
pub struct ModelInfo {
    pub id: String,
    pub name: String,
    pub capabilities: Value,
}

/// Token counts as the provider reported them. An absent count is not zero.
#[apply(object)]
#[derive(Copy, Default)]
pub struct Usage {
    /// The whole prompt. On every API, this includes the tokens that were read from the cache or written to it.
    pub input_tokens: Option<u64>,
    /// All that the model wrote. On every API, this includes its reasoning.
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    /// The cost in US dollars, if the provider states it.
    #[serde(default, deserialize_with = "crate::json::fraction")]
    pub cost_usd: Option<f64>,
}

impl std::ops::AddAssign for Usage {
    /// A count stays absent only if it is absent on both sides.
    fn add_assign(&mut self, more: Self) {
        let sum = |known: Option<u64>, more: Option<u64>| known.into_iter().chain(more).reduce(u64::saturating_add);
        *self = Self {
            input_tokens: sum(self.input_tokens, more.input_tokens),
            output_tokens: sum(self.output_tokens, more.output_tokens),
            cache_read_tokens: sum(self.cache_read_tokens, more.cache_read_tokens),
            cache_write_tokens: sum(self.cache_write_tokens, more.cache_write_tokens),
            reasoning_tokens: sum(self.reasoning_tokens, more.reasoning_tokens),
            cost_usd: self.cost_usd.into_iter().chain(more.cost_usd).reduce(|known, more| known + more),
        };
    }
}

/// What a provider needs to see again with its own message, such as signed reasoning.
#[apply(object)]
pub struct ProviderData {
    /// Identifies the endpoint and model. The data goes back to no other.
    pub origin: String,
    pub data: Value,
}
