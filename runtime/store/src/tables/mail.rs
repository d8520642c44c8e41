//! Seats' mail. A message goes from `sent` to `queued` to `delivered`, or from either of the first two to `failed`.

use tenuto_protocol::{
    Address, Envelope, Error, ErrorCode, Fault, Mail, MailState, MessageId, Timestamp, json, limits,
};
use uuid::Uuid;

use super::Tables;
use super::seats::address;
use crate::failure::Attempt;
use crate::sql::Row;
use crate::{Page, Paged, Unopened};

const MAIL: &str =
    "SELECT position, id, workspace, label, envelope, sent, state, error, text AS body FROM mail WHERE tenant = ?1";

impl Tables<'_> {
    pub fn post(&self, mail: &Mail) -> Attempt<bool> {
        self.lock_seats()?;
        let to = &mail.to;
        if let Some(first) = self.mail(&mail.message_id)? {
            if (&first.to, &first.text) != (to, &mail.text) {
                let cure = "This idempotencyKey was used for other mail. Give each message its own key.";
                return Err(Error::new(ErrorCode::IdempotencyConflict, cure).into());
            }
            return Ok(true);
        }
        if !self.exists(to)? {
            return Err(Error::unknown_target(to).into());
        }
        let waiting = self.value::<u64>(
            "SELECT count(*) FROM mail WHERE tenant = ?1 AND workspace = ?2 AND label = ?3 AND state IN ('sent', 'queued')",
            &[&self.tenant, &to.workspace, &to.label],
        )?;
        if let Some(waiting) = waiting.filter(|waiting| *waiting >= limits::MAIL_WAITING as u64) {
            let cause = format!("Its mailbox is full, with {waiting} messages. Let it catch up.");
            return Err(Error::dispatch_failed(to, &cause).with("cause", "mailbox_full").into());
        }
        self.insert_mail(mail).map(|()| false)
    }

    /// Only mail that is still in `state` fails, so its sender gets one notice.
    pub fn return_mail(&self, id: &MessageId, state: &str, fault: &Fault) -> Attempt<()> {
        self.lock_seats()?;
        let failed = self.row(
            "UPDATE mail SET state = 'failed', error = ?1 WHERE tenant = ?2 AND id = ?3 AND (state = ?4) IS TRUE RETURNING id",
            &[&json::encode(fault).get(), &self.tenant, id, &state],
        )?;
        let Some(mail) = self.mail(id)?.filter(|_| failed.is_some()) else { return Ok(()) };
        self.notify_sender(mail, format!("Your message {id} was not delivered. {}", fault.message))
    }

    pub fn mail(&self, id: &MessageId) -> Attempt<Option<Mail>> {
        self.row(&format!("{MAIL} AND id = ?2"), &[&self.tenant, id])?.as_ref().map(read).transpose()
    }

    pub fn list_mail(&self, workspace: &Option<String>, label: &Option<String>, page: Page) -> Attempt<Paged<Mail>> {
        let statement = format!(
            "{MAIL} AND position < ?2 AND (?3 IS NULL OR workspace = ?3) AND (?4 IS NULL OR label = ?4) ORDER BY position DESC"
        );
        self.paged(&statement, &[&self.tenant, &page.below(), workspace, label], page, |row| Ok((read(row)?, 0)))
    }

    pub fn unopened(&self) -> Attempt<Vec<Unopened>> {
        let rows = self.sql.query(
            "SELECT workspace, label, count(*) FROM mail WHERE tenant = ?1 AND state = 'sent' GROUP BY workspace, label",
            &[&self.tenant],
        )?;
        let read = |row: &Row| {
            let seat = address(row, 0)?;
            Ok(Unopened { session: self.occupant(&seat)?.map(|(_, id)| id), seat, count: row.get(2)? })
        };
        rows.iter().map(read).collect()
    }

    pub fn unopened_at(&self, seat: &Address) -> Attempt<Vec<Mail>> {
        let statement = format!("{MAIL} AND workspace = ?2 AND label = ?3 AND state = 'sent' ORDER BY position + 0");
        self.sql.query(&statement, &[&self.tenant, &seat.workspace, &seat.label])?.iter().map(read).collect()
    }

    /// Fences out a second delivery, and one of mail that has been returned.
    pub(super) fn mail_queued(&self, key: i64, id: &MessageId) -> Attempt<()> {
        self.lock_seats()?;
        let taken = self.row(
            "UPDATE mail SET state = 'queued', session = ?1 WHERE tenant = ?2 AND id = ?3 AND (state = 'sent') IS TRUE RETURNING id",
            &[&key, &self.tenant, id],
        )?;
        let too_late = || Error::new(ErrorCode::SessionBusy, format!("Another runtime has dealt with the mail {id}."));
        taken.map(drop).ok_or_else(|| too_late().into())
    }

    pub(super) fn mail_delivered(&self, id: &MessageId) -> Attempt<()> {
        self.lock_seats()?;
        self.sql.execute("UPDATE mail SET state = 'delivered' WHERE tenant = ?1 AND id = ?2", &[&self.tenant, id])
    }

    /// Does nothing for a message that is not mail.
    pub(super) fn mail_discarded(&self, id: &MessageId, cause: &str) -> Attempt<()> {
        let Some(mail) = self.mail(id)? else { return Ok(()) };
        self.return_mail(id, "queued", &Error::dispatch_failed(&mail.to, cause).into())
    }

    /// The message's run has failed with `fault`, or else was aborted. Does nothing for one that is not mail.
    pub(super) fn mail_unanswered(&self, id: &MessageId, fault: Option<&Fault>) -> Attempt<()> {
        let Some(mail) = self.mail(id)? else { return Ok(()) };
        self.lock_seats()?;
        let end = fault.map_or("was aborted.".into(), |fault| format!("failed. {}", fault.message));
        let text = format!("Your message {id} was delivered to {}, but its run {end}", mail.to);
        self.notify_sender(mail, text)
    }

    /// What the session took, and what it sent in vain.
    pub(super) fn erase_mail_of(&self, key: i64) -> Attempt<()> {
        for id in self.values("SELECT id FROM mail WHERE session = ?1 AND state = 'queued'", &[&key])? {
            self.mail_discarded(&id, "Its session was deleted.")?;
        }
        self.sql.execute("DELETE FROM mail WHERE session = ?1", &[&key])?;
        self.sql.execute("DELETE FROM mail WHERE sender = ?1 AND state = 'failed'", &[&key])?;
        // A later session may get the same key.
        self.sql.execute("UPDATE mail SET sender = NULL WHERE sender = ?1", &[&key])
    }

    /// A notice has no sender, and so leads to no other.
    fn notify_sender(&self, Mail { message_id, envelope, .. }: Mail, text: String) -> Attempt<()> {
        let Envelope { from: Some(sender), hops, .. } = envelope else { return Ok(()) };
        if !self.exists(&sender)? {
            return Ok(());
        }
        self.insert_mail(&Mail {
            message_id: Uuid::new_v4().into(),
            to: sender,
            envelope: Envelope { hops, notice_of: Some(message_id), ..Envelope::default() },
            text,
            sent_at: Timestamp::now(),
            state: MailState::Sent,
            error: None,
        })
    }

    /// A lead's seat is there even when it is empty.
    fn exists(&self, seat: &Address) -> Attempt<bool> {
        Ok(seat.is_lead() || self.occupant(seat)?.is_some())
    }

    fn insert_mail(&self, Mail { message_id, to, envelope, text, sent_at, .. }: &Mail) -> Attempt<()> {
        let sender = envelope.from.as_ref().map(|seat| self.occupant(seat)).transpose()?.flatten().map(|(key, _)| key);
        self.sql.execute(
            "INSERT INTO mail (tenant, id, workspace, label, sender, envelope, text, sent) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            &[&self.tenant, message_id, &to.workspace, &to.label, &sender, &json::encode(envelope).get(), text, sent_at],
        )
    }
}

fn read(row: &Row) -> Attempt<Mail> {
    Ok(Mail {
        message_id: row.get(1)?,
        to: address(row, 2)?,
        envelope: row.json(4)?,
        sent_at: row.get(5)?,
        state: row.word(6)?,
        error: row.json(7)?,
        text: row.get(8)?,
    })
}
