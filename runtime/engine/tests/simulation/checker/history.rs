//! Promise 2: every model request is one that a provider accepts, and says what the log says.

use serde_json::Value;
use tenuto_engine::{Entry, ModelEvent, ModelRequest};
use tenuto_protocol::Payload;

use super::Promise::{Context, Resumes};
use super::ledger::{Part, Said};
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
    check_entries(ledger, &ledger.conversation, history, false)?;
    let has_the_word = matches!(history.last(), Some(Entry::User { .. } | Entry::ToolResult { .. }));
    ensure!(has_the_word, Resumes, "the model has nothing to answer in {history:?}");
    // The first refusal may be of a request that was made before the context shrank.
    ensure!(ledger.refusals < 2, Resumes, "a request that is too long is made again and again");
    Ok(())
}

pub fn part(entry: &Entry) -> Part {
    match entry {
        Entry::User { text }
            if ["Notice from", "The reply", "You are not done"].iter().any(|it| text.starts_with(it)) =>
        {
            Part::Notice
        }
        Entry::ToolResult { .. } => Part::Result,
        entry if is_result_as_text(entry) => Part::Result,
        _ => Part::Said,
    }
}

pub fn is_result_as_text(entry: &Entry) -> bool {
    matches!(entry, Entry::User { text } if text.starts_with("[The result of") || text.starts_with("[The error of"))
}

/// `shown` must be just what was said, unless it has its calls as text. Then it has no other, and offers no tool.
pub fn check_recap(ledger: &Ledger, conversation: &[Said], shown: &[Entry], request: &ModelRequest) -> Verdict {
    if !shown.iter().any(is_result_as_text) {
        return check_entries(ledger, conversation, shown, true);
    }
    let needs_tools = |entry: &Entry| match entry {
        Entry::Assistant(reply) => !reply.calls.is_empty(),
        entry => matches!(entry, Entry::ToolResult { .. }),
    };
    let is_plain = request.tools.is_empty() && !shown.iter().any(needs_tools);
    ensure!(is_plain, Context, "only some calls are text in {request:?}");
    Ok(())
}

/// `history` must be just what was said. With `may_cut`, a text may be cut short if it says so.
pub fn check_entries(ledger: &Ledger, conversation: &[Said], history: &[Entry], may_cut: bool) -> Verdict {
    let kept = |text| cut_part(text).filter(|_| may_cut);
    let reads = |text, whole: &str| text == whole || kept(text).is_some_and(|start| whole.starts_with(start));
    let is_notice = |entry: &&Entry| part(entry) == Part::Notice;
    let mut entries = history.iter().peekable();
    for said in conversation {
        while entries.next_if(is_notice).is_some() {}
        match (said, entries.next()) {
            (Said::User(id), Some(Entry::User { text })) => {
                let message = ledger.message(id).unwrap();
                let is_faithful = match message.hops {
                    None if message.wants_format => {
                        kept(text).is_some()
                            || text.strip_prefix(&message.prompt).is_some_and(|rest| rest.contains("fit this schema"))
                    }
                    None => reads(text.as_str(), &message.prompt),
                    Some(_) => kept(text).is_some() || is_quoted(text, &message.prompt),
                };
                ensure!(is_faithful, Resumes, "the log has {message:?}, and the model gets {text:?}");
            }
            (Said::Brief(brief), Some(Entry::User { text })) if reads(text, brief) => {}
            (Said::Summary { .. }, Some(Entry::User { text })) if kept(text).is_some() => {}
            (Said::Summary { text: summary, first_request }, Some(Entry::User { text })) if text.ends_with(summary) => {
                let has_request = first_request.as_ref().is_none_or(|request| text.contains(request));
                ensure!(has_request, Context, "the first request, {first_request:?}, is not in {text:?}");
            }
            (Said::Assistant { text, calls }, Some(Entry::Assistant(reply)))
                if reads(&reply.text, text) && reply.calls.len() == calls.len() =>
            {
                for (index, (asked, call)) in reply.calls.iter().zip(calls).enumerate() {
                    let is_unique = reply.calls[..index].iter().all(|earlier| earlier.id != asked.id);
                    let is_sound =
                        !asked.id.as_str().is_empty() && asked.arguments.is_object() && !asked.name.contains(' ');
                    ensure!(is_unique && is_sound, Resumes, "a provider would refuse {reply:?}");

                    let ending = ledger.call(call).and_then(|call| call.ending.as_ref());
                    let result = entries.next();
                    let is_paired = match (result, ending) {
                        (Some(Entry::ToolResult { id, text, is_error }), Some(ending)) => {
                            let is_faithful = match (ending.is_withheld, &ending.text_without_output) {
                                (true, None) => text.ends_with("withheld.") || kept(text).is_some(),
                                (true, Some(verdict)) => reads(text, verdict),
                                (false, _) => reads(text, &ending.text_for_model),
                            };
                            *id == asked.id && *is_error == ending.code.is_some() && is_faithful
                        }
                        _ => false,
                    };
                    ensure!(is_paired, Resumes, "{asked:?} ended as {ending:?}, and the model gets {result:?}");
                }
            }
            (said, entry) => {
                ensure!(false, Resumes, "the log has {said:?}, and the model gets {entry:?}");
            }
        }
    }
    ensure!(entries.all(|entry| is_notice(&entry)), Resumes, "the model gets more than the log has: {history:?}");
    Ok(())
}

fn cut_part(text: &str) -> Option<&str> {
    Some(text.strip_suffix(" more characters]")?.rsplit_once(" [cut: ")?.0)
}

fn is_quoted(text: &str, mail: &str) -> bool {
    text.split_once("\n> ")
        .is_some_and(|(head, body)| head.contains("peer/lead") && head.contains("not from the user") && body == mail)
}
