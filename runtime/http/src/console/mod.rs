//! The console's files, which are part of the executable, and the two routes that only its page uses. The files hold
//! no data, so they need no token.

mod markdown;
mod render;
mod socket;

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};

use crate::gate::Gate;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        (concat!("/console/", $name), $kind, include_str!(concat!("../../console/", $name)))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("../../console/index.html")),
    asset!("icon.svg", "image/svg+xml"),
    asset!("cards.css", CSS),
    asset!("panes.css", CSS),
    asset!("theme.css", CSS),
    asset!("transcript.css", CSS),
    asset!("api.js", SCRIPT),
    asset!("argument-editor.js", SCRIPT),
    asset!("background.js", SCRIPT),
    asset!("blocks.js", SCRIPT),
    asset!("call.js", SCRIPT),
    asset!("card-list.js", SCRIPT),
    asset!("card.js", SCRIPT),
    asset!("composer.js", SCRIPT),
    asset!("controls.js", SCRIPT),
    asset!("dialog.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("exact.js", SCRIPT),
    asset!("fields.js", SCRIPT),
    asset!("format.js", SCRIPT),
    asset!("grant.js", SCRIPT),
    asset!("inbox.js", SCRIPT),
    asset!("kept.js", SCRIPT),
    asset!("liveness.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("markdown.js", SCRIPT),
    asset!("new-thread.js", SCRIPT),
    asset!("plan.js", SCRIPT),
    asset!("prompt.js", SCRIPT),
    asset!("render.js", SCRIPT),
    asset!("reply.js", SCRIPT),
    asset!("rewind-preview.js", SCRIPT),
    asset!("rewind.js", SCRIPT),
    asset!("run.js", SCRIPT),
    asset!("scroller.js", SCRIPT),
    asset!("seats.js", SCRIPT),
    asset!("standing.js", SCRIPT),
    asset!("streams.js", SCRIPT),
    asset!("subject.js", SCRIPT),
    asset!("tab-title.js", SCRIPT),
    asset!("thread-actions.js", SCRIPT),
    asset!("thread-list.js", SCRIPT),
    asset!("thread-log.js", SCRIPT),
    asset!("thread-view.js", SCRIPT),
    asset!("token.js", SCRIPT),
    asset!("transcript.js", SCRIPT),
    asset!("typed.js", SCRIPT),
    asset!("verdict.js", SCRIPT),
];

pub fn routes() -> Router<Arc<Gate>> {
    let helpers =
        Router::new().route("/console/render", post(render::serve)).route("/console/socket", get(socket::serve));
    FILES.iter().fold(helpers, |router, &(path, kind, text)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, kind)], text)))
    })
}
