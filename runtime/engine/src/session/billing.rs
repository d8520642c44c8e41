//! Seeing to it that each reply of a model has its cost, and is in the log once.

use tenuto_protocol::Payload;
use tenuto_protocol::events::ReplyDiscarded;

use super::{Output, Session};
use crate::ModelReply;
use crate::state::AgentId;

impl Session {
    /// Prices a reply, and hands it to `take`. If that stores no event with its usage, one is added.
    pub(super) fn bill(&mut self, agent: &AgentId, mut reply: ModelReply, take: impl FnOnce(&mut Self, ModelReply)) {
        self.add_cost(agent, &mut reply);
        let discarded = ReplyDiscarded { model: Some(reply.model.clone()), usage: reply.usage };
        let before = self.outputs.len();
        take(self, reply);
        let has_bill =
            |output: &Output| matches!(output, Output::Event { event, .. } if event.payload.bill().is_some());
        if !self.outputs[before..].iter().any(has_bill) {
            self.record(Payload::ReplyDiscarded(discarded));
        }
    }

    /// A cost that the provider states is the bill itself, so no price overrules it.
    fn add_cost(&self, agent: &AgentId, reply: &mut ModelReply) {
        let Some(usage) = &mut reply.usage else { return };
        if usage.cost_usd.is_some() {
            return;
        }
        let price = |model: &str| self.env.terms.price(&self.state.setup.settings, model);
        // A session may have changed its model while the call was under way, so the reply's own name comes first.
        let found = price(&reply.model).or_else(|| price(self.model_of(agent)?));
        usage.cost_usd = found.and_then(|price| price.cost_of(*usage));
    }
}
