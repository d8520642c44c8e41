//! Showing Markdown on a terminal while it arrives. Text is held back only while its meaning is still open.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{Style, escape};

const MARKS: [char; 5] = ['*', '_', '`', '[', '\\'];
/// A mark that is still open after this many bytes is taken for plain text.
const MOST_HELD: usize = 400;

#[derive(Default)]
pub struct Markdown {
    line: Line,
    held: String,
    /// The last character before `held` is part of a word.
    is_mid_word: bool,
    /// The fence that has opened the code block which the text is in.
    fence: Option<String>,
    shown: Vec<(Style, String)>,
}

#[derive(Clone, Copy, Default)]
enum Line {
    /// Its first word will tell what it is.
    #[default]
    Unknown,
    Prose(Style),
    Verbatim(Style),
}

impl Markdown {
    /// Gives what can be shown now. No piece holds a control sequence.
    pub fn push(&mut self, text: &str) -> Vec<(Style, String)> {
        for character in text.chars().filter(|it| *it != '\r') {
            self.take(character);
        }
        std::mem::take(&mut self.shown)
    }

    /// Gives what was held back, and starts afresh.
    pub fn finish(&mut self) -> Vec<(Style, String)> {
        self.end_line();
        std::mem::take(self).shown
    }

    fn take(&mut self, character: char) {
        if character == '\n' {
            self.end_line();
            return self.show(Style::Plain, "\n");
        }
        self.held.push(character);
        match self.line {
            Line::Unknown => {
                let start = self.held.trim_start();
                let is_word_over = character.is_whitespace() && !start.is_empty() && !is_fence(start);
                if is_word_over || start.starts_with(char::is_alphabetic) || self.held.len() > MOST_HELD {
                    self.begin_line();
                }
            }
            Line::Prose(style) if self.held.starts_with(MARKS) => {
                if character.is_whitespace() || self.held.len() > MOST_HELD {
                    let pieces = inline(&self.held, self.is_mid_word, style);
                    if is_settled(&pieces, self.is_mid_word) || self.held.len() > MOST_HELD {
                        self.release(pieces);
                    }
                }
            }
            Line::Prose(style) | Line::Verbatim(style) => self.release(vec![(style, self.held.clone())]),
        }
    }

    fn begin_line(&mut self) {
        let held = std::mem::take(&mut self.held);
        let (indent, start) = held.split_at(held.len() - held.trim_start().len());
        let word = start.trim_end();
        let (line, margin, rest) = match word {
            _ if is_fence(word) && self.pass_fence(word) => (Line::Verbatim(Style::Dim), "", start),
            _ if self.fence.is_some() => (Line::Verbatim(Style::Cyan), "", start),
            // Taking marks out of a table would spoil its columns.
            _ if word.starts_with('|') => (Line::Verbatim(Style::Plain), "", start),
            "#" | "##" | "###" | "####" | "#####" | "######" => (Line::Prose(Style::Bold), "", ""),
            "-" | "*" | "+" => (Line::Prose(Style::Plain), "• ", ""),
            ">" => (Line::Prose(Style::Italic), "│ ", ""),
            _ => (Line::Prose(Style::Plain), "", start),
        };
        self.line = line;
        self.show(Style::Plain, &format!("{indent}{margin}"));
        rest.chars().for_each(|character| self.take(character));
    }

    /// Returns whether the line opens or closes a code block.
    fn pass_fence(&mut self, line: &str) -> bool {
        let label = line.trim_start_matches(['`', '~']);
        match &self.fence {
            None if !label.contains('`') => self.fence = Some(line[..line.len() - label.len()].into()),
            Some(open) if label.is_empty() && line.starts_with(open) => self.fence = None,
            _ => return false,
        }
        true
    }

    fn end_line(&mut self) {
        if let Line::Unknown = self.line {
            self.begin_line();
        }
        if let Line::Prose(style) = std::mem::take(&mut self.line) {
            self.release(inline(&self.held, self.is_mid_word, style));
        }
        self.is_mid_word = false;
    }

    fn release(&mut self, pieces: Vec<(Style, String)>) {
        self.is_mid_word = std::mem::take(&mut self.held).ends_with(char::is_alphanumeric);
        for (style, text) in pieces {
            self.show(style, &text);
        }
    }

    /// Escaping comes last, since an entity such as `&#27;` stands for a control character.
    fn show(&mut self, style: Style, text: &str) {
        match self.shown.last_mut() {
            _ if text.is_empty() => {}
            Some((last, shown)) if *last == style => *shown += &escape::prose(text),
            _ => self.shown.push((style, escape::prose(text))),
        }
    }
}

