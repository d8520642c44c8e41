//! Moving a SQLite store into PostgreSQL, in one transaction that is verified before it commits.

use std::hash::{DefaultHasher, Hash, Hasher};

use tenuto_protocol::{Error, ErrorCode, Result, limits};

use crate::Location;
use crate::failure::{Attempt, Failure};
use crate::location::Target;
use crate::postgres::{self, LONG_PATIENCE, Lease, Transaction};
use crate::sql::{Cell, Param, Row, Sql, ToParam};
use crate::sqlite::{self, Database};
use crate::tables::Tables;

pub struct Progress {
    pub is_verifying: bool,
    pub rows_done: u64,
    pub rows: u64,
}

pub struct Copied {
    pub sessions: u64,
    pub events: u64,
}

struct Table {
    name: &'static str,
    /// Unique, and so an order to page in.
    key: &'static [&'static str],
    /// The rest of the columns, with the largest last. Those with `#` hold numbers.
    rest: &'static [&'static str],
}

/// Owners and relays belong to running processes, and are left behind.
#[rustfmt::skip]
const TABLES: &[Table] = &[
    Table { name: "sessions", key: &["#key"], rest: &[
        "tenant", "id", "state", "#last_seq", "#touched", "#started", "#modified", "#deadline", "#detached", "#has_work",
        "#goes_on", "#crashes", "#crashed_alone", "stall_if_cut_off", "name", "summary", "cwd", "labels",
    ] },
    Table { name: "events", key: &["#session", "#seq"], rest: &["kind", "message", "handle", "json"] },
    Table { name: "labels", key: &["tenant", "name", "value", "#session"], rest: &[] },
    Table { name: "feed", key: &["tenant", "#position"], rest: &["#session", "#seq", "#stalled", "cause"] },
    Table { name: "feed_ends", key: &["tenant"], rest: &["#position"] },
    Table { name: "checkpoints", key: &["#session"], rest: &["state"] },
    Table { name: "seats", key: &["#session"], rest: &["tenant", "workspace", "label", "#is_held", "#seated", "charter"] },
    Table { name: "mail", key: &["#position"], rest: &[
        "tenant", "id", "workspace", "label", "state", "#session", "#sender", "#sent", "envelope", "error", "text",
    ] },
    Table { name: "requests", key: &["#position"], rest: &["tenant", "#session", "#seq", "id"] },
    Table { name: "calls", key: &["#session", "id", "name"], rest: &["tenant"] },
    Table { name: "stalls", key: &["#position"], rest: &["tenant", "#session", "#since", "#goes_on", "cause"] },
    Table { name: "bills", key: &["#session", "#seq"], rest: &[
        "#ended", "#input", "#output", "#cache_read", "#cache_write", "#reasoning", "#nanodollars", "model",
    ] },
    Table { name: "unbilled", key: &["#session"], rest: &["#below", "tenant"] },
];
const COUNTERS: [(&str, &str); 4] =
    [("sessions", "key"), ("mail", "position"), ("requests", "position"), ("stalls", "position")];

/// It blocks. The source is not changed, and the target only if all goes well.
pub fn copy(from: &Location, to: &Location, mut report: impl FnMut(Progress)) -> Result<Copied> {
    let refuse = |message| Error::new(ErrorCode::InvalidConfig, message);
    let (Target::File(file), Target::Postgres(address)) = (&from.0, &to.0) else {
        return Err(refuse("A copy goes from SQLite to PostgreSQL. Give a postgres:// URL as its target.".into()));
    };
    let of_source = |failure| Error::from(sqlite::explain(failure, file));
    let of_target = |failure| Error::from(address.explain(failure));
    let source = Database::existing(file).map_err(of_source)?;
    let check_unused = || match source.is_in_use_elsewhere().map_err(of_source)? {
        true => {
            Err(refuse(format!("A runtime is using {}. Stop it, or the copy would lack what it adds.", file.display())))
        }
        false => Ok(()),
    };
    check_unused()?;
    let _snapshot = source.snapshot_in_present_format(file).map_err(of_source)?;
    let counts: Vec<_> = TABLES.iter().map(|table| table.count(&source)).collect::<Attempt<_>>().map_err(of_source)?;

    let (mut connection, lease) = (postgres::open(address).map_err(of_target)?, Lease::new(LONG_PATIENCE));
    connection.patience = LONG_PATIENCE;
    let target = Transaction::for_writing(&mut connection, &lease);
    let is_empty = |table: &Table| table.count(&target).map(|rows| rows == 0).map_err(of_target);
    target.execute("LOCK TABLE sessions, mail IN EXCLUSIVE MODE", &[]).map_err(of_target)?;
    if TABLES.iter().map(is_empty).collect::<Result<Vec<_>>>()?.contains(&false) {
        return Err(refuse(format!("The store {address} has been used. Copy into an empty database.")));
    }

    let (rows, mut done) = (counts.iter().sum(), [0, 0]);
    let mut note = |is_verifying: bool, page: &[Row]| {
        done[usize::from(is_verifying)] += page.len() as u64;
        report(Progress { is_verifying, rows_done: done[usize::from(is_verifying)], rows });
        Attempt::Ok(())
    };
    let mut digests = Vec::new();
    for table in TABLES {
        let insert = |page: &[Row]| table.insert(&target, page).and_then(|()| note(false, page));
        let name_culprit =
            |failure| if let Failure::Damaged(_) = failure { of_source(failure) } else { of_target(failure) };
        digests.push(table.walk(&source, insert).map_err(name_culprit)?);
    }
    for (table, digest) in TABLES.iter().zip(digests) {
        let read_back = table.walk(&target, |page| note(true, page)).map_err(of_target)?;
        if read_back != digest {
            let message =
                format!("The copy of the table `{}` differs from it. Nothing was stored. Report this.", table.name);
            return Err(Error::new(ErrorCode::StoreCorrupt, message));
        }
    }
    check_unused()?;
    finish(&target).map_err(of_target)?;
    Ok(Copied { sessions: counts[0], events: counts[1] })
}

