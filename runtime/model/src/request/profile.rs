use serde_json::json;
use tenuto_protocol::{Compat, ProviderConfig, Result};
use url::Url;

use super::names::CallIds;
use crate::api::Facts;
use crate::bad_option;
use crate::traits::Traits;

/// The [`Compat`] switches, with defaults filled in for one endpoint and model.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Profile {
    pub max_completion_tokens: bool,
    pub stream_usage: bool,
    pub return_reasoning: bool,
    /// DeepSeek wants its reasoning back with every reply, and an empty one with a reply that had none.
    pub reasoning_in_every_turn: bool,
    /// Gemini, from version 3 on, refuses a turn whose calls have no signature.
    pub signed_calls: bool,
    pub call_ids: CallIds,
    pub merge_user_messages: bool,
    pub bridge_tool_results: bool,
    pub encrypted_reasoning: bool,
    pub cache_markers: bool,
    /// One field asks a gateway to place the markers.
    pub cache_field: bool,
    pub thinking_budget: bool,
    pub structured_output: bool,
    pub schema_with_tools: bool,
    pub object_schemas_only: bool,
    pub max_tools: Option<usize>,
}

/// Who serves an endpoint, as far as its options show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Vendor {
    DeepSeek,
    Google,
    Mistral,
    Ollama,
    OpenAi,
    OpenRouter,
    Other,
}

const COMMON_SWITCHES: [&str; 3] = ["maxTools", "schemaWithTools", "structuredOutput"];
const OLLAMA_PORT: u16 = 11434;
/// Their chat template makes its demands wherever they are served.
const MISTRAL_FAMILY: [&str; 7] = ["mistral", "mixtral", "ministral", "magistral", "codestral", "devstral", "pixtral"];
/// They refuse to be asked for encrypted reasoning.
const WITHOUT_REASONING: [&str; 4] = ["gpt-3", "gpt-4", "gpt-5-chat", "chatgpt"];
/// How the names of the Claude models before 4.5 go on, and those of 4.5.
const CLAUDE_4_0: [&str; 4] = ["-4-0", "-4-1", "-4-2025", "-4@"];
const CLAUDE_4_5: &str = "-4-5";

impl Profile {
    pub(super) fn new(compat: Compat, api: &Facts, vendor: Vendor, model: &str, traits: Traits) -> Self {
        let model = model.to_lowercase().replace('.', "-");
        let named = |parts: &[&str]| parts.iter().any(|part| model.contains(part));
        let openai = vendor == Vendor::OpenAi;
        let mistral = vendor == Vendor::Mistral || named(&MISTRAL_FAMILY);
        let claude = named(&["claude"]);
        let early_claude = named(&["claude-3"]) || (claude && (named(&CLAUDE_4_0) || model.ends_with("-4")));
        let has = |switch| api.switches.contains(&switch);
        let is_messages = has("thinkingBudget");
        // Other hosts of the open R1 models refuse the field that DeepSeek's own API demands.
        let deepseek = vendor == Vendor::DeepSeek || (model.starts_with("deepseek-") && !named(&["r1"]));
        let gemini = model.starts_with("gemini-") || (vendor == Vendor::Google && named(&["gemini"]));
        let budget_by_name = early_claude || !claude || named(&[CLAUDE_4_5]);
        Self {
            max_completion_tokens: compat.max_completion_tokens.unwrap_or(openai),
            stream_usage: compat.stream_usage.unwrap_or(vendor != Vendor::Mistral),
            return_reasoning: compat.return_reasoning.unwrap_or(true),
            reasoning_in_every_turn: deepseek,
            signed_calls: gemini && !named(&["gemini-1", "gemini-2"]),
            call_ids: match has("shortCallIds") {
                true if compat.short_call_ids.unwrap_or(mistral) => CallIds::Short,
                true if !openai => CallIds::Any,
                _ => CallIds::Plain,
            },
            merge_user_messages: compat.merge_user_messages.unwrap_or(mistral),
            bridge_tool_results: compat.bridge_tool_results.unwrap_or(mistral),
            encrypted_reasoning: compat.encrypted_reasoning.unwrap_or(!named(&WITHOUT_REASONING)),
            cache_markers: is_messages && compat.cache_markers.unwrap_or(true),
            cache_field: !is_messages && compat.cache_markers.unwrap_or(vendor == Vendor::OpenRouter && claude),
            thinking_budget: compat.thinking_budget.or(traits.thinking.needs_budget()).unwrap_or(budget_by_name),
            structured_output: compat.structured_output.unwrap_or(vendor != Vendor::DeepSeek && !early_claude),
            schema_with_tools: compat.schema_with_tools.unwrap_or(!matches!(vendor, Vendor::Ollama | Vendor::Google)),
            object_schemas_only: openai,
            max_tools: compat.max_tools.or((openai && has("maxCompletionTokens")).then_some(128)),
        }
    }
}

impl Vendor {
    pub fn of(config: &ProviderConfig) -> Self {
        let url = config.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        let under = |domain| host.strip_suffix(domain).is_some_and(|rest: &str| rest.is_empty() || rest.ends_with('.'));
        let is_named = |name| config.model_provider.as_ref().is_some_and(|product| product.eq_ignore_ascii_case(name));
        let ollama = url.as_ref().and_then(Url::port) == Some(OLLAMA_PORT) || is_named("ollama");
        let vendors = [
            (Self::OpenAi, under("openai.com") || under("openai.azure.com") || config.kind.as_deref() == Some("azure")),
            (Self::Mistral, under("mistral.ai")),
            (Self::DeepSeek, under("deepseek.com") || is_named("deepseek")),
            (Self::OpenRouter, under("openrouter.ai") || is_named("openrouter")),
            (Self::Google, under("googleapis.com")),
            (Self::Ollama, ollama),
        ];
        vendors.into_iter().find(|(_, serves)| *serves).map_or(Self::Other, |(vendor, _)| vendor)
    }
}

/// Refuses a switch that would change nothing in this API.
pub(super) fn check_switches(compat: Compat, api: &Facts) -> Result<()> {
    let given = json!(compat);
    let mut given = given.as_object().into_iter().flatten().map(|(switch, _)| switch.as_str());
    match given.find(|switch| !COMMON_SWITCHES.contains(switch) && !api.switches.contains(switch)) {
        Some(switch) => {
            Err(bad_option(&format!("compat.{switch}"), format!("does not apply to {}. Leave it out.", api.title)))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Api;
    use crate::chat::ChatCompletions;

    #[test]
    fn the_host_sets_defaults_and_a_switch_overrides_them() {
        let with = |compat, host| {
            let config = ProviderConfig { base_url: Some(format!("https://{host}/v1")), ..ProviderConfig::default() };
            Profile::new(compat, ChatCompletions.facts(), Vendor::of(&config), "m", Traits::default())
        };
        let of = |host| with(Compat::default(), host);
        assert!(of("api.openai.com").max_completion_tokens && of("api.openai.com").max_tools == Some(128));
        assert!(of("api.mistral.ai").call_ids == CallIds::Short && !of("api.mistral.ai").stream_usage);
        assert!(!of("api.deepseek.com").structured_output && !of("localhost:11434").schema_with_tools);
        assert!(of("notopenai.com") == of("localhost"));
        let compat = Compat { max_completion_tokens: Some(false), ..Compat::default() };
        assert!(!with(compat, "api.openai.com").max_completion_tokens);
    }
}