fn is_fence(text: &str) -> bool {
    text.starts_with("```") || text.starts_with("~~~")
}

/// No mark is left that later text could close. One before white space opens nothing, and nor does a `_` in a word.
fn is_settled(pieces: &[(Style, String)], is_mid_word: bool) -> bool {
    let is_open = |word: &str| {
        word.contains('`')
            || (word.contains('[') && !word.contains(']'))
            || word.trim_end_matches('*').contains('*')
            || (word.starts_with('_') && word.len() > 1 && !is_mid_word)
    };
    let has_open_mark = |text: &str| text.ends_with(['*', '_']) || text.split_whitespace().any(is_open);
    let is_unclosed = |(style, text): &(Style, String)| *style != Style::Cyan && has_open_mark(text);
    !pieces.iter().any(is_unclosed)
}

/// Reads a part of one line.
fn inline(text: &str, is_mid_word: bool, usual: Style) -> Vec<(Style, String)> {
    // These stand for the text around it, so that none of it is trimmed or taken for the start of a block.
    let (before, after) = (if is_mid_word { "a" } else { "a " }, " a");
    let source = format!("{before}{text}{after}");
    let (mut pieces, mut styles, mut addresses) = (Vec::new(), Vec::new(), Vec::new());
    for event in Parser::new(&source) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => pieces.push((*styles.last().unwrap_or(&usual), text.into())),
            Event::Code(text) => pieces.push((Style::Cyan, text.into())),
            Event::Start(Tag::Strong) => styles.push(Style::Bold),
            Event::Start(Tag::Emphasis) => styles.push(Style::Italic),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => drop(styles.pop()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => addresses.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                pieces.extend(addresses.pop().map(|address| (Style::Dim, format!(" ({address})"))));
            }
            _ => {}
        }
    }
    let mut pieces = joined(pieces);
    if let Some((_, first)) = pieces.first_mut() {
        *first = first.strip_prefix(before).unwrap_or(first).into();
    }
    if let Some((_, last)) = pieces.last_mut() {
        *last = last.strip_suffix(after).unwrap_or(last).into();
    }
    pieces
}

fn joined(pieces: Vec<(Style, String)>) -> Vec<(Style, String)> {
    let mut joined: Vec<(Style, String)> = Vec::new();
    for (style, text) in pieces {
        match joined.last_mut() {
            Some((last, so_far)) if *last == style => *so_far += &text,
            _ => joined.push((style, text)),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece with a style is in angle brackets, after the style's code.
    fn rendered(deltas: &[&str]) -> String {
        let mut markdown = Markdown::default();
        let mut pieces: Vec<_> = deltas.iter().flat_map(|delta| markdown.push(delta)).collect();
        pieces.extend(markdown.finish());
        let marked = |(style, text)| if style == Style::Plain { text } else { format!("<{}:{text}>", style as u8) };
        joined(pieces).into_iter().map(marked).collect()
    }

    #[test]
    fn the_rendering_is_the_same_however_the_text_arrives() {
        for (source, expected) in [
            (
                "## A `b`\r\n- one **two three**, _four five_\n  * å",
                "<1:A ><36:b>\n• one <1:two three>, <3:four five>\n  • å",
            ),
            ("So _it works_ and **`it` is** so", "So <3:it works> and <36:it><1: is> so"),
            ("See [the docs](http://a.example) or a[0].", "See the docs<2: (http://a.example)> or a[0]."),
            ("snake_case_name, 2 * 3, *.rs, Vec<T> and a \\* b", "snake_case_name, 2 * 3, *.rs, Vec<T> and a * b"),
            ("````md\n# *a*\n```\n````\n*b*", "<2:````md>\n<36:# *a*>\n<36:```>\n<2:````>\n<3:b>"),
            ("| `a` | b |\n> said\n1. **first**\n---", "| `a` | b |\n│ <3:said>\n1. <1:first>\n---"),
            ("\x1b[2J *&#27;[2J*", "\\u{1b}[2J <3:\\u{1b}[2J>"),
        ] {
            assert_eq!(rendered(&[source]), expected);
            for (middle, _) in source.char_indices() {
                assert_eq!(rendered(&[&source[..middle], &source[middle..]]), expected);
            }
        }
    }

    #[test]
    fn text_is_shown_before_its_line_has_ended() {
        let shown = |text: &str| Markdown::default().push(text).into_iter().map(|(_, text)| text).collect::<String>();
        assert_eq!(shown("Let me `see` a_b now"), "Let me see a_b now");
        assert!(shown(&format!("*{}", "word ".repeat(1000))).len() > 4000);
    }
}
