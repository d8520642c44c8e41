//! Output of any size, kept as a start and an end for the model, and a file for the rest.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{ToolContext, paths};

const MAX_SHOWN_BYTES: usize = 32 << 10;
const HALF: usize = MAX_SHOWN_BYTES / 2;
const MAX_KEPT_BYTES: usize = 16 << 20;
const MAX_KEPT_FILES: usize = 32;
const PREFIX: &str = "tenuto-output-";

pub struct Capture {
    context: ToolContext,
    total: usize,
    /// Everything, until it is too much.
    start: String,
    end: String,
    spill: Option<io::Result<Spill>>,
}

struct Spill {
    file: BufWriter<File>,
    path: PathBuf,
    size: usize,
}

impl Capture {
    pub fn new(context: &ToolContext) -> Self {
        Self { context: context.clone(), total: 0, start: String::new(), end: String::new(), spill: None }
    }

    /// The file takes no more.
    pub fn is_full(&self) -> bool {
        self.total >= MAX_KEPT_BYTES
    }

    pub fn push(&mut self, text: &str) {
        let room = MAX_KEPT_BYTES.saturating_sub(self.total);
        self.total += text.len();
        if self.spill.is_none() {
            self.start.push_str(text);
            if self.total > MAX_SHOWN_BYTES {
                self.spill = Some(Spill::create(&self.context).and_then(|spill| spill.add(&self.start)));
                self.end = self.start.split_off(self.start.floor_char_boundary(HALF));
            }
            return;
        }
        let kept = &text[..text.floor_char_boundary(room)];
        self.spill = self.spill.take().map(|spill| spill?.add(kept));
        self.end.push_str(text);
        if self.end.len() > MAX_SHOWN_BYTES {
            self.trim_end();
        }
    }

    /// Without the last line end. It blocks.
    pub fn finish_or(mut self, if_empty: &str) -> String {
        self.trim_end();
        let Self { total, start, end, spill, .. } = self;
        let text = match spill.map(|spill| spill.and_then(|mut spill| spill.file.flush().map(|()| spill))) {
            None if total == 0 => return if_empty.into(),
            None => start,
            Some(spill) => {
                let rest = match spill {
                    Ok(Spill { path, size, .. }) => {
                        let part = if size < total { format!("first {size} bytes are") } else { "whole is".into() };
                        format!("The {part} in {} for view and grep to read", path.display())
                    }
                    Err(cause) => format!("They could not be kept: {cause}. Ask for less output"),
                };
                format!(
                    "{start}\n[{} of {total} bytes are left out here. {rest}.]\n{end}",
                    total - start.len() - end.len()
                )
            }
        };
        text.strip_suffix('\n').unwrap_or(&text).into()
    }

    fn trim_end(&mut self) {
        self.end.drain(..self.end.ceil_char_boundary(self.end.len().saturating_sub(HALF)));
    }
}

impl Spill {
    fn create(context: &ToolContext) -> io::Result<Self> {
        let scratch = context.make_scratch()?;
        remove_oldest(scratch)?;
        let (file, path) = tempfile::Builder::new().prefix(PREFIX).suffix(".txt").tempfile_in(scratch)?.keep()?;
        Ok(Self { file: BufWriter::new(file), path, size: 0 })
    }

    fn add(mut self, text: &str) -> io::Result<Self> {
        // A NUL would make the file binary to view and grep.
        self.file.write_all(text.replace('\0', " ").as_bytes())?;
        self.size += text.len();
        Ok(self)
    }
}

/// Whether `real` is one of the files that hold this session's output.
pub fn is_kept(context: &ToolContext, real: &Path) -> bool {
    real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        && real.is_file()
        && paths::resolve(&context.scratch).is_ok_and(|scratch| real.parent() == Some(&scratch))
}

fn remove_oldest(scratch: &Path) -> io::Result<()> {
    let mut kept: Vec<_> = (fs::read_dir(scratch)?.flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    kept.sort();
    for (_, path) in kept.iter().rev().skip(MAX_KEPT_FILES - 1) {
        let _ = fs::remove_file(path);
    }
    Ok(())
}
