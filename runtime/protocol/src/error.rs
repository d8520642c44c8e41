use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Address, SessionId, apply};

/// A refusal or a failure: a stable code, and a message that names the cause and the cure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "ErrorObject", into = "ErrorObject")]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
    /// Whatever stands beside `code` in `error.data`.
    pub details: Box<Map<String, Value>>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The stable string in `error.data.code`, in a failed call's `error.code` and in a failed run's.
#[apply(words)]
pub enum ErrorCode {
    MalformedFrame,
    FrameTooLarge,
    TooDeep,
    ParseError,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    Unsupported,
    TooManyRequests,
    ResponseTooLarge,
    AuthenticationRequired,
    AuthenticationFailed,
    AuthenticationNotConfigured,
    Forbidden,
    ReadOnly,
    QuotaExceeded,
    WorkspaceNotFound,
    WorkspaceUnauthorized,
    VersionTooOld,
    ShuttingDown,
    InvalidConfig,
    Internal,
    ConnectionLost,
    LaunchFailed,

    ForeignHost,
    ForeignOrigin,
    RouteNotFound,
    MethodNotAllowed,
    UnsupportedMediaType,
    BodyTooLarge,
    RequestTimeout,

    SessionNotFound,
    SessionExists,
    SessionInUse,
    SessionBusy,
    SessionParked,
    RunNotFound,
    NotStalled,
    QueueFull,
    IdempotencyConflict,
    AmbiguousCall,
    InvalidCursor,

    UnknownTarget,
    DispatchFailed,
    SeatTaken,
    ReservedLabel,
    NotALead,
    TooManyWorkers,
    TooManyHops,
    TooManyJobs,
    TooManyTimers,
    NotInHandoff,

    StoreFull,
    StoreCorrupt,
    StoreTooNew,
    StoreUnavailable,

    ModelNotConfigured,
    ModelUnreachable,
    ModelAuthentication,
    ModelRateLimited,
    ModelQuotaExhausted,
    ModelContextOverflow,
    ModelRejected,
    ModelUnavailable,
    ModelTimeout,
    ModelInvalidResponse,

    Cancelled,
    UserAborted,
    Aborted,
    Suspended,
    Timeout,
    OutcomeUnknown,
    NotStarted,
    Denied,
    Rejected,
    Failure,
    UnknownTool,
    InvalidArguments,

    HookFailed,
    BudgetExhausted,
    LoopDetected,
    CrashLoop,
    InvalidOutput,

    /// A code that this build does not know.
    #[serde(other)]
    Unknown,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: Box::default() }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidParams, message)
    }

    /// Stock SDKs match on the opening words.
    pub fn session_not_found(id: &SessionId, cure: &str) -> Self {
        Self::new(ErrorCode::SessionNotFound, format!("Session not found: {id}. {cure}"))
    }

    pub fn no_such_session(id: &SessionId) -> Self {
        Self::session_not_found(id, "Check the id against session.list, or create the session.")
    }

    pub fn session_exists(id: &SessionId) -> Self {
        Self::new(
            ErrorCode::SessionExists,
            format!("The session {id} exists already. Resume it, or choose another id."),
        )
    }

    pub fn session_in_use(id: &SessionId) -> Self {
        let cure = "Use it through that runtime, or call tenuto.park on it and try again.";
        Self::new(ErrorCode::SessionInUse, format!("The session {id} is in use by another runtime. {cure}"))
    }

    pub fn session_parked(id: &SessionId) -> Self {
        let message = format!("The session {id} was parked, and its work is kept. Resume it with continuePendingWork.");
        Self::new(ErrorCode::SessionParked, message)
    }

    pub fn unknown_target(seat: &Address) -> Self {
        let cure = "List the seats: a workspace comes from tenuto.toml, and a worker must be spawned first.";
        Self::new(ErrorCode::UnknownTarget, format!("There is no seat {seat}. {cure}"))
    }

    pub fn dispatch_failed(seat: &Address, cause: &str) -> Self {
        Self::new(ErrorCode::DispatchFailed, format!("The dispatch to {seat} failed. {cause}"))
    }

    pub fn unsupported(option: &str) -> Self {
        let message = format!("Tenuto does not support `{option}`, and will not pretend to honour it. Leave it out.");
        Self::new(ErrorCode::Unsupported, message).with("option", option)
    }
}

impl ErrorCode {
    /// Whether a model's endpoint, or the lack of one, is the cause.
    pub fn is_of_model(self) -> bool {
        matches!(
            self,
            Self::ModelNotConfigured
                | Self::ModelUnreachable
                | Self::ModelAuthentication
                | Self::ModelRateLimited
                | Self::ModelQuotaExhausted
                | Self::ModelContextOverflow
                | Self::ModelRejected
                | Self::ModelUnavailable
                | Self::ModelTimeout
                | Self::ModelInvalidResponse
        )
    }

    /// The number in the JSON-RPC error object.
    pub fn number(self) -> i32 {
        match self {
            Self::MalformedFrame | Self::ParseError | Self::TooDeep => -32700,
            Self::InvalidRequest | Self::FrameTooLarge => -32600,
            Self::MethodNotFound => -32601,
            Self::InvalidParams => -32602,
            Self::ShuttingDown => -32000,
            Self::AuthenticationRequired => -32001,
            Self::AuthenticationFailed => -32002,
            Self::AuthenticationNotConfigured => -32003,
            _ => -32603,
        }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Serialize, Deserialize)]
struct ErrorObject {
    code: i32,
    message: String,
    data: Option<ErrorData>,
}

#[derive(Serialize, Deserialize)]
struct ErrorData {
    code: Option<ErrorCode>,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl From<Error> for ErrorObject {
    fn from(Error { code, message, details }: Error) -> Self {
        Self { code: code.number(), message, data: Some(ErrorData { code: Some(code), details: *details }) }
    }
}

impl From<ErrorObject> for Error {
    fn from(ErrorObject { message, data, .. }: ErrorObject) -> Self {
        let (code, details) = data.map(|data| (data.code, data.details)).unwrap_or_default();
        Self { code: code.unwrap_or(ErrorCode::Unknown), message, details: Box::new(details) }
    }
}

/// Why a call or a run failed.
#[apply(object)]
pub struct Fault {
    pub code: ErrorCode,
    pub message: String,
}

impl From<Error> for Fault {
    fn from(Error { code, message, .. }: Error) -> Self {
        Self { code, message }
    }
}
