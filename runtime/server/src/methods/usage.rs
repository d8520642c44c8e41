//! What model calls have cost, and whether a budget in dollars can be kept.

use tenuto_protocol::*;
use tenuto_store::{Grouping, UsageQuery};

use super::Caller;
use crate::Config;
use crate::sessions::{Access, Pricing, Route};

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

/// Refuses a budget in dollars unless each model that the settings name has a price. Any other model is checked
/// when it is about to be called.
pub(super) fn check_prices(settings: &Settings, access: &Access, config: &Config) -> Result<()> {
    if settings.budget.into_iter().chain(config.budget()).all(|budget| budget.max_cost_usd.is_none()) {
        return Ok(());
    }
    let fallbacks = settings.fallback_models.iter().flatten().map(|model| Some(model.as_str()));
    for model in std::iter::once(settings.model.as_deref()).chain(fallbacks) {
        let route = Route::find(model, access, config, None).ok();
        if let Some(objection) = Pricing::of(model, route.as_ref(), settings, config).objection() {
            return Err(Error::invalid_params(objection));
        }
    }
    Ok(())
}
