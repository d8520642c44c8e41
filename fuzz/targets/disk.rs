//! Files that the runtime reads for itself: `tenuto.toml`, Git's index and config, a session's history of changes, a
//! job's output, and a packed event. Each input is tried as all of them.
//!
//! No key command is ever run, and no endpoint is called.

#![no_main]
// The included sources hold more than their parsers.
#![allow(dead_code, unused_imports)]

#[path = "../../runtime/tools/src/sandbox/git.rs"]
mod git;
#[path = "../../runtime/store/src/sqlite/packing.rs"]
mod packing;
#[path = "../../runtime/tools/src/paths.rs"]
mod paths;
#[path = "../../runtime/server/src"]
mod server {
    pub mod config;
}

/// One variable is set, whatever the fuzzer's own environment holds.
mod environment {
    pub fn variable(name: &str) -> Option<String> {
        if name == "KEY" { Some(crate::SECRET.into()) } else { None }
    }
}

/// The config asks it only for the names of variables, which no file can change.
mod telemetry {
    pub fn secret_variables<'a>(_: &dyn Fn(&str) -> Option<String>) -> Vec<&'a str> {
        Vec::new()
    }
}

// Any URL will do for the store. The real type would bring in both databases.
extern crate self as tenuto_store;

#[derive(Clone, Debug)]
pub struct Location;

impl Location {
    fn in_folder(_: &Path) -> Self {
        Self
    }

    fn parse(_: &str, _: Option<&str>) -> tenuto_protocol::Result<Self> {
        Ok(Self)
    }

    fn is_postgres(&self) -> bool {
        false
    }
}

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use server::config::{Config, Sources};
use tenuto_protocol::{CallId, ErrorCode};
use tenuto_tools::jobs::CommandSetting;
use tenuto_tools::rewind::{GitIndex, History};
use toml::de::DeTable;

/// It is in no seed and no dictionary, so a message can have it only from the variable.
const SECRET: &str = "sk-Zq7vXw2mK9";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    fs::create_dir(root.join(".git")).unwrap();
    check_config(input, root);
    check_git_config(input, root);
    read_index(input, root).covers(&root.join("a"));
    check_written_index(input, root);
    check_history(input);
    check_job_output(input, root);
    check_packing(input);
});

/// Any text comes back exactly, and damaged bytes cannot grow without bound.
fn check_packing(input: &[u8]) {
    if let Some(text) = packing::unpack(input, |_| Some(b"[]".into())) {
        assert!(text.len() <= 255 * 64 * input.len());
    }
    if let Ok(text) = str::from_utf8(input) {
        assert_eq!(packing::unpack(&packing::pack(text), |_| None).as_deref(), Some(input));
    }
}

/// A refusal names a line of the file, and nothing shows a secret.
fn check_config(input: &[u8], home: &Path) {
    if names_file_to_write(input) {
        return;
    }
    fs::write(home.join("tenuto.toml"), input).unwrap();
    let said = match Config::load(&Sources::default(), home, None) {
        Ok(config) => {
            let tenants: Vec<Config> = config.of_each_tenant().collect();
            assert!(tenants[0].tenant.is_operator() && !tenants[1..].iter().any(|it| it.tenant.is_operator()));
            format!("{tenants:?} {:?}", config.endpoint_for(Some("a/model")))
        }
        Err(refusal) => {
            assert_eq!(refusal.code, ErrorCode::InvalidConfig);
            let line = refusal.details["line"].as_u64().unwrap() as usize;
            assert!((1..=input.split(|byte| *byte == b'\n').count()).contains(&line), "{refusal}");
            refusal.message
        }
    };
    assert!(!said.contains(SECRET) || String::from_utf8_lossy(input).contains(SECRET), "{said}");
}

/// A scripted provider makes the file that its `record` names, wherever that is.
fn names_file_to_write(input: &[u8]) -> bool {
    let Some(document) = str::from_utf8(input).ok().and_then(|text| DeTable::parse(text).ok()) else { return false };
    let providers = document.get_ref().get("providers").and_then(|providers| providers.get_ref().as_table());
    providers.into_iter().flat_map(DeTable::values).any(|provider| provider.get_ref().get("record").is_some())
}

