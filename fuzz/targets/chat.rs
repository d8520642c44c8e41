//! Replies of Chat Completions.

#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use tenuto_fuzz::mutate;
use tenuto_fuzz::reply::{Api, list};
use tenuto_model::fuzzing::Codec;

static API: LazyLock<Api> = LazyLock::new(|| Api { codec: Codec::chat(), revises_text: false, said });
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| mutate::words_of(include_str!("../dictionaries/chat.dict")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| API.check(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::json_lines(data, size, most, seed, &WORDS)
});

fn said(request: &Value) -> (String, usize) {
    let message = &request["messages"][1];
    (message["content"].as_str().unwrap_or_default().into(), list(&message["tool_calls"]).count())
}
