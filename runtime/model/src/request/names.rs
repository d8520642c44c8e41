//! Stand-ins for names and ids that a provider would refuse. Each depends only on the original, so it is the same
//! in every turn and every process.

use std::borrow::Cow;

use tenuto_protocol::ToolSpec;

/// The way back from the names that a model was given to the tools' own.
pub(crate) struct Aliases(Vec<(String, String)>);

/// The call ids that an endpoint takes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum CallIds {
    #[default]
    Any,
    /// Nine letters and digits.
    Short,
    /// Letters, digits, `_` and `-`, and no id twice in a request.
    Plain,
}

const PLAIN_ID_BYTES: usize = 40;
const NAME_BYTES: usize = 64;
const SHORT_ID_BYTES: usize = 9;

impl Aliases {
    pub fn of(tools: &[&ToolSpec]) -> Self {
        let aliased = tools.iter().filter_map(|tool| match tool_name(&tool.name) {
            Cow::Borrowed(_) => None,
            Cow::Owned(alias) => Some((alias, tool.name.clone())),
        });
        Self(aliased.collect())
    }

    pub fn resolve(&self, name: &mut String) {
        if let Some((_, original)) = self.0.iter().find(|(alias, _)| alias == name) {
            name.clone_from(original);
        }
    }
}

pub(crate) fn tool_name(name: &str) -> Cow<'_, str> {
    if (1..=NAME_BYTES).contains(&name.len()) && name.chars().all(allowed) {
        return name.into();
    }
    let stem: String = name.chars().take(NAME_BYTES - 9).map(|c| if allowed(c) { c } else { '_' }).collect();
    format!("{stem}_{:08x}", digest(name) >> 32).into()
}

pub(crate) fn is_plain_id(id: &str) -> bool {
    (1..=PLAIN_ID_BYTES).contains(&id.len()) && id.chars().all(allowed)
}

fn allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(crate) fn short_call_id(id: &str) -> Cow<'_, str> {
    if id.len() == SHORT_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return id.into();
    }
    let digits = std::iter::successors(Some(digest(id)), |rest| Some(rest / 36));
    digits.take(SHORT_ID_BYTES).filter_map(|rest| char::from_digit((rest % 36) as u32, 36)).collect()
}

/// Unlike the standard hasher's, this value is the same in every build.
pub(crate) fn digest(text: &str) -> u64 {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    digest.as_ref()[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
