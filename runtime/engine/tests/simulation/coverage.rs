//! Counts the situations that the schedules reached. A check that is never put to the test proves nothing.

use std::fmt;

use tenuto_engine::{Entry, GoesOn, ModelRequest, Outlook};
use tenuto_protocol::{
    CleanupOutcome, CompactionTrigger, Delivery, ErrorCode, HandoffReason, HookEnd, HookPermission, HookType, Outcome,
    Payload, StallNeed, Verdict,
};

use crate::checker::{Act, Kind, Ledger};

macro_rules! situations {
    ($($name:ident)*) => {
        #[derive(Clone, Copy)]
        pub enum Situation { $($name),* }
        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

situations! {
    Completed Failed FailedByTheStore Aborted AbortedByColdResume Suspended Discarded
    Steered DeliveredFromQueue SentAgain KeyConflict ReplyCutShort ReplyRetracted StaleReplyIgnored
    ApprovedAsShown ApprovedWithEdit ApprovedWhileParked ApprovalExpired AskedAfterUnknownOutcome
    AnswerRepeated AnswerAfterStop AnswerUnusable
    DispatchedAmongRivals DispatchedAgain DispatchedToNobody DirectCallBusy WaitCutOff
    CallCancelled CallInterrupted CallTimedOut CallOutcomeUnknown CallNotStarted CallMalformed
    MarkerConsumed MarkerPassedByRead MarkerClearedByMessage MarkerOutlastsMessage
    CleanupDone CleanupFailed CleanupTimedOut CleanupUnconfirmed
    CrashDuringModelCall CrashDuringApproval CrashDuringTool CrashDuringCleanup CrashWithMarker
    FailedCommitDuringModelCall FailedCommitDuringApproval FailedCommitDuringTool FailedCommitDuringCleanup
    CompactedOnRequest CompactedAtThreshold CompactedAtOverflow CompactionRefused
    SummaryStored SummaryBesideModelCall SummaryBesideCalls SummaryOfSummary SummaryFailed SummaryStopped
    FailedForOverflow RecapCut StaleRecapIgnored CrashDuringSummary FailedCommitDuringSummary
    HandoffByCommand HandoffByMethod HandoffAtFill HandoffAfterCompaction HandoffCancelled HandoffToolRefused
    HandedOffInRun HandedOffWithHeldMessages HandedOffWithoutNote CrashDuringHandoff FailedCommitDuringHandoff
    LoadedFromCheckpoint HandleRecalled
    MailDelivered MailOfferedAgain MailDiscarded MailMeetsMarker MailMeetsHeldQueue MailMeetsHandoff MailMeetsNoSeat
    SeatCallDone SeatCallStopped SeatCallRefusedByMarker SeatCallAskedAgain
    KitCameLate BuiltinLaunched McpLaunched LaunchDone LaunchDiedLate LaunchOutlastedGrace LaunchDoneInGrace
    LaunchStoppedBeforeHandover LaunchOutcomeUnknown LaunchWithChangedArguments CrashDuringLaunch
    FailedCommitDuringLaunch FailedCommitDuringGrace
    RuleAllowed RuleAsked RuleDenied RulesChangedDuringInspection
    HookAllowed HookAsked HookDenied HookModified HookFailed HookAbandoned HookLostItsClient HookRefusedMessage
    HookKeptRunGoing ResultWithheld CrashDuringQuery FailedCommitDuringQuery
    QuestionAnswered QuestionStopped FormFilled FormStopped
    SubagentCalledTool SubagentDone SubagentStopped SubagentReplyLost CrashDuringSubagent FailedCommitDuringSubagent
    OutOfTurns OutOfTokens OutOfTime BudgetStoppedCall OutputRefused OutputFitted Forked Truncated
    WaitedForProvider FellBack Retried WaitedUnloaded StalledForHost StalledForResume StalledAndHeld LostCallGivenUp
}
use Situation::*;

pub struct Coverage([u64; NAMES.len()]);

impl Coverage {
    pub fn outlook(&mut self, outlook: &Outlook) {
        self.reach_if(outlook.goes_on == GoesOn::AtDeadline, WaitedUnloaded);
        match &outlook.stall {
            Some(stall) if stall.held => self.reach(StalledAndHeld),
            Some(stall) if stall.needs == StallNeed::Host => self.reach(StalledForHost),
            Some(_) => self.reach(StalledForResume),
            None => {}
        }
    }

    pub fn event(&mut self, ledger: &Ledger, act: &Act, payload: &Payload) {
        self.context_event(ledger, act, payload);
        self.seat_event(ledger, act, payload);
        self.work_event(ledger, act, payload);
        match payload {
            Payload::RunEnded(ended) => self.reach(match (ended.outcome, act) {
                (Outcome::Completed, _) => Completed,
                (Outcome::Failed, Act::Hook(Some(_)))
                    if ended.error.as_ref().is_some_and(|it| it.code == ErrorCode::Denied) =>
                {
                    HookRefusedMessage
                }
                (Outcome::Failed, _)
                    if ended.error.as_ref().is_some_and(|it| it.code == ErrorCode::BudgetExhausted) =>
                {
                    match ledger.budget {
                        budget if budget.max_turns.is_some() => OutOfTurns,
                        budget if budget.max_tokens.is_some() => OutOfTokens,
                        _ => OutOfTime,
                    }
                }
                (Outcome::Failed, Act::Hook(None)) => HookFailed,
                (Outcome::Failed, Act::Model(_)) => Failed,
                (Outcome::Failed, Act::Recap(_)) => FailedForOverflow,
                (Outcome::Failed, _) => FailedByTheStore,
                (Outcome::Aborted, Act::Abort) => Aborted,
                (Outcome::Aborted, _) => AbortedByColdResume,
                (Outcome::Suspended, _) => Suspended,
                (Outcome::Discarded, _) => Discarded,
            }),
            Payload::UserMessage(message) => {
                self.reach_if(message.delivery == Delivery::Steering, Steered);
                self.reach_if(message.delivery == Delivery::Queued, DeliveredFromQueue);
                if let Some((set_in, queued)) = ledger.marker_set_in.zip(ledger.message(&message.message_id)) {
                    self.reach_if(queued.is_a_persons && queued.accepted_in > set_in, MarkerClearedByMessage);
                    self.reach_if(queued.is_a_persons && queued.accepted_in < set_in, MarkerOutlastsMessage);
                }
            }
            Payload::AssistantMessage(reply) => self.reach_if(reply.cut_short, ReplyCutShort),
            Payload::RetryScheduled(it) => self.reach(if it.next.at.is_some() { WaitedForProvider } else { FellBack }),
            Payload::RunRetried(_) => self.reach(Retried),
            Payload::ExternalToolCompleted(it) if matches!(act, Act::Time) && ledger.lost_calls_end_at.is_some() => {
                self.reach_if(it.stopped == Some(ErrorCode::OutcomeUnknown), LostCallGivenUp);
            }
            Payload::MessageRetracted(_) => self.reach(ReplyRetracted),
            Payload::PermissionRequested(asked) => {
                self.reach_if(asked.permission_request.earlier_call.is_some(), AskedAfterUnknownOutcome);
            }
            Payload::PermissionCompleted(ruled) => {
                let is_approved = ruled.result.kind == tenuto_protocol::RulingKind::Approved;
                self.reach_if(is_approved && ruled.edited_arguments.is_none(), ApprovedAsShown);
                self.reach_if(ruled.edited_arguments.is_some(), ApprovedWithEdit);
                self.reach_if(is_approved && ledger.is_dormant, ApprovedWhileParked);
                self.reach_if(ruled.stopped == Some(ErrorCode::Timeout), ApprovalExpired);
            }
            Payload::ExternalToolRequested(sent) => {
                self.reach_if(ledger.offering(&sent.tool_name).count() > 1, DispatchedAmongRivals);
                self.reach_if(sent.attempt > 1, DispatchedAgain);
                self.reach_if(sent.host.is_none(), DispatchedToNobody);
                self.reach_if(ledger.marker_set_in.is_some(), MarkerPassedByRead);
            }
            Payload::ToolComplete(complete) => match (complete.error.as_ref().map(|error| error.code), act) {
                (_, Act::Load) => {
                    self.reach_if(ledger.call(&complete.call_id).is_some_and(|it| it.tool == "wait"), WaitCutOff)
                }
                (Some(ErrorCode::Cancelled), _) => self.reach(CallCancelled),
                (Some(ErrorCode::UserAborted), Act::Interrupt) => self.reach(CallInterrupted),
                (Some(ErrorCode::Timeout), _) => self.reach(CallTimedOut),
                (Some(ErrorCode::OutcomeUnknown), _) => self.reach(CallOutcomeUnknown),
                (Some(ErrorCode::NotStarted), _) => self.reach(CallNotStarted),
                (Some(ErrorCode::InvalidArguments), _) => self.reach(CallMalformed),
                _ => {}
            },
            Payload::MarkerConsumed(_) => self.reach(MarkerConsumed),
            Payload::CleanupEnded(ended) => self.reach(match ended.outcome {
                CleanupOutcome::Done => CleanupDone,
                CleanupOutcome::Failed => CleanupFailed,
                CleanupOutcome::Timeout => CleanupTimedOut,
                CleanupOutcome::Unconfirmed => CleanupUnconfirmed,
            }),
            _ => {}
        }
    }

    pub fn reply(&mut self, ledger: &Ledger, act: &Act) {
        match act {
            Act::Send { reply: Ok(sent), .. } => self.reach_if(sent.already_present, SentAgain),
            Act::Send { reply: Err(_), .. } => self.reach(KeyConflict),
            Act::Answer { reply: Ok(told), .. } => match told.reason.as_deref() {
                None | Some("unknown_request") => {}
                Some("already_answered") => self.reach(AnswerRepeated),
                Some(_) => self.reach(AnswerAfterStop),
            },
            Act::Answer { reply: Err(_), .. } => self.reach(AnswerUnusable),
            Act::Execute { reply: Err(_), .. } => self.reach(DirectCallBusy),
            Act::StaleReply => self.reach_if(ledger.model_call.is_some(), StaleReplyIgnored),
            Act::StaleRecap => self.reach_if(ledger.recap.is_some(), StaleRecapIgnored),
            Act::LaunchEnded(id) => {
                let ending = ledger.call(id).and_then(|call| call.ending.as_ref());
                self.reach_if(ending.is_some_and(|ending| ending.ended_in < ledger.exchange), LaunchDiedLate);
            }
            Act::Inspected(it) if it.rules_number != ledger.rules_number => self.reach(RulesChangedDuringInspection),
            Act::Inspected(it) => match it.verdict {
                Some(Verdict::Allow) => self.reach(RuleAllowed),
                Some(Verdict::Ask) => self.reach(RuleAsked),
                Some(Verdict::Deny { .. }) => self.reach(RuleDenied),
                None => {}
            },
            Act::Resources => self.reach_if(ledger.are_resources_due && ledger.running().next().is_some(), KitCameLate),
            Act::Compact(Err(_)) => self.reach(CompactionRefused),
            Act::Mail { .. } if ledger.seat.is_none() => self.reach(MailMeetsNoSeat),
            Act::Mail { is_repeat, .. } => {
                self.reach_if(*is_repeat, MailOfferedAgain);
                self.reach_if(ledger.is_queue_held, MailMeetsHeldQueue);
                self.reach_if(ledger.handoff.is_some(), MailMeetsHandoff);
            }
            _ => {}
        }
    }

    pub fn recap_request(&mut self, request: &ModelRequest) {
        let is_cut = |entry: &Entry| matches!(entry, Entry::User { text } if text.contains("[cut: "));
        self.reach_if(request.history.iter().any(is_cut), RecapCut);
    }

    pub fn crash(&mut self, ledger: &Ledger) {
        self.reach_if(!ledger.launches.is_empty(), CrashDuringLaunch);
        self.reach_if(ledger.is_query_due, CrashDuringQuery);
        self.reach_if(!ledger.subagent_calls.is_empty(), CrashDuringSubagent);
        self.reach_if(ledger.compaction.is_some(), CrashDuringSummary);
        self.reach_if(ledger.handoff.is_some(), CrashDuringHandoff);
        self.mishap(ledger, [CrashDuringModelCall, CrashDuringApproval, CrashDuringTool, CrashDuringCleanup]);
        self.reach_if(ledger.marker_set_in.is_some(), CrashWithMarker);
    }

    pub fn failed_commit(&mut self, ledger: &Ledger) {
        self.reach_if(
            !ledger.launches.is_empty(),
            if ledger.is_dormant { FailedCommitDuringGrace } else { FailedCommitDuringLaunch },
        );
        self.reach_if(ledger.is_query_due, FailedCommitDuringQuery);
        self.reach_if(!ledger.subagent_calls.is_empty(), FailedCommitDuringSubagent);
        self.reach_if(ledger.compaction.is_some(), FailedCommitDuringSummary);
        self.reach_if(ledger.handoff.is_some(), FailedCommitDuringHandoff);
        self.mishap(
            ledger,
            [
                FailedCommitDuringModelCall,
                FailedCommitDuringApproval,
                FailedCommitDuringTool,
                FailedCommitDuringCleanup,
            ],
        );
    }

    pub fn missed(&self) -> Vec<&'static str> {
        NAMES.iter().zip(self.0).filter(|(_, count)| *count == 0).map(|(name, _)| *name).collect()
    }

    fn context_event(&mut self, ledger: &Ledger, act: &Act, payload: &Payload) {
        match payload {
            Payload::CompactionStart(start) => self.reach(match start.trigger {
                CompactionTrigger::Manual => CompactedOnRequest,
                CompactionTrigger::Threshold => CompactedAtThreshold,
                CompactionTrigger::ContextLimitRetry => CompactedAtOverflow,
            }),
            Payload::CompactionComplete(complete) if complete.success => {
                self.reach(SummaryStored);
                self.reach_if(ledger.model_call.is_some(), SummaryBesideModelCall);
                self.reach_if(ledger.open_calls().any(|call| !call.is_direct), SummaryBesideCalls);
                self.reach_if(ledger.compactions > 0, SummaryOfSummary);
            }
            Payload::CompactionComplete(_) => {
                self.reach(if matches!(act, Act::Recap(_)) { SummaryFailed } else { SummaryStopped });
            }
            Payload::HandoffStarted(started) => self.reach(match started.reason {
                HandoffReason::Manual if started.message_id.is_some() => HandoffByCommand,
                HandoffReason::Manual => HandoffByMethod,
                HandoffReason::Fill => HandoffAtFill,
                HandoffReason::Compactions => HandoffAfterCompaction,
            }),
            Payload::HandoffCancelled(_) => self.reach(HandoffCancelled),
            Payload::Handoff(done) => {
                self.reach_if(ledger.running().next().is_some(), HandedOffInRun);
                self.reach_if(ledger.queued().any(|message| !message.is_command), HandedOffWithHeldMessages);
                self.reach_if(done.summary.is_none(), HandedOffWithoutNote);
            }
            Payload::ToolComplete(complete) => {
                let code = complete.error.as_ref().map(|error| error.code);
                self.reach_if(code == Some(ErrorCode::NotInHandoff), HandoffToolRefused);
            }
            _ => {}
        }
    }

    fn seat_event(&mut self, ledger: &Ledger, act: &Act, payload: &Payload) {
        match payload {
            Payload::UserMessage(message) if message.mail.is_some() => {
                self.reach(MailDelivered);
                self.reach_if(ledger.marker_set_in.is_some(), MailMeetsMarker);
            }
            Payload::RunEnded(ended) if ended.outcome == Outcome::Discarded => {
                self.reach_if(ledger.message(&ended.message_id).is_some_and(|it| it.hops.is_some()), MailDiscarded);
            }
            Payload::ToolComplete(complete) => {
                let Some(call) = ledger.call(&complete.call_id).filter(|call| call.is_a_seats()) else { return };
                let is_result = matches!(act, Act::SeatResult);
                self.reach_if(call.starts > 0, if is_result { SeatCallDone } else { SeatCallStopped });
                self.reach_if(ledger.marker_consumed_in == ledger.exchange, SeatCallRefusedByMarker);
            }
            _ => {}
        }
    }

    fn work_event(&mut self, ledger: &Ledger, act: &Act, payload: &Payload) {
        match payload {
            Payload::CallLaunched(launched) => {
                let Some(call) = ledger.call(&launched.call_id) else { return };
                self.reach(if call.is_for_files() { BuiltinLaunched } else { McpLaunched });
                self.reach_if(call.current != call.arguments, LaunchWithChangedArguments);
            }
            Payload::ToolStart(start) => self.reach_if(start.parent_call_id.is_some(), SubagentCalledTool),
            Payload::ToolComplete(complete) => {
                let Some(call) = ledger.call(&complete.call_id) else { return };
                let code = complete.error.as_ref().map(|error| error.code);
                self.reach_if(code == Some(ErrorCode::BudgetExhausted), BudgetStoppedCall);
                match (code, act) {
                    (None, _) if call.tool == "task" => self.reach(SubagentDone),
                    (Some(ErrorCode::StoreFull), _) => self.reach(SubagentReplyLost),
                    (_, Act::Abort | Act::Interrupt | Act::Cancel { .. }) if !call.conversation.is_empty() => {
                        self.reach(SubagentStopped)
                    }
                    _ if !call.is_launched() => {}
                    (None, _) => self.reach(if ledger.is_dormant { LaunchDoneInGrace } else { LaunchDone }),
                    (Some(ErrorCode::OutcomeUnknown), _) => self.reach(LaunchOutcomeUnknown),
                    (Some(ErrorCode::Cancelled), Act::Time) => self.reach(LaunchOutlastedGrace),
                    _ => self.reach_if(!call.is_handed_over, LaunchStoppedBeforeHandover),
                }
            }
            Payload::HookEnd(end) => self.hook_event(act, end),
            Payload::UserInputCompleted(it) => {
                self.reach(if it.stopped.is_some() { QuestionStopped } else { QuestionAnswered })
            }
            Payload::ElicitationCompleted(it) => {
                self.reach(if it.stopped.is_some() { FormStopped } else { FormFilled })
            }
            Payload::OutputRefused(_) => self.reach(OutputRefused),
            Payload::RunEnded(ended) if ended.outcome == Outcome::Completed => {
                self.reach_if(
                    ledger.spent.final_text.is_some() && ledger.running().any(|it| it.wants_format),
                    OutputFitted,
                );
            }
            _ => {}
        }
    }

    fn hook_event(&mut self, act: &Act, end: &HookEnd) {
        match (&end.output, act) {
            (None, Act::Leave(_)) => self.reach(HookLostItsClient),
            (None, Act::Hook(_)) => self.reach_if(end.hook_type == HookType::PostToolUse, ResultWithheld),
            (None, _) => self.reach(HookAbandoned),
            (Some(output), _) => {
                self.reach_if(output.permission_decision == Some(HookPermission::Allow), HookAllowed);
                self.reach_if(output.permission_decision == Some(HookPermission::Ask), HookAsked);
                self.reach_if(output.permission_decision == Some(HookPermission::Deny), HookDenied);
                self.reach_if(output.modified_args.is_some(), HookModified);
                self.reach_if(output.decision.is_some() && end.hook_type == HookType::AgentStop, HookKeptRunGoing);
            }
        }
    }

    fn mishap(&mut self, ledger: &Ledger, [model_call, approval, tool, cleanup]: [Situation; 4]) {
        let open = || ledger.requests.iter().filter(|request| request.is_open());
        self.reach_if(ledger.model_call.is_some(), model_call);
        self.reach_if(open().any(|request| request.is_permission()), approval);
        self.reach_if(open().any(|request| request.kind == Kind::Tool), tool);
        self.reach_if(!ledger.windows.is_empty(), cleanup);
    }

    pub fn reach(&mut self, situation: Situation) {
        self.reach_if(true, situation);
    }

    pub fn reach_if(&mut self, holds: bool, situation: Situation) {
        self.0[situation as usize] += u64::from(holds);
    }
}

impl Default for Coverage {
    fn default() -> Self {
        Self([0; NAMES.len()])
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().zip(self.0).try_for_each(|(name, count)| writeln!(f, "{count:>10} {name}"))
    }
}
