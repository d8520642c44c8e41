//! What holds for Chat Completions, Responses and Messages alike.

use serde_json::{Value, json};
use tenuto_engine::{Entry, ModelEvent, ModelRequest};
use tenuto_model::Conversation;
use tenuto_protocol::{ErrorCode, OutputSchema};

use crate::apis::{APIS, Api, typed_events};
use crate::server::{Response, Server};
use crate::support::*;
use crate::{anthropic, responses};

#[tokio::test]
async fn each_option_reaches_the_wire() {
    let output = OutputSchema { name: Some("answer".into()), strict: Some(true), schema: json!({"type": "string"}) };
    let tools = [tool("f", Value::Null)];
    for (api, limit, effort, schema) in [
        (Api::Chat, "/max_tokens", "/reasoning_effort", "/response_format/json_schema/schema"),
        (Api::Responses, "/max_output_tokens", "/reasoning/effort", "/text/format/schema"),
        (Api::Messages, "/max_tokens", "/output_config/effort", "/output_config/format/schema"),
    ] {
        let server = Server::start([api.ok()]).await;
        let options = json!({"bearerToken": "token", "headers": {"X-A": "a"}, "modelProvider": "acme",
            "transport": "http",
            "wireModel": "claude-next", "maxOutputTokens": 70, "maxPromptTokens": 900,
            "extraBody": {"temperature": 0, "reasoning": {"summary": "auto"}}});
        let request = ModelRequest {
            reasoning_effort: Some("high"),
            output: Some(&output),
            tools: tools.iter().collect(),
            ..request(&[])
        };
        let outcome = call(&api.endpoint(&server, options), request.clone()).await;
        assert_eq!((outcome.reply().context_window, outcome.warnings().len()), (Some(900), 0));
        let sent = server.last();
        assert_eq!(["authorization", "x-a"].map(|name| &sent.headers[name]), ["Bearer token", "a"]);
        assert!(sent.headers["user-agent"].contains("acme"));
        let found =
            ["/model", "/temperature", "/reasoning/summary", limit, effort, schema].map(|at| sent.body.pointer(at));
        assert_eq!(json!(found), json!(["claude-next", 0, "auto", 70, "high", output.schema]), "{api:?}");

        for (options, tools, expected) in [
            (json!({"compat": {"structuredOutput": false}}), vec![], false),
            (json!({"compat": {"schemaWithTools": false}}), request.tools.clone(), false),
            (json!({"modelProvider": "ollama"}), request.tools.clone(), false),
            (json!({"modelProvider": "ollama"}), vec![], true),
        ] {
            call(&api.endpoint(&server, options), ModelRequest { tools, ..request.clone() }).await.reply();
            assert_eq!(server.last().body.pointer(schema).is_some(), expected, "{api:?}");
        }
    }
}

#[test]
fn an_option_of_another_api_is_refused_by_name() {
    for (api, option, options) in [
        (Api::Chat, "compat.thinkingBudget", json!({"compat": {"thinkingBudget": true}})),
        (Api::Chat, "compat.encryptedReasoning", json!({"compat": {"encryptedReasoning": true}})),
        (Api::Responses, "compat.shortCallIds", json!({"compat": {"shortCallIds": true}})),
        (Api::Responses, "extraBody", json!({"extraBody": {"store": true}})),
        (Api::Responses, "transport", json!({"transport": "websockets"})),
        (Api::Messages, "compat.streamUsage", json!({"compat": {"streamUsage": false}})),
        (Api::Messages, "extraBody", json!({"extraBody": {"system": "x"}})),
        (Api::Messages, "wireApi", json!({"wireApi": "responses"})),
        (Api::Messages, "azure", json!({"azure": {}})),
    ] {
        let mut options = api.options(options);
        options["baseUrl"] = "http://localhost/v1".into();
        let error = endpoint(options).unwrap_err();
        assert!(error.details["option"] == option && error.message.contains(option), "{error}");
    }
}

