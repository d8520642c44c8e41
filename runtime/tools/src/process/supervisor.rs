//! The process that stands between the runtime and a command.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio, exit};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
pub use tokio::process::Child;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::{
    CANNOT_START, COMPLAINT, Confinement, Happening, LEFT_RUNNING, LINGER, Launch, descendants, this_executable,
};
use crate::sandbox::{self, Baseline};

const SUPERVISE: &str = "--internal-supervise";
const CONFINE: &str = "--internal-confine";
const TRY_MOUNT: &str = "--internal-try-mount";
/// The plan stays off the command line, where a `pkill -f` meant for the command would match the supervisor too.
const PLAN: &str = "TENUTO_INTERNAL_PLAN";
const GRACE: Duration = Duration::from_secs(1);
/// A process of another user, or one stuck in the kernel, survives SIGKILL, and must not hold a session for ever.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Plan {
    runtime: u32,
    program: String,
    arguments: Vec<String>,
    confinement: Option<Confinement>,
    keeps_leftovers: bool,
    /// The protected paths that the kernel is to hold still. The supervisor chooses them.
    read_only: Vec<PathBuf>,
}

pub fn command(launch: &Launch) -> io::Result<Command> {
    let Launch { program, arguments, confinement, keeps_leftovers, .. } = launch.clone();
    let plan =
        Plan { runtime: std::process::id(), program, arguments, confinement, keeps_leftovers, read_only: Vec::new() };
    let mut command = this_executable(SUPERVISE)?;
    command.env(PLAN, serde_json::to_string(&plan)?);
    Ok(command)
}

pub fn start(mut command: tokio::process::Command, _: &Launch) -> io::Result<Child> {
    command.spawn()
}

pub fn ask_to_stop(supervisor: &mut Child) {
    // A child has an id only until it is reaped, so the id cannot be another process's.
    if let Some(pid) = supervisor.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = rustix::process::kill_process(pid, Signal::TERM);
        let _ = rustix::process::kill_process(pid, Signal::CONT);
    }
}

/// Gives only [`Happening::Ended`], since the supervisor tells of leftovers on its stderr. Cancel safe.
pub async fn watch(supervisor: &mut Child) -> io::Result<Happening> {
    Ok(Happening::Ended(exit_code(supervisor.wait().await?)))
}

fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub fn run_if_asked() {
    let result = match std::env::args_os().nth(1) {
        Some(role) if role == SUPERVISE => Plan::read().and_then(|plan| {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(supervise(plan))
        }),
        Some(role) if role == CONFINE => Plan::read().and_then(confine).map(|never| match never {}),
        Some(role) if role == TRY_MOUNT => Ok(i32::from(!sandbox::can_mount())),
        _ => return,
    };
    exit(result.unwrap_or_else(|cause| {
        let _ = writeln!(io::stderr(), "{COMPLAINT}{cause}");
        CANNOT_START
    }))
}

impl Plan {
    fn read() -> io::Result<Self> {
        Ok(serde_json::from_str(&std::env::var(PLAN).map_err(io::Error::other)?)?)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_remove(PLAN);
        command
    }

    fn cannot_start(&self, cause: io::Error) -> io::Error {
        io::Error::other(format!("Cannot start `{}`: {cause}. Check that it is installed and on PATH.", self.program))
    }

    fn put_back(&self, baseline: Option<&Baseline>) {
        let (Some(baseline), Some(confinement)) = (baseline, &self.confinement) else { return };
        for sentence in baseline.put_back(confinement, &self.read_only) {
            let _ = writeln!(io::stderr(), "{COMPLAINT}{sentence}");
        }
    }

    fn is_orphaned(&self) -> bool {
        std::os::unix::process::parent_id() != self.runtime
    }
}

/// A step of its own, so that the supervisor stays outside the sandbox and out of the command's reach.
fn confine(plan: Plan) -> io::Result<Infallible> {
    if let Some(confinement) = &plan.confinement {
        confinement.enter(&plan.read_only)?;
    }
    Err(plan.cannot_start(plan.command().exec()))
}

