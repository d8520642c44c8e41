//! Looking at the disk before and after each call of a loaded session that may write.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::Value;
use tenuto_protocol::CallId;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::archive::Archive;
use super::copies::Copies;
use super::differences::Comparison;
use super::history::Record;
use super::mirror::{Mirror, Snapshot};
use super::moves::Moves;
use super::pending::{self, Before, DirectoryBefore, FileBefore, FilesBefore, Pending};
use super::stamp;
use super::version::{Version, look_at};
use crate::builtin::{self, Reach};
use crate::{ToolContext, paths, sandbox};

const HEARTBEAT: Duration = Duration::from_secs(1);

/// A failure to track never fails a call. That call is then named among those that a rewind cannot undo.
#[derive(Clone)]
pub struct Tracker(Arc<Mutex<Tracking>>);

pub struct TrackedCall {
    pub id: CallId,
    /// The session's last event when the call began.
    pub seq: u64,
    pub name: String,
    pub arguments: Value,
}

/// A call that is being tracked. If this is dropped, the call is settled as a killed runtime's would be.
pub struct Watch {
    tracker: Tracker,
    call: CallId,
    watched: Watched,
    _heartbeat: DropGuard,
}

enum Watched {
    Files(FilesBefore, Pending),
    Directory,
}

struct Tracking {
    archive: Archive,
    copies: Copies,
    mirror: Option<Mirror>,
    /// A directory that has proved too large, and is not measured again.
    too_large: Option<PathBuf>,
    commands: Option<Commands>,
}

/// The commands that are running. They share one snapshot, which moves on whenever a call begins or ends, so that each
/// change is recorded once and in its order.
struct Commands {
    calls: Vec<CallId>,
    /// Those of `calls` that a turn still waits for. The others are jobs.
    awaited: Vec<CallId>,
    /// The changes since `last` were made while only jobs ran, so they may as well be a person's.
    is_in_doubt: bool,
    seq: u64,
    last: Snapshot,
    /// When `last` was taken, in nanoseconds since 1970.
    began: i64,
    pending: Pending,
}

impl Tracker {
    pub fn new(archive: Archive) -> Self {
        let copies = Copies::of(&archive);
        Self(Arc::new(Mutex::new(Tracking { archive, copies, mirror: None, too_large: None, commands: None })))
    }

    /// Gives `None` if the call cannot write, or cannot be tracked.
    pub async fn begin(&self, context: &ToolContext, call: TrackedCall, stop: &CancellationToken) -> Option<Watch> {
        if !builtin::may_write(&call.name) {
            return None;
        }
        let (id, context, stop) = (call.id.clone(), context.clone(), stop.clone());
        let (watched, file) = self.off_thread(move |tracking| tracking.begin(&context, call, &stop)).await??;
        let ended = CancellationToken::new();
        tokio::spawn(ended.clone().run_until_cancelled_owned(beat(file)));
        Some(Watch { tracker: self.clone(), call: id, watched, _heartbeat: ended.drop_guard() })
    }

    /// Says that a message has the event `seq`, so that what a job changes from now on counts as made after it.
    pub fn pass_point(&self, seq: u64) {
        let tracker = self.clone();
        tokio::spawn(async move { tracker.off_thread(move |tracking| tracking.catch_up(seq, None)).await });
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tracking) -> io::Result<T> + Send + 'static,
    ) -> Option<T> {
        let tracking = self.0.clone();
        match tokio::task::spawn_blocking(move || work(&mut tracking.lock())).await.ok()? {
            Ok(done) => Some(done),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => None,
            Err(cause) => {
                tracing::warn!("cannot track what a call changes in the working directory: {cause}");
                None
            }
        }
    }
}

impl Watch {
    /// Says that the command has become a job. A person may work beside that for a long time.
    pub async fn note_job(&self) {
        let call = self.call.clone();
        self.tracker.off_thread(move |tracking| tracking.note_job(&call)).await;
    }

    /// Records what the call has changed. If it `goes_on`, what it changes later cannot be told from others' work.
    pub async fn end(self, goes_on: bool) {
        let Self { tracker, call, watched, _heartbeat } = self;
        tracker.off_thread(move |tracking| tracking.end(call, watched, goes_on)).await;
    }
}

async fn beat(file: Arc<File>) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        let file = file.clone();
        let _ = tokio::task::spawn_blocking(move || file.set_modified(SystemTime::now())).await;
    }
}

impl Tracking {
    fn begin(
        &mut self,
        context: &ToolContext,
        call: TrackedCall,
        stop: &CancellationToken,
    ) -> io::Result<Option<(Watched, Arc<File>)>> {
        let reach = builtin::reach_of(&call.name, call.arguments);
        if reach == Reach::Nothing {
            return Ok(None);
        }
        self.archive.make_folders()?;
        pending::settle_abandoned(&self.archive)?;
        self.catch_up(call.seq, None)?;
        match reach {
            Reach::File(given) => self.begin_with_file(context, call.seq, &given),
            _ => self.begin_command(context, call.id, call.seq, stop),
        }
    }

