//! The calls that a state holds, in the order in which they were made, and found by their ids.

use std::collections::HashMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use tenuto_protocol::CallId;

use super::Call;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Call>", into = "Vec<Call>")]
pub(crate) struct Calls {
    list: Vec<Call>,
    positions: HashMap<CallId, usize>,
}

impl Calls {
    pub fn find(&self, id: &CallId) -> Option<&Call> {
        self.list.get(*self.positions.get(id)?)
    }

    /// The call's id must stay as it is.
    pub(super) fn find_mut(&mut self, id: &CallId) -> Option<&mut Call> {
        self.list.get_mut(*self.positions.get(id)?)
    }

    pub(super) fn push(&mut self, call: Call) {
        self.positions.insert(call.id.clone(), self.list.len());
        self.list.push(call);
    }

    pub(super) fn remove_all(&mut self, which: impl Fn(&Call) -> bool) -> Vec<Call> {
        let (removed, kept): (Vec<Call>, Vec<Call>) = std::mem::take(&mut self.list).into_iter().partition(which);
        *self = kept.into();
        removed
    }
}

impl Deref for Calls {
    type Target = [Call];

    fn deref(&self) -> &[Call] {
        &self.list
    }
}

impl From<Vec<Call>> for Calls {
    fn from(list: Vec<Call>) -> Self {
        let positions = list.iter().enumerate().map(|(position, call)| (call.id.clone(), position)).collect();
        Self { list, positions }
    }
}

impl From<Calls> for Vec<Call> {
    fn from(calls: Calls) -> Self {
        calls.list
    }
}
