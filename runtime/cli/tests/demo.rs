#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A user's machine, with an empty environment.
struct Machine {
    home: TempDir,
    temp: TempDir,
}

impl Machine {
    fn new() -> Self {
        Self { home: TempDir::new().unwrap(), temp: TempDir::new().unwrap() }
    }

    fn with_model(config_name: &str, replies: Value) -> Self {
        let machine = Self::new();
        let config = "[providers.mine]\ntype = \"scripted\"\nscript = \"replies.json\"\n";
        fs::write(machine.home.path().join(config_name), config).unwrap();
        fs::write(machine.home.path().join("replies.json"), replies.to_string()).unwrap();
        machine
    }

    fn demo(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tenuto"));
        command.arg("demo").env_clear().env("TENUTO_HOME", self.home.path()).env("TMPDIR", self.temp.path());
        command.current_dir(self.home.path());
        command
    }

    /// Gives stdout, or stderr if the demo failed.
    fn run(&self, demo: &mut Command) -> Result<String, String> {
        let output = demo.output().unwrap();
        let story = String::from_utf8(output.stdout).unwrap();
        self.assert_nothing_left(&story);
        if output.status.success() { Ok(story) } else { Err(String::from_utf8(output.stderr).unwrap()) }
    }

    fn assert_nothing_left(&self, story: &str) {
        assert!(!self.home.path().join("tenuto.db").exists());
        assert_eq!(fs::read_dir(self.temp.path()).unwrap().count(), 0);
        for process in processes(story) {
            assert!(!Path::new("/proc").join(process).exists(), "{process} is still there");
        }
    }
}

fn processes(story: &str) -> Vec<&str> {
    story.split("process ").skip(1).filter_map(|rest| rest.split([',', '.']).next()).collect()
}

fn steps(story: &str) -> String {
    story.lines().filter_map(|line| line.chars().next().filter(char::is_ascii_digit)).collect()
}

fn deploy(version: &str) -> Value {
    json!({ "toolCalls": [{ "name": "deploy", "arguments": { "version": version } }] })
}

#[test]
fn with_no_model_it_says_so_and_finishes_in_a_second_runtime() {
    let machine = Machine::new();
    let story = machine.run(&mut machine.demo()).unwrap();
    assert!(story.starts_with("Model: scripted"), "{story}");
    assert_eq!(steps(&story), "12345678", "{story}");
    assert!(matches!(processes(&story)[..], [first, second] if first != second), "{story}");
    assert!(story.contains("Version 1.2 is live.") && story.ends_with("Deployments in its log: 1.\n"), "{story}");
}

#[test]
fn it_uses_the_configured_model_wherever_that_is_named() {
    let replies = json!([deploy("9.9"), { "text": "Mine is out." }]);
    let in_home = Machine::with_model("tenuto.toml", replies.clone());
    let named = Machine::with_model("other.toml", replies);
    fs::write(named.home.path().join("tenuto.toml"), "not toml").unwrap();
    for story in [
        in_home.run(&mut in_home.demo()),
        named.run(named.demo().args(["--config", "other.toml"])),
        named.run(named.demo().env("TENUTO_CONFIG", "other.toml")),
    ] {
        let story = story.unwrap();
        assert!(story.contains("as configured") && story.contains("9.9") && story.contains("Mine is out."), "{story}");
    }
}

#[test]
fn a_model_that_never_calls_the_tool_gives_way_to_the_script() {
    let in_circles = json!([{ "when": "", "toolCalls": [{ "name": "no_such_tool" }] }]);
    for replies in [json!([{ "text": "I would rather not." }]), in_circles] {
        let machine = Machine::with_model("tenuto.toml", replies);
        let story = machine.run(&mut machine.demo()).unwrap();
        assert!(story.contains("did not call the tool") && story.contains("a fixed list of replies"), "{story}");
        assert_eq!(steps(&story), "1212345678", "{story}");
    }
}

#[test]
fn a_model_that_calls_the_tool_for_ever_gets_one_approval() {
    let mut again = deploy("1.2");
    again["when"] = "".into();
    let machine = Machine::with_model("tenuto.toml", json!([again]));
    let story = machine.run(&mut machine.demo()).unwrap();
    assert_eq!(steps(&story), "1234567", "{story}");
    assert!(story.ends_with("Deployments in its log: 1.\n"), "{story}");
}

#[test]
fn a_model_that_fails_fails_the_demo_in_its_own_words() {
    let refusal = json!({ "error": { "status": 401, "message": "Wrong key." } });
    for replies in [json!([refusal]), json!([deploy("1.2"), refusal])] {
        let machine = Machine::with_model("tenuto.toml", replies);
        let complaint = machine.run(&mut machine.demo()).unwrap_err();
        assert!(complaint.contains("Wrong key."), "{complaint}");
    }
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let machine = Machine::with_model("tenuto.toml", json!([{ "hang": true }]));
    let mut demo = machine.demo().stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);
    let story: String = lines.take_while(|line| !line.starts_with("2.")).collect();
    assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {}", demo.id())).status().unwrap().success());
    assert_eq!(demo.wait().unwrap().code(), Some(1));
    assert_eq!(processes(&story).len(), 1);
    machine.assert_nothing_left(&story);
}
