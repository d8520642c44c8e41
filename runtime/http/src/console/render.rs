//! Reading Markdown and comparing texts for the page, which has no library of its own.
//!
//! The page gets data and never HTML, so that a model's text can only ever become text nodes.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::TextDiff;
use tenuto_protocol::{Error, ErrorCode, Result, json};
use tokio::sync::Semaphore;

use super::markdown::{self, Piece};
use crate::gate::Gate;
use crate::{input, reply};

/// After this a diff is still right, though maybe not the shortest.
const DIFF_TIME: Duration = Duration::from_millis(100);
const JOBS_AT_ONCE: usize = 100;

/// Pages share a few threads, so that they cannot take the ones that tools and the store need.
static THREADS: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Job {
    Markdown { markdown: String },
    Diff { before: String, after: String },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Done {
    Markdown(Vec<Piece>),
    Diff(String),
}

pub async fn serve(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    render(&gate, request).await.unwrap_or_else(reply::refusal)
}

async fn render(gate: &Gate, request: Request) -> Result<Response> {
    gate.admit(request.headers())?;
    let (head, body) = request.into_parts();
    let body = Value::Object(input::read_body(&head.headers, body).await?);
    let Jobs { jobs } =
        serde_json::from_value(body).map_err(|_| Error::invalid_params("The jobs are unreadable. Reload the page."))?;
    if jobs.len() > JOBS_AT_ONCE {
        return Err(Error::invalid_params(format!("A request takes {JOBS_AT_ONCE} jobs. Send fewer.")));
    }
    let turn = THREADS.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        json::encode(&jobs.into_iter().map(run).collect::<Vec<_>>())
    });
    done.await.map(reply::json).map_err(|_| Error::new(ErrorCode::Internal, "The text hit a bug. Report this."))
}

fn run(job: Job) -> Done {
    match job {
        Job::Markdown { markdown } => Done::Markdown(markdown::read(&markdown)),
        Job::Diff { before, after } => {
            let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
            Done::Diff(lines.unified_diff().missing_newline_hint(false).to_string())
        }
    }
}
