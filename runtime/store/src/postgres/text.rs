//! PostgreSQL's text cannot hold U+0000, and a user's can. JSON has neither that nor U+0001, so events stay as they are.

const ESCAPED_NUL: &str = "\u{1}0";
const ESCAPED_ESCAPE: &str = "\u{1}1";

pub(super) fn escape(text: &str) -> String {
    match text.contains('\0') || text.contains('\u{1}') {
        true => text.replace('\u{1}', ESCAPED_ESCAPE).replace('\0', ESCAPED_NUL),
        false => text.into(),
    }
}

pub(super) fn unescape(text: &str) -> String {
    match text.contains('\u{1}') {
        true => text.replace(ESCAPED_NUL, "\0").replace(ESCAPED_ESCAPE, "\u{1}"),
        false => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_text_of_the_characters_involved_comes_back() {
        for number in 0..1 << 12 {
            let text: String = (0..6).map(|place| ['\0', '\u{1}', '0', '1'][number >> (2 * place) & 3]).collect();
            assert!(!escape(&text).contains('\0'));
            assert_eq!(unescape(&escape(&text)), text);
        }
    }
}
