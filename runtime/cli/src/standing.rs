//! Where a session stands, and what a person can do about it. Reading this claims nothing.

use tenuto_client::Client;
use tenuto_protocol::methods::{GetStatus, ReadLog};
use tenuto_protocol::{
    Direction, Error, ErrorCode, Event, EventTypes, OpenRequest, Payload, ReadLogParams, Result, SessionId, SessionRef,
    SessionState, Setup, Status, Wait, WaitKind,
};

use crate::lookup;
use crate::reply::wanted_by;
use crate::request_text::{details, earlier_call_warning, exact_call};
use crate::terminal::escape;

pub struct Standing {
    id: SessionId,
    pub status: Status,
    pub setup: Setup,
}

impl Standing {
    pub async fn read(client: &Client, id: &SessionId) -> Result<Self> {
        let status = status(client, id).await?;
        let kinds = ["session.start", "session.resume", "tenuto.configured"];
        let setup = last_in_log(client, id, &kinds, |event| match event.payload {
            Payload::SessionStart(start) => Some(start.setup),
            Payload::SessionResume(resume) => resume.setup,
            Payload::Configured(configured) => Some(configured.setup),
            _ => None,
        });
        Ok(Self { id: id.clone(), status, setup: setup.await?.unwrap_or_default() })
    }

    pub fn is_loaded(&self) -> bool {
        self.status.state != SessionState::Parked
    }

    pub fn is_detached(&self) -> bool {
        self.setup.settings.detached == Some(true)
    }

    pub fn has_work(&self) -> bool {
        self.status.message_id.is_some() || !self.status.queued.is_empty() || !self.status.waiting_on.is_empty()
    }

    /// Its next step is a runtime's to take, and none is taking it.
    pub fn needs_waking(&self) -> bool {
        let has_next_run = self.status.message_id.is_none() && !self.status.queued.is_empty();
        let waits = || self.status.waiting_on.iter();
        let needs_model = waits().any(|wait| wait.kind == WaitKind::Resume);
        let has_own_calls = self.status.message_id.is_some()
            && waits().all(|wait| wait.request_id.is_none() && !self.needs_application(wait));
        !self.is_loaded() && (has_next_run || needs_model || has_own_calls)
    }

    /// The call of an MCP server that is not running has no host either, but any runtime can start that one.
    fn needs_application(&self, wait: &Wait) -> bool {
        let is_hosted = || self.setup.tools.iter().any(|tool| Some(&tool.name) == wait.tool_name.as_ref());
        wait.host_lost == Some(true) || (wait.kind == WaitKind::Host && is_hosted())
    }

    /// It has tools that an application brought, which attaching would take away.
    pub fn has_hosted_tools(&self) -> bool {
        let own = self.setup.settings.deferred_tools.as_deref().unwrap_or_default();
        self.setup.tools.iter().any(|tool| own.iter().all(|own| own.name != tool.name) || !tool.is_deferred())
    }

    /// What stands between the session and its next step, and the cure. Empty if it moves by itself.
    pub async fn advice(&self, client: &Client) -> Result<String> {
        let requests = lookup::open_requests(client, Some(self.id.clone())).await?;
        let mut advice: Vec<_> = requests.iter().filter(|it| it.needs_person).map(how_to_answer).collect();
        if !advice.is_empty() && !self.has_hosted_tools() {
            advice.push(format!("To go on afterwards:\n  {}", self.resume_command()));
        }
        let stranded = self.status.waiting_on.iter().filter(|wait| self.needs_application(wait));
        for tool in stranded.filter_map(|wait| wait.tool_name.as_deref()) {
            let (tool, id) = (escape::name(tool), &self.id);
            advice.push(format!("`{tool}` waits for the application that hosts it to resume the session {id}."));
        }
        advice.extend(self.needs_waking().then(|| self.how_to_wake()));
        Ok(advice.join("\n"))
    }

    fn how_to_wake(&self) -> String {
        let suits_server = self.is_detached() && !self.setup.own_provider && self.status.message_id.is_some();
        match (suits_server, self.has_hosted_tools()) {
            (true, true) => "If a server is running, it carries the run on. If not:\n  tenuto serve".into(),
            (true, false) => {
                format!("If a server is running, it carries the run on. If not:\n  {}", self.resume_command())
            }
            (false, true) => format!("The run goes on when its application resumes the session {}.", self.id),
            (false, false) => format!("To carry the run on:\n  {}", self.resume_command()),
        }
    }

    pub fn resume_command(&self) -> String {
        let endpoint = if self.setup.own_provider { " --base-url URL" } else { "" };
        format!("tenuto run --resume {}{endpoint}", escape::shell_word(self.id.as_str()))
    }
}

pub async fn status(client: &Client, id: &SessionId) -> Result<Status> {
    client.call::<GetStatus>(&SessionRef { session_id: id.clone() }).await
}

/// The last stored event of these types that `pick` takes.
pub async fn last_in_log<T>(
    client: &Client,
    id: &SessionId,
    kinds: &[&str],
    pick: impl Fn(Event) -> Option<T>,
) -> Result<Option<T>> {
    let types = Some(EventTypes::Some(kinds.iter().map(ToString::to_string).collect()));
    let mut params = ReadLogParams { types, direction: Some(Direction::Backward), ..stored_events(id, 8) };
    loop {
        let page = client.call::<ReadLog>(&params).await?;
        for event in page.events.iter().rev() {
            if let Some(picked) = pick(event.decode().map_err(unreadable)?) {
                return Ok(Some(picked));
            }
        }
        if !page.has_more {
            return Ok(None);
        }
        params.cursor = Some(page.cursor);
    }
}

pub fn stored_events(id: &SessionId, in_a_page: usize) -> ReadLogParams {
    let (cursor, wait_ms, types, direction, agent_scope, agent_ids) = Default::default();
    let (session_id, max, include_ephemeral) = (id.clone(), Some(in_a_page), Some(false));
    ReadLogParams { session_id, cursor, max, wait_ms, types, include_ephemeral, direction, agent_scope, agent_ids }
}

pub fn unreadable(cause: serde_json::Error) -> Error {
    Error::new(ErrorCode::StoreTooNew, format!("An event cannot be read: {cause}. Use the Tenuto that wrote it."))
}

pub fn how_to_answer(request: &OpenRequest) -> String {
    let (awaited, command) = wanted_by(request);
    let mut lines =
        vec![format!("This call waits for {awaited}: {}", exact_call(&request.tool_name, &request.arguments))];
    lines.extend(details(request).into_iter().map(|(_, line)| line));
    lines.extend(earlier_call_warning(request));
    lines.push(format!("To answer:\n  {command}"));
    lines.extend(request.session_rules.as_ref().map(|_| format!("  {command} --for-session")));
    lines.push(format!("  tenuto requests deny {}", request.request_id));
    lines.join("\n")
}
