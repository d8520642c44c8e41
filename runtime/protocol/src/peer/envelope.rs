use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Dialect;
use crate::{Error, ErrorCode, Result};

/// One JSON-RPC message. Ids stay as they were written, so any string or number comes back unchanged.
pub(super) enum Incoming<'a> {
    Request { id: &'a RawValue, method: Cow<'a, str>, params: &'a str },
    Notification { method: Cow<'a, str>, params: &'a str },
    Response { id: &'a RawValue, reply: Result<Box<RawValue>> },
    Invalid { id: &'a RawValue, error: Error },
}

#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "present")]
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "present")]
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

/// Tells a field that is `null` from one that is absent.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl<'a> Incoming<'a> {
    pub fn parse(text: &'a str, dialect: Dialect) -> Self {
        let fields = match serde_json::from_str::<Fields>(text) {
            Ok(fields) if text.starts_with('{') => fields,
            Err(cause) if !cause.is_data() => {
                return Self::Invalid { id: RawValue::NULL, error: dialect.not_json(cause) };
            }
            _ => return Self::invalid(None, "it is not a JSON-RPC object"),
        };
        if fields.id.is_some_and(|id| id.get().starts_with(['{', '[', 't', 'f'])) {
            return Self::invalid(None, "its id is neither a string nor a number");
        }
        if fields.jsonrpc.is_none_or(|version| version.get() != r#""2.0""#) {
            return Self::invalid(fields.id, r#"it lacks "jsonrpc":"2.0""#);
        }
        let params = fields.params.map_or("{}", RawValue::get);
        match (fields.id, fields.method.map(|method| serde_json::from_str(method.get())), fields.result, fields.error) {
            (Some(id), Some(Ok(method)), ..) => Self::Request { id, method, params },
            (None, Some(Ok(method)), ..) => Self::Notification { method, params },
            (Some(id), None, _, Some(error)) => {
                let unreadable = |_| Error::new(ErrorCode::Unknown, error.get());
                Self::Response { id, reply: Err(serde_json::from_str(error.get()).unwrap_or_else(unreadable)) }
            }
            (Some(id), None, Some(result), None) => Self::Response { id, reply: Ok(result.to_owned()) },
            (id, ..) => Self::invalid(id, "it names no method"),
        }
    }

    pub fn invalid(id: Option<&'a RawValue>, cause: &str) -> Self {
        let message = format!(r#"Invalid request: {cause}. Send {{"jsonrpc":"2.0","id":…,"method":…,"params":…}}."#);
        Self::Invalid { id: id.unwrap_or(RawValue::NULL), error: Error::new(ErrorCode::InvalidRequest, message) }
    }

    /// Refuses a message under its own id, if it has one, so that its sender does not wait for ever.
    pub fn refuse(self, error: Error) -> Self {
        match self {
            Self::Request { id, .. } | Self::Invalid { id, .. } => Self::Invalid { id, error },
            Self::Response { id, .. } => Self::Response { id, reply: Err(error) },
            Self::Notification { .. } => Self::Invalid { id: RawValue::NULL, error },
        }
    }
}

pub(super) fn response(dialect: Dialect, id: &RawValue, reply: Result<Box<RawValue>>) -> String {
    match reply {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
        Err(error) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, dialect.encode_error(&error)),
    }
}
