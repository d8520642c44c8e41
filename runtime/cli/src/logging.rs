//! The log goes to stderr through a thread, so that a parent which never reads stderr loses lines and stalls nothing.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::flags::LogLevel;

const LINES_WAITING: usize = 256;
const LAST_LINES: Duration = Duration::from_millis(200);

/// Set by the first line, so a quiet runtime has no thread for it.
static LINES: OnceLock<SyncSender<Line>> = OnceLock::new();

enum Line {
    Text(Vec<u8>),
    Flushed(mpsc::Sender<()>),
}

/// Waits a moment for the last lines when it is dropped.
pub struct Log;

pub fn start(level: LogLevel) -> Log {
    let level = match level {
        LogLevel::None => LevelFilter::OFF,
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warning => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
        LogLevel::All => LevelFilter::TRACE,
    };
    // Libraries log URLs and headers, which may hold secrets.
    let only_ours = Targets::new().with_target("tenuto", level);
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(|| Queue);
    tracing_subscriber::registry().with(lines).with(only_ours).init();
    Log
}

impl Drop for Log {
    fn drop(&mut self) {
        let (flushed, wait) = mpsc::channel();
        if LINES.get().is_some_and(|lines| lines.try_send(Line::Flushed(flushed)).is_ok()) {
            let _ = wait.recv_timeout(LAST_LINES);
        }
    }
}

struct Queue;

impl Write for Queue {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let lines = LINES.get_or_init(|| {
            let (sender, lines) = mpsc::sync_channel(LINES_WAITING);
            let _ = std::thread::Builder::new().name("log".into()).spawn(move || {
                lines.into_iter().for_each(|line| match line {
                    Line::Text(text) => drop(io::stderr().write_all(&text)),
                    Line::Flushed(flushed) => drop(flushed.send(())),
                });
            });
            sender
        });
        let _ = lines.try_send(Line::Text(text.into()));
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
