//! A state saved from time to time, so that loading costs what the live context costs.
//!
//! It is only a cache. One that another build wrote is passed over, and the log is folded from its start.

use serde::{Deserialize, Serialize};
use tenuto_protocol::{RUNTIME_VERSION, json};

use super::State;

/// Raise this whenever the fold of an existing log changes.
const FOLD_VERSION: u32 = 12;

#[derive(Serialize, Deserialize)]
struct Checkpoint<S> {
    version: (String, u32),
    state: S,
}

impl State {
    pub fn seq(&self) -> u64 {
        self.seq
    }

    pub fn to_checkpoint(&self) -> String {
        json::encode(&Checkpoint { version: version(), state: self }).get().into()
    }

    pub fn from_checkpoint(text: &str) -> Option<Self> {
        serde_json::from_str::<Checkpoint<Self>>(text).ok().filter(|it| it.version == version()).map(|it| it.state)
    }
}

fn version() -> (String, u32) {
    (RUNTIME_VERSION.into(), FOLD_VERSION)
}
