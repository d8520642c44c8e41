//! How the server is trusted, and how this node proves itself to it.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;

/// The paths that a URL names, as `sslrootcert`, `sslcert` and `sslkey`.
#[derive(Default)]
pub(super) struct TlsFiles {
    pub authorities: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    WithoutTls,
    /// The certificate may have any name, if one of the URL's own authorities signed it.
    Authority,
    AuthorityAndName,
}

/// The error completes "The store's URL".
pub(super) fn config(trust: Trust, files: &TlsFiles) -> Result<ClientConfig, String> {
    let failed = |cause: Error| format!("needs TLS, which could not be set up: {cause}. Give `sslrootcert`");
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions().map_err(failed)?;
    if trust == Trust::WithoutTls {
        return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }
    let builder = match &files.authorities {
        // Anyone can have a certificate from a public authority, so with those the name is always checked.
        None => builder.with_platform_verifier().map_err(failed)?,
        Some(path) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates_in(path));
            let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider)
                .build()
                .map_err(|_| no_certificate("sslrootcert", path))?;
            if trust == Trust::Authority {
                builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName(verifier)))
            } else {
                builder.with_webpki_verifier(verifier)
            }
        }
    };
    let (certificate, key) = match (&files.certificate, &files.key) {
        (None, None) => return Ok(builder.with_no_client_auth()),
        (Some(certificate), Some(key)) => (certificate, key),
        _ => return Err("has only one of sslcert and sslkey. Give both".into()),
    };
    let chain = certificates_in(certificate);
    if chain.is_empty() {
        return Err(no_certificate("sslcert", certificate));
    }
    let private_key = PrivateKeyDer::from_pem_file(key)
        .map_err(|_| format!("has the sslkey {key}, where no key can be read. Give a PEM file with no passphrase"))?;
    builder
        .with_client_auth_cert(chain, private_key)
        .map_err(|cause| format!("has an sslkey that cannot be used with its sslcert: {cause}. Give the right pair"))
}

fn certificates_in(path: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_file_iter(path).into_iter().flatten().map_while(Result::ok).collect()
}

fn no_certificate(option: &str, path: &str) -> String {
    format!("has the {option} {path}, where no certificate can be read. Give a PEM file")
}

/// This is libpq's `verify-ca`, for servers that are reached by an address which their certificate does not name.
#[derive(Debug)]
struct AnyName(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        // The name is checked last, so a complaint about it means that the chain is sound.
        match self.0.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
