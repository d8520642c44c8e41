//! Taking secrets out of what another program has said.

use std::cmp::Reverse;

/// Anything shorter keeps nothing safe, and blanking it would garble ordinary words and numbers.
const SHORTEST: usize = 4;

/// Blanks each secret, as it is and as JSON or a URL would spell it.
pub fn redact(text: &str, secrets: &[String]) -> String {
    let mut spellings: Vec<_> = secrets.iter().filter(|it| it.len() >= SHORTEST).flat_map(|it| spell(it)).collect();
    // One secret may begin with another.
    spellings.sort_by_key(|spelling| Reverse(spelling.len()));
    let (mut redacted, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(next) = rest.chars().next() {
        match spellings.iter().find_map(|spelling| rest.strip_prefix(spelling)) {
            Some(after) => {
                redacted.push_str("[redacted]");
                rest = after;
            }
            None => {
                redacted.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    redacted
}

fn spell(secret: &str) -> [String; 4] {
    let quoted = serde_json::Value::from(secret).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    [secret.into(), in_json.into(), in_json.replace('/', "\\/"), in_url]
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn every_spelling_goes_and_the_longest_secret_wins() {
        let secrets = ["a/b\"c", "a/b\"c+more", "one"].map(String::from);
        let text = r#"a/b"c a/b\"c a\/b\"c a%2Fb%22c a/b"c+more"#;
        assert_eq!(redact(&format!("{text} one é"), &secrets), format!("{}one é", "[redacted] ".repeat(5)));
    }
}
