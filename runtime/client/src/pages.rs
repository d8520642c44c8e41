//! Reading a list that comes in pages.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tenuto_protocol::methods::{self, Method};
use tenuto_protocol::{
    Error, EventJson, Labels, ListFilter, ListParams, Mail, OpenRequest, PageSessionsParams, Result, SessionId,
    SessionMetadata, SessionState, Stall, Thread, Timestamp, UsageParams, UsageReport, json,
};

use crate::Client;
use crate::link::{members, unreadable};

/// A method that takes a `cursor`, and answers with one list and the cursor of the next page.
pub trait Paged: Method {
    type Item: DeserializeOwned;
}

macro_rules! paged {
    ($($method:ident => $member:literal: $item:ty,)*) => {
        $(impl Paged for methods::$method {
            type Item = $item;
        })*

        /// Names the member of a page that holds its items.
        fn list_of(method: &str) -> Result<&'static str> {
            match method {
                $(methods::$method::NAME => Ok($member),)*
                _ => Err(Error::invalid_params(format!("{method} does not answer in pages. Use `call`."))),
            }
        }
    };
}

paged! {
    ListMail => "mail": Mail,
    ListRequests => "requests": OpenRequest,
    ListStalls => "stalls": Stall,
    ListThreads => "threads": Thread,
    PageSessions => "sessions": SessionMetadata,
    ReadLog => "events": EventJson,
}

/// A session must match all that is given.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct SessionQuery {
    pub filter: Option<ListFilter>,
    pub labels: Option<Labels>,
    pub state: Option<SessionState>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageEnd {
    cursor: Option<Box<RawValue>>,
    /// A log gives a cursor even at its end.
    has_more: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    session_id: SessionId,
    modified_time: Timestamp,
}

impl Client {
    /// Gives the items of every page, or the first `limit` of them.
    pub async fn list<M: Paged>(&self, params: &M::Params, limit: Option<usize>) -> Result<Vec<M::Item>> {
        self.list_raw(M::NAME, &json::encode(params), limit).await?.iter().map(|item| read(item)).collect()
    }

    pub(crate) async fn list_raw(
        &self,
        method: &str,
        params: &RawValue,
        limit: Option<usize>,
    ) -> Result<Vec<Box<RawValue>>> {
        if limit == Some(0) {
            return Err(Error::invalid_params("`limit` must be 1 or more. Leave it out to get every item."));
        }
        let limit = limit.unwrap_or(usize::MAX);
        let mut items = Vec::new();
        let mut page = self.call_raw(method, params).await?;
        loop {
            items.extend(items_of(&page, list_of(method)?)?);
            let end: PageEnd = read(&page)?;
            let Some(cursor) = end.cursor else { break };
            if end.has_more == Some(false) || items.len() >= limit {
                break;
            }
            let mut next = members(params.get())?;
            next.insert("cursor".into(), &cursor);
            page = self.call_raw(method, &json::encode(&next)).await?;
        }
        items.truncate(limit);
        Ok(items)
    }

    /// Sums the tokens and the cost of model calls, with the groups of every page.
    pub async fn usage(&self, mut params: UsageParams) -> Result<UsageReport> {
        let mut report = self.call::<methods::GetUsage>(&params).await?;
        while let Some(cursor) = report.cursor.take() {
            params.cursor = Some(cursor);
            let page = self.call::<methods::GetUsage>(&params).await?;
            report.groups.extend(page.groups);
            report.cursor = page.cursor;
        }
        Ok(report)
    }

    /// Gives the sessions that match, the last changed first.
    pub async fn list_sessions(&self, query: SessionQuery) -> Result<Vec<SessionMetadata>> {
        self.list_sessions_raw(query).await?.iter().map(|session| read(session)).collect()
    }

    /// The sessions stay undecoded, so that what a newer runtime says of them reaches the other languages.
    pub(crate) async fn list_sessions_raw(&self, query: SessionQuery) -> Result<Vec<Box<RawValue>>> {
        let SessionQuery { filter, labels, state } = query;
        if labels.is_none() && state.is_none() {
            return self.sessions_matching(filter).await;
        }
        let by_labels = json::encode(&PageSessionsParams { labels, state, ..PageSessionsParams::default() });
        let mut found = Vec::new();
        for session in self.list_raw(methods::PageSessions::NAME, &by_labels, None).await? {
            found.push((read::<Listed>(&session)?, session));
        }
        if filter.as_ref().is_some_and(|filter| *filter != ListFilter::default()) {
            let mut allowed = HashSet::new();
            for session in self.sessions_matching(filter).await? {
                allowed.insert(read::<Listed>(&session)?.session_id);
            }
            found.retain(|(listed, _)| allowed.contains(&listed.session_id));
        }
        found.sort_by_key(|(listed, _)| Reverse(listed.modified_time));
        Ok(found.into_iter().map(|(_, session)| session).collect())
    }

    async fn sessions_matching(&self, filter: Option<ListFilter>) -> Result<Vec<Box<RawValue>>> {
        items_of(&self.call_raw(methods::List::NAME, &json::encode(&ListParams { filter })).await?, "sessions")
    }
}

fn items_of(page: &RawValue, list: &str) -> Result<Vec<Box<RawValue>>> {
    read(members(page.get())?.get(list).unwrap_or(&RawValue::NULL))
}

fn read<T: DeserializeOwned>(part: &RawValue) -> Result<T> {
    serde_json::from_str(part.get()).map_err(|cause| unreadable("A page", cause))
}
