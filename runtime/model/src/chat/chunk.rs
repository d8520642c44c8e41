//! A response, or one chunk of it, as providers really write it: any field may be missing or null.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tenuto_protocol::Usage;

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

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_cache_hit_tokens: Option<u64>,
    prompt_tokens_details: Option<CountDetails>,
    completion_tokens_details: Option<CountDetails>,
}

#[derive(Deserialize)]
struct CountDetails {
    cached_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

/// Counts are running totals, so each replaces the one before it.
pub(super) fn updated_usage(earlier: Option<Usage>, counts: &RawValue) -> Option<Usage> {
    let Ok(counts) = serde_json::from_str::<Counts>(counts.get()) else { return earlier };
    let earlier = earlier.unwrap_or_default();
    let cached = counts.prompt_tokens_details.and_then(|details| details.cached_tokens);
    let reasoning = counts.completion_tokens_details.and_then(|details| details.reasoning_tokens);
    let usage = Usage {
        input_tokens: counts.prompt_tokens.or(earlier.input_tokens),
        output_tokens: counts.completion_tokens.or(earlier.output_tokens),
        cache_read_tokens: cached.or(counts.prompt_cache_hit_tokens).or(earlier.cache_read_tokens),
        reasoning_tokens: reasoning.or(earlier.reasoning_tokens),
    };
    (usage != Usage::default()).then_some(usage)
}
