//! `tenuto store`. These work on the store itself, and start no runtime.

use std::io::{Write, stderr};

use tenuto_protocol::{Error, ErrorCode, Result};
use tenuto_server::{Config, Sources};
use tenuto_store::{Checked, Copied, Location, Progress};

use crate::flags::StoreCommand;
use crate::{home, terminal};

const BAR_WIDTH: u64 = 30;

pub fn run(command: StoreCommand, sources: &Sources) -> Result<()> {
    let home = home::state_folder()?;
    match command {
        StoreCommand::Check => check(&Config::load(sources, &home, None)?.store.location),
        StoreCommand::Copy { to } => {
            let target = Sources { store: to.or(sources.store.clone()), ..sources.clone() };
            copy(&Location::in_folder(&home), &Config::load(&target, &home, None)?.store.location)
        }
    }
}

fn check(location: &Location) -> Result<()> {
    let Checked { sessions, events, faults } = tenuto_store::check(location)?;
    faults.iter().try_for_each(|fault| terminal::print(format!("{}\n", terminal::escape::prose(fault))))?;
    if !faults.is_empty() {
        return Err(Error::new(ErrorCode::StoreCorrupt, "The store is damaged, as listed above. Nothing was changed."));
    }
    terminal::print(format!("The store is sound. Sessions: {sessions}. Events: {events}.\n"))
}

fn copy(from: &Location, to: &Location) -> Result<()> {
    let (is_terminal, mut shown) = (terminal::takes_controls(&stderr()), None);
    // A terminal gets one line that moves, and a log a line for each tenth.
    let show = |Progress { is_verifying, rows_done, rows }| {
        let percent = (rows_done * 100).checked_div(rows).unwrap_or(100).min(100);
        let step = (is_verifying, if is_terminal { percent } else { percent / 10 });
        if shown.replace(step) != Some(step) {
            let (stage, bar) =
                (if is_verifying { "Verifying" } else { "Copying" }, "#".repeat((percent * BAR_WIDTH / 100) as usize));
            let (start, end) = if is_terminal { ("\r", "") } else { ("", "\n") };
            let _ = write!(stderr(), "{start}{stage:9} [{bar:width$}] {percent:3}%{end}", width = BAR_WIDTH as usize);
            terminal::notes::set_mid_line(is_terminal);
        }
    };
    let Copied { sessions, events } = tenuto_store::copy(from, to, show)?;
    terminal::notes::make_room();
    terminal::print(format!(
        "Copied and verified. Sessions: {sessions}. Events: {events}. The SQLite file is unchanged.\n"
    ))
}
