//! Markdown as a list of the elements and texts that the page is to make.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;

/// A longer text is shown as it is.
const MOST_BYTES: usize = 256 << 10;

/// A document is a flat list, so that no depth of nesting can overflow a stack.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Piece {
    Text(String),
    /// `detail` is a link's address, a list's first number, or a cell's alignment.
    Open {
        open: &'static str,
        detail: String,
    },
    /// It is `null`, and ends the element that was opened last.
    Close,
}

pub fn read(text: &str) -> Vec<Piece> {
    if text.len() > MOST_BYTES {
        return vec![open("p"), Piece::Text(text.into()), Piece::Close];
    }
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut pieces = Vec::new();
    let mut table = Table::default();
    for event in Parser::new_ext(text.trim_start_matches('\u{feff}'), options) {
        match event {
            Event::Start(tag) => pieces.push(element_for(tag, &mut table)),
            Event::End(end) => {
                table.is_in_head &= end != TagEnd::TableHead;
                pieces.push(Piece::Close);
            }
            Event::Code(code) => pieces.extend([open("code"), Piece::Text(code.into_string()), Piece::Close]),
            Event::SoftBreak | Event::HardBreak => pieces.push(Piece::Text("\n".into())),
            Event::Rule => pieces.extend([open("hr"), Piece::Close]),
            Event::TaskListMarker(is_done) => pieces.push(Piece::Text(if is_done { "☑ " } else { "☐ " }.into())),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => pieces.push(Piece::Text(text.into_string())),
        }
    }
    pieces
}

/// Where the reader is in the table that began last. Tables do not nest.
#[derive(Default)]
struct Table {
    alignments: Vec<Alignment>,
    column: usize,
    is_in_head: bool,
}

impl Table {
    fn next_cell(&mut self) -> Piece {
        let alignment = match self.alignments.get(self.column) {
            Some(Alignment::Center) => "center",
            Some(Alignment::Right) => "right",
            _ => "",
        };
        self.column += 1;
        Piece::Open { open: if self.is_in_head { "th" } else { "td" }, detail: alignment.into() }
    }
}

fn element_for(tag: Tag, table: &mut Table) -> Piece {
    match tag {
        Tag::Paragraph | Tag::HtmlBlock => open("p"),
        Tag::Heading { level, .. } => Piece::Open { open: "heading", detail: (level as u8).to_string() },
        Tag::BlockQuote(_) => open("blockquote"),
        Tag::CodeBlock(_) => open("pre"),
        Tag::List(Some(first)) => Piece::Open { open: "ol", detail: first.to_string() },
        Tag::List(None) => open("ul"),
        Tag::Item => open("li"),
        Tag::Table(alignments) => {
            *table = Table { alignments, column: 0, is_in_head: true };
            open("table")
        }
        Tag::TableHead | Tag::TableRow => {
            table.column = 0;
            open("tr")
        }
        Tag::TableCell => table.next_cell(),
        Tag::Emphasis => open("em"),
        Tag::Strong => open("strong"),
        Tag::Strikethrough => open("del"),
        Tag::Link { dest_url, .. } => Piece::Open { open: "link", detail: dest_url.into_string() },
        Tag::Image { dest_url, .. } => Piece::Open { open: "image", detail: dest_url.into_string() },
        _ => open("span"),
    }
}

fn open(name: &'static str) -> Piece {
    Piece::Open { open: name, detail: String::new() }
}
