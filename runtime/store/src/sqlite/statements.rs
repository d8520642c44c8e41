//! Running the shared queries on SQLite. It has one writer at a time, so nothing is put off or locked.

use rusqlite::params_from_iter;
use rusqlite::types::ValueRef;
use tenuto_protocol::{SessionId, limits};

use super::Database;
use crate::News;
use crate::failure::{Attempt, Failure};
use crate::sql::{Cell, Json, Packed, Param, Params, Row, Sql};

impl Database {
    pub fn on_snapshot<T>(&self, read: impl FnOnce() -> Attempt<T>) -> Attempt<T> {
        let _snapshot = self.sql.unchecked_transaction()?;
        read()
    }

    fn rows(&self, statement: &str, params: Params, most_rows: usize, most_bytes: usize) -> Attempt<(Vec<Row>, bool)> {
        let mut statement = self.sql.prepare_cached(statement)?;
        let columns = statement.column_count();
        let (mut source, mut rows, mut bytes) = (statement.query(bind(params))?, Vec::new(), 0);
        while let Some(row) = source.next()? {
            if rows.len() >= most_rows || bytes >= most_bytes {
                return Ok((rows, true));
            }
            let row = Row((0..columns).map(|column| self.cell(row.get_ref(column)?)).collect::<Attempt<_>>()?);
            bytes += row.body_bytes();
            rows.push(row);
        }
        Ok((rows, false))
    }

    /// What cannot be unpacked is read as no text at all, so that its reader can say which event is damaged.
    fn cell(&self, value: ValueRef) -> Attempt<Cell> {
        Ok(match value {
            ValueRef::Integer(number) => Cell::Number(number),
            ValueRef::Text(bytes) => Cell::Text(bytes.into()),
            ValueRef::Blob(packed) => Cell::Text(self.unpack_with_parts(packed)?.unwrap_or_default()),
            ValueRef::Null | ValueRef::Real(_) => Cell::Null,
        })
    }

    fn changes(&self, statement: &str, params: Params) -> Attempt<usize> {
        Ok(self.sql.prepare_cached(statement)?.execute(bind(params))?)
    }
}

impl Sql for Database {
    fn query(&self, statement: &str, params: Params) -> Attempt<Vec<Row>> {
        Ok(self.rows(statement, params, usize::MAX, usize::MAX)?.0)
    }

    fn page(&self, statement: &str, params: Params, limit: usize) -> Attempt<(Vec<Row>, bool)> {
        self.rows(statement, params, limit, limits::PAGE_BYTES)
    }

    fn execute(&self, statement: &str, params: Params) -> Attempt<()> {
        self.changes(statement, params).map(drop)
    }

    fn execute_fence(&self, session: &SessionId, statement: &str, params: Params) -> Attempt<()> {
        if self.changes(statement, params)? == 0 { Err(Failure::fenced(session)) } else { Ok(()) }
    }

    fn execute_last(&self, statement: &str, params: Params) -> Attempt<()> {
        self.execute(statement, params)
    }

    fn lock_seats(&self, _: &str) -> Attempt<()> {
        Ok(())
    }

    fn pack<'a>(&self, json: &Json<'a>) -> Attempt<Packed<'a>> {
        self.pack_with_parts(json).map(Packed::Bytes)
    }

    /// Each runtime's [`ChangeWatcher`](super::changes::ChangeWatcher) finds out for itself.
    fn tell(&self, _: &str, _: News) {}

    fn me(&self) -> String {
        self.opened.presence.id.clone()
    }

    fn has_claims(&self, owner: &str) -> bool {
        self.opened.presence.is_alive(owner)
    }

    fn is_alive(&self, runtime: &str) -> Attempt<bool> {
        Ok(self.has_claims(runtime))
    }

    fn set_is_server(&self, is_server: bool) -> Attempt<()> {
        Ok(self.opened.presence.set_is_server(is_server)?)
    }

    fn has_server(&self) -> Attempt<bool> {
        Ok(self.opened.presence.has_server()?)
    }
}

fn bind<'a>(params: Params<'a>) -> impl rusqlite::Params + 'a {
    params_from_iter(params.iter().map(|param| match param.to_param() {
        Param::Number(Some(number)) => ValueRef::Integer(number),
        Param::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
        Param::Bytes(bytes) => ValueRef::Blob(bytes),
        Param::Number(None) | Param::Text(None) => ValueRef::Null,
    }))
}
