//! What the targets share.

pub mod mutate;
pub mod reply;
pub mod words;

/// Runs `work` on a clock that jumps to the next deadline whenever nothing else can happen.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work)
}

/// Cuts `bytes` as a network might. The cuts depend only on the bytes, so a finding repeats.
pub fn pieces(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut state = bytes.iter().fold(0u32, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let longest = [1, 4, 32, 256][(state >> 30) as usize];
        pieces.extend(bytes.split_off(..bytes.len().min(1 + (state >> 16) as usize % longest)));
    }
    pieces
}

/// As [`pieces`], with each cut moved to the end of its character.
pub fn text_pieces(text: &str) -> Vec<&str> {
    let mut texts = Vec::new();
    let mut start = 0;
    let mut cut = 0;
    for piece in pieces(text.as_bytes()) {
        cut += piece.len();
        let end = text.ceil_char_boundary(cut);
        texts.push(&text[start..end]);
        start = end;
    }
    texts
}

/// Gives the first line and the rest.
pub fn first_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}
