//! A session's `providers` and `models`.

use serde_json::{Value, json};
use tenuto_engine::ModelRequest;
use tenuto_model::Registry;
use tenuto_protocol::{Error, NamedModel, NamedProvider};

use crate::apis::Api::Messages;
use crate::server::Server;
use crate::support::*;

fn registry(providers: Value, models: Value) -> Result<Registry, Error> {
    let providers: Vec<NamedProvider> = serde_json::from_value(providers).unwrap();
    Registry::new(&providers, &serde_json::from_value::<Vec<NamedModel>>(models).unwrap())
}

#[tokio::test]
async fn a_model_goes_to_its_provider_under_its_wire_name_and_with_its_limits() {
    let (alpha, beta) = (Server::start([ok()]).await, Server::start([Messages.ok()]).await);
    let providers = json!([
        {"name": "alpha", "baseUrl": alpha.url, "apiKey": "SECRET", "headers": {"X-Provider": "alpha"}},
        {"name": "beta", "type": "anthropic", "baseUrl": beta.url},
    ]);
    let models = json!([
        {"id": "small", "provider": "alpha", "wireModel": "wire", "maxPromptTokens": 900},
        {"id": "small", "provider": "beta", "modelId": "label", "maxOutputTokens": 7, "maxContextWindowTokens": 800,
            "capabilities": {"supports": {"vision": false}}},
    ]);
    let registry = registry(providers, models).unwrap();
    let ask = async |id, history| {
        call(&registry.route(id).unwrap(), ModelRequest { model: Some(id), ..request(history) }).await
    };
    let history = [user("hi"), image()];

    let outcome = ask("alpha/small", &history[..1]).await;
    assert_eq!((outcome.reply().context_window, outcome.warnings().len()), (Some(900), 0));
    assert!(alpha.last().body["model"] == "wire" && alpha.last().headers["x-provider"] == "alpha");
    assert_eq!(ask("beta/small", &history).await.reply().context_window, Some(800));
    let sent = beta.last();
    assert!(
        sent.body["model"] == "small" && sent.body["max_tokens"] == 7 && sent.text.contains("left out"),
        "{sent:?}"
    );

    assert!(registry.route("small").is_none() && registry.route("alpha/big").is_none());
    assert!(!registry.is_empty() && Registry::default().is_empty() && !format!("{registry:?}").contains("SECRET"));
}

#[test]
fn a_faulty_entry_is_refused_by_name() {
    let (good, model) = (json!({"name": "a", "baseUrl": "http://localhost"}), json!({"id": "m", "provider": "a"}));
    for (providers, models, words) in [
        (json!([{"name": "a/b"}]), json!([]), "no slash"),
        (json!([good, good]), json!([]), "named `a`"),
        (json!([{"name": "a"}]), json!([]), "provider `a`: The provider's `baseUrl` is missing"),
        (json!([]), json!([model]), "`a/m` is unknown"),
        (json!([good]), json!([model, model]), "are `a/m`"),
        (json!([good]), json!([{"id": "m", "provider": "a", "maxOutputTokens": 0}]), "model `a/m`"),
    ] {
        let error = registry(providers, models).unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}
