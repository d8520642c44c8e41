//! Which function serves which method.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use jsonrpsee::types::{ErrorObjectOwned, Id, Params};
use jsonrpsee::{ConnectionId, Extensions, MethodCallback, RpcModule};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tenuto_protocol::methods::*;
use tenuto_protocol::{Error, ErrorCode, Message, Result, Settings, limits};

use crate::connection::Connection;
use crate::methods::{calls, handshake, inbox, lifetime, listing, log, messages, reports, settings, stops};

pub(crate) struct Routes(RpcModule<()>);

impl Routes {
    pub fn new() -> Self {
        Self(RpcModule::new(()))
            .route::<Connect, _>(handshake::connect)
            .route::<Ping, _>(handshake::ping)
            .route::<GetRuntimeStatus, _>(handshake::runtime_status)
            .route::<GetAuthStatus, _>(handshake::auth_status)
            .route::<ListModels, _>(handshake::list_models)
            .route::<Shutdown, _>(stops::shut_down)
            .route::<Create, _>(lifetime::create)
            .route::<Resume, _>(lifetime::resume)
            .route::<Detach, _>(lifetime::detach)
            .route::<Destroy, _>(lifetime::detach)
            .route::<Delete, _>(lifetime::delete)
            .route::<List, _>(listing::list)
            .route::<PageSessions, _>(listing::page)
            .route::<GetMetadata, _>(listing::metadata)
            .route::<GetLastId, _>(listing::last_id)
            .route::<GetForeground, _>(listing::foreground)
            .route::<SetForeground, _>(listing::set_foreground)
            .route::<SendMessage, _>(messages::send)
            .route::<SendAndWait, _>(messages::send_and_wait)
            .route::<ListQueue, _>(messages::list_queue)
            .route::<RemoveLastQueued, _>(messages::remove_last_queued)
            .route::<ClearQueue, _>(messages::clear_queue)
            .route::<UpdateOptions, _>(settings::update)
            .route::<SwitchModel, _>(settings::switch_model)
            .route::<SetName, _>(settings::set_name)
            .route::<SetApproveAll, _>(settings::set_approve_all)
            .route::<Log, _>(log::add_note)
            .route::<GetMessages, _>(log::read_all)
            .route::<ReadLog, _>(log::read)
            .route::<TailLog, _>(log::tail)
            .route::<RegisterInterest, _>(log::register_interest)
            .route::<ReleaseInterest, _>(log::release_interest)
            .route::<Execute, _>(calls::execute)
            .route::<Cancel, _>(calls::cancel)
            .route::<Interrupt, _>(stops::interrupt)
            .route::<Abort, _>(stops::abort)
            .route::<Suspend, _>(stops::suspend)
            .route::<Park, _>(stops::park)
            .route::<AnswerTool, _>(inbox::answer_tool)
            .route::<AnswerPermission, _>(inbox::answer_permission)
            .route::<AnswerRequest, _>(inbox::answer)
            .route::<ListRequests, _>(inbox::list)
            .route::<Watch, _>(inbox::watch)
            .route::<ListPermissions, _>(reports::pending_permissions)
            .route::<GetStatus, _>(reports::status)
            .route::<GetTranscript, _>(reports::transcript)
            .route::<WaitForRun, _>(reports::wait_for_run)
    }

    pub fn call(
        &self,
        caller: Arc<Connection>,
        method: &str,
        params: &str,
    ) -> BoxFuture<'static, Result<Box<RawValue>>> {
        let Some(MethodCallback::Async(callback)) = self.0.method(method) else {
            let message = format!("Unhandled method {method:.200}. `tenuto schema` lists the methods.");
            return ready(Err(Error::new(ErrorCode::MethodNotFound, message))).boxed();
        };
        let mut extensions = Extensions::new();
        extensions.insert(caller);
        // jsonrpsee takes no negative or fractional id, so the peer keeps the id and writes the envelope.
        let params = Params::new(Some(params)).into_owned();
        let response = callback(Id::Null, params, ConnectionId(0), limits::FRAME_BYTES_TO_CLIENT, extensions);
        response.map(|response| open_envelope(response.as_json())).boxed()
    }

    fn route<M: Method, Reply>(mut self, serve: fn(Arc<Connection>, M::Params) -> Reply) -> Self
    where
        Reply: Future<Output = Result<M::Result>> + Send + 'static,
    {
        let callback = move |params: Params<'static>, _, mut extensions: Extensions| async move {
            let caller = extensions.remove().expect("`call` puts the caller in");
            let params = parse(M::NAME, params.as_str().unwrap_or_default()).map_err(error_object)?;
            serve(caller, params).await.map_err(error_object)
        };
        self.0.register_async_method(M::NAME, callback).expect("each method is routed once");
        self
    }
}

fn error_object(Error { code, message, mut details }: Error) -> ErrorObjectOwned {
    details.insert("code".into(), code.to_string().into());
    ErrorObjectOwned::owned(code.number(), message, Some(details))
}

fn open_envelope(response: &RawValue) -> Result<Box<RawValue>> {
    #[derive(Deserialize)]
    struct Envelope {
        result: Option<Box<RawValue>>,
        error: Option<Error>,
    }
    match serde_json::from_str(response.get()) {
        Ok(Envelope { result, error: None }) => Ok(result.unwrap_or_else(|| RawValue::NULL.to_owned())),
        // The one error that is jsonrpsee's own.
        Ok(Envelope { error: Some(Error { code: ErrorCode::Unknown, .. }), .. }) => Err(log::too_large()),
        Ok(Envelope { error: Some(error), .. }) => Err(error),
        Err(cause) => Err(Error::new(ErrorCode::Internal, format!("The reply is unreadable: {cause}. Report this."))),
    }
}

fn parse<T: DeserializeOwned>(method: &str, params: &str) -> Result<T> {
    let refuse = |fault| Error::invalid_params(format!("Invalid params for {method}: {fault}. See `tenuto schema`."));
    if !params.starts_with('{') {
        return Err(refuse("they are not an object".into()));
    }
    serde_json::from_str(params).map_err(|cause| {
        // serde loses the path inside a flattened struct, so those are tried on their own.
        let located =
            [locate::<T>, locate::<Settings>, locate::<Message>].into_iter().find_map(|locate| locate(params));
        refuse(located.unwrap_or_else(|| without_value(&cause)))
    })
}

fn locate<T: DeserializeOwned>(params: &str) -> Option<String> {
    let fault = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(params)).err()?;
    fault.path().iter().next().map(|_| format!("`{:.200}`: {}", fault.path().to_string(), without_value(fault.inner())))
}

/// serde quotes a string that it did not expect, and that string may be a secret in the wrong place.
fn without_value(cause: &serde_json::Error) -> String {
    let text = cause.to_string();
    let text = text.rsplit_once(" at line ").map_or(&*text, |(text, _)| text);
    match text.split_once(" \"").zip(text.rsplit_once("\", expected")) {
        Some(((before, _), (_, after))) => format!("{before}, expected{after}"),
        None => format!("{text:.400}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_of_the_table_is_routed() {
        let routes = Routes::new();
        let unrouted: Vec<_> = NAMES.iter().filter(|name| routes.0.method(name).is_none()).collect();
        assert_eq!(unrouted, Vec::<&&str>::new());
    }
}
