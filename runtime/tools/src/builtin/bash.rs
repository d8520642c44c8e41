//! `bash`: one supervised shell for each call.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempPath;
use tokio_util::sync::CancellationToken;

use super::call::Bash;
use super::shown::Shown;
use super::watched::Watched;
use super::{Result, STOPPED, blocking};
use crate::jobs::{self, CommandSetting};
use crate::process::{Happening, Launch, Running, bash_program};
use crate::{Outcome, ToolContext, paths};

/// A longer command goes through a file, since the system limits the size of an argument.
const MAX_INLINE_BYTES: usize = 16 << 10;
const USUAL_TIMEOUT_SECONDS: u64 = 120;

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

/// Returns when the command's processes are gone, which may be long after it has said that it is still running.
pub async fn run(
    context: ToolContext,
    call: Bash,
    shown: Shown,
    setting: CommandSetting,
    stop: CancellationToken,
) -> Result<Outcome> {
    let seconds = call.timeout.or(if setting.has_usual_timeout { Some(USUAL_TIMEOUT_SECONDS) } else { None });
    let (is_background, detaches) = (call.background == Some(true), call.detach == Some(true));
    let (launch, script) = blocking({
        let context = context.clone();
        move || prepare(&context, &call, &shown)
    })
    .await??;
    if stop.is_cancelled() {
        return Err(STOPPED.into());
    }
    if detaches {
        return detach(launch, script, setting, stop).await;
    }

    let is_sandboxed = launch.confinement.is_some();
    let mut running = Running::start(launch)?;
    let mut output = Watched::new(&context, setting);
    if is_background {
        output.let_go(|_| String::new()).await?;
    }
    let mut timeout = std::pin::pin!(tokio::time::sleep(Duration::from_secs(seconds.unwrap_or_default())));
    let mut is_stopping = false;
    let code = loop {
        tokio::select! {
            happening = running.next() => match happening? {
                Happening::Printed(text) => output.add(text).await?,
                Happening::LeftRunning(code) => {
                    let ending = format!("[exit code {code}]\n[The command has left processes running.]");
                    output.let_go(|printed| with_ending(printed, &ending, is_sandboxed)).await?;
                }
                Happening::Ended(code) => break code,
            },
            () = output.pass_on(), if output.has_news() => {}
            () = &mut timeout, if seconds.is_some() && output.is_awaited() => {
                let ending = format!("[The command has not ended after {} seconds.]", seconds.unwrap_or_default());
                output.let_go(|printed| with_ending(printed, &ending, is_sandboxed)).await?;
            }
            () = stop.cancelled(), if !is_stopping => {
                is_stopping = true;
                running.stop();
            }
        }
    };
    let ending = if is_stopping { STOPPED.into() } else { format!("[exit code {code}]") };
    Ok(match output.finish().await? {
        Some(printed) => {
            Outcome { text: with_ending(printed, &ending, is_sandboxed), is_error: is_stopping, ..Outcome::default() }
        }
        // Of a job, the session has the output already, and says itself how much of it the model gets.
        None => Outcome { text: ending, is_error: is_stopping || code != 0, ..Outcome::default() },
    })
}

fn with_ending(mut printed: String, ending: &str, is_sandboxed: bool) -> String {
    if is_sandboxed && ["Device or resource busy", "Read-only file system"].iter().any(|it| printed.contains(it)) {
        printed += PROTECTED;
    }
    if printed.is_empty() { ending.into() } else { format!("{printed}\n{ending}") }
}

async fn detach(
    launch: Launch,
    script: Option<TempPath>,
    setting: CommandSetting,
    stop: CancellationToken,
) -> Result<Outcome> {
    let ends_at = setting.detached_until.ok_or("The command was not run. Give `detach` as true, under that name.")?;
    let folder = setting.folder.clone();
    let server = setting.server.clone();
    let starting = blocking(move || {
        let script = script.map(TempPath::keep).transpose()?;
        jobs::start_detached(launch, script, folder, ends_at, &server)
    });
    starting.await?.map_err(|cause| format!("The command cannot be detached: {cause}. Run it with `background`."))?;
    if stop.is_cancelled() {
        setting.folder.stop().await;
        return Err(STOPPED.into());
    }
    Ok(Outcome { is_detached: true, ..Outcome::default() })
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
    // On Windows, bash splits its command line by rules of its own, which would change the text's backslashes.
    let needs_file = cfg!(windows) || text.len() > MAX_INLINE_BYTES;
    let script = needs_file.then(|| write_script(context, &text)).transpose().map_err(no_scratch)?;
    let launch = Launch {
        program: bash_program()?,
        arguments: script.as_ref().map_or_else(|| vec!["-c".into(), text], |path| vec![path.display().to_string()]),
        directory,
        secret_variables: context.secret_variables.clone(),
        variables,
        confinement,
        keeps_leftovers: true,
    };
    Ok((launch, script))
}

fn write_script(context: &ToolContext, text: &str) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("command-").tempfile_in(context.make_scratch()?)?;
    file.write_all(text.as_bytes())?;
    Ok(file.into_temp_path())
}
