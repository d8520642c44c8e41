//! `tenuto stalls`.

use tenuto_client::Client;
use tenuto_protocol::methods::ListStalls;
use tenuto_protocol::{ListStallsParams, Result, Stall, StallNeed, limits};

use crate::flags::StallsFlags;
use crate::lookup;
use crate::terminal::{age, escape, print_list, table, word};

pub async fn run(client: &Client, flags: StallsFlags) -> Result<()> {
    let labels = Some(flags.labels.into_iter().collect());
    let params = ListStallsParams { labels, limit: Some(limits::PAGE_ITEMS), cursor: None };
    let stalls = client.list::<ListStalls>(&params, None).await?;
    print_list(&stalls, flags.json, "No run has stalled.", as_table)
}

fn as_table(stalls: &[Stall]) -> String {
    let row = |stall: &Stall| {
        [lookup::short(stall.session_id.as_str()), word(&stall.cause.needs), age(stall.since), cure(stall)]
    };
    table(["SESSION", "NEEDS", "SINCE", "GOES ON WHEN"], stalls.iter().map(row))
}

fn cure(stall: &Stall) -> String {
    match stall.cause.needs {
        StallNeed::Host => {
            let tools: Vec<_> = stall.cause.tools.iter().map(|tool| escape::name(tool)).collect();
            format!("an application resumes it with {}", tools.join(", "))
        }
        StallNeed::Provider => "an application resumes it with its provider".into(),
        StallNeed::Resume if stall.cause.held => "it gets a message, or is resumed: its queue is held".into(),
        StallNeed::Resume => "it is resumed, by its application or `tenuto run --resume`".into(),
    }
}
