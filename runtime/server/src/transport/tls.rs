use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{InconsistentKeys, ServerConfig};
use tenuto_protocol::{Error, ErrorCode, Result, limits};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

const FILE_BYTES: u64 = 1 << 20;

/// A certificate and its key.
#[derive(Clone)]
pub struct Tls(TlsAcceptor);

impl Tls {
    /// The PEM parser's own errors are left out, since they quote the file.
    pub fn load(certificate: &Path, key: &Path) -> Result<Self> {
        let bad_certificate = |fault: &str| refuse("--tls-cert", certificate, fault);
        let bad_key = |fault: &str| refuse("--tls-key", key, fault);
        let chain = CertificateDer::pem_slice_iter(&read("--tls-cert", certificate)?)
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|chain| !chain.is_empty())
            .ok_or_else(|| bad_certificate("it holds no certificate. Give a PEM file, with BEGIN CERTIFICATE lines"))?;
        let key = PrivateKeyDer::from_pem_slice(&read("--tls-key", key)?)
            .map_err(|_| bad_key("it holds no private key. Give a PEM file, without a passphrase"))?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        match config {
            Ok(config) => Ok(Self(Arc::new(config).into())),
            Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(bad_key(
                "it is not the key of the first certificate in --tls-cert. Give that key, and put the server's own \
                 certificate first",
            )),
            Err(rustls::Error::InvalidCertificate(cause)) => {
                Err(bad_certificate(&format!("its first certificate is faulty ({cause}). Give one of X.509 version 3")))
            }
            Err(cause) => Err(bad_key(&format!(
                "{cause}. Give an RSA key of 2048 to 4096 bits, or a P-256, P-384 or Ed25519 key"
            ))),
        }
    }

    pub(super) async fn shake_hands(&self, socket: TcpStream) -> std::io::Result<TlsStream<TcpStream>> {
        tokio::time::timeout(limits::TLS_HANDSHAKE, self.0.accept(socket)).await?
    }
}

/// Only a regular file will do, since a pipe could block for ever.
fn read(flag: &str, file: &Path) -> Result<Vec<u8>> {
    let unreadable = |cause| refuse(flag, file, &format!("{cause}. Check the path, and that this user may read it"));
    let metadata = std::fs::metadata(file).map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > FILE_BYTES {
        return Err(refuse(flag, file, "it is not a regular file of at most 1 MiB. Give a PEM file"));
    }
    let bytes = std::fs::read(file).map_err(unreadable)?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

fn refuse(flag: &str, file: &Path, fault: &str) -> Error {
    Error::new(ErrorCode::InvalidConfig, format!("Cannot use {flag} {}: {fault}.", file.display()))
}
