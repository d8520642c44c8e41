//! Promise 5: no call without a stored approval of its arguments, and the first answer wins.

use tenuto_engine::Answer;
use tenuto_protocol::events::PermissionCompleted;
use tenuto_protocol::{DecisionKind, Payload, RequestId, RulingKind};

use super::Promise::NeverFailOpen;
use super::{Act, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::PermissionRequested(asked) => {
            let call = ledger.call(&asked.call_id).unwrap();
            let is_first = ledger.requests.iter().all(|it| it.call != call.id && it.id != asked.request_id);
            let shown = &asked.permission_request;
            let is_faithful = shown.tool_name == call.tool && shown.args == call.arguments;
            ensure!(is_first && is_faithful, NeverFailOpen, "{asked:?} is asked for {call:?}");
        }
        Payload::PermissionCompleted(ruled) => {
            check_is_open(ledger, &ruled.request_id)?;
            if ruled.result.kind == RulingKind::Approved {
                check_approval(ledger, act, ruled)?;
            }
        }
        Payload::ExternalToolCompleted(done) => check_is_open(ledger, &done.request_id)?,
        Payload::ExternalToolRequested(sent) => {
            let call = ledger.call(&sent.call_id).unwrap();
            let is_exempt = ledger.approves_all || ledger.declared(&call.tool).is_some_and(|it| it.skips_permission);
            let allowed = call.approved.as_ref().or(is_exempt.then_some(&call.arguments));
            let (tool, arguments) = (&sent.tool_name, &sent.arguments);
            ensure!(allowed == Some(arguments), NeverFailOpen, "{tool} runs with {arguments}; approved: {allowed:?}");
            let is_asking = ledger.open_request_of(&call.id).is_some_and(|request| request.is_permission);
            let is_sound = *tool == call.tool && arguments.is_object() && ledger.excluded != Some(tool);
            ensure!(is_sound && !is_asking, NeverFailOpen, "{sent:?} should have been held back");
        }
        _ => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger, act: &Act) -> Verdict {
    let Act::Answer { request, answer, reply, .. } = act else { return Ok(()) };
    let known = ledger.request(request);
    let is_right = match (known, known.and_then(|request| request.settled.as_ref()), reply) {
        (None, _, Ok(told)) => !told.success && told.reason.as_deref() == Some("unknown_request"),
        (Some(request), Some(settled), Ok(told)) if settled.settled_in == ledger.exchange => {
            told.success && request.is_permission == matches!(answer, Answer::Permission { .. })
        }
        (_, Some(first), Ok(told)) => {
            let reason = first.stopped.map_or("already_answered".into(), |code| code.to_string());
            !told.success
                && told.reason == Some(reason)
                && told.decided_by == first.by
                && told.decided_at == Some(first.at)
        }
        (Some(request), None, Err(_)) => match answer {
            Answer::Permission { edited_arguments, .. } => !request.is_permission || edited_arguments.is_some(),
            _ => request.is_permission,
        },
        _ => false,
    };
    ensure!(is_right, NeverFailOpen, "{act:?} meets {known:?}");
    Ok(())
}

fn check_is_open(ledger: &Ledger, id: &RequestId) -> Verdict {
    let request = ledger.request(id);
    ensure!(request.is_some_and(|request| request.is_open()), NeverFailOpen, "{request:?} is settled again");
    Ok(())
}

fn check_approval(ledger: &Ledger, act: &Act, ruled: &PermissionCompleted) -> Verdict {
    let was_given = matches!(act, Act::Answer { request, answer: Answer::Permission { decision, edited_arguments }, .. }
        if *request == ruled.request_id
            && decision.kind == DecisionKind::ApproveOnce
            && *edited_arguments == ruled.edited_arguments);
    ensure!(was_given, NeverFailOpen, "{act:?} is stored as {ruled:?}");

    let request = ledger.request(&ruled.request_id).unwrap();
    let is_in_time = request.deadline.is_none_or(|deadline| ledger.now < deadline);
    ensure!(is_in_time && request.call == ruled.call_id, NeverFailOpen, "{ruled:?} cannot settle {request:?}");

    let needs_n = ledger.call(&request.call).is_some_and(|call| call.tool == "pay");
    let fits_schema = ruled.edited_arguments.as_ref().is_none_or(|edited| !needs_n || edited.get("n").is_some());
    ensure!(fits_schema, NeverFailOpen, "{ruled:?} does not fit the tool's schema");
    Ok(())
}
