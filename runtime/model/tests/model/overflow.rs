//! Refusals of length, in known words and in any others.

use serde_json::json;
use tenuto_engine::{Entry, ModelFailure};
use tenuto_protocol::ErrorCode::{ModelContextOverflow, ModelRejected};

use crate::apis::{APIS, Api};
use crate::server::{Request, Response, Server};
use crate::support::*;

fn saying(status: u16, message: &str) -> Response {
    Response::whole(status, "", json!({"error": {"message": message}}))
}

fn long_history() -> Vec<Entry> {
    vec![user("Look it up."), called("c1", "f"), result("c1", &"A private résumé. ".repeat(200))]
}

async fn refusal(api: Api, responses: Vec<Response>) -> (ModelFailure, Vec<Request>) {
    let server = Server::start(responses).await;
    let failure = call(&api.endpoint(&server, json!({"maxRetries": 0})), request(&long_history())).await.failure();
    (failure, server.requests())
}

#[tokio::test]
async fn known_words_need_no_further_request() {
    for words in [
        "The input token count (9000) exceeds the maximum number of tokens allowed (8000).",
        "Input is too long for requested model.",
        "This model's maximum prompt length is 8000 but the request contains 9000 tokens.",
        "The input (9000 tokens) is longer than the model's context length (8000 tokens).",
        "The number of tokens to keep from the initial prompt is greater than the context length.",
        "prompt too long; exceeded max context length by 1000 tokens",
        "Prompt too long",
        "Invalid request: Your request exceeded model token limit: 8000 (requested: 9000)",
        "InternalError.Algo.InvalidParameter: Range of input length should be [1, 8000]",
        "invalid params, context window exceeds limit",
    ] {
        let (failure, requests) = refusal(Api::Chat, vec![saying(400, words)]).await;
        assert_eq!((failure.code, requests.len()), (ModelContextOverflow, 1), "{words}");
    }
}

#[tokio::test]
async fn other_words_mean_length_if_a_short_request_passes_and_one_as_long_does_not() {
    let in_stream = Response::stream().piece("event: error\ndata: Zu viel.\n\n").end();
    for refused in [saying(400, "Zu viel."), saying(422, "Zu viel."), saying(500, "Zu viel: too big."), in_stream] {
        for api in APIS {
            let (failure, requests) = refusal(api, vec![refused.clone(), api.ok(), refused.clone()]).await;
            assert!(failure.code == ModelContextOverflow && failure.message.contains("Zu viel"), "{failure:?}");
            let [sent, short, as_long] = &requests[..] else { panic!("{} requests", requests.len()) };
            assert_eq!(api.history(&short.body).len(), 1);
            assert!(as_long.text.len() == sent.text.len() && !as_long.text.contains("private"), "{}", as_long.text);
        }
    }
}

#[tokio::test]
async fn a_refusal_for_another_cause_keeps_that_cause() {
    for (responses, requests) in [
        (vec![saying(400, "Unsupported parameter: top_k.")], 1),
        (vec![saying(400, "max_tokens is above the limit.")], 2),
        (vec![saying(400, "Something in it is amiss."), ok(), ok()], 3),
    ] {
        let (failure, sent) = refusal(Api::Chat, responses).await;
        assert_eq!((failure.code, sent.len()), (ModelRejected, requests), "{failure:?}");
    }
    let server = Server::start([saying(400, "Zu viel."), ok()]).await;
    assert_eq!((greet(&server.endpoint(json!({}))).await.failure().code, server.requests().len()), (ModelRejected, 1));
}
