use serde_json::value::RawValue;

use crate::{Error, ErrorCode, json};

/// What differs between the protocols that a peer can carry. All are JSON-RPC 2.0.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    /// Each frame has a `Content-Length` header.
    #[default]
    V3,
    /// The Agent Client Protocol, in which each frame is one line.
    Acp,
}

impl Dialect {
    /// The notification that gives a request up, and its param that names the request.
    pub(super) fn cancellation(self) -> (&'static str, &'static str) {
        match self {
            Self::V3 => ("$/cancelRequest", "id"),
            Self::Acp => ("$/cancel_request", "requestId"),
        }
    }

    pub(super) fn not_json(self, cause: impl std::fmt::Display) -> Error {
        let cure = match self {
            Self::V3 => "Send UTF-8, and count Content-Length in bytes.",
            Self::Acp => "Send each message as one line of UTF-8.",
        };
        Error::new(ErrorCode::ParseError, format!("The frame is not valid JSON: {cause}. {cure}"))
    }

    pub(super) fn encode_error(self, error: &Error) -> Box<RawValue> {
        if self == Self::V3 {
            return json::encode(error);
        }
        let mut object = serde_json::json!(error);
        object["code"] = acp_number(error.code).into();
        json::encode(&object)
    }
}

/// ACP gives the numbers from -32000 down meanings of its own. To its clients, -32000 is a call to sign in.
fn acp_number(code: ErrorCode) -> i32 {
    match code {
        ErrorCode::SessionNotFound | ErrorCode::WorkspaceNotFound => -32002,
        ErrorCode::Cancelled | ErrorCode::ShuttingDown => -32800,
        ErrorCode::Unsupported | ErrorCode::InvalidCursor | ErrorCode::InvalidArguments => -32602,
        _ if code.number() > -32100 => -32603,
        _ => code.number(),
    }
}
