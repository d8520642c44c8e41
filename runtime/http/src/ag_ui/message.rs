//! A message of an AG-UI conversation, as clients send it and as snapshots hold it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tenuto_protocol::events::ToolStart;
use tenuto_protocol::{
    Attachment, CallId, Error, ErrorCode, OpenRequest, RequestKind, Result, ResultType, ToolResult, json,
};

/// The id of a message that no page wrote starts with this, so that it never passes for a page's own when it comes back.
pub const FOREIGN_PREFIX: &str = "tenuto:";

/// Most of a request's messages are old ones that are only passed back, so their parts stay as JSON text.
#[serde_with::skip_serializing_none]
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatMessage {
    pub id: String,
    pub role: Role,
    content: Option<Box<RawValue>>,
    tool_calls: Option<Vec<Box<RawValue>>>,
    pub tool_call_id: Option<CallId>,
    error: Option<String>,
    name: Option<String>,
    activity_type: Option<String>,
    metadata: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Developer,
    System,
    Assistant,
    User,
    Tool,
    Activity,
    Reasoning,
}

/// A call as the client sees it. Its id is the `callId`, since a provider's own ids repeat.
pub struct ShownCall<'a> {
    pub id: &'a CallId,
    pub name: &'a str,
    pub arguments: &'a Value,
}

/// What a user's message or a tool's result holds.
#[derive(Default)]
pub struct Content {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
struct NamedCall {
    id: CallId,
}

#[derive(Deserialize)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    source: Option<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    #[serde(rename = "type")]
    kind: String,
    value: String,
    mime_type: Option<String>,
}

impl<'a> ShownCall<'a> {
    pub fn started_by(start: &'a ToolStart) -> Self {
        Self { id: &start.call_id, name: &start.tool_name, arguments: &start.arguments }
    }

    pub fn awaiting(request: &'a OpenRequest) -> Self {
        Self { id: &request.call_id, name: &request.tool_name, arguments: &request.arguments }
    }

    /// The id of its message, if it is in no reply that is shown.
    pub fn own_message_id(&self) -> String {
        format!("{}:call", self.id)
    }

    /// A model's arguments that were not JSON are stored as a string, and shown as it wrote them.
    pub fn arguments_text(&self) -> String {
        self.arguments.as_str().map_or_else(|| self.arguments.to_string(), String::from)
    }
}

impl ChatMessage {
    pub fn new(id: String, role: Role, text: &str) -> Self {
        Self {
            id,
            role,
            content: Some(json::encode(&text)),
            tool_calls: None,
            tool_call_id: None,
            error: None,
            name: None,
            activity_type: None,
            metadata: None,
        }
    }

    pub fn reply(id: String, text: &str, calls: &[ShownCall]) -> Self {
        let mut message = Self::new(id, Role::Assistant, text);
        for call in calls {
            let function = json!({ "name": call.name, "arguments": call.arguments_text() });
            let call = json!({ "id": call.id, "type": "function", "function": function });
            message.tool_calls.get_or_insert_default().push(json::encode(&call));
        }
        message
    }

    pub fn result(id: String, call: CallId, text: &str, error: Option<ErrorCode>) -> Self {
        Self { tool_call_id: Some(call), error: error.map(|code| code.to_string()), ..Self::new(id, Role::Tool, text) }
    }

    pub fn is_instruction(&self) -> bool {
        matches!(self.role, Role::System | Role::Developer) && !self.is_foreign()
    }

    pub fn is_foreign(&self) -> bool {
        self.id.starts_with(FOREIGN_PREFIX)
    }

    pub fn call_count(&self) -> usize {
        self.tool_calls.as_ref().map_or(0, Vec::len)
    }

    pub fn has_call(&self, id: &CallId) -> bool {
        self.tool_calls.iter().flatten().any(|call| id_of(call).as_ref() == Some(id))
    }

    pub fn set_arguments(&mut self, id: &CallId, arguments: &Value) {
        for call in self.tool_calls.iter_mut().flatten().filter(|call| id_of(call).as_ref() == Some(id)) {
            let mut edited: Value = serde_json::from_str(call.get()).unwrap_or_default();
            if let Some(text) = edited.pointer_mut("/function/arguments") {
                *text = arguments.to_string().into();
                *call = json::encode(&edited);
            }
        }
    }

    /// The size of its content and its calls, as JSON.
    pub fn bytes(&self) -> usize {
        self.content.iter().chain(self.tool_calls.iter().flatten()).map(|json| json.get().len()).sum()
    }

    /// Its text alone, whatever else it holds.
    pub fn text(&self) -> String {
        let texts: Vec<String> = self.parts().unwrap_or_default().into_iter().filter_map(|part| part.text).collect();
        texts.join("\n\n")
    }

    pub fn content(&self) -> Result<Content> {
        let mut texts = Vec::new();
        let mut attachments = Vec::new();
        for part in self.parts()? {
            match (part.kind.as_str(), part.text, part.source) {
                ("text", Some(text), _) => texts.push(text),
                ("image" | "document", _, Some(source)) if source.kind == "data" => {
                    let mime_type = source.mime_type.unwrap_or_default();
                    let display_name = Some(format!("the user's {}", part.kind));
                    attachments.push(Attachment::Blob { data: source.value, mime_type, display_name });
                }
                ("image" | "document", _, Some(_)) => {
                    return Err(
                        self.fault("names a file that Tenuto will not fetch. Send it with a `source` of type `data`")
                    );
                }
                _ => return Err(self.fault("has a part that Tenuto cannot read. Send text, images and documents")),
            }
        }
        Ok(Content { text: texts.join("\n\n"), attachments })
    }

    /// What a tool's message tells the model.
    pub fn tool_result(&self) -> Result<ToolResult> {
        let Content { text, attachments } = self.content()?;
        let mut result = ToolResult { text_result_for_llm: text, ..ToolResult::default() };
        if !attachments.is_empty() {
            result.binary_results_for_llm = Some(attachments.iter().map(|blob| json!(blob)).collect());
        }
        if let Some(error) = &self.error {
            result.result_type = Some(ResultType::Failure);
            result.text_result_for_llm = format!("{error}\n\n{}", result.text_result_for_llm).trim_end().into();
        }
        Ok(result)
    }

    pub fn fault(&self, fault: &str) -> Error {
        Error::invalid_params(format!("The message `{:.100}` {fault}.", self.id))
    }

    fn parts(&self) -> Result<Vec<Part>> {
        let Some(content) = &self.content else { return Ok(Vec::new()) };
        if let Ok(text) = serde_json::from_str(content.get()) {
            return Ok(vec![Part { kind: "text".into(), text: Some(text), source: None }]);
        }
        serde_json::from_str(content.get())
            .map_err(|_| self.fault("has no usable `content`. Give text, or a list of parts"))
    }
}

fn id_of(call: &RawValue) -> Option<CallId> {
    serde_json::from_str(call.get()).ok().map(|NamedCall { id }| id)
}

/// The calls that these requests are about, and that none of the messages has. It reads no further back than it must.
pub fn missing_calls<'a>(requests: &'a [OpenRequest], messages: &[ChatMessage]) -> HashSet<&'a CallId> {
    let about_calls = requests.iter().filter(|request| request.kind != RequestKind::Form);
    let mut missing: HashSet<&CallId> = about_calls.map(|request| &request.call_id).collect();
    for call in messages.iter().rev().flat_map(|message| message.tool_calls.iter().flatten()) {
        if missing.is_empty() {
            break;
        }
        if let Some(id) = id_of(call) {
            missing.remove(&id);
        }
    }
    missing
}
