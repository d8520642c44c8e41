//! The `tenuto` executable.

mod demo;
mod flags;
mod home;
mod logging;
mod serve;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use tenuto_protocol::{Error, ErrorCode, Result};

use crate::flags::{Command, Flags};

fn main() -> ExitCode {
    match run(Flags::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "tenuto: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(flags: Flags) -> Result<()> {
    let _log = logging::start(flags.log_level);
    match flags.command {
        Some(Command::Schema) => {
            // A reader that has seen enough, such as `head`, is no failure.
            let _ = writeln!(std::io::stdout(), "{:#}", tenuto_protocol::schema());
            Ok(())
        }
        Some(Command::Demo) => block_on(demo::run(flags.config.as_deref())),
        Some(Command::Serve(server)) => block_on(serve::server(server, flags.config.as_deref())),
        None => block_on(serve::sidecar(flags.sidecar, flags.config.as_deref())),
    }
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|cause| {
        Error::new(ErrorCode::Internal, format!("Cannot start: {cause}. Check the limit on open files."))
    })?;
    let result = executor.block_on(work);
    // A read of stdin cannot be cancelled, so an orderly shutdown could wait for ever.
    executor.shutdown_background();
    result
}
