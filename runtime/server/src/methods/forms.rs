//! Asking a person to fill in a form.

use std::sync::Arc;

use tenuto_protocol::*;

use super::Caller;
use crate::Runtime;
use crate::sessions::Needs;

pub async fn elicit(caller: Caller, FormParams { session_id, form }: FormParams) -> Result<FormAnswer> {
    // A client cannot pass for an MCP server.
    put(caller.runtime().clone(), session_id, Form { elicitation_source: None, ..form }).await
}

/// A form that a stop or its deadline ends is answered `cancel`. Dropping the future withdraws the form.
pub(crate) async fn put(runtime: Arc<Runtime>, id: SessionId, form: Form) -> Result<FormAnswer> {
    let asked = runtime.ask(&id, Needs::Recipient, |live| {
        let call = live.engine.elicit(form)?;
        Ok((live.waiters.for_call(call.clone()), call))
    });
    let (answered, call) = asked.await?;
    let mut open = Withdraw { runtime, id, call: Some(call) };
    let answer = answered.await.ok().and_then(Result::ok);
    open.call = None;
    let answer = answer.and_then(|result| serde_json::from_str(&result.text_result_for_llm).ok());
    Ok(answer.unwrap_or(FormAnswer { action: FormAction::Cancel, content: None }))
}

struct Withdraw {
    runtime: Arc<Runtime>,
    id: SessionId,
    call: Option<CallId>,
}

impl Drop for Withdraw {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            let by = Actor { client: "runtime".into(), name: None };
            drop(
                self.runtime
                    .ask(&self.id, Needs::Stored, move |live| Ok(live.engine.cancel(&call.as_str().into(), &by))),
            );
        }
    }
}
