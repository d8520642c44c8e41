//! Who sits where.

use tenuto_protocol::{Address, Error, ErrorCode, Seated, SessionId, Timestamp};

use super::Tables;
use crate::failure::Attempt;
use crate::sql::Row;
use crate::{Occupant, StoreError};

impl Tables<'_> {
    pub fn occupants(&self) -> Attempt<Vec<Occupant>> {
        let rows = self.sql.query(
            "SELECT (SELECT id FROM sessions WHERE key = t.session), workspace, label, charter, seated,
                (SELECT count(*) FROM mail
                 WHERE tenant = ?1 AND workspace = t.workspace AND label = t.label AND state = 'queued')
             FROM seats t WHERE tenant = ?1 AND is_held = 1 ORDER BY seated, session",
            &[&self.tenant],
        )?;
        let read = |row: &Row| {
            let session: SessionId = row.get(0)?;
            let metadata = self.session(&session)?.ok_or_else(|| StoreError::NotFound(session.clone()))?.metadata;
            Ok(Occupant {
                seat: address(row, 1)?,
                session,
                state: metadata.state,
                charter: row.get(3)?,
                seated_at: row.get(4)?,
                active_at: metadata.modified_time,
                mail_queued: row.get(5)?,
            })
        };
        rows.iter().map(read).collect()
    }

    pub fn last_seat(&self, id: &SessionId) -> Attempt<Option<Address>> {
        let row = self.row("SELECT workspace, label FROM seats WHERE session = ?1", &[&self.existing(id)?.key])?;
        row.map(|row| address(&row, 0)).transpose()
    }

    pub(super) fn seat(&self, key: i64, Seated { seat, charter, max_workers }: &Seated, at: Timestamp) -> Attempt<()> {
        self.lock_seats()?;
        if let Some((_, other)) = self.occupant(seat)?.filter(|(occupant, _)| *occupant != key) {
            let message = format!("The seat {seat} is taken by the session {other}. Resume that, or despawn the seat.");
            return Err(Error::new(ErrorCode::SeatTaken, message).with("sessionId", other).into());
        }
        let others = self.value::<u64>(
            "SELECT count(*) FROM seats WHERE tenant = ?1 AND workspace = ?2 AND label != 'lead' AND is_held = 1 AND session != ?3",
            &[&self.tenant, &seat.workspace, &key],
        )?;
        if let Some(most) = max_workers.filter(|most| !seat.is_lead() && others >= Some((*most).into())) {
            let workspace = &seat.workspace;
            let message =
                format!("The workspace {workspace} may have {most} workers. Despawn one, or raise max_workers.");
            return Err(Error::new(ErrorCode::TooManyWorkers, message).into());
        }
        self.sql.execute(
            "INSERT INTO seats (session, tenant, workspace, label, charter, seated) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (session) DO UPDATE SET workspace = ?3, label = ?4, charter = ?5, is_held = 1,
                seated = CASE WHEN seats.is_held = 1 THEN seats.seated ELSE ?6 END",
            &[&key, &self.tenant, &seat.workspace, &seat.label, charter, &at],
        )
    }

    /// A lead's mail waits for the next lead. A worker's goes back.
    pub(super) fn unseat(&self, key: i64) -> Attempt<()> {
        self.lock_seats()?;
        let leave = "UPDATE seats SET is_held = 0 WHERE session = ?1 AND is_held = 1 RETURNING workspace, label";
        let left = self.row(leave, &[&key])?.map(|row| address(&row, 0)).transpose()?;
        let Some(seat) = left.filter(|seat| !seat.is_lead()) else { return Ok(()) };
        let fault = Error::dispatch_failed(&seat, "The worker was despawned.").into();
        self.unopened_at(&seat)?.iter().try_for_each(|mail| self.return_mail(&mail.message_id, "sent", &fault))
    }

    pub(super) fn occupant(&self, seat: &Address) -> Attempt<Option<(i64, SessionId)>> {
        let row = self.row(
            "SELECT session, (SELECT id FROM sessions WHERE key = session) FROM seats
             WHERE tenant = ?1 AND workspace = ?2 AND label = ?3 AND is_held = 1",
            &[&self.tenant, &seat.workspace, &seat.label],
        )?;
        row.map(|row| Ok((row.get(0)?, row.get(1)?))).transpose()
    }

    /// Every change to seats or mail starts with this.
    pub(super) fn lock_seats(&self) -> Attempt<()> {
        self.tell(crate::News::Mail);
        self.sql.lock_seats(self.tenant)
    }
}

/// Reads a workspace and a label from two columns side by side.
pub(super) fn address(row: &Row, first: usize) -> Attempt<Address> {
    Ok(Address { workspace: row.get(first)?, label: row.get(first + 1)? })
}
