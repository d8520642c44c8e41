use serde::de::IgnoredAny;
use serde_json::Value;
use tenuto_engine::ReplyCall;

use super::chunk::CallDelta;
use crate::reply::Draft;

/// Tool calls, put together from deltas. Neither an index nor an id can be relied on to be there, or to be unique.
#[derive(Default)]
pub(super) struct Calls(pub Vec<Call>);

#[derive(Default)]
pub(super) struct Call {
    pub call: ReplyCall,
    pub extra_content: Option<Value>,
    index: Option<i64>,
}

impl Calls {
    /// A `whole` delta is a call by itself.
    pub fn absorb(&mut self, delta: CallDelta<'_>, whole: bool, draft: &mut Draft) {
        let function = delta.function.unwrap_or_default();
        let text = |raw: &str| serde_json::from_str(raw).unwrap_or_else(|_| raw.to_owned());
        let piece = ReplyCall {
            id: delta.id.unwrap_or_default(),
            name: function.name.unwrap_or_default(),
            arguments: function.arguments.map(|raw| text(raw.get())).unwrap_or_default(),
        };
        if piece == ReplyCall::default() && delta.extra_content.is_none() {
            return;
        }
        let at = if whole { None } else { self.continued_by(&piece, delta.index) }.unwrap_or_else(|| {
            self.0.push(Call { index: delta.index, ..Call::default() });
            self.0.len() - 1
        });
        let Call { call, extra_content, .. } = &mut self.0[at];
        let mut added = piece.arguments.len();
        call.arguments.push_str(&piece.arguments);
        for (known, given) in [(&mut call.id, piece.id), (&mut call.name, piece.name)] {
            if known.is_empty() {
                added += given.len();
                *known = given;
            }
        }
        if let Some(extra) = delta.extra_content {
            added += extra.to_string().len();
            *extra_content = Some(extra);
        }
        draft.other_bytes += added;
        draft.grown_calls.push(at);
    }

    fn continued_by(&self, piece: &ReplyCall, index: Option<i64>) -> Option<usize> {
        let at = self.0.iter().rposition(|open| {
            let same_index = index.is_none() || open.index.is_none() || open.index == index;
            same_index && (piece.id.is_empty() || open.call.id.is_empty() || open.call.id == piece.id)
        })?;
        // With no index or id to tell two calls apart, a name does. But some providers repeat it in every delta.
        let open = &self.0[at].call;
        let begins_anew = || piece.arguments.starts_with('{') && is_complete(&open.arguments);
        let another = !piece.name.is_empty() && !open.name.is_empty() && (piece.name != open.name || begins_anew());
        (!another).then_some(at)
    }
}

fn is_complete(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}
