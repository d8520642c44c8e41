//! Promise 2: every model request is one that a provider accepts, and says what the log says.

use serde_json::Value;
use tenuto_engine::{Entry, ModelEvent, ModelRequest};
use tenuto_protocol::Payload;

use super::Promise::Resumes;
use super::ledger::Said;
use super::{Act, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match (payload, act) {
        (Payload::AssistantMessage(stored), Act::Model(ModelEvent::Finished(reply))) => {
            let is_faithful = stored.content == reply.text
                && stored.tool_requests.len() == reply.calls.len()
                && stored.tool_requests.iter().zip(&reply.calls).all(|(stored, given)| {
                    let arguments =
                        serde_json::from_str(&given.arguments).unwrap_or_else(|_| Value::from(&*given.arguments));
                    stored.name == given.name && stored.arguments == arguments
                });
            ensure!(is_faithful, Resumes, "{reply:?} is stored as {stored:?}");
        }
        (Payload::SessionResume(resume), _) => {
            let is_warm = resume.session_was_active;
            ensure!(ledger.must_resume_warm != Some(!is_warm), Resumes, "{act:?} has sessionWasActive: {is_warm}");
        }
        (Payload::ToolComplete(complete), _) => {
            let call = ledger.call(&complete.call_id);
            ensure!(call.is_some_and(|call| call.ending.is_none()), Resumes, "{call:?} gets a second result");
        }
        _ => {}
    }
    Ok(())
}

pub fn check_request(ledger: &Ledger, request: &ModelRequest) -> Verdict {
    let history = request.history;
    let is_notice =
        |entry: &&Entry| matches!(entry, Entry::User { text } if text.starts_with("Notice from the runtime"));
    let mut entries = history.iter().peekable();
    for said in &ledger.conversation {
        while entries.next_if(is_notice).is_some() {}
        match (said, entries.next()) {
            (Said::User(prompt), Some(Entry::User { text })) if text == prompt => {}
            (Said::Assistant { text, calls }, Some(Entry::Assistant(reply)))
                if reply.text == *text && reply.calls.len() == calls.len() =>
            {
                for (index, (asked, call)) in reply.calls.iter().zip(calls).enumerate() {
                    let is_unique = reply.calls[..index].iter().all(|earlier| earlier.id != asked.id);
                    let is_sound =
                        !asked.id.as_str().is_empty() && asked.arguments.is_object() && !asked.name.contains(' ');
                    ensure!(is_unique && is_sound, Resumes, "a provider would refuse {reply:?}");

                    let ending = ledger.call(call).and_then(|call| call.ending.as_ref());
                    let result = entries.next();
                    let is_paired = matches!((result, ending), (Some(Entry::ToolResult { id, text, is_error }), Some(ending))
                        if *id == asked.id && *text == ending.text_for_model && *is_error == ending.code.is_some());
                    ensure!(is_paired, Resumes, "{asked:?} ended as {ending:?}, and the model gets {result:?}");
                }
            }
            (said, entry) => {
                ensure!(false, Resumes, "the log has {said:?}, and the model gets {entry:?}");
            }
        }
    }
    ensure!(entries.all(|entry| is_notice(&entry)), Resumes, "the model gets more than the log has: {history:?}");
    let has_the_word = matches!(history.last(), Some(Entry::User { .. } | Entry::ToolResult { .. }));
    ensure!(has_the_word, Resumes, "the model has nothing to answer in {history:?}");
    Ok(())
}
