//! One connection, used from a thread that may block. Statements are sent in batches, each in one round trip.
//!
//! A prepared statement lives on one backend, under a name that other nodes use too. So a connection marks its backend,
//! and each transaction checks for that mark before it names a statement. Once it is missed, none is named again.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::stream::{self, FuturesOrdered};
use futures_util::{StreamExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio_postgres::error::{DbError, Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Statement};
use uuid::Uuid;

use super::Address;
use super::text::{escape, unescape};
use crate::failure::{Attempt, Failure};
use crate::sql::{Cell, Param, Params, Row};

/// A server that says nothing for this long is taken to be away.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// For work that grows with the size of a session or of the store.
pub(crate) const LONG_PATIENCE: Duration = Duration::from_secs(600);

pub(crate) struct Connection {
    client: Client,
    prepared: HashMap<String, Statement>,
    mark: String,
    is_pooled: Arc<AtomicBool>,
    pub patience: Duration,
    notifications: mpsc::UnboundedReceiver<String>,
    executor: Executor,
}

/// A statement that has not been sent.
pub(super) struct Pending {
    text: String,
    params: Vec<(Box<dyn ToSql + Sync>, Type)>,
    /// It follows the check of the mark, so it may be prepared.
    is_checked: bool,
    /// What it means if the statement touches no row.
    pub if_no_row: Option<Failure>,
}

/// It may be dropped on a thread that must not block.
struct Executor(Option<Runtime>);

impl Connection {
    pub fn open(address: &Address) -> Attempt<Self> {
        let executor = Executor(Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?));
        let connect = async {
            address.config.connect(address.tls.clone()).await.map_err(|it| Failure::Away(with_cure(describe(&it))))
        };
        let (client, mut connection) = executor.wait(within(PATIENCE, connect))?;
        let (heard, notifications) = mpsc::unbounded_channel();
        let messages = stream::poll_fn(move |context| connection.poll_message(context)).try_for_each(move |message| {
            if let AsyncMessage::Notification(notification) = message {
                let _ = heard.send(notification.payload().to_owned());
            }
            std::future::ready(Ok(()))
        });
        executor.wait(async { drop(tokio::spawn(messages)) });
        let (mark, is_pooled) = (Uuid::new_v4().to_string(), address.is_pooled.clone());
        let opened =
            Self { client, prepared: HashMap::new(), mark, is_pooled, patience: PATIENCE, notifications, executor };
        opened.script(&format!("SET tenuto.mark = '{}'", opened.mark)).map(|()| opened)
    }

    /// Fails its transaction on a backend that is not this connection's own. SQL has no plainer way to fail.
    pub(super) fn check_of_mark(&self) -> Option<Pending> {
        let check = "SELECT 1::bigint / (current_setting('tenuto.mark', true) IS NOT DISTINCT FROM ?1)::int";
        (!self.is_pooled.load(Ordering::Relaxed)).then(|| Pending::new(check, &[&self.mark]))
    }

    /// Several statements, with no parameters.
    pub fn script(&self, script: &str) -> Attempt<()> {
        self.executor.wait(within(self.patience, async { Ok(self.client.batch_execute(script).await?) }))
    }

    /// Returns the rows of the last statement, or else the first failure.
    pub(super) fn send(&mut self, mut batch: &[Pending]) -> Attempt<Vec<Row>> {
        let mut rows = Vec::new();
        while let Some(first) = batch.first() {
            // How a statement is prepared depends on those before it, which set the search path.
            self.prepare(first)?;
            let ready = batch.iter().map_while(|pending| match pending.is_checked {
                true => Some((pending, Some(self.prepared.get(&pending.text)?))),
                false => Some((pending, None)),
            });
            let mut replies: FuturesOrdered<_> =
                ready.map(|(pending, statement)| self.run(pending, statement)).collect();
            batch = &batch[replies.len()..];
            self.executor.wait(async {
                while let Some(reply) = within(self.patience, async { replies.next().await.transpose() }).await? {
                    rows = reply;
                }
                Attempt::Ok(())
            })?;
        }
        rows.iter().map(|row| (0..row.len()).map(|column| cell(row, column)).collect::<Attempt<_>>().map(Row)).collect()
    }

    /// Passes notifications to `hear` until `until` is ready.
    pub(super) fn listen(&mut self, until: impl Future<Output = ()>, mut hear: impl FnMut(&str)) -> Attempt<()> {
        self.executor.wait(async {
            let mut until = std::pin::pin!(until);
            loop {
                tokio::select! {
                    heard = self.notifications.recv() => hear(&heard.ok_or_else(|| Failure::Away("connection closed".into()))?),
                    () = &mut until => return Ok(()),
                }
            }
        })
    }

    fn prepare(&mut self, pending: &Pending) -> Attempt<()> {
        if pending.is_checked && !self.prepared.contains_key(&pending.text) {
            let types: Vec<_> = pending.params.iter().map(|(_, kind)| kind.clone()).collect();
            let prepare =
                async { self.client.prepare_typed(&pending.native(), &types).await.map_err(|it| self.fail(it)) };
            self.prepared.insert(pending.text.clone(), self.executor.wait(within(self.patience, prepare))?);
        }
        Ok(())
    }

    async fn run(&self, pending: &Pending, prepared: Option<&Statement>) -> Attempt<Vec<tokio_postgres::Row>> {
        let params = pending.params.iter().map(|(value, kind)| (&**value as &dyn ToSql, kind.clone()));
        let reply = match prepared {
            Some(statement) => self.client.query_raw(statement, params.map(|(value, _)| value)).await,
            None => self.client.query_typed_raw(&pending.native(), params).await,
        };
        let mut reply = std::pin::pin!(reply.map_err(|it| self.fail(it))?);
        let rows = reply.as_mut().try_collect().await.map_err(|it| self.fail(it))?;
        match &pending.if_no_row {
            Some(failure) if reply.rows_affected() == Some(0) => Err(failure.clone()),
            _ => Ok(rows),
        }
    }

    fn fail(&self, cause: tokio_postgres::Error) -> Failure {
        let signs_of_a_pooler =
            [SqlState::DIVISION_BY_ZERO, SqlState::DUPLICATE_PSTATEMENT, SqlState::INVALID_SQL_STATEMENT_NAME];
        if !cause.code().is_some_and(|code| signs_of_a_pooler.contains(code)) {
            return cause.into();
        }
        if !self.is_pooled.swap(true, Ordering::Relaxed) {
            tracing::info!("the store is behind a transaction pooler, so statements are not prepared");
        }
        Failure::Contended("a pooler changed the connection".into())
    }
}

