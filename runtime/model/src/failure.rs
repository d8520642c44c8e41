use std::borrow::Cow;
use std::time::Duration;

use serde_json::Value;
use tenuto_engine::ModelFailure;
use tenuto_protocol::{ErrorCode, json};

use crate::http::Secrets;
use crate::lessons::Lessons;
use crate::refused_tool::RefusedTool;
use crate::request::names::Aliases;
use crate::request::{Body, Extra};
use crate::{asked_wait, overflow};

/// Why one attempt failed, and whether another could succeed.
#[derive(Debug)]
pub(crate) struct Failure {
    pub code: ErrorCode,
    pub status: Option<u16>,
    /// What the endpoint did: the rest of a sentence that starts with its name.
    cause: Box<str>,
    /// Words that are not Tenuto's own, and so may hold a secret.
    quote: String,
    cure: Cow<'static, str>,
    pub transient: bool,
    /// It is a rate limit or an overload.
    pub is_busy: bool,
    /// The provider's policy forbids the request, so no header can ask for another attempt.
    pub is_blocked: bool,
    /// The same request might pass without one of these. They are tried in order.
    pub blames: &'static [Extra],
    /// The same request might pass in the form that these ask for.
    pub lessons: Lessons,
    /// Nothing says that the request was too long, and nothing rules that out.
    pub may_be_length: bool,
    tool: Option<Box<RefusedTool>>,
    pub retry_after: Option<Duration>,
}

const QUOTED_CHARS: usize = 1_000;
const TRY_LATER: &str = "Send the message again later.";
const TOO_LONG: &str = "The conversation seems too long for the model: start a new session, or use a larger context.";
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

const SPENT_QUOTA: &[&str] = &[
    "insufficient_quota",
    "quota_exceeded",
    "quota exceeded",
    "quota exhausted",
    "exceeded your current quota",
    "billing_hard_limit",
    "billing_error",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
];
/// A quota that is counted by the minute is a rate limit by another name.
const BY_THE_MINUTE: &[&str] = &["per minute", "perminute", "per_minute", "per-minute", "per second", "(tpm)", "(rpm)"];
const OVERLOAD: &[&str] = &[
    "overload",
    "at capacity",
    "over capacity",
    "no capacity",
    "high demand",
    "server is busy",
    "server busy",
    "slow_down",
    "service_unavailable",
    "serviceunavailable",
];
/// Some gateways send a rate limit as a 400 or a 403.
const THROTTLED: &[&str] = &["throttlingexception", "rate_limit_exceeded", "rate limit exceeded", "rate limit reached"];
const BAD_SEAL: &[&str] = &["invalid_encrypted_content", "`signature` in `thinking`", "message cannot be modified"];
const SCHEMA_FIELDS: &[&str] = &["response_format", "output_config.format", "text.format"];
const ROLE_ORDER: &[&str] = &["roles must alternate", "after role 'tool'"];
/// Codes with which a provider blocks a request or its reply. To send it again would be to work against that block.
const POLICY_CODES: &[&str] =
    &[MISALIGNMENT, "bio_policy", "cyber_policy", "content_filter", "content_policy_violation"];
const MISALIGNMENT: &str = "misalignment_policy_violation";
/// Stand-ins for the status, for an error that arrives inside a 200.
const IMPLIED_STATUS: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("rate limit", 429),
    ("too_many_requests", 429),
    ("too many requests", 429),
    ("resource_exhausted", 429),
    ("throttlingexception", 429),
    ("request_too_large", 413),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("invalid_prompt", 400),
    ("invalid_api_key", 401),
    ("authentication_error", 401),
    ("invalid_request", 400),
    ("content_filter", 400),
    ("data_residency_mismatch", 400),
    // Responses has over a dozen codes for an image that it cannot use.
    ("_image", 400),
    ("\"image_", 400),
];

impl Failure {
    pub fn new(code: ErrorCode, cause: impl Into<String>, cure: &'static str) -> Self {
        Self {
            code,
            status: None,
            cause: cause.into().into_boxed_str(),
            quote: String::new(),
            cure: cure.into(),
            transient: false,
            is_busy: false,
            is_blocked: false,
            blames: &[],
            lessons: Lessons::default(),
            may_be_length: false,
            tool: None,
            retry_after: None,
        }
    }

    pub fn quoting(self, quote: impl ToString) -> Self {
        Self { quote: quote.to_string(), ..self }
    }

    pub fn transient(self) -> Self {
        Self { transient: true, ..self }
    }

    pub fn invalid(cause: impl Into<String>) -> Self {
        Self::new(
            ErrorCode::ModelInvalidResponse,
            cause,
            "Check that the base URL and the provider's type and wireApi agree.",
        )
    }

    pub fn too_large(limit: usize) -> Self {
        let cause = format!("sent a reply of more than {} MiB", limit >> 20);
        Self::new(ErrorCode::ModelInvalidResponse, cause, "Limit it with the provider's maxOutputTokens.")
    }

