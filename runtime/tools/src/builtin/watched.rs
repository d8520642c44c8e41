//! Where a running command's output goes: to its file, to its session, and while its turn waits for it, to the result.

use std::time::Duration;

use tokio::sync::mpsc::Sender;
use tokio::time::Instant;

use super::capture::Capture;
use super::screen::Screen;
use super::{Result, blocking};
use crate::ToolContext;
use crate::jobs::{CommandFolder, CommandSetting, Piece, Progress, Recorder};

/// A session that falls behind gets only this much of what it has missed.
const NEWS_BYTES: usize = 64 << 10;
/// Past this much output, the session gets a piece only now and then.
const FLOOD_BYTES: u64 = 16 << 20;
const PAUSE_IN_FLOOD: Duration = Duration::from_millis(100);

pub struct Watched {
    /// It is away only while a thread that may block has it.
    sinks: Option<Sinks>,
    progress: Sender<Progress>,
    /// What the session has yet to get.
    news: Piece,
    news_due: Instant,
}

struct Sinks {
    recorder: Recorder,
    /// Absent once the command is a job.
    result: Option<(Screen, Capture)>,
}

impl Watched {
    pub fn new(context: &ToolContext, setting: CommandSetting) -> Self {
        let result = Some((Screen::default(), Capture::new(context)));
        let sinks = Some(Sinks { recorder: Recorder::new(setting.folder), result });
        Self { sinks, progress: setting.progress, news: Piece::default(), news_due: Instant::now() }
    }

    pub fn is_awaited(&self) -> bool {
        self.sinks.as_ref().is_some_and(|sinks| sinks.result.is_some())
    }

    pub fn has_news(&self) -> bool {
        !self.news.text.is_empty()
    }

    /// The text is on disk before anybody hears of it, so a crash loses none that was seen.
    pub async fn add(&mut self, text: String) -> Result<()> {
        let Some(mut sinks) = self.sinks.take() else { return Ok(()) };
        let news = &mut self.news.text;
        *news += &text;
        news.drain(..news.ceil_char_boundary(news.len().saturating_sub(NEWS_BYTES)));
        let (sinks, end) = blocking(move || {
            if let Some((screen, capture)) = &mut sinks.result {
                capture.push(&screen.push(&text));
            }
            let end = sinks.recorder.add(&text);
            (sinks, end)
        })
        .await?;
        self.sinks = Some(sinks);
        self.news.end = end;
        Ok(())
    }

    /// Cancel safe.
    pub async fn pass_on(&mut self) {
        if self.news.end > FLOOD_BYTES {
            tokio::time::sleep_until(self.news_due).await;
            self.news_due = Instant::now() + PAUSE_IN_FLOOD;
        }
        let place = self.progress.reserve().await;
        let piece = Piece { text: std::mem::take(&mut self.news.text), end: self.news.end };
        if let Ok(place) = place {
            place.send(Progress::Printed(piece));
        }
    }

    /// Tells the session that the command goes on, unless it knows. `word` makes the model's text from the output.
    pub async fn let_go(&mut self, word: impl FnOnce(String) -> String) -> Result<()> {
        if let Some(printed) = self.finish().await? {
            let so_far = Piece { text: word(printed), end: self.news.end };
            let _ = self.progress.send(Progress::StillRunning(so_far)).await;
        }
        Ok(())
    }

    /// Gives the output as the model should read it, or `None` if the command is a job.
    pub async fn finish(&mut self) -> Result<Option<String>> {
        if self.has_news() {
            self.pass_on().await;
        }
        let Some((screen, mut capture)) = self.sinks.as_mut().and_then(|sinks| sinks.result.take()) else {
            return Ok(None);
        };
        let finishing = blocking(move || {
            capture.push(&screen.finish());
            capture.finish_or("")
        });
        finishing.await.map(Some)
    }
}

/// What a terminal would show of a piece of output.
pub fn as_shown(output: &str) -> String {
    let mut screen = Screen::default();
    screen.push(output) + &screen.finish()
}

/// A job's output from the byte `from` on, as the model should read it. It blocks.
pub fn read_output(context: &ToolContext, folder: &CommandFolder, from: u64) -> Piece {
    let (start, piece) = folder.read(from, u64::MAX);
    let mut capture = Capture::new(context);
    if start > from {
        capture.push(&format!("[{} bytes before these are no longer kept.]\n", start - from));
    }
    capture.push(&as_shown(&piece.text));
    Piece { text: capture.finish_or(""), end: piece.end }
}
