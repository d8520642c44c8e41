//! Every query, for both databases.
//!
//! A row is reached either by the tenant's name, or by a session's key that was. `(...) IS TRUE` and `+ 0` keep a
//! planner from choosing an index for that part, since a plan that was made for an empty table outlives it.

mod append;
mod erase;
mod listing;
mod log;
mod mail;
mod ownership;
mod seats;
mod unloaded;

use tenuto_protocol::limits;

use crate::failure::Attempt;
use crate::sql::{FromCell, Params, Row, Sql};
use crate::{News, Page, Paged};

/// One tenant's rows, within one transaction.
pub(crate) struct Tables<'a> {
    pub sql: &'a dyn Sql,
    pub tenant: &'a str,
}

impl Tables<'_> {
    fn row(&self, statement: &str, params: Params) -> Attempt<Option<Row>> {
        Ok(self.sql.query(statement, params)?.pop())
    }

    fn value<T: FromCell>(&self, statement: &str, params: Params) -> Attempt<Option<T>> {
        self.row(statement, params)?.map(|row| row.get(0)).transpose()
    }

    fn values<T: FromCell>(&self, statement: &str, params: Params) -> Attempt<Vec<T>> {
        self.sql.query(statement, params)?.iter().map(|row| row.get(0)).collect()
    }

    /// A row's first column is its position. `read` gives its item, and the bytes that it adds to the row's own.
    fn paged<T>(
        &self,
        statement: &str,
        params: Params,
        page: Page,
        mut read: impl FnMut(&Row) -> Attempt<(T, usize)>,
    ) -> Attempt<Paged<T>> {
        let (rows, has_more) = self.sql.page(statement, params, page.limit)?;
        let (mut items, mut bytes, mut position) = (Vec::with_capacity(rows.len()), 0, None);
        for row in rows {
            if bytes >= limits::PAGE_BYTES {
                return Ok(Paged { items, next: position });
            }
            let (item, added) = read(&row)?;
            items.push(item);
            (bytes, position) = (bytes + row.body_bytes() + added, Some(row.get(0)?));
        }
        Ok(Paged { items, next: position.filter(|_| has_more) })
    }

    fn tell(&self, news: News) {
        self.sql.tell(self.tenant, news);
    }
}

impl Page {
    /// The exclusive bound of a page that goes up.
    fn above(self) -> u64 {
        self.from.unwrap_or(0)
    }

    /// The exclusive bound of a page that goes down.
    fn below(self) -> u64 {
        self.from.unwrap_or(u64::MAX)
    }
}
