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
            return Err(Error::dispatch_failed(to, &cause).into());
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

    pub fn erase_mail_of(&self, key: i64) -> Attempt<()> {
        let mut queued = self.sql.prepare_cached("SELECT id FROM mail WHERE session = ? AND state = 'queued'")?;
        for id in queued.query_map([key], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()? {
            self.mail_discarded(&id.into(), "Its session was deleted.")?;
        }
        self.execute("DELETE FROM mail WHERE session = ?", [key])
    }

    /// Only mail that is still in `state` fails, so its sender gets one notice. A notice has no sender, and gets none.
    pub fn return_mail(&self, id: &MessageId, state: &str, fault: &Fault) -> Attempt<()> {
        let fail = "UPDATE mail SET state = 'failed', error = ? WHERE id = ? AND state = ?";
        let has_failed = self.sql.prepare_cached(fail)?.execute((json::encode(fault).get(), id.as_str(), state))? > 0;
        let Some(Envelope { from: Some(sender), hops, .. }) = self.mail(id)?.map(|it| it.envelope) else {
            return Ok(());
        };
        if !has_failed || !self.exists(&sender)? {
            return Ok(());
        }
        self.insert_mail(&Mail {
            message_id: Uuid::new_v4().into(),
            to: sender,
            envelope: Envelope { from: None, hops, notice_of: Some(id.clone()) },
            text: format!("Your message {id} was not delivered. {}", fault.message),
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
        self.execute(
            "INSERT INTO mail (id, workspace, label, envelope, text, sent) VALUES (?, ?, ?, ?, ?, ?)",
            (message_id.as_str(), &to.workspace, &to.label, json::encode(envelope).get(), text, sent_at.millis()),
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
