//! The console's files, which are part of the executable. They hold no data, so they need no token.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        (concat!("/console/", $name), $kind, include_str!(concat!("../console/", $name)))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("../console/index.html")),
    asset!("icon.svg", "image/svg+xml"),
    asset!("panes.css", CSS),
    asset!("theme.css", CSS),
    asset!("api.js", SCRIPT),
    asset!("card.js", SCRIPT),
    asset!("change.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("exact.js", SCRIPT),
    asset!("fields.js", SCRIPT),
    asset!("inbox.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("new-thread.js", SCRIPT),
    asset!("reply.js", SCRIPT),
    asset!("seats.js", SCRIPT),
    asset!("thread-list.js", SCRIPT),
    asset!("thread-view.js", SCRIPT),
    asset!("transcript.js", SCRIPT),
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, kind, text)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, kind)], text)))
    })
}
