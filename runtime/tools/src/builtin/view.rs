//! `view`. It streams, so a page of a huge file costs the memory of a page.

use std::fmt::Write;
use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::RangeInclusive;

use super::call::View;
use super::capture::Capture;
use super::files::{Files, failure};
use super::{Result, image, text};
use crate::Outcome;
use crate::rules::Target;

const PAGE_BYTES: usize = 64 << 10;
const NOT_UTF_8: &str = "[This file is not valid UTF-8. Each \u{fffd} stands for bytes that could not be read.]\n";

pub fn run(files: &Files, View { path, view_range }: View) -> Result<Outcome> {
    let target = files.readable(&path)?;
    let failed = |cause| files.failure(&path, &cause);
    if target.real.is_dir() {
        return list(files, &path, &target).map(Outcome::success);
    }
    let (start, bytes) = peek(files.open(&target.real).map_err(failed)?).map_err(failed)?;
    if let Some(format) = image::Format::of(&start) {
        return image::view(&path, format, bytes);
    }
    if image::is_named_as_one(&path) {
        return Err(image::damaged(&path));
    }
    let (start, decoded) = peek(text::without_bom(bytes)).map_err(failed)?;
    if text::is_binary(&start) {
        return Err(format!("{path} is a binary file. Use bash to examine it, with `file` or `od`."));
    }
    let range = range(view_range.as_deref().unwrap_or_default())?;
    page(&path, BufReader::with_capacity(PAGE_BYTES, decoded), text::line_terminator(&start), range)
        .map(Outcome::success)
}

/// Gives the start of a stream, and the whole of it.
fn peek(mut reader: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    reader.by_ref().take(PAGE_BYTES as u64).read_to_end(&mut start)?;
    Ok((start.clone(), io::Cursor::new(start).chain(reader)))
}

pub fn range(given: &[i64]) -> Result<RangeInclusive<i64>> {
    match *given {
        [] => Ok(1..=i64::MAX),
        [first @ (1..), -1] => Ok(first..=i64::MAX),
        [first @ (1..), last] if first <= last => Ok(first..=last),
        _ => Err(format!(
            "`view_range` cannot be {given:?}. Give [first, last], counted from 1, with -1 as last to read to the end."
        )),
    }
}

fn page(path: &str, mut reader: impl BufRead, terminator: u8, range: RangeInclusive<i64>) -> Result<String> {
    let failed = |cause| failure(path, &cause);
    let (mut page, mut line, mut count) = (String::new(), Vec::new(), 0);
    let mut warning = "";
    for number in 1..=*range.end() {
        line.clear();
        if reader.by_ref().take(text::LINE_BYTES_NEEDED as u64).read_until(terminator, &mut line).map_err(failed)? == 0
        {
            break;
        }
        if line.last() != Some(&terminator) {
            reader.skip_until(terminator).map_err(failed)?;
        }
        count = number;
        if range.contains(&number) {
            if !text::starts_as_utf8(&line) {
                warning = NOT_UTF_8;
            }
            let shown = text::show_line(&line);
            if page.len() + shown.len() > PAGE_BYTES {
                return Ok(format!("{warning}{page}[The file goes on. Read more with view_range [{number}, -1].]"));
            }
            let _ = writeln!(page, "{number}. {shown}");
        }
    }
    match page.pop() {
        Some(_) => Ok(format!("{warning}{page}")),
        None if count == 0 => Ok(format!("{path} is empty.")),
        None => Err(format!("{path} ends at line {count}. Start `view_range` at or before it.")),
    }
}

fn list(files: &Files, path: &str, directory: &Target) -> Result<String> {
    let failed = |cause| failure(path, &cause);
    let (judge, mut names) = (files.judge(), Vec::new());
    let is_shown = judge.within(directory);
    let mut has_withheld = false;
    for entry in fs::read_dir(&directory.real).map_err(failed)? {
        files.check_stop()?;
        let entry = entry.map_err(failed)?;
        if files.is_visible(&entry.path()) && is_shown(&entry.path()) {
            let mark = if entry.path().is_dir() { "/" } else { "" };
            names.push(format!("{}{mark}\n", entry.file_name().display()));
        } else {
            has_withheld = true;
        }
    }
    names.sort();
    if has_withheld {
        names.push("[The permission rules or the sandbox keep some names from this list.]".into());
    }
    let mut capture = Capture::new(&files.context);
    names.iter().for_each(|name| capture.push(name));
    Ok(capture.finish_or(&format!("The directory {path} is empty.")))
}
