//! An MCP server's result that is too long for a model's context.

use super::blocking;
use super::capture::Capture;
use crate::{Outcome, ToolContext};

const WHOLE_BYTES: usize = 64 << 10;
/// `view` and `grep` cut a much longer line, and a server's JSON is often all on one.
const LINE_BYTES: usize = 2 << 10;

/// Leaves the start and the end of a long text. With a `context`, the whole is kept in a file that the model may read.
pub async fn shorten(context: Option<ToolContext>, mut outcome: Outcome) -> Outcome {
    if outcome.text.len() <= WHOLE_BYTES {
        return outcome;
    }
    let text = std::mem::take(&mut outcome.text);
    let shortened = blocking(move || match context {
        Some(context) => keep(&context, &text),
        None => both_ends(&text),
    });
    Outcome { text: shortened.await.unwrap_or_else(|cause| cause), ..outcome }
}

fn keep(context: &ToolContext, text: &str) -> String {
    let mut capture = Capture::new(context);
    for mut line in text.split_inclusive('\n') {
        while line.len() > LINE_BYTES {
            let most = line.floor_char_boundary(LINE_BYTES);
            // A break inside a word would hide it from a search.
            let end = line[..most].rfind([' ', ',']).filter(|end| *end > most / 2).map_or(most, |end| end + 1);
            capture.push(&line[..end]);
            capture.push("\n");
            line = &line[end..];
        }
        capture.push(line);
    }
    capture.finish_or("")
}

fn both_ends(text: &str) -> String {
    let start = text.floor_char_boundary(WHOLE_BYTES / 2);
    let end = text.ceil_char_boundary(text.len() - WHOLE_BYTES / 2);
    let note = format!("[{} of {} bytes are left out here. Ask for less to see them.]", end - start, text.len());
    format!("{}\n{note}\n{}", &text[..start], &text[end..])
}
