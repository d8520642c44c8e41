//! W3C Trace Context, which a message may bring from its sender.

use crate::Message;

/// The most that the W3C asks anyone to pass on.
const TRACESTATE_BYTES: usize = 512;

/// A valid `traceparent`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TraceParent {
    pub trace: u128,
    pub span: u64,
    pub is_sampled: bool,
}

impl TraceParent {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim().split('-');
        let mut hex = |digits| {
            let is_hex = |part: &&str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(parts.next().filter(|part| part.len() == digits).filter(is_hex)?, 16).ok()
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)?);
        // Only a later version may have more parts.
        let is_valid = version != 0xff && trace != 0 && span != 0 && (version > 0 || parts.next().is_none());
        is_valid.then_some(Self { trace, span, is_sampled: flags & 1 == 1 })
    }
}

impl std::fmt::Display for TraceParent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace, self.span, u8::from(self.is_sampled))
    }
}

impl Message {
    /// A faulty trace context is dropped and not refused, since a proxy may have added it without the sender knowing.
    pub fn keep_valid_trace_context(&mut self) {
        self.traceparent = self.traceparent.as_deref().and_then(TraceParent::parse).map(|parent| parent.to_string());
        let is_valid = |state: &String| {
            (1..=TRACESTATE_BYTES).contains(&state.len()) && state.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        };
        self.tracestate = self.tracestate.take().filter(|state| self.traceparent.is_some() && is_valid(state));
    }
}