fn finish(target: &Transaction) -> Attempt<()> {
    for (table, column) in COUNTERS {
        let counter = format!("pg_get_serial_sequence('{table}', '{column}')");
        target
            .execute(&format!("SELECT setval({counter}, coalesce(max({column}), 0) + 1, false) FROM {table}"), &[])?;
    }
    Tables { sql: target, tenant: "" }.stall_where("s.state != ?1", &[&"parked"])?;
    target.execute("UPDATE sessions SET state = 'parked' WHERE state != 'parked'", &[])?;
    TABLES.iter().try_for_each(|table| target.execute(&format!("ANALYZE {}", table.name), &[]))?;
    target.commit()
}

impl Table {
    fn count(&self, sql: &dyn Sql) -> Attempt<u64> {
        sql.query(&format!("SELECT count(*) FROM {}", self.name), &[])?.first().map_or(Ok(0), |row| row.get(0))
    }

    fn columns(&self) -> impl Iterator<Item = &&'static str> {
        self.key.iter().chain(self.rest)
    }

    /// Visits every row. Returns a digest of them that does not depend on their order.
    fn walk(&self, sql: &dyn Sql, mut visit: impl FnMut(&[Row]) -> Attempt<()>) -> Attempt<u64> {
        let (columns, key) = (list(self.columns()), list(self.key.iter()));
        let body = self.rest.last().filter(|column| !column.starts_with('#')).unwrap_or(&"''");
        let select = format!("SELECT {columns}, {body} AS body FROM {}", self.name);
        let (mut digest, mut last) = (0_u64, None::<Row>);
        loop {
            let after = last.as_ref().map(|row| self.params(row)).transpose()?;
            let after: Vec<_> = after.iter().flatten().take(self.key.len()).map(|it| it as &dyn ToParam).collect();
            let beyond =
                if after.is_empty() { String::new() } else { format!("WHERE ({key}) > ({})", places(after.len())) };
            let (mut page, has_more) =
                sql.page(&format!("{select} {beyond} ORDER BY {key}"), &after, limits::PAGE_ITEMS)?;
            visit(&page)?;
            for row in &page {
                let mut hasher = DefaultHasher::new();
                row.0.hash(&mut hasher);
                digest = digest.wrapping_add(hasher.finish());
            }
            if !has_more {
                return Ok(digest);
            }
            last = page.pop();
        }
    }

    fn insert(&self, target: &Transaction, page: &[Row]) -> Attempt<()> {
        let (columns, values) = (list(self.columns()), places(self.columns().count()));
        let insert = format!("INSERT INTO {} ({columns}) VALUES ({values})", self.name);
        for row in page {
            target.execute(&insert, &self.params(row)?.iter().map(|it| it as &dyn ToParam).collect::<Vec<_>>())?;
        }
        target.flush().map(drop)
    }

    fn params<'a>(&self, row: &'a Row) -> Attempt<Vec<Param<'a>>> {
        let param = |(index, (column, cell)): (usize, (&&str, &Cell))| match cell {
            _ if column.starts_with('#') => row.get(index).map(Param::Number),
            Cell::Null => Ok(Param::Text(None)),
            _ => row.text(index).map(|text| Param::Text(Some(text))),
        };
        self.columns().zip(&row.0).enumerate().map(param).collect()
    }
}

fn list<'a>(columns: impl Iterator<Item = &'a &'static str>) -> String {
    columns.map(|column| column.trim_start_matches('#')).collect::<Vec<_>>().join(", ")
}

fn places(count: usize) -> String {
    (1..=count).map(|place| format!("?{place}")).collect::<Vec<_>>().join(", ")
}
