//! Accepting messages, and the queue in which they wait.

use tenuto_protocol::events::{MessageQueued, RunEnded, UserMessage};
use tenuto_protocol::{
    AgentTold, Attached, Delivery, Empty, Envelope, Error, ErrorCode, Message, MessageId, Outcome, Payload, Result,
    Sent, limits,
};

use super::Session;
use crate::notices;
use crate::state::{Queued, digest, is_a_persons, is_handoff_command};

impl Session {
    pub fn send(&mut self, mut message: Message) -> Result<Sent> {
        message.keep_valid_trace_context();
        if let Some(first) = message.idempotency_key.as_ref().and_then(|key| self.state.idempotency_keys.get(key)) {
            if first.prompt_digest != digest(&message.for_model()) {
                let cure = "This idempotencyKey was used for another prompt. Give each message its own key.";
                return Err(Error::new(ErrorCode::IdempotencyConflict, cure).with("messageId", &first.message_id));
            }
            let (message_id, message_count_before) = (first.message_id.clone(), first.messages_before);
            return Ok(Sent { message_id, already_present: true, message_count_before });
        }
        if self.state.queue.len() >= limits::QUEUED_MESSAGES {
            let cure = format!("{} messages are waiting. Let them run, or clear the queue.", limits::QUEUED_MESSAGES);
            return Err(Error::new(ErrorCode::QueueFull, cure));
        }
        let (message_id, message_count_before) = (MessageId::from(self.new_id()), self.state.messages);
        self.set_awake(true);
        if is_a_persons(message.source.as_deref()) {
            self.cancel_timers_on_message();
        }
        let messages_before = message.idempotency_key.as_ref().map(|_| message_count_before);
        let is_free = self.state.run.is_none() && self.state.queue.is_empty() && self.state.handoff.is_none();
        if is_free && self.may_work() && !is_handoff_command(&message) && !self.has_hooks() {
            self.deliver(message_id.clone(), message, None, None, Delivery::Idle);
        } else {
            self.record(Payload::MessageQueued(MessageQueued {
                message_id: message_id.clone(),
                message,
                mail: None,
                messages_before,
            }));
            self.announce_queue_changed();
        }
        self.warn_if_it_lacks_provider();
        self.advance();
        Ok(Sent { message_id, already_present: false, message_count_before })
    }

    /// The one way in for a seat's mail, a job's end and a timer. Clients see the prompt, and the model gets it quoted.
    pub(super) fn queue_mail(&mut self, message_id: MessageId, envelope: Envelope, mut message: Message) {
        let quoted = notices::mail(&message_id, &envelope, &message.prompt);
        message.display_prompt = Some(std::mem::replace(&mut message.prompt, quoted));
        let mail = Some(envelope);
        self.record(Payload::MessageQueued(MessageQueued { message_id, message, mail, messages_before: None }));
        self.announce_queue_changed();
    }

    /// Returns whether there was one.
    pub fn discard_last_queued(&mut self) -> bool {
        let discarded = self.discard_from(self.state.queue.len().saturating_sub(1));
        self.advance();
        discarded
    }

    pub fn discard_queue(&mut self) {
        self.discard_from(0);
        self.advance();
    }

    pub(super) fn discard_from(&mut self, position: usize) -> bool {
        let any = position < self.state.queue.len();
        while position < self.state.queue.len() {
            self.discard(position);
        }
        if any {
            self.announce_queue_changed();
        }
        any
    }

    pub(super) fn discard_where(&mut self, is_unwanted: impl Fn(&Queued) -> bool) {
        while let Some(position) = self.state.queue.iter().position(&is_unwanted) {
            self.discard(position);
        }
    }

    /// A job's notice then starts no run, but the model still has to hear of that end.
    fn discard(&mut self, position: usize) {
        let Some(queued) = self.state.queue.get(position) else { return };
        let job_id = queued.mail.as_ref().and_then(|mail| mail.job_id.clone());
        let told = job_id.map(|id| AgentTold { call_id: None, job_id: Some(id), text: queued.message.prompt.clone() });
        self.record(Payload::RunEnded(RunEnded::new(queued.id.clone(), Outcome::Discarded)));
        if let Some(told) = told {
            self.record(Payload::AgentTold(told));
        }
    }

    /// Delivers the first queued message that is `wanted`, and returns whether there was one.
    pub(super) fn deliver_queued(&mut self, wanted: impl Fn(&Queued) -> bool, delivery: Delivery) -> bool {
        let Some(queued) = self.state.queue.iter().find(|queued| wanted(queued)) else { return false };
        let Queued { id, message, mail, transformed, .. } = queued.clone();
        self.deliver(id, message, mail, transformed, delivery);
        true
    }

    fn deliver(
        &mut self,
        message_id: MessageId,
        message: Message,
        mail: Option<Envelope>,
        transformed: Option<String>,
        delivery: Delivery,
    ) {
        let is_first_of_key = message.idempotency_key.is_some() && delivery == Delivery::Idle;
        let is_transformed = message.display_prompt.is_some() || message.context.is_some();
        let transformed_content = transformed.or_else(|| is_transformed.then(|| message.for_model().into()));
        let Message { prompt, display_prompt, agent_mode, source, idempotency_key, response_format, attached, .. } =
            message;
        let Attached { attachments, text, images } = *attached.unwrap_or_default();
        let content = display_prompt.unwrap_or(prompt);
        self.notice_new_day();
        self.announce_queue_changed();
        self.record(Payload::UserMessage(UserMessage {
            message_id,
            content,
            transformed_content,
            delivery,
            agent_mode,
            source,
            idempotency_key,
            mail,
            attachments: Some(attachments).filter(|it| !it.is_empty()),
            attached_text: Some(text).filter(|it| !it.is_empty()),
            images,
            response_format,
            ends_jobs: message.ends_jobs,
            shares_budget: message.shares_budget,
            messages_before: is_first_of_key.then_some(self.state.messages),
            traceparent: message.traceparent,
            tracestate: message.tracestate,
        }));
        self.stop_changes_if_planning();
    }

    pub(super) fn announce_queue_changed(&mut self) {
        self.announce(Payload::PendingMessagesModified(Empty {}));
    }
}
