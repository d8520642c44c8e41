//! Everything that is not the answer goes to stderr, which may share a terminal with it.

use std::io::{IsTerminal, Write, stderr};
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tenuto_protocol::Error;
use tokio::time::{Instant, timeout};

use super::{Style, escape, takes_controls};

const UNTIL_PASSING_NOTE: Duration = Duration::from_secs(1);
const UNTIL_LASTING_NOTE: Duration = Duration::from_secs(3);
const BETWEEN_LASTING_NOTES: Duration = Duration::from_secs(30);
const ERASE_LINE: &str = "\r\x1b[K";

static IS_MID_LINE: AtomicBool = AtomicBool::new(false);
static HAS_PASSING_NOTE: AtomicBool = AtomicBool::new(false);

pub fn say(style: Style, text: &str) {
    make_room();
    let _ = writeln!(stderr(), "{}", style.paint(&escape::prose(text), &stderr()));
}

pub fn error(error: &Error) {
    say(Style::Red, &format!("tenuto: {error}"));
}

/// Leaves the cursor at the start of an empty line.
pub fn make_room() {
    erase_passing();
    if IS_MID_LINE.swap(false, Relaxed) && stderr().is_terminal() {
        let _ = writeln!(stderr());
    }
}

pub fn erase_passing() {
    if HAS_PASSING_NOTE.swap(false, Relaxed) {
        let _ = write!(stderr(), "{ERASE_LINE}");
    }
}

/// Says whether an answer or a question has left a line unfinished.
pub fn set_mid_line(is_mid_line: bool) {
    IS_MID_LINE.store(is_mid_line, Relaxed);
}

/// A stretch of time in which nothing is shown.
pub struct Silence {
    since: Instant,
    next_lasting_note: Duration,
}

impl Silence {
    pub fn begin() -> Self {
        Self { since: Instant::now(), next_lasting_note: UNTIL_LASTING_NOTE }
    }

    /// Call it about once a second. A terminal gets a line that counts and then goes, and a log gets few lines.
    pub fn explain(&mut self, awaited: &str) {
        if !takes_controls(&stderr()) || IS_MID_LINE.load(Relaxed) {
            self.explain_lastingly(awaited);
        } else if self.since.elapsed() >= UNTIL_PASSING_NOTE {
            HAS_PASSING_NOTE.store(true, Relaxed);
            let _ = write!(stderr(), "{ERASE_LINE}{}", Style::Dim.paint(&self.note(awaited), &stderr()));
        }
    }

    fn explain_lastingly(&mut self, awaited: &str) {
        if self.since.elapsed() >= self.next_lasting_note {
            self.next_lasting_note = self.since.elapsed() + BETWEEN_LASTING_NOTES;
            say(Style::Dim, &self.note(awaited));
        }
    }

    fn note(&self, awaited: &str) -> String {
        format!("Waiting for {} ({} s)", escape::brief(awaited, 56), self.since.elapsed().as_secs())
    }
}

/// Says what is awaited, if `work` takes long. It erases nothing, since another program may be using the terminal.
pub async fn waiting_for<T>(awaited: &str, work: impl Future<Output = T>) -> T {
    let (mut work, mut silence) = (pin!(work), Silence::begin());
    loop {
        match timeout(Duration::from_secs(1), &mut work).await {
            Ok(result) => return result,
            Err(_) => silence.explain_lastingly(awaited),
        }
    }
}

/// Shows a warning, unless this command has shown the same one already.
pub fn warn_once(text: &str) {
    static SHOWN: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let mut shown = SHOWN.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    if !shown.iter().any(|earlier| earlier == text) {
        shown.push(text.into());
        say(Style::Yellow, text);
    }
}
