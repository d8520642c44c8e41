//! Looking through a whole store for damage. It changes nothing, and runtimes may go on meanwhile. It reads
//! only what every format has, so it needs no migration.

use tenuto_protocol::{Result, SessionId, limits};

use crate::failure::{Attempt, Failure};
use crate::location::Target;
use crate::postgres::{self, LONG_PATIENCE, Lease, Transaction};
use crate::sql::Sql;
use crate::sqlite::{self, Database};
use crate::tables::Tables;
use crate::{Location, StoreError};

#[derive(Default)]
pub struct Checked {
    pub sessions: u64,
    pub events: u64,
    /// Each names what is wrong, what follows from that, and what to do.
    pub faults: Vec<String>,
}

/// It blocks. It fails only if the store cannot be looked at.
pub fn check(location: &Location) -> Result<Checked> {
    let mut checked = Checked::default();
    let looked = match &location.0 {
        Target::File(file) => Database::existing(file)
            .and_then(|database| {
                database.on_snapshot(|| {
                    checked.pages(&database)?;
                    // A runtime that was killed as it made the file has left it without tables.
                    let is_blank = database.query("SELECT 1 FROM sqlite_schema LIMIT 1", &[])?.is_empty();
                    if is_blank { Ok(()) } else { checked.tables(&database) }
                })
            })
            .map_err(|failure| (describe_damage(&failure), sqlite::explain(failure, file))),
        Target::Postgres(address) => postgres::open_existing(address)
            .and_then(|mut connection| {
                connection.patience = LONG_PATIENCE;
                checked.tables(&Transaction::for_reading(&mut connection, &Lease::new(LONG_PATIENCE)))
            })
            .map_err(|failure| (describe_damage(&failure), address.explain(failure))),
    };
    match looked {
        Err((Some(fault), StoreError::Damaged(_))) => checked.faults.push(fault),
        Err((_, error)) => return Err(error.into()),
        Ok(()) => {}
    }
    Ok(checked)
}

fn describe_damage(failure: &Failure) -> Option<String> {
    let Failure::Damaged(cause) = failure else { return None };
    Some(format!(
        "The store cannot be read through: {cause}. Restore it from a backup, or move it aside to start afresh."
    ))
}

impl Checked {
    fn pages(&mut self, database: &Database) -> Attempt<()> {
        for row in
            database.query("PRAGMA integrity_check(10)", &[])?.iter().filter(|row| row.text(0).ok() != Some("ok"))
        {
            let cause = row.text(0)?.replace('\n', " ");
            self.faults.push(format!("The file is damaged: {cause}. Restore a backup, or try sqlite3's `.recover`."));
        }
        Ok(())
    }

    fn tables(&mut self, sql: &dyn Sql) -> Attempt<()> {
        let mut after = Some(0_i64);
        while let Some(key) = after {
            let list = "SELECT key, tenant, last_seq, id AS body FROM sessions WHERE key > ?1 ORDER BY key";
            let (sessions, has_more) = sql.page(list, &[&key], limits::PAGE_ITEMS)?;
            for row in &sessions {
                let (tables, id) = (Tables { sql, tenant: row.text(1)? }, row.get(3)?);
                self.sessions += 1;
                match self.log(&tables, &id, row.get(2)?) {
                    Err(Failure::Damaged(cause)) => self.faults.push(format!(
                        "In the tenant {}, {cause}. That session cannot be resumed. Restore it from a backup, or delete it.",
                        tables.tenant
                    )),
                    other => other?,
                }
            }
            after = sessions.last().filter(|_| has_more).map(|row| row.get(0)).transpose()?;
        }
        for index in ["requests", "feed"] {
            let dangling = format!(
                "SELECT count(*) FROM {index} i WHERE NOT EXISTS (SELECT 1 FROM events WHERE session = i.session AND seq = i.seq)"
            );
            if let Some(count @ 1..) = sql.query(&dangling, &[])?.first().map(|row| row.get::<u64>(0)).transpose()? {
                self.faults.push(format!(
                    "{count} rows of `{index}` point to events that are missing, and are passed over. Deleting their \
                     sessions removes them."
                ));
            }
        }
        Ok(())
    }

    fn log(&mut self, tables: &Tables, id: &SessionId, last_seq: u64) -> Attempt<()> {
        let (mut after, mut parent, mut seq) = (Some(0), None, 0);
        while let Some(from) = after {
            let page = tables.events_after(id, from)?;
            for event in page.items {
                (seq, self.events) = (seq + 1, self.events + 1);
                if event.parent_id != parent.replace(event.id) || event.seq != Some(seq) || seq > last_seq {
                    return Err(Failure::Damaged(format!(
                        "event {seq} of session {id} does not follow the one before"
                    )));
                }
            }
            after = page.next;
        }
        Ok(())
    }
}
