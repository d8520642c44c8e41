//! Replies of Anthropic Messages.

#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use tenuto_fuzz::mutate;
use tenuto_fuzz::reply::{Api, list};
use tenuto_model::fuzzing::Codec;

static API: LazyLock<Api> = LazyLock::new(|| Api { codec: Codec::anthropic(), revises_text: false, said });
static WORDS: LazyLock<Vec<String>> =
    LazyLock::new(|| mutate::words_of(include_str!("../dictionaries/anthropic.dict")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| API.check(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::json_lines(data, size, most, seed, &WORDS)
});

fn said(request: &Value) -> (String, usize) {
    let blocks = |kind| list(&request["messages"][1]["content"]).filter(move |block| block["type"] == kind);
    (blocks("text").map(|block| block["text"].as_str().unwrap()).collect(), blocks("tool_use").count())
}