#[tokio::test]
async fn a_session_changes_provider_and_each_sees_its_own_reasoning_alone() {
    let name = format!("files.server/{}", "x".repeat(80));
    let (tools, id) = ([tool(&name, Value::Null)], format!("functions.read:0{}", "y".repeat(70)));
    let (mut conversation, mut history, mut servers) = (Conversation::default(), vec![user("go")], Vec::new());
    for api in APIS {
        let probe = Server::start([api.ok()]).await;
        call(&api.endpoint(&probe, json!({})), ModelRequest { tools: tools.iter().collect(), ..request(&[]) })
            .await
            .reply();
        let offered = &probe.last().body["tools"][0];
        let alias = offered.get("function").unwrap_or(offered)["name"].as_str().unwrap();
        assert!(alias.len() <= 64 && !alias.contains(['.', '/']), "{alias}");
        servers.push((api, Server::start([api.calling(&format!("seal-{api:?}"), &id, alias)]).await));
    }
    for (api, server) in servers.iter().chain(&servers) {
        let request = ModelRequest { tools: tools.iter().collect(), ..request(&history) };
        let reply = call_in(&mut conversation, &api.endpoint(server, json!({})), request).await.reply();
        assert_eq!(reply.calls[0].name, name);
        history.extend([entry(reply), result(&id, "r")]);
    }
    for (api, server) in &servers {
        let sent = server.last();
        assert_eq!(APIS.map(|of| sent.text.contains(&format!("seal-{of:?}"))), APIS.map(|of| of == *api));
        assert!(!sent.text.contains(&name));
        if *api != Api::Chat {
            let ids: Vec<&str> =
                sent.text.split('"').filter(|it| it.starts_with("call_") && *it != "call_id").collect();
            let distinct: std::collections::BTreeSet<_> = ids.iter().collect();
            assert!(!sent.text.contains(&id) && ids.len() >= 8 && distinct.len() * 2 == ids.len(), "{ids:?}");
            assert!(ids.chunks(2).all(|pair| pair[0] == pair[1] && pair[0].len() <= 40), "{ids:?}");
        }
        call(&api.endpoint(server, json!({"wireModel": "another"})), request(&history)).await.reply();
        assert!(!server.last().text.contains("seal-"));
    }
}

