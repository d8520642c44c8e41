use tenuto_protocol::Compat;

/// The [`Compat`] switches, with defaults filled in for one host and model.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Profile {
    pub max_completion_tokens: bool,
    pub stream_usage: bool,
    pub return_reasoning: bool,
    pub short_call_ids: bool,
    pub merge_user_messages: bool,
    pub bridge_tool_results: bool,
    pub max_tools: Option<usize>,
}

/// Their chat template makes its demands wherever they are served.
const MISTRAL_FAMILY: [&str; 7] = ["mistral", "mixtral", "ministral", "magistral", "codestral", "devstral", "pixtral"];

impl Profile {
    pub fn new(compat: Compat, host: &str, model: Option<&str>) -> Self {
        let under = |domain| host.strip_suffix(domain).is_some_and(|rest: &str| rest.is_empty() || rest.ends_with('.'));
        let openai = under("openai.com") || under("openai.azure.com");
        let model = model.unwrap_or_default().to_lowercase();
        let mistral = under("mistral.ai") || MISTRAL_FAMILY.iter().any(|family| model.contains(family));
        Self {
            max_completion_tokens: compat.max_completion_tokens.unwrap_or(openai),
            stream_usage: compat.stream_usage.unwrap_or(!under("mistral.ai")),
            return_reasoning: compat.return_reasoning.unwrap_or(true),
            short_call_ids: compat.short_call_ids.unwrap_or(mistral),
            merge_user_messages: compat.merge_user_messages.unwrap_or(mistral),
            bridge_tool_results: compat.bridge_tool_results.unwrap_or(mistral),
            max_tools: compat.max_tools.or(openai.then_some(128)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_sets_defaults_and_a_switch_overrides_them() {
        let of = |host| Profile::new(Compat::default(), host, None);
        assert!(of("api.openai.com").max_completion_tokens && of("api.openai.com").max_tools == Some(128));
        assert!(of("api.mistral.ai").short_call_ids && !of("api.mistral.ai").stream_usage);
        assert!(of("notopenai.com") == of("localhost"));
        let compat = Compat { max_completion_tokens: Some(false), ..Compat::default() };
        assert!(!Profile::new(compat, "api.openai.com", None).max_completion_tokens);
    }
}
