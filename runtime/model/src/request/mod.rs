//! Building a request, in whatever API. It holds nothing that was not asked for, as some refuse unknown fields.

mod body;
mod history;
pub(crate) mod json;
mod mend;
pub(crate) mod names;
mod profile;
mod tools;

use bytes::Bytes;
use serde_json::{Map, Value, json};
use tenuto_engine::{Entry, ModelRequest};
use tenuto_protocol::{Compat, Error, ErrorCode, OutputSchema, ProviderConfig, Result};

pub(crate) use body::{Body, Cutoffs, Extra};
pub(crate) use history::{History, Item, PDF_NAME, Role, data_url, latest_turn};
pub(crate) use profile::{Profile, Vendor};
pub(crate) use tools::Tool;

use crate::api::Api;
use crate::bad_option;
use crate::traits::Traits;
use history::Style;
use json::{stated, write_field};

/// How one endpoint wants its requests.
pub(crate) struct Format {
    pub api: &'static dyn Api,
    pub max_prompt_tokens: Option<u64>,
    max_output_tokens: Option<u64>,
    extra_body: Map<String, Value>,
    compat: Compat,
    vendor: Vendor,
    /// The well-known model that stands behind the name that is sent, such as a deployment's.
    known_as: Option<String>,
    /// A digest of the base URL, which is not to be stored itself.
    identity: u64,
}

/// A request, with all that decides its options.
pub(crate) struct Prompt<'a> {
    pub request: &'a ModelRequest<'a>,
    /// The name from which the model's habits are guessed.
    pub model: &'a str,
    pub traits: Traits,
    pub style: &'a Style,
    pub max_output_tokens: Option<u64>,
    /// The request's own, if the endpoint can be held to it.
    pub output: Option<&'a OutputSchema>,
}

/// Ends an object that Anthropic is to cache the prompt up to.
pub(crate) const CACHE_MARKER: &[u8] = br#","cache_control":{"type":"ephemeral"}"#;

const RESERVED_FIELDS: [&str; 3] = ["model", "stream", "tools"];
pub(crate) const BYTES_PER_TOKEN: usize = 4;
const TOKENS_IN_AN_IMAGE: usize = 1_600;

impl Format {
    pub fn new(config: &ProviderConfig, api: &'static dyn Api, url: &str) -> Result<Self> {
        let (extra_body, facts) = (config.extra_body.clone().unwrap_or_default(), api.facts());
        let mut reserved = RESERVED_FIELDS.iter().chain([&facts.history_field]).chain(facts.reserved);
        if let Some(field) = reserved.find(|field| extra_body.contains_key(**field)) {
            return Err(bad_option("extraBody", format!("cannot set `{field}`, which Tenuto manages. Leave it out.")));
        }
        let compat = config.compat.unwrap_or_default();
        profile::check_switches(compat, facts)?;
        let positive = |option, limit| match limit {
            Some(0) => Err(bad_option(option, "must be at least 1. Leave it out for no limit.")),
            limit => Ok(limit),
        };
        Ok(Self {
            api,
            max_prompt_tokens: positive("maxPromptTokens", config.max_prompt_tokens)?,
            max_output_tokens: positive("maxOutputTokens", config.max_output_tokens)?,
            extra_body,
            compat,
            vendor: Vendor::of(config),
            known_as: config.model_id.clone().filter(|name| !name.is_empty() && config.wire_model.is_some()),
            identity: names::digest(url),
        })
    }

    /// The tag on provider data that may be sent back to `model` here.
    pub fn origin(&self, model: &str) -> String {
        format!("{}:{:016x}:{model}", self.api.facts().tag, self.identity)
    }

    pub fn known_name<'a>(&'a self, model: &'a str) -> &'a str {
        self.known_as.as_deref().unwrap_or(model)
    }

    /// Whether a streamed reply would come without its usage.
    pub fn streams_lack_usage(&self) -> bool {
        self.compat.stream_usage == Some(false)
    }

