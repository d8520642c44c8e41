//! What a terminal would show of a command's output: no colour codes, and only the last frame of a progress bar.

use std::collections::VecDeque;

use anstyle_parse::{Params, Parser, Perform};

/// How far up a command can move the cursor. A line above these is final.
const ROWS: usize = 64;
/// A longer line is given out in parts, so that one without an end takes no more memory than this.
const LONGEST_LINE: usize = 8 << 10;
/// The most blanks that one move of the cursor can add, so that a few bytes cannot become many.
const LONGEST_GAP: usize = 200;

#[derive(Default)]
pub struct Screen {
    parser: Parser,
    rows: Rows,
    /// The current line has an escape, which may go on in the next piece of output.
    has_escape: bool,
}

/// The lines that can still change, and the cursor among them.
struct Rows {
    lines: VecDeque<Vec<char>>,
    row: usize,
    column: usize,
    /// The text that has scrolled out.
    settled: String,
}

impl Screen {
    /// Takes a piece of output, and returns the text that nothing later can change.
    pub fn push(&mut self, mut text: &str) -> String {
        // Most output is plain, and all but its last lines can be passed on unread.
        if !self.has_escape
            && self.rows.is_at_end()
            && memchr::memchr3(b'\r', 0x1b, 0x08, text.as_bytes()).is_none()
            && let Some((end, _)) = text.rmatch_indices('\n').nth(ROWS)
        {
            self.rows.settle_all();
            self.rows.settled += &text[..=end];
            text = &text[end + 1..];
        }
        for byte in text.bytes() {
            // No escape spans lines. One that is never closed, as in binary output, must not swallow all the rest.
            if byte == b'\n' && std::mem::take(&mut self.has_escape) {
                self.parser = Parser::default();
            }
            self.has_escape |= byte == 0x1b;
            self.parser.advance(&mut self.rows, byte);
        }
        std::mem::take(&mut self.rows.settled)
    }

    /// Returns all that is left.
    pub fn finish(mut self) -> String {
        self.rows.settle_all();
        self.rows.settled
    }
}

impl Default for Rows {
    fn default() -> Self {
        Self { lines: VecDeque::from([Vec::new()]), row: 0, column: 0, settled: String::new() }
    }
}

impl Rows {
    fn is_at_end(&self) -> bool {
        self.row + 1 == self.lines.len() && self.column == self.lines[self.row].len()
    }

    /// The last line has no line end yet, and whatever comes next continues it.
    fn settle_all(&mut self) {
        while self.lines.len() > 1 {
            self.settle_first();
        }
        self.settled.extend(self.lines[0].drain(..));
        self.column = 0;
    }

    fn settle_first(&mut self) {
        self.settled.extend(self.lines.pop_front().unwrap_or_default());
        self.settled.push('\n');
        self.row = self.row.saturating_sub(1);
    }

    fn next_line(&mut self) {
        self.row += 1;
        self.column = 0;
        if self.row == self.lines.len() {
            self.lines.push_back(Vec::new());
        }
        if self.lines.len() > ROWS {
            self.settle_first();
        }
    }

    fn erase_in_line(&mut self, mode: usize) {
        let line = &mut self.lines[self.row];
        match mode {
            0 => line.truncate(self.column),
            1 => line.iter_mut().take(self.column + 1).for_each(|sign| *sign = ' '),
            _ => line.clear(),
        }
    }
}

impl Perform for Rows {
    fn print(&mut self, sign: char) {
        let line = &mut self.lines[self.row];
        self.column = self.column.min(line.len() + LONGEST_GAP);
        if self.column >= line.len() {
            line.resize(self.column + 1, ' ');
        }
        line[self.column] = sign;
        self.column += 1;
        if self.column >= LONGEST_LINE {
            self.settle_all();
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.next_line(),
            b'\r' => self.column = 0,
            0x08 => self.column = self.column.saturating_sub(1),
            // A tab, or the NUL between two names, is data.
            _ => self.print(byte.into()),
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        let number = params.iter().next().and_then(|param| param.first()).map_or(0, |number| usize::from(*number));
        let count = number.max(1);
        match action {
            b'A' | b'F' => self.row = self.row.saturating_sub(count),
            b'B' | b'E' => self.row = (self.row + count).min(self.lines.len() - 1),
            b'C' => self.column += count,
            b'D' => self.column = self.column.saturating_sub(count),
            b'G' => self.column = count - 1,
            b'K' => self.erase_in_line(number),
            // What a command clears of the whole screen is kept, as in a terminal's scrollback.
            b'J' if number == 0 => {
                self.erase_in_line(0);
                self.lines.truncate(self.row + 1);
            }
            _ => {}
        }
        if matches!(action, b'E' | b'F') {
            self.column = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown_in_pieces(text: &str, size: usize) -> String {
        let mut screen = Screen::default();
        let signs: Vec<char> = text.chars().collect();
        let settled: String = signs.chunks(size).map(|piece| screen.push(&String::from_iter(piece))).collect();
        settled + &screen.finish()
    }

    #[test]
    fn it_shows_what_a_terminal_would_however_the_output_is_split() {
        let many_lines = "é\tline\n".repeat(500);
        let long_line = "x".repeat(3 * LONGEST_LINE + 5);
        let cases = [
            ("\x1b[1;31merror\x1b[0m: no\r\n", "error: no\n"),
            (" 10%\r 55%\r100%\ndone", "100%\ndone"),
            ("a long name\r\x1b[Kshort\n", "short\n"),
            ("one 1%\ntwo 1%\n\x1b[2A\x1b[2Kone done\n\x1b[2Ktwo done\n", "one done\ntwo done\n"),
            ("wait |\x08/\x08-", "wait -"),
            ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\n", "link\n"),
            ("before\x1b]never closed\nafter\n", "before\nafter\n"),
            ("a\0b\0", "a\0b\0"),
            (&many_lines, &many_lines),
            (&long_line, &long_line),
        ];
        for (printed, shown) in cases {
            for size in [1, 3, 1000, usize::MAX] {
                assert_eq!(shown_in_pieces(printed, size), shown, "in pieces of {size}");
            }
        }
    }

    #[test]
    fn no_move_of_the_cursor_makes_much_of_little() {
        assert_eq!(shown_in_pieces("\x1b[65535C\x1b[65535B\x1b[65535Ax", 100).len(), LONGEST_GAP + 1);
    }
}
