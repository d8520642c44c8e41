//! One transaction on either database. Statements are in the SQL that both speak, with `?1` for a parameter. What
//! stands between `/*+` and `+*/` is for PostgreSQL alone, where writers run side by side and need locks.

use serde::de::DeserializeOwned;
use tenuto_protocol::{CallId, MessageId, RequestId, SessionId, Timestamp};

use crate::News;
use crate::failure::{Attempt, Failure};

pub(crate) type Params<'a> = &'a [&'a dyn ToParam];

pub(crate) trait Sql {
    fn query(&self, statement: &str, params: Params) -> Attempt<Vec<Row>>;
    /// Reads until there are `limit` rows or a page's worth of bytes in the last column, which is named `body`.
    /// Also returns whether there are more.
    fn page(&self, statement: &str, params: Params, limit: usize) -> Attempt<(Vec<Row>, bool)>;
    /// It may be sent together with later statements, so its failure may show only then.
    fn execute(&self, statement: &str, params: Params) -> Attempt<()>;
    /// As `execute`, but fails as fenced out of `session` unless it changes a row.
    fn execute_fence(&self, session: &SessionId, statement: &str, params: Params) -> Attempt<()>;
    /// As `execute`, for a row that every node wants: it is put off until just before the commit.
    fn execute_last(&self, statement: &str, params: Params) -> Attempt<()>;
    /// Keeps other writers off a tenant's seats and mail until the commit.
    fn lock_seats(&self, tenant: &str) -> Attempt<()>;
    /// Gives the value under which this database stores the JSON. A query reads it back as the same text.
    fn pack<'a>(&self, json: &Json<'a>) -> Attempt<Packed<'a>>;
    /// Other runtimes hear this after the commit.
    fn tell(&self, tenant: &str, news: News);

    /// What stands in a session's `owner` while this runtime has it.
    fn me(&self) -> String;
    /// Whether an `owner` that was read in this transaction still has its claims.
    fn has_claims(&self, owner: &str) -> bool;
    fn is_alive(&self, runtime: &str) -> Attempt<bool>;
    fn set_is_server(&self, is_server: bool) -> Attempt<()>;
    fn has_server(&self) -> Attempt<bool>;
}

/// An event or a checkpoint that is about to be stored, and into which no statement will look.
pub(crate) struct Json<'a> {
    pub tenant: &'a str,
    pub session: i64,
    pub text: &'a str,
    /// Stretches of the text that other events are likely to have too, in the order in which they come.
    pub common_parts: Vec<String>,
}

pub(crate) enum Packed<'a> {
    Text(&'a str),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Number(Option<i64>),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
}

pub(crate) trait ToParam {
    fn to_param(&self) -> Param<'_>;
}

macro_rules! params {
    ($variant:ident: $($kind:ty),* => |$it:ident| $convert:expr) => {$(
        impl ToParam for $kind {
            fn to_param(&self) -> Param<'_> {
                let $it = self;
                Param::$variant(Some($convert))
            }
        }

        impl ToParam for Option<$kind> {
            fn to_param(&self) -> Param<'_> {
                self.as_ref().map_or(Param::$variant(None), ToParam::to_param)
            }
        }
    )*};
}

params!(Number: i64 => |it| *it);
params!(Number: bool => |it| i64::from(*it));
params!(Number: u64, usize => |it| i64::try_from(*it).unwrap_or(i64::MAX));
params!(Number: Timestamp => |it| it.millis().cast_signed());
params!(Text: &str, String => |it| it);
params!(Text: SessionId, MessageId, RequestId, CallId => |it| it.as_str());

impl ToParam for Packed<'_> {
    fn to_param(&self) -> Param<'_> {
        match self {
            Self::Text(text) => Param::Text(Some(text)),
            Self::Bytes(bytes) => Param::Bytes(bytes),
        }
    }
}

impl ToParam for Param<'_> {
    fn to_param(&self) -> Param<'_> {
        *self
    }
}

pub(crate) struct Row(pub Vec<Cell>);

#[derive(Clone, Hash)]
pub(crate) enum Cell {
    Null,
    Number(i64),
    /// A damaged file may hold what is not UTF-8.
    Text(Vec<u8>),
}

impl Row {
    pub fn get<T: FromCell>(&self, column: usize) -> Attempt<T> {
        self.0.get(column).and_then(T::from_cell).ok_or_else(|| unreadable(column))
    }

    pub fn text(&self, column: usize) -> Attempt<&str> {
        self.0.get(column).and_then(Cell::as_text).ok_or_else(|| unreadable(column))
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Attempt<T> {
        let text = if self.is_null(column) { "null" } else { self.text(column)? };
        serde_json::from_str(text).map_err(|_| unreadable(column))
    }

    /// For an enum that is stored as its name.
    pub fn word<T: DeserializeOwned>(&self, column: usize) -> Attempt<T> {
        serde_json::from_value(self.text(column)?.into()).map_err(|_| unreadable(column))
    }

    pub fn body_bytes(&self) -> usize {
        match self.0.last() {
            Some(Cell::Text(body)) => body.len(),
            _ => 0,
        }
    }

    fn is_null(&self, column: usize) -> bool {
        matches!(self.0.get(column), Some(Cell::Null))
    }
}

impl Cell {
    pub fn as_text(&self) -> Option<&str> {
        let Self::Text(bytes) = self else { return None };
        str::from_utf8(bytes).ok()
    }
}

fn unreadable(column: usize) -> Failure {
    Failure::Damaged(format!("column {column} of a row is not what the format says"))
}

pub(crate) trait FromCell: Sized {
    fn from_cell(cell: &Cell) -> Option<Self>;
}

macro_rules! cells {
    ($($kind:ty => |$cell:ident| $convert:expr;)*) => {$(
        impl FromCell for $kind {
            fn from_cell($cell: &Cell) -> Option<Self> {
                $convert
            }
        }
    )*};
}

cells! {
    i64 => |cell| if let Cell::Number(number) = cell { Some(*number) } else { None };
    u64 => |cell| i64::from_cell(cell)?.try_into().ok();
    bool => |cell| Some(i64::from_cell(cell)? != 0);
    Timestamp => |cell| u64::from_cell(cell).map(Timestamp::from_millis);
    String => |cell| cell.as_text().map(Into::into);
    SessionId => |cell| cell.as_text().map(Into::into);
    MessageId => |cell| cell.as_text().map(Into::into);
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: &Cell) -> Option<Self> {
        if let Cell::Null = cell { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}
