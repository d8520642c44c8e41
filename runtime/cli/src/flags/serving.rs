//! The flags of a runtime: a server, or a sidecar.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

pub const IDLE_SECONDS: u64 = 900;
pub const IDLE_MIB: NonZeroUsize = NonZeroUsize::new(512).unwrap();

#[derive(Args)]
pub struct ServerFlags {
    /// Where to serve HTTP: HOST:PORT, or a port on 127.0.0.1
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8787", value_parser = host_and_port)]
    pub http: (String, u16),
    /// Refuse every write, from any token
    #[arg(long)]
    pub read_only: bool,
    #[command(flatten)]
    pub common: CommonFlags,
}

#[derive(Args)]
pub struct SidecarFlags {
    /// Serve one client on stdin and stdout
    #[arg(long, conflicts_with_all = ["port", "host", "no_auth", "tls_cert", "tls_key"])]
    pub stdio: bool,
    /// Serve clients on TCP, unless --stdio is given too
    #[arg(long, visible_alias = "server")]
    headless: bool,
    #[command(flatten)]
    pub common: CommonFlags,
    /// For a runtime that will not last: leave the model calls of sessions with no client to a server
    #[arg(long, hide = true)]
    pub only_attended: bool,
    /// For the runtime of `run` and `chat`: leave the deadlines of sessions that it has not loaded to another runtime
    #[arg(long, hide = true)]
    pub only_own_sessions: bool,
    /// For the runtime of `run` and `chat`: start only trusted workspaces' MCP servers, whoever made the session
    #[arg(long, hide = true)]
    pub require_workspace_trust: bool,

    // Stock SDKs pass these. Tenuto never updates itself, stores no login and has no remote sessions.
    #[arg(long, hide = true)]
    no_auto_update: bool,
    #[arg(long, hide = true)]
    no_auto_login: bool,
    #[arg(long, hide = true)]
    cli_login_sync_integration_id: Option<String>,
    #[arg(long, hide = true)]
    pub remote: bool,
}

#[derive(Args)]
pub struct CommonFlags {
    /// The port for JSON-RPC on TCP; 0 for any free one
    #[arg(long)]
    pub port: Option<u16>,
    /// The address for JSON-RPC on TCP [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    pub host: Option<String>,
    /// Serve only TLS, with the certificates in this PEM file, the server's own first
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The PEM file with the private key for --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Let clients in without a token; only on a loopback address
    #[arg(long)]
    pub no_auth: bool,
    /// Let every call run without approval, unless a rule denies it or asks
    #[arg(long, alias = "yolo")]
    pub allow_all: bool,
    /// Park every session and exit when stdin closes
    #[arg(long)]
    pub exit_with_stdin: bool,
    /// Unload a session that has been idle for this long; 0 for never
    #[arg(long, value_name = "SECONDS", default_value_t = IDLE_SECONDS)]
    pub session_idle_timeout: u64,
    /// Unload idle sessions sooner, oldest first, when they hold about this much
    #[arg(long, value_name = "MIB", default_value_t = IDLE_MIB)]
    pub session_idle_memory: NonZeroUsize,
    /// The environment variable that holds the token for COPILOT_API_URL
    #[arg(long, value_name = "NAME")]
    pub auth_token_env: Option<String>,
}

fn host_and_port(address: &str) -> Result<(String, u16), &'static str> {
    let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
    let port = port.parse().ok().filter(|_| !host.contains('/')).ok_or("give one like 127.0.0.1:8787")?;
    Ok((if host.is_empty() { "127.0.0.1" } else { host.trim_matches(['[', ']']) }.into(), port))
}
