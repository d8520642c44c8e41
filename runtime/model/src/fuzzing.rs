//! The way in for `fuzz/`: a reply read without a connection, and a request encoded without being sent.

use futures_util::TryStreamExt;
use reqwest::Response;
use tenuto_engine::{ModelEvent, ModelRequest};
use tenuto_protocol::ProviderConfig;

use crate::api::Api;
use crate::conversation::Memory;
use crate::endpoint::Kind;
use crate::http::{Deadlines, Remote, Secrets};
use crate::reply::Reply;
use crate::request::Format;
use crate::request::names::Aliases;
use crate::traits::Traits;

const MODEL: &str = "model";

pub struct Codec {
    format: Format,
    deadlines: Deadlines,
}

impl Codec {
    pub fn chat() -> Self {
        Self::new(&crate::chat::ChatCompletions)
    }

    pub fn responses() -> Self {
        Self::new(&crate::responses::Responses)
    }

    pub fn anthropic() -> Self {
        Self::new(&crate::anthropic::Messages)
    }

    fn new(api: &'static dyn Api) -> Self {
        let config = ProviderConfig { base_url: Some("http://model.invalid".into()), ..ProviderConfig::default() };
        let remote = Remote::new(&config, Kind::OpenAi, None).unwrap();
        Self { format: Format::new(&config, api, &remote.label).unwrap(), deadlines: remote.deadlines }
    }

    /// The deltas, and then one `Finished` or one `Failed`.
    pub async fn read(&self, response: Response) -> Vec<ModelEvent> {
        let (mut reply, mut events) = (Reply::new(self.format.api.reader()), Vec::new());
        let read = reply.read(response, self.deadlines).map_ok(|delta| events.push(delta));
        let read: Result<(), _> = read.try_collect().await;
        events.push(match read.and_then(|()| reply.finish(MODEL, self.format.origin(MODEL), &Aliases::of(&[]))) {
            Ok(finished) => ModelEvent::Finished(Box::new(finished.reply)),
            Err(failure) => ModelEvent::Failed(failure.report("The endpoint", &Secrets::default(), true)),
        });
        events
    }

    pub fn encode(&self, request: &ModelRequest<'_>) -> Vec<u8> {
        Memory::default().encode(&self.format, request, MODEL, Traits::default()).unwrap().pieces.concat()
    }
}
