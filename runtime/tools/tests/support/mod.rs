//! A workspace in a temporary folder, with a scratch folder and the runtime's state beside it.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;
use tenuto_protocol::Sandbox;
use tenuto_tools::jobs::{CommandSetting, JobsFolder, Progress};
use tenuto_tools::{Outcome, ToolContext};
use tokio::sync::mpsc::Receiver;
use tokio_util::sync::CancellationToken;

pub struct Bench {
    pub context: ToolContext,
    _root: TempDir,
}

impl Bench {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().canonicalize().unwrap().join(name);
        let context = ToolContext {
            directory: at("work"),
            scratch: at("scratch"),
            secret_paths: vec![at("state")],
            baselines: at("state/sandbox"),
            ..ToolContext::default()
        };
        fs::create_dir(&context.directory).unwrap();
        let bench = Self { context, _root: root };
        bench.write("../state/token", "hush");
        bench
    }

    pub fn sandboxed() -> Self {
        let mut bench = Self::new();
        bench.context.sandbox = Some(Sandbox { enabled: true, ..Sandbox::default() });
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.context.directory.join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Outcome {
        let (setting, _) = setting_for(&self.context);
        block_on(tenuto_tools::run(self.context.clone(), tool, arguments, None, setting, CancellationToken::new()))
    }

    #[track_caller]
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        let outcome = self.call(tool, arguments);
        assert!(!outcome.is_error, "{}", outcome.text);
        outcome.text
    }

    #[track_caller]
    pub fn refuses(&self, tool: &str, arguments: Value, words: &str) {
        let outcome = self.call(tool, arguments);
        assert!(outcome.is_error && outcome.images.is_empty() && outcome.text.contains(words), "{outcome:?}");
    }
}

/// With the receiver of what a command says before it ends.
pub fn setting_for(context: &ToolContext) -> (CommandSetting, Receiver<Progress>) {
    let (progress, said) = tokio::sync::mpsc::channel(8);
    let jobs = JobsFolder::new(context.scratch.with_file_name("jobs"), String::new());
    let folder = jobs.command(&"session".into(), &"call".into());
    (CommandSetting { folder, progress, has_usual_timeout: true, detached_until: None, server: String::new() }, said)
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// The file that a cut result names.
pub fn kept_file(text: &str) -> &str {
    text.split_whitespace().find(|word| word.contains("tenuto-output-")).unwrap()
}
