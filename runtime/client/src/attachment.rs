use std::collections::HashSet;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tenuto_protocol::events::ExternalToolRequested;
use tenuto_protocol::{CallId, Error, ErrorCode, EventJson, Form, Payload, PermissionRequest, RequestId, SessionId};

use crate::SessionConfig;
use crate::callback::FORM;
use crate::fanout::{Entry, Fanout, Kind};
use crate::invocations::Invocations;
use crate::link::Link;

/// This client's part in one session. It passes each event to the session's streams and handlers.
pub(crate) struct Attachment {
    pub id: SessionId,
    pub config: Mutex<Arc<SessionConfig>>,
    pub fanout: Fanout,
    /// Locked for the whole of an opening or a leaving, so that neither undoes the other.
    pub holders: futures_util::lock::Mutex<HashSet<Holder>>,
    /// Until the handlers have caught up after a dropped connection: the last event that they saw before it.
    pub outage: Mutex<Option<(u64, Review)>>,
    /// Locked while a live event reaches the handlers.
    reviews: Mutex<Vec<Weak<Mutex<HashSet<RequestId>>>>>,
}

/// The client stays attached while either of these wants it to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    Application,
    Host,
}

/// Collects the requests that live events deal with while a list or the log, which may be older, is being read.
#[derive(Clone, Default)]
pub(crate) struct Review(Arc<Mutex<HashSet<RequestId>>>);

impl Attachment {
    pub fn new(id: SessionId, config: Arc<SessionConfig>) -> Arc<Self> {
        let (fanout, holders, outage, reviews) = Default::default();
        Arc::new(Self { id, config: Mutex::new(config), fanout, holders, outage, reviews })
    }

    pub fn config(&self) -> Arc<SessionConfig> {
        self.config.lock().clone()
    }

    pub fn begin_review(&self) -> Review {
        let review = Review::default();
        let mut reviews = self.reviews.lock();
        reviews.retain(|review| review.strong_count() > 0);
        reviews.push(Arc::downgrade(&review.0));
        review
    }

    /// Gives `conclude` the requests that live events have dealt with, and keeps further events out until it returns.
    pub fn end_review<T>(&self, review: Review, conclude: impl FnOnce(&HashSet<RequestId>) -> T) -> T {
        let _no_live_event = self.reviews.lock();
        conclude(&review.0.lock())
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
        let Some(request) = request_of(&event.payload) else { return };
        let reviews = self.reviews.lock();
        for review in reviews.iter().filter_map(Weak::upgrade) {
            review.lock().insert(request.clone());
        }
        self.handle(link, event.payload);
    }

    /// Starts or stops the handler that an event calls for.
    pub fn handle(&self, link: &Arc<Link>, payload: Payload) {
        match payload {
            Payload::ExternalToolRequested(call) => self.run_if_ours(link, call),
            Payload::PermissionRequested(it) => self.ask(link, it.request_id, it.call_id, it.permission_request),
            Payload::ElicitationRequested(asked) => self.fill_in(link, asked.request_id, asked.form),
            _ => payload
                .settlement()
                .into_iter()
                .for_each(|it| link.invocations.settle(&self.id, it.request, it.stopped)),
        }
    }

    fn run_if_ours(&self, link: &Arc<Link>, call: ExternalToolRequested) {
        let is_ours = call.host.as_ref().is_some_and(|host| link.names.lock().contains(host));
        let config = self.config();
        let tool = config.tools.iter().find(|tool| tool.spec.name == call.tool_name);
        if is_ours && let Some(handler) = tool.and_then(|tool| tool.handler.clone()) {
            Invocations::run_tool(link, self, handler, call);
        }
    }

    pub fn fill_in(&self, link: &Arc<Link>, request_id: RequestId, form: Form) {
        if let Some(handler) = self.config().callbacks.get(FORM) {
            Invocations::fill_in(link, self, handler.clone(), request_id, form);
        }
    }

    pub fn ask(&self, link: &Arc<Link>, request_id: RequestId, call_id: CallId, request: PermissionRequest) {
        if let Some(handler) = self.config().approver.clone() {
            Invocations::ask(link, self, handler, request_id, call_id, request);
        }
    }
}

/// The request that an event opens or settles.
pub(crate) fn request_of(payload: &Payload) -> Option<&RequestId> {
    payload.opened_request().or(payload.settlement().map(|settled| settled.request))
}
