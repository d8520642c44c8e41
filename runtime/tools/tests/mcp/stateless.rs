//! A server that has only revision 2026-07-28.

use std::env;
use std::io::stdin;

use serde_json::{Value, json};
use tenuto_protocol::McpStatus;
use tokio::join;

use crate::mock::{AUTHORIZATION, serve_http};
use crate::support::{Session, assert_failed, eventually, stdio};

pub const REVISION: &str = "2026-07-28";

pub fn serve_stdio() {
    let (mut tools, mut subscription) = (vec!["ask", "echo", "grow", "stall"], Value::Null);
    let notify = |method: &str, mut params: Value, subscription: &Value| {
        params["_meta"] = json!({"io.modelcontextprotocol/subscriptionId": subscription});
        println!("{}", json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params}));
    };
    for line in stdin().lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line).unwrap();
        if message["method"] == "subscriptions/listen" {
            subscription = message["id"].clone();
            let accepted = json!({"notifications": message["params"]["notifications"]});
            notify("subscriptions/acknowledged", accepted, &subscription);
        } else if message.get("id").is_some() {
            println!("{}", reply(&message, &tools));
        }
        if message["params"]["name"] == "grow" {
            tools.push("grown");
            if !subscription.is_null() {
                notify("tools/list_changed", json!({}), &subscription);
            }
        }
    }
}

pub fn reply(message: &Value, tools: &[&str]) -> Value {
    let params = &message["params"];
    if params["_meta"]["io.modelcontextprotocol/protocolVersion"] != REVISION {
        return json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Too old"}});
    }
    let mut result = match (message["method"].as_str(), params["name"].as_str()) {
        (Some("server/discover"), _) => json!({"supportedVersions": [REVISION], "ttlMs": 0, "cacheScope": "private",
            "capabilities": {"tools": {"listChanged": true}}}),
        (Some("tools/list"), _) => {
            let tools: Value = tools.iter().map(|name| json!({"name": name, "inputSchema": {}})).collect();
            json!({"tools": tools, "ttlMs": 0, "cacheScope": "private"})
        }
        (_, Some("ask")) if params["inputResponses"].is_null() => {
            let schema = json!({"type": "object", "properties": {"colour": {"type": "string"}}});
            let form =
                json!({"method": "elicitation/create", "params": {"message": "Which?", "requestedSchema": schema}});
            json!({"resultType": "input_required", "inputRequests": {"first": form}, "requestState": "sealed"})
        }
        (_, Some("stall")) => json!({"resultType": "input_required", "requestState": "again"}),
        _ => json!({"content": [{"type": "text", "text": params.to_string()}]}),
    };
    result.as_object_mut().unwrap().entry("resultType").or_insert("complete".into());
    json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
}

fn config() -> Value {
    json!({"mock": {"command": env::current_exe().unwrap(), "args": ["--stateless"]}})
}

pub async fn a_server_without_initialize_is_called_and_followed() {
    let session = Session::start(config());
    let outcome = session.call("grow", json!({})).await;
    assert!(!outcome.is_error, "{outcome:?}");
    eventually(|| session.names().contains(&"mock-grown".into())).await;
}

pub async fn a_form_is_answered_in_a_second_round() {
    let (session, mut questions) = Session::asking(config());
    let answer = json!({"action": "accept", "content": {"colour": "red"}});
    let answering = async {
        let (question, reply) = questions.recv().await.unwrap();
        assert_eq!(question[1], "Which?");
        reply.send(answer.clone()).unwrap();
    };
    let (outcome, ()) = join!(session.call("ask", json!({"a": 1})), answering);
    let sent: Value = serde_json::from_str(&outcome.text).unwrap();
    assert_eq!(
        [&sent["arguments"], &sent["requestState"], &sent["inputResponses"]],
        [&json!({"a": 1}), &json!("sealed"), &json!({"first": answer})]
    );
}

pub async fn rounds_are_bounded_and_an_older_server_gets_only_one() {
    assert_failed(&Session::start(config()).call("stall", json!({})).await, "outcome is unknown");
    let older = Session::start(json!({"mock": stdio(&[])}));
    let outcome = older.call("reply", json!({"resultType": "input_required", "requestState": "again"})).await;
    assert_failed(&outcome, "outcome is unknown");
    assert_eq!(older.received("tools/call"), 1);
}

pub async fn over_http_a_request_names_itself_in_headers() {
    let (url, state) = serve_http();
    state.lock().unwrap().is_stateless = true;
    let session = Session::start(json!({"mock": {"url": url, "headers": {"Authorization": AUTHORIZATION}}}));
    let outcome = session.call("echo", json!({})).await;
    assert!(!outcome.is_error, "{outcome:?}");
    assert_eq!(session.servers.statuses()[0].status, McpStatus::Connected);
}
