//! Running as a sidecar, a server, or an editor's agent.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::{Error, ErrorCode, Result};
use tenuto_server::{Config, Door, Keys, Node, Options, Sources, Tls, Traces, Unattended, serve_stdio, serve_tcp};
use tokio::task::JoinHandle;

use crate::flags::{CommonFlags, EditorFlags, IDLE_MIB, IDLE_SECONDS, ServerFlags, SidecarFlags};
use crate::home;

pub async fn sidecar(flags: SidecarFlags, sources: &Sources) -> Result<()> {
    let told_to_stop = catch_signals()?;
    if flags.remote {
        tracing::warn!("--remote is ignored: Tenuto has no remote sessions");
    }
    let unattended = if flags.only_attended {
        Unattended::Never
    } else {
        Unattended::WhenWoken { only_own_sessions: flags.only_own_sessions }
    };
    let (tls, traces) = (tls(&flags.common)?, Traces::start());
    let mut options = options(&flags.common, sources, unattended)?;
    options.requires_workspace_trust = flags.require_workspace_trust;
    let node = Node::start(options);
    node.settle_rewinds().await;
    let serving = match flags.stdio {
        true => tokio::spawn(serve_stdio(node.clone())),
        false => listen_on_tcp(&node, &flags.common, keys(&node, &flags.common)?, tls).await?,
    };
    run_to_end(&node, traces, serving, told_to_stop, flags.common.exit_with_stdin && !flags.stdio).await
}

pub async fn server(flags: ServerFlags, sources: &Sources) -> Result<()> {
    let told_to_stop = catch_signals()?;
    // A thread at work takes a descriptor for its model and one for each reader, and the usual soft limit is 1,024.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let ServerFlags { http: (host, port), read_only, common } = flags;
    let mut options = options(&common, sources, Unattended::Always)?;
    options.config.read_only |= read_only;
    if let Err(no_model) = options.config.default_endpoint() {
        tracing::warn!("threads cannot run: {no_model}");
    }
    let hosts = options.config.hosts.iter().chain([&host]).cloned().collect();
    let origins = options.config.origins.clone();
    let (tls, traces) = (tls(&common)?, Traces::start());
    let node = Node::start(options);
    node.settle_rewinds().await;
    let door = Door::bind(&host, port, keys(&node, &common)?, tls).await?;
    if common.port.is_some() || common.host.is_some() {
        listen_on_tcp(&node, &common, door.keys.clone(), door.tls.clone()).await?;
    }
    let scheme = if door.tls.is_some() { "https" } else { "http" };
    let _ = writeln!(std::io::stdout(), "Threads and console at {scheme}://{}/", door.address);
    let serving = tokio::spawn(tenuto_http::serve(node.clone(), door, hosts, origins));
    run_to_end(&node, traces, serving, told_to_stop, common.exit_with_stdin).await
}

pub async fn editor(mut flags: EditorFlags, sources: &Sources) -> Result<()> {
    let told_to_stop = catch_signals()?;
    let home = home::state_folder()?;
    let traces = Traces::start();
    let config = Config::load(sources, &home, None)?;
    flags.policy.add_usual_writable(&config);
    let node = Node::start(Options {
        config,
        home,
        idle_timeout: Some(Duration::from_secs(IDLE_SECONDS)),
        idle_bytes: IDLE_MIB.get() * 1024 * 1024,
        unattended: Unattended::WhenWoken { only_own_sessions: false },
        requires_workspace_trust: true,
    });
    node.settle_rewinds().await;
    let serving = tokio::spawn(tenuto_acp::serve(&node, flags)?);
    run_to_end(&node, traces, serving, told_to_stop, false).await
}

fn options(flags: &CommonFlags, sources: &Sources, unattended: Unattended) -> Result<Options> {
    let home = home::state_folder()?;
    let mut config = Config::load(sources, &home, flags.auth_token_env.as_deref())?;
    if flags.allow_all {
        config.allow_all();
    }
    config.tls_key = flags.tls_key.as_ref().and_then(|key| std::path::absolute(key).ok());
    let idle_timeout = Some(Duration::from_secs(flags.session_idle_timeout)).filter(|timeout| !timeout.is_zero());
    let idle_bytes = flags.session_idle_memory.get().saturating_mul(1024 * 1024);
    Ok(Options { home, config, idle_timeout, idle_bytes, unattended, requires_workspace_trust: false })
}

fn keys(node: &Node, flags: &CommonFlags) -> Result<Keys> {
    if flags.no_auth { Ok(Keys::default()) } else { Keys::load(node) }
}

fn tls(flags: &CommonFlags) -> Result<Option<Tls>> {
    flags
        .tls_cert
        .as_ref()
        .zip(flags.tls_key.as_ref())
        .map(|(certificate, key)| Tls::load(certificate, key))
        .transpose()
}

async fn listen_on_tcp(node: &Arc<Node>, flags: &CommonFlags, keys: Keys, tls: Option<Tls>) -> Result<JoinHandle<()>> {
    let door = Door::bind(flags.host.as_deref().unwrap_or("127.0.0.1"), flags.port.unwrap_or(0), keys, tls).await?;
    // Stock SDKs read the port from this line.
    let _ = writeln!(std::io::stdout(), "CLI server listening on port {}", door.address.port());
    Ok(tokio::spawn(serve_tcp(node.clone(), door)))
}

/// Serving is a task of its own, so that clients still hear of the parking after a signal.
async fn run_to_end(
    node: &Node,
    traces: Traces,
    serving: JoinHandle<()>,
    told_to_stop: impl Future<Output = ()>,
    ends_with_stdin: bool,
) -> Result<()> {
    let stdin_closed = async { tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await };
    tokio::select! {
        _ = serving => {}
        () = told_to_stop => {}
        _ = stdin_closed, if ends_with_stdin => {}
    }
    node.stop().await;
    traces.finish().await;
    Ok(())
}

fn catch_signals() -> Result<impl Future<Output = ()>> {
    stop_signal().map_err(|cause| Error::new(ErrorCode::Internal, format!("Cannot catch signals: {cause}.")))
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
