//! The params of every method. Each input is tried as all of them.

#![no_main]

use std::any::{Any, TypeId};
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tenuto_engine::{check_message, check_options, ignored_options, merge};
use tenuto_fuzz::mutate;
use tenuto_protocol::methods::{ParamsVisitor, visit_params};
use tenuto_protocol::{SendParams, SessionOptions, Settings, json, limits};

/// Every name and word in the protocol's schema, so that a new field is fuzzed without being listed.
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let schema = tenuto_protocol::schema()["$defs"].to_string();
    let is_word = |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "._-$".contains(c));
    let words: BTreeSet<_> =
        schema.split('"').filter(is_word).filter(|it| !it.starts_with(char::is_uppercase)).collect();
    words.into_iter().map(String::from).chain(mutate::words_of(include_str!("../dictionaries/params.dict"))).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The peer and the router let nothing else through. The envelope is one level.
    let mut input = input.to_vec();
    if json::repair(&mut input) < limits::JSON_DEPTH
        && let Ok(text) = str::from_utf8(&input)
        && text.starts_with('{')
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
    {
        visit_params(&mut Params { text, tried: BTreeSet::new() });
    }
});
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::json_lines(data, size, most, seed, &WORDS)
});

struct Params<'a> {
    text: &'a str,
    tried: BTreeSet<TypeId>,
}

impl ParamsVisitor for Params<'_> {
    fn visit<P: Serialize + DeserializeOwned + PartialEq + Debug + 'static>(&mut self, method: &str) {
        let is_new = self.tried.insert(TypeId::of::<P>());
        let Some(params) = is_new.then(|| serde_json::from_str::<P>(self.text).ok()).flatten() else { return };
        // An errand for another runtime is encoded and decoded again on its way.
        let encoded = json::encode(&params);
        let again: P = serde_json::from_str(encoded.get()).unwrap_or_else(|cause| panic!("{method}: {cause}"));
        assert_eq!(params, again, "{method}");

        let params: &dyn Any = &params;
        if let Some(options) = params.downcast_ref::<SessionOptions>() {
            check_session_options(options);
        } else if let Some(SendParams { message, .. }) = params.downcast_ref()
            && check_message(message).is_ok()
        {
            check_storable(message);
        }
    }
}

fn check_session_options(options: &SessionOptions) {
    if check_options(options).is_err() {
        return;
    }
    let mut stored = Settings::default();
    merge(&mut stored, options.settings.clone());
    check_storable(&stored);
    check_storable(&options.tools);
    let ignored = ignored_options(options);
    for narrowing in ["managedSettings", "sandboxConfig", "sessionLimits"] {
        assert!(!ignored.iter().any(|name| name == narrowing), "{narrowing} was ignored");
    }
}

/// What is accepted goes into an event, the event into a page, and the page into a frame.
fn check_storable(accepted: &impl Serialize) {
    const ENCLOSING_LEVELS: usize = 12;
    let depth = json::depth(&serde_json::to_value(accepted).unwrap());
    assert!(depth + ENCLOSING_LEVELS < limits::JSON_DEPTH, "a depth of {depth} was accepted");
}
