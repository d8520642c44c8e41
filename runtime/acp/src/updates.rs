//! A session's events as `session/update` notifications.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Value, json};
use tenuto_protocol::events::{AssistantMessage, PartialOutput, ToolComplete, ToolStart, UserMessage};
use tenuto_protocol::{
    CallId, EXIT_PLAN_MODE, Envelope, ErrorCode, Image, JobStarted, MessageId, OpenRequest, Payload, Todo, TodoStatus,
    escape,
};
use tenuto_server::ShownReply;

use crate::calls::{self, Call};
use crate::editor::{Editor, chunk};

/// Each update replaces a call's content, so only the end of a running command's output is sent.
const RUNNING_OUTPUT_BYTES: usize = 8 * 1024;

pub struct Updates {
    editor: Editor,
    directory: PathBuf,
    /// The editor shows its own prompts itself.
    own_messages: HashSet<MessageId>,
    reply: Option<ShownReply>,
    open_calls: HashMap<CallId, OpenCall>,
    /// A workspace that is read again repeats its warnings.
    workspace_warnings: HashSet<String>,
}

#[derive(Default)]
struct OpenCall {
    name: String,
    is_builtin: bool,
    /// Its content is a diff or a plan, which says more than its result will.
    keeps_content: bool,
    output: String,
}

impl Updates {
    pub fn new(editor: Editor, directory: PathBuf) -> Self {
        let (own_messages, open_calls, workspace_warnings) = Default::default();
        Self { editor, directory, own_messages, reply: None, open_calls, workspace_warnings }
    }

    pub fn note_own_message(&mut self, id: MessageId) {
        self.own_messages.insert(id);
    }

    /// For the events that make up the conversation, whether they are live or replayed.
    pub fn show(&mut self, payload: &Payload) {
        match payload {
            // A sub-agent's words reach the editor as the result of its call.
            _ if payload.agent_id().is_some() => {}
            Payload::UserMessage(message) if !self.own_messages.remove(&message.message_id) => self.show_sent(message),
            Payload::MessageDelta(delta) if !self.editor.peer.is_behind() => {
                self.add_text(&delta.message_id, delta.offset, &delta.delta_content);
            }
            Payload::ReasoningDelta(delta) => self.add_reasoning(&delta.reasoning_id, &delta.delta_content),
            Payload::MessageRetracted(void) if self.reply.as_ref().is_some_and(|it| it.id == void.message_id) => {
                self.retract_reply();
            }
            Payload::AssistantMessage(reply) => self.finish_reply(reply),
            Payload::ToolStart(start) => self.start_call(start),
            Payload::CallLaunched(launched) => self.set_running(&launched.call_id),
            Payload::ExternalToolRequested(request) => self.set_running(&request.call_id),
            Payload::SubagentStarted(started) => self.set_running(&started.call_id),
            Payload::PermissionCompleted(ruling) => {
                if let Some(arguments) = &ruling.edited_arguments {
                    self.edit_call(&ruling.call_id, arguments);
                }
            }
            Payload::PartialOutput(output) if !self.editor.peer.is_behind() => self.add_output(output),
            Payload::JobStarted(job) => self.show_job(job),
            Payload::ToolComplete(end) => self.end_call(end),
            Payload::TodosUpdated(list) => {
                self.editor
                    .update(acp::SessionUpdate::Plan(acp::Plan::new(list.todos.iter().map(plan_entry).collect())));
            }
            _ => {}
        }
    }

    /// For the events that matter only as they happen.
    pub fn announce(&mut self, payload: &Payload) {
        match payload {
            Payload::SessionWarning(warning) => {
                let is_new =
                    warning.warning_type != "workspace" || self.workspace_warnings.insert(warning.message.clone());
                if is_new {
                    self.editor.warn(&warning.message);
                }
            }
            Payload::RetryScheduled(retry) if retry.next.at.is_some() => {
                self.editor.warn(&format!("{} Tenuto will try again.", retry.error.message));
            }
            Payload::UsageInfo(context) => {
                let usage = acp::UsageUpdate::new(context.current_tokens, context.token_limit);
                self.editor.update(acp::SessionUpdate::UsageUpdate(usage));
            }
            Payload::TitleChanged(changed) => {
                let info = acp::SessionInfoUpdate::new().title(changed.title.clone());
                self.editor.update(acp::SessionUpdate::SessionInfoUpdate(info));
            }
            _ => {}
        }
    }

