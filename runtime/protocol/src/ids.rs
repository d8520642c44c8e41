use std::{fmt, sync::Arc};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[schemars(inline)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id.into())
            }
        }

        impl From<uuid::Uuid> for $name {
            fn from(id: uuid::Uuid) -> Self {
                id.to_string().into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids! {
    /// Names a session.
    SessionId;
    /// Names a message. A user's message also names the run that it starts.
    MessageId;
    /// Names something that waits for an outside answer.
    RequestId;
    /// Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key.
    CallId;
    /// The provider's or the direct caller's name for a call. It may repeat.
    ToolCallId;
    /// Names a job within its session.
    JobId;
    /// Names one connection.
    ClientId;
}

pub type EventId = uuid::Uuid;
