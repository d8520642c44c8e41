//! Starting a sub-agent, and letting it go. It has a context of its own, and its calls are calls of the session like any
//! other.

use serde::Deserialize;
use tenuto_protocol::{
    AgentTold, CallId, CustomAgent, Error, ErrorCode, JobKind, Payload, Result, SubagentEnded, SubagentStarted, limits,
};

use super::Session;
use crate::situation::Ending;
use crate::state::{AgentId, Call, Stage};
use crate::{Printed, job_notices, notices};

#[derive(Deserialize)]
struct Order {
    prompt: String,
    agent_type: String,
    /// Only a client may choose this, since it decides where the conversation goes.
    model: Option<String>,
}

impl Session {
    /// Gives a sub-agent a message, which it reads before it finishes.
    pub fn tell_subagent(&mut self, id: &str, message: &str) -> Result<()> {
        let Some(subagent) = self.subagent_named(id) else {
            return Err(Error::invalid_params(format!("No sub-agent is at work as `{id:.100}`. List the tasks.")));
        };
        if subagent.untold.len() >= limits::MAIL_WAITING || message.len() > limits::MAIL_BYTES {
            let (count, bytes) = (limits::MAIL_WAITING, limits::MAIL_BYTES);
            let cure = format!("A sub-agent takes {count} unread messages of up to {bytes} bytes. Send less.");
            return Err(Error::new(ErrorCode::QueueFull, cure));
        }
        let call_id = Some(subagent.task.clone());
        self.record(Payload::AgentTold(AgentTold {
            call_id,
            job_id: None,
            text: job_notices::told_by_client(message),
        }));
        self.advance();
        Ok(())
    }

    pub(super) fn delegate(&mut self, id: &CallId) {
        let Some((call, Order { prompt, agent_type, model })) = self.read_arguments(id) else { return };
        // An agent's list of those to which it may give a task does not bind a client.
        let caller = self.subagent(call.parent.as_ref()).map(|it| &it.role).or(self.role());
        let caller = if call.is_direct() { None } else { caller };
        let Some(mut role) = self.delegates_of(caller).find(|agent| agent.name == agent_type).cloned() else {
            let text = notices::no_such("agent", &agent_type, self.delegates_of(caller).map(|it| it.name.as_str()));
            return self.end_call(id, Ending::refusal(ErrorCode::InvalidArguments, text));
        };
        if call.is_direct() && !call.asks_to_be_job() {
            let cure = "A client can start a sub-agent only as a job. Use session.tasks.startAgent.";
            return self.end_call(id, Ending::refusal(ErrorCode::UnknownTool, cure));
        }
        if call.is_direct() {
            role.model = model.or(role.model);
        }
        self.record(Payload::SubagentStarted(Box::new(SubagentStarted {
            tool_call_id: call.tool_call_id.clone(),
            call_id: id.clone(),
            agent_name: role.name.clone(),
            agent_display_name: role.title(),
            agent_description: role.description.clone().unwrap_or_default(),
            role: CustomAgent { mcp_servers: None, ..role },
            prompt,
        })));
        if call.asks_to_be_job() {
            self.start_job(id, JobKind::Agent, Printed::default());
        }
    }

    /// This comes before the end of the call of `task`. The calls of the sub-agent's turn have ended.
    pub(super) fn dismiss_subagent(&mut self, call: &Call, error: Option<String>) {
        if call.stage != Stage::Delegated {
            return;
        }
        let agent = AgentId::Task(call.id.clone());
        self.retract_reply(&agent);
        self.drop_recap(&agent);
        let Some(subagent) = self.subagent(Some(&call.id)) else { return };
        let event = if error.is_some() { Payload::SubagentFailed } else { Payload::SubagentCompleted };
        self.record(event(SubagentEnded {
            tool_call_id: call.tool_call_id.clone(),
            agent_name: subagent.role.name.clone(),
            agent_display_name: subagent.role.title(),
            error,
        }));
    }
}
