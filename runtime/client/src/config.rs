use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use serde::Deserialize;
use tenuto_protocol::methods::{GET_PROVIDER_TOKEN, INVOKE_HOOK, REQUEST_USER_INPUT, REVIEW_PLAN, TRANSFORM_SECTIONS};
use tenuto_protocol::{
    FormAnswer, FormParams, HookParams, HookReply, PlanAnswer, PlanReviewParams, ProviderConfig, ProviderToken,
    ProviderTokenParams, QuestionParams, SessionOptions, TransformParams, Transformed, UserAnswer,
};

use crate::callback::{CallbackHandler, FORM, typed};
use crate::handler::PermissionHandler;
use crate::{HandlerError, PermissionAsk, Stop, Tool, Verdict};

/// A session's options, and the handlers that this client brings to it.
#[derive(Clone, Default)]
pub struct SessionConfig {
    /// The client fills in `tools`, `requestPermission` and `cleanupWindow`. `continuePendingWork` is true if absent.
    /// A new session gets no built-in tools and reads no instruction files, unless `availableTools` or
    /// `skipCustomInstructions` says otherwise. A question handler, skills or custom agents bring their own tool.
    pub options: SessionOptions,
    /// On resume, leave calls whose host is lost open to an answer, and do not give them up as `outcome_unknown`.
    pub keep_lost_calls: bool,
    pub(crate) tools: Vec<Tool>,
    pub(crate) approver: Option<PermissionHandler>,
    /// By method.
    pub(crate) callbacks: HashMap<&'static str, CallbackHandler>,
}

/// Whether the session must be new, must exist, or may be either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Opening {
    Create,
    Resume,
    Open,
}

impl SessionConfig {
    pub fn new(options: SessionOptions) -> Self {
        Self { options, ..Self::default() }
    }

    pub fn provider(mut self, provider: ProviderConfig) -> Self {
        self.options.provider = Some(provider);
        self
    }

    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// A handler that fails or panics denies the call.
    pub fn on_permission<F>(mut self, handler: impl Fn(PermissionAsk) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Verdict, HandlerError>> + Send + 'static,
    {
        self.approver = Some(Arc::new(move |ask| handler(ask).boxed()));
        self
    }

    pub fn approve_all(self) -> Self {
        self.on_permission(|_| async { Ok(Verdict::approve()) })
    }

    /// It is asked at every hook. If it fails before a call, the call does not run.
    pub fn on_hook<F>(mut self, handler: impl Fn(HookParams, Stop) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<HookReply, HandlerError>> + Send + 'static,
    {
        self.options.settings.hooks = Some(true);
        self.callbacks.insert(INVOKE_HOOK, typed(handler));
        self
    }

    /// Gives the model `ask_user`.
    pub fn on_question<F>(mut self, handler: impl Fn(QuestionParams, Stop) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<UserAnswer, HandlerError>> + Send + 'static,
    {
        self.options.request_user_input = Some(true);
        self.callbacks.insert(REQUEST_USER_INPUT, typed(handler));
        self
    }

    /// Gives a model that plans `exit_plan_mode`. A handler that fails has approved nothing.
    pub fn on_plan<F>(mut self, handler: impl Fn(PlanReviewParams, Stop) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<PlanAnswer, HandlerError>> + Send + 'static,
    {
        self.options.request_exit_plan_mode = Some(true);
        self.callbacks.insert(REVIEW_PLAN, typed(handler));
        self
    }

    /// A handler that fails, or gives fields that do not fit, cancels the form.
    pub fn on_form<F>(mut self, handler: impl Fn(FormParams, Stop) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<FormAnswer, HandlerError>> + Send + 'static,
    {
        self.options.request_elicitation = Some(true);
        self.callbacks.insert(FORM, typed(handler));
        self
    }

    /// It is given the sections of the system message whose action is `transform`.
    pub fn on_transform<F>(mut self, handler: impl Fn(TransformParams, Stop) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Transformed, HandlerError>> + Send + 'static,
    {
        self.callbacks.insert(TRANSFORM_SECTIONS, typed(handler));
        self
    }

    /// It is asked before each request to a provider whose `has_bearer_token_provider` is set, and again after a 401.
    pub fn on_provider_token<F>(
        mut self,
        handler: impl Fn(ProviderTokenParams, Stop) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, HandlerError>> + Send + 'static,
    {
        let handler = move |params, stop| {
            handler(params, stop).map(|token| token.map(|token| ProviderToken { token: token.into() }))
        };
        self.callbacks.insert(GET_PROVIDER_TOKEN, typed(handler));
        self
    }

    pub(crate) fn continues(&self) -> bool {
        self.options.continue_pending_work.unwrap_or(true)
    }

    /// These defaults are not for a resume, where they would replace a stored filter that may be narrower.
    pub(crate) fn options_to_create(&self) -> SessionOptions {
        let mut options = self.wire_options(None);
        let settings = &mut options.settings;
        let discovers = settings.enable_config_discovery == Some(true);
        let implied = [
            ("builtin:ask_user", options.request_user_input == Some(true)),
            ("builtin:exit_plan_mode", options.request_exit_plan_mode == Some(true)),
            ("builtin:skill", discovers || settings.skill_directories.is_some()),
            ("builtin:task", discovers || settings.custom_agents.is_some()),
        ];
        let implied = implied.into_iter().filter(|(_, is_implied)| *is_implied).map(|(tool, _)| tool);
        let tools = ["custom:*", "seat:*", "mcp:*"].into_iter().chain(implied);
        settings.available_tools.get_or_insert_with(|| tools.map(String::from).collect());
        options.settings.skip_custom_instructions.get_or_insert(true);
        options
    }

    pub(crate) fn wire_options(&self, continue_pending_work: Option<bool>) -> SessionOptions {
        let tools = self.tools.iter().map(|tool| tool.spec.clone()).collect::<Vec<_>>();
        SessionOptions {
            tools: (!tools.is_empty()).then_some(tools),
            request_permission: Some(self.approver.is_some()),
            cleanup_window: Some(true),
            continue_pending_work,
            ..self.options.clone()
        }
    }
}
