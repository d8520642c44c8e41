//! What a provider says that a reply cost.

use serde_json::Value;

const TICKS_IN_A_DOLLAR: f64 = 1e10;

/// Reads the figure of OpenRouter, Perplexity or xAI from the `usage` of any of the three APIs.
pub(crate) fn stated_in(usage: &Value) -> Option<f64> {
    let dollars = |value: &Value| value.as_f64().filter(|dollars| *dollars >= 0.0);
    if let Some(ticks) = usage["cost_in_usd_ticks"].as_u64() {
        return Some(ticks as f64 / TICKS_IN_A_DOLLAR);
    }
    let charged = dollars(&usage["cost"]).or(dollars(&usage["cost"]["total_cost"]))?;
    // With the user's own key, OpenRouter charges only its fee, and the model's provider bills the rest.
    if usage["is_byok"] == true {
        return Some(charged + dollars(&usage["cost_details"]["upstream_inference_cost"]).unwrap_or(0.0));
    }
    Some(charged)
}
