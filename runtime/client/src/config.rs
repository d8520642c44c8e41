use std::sync::Arc;

use futures_util::FutureExt;
use serde::Deserialize;
use tenuto_protocol::{ProviderConfig, SessionOptions};

use crate::handler::PermissionHandler;
use crate::{HandlerError, PermissionAsk, Tool, Verdict};

/// A session's options, and the handlers that this client brings to it.
#[derive(Clone, Default)]
pub struct SessionConfig {
    /// The client fills in `tools`, `requestPermission` and `cleanupWindow`. `continuePendingWork` is true if absent.
    /// A new session gets no built-in tools and reads no instruction files, unless `availableTools` or
    /// `skipCustomInstructions` says otherwise.
    pub options: SessionOptions,
    /// On resume, leave calls whose host is lost open to an answer, and do not give them up as `outcome_unknown`.
    pub keep_lost_calls: bool,
    pub(crate) tools: Vec<Tool>,
    pub(crate) approver: Option<PermissionHandler>,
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

    pub(crate) fn continues(&self) -> bool {
        self.options.continue_pending_work.unwrap_or(true)
    }

    /// These defaults are not for a resume, where they would replace a stored filter that may be narrower.
    pub(crate) fn options_to_create(&self) -> SessionOptions {
        let mut options = self.wire_options(None);
        options.settings.available_tools.get_or_insert_with(|| vec!["custom:*".into(), "seat:*".into(), "mcp:*".into()]);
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
