//! `bash`: one supervised shell for each call.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use encoding_rs::{Decoder, UTF_8};
use tempfile::TempPath;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

use super::call::Bash;
use super::capture::Capture;
use super::screen::Screen;
use super::shown::Shown;
use super::{Result, STOPPED, blocking};
use crate::process::{self, Launch};
use crate::{Outcome, ToolContext, paths};

/// A longer command goes through a file, since the system limits the size of an argument.
const MAX_INLINE_BYTES: usize = 16 << 10;
/// How long a pipe may stay open after the last process. Only one that was handed to a stranger does.
const DRAIN: Duration = Duration::from_secs(2);

/// Nobody could close an editor, page on or type a password. Git's editor succeeds, so that it takes the message which it
/// has proposed. Any other fails, so that its caller does not report an edit that never was.
const WITHOUT_A_PERSON: [(&str, &str); 9] = [
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];

/// The kernel's own words do not say why, and Git goes on after some such failures as if it had stored its settings.
const PROTECTED: &str = "\n[The sandbox keeps Git's configuration and hooks, and other files that programs outside it \
    run, from being changed. So a new remote or upstream branch is not stored: name them in each command.]";

pub async fn run(
    context: ToolContext,
    call: Bash,
    shown: Shown,
    output: Sender<String>,
    stop: CancellationToken,
) -> Result<Outcome> {
    let capture = Capture::new(&context);
    let time_allowed = call.timeout.map_or(Duration::MAX, Duration::from_secs);
    let (launch, _script) = blocking(move || prepare(&context, &call, &shown)).await??;
    let is_sandboxed = launch.confinement.is_some();
    if stop.is_cancelled() {
        return Err(STOPPED.into());
    }
    let cannot = |cause| format!("Cannot run the shell: {cause}. Check the limits on processes and open files.");
    let mut process = process::spawn(launch).map_err(cannot)?;
    process.stdin = None;
    let (Some(stdout), Some(stderr)) = (process.stdout.take(), process.stderr.take()) else {
        return Err(cannot(io::ErrorKind::BrokenPipe.into()));
    };

    let gone = CancellationToken::new();
    let ending = async {
        let _gone = gone.drop_guard_ref();
        match stop.run_until_cancelled(tokio::time::timeout(time_allowed, process.wait())).await {
            Some(Ok(code)) => code.map(Some),
            Some(Err(_)) | None => process.stop().await.map(|_| None),
        }
    };
    let (code, capture, complaint) =
        tokio::join!(ending, collect(stdout, capture, &output, &gone), first_words(stderr, &gone));
    let (code, mut capture) = (code.map_err(cannot)?, capture?);
    if let Some(cause) = complaint.strip_prefix(process::COMPLAINT).filter(|_| code == Some(process::CANNOT_START)) {
        return Err(cause.trim_end().into());
    }
    let printed = blocking(move || {
        capture.push(&complaint);
        capture.finish_or("")
    });
    let ending = match code {
        Some(code) => format!("[exit code {code}]"),
        None if stop.is_cancelled() => STOPPED.into(),
        None => format!("The command was stopped at its `timeout` of {} seconds.", time_allowed.as_secs()),
    };
    let mut printed = printed.await?;
    if is_sandboxed && ["Device or resource busy", "Read-only file system"].iter().any(|it| printed.contains(it)) {
        printed += PROTECTED;
    }
    let text = if printed.is_empty() { ending } else { format!("{printed}\n{ending}") };
    Ok(Outcome { text, is_error: code.is_none(), ..Outcome::default() })
}

/// The real path of the directory in which the command starts.
pub fn starting_directory(context: &ToolContext, call: &Bash) -> Result<PathBuf> {
    let given = call.cwd.as_deref().unwrap_or_default();
    match paths::resolve(&paths::absolute(&context.directory, given)) {
        Ok(real) if real.is_dir() => Ok(real),
        _ => Err(format!(
            "`cwd` is {given}, which is not a directory, so the command was not run. Name one that exists."
        )),
    }
}

