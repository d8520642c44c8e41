use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use tenuto_protocol::{Error, Headers, Result};

/// Refuses headers that could not be sent as they are, or that would change where and how a request travels.
pub fn check_headers(headers: &Headers) -> Result<()> {
    parse(headers).map(drop)
}

const RESERVED: [&str; 8] =
    ["accept-encoding", "connection", "content-length", "expect", "host", "te", "transfer-encoding", "upgrade"];
const MOST_HEADERS: usize = 100;
const MOST_BYTES: usize = 64 * 1024;

pub(super) fn parse(headers: &Headers) -> Result<HeaderMap> {
    let bytes: usize = headers.iter().map(|(name, value)| name.len() + value.expose().len()).sum();
    if headers.len() > MOST_HEADERS || bytes > MOST_BYTES {
        return Err(Error::invalid_params(format!("Give at most {MOST_HEADERS} headers, of 64 KiB in all.")));
    }
    let parse_one = |name: &str, value: &str| {
        // A bad name is not quoted: it is often a whole header line, credential and all.
        let name = HeaderName::try_from(name)
            .map_err(|_| "A header's name is not valid. Use letters, digits and hyphens, with no colon.".to_owned())?;
        if RESERVED.contains(&name.as_str()) {
            return Err(format!("Tenuto manages the header `{name}` itself. Leave it out."));
        }
        let value = sensitive(value.trim())
            .ok_or_else(|| format!("The header `{name}` has a line break or a control character in it. Remove it."))?;
        Ok((name, value))
    };
    headers.iter().map(|(name, value)| parse_one(name, value.expose()).map_err(Error::invalid_params)).collect()
}

pub(super) fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The value with which `header` carries `key`, if that is fit to be sent.
pub(super) fn credential(header: &HeaderName, key: &str) -> Option<HeaderValue> {
    if key.is_empty() || !key.is_ascii() {
        return None;
    }
    let scheme = if header == AUTHORIZATION { "Bearer " } else { "" };
    sensitive(&format!("{scheme}{key}"))
}

pub(super) fn user_agent(product: Option<&str>, client_name: Option<&str>) -> HeaderValue {
    const TENUTO: &str = concat!("tenuto/", env!("CARGO_PKG_VERSION"));
    let printable = |text: &str| -> String {
        text.chars().take(256).map(|c| if c.is_ascii_graphic() || c == ' ' { c } else { '_' }).collect()
    };
    let product = product.map(|product| format!(" ({})", printable(product))).unwrap_or_default();
    let agent = format!("{TENUTO}{product} {}", printable(client_name.unwrap_or_default()));
    HeaderValue::from_str(agent.trim_end()).unwrap_or(HeaderValue::from_static(TENUTO))
}
