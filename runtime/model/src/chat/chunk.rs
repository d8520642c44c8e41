//! A response, or one chunk of it, as providers really write it: any field may be missing or null.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tenuto_protocol::Usage;

use crate::cost;

#[derive(Deserialize)]
pub(super) struct Chunk<'a> {
    #[serde(borrow)]
    pub model: Option<Text<'a>>,
    #[serde(borrow)]
    pub choices: Option<Vec<Choice<'a>>>,
    /// Read apart, so that odd accounting cannot spoil a good reply.
    #[serde(borrow)]
    pub usage: Option<&'a RawValue>,
    pub error: Option<Box<Value>>,
}

/// An optional `Cow` would always be copied; inside this wrapper it borrows.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

#[derive(Deserialize)]
pub(super) struct Choice<'a> {
    #[serde(borrow)]
    pub delta: Option<Message<'a>>,
    #[serde(borrow)]
    pub message: Option<Box<Message<'a>>>,
    pub finish_reason: Option<String>,
    pub native_finish_reason: Option<Box<Value>>,
    pub error: Option<Box<Value>>,
    /// Kimi reports the usage of a stream here.
    #[serde(borrow)]
    pub usage: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
pub(super) struct Message<'a> {
    /// A string, or a list of [`Part`]s.
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    pub refusal: Option<String>,
    pub reasoning_content: Option<String>,
    pub reasoning: Option<String>,
    pub reasoning_details: Option<Vec<Map<String, Value>>>,
    #[serde(borrow)]
    pub tool_calls: Option<Vec<CallDelta<'a>>>,
    pub extra_content: Option<Box<Value>>,
}

#[derive(Deserialize)]
pub(super) struct Part {
    pub text: Option<String>,
    pub refusal: Option<String>,
    pub thinking: Option<Vec<Part>>,
    pub signature: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct CallDelta<'a> {
    pub index: Option<i64>,
    pub id: Option<String>,
    #[serde(borrow)]
    pub function: Option<FunctionDelta<'a>>,
    pub extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
pub(super) struct FunctionDelta<'a> {
    pub name: Option<String>,
    /// A string of JSON text, or the object itself.
    #[serde(borrow)]
    pub arguments: Option<&'a RawValue>,
}

const CACHE_READS: [&str; 4] =
    ["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens", "/cache_read_input_tokens"];

/// Counts are running totals, so each replaces the one before it.
pub(super) fn updated_usage(earlier: Option<Usage>, counts: &RawValue) -> Option<Usage> {
    let Ok(counts) = serde_json::from_str::<Value>(counts.get()) else { return earlier };
    let earlier = earlier.unwrap_or_default();
    let count = |pointer| counts.pointer(pointer).and_then(Value::as_u64);
    let input_tokens = count("/prompt_tokens").or(earlier.input_tokens);
    // Gemini and xAI leave reasoning out of `completion_tokens`, but bill it and count it in the total.
    let beyond_input = count("/total_tokens").zip(input_tokens).and_then(|(total, input)| total.checked_sub(input));
    let cached = CACHE_READS.into_iter().find_map(count);
    let written = count("/prompt_tokens_details/cache_write_tokens").or(count("/cache_creation_input_tokens"));
    let usage = Usage {
        input_tokens,
        output_tokens: count("/completion_tokens").max(beyond_input).or(earlier.output_tokens),
        cache_read_tokens: cached.or(earlier.cache_read_tokens),
        cache_write_tokens: written.or(earlier.cache_write_tokens),
        reasoning_tokens: count("/completion_tokens_details/reasoning_tokens").or(earlier.reasoning_tokens),
        cost_usd: cost::stated_in(&counts).or(earlier.cost_usd),
    };
    (usage != Usage::default()).then_some(usage)
}
