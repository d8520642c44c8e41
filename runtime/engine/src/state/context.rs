use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_protocol::{ToolCallId, Usage};

use super::wording;
use crate::Entry;
use crate::facts::clip;

pub(crate) const BYTES_PER_TOKEN: usize = 4;
/// Taken as the context window when the endpoint does not state one.
const ASSUMED_WINDOW: u64 = 128_000;
/// With a threshold that a brief alone passes, or a model that cannot write a note, every turn would hand off.
const REPLIES_BETWEEN_HANDOFFS: usize = 3;

/// What the model is given of the conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Context {
    pub history: Vec<Entry>,
    /// What the model is told before its next turn, when no result is due and the history has room for it.
    pub notices: Vec<String>,
    /// The `seq` at which the history last did anything but grow.
    pub changed_at: u64,
    bytes: usize,
    /// How many entries at the end the run has yet to get an answer to. Calls count with their results.
    unanswered: usize,
    /// How many entries at the end are the current run's.
    of_run: usize,
    /// The `seq` of the compaction or handoff that wrote the first entry, or 0.
    pub started_at: u64,
    /// A summary has been started, and has not ended.
    pub is_compacting: bool,
    /// Since the last handoff.
    pub compactions: u32,
    /// The length of the history when a compaction last ended, well or badly.
    pub length_when_compacted: Option<usize>,
    /// How many more replies must come before a handoff may start by itself.
    replies_until_handoff: usize,
    window: Option<u64>,
    /// The size of the history that the current model last refused as too long.
    pub refused_bytes: Option<usize>,
    /// The provider's last count of tokens, and `bytes` at that time.
    counted: Option<(u64, usize)>,
    /// The open turn's model call may have been made with the history as it was before.
    is_replaced_in_turn: bool,
}

impl Context {
    pub fn push(&mut self, entry: Entry) {
        self.bytes += entry.bytes();
        self.of_run += 1;
        self.unanswered = match &entry {
            Entry::Assistant(reply) => usize::from(!reply.calls.is_empty()),
            _ => self.unanswered + 1,
        };
        self.replies_until_handoff =
            self.replies_until_handoff.saturating_sub(matches!(entry, Entry::Assistant(_)).into());
        self.history.push(entry);
    }

    pub fn tell_notices(&mut self) {
        for text in std::mem::take(&mut self.notices) {
            self.push(Entry::user(&text));
        }
    }

    /// Changes a call of the last reply, which no request has held yet.
    pub fn rewrite_call(&mut self, id: &ToolCallId, arguments: &Value) {
        let Some(last) = self.history.last_mut() else { return };
        let before = last.bytes();
        if let Entry::Assistant(reply) = last {
            reply.calls.iter_mut().filter(|call| call.id == *id).for_each(|call| call.arguments = arguments.clone());
        }
        (self.bytes, self.counted) = (self.bytes - before + last.bytes(), None);
    }

    /// An image that a provider refuses would otherwise fail every later run too.
    pub fn drop_images(&mut self, seq: u64) {
        let mut images = self.history.iter_mut().filter(|entry| matches!(entry, Entry::Image(_))).peekable();
        if images.peek().is_some() {
            images.for_each(|image| *image = Entry::user(wording::IMAGE_DROPPED));
            (self.bytes, self.counted, self.changed_at) = (bytes(&self.history), None, seq);
        }
    }

    /// Every entry keeps its place, since a summary that is being written counts on that.
    pub fn replace_images(&mut self, positions: &[usize], text: &str, seq: u64) {
        for position in positions {
            if let Some(entry @ Entry::Image(_)) = self.history.get_mut(*position) {
                *entry = Entry::user(text);
            }
        }
        let left = bytes(&self.history);
        let freed = self.bytes.saturating_sub(left);
        if let Some((tokens, bytes)) = &mut self.counted {
            *tokens = tokens.saturating_sub((freed / BYTES_PER_TOKEN) as u64);
            *bytes = bytes.saturating_sub(freed);
        }
        self.bytes = left;
        self.changed_at = seq;
    }

    /// Well or badly.
    pub fn handoff_ended(&mut self) {
        self.replies_until_handoff = REPLIES_BETWEEN_HANDOFFS;
    }

    pub fn has_just_tried_handoff(&self) -> bool {
        self.replies_until_handoff > 0
    }

    pub fn run_ended(&mut self) {
        self.unanswered = 0;
        self.of_run = 0;
    }

    pub fn turn_started(&mut self) {
        self.is_replaced_in_turn = false;
    }

    /// Takes what came with a whole reply, after that has been pushed.
    pub fn measured(&mut self, usage: Usage, window: Option<u64>) {
        self.window = window;
        let input = usage.input_tokens.filter(|tokens| *tokens > 0 && !self.is_replaced_in_turn);
        self.counted = input.map(|input| (input.saturating_add(usage.output_tokens.unwrap_or(0)), self.bytes));
    }

