//! How long a provider asks to be left alone, in a header or in the words of its error.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

/// A wait follows each of these. The first is the field of Google's `RetryInfo`.
const LEAD_INS: [&str; 5] = [r#""retrydelay":""#, "try again in ", "try again after ", "retry in ", "retry after "];

/// Reads milliseconds, seconds or a date.
pub(crate) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name| header(name)?.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let millis = number("retry-after-ms").or_else(|| number("x-ms-retry-after-ms"));
    if let Some(seconds) = millis.map(|ms| ms / 1000.0).or_else(|| number("retry-after")) {
        return Some(from_seconds(seconds));
    }
    let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

/// `error` is compact JSON in lower case.
pub(crate) fn in_error(error: &str) -> Option<Duration> {
    LEAD_INS.iter().find_map(|lead_in| leading_duration(error.split_once(lead_in)?.1))
}

/// Reads the likes of `11.054s`, `6m30s` and `7 seconds`.
fn leading_duration(mut text: &str) -> Option<Duration> {
    let mut total = None;
    loop {
        let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let Ok(number) = text[..text.len() - after_number.len()].parse::<f64>() else { break };
        let unit = after_number.trim_start();
        let after_unit = unit.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let seconds_in_unit = match &unit[..unit.len() - after_unit.len()] {
            "ms" | "millisecond" | "milliseconds" => 0.001,
            "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3_600.0,
            _ => break,
        };
        total = Some(total.unwrap_or(0.0) + number * seconds_in_unit);
        text = after_unit.trim_start();
    }
    total.map(from_seconds)
}

fn from_seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}
