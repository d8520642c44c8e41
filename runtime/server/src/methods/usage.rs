//! What model calls have cost, and whether a budget in dollars can be kept.

use tenuto_protocol::*;
use tenuto_store::{Grouping, UsageQuery};

use super::Caller;
use crate::Config;
use crate::sessions::{Access, Route};

pub async fn report(caller: Caller, params: UsageParams) -> Result<UsageReport> {
    let grouping = match params.group_by.as_deref().unwrap_or("model") {
        "model" => Grouping::Model,
        "day" => Grouping::Day,
        "label" => Grouping::EveryLabel,
        other => match other.strip_prefix("label:") {
            Some(name) => Grouping::Label(name.into()),
            None => return Err(Error::invalid_params("`groupBy` takes `model`, `day`, `label` or `label:NAME`.")),
        },
    };
    let query = UsageQuery {
        session: params.session_id,
        labels: params.labels.unwrap_or_default(),
        since: params.since,
        until: params.until,
        grouping,
        cursor: params.cursor,
        limit: super::page_size(params.limit.or(Some(limits::PAGE_ITEMS)))?,
    };
    // A sum over a whole tenant keeps a reader of the store for long.
    let _turn = caller.runtime().whole_reads.acquire().await;
    Ok(caller.runtime().store.usage(query).await?)
}

/// Refuses a budget in dollars unless each model that the settings name has a price. A model that only its endpoint
/// knows, or that a sub-agent brings, is found out at its first reply.
pub(super) fn check_prices(settings: &Settings, access: &Access, config: &Config) -> Result<()> {
    let budget = settings.budget.unwrap_or_default().within(config.terms.budget.unwrap_or_default());
    if budget.max_cost_usd.is_none() {
        return Ok(());
    }
    let refuse = |what: &str| {
        let is_capped = config.terms.budget.is_some_and(|ceiling| ceiling.max_cost_usd.is_some());
        let option = if is_capped { "" } else { "the option `prices`, or " };
        Err(Error::invalid_params(format!(
            "`budget.maxCostUsd` cannot be kept, since {what} has no price. Give one in {option}[prices] in tenuto.toml."
        )))
    };
    let has_price = |model: &str| config.terms.price(settings, model).is_some();
    let fallbacks = settings.fallback_models.iter().flatten().map(|model| Some(model.as_str()));
    for model in std::iter::once(settings.model.as_deref()).chain(fallbacks) {
        let route = Route::find(model, access, config, None).ok();
        let on_wire = route.as_ref().and_then(|route| route.endpoint.provider_and_model(model).1);
        if let Some(name) = model.or(on_wire)
            && !has_price(name)
            && !on_wire.is_some_and(has_price)
        {
            return refuse(&format!("the model `{name:.200}`"));
        }
    }
    if config.terms.prices.is_empty() && settings.prices.as_ref().is_none_or(Prices::is_empty) {
        return refuse("the model");
    }
    Ok(())
}