    /// Puts one message in place of the first `count` entries.
    pub fn replace(&mut self, count: usize, text: String, seq: u64) {
        self.history.splice(..count.min(self.history.len()), [Entry::User { text }]);
        self.unanswered = self.unanswered.min(self.history.len() - 1);
        self.of_run = self.of_run.min(self.history.len() - 1);
        self.history.shrink_to_fit();
        self.bytes = bytes(&self.history);
        (self.started_at, self.changed_at, self.counted, self.is_replaced_in_turn) = (seq, seq, None, true);
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn window(&self) -> u64 {
        self.window.unwrap_or(ASSUMED_WINDOW)
    }

    /// How long one text of a summary or a brief may be: as many characters as the window has tokens, which is about
    /// a quarter of it.
    pub fn room(&self) -> usize {
        usize::try_from(self.window()).unwrap_or(usize::MAX)
    }

    /// How many bytes of skills a summary or a brief may carry. A refusal shows that the window is not what was
    /// stated or assumed, and a skill that did not fit before must not come back with every summary.
    pub fn room_for_skills(&self) -> usize {
        let by_window = self.room() / 2;
        match self.refused_bytes {
            Some(refused) => by_window.min(refused / 4),
            None => by_window,
        }
    }

    /// Exact as far as the provider has counted. `other_bytes` is the size of the rest of a request.
    pub fn tokens(&self, other_bytes: impl FnOnce() -> usize) -> u64 {
        match self.counted {
            Some((tokens, bytes)) => tokens.saturating_add(((self.bytes - bytes) / BYTES_PER_TOKEN) as u64),
            None => (self.bytes + other_bytes()).div_ceil(BYTES_PER_TOKEN) as u64,
        }
    }

    /// How many entries at the start are already a summary or a brief.
    pub fn floor(&self) -> usize {
        usize::from(self.started_at > 0)
    }

    /// The length without the current run.
    pub fn length_before_run(&self) -> usize {
        self.history.len() - self.of_run
    }

    /// The length without the input that the model has yet to answer: calls with their results, and messages.
    pub fn answered_length(&self) -> usize {
        self.history.len() - self.unanswered
    }

    /// The length without the messages that the model has yet to answer.
    pub fn length_with_results(&self) -> usize {
        let unanswered = self.history[self.answered_length()..].iter();
        self.answered_length() + unanswered.take_while(|entry| !matches!(entry, Entry::User { .. })).count()
    }

    /// The longest start of the history that ends by `end` and fits in `budget` bytes. It is at least one step, with
    /// its texts cut if need be.
    pub fn head(&self, end: usize, budget: usize) -> Vec<Entry> {
        let fitting = count_fitting(self.history.iter(), budget);
        let cuts = || self.cuts().filter(|cut| (self.floor() + 1..=end).contains(cut));
        let cut = cuts().rfind(|cut| *cut <= fitting).or(cuts().next()).unwrap_or(end);
        squeeze(&self.history[..cut], budget)
    }

    /// As `head`, from the end of the history.
    pub fn tail(&self, budget: usize) -> Vec<Entry> {
        let first_fitting = self.history.len() - count_fitting(self.history.iter().rev(), budget);
        let last_step = self.cuts().rev().nth(1).unwrap_or(0);
        let cut = self.cuts().find(|cut| *cut >= first_fitting).unwrap_or(0).min(last_step);
        let notice = (cut > 0).then(|| Entry::User { text: format!("[cut: {cut} earlier messages]") });
        notice.into_iter().chain(squeeze(&self.history[cut..], budget)).collect()
    }

    /// The places at which the history can be cut without parting a call from its result.
    fn cuts(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..=self.history.len()).filter(|cut| !matches!(self.history.get(*cut), Some(Entry::ToolResult { .. })))
    }
}

pub(crate) fn bytes(entries: &[Entry]) -> usize {
    entries.iter().map(Entry::bytes).sum()
}

fn count_fitting<'a>(entries: impl Iterator<Item = &'a Entry>, budget: usize) -> usize {
    entries.scan(budget, |left, entry| left.checked_sub(entry.bytes()).inspect(|less| *left = *less)).count()
}

fn squeeze(entries: &[Entry], budget: usize) -> Vec<Entry> {
    let mut entries = entries.to_vec();
    if bytes(&entries) > budget {
        let share = budget / entries.len();
        for entry in &mut entries {
            match entry {
                Entry::User { text } | Entry::ToolResult { text, .. } => *text = clip(text, share),
                Entry::Image(_) => *entry = Entry::User { text: "[cut: an image]".into() },
                Entry::Assistant(reply) => {
                    let share = share / (1 + reply.calls.len());
                    (reply.text, reply.reasoning) = (clip(&reply.text, share), None);
                    for call in reply.calls.iter_mut().filter(|call| call.arguments.to_string().len() > share) {
                        call.arguments = serde_json::json!({ "arguments": clip(&call.arguments.to_string(), share) });
                    }
                }
            }
        }
    }
    entries
}
