//! The sessions of `tenuto acp`, which have the same defaults as those of `run` and `chat`.

use std::path::Path;

use tenuto_acp::{Policy, UntrustedServers};
use tenuto_protocol::Settings;

use super::{policy, trust};
use crate::flags::EditorFlags;

impl Policy for EditorFlags {
    fn of_new_session(&self) -> Settings {
        Settings { model: self.model.clone(), ..policy::of_new_session(&self.policy) }
    }

    fn changes(&self, stored: &Settings) -> Settings {
        policy::changes(&self.policy, stored)
    }

    fn servers_to_trust(&self, directory: &Path) -> Option<UntrustedServers> {
        trust::question_for_editor(directory)
    }
}
