//! Reading a message's attachments into what the model gets. They are read once, so the log holds what it saw.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tenuto_protocol::limits::{ATTACHED_TEXT_BYTES, ATTACHMENTS, IMAGE_BYTES};
use tenuto_protocol::{Attached, Attachment, Error, Image, LineRange, Result};

const LISTED_ENTRIES: usize = 500;
/// A line range must begin within this much of its file.
const SCANNED_BYTES: u64 = 64 << 20;

/// It blocks. A relative path starts at `directory`.
pub(crate) fn read(mut attachments: Vec<Attachment>, directory: &Path) -> Result<Attached> {
    if attachments.len() > ATTACHMENTS {
        return Err(Error::invalid_params(format!(
            "A message takes {ATTACHMENTS} attachments. Send the rest in another."
        )));
    }
    let (mut parts, mut images) = (Vec::new(), Vec::new());
    for attachment in &mut attachments {
        let is_document = matches!(attachment, Attachment::File { .. } | Attachment::Blob { .. });
        let (title, bytes) = contents(attachment, directory)?;
        if let Some(found) = tenuto_tools::image_in(&title, &bytes) {
            images.extend(
                found.map_err(|cause| refusal(&title, format!("is an image that no provider would take: {cause}")))?,
            );
            parts.push(format!("Attached: {title}, an image, which follows."));
        } else if is_document && bytes.starts_with(b"%PDF-") {
            images.push(whole_pdf(attachment, &title, &bytes)?);
            parts.push(format!("Attached: {title}, a PDF, which follows."));
        } else {
            let text = tenuto_tools::text_in(&bytes)
                .ok_or_else(|| refusal(&title, "is not text, a PDF, or a PNG, JPEG, GIF or WebP image. Convert it"))?;
            let shown = &text[..text.floor_char_boundary(ATTACHED_TEXT_BYTES)];
            let cut = if shown.len() < text.len() { "\n[cut: the rest is left out]" } else { "" };
            let is_damaged = shown.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err();
            let warning =
                if is_damaged { ", which is not valid UTF-8: each \u{fffd} stands for unread bytes" } else { "" };
            parts.push(format!("Attached: {title}{warning}\n<attachment>\n{shown}{cut}\n</attachment>"));
        }
    }
    Ok(Attached { attachments, text: parts.join("\n\n"), images })
}

fn whole_pdf(attachment: &Attachment, title: &str, bytes: &[u8]) -> Result<Image> {
    if matches!(attachment, Attachment::File { line_range: Some(_), .. }) {
        return Err(refusal(title, "is a PDF, which has no lines. Leave `lineRange` out"));
    }
    if bytes.len() > IMAGE_BYTES {
        return Err(refusal(title, format!("is a PDF of over {IMAGE_BYTES} bytes. Split it, or attach its text")));
    }
    Ok(Image { mime_type: Image::PDF.into(), data: BASE64_STANDARD.encode(bytes) })
}

/// What it would read from the disk.
pub(crate) fn path_of(attachment: &Attachment) -> Option<&str> {
    match attachment {
        Attachment::File { path, .. } | Attachment::Directory { path, .. } => Some(path),
        Attachment::Selection { .. } | Attachment::Blob { .. } => None,
    }
}

/// Takes a blob's data out of it, so that the log does not hold that twice.
fn contents(attachment: &mut Attachment, directory: &Path) -> Result<(String, Vec<u8>)> {
    let (title, bytes) = match attachment {
        Attachment::File { path, line_range, .. } => {
            let lines = line_range.map(|LineRange { start, end }| format!(", lines {start} to {end}"));
            (format!("the file {path}{}", lines.unwrap_or_default()), read_file(&directory.join(&path), *line_range))
        }
        Attachment::Directory { path, .. } => (format!("the directory {path}"), list(&directory.join(&path))),
        Attachment::Selection { file_path, text, .. } => {
            (format!("a selection in {file_path}"), Ok(text.clone().into()))
        }
        Attachment::Blob { data, display_name, .. } => {
            let bytes = BASE64_STANDARD.decode(std::mem::take(data)).map_err(|_| io::Error::other("it is not base64"));
            (display_name.clone().unwrap_or_else(|| "a blob".into()), bytes)
        }
    };
    let bytes = bytes.map_err(|cause| refusal(&title, format!("cannot be read: {cause}. Mend it, or leave it out")))?;
    Ok((title, bytes))
}

fn read_file(path: &Path, lines: Option<LineRange>) -> io::Result<Vec<u8>> {
    // Opening a pipe could block for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = BufReader::new(tenuto_tools::without_bom(File::open(path)?.take(SCANNED_BYTES)));
    let LineRange { start, end } = lines.unwrap_or(LineRange { start: 1, end: usize::MAX });
    for _ in 1..start {
        if file.skip_until(b'\n')? == 0 {
            break;
        }
    }
    let (mut rest, mut bytes) = (file.take(IMAGE_BYTES as u64 + 1), Vec::new());
    for _ in start..=end {
        if rest.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
    }
    if lines.is_some() && (start == 0 || bytes.is_empty()) {
        return Err(io::Error::other("it has no such lines"));
    }
    Ok(bytes)
}

fn list(path: &Path) -> io::Result<Vec<u8>> {
    let name = |entry: fs::DirEntry| {
        let mark = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
        format!("{}{mark}", entry.file_name().display())
    };
    let mut names: Vec<_> = fs::read_dir(path)?.flatten().take(LISTED_ENTRIES + 1).map(name).collect();
    let cut = names.split_off(names.len().min(LISTED_ENTRIES)).pop().map(|_| "[cut: there are more]".into());
    names.sort();
    names.extend(cut);
    Ok(names.join("\n").into())
}

fn refusal(title: &str, fault: impl Display) -> Error {
    Error::invalid_params(format!("An attachment, {title:.300}, {fault}. The message was not sent."))
}
