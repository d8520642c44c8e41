use std::panic::AssertUnwindSafe;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tenuto_engine::{ModelCallId, ModelEvent, ModelFailure};
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::Error;

use super::Live;
use super::driver::bug;
use crate::Config;

/// The model call in flight. The session's own task polls it, so dropping it stops it there and then.
#[derive(Default)]
pub(super) struct ModelCall {
    conversation: Conversation,
    in_flight: Option<(ModelCallId, BoxStream<'static, ModelEvent>)>,
}

impl ModelCall {
    pub fn id(&self) -> Option<ModelCallId> {
        self.in_flight.as_ref().map(|(id, _)| *id)
    }

    /// Drops and starts calls until the one in flight is the one that the engine wants.
    pub fn follow(&mut self, live: &Live, config: &Config) {
        let wanted = live.engine.model_call();
        if wanted != self.id() {
            self.in_flight = wanted.map(|id| (id, self.start(live, config)));
        }
    }

    /// Never returns while no call is in flight.
    pub async fn next(&mut self) -> (ModelCallId, ModelEvent) {
        match &mut self.in_flight {
            Some((id, events)) => (*id, events.next().await.unwrap_or_else(|| failure(bug()))),
            None => std::future::pending().await,
        }
    }

    pub fn next_if_ready(&mut self) -> Option<(ModelCallId, ModelEvent)> {
        self.next().now_or_never()
    }

    fn start(&mut self, live: &Live, config: &Config) -> BoxStream<'static, ModelEvent> {
        let access = &live.audience.access;
        let endpoint = match access.provider.clone().map_or_else(|| config.default_endpoint(), Ok) {
            Ok(endpoint) => endpoint,
            Err(error) => return stream::iter([failure(error)]).boxed(),
        };
        let options = CallOptions {
            client_name: access.client_name.as_deref(),
            headers: live.engine.messages_in_run().filter_map(|message| live.request_headers.get(message)).last(),
        };
        let events = self.conversation.call(&endpoint, live.engine.model_request(), options);
        AssertUnwindSafe(events).catch_unwind().map(|event| event.unwrap_or_else(|_| failure(bug()))).boxed()
    }
}

fn failure(error: Error) -> ModelEvent {
    ModelEvent::Failed(ModelFailure { code: error.code, message: error.message, status: None })
}
