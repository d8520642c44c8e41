//! What `reasoningEffort` becomes: an effort for recent models, and a budget of tokens for the others.

use serde_json::{Value, json};
use tenuto_engine::Entry;
use tenuto_protocol::{Error, ErrorCode, Result};

use crate::layout::Layout;
use crate::request::Prompt;

const SMALLEST_BUDGET: u64 = 1_024;
const BUDGETS: [(&str, u64); 6] = [
    ("minimal", SMALLEST_BUDGET),
    ("low", 2_048),
    ("medium", 8_192),
    ("high", 16_384),
    ("xhigh", 24_000),
    ("max", u64::MAX),
];

/// The request's `thinking`, and its `output_config.effort`.
pub(super) fn settings<'a>(
    prompt: &Prompt<'a>,
    max_tokens: u64,
    warnings: &mut Vec<String>,
) -> Result<(Value, Option<&'a str>)> {
    let effort = match prompt.request.reasoning_effort {
        None => return Ok((Value::Null, None)),
        Some("none") if !can_stop_thinking(prompt) => {
            warnings.push("This model always thinks, so the `reasoningEffort` \"none\" is sent as \"low\".".into());
            return Ok((Value::Null, Some("low")));
        }
        Some("none") => return Ok((json!({ "type": "disabled" }), None)),
        Some(effort) if !prompt.style.profile.thinking_budget => {
            // The API's scale starts at `low`.
            let effort = if effort == "minimal" { "low" } else { effort };
            // Recent models leave the text of their thinking out unless it is asked for.
            return Ok((json!({ "type": "adaptive", "display": "summarized" }), Some(effort)));
        }
        Some(effort) => effort,
    };
    let refuse =
        |complaint| Error::new(ErrorCode::ModelRejected, format!("The session's `reasoningEffort` {complaint}"));
    let Some((_, budget)) = BUDGETS.iter().find(|(name, _)| *name == effort) else {
        let names = BUDGETS.map(|(name, _)| name).join(", ");
        return Err(refuse(format!("must be one of these for this model: none, {names}.")));
    };
    if max_tokens <= SMALLEST_BUDGET {
        return Err(refuse(format!(
            "needs room to think. Raise the provider's maxOutputTokens above {SMALLEST_BUDGET}."
        )));
    }
    if began_without_thinking(prompt) {
        warnings.push(
            "`reasoningEffort` takes effect after this turn's tool calls, because the API lets a model think only in \
             a turn that it began by thinking."
                .into(),
        );
        return Ok((json!({ "type": "disabled" }), None));
    }
    // The thinking counts towards the limit, and must leave room for the reply.
    let budget = (max_tokens - max_tokens / 4).min(*budget).max(SMALLEST_BUDGET);
    Ok((json!({ "type": "enabled", "budget_tokens": budget }), None))
}

fn can_stop_thinking(prompt: &Prompt<'_>) -> bool {
    let model = prompt.model.to_lowercase();
    prompt.traits.thinking.disabled.unwrap_or(!model.contains("fable") && !model.contains("mythos"))
}

/// Whether tool calls are under way that another model began, or this one with its thinking off.
fn began_without_thinking(prompt: &Prompt<'_>) -> bool {
    let entries = prompt.request.history.iter().enumerate().rev();
    let replies =
        entries.filter_map(|(at, entry)| if let Entry::Assistant(reply) = entry { Some((at, reply)) } else { None });
    let first = replies.take_while(|(_, reply)| !reply.calls.is_empty()).last();
    first.is_some_and(|(at, reply)| !prompt.style.own_data::<Layout>(reply, at).has_reasoning())
}
