//! What is known of a model.

/// It comes from the model's configuration, its endpoint's list, or what its endpoint has refused.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub vision: Option<bool>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub thinking: Thinking,
}

/// Whether a model takes each of the types of `thinking` in Anthropic's API.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Thinking {
    pub adaptive: Option<bool>,
    pub enabled: Option<bool>,
    pub disabled: Option<bool>,
}

impl Thinking {
    pub fn or(self, other: Self) -> Self {
        Self {
            adaptive: self.adaptive.or(other.adaptive),
            enabled: self.enabled.or(other.enabled),
            disabled: self.disabled.or(other.disabled),
        }
    }

    /// Whether an effort has to be sent as a budget of tokens.
    pub fn needs_budget(self) -> Option<bool> {
        match (self.adaptive, self.enabled) {
            (Some(adaptive), _) => Some(!adaptive),
            (None, enabled) => enabled,
        }
    }
}

/// Whether the name is in the style of those that OpenAI's own API serves.
pub fn is_openai_model(name: &str) -> bool {
    // These have open weights, so whoever names one runs it on a server of their own.
    if name.starts_with("gpt-oss") {
        return false;
    }
    let is_o_series = name.strip_prefix('o').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_o_series || ["gpt-", "chatgpt-", "codex-", "ft:"].iter().any(|start| name.starts_with(start))
}

/// OpenAI's list of models states no windows, so a name has to tell.
pub(crate) fn window_by_name(name: &str) -> Option<u64> {
    /// From GPT-5 on, a model takes at least this much input. Those that take more charge double for it.
    const RECENT: u64 = 272_000;
    if ["o3", "o4"].iter().any(|series| name.split('-').next() == Some(series)) {
        return Some(200_000);
    }
    let version = name.strip_prefix("gpt-")?.split('-').next()?;
    let generation: u32 = version.split('.').next()?.parse().ok()?;
    // Azure spells GPT-3.5 as `gpt-35`, and the chat and spark variants have small windows.
    let is_recent = (5..35).contains(&generation) && !name.contains("chat") && !name.contains("spark");
    if is_recent || version == "4.1" { Some(RECENT) } else { None }
}

#[cfg(test)]
mod tests {
    use super::is_openai_model;

    #[test]
    fn a_model_with_open_weights_is_not_sent_to_openai() {
        assert!(is_openai_model("gpt-5.4"));
        assert!(!is_openai_model("gpt-oss-120b"));
        assert!(!is_openai_model("gpt-oss:20b"));
    }
}
