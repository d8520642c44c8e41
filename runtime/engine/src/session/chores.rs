//! What the engine has its driver find out. A chore changes nothing, so it may be dropped or done again at any time.
//!
//! Each pass of `advance` asks for the chores that it waits on, and those that it no longer asks for are dropped.

use serde_json::Value;
use tenuto_protocol::methods::TRANSFORM_SECTIONS;
use tenuto_protocol::{
    CallId, ClientId, ErrorCode, Fault, HookType, Inspection, MessageId, RequestId, Result, Sections, TransformParams,
    Transformed,
};

use super::Session;
use crate::prompt::is_transformed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChoreId(u64);

#[derive(Clone, Debug, PartialEq)]
pub enum Chore {
    Callback(Callback),
    /// Say what the call would touch, and what the rules make of it.
    Inspect {
        name: String,
        arguments: Value,
        is_builtin: bool,
    },
}

/// A request to an attached client.
#[derive(Clone, Debug, PartialEq)]
pub struct Callback {
    pub client: ClientId,
    pub method: &'static str,
    pub params: Value,
}

#[derive(Clone, Debug)]
pub enum Finding {
    Reply(Result<Value>),
    Inspection(Inspection),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum About {
    Hook(HookType, Hooked),
    Question(RequestId),
    Inspection(CallId),
    Transform(Sections),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Hooked {
    Message(MessageId),
    Call(CallId),
    Run,
}

pub(super) struct Pending {
    id: ChoreId,
    pub about: About,
    chore: Chore,
    /// Of the `hook.start` that announced it.
    pub invocation: Option<String>,
    is_wanted: bool,
}

impl Session {
    /// The chores that should be under way.
    pub fn chores(&self) -> impl Iterator<Item = (ChoreId, &Chore)> {
        self.chores.iter().map(|pending| (pending.id, &pending.chore))
    }

    /// A chore that has been dropped is ignored.
    pub fn finish_chore(&mut self, id: ChoreId, finding: Finding) {
        let Some(index) = self.chores.iter().position(|pending| pending.id == id) else { return };
        let Pending { about, chore, invocation, .. } = self.chores.remove(index);
        match (about, chore, finding) {
            (About::Hook(kind, hooked), _, Finding::Reply(reply)) => self.finish_hook(kind, hooked, invocation, reply),
            (About::Question(request), Chore::Callback(asked), Finding::Reply(reply)) => {
                self.take_clients_answer(&request, asked.client, reply);
            }
            (About::Transform(sections), _, Finding::Reply(reply)) => self.finish_transform(sections, reply),
            (About::Inspection(call), _, Finding::Inspection(found)) => self.inspected.push((call, found)),
            _ => {}
        }
        self.advance();
    }

    /// Keeps the chore if it is under way, and says so.
    pub(super) fn keep_chore(&mut self, about: &About) -> bool {
        let is_attached = |id: &ClientId| self.clients.iter().any(|client| client.id == *id);
        let index = self.chores.iter().position(|pending| match &pending.chore {
            Chore::Callback(callback) => pending.about == *about && is_attached(&callback.client),
            Chore::Inspect { .. } => pending.about == *about,
        });
        index.inspect(|index| self.chores[*index].is_wanted = true).is_some()
    }

    pub(super) fn start_chore(&mut self, about: About, chore: Chore, invocation: Option<String>) {
        self.ids_made += 1;
        self.chores.push(Pending { id: ChoreId(self.ids_made), about, chore, invocation, is_wanted: true });
    }

    pub(super) fn drop_unwanted_chores(&mut self) {
        let unwanted = self.chores.extract_if(.., |pending| !std::mem::take(&mut pending.is_wanted));
        for Pending { about, invocation, .. } in unwanted.collect::<Vec<_>>() {
            if let (About::Hook(kind, _), Some(invocation)) = (about, invocation) {
                self.abandon_hook(kind, invocation);
            }
        }
    }

    /// Returns whether the turn must wait for a client to change the system message.
    pub(super) fn transform_sections(&mut self) -> bool {
        if !is_transformed(&self.state.setup.settings, None) {
            self.transformed = None;
            return false;
        }
        let sections = self.prompt(None, &self.tools_for(None)).to_transform();
        self.transformed.take_if(|(before, _)| *before != sections);
        let host = self.clients.iter().rfind(|client| client.serves.transforms).map(|client| client.id.clone());
        let Some(client) = host.filter(|_| self.transformed.is_none()) else {
            return self.transformed.is_none() && self.clients.is_empty();
        };
        let about = About::Transform(sections.clone());
        if !self.keep_chore(&about) {
            let params = serde_json::json!(TransformParams { session_id: self.id.clone(), sections });
            self.start_chore(about, Chore::Callback(Callback { client, method: TRANSFORM_SECTIONS, params }), None);
        }
        true
    }

    fn finish_transform(&mut self, before: Sections, reply: Result<Value>) {
        match read_reply(reply) {
            Ok(Transformed { mut sections }) => {
                sections.retain(|name, _| before.contains_key(name));
                self.transformed = Some((before, sections));
            }
            Err(cause) => {
                let message = format!("The client could not transform the system message: {cause}. Mend its callback.");
                self.cut_run_off(Fault { code: ErrorCode::HookFailed, message });
            }
        }
    }
}

pub(super) fn read_reply<T: serde::de::DeserializeOwned>(reply: Result<Value>) -> Result<T, String> {
    let reply = reply.and_then(|reply| crate::tools::check_depth("Its reply", &reply).map(|()| reply));
    let reply = reply.map_err(|error| format!("{:.500}", error.message))?;
    tenuto_protocol::json::decode(&reply)
        .map_err(|cause| format!("its reply is unreadable ({:.200})", cause.to_string()))
}
