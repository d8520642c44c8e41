//! Seats' mail. A message goes from `sent` to `queued` to `delivered`, or from either of the first two to `failed`.

use rusqlite::{OptionalExtension, Row};
use serde::de::DeserializeOwned;
use tenuto_protocol::{
    Address, Envelope, Error, ErrorCode, Fault, Mail, MailState, MessageId, Timestamp, json, limits,
};
use uuid::Uuid;

use super::failure::{Attempt, Failure};
use super::open::Database;
use super::paging::{collect_page, last_position};
use super::seats::address;
use crate::{Page, Paged, Unopened};

const COLUMNS: &str = "position, id, workspace, label, envelope, text, sent, state, error FROM mail";

impl Database {
    pub fn post(&self, mail: &Mail) -> Attempt<bool> {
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
        let waiting = "SELECT count(*) FROM mail WHERE workspace = ? AND label = ? AND state IN ('sent', 'queued')";
        let waiting: usize =
            self.sql.prepare_cached(waiting)?.query_row((&to.workspace, &to.label), |row| row.get(0))?;
        if waiting >= limits::MAIL_WAITING {
            let cause = format!("Its mailbox is full, with {waiting} messages. Let it catch up.");
            return Err(Error::dispatch_failed(to, &cause).with("cause", "mailbox_full").into());
        }
        self.insert_mail(mail).map(|()| false)
    }

    /// Fences out a second delivery, and one of mail that has been returned.
    pub fn mail_queued(&self, key: i64, id: &MessageId) -> Attempt<()> {
        let take = "UPDATE mail SET state = 'queued', session = ? WHERE id = ? AND state = 'sent'";
        match self.sql.prepare_cached(take)?.execute((key, id.as_str()))? {
            0 => {
                Err(Error::new(ErrorCode::SessionBusy, format!("Another runtime has dealt with the mail {id}.")).into())
            }
            _ => Ok(()),
        }
    }

    pub fn mail_delivered(&self, id: &MessageId) -> Attempt<()> {
        self.execute("UPDATE mail SET state = 'delivered' WHERE id = ?", [id.as_str()])
    }

    /// Does nothing for a message that is not mail.
    pub fn mail_discarded(&self, id: &MessageId, cause: &str) -> Attempt<()> {
        let Some(mail) = self.mail(id)? else { return Ok(()) };
        self.return_mail(id, "queued", &Error::dispatch_failed(&mail.to, cause).into())
    }

    /// The message's run has failed with `fault`, or else was aborted. Does nothing for one that is not mail.
    pub fn mail_unanswered(&self, id: &MessageId, fault: Option<&Fault>) -> Attempt<()> {
        let Some(mail) = self.mail(id)? else { return Ok(()) };
        let end = fault.map_or("was aborted.".into(), |fault| format!("failed. {}", fault.message));
        let text = format!("Your message {id} was delivered to {}, but its run {end}", mail.to);
        self.notify_sender(mail, text)
    }

    /// What the session took, and what it sent in vain.
    pub fn erase_mail_of(&self, key: i64) -> Attempt<()> {
        let mut queued = self.sql.prepare_cached("SELECT id FROM mail WHERE session = ? AND state = 'queued'")?;
        for id in queued.query_map([key], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()? {
            self.mail_discarded(&id.into(), "Its session was deleted.")?;
        }
        self.execute("DELETE FROM mail WHERE session = ?", [key])?;
        self.execute("DELETE FROM mail WHERE sender = ? AND state = 'failed'", [key])?;
        // A later session may get the same key.
        self.execute("UPDATE mail SET sender = NULL WHERE sender = ?", [key])
    }

    /// Only mail that is still in `state` fails, so its sender gets one notice.
    pub fn return_mail(&self, id: &MessageId, state: &str, fault: &Fault) -> Attempt<()> {
        let fail = "UPDATE mail SET state = 'failed', error = ? WHERE id = ? AND state = ?";
        let has_failed = self.sql.prepare_cached(fail)?.execute((json::encode(fault).get(), id.as_str(), state))? > 0;
        let Some(mail) = self.mail(id)?.filter(|_| has_failed) else { return Ok(()) };
        self.notify_sender(mail, format!("Your message {id} was not delivered. {}", fault.message))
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
            envelope: Envelope { from: None, hops, notice_of: Some(message_id) },
            text,
            sent_at: Timestamp::now(),
            state: MailState::Sent,
            error: None,
        })
    }

    pub fn mail(&self, id: &MessageId) -> Attempt<Option<Mail>> {
        let mut query = self.sql.prepare_cached(&format!("SELECT {COLUMNS} WHERE id = ?"))?;
        query.query_row([id.as_str()], |row| Ok(read(row))).optional()?.transpose()
    }

    pub fn list_mail(&self, workspace: Option<String>, label: Option<String>, page: Page) -> Attempt<Paged<Mail>> {
        let mut query = self.sql.prepare_cached(&format!(
            "SELECT {COLUMNS} WHERE position < ?1 AND (?2 IS NULL OR workspace = ?2) AND (?3 IS NULL OR label = ?3)
             ORDER BY position DESC"
        ))?;
        let rows = query.query((last_position(page), workspace, label))?;
        collect_page(rows, page, |row| read(row).map(|mail| (mail.text.len(), mail)).map(|(size, mail)| (mail, size)))
    }

    pub fn unopened(&self) -> Attempt<Vec<Unopened>> {
        let mut query = self.sql.prepare_cached(
            "SELECT workspace, label, count(*) FROM mail WHERE state = 'sent' GROUP BY workspace, label",
        )?;
        let read = |row: &Row| {
            let seat = address(row, 0)?;
            Ok(Unopened { session: self.occupant(&seat)?.map(|(_, id)| id.into()), seat, count: row.get(2)? })
        };
        query.query_and_then([], read)?.collect()
    }

    pub fn unopened_at(&self, seat: &Address) -> Attempt<Vec<Mail>> {
        let mut query = self.sql.prepare_cached(&format!(
            "SELECT {COLUMNS} WHERE workspace = ? AND label = ? AND state = 'sent' ORDER BY position"
        ))?;
        query.query_and_then((&seat.workspace, &seat.label), read)?.collect()
    }

    /// A lead's seat is there even when it is empty.
    fn exists(&self, seat: &Address) -> Attempt<bool> {
        Ok(seat.is_lead() || self.occupant(seat)?.is_some())
    }

    fn insert_mail(&self, Mail { message_id, to, envelope, text, sent_at, .. }: &Mail) -> Attempt<()> {
        let sender = envelope.from.as_ref().map(|seat| self.occupant(seat)).transpose()?.flatten().map(|(key, _)| key);
        let envelope = json::encode(envelope);
        self.execute(
            "INSERT INTO mail (id, workspace, label, sender, envelope, text, sent) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (message_id.as_str(), &to.workspace, &to.label, sender, envelope.get(), text, sent_at.millis()),
        )
    }
}

fn read(row: &Row) -> Attempt<Mail> {
    Ok(Mail {
        message_id: row.get::<_, String>(1)?.into(),
        to: address(row, 2)?,
        envelope: decode(&row.get::<_, String>(4)?)?,
        text: row.get(5)?,
        sent_at: Timestamp::from_millis(row.get(6)?),
        state: decode(&format!("\"{}\"", row.get::<_, String>(7)?))?,
        error: row.get::<_, Option<String>>(8)?.as_deref().map(decode).transpose()?,
    })
}

fn decode<T: DeserializeOwned>(json: &str) -> Attempt<T> {
    serde_json::from_str(json).map_err(|cause| Failure::Damaged(format!("a row of mail is unreadable ({cause})")))
}
