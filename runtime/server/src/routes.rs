//! Which function serves which method, and the checks that every request passes.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, TryFutureExt};
use jsonrpsee::types::{ErrorObjectOwned, Id, Params};
use jsonrpsee::{ConnectionId, Extensions, MethodCallback, MethodResponse, RpcModule};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tenuto_protocol::Scope::{self, Collaborator, Viewer};
use tenuto_protocol::methods::*;
use tenuto_protocol::{Error, ErrorCode, Message, Result, Settings, json, limits};

use crate::access;
use crate::connection::Connection;
use crate::methods::{
    agents, calls, context, forms, handshake, history, inbox, lifetime, listing, log, mcp, messages, planning, reports,
    rewind, seats, settings, stops, tasks, threads, timers, unconfined, usage,
};

pub(crate) struct Routes {
    module: RpcModule<()>,
    scopes: HashMap<&'static str, Scope>,
}

impl Routes {
    pub fn new() -> Self {
        Self { module: RpcModule::new(()), scopes: HashMap::new() }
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
            .route::<ListTasks, _>(tasks::list)
            .route::<RefreshTasks, _>(tasks::refresh)
            .route::<GetTaskProgress, _>(tasks::progress)
            .route::<WaitForTasks, _>(tasks::wait)
            .route::<CancelTask, _>(tasks::cancel)
            .route::<RemoveTask, _>(tasks::remove)
            .route::<StartAgent, _>(tasks::start_agent)
            .route::<TellTask, _>(tasks::tell)
            .route::<GetPromotable, _>(tasks::first_promotable)
            .route::<PromoteTask, _>(tasks::promote)
            .route::<PromoteFirstTask, _>(tasks::promote_first)
            .route::<AddTimer, _>(timers::add)
            .route::<ListTimers, _>(timers::list)
            .route::<StopTimer, _>(timers::stop)
            .route::<Interrupt, _>(stops::interrupt)
            .route::<Abort, _>(stops::abort)
            .route::<Suspend, _>(stops::suspend)
            .route::<Park, _>(stops::park)
            .route::<Release, _>(lifetime::release)
            .route::<AnswerTool, _>(inbox::answer_tool)
            .route::<AnswerPermission, _>(inbox::answer_permission)
            .route::<AnswerRequest, _>(inbox::answer)
            .route::<ListRequests, _>(inbox::list)
            .route::<CountRequests, _>(inbox::count)
            .route::<GetSettlement, _>(inbox::settlement)
            .route::<ListStalls, _>(inbox::list_stalls)
            .route::<Retry, _>(messages::retry)
            .route::<GetUsage, _>(usage::report)
            .route::<Watch, _>(inbox::watch)
            .route::<ListPermissions, _>(reports::pending_permissions)
            .route::<GetStatus, _>(reports::status)
            .route::<GetTranscript, _>(reports::transcript)
            .route::<WaitForRun, _>(reports::wait_for_run)
            .route::<Observe, _>(log::observe)
            .route::<CreateThread, _>(threads::create)
            .route::<OfferTools, _>(threads::offer_tools)
            .route::<GetThread, _>(threads::get)
            .route::<RenameThread, _>(threads::rename)
            .route::<ListThreads, _>(threads::list)
            .route::<ListWorkspaces, _>(threads::workspaces)
            .route::<Compact, _>(context::compact)
            .route::<HandOff, _>(context::hand_off)
            .route::<ListSeats, _>(seats::list)
            .route::<WhoAmI, _>(seats::whoami)
            .route::<ListMail, _>(seats::list_mail)
            .route::<SendMail, _>(seats::send)
            .route::<Spawn, _>(seats::spawn)
            .route::<Recharter, _>(seats::update)
            .route_strictly::<Despawn, _, _>(seats::despawn)
            .route::<ListTools, _>(handshake::list_tools)
            .route::<GetModel, _>(settings::current_model)
            .route::<GetActivity, _>(reports::activity)
            .route::<Fork, _>(history::fork)
            .route::<Truncate, _>(history::truncate)
            .route::<ListRewindPoints, _>(rewind::list_points)
            .route::<PreviewRewind, _>(rewind::preview)
            .route::<Rewind, _>(rewind::rewind)
            .route::<UndoRewind, _>(rewind::undo)
            .route::<Elicit, _>(forms::elicit)
            .route::<AnswerForm, _>(inbox::answer_form)
            .route::<GetMode, _>(planning::mode)
            .route::<SetMode, _>(planning::set_mode)
            .route::<ReadPlan, _>(planning::read)
            .route::<UpdatePlan, _>(planning::update)
            .route::<DeletePlan, _>(planning::delete)
            .route::<ReadTodos, _>(planning::todos)
            .route::<ReadTodosWithDependencies, _>(planning::todos)
            .route::<AnswerPlan, _>(inbox::answer_plan)
            .route::<GetWorkspace, _>(listing::workspace)
            .route::<ListAgents, _>(agents::list)
            .route::<ReloadAgents, _>(agents::reload)
            .route::<GetAgent, _>(agents::current)
            .route::<SelectAgent, _>(agents::select)
            .route::<DeselectAgent, _>(agents::deselect)
            .route::<ListSkills, _>(agents::list_skills)
            .route::<ReloadSkills, _>(agents::reload_skills)
            .route::<EnableSkill, _>(agents::enable_skill)
            .route::<DisableSkill, _>(agents::disable_skill)
            .route::<ListMcpServers, _>(mcp::list)
            .route::<ListMcpTools, _>(mcp::list_tools)
            .route::<IsMcpServerRunning, _>(mcp::is_running)
            .route::<StopMcpServer, _>(mcp::stop)
            .route::<ListMcpResources, _>(mcp::list_resources)
            .route::<ListMcpTemplates, _>(mcp::list_templates)
            .route::<ReadMcpResource, _>(mcp::read_resource)
            .route::<ListMcpPrompts, _>(mcp::list_prompts)
            .route::<GetMcpPrompt, _>(mcp::get_prompt)
            .route::<GiveMcpToken, _>(mcp::give_token)
            .route::<GetAccess, _>(handshake::access)
    }

