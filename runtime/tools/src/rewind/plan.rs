//! Working out which paths a rewind would put back, and which it has to leave.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use tenuto_protocol::{FileChangeKind, FilePreview, SkipReason, SkippedFile};

use super::archive::Archive;
use super::copies::Copies;
use super::differences::Lines;
use super::history::{Chain, History};
use super::version::{Change, Version, look_at, open_parent};

#[derive(Default)]
pub struct Plan {
    /// Each goes from what is on the disk to what is to be there. A directory comes before what is in it.
    pub(super) steps: Vec<Change>,
    /// They say what the calls did, which the steps take back.
    pub files: Vec<FilePreview>,
    pub skipped: Vec<SkippedFile>,
}

struct Planning {
    includes_job_changes: bool,
    copies: Copies,
    steps: BTreeMap<PathBuf, (Change, Lines)>,
    skipped: Vec<SkippedFile>,
}

impl Plan {
    /// Takes back all that has changed since the event with this `seq`. What changed while only jobs were running goes
    /// back only with `includes_job_changes`.
    pub fn since(archive: &Archive, history: &History, seq: u64, includes_job_changes: bool) -> io::Result<Self> {
        Self::of(archive, history.chains_since(seq), includes_job_changes)
    }

    /// Gives back what the last rewind overwrote. `None` if there is no such rewind, or it has been undone.
    pub fn to_undo_rewind(archive: &Archive, history: &History) -> io::Result<Option<Self>> {
        history.chains_of_last_rewind().map(|chains| Self::of(archive, chains, false)).transpose()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    fn of(archive: &Archive, chains: BTreeMap<&Path, Chain>, includes_job_changes: bool) -> io::Result<Self> {
        let mut planning =
            Planning { includes_job_changes, copies: Copies::of(archive), steps: BTreeMap::new(), skipped: Vec::new() };
        for (path, chain) in chains.iter().filter(|(_, chain)| chain.first != chain.last) {
            planning.consider(path, chain)?;
        }
        planning.keep_directories_in_use()?;
        planning.provide_directories()?;

        let mut plan = Self { skipped: planning.skipped, ..Self::default() };
        plan.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        for (step, lines) in planning.steps.into_values() {
            if step.is_of_file() {
                plan.files.push(describe(&step, lines));
            }
            plan.steps.push(step);
        }
        Ok(plan)
    }
}

impl Planning {
    fn consider(&mut self, path: &Path, chain: &Chain) -> io::Result<()> {
        let step = Change { path: path.into(), before: chain.last.clone(), after: chain.first.clone() };
        let now = match look_at(path) {
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                self.skip(&step, SkipReason::SkippedCapture);
                return Ok(());
            }
            looked => looked?,
        };
        if now.version == chain.first {
            return Ok(());
        }
        if now.version != chain.last || chain.has_foreign_work() {
            self.skip(&step, SkipReason::UserModified);
            return Ok(());
        }
        if chain.is_in_doubt && !self.includes_job_changes {
            if step.is_of_file() {
                let path = path.display().to_string();
                self.skipped.push(SkippedFile { path, reason: SkipReason::UserModified, changed_during_job: true });
            }
            return Ok(());
        }
        if chain.is_moved_in && chain.last.is_file_like() {
            self.skip(&step, SkipReason::SkippedCapture);
            return Ok(());
        }
        // Nothing is overwritten that could not be had back.
        match self.copies.read(&chain.first) {
            Ok(old) if !chain.first.is_uncopied() && !chain.last.is_uncopied() => {
                self.steps.insert(path.into(), (step, Lines::between(&old, &now.content)));
            }
            _ => self.skip(&step, SkipReason::SkippedCapture),
        }
        Ok(())
    }

    /// A directory stays if it holds anything that stays, such as an ignored file. A repository that is left so is
    /// named, since it may be one that a command has moved, and whose files go back without it.
    fn keep_directories_in_use(&mut self) -> io::Result<()> {
        let goes = |step: &Change| step.before.is_directory() && !step.after.is_directory();
        let going: Vec<PathBuf> =
            self.steps.values().filter(|(step, _)| goes(step)).map(|it| it.0.path.clone()).collect();
        for path in going.iter().rev() {
            let (parent, name) = open_parent(path)?;
            let mut staying = parent.child(name)?.names()?;
            staying.retain(|(name, _)| self.steps.get(&path.join(name)).is_none_or(|it| it.0.after != Version::Absent));
            if !staying.is_empty() {
                self.drop_step(path);
            }
            if let Some((name, _)) = staying.iter().find(|(name, _)| name.eq_ignore_ascii_case(".git")) {
                let path = path.join(name).display().to_string();
                self.skipped.push(SkippedFile { path, reason: SkipReason::SkippedCapture, changed_during_job: false });
            }
        }
        Ok(())
    }

    /// Adds a step for each directory that somebody has removed, and drops a step whose directory is now something else.
    fn provide_directories(&mut self) -> io::Result<()> {
        let coming: Vec<PathBuf> =
            self.steps.values().filter(|(step, _)| step.after != Version::Absent).map(|it| it.0.path.clone()).collect();
        let mut present = HashSet::new();
        for path in &coming {
            let mut missing = Vec::new();
            let mut is_blocked = false;
            for parent in path.ancestors().skip(1).take_while(|parent| parent.parent().is_some()) {
                let version = match self.steps.get(parent) {
                    Some((step, _)) => step.after.clone(),
                    None if present.contains(parent) => break,
                    None => look_at(parent)?.version,
                };
                if version != Version::Absent || self.steps.contains_key(parent) {
                    is_blocked = !version.is_directory();
                    present.extend(if is_blocked { None } else { Some(parent) });
                    break;
                }
                missing.push(parent);
            }
            if is_blocked {
                self.drop_step(path);
                continue;
            }
            for parent in missing {
                let step =
                    Change { path: parent.into(), before: Version::Absent, after: Version::Directory { mode: 0o755 } };
                self.steps.insert(parent.into(), (step, Lines::default()));
            }
        }
        Ok(())
    }

    fn drop_step(&mut self, path: &Path) {
        if let Some((step, _)) = self.steps.remove(path) {
            self.skip(&step, SkipReason::UserModified);
        }
    }

    fn skip(&mut self, step: &Change, reason: SkipReason) {
        if step.is_of_file() {
            self.skipped.push(SkippedFile { path: step.path.display().to_string(), reason, changed_during_job: false });
        }
    }
}

fn describe(step: &Change, lines: Lines) -> FilePreview {
    let change_type = match (step.after.is_file_like(), step.before.is_file_like()) {
        (false, _) => FileChangeKind::Created,
        (true, false) => FileChangeKind::Deleted,
        (true, true) => FileChangeKind::Modified,
    };
    let path = step.path.display().to_string();
    FilePreview { path, change_type, lines_added: lines.added, lines_removed: lines.removed }
}
