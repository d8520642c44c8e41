//! Reading Markdown and comparing texts for the page, which has no library of its own.
//!
//! The page gets data and never HTML, so that a model's text can only ever become text nodes.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::response::Response;
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::TextDiff;
use tenuto_protocol::{Error, ErrorCode, Result, json};
use tokio::sync::Semaphore;

use crate::gate::Gate;
use crate::{input, reply};

/// A longer text is shown as it is.
const MARKDOWN_BYTES: usize = 256 << 10;
/// After this a diff is still right, though maybe not the shortest.
const DIFF_TIME: Duration = Duration::from_millis(100);
const JOBS_AT_ONCE: usize = 100;

/// Pages share a few threads, so that they cannot take the ones that tools and the store need.
static THREADS: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Job {
    Markdown { markdown: String },
    Diff { before: String, after: String },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Done {
    Markdown(Vec<Piece>),
    Diff(String),
}

/// A document is a flat list, so that no depth of nesting can overflow a stack.
#[derive(Serialize)]
#[serde(untagged)]
enum Piece {
    Text(String),
    /// `detail` is a link's address, a list's first number, or a cell's alignment.
    Open {
        open: &'static str,
        detail: String,
    },
    /// It is `null`, and ends the element that was opened last.
    Close,
}

pub async fn serve(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    render(&gate, request).await.unwrap_or_else(reply::refusal)
}

async fn render(gate: &Gate, request: Request) -> Result<Response> {
    gate.admit(request.headers())?;
    let (head, body) = request.into_parts();
    let body = Value::Object(input::read_body(&head.headers, body).await?);
    let Jobs { jobs } =
        serde_json::from_value(body).map_err(|_| Error::invalid_params("The jobs are unreadable. Reload the page."))?;
    if jobs.len() > JOBS_AT_ONCE {
        return Err(Error::invalid_params(format!("A request takes {JOBS_AT_ONCE} jobs. Send fewer.")));
    }
    let turn = THREADS.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        json::encode(&jobs.into_iter().map(run).collect::<Vec<_>>())
    });
    done.await.map(reply::json).map_err(|_| Error::new(ErrorCode::Internal, "The text hit a bug. Report this."))
}

fn run(job: Job) -> Done {
    match job {
        Job::Markdown { markdown } if markdown.len() > MARKDOWN_BYTES => {
            Done::Markdown(vec![open("p"), Piece::Text(markdown), Piece::Close])
        }
        Job::Markdown { markdown } => Done::Markdown(read_markdown(&markdown)),
        Job::Diff { before, after } => {
            let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
            Done::Diff(lines.unified_diff().missing_newline_hint(false).to_string())
        }
    }
}

fn read_markdown(text: &str) -> Vec<Piece> {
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
