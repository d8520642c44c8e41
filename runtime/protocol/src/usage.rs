//! What model calls have cost.

use std::collections::BTreeMap;

use crate::{Labels, Payload, SessionId, Timestamp, Usage, apply};

/// By the name of the model.
pub type Prices = BTreeMap<String, Price>;

/// US dollars for a million tokens.
#[apply(object)]
#[derive(Copy, Default)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(deserialize_with = "crate::json::number")]
    pub input: f64,
    #[serde(deserialize_with = "crate::json::number")]
    pub output: f64,
    /// As `input` if absent.
    #[serde(default, deserialize_with = "crate::json::fraction")]
    pub cache_read: Option<f64>,
    /// As `input` if absent.
    #[serde(default, deserialize_with = "crate::json::fraction")]
    pub cache_write: Option<f64>,
}

impl Price {
    /// Gives `None` if the provider counted nothing.
    pub fn cost_of(&self, usage: Usage) -> Option<f64> {
        usage.input_tokens.or(usage.output_tokens)?;
        let read = usage.cache_read_tokens.unwrap_or(0);
        let written = usage.cache_write_tokens.unwrap_or(0);
        let uncached = usage.input_tokens.unwrap_or(0).saturating_sub(read).saturating_sub(written);
        let millionths = uncached as f64 * self.input
            + read as f64 * self.cache_read.unwrap_or(self.input)
            + written as f64 * self.cache_write.unwrap_or(self.input)
            + usage.output_tokens.unwrap_or(0) as f64 * self.output;
        Some(to_dollars(to_nanodollars(millionths / 1e6)))
    }
}

/// Finds a model's price by its own name, then without its provider's, and then without the date of its release.
pub fn price_of<'a>(prices: &'a Prices, model: &str) -> Option<&'a Price> {
    let bare = model.split_once('/').map_or(model, |(_, bare)| bare);
    [model, bare, undated(model), undated(bare)].into_iter().find_map(|name| prices.get(name))
}

/// Providers answer to `name` as `name-2026-01-31` or `name-20260131`.
fn undated(model: &str) -> &str {
    for pattern in ["-0000-00-00", "-00000000"] {
        let Some((name, end)) = model.split_at_checked(model.len().saturating_sub(pattern.len())) else { continue };
        if end.replace(|it: char| it.is_ascii_digit(), "0") == pattern {
            return name;
        }
    }
    model
}

/// Costs are summed as whole numbers, so that a sum does not depend on its order.
pub fn to_nanodollars(dollars: f64) -> u64 {
    (dollars * 1e9).round() as u64
}

pub fn to_dollars(nanodollars: u64) -> f64 {
    nanodollars as f64 / 1e9
}

/// One model call that this session made.
pub struct Bill<'a> {
    /// Older logs do not name the model of a sub-agent or a summary.
    pub model: Option<&'a str>,
    pub usage: Usage,
}

impl Payload {
    /// Each model call that gave a reply is in exactly one event. A fork's copy of that event is no call of the fork's.
    pub fn bill(&self) -> Option<Bill<'_>> {
        let (model, usage) = match self {
            Self::AssistantMessage(it) if !it.inherited => (&it.model, it.usage),
            Self::CompactionComplete(it) if !it.inherited => (&it.model, it.compaction_tokens_used),
            Self::SubagentReplied(it) => (&it.model, it.usage),
            Self::Handoff(it) => (&it.model, it.usage),
            Self::ReplyDiscarded(it) => (&it.model, it.usage),
            _ => return None,
        };
        if model.is_none() && usage.is_none() {
            return None;
        }
        Some(Bill { model: model.as_deref(), usage: usage.unwrap_or_default() })
    }
}

#[apply(object)]
#[derive(Default)]
pub struct UsageParams {
    pub session_id: Option<SessionId>,
    /// A session must have every one of these.
    pub labels: Option<Labels>,
    /// Counts the calls that ended at this instant or later.
    #[serde(default, deserialize_with = "Timestamp::deserialize_given")]
    pub since: Option<Timestamp>,
    /// Counts the calls that ended before this instant.
    #[serde(default, deserialize_with = "Timestamp::deserialize_given")]
    pub until: Option<Timestamp>,
    /// `model`, which is the default, `day`, `label`, or `label:NAME` for the values of one label.
    pub group_by: Option<String>,
    /// The most groups in a page. 1,000 if absent.
    #[schemars(range(min = 1, max = crate::limits::PAGE_ITEMS))]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[apply(object)]
pub struct UsageReport {
    /// Of every call that the params select, whichever page this is.
    #[serde(flatten)]
    pub total: UsageSum,
    /// In the order of their keys.
    pub groups: Vec<UsageGroup>,
    /// Fetches the next groups. Absent on the last page.
    pub cursor: Option<String>,
}

#[apply(object)]
pub struct UsageGroup {
    /// The model, the day in UTC as `2026-01-31`, a label as `NAME=VALUE`, or the value of the one label.
    /// It is empty for the calls that have none.
    pub key: String,
    #[serde(flatten)]
    pub sum: UsageSum,
}

#[apply(object)]
#[derive(Copy, Default)]
pub struct UsageSum {
    pub model_calls: u64,
    /// It includes the tokens that were read from the cache or written to it.
    pub input_tokens: u64,
    /// It includes the reasoning.
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub reasoning_tokens: u64,
    /// Absent if no call had a price.
    #[serde(default, deserialize_with = "crate::json::fraction")]
    pub cost_usd: Option<f64>,
    /// The calls that `costUsd` leaves out, because they had no price.
    pub unpriced_calls: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_are_paid_for_once_at_their_own_price() {
        let price = Price { input: 3.0, output: 15.0, cache_read: Some(0.3), cache_write: Some(3.75) };
        let usage = Usage {
            input_tokens: Some(10_000),
            output_tokens: Some(1_000),
            cache_read_tokens: Some(7_000),
            cache_write_tokens: Some(2_000),
            ..Usage::default()
        };
        assert_eq!(price.cost_of(usage), Some(0.0276));
        assert_eq!(price.cost_of(Usage::default()), None);
    }

    #[test]
    fn a_price_covers_a_dated_release_but_no_other_model() {
        let prices = Prices::from([("big".into(), Price::default())]);
        for model in ["big", "work/big", "big-2026-01-31", "work/big-20260131"] {
            assert!(price_of(&prices, model).is_some(), "{model}");
        }
        for model in ["big-mini", "big-2", "big-mini-20260131", "", "éééééééé"] {
            assert!(price_of(&prices, model).is_none(), "{model}");
        }
    }
}
