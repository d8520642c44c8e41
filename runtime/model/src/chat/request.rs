use bytes::Bytes;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tenuto_engine::ModelRequest;
use tenuto_protocol::{Compat, Error, ErrorCode, ProviderConfig, Result};

use super::profile::Profile;
use super::tools::Tool;
use super::{Messages, names};
use crate::bad_option;

/// How one endpoint wants its requests. They hold nothing that was not asked for, as some refuse unknown fields.
pub(crate) struct Format {
    pub(super) max_prompt_tokens: Option<u64>,
    max_output_tokens: Option<u64>,
    extra_body: Map<String, Value>,
    compat: Compat,
    host: String,
    /// A digest of the base URL, which is not to be stored itself.
    identity: u64,
}

/// A request that lacks only its model's name, which may take a look at the endpoint's list.
#[derive(Default)]
pub(crate) struct Body(Vec<u8>);

const RESERVED_FIELDS: [&str; 5] = ["messages", "model", "n", "stream", "tools"];

impl Format {
    pub fn new(config: &ProviderConfig, url: &str, host: &str) -> Result<Self> {
        let extra_body = config.extra_body.clone().unwrap_or_default();
        if let Some(field) = RESERVED_FIELDS.iter().find(|field| extra_body.contains_key(**field)) {
            return Err(bad_option("extraBody", format!("cannot set `{field}`, which Tenuto manages. Leave it out.")));
        }
        let positive = |option, limit| match limit {
            Some(0) => Err(bad_option(option, "must be at least 1. Leave it out for no limit.")),
            limit => Ok(limit),
        };
        Ok(Self {
            max_prompt_tokens: positive("maxPromptTokens", config.max_prompt_tokens)?,
            max_output_tokens: positive("maxOutputTokens", config.max_output_tokens)?,
            extra_body,
            compat: config.compat.unwrap_or_default(),
            host: host.into(),
            identity: names::digest(url),
        })
    }

    /// The tag on provider data that may be sent back to `model` here.
    pub(super) fn origin(&self, model: Option<&str>) -> String {
        format!("chat:{:016x}:{}", self.identity, model.unwrap_or_default())
    }

    pub fn encode(&self, request: &ModelRequest<'_>, cache: &mut Messages, warnings: &mut Vec<String>) -> Result<Body> {
        let profile = Profile::new(self.compat, &self.host, request.model);
        let tools: Vec<Tool<'_>> = request.tools.iter().filter_map(|spec| Tool::new(spec, warnings)).collect();
        if let Some(most) = profile.max_tools.filter(|most| tools.len() > *most) {
            let message = format!(
                "The session has {} tools, and this endpoint takes at most {most}. Narrow them with availableTools \
                 or excludedTools, or raise the provider's compat.maxTools.",
                tools.len()
            );
            return Err(Error::new(ErrorCode::ModelRejected, message));
        }

        let mut tail = b"]".to_vec();
        if !tools.is_empty() {
            write_field(&mut tail, "tools", &tools);
        }
        for (name, value) in self.options(request, profile) {
            write_field(&mut tail, &name, &value);
        }
        let messages = cache.update(request.history, self.origin(request.model), profile);
        // The slack is for the system message's escapes and the model's name, so that the history is copied once.
        let mut body = Vec::with_capacity(2 * request.system.len() + messages.len() + tail.len() + 256);
        body.extend_from_slice(br#"{"messages":["#);
        if request.system.is_empty() {
            body.extend_from_slice(messages.strip_prefix(b",").unwrap_or(messages));
        } else {
            body.extend_from_slice(br#"{"role":"system""#);
            write_field(&mut body, "content", &request.system);
            body.push(b'}');
            body.extend_from_slice(messages);
        }
        body.extend_from_slice(&tail);

        let tokens = estimate_tokens(&body);
        if let Some(most) = self.max_prompt_tokens.filter(|most| tokens > *most) {
            let message = format!(
                "The prompt is about {tokens} tokens, and the provider's maxPromptTokens is {most}. Start a new \
                 session, or raise the limit."
            );
            return Err(Error::new(ErrorCode::ModelContextOverflow, message));
        }
        Ok(Body(body))
    }

    fn options(&self, request: &ModelRequest<'_>, profile: Profile) -> Map<String, Value> {
        let limit_name = if profile.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        let options = [
            ("stream", Some(request.stream.into())),
            ("stream_options", (request.stream && profile.stream_usage).then(|| json!({ "include_usage": true }))),
            ("reasoning_effort", request.reasoning_effort.map(Value::from)),
            (limit_name, self.max_output_tokens.map(Value::from)),
        ];
        let mut all = self.extra_body.clone();
        all.extend(options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
        all
    }
}

impl Body {
    pub fn seal(mut self, model: &str) -> Bytes {
        write_field(&mut self.0, "model", model);
        self.0.push(b'}');
        self.0.into()
    }
}

pub(super) fn estimate_tokens(body: &[u8]) -> u64 {
    body.len() as u64 / 4
}

pub(super) fn write(json: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(json, value).expect("a vector takes any bytes, and every key is a string");
}

/// Writes a field that is not its object's first.
pub(super) fn write_field(json: &mut Vec<u8>, name: &str, value: &(impl Serialize + ?Sized)) {
    json.push(b',');
    write(json, name);
    json.push(b':');
    write(json, value);
}
