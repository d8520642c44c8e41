//! Passing on the arguments of calls while they arrive.

use std::collections::HashMap;

use tenuto_engine::{ModelEvent, ReplyCall};

/// For each call's id, the call's place in the reply and how much of its arguments has been passed on.
#[derive(Default)]
pub(crate) struct ArrivingCalls(HashMap<String, (usize, usize)>);

impl ArrivingCalls {
    /// What is new in the call at `place`, whose arguments only grow.
    ///
    /// The engine replaces an id that is empty or repeats, so clients could not match the pieces of such a call.
    pub fn news(&mut self, place: usize, call: &ReplyCall) -> Option<ModelEvent> {
        if call.id.is_empty() || call.name.is_empty() {
            return None;
        }
        if !self.has_begun(call) {
            self.0.insert(call.id.clone(), (place, 0));
        }
        let (first_place, told) = self.0.get_mut(&call.id)?;
        let untold = call.arguments.get(*told..)?;
        if *first_place != place || untold.is_empty() {
            return None;
        }
        *told = call.arguments.len();
        let piece = ReplyCall { id: call.id.clone(), name: call.name.clone(), arguments: untold.into() };
        Some(ModelEvent::Arguments(Box::new(piece)))
    }

    fn has_begun(&self, call: &ReplyCall) -> bool {
        self.0.contains_key(&call.id)
    }

    /// The arguments of the finished calls that did not come in pieces.
    pub fn rest(mut self, calls: &[ReplyCall]) -> Vec<ModelEvent> {
        self.0.retain(|_, (_, told)| *told > 0);
        let mut events = Vec::new();
        for (place, call) in calls.iter().enumerate() {
            if !self.has_begun(call) {
                events.extend(self.news(place, call));
            }
        }
        events
    }
}
