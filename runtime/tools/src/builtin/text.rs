//! Text as files hold it: UTF-8, or UTF-16 with a BOM, with any kind of line end. No other encoding is guessed.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;

const MAX_LINE_BYTES: usize = 8 << 10;
/// A long text in place of every occurrence of a short one could fill the memory.
pub const GROWTH_BYTES: usize = 64 << 20;

/// Why a replacement cannot be made.
pub enum Mismatch {
    Binary,
    Missing,
    /// With the lines of the first few occurrences.
    Ambiguous(Vec<usize>),
    Unchanged,
    TooLarge,
    /// The file is not UTF-8, and the change is not one that is the same in every encoding.
    UnknownEncoding,
}

/// Whether the bytes are UTF-8, but for a character that their end may have cut in two.
pub fn starts_as_utf8(bytes: &[u8]) -> bool {
    match str::from_utf8(bytes) {
        Ok(_) => true,
        Err(fault) => fault.error_len().is_none(),
    }
}

/// Drops a BOM, and turns UTF-16 into UTF-8. Bytes without a BOM pass as they are.
pub fn without_bom(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// The text as `view` reads it, or `None` if the bytes are binary.
pub fn text_in(bytes: &[u8]) -> Option<String> {
    Some(decode_file(bytes)).filter(|text| !text.contains('\0'))
}

pub fn decode_file(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

/// One line without its end, cut short if it would crowd out the others.
pub fn show_line(bytes: &[u8]) -> String {
    let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let mut text = String::from_utf8_lossy(&bytes[..bytes.len().min(LINE_BYTES_NEEDED)]).into_owned();
    if text.len() > MAX_LINE_BYTES {
        text.truncate(text.floor_char_boundary(MAX_LINE_BYTES));
        text.push_str(" [The line is cut here. Use bash to read the rest.]");
    }
    text
}

/// How much of a line [`show_line`] looks at: enough to finish the character at the cut.
pub const LINE_BYTES_NEEDED: usize = MAX_LINE_BYTES + 4;

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8 << 10)].contains(&0)
}

/// The byte that ends lines: CR only in a file without any LF.
pub fn line_terminator(bytes: &[u8]) -> u8 {
    if bytes.contains(&b'\r') && !bytes.contains(&b'\n') { b'\r' } else { b'\n' }
}

/// Replaces the one occurrence of `old`, or with `all` each, and says how many. Every byte outside the part that differs
/// stays as it is.
pub fn replace(file: &[u8], old: &str, new: &str, all: bool) -> Result<(Vec<u8>, usize), Mismatch> {
    let (encoding, body) = split_bom(file).filter(|(_, body)| !is_binary(body)).ok_or(Mismatch::Binary)?;
    let terminator = line_terminator(&body);
    let plain = with_lf(&body, terminator);
    let is_unicode = str::from_utf8(&body).is_ok();
    if !(is_unicode || old.is_ascii() && new.is_ascii()) {
        return Err(Mismatch::UnknownEncoding);
    }
    let old = with_lf(old.as_bytes(), terminator);
    let new = with_lf(new.as_bytes(), terminator);
    let starts =
        if all && !old.is_empty() { memmem::find_iter(&plain, &old).collect() } else { vec![find_once(&plain, &old)?] };
    if starts.is_empty() {
        return Err(Mismatch::Missing);
    }
    if old == new {
        return Err(Mismatch::Unchanged);
    }
    if starts.len().saturating_mul(new.len().saturating_sub(old.len())) > GROWTH_BYTES {
        return Err(Mismatch::TooLarge);
    }
    // In Shift-JIS, GBK and Big5, a character's second byte can look like a digit, a letter or a backslash.
    let may_split_a_character = |&start: &usize| start > 0 && !plain[start - 1].is_ascii() && plain[start] >= b'0';
    if !is_unicode && starts.iter().any(may_split_a_character) {
        return Err(Mismatch::UnknownEncoding);
    }

    let (same_start, same_end) = common_ends(&old, &new);
    let lines: Vec<&[u8]> = new[same_start..new.len() - same_end].split(|&byte| byte == b'\n').collect();
    let dropped = dropped_returns(&body);
    let in_body = |offset: usize| offset + dropped.partition_point(|&at| at < offset);
    let (mut after, mut copied, mut last_start) = (Vec::with_capacity(body.len()), 0, None);
    let mut inserted = Vec::new();
    for &found in &starts {
        let start = in_body(found + same_start);
        // To look for the end of one long line again for each occurrence in it would take minutes.
        if last_start.is_none_or(|last| body[last..start].contains(&b'\n')) {
            inserted = lines.join(line_end_near(&body, start, terminator));
        }
        after.extend_from_slice(&body[copied..start]);
        after.extend_from_slice(&inserted);
        copied = in_body(found + old.len() - same_end);
        last_start = Some(start);
    }
    after.extend_from_slice(&body[copied..]);
    Ok((join_bom(encoding, after), starts.len()))
}

