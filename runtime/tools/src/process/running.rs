//! A command with no input, as a sequence of what happens to it.

use std::io;
use std::time::Duration;

use encoding_rs::{Decoder, UTF_8};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::time::Instant;

use super::{CANNOT_START, COMPLAINT, LEFT_RUNNING, Launch, Process, spawn, supervisor};

/// How long a pipe may stay open after the last process. Only one that was handed to a stranger does.
const DRAIN: Duration = Duration::from_secs(2);
const MAX_REMARK_BYTES: usize = 16 << 10;

pub enum Happening {
    Printed(String),
    /// The command itself has exited with this code, and processes that it started go on.
    LeftRunning(i32),
    /// All its processes are gone. Nothing follows this.
    Ended(i32),
}

pub struct Running {
    process: Process,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
    /// What has come on stderr: a syntax error from before the shell joined its streams, or the supervisor's words.
    remarks: String,
    /// The supervisor's exit code, and until when the pipes are still read.
    exit: Option<(i32, Instant)>,
}

impl Running {
    /// Every error is for the model.
    pub fn start(launch: Launch) -> Result<Self, String> {
        let mut process = spawn(launch).map_err(cannot_run)?;
        process.stdin = None;
        let (Some(stdout), Some(stderr)) = (process.stdout.take(), process.stderr.take()) else {
            return Err(cannot_run(io::ErrorKind::BrokenPipe.into()));
        };
        Ok(Self { process, stdout: Pipe::new(stdout), stderr: Pipe::new(stderr), remarks: String::new(), exit: None })
    }

    /// [`Happening::Ended`] follows once the processes are gone.
    pub fn stop(&mut self) {
        supervisor::ask_to_stop(&mut self.process.supervisor);
    }

    /// Cancel safe.
    pub async fn next(&mut self) -> Result<Happening, String> {
        loop {
            if let Some(happening) = self.take_word_of_leftovers() {
                return Ok(happening);
            }
            let drained_at = self.exit.map(|(_, until)| until);
            let is_drained = !self.stdout.is_open() && !self.stderr.is_open();
            if let Some((code, until)) = self.exit
                && (is_drained || until <= Instant::now())
            {
                return self.finish(code);
            }
            tokio::select! {
                text = self.stdout.read(), if self.stdout.is_open() => {
                    if !text.is_empty() {
                        return Ok(Happening::Printed(text));
                    }
                }
                text = self.stderr.read(), if self.stderr.is_open() => {
                    if self.remarks.len() < MAX_REMARK_BYTES || text.contains(LEFT_RUNNING) {
                        self.remarks += &text;
                    }
                }
                happening = supervisor::watch(&mut self.process.supervisor), if self.exit.is_none() => {
                    match happening.map_err(cannot_run)? {
                        Happening::Ended(code) => self.exit = Some((code, Instant::now() + DRAIN)),
                        other => return Ok(other),
                    }
                }
                () = tokio::time::sleep_until(drained_at.unwrap_or_else(Instant::now)), if drained_at.is_some() => {}
            }
        }
    }

    /// What the supervisor said before that word comes first.
    fn take_word_of_leftovers(&mut self) -> Option<Happening> {
        let start = self.remarks.find(LEFT_RUNNING)?;
        if start > 0 {
            return Some(Happening::Printed(self.remarks.drain(..start).collect()));
        }
        let line: String = self.remarks.drain(..=self.remarks.find('\n')?).collect();
        line[LEFT_RUNNING.len()..].trim().parse().ok().map(Happening::LeftRunning)
    }

    fn finish(&mut self, code: i32) -> Result<Happening, String> {
        let remarks = std::mem::take(&mut self.remarks);
        match remarks.strip_prefix(COMPLAINT) {
            Some(cause) if code == CANNOT_START => Err(cause.trim_end().into()),
            _ if remarks.is_empty() => Ok(Happening::Ended(code)),
            _ => Ok(Happening::Printed(remarks)),
        }
    }
}

fn cannot_run(cause: io::Error) -> String {
    format!("Cannot run the shell: {cause}. Check the limits on processes and open files.")
}

/// Reads text. A character split between two reads stays whole, and bytes that are not UTF-8 are replaced.
struct Pipe<R> {
    reader: R,
    buffer: Vec<u8>,
    /// Absent after the end.
    decoder: Option<Decoder>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::with_capacity(64 << 10), decoder: Some(UTF_8.new_decoder_without_bom_handling()) }
    }

    fn is_open(&self) -> bool {
        self.decoder.is_some()
    }

    async fn read(&mut self) -> String {
        self.buffer.clear();
        let _ = self.reader.read_buf(&mut self.buffer).await;
        let Some(mut decoder) = self.decoder.take() else { return String::new() };
        let is_last = self.buffer.is_empty();
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(self.buffer.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&self.buffer, &mut text, is_last);
        if !is_last {
            self.decoder = Some(decoder);
        }
        text
    }
}
