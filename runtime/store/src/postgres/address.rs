//! Where the server is, as its URL says.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, TlsFiles, Trust};
use crate::StoreError;
use crate::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const KEEPALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// The URL says, or it has turned out, that it leads to a pooler, which gives each transaction whatever backend is free.
    pub(super) is_pooled: Arc<AtomicBool>,
}

impl Address {
    /// Without a name in the URL, the server takes the user's.
    pub fn database(&self) -> &str {
        self.config.get_dbname().or(self.config.get_user()).unwrap_or_default()
    }

    pub fn server(&self) -> String {
        format!("{:?} {:?}", self.config.get_hosts(), self.config.get_ports())
    }

    /// `url` is what follows the scheme. The error completes "The store's URL".
    pub fn parse(url: &str, password: Option<&str>) -> Result<Self, String> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let mut mode = None;
        let mut files = TlsFiles::default();
        let mut is_pooled = false;
        let mut others = Vec::new();
        let decoded = |path| Some(percent_decode_str(path).decode_utf8_lossy().into_owned());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value.to_ascii_lowercase()),
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => files.authorities = decoded(path),
                Some(("sslcert", path)) => files.certificate = decoded(path),
                Some(("sslkey", path)) => files.key = decoded(path),
                Some(("pgbouncer", value)) => is_pooled = value == "true",
                _ => others.push(pair),
            }
        }
        let faulty = "is not valid. Percent-encode its password, and check its options against docs/deployment.md";
        // The rest of such a password would be taken for the host, and shown in errors.
        if base.matches('@').count() > 1 {
            return Err(faulty.into());
        }
        let mut config: Config = format!("postgres://{base}?{}", others.join("&")).parse().map_err(|_| {
            match refused_option(base, &others) {
                Some(name) => {
                    format!("has the option `{name}`, which is unknown or has a faulty value. See docs/deployment.md")
                }
                None => faulty.into(),
            }
        })?;
        if config.get_hosts().is_empty() {
            return Err("names no host. Write it like postgres://USER@HOST/DATABASE".into());
        }
        let needs_tls = files.authorities.is_some() || files.certificate.is_some() || !is_local(&config);
        let trust = match mode.as_deref() {
            Some("verify-ca") => Trust::Authority,
            Some("require" | "verify-full") => Trust::AuthorityAndName,
            None | Some("allow" | "prefer") if needs_tls => Trust::AuthorityAndName,
            None | Some("allow" | "prefer" | "disable") => Trust::WithoutTls,
            Some(_) => return Err("has an unknown sslmode. Use disable, verify-ca or verify-full".into()),
        };
        config.ssl_mode(if trust == Trust::WithoutTls { SslMode::Disable } else { SslMode::Require });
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
        let tls = MakeRustlsConnect::new(tls::config(trust, &files)?);
        Ok(Self { config, tls, is_pooled: Arc::new(is_pooled.into()) })
    }

    pub fn explain(&self, failure: Failure) -> StoreError {
        failure.explain(&self.to_string(), "Check its URL, and that the role may create and use the schema `tenuto`.")
    }
}

/// Gives `None` if the fault may be elsewhere. After a `?` in a password, what looks like an option is the rest of that
/// password, and must not be shown.
fn refused_option<'a>(base: &str, options: &[&'a str]) -> Option<&'a str> {
    let is_valid = |option: &str| format!("postgres://{base}?{option}").parse::<Config>().is_ok();
    if !is_valid("") || options.iter().any(|option| option.contains('@')) {
        return None;
    }
    // The same holds for a `&` in a password that is itself an option.
    let before_password = options.iter().take_while(|option| !option.starts_with("password="));
    let (name, _) = before_password.copied().find(|option| !is_valid(option))?.split_once('=')?;
    Some(name)
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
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
