//! Running the shared queries on PostgreSQL. A statement whose result nobody needs waits for the next one whose
//! result somebody does, so a group of commits takes two round trips.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tenuto_protocol::{SessionId, limits};

use super::Connection;
use super::connection::Pending;
use super::hints::Hint;
use super::lease::Lease;
use crate::News;
use crate::failure::{Attempt, Failure};
use crate::sql::{Json, Packed, Params, Row, Sql};

/// Settings last for one transaction, since a pooler may give the next another connection.
///
/// Every query has an index to walk. A planner that takes a table for small would scan it, or gather a whole range
/// in a bitmap for the sake of one page. A frozen node's locks go with its idle transaction.
const SETTINGS: &str = "SELECT set_config('search_path', 'tenuto', true), set_config('enable_seqscan', 'off', true),
    set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true),
    set_config('idle_in_transaction_session_timeout', ?1, true),
    set_config('application_name', ?2, true), set_config('synchronous_commit',
        replace(current_setting('synchronous_commit'), 'off', 'on'), true)";

pub(crate) struct Transaction<'a> {
    connection: RefCell<&'a mut Connection>,
    lease: &'a Lease,
    epoch: String,
    /// It has begun with the check of its connection's mark.
    is_checked: bool,
    pending: RefCell<Vec<Pending>>,
    last: RefCell<Vec<Pending>>,
    /// How many statements may have changed a row.
    pub(super) writes: Cell<usize>,
    /// A statement has failed, or a fence has not held, so nothing of it may be committed.
    pub(super) has_failed: Cell<bool>,
    pub(super) hints: RefCell<Vec<Hint>>,
}

impl<'a> Transaction<'a> {
    pub fn for_reading(connection: &'a mut Connection, lease: &'a Lease) -> Self {
        Self::begin(connection, lease, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", lease.length * 6)
    }

    pub fn for_writing(connection: &'a mut Connection, lease: &'a Lease) -> Self {
        Self::begin(connection, lease, "BEGIN ISOLATION LEVEL READ COMMITTED", lease.length / 2)
    }

    fn begin(connection: &'a mut Connection, lease: &'a Lease, begin: &str, most_idle: Duration) -> Self {
        let epoch = lease.epoch();
        let settings = Pending::new(SETTINGS, &[&most_idle.as_millis().to_string(), &format!("tenuto {epoch}")]);
        let check = connection.check_of_mark();
        let (is_checked, (last, writes, has_failed, hints)) = (check.is_some(), Default::default());
        let opening = [Some(Pending::new(begin, &[])), check, Some(settings.checked(is_checked))];
        let pending = RefCell::new(opening.into_iter().flatten().collect());
        Self { connection: connection.into(), lease, epoch, is_checked, pending, last, writes, has_failed, hints }
    }

    /// Sends what waits.
    pub fn flush(&self) -> Attempt<Vec<Row>> {
        self.connection.borrow_mut().send(&self.pending.take()).inspect_err(|_| self.has_failed.set(true))
    }

    /// Call `flush` first if a fence waits, since the database does not know that one has failed.
    pub fn commit(&self) -> Attempt<()> {
        self.pending.borrow_mut().extend(self.last.take().into_iter().chain([Pending::new("COMMIT", &[])]));
        self.flush().map(drop)
    }

    /// Fails with `failure` unless the statement touches a row.
    pub(super) fn require_row(&self, statement: &str, params: Params, failure: Failure) {
        let mut pending = self.statement(statement, params);
        pending.if_no_row = Some(failure);
        self.pending.borrow_mut().push(pending);
    }

    fn statement(&self, text: &str, params: Params) -> Pending {
        Pending::new(text, params).checked(self.is_checked)
    }

    fn note_write(&self) {
        self.writes.update(|writes| writes + 1);
    }
}

impl Sql for Transaction<'_> {
    fn query(&self, statement: &str, params: Params) -> Attempt<Vec<Row>> {
        self.pending.borrow_mut().push(self.statement(statement, params));
        let rows = self.flush()?;
        if !rows.is_empty() && !statement.starts_with("SELECT") {
            self.note_write();
        }
        Ok(rows)
    }

    /// The server cuts the page, and can tell a value's size without reading it.
    fn page(&self, statement: &str, params: Params, limit: usize) -> Attempt<(Vec<Row>, bool)> {
        let (place, bytes, one_more) = (params.len() + 1, limits::PAGE_BYTES, limit + 1);
        let statement = format!(
            "SELECT * FROM (
                SELECT *, lead(1::bigint) OVER (), sum(octet_length(body)) OVER earlier AS bytes_before
                FROM ({statement} LIMIT ?{place}) wanted WINDOW earlier AS (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
             ) sized WHERE coalesce(bytes_before, 0) < {bytes}"
        );
        let (mut rows, mut has_more) = (self.query(&statement, &[params, &[&one_more]].concat())?, false);
        rows.truncate(limit);
        for row in &mut rows {
            let own_columns = row.0.len() - 2;
            has_more = row.get::<Option<bool>>(own_columns)?.is_some();
            row.0.truncate(own_columns);
        }
        Ok((rows, has_more))
    }

    fn execute(&self, statement: &str, params: Params) -> Attempt<()> {
        self.note_write();
        self.pending.borrow_mut().push(self.statement(statement, params));
        Ok(())
    }

    fn execute_fence(&self, session: &SessionId, statement: &str, params: Params) -> Attempt<()> {
        self.note_write();
        self.require_row(statement, params, Failure::fenced(session));
        Ok(())
    }

    fn execute_last(&self, statement: &str, params: Params) -> Attempt<()> {
        self.note_write();
        self.last.borrow_mut().push(self.statement(statement, params));
        Ok(())
    }

    fn lock_seats(&self, tenant: &str) -> Attempt<()> {
        let lock = "SELECT pg_advisory_xact_lock(hashtext('tenuto seats'), hashtext(?1))::text";
        self.pending.borrow_mut().push(self.statement(lock, &[&tenant]));
        Ok(())
    }

    /// The server compresses long values by itself, and its operators can query text.
    fn pack<'j>(&self, json: &Json<'j>) -> Attempt<Packed<'j>> {
        Ok(Packed::Text(json.text))
    }

    fn tell(&self, tenant: &str, news: News) {
        self.hints.borrow_mut().push((Some(tenant.into()), news));
    }

    fn me(&self) -> String {
        self.epoch.clone()
    }

    /// Whoever ends a lease clears its claims in the same transaction.
    fn has_claims(&self, _: &str) -> bool {
        true
    }

    fn is_alive(&self, runtime: &str) -> Attempt<bool> {
        Ok(!self.query("SELECT epoch FROM nodes WHERE epoch = ?1 AND is_live", &[&runtime])?.is_empty())
    }

    fn set_is_server(&self, is_server: bool) -> Attempt<()> {
        self.lease.set_is_server(is_server);
        Ok(())
    }

    fn has_server(&self) -> Attempt<bool> {
        let any = "SELECT epoch FROM nodes WHERE is_live AND is_server AND expires > clock_timestamp() LIMIT 1";
        Ok(!self.query(any, &[])?.is_empty())
    }
}
