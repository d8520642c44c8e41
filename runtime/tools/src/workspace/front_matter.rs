//! Front matter as people write it. Other runtimes take much that is not YAML, such as `description: Use when: asked`
//! or `globs: *.ts`, so a value that YAML cannot read is taken as plain text.

use serde_json::{Map, Value};

/// These narrow an agent. A line that starts with one must never pass for the rest of another key's text.
const GUARDS: [&str; 7] =
    ["tools", "allowedtools", "disallowedtools", "hooks", "isolation", "permissionmode", "readonly"];

/// `yaml` starts with the opening `---`, so that the lines in an error are those of the file.
pub(super) fn fields(yaml: &str) -> Result<Map<String, Value>, String> {
    match parse(yaml) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("its front matter has no keys. Write lines of `key: value`.".into()),
        Err(error) => {
            key_by_key(yaml).ok_or_else(|| format!("its front matter is not valid YAML: {error}. Correct it."))
        }
    }
}

/// Keys match in any letter case, with or without `-` and `_`.
pub(super) fn letters(key: &str) -> String {
    key.chars().filter(|it| !matches!(it, '-' | '_' | ' ')).map(|it| it.to_ascii_lowercase()).collect()
}

/// Whether a text has what would be front matter that narrows an agent, if nothing came before it.
pub(super) fn is_misplaced_in(text: &str) -> bool {
    let block = text.lines().map(str::trim).skip_while(|line| *line != "---").skip(1).take_while(|line| *line != "---");
    block.filter_map(key_of).any(|key| GUARDS.contains(&letters(key).as_str()))
}

fn parse(yaml: &str) -> Result<Value, String> {
    // Aliases of aliases multiply, so what a text may expand to is in proportion to its length.
    let budget = serde_saphyr::budget! { max_nodes: 4 * yaml.len(), max_total_scalar_bytes: 32 * yaml.len() };
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true, budget: budget };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| error.to_string())
}

/// Gives `None` if the text could be meant in more than one way.
fn key_by_key(yaml: &str) -> Option<Map<String, Value>> {
    let mut fields = Map::new();
    for (key, lines) in entries(yaml)? {
        let value = match parse(&lines.join("\n")) {
            Ok(Value::Object(mut entry)) if entry.len() == 1 => entry.remove(key)?,
            _ => as_text(key, &lines)?,
        };
        if fields.insert(key.into(), value).is_some() {
            return None;
        }
    }
    Some(fields)
}

/// Each key, with its own line and those that follow it.
fn entries(yaml: &str) -> Option<Vec<(&str, Vec<&str>)>> {
    let mut entries: Vec<(&str, Vec<&str>)> = Vec::new();
    // Claude Code writes dialogues into a description, whose lines start with `user:` and `assistant:`.
    let mut is_in_example = false;
    for line in yaml.lines().skip(1).filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        match key_of(line) {
            Some(key) if !is_in_example => entries.push((key, vec![line])),
            _ => entries.last_mut()?.1.push(line),
        }
        if line.contains("example>") {
            is_in_example = line.rfind("<example>") > line.rfind("</example>");
        }
    }
    Some(entries)
}

fn key_of(line: &str) -> Option<&str> {
    let (key, value) = line.split_once(':')?;
    let is_name = key.starts_with(|it: char| it.is_ascii_alphabetic())
        && key.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_'));
    if is_name && (value.is_empty() || value.starts_with([' ', '\t'])) { Some(key) } else { None }
}

fn as_text(key: &str, lines: &[&str]) -> Option<Value> {
    let (first, further) = lines.split_first()?;
    let mut text = first[key.len() + 1..].trim().to_owned();
    for line in further.iter().map(|line| line.trim()) {
        let first_word = line.trim_start_matches(['"', '\'']).split([':', ' ', '=', '"', '\'']).next()?;
        if GUARDS.contains(&letters(first_word).as_str()) {
            return None;
        }
        text.push(' ');
        text.push_str(line);
    }
    // A list of tools that is misread could withhold less than was meant.
    let is_broken_list =
        text.trim_start().starts_with(['[', '-', '"', '\'']) && GUARDS.contains(&letters(key).as_str());
    if is_broken_list { None } else { Some(text.trim().into()) }
}
