//! `origins`: the sites whose pages may call the HTTP routes.

use tenuto_protocol::Result;

use super::document::Document;

/// Gives each as a browser writes it in the header `Origin`.
pub(super) fn read(document: &Document) -> Result<Vec<String>> {
    let complaint = "`origins` takes sites such as \"https://app.example.com\" or \"http://localhost:5173\": a scheme, \
                     a host and perhaps a port, with no path or wildcard.";
    document
        .texts("origins")
        .map(|text| normalise(text).ok_or_else(|| document.refuse(&["origins"], complaint)))
        .collect()
}

fn normalise(text: &str) -> Option<String> {
    let url = reqwest::Url::parse(text).ok()?;
    let origin = url.origin().ascii_serialization();
    let is_bare = url.as_str().strip_suffix('/') == Some(&origin);
    if is_bare && !origin.contains('*') { Some(origin) } else { None }
}
