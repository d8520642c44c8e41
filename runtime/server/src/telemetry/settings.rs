//! OpenTelemetry's standard environment variables.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use tenuto_protocol::RUNTIME_VERSION;
use uuid::Uuid;

use crate::environment::variable;

/// In each pair, the variable for traces comes before the one that it overrides.
const ENDPOINTS: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"];
const HEADERS: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS"];
const PROTOCOLS: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"];
/// The stock SDKs set these two, from their option `telemetry`.
const FILE: &str = "COPILOT_OTEL_FILE_EXPORTER_PATH";
const EXPORTER_TYPE: &str = "COPILOT_OTEL_EXPORTER_TYPE";

const DELAY_MS: u32 = 1_000;

pub(super) enum Destination {
    Collector(Collector),
    File(PathBuf),
}

pub(super) struct Collector {
    pub url: Url,
    pub headers: HeaderMap,
    pub wants_protobuf: bool,
}

pub(super) struct Settings {
    pub destination: Destination,
    pub resource: Vec<(String, String)>,
    /// How long a span waits for others to share its request.
    pub delay: Duration,
    pub captures_content: bool,
}

/// The variables that no tool may see. A URL may hold a password, or a key in its query.
pub(crate) fn secret_variables<'a>(variable: &dyn Fn(&str) -> Option<String>) -> Vec<&'a str> {
    let holds_secret = |name: &&str| variable(name).is_some_and(|url| url.contains(['@', '?']));
    ENDPOINTS.into_iter().filter(holds_secret).chain(HEADERS).collect()
}

impl Settings {
    /// `None` if traces are off. A complaint names a variable, and never quotes it.
    pub fn read() -> Result<Option<Self>, String> {
        if is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
            return Ok(None);
        }
        let Some(destination) = destination()? else { return Ok(None) };
        let delay = variable("OTEL_BSP_SCHEDULE_DELAY").and_then(|millis| millis.parse().ok()).unwrap_or(DELAY_MS);
        Ok(Some(Self {
            destination,
            resource: resource()?,
            delay: Duration::from_millis(delay.into()),
            captures_content: is("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true"),
        }))
    }
}

fn destination() -> Result<Option<Destination>, String> {
    if let Some(path) = variable(FILE)
        && !is(EXPORTER_TYPE, "otlp-http")
    {
        return Ok(Some(Destination::File(path.into())));
    }
    if is(EXPORTER_TYPE, "file") {
        return Err(format!("{EXPORTER_TYPE} asks for a file. Name it in {FILE}"));
    }
    let Some((name, url)) = first_set(ENDPOINTS) else { return Ok(None) };
    let mut url = Url::parse(&url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| format!("{name} is not an HTTP URL. Give one like http://localhost:4318"))?;
    if name == ENDPOINTS[1] {
        url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
    }
    let wants_protobuf = match first_set(PROTOCOLS) {
        Some((name, protocol)) if protocol.eq_ignore_ascii_case("grpc") => {
            return Err(format!("{name} asks for gRPC. Set it to http/protobuf, and use the collector's HTTP port"));
        }
        Some((_, protocol)) => protocol.eq_ignore_ascii_case("http/protobuf"),
        None => false,
    };
    let mut headers = headers()?;
    let content_type = if wants_protobuf { "application/x-protobuf" } else { "application/json" };
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    Ok(Some(Destination::Collector(Collector { url, headers, wants_protobuf })))
}

fn headers() -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    if let Some((variable, list)) = first_set(HEADERS) {
        let unfit = || format!("{variable} holds what cannot be a header. Check its names and values");
        for (name, value) in pairs(variable, &list)? {
            let mut value = HeaderValue::try_from(value).map_err(|_| unfit())?;
            value.set_sensitive(true);
            headers.try_insert(HeaderName::try_from(name).map_err(|_| unfit())?, value).map_err(|_| unfit())?;
        }
    }
    Ok(headers)
}

fn resource() -> Result<Vec<(String, String)>, String> {
    const GIVEN: &str = "OTEL_RESOURCE_ATTRIBUTES";
    let defaults = [
        ("service.name", "tenuto".into()),
        ("service.version", RUNTIME_VERSION.into()),
        ("service.instance.id", Uuid::new_v4().to_string()),
    ];
    let mut resource = std::collections::BTreeMap::from(defaults.map(|(key, value)| (key.to_owned(), value)));
    resource.extend(pairs(GIVEN, &variable(GIVEN).unwrap_or_default())?);
    resource.extend(variable("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name)));
    Ok(resource.into_iter().collect())
}

fn pairs(variable: &str, list: &str) -> Result<Vec<(String, String)>, String> {
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pair = |item: &str| item.split_once('=').map(|(key, value)| (decode(key), decode(value)));
    let pairs = list.split(',').filter(|item| !item.trim().is_empty()).map(pair).collect::<Option<_>>();
    pairs.ok_or_else(|| format!("{variable} has an item without `=`. Write it as key=value,key=value"))
}

fn first_set(names: [&'static str; 2]) -> Option<(&'static str, String)> {
    names.into_iter().find_map(|name| Some((name, variable(name)?)))
}

fn is(name: &str, word: &str) -> bool {
    variable(name).is_some_and(|value| value.eq_ignore_ascii_case(word))
}
