//! A model call that is no turn: it writes a summary or a handoff's note, and clients see none of its reply.

use tenuto_protocol::{ErrorCode, Fault};

use super::compaction::Summary;
use super::{ModelCallId, Session};
use crate::state::{BYTES_PER_TOKEN, bytes};
use crate::{Entry, ModelEvent, ModelRequest, builtin, notices};

/// A request that overflows at this size will not fit at any.
const SMALLEST_BYTES: usize = 512;

pub(super) struct Aside {
    pub id: ModelCallId,
    /// A part of the history, and then what is asked.
    pub input: Vec<Entry>,
    budget: usize,
    pub purpose: Purpose,
}

pub(super) enum Purpose {
    Summary(Summary),
    Note,
}

impl Session {
    /// The call that should be in flight beside [`Session::model_call`]. It reports to the same function.
    pub fn aside_call(&self) -> Option<ModelCallId> {
        self.aside.as_ref().map(|aside| aside.id)
    }

    pub fn aside_request(&self) -> Option<ModelRequest<'_>> {
        let Aside { input, purpose, .. } = self.aside.as_ref()?;
        let tools = matches!(purpose, Purpose::Note).then(builtin::handoff).into_iter().collect();
        Some(ModelRequest { tools, history: input, stream: false, output: None, ..self.model_request() })
    }

    pub(super) fn start_aside(&mut self, purpose: Purpose) {
        let window = usize::try_from(self.state.context.window()).unwrap_or(usize::MAX);
        self.ask_aside(purpose, window.saturating_mul(BYTES_PER_TOKEN));
    }

    fn ask_aside(&mut self, purpose: Purpose, budget: usize) {
        let context = &self.state.context;
        let (mut input, text) = match &purpose {
            Purpose::Summary(it) => (context.head(it.end, budget), notices::summarise(it.instructions.as_deref())),
            Purpose::Note => (context.tail(budget), notices::WRITE_NOTE.into()),
        };
        let budget = budget.min(bytes(&input));
        input.push(Entry::User { text });
        self.aside = Some(Aside { id: self.new_call_id(), input, budget, purpose });
    }

    pub(super) fn handle_aside_event(&mut self, event: ModelEvent) {
        let reply = match event {
            ModelEvent::Finished(reply) => Ok(*reply),
            ModelEvent::Failed(failure) => Err(Fault { code: failure.code, message: failure.message }),
            _ => return,
        };
        let Some(Aside { input, budget, purpose, .. }) = self.aside.take() else { return };
        let has_overflowed = reply.as_ref().is_err_and(|fault| fault.code == ErrorCode::ModelContextOverflow);
        match purpose {
            purpose if has_overflowed && budget > SMALLEST_BYTES => self.ask_aside(purpose, budget / 2),
            Purpose::Summary(summary) => self.finish_compaction(summary, input.len() - 1, reply),
            Purpose::Note => self.finish_handoff(reply),
        }
        self.advance();
    }

    /// A handoff stays open, and asks for its note again when the session next may.
    pub(super) fn drop_aside(&mut self) {
        self.aside = None;
        self.close_cut_off_compaction();
    }
}
