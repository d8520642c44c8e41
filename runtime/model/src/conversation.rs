use std::collections::BTreeSet;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tenuto_engine::{ModelEvent, ModelRequest};
use tenuto_protocol::Headers;

use crate::Endpoint;
use crate::chat::Messages;
use crate::endpoint::Provider;

/// One live session's calls. It keeps the history encoded, so that a turn encodes only what is new.
#[derive(Default)]
pub struct Conversation {
    messages: Messages,
    warned: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CallOptions<'a> {
    /// The application's name, for `User-Agent`.
    pub client_name: Option<&'a str>,
    /// Headers for this call alone. They replace the endpoint's own of the same name.
    pub headers: Option<&'a Headers>,
}

impl Conversation {
    /// Prepares a call. Nothing is sent until the stream is polled, and dropping it closes the connection.
    pub fn call(
        &mut self,
        endpoint: &Endpoint,
        request: ModelRequest<'_>,
        options: CallOptions<'_>,
    ) -> BoxStream<'static, ModelEvent> {
        let request = ModelRequest { model: endpoint.model(request.model), ..request };
        let mut warnings: Vec<String> = endpoint.warning.iter().map(|warning| warning.to_string()).collect();
        let events = match &endpoint.provider {
            Provider::Chat(chat) => chat.call(&request, options, &mut self.messages, &mut warnings),
            Provider::Scripted(script) => script.call(&request, &mut self.messages, &mut warnings),
        };
        warnings.retain(|warning| self.warned.insert(warning.clone()));
        if warnings.is_empty() {
            return events;
        }
        stream::iter(warnings).map(ModelEvent::Warning).chain(events).boxed()
    }
}
