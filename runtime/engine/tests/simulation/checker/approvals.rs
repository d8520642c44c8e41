//! Promise 5: no call without a stored approval, a hook or a rule that covers its arguments, and the first answer wins.

use tenuto_engine::Answer;
use tenuto_protocol::events::PermissionCompleted;
use tenuto_protocol::{CallId, DecisionKind, HookPermission, Payload, RequestId, RulingKind, ToolAnswer};

use super::Promise::NeverFailOpen;
use super::{Act, Kind, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::PermissionRequested(asked) => {
            let call = ledger.call(&asked.call_id).unwrap();
            let is_first = ledger.requests.iter().all(|it| {
                it.id != asked.request_id && (it.call != call.id || (!it.is_open() && it.arguments != call.current))
            });
            let shown = &asked.permission_request;
            let is_faithful = shown.tool_name == call.tool && shown.args == call.current;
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
            let is_same = sent.tool_name == call.tool && sent.arguments == call.current;
            ensure!(is_same, NeverFailOpen, "{call:?} is dispatched as {sent:?}");
            check_is_covered(ledger, &call.id)?;
        }
        Payload::CallLaunched(it) => check_is_covered(ledger, &it.call_id)?,
        Payload::BuiltinStarted(it) => check_is_covered(ledger, &it.call_id)?,
        Payload::SubagentStarted(it) => check_is_covered(ledger, &it.call_id)?,
        Payload::UserInputRequested(it) => check_is_covered(ledger, &it.call_id)?,
        Payload::UserInputCompleted(it) => check_is_open(ledger, &it.request_id)?,
        Payload::ElicitationCompleted(it) => check_is_open(ledger, &it.request_id)?,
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
            told.success && fits(request.kind, answer)
        }
        (_, Some(first), Ok(told)) => {
            let reason = first.stopped.map_or("already_answered".into(), |code| code.to_string());
            !told.success
                && told.reason == Some(reason)
                && told.decided_by == first.by
                && told.decided_at == Some(first.at)
        }
        (Some(request), None, Err(_)) => {
            !fits(request.kind, answer) || matches!(answer, Answer::Permission { edited_arguments: Some(_), .. })
        }
        _ => false,
    };
    ensure!(is_right, NeverFailOpen, "{act:?} meets {known:?}");
    Ok(())
}

fn fits(kind: Kind, answer: &Answer) -> bool {
    match answer {
        Answer::Untyped(_) => unreachable!("the schedules give answers with their types"),
        Answer::Plan(_) => unreachable!("no schedule has a plan reviewed"),
        Answer::Permission { .. } => kind == Kind::Permission,
        Answer::Tool(ToolAnswer::Text(_)) => kind == Kind::Tool || kind == Kind::Question,
        Answer::Tool(_) | Answer::Thrown(_) => kind == Kind::Tool,
        Answer::Question(_) => kind == Kind::Question,
        Answer::Form(form) => kind == Kind::Form && form.content.as_ref().is_some_and(|it| it.contains_key("n")),
    }
}

/// The call starts, with its current arguments.
fn check_is_covered(ledger: &Ledger, id: &CallId) -> Verdict {
    use tenuto_protocol::Verdict::{Allow, Ask, Deny};
    let call = ledger.call(id).unwrap();
    let vetted = call.vetted.as_ref().filter(|(arguments, _)| *arguments == call.current);
    let inspected = ledger.inspection_of(call);
    let is_seen = (vetted.is_some() || !ledger.has_hooks) && (inspected.is_some() || !ledger.has_rules);
    ensure!(is_seen, NeverFailOpen, "{call:?} starts unseen by a hook, or by the rules as they are");

    let is_approved = call.approved.as_ref() == Some(&call.current);
    let is_covered = match (vetted.and_then(|(_, word)| *word), inspected.and_then(|it| it.verdict.as_ref())) {
        (Some(HookPermission::Deny), _) | (_, Some(Deny { .. })) => false,
        (Some(HookPermission::Ask), _) | (_, Some(Ask)) => is_approved,
        (Some(HookPermission::Allow), _) | (_, Some(Allow)) => true,
        _ => is_approved || ledger.approves_all || ledger.declared(&call.tool).is_some_and(|it| it.skips_permission),
    };
    ensure!(is_covered, NeverFailOpen, "nothing covers {call:?}, of which the rules say {inspected:?}");

    let is_asking = ledger.open_request_of(id).is_some_and(|request| request.is_permission());
    let task = call.parent.as_ref().and_then(|task| ledger.call(task));
    let fits_role = call.tool == "view" || task.is_none_or(|task| task.current["agent_type"] != "explore");
    let is_sound = call.current.is_object() && ledger.excluded != Some(&call.tool);
    ensure!(is_sound && fits_role && !is_asking, NeverFailOpen, "{call:?} should have been held back");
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
            && matches!(decision.kind, DecisionKind::ApproveOnce | DecisionKind::ApproveForSession)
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
