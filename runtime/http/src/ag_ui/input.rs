//! AG-UI's `RunAgentInput`. Fields that Tenuto has no use for are skipped, as the protocol asks.

use serde::Deserialize;
use serde_json::Value;
use tenuto_protocol::{Error, ErrorCode, RequestId, Result, SessionId, ToolSpec};

use super::message::ChatMessage;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunInput {
    pub thread_id: SessionId,
    pub run_id: String,
    pub messages: Vec<ChatMessage>,
    protocol_version: Option<String>,
    tools: Option<Vec<PageTool>>,
    context: Option<Vec<Context>>,
    resume: Option<Vec<Resume>>,
    #[serde(default)]
    forwarded_props: Value,
}

#[derive(Deserialize)]
struct PageTool {
    name: String,
    description: Option<String>,
    parameters: Option<Value>,
}

#[derive(Deserialize)]
struct Context {
    description: String,
    value: String,
}

/// The answer to one interrupt.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resume {
    pub interrupt_id: RequestId,
    pub status: ResumeStatus,
    #[serde(default)]
    pub payload: Value,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum ResumeStatus {
    Resolved,
    Cancelled,
}

impl RunInput {
    pub fn parse(body: &[u8]) -> Result<Self> {
        let text = crate::input::json_text(body)?;
        let text = str::from_utf8(&text).map_err(crate::input::not_json)?;
        let input: Self = tenuto_server::parse_params(super::PATH, text.trim_start(), "AG-UI's `RunAgentInput`")?;
        if input.protocol_version.as_ref().is_some_and(|version| !matches!(version.split('.').next(), Some("0" | "1")))
        {
            return Err(Error::new(ErrorCode::Unsupported, "Tenuto speaks AG-UI 1.0. Use a client of that version."));
        }
        Ok(input)
    }

    pub fn resume(&self) -> &[Resume] {
        self.resume.as_deref().unwrap_or_default()
    }

    /// A page runs its tools itself, and so needs nobody's approval for them.
    pub fn tools(&self) -> Vec<ToolSpec> {
        let spec = |tool: &PageTool| ToolSpec {
            name: tool.name.clone(),
            description: tool.description.clone(),
            // AG-UI lets an empty schema stand for no arguments, and providers refuse one.
            parameters: tool.parameters.clone().filter(|schema| *schema != serde_json::json!({})),
            skip_permission: Some(true),
            ..ToolSpec::default()
        };
        self.tools.iter().flatten().map(spec).collect()
    }

    /// What the page says of its surroundings, as one paragraph for each entry.
    pub fn context(&self) -> impl Iterator<Item = String> {
        self.context.iter().flatten().map(|entry| format!("{}:\n{}", entry.description, entry.value))
    }

    /// One of the options for a new thread that `forwardedProps` may have.
    pub fn forwarded(&self, name: &str) -> Result<Option<String>> {
        match &self.forwarded_props[name] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.clone())),
            _ => Err(Error::invalid_params(format!("`forwardedProps.{name}` is not a string. Give a name."))),
        }
    }
}
