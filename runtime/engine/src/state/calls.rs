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

    /// Puts `stand_in` in the place of a call, which goes to the end.
    pub(super) fn displace(&mut self, id: &CallId, stand_in: Call) {
        let Some(&position) = self.positions.get(id) else { return };
        self.positions.insert(stand_in.id.clone(), position);
        let call = std::mem::replace(&mut self.list[position], stand_in);
        self.push(call);
    }

    /// No call's id may change.
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.list.iter_mut()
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
