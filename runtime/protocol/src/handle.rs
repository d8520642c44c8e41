use std::fmt;

use crate::{Delivery, Payload, RequestId};

/// What a client may name, however long afterwards, to ask about one stored event.
#[derive(Clone, Debug, PartialEq)]
pub enum Handle {
    /// For the event that accepted a message.
    Key(String),
    /// For the event that settled a request.
    Request(RequestId),
    /// For the event that added the timer with this key.
    Timer(String),
}

impl Handle {
    pub fn of(payload: &Payload) -> Option<Self> {
        match payload {
            Payload::MessageQueued(it) => it.message.idempotency_key.clone().map(Self::Key),
            Payload::UserMessage(it) if it.delivery == Delivery::Idle => it.idempotency_key.clone().map(Self::Key),
            Payload::RunRetried(it) => it.idempotency_key.clone().map(Self::Key),
            Payload::TimerAdded(it) => it.key.clone().map(Self::Timer),
            _ => payload.settlement().map(|it| Self::Request(it.request.clone())),
        }
    }
}

/// This form is stored.
impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => write!(f, "key:{key}"),
            Self::Request(request) => write!(f, "request:{request}"),
            Self::Timer(key) => write!(f, "timer:{key}"),
        }
    }
}
