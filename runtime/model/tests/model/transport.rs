//! Connections: reuse, closing, redirects, proxies and TLS.

use std::sync::Arc;

use futures_util::StreamExt;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::json;
use tenuto_engine::ModelEvent;
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::ErrorCode;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::server::{Response, Server};
use crate::support::*;

#[tokio::test]
async fn a_call_is_lazy_and_dropping_it_closes_its_connection() {
    let server = Server::start([Response::stream().event(delta(json!({"content": "a"})))]).await;
    let (endpoint, mut conversation) = (server.endpoint(json!({})), Conversation::default());
    let _never_polled = conversation.call(&endpoint, request(&[]), CallOptions::default());
    let mut call = conversation.call(&endpoint, request(&[]), CallOptions::default());
    assert_eq!(call.next().await, Some(ModelEvent::Text("a".into())));
    drop(call);
    server.connection_closed().await;
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn endpoints_share_one_connection() {
    let server = Server::start([ok(), Response::whole(400, "", "no"), ok()]).await;
    for _ in 0..4 {
        greet(&server.endpoint(json!({}))).await;
    }
    assert_eq!(server.requests().iter().map(|request| request.connection).collect::<Vec<_>>(), [0; 4]);
}

#[tokio::test]
async fn a_refused_connection_is_retried_and_named() {
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1", unheard.local_addr().unwrap());
    let outcome = greet(&endpoint(json!({"baseUrl": url, "timeouts": {"retryWaitMs": 1}})).unwrap()).await;
    let failure = outcome.failure();
    assert_eq!((failure.code, outcome.retries().len()), (ErrorCode::ModelUnreachable, 3));
    assert!(failure.message.contains(&url) && failure.message.contains("refused"), "{failure:?}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([ok()]).await;
    let failure = outcome_of(Response::whole(307, &format!("location: {}\r\n", elsewhere.url), "")).await.failure();
    assert!(failure.message.contains("no redirects") && elsewhere.requests().is_empty(), "{failure:?}");
}

#[tokio::test]
async fn the_base_url_keeps_its_query_and_its_user_becomes_a_header() {
    let server = Server::start([ok()]).await;
    let url = server.url.replace("://", "://me:p%40ss@") + "/v1/?version=2";
    greet(&endpoint(json!({"baseUrl": url})).unwrap()).await.reply();
    let sent = server.last();
    assert_eq!(sent.line, "POST /v1/chat/completions?version=2 HTTP/1.1");
    assert_eq!(sent.headers["authorization"], "Basic bWU6cEBzcw==");
}

/// A server with a certificate for `name`, and the file of the private authority that signed it.
async fn private_server(name: &str) -> (Server, tempfile::NamedTempFile) {
    let rcgen::CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed([name.into()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(signing_key.serialize_der()).into();
    #[allow(deprecated, reason = "ring is the one provider that is built")]
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap();
    let tls = tls.with_no_client_auth().with_single_cert(vec![cert.der().clone()], key);
    let server = Server::start_with(Some(Arc::new(tls.unwrap()).into()), [ok()]).await;
    let pem = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&pem, cert.pem()).unwrap();
    (server, pem)
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_where_it_is_named() {
    let (server, pem) = private_server("127.0.0.1").await;
    assert_eq!(greet(&server.endpoint(json!({"caFile": pem.path()}))).await.reply().text, "ok");
    let outcome = greet(&server.endpoint(json!({}))).await;
    assert!(outcome.failure().message.contains("caFile") && outcome.retries().is_empty(), "{outcome:?}");
}

/// Variables belong to a whole process, so the test runs itself again with them set.
#[tokio::test]
async fn a_proxy_is_used_except_for_loopback() {
    const NAME: &str = "transport::a_proxy_is_used_except_for_loopback";
    if let Ok(direct) = std::env::var("DIRECT_URL") {
        for url in [direct.replace("127.0.0.1", "localhost"), direct, "http://model.invalid".into()] {
            greet(&endpoint(json!({"baseUrl": url})).unwrap()).await.reply();
        }
        return;
    }
    let (proxy, direct) = (Server::start([ok()]).await, Server::start([ok()]).await);
    let mut again = tokio::process::Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", NAME]).env_clear().env("HTTP_PROXY", &proxy.url).env("DIRECT_URL", &direct.url);
    let output = again.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!((proxy.requests().len(), direct.requests().len()), (1, 2));
    assert_eq!(proxy.last().line, "POST http://model.invalid/chat/completions HTTP/1.1");
}

#[tokio::test]
async fn https_is_tunnelled_through_a_proxy_and_a_private_authority_may_come_from_the_environment() {
    const NAME: &str =
        "transport::https_is_tunnelled_through_a_proxy_and_a_private_authority_may_come_from_the_environment";
    if std::env::var_os("IS_CHILD").is_some() {
        let options =
            json!({"baseUrl": "https://model.invalid/v1", "apiKey": "key", "caFile": std::env::var("CA").ok()});
        return assert_eq!(greet(&endpoint(options).unwrap()).await.reply().text, "ok");
    }
    let (server, pem) = private_server("model.invalid").await;
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    // Only Linux takes its authorities from a file that the environment names.
    for variable in if cfg!(target_os = "linux") { &["CA", "SSL_CERT_FILE"][..] } else { &["CA"] } {
        let mut again = tokio::process::Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", NAME]).env_clear().env("IS_CHILD", "1").env(variable, pem.path());
        again
            .env("HTTPS_PROXY", format!("http://me:pw@{}", proxy.local_addr().unwrap()))
            .env("NO_PROXY", "other.invalid");
        let mut head = String::new();
        let tunnel = async {
            let mut near = BufReader::new(proxy.accept().await.unwrap().0);
            while near.read_line(&mut head).await.unwrap() > 2 {}
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            let mut far = TcpStream::connect(server.url.trim_start_matches("https://")).await.unwrap();
            let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
            std::future::pending().await
        };
        let output = tokio::select! { output = again.output() => output.unwrap(), never = tunnel => never };
        assert!(output.status.success(), "{output:?}");
        assert!(head.starts_with("CONNECT model.invalid:443 ") && head.contains("Basic bWU6cHc="), "{head}");
        assert!(!head.contains("key") && server.last().headers["authorization"] == "Bearer key", "{head}");
    }
}
