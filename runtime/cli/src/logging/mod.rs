//! The log goes to stderr through a thread, so that a parent which never reads stderr loses lines and stalls nothing.

mod json;

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use clap::ValueEnum;
use tenuto_protocol::{Error, ErrorCode, Result};
use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use self::json::{JsonLines, Record};
use crate::flags::LogLevel;
use crate::terminal;

const LINES_WAITING: usize = 256;
const LAST_LINES: Duration = Duration::from_millis(200);

/// Set by the first line, so a quiet runtime has no thread for it.
static LINES: OnceLock<SyncSender<Line>> = OnceLock::new();
static FORMAT: OnceLock<LogFormat> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

enum Line {
    Text(Vec<u8>),
    Flushed(mpsc::Sender<()>),
}

/// Waits a moment for the last lines when it is dropped.
pub struct Log;

pub fn start(level: LogLevel, format: Option<LogFormat>) -> Result<Log> {
    let format = format.map_or_else(format_from_environment, Ok)?;
    let is_json = *FORMAT.get_or_init(|| format) == LogFormat::Json;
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
    let text = (!is_json).then(|| tracing_subscriber::fmt::layer().with_target(false).with_writer(|| Queue));
    let json = is_json.then(|| tracing_subscriber::fmt::layer().event_format(JsonLines).with_writer(|| Queue));
    tracing_subscriber::registry().with(text).with(json).with(only_ours).init();
    if is_json {
        std::panic::set_hook(Box::new(|panic| write_now(Record::new(Level::ERROR).with("message", panic))));
    }
    Ok(Log)
}

/// Says why the process ends, whatever the level.
pub fn report_failure(error: &Error) {
    match FORMAT.get() {
        Some(LogFormat::Json) => write_now(Record::new(Level::ERROR).with("message", error).with("code", error.code)),
        _ => terminal::notes::error(error),
    }
}

fn write_now(record: Record) {
    let _ = io::stderr().write_all(record.into_line().as_bytes());
}

fn format_from_environment() -> Result<LogFormat> {
    match std::env::var_os("TENUTO_LOG_FORMAT").unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(LogFormat::Text),
        word => LogFormat::from_str(word, true).map_err(|_| {
            Error::new(ErrorCode::InvalidConfig, "TENUTO_LOG_FORMAT names no format. Set it to `text` or `json`.")
        }),
    }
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
