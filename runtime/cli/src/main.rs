//! The `tenuto` executable.

mod agent;
mod demo;
mod doctor;
mod flags;
mod help;
mod home;
mod jobs;
mod logging;
mod lookup;
mod mcp;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod name_service;
mod reply;
mod request_text;
mod requests;
mod seats;
mod serve;
mod sessions;
mod sidecar;
mod stalls;
mod standing;
mod store;
mod terminal;
mod timers;
mod usage;

use std::io::{IsTerminal, Read};
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use tenuto_protocol::{Error, ErrorCode, Result};
use tenuto_server::Sources;

use crate::agent::Exit;
use crate::flags::{Command, Flags};

const FIRST_REQUEST: Duration = Duration::from_secs(1);

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    name_service::use_built_in_sources();
    tenuto_tools::process::supervise_if_asked();
    tenuto_tools::convert_page_if_asked();
    tenuto_server::check_schema_if_asked();
    let flags = Flags::try_parse().unwrap_or_else(|fault| {
        let _ = fault.print();
        if fault.use_stderr() {
            wait_for_first_request();
        }
        std::process::exit(fault.exit_code())
    });
    let exit = run(flags).unwrap_or_else(|failure| {
        logging::report_failure(&failure);
        wait_for_first_request();
        Exit::Failure
    });
    ExitCode::from(exit as u8)
}

/// A stock SDK reports what a sidecar wrote to stderr only if it has sent its first request by the time that the sidecar
/// exits. Otherwise all that its user sees is a broken pipe.
fn wait_for_first_request() {
    if std::env::args_os().any(|flag| flag == "--stdio") && !std::io::stdin().is_terminal() {
        let (sender, has_come) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(std::io::stdin().read(&mut [0; 4096])));
        let _ = has_come.recv_timeout(FIRST_REQUEST);
    }
}

fn run(flags: Flags) -> Result<Exit> {
    let _log = logging::start(flags.log_level, flags.log_format)?;
    let config = &Sources { file: flags.config, store: flags.store };
    match flags.command {
        Some(Command::Run(run)) => return block_on(agent::run::run(run, config)),
        Some(Command::Chat(chat)) => return block_on(agent::chat::run(chat, config)),
        Some(Command::Acp(editor)) => block_on(serve::editor(editor, config))?,
        Some(Command::Sessions(command)) => {
            block_on(sidecar::briefly(config, async |client| sessions::run(client, command).await))?;
        }
        Some(Command::Requests(command)) => {
            block_on(sidecar::briefly(config, async |client| requests::run(client, command).await))?;
        }
        Some(Command::Jobs(command)) => {
            block_on(sidecar::briefly(config, async |client| jobs::run(client, command).await))?;
        }
        Some(Command::Timers(command)) => {
            block_on(sidecar::briefly(config, async |client| timers::run(client, command).await))?;
        }
        Some(Command::Stalls(flags)) => {
            block_on(sidecar::briefly(config, async |client| stalls::run(client, flags).await))?;
        }
        Some(Command::Usage(flags)) => {
            block_on(sidecar::briefly(config, async |client| usage::run(client, flags).await))?;
        }
        Some(Command::Seats(command)) => {
            block_on(sidecar::briefly(config, async |client| seats::run(client, command).await))?;
        }
        Some(Command::Mcp(command)) => block_on(mcp::run(command, config))?,
        Some(Command::Doctor(flags)) => return block_on(doctor::run(flags, config)),
        Some(Command::Store(command)) => store::run(command, config)?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Flags::command(), "tenuto", &mut script);
            terminal::print(script)?;
        }
        Some(Command::Schema) => terminal::print(format!("{:#}\n", tenuto_protocol::schema()))?,
        Some(Command::Demo) => block_on(demo::run(config))?,
        Some(Command::Serve(server)) => block_on(serve::server(server, config))?,
        None => block_on(serve::sidecar(flags.sidecar, config))?,
    }
    Ok(Exit::Success)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|cause| {
        Error::new(ErrorCode::Internal, format!("Cannot start: {cause}. Check the limit on open files."))
    })?;
    let result = executor.block_on(work);
    // A read of stdin cannot be cancelled, so an orderly shutdown could wait for ever.
    executor.shutdown_background();
    result
}
