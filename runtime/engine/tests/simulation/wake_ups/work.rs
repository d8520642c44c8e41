//! What the model asks for, and the detached commands that the two machines have.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;
use tenuto_engine::{ModelEvent, ModelReply, ReplyCall};
use tenuto_protocol::{CallId, Timestamp};

#[derive(Default)]
pub struct Processes(BTreeMap<CallId, Process>);

struct Process {
    machine: bool,
    /// Its keeper ends it then, if nothing has before.
    ends_at: Timestamp,
}

impl Processes {
    pub fn start(&mut self, call: &CallId, machine: bool, ends_at: Timestamp) {
        self.0.insert(call.clone(), Process { machine, ends_at });
    }

    pub fn is_on(&self, call: &CallId, machine: bool) -> bool {
        self.0.get(call).is_some_and(|process| process.machine == machine)
    }

    pub fn has_exited_on(&self, call: &CallId, machine: bool, now: Timestamp) -> bool {
        self.0.get(call).is_some_and(|process| process.machine == machine && process.ends_at <= now)
    }

    pub fn alive(&self, now: Timestamp) -> Vec<CallId> {
        self.0.iter().filter(|(_, process)| process.ends_at > now).map(|(call, _)| call.clone()).collect()
    }

    pub fn end(&mut self, call: &CallId, now: Timestamp) {
        if let Some(process) = self.0.get_mut(call) {
            process.ends_at = process.ends_at.min(now);
        }
    }
}

pub fn final_reply(serial: u64) -> ModelEvent {
    ModelEvent::Finished(Box::new(ModelReply { text: format!("reply {serial}"), ..ModelReply::default() }))
}

pub fn random_reply(dice: &mut Rng, serial: u64) -> ModelEvent {
    if dice.u8(..3) == 0 {
        return final_reply(serial);
    }
    let calls = (0..dice.u64(1..3)).map(|index| random_call(dice, 10 * serial + index)).collect();
    ModelEvent::Finished(Box::new(ModelReply { calls, ..ModelReply::default() }))
}

fn random_call(dice: &mut Rng, serial: u64) -> ReplyCall {
    let (text, job) = (format!("order {serial}"), format!("job-{}", dice.u8(1..4)));
    let (name, arguments) = match dice.u8(..14) {
        0..3 => ("bash", json!({ "command": text, "background": true })),
        3..6 => ("bash", json!({ "command": text, "detach": true })),
        6 => ("bash", json!({ "command": text })),
        7..9 => ("task", json!({ "agent_type": "general-purpose", "prompt": text, "mode": "background" })),
        9 => ("task", json!({ "agent_type": "general-purpose", "prompt": text })),
        10 => ("read_bash", json!({ "id": job, "wait": dice.u8(..3) })),
        11 => ("stop_bash", json!({ "id": job })),
        // It needs approval, so it is also the call that a person's message overtakes.
        _ => ("schedule", json!({ "prompt": text, "afterMs": dice.u64(..4_000) })),
    };
    ReplyCall { id: format!("call {serial}"), name: name.into(), arguments: arguments.to_string() }
}
