//! Promise 1: whatever a reply or a status says is in the log, and the log is one chain.

use tenuto_engine::{Answer, Output};
use tenuto_protocol::{Event, Payload, Status, ToolAnswer};

use super::Promise::Stored;
use super::{Act, Exchange, Kind, Ledger, Verdict, ensure};

pub fn check_output(ledger: &Ledger, act: &Act, output: &Output) -> Verdict {
    match output {
        Output::Event { event, .. } if event.seq.is_none() => {
            ensure!(is_passing(&event.payload), Stored, "{} is sent and not stored", event.payload.kind());
            let is_withdrawn = matches!((act, &event.payload), (Act::Abort | Act::Suspend, Payload::MessageRetracted(void)) if ledger.streamed.as_ref().is_some_and(|(id, _)| *id == void.message_id));
            ensure!(!is_withdrawn, Stored, "{act:?} drops the text that was streamed");
        }
        Output::Event { event, .. } => {
            let ids = &ledger.event_ids;
            let follows = event.seq == Some(ids.len() as u64 + 1) && event.parent_id == ids.last().copied();
            ensure!(follows && !ids.contains(&event.id), Stored, "{event:?} breaks the chain");
            check_content(ledger, act, &event.payload)?;
        }
        Output::DirectCallEnded { call_id, result } => {
            let call = ledger.call(call_id);
            let is_stored = call.is_some_and(|call| match result {
                Ok(result) => {
                    call.ending.as_ref().is_some_and(|it| it.text_for_model.ends_with(&result.text_result_for_llm))
                }
                Err(error) => call.code() == Some(error.code),
            });
            ensure!(is_stored, Stored, "a direct caller is told {result:?}, and the log has {call:?}");
        }
        Output::Parked | Output::Tell(_) => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger, exchange: &Exchange) -> Verdict {
    let act = &exchange.act;
    let is_backed = match act {
        Act::Send { reply: Err(_), .. }
        | Act::Answer { reply: Err(_), .. }
        | Act::Execute { reply: Err(_), .. }
        | Act::Elicit(Err(_))
        | Act::Retry(Err(_))
        | Act::Compact(Err(_) | Ok(false))
        | Act::Cancel { found: false, .. } => exchange.outputs.is_empty(),
        Act::Send { message, reply: Ok(sent) } => {
            ledger.message(&sent.message_id).is_some_and(|stored| stored.prompt == message.prompt)
        }
        Act::Answer { request, by, reply: Ok(answered), .. } if answered.success => {
            let settled = ledger.request(request).and_then(|request| request.settled.as_ref());
            settled.is_some_and(|settled| settled.by.as_ref() == Some(by))
        }
        Act::Execute { arguments, reply: Ok(call) } => ledger.call(call).is_some_and(|it| it.arguments == *arguments),
        Act::Retry(Ok(sent)) => ledger.message(&sent.message_id).is_some(),
        Act::Interrupt => exchange.stored().any(|event| matches!(event.payload, Payload::Interrupted(_))),
        _ => true,
    };
    ensure!(is_backed, Stored, "the log does not match the reply to {act:?}");
    Ok(())
}

/// The call whose host this output tells to stop.
pub fn cancelled_call(output: &Output) -> Option<&tenuto_protocol::CallId> {
    match output {
        Output::Event { event: Event { seq: None, payload: Payload::ExternalToolCompleted(it), .. }, .. } => {
            Some(&it.call_id)
        }
        _ => None,
    }
}

pub fn check_roll_back(ledger: &Ledger, outputs: &[Output]) -> Verdict {
    for output in outputs {
        if let Some(id) = cancelled_call(output) {
            ensure!(ledger.call(id).is_some_and(|call| call.is_halted), Stored, "{id} is cancelled with no stop");
            continue;
        }
        let is_safe =
            matches!(output, Output::Event { event: Event { seq: None, payload, .. }, .. } if is_passing(payload));
        ensure!(is_safe, Stored, "{output:?} leaves after a failed commit");
    }
    Ok(())
}

pub fn check_status(ledger: &Ledger, status: &Status) -> Verdict {
    let waits_on = |call| status.waiting_on.iter().any(|wait| wait.call_id.as_ref() == Some(call));
    let agrees = status.seq == ledger.event_ids.len() as u64
        && status.message_id.as_ref() == ledger.running().next().map(|message| &message.id)
        && status.queued.iter().eq(ledger.queued().map(|message| &message.id))
        && ledger.open_calls().all(|call| waits_on(&call.id));
    ensure!(agrees, Stored, "the log does not bear out {status:?}");
    if let Some((id, text)) = &ledger.streamed {
        let goes_on = status.partial.as_ref().is_some_and(|partial| partial.message_id == *id);
        ensure!(goes_on, Stored, "clients were sent {text:?}, which is neither stored nor retracted");
    }
    Ok(())
}

fn check_content(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    let is_whole = match (payload, act) {
        (Payload::AssistantMessage(reply), _) if reply.cut_short => {
            ledger.streamed.as_ref().is_none_or(|(_, text)| reply.content.starts_with(text))
        }
        (
            Payload::ToolComplete(complete),
            Act::Answer { request, answer: Answer::Tool(ToolAnswer::Text(given)), .. },
        ) => {
            let is_its_result =
                ledger.request(request).is_some_and(|it| it.call == complete.call_id && it.kind == Kind::Tool);
            !is_its_result || complete.result.as_ref().is_none_or(|result| result.content == *given)
        }
        _ => true,
    };
    ensure!(is_whole, Stored, "{act:?} is stored as {payload:?}");
    Ok(())
}

/// Whether nothing is lost when this is not stored.
fn is_passing(payload: &Payload) -> bool {
    use Payload::*;
    matches!(
        payload,
        SessionIdle(_)
            | AssistantIdle(_)
            | SessionError(_)
            | PendingMessagesModified(_)
            | MessageStart(_)
            | MessageDelta(_)
            | MessageRetracted(_)
            | TurnRetry(_)
            | UsageInfo(_)
            | AssistantUsage(_)
            | Parked(_)
            | PartialOutput(_)
            | CapabilitiesChanged(_)
            | SnapshotRewind(_)
    )
}