    fn begin_with_file(
        &mut self,
        context: &ToolContext,
        seq: u64,
        given: &str,
    ) -> io::Result<Option<(Watched, Arc<File>)>> {
        let real = paths::resolve(&paths::absolute(&context.directory, given))?;
        let is_gits = real.iter().any(|name| name.eq_ignore_ascii_case(".git"));
        let is_visible = context.confinement()?.is_none_or(|confinement| confinement.may_write(&real));
        if is_gits || !is_visible {
            return Ok(None);
        }
        let sighting = look_at(&real)?;
        self.copies.keep(&sighting.version, &sighting.content, false)?;
        let missing = real.ancestors().skip(1).take_while(|parent| !parent.exists());
        let mut files: Vec<_> = missing.map(|it| FileBefore { path: it.into(), version: Version::Absent }).collect();
        files.push(FileBefore { path: real, version: sighting.version });
        let before = FilesBefore { seq, began: Some(stamp::now()), files };
        let pending = Pending::create(&self.archive)?;
        pending.write(&Before::Files(before.clone()))?;
        let file = pending.file.clone();
        Ok(Some((Watched::Files(before, pending), file)))
    }

    fn begin_command(
        &mut self,
        context: &ToolContext,
        call: CallId,
        seq: u64,
        stop: &CancellationToken,
    ) -> io::Result<Option<(Watched, Arc<File>)>> {
        let directory = paths::resolve(&context.directory)?;
        let is_same = self.mirror.as_ref().is_some_and(|mirror| mirror.directory == directory);
        if self.too_large.as_ref() == Some(&directory) || (self.commands.is_some() && !is_same) {
            return Ok(None);
        }
        if self.commands.is_none() {
            let excluded = excluded_from(&directory, context);
            match &mut self.mirror {
                Some(mirror) if is_same => mirror.excluded = excluded,
                mirror => *mirror = Some(Mirror::new(directory, excluded)),
            }
            let last = self.snapshot(stop)?;
            let pending = Pending::create(&self.archive)?;
            self.commands = Some(Commands {
                calls: Vec::new(),
                awaited: Vec::new(),
                is_in_doubt: false,
                seq,
                last,
                began: stamp::now(),
                pending,
            });
        }
        let Some(commands) = &mut self.commands else { return Ok(None) };
        commands.calls.push(call.clone());
        commands.awaited.push(call);
        commands.is_in_doubt = false;
        let file = commands.pending.file.clone();
        if let Err(cause) = self.note_pending() {
            self.commands = None;
            return Err(cause);
        }
        Ok(Some((Watched::Directory, file)))
    }

    fn note_job(&mut self, call: &CallId) -> io::Result<()> {
        if let Some(commands) = &mut self.commands {
            commands.awaited.retain(|other| other != call);
        }
        self.catch_up(0, None)
    }

    fn end(&mut self, call: CallId, watched: Watched, goes_on: bool) -> io::Result<()> {
        let completes = if goes_on { None } else { Some(call.clone()) };
        match watched {
            Watched::Files(before, pending) => {
                self.catch_up(before.seq, None)?;
                Record { completes, ..before.changes(&self.copies, i64::MAX)? }.append_to(&self.archive)?;
                pending.remove()?;
            }
            Watched::Directory => {
                let Some(commands) = self.commands.as_mut().filter(|it| it.calls.contains(&call)) else {
                    return Ok(());
                };
                commands.calls.retain(|other| *other != call);
                commands.awaited.retain(|other| *other != call);
                self.catch_up(0, completes)?;
            }
        }
        self.copies.trim()
    }

    /// Records what the commands that are running have changed so far. From now on, changes count as of `seq`.
    fn catch_up(&mut self, seq: u64, completes: Option<CallId>) -> io::Result<()> {
        // If anything fails, they stay taken, and none of them is ever counted as completely recorded.
        let Some(mut commands) = self.commands.take() else { return Ok(()) };
        let began = std::mem::replace(&mut commands.began, stamp::now());
        let now = self.snapshot(&CancellationToken::new())?;
        let directory = self.mirror.as_ref().map(|mirror| mirror.directory.clone()).unwrap_or_default();
        let mut record = Record {
            seq: commands.seq,
            completes,
            is_in_doubt: commands.is_in_doubt,
            moves: Moves::since(Some(began)),
            ..Record::default()
        };
        let comparison = Comparison { before: &commands.last, after: &now };
        pending::add_differences(&mut record, comparison, &directory, &mut self.copies, i64::MAX)?;
        if !record.changes.is_empty() || record.completes.is_some() {
            record.append_to(&self.archive)?;
        }
        if commands.calls.is_empty() {
            return commands.pending.remove();
        }
        commands.last = now;
        commands.is_in_doubt = commands.awaited.is_empty();
        commands.seq = commands.seq.max(seq);
        self.commands = Some(commands);
        self.note_pending()
    }

    fn snapshot(&mut self, stop: &CancellationToken) -> io::Result<Snapshot> {
        let mirror = self.mirror.as_mut().ok_or(ErrorKind::NotFound)?;
        let snapshot = mirror.snapshot(&self.archive, stop);
        if snapshot.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::FileTooLarge) {
            self.too_large = Some(mirror.directory.clone());
        }
        snapshot
    }

    fn note_pending(&self) -> io::Result<()> {
        let (Some(commands), Some(mirror)) = (&self.commands, &self.mirror) else { return Ok(()) };
        commands.pending.hold(&commands.last.pack);
        commands.pending.write(&Before::Directory(DirectoryBefore {
            seq: commands.seq,
            began: Some(commands.began),
            is_in_doubt: commands.is_in_doubt,
            directory: mirror.directory.clone(),
            excluded: mirror.excluded.clone(),
            root: commands.last.root.clone(),
        }))
    }
}

/// The places within a working directory that hold the runtime's own files or the user's credentials.
fn excluded_from(directory: &Path, context: &ToolContext) -> Vec<PathBuf> {
    let own = context.secret_paths.iter().chain([&context.scratch]).filter_map(|path| paths::resolve(path).ok());
    own.chain(sandbox::credentials()).filter(|path| path.starts_with(directory)).collect()
}
