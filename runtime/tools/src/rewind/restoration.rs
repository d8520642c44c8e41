//! Putting files back, so that a kill at any instant leaves either all of it or none.
//!
//! First all that will be overwritten is copied, and the steps are written to a journal. Then the files are changed.
//! The commit of the conversation's cut is what makes the rewind count. Whoever finds a journal that nobody holds asks
//! the log whether that happened, and then either finishes or rolls back.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenuto_protocol::SessionId;

use super::archive::{Archive, Archives, Owner, make_private, unless_missing};
use super::copies::Copies;
use super::folder::Folder;
use super::history::{History, Record, Restored};
use super::plan::Plan;
use super::version::{Change, Version, is_absence, look_at, open_parent};

/// The bits that a directory needs while files are put into it or taken out.
const OPEN_TO_OWNER: u32 = 0o700;

/// It holds the lock on its journal.
pub struct Restoration {
    pub archive: Archive,
    journal: Journal,
    file: File,
}

/// It is stored, so a field may be added, but never changed.
#[derive(Serialize, Deserialize)]
struct Journal {
    owner: Owner,
    restored: Restored,
    cut: Cut,
    steps: Vec<Change>,
}

/// What the log has to show for a restoration to count.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cut {
    /// The session's last event when the restoration began.
    pub last_seq: u64,
    /// The `fromSeq` of the truncation that is to follow. The undoing of a rewind has none.
    pub from_seq: Option<u64>,
}

impl Restoration {
    /// Changes no file yet. `id` must never have been used.
    pub fn prepare(archive: &Archive, plan: &Plan, id: String, cut: Cut) -> io::Result<Self> {
        let mut copies = Copies::of(archive);
        for step in &plan.steps {
            let now = look_at(&step.path)?;
            if now.version != step.before {
                return Err(changed_meanwhile(&step.path));
            }
            copies.keep(&now.version, &now.content, true)?;
        }
        sync_folder(&archive.copies_folder())?;

        let restored = Restored { id, is_undo: cut.from_seq.is_none() };
        let journal = Journal { owner: archive.owner.clone(), restored, cut, steps: plan.steps.clone() };
        let mut draft = tempfile::NamedTempFile::new_in(archive.folder())?;
        draft.write_all(&serde_json::to_vec(&journal)?)?;
        draft.as_file().sync_all()?;
        draft.as_file().lock()?;
        make_private(&archive.all.journals())?;
        let file = draft.persist_noclobber(archive.all.journal_of(&archive.owner.session))?;
        sync_folder(&archive.all.journals())?;
        Ok(Self { archive: archive.clone(), journal, file })
    }

    /// Gives the session's unfinished restoration, if it has one. It waits for a runtime that is still at work on it.
    pub fn left_for(all: &Archives, session: &SessionId) -> io::Result<Option<Self>> {
        let Ok(file) = File::options().read(true).write(true).open(all.journal_of(session)) else { return Ok(None) };
        file.lock()?;
        Self::read(all, file)
    }

    /// Gives every restoration whose runtime has gone.
    pub fn all_abandoned(all: &Archives) -> Vec<Self> {
        let journals = fs::read_dir(all.journals()).into_iter().flatten().flatten();
        let files = journals.filter_map(|entry| File::options().read(true).write(true).open(entry.path()).ok());
        files.filter(|file| file.try_lock().is_ok()).filter_map(|file| Self::read(all, file).ok()?).collect()
    }

    pub fn is_any_left(all: &Archives) -> bool {
        fs::read_dir(all.journals()).is_ok_and(|mut journals| journals.next().is_some())
    }

    fn read(all: &Archives, mut file: File) -> io::Result<Option<Self>> {
        let mut bytes = Vec::new();
        if file.read_to_end(&mut bytes)? == 0 {
            return Ok(None);
        }
        let journal: Journal = serde_json::from_slice(&bytes)?;
        Ok(Some(Self { archive: all.of(journal.owner.session.clone(), journal.owner.began), journal, file }))
    }

    pub fn cut(&self) -> Cut {
        self.journal.cut
    }

    /// Whether it got as far as the session's history. For an undoing, that is what makes it count.
    pub fn is_recorded(&self) -> io::Result<bool> {
        Ok(History::read(&self.archive)?.has(&self.journal.restored))
    }

    /// After a failure, it has to be rolled back.
    pub fn apply(&self) -> io::Result<()> {
        self.take_steps(&self.journal.steps, true)
    }

    /// This comes once the cut is committed.
    pub fn finish(self) -> io::Result<()> {
        if !self.is_recorded()? {
            let restoration = Some(self.journal.restored.clone());
            let changes = self.journal.steps.clone();
            let record = Record { seq: self.journal.cut.last_seq, changes, restoration, ..Record::default() };
            record.append_to(&self.archive)?.sync_all()?;
        }
        let mut copies = Copies::of(&self.archive);
        self.close()?;
        copies.trim()
    }

    /// A file that somebody has changed since is left as it is. After a failure the journal stays, for another try.
    pub fn roll_back(self) -> io::Result<()> {
        self.take_steps(&self.journal.steps.iter().map(Change::reversed).collect::<Vec<_>>(), false)?;
        self.close()
    }

