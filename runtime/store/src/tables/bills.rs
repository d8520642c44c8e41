//! The index of model calls, from which usage is summed.

use tenuto_protocol::{
    Event, Payload, Timestamp, UsageGroup, UsageReport, UsageSum, limits, to_dollars, to_nanodollars,
};

use super::{Tables, are_too_many, having_labels};
use crate::failure::Attempt;
use crate::sql::{Row, ToParam};
use crate::{Grouping, UsageQuery, facts};

const DAY_MS: u64 = 24 * 60 * 60 * 1000;
/// No real call comes near this in tokens or in nanodollars, and below it a faulty provider cannot make a sum overflow.
const LARGEST_FIGURE: u64 = 10_u64.pow(13);
const OLD_LOGS_AT_ONCE: usize = 100;
/// It marks a cursor, since a key may be empty.
const AFTER: char = '>';

const SUMS: &str = "count(*), count(b.nanodollars), CAST(sum(b.nanodollars) AS BIGINT), CAST(sum(b.input) AS BIGINT),
    CAST(sum(b.output) AS BIGINT), CAST(sum(b.cache_read) AS BIGINT), CAST(sum(b.cache_write) AS BIGINT),
    CAST(sum(b.reasoning) AS BIGINT)";

impl Tables<'_> {
    pub(super) fn add_bill(&self, key: i64, event: &Event) -> Attempt<()> {
        let Some(bill) = event.payload.bill() else { return Ok(()) };
        let usage = bill.usage;
        let tokens = |count: Option<u64>| count.unwrap_or(0).min(LARGEST_FIGURE);
        self.sql.execute(
            "INSERT INTO bills (session, seq, ended, input, output, cache_read, cache_write, reasoning, nanodollars, model)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO NOTHING",
            &[
                &key,
                &event.seq,
                &event.timestamp,
                &tokens(usage.input_tokens),
                &tokens(usage.output_tokens),
                &tokens(usage.cache_read_tokens),
                &tokens(usage.cache_write_tokens),
                &tokens(usage.reasoning_tokens),
                &usage.cost_usd.map(|cost| to_nanodollars(cost).min(LARGEST_FIGURE)),
                &facts::indexable(bill.model.unwrap_or_default()),
            ],
        )
    }

    /// It starts from the sessions that are selected, so its cost does not depend on how many others there are.
    pub fn usage(&self, query: &UsageQuery) -> Attempt<UsageReport> {
        if are_too_many(&query.labels) {
            return Ok(UsageReport { total: UsageSum::default(), groups: Vec::new(), cursor: None });
        }
        let since = query.since.unwrap_or_default();
        let until = query.until.map_or(u64::MAX, Timestamp::millis);
        let mut params: Vec<&dyn ToParam> = vec![&self.tenant, &since, &until];
        let mut labels = query.labels.iter();
        let (source, session, scope) = if let Some(id) = &query.session {
            self.existing(id)?;
            params.push(id);
            ("sessions s", "s.key", "s.id = ?4")
        } else if let Some((name, value)) = labels.next() {
            params.extend([name as &dyn ToParam, value]);
            ("labels s", "s.session", "s.name = ?4 AND s.value = ?5")
        } else {
            ("sessions s", "s.key", "s.modified >= ?2")
        };
        let filter = having_labels(labels, session, &mut params);
        let source = format!("{source} {}", joined("bills", "b", session));
        let conditions =
            format!("s.tenant = ?1 AND {scope} {filter} AND b.session = {session} AND b.ended >= ?2 AND b.ended < ?3");
        let total = self.row(&format!("SELECT {SUMS} FROM {source} WHERE {conditions}"), &params)?;
        let total = total.as_ref().map(read_sums).transpose()?.unwrap_or_default();

        let key = match &query.grouping {
            Grouping::Model => "b.model".into(),
            Grouping::Day => format!("CAST(b.ended / {DAY_MS} AS TEXT)"),
            Grouping::EveryLabel => "g.name || '=' || g.value".into(),
            Grouping::Label(name) => {
                params.push(name);
                let value =
                    format!("SELECT value FROM labels WHERE session = b.session AND name || '' = ?{}", params.len());
                format!("coalesce(({value}), '')")
            }
        };
        let selected = match query.grouping {
            Grouping::EveryLabel => {
                format!("{source} {} WHERE g.session = b.session AND {conditions}", joined("labels", "g", session))
            }
            _ => format!("{source} WHERE {conditions}"),
        };
        let after = query.cursor.as_deref().map(|cursor| cursor.strip_prefix(AFTER).unwrap_or(cursor));
        let one_more = query.limit + 1;
        params.extend([&after as &dyn ToParam, &one_more]);
        let (after_at, limit_at) = (params.len() - 1, params.len());
        let mut rows = self.sql.query(
            &format!(
                "SELECT {SUMS}, grouped FROM (SELECT b.*, {key} AS grouped FROM {selected}) b
                 WHERE ?{after_at} IS NULL OR grouped > ?{after_at} GROUP BY grouped ORDER BY grouped LIMIT ?{limit_at}"
            ),
            &params,
        )?;
        let has_more = rows.len() > query.limit;
        rows.truncate(query.limit);
        let cursor = match rows.last() {
            Some(last) if has_more => Some(format!("{AFTER}{}", last.text(8)?)),
            _ => None,
        };
        let groups = rows.iter().map(|row| read_group(row, &query.grouping)).collect::<Attempt<_>>()?;
        Ok(UsageReport { total, groups, cursor })
    }

    pub fn has_unbilled_logs(&self) -> Attempt<bool> {
        Ok(self.row("SELECT session FROM unbilled WHERE tenant = ?1 LIMIT 1", &[&self.tenant])?.is_some())
    }

    /// Indexes a part of what format 1 left out, small enough that other writes are not kept waiting.
    pub fn bill_old_logs(&self) -> Attempt<()> {
        let logs = self.sql.query(
            "SELECT session, below FROM unbilled WHERE tenant = ?1 ORDER BY session LIMIT ?2 /*+ FOR UPDATE +*/",
            &[&self.tenant, &OLD_LOGS_AT_ONCE],
        )?;
        let mut events_read = 0;
        for log in &logs {
            events_read += self.bill_old_log(log.get(0)?, log.get(1)?)?;
            if events_read >= limits::PAGE_ITEMS {
                break;
            }
        }
        Ok(())
    }

    /// Goes back through one page of the log, and returns how many events that had.
    fn bill_old_log(&self, key: i64, below: u64) -> Attempt<usize> {
        let (rows, mut has_more) = self.sql.page(
            "SELECT seq, json AS body FROM events WHERE session = ?1 AND seq < ?2 AND kind IN ('assistant.message',
                'tenuto.subagent_replied', 'session.compaction_complete', 'session.handoff', 'tenuto.run_ended')
             ORDER BY seq DESC",
            &[&key, &below],
            limits::PAGE_ITEMS,
        )?;
        // One damaged event must not keep everybody's usage from being summed. `tenuto store check` reports it.
        for event in rows.iter().filter_map(|row| Event::decode(row.text(1).ok()?).ok()) {
            if matches!(&event.payload, Payload::RunEnded(ended) if ended.inherited) {
                // All that a fork has copied bears the time at which it was made.
                let copies = "DELETE FROM bills WHERE session = ?1 AND ended = ?2";
                self.sql.execute(copies, &[&key, &event.timestamp])?;
                has_more = false;
                break;
            }
            self.add_bill(key, &event)?;
        }
        match rows.last() {
            Some(last) if has_more => {
                self.sql.execute("UPDATE unbilled SET below = ?1 WHERE session = ?2", &[&last.get::<u64>(0)?, &key])?;
            }
            _ => self.sql.execute("DELETE FROM unbilled WHERE session = ?1", &[&key])?,
        }
        Ok(rows.len())
    }
}

