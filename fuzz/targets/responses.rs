//! Replies of the Responses API.

#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use tenuto_fuzz::mutate;
use tenuto_fuzz::reply::{Api, list};
use tenuto_model::fuzzing::Codec;

static API: LazyLock<Api> = LazyLock::new(|| Api { codec: Codec::responses(), revises_text: true, said });
static WORDS: LazyLock<Vec<String>> =
    LazyLock::new(|| mutate::words_of(include_str!("../dictionaries/responses.dict")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| API.check(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::json_lines(data, size, most, seed, &WORDS)
});

fn said(request: &Value) -> (String, usize) {
    let items = |kind| list(&request["input"]).skip(1).filter(move |item| item["type"] == kind);
    let text = items("message").map(|item| item["content"].as_str().or(item["content"][0]["text"].as_str()).unwrap());
    (text.collect(), items("function_call").count())
}
