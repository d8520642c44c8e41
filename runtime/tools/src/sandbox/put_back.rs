//! Undoes what a command did to the protected paths that the kernel could not hold still.
//!
//! A mount protects only a path that exists, and only where the system allows mounts. The supervisor puts the others
//! back, because it is outside the sandbox and outlives both the command and a runtime that is killed.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Confinement, git};
use crate::digest;

/// A larger file is not copied. If it changes, it is set aside and nothing takes its place.
const MAX_COPIED_BYTES: u64 = 1 << 20;
/// A file's times come from a coarser clock than the system's.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

/// How the protected paths were before a command.
pub struct Baseline {
    copies: Copies,
    /// A shared lock on it tells the next command that these copies are still in use.
    shared: Option<File>,
}

#[derive(Serialize, Deserialize)]
struct Copies {
    taken_at: SystemTime,
    paths: BTreeMap<PathBuf, Content>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Content {
    Absent,
    File { bytes: Vec<u8>, mode: u32 },
    Symlink(PathBuf),
    Directory(BTreeMap<String, Content>),
    Uncopied { changed_at: (i64, i64) },
}

impl Baseline {
    /// Commands that overlap in one project share the first one's copies. Otherwise the second would take what the
    /// first has planted for the original, and bring it back.
    pub fn take(confinement: &Confinement) -> Self {
        let own = || Self { copies: Copies::take(confinement), shared: None };
        Self::share(confinement).unwrap_or_else(|_| own())
    }

    fn share(confinement: &Confinement) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&confinement.baselines)?;
        let turn = File::open(&confinement.baselines)?;
        turn.lock()?;
        let name = digest::sha256(&[confinement.project.as_os_str().as_encoded_bytes()]);
        let mut options = File::options();
        let mut file =
            options.read(true).write(true).create(true).mode(0o600).open(confinement.baselines.join(name))?;
        let mut copies = Copies::take(confinement);
        if file.try_lock().is_ok() {
            file.set_len(0)?;
            file.write_all(&serde_json::to_vec(&copies)?)?;
        } else {
            let mut text = String::new();
            file.read_to_string(&mut text)?;
            let first: Copies = serde_json::from_str(&text)?;
            // A repository that is new since the first command began is judged as new.
            copies.paths.retain(|path, _| !git::is_control(path));
            copies.paths.extend(first.paths);
            copies.taken_at = first.taken_at;
        }
        file.lock_shared()?;
        Ok(Self { copies, shared: Some(file) })
    }

    /// Whether the path is as it was. One that is not must not be mounted, since it still has to be put back.
    pub fn is_unchanged(&self, path: &Path) -> bool {
        self.copies.paths.get(path).is_some_and(|before| *before == Content::of(path))
    }

    /// Returns a sentence for each path that had changed. What the command wrote is kept beside it, under another
    /// name, in case it was a person who wrote it meanwhile. A change to a `mounted` path can only be a person's.
    pub fn put_back(&self, confinement: &Confinement, mounted: &[PathBuf]) -> Vec<String> {
        let mut said = Vec::new();
        let was_mounted = |path: &Path| mounted.iter().any(|mounted| path.starts_with(mounted));
        for (path, before) in &self.copies.paths {
            if confinement.may_write(path) && !was_mounted(path) {
                said.extend(restore(path, before, confinement));
            }
        }
        for path in confinement.controls_of_repositories() {
            if !self.copies.paths.contains_key(&path)
                && !was_mounted(&path)
                && self.copies.may_be_newer(&path)
                && !self.copies.has_twin_of(&path)
            {
                said.extend(restore(&path, &Content::Absent, confinement));
            }
        }
        said
    }

    /// A repository's settings may hold a token, so the last command erases the copies.
    pub fn release(mut self, confinement: &Confinement) {
        if let Some(file) = &mut self.shared
            && let Ok(turn) = File::open(&confinement.baselines)
            && turn.lock().is_ok()
            && file.try_lock().is_ok()
        {
            let _ = file.rewind().and_then(|()| file.set_len(0)).and_then(|()| file.unlock());
        }
    }
}

impl Copies {
    fn take(confinement: &Confinement) -> Self {
        let taken_at = SystemTime::now();
        let paths = confinement.protected.iter().cloned().chain(confinement.controls_of_repositories());
        Self { taken_at, paths: paths.map(|path| (path.clone(), Content::of(&path))).collect() }
    }

    /// A repository that was moved or copied has only what the user had put there.
    fn has_twin_of(&self, path: &Path) -> bool {
        let content = Content::of(path);
        self.paths.iter().any(|(original, copy)| original.file_name() == path.file_name() && *copy == content)
    }