/// Joins a table in such a way that neither planner can do anything but look up each session in it.
fn joined(table: &str, alias: &str, session: &str) -> String {
    format!("CROSS JOIN /*+ LATERAL (SELECT * FROM +*/ {table} /*+ WHERE session = {session} OFFSET 0) +*/ {alias}")
}

fn read_sums(row: &Row) -> Attempt<UsageSum> {
    let count = |column| Attempt::Ok(row.get::<Option<u64>>(column)?.unwrap_or(0));
    Ok(UsageSum {
        model_calls: count(0)?,
        unpriced_calls: count(0)? - count(1)?,
        cost_usd: row.get::<Option<u64>>(2)?.map(to_dollars),
        input_tokens: count(3)?,
        output_tokens: count(4)?,
        cache_read_tokens: count(5)?,
        cache_write_tokens: count(6)?,
        reasoning_tokens: count(7)?,
    })
}

fn read_group(row: &Row, grouping: &Grouping) -> Attempt<UsageGroup> {
    let mut key: String = row.get(8)?;
    if let Grouping::Day = grouping {
        key = Timestamp::from_millis(key.parse().unwrap_or(0) * DAY_MS).to_string();
        key.truncate("2026-01-31".len());
    }
    Ok(UsageGroup { key, sum: read_sums(row)? })
}
