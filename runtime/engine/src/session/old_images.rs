//! Taking old images out of a context, where each would be sent again with every request.
//!
//! A change to the history voids the provider's cache from there on. So nothing happens until an upper limit is passed,
//! and then enough images go at once that the next few turns need no change.

use tenuto_protocol::{CallId, ImagesDropped, Payload};

use super::Session;
use crate::state::Context;
use crate::{Entry, notices};

/// It covers the images that the model has seen.
struct Limit {
    images: usize,
    /// They are counted in base64.
    bytes: usize,
    /// How many replies may have followed an image.
    replies: usize,
}

const UPPER: Limit = Limit { images: 8, bytes: 8 << 20, replies: 20 };
const LOWER: Limit = Limit { images: 3, bytes: 4 << 20, replies: 10 };

impl Session {
    /// This comes before a turn of the sub-agent of `task`, or else of the session's own agent.
    pub(super) fn drop_old_images(&mut self, task: Option<CallId>) {
        let context = self.subagent(task.as_ref()).map_or(&self.state.context, |subagent| &subagent.context);
        if !images_beyond(&UPPER, context).is_empty() {
            let positions = images_beyond(&LOWER, context);
            let text = notices::IMAGE_AGED.into();
            self.record(Payload::ImagesDropped(ImagesDropped { positions, text, call_id: task }));
        }
    }
}

/// Gives their positions. The images of one message, or of one turn's results, stay or go together.
fn images_beyond(limit: &Limit, context: &Context) -> Vec<usize> {
    let mut beyond = Vec::new();
    let mut seen = Limit { images: 0, bytes: 0, replies: 0 };
    let mut start = context.history.len();
    for group in context.history.chunk_by(|_, next| matches!(next, Entry::Image(_))).rev() {
        start -= group.len();
        // What was attached to the run's own messages is a part of its task, and no call could bring it back.
        let is_of_task = matches!(group[0], Entry::User { .. }) && start >= context.length_before_run();
        if matches!(group[0], Entry::Assistant(_)) {
            seen.replies += 1;
        }
        if seen.replies == 0 || is_of_task {
            continue;
        }
        let is_latest = seen.images == 0;
        let mut positions = Vec::new();
        for (position, entry) in (start..).zip(group) {
            // A PDF is mostly text, so like text it stays until a summary takes its place.
            if let Entry::Image(image) = entry
                && !image.is_pdf()
            {
                seen.images += 1;
                seen.bytes += image.data.len();
                positions.push(position);
            }
        }
        // The latest images go only by their age, since the next question is likely to be about them.
        let is_too_much = !is_latest && (seen.images > limit.images || seen.bytes > limit.bytes);
        if is_too_much || seen.replies > limit.replies {
            beyond.extend(positions);
        }
    }
    beyond.sort_unstable();
    beyond
}