fn prepare(context: &ToolContext, call: &Bash, shown: &Shown) -> Result<(Launch, Option<TempPath>)> {
    let start = starting_directory(context, call)?;
    shown.check_place(&start.display().to_string())?;
    let directory = if call.cwd.is_some() { start } else { context.directory.clone() };
    let no_scratch = |cause| format!("Cannot write to the session's scratch folder: {cause}. Check the free space.");
    let confinement = context.confinement_of_command().map_err(|cause| cause.to_string())?;
    let mut variables = vec![("PWD".into(), directory.display().to_string())];
    variables.extend(WITHOUT_A_PERSON.map(|(name, value)| (name.into(), value.into())));
    if confinement.is_some() {
        variables.push(("TMPDIR".into(), context.make_scratch().map_err(no_scratch)?.display().to_string()));
    }
    // One pipe keeps the two streams in order. On the same line, it leaves the line numbers in errors as they were.
    let text = format!("exec 2>&1; {}", call.command);
    let script =
        (text.len() > MAX_INLINE_BYTES).then(|| write_script(context, &text)).transpose().map_err(no_scratch)?;
    let launch = Launch {
        program: "bash".into(),
        arguments: script.as_ref().map_or_else(|| vec!["-c".into(), text], |path| vec![path.display().to_string()]),
        directory,
        secret_variables: context.secret_variables.clone(),
        variables,
        confinement,
    };
    Ok((launch, script))
}

fn write_script(context: &ToolContext, text: &str) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("command-").tempfile_in(context.make_scratch()?)?;
    file.write_all(text.as_bytes())?;
    Ok(file.into_temp_path())
}

async fn collect(
    stdout: impl AsyncRead + Unpin,
    mut capture: Capture,
    output: &Sender<String>,
    gone: &CancellationToken,
) -> Result<Capture> {
    let mut pipe = Pipe::new(stdout, gone);
    let mut screen = Screen::default();
    while let Some(text) = pipe.next().await {
        if !text.is_empty() && !capture.is_full() {
            let _ = output.try_send(text.clone());
        }
        capture = keep(capture, screen.push(&text)).await?;
    }
    keep(capture, screen.finish()).await
}

async fn keep(mut capture: Capture, text: String) -> Result<Capture> {
    if !capture.would_block(&text) {
        capture.push(&text);
        return Ok(capture);
    }
    blocking(move || {
        capture.push(&text);
        capture
    })
    .await
}

/// What comes before the shell has joined its streams: a syntax error, or the supervisor's complaint.
async fn first_words(stderr: impl AsyncRead + Unpin, gone: &CancellationToken) -> String {
    let (mut pipe, mut words) = (Pipe::new(stderr, gone), String::new());
    while let Some(text) = pipe.next().await {
        if words.len() < MAX_INLINE_BYTES {
            words += &text;
        }
    }
    words
}

/// Reads text. A character split between two reads stays whole, and bytes that are not UTF-8 are replaced.
struct Pipe<'a, R> {
    reader: R,
    buffer: Vec<u8>,
    /// Absent after the end.
    decoder: Option<Decoder>,
    gone: &'a CancellationToken,
    deadline: Option<tokio::time::Instant>,
}

impl<'a, R: AsyncRead + Unpin> Pipe<'a, R> {
    fn new(reader: R, gone: &'a CancellationToken) -> Self {
        let decoder = Some(UTF_8.new_decoder_without_bom_handling());
        Self { reader, buffer: Vec::with_capacity(64 << 10), decoder, gone, deadline: None }
    }

    async fn next(&mut self) -> Option<String> {
        let mut decoder = self.decoder.take()?;
        self.buffer.clear();
        if self.gone.is_cancelled()
            || self.gone.run_until_cancelled(self.reader.read_buf(&mut self.buffer)).await.is_none()
        {
            let deadline = *self.deadline.get_or_insert_with(|| tokio::time::Instant::now() + DRAIN);
            let _ = tokio::time::timeout_at(deadline, self.reader.read_buf(&mut self.buffer)).await;
        }
        let is_last = self.buffer.is_empty();
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(self.buffer.len())?);
        let _ = decoder.decode_to_string(&self.buffer, &mut text, is_last);
        self.decoder = (!is_last).then_some(decoder);
        Some(text)
    }
}
