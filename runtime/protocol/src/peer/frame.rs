use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use crate::{Error, ErrorCode, limits};

/// Reads the body of the next frame, or `None` at the end of the stream. After an error, the next frame's start is
/// unknown.
pub(super) async fn read(
    input: &mut (impl AsyncBufRead + Unpin),
    limit: impl Fn() -> usize,
) -> Result<Option<Vec<u8>>, Error> {
    let Some(length) = read_header(input).await? else { return Ok(None) };
    let limit = limit();
    if length > limit {
        let cure = if limit == limits::FRAME_BYTES_BEFORE_AUTH { "Call connect first." } else { "Send less at once." };
        let message = format!("A frame of {length} bytes is over the limit of {limit}. {cure}");
        return Err(Error::new(ErrorCode::FrameTooLarge, message));
    }
    // Memory follows the bytes that arrive, not the length that was promised.
    let mut body = Vec::with_capacity(length.min(limits::FRAME_BYTES_BEFORE_AUTH));
    let arrived = input.take(length as u64).read_to_end(&mut body).await.unwrap_or(0);
    if arrived < length {
        return Err(malformed(&format!("the stream ended {arrived} bytes into a body of {length}")));
    }
    Ok(Some(body))
}

async fn read_header(input: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<usize>, Error> {
    let mut header = input.take(limits::HEADER_BYTES as u64);
    let (mut line, mut length, mut has_fields) = (Vec::new(), None, false);
    loop {
        line.clear();
        if header.read_until(b'\n', &mut line).await.is_err() {
            return Ok(None);
        }
        if !line.ends_with(b"\n") {
            return match header.limit() {
                0 => Err(malformed(&format!("its header is over {} bytes", limits::HEADER_BYTES))),
                _ if has_fields || !line.is_empty() => Err(malformed("the stream ended inside its header")),
                _ => Ok(None),
            };
        }
        let line = String::from_utf8_lossy(line.trim_ascii());
        if line.is_empty() {
            match has_fields {
                true => return length.map(Some).ok_or_else(|| malformed("it has no Content-Length")),
                false => continue,
            }
        }
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let field = line.split_once(':').filter(|(name, _)| is_name(name));
        let (name, value) = field.ok_or_else(|| malformed("it does not start with a header"))?;
        has_fields = true;
        if name.eq_ignore_ascii_case("content-length") {
            length = Some(value.trim().parse().map_err(|_| malformed("its Content-Length is not a count of bytes"))?);
        }
    }
}

fn malformed(cause: &str) -> Error {
    let message = format!("Malformed frame: {cause}. Send `Content-Length: <bytes>\\r\\n\\r\\n` and then the JSON.");
    Error::new(ErrorCode::MalformedFrame, message)
}

/// Reads the next line that is not blank, or `None` at the end of the stream. A line that is too long is skipped, so
/// the next one can be read after the error.
pub(super) async fn read_line(input: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Result<Option<Vec<u8>>, Error> {
    loop {
        let mut line = Vec::new();
        if input.take(limit as u64 + 1).read_until(b'\n', &mut line).await.unwrap_or(0) == 0 {
            return Ok(None);
        }
        if line.len() > limit && !line.ends_with(b"\n") {
            skip_line(input).await;
            let message = format!("A line is over the limit of {limit} bytes. Send less at once.");
            return Err(Error::new(ErrorCode::FrameTooLarge, message));
        }
        // Some platforms' text streams start with a byte order mark.
        if line.starts_with("\u{feff}".as_bytes()) {
            line.drain(.."\u{feff}".len());
        }
        if !line.trim_ascii().is_empty() {
            return Ok(Some(line));
        }
    }
}

async fn skip_line(input: &mut (impl AsyncBufRead + Unpin)) {
    while let Ok(buffer @ [_, ..]) = input.fill_buf().await {
        if let Some(end) = memchr::memchr(b'\n', buffer) {
            return input.consume(end + 1);
        }
        let length = buffer.len();
        input.consume(length);
    }
}