    fn close(self) -> io::Result<()> {
        unless_missing(fs::remove_file(self.archive.all.journal_of(&self.archive.owner.session)))?;
        // Whoever has opened it already, and waits for the lock, then finds nothing to do.
        self.file.set_len(0)
    }

    /// Each step is passed over if it has been taken already, so this can be repeated after a kill.
    fn take_steps(&self, steps: &[Change], is_strict: bool) -> io::Result<()> {
        let draft = OsString::from(format!(".tenuto-{}", self.journal.restored.id));
        let copies = Copies::of(&self.archive);
        let parents: BTreeSet<&Path> = steps.iter().filter_map(|step| step.path.parent()).collect();
        let drafts: Vec<PathBuf> = parents.iter().map(|parent| parent.join(&draft)).collect();
        for step in steps.iter().filter(|step| step.before.is_directory() || step.after.is_directory()) {
            // If this fails, so does any step that needed it.
            let _ = change_mode_of_directory(&step.path, |mode| mode | OPEN_TO_OWNER);
        }
        for path in &drafts {
            let _ = open_parent(path).and_then(|(folder, name)| folder.remove(name, false));
        }
        let removals = steps.iter().rev().filter(|step| needs_removal(step)).map(|step| (step, remove(step)));
        let arrivals = steps.iter().filter(|step| step.after != Version::Absent);
        let mut failure = None;
        for (step, result) in removals.chain(arrivals.map(|step| (step, put(step, &draft, &copies)))) {
            match result {
                Ok(true) => {}
                Ok(false) if is_strict => return Err(changed_meanwhile(&step.path)),
                Ok(false) => {}
                Err(cause) => failure = Some(at_path(&step.path, &cause)),
            }
            if is_strict && failure.is_some() {
                break;
            }
        }
        for path in &drafts {
            match open_parent(path).and_then(|(folder, _)| folder.sync()) {
                Err(cause) if !is_absence(&cause) => failure = failure.or(Some(cause)),
                _ => {}
            }
        }
        for step in steps.iter().rev() {
            if let Version::Directory { mode } = step.after
                && let Err(cause) = change_mode_of_directory(&step.path, |_| mode)
            {
                failure.get_or_insert_with(|| at_path(&step.path, &cause));
            }
        }
        failure.map_or(Ok(()), Err)
    }
}

/// One file is renamed over another, so that its path is never empty. A directory can neither replace nor be replaced so.
fn needs_removal(step: &Change) -> bool {
    let changes_kind = step.before.is_directory() != step.after.is_directory();
    step.before != Version::Absent && (step.after == Version::Absent || changes_kind)
}

/// Like [`put`], it returns false if the path has something that the step does not know.
fn remove(step: &Change) -> io::Result<bool> {
    let now = look_at(&step.path)?.version;
    // A kill may have come between the making of a directory and the setting of its mode.
    if now != step.before && !(now.is_directory() && step.before.is_directory()) {
        return Ok(now == Version::Absent || now == step.after);
    }
    let (folder, name) = open_parent(&step.path)?;
    match folder.remove(name, now.is_directory()) {
        Err(cause) if cause.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(false),
        removed => removed.map(|()| true),
    }
}

fn put(step: &Change, draft: &OsString, copies: &Copies) -> io::Result<bool> {
    let now = look_at(&step.path)?.version;
    let is_expected = if needs_removal(step) { now == Version::Absent } else { now == step.before };
    let lacks_only_mode = now.is_directory() && step.after.is_directory();
    if !is_expected && !lacks_only_mode {
        return Ok(now == step.after);
    }
    let (folder, name) = match open_parent(&step.path) {
        Err(cause) if is_absence(&cause) => return Ok(false),
        opened => opened?,
    };
    let drafted = match step.after {
        Version::Directory { mode } => return folder.create_directory(name, mode | OPEN_TO_OWNER).map(|()| true),
        Version::File { mode, .. } => {
            let content = copies.read(&step.after)?;
            folder.create_file(draft, mode, name).and_then(|mut file| file.write_all(&content).and(file.sync_all()))
        }
        Version::Symlink { .. } => folder.create_link(draft, &copies.read(&step.after)?),
        Version::Absent | Version::Uncopied { .. } => return Ok(false),
    };
    if let Err(cause) = drafted.and_then(|()| folder.rename(draft, name)) {
        let _ = folder.remove(draft, false);
        return Err(cause);
    }
    Ok(true)
}

/// It leaves alone whatever else is at the path.
fn change_mode_of_directory(path: &Path, change: impl FnOnce(u32) -> u32) -> io::Result<()> {
    let Version::Directory { mode } = look_at(path)?.version else { return Ok(()) };
    let wanted = change(mode);
    if wanted == mode {
        return Ok(());
    }
    let (folder, name) = open_parent(path)?;
    folder.create_directory(name, wanted)
}

fn at_path(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}

fn sync_folder(path: &Path) -> io::Result<()> {
    Folder::root(path)?.sync()
}

fn changed_meanwhile(path: &Path) -> io::Error {
    io::Error::other(format!("{} was changed meanwhile", path.display()))
}