    pub fn call(
        &self,
        caller: Arc<Connection>,
        method: &str,
        params: &str,
    ) -> BoxFuture<'static, Result<Box<RawValue>>> {
        if let Err(refusal) = self.check(&caller, method) {
            return ready(Err(refusal)).boxed();
        }
        let Some(MethodCallback::Async(callback)) = self.module.method(method) else {
            let message = format!("Unhandled method {method:.200}. `tenuto schema` lists the methods.");
            return ready(Err(Error::new(ErrorCode::MethodNotFound, message))).boxed();
        };
        let mut extensions = Extensions::new();
        extensions.insert(caller);
        // jsonrpsee takes no negative or fractional id, so the peer keeps the id and writes the envelope.
        let params = Params::new(Some(params)).into_owned();
        let response = callback(Id::Null, params, ConnectionId(0), limits::FRAME_BYTES_TO_CLIENT, extensions);
        response.then(result_of).boxed()
    }

    pub fn check(&self, caller: &Connection, method: &str) -> Result<()> {
        if method != Connect::NAME {
            access::check(&caller.grant()?, self.scopes.get(method).copied().unwrap_or(Viewer), method)?;
            if caller.is_metered() && !matches!(kind_of(method), Some(Kind::Stop | Kind::Answer)) {
                caller.runtime().quotas.admit_request()?;
            }
        }
        caller.node.check_open()
    }

    fn route<M: Method, Reply>(self, serve: fn(Arc<Connection>, M::Params) -> Reply) -> Self
    where
        Reply: Future<Output = Result<M::Result>> + Send + 'static,
    {
        self.route_strictly::<M, _, _>(serve)
    }

    /// `P` may ask for more than the method's params do.
    fn route_strictly<M: Method, P, Reply>(self, serve: fn(Arc<Connection>, P) -> Reply) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        Reply: Future<Output = Result<M::Result>> + Send + 'static,
    {
        let serve = move |caller, params: &str| {
            Ok(serve(caller, parse(M::NAME, params)?).map(|reply| Ok(json::encode(&reply?))).boxed())
        };
        self.register(M::NAME, M::SCOPE, M::KIND, Arc::new(serve))
    }

    /// It has no type parameters, so that the executable holds jsonrpsee's code once and not for each method.
    fn register(mut self, name: &'static str, scope: Scope, kind: Kind, serve: Arc<Serve>) -> Self {
        let callback = move |params: Params<'static>, _, mut extensions: Extensions| {
            let serve = serve.clone();
            let caller: Arc<Connection> = extensions.remove().expect("`call` puts the caller in");
            let reply = async move {
                let params = params.as_str().unwrap_or_default();
                let serving = serve(caller.clone(), params)?;
                if kind != Kind::Read {
                    caller.order.wait_for_earlier(params).await;
                }
                if scope == Collaborator && kind != Kind::Stop && caller.grant()?.scope == Collaborator {
                    unconfined::check_request(&caller, name, params).await?;
                }
                serving.await
            };
            reply.map_err(error_object)
        };
        self.module.register_async_method(name, callback).expect("each method is routed once");
        self.scopes.insert(name, scope);
        self
    }
}

type Serve = dyn Fn(Arc<Connection>, &str) -> Result<BoxFuture<'static, Result<Box<RawValue>>>> + Send + Sync;

fn error_object(Error { code, message, mut details }: Error) -> ErrorObjectOwned {
    details.insert("code".into(), code.to_string().into());
    ErrorObjectOwned::owned(code.number(), message, Some(details))
}

async fn result_of(response: MethodResponse) -> Result<Box<RawValue>> {
    /// Reading a longer reply on the sessions' thread would hold them up.
    const LONG_REPLY_BYTES: usize = 1 << 20;
    if response.as_json().get().len() < LONG_REPLY_BYTES {
        return open_envelope(response.as_json());
    }
    let opened = tokio::task::spawn_blocking(move || open_envelope(response.as_json())).await;
    opened.map_err(|cause| Error::new(ErrorCode::Internal, format!("The reply was lost: {cause}. Report this.")))?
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
    parse_params(method, params, "`tenuto schema`")
}

/// Reads a request's params, or says which of them is at fault. `reference` names the place that describes them.
pub fn parse_params<T: DeserializeOwned>(method: &str, params: &str, reference: &str) -> Result<T> {
    let refuse = |fault| Error::invalid_params(format!("Invalid params for {method}: {fault}. See {reference}."));
    // The stock Node SDK sends `[null]` for params that its caller left out.
    let params = if matches!(params, "[null]" | "[]") { "{}" } else { params };
    if !params.starts_with('{') {
        return Err(refuse("they are not an object".into()));
    }
    json::check_size("The request", params)?;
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
        let unrouted: Vec<_> = NAMES.iter().filter(|name| routes.module.method(name).is_none()).collect();
        assert_eq!(unrouted, Vec::<&&str>::new());
    }
}
