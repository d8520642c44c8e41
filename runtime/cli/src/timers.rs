//! `tenuto timers`.

use tenuto_client::Client;
use tenuto_protocol::methods::{AddTimer, ListTimers, StopTimer};
use tenuto_protocol::{AddTimerParams, Error, NewTimer, Result, SessionId, SessionRef, Timer, TimerRef};

use crate::flags::TimersCommand;
use crate::lookup;
use crate::terminal::{escape, print, print_list, table};

const PROMPT_LENGTH: usize = 60;

pub async fn run(client: &Client, command: TimersCommand) -> Result<()> {
    match command {
        TimersCommand::List { session, json } => list(client, lookup::session(client, &session).await?, json).await,
        TimersCommand::Add { session, prompt, when, timezone, key, cancel_on_message } => {
            let timer = NewTimer {
                prompt,
                at: when.at,
                after_ms: when.after,
                cron: when.cron,
                timezone,
                key,
                cancel_on_message: Some(cancel_on_message),
            };
            let params = AddTimerParams { session_id: lookup::session(client, &session).await?, timer };
            print(format!("Added timer {}\n", client.call::<AddTimer>(&params).await?.id))
        }
        TimersCommand::Stop { session, timer } => stop(client, lookup::session(client, &session).await?, timer).await,
    }
}

pub fn as_table(timers: &[Timer]) -> String {
    let row = |timer: &Timer| {
        let repeats = match &timer.cron {
            Some(cron) => escape::brief(&format!("{cron} {}", timer.tz.as_deref().unwrap_or("UTC")), PROMPT_LENGTH),
            None => "no".into(),
        };
        [timer.id.to_string(), timer.next_run_at.to_string(), repeats, escape::brief(&timer.prompt, PROMPT_LENGTH)]
    };
    table(["TIMER", "DUE", "REPEATS", "PROMPT"], timers.iter().map(row))
}

async fn list(client: &Client, session_id: SessionId, as_json: bool) -> Result<()> {
    let timers = client.call::<ListTimers>(&SessionRef { session_id }).await?.entries;
    print_list(&timers, as_json, "The session has no timer.", as_table)
}

async fn stop(client: &Client, session_id: SessionId, id: u64) -> Result<()> {
    match client.call::<StopTimer>(&TimerRef { session_id, id }).await?.entry {
        Some(_) => print(format!("Removed timer {id}\n")),
        None => Err(Error::invalid_params(format!("The session has no timer {id}. See `tenuto timers list`."))),
    }
}
