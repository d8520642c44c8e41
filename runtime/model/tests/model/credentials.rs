//! Keys that are fetched for each request.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::json;
use tenuto_model::{Credential, Endpoint, KeyFault, KeySource};
use tenuto_protocol::{ErrorCode, Secret};

use crate::apis::{APIS, Api};
use crate::server::{Response, Server};
use crate::support::*;

#[derive(Default)]
struct Numbered(AtomicU32);

impl KeySource for Numbered {
    fn key(&self, _: Option<Secret>) -> BoxFuture<'_, Result<Secret, KeyFault>> {
        ready(Ok(format!("SECRET-{}", self.0.fetch_add(1, Ordering::Relaxed)).into())).boxed()
    }
}

fn fetching(api: Api, server: &Server, credential: fn(Arc<dyn KeySource>) -> Credential) -> Endpoint {
    let config = serde_json::from_value(api.options(json!({"baseUrl": server.url, "apiKey": "fixed"}))).unwrap();
    Endpoint::with_credential(&config, Some(credential(Arc::new(Numbered::default())))).unwrap()
}

#[tokio::test]
async fn a_401_asks_for_a_new_token_which_replaces_the_fixed_key() {
    for api in APIS {
        let server = Server::start([Response::whole(401, "", "expired"), api.ok()]).await;
        assert_eq!(greet(&fetching(api, &server, Credential::BearerToken)).await.reply().text, "ok");
        let sent: Vec<_> = server.requests().iter().map(|it| it.headers["authorization"].clone()).collect();
        assert_eq!(sent, ["Bearer SECRET-0", "Bearer SECRET-1"]);
        assert!(!server.last().headers.contains_key("x-api-key"));
    }
}

#[tokio::test]
async fn a_second_401_fails_and_quotes_neither_key() {
    let server = Server::start([Response::whole(401, "", "Wrong: SECRET-0 SECRET-1")]).await;
    let failure = greet(&fetching(Api::Messages, &server, Credential::ApiKey)).await.failure();
    assert!(failure.code == ErrorCode::ModelAuthentication && !failure.message.contains("SECRET"), "{failure:?}");
    assert_eq!((server.requests().len(), &*server.last().headers["x-api-key"]), (2, "SECRET-1"));
}