    /// The call that a permission request is about. After a resume, the editor is first told that there is one.
    pub fn call_to_approve(&mut self, request: &OpenRequest) -> acp::ToolCallUpdate {
        let known = self.open_calls.get(&request.call_id).map(|call| call.is_builtin);
        let looks_builtin = request.diff.is_some() || request.command.is_some() || request.tool_name == EXIT_PLAN_MODE;
        let is_builtin = known.unwrap_or(looks_builtin);
        let OpenRequest { call_id: id, tool_name: name, arguments, .. } = request;
        let call = Call { id, name, arguments, is_builtin, directory: &self.directory }.describe_for_approval(request);
        if known.is_none() {
            self.open_call(id, is_builtin, call.clone());
        }
        calls::as_update(call)
    }

    fn show_sent(&mut self, message: &UserMessage) {
        let id = message.message_id.as_str();
        if !message.is_from_person() {
            // It must not pass for the person's own words, nor for the model's.
            let call =
                acp::ToolCall::new(id.to_owned(), title_of_notice(message)).status(acp::ToolCallStatus::Completed);
            let content = vec![calls::text(calls::fenced("", &message.content))];
            return self.editor.update(acp::SessionUpdate::ToolCall(call.content(content)));
        }
        self.editor.update(acp::SessionUpdate::UserMessageChunk(chunk(id, &message.content)));
        for image in message.images.iter().filter(|image| !image.is_pdf()) {
            let chunk = acp::ContentChunk::new(image_block(image)).message_id(acp::MessageId::new(id));
            self.editor.update(acp::SessionUpdate::UserMessageChunk(chunk));
        }
    }

    fn reply_with(&mut self, id: &MessageId) -> &mut ShownReply {
        if self.reply.as_ref().is_some_and(|reply| reply.id != *id) {
            self.retract_reply();
        }
        self.reply.get_or_insert_with(|| ShownReply::new(id.clone()))
    }

    fn add_text(&mut self, id: &MessageId, offset: usize, piece: &str) {
        if let Some(text) = self.reply_with(id).take_text(offset, piece) {
            self.editor.say(id.as_str(), text);
        }
    }

    fn add_reasoning(&mut self, id: &MessageId, piece: &str) {
        self.reply_with(id).note_reasoning();
        self.editor.update(acp::SessionUpdate::AgentThoughtChunk(chunk(&format!("{id}:reasoning"), piece)));
    }

    /// ACP cannot take text back.
    fn retract_reply(&mut self) {
        if let Some(reply) = self.reply.take().filter(ShownReply::has_text) {
            self.editor.say(reply.id.as_str(), "\n\n(Tenuto: this reply broke off, and does not count.)\n\n");
        }
    }

    fn finish_reply(&mut self, reply: &AssistantMessage) {
        if !self.reply_with(&reply.message_id).has_reasoning()
            && let Some(reasoning) = &reply.reasoning_text
        {
            self.add_reasoning(&reply.message_id, reasoning);
        }
        self.add_text(&reply.message_id, 0, &reply.content);
        self.reply = None;
    }

    fn start_call(&mut self, start: &ToolStart) {
        let ToolStart { call_id: id, tool_name: name, arguments, builtin, .. } = start;
        let call = Call { id, name, arguments, is_builtin: *builtin, directory: &self.directory }.describe();
        self.open_call(id, *builtin, call);
    }

    fn open_call(&mut self, id: &CallId, is_builtin: bool, call: acp::ToolCall) {
        let keeps_content = matches!(call.kind, acp::ToolKind::Edit | acp::ToolKind::SwitchMode);
        let name = call.name.clone().unwrap_or_default();
        self.open_calls.insert(id.clone(), OpenCall { name, is_builtin, keeps_content, output: String::new() });
        self.editor.update(acp::SessionUpdate::ToolCall(call));
    }

    /// The title, the files and the diff all come from the arguments, so an approver's edit changes each.
    fn edit_call(&self, id: &CallId, arguments: &Value) {
        let Some(OpenCall { name, is_builtin, .. }) = self.open_calls.get(id) else { return };
        let call = Call { id, name, arguments, is_builtin: *is_builtin, directory: &self.directory }.describe();
        self.editor.update(acp::SessionUpdate::ToolCallUpdate(calls::as_update(call)));
    }

