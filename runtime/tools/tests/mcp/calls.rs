use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::join;
use tokio_util::sync::CancellationToken;

use crate::mock::PIXEL;
use crate::support::{Session, assert_failed, stdio};

pub async fn a_call_carries_its_arguments_and_meta() {
    let session = Session::start(json!({"mock": stdio(&[])}));
    let meta = json!({"trace": "t1"}).as_object().cloned();
    let outcome = session.servers.call("mock", "echo", json!({"word": "héllo"}), meta, CancellationToken::new()).await;
    let params: Value = serde_json::from_str(&outcome.text).unwrap();
    assert_eq!((&params["arguments"], &params["_meta"]["trace"]), (&json!({"word": "héllo"}), &json!("t1")));
    assert_failed(&session.call("echo", json!([1])).await, "not a JSON object");

    let tool = &session.servers.tools()[0];
    assert!(tool.read_only && tool.spec.metadata.is_none() && tool.spec.skip_permission.is_none());
    assert_eq!(tool.spec.parameters, Some(json!({"type": "object", "properties": {}})));
}

pub async fn a_server_gets_its_own_variables_and_not_the_runtimes_secrets() {
    let mut config = stdio(&[]);
    config["env"] = json!({"MINE": "$literal"});
    let session = Session::start(json!({"mock": config}));
    assert_eq!(session.call("env", json!({"name": "MINE"})).await.text, "$literal");
    assert_eq!(session.call("env", json!({"name": "HOME"})).await.text, "unset");
}

pub async fn any_tool_gets_a_valid_name_of_its_own() {
    let long = "x".repeat(100);
    let odd = ["a.b", "a/b", "a_b", "読む", "b-echo", &format!("{long}1"), &format!("{long}2")];
    let session = Session::start(json!({"mock": stdio(&odd), "mock-b": stdio(&[])}));
    for server in ["mock", "mock-b"] {
        session.until(server, tenuto_protocol::McpStatus::Connected).await;
    }
    let names = session.names();
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), odd.len() + 16);
    for name in &names {
        assert!(name.len() <= 64 && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c)), "{name}");
    }
    let plain = session.servers.tools().into_iter().find(|tool| tool.spec.name == "mock-b-echo").unwrap();
    assert_eq!((&*plain.server, &*plain.name), ("mock-b", "echo"));
    assert!(session.call("読む", json!({})).await.text.contains("読む"));
}

