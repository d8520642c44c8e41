//! What a model call costs. The price is chosen as the call starts, by the model that it asks for.

use std::sync::Arc;

use tenuto_engine::ModelEvent;
use tenuto_protocol::{Price, Prices, Settings, price_of};

use super::Route;
use crate::Config;

pub(crate) struct Pricing {
    /// In the order in which they count.
    tables: Vec<Arc<Prices>>,
    /// The model's name, unless its endpoint chooses.
    model: Option<String>,
    price: Option<Price>,
    is_operators: bool,
    has_budget: bool,
}

impl Pricing {
    /// `model` is the name that the session gives, and `route` where that leads, if it leads anywhere.
    pub fn of(model: Option<&str>, route: Option<&Route>, settings: &Settings, config: &Config) -> Self {
        let is_operators = config.budget().is_some_and(|ceiling| ceiling.max_cost_usd.is_some());
        let has_budget = is_operators || settings.budget.is_some_and(|budget| budget.max_cost_usd.is_some());
        // A session's own price must neither stretch the operator's ceiling, nor lower what a tenant owes the operator.
        let mut tables = vec![config.prices.clone()];
        if let Some(own) = settings.prices.clone().filter(|_| !is_operators) {
            let comes_first = config.tenant.is_operator() || route.is_some_and(|route| route.reference.is_own);
            tables.insert(if comes_first { 0 } else { 1 }, Arc::new(own));
        }

        let on_wire = route.and_then(|route| route.endpoint.provider_and_model(model).1);
        let provider = route.and_then(|route| route.reference.name.as_deref());
        let in_full = provider.zip(on_wire).map(|(provider, model)| format!("{provider}/{model}"));
        let names: Vec<&str> = [in_full.as_deref(), model, on_wire].into_iter().flatten().collect();
        let price = tables.iter().find_map(|table| names.iter().find_map(|name| price_of(table, name))).copied();
        Self { tables, model: model.or(on_wire).map(String::from), price, is_operators, has_budget }
    }

    /// Says why a budget in dollars cannot be kept with this model, if that is known before its reply.
    pub fn objection(&self) -> Option<String> {
        if !self.has_budget || self.price.is_some() {
            return None;
        }
        let what = match &self.model {
            Some(model) => format!("the model `{model:.200}`"),
            None if self.tables.iter().all(|table| table.is_empty()) => "the model".into(),
            None => return None,
        };
        let option = if self.is_operators { "" } else { "the option `prices`, or in " };
        Some(format!(
            "`budget.maxCostUsd` cannot be kept, since {what} has no price. Give one in {option}[prices] in tenuto.toml."
        ))
    }

    /// A cost that the provider states is the bill itself, so no price overrules it.
    pub fn add_cost(&self, event: &mut ModelEvent) {
        if let ModelEvent::Finished(reply) | ModelEvent::Discarded(reply) = event
            && let Some(usage) = &mut reply.usage
            && usage.cost_usd.is_none()
        {
            let by_reply = || self.tables.iter().find_map(|table| price_of(table, &reply.model)).copied();
            usage.cost_usd = self.price.or_else(by_reply).and_then(|price| price.cost_of(*usage));
        }
    }
}
