//! Connecting, and bringing the schema's format up to date.

use super::connection::{LONG_PATIENCE, PATIENCE, Pending};
use super::{Address, Connection};
use crate::failure::{Attempt, Failure};

/// The nth script turns format n - 1 into format n.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql"), include_str!("v2.sql")];

pub(crate) fn open(address: &Address) -> Attempt<Connection> {
    let mut connection = Connection::open(address)?;
    if format(&mut connection, address)? < MIGRATIONS.len() {
        connection.patience = LONG_PATIENCE;
        migrate(&mut connection, address)?;
        connection.patience = PATIENCE;
    }
    Ok(connection)
}

/// As `open`, for a command that looks at a store, and must neither make one nor change it.
pub(crate) fn open_existing(address: &Address) -> Attempt<Connection> {
    let mut connection = Connection::open(address)?;
    match format(&mut connection, address)? {
        0 => Err(Failure::Unusable("it holds no Tenuto store".into())),
        _ => Ok(connection),
    }
}

/// Nodes that start together take turns, and all but the first find nothing left to do.
fn migrate(connection: &mut Connection, address: &Address) -> Attempt<()> {
    connection.script(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s';
         SELECT pg_advisory_xact_lock(hashtext('tenuto migrations'), 0); SET LOCAL search_path = tenuto",
    )?;
    // Even `IF NOT EXISTS` needs a right that a role with a schema made for it may lack.
    if count(connection, "SELECT count(*) FROM pg_namespace WHERE nspname = 'tenuto'")? == 0 {
        connection.script("CREATE SCHEMA tenuto")?;
    }
    MIGRATIONS[format(connection, address)?..].iter().try_for_each(|script| connection.script(script))?;
    connection.script(&format!("UPDATE format SET version = {}; COMMIT", MIGRATIONS.len()))
}

fn format(connection: &mut Connection, address: &Address) -> Attempt<usize> {
    if count(connection, "SELECT count(*) WHERE current_setting('server_encoding') = 'UTF8'")? == 0 {
        return Err(Failure::Unusable("its encoding is not UTF8. Create the database with ENCODING 'UTF8'".into()));
    }
    if count(connection, "SELECT count(*) FROM pg_tables WHERE schemaname = 'tenuto' AND tablename = 'format'")? == 0 {
        return Ok(0);
    }
    match count(connection, "SELECT version FROM tenuto.format")? {
        format if format > MIGRATIONS.len() => Err(Failure::too_new(&address.to_string(), format, MIGRATIONS.len())),
        format => Ok(format),
    }
}

fn count(connection: &mut Connection, query: &str) -> Attempt<usize> {
    let row = connection.send(&[Pending::new(query, &[])])?.pop();
    Ok(row.ok_or_else(|| Failure::Damaged("its format is not recorded".into()))?.get::<u64>(0)? as usize)
}
