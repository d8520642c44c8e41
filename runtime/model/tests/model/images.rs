//! Images, in every API.

use serde_json::json;
use tenuto_engine::{Entry, ModelRequest};
use tenuto_model::Conversation;
use tenuto_protocol::Image;

use crate::apis::{APIS, Api};
use crate::server::{Request, Response, Server};
use crate::support::*;

/// How many images a request has, and how many texts that stand in for one.
fn count(sent: &Request) -> [usize; 2] {
    ["UElYRUxT", "An image was left out"].map(|text| sent.text.matches(text).count())
}

#[tokio::test]
async fn an_image_joins_its_message_or_follows_all_the_results() {
    let history = [user("see"), image(), called("c", "f"), result("c", "r"), image()];
    let url = "data:image/png;base64,UElYRUxT";
    for api in APIS {
        let server = Server::start([api.ok()]).await;
        let options = if api == Api::Messages { json!({"compat": {"cacheMarkers": false}}) } else { json!({}) };
        call(&api.endpoint(&server, options), ModelRequest { vision: Some(true), ..request(&history) }).await.reply();
        let expected = match api {
            Api::Chat => json!({"type": "image_url", "image_url": {"url": url}}),
            Api::Responses => json!({"type": "input_image", "image_url": url, "detail": "auto"}),
            Api::Messages => {
                json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "UElYRUxT"}})
            }
        };
        let sent = api.history(&server.last().body);
        assert_eq!(sent[0]["content"][0]["text"], "see");
        for message in [&sent[0], sent.last().unwrap()] {
            assert_eq!(
                (&message["role"], message["content"].as_array().unwrap().last()),
                (&json!("user"), Some(&expected))
            );
        }
    }
}

#[tokio::test]
async fn a_pdf_goes_as_the_apis_own_kind_of_part_or_else_is_left_out() {
    let pdf = Image { mime_type: Image::PDF.into(), data: "JVBERi0=".into() };
    let history = [user("read"), Entry::Image(Box::new(pdf))];
    let url = "data:application/pdf;base64,JVBERi0=";
    for api in APIS {
        let refusal = Response::whole(400, "", json!({"error": {"message": "unsupported content[].type"}}));
        let server = Server::start([refusal, api.ok()]).await;
        let options = if api == Api::Messages { json!({"compat": {"cacheMarkers": false}}) } else { json!({}) };
        let outcome =
            call(&api.endpoint(&server, options), ModelRequest { vision: Some(true), ..request(&history) }).await;
        let expected = match api {
            Api::Chat => json!({"type": "file", "file": {"filename": "attachment.pdf", "file_data": url}}),
            Api::Responses => json!({"type": "input_file", "filename": "attachment.pdf", "file_data": url}),
            Api::Messages => {
                let source = json!({"type": "base64", "media_type": "application/pdf", "data": "JVBERi0="});
                json!({"type": "document", "source": source})
            }
        };
        assert_eq!(api.history(&server.requests()[0].body)[0]["content"][1], expected);
        assert!(server.last().text.contains("A PDF was left out"));
        assert!(matches!(outcome.warnings()[..], [warning] if warning.contains("PDFs")), "{outcome:?}");
    }
}

#[tokio::test]
async fn text_stands_in_if_the_session_or_else_the_list_says_that_the_model_cannot_see() {
    let listing = |mut model: serde_json::Value| {
        model["id"] = "m".into();
        Some(Response::whole(200, "", json!({"data": [model]})))
    };
    for api in APIS {
        for (vision, listing, expected) in [
            (Some(false), None, [0, 1]),
            (None, listing(json!({"capabilities": {"supports": {"vision": false}}})), [0, 1]),
            (None, listing(json!({"capabilities": {"image_input": {"supported": false}}})), [0, 1]),
            (None, listing(json!({"architecture": {"input_modalities": ["text"]}})), [0, 1]),
            (None, listing(json!({})), [1, 0]),
            (None, Some(Response::whole(404, "", "")), [1, 0]),
        ] {
            let requests = 2 + usize::from(listing.is_some());
            let server = Server::start(listing.into_iter().chain([api.ok()])).await;
            let endpoint = api.endpoint(&server, json!({}));
            for _ in 0..2 {
                call(&endpoint, ModelRequest { vision, ..request(&[user("see"), image()]) }).await.reply();
                assert_eq!(count(&server.last()), expected, "{api:?}");
            }
            assert_eq!(server.requests().len(), requests);
        }
    }
}

#[tokio::test]
async fn images_that_an_endpoint_refuses_are_left_out_from_then_on_and_later_ones_are_not() {
    for api in APIS {
        for (status, body) in [(413, ""), (400, ""), (400, r#"{"error": {"message": "Image exceeds 5 MB"}}"#)] {
            let server = Server::start([Response::whole(status, "", body), api.ok()]).await;
            let (endpoint, mut conversation) = (api.endpoint(&server, json!({})), Conversation::default());
            let history = [user("see"), image(), said("ok"), user("and this"), image()];
            for (entries, warnings) in [(2, 1), (5, 0)] {
                let request = ModelRequest { vision: Some(true), ..request(&history[..entries]) };
                let outcome = call_in(&mut conversation, &endpoint, request).await;
                assert_eq!((&*outcome.reply().text, outcome.warnings().len()), ("ok", warnings));
            }
            assert_eq!(server.requests().iter().map(count).collect::<Vec<_>>(), [[1, 0], [0, 1], [1, 1]], "{api:?}");
        }
    }
}

#[tokio::test]
async fn a_refusal_costs_the_earlier_images_first_and_the_latest_only_if_it_must() {
    let refusal = Response::whole(400, "", r#"{"error": {"message": "Too many images"}}"#);
    let history = [user("see"), image(), called("c", "f"), result("c", "r"), image(), image(), said("ok"), user("so?")];
    for api in APIS {
        for (refusals, warning, expected) in [
            (1, "only the latest", vec![[3, 0], [2, 1], [2, 1]]),
            (2, "without them", vec![[3, 0], [2, 1], [0, 3], [0, 3]]),
        ] {
            let server = Server::start(vec![refusal.clone(); refusals].into_iter().chain([api.ok()])).await;
            let endpoint = api.endpoint(&server, json!({"maxPromptTokens": 100_000}));
            let mut conversation = Conversation::default();
            let seeing = |entries| ModelRequest { vision: Some(true), ..request(&history[..entries]) };
            let outcome = call_in(&mut conversation, &endpoint, seeing(6)).await;
            assert!(matches!(outcome.warnings()[..], [only] if only.contains(warning)), "{outcome:?}");
            call_in(&mut conversation, &endpoint, seeing(8)).await.reply();
            assert_eq!(server.requests().iter().map(count).collect::<Vec<_>>(), expected, "{api:?}");
        }
    }
}

#[tokio::test]
async fn an_image_is_not_counted_as_if_it_were_text() {
    let large = tenuto_protocol::Image { mime_type: "image/png".into(), data: "A".repeat(1 << 20) };
    let history = [user("see"), tenuto_engine::Entry::Image(Box::new(large))];
    let endpoint = Server::start([ok()]).await.endpoint(json!({"maxPromptTokens": 2_000}));
    assert_eq!(call(&endpoint, ModelRequest { vision: Some(true), ..request(&history) }).await.reply().text, "ok");
}
