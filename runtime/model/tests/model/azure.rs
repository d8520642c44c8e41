//! Azure's addresses and keys.

use serde_json::json;
use tenuto_engine::ModelRequest;
use tenuto_protocol::ErrorCode;

use crate::apis::Api::{Chat, Responses};
use crate::server::Server;
use crate::support::*;

#[tokio::test]
async fn the_version_and_the_wire_api_decide_the_address() {
    for (api, version, target) in [
        (Chat, None, "/openai/v1/chat/completions"),
        (Chat, Some("preview"), "/openai/v1/chat/completions?api-version=preview"),
        (Chat, Some("2024-10-21"), "/openai/deployments/my%2Fmodel/chat/completions?api-version=2024-10-21"),
        (Responses, None, "/openai/v1/responses"),
        (Responses, Some("2025-04-01-preview"), "/openai/responses?api-version=2025-04-01-preview"),
    ] {
        let server = Server::start([api.ok()]).await;
        for path in ["", "/openai", "/openai/v1/"] {
            let options = json!({"type": "azure", "baseUrl": format!("{}{path}", server.url), "apiKey": "key",
                "wireModel": "my/model", "azure": {"apiVersion": version}, "maxOutputTokens": 20});
            greet(&endpoint(api.options(options)).unwrap()).await.reply();
            let sent = server.last();
            assert_eq!(sent.line, format!("POST {target} HTTP/1.1"));
            assert_eq!((&*sent.headers["api-key"], sent.headers.get("authorization")), ("key", None));
            assert_eq!(sent.body[if api == Chat { "max_completion_tokens" } else { "max_output_tokens" }], 20);
        }
    }
}

#[tokio::test]
async fn a_deployment_is_named_as_the_model_and_never_guessed() {
    let server = Server::start([ok()]).await;
    let failure =
        call(&server.endpoint(json!({"type": "azure"})), ModelRequest { model: None, ..request(&[]) }).await.failure();
    assert_eq!((failure.code, server.requests().len()), (ErrorCode::ModelNotConfigured, 0));
    for path in ["/openai/deployments/m", "?api-version=1"] {
        let error = endpoint(json!({"type": "azure", "baseUrl": format!("{}{path}", server.url)})).unwrap_err();
        assert_eq!(error.details["option"], "baseUrl");
    }
}
