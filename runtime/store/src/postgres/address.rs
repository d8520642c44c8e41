//! Where the server is, and how it is trusted.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::StoreError;
use crate::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const KEEPALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// It has turned out to lead to a pooler, which gives each transaction whatever backend is free.
    pub(super) is_pooled: Arc<AtomicBool>,
}

impl Address {
    /// `url` is what follows the scheme. The error completes "The store's URL".
    pub fn parse(url: &str, password: Option<&str>) -> Result<Self, String> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut authorities, mut others) = (None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value.to_ascii_lowercase()),
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => authorities = Some(percent_decode_str(path).decode_utf8_lossy()),
                _ => others.push(pair),
            }
        }
        let faulty = "is not valid. Percent-encode its password, and check its options against docs/deployment.md";
        // The rest of such a password would be taken for the host, and shown in errors.
        if base.matches('@').count() > 1 {
            return Err(faulty.into());
        }
        let mut config: Config = format!("postgres://{base}?{}", others.join("&")).parse().map_err(|_| faulty)?;
        if config.get_hosts().is_empty() {
            return Err("names no host. Write it like postgres://USER@HOST/DATABASE".into());
        }
        let uses_tls = match mode.as_deref() {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => authorities.is_some() || !is_local(&config),
            Some(_) => return Err("has an unknown sslmode. Use disable or verify-full".into()),
        };
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).keepalives_idle(KEEPALIVE);
        if let Some(password) = password.filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("tenuto");
        }
        let tls = MakeRustlsConnect::new(trust(uses_tls, authorities.as_deref())?);
        Ok(Self { config, tls, is_pooled: Arc::default() })
    }

    pub fn explain(&self, failure: Failure) -> StoreError {
        failure.explain(&self.to_string(), "Check its URL, and that the role may create and use the schema `tenuto`.")
    }
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// With TLS, the server's certificate and name are always checked.
fn trust(uses_tls: bool, authorities: Option<&str>) -> Result<ClientConfig, String> {
    let failed = |cause| format!("needs TLS, which could not be set up: {cause}. Give `sslrootcert`");
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(failed)?;
    let mut roots = RootCertStore::empty();
    match authorities {
        _ if !uses_tls => {}
        None => return Ok(builder.with_platform_verifier().map_err(failed)?.with_no_client_auth()),
        Some(path) => {
            roots.add_parsable_certificates(
                CertificateDer::pem_file_iter(path).into_iter().flatten().map_while(Result::ok),
            );
            if roots.is_empty() {
                return Err(format!("has the sslrootcert {path}, where no certificate can be read. Give a PEM file"));
            }
        }
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// Without the password.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name,
            _ => "localhost",
        };
        let (port, database) = (self.config.get_ports().first().unwrap_or(&5432), self.config.get_dbname());
        write!(f, "postgres://{host}:{port}/{}", database.unwrap_or_default())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