    pub fn cut_short() -> Self {
        Self::new(ErrorCode::ModelInvalidResponse, "ended its reply before it was complete", TRY_LATER).transient()
    }

    /// The source of the endpoint's tokens has gone.
    pub fn provider_lost() -> Self {
        Self::new(ErrorCode::ConnectionLost, "has lost the client that gave its tokens", "Resume with the provider.")
    }

    /// The same refusal, now that length is known to be its cause.
    pub fn for_length(self) -> Self {
        Self { code: ErrorCode::ModelContextOverflow, cure: TOO_LONG.into(), ..self }
    }

    /// Reads an error status. `body` is absent if it could not be read whole.
    pub fn from_status(status: u16, body: Option<Vec<u8>>) -> Self {
        let bodiless = body.as_ref().is_some_and(|body| body.trim_ascii().is_empty());
        let mut body = body.unwrap_or_default();
        json::repair(&mut body);
        let error = serde_json::from_slice(&body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&body)));
        // Some gateways refuse an oversized request with a bare 400.
        let kind = if status == 400 && bodiless { 413 } else { status };
        Self { status: Some(status), ..Self::classify(kind, format!("answered HTTP {status}"), &error) }
    }

    /// Reads an error that came inside a successful response.
    pub fn from_payload(error: &Value) -> Self {
        let stated = ["code", "status"].iter().filter_map(|key| as_status(&error[key])).next();
        let text = error.to_string().to_lowercase();
        let implied = IMPLIED_STATUS.iter().find(|(word, _)| text.contains(word)).map(|&(_, status)| status);
        let mut failure = Self::classify(stated.or(implied).unwrap_or(500), "reported an error".into(), error);
        // With no status at all, the fault may as well be the request's as the server's.
        let is_unexplained = stated.or(implied).is_none() && failure.transient && !failure.is_busy;
        failure.may_be_length |= is_unexplained;
        Self { status: stated, ..failure }
    }

    /// What the error says outranks its status: a full context may come as a 500, and a spent quota as a 429.
    fn classify(status: u16, cause: String, error: &Value) -> Self {
        use ErrorCode::*;
        if let Some(blocked) = Self::blocked(&cause, error) {
            return blocked;
        }
        let text = error.to_string().to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let retry_after = asked_wait::in_error(&text);
        let comes_back_soon =
            says(BY_THE_MINUTE) || (retry_after.is_some() && !says(&["perday", "per day", "per_day"]));
        let spent = says(SPENT_QUOTA) && !comes_back_soon;
        let (code, cure) = match status {
            _ if status == 402 || spent => (ModelQuotaExhausted, "Raise the account's quota, or use another key."),
            _ if status == 413 || overflow::is_stated(&text) => (ModelContextOverflow, TOO_LONG),
            400 | 403 | 500 if says(THROTTLED) || says(SPENT_QUOTA) => (ModelRateLimited, TRY_LATER),
            _ if says(ROLE_ORDER) => {
                (ModelRejected, "Set mergeUserMessages and bridgeToolResults in the provider's compat.")
            }
            _ if says(&["encrypted content is not supported"]) => {
                (ModelRejected, "Set encryptedReasoning to false in the provider's compat.")
            }
            400 | 422 if says(SCHEMA_FIELDS) => (
                ModelRejected,
                "Change the schema, or set structuredOutput to false in the provider's compat to rely on the prompt.",
            ),
            300..=399 => (ModelRejected, "Tenuto follows no redirects: set the base URL to the final address."),
            401 | 403 => (ModelAuthentication, "Check the provider's API key, and that it may use this model."),
            404 => (ModelRejected, "Check the model's name and the base URL, which often ends in /v1."),
            429 => (ModelRateLimited, TRY_LATER),
            408 | 409 | 500 | 502.. => (ModelUnavailable, TRY_LATER),
            _ => (ModelRejected, "Check the model's name and the provider's options."),
        };
        let transient = matches!(code, ModelRateLimited | ModelUnavailable);
        let is_overloaded = code == ModelUnavailable && (matches!(status, 503 | 529) || says(OVERLOAD));
        let is_busy = code == ModelRateLimited || is_overloaded;
        let is_bad_request = code == ModelRejected && matches!(status, 400 | 422);
        let tool = is_bad_request.then(|| RefusedTool::in_error(&error.to_string())).flatten().map(Box::new);
        let about_schema = is_bad_request && (says(SCHEMA_FIELDS) || says(&["schema", "grammar"]));
        let blames: &[Extra] = match status {
            _ if tool.is_some() => &[],
            400 if says(BAD_SEAL) => &[Extra::Reasoning],
            _ if about_schema && says(&["image"]) => &[Extra::Schema, Extra::EarlierImages, Extra::Images],
            _ if about_schema => &[Extra::Schema],
            400 | 404 | 415 | 422 | 500 if says(&["image", "pdf", "content[].type"]) => {
                &[Extra::EarlierImages, Extra::Images]
            }
            413 => &[Extra::EarlierImages, Extra::Images],
            _ => &[],
        };
        let quote = explanation(error);
        let words = quote.to_lowercase();
        let may_be_length = match (code, status) {
            _ if is_busy || tool.is_some() || says(BAD_SEAL) || says(ROLE_ORDER) => false,
            (ModelRejected, 400 | 405..=499) => {
                overflow::speaks_of_size(&words) || !overflow::names_another_cause(&words)
            }
            (ModelAuthentication, 403) | (ModelUnavailable, _) => overflow::speaks_of_size(&words),
            _ => false,
        };
        let teaches = code == ModelRejected && matches!(status, 400 | 404 | 422 | 501) && !says(BAD_SEAL);
        let lessons = if teaches { Lessons::in_error(&words) } else { Lessons::default() };
        let failure = Self::new(code, cause, cure).quoting(quote);
        Self { transient, is_busy, retry_after, blames, lessons, may_be_length, tool, ..failure }
    }

    /// Only the error's code decides, since its explanation may quote anything from the conversation.
    fn blocked(cause: &str, error: &Value) -> Option<Self> {
        let candidates = [error, &error["error"], &error[0]["error"]];
        let (error, code) = candidates.into_iter().find_map(|error| {
            let code = POLICY_CODES.iter().find(|code| error["code"] == **code || error["type"] == **code)?;
            Some((error, *code))
        })?;
        let mut quote = explanation(error);
        if let Some(details) = error["misalignment"]["detailed_explanation"].as_str() {
            quote = format!("{quote} {details}");
        }
        // An image that a filter objects to would fail every later turn too, unless it is left out.
        let is_about_image = code != MISALIGNMENT && quote.to_lowercase().contains("image");
        let blames: &[Extra] = if is_about_image { &[Extra::EarlierImages, Extra::Images] } else { &[] };
        let cure =
            "The provider's policy blocked this. Review what the agent was doing before you send another message.";
        let failure = Self::new(ErrorCode::ModelRejected, format!("{cause} (`{code}`)"), cure);
        Some(Self { is_blocked: true, blames, ..failure.quoting(quote) })
    }

    /// If the endpoint refused the schema of a tool in `sent`, the cure gives the name that the session knows it by.
    pub fn naming_tool(self, sent: &Body, aliases: &Aliases) -> Self {
        let Some(mut name) = self.tool.as_ref().and_then(|tool| tool.among(sent.tool_names())) else { return self };
        aliases.resolve(&mut name);
        let cure = format!(
            "It refuses the schema of the tool `{name}`. Correct that schema, or leave the tool out with excludedTools."
        );
        Self { cure: cure.into(), ..self }
    }

    /// The cause alone, as a sentence about `subject`.
    pub fn reason(&self, subject: &str, secrets: &Secrets) -> String {
        // Shortening comes second, or it could leave half of a secret that no longer matches.
        let quote = secrets.redact(&self.quote);
        let quote: String = quote.chars().take(QUOTED_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
        match quote.trim().trim_end_matches('.') {
            "" => format!("{subject} {}.", self.cause),
            quote => format!("{subject} {}: {quote}.", self.cause),
        }
    }

    /// `may_retry` says whether the session may try again, should the provider be busy.
    pub fn report(&self, subject: &str, secrets: &Secrets, may_retry: bool) -> ModelFailure {
        let message = format!("{} {}", self.reason(subject, secrets), self.cure);
        let mut retry_in = None;
        if self.is_busy && self.transient && may_retry {
            retry_in = Some(self.retry_after.unwrap_or_default().min(LONGEST_ASKED_WAIT));
        }
        ModelFailure { code: self.code, message, status: self.status, is_busy: self.is_busy, retry_in, tries: 0 }
    }
}

/// Whether the session may make another try, after one more that follows `earlier_tries`.
pub(crate) fn leaves_a_retry(max_retries: Option<u32>, earlier_tries: Option<u32>) -> bool {
    max_retries.is_none_or(|most| earlier_tries.is_some_and(|tries| tries < most))
}

fn as_status(value: &Value) -> Option<u16> {
    let number = value.as_u64().or_else(|| value.as_str()?.parse().ok())?;
    u16::try_from(number).ok().filter(|status| (400..600).contains(status))
}

/// The words in an error, under whichever of the usual wrappers they lie.
fn explanation(error: &Value) -> String {
    let inner =
        ["error", "message", "detail"].iter().map(|key| &error[key]).chain([&error[0]]).find(|it| !it.is_null());
    match (error, inner) {
        (Value::String(text), _) => text.clone(),
        (_, Some(inner)) => explanation(inner),
        (_, None) => error.to_string(),
    }
}
