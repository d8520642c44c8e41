//! Who sits where.

use async_trait::async_trait;
use rusqlite::{OptionalExtension, Row};
use tenuto_protocol::{Address, Error, ErrorCode, Fault, Mail, MessageId, Result, Seated, SessionId, Timestamp};

use super::SqliteStore;
use super::failure::Attempt;
use super::open::Database;
use crate::{Occupant, Page, Paged, SeatStore, Unopened};

#[async_trait]
impl SeatStore for SqliteStore {
    async fn occupants(&self) -> Result<Vec<Occupant>> {
        self.query(Database::occupants).await
    }

    async fn last_seat(&self, id: &SessionId) -> Result<Option<Address>> {
        let id = id.clone();
        self.query(move |database| database.last_seat(&id)).await
    }

    async fn post(&self, mail: Mail) -> Result<bool> {
        self.write(move |database| database.post(&mail)).await
    }

    async fn mail(&self, id: &MessageId) -> Result<Option<Mail>> {
        let id = id.clone();
        self.query(move |database| database.mail(&id)).await
    }

    async fn list_mail(&self, workspace: Option<String>, label: Option<String>, page: Page) -> Result<Paged<Mail>> {
        self.query(move |database| database.list_mail(workspace, label, page)).await
    }

    async fn unopened(&self) -> Result<Vec<Unopened>> {
        self.find_if_present(Database::unopened).await
    }

    async fn unopened_at(&self, seat: &Address) -> Result<Vec<Mail>> {
        let seat = seat.clone();
        self.query(move |database| database.unopened_at(&seat)).await
    }

    async fn return_mail(&self, ids: Vec<MessageId>, fault: Fault) -> Result<()> {
        self.write(move |database| ids.iter().try_for_each(|id| database.return_mail(id, "sent", &fault))).await
    }

    async fn announce_server(&self) -> Result<()> {
        self.write(|database| Ok(database.opened.presence.mark_as_server()?)).await
    }

    async fn has_server(&self) -> Result<bool> {
        self.query(|database| Ok(database.opened.presence.has_server()?)).await
    }
}

impl Database {
    pub fn seat(&self, key: i64, Seated { seat, charter, max_workers }: &Seated, at: Timestamp) -> Attempt<()> {
        if let Some((_, other)) = self.occupant(seat)?.filter(|(occupant, _)| *occupant != key) {
            let message = format!("The seat {seat} is taken by the session {other}. Resume that, or despawn the seat.");
            return Err(Error::new(ErrorCode::SeatTaken, message).with("sessionId", other).into());
        }
        let others = "SELECT count(*) FROM seats WHERE workspace = ? AND label != 'lead' AND is_held AND session != ?";
        let others: u32 = self.sql.prepare_cached(others)?.query_row((&seat.workspace, key), |row| row.get(0))?;
        if let Some(most) = max_workers.filter(|most| !seat.is_lead() && others >= *most) {
            let workspace = &seat.workspace;
            let message =
                format!("The workspace {workspace} may have {most} workers. Despawn one, or raise max_workers.");
            return Err(Error::new(ErrorCode::TooManyWorkers, message).into());
        }
        self.execute(
            "INSERT INTO seats (session, workspace, label, charter, seated) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (session) DO UPDATE
             SET workspace = ?2, label = ?3, charter = ?4, seated = iif(is_held, seated, ?5), is_held = 1",
            (key, &seat.workspace, &seat.label, charter, at.millis()),
        )
    }

    /// A lead's mail waits for the next lead. A worker's goes back.
    pub fn unseat(&self, key: i64) -> Attempt<()> {
        let leave = "UPDATE seats SET is_held = 0 WHERE session = ? AND is_held RETURNING workspace, label";
        let left = self.sql.prepare_cached(leave)?.query_row([key], |row| address(row, 0)).optional()?;
        let Some(seat) = left.filter(|seat| !seat.is_lead()) else { return Ok(()) };
        let fault = Error::dispatch_failed(&seat, "The worker was despawned.").into();
        self.unopened_at(&seat)?.iter().try_for_each(|mail| self.return_mail(&mail.message_id, "sent", &fault))
    }

    pub fn occupant(&self, seat: &Address) -> Attempt<Option<(i64, String)>> {
        let mut query = self.sql.prepare_cached(
            "SELECT s.key, s.id FROM seats JOIN sessions s ON s.key = session WHERE workspace = ? AND label = ? AND is_held",
        )?;
        Ok(query.query_row((&seat.workspace, &seat.label), |row| row.try_into()).optional()?)
    }

    fn occupants(&self) -> Attempt<Vec<Occupant>> {
        let mut query = self.sql.prepare_cached(
            "SELECT s.id, t.workspace, t.label, t.charter, t.seated,
                (SELECT count(*) FROM mail WHERE workspace = t.workspace AND label = t.label AND state = 'queued')
             FROM seats t CROSS JOIN sessions s ON s.key = t.session WHERE t.is_held ORDER BY t.seated, t.session",
        )?;
        let read = |row: &Row| {
            let session = SessionId::from(row.get::<_, String>(0)?);
            let metadata = self.session(&session)?.ok_or_else(|| Error::no_such_session(&session))?.metadata;
            Ok(Occupant {
                seat: address(row, 1)?,
                session,
                state: metadata.state,
                charter: row.get(3)?,
                seated_at: Timestamp::from_millis(row.get(4)?),
                active_at: metadata.modified_time,
                mail_queued: row.get(5)?,
            })
        };
        query.query_and_then([], read)?.collect()
    }

    fn last_seat(&self, id: &SessionId) -> Attempt<Option<Address>> {
        let mut query = self.sql.prepare_cached("SELECT workspace, label FROM seats WHERE session = ?")?;
        Ok(query.query_row([self.key(id)?], |row| address(row, 0)).optional()?)
    }
}

/// Reads a workspace and a label from two columns side by side.
pub(super) fn address(row: &Row, first: usize) -> rusqlite::Result<Address> {
    Ok(Address { workspace: row.get(first)?, label: row.get(first + 1)? })
}
