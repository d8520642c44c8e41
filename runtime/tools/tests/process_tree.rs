//! What `bash` promises on every system. This executable is also the supervisor, and the process that a command starts.

use std::io::Read;
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use serde_json::json;
use tenuto_tools::jobs::CommandSetting;
use tenuto_tools::process::{self, Launch};
use tenuto_tools::{Outcome, ToolContext};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

const PATIENCE: Duration = Duration::from_secs(60);

fn main() {
    process::supervise_if_asked();
    let arguments: Vec<String> = std::env::args().collect();
    match &arguments[..] {
        [_, role, address] if role == "--hold" => return hold(address),
        [program, role, address] if role == "--leave" => return leave(program, address),
        _ => {}
    }
    let trials = vec![
        trial("a_command_reaches_bash_as_it_was_written", a_command_reaches_bash_as_it_was_written),
        trial("a_stop_ends_what_the_shell_started", a_stop_ends_what_the_shell_started),
        trial("a_program_takes_its_leftovers_with_it", a_program_takes_its_leftovers_with_it),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: &str, test: impl AsyncFnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(async { tokio::time::timeout(PATIENCE, test()).await })?)
    })
}

/// Keeps a connection open for as long as this process lives, which is no longer than the test does.
fn hold(address: &str) {
    let mut connection = std::net::TcpStream::connect(address).unwrap();
    let _ = connection.read(&mut [0]);
}

/// Starts a holder, and exits without it once stdin closes.
#[expect(clippy::zombie_processes)]
fn leave(program: &str, address: &str) {
    std::process::Command::new(program).args(["--hold", address]).spawn().unwrap();
    let _ = std::io::stdin().read(&mut [0]);
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

async fn until_gone(mut holder: TcpStream) {
    assert!(!matches!(holder.read(&mut [0]).await, Ok(1..)));
}

fn this_program() -> String {
    std::env::current_exe().unwrap().display().to_string()
}

async fn bash(command: &str, stop: CancellationToken) -> Outcome {
    let root = tempfile::tempdir().unwrap();
    let context =
        ToolContext { directory: root.path().into(), scratch: root.path().join("scratch"), ..ToolContext::default() };
    let setting = CommandSetting::unwatched(&root.path().join("output"));
    tenuto_tools::run(context, "bash", json!({"command": command}), None, setting, stop).await
}

async fn a_command_reaches_bash_as_it_was_written() {
    let outcome = bash(r#"words=('a\\b' '"c d"' '*'); printf '<%s>' "${words[@]}""#, CancellationToken::new()).await;
    assert!(outcome.text.contains(r#"<a\\b><"c d"><*>"#), "{outcome:?}");
}

async fn a_stop_ends_what_the_shell_started() {
    let (listener, address) = listen().await;
    let stop = CancellationToken::new();
    let command = format!("('{}' --hold {address} & wait) & wait", this_program());
    let stop_once_started = async {
        let (holder, _) = listener.accept().await.unwrap();
        stop.cancel();
        until_gone(holder).await;
    };
    tokio::join!(bash(&command, stop.clone()), stop_once_started);
}

async fn a_program_takes_its_leftovers_with_it() {
    let (listener, address) = listen().await;
    let arguments = vec!["--leave".into(), address];
    let launch = Launch { program: this_program(), arguments, directory: std::env::temp_dir(), ..Launch::default() };
    let mut process = process::spawn(launch).unwrap();
    let (holder, _) = listener.accept().await.unwrap();
    process.stdin = None;
    assert_eq!(process.wait().await.unwrap(), 0);
    until_gone(holder).await;
}
