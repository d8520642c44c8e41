//! What a driver has in flight for an equipped session: its resources, launches, queries and sub-agents' model calls.

use serde_json::{Value, json};
use tenuto_engine::{
    Callback, Effect, EffectId, LaunchResult, ModelUse, Printed, Question, Report as EffectReport, Session,
};
use tenuto_protocol::methods::REQUEST_USER_INPUT;
use tenuto_protocol::{CallId, Error, ErrorCode, HookOutput, HookParams, HookType, Inspection};

use super::{World, model};
use crate::checker::{Act, Inspected, Verdict};
use crate::offers;
use crate::schedule::{Report, Word};

/// It ends with the load.
#[derive(Default)]
pub struct Work {
    /// Alive, whether or not they have been stopped.
    pub launches: Vec<(EffectId, CallId)>,
    /// Each with the number of the rules under which it began.
    pub queries: Vec<(EffectId, Question, u32)>,
    pub subagents: Vec<(EffectId, CallId)>,
    pub has_server: bool,
    pub are_resources_due: bool,
}

impl World<'_> {
    pub fn queries(&self) -> usize {
        self.work.queries.len()
    }

    pub(super) fn equip(&mut self, session: &mut Session, has_server: bool, is_complete: bool) -> Option<Act> {
        self.conditions.equipped.then(|| {
            (self.work.has_server, self.work.are_resources_due) = (has_server, !is_complete);
            session.equip(offers::resources(self.conditions.rules, has_server, is_complete));
            Act::Resources
        })
    }

    pub(super) fn follow_work(&mut self, session: &mut Session) -> Verdict {
        let Work { launches, queries, subagents, are_resources_due, .. } = &mut self.work;
        queries.retain(|(id, ..)| session.wants(*id));
        for (dropped, _) in subagents.extract_if(.., |(id, _)| !session.wants(*id)) {
            self.turn.dropped = Some(dropped);
        }
        for id in session.effects() {
            match session.effect(id) {
                Some(Effect::Launch(launch)) if launches.iter().all(|(started, _)| *started != id) => {
                    self.checker.launched(launch)?;
                    launches.push((id, launch.call.clone()));
                }
                Some(Effect::Query(question)) if queries.iter().all(|(started, ..)| *started != id) => {
                    queries.push((id, question.clone(), self.checker.ledger.rules_number));
                }
                Some(Effect::Model(request, ModelUse::Subagent(_))) if subagents.iter().all(|(it, _)| *it != id) => {
                    subagents.push((id, self.checker.subagent_called(Some(&request))?));
                }
                _ => {}
            }
        }
        launches.iter().try_for_each(|(id, call)| self.checker.launch_followed(call, session.wants(*id)))?;
        let is_question = |query: &Question| matches!(query, Question::Callback(it) if it.method == REQUEST_USER_INPUT);
        let ledger = &mut self.checker.ledger;
        ledger.subagent_calls = subagents.iter().map(|(_, task)| task.clone()).collect();
        ledger.are_resources_due = *are_resources_due;
        ledger.is_query_due = queries.iter().any(|(_, query, _)| !is_question(query));
        Ok(())
    }

    pub(super) fn report_launch(
        &mut self,
        session: &mut Session,
        age: usize,
        report: Report,
        serial: u64,
    ) -> Option<Act> {
        let index = self.work.launches.len().checked_sub(age + 1)?;
        if report == Report::Output {
            session.report(
                self.work.launches[index].0,
                EffectReport::Output(Printed { text: "é".into(), end: 2 * serial }),
            );
            return Some(Act::LaunchSaid);
        }
        let (effect, id) = self.work.launches.remove(index);
        let result = LaunchResult {
            text: format!("output {serial}"),
            is_error: report == Report::Failure,
            ..Default::default()
        };
        session.report(effect, EffectReport::Ended(result));
        Some(Act::LaunchEnded(id))
    }

    pub(super) fn finish_query(&mut self, session: &mut Session, age: usize, word: Word, serial: u64) -> Option<Act> {
        let index = self.work.queries.len().checked_sub(age + 1)?;
        if let Question::Callback(Callback { client, .. }) = &self.work.queries[index].1 {
            self.clients.iter().find(|attached| attached.id == *client)?;
        }
        let (id, query, rules_number) = self.work.queries.remove(index);
        let replied = |reply| {
            EffectReport::Reply(if word == Word::Fail {
                Err(Error::new(ErrorCode::Failure, "It broke."))
            } else {
                Ok(reply)
            })
        };
        let (finding, act) = match query {
            Question::Inspect { name, arguments, .. } => {
                let verdict = verdict(word).filter(|_| self.conditions.rules);
                let found =
                    Inspection { verdict: verdict.clone(), session_rules: vec![name.clone()], ..Inspection::default() };
                (
                    EffectReport::Inspection(Box::new(found)),
                    Act::Inspected(Inspected { tool: name, arguments, verdict, rules_number }),
                )
            }
            Question::Output { .. } => unreachable!("these schedules start no job"),
            Question::Check(order) => (EffectReport::Checked(order.run()), Act::Time),
            Question::Callback(Callback { method: REQUEST_USER_INPUT, .. }) => {
                (replied(json!({ "answer": format!("words {serial}") })), Act::Respond)
            }
            Question::Callback(Callback { params, .. }) => {
                let output = hook_output(&serde_json::from_value(params).unwrap(), word, serial);
                let said: HookOutput = serde_json::from_value(output.clone()).unwrap();
                (replied(json!({ "output": output })), Act::Hook((word != Word::Fail).then(|| said.into())))
            }
        };
        session.report(id, finding);
        Some(act)
    }
}

fn verdict(word: Word) -> Option<tenuto_protocol::Verdict> {
    use tenuto_protocol::Verdict::*;
    match word {
        Word::Allow => Some(Allow),
        Word::Ask => Some(Ask),
        Word::Deny => Some(Deny { rule: "rule".into() }),
        Word::Pass | Word::Modify | Word::Fail => None,
    }
}

fn hook_output(HookParams { hook_type, input, .. }: &HookParams, word: Word, serial: u64) -> Value {
    use HookType::*;
    match (hook_type, word) {
        (PreToolUse, Word::Allow) => json!({ "permissionDecision": "allow" }),
        (PreToolUse, Word::Ask) => json!({ "permissionDecision": "ask" }),
        (PreToolUse, Word::Deny) => json!({ "permissionDecision": "deny" }),
        (PreToolUse, Word::Modify) => {
            json!({ "modifiedArgs": model::arguments(input["toolName"].as_str().unwrap(), 10 * serial) })
        }
        (PostToolUse | PostToolUseFailure, Word::Modify) => json!({ "modifiedResult": format!("redacted {serial}") }),
        (AgentStop | SubagentStop, Word::Deny | Word::Ask) | (UserPromptSubmitted, Word::Deny) => {
            json!({ "decision": "block", "reason": "Notice from a hook: not yet." })
        }
        (SessionStart | SubagentStart | PostToolUse, Word::Ask) => {
            json!({ "additionalContext": "Notice from a hook." })
        }
        _ => json!({}),
    }
}
