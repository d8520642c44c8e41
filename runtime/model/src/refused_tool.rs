//! Finding the tool whose schema an endpoint refused.

/// How an error refers to it.
#[derive(Debug)]
pub(crate) enum RefusedTool {
    /// OpenAI: `Invalid schema for function 'NAME'`.
    Named(String),
    /// Anthropic: `tools.3.custom.input_schema`. Gemini: `tools[0].function_declarations[3].parameters`.
    At(usize),
}

impl RefusedTool {
    pub fn in_error(text: &str) -> Option<Self> {
        if !text.contains("schema") && !text.contains("Schema") && !text.contains("parameters") {
            return None;
        }
        let after = |lead: &&str| text.split(*lead).skip(1).collect::<Vec<_>>();
        let name = ["function '", "tool '"].iter().flat_map(after).find_map(|rest| rest.split_once('\''));
        let place = ["function_declarations[", "tools[", "tools."].iter().flat_map(after);
        let mut place = place.filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
        name.map(|(name, _)| Self::Named(name.into())).or_else(|| place.next().map(Self::At))
    }

    /// Its name, if it is one of those that were sent.
    pub fn among(&self, sent: Vec<String>) -> Option<String> {
        match self {
            Self::Named(name) => sent.into_iter().find(|sent| sent == name),
            Self::At(at) => sent.into_iter().nth(*at),
        }
    }
}