    fn set_running(&self, id: &CallId) {
        self.update_call(id, acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress));
    }

    /// The call stays open past its turn, and its title says why.
    fn show_job(&self, job: &JobStarted) {
        let JobStarted { job_id, call_id, description, .. } = job;
        let manner = if job.detached { "detached" } else { "in the background" };
        let title = format!("{} ({job_id}, {manner})", escape::brief(description, calls::TITLE_CHARS));
        let mut update = acp::ToolCallUpdate::new(call_id.to_string(), acp::ToolCallUpdateFields::new().title(title));
        update.meta = Some(meta(json!({ "jobId": job_id })));
        self.editor.update(acp::SessionUpdate::ToolCallUpdate(update));
    }

    fn add_output(&mut self, piece: &PartialOutput) {
        let Some(OpenCall { output, .. }) = self.open_calls.get_mut(&piece.call_id) else { return };
        output.push_str(&piece.partial_output);
        output.drain(..output.floor_char_boundary(output.len().saturating_sub(RUNNING_OUTPUT_BYTES)));
        let content = vec![calls::text(calls::fenced("", output))];
        self.update_call(&piece.call_id, acp::ToolCallUpdateFields::new().content(content));
    }

    fn end_call(&mut self, end: &ToolComplete) {
        let call = self.open_calls.remove(&end.call_id).unwrap_or_default();
        let mut error = end.error.as_ref().map(|fault| fault.code);
        if call.is_builtin && call.name == "bash" && has_failing_exit_code(end.text()) {
            error.get_or_insert(ErrorCode::Failure);
        }
        let status =
            if end.success && error.is_none() { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed };
        let mut fields = acp::ToolCallUpdateFields::new().status(status);
        if !(end.success && call.keeps_content) {
            let mut content = vec![calls::text(calls::fenced("", end.text()))];
            content.extend(
                end.images.iter().map(|image| acp::ToolCallContent::Content(acp::Content::new(image_block(image)))),
            );
            fields = fields.content(content);
        }
        let mut update = acp::ToolCallUpdate::new(end.call_id.to_string(), fields);
        // `failed` alone would not tell a call that never ran from one whose outcome is unknown.
        if let Some(code) = error {
            update.meta = Some(meta(json!({ "error": code })));
        }
        self.editor.update(acp::SessionUpdate::ToolCallUpdate(update));
    }

    fn update_call(&self, id: &CallId, fields: acp::ToolCallUpdateFields) {
        self.editor.update(acp::SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id.to_string(), fields)));
    }
}

/// The runtime puts this line after whatever the command printed.
fn has_failing_exit_code(result: &str) -> bool {
    let code = result.lines().next_back().and_then(|last| last.strip_prefix("[exit code "));
    code.is_some_and(|code| code != "0]")
}

fn meta(fields: Value) -> acp::Meta {
    acp::Meta::from_iter([("tenuto".into(), fields)])
}

fn title_of_notice(message: &UserMessage) -> String {
    match &message.mail {
        Some(Envelope { job_id: Some(job), .. }) => format!("Notice of {job}"),
        Some(Envelope { timer_id: Some(timer), .. }) => format!("Timer {timer}"),
        Some(Envelope { from: Some(seat), .. }) => format!("Mail from {seat}"),
        _ => "Notice".into(),
    }
}

fn image_block(image: &Image) -> acp::ContentBlock {
    acp::ContentBlock::Image(acp::ImageContent::new(&image.data, &image.mime_type))
}

fn plan_entry(todo: &Todo) -> acp::PlanEntry {
    let (title, status) = match todo.status {
        TodoStatus::Pending => (todo.title.clone(), acp::PlanEntryStatus::Pending),
        TodoStatus::Blocked => (format!("{} (blocked)", todo.title), acp::PlanEntryStatus::Pending),
        TodoStatus::InProgress => (todo.title.clone(), acp::PlanEntryStatus::InProgress),
        TodoStatus::Done => (todo.title.clone(), acp::PlanEntryStatus::Completed),
    };
    acp::PlanEntry::new(title, acp::PlanEntryPriority::Medium, status)
}
