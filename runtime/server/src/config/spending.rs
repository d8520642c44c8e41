//! The `[budget]` and `[prices."MODEL"]` tables.

use std::sync::Arc;

use serde_json::Value;
use tenuto_protocol::{Budget, Price, Prices, Result, limits};

use super::document::Document;
use super::document::Shape::{self, Amount, Count, Table};

pub(super) const BUDGET: Shape = Table(&[
    ("max_turns", Count),
    ("max_tokens", Count),
    ("max_duration_ms", Count),
    ("max_cost_usd", Amount),
    ("max_repeats", Count),
]);
pub(super) const PRICE: Shape =
    Table(&[("input", Amount), ("output", Amount), ("cache_read", Amount), ("cache_write", Amount)]);

pub(super) fn read_prices(document: &Document) -> Result<Arc<Prices>> {
    let mut prices = Prices::new();
    for (model, table) in document.tables("prices") {
        let refuse = |complaint: &str| document.refuse(&["prices", model], complaint);
        let missing = || refuse("A price needs `input` and `output`, in dollars for a million tokens. Add both.");
        if table.as_object().into_iter().flatten().any(|(_, dollars)| dollars.as_f64() > Some(limits::PRICE)) {
            return Err(refuse(&format!("A price is in dollars for a million tokens, up to {}.", limits::PRICE)));
        }
        let price = Price {
            input: table["input"].as_f64().ok_or_else(missing)?,
            output: table["output"].as_f64().ok_or_else(missing)?,
            cache_read: table["cache_read"].as_f64(),
            cache_write: table["cache_write"].as_f64(),
        };
        prices.insert(model.into(), price);
    }
    Ok(prices.into())
}

/// Each key of a tenant's own table takes the place of that key in `[budget]`.
pub(super) fn read_budget(document: &Document, tenant: &str) -> Result<Option<Budget>> {
    let own = &document.root["tenants"][tenant]["budget"];
    let value = |key: &str| -> &Value { if own[key].is_null() { &document.root["budget"][key] } else { &own[key] } };
    let refuse = |key: &str, complaint: &str| {
        let path = ["tenants", tenant, "budget", key];
        document.refuse(if own[key].is_null() { &path[2..] } else { &path }, complaint)
    };
    let keys = ["max_turns", "max_tokens", "max_duration_ms", "max_cost_usd", "max_repeats"];
    if let Some(key) = keys.into_iter().find(|key| value(key).as_f64() == Some(0.0)) {
        return Err(refuse(key, &format!("`{key}` must be above 0. For no bound, leave it out.")));
    }
    let budget = Budget {
        max_turns: value("max_turns").as_u64(),
        max_tokens: value("max_tokens").as_u64(),
        max_duration_ms: value("max_duration_ms").as_u64(),
        max_cost_usd: value("max_cost_usd").as_f64(),
        max_repeats: value("max_repeats").as_u64(),
    };
    if budget.max_cost_usd.is_some() && document.tables("prices").next().is_none() {
        let complaint = r#"`max_cost_usd` needs a price, and none is built in. Add a [prices."MODEL"] table."#;
        return Err(refuse("max_cost_usd", complaint));
    }
    Ok(if budget == Budget::default() { None } else { Some(budget) })
}
