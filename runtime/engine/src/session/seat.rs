//! Occupying a seat: its mail, and the calls of its tools, which the driver carries out.

use tenuto_protocol::events::SessionWarning;
use tenuto_protocol::{Actor, CallId, Empty, Error, ErrorCode, Mail, Message, Payload, Result, Seated};

use super::Session;
use crate::situation::Ending;

impl Session {
    /// Also gives a seat that it has a new charter. The store refuses the commit if another session has the seat.
    pub fn take_seat(&mut self, seated: Seated) {
        self.record(Payload::Seated(seated));
    }

    pub fn leave_seat(&mut self, by: &Actor) {
        if self.state.seat.is_some() {
            self.abort(by);
            // Nobody would see what they go on to start.
            while let Some(timer) = self.state.timers.first_due().map(|timer| timer.id) {
                self.stop_timer(timer);
            }
            self.record(Payload::Unseated(Empty {}));
        }
    }

    /// Queues mail for a run of its own.
    pub fn receive(&mut self, mail: Mail) {
        if self.seat() == Some(&mail.to) {
            let message = Message { prompt: mail.text, source: Some("seat".into()), ..Message::default() };
            self.queue_mail(mail.message_id, mail.envelope, message);
            self.wake();
        }
    }

    /// A call that was stopped meanwhile keeps that verdict.
    pub(super) fn finish_seat_call(&mut self, id: &CallId, result: Result<String>) {
        // Only the model hears the refusal, and whoever waits for the chain's work would not know why it has stalled.
        if let Err(Error { code: ErrorCode::TooManyHops, message, .. }) = &result {
            let (warning_type, message) = (ErrorCode::TooManyHops.to_string(), message.clone());
            self.record(Payload::SessionWarning(SessionWarning { warning_type, message }));
        }
        self.end_call(
            id,
            result.map_or_else(|Error { code, message, .. }| Ending::refusal(code, message), Ending::success),
        );
    }
}