    pub fn encode(
        &self,
        request: &ModelRequest<'_>,
        model: &str,
        traits: Traits,
        mut cutoffs: Cutoffs,
        history: &mut History,
        warnings: &mut Vec<String>,
    ) -> Result<Body> {
        let profile = Profile::new(self.compat, self.api.facts(), self.vendor, self.known_name(model), traits);
        if request.vision == Some(false) {
            cutoffs.images = usize::MAX;
        }
        history.update(self.api, request.history, Style { origin: self.origin(model), profile, cutoffs });

        let mut tail = vec![b']'];
        let has_tools = self.write_tools(&mut tail, request, profile, warnings)?;
        let output = request.output.filter(|output| {
            profile.structured_output
                && (profile.schema_with_tools || !has_tools)
                && (!profile.object_schemas_only || output.schema["type"] == "object")
        });
        let (style, max_output_tokens) = (&history.style, self.max_output_tokens);
        let mut options = self.extra_body.clone();
        let prompt = Prompt { request, model: self.known_name(model), traits, style, max_output_tokens, output };
        json::overlay(&mut options, self.api.options(&prompt, warnings)?);
        options.extend(stated([("stream", request.stream.into()), ("model", model.into())]));
        for (name, value) in options {
            write_field(&mut tail, &name, &value);
        }
        tail.push(b'}');

        let mut head = vec![b'{'];
        self.api.open_prompt(&mut head, &request.system, profile);
        let mut pieces = history.after(head);
        pieces.push(tail.into());

        let text_bytes = pieces.iter().map(Bytes::len).sum::<usize>().saturating_sub(history.opaque_bytes);
        let tokens = (text_bytes / BYTES_PER_TOKEN + history.images * TOKENS_IN_AN_IMAGE) as u64;
        if let Some(most) = self.max_prompt_tokens.filter(|most| tokens > *most) {
            let message = format!(
                "The prompt is about {tokens} tokens, and the provider's maxPromptTokens is {most}. Start a new \
                 session, or raise the limit."
            );
            return Err(Error::new(ErrorCode::ModelContextOverflow, message));
        }
        let latest = &request.history[latest_turn(request.history)..];
        let latest_images = latest.iter().filter(|it| matches!(it, Entry::Image(_))).count();
        Ok(Body { pieces, tokens, latest_images, has_schema: output.is_some() })
    }

    /// Returns whether there are any. Some servers refuse an empty list.
    fn write_tools(
        &self,
        json: &mut Vec<u8>,
        request: &ModelRequest<'_>,
        profile: Profile,
        warnings: &mut Vec<String>,
    ) -> Result<bool> {
        let tools: Vec<Tool<'_>> = request.tools.iter().filter_map(|spec| Tool::new(spec, warnings)).collect();
        if let Some(most) = profile.max_tools.filter(|most| tools.len() > *most) {
            let message = format!(
                "The session has {} tools, and this endpoint takes at most {most}. Narrow them with availableTools \
                 or excludedTools, or raise the provider's compat.maxTools.",
                tools.len()
            );
            return Err(Error::new(ErrorCode::ModelRejected, message));
        }
        for (at, tool) in tools.iter().enumerate() {
            json.extend_from_slice(if at == 0 { br#","tools":["# } else { b"}," });
            self.api.open_tool(json, tool);
        }
        if !tools.is_empty() {
            json.extend_from_slice(if profile.cache_markers { CACHE_MARKER } else { b"" });
            json.extend_from_slice(b"}]");
        }
        Ok(!tools.is_empty())
    }
}

impl Prompt<'_> {
    /// The field with which OpenRouter is asked to cache the prompt, or null.
    pub fn cache_control(&self) -> Value {
        if self.style.profile.cache_field { json!({ "type": "ephemeral" }) } else { Value::Null }
    }

    /// The output's schema as both of OpenAI's APIs take it.
    pub fn named_schema(&self) -> Option<Map<String, Value>> {
        let output = self.output?;
        let name = names::tool_name(output.name.as_deref().unwrap_or("response"));
        Some(stated([("name", json!(name)), ("strict", json!(output.strict)), ("schema", output.schema.clone())]))
    }
}
