//! When the context is so full that it needs a summary or a handoff.

use tenuto_protocol::{HandoffReason, InfiniteSessions, json};

use super::{Decision, Obstacle, Situation, Step};
use crate::effects::Summary;
use crate::state::{AgentId, Phase};

const BACKGROUND_THRESHOLD: f64 = 0.8;
const BLOCKING_THRESHOLD: f64 = 0.95;
/// These are one exchange, and the next message.
const FIRST_ENTRIES: usize = 3;
/// With a threshold that a summary alone passes, or a model that cannot write one, every turn would try again.
const ENTRIES_BETWEEN: usize = 6;

const HANDOFF_AT_PERCENT: u32 = 85;
const HANDOFF_AFTER_COMPACTIONS: u32 = 1;
/// A fuller context leaves the model no room to answer.
const FITS_BELOW_PERCENT: u32 = 95;

impl Situation {
    /// Gives `None` if the turn needs no summary, or need not wait for the one that is being written.
    pub(super) fn compact_before_turn(&self, agent: &AgentId) -> Option<Decision> {
        let policy = self.compaction_policy()?;
        let context = self.state.context_of(agent);
        let fill = self.context_tokens_of(agent) as f64 / context.window() as f64;
        let is_full = fill >= policy.buffer_exhaustion_threshold.unwrap_or(BLOCKING_THRESHOLD);
        if let Some((_, recap)) = self.volatile.effects.recap_of(agent) {
            let must_wait = recap.summary.as_ref().is_some_and(|summary| summary.holds_turn || is_full);
            return if must_wait { Some(Obstacle::Input.into()) } else { None };
        }
        let is_due = is_full || fill >= policy.background_compaction_threshold.unwrap_or(BACKGROUND_THRESHOLD);
        let least = context.length_when_compacted.map_or(FIRST_ENTRIES, |length| length + ENTRIES_BETWEEN);
        if !is_due || context.history.len() < least || context.answered_length() <= context.floor() {
            return None;
        }
        let summary = Summary {
            // The turn's input is kept even if the turn does not wait, since a crash or a park may make it start again.
            end: context.history.len(),
            // As in protocol v3, a low threshold holds only the turns after the one that starts the summary.
            holds_turn: is_full && fill >= BLOCKING_THRESHOLD,
            ..Summary::up_to(context.answered_length())
        };
        Some(Step::StartSummary(agent.clone(), summary).into())
    }

    pub(crate) fn compaction_policy(&self) -> Option<InfiniteSessions> {
        let policy = self.state.setup.settings.infinite_sessions.clone().unwrap_or_default();
        if policy.enabled == Some(false) { None } else { Some(policy) }
    }

    /// This is asked at the end of a turn, and of a compaction.
    pub(crate) fn reason_to_hand_off(&self) -> Option<HandoffReason> {
        let policy = self.state.setup.settings.handoff.as_ref()?;
        let context = &self.state.context;
        let is_in_turn = self.state.run.as_ref().is_some_and(|run| run.turn.phase != Phase::BeforeTurn);
        if policy.enabled == Some(false) || is_in_turn || context.has_just_tried_handoff() {
            return None;
        }
        let tokens = u128::from(self.context_tokens());
        let is_filled = |percent: u32| tokens * 100 >= u128::from(context.window()) * u128::from(percent);
        // A fresh context would ask for the same results again, and be as full.
        if context.answered_length() < context.history.len() && !is_filled(FITS_BELOW_PERCENT) {
            None
        } else if context.compactions >= policy.after_compactions.unwrap_or(HANDOFF_AFTER_COMPACTIONS) {
            Some(HandoffReason::Compactions)
        } else if is_filled(policy.at_percent.unwrap_or(HANDOFF_AT_PERCENT)) {
            Some(HandoffReason::Fill)
        } else {
            None
        }
    }

    pub(crate) fn context_tokens(&self) -> u64 {
        self.context_tokens_of(&AgentId::Own)
    }

    pub(crate) fn context_tokens_of(&self, agent: &AgentId) -> u64 {
        self.state.context_of(agent).tokens(|| {
            let request = self.request_of(agent);
            request.system.len() + json::encode(&request.tools).get().len()
        })
    }
}
