//! Putting an open request to the editor, and passing its answer on. An answer that is missing or unclear approves
//! nothing: the request stays open.

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Value, json};
use tenuto_protocol::methods::{AnswerRequest, Cancel, UpdateOptions};
use tenuto_protocol::{
    AnswerParams, CancelParams, Error, ErrorCode, OpenRequest, Question, Result, SessionId, SessionOptions, escape,
};
use tenuto_server::Visitor;

use crate::editor::Editor;
use crate::{UntrustedServers, calls};

/// How often a form is shown, if what is filled in keeps being refused.
const TRIES_OF_A_FORM: usize = 3;

#[derive(Clone)]
pub struct Asker {
    pub visitor: Visitor,
    pub editor: Editor,
}

pub enum Reply {
    /// It was passed on.
    Answered,
    /// The editor says that the prompt's turn was cancelled.
    TurnCancelled,
}

impl Asker {
    pub async fn ask_permission(&self, request: &OpenRequest, call: acp::ToolCallUpdate) -> Result<Reply> {
        use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        // Each id is the `kind` of the decision.
        let mut options = vec![acp::PermissionOption::new("approve-once", "Allow", AllowOnce)];
        if let Some(rules) = &request.session_rules {
            let name = format!("Allow {} in this session", escape::name(&rules.join(", ")));
            options.push(acp::PermissionOption::new("approve-for-session", name, AllowAlways));
        }
        options.push(acp::PermissionOption::new("reject", "Reject", RejectOnce));
        let Some(kind) = self.choose(call, options).await? else { return Ok(Reply::TurnCancelled) };
        self.answer(request, json!({ "kind": kind })).await.map(|_| Reply::Answered)
    }

    pub async fn ask_question(&self, request: &OpenRequest, question: Question) -> Result<Reply> {
        let mut message = question.question;
        let mut field = json!({ "type": "string", "title": "Answer" });
        match question.choices {
            // A form's field is either a list or free text.
            Some(choices) if question.allow_freeform => message += &numbered(&choices),
            Some(choices) => field["enum"] = choices.into(),
            None => {}
        }
        let schema = json!({ "type": "object", "properties": { "answer": field }, "required": ["answer"] });
        self.fill_in(request, &message, &schema, async |reply| {
            if reply["action"] == "accept" {
                let text = reply["content"]["answer"].as_str();
                let text = text.ok_or_else(|| Error::invalid_params("The answer is missing."))?;
                return self.answer_question(request, text).await.map(drop);
            }
            let (tool_call_id, session_id) = (request.call_id.as_str().into(), Some(request.session_id.clone()));
            self.visitor.ask::<Cancel>(&CancelParams { tool_call_id, session_id }).await.map(drop)
        })
        .await
    }

    pub async fn ask_form(&self, request: &OpenRequest) -> Result<Reply> {
        let form = &request.arguments;
        let mut message = form["message"].as_str().unwrap_or_default().to_owned();
        if let Some(server) = form["elicitationSource"].as_str() {
            message = format!("The MCP server {server} asks: {message}");
        }
        if !self.editor.abilities.forms {
            self.editor.warn(&format!("This editor shows no forms, so one was cancelled. {message}"));
            return self.answer(request, json!({ "action": "cancel" })).await.map(|_| Reply::Answered);
        }
        let pass_on = async |reply: Value| self.answer(request, reply).await.map(drop);
        self.fill_in(request, &message, &form["requestedSchema"], pass_on).await
    }

    /// A number stands for that choice, unless it is one itself. Returns whether the question was still open.
    pub async fn answer_question(&self, request: &OpenRequest, text: &str) -> Result<bool> {
        let choices = request.arguments["choices"].as_array().map(Vec::as_slice).unwrap_or_default();
        let text = text.trim();
        let named = choices.iter().find(|choice| choice.as_str().is_some_and(|it| it.eq_ignore_ascii_case(text)));
        let exact = choices.iter().find(|choice| *choice == text);
        let numbered = text.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
        let answer = exact.or(named).or(numbered).cloned().unwrap_or_else(|| text.into());
        self.answer(request, json!({ "answer": answer })).await
    }