    /// The search for repositories is bounded, so it may come upon one that was there all along.
    fn may_be_newer(&self, path: &Path) -> bool {
        let is_newer = |path: &Path| {
            let seconds = fs::symlink_metadata(path).map_or(0, |metadata| metadata.ctime().unsigned_abs());
            SystemTime::UNIX_EPOCH + Duration::from_secs(seconds) + CLOCK_SLACK * 2 >= self.taken_at
        };
        path.ancestors().take(3).any(is_newer)
    }
}

fn restore(path: &Path, before: &Content, confinement: &Confinement) -> Option<String> {
    let shown = path.strip_prefix(&confinement.project).unwrap_or(path).display();
    // No directory on the way was a symlink before. To follow one now would write outside the sandbox.
    let planted_link = path.ancestors().skip(1).filter(|parent| parent.is_symlink()).last();
    if planted_link.is_none() {
        let is_repository_gone = git::is_control(path) && path.parent().is_some_and(|parent| !parent.exists());
        let is_new_and_harmless = *before == Content::Absent && git::is_harmless(path);
        if is_repository_gone || is_new_and_harmless || Content::of(path) == *before {
            return None;
        }
    }
    let is_new_config = planted_link.is_none() && *before == Content::Absent && path.ends_with(".git/config");
    let cleaned = if is_new_config { git::harmless_part(path) } else { None };
    let cleaned = cleaned.map(|text| Content::File { bytes: text.into(), mode: 0o644 });
    let before = cleaned.as_ref().unwrap_or(before);
    let restored = set_aside(planted_link.unwrap_or(path)).and_then(|aside| before.write(path).map(|()| aside));
    let outcome = match restored {
        Ok(Some(aside)) if cleaned.is_some() => {
            format!("Only its ordinary settings were kept. The whole is now {aside}.")
        }
        Ok(Some(aside)) => format!("It was put back as it was, and the changed one is now {aside}."),
        Ok(None) => "It was put back as it was.".into(),
        Err(cause) => format!("It could not be put back: {cause}. Tell the user to check it."),
    };
    Some(format!("The command changed {shown}, which the sandbox protects because other programs run it. {outcome}"))
}

/// Gives the new name, unless there was nothing to move.
fn set_aside(path: &Path) -> io::Result<Option<String>> {
    // A command may have taken the directory's permissions away, to keep its work from being undone.
    if let Some(parent) = path.parent()
        && let Ok(metadata) = fs::metadata(parent)
        && metadata.mode() & 0o700 != 0o700
    {
        fs::set_permissions(parent, Permissions::from_mode(metadata.mode() | 0o700))?;
    }
    if fs::symlink_metadata(path).is_err() {
        return Ok(None);
    }
    let mut number = 1;
    loop {
        let name = format!("{}.rejected-{number}", path.file_name().unwrap_or_default().display());
        if fs::symlink_metadata(path.with_file_name(&name)).is_err() {
            return fs::rename(path, path.with_file_name(&name)).map(|()| Some(name));
        }
        number += 1;
    }
}

impl Content {
    fn of(path: &Path) -> Self {
        let metadata = match fs::symlink_metadata(path) {
            Ok(metadata) => metadata,
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                return Self::Uncopied { changed_at: (0, 0) };
            }
            Err(_) => return Self::Absent,
        };
        let copy = if metadata.is_symlink() {
            fs::read_link(path).map(Self::Symlink)
        } else if metadata.is_dir() {
            let entry = |entry: fs::DirEntry| (entry.file_name().display().to_string(), Self::of(&entry.path()));
            fs::read_dir(path).map(|entries| Self::Directory(entries.flatten().map(entry).collect()))
        } else if metadata.is_file() && metadata.len() <= MAX_COPIED_BYTES {
            fs::read(path).map(|bytes| Self::File { bytes, mode: metadata.mode() })
        } else {
            Err(io::ErrorKind::Unsupported.into())
        };
        copy.unwrap_or(Self::Uncopied { changed_at: (metadata.ctime(), metadata.ctime_nsec()) })
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        if let (Some(parent), false) = (path.parent(), *self == Self::Absent) {
            fs::create_dir_all(parent)?;
        }
        match self {
            Self::Absent => Ok(()),
            Self::File { bytes, mode } => {
                let mut file = File::create_new(path)?;
                file.set_permissions(Permissions::from_mode(*mode))?;
                file.write_all(bytes)
            }
            Self::Symlink(target) => symlink(target, path),
            Self::Directory(entries) => {
                fs::create_dir(path)?;
                entries.iter().try_for_each(|(name, content)| content.write(&path.join(name)))
            }
            Self::Uncopied { .. } => Err(io::Error::other("it was set aside, and there is no copy of the original")),
        }
    }
}