/// What the sandbox keeps of a config is harmless, and a harmless one is kept whole.
fn check_git_config(input: &[u8], root: &Path) {
    let config = root.join(".git/config");
    fs::write(&config, input).unwrap();
    let kept = git::harmless_part(&config).unwrap();
    assert_eq!(git::is_harmless(&config), kept.lines().count() == String::from_utf8_lossy(input).lines().count());
    fs::write(&config, kept).unwrap();
    assert!(git::is_harmless(&config));
}

fn read_index(bytes: &[u8], root: &Path) -> GitIndex {
    fs::write(root.join(".git/index"), bytes).unwrap();
    let mut index = GitIndex::default();
    index.refresh(Some(root));
    index
}

/// The input's words are paths. An index of them covers just those and their folders, in each version and kind of id.
fn check_written_index(input: &[u8], root: &Path) {
    let Ok(text) = str::from_utf8(input) else { return };
    let is_path = |word: &&str| {
        word.len() < 400 && !word.contains('\0') && word.split('/').all(|name| !matches!(name, "" | "." | ".."))
    };
    let words: Vec<&str> = text.split_whitespace().filter(is_path).take(20).collect();
    let tracked: BTreeSet<&str> = words.iter().copied().step_by(2).collect();
    let version = [2, 3, 4][input.len() % 3];
    let id_bytes = [20, 32][input.len() % 2];
    let index = read_index(&write_index(&tracked, version, id_bytes), root);
    for path in words.iter().flat_map(|word| Path::new(word).ancestors()).filter(|path| *path != "") {
        let expected = tracked.iter().any(|tracked| Path::new(tracked).starts_with(path));
        assert_eq!(index.covers(&root.join(path)), expected, "{path:?}");
    }
}

/// Follows gitformat-index(5).
fn write_index(paths: &BTreeSet<&str>, version: u8, id_bytes: usize) -> Vec<u8> {
    let mut index = [b"DIRC\0\0\0", &[version][..], &(paths.len() as u32).to_be_bytes()].concat();
    let mut previous: &[u8] = b"";
    for path in paths.iter().map(|path| path.as_bytes()) {
        let mut entry = vec![0xff; 40 + id_bytes];
        if version == 3 {
            entry.extend((0x4000 | path.len() as u16).to_be_bytes());
            entry.extend([0x20, 0]);
        } else {
            entry.extend((path.len() as u16).to_be_bytes());
        }
        if version == 4 {
            let shared = previous.iter().zip(path).take_while(|(one, other)| one == other).count();
            let dropped = previous.len() - shared;
            if dropped >= 0x80 {
                entry.push(0x80 | ((dropped >> 7) - 1) as u8);
            }
            entry.push((dropped & 0x7f) as u8);
            entry.extend(&path[shared..]);
            entry.push(0);
        } else {
            entry.extend(path);
            entry.resize((entry.len() + 1).next_multiple_of(8), 0);
        }
        index.extend(entry);
        previous = path;
    }
    index
}

/// No damage hides a later record, and the tally of a point does not depend on the points after it.
fn check_history(input: &[u8]) {
    let history = History::parse(&[input, b"\n", br#"{"seq":9,"completes":"the last"}"#].concat());
    assert!(history.completed_calls().contains(&CallId::from("the last")));
    let alone = &history.tally(&[1], |_| true)[0];
    let first = &history.tally(&[1, 3, 5], |_| true)[0];
    assert_eq!((alone.files, alone.restorable_files), (first.files, first.restorable_files));
    assert!(alone.restorable_files <= alone.files);
}

/// The first line names a file in a job's folder, and the rest is its content. A reading ends with what is there.
fn check_job_output(input: &[u8], root: &Path) {
    let (name, content) = tenuto_fuzz::first_line(input);
    let Some(number) = str::from_utf8(name).ok().and_then(|name| name.parse::<u64>().ok()) else { return };
    let place = root.join("job");
    fs::create_dir(&place).unwrap();
    fs::write(place.join(number.to_string()), content).unwrap();
    let folder = CommandSetting::unwatched(&place).folder;
    let (start, piece) = folder.read(0, u64::MAX);
    assert!(start <= piece.end && (piece.end == 0 || piece.text == String::from_utf8_lossy(content)));
    assert_eq!(folder.read(piece.end, u64::MAX).1.text, "");
}
