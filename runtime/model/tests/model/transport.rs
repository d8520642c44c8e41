//! Connections: reuse, closing, redirects, proxies and TLS.

use std::sync::Arc;

use futures_util::StreamExt;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::json;
use tenuto_engine::ModelEvent;
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::ErrorCode;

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

#[tokio::test]
async fn a_private_authority_is_trusted_only_where_it_is_named() {
    let rcgen::CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(signing_key.serialize_der()).into();
    #[allow(deprecated, reason = "ring is the one provider that is built")]
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap();
    let tls = tls.with_no_client_auth().with_single_cert(vec![cert.der().clone()], key);
    let server = Server::start_with(Some(Arc::new(tls.unwrap()).into()), [ok()]).await;
    let pem = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&pem, cert.pem()).unwrap();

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