/// A failed try can leave a process in a namespace that is of no use, so another process makes it.
fn choose_read_only(confinement: &Confinement, baseline: &Baseline) -> io::Result<Vec<PathBuf>> {
    let can_be_mounted = |path: &&PathBuf| path.exists() && !path.is_symlink() && baseline.is_unchanged(path);
    let paths: Vec<PathBuf> = confinement.protected.iter().filter(can_be_mounted).cloned().collect();
    if paths.is_empty() || !this_executable(TRY_MOUNT)?.stdin(Stdio::null()).status()?.success() {
        return Ok(Vec::new());
    }
    Ok(paths)
}

async fn supervise(mut plan: Plan) -> io::Result<i32> {
    // Leaves the terminal, and the process group that a signal to the runtime may be aimed at.
    rustix::process::setsid()?;
    let mut stop = signal(SignalKind::terminate())?;
    let mut change = signal(SignalKind::child())?;
    descendants::adopt()?;
    if plan.is_orphaned() {
        return Ok(CANNOT_START);
    }

    let null = File::options().read(true).write(true).open("/dev/null")?;
    let mut command = plan.command();
    let mut baseline = None;
    if let Some(confinement) = &plan.confinement {
        plan.read_only = choose_read_only(confinement, baseline.insert(Baseline::take(confinement)))?;
        command = this_executable(CONFINE)?;
        command.env(PLAN, serde_json::to_string(&plan)?);
    }
    let child = command.process_group(0).spawn().map_err(|cause| plan.cannot_start(cause))?;
    let mut family = Family { command: Pid::from_child(&child), exit_code: None };
    // The pipes must close when the command closes them.
    let _ = rustix::stdio::dup2_stdin(&null);
    let _ = rustix::stdio::dup2_stdout(&null);

    let mut exited_at = None;
    let mut has_told = false;
    while family.is_alive() && !plan.is_orphaned() {
        let mut pause = descendants::ORPHAN_CHECK;
        match family.exit_code {
            Some(_) if !plan.keeps_leftovers => break,
            Some(code) if !has_told => {
                pause = LINGER.saturating_sub(exited_at.get_or_insert_with(Instant::now).elapsed());
                if pause.is_zero() {
                    plan.put_back(baseline.as_ref());
                    let _ = io::stderr().write_all(format!("{LEFT_RUNNING}{code}\n").as_bytes());
                    has_told = true;
                }
            }
            _ => {}
        }
        tokio::select! {
            _ = stop.recv() => break,
            _ = change.recv() => {}
            () = sleep(pause) => {}
        }
    }

    let began = Instant::now();
    if family.is_alive() {
        descendants::signal(family.command, Signal::TERM);
    }
    while family.is_alive() && began.elapsed() < PATIENCE {
        if began.elapsed() >= GRACE {
            descendants::signal(family.command, Signal::KILL);
        }
        let _ = timeout(Duration::from_millis(10), change.recv()).await;
    }
    if family.is_alive() {
        let _ =
            writeln!(io::stderr(), "{COMPLAINT}A process that the command started survived SIGKILL, and still runs.");
    }
    plan.put_back(baseline.as_ref());
    if let (Some(baseline), Some(confinement)) = (baseline, &plan.confinement) {
        baseline.release(confinement);
    }
    Ok(family.exit_code.unwrap_or(128 + Signal::KILL.as_raw()))
}

struct Family {
    command: Pid,
    exit_code: Option<i32>,
}

impl Family {
    /// Collects the dead, and says whether a child is left.
    fn reap(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.command => {
                    self.exit_code.get_or_insert(exit_code(ExitStatus::from_raw(status.as_raw())));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    fn is_alive(&mut self) -> bool {
        self.reap() || descendants::have_strays(self.command)
    }
}
