//! The example in `docs/rust.md`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::world::{EXECUTABLE, World};

mod example {
    include!("../../examples/first_agent.rs");

    pub fn run() {
        main().unwrap();
    }
}

#[test]
fn the_page_shows_the_example() {
    let example = include_str!("../../examples/first_agent.rs");
    assert!(include_str!("../../../../docs/rust.md").contains(&format!("```rust\n{example}```")));
}

/// The example reads its environment and prints, so this test starts itself again as a process for it.
#[test]
fn the_example_runs() {
    if std::env::var_os("BE_THE_EXAMPLE").is_some() {
        return example::run();
    }
    let world = World::stdio();
    let replies = json!([
        { "toolCalls": [{ "name": "weather", "arguments": { "city": "Oslo" } }] },
        { "when": "Rain in Oslo.", "text": "Yes, take one." },
    ]);
    fs::write(world.path("replies.json"), replies.to_string()).unwrap();
    fs::write(world.path("tenuto.toml"), "[providers.test]\ntype = \"scripted\"\nscript = \"replies.json\"").unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "manual::the_example_runs", "--nocapture"])
        .env_clear()
        .env("BE_THE_EXAMPLE", "1")
        .env("PATH", Path::new(EXECUTABLE).parent().unwrap())
        .env("TENUTO_HOME", world.path(""))
        .output()
        .unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("Yes, take one."),
        "{output:?}"
    );
}
