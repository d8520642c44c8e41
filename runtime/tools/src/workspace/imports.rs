//! The files that a `CLAUDE.md` takes in, each with a word such as `@docs/style.md`.

/// The paths of the Markdown files that the text names so, outside its code. Any other kind of file could be one that
/// holds secrets, so the model has to ask for it.
pub(super) fn in_text(text: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    let mut is_fenced = false;
    for line in text.lines() {
        if line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~") {
            is_fenced = !is_fenced;
        } else if !is_fenced {
            let words = line.split('`').step_by(2).flat_map(str::split_whitespace);
            let named = words.filter_map(|word| word.trim_end_matches(['.', ',', ';', ':', ')']).strip_prefix('@'));
            paths.extend(named.filter(|path| path.to_ascii_lowercase().ends_with(".md")));
        }
    }
    paths
}
