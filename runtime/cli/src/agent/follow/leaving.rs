//! Leaving a run that has not ended.

use tenuto_protocol::methods::{Abort, RemoveLastQueued, Suspend};
use tenuto_protocol::{MessageId, Outcome, Result, SessionRef};
use tokio::time::timeout;

use super::{Follower, LAST_OUTPUT};
use crate::standing::{self, Standing};
use crate::terminal::{Style, notes};

impl Follower<'_> {
    /// Stops this command's own run, and leaves the runs and messages of others as they are.
    pub(super) async fn stop(&mut self) -> Result<()> {
        if !self.target.may_stop {
            return Ok(());
        }
        let session = SessionRef { session_id: self.target.session.clone() };
        let status = standing::status(&self.client, &session.session_id).await?;
        let is_ours = |id: &MessageId| *id == self.target.first || *id == self.target.last;
        let outcome = match (status.message_id.as_ref().is_some_and(is_ours), status.queued.last()) {
            (true, None) => self.client.call::<Abort>(&session).await.map(|_| Some(Outcome::Aborted))?,
            (true, Some(_)) => self.client.call::<Suspend>(&session).await.map(|()| Some(Outcome::Suspended))?,
            (false, _) if !status.queued.contains(&self.target.last) => None,
            // Only a client of the session's own runtime can take a message back.
            (false, Some(last)) if is_ours(last) && self.client.session(&session.session_id).is_ok() => {
                self.client.call::<RemoveLastQueued>(&session).await.map(|_| Some(Outcome::Discarded))?
            }
            (false, _) => return Ok(()),
        };
        let read_to_end = async {
            while !self.has_ended() {
                let event = self.target.events.next_json().await?;
                self.take(event).await?;
            }
            Ok(())
        };
        let read: Result<()> = timeout(LAST_OUTPUT, read_to_end).await.unwrap_or(Ok(()));
        if let Some(outcome) = outcome.filter(|_| !self.has_ended()) {
            self.narrator.report.end(outcome, None);
        }
        read
    }

    pub(super) async fn say_how_to_go_on(&self) -> Result<()> {
        let (id, standing) = (&self.target.session, Standing::read(&self.client, &self.target.session).await?);
        if standing.status.queued.contains(&self.target.last) {
            notes::say(Style::Yellow, "The message is stored, and stays in the session's queue.");
        }
        let advice = Some(standing.advice(&self.client).await?).filter(|advice| !advice.is_empty());
        let follow = || format!("To follow the run again:\n  {}", standing.resume_command());
        notes::say(Style::Yellow, &format!("The run is not finished, and the session {id} keeps it."));
        notes::say(Style::Plain, &advice.unwrap_or_else(follow));
        Ok(())
    }
}