pub async fn only_the_configured_tools_are_offered_or_called() {
    let mut config = stdio(&[]);
    config["tools"] = json!(["echo"]);
    let session = Session::start(json!({"mock": config, "off": stdio(&[])}));
    assert_failed(&session.call("crash", json!({})).await, "does not offer");
    assert_eq!(session.names(), ["mock-echo"]);
    assert_eq!(session.servers.tools_of("mock").unwrap()[0].name, "echo");
    for server in ["off", "missing"] {
        assert!(session.servers.tools_of(server).unwrap_err().message.contains("not connected"));
    }
    assert_eq!(session.received(r#""initialize""#), 1);
}

pub async fn a_new_tool_joins() {
    let mut session = Session::start(json!({"mock": stdio(&[])}));
    session.call("grow", json!({})).await;
    while !session.names().contains(&"mock-grown".into()) {
        session.servers.changed().await;
    }
    assert!(!session.call("grown", json!({})).await.is_error);
}

pub async fn results_are_bounded_and_images_pass() {
    let session = Session::start(json!({"mock": stdio(&[])}));
    let image = |data: &str| json!({"type": "image", "mimeType": "image/jpeg", "data": data});
    let huge = format!("iVBORw0KGgoA{}", "A".repeat(6 << 20));
    let outcome = session.call("reply", json!({"content": [image(PIXEL), image("bm9uZQ=="), image(&huge)]})).await;
    let [passed] = &outcome.images[..] else { panic!("{}", outcome.text) };
    assert_eq!((&*passed.mime_type, &*passed.data), ("image/png", PIXEL));
    assert_eq!(outcome.text.matches("not shown").count(), 2);

    let outcome = session.call("reply", json!({"content": [{"type": "text", "text": "€".repeat(50_000)}]})).await;
    let outcome = tenuto_tools::shorten(None, outcome).await;
    assert!(outcome.text.len() < 66_000 && outcome.text.contains("are left out here") && outcome.text.ends_with('€'));
    let outcome = session.call("reply", json!({"content": [], "structuredContent": {"n": 1}, "isError": true})).await;
    assert_failed(&outcome, r#"{"n":1}"#);
    for (text, wanted) in [("One row.", "One row.\n{\"n\":1}"), ("{ \"n\": 1 }", "{ \"n\": 1 }")] {
        let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": {"n": 1}});
        assert_eq!(session.call("reply", result).await.text, wanted);
    }
    let outcome = session.call("reply", json!({"content": [image(&PIXEL[..60])]})).await;
    assert!(outcome.images.is_empty() && outcome.text.contains("damaged"));
}

pub async fn a_result_reaches_the_model_once_whatever_is_odd_in_it() {
    let session = Session::start(json!({"mock": stdio(&[])}));
    let text = |text: &str| json!({"type": "text", "text": text});
    for (result, wanted) in [
        (json!({"content": [text("a")], "structuredContent": {"result": "a"}}), "a"),
        (json!({"content": [text("a"), text("2")], "structuredContent": {"result": ["a", 2]}}), "a\n2"),
        (json!({"content": [text("a")], "structuredContent": {"result": "b"}}), "a\n{\"result\":\"b\"}"),
        (json!({"content": [{"type": "text", "text": "a", "annotations": {"priority": 0.5}}]}), "a"),
        (json!({"content": [text("a"), {"type": "table", "rows": [1]}]}), "a\n{\"type\":\"table\",\"rows\":[1]}"),
        (json!({"content": [{"type": "audio", "data": "AA=="}, "a"]}), "[Content of the type audio is not shown.]\na"),
        (json!({"content": "a", "isError": "no"}), "a"),
        (json!({}), ""),
    ] {
        assert_eq!(session.call("reply", result).await, tenuto_tools::Outcome::success(wanted.into()));
    }
}

pub async fn a_question_is_answered_outside_the_timeout() {
    let mut config = stdio(&[]);
    config["timeout"] = 1_000.into();
    let (session, mut questions) = Session::asking(json!({"mock": config}));
    let answer = json!({"action": "accept", "content": {"colour": "red"}});
    let (outcome, ()) = join!(session.call("ask", json!({})), async {
        let (question, reply) = questions.recv().await.unwrap();
        assert_eq!(
            question,
            json!(["mock", "Which?", {"type": "object", "properties": {"colour": {"type": "string"}}}])
        );
        tokio::time::sleep(Duration::from_millis(1_500)).await;
        reply.send(answer.clone()).unwrap();
    });
    assert_eq!(outcome.text, answer.to_string());
}

pub async fn a_question_ends_with_its_cause() {
    for cause in ["withdraw", "crash", "stop"] {
        let (session, mut questions) = Session::asking(json!({"mock": stdio(&[])}));
        let stop = CancellationToken::new();
        let (outcome, ()) = join!(session.servers.call("mock", "ask", json!({}), None, stop.clone()), async {
            let (_, mut reply) = questions.recv().await.unwrap();
            match cause {
                "stop" => stop.cancel(),
                tool => drop(session.call(tool, json!({})).await),
            }
            reply.closed().await;
            stop.cancel();
        });
        assert!(outcome.is_error, "{cause}");
    }
}

pub async fn a_bad_config_is_refused_by_name() {
    let url = "http://127.0.0.1/mcp";
    for (config, words) in [
        (json!({}), "neither"),
        (json!({"command": "x", "url": url}), "both"),
        (json!({"type": "ws", "url": url}), "`type`"),
        (json!({"url": url, "oauthGrantType": "client_credentials"}), "`oauthClientId`"),
        (json!({"type": "http", "command": "x"}), "no `url`"),
        (json!({"url": "ftp://hunter2@127.0.0.1"}), "`url`"),
        (json!({"url": url, "headers": {"X-Key": "hunter2\nmore"}}), "`headers`"),
        (json!({"url": url, "headers": {"Mcp-Session-Id": "hunter2"}}), "`headers`"),
        (json!({"command": "x", "env": {"KEY=hunter2": ""}}), "`env`"),
        (json!({"command": "x", "timeout": 0}), "`timeout`"),
    ] {
        let servers = serde_json::from_value(json!({"files": config})).unwrap();
        let message = tenuto_tools::mcp::check(&servers).unwrap_err().message;
        assert!(message.contains("`files`") && message.contains(words) && !message.contains("hunter2"), "{message}");
    }
}
