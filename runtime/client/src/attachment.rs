use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tenuto_protocol::events::ExternalToolRequested;
use tenuto_protocol::{CallId, Error, ErrorCode, EventJson, Payload, PermissionRequest, RequestId, SessionId};

use crate::SessionConfig;
use crate::fanout::{Entry, Fanout, Kind};
use crate::host::Host;
use crate::link::Link;

/// This client's part in one session. It passes each event to the session's streams and handlers.
pub(crate) struct Attachment {
    pub id: SessionId,
    pub config: Mutex<Arc<SessionConfig>>,
    pub fanout: Fanout,
    pub review: Mutex<Option<Review>>,
}

/// Kept from a resume until the session's open requests have been gone through.
pub(crate) struct Review {
    /// The last event that the handlers are known to have seen.
    pub since: u64,
    /// Requests that live events have dealt with meanwhile, of which a list may give an older state.
    pub handled: HashSet<RequestId>,
}

impl Attachment {
    pub fn new(id: SessionId, config: Arc<SessionConfig>) -> Arc<Self> {
        Arc::new(Self { id, config: Mutex::new(config), fanout: Fanout::default(), review: Mutex::default() })
    }

    pub fn config(&self) -> Arc<SessionConfig> {
        self.config.lock().clone()
    }

    pub fn begin_review(&self) -> u64 {
        self.review.lock().get_or_insert_with(|| Review { since: self.fanout.seq(), handled: HashSet::new() }).since
    }

    pub fn take(self: &Arc<Self>, link: &Arc<Link>, event: EventJson) {
        let Ok(entry) = Entry::new(event) else { return };
        let for_handlers = matches!(entry.kind, Kind::Request | Kind::Parked).then(|| entry.event.decode());
        self.fanout.publish(entry);
        let Some(Ok(event)) = for_handlers else { return };
        if let Payload::Parked(_) = event.payload {
            let message = format!("The session {} was parked. Resume it to go on.", self.id);
            return link.detach(self, Error::new(ErrorCode::SessionParked, message));
        }
        let mut review = self.review.lock();
        let request = match event.payload {
            Payload::ExternalToolRequested(call) => {
                let request = call.request_id.clone();
                self.run_if_ours(link, call);
                request
            }
            Payload::PermissionRequested(asked) => {
                self.ask(link, asked.request_id.clone(), asked.call_id, asked.permission_request);
                asked.request_id
            }
            Payload::ExternalToolCompleted(ended) => {
                link.host.settle(&self.id, &ended.request_id, ended.stopped);
                ended.request_id
            }
            Payload::PermissionCompleted(ended) => {
                link.host.settle(&self.id, &ended.request_id, ended.stopped);
                ended.request_id
            }
            _ => return,
        };
        if let Some(review) = &mut *review {
            review.handled.insert(request);
        }
    }

    pub fn run_if_ours(&self, link: &Arc<Link>, call: ExternalToolRequested) {
        let is_ours = call.host.as_ref().is_some_and(|host| link.names.lock().contains(host));
        let config = self.config();
        let tool = config.tools.iter().find(|tool| tool.spec.name == call.tool_name);
        if is_ours && let Some(handler) = tool.and_then(|tool| tool.handler.clone()) {
            Host::run_tool(link, handler, call);
        }
    }

    pub fn ask(&self, link: &Arc<Link>, request_id: RequestId, call_id: CallId, request: PermissionRequest) {
        if let Some(handler) = self.config().approver.clone() {
            Host::ask(link, handler, (self.id.clone(), request_id), call_id, request);
        }
    }
}
