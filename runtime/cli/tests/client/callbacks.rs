//! What the runtime asks of a session's host, other than tools and permissions.

use serde_json::{from_value, json};
use tenuto_client::protocol::methods::Elicit;
use tenuto_client::protocol::{FormAction, HookType, SectionText, Transformed, UserAnswer};

use crate::handlers::work;
use crate::world::{World, calls_work, only_call, scripted};

tests_over!([stdio] [
    a_hook_rewrites_the_arguments_of_a_call,
    a_question_gets_the_handlers_answer,
    a_form_is_filled_in_or_else_cancelled,
    a_transform_is_given_its_sections,
    a_token_handler_that_fails_fails_the_run_before_any_request,
]);

async fn a_hook_rewrites_the_arguments_of_a_call(world: World) {
    let (tool, mut calls) = work();
    let config = calls_work().tool(tool).on_hook(async |hook, _| {
        let output = (hook.hook_type == HookType::PreToolUse).then(|| json!({ "modifiedArgs": { "amount": 2 } }));
        Ok(from_value(json!({ "output": output }))?)
    });
    let session = world.session(config).await;
    session.send("go").await.unwrap();
    assert_eq!(calls.next().await.0.arguments, json!({ "amount": 2 }));
}

async fn a_question_gets_the_handlers_answer(world: World) {
    let asks = json!({ "toolCalls": [{ "name": "ask_user", "arguments": { "question": "Which key?" } }] });
    let config = scripted(json!([asks, { "text": "Done." }])).on_question(async |asked, _| {
        Ok(UserAnswer { answer: asked.question.question.replace("Which", "A minor"), was_freeform: None })
    });
    let session = world.session(config).await;
    session.run("go").await.unwrap();
    assert!(json!(only_call(&session).await).to_string().contains("A minor key?"));
}

async fn a_form_is_filled_in_or_else_cancelled(world: World) {
    let config = scripted(json!([])).on_form(async |asked, _| {
        Ok(from_value(json!({ "action": "accept", "content": { "beats": asked.form.message.parse::<u8>()? } }))?)
    });
    let session = world.session(config).await;
    let schema = json!({ "type": "object", "properties": { "beats": { "type": "integer" } } });
    let ask = async |message| {
        let params = json!({ "sessionId": session.id(), "message": message, "requestedSchema": schema });
        session.client().call::<Elicit>(&from_value(params).unwrap()).await.unwrap()
    };
    assert_eq!(json!(ask("3").await.content), json!({ "beats": 3 }));
    assert_eq!(ask("no number").await.action, FormAction::Cancel);
}

async fn a_transform_is_given_its_sections(world: World) {
    let (seen, mut names) = tokio::sync::mpsc::unbounded_channel();
    let mut config = scripted(json!([{ "text": "Done." }])).on_transform(move |asked, _| {
        seen.send(json!(asked.sections.keys().collect::<Vec<_>>())).unwrap();
        async { Ok(Transformed { sections: [("tone".into(), SectionText { content: "Brief.".into() })].into() }) }
    });
    config.options.settings.system_message =
        from_value(json!({ "mode": "customize", "sections": { "tone": { "action": "transform" } } })).unwrap();
    let session = world.session(config).await;
    assert_eq!(session.run("go").await.unwrap().final_text, "Done.");
    assert_eq!(names.try_recv().unwrap(), json!(["tone"]));
}

async fn a_token_handler_that_fails_fails_the_run_before_any_request(world: World) {
    let endpoint = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", endpoint.local_addr().unwrap());
    let provider = from_value(json!({ "baseUrl": url, "modelId": "m", "hasBearerTokenProvider": true })).unwrap();
    let config = scripted(json!([]))
        .provider(provider)
        .on_provider_token(async |asked, _| Err(format!("no token for {}", asked.provider_name).into()));
    let ended = format!("{:?}", world.session(config).await.run("go").await);
    assert!(ended.contains("ModelAuthentication") && ended.contains("no token for default"), "{ended}");
    endpoint.set_nonblocking(true).unwrap();
    assert!(endpoint.accept().is_err());
}
