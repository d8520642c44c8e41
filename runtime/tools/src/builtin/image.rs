//! A provider refuses the whole request for one bad image, and every later one, so only sound images enter a history.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tenuto_protocol::Image;
use tenuto_protocol::limits::IMAGE_BYTES;

use super::Result;
use super::files::failure;
use crate::Outcome;

const MAX_SIDE: usize = 8000;

#[derive(Clone, Copy)]
pub enum Format {
    Png,
    Jpeg,
    Gif,
    Webp,
}

impl Format {
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x89, b'P', b'N', b'G', ..] => Some(Self::Png),
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(Self::Gif),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::Webp),
            _ => None,
        }
    }

    fn mime_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Gif => "image/gif",
            Self::Webp => "image/webp",
        }
    }

    fn is_whole(self, bytes: &[u8]) -> bool {
        let last = |marker: &[u8]| memchr::memmem::rfind(bytes, marker);
        match self {
            Self::Png => last(b"IDAT").is_some_and(|data| last(b"IEND") > Some(data)),
            Self::Jpeg => last(b"\xff\xda").is_some_and(|scan| last(b"\xff\xd9") > Some(scan)),
            Self::Gif => bytes.ends_with(b"\0;"),
            Self::Webp => {
                bytes[4..].first_chunk().is_some_and(|&size| u32::from_le_bytes(size) as usize <= bytes.len() - 8)
            }
        }
    }
}

pub fn is_named_as_one(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["png", "jpg", "jpeg", "gif", "webp"].iter().any(|known| known.eq_ignore_ascii_case(extension))
}

pub fn damaged(path: &str) -> String {
    format!("{path} is not a whole PNG, JPEG, GIF or WebP image. Use bash to see what it is, or to convert it.")
}

pub fn view(path: &str, format: Format, reader: impl Read) -> Result<Outcome> {
    let mut bytes = Vec::new();
    reader.take(IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|cause| failure(path, &cause))?;
    if bytes.len() > IMAGE_BYTES {
        return Err(format!("The image {path} is over 3.75 MiB (5 MiB in base64). View a smaller copy."));
    }
    let size =
        imagesize::blob_size(&bytes).ok().filter(|size| size.width.min(size.height) > 0 && format.is_whole(&bytes));
    let imagesize::ImageSize { width, height } = size.ok_or_else(|| damaged(path))?;
    if width.max(height) > MAX_SIDE {
        return Err(format!(
            "The image {path} is {width} by {height} pixels. View a copy of at most {MAX_SIDE} a side."
        ));
    }
    let image = Image { mime_type: format.mime_type().into(), data: STANDARD.encode(bytes) };
    Ok(Outcome {
        text: format!("{path} is an image of {width} by {height} pixels."),
        images: vec![image],
        ..Outcome::default()
    })
}

/// `None` if the bytes do not start as an image does. The error names the cause and the cure.
pub fn image_in(name: &str, bytes: &[u8]) -> Option<Result<Vec<Image>>> {
    Some(view(name, Format::of(bytes)?, bytes).map(|outcome| outcome.images))
}
