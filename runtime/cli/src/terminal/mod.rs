//! What a person sees and types. Text from a model, a tool or another client is never trusted with the terminal.

pub mod markdown;
pub mod notes;
pub mod signals;
#[cfg_attr(not(unix), path = "no_tty.rs")]
pub mod tty;

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde::Serialize;
pub use tenuto_protocol::escape;
use tenuto_protocol::{Error, ErrorCode, Result, json};

/// The values are the terminal's own codes.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Italic = 3,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

impl Style {
    pub fn paint(self, text: &str, destination: &impl IsTerminal) -> String {
        match self as u8 {
            code @ 1.. if takes_colour(destination) => format!("\x1b[{code}m{text}\x1b[0m"),
            _ => text.into(),
        }
    }
}

pub fn takes_colour(destination: &impl IsTerminal) -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && takes_controls(destination)
}

pub fn takes_controls(destination: &impl IsTerminal) -> bool {
    destination.is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb")
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(cannot_write(&cause)),
        _ => Ok(()),
    }
}

pub fn cannot_write(cause: &io::Error) -> Error {
    Error::new(ErrorCode::Internal, format!("Cannot write to stdout: {cause}. Send it somewhere else."))
}

pub fn json_line(value: &impl Serialize) -> String {
    escape::json(json::encode(value).get()) + "\n"
}

/// Prints a line of JSON for each item, or else their table, or else the note that there are none.
pub fn print_list<T: Serialize>(
    items: &[T],
    as_json: bool,
    if_none: &str,
    as_table: impl FnOnce(&[T]) -> String,
) -> Result<()> {
    if as_json {
        return print(items.iter().map(json_line).collect::<String>());
    }
    if items.is_empty() {
        notes::say(Style::Dim, if_none);
        return Ok(());
    }
    print(as_table(items))
}

/// Lines the columns up. The last is left as it is, so it may be long or wide.
pub fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |(index, row): (usize, &[String; N])| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        let style = if index == 0 { Style::Bold } else { Style::Plain };
        style.paint(cells.trim_end(), &io::stdout()) + "\n"
    };
    rows.iter().enumerate().map(line).collect()
}

/// The word that stands for a state or an outcome on the wire.
pub fn word(value: &impl Serialize) -> String {
    json::encode(value).get().trim_matches('"').into()
}

pub fn age(of: tenuto_protocol::Timestamp) -> String {
    match tenuto_protocol::Timestamp::now().since(of).as_secs() {
        seconds @ ..60 => format!("{seconds} s ago"),
        seconds @ ..3_600 => format!("{} min ago", seconds / 60),
        seconds @ ..172_800 => format!("{} h ago", seconds / 3_600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}
