use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use tenuto_tools::jobs::Progress;
use tenuto_tools::process::{self, Launch};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::CancellationToken;

use crate::support::{Bench, block_on, setting_for};

crate::tests![
    a_stop_returns_when_every_process_is_gone,
    a_stop_lets_a_command_clean_up,
    what_a_command_leaves_running_goes_on_until_it_is_stopped,
    processes_end_when_the_runtime_is_killed,
    a_dropped_process_is_stopped,
    a_server_talks_over_its_pipes,
];

/// Starts a child, one in a session of its own, and an orphan. All ignore SIGTERM.
const BROOD: &str = r#"
    stubborn='trap "" TERM; echo $$ >> pids; exec sleep 60'
    echo $$ > pids
    bash -c "$stubborn" &
    setsid bash -c "$stubborn" &
    (setsid bash -c "$stubborn" >/dev/null 2>&1 &)
    until [ "$(wc -l < pids)" = 4 ]; do sleep 0.01; done
    touch ready; echo ready
"#;

fn survivors(bench: &Bench) -> usize {
    let pids = String::from_utf8(bench.read("pids")).unwrap();
    pids.lines().filter(|pid| Path::new("/proc").join(pid).exists()).count()
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Stops the command at its first output.
fn stop_when_ready(bench: &Bench, command: &str) -> String {
    let (stop, (output, mut pieces)) = (CancellationToken::new(), setting_for(&bench.context));
    let call =
        tenuto_tools::run(bench.context.clone(), "bash", json!({"command": command}), None, output, stop.clone());
    let stopping = async {
        assert!(matches!(pieces.recv().await, Some(Progress::Printed(piece)) if piece.text == "ready\n"));
        stop.cancel();
        Instant::now()
    };
    let (outcome, stopped) = block_on(async { tokio::join!(call, stopping) });
    assert!(outcome.is_error && stopped.elapsed() < Duration::from_secs(5));
    outcome.text
}

pub fn act_as_runtime(tool: &str, json: &str) {
    let directory = std::env::current_dir().unwrap();
    let context = tenuto_tools::ToolContext { scratch: directory.join("scratch"), directory, ..Default::default() };
    let (output, _) = setting_for(&context);
    let arguments = serde_json::from_str(json).unwrap();
    println!("{}", block_on(tenuto_tools::run(context, tool, arguments, None, output, CancellationToken::new())).text);
}

fn a_stop_returns_when_every_process_is_gone() {
    for bench in [Bench::new(), Bench::sandboxed()] {
        stop_when_ready(&bench, &format!("{BROOD} wait"));
        assert_eq!(survivors(&bench), 0);
    }
}

fn a_stop_lets_a_command_clean_up() {
    let text = stop_when_ready(&Bench::new(), "trap 'echo tidied; exit' TERM; echo ready; while :; do :; done");
    assert_eq!(text, "ready\ntidied\nThe call was stopped.");
}

fn what_a_command_leaves_running_goes_on_until_it_is_stopped() {
    for bench in [Bench::new(), Bench::sandboxed()] {
        let (stop, (setting, mut said)) = (CancellationToken::new(), setting_for(&bench.context));
        let arguments = json!({"command": format!("{BROOD} exit 3")});
        let call = tenuto_tools::run(bench.context.clone(), "bash", arguments, None, setting, stop.clone());
        let stopping = async {
            let so_far = loop {
                if let Progress::StillRunning(so_far) = said.recv().await.unwrap() {
                    break so_far;
                }
            };
            assert_eq!(so_far.text, "ready\n[exit code 3]\n[The command has left processes running.]");
            assert_eq!(survivors(&bench), 3);
            stop.cancel();
        };
        block_on(async { tokio::join!(call, stopping) });
        assert_eq!(survivors(&bench), 0);
    }
}

fn processes_end_when_the_runtime_is_killed() {
    let bench = Bench::new();
    let mut runtime = Command::new(std::env::current_exe().unwrap())
        .args(["--call", "bash", &json!({"command": format!("{BROOD} wait")}).to_string()])
        .current_dir(&bench.context.directory)
        .spawn()
        .unwrap();
    eventually(|| bench.path("ready").exists());
    assert_eq!(survivors(&bench), 4);
    runtime.kill().unwrap();
    runtime.wait().unwrap();
    eventually(|| survivors(&bench) == 0);
}

fn launch(bench: &Bench, program: &str, arguments: &[&str]) -> Launch {
    let arguments = arguments.iter().map(|&argument| argument.into()).collect();
    Launch { program: program.into(), arguments, directory: bench.context.directory.clone(), ..Launch::default() }
}

fn a_dropped_process_is_stopped() {
    let bench = Bench::new();
    block_on(async {
        let mut process = process::spawn(launch(&bench, "bash", &["-c", &format!("{BROOD} wait")])).unwrap();
        process.stdout.as_mut().unwrap().read_u8().await.unwrap();
    });
    eventually(|| survivors(&bench) == 0);
}

fn a_server_talks_over_its_pipes() {
    let bench = Bench::new();
    block_on(async {
        let mut echo = process::spawn(launch(&bench, "cat", &[])).unwrap();
        echo.stdin.take().unwrap().write_all(b"ping").await.unwrap();
        let mut text = String::new();
        echo.stdout.take().unwrap().read_to_string(&mut text).await.unwrap();
        assert_eq!((&*text, echo.wait().await.unwrap()), ("ping", 0));

        let mut missing = process::spawn(launch(&bench, "no-such-program", &[])).unwrap();
        missing.stderr.take().unwrap().read_to_string(&mut text).await.unwrap();
        assert!(missing.wait().await.unwrap() == 127 && text.contains("Cannot start `no-such-program`"));
    });
}
