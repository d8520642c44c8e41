use tenuto_protocol::MessageId;

/// How much of the reply that is being streamed a front has passed on. Deltas can be lost, and a front's protocol can
/// only append, so a piece is passed on only if it joins the text before it. The stored message supplies the rest.
pub struct ShownReply {
    pub id: MessageId,
    text_bytes: usize,
    has_reasoning: bool,
}

impl ShownReply {
    pub fn new(id: MessageId) -> Self {
        Self { id, text_bytes: 0, has_reasoning: false }
    }

    /// The part of `piece` that is to be passed on now. It starts `offset` bytes into the reply's text.
    pub fn take_text<'a>(&mut self, offset: usize, piece: &'a str) -> Option<&'a str> {
        let new = piece.get(self.text_bytes.checked_sub(offset)?..)?;
        self.text_bytes += new.len();
        if new.is_empty() { None } else { Some(new) }
    }

    pub fn has_text(&self) -> bool {
        self.text_bytes > 0
    }

    pub fn note_reasoning(&mut self) {
        self.has_reasoning = true;
    }

    pub fn has_reasoning(&self) -> bool {
        self.has_reasoning
    }
}