    /// Asks whether a workspace's MCP servers may start, and starts them if so.
    pub async fn ask_for_trust(&self, session: SessionId, servers: UntrustedServers) -> Result<()> {
        use acp::PermissionOptionKind::{AllowAlways, RejectOnce};
        let warning = "A command runs with your rights, and so does any code of this folder that it loads.";
        let files: Vec<String> = servers.paths.iter().map(|path| escape::name(&path.to_string_lossy())).collect();
        let title = format!("Start the MCP servers in {}", files.join(", "));
        let call = acp::ToolCall::new(format!("trust:{session}"), title)
            .kind(acp::ToolKind::Execute)
            .locations(servers.paths.into_iter().map(acp::ToolCallLocation::new).collect())
            .content(vec![calls::text(format!("{}\n{warning}", calls::fenced("", &servers.description)))]);
        self.editor.update(acp::SessionUpdate::ToolCall(call.clone()));
        let options = vec![
            acp::PermissionOption::new("trust", "Trust them until their file changes", AllowAlways),
            acp::PermissionOption::new("skip", "Not now", RejectOnce),
        ];
        let chosen = self.choose(calls::as_update(call.clone()), options).await;
        let is_trusted = matches!(&chosen, Ok(Some(option)) if option == "trust");
        let status = if is_trusted { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed };
        let mut outcome = Ok(());
        if is_trusted {
            outcome = self.start_servers(session, servers.trust).await;
        }
        let ended = acp::ToolCallUpdate::new(call.tool_call_id, acp::ToolCallUpdateFields::new().status(status));
        self.editor.update(acp::SessionUpdate::ToolCallUpdate(ended));
        outcome
    }

    async fn start_servers(&self, session: SessionId, trust: Box<dyn FnOnce() -> Result<()> + Send>) -> Result<()> {
        trust()?;
        // Any update has the session read its workspace again.
        let options = SessionOptions { session_id: Some(session), ..SessionOptions::default() };
        self.visitor.ask::<UpdateOptions>(&options).await.map(drop)
    }

    /// Gives the id of the chosen option, or `None` if the turn was cancelled.
    async fn choose(&self, call: acp::ToolCallUpdate, options: Vec<acp::PermissionOption>) -> Result<Option<String>> {
        let request = acp::RequestPermissionRequest::new(self.editor.session.clone(), call, options);
        let response: acp::RequestPermissionResponse = self.editor.ask("session/request_permission", &request).await?;
        let acp::RequestPermissionOutcome::Selected(chosen) = response.outcome else { return Ok(None) };
        let id = chosen.option_id.to_string();
        if request.options.iter().all(|option| option.option_id != chosen.option_id) {
            return Err(Error::invalid_params(format!(
                "The editor chose `{id:.100}`, which is not one of the options."
            )));
        }
        Ok(Some(id))
    }

    /// The schema and the reply pass through as JSON, since ACP's types would reorder fields and drop unknown keywords.
    async fn fill_in<Passing: Future<Output = Result<()>>>(
        &self,
        request: &OpenRequest,
        message: &str,
        schema: &Value,
        pass_on: impl Fn(Value) -> Passing,
    ) -> Result<Reply> {
        let mut params = json!({
            "sessionId": self.editor.session,
            "toolCallId": request.call_id,
            "mode": "form",
            "message": message,
            "requestedSchema": schema,
        });
        let mut tries = 1;
        loop {
            let Err(refusal) = pass_on(self.editor.ask("elicitation/create", &params).await?).await else {
                return Ok(Reply::Answered);
            };
            if tries == TRIES_OF_A_FORM
                || !matches!(refusal.code, ErrorCode::InvalidParams | ErrorCode::InvalidArguments)
            {
                return Err(refusal);
            }
            params["message"] = format!("{refusal}\n\n{message}").into();
            tries += 1;
        }
    }

    /// Returns whether the request was still open.
    async fn answer(&self, request: &OpenRequest, answer: Value) -> Result<bool> {
        let (session_id, request_id) = (request.session_id.clone(), request.request_id.clone());
        let params = AnswerParams { session_id, request_id, answer, arguments: None, by: None };
        Ok(self.visitor.ask::<AnswerRequest>(&params).await?.success)
    }
}

/// A question's choices, as a list that follows it.
pub fn numbered(choices: &[String]) -> String {
    let lines: String = choices.iter().zip(1..).map(|(choice, number)| format!("\n{number}. {choice}")).collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}