impl Pending {
    pub fn new(text: &str, params: Params) -> Self {
        let own = |param: Param| -> (Box<dyn ToSql + Sync>, Type) {
            match param {
                Param::Number(number) => (Box::new(number), Type::INT8),
                Param::Text(text) => (Box::new(text.map(escape)), Type::TEXT),
                Param::Bytes(bytes) => (Box::new(bytes.to_vec()), Type::BYTEA),
            }
        };
        let params = params.iter().map(|param| own(param.to_param())).collect();
        Self { text: text.into(), params, is_checked: false, if_no_row: None }
    }

    pub fn checked(self, is_checked: bool) -> Self {
        Self { is_checked, ..self }
    }

    fn native(&self) -> String {
        self.text.replace('?', "$").replace("/*+", "").replace("+*/", "")
    }
}

impl Executor {
    fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("it is taken only on drop").block_on(work)
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn within<T>(patience: Duration, work: impl Future<Output = Attempt<T>>) -> Attempt<T> {
    let silence = |_| Failure::Away(format!("it has not answered for {} s", patience.as_secs()));
    tokio::time::timeout(patience, work).await.map_err(silence)?
}

fn cell(row: &tokio_postgres::Row, column: usize) -> Attempt<Cell> {
    let cell = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column).map(|number| number.map(Cell::Number)),
        _ => row.try_get::<_, Option<&str>>(column).map(|text| text.map(|text| Cell::Text(unescape(text).into()))),
    };
    Ok(cell.map_err(|cause| Failure::Damaged(describe(&cause)))?.unwrap_or(Cell::Null))
}

/// Leaves out the server's detail, which quotes the row.
/// Tenuto checks a server where libpq would not, so a URL that works with `psql` may need more.
fn with_cure(cause: String) -> String {
    let cure = if cause.contains("UnknownIssuer") {
        "give the server's authority as `sslrootcert`"
    } else if cause.contains("not valid for name") {
        "use the name in the certificate, or `sslmode=verify-ca` with `sslrootcert`"
    } else if cause.contains("does not support TLS") {
        "on a private network, give `sslmode=disable`"
    } else {
        return cause;
    };
    format!("{cause}; {cure}")
}

fn describe(cause: &tokio_postgres::Error) -> String {
    match (cause.as_db_error(), cause.source()) {
        (Some(error), _) => error.message().into(),
        (None, Some(source)) => format!("{cause} ({source})"),
        (None, None) => cause.to_string(),
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(cause: tokio_postgres::Error) -> Self {
        let is_of_statement = |error: &&DbError| error.parsed_severity() == Some(Severity::Error);
        // The codes are those of appendix A of PostgreSQL's manual.
        let kind = match cause.as_db_error().filter(is_of_statement).map(|error| error.code().code()) {
            Some("40001" | "40P01" | "55P03") => Self::Contended,
            Some("53100") => Self::Full,
            Some("XX001" | "XX002" | "42P01" | "42703" | "23505") => Self::Damaged,
            // A primary that has become a standby.
            Some("25006") | None => Self::Away,
            Some(code) if ["08", "53", "57", "58"].iter().any(|class| code.starts_with(class)) => Self::Away,
            Some(_) => Self::Unusable,
        };
        kind(describe(&cause))
    }
}
