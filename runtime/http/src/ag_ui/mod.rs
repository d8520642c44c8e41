//! `POST /v1/ag-ui`: a thread behind the AG-UI protocol, version 1.0.
//!
//! Each request is one AG-UI run. It hands the thread whatever is new in it ([`opening`]), and then streams the thread's
//! events until the thread has ended its work or needs the client ([`following`]). Nothing is kept between requests.

mod conversation;
mod event;
mod following;
mod input;
mod interrupts;
mod message;
mod opening;
mod translator;

use async_stream::stream;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::stream;
use tenuto_protocol::methods::{Method, SendMessage};
use tenuto_protocol::{Error, ErrorCode, Result, limits};

use self::event::{AgUiEvent, Frames};
use self::input::RunInput;
use self::opening::Opening;
use crate::gate::Gate;
use crate::{reply, streams};

pub const PATH: &str = "/v1/ag-ui";

/// Reading a longer body on the sessions' thread would hold them up.
const LONG_BODY_BYTES: usize = 256 * 1024;

pub async fn serve(gate: &Gate, request: Request) -> Result<Response> {
    let visitor = gate.admit(request.headers())?;
    visitor.count_requests_by_hand();
    visitor.check(SendMessage::NAME)?;
    let (head, body) = request.into_parts();
    let body = crate::input::read_json_bytes(&head.headers, body, limits::AG_UI_BODY_BYTES).await?;
    let input = if body.len() < LONG_BODY_BYTES {
        RunInput::parse(&body)?
    } else {
        tokio::task::spawn_blocking(move || RunInput::parse(&body)).await.map_err(|_| bug())??
    };
    // A client that hangs up never leaves its input half taken.
    tokio::spawn(start_run(Opening::new(visitor, input, &head.headers))).await.map_err(|_| bug())?
}

async fn start_run(mut opening: Opening) -> Result<Response> {
    let mut frames = Frames::default();
    let (thread_id, run_id) = opening.ids();
    frames.push(&AgUiEvent::RunStarted { thread_id, run_id, protocol_version: "1.0" });
    match opening.hand_over().await {
        Ok(start) => {
            let mut follower = opening.into_follower(start, frames);
            Ok(streams::send(stream! {
                yield Ok(follower.take_frames());
                while let Some(frames) = follower.next().await {
                    yield Ok(frames);
                }
            }))
        }
        Err(refusal) if is_about_the_run(&refusal) => {
            opening.take_back_refused_messages(&mut frames);
            frames.push(&AgUiEvent::error(refusal.into(), &[]));
            Ok(streams::send(stream::iter([Ok(frames.take())])))
        }
        Err(refusal) => Err(refusal),
    }
}

/// The other refusals are about the token, a quota or the server, and keep the status that they have on every route.
fn is_about_the_run(refusal: &Error) -> bool {
    matches!(reply::status(refusal.code), StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::CONFLICT)
}

fn bug() -> Error {
    Error::new(ErrorCode::Internal, "The request hit a bug. Report it, with the log.")
}
