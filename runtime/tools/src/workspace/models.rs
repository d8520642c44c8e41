//! An agent's `model` is written for another runtime's menu: `sonnet`, `GPT-4.1` or `Claude Sonnet 4.5 (copilot)`.

/// Claude Code takes each of these for the newest model of that family.
const FAMILIES: [&str; 4] = ["fable", "haiku", "opus", "sonnet"];

/// The models that a session's agents can be given.
#[derive(Default)]
pub struct ModelMenu {
    /// The session's own model.
    pub current: Option<String>,
    /// The models of the session's endpoint, as a session would name them. There are none if it has no list.
    pub listed: Vec<String>,
    /// Names such as `provider/model` that lead to an endpoint of their own.
    pub routed: Vec<String>,
}

impl ModelMenu {
    pub(super) fn find(&self, wanted: &str) -> Option<String> {
        // The session's own model comes first, since it is known to work.
        let known = || self.current.iter().chain(&self.listed);
        if known().chain(&self.routed).any(|id| id == wanted) {
            return Some(wanted.into());
        }
        let name = Name::of(wanted.split('(').next().unwrap_or(wanted));
        if let ([family], []) = (&name.words[..], &name.version[..])
            && FAMILIES.contains(&family.as_str())
        {
            let is_of_family = |id: &&String| Name::of(id).words.contains(family);
            // Of equal versions, the shortest name is the one without a suffix such as `:thinking`.
            let rank = |id: &&String| (Name::of(id).version, std::cmp::Reverse(id.len()));
            let newest = || self.listed.iter().filter(is_of_family).max_by_key(rank);
            return self.current.iter().find(is_of_family).or_else(newest).cloned();
        }
        if let Some(id) = known().find(|id| Name::of(id) == name) {
            return Some(id.clone());
        }
        // An endpoint without a list may still know the name, unless that is an editor's label.
        let is_label = wanted.contains(|it: char| it.is_whitespace() || it.is_uppercase());
        if self.listed.is_empty() && !is_label { Some(wanted.into()) } else { None }
    }
}

/// The models that a file's entry names, in order. There are none if it leaves the choice to the session.
pub(super) fn choices(entries: Vec<String>) -> Vec<String> {
    let names = entries.iter().flat_map(|entry| entry.split('|')).map(|name| name.trim().trim_matches(['"', '\'']));
    let is_choice = |name: &&str| !["inherit", "default", "auto"].contains(&name.to_ascii_lowercase().as_str());
    names.filter(|name| !name.is_empty()).take_while(is_choice).map(String::from).collect()
}

/// What stays the same however a model is spelled.
#[derive(PartialEq)]
struct Name {
    /// In alphabetical order.
    words: Vec<String>,
    /// It stops before a date.
    version: Vec<u32>,
}

impl Name {
    fn of(model: &str) -> Self {
        let model = model.rsplit('/').next().unwrap_or(model).to_ascii_lowercase();
        let parts = model.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty() && *it != "latest");
        let mut words: Vec<String> = parts.clone().filter(|it| it.parse::<u32>().is_err()).map(String::from).collect();
        words.sort();
        let before_date = parts.filter(|it| it.parse::<u32>().is_ok()).take_while(|number| number.len() < 4);
        Self { words, version: before_date.filter_map(|number| number.parse().ok()).collect() }
    }
}
