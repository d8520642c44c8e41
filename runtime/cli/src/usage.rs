//! `tenuto usage`.

use tenuto_client::Client;
use tenuto_protocol::methods::GetUsage;
use tenuto_protocol::{Result, UsageParams, UsageReport, UsageSum};

use crate::flags::UsageFlags;
use crate::lookup;
use crate::terminal::{Style, escape, json_line, notes, print, table};

pub async fn run(client: &Client, flags: UsageFlags) -> Result<()> {
    let session_id = match &flags.session {
        Some(given) => Some(lookup::session(client, given).await?),
        None => None,
    };
    let params = UsageParams {
        session_id,
        labels: Some(flags.labels.into_iter().collect()),
        since: flags.since,
        until: flags.until,
        group_by: Some(flags.group_by.clone()),
        ..UsageParams::default()
    };
    let report = whole_report(client, params).await?;
    if flags.json {
        return print(json_line(&report));
    }
    if report.total.model_calls == 0 {
        notes::say(Style::Dim, "No model call is on record.");
        return Ok(());
    }
    let grouping = escape::name(flags.group_by.trim_start_matches("label:")).to_uppercase();
    let heading = [grouping.as_str(), "CALLS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "REASONING", "COST"];
    let name = |key: &str| if key.is_empty() { "(none)".into() } else { escape::name(key) };
    let groups = report.groups.iter().map(|group| row(name(&group.key), &group.sum));
    print(table(heading, groups.chain([row("total".into(), &report.total)])))?;
    if report.total.unpriced_calls > 0 {
        let count = report.total.unpriced_calls;
        let note = format!("Calls with no price, which the cost leaves out: {count}. See [prices] in tenuto.toml.");
        notes::say(Style::Dim, &note);
    }
    Ok(())
}

async fn whole_report(client: &Client, mut params: UsageParams) -> Result<UsageReport> {
    let mut report = client.call::<GetUsage>(&params).await?;
    while let Some(cursor) = report.cursor.take() {
        params.cursor = Some(cursor);
        let page = client.call::<GetUsage>(&params).await?;
        report.groups.extend(page.groups);
        report.cursor = page.cursor;
    }
    Ok(report)
}

fn row(name: String, sum: &UsageSum) -> [String; 8] {
    [
        name,
        sum.model_calls.to_string(),
        sum.input_tokens.to_string(),
        sum.cache_read_tokens.to_string(),
        sum.cache_write_tokens.to_string(),
        sum.output_tokens.to_string(),
        sum.reasoning_tokens.to_string(),
        sum.cost_usd.map_or_else(|| "-".into(), |dollars| format!("${dollars:.4}")),
    ]
}
