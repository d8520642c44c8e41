//! The end of the conversation so far, for a person who comes back to it.

use tenuto_client::Client;
use tenuto_protocol::methods::GetTranscript;
use tenuto_protocol::{Result, Role, SessionId, SessionRef, TranscriptMessage};

use super::say_prompt;
use crate::agent::output::Output;
use crate::terminal::{Style, notes};

const EXCHANGES: usize = 3;
const MOST_LINES: usize = 30;

/// An exchange is a message and the last reply to it. That of an open run is left out, since the run is shown next.
pub async fn show(client: &Client, id: &SessionId, output: &mut Output) -> Result<()> {
    let messages = client.call::<GetTranscript>(&SessionRef { session_id: id.clone() }).await?.messages;
    let exchanges: Vec<&[TranscriptMessage]> = messages.chunk_by(|_, next| next.role == Role::Assistant).collect();
    let (earlier, recent) = exchanges.split_at(exchanges.len().saturating_sub(EXCHANGES));
    if !earlier.is_empty() {
        notes::say(Style::Dim, &format!("Earlier messages: {}. `tenuto sessions show` has them.", earlier.len()));
    }
    for (message, replies) in recent.iter().filter_map(|exchange| exchange.split_first()) {
        say_prompt(&message.text);
        let reply = replies.iter().rfind(|reply| !reply.text.is_empty());
        if let Some(reply) = reply.filter(|_| message.outcome.is_some()) {
            output.message(&reply.text.split_inclusive('\n').take(MOST_LINES).collect::<String>()).await;
            if reply.text.lines().count() > MOST_LINES {
                notes::say(Style::Dim, "...");
            }
        }
    }
    Ok(())
}
