//! A sub-agent lasts as long as its task, and its requests are held to the same rules as its parent's.

use tenuto_engine::{Entry, ModelRequest};
use tenuto_protocol::{CallId, Payload};

use super::Promise::{EndsOnce, NeverFailOpen, NothingTwice, Resumes, Stop};
use super::ledger::Call;
use super::{Act, Ledger, Verdict, ensure, history};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::SubagentStarted(started) => {
            let task = ledger.call(&started.call_id).unwrap();
            ensure!(task.starts == 0, NothingTwice, "{task:?} starts again");
            let is_right = depth_of(ledger, task) <= 3 && task.current["prompt"] == started.prompt;
            ensure!(is_right, NeverFailOpen, "{task:?} gives {started:?}");
        }
        Payload::SubagentReplied(reply) => {
            let is_wanted = matches!(act, Act::Subagent(task) if *task == reply.call_id) && !ledger.is_dormant;
            ensure!(is_wanted && is_at_rest(ledger, &reply.call_id), Stop, "{act:?} gives {reply:?}");
        }
        Payload::ToolComplete(complete) => {
            let child = open_child(ledger, &complete.call_id);
            ensure!(child.is_none(), Stop, "{child:?} outlives its task");
        }
        _ => {}
    }
    Ok(())
}

/// No two tasks have one prompt, so that tells whose the request is.
pub fn check_request(ledger: &Ledger, request: Option<&ModelRequest>) -> Verdict<CallId> {
    let history = request.map_or(&[][..], |request| request.history);
    let is_its =
        |task: &&Call| matches!(history.first(), Some(Entry::User { text }) if task.current["prompt"] == *text);
    let Some(task) = ledger.open_calls().find(is_its) else {
        return Err(Stop.broken(format!("{history:?} is asked for no open task")));
    };
    history::check_entries(ledger, &task.conversation, history, false)?;
    let has_the_word = matches!(history.last(), Some(Entry::User { .. } | Entry::ToolResult { .. }));
    ensure!(has_the_word, Resumes, "a sub-agent has nothing to answer in {history:?}");
    Ok(task.id.clone())
}

pub fn check_calls(ledger: &Ledger) -> Verdict {
    for (index, task) in ledger.subagent_calls.iter().enumerate() {
        ensure!(
            is_at_rest(ledger, task) && !ledger.is_dormant,
            Stop,
            "the model is called for {:?}",
            ledger.call(task)
        );
        ensure!(!ledger.waits_for_provider(Some(task)), Stop, "a sub-agent does not wait for its busy provider");
        ensure!(!ledger.subagent_calls[..index].contains(task), NothingTwice, "a sub-agent has two model calls");
    }
    Ok(())
}

pub fn check_progress(ledger: &Ledger) -> Verdict {
    for task in ledger.open_calls().filter(|call| call.tool == "task" && ledger.must_move()) {
        let is_moving = ledger.subagent_calls.contains(&task.id)
            || open_child(ledger, &task.id).is_some()
            || ledger.waits_for_provider(Some(&task.id))
            || ledger.open_request_of(&task.id).is_some();
        ensure!(is_moving, EndsOnce, "{task:?} waits for nothing");
    }
    Ok(())
}

fn depth_of(ledger: &Ledger, task: &Call) -> usize {
    std::iter::successors(Some(task), |call| ledger.call(call.parent.as_ref()?)).count()
}

fn open_child<'a>(ledger: &'a Ledger, task: &CallId) -> Option<&'a Call> {
    ledger.open_calls().find(|call| call.parent.as_ref() == Some(task))
}

/// It is open, and none of its sub-agent's calls is.
fn is_at_rest(ledger: &Ledger, task: &CallId) -> bool {
    ledger.open_calls().any(|call| call.id == *task) && open_child(ledger, task).is_none()
}
