//! What a driver has in flight for an equipped session: its kit, launches, chores and sub-agents' model calls.

use serde_json::{Value, json};
use tenuto_engine::{Callback, Chore, ChoreId, Finding, ModelCallId, Session};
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
    pub launches: Vec<CallId>,
    /// Each with the number of the rules under which it began.
    pub chores: Vec<(ChoreId, Chore, u32)>,
    pub subagents: Vec<(ModelCallId, CallId)>,
    pub has_server: bool,
    pub is_kit_due: bool,
}

impl World<'_> {
    pub fn chores(&self) -> usize {
        self.work.chores.len()
    }

    pub(super) fn equip(&mut self, session: &mut Session, has_server: bool, is_complete: bool) -> Option<Act> {
        self.conditions.equipped.then(|| {
            (self.work.has_server, self.work.is_kit_due) = (has_server, !is_complete);
            session.equip(offers::kit(self.conditions.rules, has_server, is_complete));
            Act::Kit
        })
    }

    pub(super) fn follow_work(&mut self, session: &mut Session) -> Verdict {
        for launch in session.take_launches() {
            self.checker.launched(&launch)?;
            self.work.launches.push(launch.id);
        }
        self.work.launches.iter().try_for_each(|id| self.checker.launch_followed(id, session.wants_launch(id)))?;

        let Work { chores, subagents, is_kit_due, .. } = &mut self.work;
        chores.retain(|(id, ..)| session.chores().any(|(wanted, _)| wanted == *id));
        for (id, chore) in session.chores() {
            if chores.iter().all(|(started, ..)| *started != id) {
                chores.push((id, chore.clone(), self.checker.ledger.rules_number));
            }
        }

        for (dropped, _) in subagents.extract_if(.., |(id, _)| session.subagent_calls().all(|wanted| wanted != *id)) {
            self.turn.dropped = Some(dropped);
        }
        for id in session.subagent_calls() {
            if subagents.iter().all(|(started, _)| *started != id) {
                subagents.push((id, self.checker.subagent_called(session.subagent_request(id).as_ref())?));
            }
        }
        let is_question = |chore: &Chore| matches!(chore, Chore::Callback(it) if it.method == REQUEST_USER_INPUT);
        let ledger = &mut self.checker.ledger;
        ledger.subagent_calls = subagents.iter().map(|(_, task)| task.clone()).collect();
        ledger.is_kit_due = *is_kit_due;
        ledger.is_chore_due = chores.iter().any(|(_, chore, _)| !is_question(chore));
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
            session.launch_said(&self.work.launches[index], "é".into());
            return Some(Act::LaunchSaid);
        }
        let id = self.work.launches.remove(index);
        session.finish_launch(&id, format!("output {serial}"), Vec::new(), report == Report::Failure);
        Some(Act::LaunchEnded(id))
    }

    pub(super) fn finish_chore(&mut self, session: &mut Session, age: usize, word: Word, serial: u64) -> Option<Act> {
        let index = self.work.chores.len().checked_sub(age + 1)?;
        if let Chore::Callback(Callback { client, .. }) = &self.work.chores[index].1 {
            self.clients.iter().find(|attached| attached.id == *client)?;
        }
        let (id, chore, rules_number) = self.work.chores.remove(index);
        let replied = |reply| {
            Finding::Reply(if word == Word::Fail {
                Err(Error::new(ErrorCode::Failure, "It broke."))
            } else {
                Ok(reply)
            })
        };
        let (finding, act) = match chore {
            Chore::Inspect { name, arguments, .. } => {
                let verdict = verdict(word).filter(|_| self.conditions.rules);
                let found =
                    Inspection { verdict: verdict.clone(), session_rules: vec![name.clone()], ..Inspection::default() };
                (Finding::Inspection(found), Act::Inspected(Inspected { tool: name, arguments, verdict, rules_number }))
            }
            Chore::Callback(Callback { method: REQUEST_USER_INPUT, .. }) => {
                (replied(json!({ "answer": format!("words {serial}") })), Act::Respond)
            }
            Chore::Callback(Callback { params, .. }) => {
                let output = hook_output(&serde_json::from_value(params).unwrap(), word, serial);
                let said: HookOutput = serde_json::from_value(output.clone()).unwrap();
                (replied(json!({ "output": output })), Act::Hook((word != Word::Fail).then(|| said.into())))
            }
        };
        session.finish_chore(id, finding);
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
