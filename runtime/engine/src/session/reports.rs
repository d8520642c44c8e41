//! The one way by which effects come back.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tenuto_protocol::{ErrorCode, Fault, Result, TransformParams, Transformed, json};

use super::Session;
use crate::effects::{EffectId, OpenQuery, Query, Question, Report, Work};
use crate::state::Call;
use crate::{ModelEvent, tools};

impl Session {
    /// Takes what an effect has come to. The report of one that has been dropped is ignored.
    pub fn report(&mut self, id: EffectId, report: Report) {
        let is_last = match &report {
            Report::Model(event) => {
                matches!(event, ModelEvent::Finished(_) | ModelEvent::Failed(_) | ModelEvent::ProviderLost)
            }
            Report::Output(_) | Report::StillRunning(_) => false,
            Report::Found(is_here) => !is_here,
            Report::Reply(_) | Report::Inspection(_) | Report::Checked(_) | Report::Ended(_) => true,
            Report::SeatResult(_) | Report::Read(_) => true,
        };
        if is_last {
            self.finished.push(id);
        }
        let Some(work) = self.volatile.effects.get(id).cloned() else { return };
        if is_last && !matches!(work, Work::Turn(_)) {
            self.drop_effect(id);
        }
        match (work, report) {
            (Work::Turn(agent), Report::Model(event)) => self.take_model_event(id, agent, event),
            (Work::Recap(recap), Report::Model(ModelEvent::Finished(reply))) => {
                self.bill(*reply, |session, reply| session.finish_recap(recap, Ok(reply)));
            }
            (Work::Recap(recap), Report::Model(ModelEvent::Failed(failure))) => {
                if !self.schedule_next_recap(&recap, &failure) {
                    self.finish_recap(recap, Err(Fault { code: failure.code, message: failure.message }));
                }
            }
            (Work::Recap(_), Report::Model(ModelEvent::Discarded(reply))) => self.bill(*reply, |_, _| {}),
            (Work::Recap(_), Report::Model(ModelEvent::ProviderLost)) => self.close_cut_off_compactions(),
            (Work::Query(open), report) => self.take_finding(open, report),
            (Work::Launch(launch), Report::Output(piece)) => self.take_output(&launch.call, piece),
            (Work::Launch(launch), Report::StillRunning(report)) => self.take_still_running(&launch.call, report),
            (Work::Follow(call), Report::Found(is_here)) => {
                self.situation.env.commands.entry(&call).is_here = Some(is_here);
                if self.state.open_call(&call).and_then(Call::due).is_some_and(|due| due <= self.env.now) {
                    self.give_up_if_elsewhere(&call);
                }
            }
            (Work::Follow(call), Report::Output(piece)) => self.take_output(&call, piece),
            (Work::Follow(call), Report::Ended(result)) => {
                self.forget_inspections();
                self.finish_job_of_command(&call, result);
            }
            (Work::StopDetached(_), Report::Ended(_)) => {}
            (Work::Launch(launch), Report::Ended(result)) => self.finish_launch(&launch.call, result),
            (Work::SeatCall(call), Report::SeatResult(result)) => self.finish_seat_call(&call, result),
            (_, report) => debug_assert!(!is_last, "{report:?} is no report of the effect that gave it"),
        }
        if is_last {
            self.advance();
        }
    }

    fn take_finding(&mut self, OpenQuery { query, question, invocation }: OpenQuery, report: Report) {
        match (query, question.as_deref(), report) {
            (Query::Hook(kind, hooked), _, Report::Reply(reply)) => self.finish_hook(kind, hooked, invocation, reply),
            (Query::Question(request), Some(Question::Callback(asked)), Report::Reply(reply)) => {
                self.take_clients_answer(&request, asked.client.clone(), reply);
            }
            (Query::Transform(_), Some(Question::Callback(asked)), Report::Reply(reply)) => {
                self.finish_transform(&asked.params, reply);
            }
            (Query::Inspection(call), _, Report::Inspection(found)) => {
                self.volatile_mut().findings.inspections.insert(call, found.into());
            }
            (Query::ArgumentCheck(call), _, Report::Checked(fit)) => self.take_argument_check(&call, fit),
            (Query::OutputCheck(messages), _, Report::Checked(fit)) => {
                self.volatile_mut().findings.misfit = Some((messages, fit.err()));
            }
            (Query::JobOutput(call, _), _, Report::Read(output)) => self.finish_reading(&call, output),
            (query, _, report) => debug_assert!(false, "{report:?} does not answer {query:?}"),
        }
    }

    fn finish_transform(&mut self, asked: &Value, reply: Result<Value>) {
        let Ok(TransformParams { sections: before, .. }) = json::decode(asked) else { return };
        match read_reply(reply) {
            Ok(Transformed { mut sections }) => {
                sections.retain(|name, _| before.contains_key(name));
                self.volatile_mut().findings.transformed = Some(Arc::new((before, sections)));
            }
            Err(cause) => {
                let message = format!("The client could not transform the system message: {cause}. Mend its callback.");
                self.cut_run_off(Fault { code: ErrorCode::HookFailed, message });
            }
        }
    }

    /// The files or the rules may have changed, so every call has to be inspected again.
    pub(super) fn forget_inspections(&mut self) {
        let volatile = self.volatile_mut();
        volatile.findings.inspections.clear();
        volatile.effects.retain(|work| !matches!(work, Work::Query(OpenQuery { query: Query::Inspection(_), .. })));
    }
}

pub(super) fn read_reply<T: DeserializeOwned>(reply: Result<Value>) -> Result<T, String> {
    let reply = reply.and_then(|reply| tools::check_depth("Its reply", &reply).map(|()| reply));
    let reply = reply.map_err(|error| format!("{:.500}", error.message))?;
    json::decode(&reply).map_err(|cause| format!("its reply is unreadable ({:.200})", cause.to_string()))
}
