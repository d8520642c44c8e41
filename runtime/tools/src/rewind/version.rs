//! What is at a path at one time.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::MOST_FILE_BYTES;
use super::folder::Folder;
use super::stamp::{Kind, Stamp};
use crate::digest;

/// It is stored, so a field may be added, but never changed. A `digest` is the SHA-256 of the content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    Absent,
    File {
        digest: String,
        mode: u32,
    },
    Symlink {
        digest: String,
    },
    Directory {
        mode: u32,
    },
    /// It is too large to copy, or is a special file.
    Uncopied {
        size: u64,
        modified: i64,
    },
}

/// A path that went from one version to another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: Version,
    pub after: Version,
}

/// A version, as it was just read from the disk.
pub struct Sighting {
    pub version: Version,
    /// It is empty unless the version has a digest.
    pub content: Vec<u8>,
    /// When it last changed, in nanoseconds since 1970.
    pub changed: i64,
}

impl Version {
    /// `digest` is absent if the content was not read.
    pub fn of(stamp: &Stamp, digest: Option<String>) -> Self {
        match (stamp.kind, digest) {
            (Kind::Directory, _) => Self::Directory { mode: stamp.mode },
            (Kind::File, Some(digest)) => Self::File { digest, mode: stamp.mode },
            (Kind::Symlink, Some(digest)) => Self::Symlink { digest },
            _ => Self::Uncopied { size: stamp.size, modified: stamp.modified },
        }
    }

    pub fn digest(&self) -> Option<&str> {
        match self {
            Self::File { digest, .. } | Self::Symlink { digest } => Some(digest),
            Self::Absent | Self::Directory { .. } | Self::Uncopied { .. } => None,
        }
    }

    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    pub fn is_uncopied(&self) -> bool {
        matches!(self, Self::Uncopied { .. })
    }

    /// Users are told of files, and not of the directories that come and go with them.
    pub fn is_file_like(&self) -> bool {
        !matches!(self, Self::Absent | Self::Directory { .. })
    }
}

impl Change {
    pub fn is_of_file(&self) -> bool {
        self.before.is_file_like() || self.after.is_file_like()
    }

    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }
}

/// A path that leads through a symlink or a file counts as absent.
pub fn look_at(path: &Path) -> io::Result<Sighting> {
    let looked = open_parent(path).and_then(|(folder, name)| {
        let stamp = folder.stamp_of(name)?;
        let content = read_content(&folder, name, &stamp)?;
        let version = Version::of(&stamp, content.as_ref().map(|content| digest::sha256(&[content])));
        Ok(Sighting { version, content: content.unwrap_or_default(), changed: stamp.changed })
    });
    match looked {
        Err(cause) if is_absence(&cause) => Ok(Sighting { version: Version::Absent, content: Vec::new(), changed: 0 }),
        looked => looked,
    }
}

pub fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Gives a file's bytes or a symlink's target, and `None` for what is not copied.
pub fn read_content(folder: &Folder, name: &OsStr, stamp: &Stamp) -> io::Result<Option<Vec<u8>>> {
    match stamp.kind {
        Kind::Symlink => folder.read_link(name).map(Some),
        Kind::File if stamp.size <= MOST_FILE_BYTES => {
            let mut content = Vec::with_capacity(stamp.size as usize + 1);
            folder.open_file(name)?.take(MOST_FILE_BYTES + 1).read_to_end(&mut content)?;
            Ok(if content.len() as u64 <= MOST_FILE_BYTES { Some(content) } else { None })
        }
        Kind::File | Kind::Directory | Kind::Other => Ok(None),
    }
}

/// Opens the directory that a real path lies in, and gives the path's last name.
pub fn open_parent(path: &Path) -> io::Result<(Folder, &OsStr)> {
    let parent = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let mut folder = Folder::root(parent.ancestors().last().unwrap_or(parent))?;
    for component in parent.components() {
        if let Component::Normal(name) = component {
            folder = folder.child(name)?;
        }
    }
    Ok((folder, path.file_name().ok_or(ErrorKind::InvalidInput)?))
}

/// Stores a path as text, unless it is not Unicode.
pub mod any_path {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => path.as_os_str().serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(text.into()),
            raw => OsString::deserialize(raw).map(PathBuf::from).map_err(serde::de::Error::custom),
        }
    }
}