#[tokio::test]
async fn a_request_begins_with_the_bytes_of_the_one_before_it_also_after_a_restart() {
    let tools = [tool("f", Value::Null), tool("g.h", Value::Null)];
    for api in APIS {
        let server = Server::start([api.calling("seal", "c", "f")]).await;
        let (mut conversation, mut history) = (Conversation::default(), vec![user("go"), image()]);
        for turn in 0..4 {
            if turn == 2 {
                conversation = Conversation::default();
            }
            let request = ModelRequest {
                system: "s".into(),
                tools: tools.iter().collect(),
                vision: Some(true),
                ..request(&history)
            };
            let reply = call_in(&mut conversation, &api.endpoint(&server, json!({})), request).await.reply();
            history.extend([entry(reply), result("c", "r")]);
        }
        let unmarked =
            server.requests().into_iter().map(|it| it.text.replace(r#","cache_control":{"type":"ephemeral"}"#, ""));
        for pair in unmarked.collect::<Vec<_>>().windows(2) {
            let [before, after] = [&pair[0], &pair[1]].map(|text| text.split_once(r#"],"tools":"#).unwrap());
            assert!(after.0.starts_with(before.0) && after.1 == before.1, "{pair:?}");
        }
    }
}

#[tokio::test]
async fn the_cached_history_is_always_what_a_fresh_encoding_would_be() {
    for api in APIS {
        let server = Server::start([api.ok()]).await;
        let endpoint = api.endpoint(&server, json!({"maxPromptTokens": 1_000_000}));
        let (mut conversation, mut history) = (Conversation::default(), Vec::new());
        let (mut random, mut model, mut vision) = (fastrand::Rng::with_seed(1), "m", true);
        for step in 0..300 {
            let text = format!("text {step}");
            match random.u8(..14) {
                0 => history.truncate(random.usize(..=history.len())),
                1 => model = if model == "m" { "mistral" } else { "m" },
                2 => vision = !vision,
                3 | 4 => history.extend([called("same", "f"), result("same", &text)]),
                5 | 6 => history.push(said(&text)),
                7 => history.push(image()),
                8 if !history.is_empty() => history[0] = user(&text),
                9 => {
                    if let Some(Entry::Assistant(last)) =
                        history.iter_mut().rfind(|it| matches!(it, Entry::Assistant(_)))
                    {
                        last.calls.iter_mut().for_each(|call| call.arguments = json!({"hooked": step}));
                    }
                }
                _ => {}
            }
            history.push(user(&text));
            let request = ModelRequest { model: Some(model), vision: Some(vision), ..request(&history) };
            call_in(&mut conversation, &endpoint, request.clone()).await.reply();
            call(&endpoint, request).await.reply();
        }
        assert!(server.requests().chunks(2).all(|pair| pair[0].text == pair[1].text), "{api:?}");
    }
}

#[tokio::test]
async fn a_history_of_long_messages_is_laid_out_as_one_of_short_ones() {
    let merging = json!({"compat": {"mergeUserMessages": true}});
    for (api, options) in APIS.map(|api| (api, json!({}))).into_iter().chain([(APIS[0], merging)]) {
        let mut requests = Vec::new();
        for filler in [String::new(), "~".repeat(10_000)] {
            let server = Server::start([api.ok()]).await;
            let endpoint = api.endpoint(&server, options.clone());
            let (mut conversation, mut history) = (Conversation::default(), Vec::new());
            let mut random = fastrand::Rng::with_seed(2);
            for step in 0..30 {
                let text = format!("text {step}{filler}");
                history.extend(match random.u8(..3) {
                    0 => vec![user(&text), called("c", "f"), result("c", &text)],
                    1 => vec![user(&text), said(&text), user(&text)],
                    _ => vec![user(&text)],
                });
                let request = ModelRequest { system: "s".repeat(step % 2), ..request(&history) };
                call_in(&mut conversation, &endpoint, request).await.reply();
            }
            // A long prompt also has the models listed, in a request with no body.
            let bodies = server.requests().into_iter().filter(|it| !it.text.is_empty());
            requests.push(bodies.map(|it| it.text.replace('~', "")).collect::<Vec<_>>());
        }
        assert!(requests[0].len() == 30 && requests[0] == requests[1], "{api:?}");
    }
}

#[tokio::test]
async fn a_typed_stream_reads_the_same_wherever_it_is_split_and_fails_if_it_is_cut() {
    let messages =
        anthropic::events(&[json!({"type": "text", "text": "é😀"}), anthropic::tool_use("a", "f")], "tool_use");
    let responses = responses::events(&[responses::message("é😀"), responses::function_call("a", "f")]);
    for (api, events, needed) in
        [(Api::Messages, &messages, messages.len() - 1), (Api::Responses, &responses, responses.len())]
    {
        let bytewise = typed_events(events).as_bytes().chunks(1).fold(Response::stream(), Response::piece).end();
        let cuts = (1..needed).map(|count| Response::stream().piece(typed_events(&events[..count])).end());
        let endpoint = api.endpoint(&Server::start([bytewise].into_iter().chain(cuts)).await, json!({"maxRetries": 0}));
        let outcome = greet(&endpoint).await;
        assert_eq!(
            (&outcome.0[0], &*outcome.reply().calls[0].arguments),
            (&ModelEvent::Text("é😀".into()), "{\"a\":1}")
        );
        for _ in 1..needed {
            assert_eq!(greet(&endpoint).await.failure().code, ErrorCode::ModelInvalidResponse);
        }
    }
}

#[tokio::test]
async fn a_reply_in_another_format_is_a_failure_and_an_echoed_key_is_redacted() {
    for api in APIS {
        let echo = Response::whole(401, "", json!({"error": {"message": "bad key SECRET"}}));
        let server = Server::start([Response::whole(200, "", r#"{"result": "hi"}"#), echo]).await;
        let endpoint = api.endpoint(&server, json!({"apiKey": "SECRET"}));
        assert!(greet(&endpoint).await.failure().message.contains("wireApi"));
        assert!(greet(&endpoint).await.failure().message.contains("bad key [redacted]"));
    }
}

#[tokio::test]
async fn reasoning_whose_seal_is_refused_is_left_out_from_then_on() {
    for (api, complaint) in
        [(Api::Responses, "invalid_encrypted_content"), (Api::Messages, "Invalid `signature` in `thinking` block")]
    {
        let refusal = Response::whole(400, "", json!({"error": {"message": complaint}}));
        let server =
            Server::start([api.calling("old-seal", "a", "f"), refusal, api.calling("new-seal", "a", "f")]).await;
        let (endpoint, mut conversation) = (api.endpoint(&server, json!({})), Conversation::default());
        let mut history = vec![user("go")];
        for warnings in [0, 1, 0] {
            let outcome = call_in(&mut conversation, &endpoint, request(&history)).await;
            assert_eq!(outcome.warnings().len(), warnings);
            history.extend([entry(outcome.reply()), result("a", "r")]);
        }
        let seals =
            server.requests().into_iter().map(|sent| ["old-seal", "new-seal"].map(|seal| sent.text.contains(seal)));
        assert_eq!(seals.collect::<Vec<_>>(), [[false, false], [true, false], [false, false], [false, true]]);
        assert!(!server.requests()[2].text.contains("fc_1"));
    }
}

#[tokio::test]
async fn a_reply_that_was_cut_off_comes_with_a_warning() {
    let incomplete = |reason: &str| {
        let output = [crate::responses::message("par")];
        let response = json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": output});
        crate::server::Response::whole(200, "", response)
    };
    let chat = |reason| chunks([delta(json!({"content": "par"})), finish(reason)]);
    let limit = "Raise the provider's maxOutputTokens";
    for (api, response, expected) in [
        (Api::Chat, chat("length"), limit),
        (Api::Responses, incomplete("max_output_tokens"), limit),
        (Api::Messages, crate::anthropic::streamed(&[json!({"type": "text", "text": "par"})], "max_tokens"), limit),
    ] {
        let outcome = greet(&api.endpoint(&Server::start([response]).await, json!({}))).await;
        assert_eq!(outcome.reply().text, "par");
        assert!(matches!(outcome.warnings()[..], [only] if only.contains(expected)), "{outcome:?}");
    }
}
