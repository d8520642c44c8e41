use std::time::Duration;

use reqwest::{Certificate, Client, redirect};
use tenuto_protocol::{ErrorCode, Result};
use tokio::sync::OnceCell;
use url::{Host, Url};

use super::root_cause;
use crate::failure::Failure;
use crate::{bad_option, read_named_file};

/// A connection pool that is made at its first use. Endpoints share pools, unless they bring their own authorities.
pub(super) struct LazyClient {
    tls: bool,
    loopback: bool,
    authorities: Vec<Certificate>,
    own: OnceCell<Client>,
}

/// Indexed by `tls`, then by `loopback`.
static SHARED: [[OnceCell<Client>; 2]; 2] = [const { [const { OnceCell::const_new() }; 2] }; 2];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
const IDLE_CONNECTIONS: usize = 128;

impl LazyClient {
    pub fn new(url: &Url, ca_file: Option<&str>) -> Result<Self> {
        let loopback = match url.host() {
            Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
            Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
            None => false,
        };
        let authorities = ca_file.map(read_authorities).transpose()?.unwrap_or_default();
        Ok(Self { tls: url.scheme() == "https", loopback, authorities, own: OnceCell::new() })
    }

    pub async fn get(&self) -> Result<&Client, Failure> {
        let shared = &SHARED[usize::from(self.tls)][usize::from(self.loopback)];
        let cell = if self.authorities.is_empty() { shared } else { &self.own };
        cell.get_or_try_init(|| self.build()).await.map_err(|cause| {
            let cure = "Install the system's CA certificates, or check the provider's caFile.";
            Failure::new(ErrorCode::ModelUnreachable, "needs TLS, which could not be set up", cure).quoting(cause)
        })
    }

    async fn build(&self) -> Result<Client, String> {
        // This fails only if a provider is installed already, and any will do.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .redirect(redirect::Policy::none())
            .tcp_nodelay(true)
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(IDLE_CONNECTIONS);
        let builder = if self.loopback { builder.no_proxy() } else { builder };
        let authorities = self.authorities.clone();
        if !self.tls {
            return builder.tls_certs_only(authorities).build().map_err(root_cause);
        }
        // Reading the system's authorities takes long enough to hold up other sessions.
        let built = tokio::task::spawn_blocking(|| builder.tls_certs_merge(authorities).build()).await;
        built.map_err(|error| error.to_string())?.map_err(root_cause)
    }
}

/// The pool that endpoints like `url` share, for the process's other requests. `None` if TLS cannot be set up.
pub async fn shared_client(url: &Url) -> Option<Client> {
    LazyClient::new(url, None).ok()?.get().await.ok().cloned()
}

fn read_authorities(path: &str) -> Result<Vec<Certificate>> {
    let authorities = Certificate::from_pem_bundle(&read_named_file("caFile", path)?).unwrap_or_default();
    if authorities.is_empty() {
        return Err(bad_option("caFile", "holds no certificate. Give a PEM file, with BEGIN CERTIFICATE lines."));
    }
    Ok(authorities)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    /// A client for remote hosts is pointed at this machine. The test runs itself again, with variables set.
    #[tokio::test]
    async fn no_proxy_exempts_the_hosts_that_it_lists() {
        if let Ok(url) = std::env::var("TARGET_URL") {
            let client = LazyClient { tls: false, loopback: false, authorities: Vec::new(), own: OnceCell::new() };
            return assert!(client.get().await.unwrap().get(url).send().await.unwrap().status().is_success());
        }
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        for (exempt, target) in [("a.invalid, 127.0.0.0/8", "/"), ("a.invalid", &url)] {
            let mut again = tokio::process::Command::new(std::env::current_exe().unwrap());
            again.args(["--exact", "http::client::tests::no_proxy_exempts_the_hosts_that_it_lists"]).env_clear();
            again.env("TARGET_URL", &url).env("HTTP_PROXY", &url).env("NO_PROXY", exempt);
            let mut head = Vec::new();
            let serve = async {
                let mut socket = listener.accept().await.unwrap().0;
                while !head.ends_with(b"\r\n\r\n") {
                    head.push(socket.read_u8().await.unwrap());
                }
                socket.write_all(b"HTTP/1.1 204 X\r\n\r\n").await.unwrap();
                std::future::pending().await
            };
            let output = tokio::select! { output = again.output() => output.unwrap(), never = serve => never };
            assert!(output.status.success(), "{output:?}");
            assert!(head.starts_with(format!("GET {target} ").as_bytes()), "{exempt}");
        }
    }
}
