//! Whether an agent goes round in circles: making calls that it has just made, and getting what it got then.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{Call, Stage};

/// A cycle of up to this many turns is recognised.
const TURNS_REMEMBERED: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Repeats {
    /// Digests of the latest turns that made calls.
    recent: VecDeque<u64>,
    /// How many turns in a row were each the same as a recent one.
    pub count: u64,
    /// What `count` was when the model was told.
    pub told_at: Option<u64>,
    /// In how many turns in a row the same calls were cut off by the death of whatever ran them.
    pub crashes: u64,
}

impl Repeats {
    pub fn turn_ended(&mut self, calls: &[Call]) {
        if calls.is_empty() || calls.iter().any(|call| call.has_waited) {
            return;
        }
        // A sum does not depend on the order of the calls.
        let digest = calls.iter().map(digest_of).fold(0, u64::wrapping_add);
        if self.recent.contains(&digest) {
            self.count += 1;
        } else {
            self.count = 0;
            self.told_at = None;
        }
        if self.recent.back() != Some(&digest) {
            self.crashes = 0;
        }
        if calls.iter().any(|call| call.was_cut_off) {
            self.crashes += 1;
        }
        if self.recent.len() == TURNS_REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back(digest);
    }
}

fn digest_of(call: &Call) -> u64 {
    let mut hasher = DefaultHasher::new();
    call.name.hash(&mut hasher);
    call.arguments.hash(&mut hasher);
    if let Stage::Ended { text, images, .. } = &call.stage {
        text.hash(&mut hasher);
        images.iter().for_each(|image| image.data.hash(&mut hasher));
    }
    hasher.finish()
}
