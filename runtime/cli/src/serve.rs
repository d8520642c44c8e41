//! Running as a sidecar or a server.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use tenuto_protocol::{Error, ErrorCode, Result};
use tenuto_server::{Config, Options, Runtime, TcpAccess, TcpServer, serve_stdio};

use crate::flags::ServeFlags;
use crate::home;

pub async fn run(flags: ServeFlags, config_file: Option<&Path>) -> Result<()> {
    let told_to_stop =
        stop_signal().map_err(|cause| Error::new(ErrorCode::Internal, format!("Cannot catch signals: {cause}.")))?;
    if flags.remote {
        tracing::warn!("--remote is ignored: Tenuto has no remote sessions");
    }
    let home = home::state_folder()?;
    let config = Config::load(config_file, &home, flags.auth_token_env.as_deref())?;
    let idle_timeout = Some(Duration::from_secs(flags.session_idle_timeout)).filter(|timeout| !timeout.is_zero());
    let runtime = Runtime::start(Options { home, config, idle_timeout });

    // Serving is a task of its own, so that clients still hear of the parking after a signal.
    let serving = if flags.stdio {
        tokio::spawn(serve_stdio(runtime.clone()))
    } else {
        let access = if flags.no_auth { TcpAccess::Open } else { TcpAccess::Token };
        let (host, port) = (flags.host.as_deref().unwrap_or("127.0.0.1"), flags.port.unwrap_or(0));
        let server = TcpServer::bind(runtime.clone(), host, port, access).await?;
        // Stock SDKs read the port from this line.
        let _ = writeln!(std::io::stdout(), "CLI server listening on port {}", server.address().port());
        tokio::spawn(server.serve())
    };
    let stdin_closed = async { tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await };
    tokio::select! {
        _ = serving => {}
        () = told_to_stop => {}
        _ = stdin_closed, if flags.exit_with_stdin && !flags.stdio => {}
    }
    runtime.stop().await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    // Once caught, passing a limit on file size is a failed write, as a full disk is, and not the end of the process.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
