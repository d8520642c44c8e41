use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenuto_engine::{AssistantEntry, EntryCall};

/// The order in which a reply's reasoning, text and calls came, for the APIs that want them back in that order.
///
/// It is stored as provider data. It holds neither text nor calls but points into the entry, which a hook may rewrite.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Layout(pub Vec<Slot>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Slot {
    /// Just as it came.
    Reasoning(Value),
    Text(Range<usize>, Labels),
    /// The entry's next call.
    Call(Labels),
}

/// Fields that came with a text or a call and go back with it, such as its id.
pub(crate) type Labels = Map<String, Value>;

pub(crate) enum Part<'a> {
    Reasoning(Value),
    Text(&'a str, Labels),
    /// With the id to send for it.
    Call(&'a EntryCall, &'a str, Labels),
}

impl Layout {
    pub fn has_reasoning(&self) -> bool {
        self.0.iter().any(|slot| matches!(slot, Slot::Reasoning(_)))
    }

    /// Nothing, if the entry says all that there is to say.
    pub fn into_data(self) -> Option<Value> {
        let labelled = |slot: &Slot| matches!(slot, Slot::Text(_, labels) if labels.contains_key("phase"));
        (self.has_reasoning() || self.0.iter().any(labelled)).then(|| serde_json::to_value(self).ok())?
    }

    /// Whether the slots hold all of `text` once and in order, but for blanks between them.
    fn covers(&self, text: &str) -> bool {
        let end = self.0.iter().try_fold(0, |end, slot| match slot {
            Slot::Text(range, _) => {
                text.get(range.clone())?;
                text.get(end..range.start)?.trim().is_empty().then_some(range.end)
            }
            _ => Some(end),
        });
        end == Some(text.len())
    }

    /// All of `entry`, in this order as far as the two still agree. Blank text, which providers refuse, is left out.
    pub fn arrange<'a>(self, entry: &'a AssistantEntry, ids: &'a [String]) -> Vec<Part<'a>> {
        let text_is_intact = self.covers(&entry.text);
        let mut whole_text = (!text_is_intact).then_some(entry.text.as_str());
        let mut calls = entry.calls.iter().zip(ids);
        let mut parts = Vec::new();
        for slot in self.0 {
            match slot {
                Slot::Reasoning(reasoning) => parts.push(Part::Reasoning(reasoning)),
                Slot::Text(range, labels) if text_is_intact => parts.push(Part::Text(&entry.text[range], labels)),
                Slot::Text(_, labels) => parts.extend(whole_text.take().map(|text| Part::Text(text, labels))),
                Slot::Call(labels) => {
                    parts.extend(whole_text.take().map(|text| Part::Text(text, Labels::new())));
                    parts.extend(calls.next().map(|(call, id)| Part::Call(call, id, labels)));
                }
            }
        }
        parts.extend(whole_text.map(|text| Part::Text(text, Labels::new())));
        parts.extend(calls.map(|(call, id)| Part::Call(call, id, Labels::new())));
        parts.retain(|part| !matches!(part, Part::Text(text, _) if text.trim().is_empty()));
        // A reply may be cut off in its reasoning, and reasoning that leads to nothing is refused.
        while parts.pop_if(|part| matches!(part, Part::Reasoning(_))).is_some() {}
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(text: &str, ranges: [Range<usize>; 2]) -> Vec<String> {
        let entry = AssistantEntry { text: text.into(), reasoning: None, calls: Vec::new(), provider_data: None };
        let parts = Layout(ranges.map(|range| Slot::Text(range, Labels::new())).into()).arrange(&entry, &[]);
        parts
            .iter()
            .filter_map(|part| if let Part::Text(text, _) = part { Some((*text).into()) } else { None })
            .collect()
    }

    #[test]
    fn text_goes_back_whole_if_its_slots_leave_some_out_or_overlap() {
        assert_eq!(sent("ab\n\ncd", [0..2, 4..6]), ["ab", "cd"]);
        for ranges in [[0..1, 3..4], [2..2, 4..4], [0..4, 2..3], [0..3, 2..4]] {
            assert_eq!(sent("abcd", ranges), ["abcd"]);
        }
    }
}
