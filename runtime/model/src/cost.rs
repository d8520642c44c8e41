//! What a provider says that a reply cost.

use serde_json::Value;

/// Reads OpenRouter's figure from the `usage` of any of the three APIs.
pub(crate) fn stated_in(usage: &Value) -> Option<f64> {
    let dollars = |value: &Value| value.as_f64().filter(|dollars| *dollars >= 0.0);
    let charged = dollars(&usage["cost"])?;
    // With the user's own key, OpenRouter charges only its fee, and the model's provider bills the rest.
    if usage["is_byok"] == true {
        return Some(charged + dollars(&usage["cost_details"]["upstream_inference_cost"])?);
    }
    Some(charged)
}
