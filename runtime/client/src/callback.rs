//! What the runtime asks of a client besides tools and permissions: hooks, questions, forms, tokens and the system
//! message.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tenuto_protocol::{Error, ErrorCode, Result, SessionId, json};
use tokio::sync::watch;

use crate::link::Link;
use crate::{HandlerError, Stop};

/// A form comes as this event, where the others come as requests.
pub(crate) const FORM: &str = "elicitation.requested";

/// It takes the params, and gives the result.
pub(crate) type CallbackHandler =
    Arc<dyn Fn(Value, Stop) -> BoxFuture<'static, Result<Value, HandlerError>> + Send + Sync>;

pub(crate) fn typed<In: DeserializeOwned, Out: Serialize, F>(
    handler: impl Fn(In, Stop) -> F + Send + Sync + 'static,
) -> CallbackHandler
where
    F: Future<Output = Result<Out, HandlerError>> + Send + 'static,
{
    Arc::new(move |params, stop| {
        let started = tenuto_protocol::json::decode(&params).map(|params| handler(params, stop));
        Box::pin(async move { Ok(serde_json::to_value(started?.await?)?) })
    })
}

/// Dropping the future stops the handler, which is left to end by itself.
pub(crate) fn serve(link: &Link, method: &str, params: &str) -> impl Future<Output = Result<Box<RawValue>>> + use<> {
    let params: Value = serde_json::from_str(params).unwrap_or_default();
    let session = SessionId::deserialize(&params["sessionId"]).ok().and_then(|id| link.attachment(&id));
    let handler = session.and_then(|session| session.config().callbacks.get(method).cloned());
    let handler =
        handler.ok_or_else(|| Error::new(ErrorCode::MethodNotFound, format!("This client does not serve {method}.")));
    async move {
        let (handler, stop) = (handler?, StopOnDrop(watch::Sender::default()));
        let signal = Stop(stop.0.subscribe());
        match tokio::spawn(async move { handler(params, signal).await }).await {
            Ok(Ok(result)) => Ok(json::encode(&result)),
            Ok(Err(thrown)) => Err(Error::new(ErrorCode::Failure, thrown.to_string())),
            Err(_) => Err(Error::new(ErrorCode::Failure, "The handler panicked")),
        }
    }
}

struct StopOnDrop(watch::Sender<Option<ErrorCode>>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.send_replace(Some(ErrorCode::Cancelled));
    }
}
