use std::sync::Arc;

use tenuto_protocol::{
    Address, Envelope, Error, ErrorCode, Mail, MailSent, MailState, MessageId, Result, Timestamp, limits,
};

use crate::Runtime;
use crate::connection::Connection;
use crate::signals::{Listener, Topic};

/// Whom a message is from, and how far its chain has come.
#[derive(Clone, Default)]
pub struct Sender {
    pub seat: Option<Address>,
    pub hops: u32,
}

/// Returns when the message is stored. A repeat with the same `id` adds nothing.
pub async fn send(runtime: &Runtime, id: MessageId, from: Sender, to: Address, text: String) -> Result<MailSent> {
    runtime.options.config.workspaces.team(&to)?;
    check(&from, &to, &text)?;
    let mail = Mail {
        message_id: id.clone(),
        to: to.clone(),
        envelope: Envelope { from: from.seat, hops: from.hops + 1, ..Envelope::default() },
        text,
        sent_at: Timestamp::now(),
        state: MailState::Sent,
        error: None,
    };
    let already_present = runtime.store.post(mail).await.map_err(|error| {
        if error.is_outage() || matches!(error, tenuto_store::StoreError::Refused(_)) {
            return Error::from(error);
        }
        let cause = Error::from(error);
        Error::dispatch_failed(&to, &cause.message).with("cause", cause.code)
    })?;
    runtime.signals.mail_changed();
    Ok(MailSent { message_id: id, to, already_present })
}

pub(super) fn check(from: &Sender, to: &Address, text: &str) -> Result<()> {
    if from.seat.as_ref() == Some(to) {
        return Err(Error::invalid_params(format!("{to} is your own seat. Name another `workspace` or `label`.")));
    }
    if from.hops >= limits::MAIL_HOPS {
        let most = limits::MAIL_HOPS;
        let message = format!("A chain of messages stops at {most}, so this was not sent to {to}. Report to a person.");
        return Err(Error::new(ErrorCode::TooManyHops, message));
    }
    check_text("A message", text)
}

pub(super) fn check_text(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() || text.len() > limits::MAIL_BYTES {
        return Err(Error::invalid_params(format!(
            "{what} takes some text, and at most {} bytes.",
            limits::MAIL_BYTES
        )));
    }
    Ok(())
}

/// Waits until a session has taken the message, or it has been returned.
pub async fn confirm(caller: &Arc<Connection>, sent: &MailSent) -> Result<()> {
    let patience = 2 * limits::OWNER_VERDICT;
    let mut listener = Listener::new(caller, Topic::AnySession, Some(patience.as_millis() as u64));
    let failure = loop {
        match caller.runtime().store.mail(&sent.message_id).await? {
            Some(Mail { error: Some(fault), .. }) => break Error::new(fault.code, fault.message),
            Some(Mail { state: MailState::Sent, .. }) if listener.changed().await => {}
            Some(Mail { state: MailState::Sent, .. }) => {
                let message = format!("No runtime has woken {} yet. The message stays stored for it.", sent.to);
                break Error::new(ErrorCode::Timeout, message);
            }
            _ => return Ok(()),
        }
    };
    Err(failure.with("messageId", &sent.message_id))
}
