use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tenuto_protocol::{Error, Result, SessionId};

use crate::{Launch, Opening, Remote};

/// The fields of every command. It is flat because raw JSON cannot be read inside a tagged enum.
///
/// What the application supplies stays raw here, so that a fault in it can be reported under the command's id.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Command {
    pub op: Op,
    pub id: Option<u64>,
    pub session_id: Option<SessionId>,
    pub method: Option<String>,
    pub params: Option<Box<RawValue>>,
    #[serde(default, deserialize_with = "tenuto_protocol::json::fraction")]
    pub limit: Option<f64>,
    pub opening: Option<Opening>,
    pub options: Option<Box<RawValue>>,
    pub keep_lost_calls: Option<bool>,
    pub events: Option<u64>,
    pub after: Option<u64>,
    pub cursor: Option<String>,
    pub labels: Option<Box<RawValue>>,
    pub ticket: Option<u64>,
    pub handler: Option<u64>,
    pub result: Option<Box<RawValue>>,
    pub arguments: Option<Box<RawValue>>,
    pub error: Option<String>,
    pub target: Option<u64>,
    #[serde(default, deserialize_with = "tenuto_protocol::json::fraction")]
    pub grace_ms: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Op {
    Call,
    List,
    ListSessions,
    Usage,
    LatestMessage,
    Attach,
    Disconnect,
    Send,
    SendAndWait,
    Stream,
    ObserveRun,
    Subscribe,
    Follow,
    Observe,
    Lifecycle,
    Watch,
    Host,
    HostSend,
    StopHost,
    Answer,
    Drop,
    Stop,
    ForceStop,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Target {
    Launch(Launch),
    Connect(Remote),
}

/// All that is read of a command that is otherwise unreadable.
#[derive(Default, Deserialize)]
pub(super) struct Sender {
    pub id: Option<u64>,
    pub handler: Option<u64>,
}

pub(super) fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| Error::invalid_params(format!("The command lacks `{name}`. Add it.")))
}

pub(super) fn parse<T: DeserializeOwned>(field: Option<&RawValue>, name: &str) -> Result<T> {
    serde_json::from_str(required(field, name)?.get())
        .map_err(|cause| Error::invalid_params(format!("Invalid {name}: {cause}.")))
}
