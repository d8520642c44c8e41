//! Every query, for both databases.
//!
//! A row is reached either by the tenant's name, or by a session's key that was. `(...) IS TRUE` and `+ 0` keep a
//! planner from choosing an index for that part, since a plan that was made for an empty table outlives it.

mod append;
mod bills;
mod erase;
mod listing;
mod log;
mod mail;
mod ownership;
mod seats;
mod stalls;
mod threads;
mod unloaded;

use tenuto_protocol::{Labels, limits};

use crate::failure::Attempt;
use crate::sql::{FromCell, Params, Row, Sql, ToParam};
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

/// Gives the conditions under which the session with the key `session` has all these labels, and adds their parameters.
/// The first parameter must be the tenant.
fn having_labels<'a>(
    labels: impl IntoIterator<Item = (&'a String, &'a String)>,
    session: &str,
    params: &mut Vec<&'a dyn ToParam>,
) -> String {
    let mut conditions = String::new();
    for (name, value) in labels {
        params.extend([name as &dyn ToParam, value]);
        let has = format!("name = ?{} AND value = ?{} AND session = {session}", params.len() - 1, params.len());
        conditions += &format!(" AND (SELECT count(*) FROM labels WHERE tenant = ?1 AND {has}) > 0");
    }
    conditions
}

/// No session has so many, and a statement could not hold them all.
fn are_too_many(labels: &Labels) -> bool {
    labels.len() > limits::LABELS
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
