use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tenuto_protocol::{Error, ErrorCode};

/// The body of every error.
#[derive(Serialize, JsonSchema)]
pub struct Refusal {
    error: Reason,
}

#[derive(Serialize, JsonSchema)]
struct Reason {
    code: ErrorCode,
    /// Names the cause and the cure.
    message: String,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl From<Error> for Refusal {
    fn from(Error { code, message, details }: Error) -> Self {
        Self { error: Reason { code, message, details: *details } }
    }
}

pub fn json(body: Box<RawValue>) -> Response {
    ([(CONTENT_TYPE, "application/json")], Box::<str>::from(body)).into_response()
}

pub fn refusal(error: Error) -> Response {
    let status = status(error.code);
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
    let is_passing = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
    (
        status,
        challenge,
        is_passing.then_some([(RETRY_AFTER, "1")]),
        json(tenuto_protocol::json::encode(&Refusal::from(error))),
    )
        .into_response()
}

pub fn status(code: ErrorCode) -> StatusCode {
    use ErrorCode::*;
    match code {
        ParseError | TooDeep | InvalidRequest | InvalidParams | InvalidArguments | InvalidCursor | Unsupported
        | ReservedLabel => StatusCode::BAD_REQUEST,
        AuthenticationRequired | AuthenticationFailed => StatusCode::UNAUTHORIZED,
        Forbidden | ReadOnly | WorkspaceUnauthorized | ForeignHost | ForeignOrigin => StatusCode::FORBIDDEN,
        RouteNotFound | SessionNotFound | RunNotFound | WorkspaceNotFound | UnknownTarget => StatusCode::NOT_FOUND,
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        RequestTimeout | Timeout => StatusCode::REQUEST_TIMEOUT,
        SessionExists | SessionInUse | SessionParked | SessionBusy | IdempotencyConflict | ModelNotConfigured
        | SeatTaken | TooManyWorkers | TooManyJobs | TooManyTimers | DispatchFailed | OutcomeUnknown => {
            StatusCode::CONFLICT
        }
        BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        QueueFull | QuotaExceeded => StatusCode::TOO_MANY_REQUESTS,
        ShuttingDown | StoreUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        StoreFull => StatusCode::INSUFFICIENT_STORAGE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
