use std::path::{Path, PathBuf};

use tenuto_protocol::Instructions;

use super::Search;
use super::document::Document;
use super::reader::{Bounds, Reader, find, stem};

/// Instructions go into every request, so they have a tighter limit than other files.
const TOTAL_BYTES: usize = 256 << 10;
const TOPIC_SUFFIX: &str = ".instructions.md";

pub(super) fn read(reader: &mut Reader, search: &Search) -> Vec<Instructions> {
    let mut found = Vec::new();
    if search.reads_instructions {
        let mut chain = from_root(&search.directory);
        chain.retain(|directory| reader.may_enter(directory));
        for directory in chain {
            for path in general_files(&directory) {
                add(&mut found, reader, &path, Bounds::Within(&directory));
            }
        }
    }
    for directory in &search.instruction_directories {
        let Some(directory) = reader.named(&search.directory, directory, "instructionDirectories") else { continue };
        let mut topics = reader.list(&directory, Bounds::Anywhere);
        topics.extend(reader.list(&directory.join(".github/instructions"), Bounds::Anywhere));
        topics.retain(|path| stem(path, TOPIC_SUFFIX).is_some());
        for path in general_files(&directory).chain(topics) {
            add(&mut found, reader, &path, Bounds::Anywhere);
        }
    }
    found
}

/// The directories from the repository's root down to `directory`, or only that one outside a repository.
fn from_root(directory: &Path) -> Vec<PathBuf> {
    let Ok(directory) = directory.canonicalize() else { return Vec::new() };
    let depth = directory.ancestors().position(|parent| parent.join(".git").exists()).unwrap_or(0);
    let mut chain: Vec<_> = directory.ancestors().take(depth + 1).map(PathBuf::from).collect();
    chain.reverse();
    chain
}

fn general_files(directory: &Path) -> impl Iterator<Item = PathBuf> {
    [find(directory, "AGENTS.md"), find(&directory.join(".github"), "copilot-instructions.md")].into_iter().flatten()
}

fn add(found: &mut Vec<Instructions>, reader: &mut Reader, path: &Path, bounds: Bounds) {
    let used: usize = found.iter().map(|file| file.content.len()).sum();
    let content = reader.parse(path, bounds, |text| {
        let content = if stem(path, TOPIC_SUFFIX).is_some() { topic(text)? } else { text.into() };
        if used + content.len() > TOTAL_BYTES {
            return Err(format!("the instructions would pass {} KiB in all. Shorten them.", TOTAL_BYTES >> 10));
        }
        Ok(content)
    });
    if let Some(content) = content.filter(|content| !content.is_empty()) {
        found.push(Instructions { path: path.display().to_string(), content });
    }
}

fn topic(text: &str) -> Result<String, String> {
    let document = Document::parse(text)?;
    Ok(match document.list("applyTo")? {
        Some(globs) => format!("For files that match {}:\n\n{}", globs.join(","), document.body),
        None => document.body.into(),
    })
}