/// How many bytes the two have in common at their start, and how many of the rest at their end.
pub fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    (start, end)
}

fn find_once(text: &[u8], needle: &[u8]) -> Result<usize, Mismatch> {
    if needle.is_empty() && text.is_empty() {
        return Ok(0);
    }
    // Occurrences may overlap, as `aa` does in `aaa`.
    let next = |from: usize| Some(from + memmem::find(text.get(from..)?, needle)?);
    let starts: Vec<usize> = std::iter::successors(next(0), |start| next(start + 1)).take(5).collect();
    let line_of = |&start: &usize| 1 + memchr::memchr_iter(b'\n', &text[..start]).count();
    match starts[..] {
        [] => Err(Mismatch::Missing),
        [start] => Ok(start),
        _ => Err(Mismatch::Ambiguous(starts.iter().map(line_of).collect())),
    }
}

fn with_lf(bytes: &[u8], terminator: u8) -> Vec<u8> {
    let mut plain = Vec::with_capacity(bytes.len());
    let mut from = 0;
    for at in memmem::find_iter(bytes, b"\r\n") {
        plain.extend(&bytes[from..at]);
        from = at + 1;
    }
    plain.extend(&bytes[from..]);
    if terminator != b'\n' {
        plain.iter_mut().filter(|byte| **byte == terminator).for_each(|byte| *byte = b'\n');
    }
    plain
}

/// The offsets in [`with_lf`]'s result at which it has dropped a CR.
fn dropped_returns(body: &[u8]) -> Vec<usize> {
    memmem::find_iter(body, b"\r\n").enumerate().map(|(earlier, at)| at - earlier).collect()
}

/// That of the line at `offset`, or of the line before if it has none.
fn line_end_near(body: &[u8], offset: usize, terminator: u8) -> &'static [u8] {
    match memchr::memchr(b'\n', &body[offset..]).map(|at| offset + at).or_else(|| memchr::memrchr(b'\n', body)) {
        Some(at) if body[..at].ends_with(b"\r") => b"\r\n",
        None if terminator == b'\r' => b"\r",
        _ => b"\n",
    }
}

/// Gives UTF-16 as UTF-8, or nothing if it is malformed.
fn split_bom(file: &[u8]) -> Option<(Option<&'static Encoding>, Cow<'_, [u8]>)> {
    Some(match Encoding::for_bom(file) {
        None => (None, file.into()),
        Some((encoding, length)) if encoding == UTF_8 => (Some(encoding), file[length..].into()),
        Some((encoding, length)) => {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&file[length..])?;
            (Some(encoding), text.into_owned().into_bytes().into())
        }
    })
}

fn join_bom(encoding: Option<&'static Encoding>, body: Vec<u8>) -> Vec<u8> {
    let Some(encoding) = encoding else { return body };
    let marked = ["\u{feff}".as_bytes(), &body].concat();
    if encoding == UTF_8 {
        return marked;
    }
    let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    String::from_utf8_lossy(&marked).encode_utf16().flat_map(to_bytes).collect()
}
