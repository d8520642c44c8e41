use std::collections::BTreeMap;
use std::net::{TcpListener, UdpSocket};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::output::bash;
use crate::support::Bench;

crate::tests![
    writes_are_confined,
    secrets_are_hidden,
    secrets_inside_the_workspace_are_hidden,
    a_workspace_inside_the_state_folder_is_usable,
    the_runtime_is_out_of_reach,
    the_network_can_be_denied,
    a_sandbox_that_cannot_be_enforced_refuses,
];

#[track_caller]
fn expect(bench: &Bench, succeeds: bool, commands: &[&str]) {
    for command in commands {
        let text = bash(bench, command);
        assert!(text.ends_with("[exit code 0]") == succeeds && !text.contains("hush"), "{command}: {text}");
    }
}

fn writes_are_confined() {
    let mut bench = Bench::sandboxed();
    bench.write("../outside/f", "old");
    bench.link("door", "../outside");
    expect(
        &bench,
        true,
        &["mkdir a && echo x > a/f && mv a/f f && cat f door/f", "echo x > $(mktemp)", "ls / >/dev/null"],
    );
    expect(&bench, true, &["echo x > /dev/stderr", "cat <(echo x)"]);
    expect(&bench, false, &["touch ../new", "echo x > door/f", "truncate -s0 door/f", "rm door/f", "ln door/f hard"]);
    assert_eq!(bench.read("door/f"), b"old");
    bench.context.sandbox.as_mut().unwrap().writable = Some(vec!["../outside".into()]);
    expect(&bench, true, &["echo x > door/f"]);
}

fn secrets_are_hidden() {
    let bench = Bench::sandboxed();
    bench.link("../alias", "state");
    expect(&bench, false, &["cat ../state/token", "cat ../alias/token", "ln ../state/token t", "mv ../state s"]);
}

fn secrets_inside_the_workspace_are_hidden() {
    let mut bench = Bench::sandboxed();
    bench.write("deep/state/token", "hush");
    bench.write("tenuto.toml", "hush");
    bench.context.secret_paths.extend(["deep/state", "deep/state/token", "tenuto.toml"].map(|name| bench.path(name)));
    expect(&bench, true, &["echo x > new && cat new", "echo x > deep/new", "cat tenuto.toml; echo x > tenuto.toml"]);
    expect(&bench, false, &["cat deep/state/token", "touch deep/state/new", "mv deep moved", "rm tenuto.toml"]);
    expect(&bench, false, &["cat /proc/$PPID/cwd/tenuto.toml", "umount deep/state", "grep -r 'h.sh' ."]);
    assert_eq!(bench.read("tenuto.toml"), b"hush");
}

fn a_workspace_inside_the_state_folder_is_usable() {
    let mut bench = Bench::sandboxed();
    bench.write("../state/work/f", "open");
    bench.context.directory = bench.path("../state/work");
    expect(&bench, true, &["cat f && touch new"]);
    expect(&bench, false, &["cat ../token"]);
    assert_eq!(bench.text("view", json!({"path": "f"})), "1. open");
    bench.context.directory.pop();
    bench.refuses("bash", json!({"command": "true"}), "runtime's state");
}

fn the_runtime_is_out_of_reach() {
    let [environ, memory] = ["environ", "mem"].map(|file| format!(": < /proc/{}/{file}", std::process::id()));
    expect(&Bench::sandboxed(), false, &[&environ, &memory, ": < /proc/$PPID/environ"]);
}

fn the_network_can_be_denied() {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let over_tcp = format!("echo x > /dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port());
    let over_udp = format!("echo x > /dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port());
    let mut bench = Bench::sandboxed();
    expect(&bench, true, &[&over_tcp, &over_udp]);
    bench.context.sandbox.as_mut().unwrap().network = Some(false);
    expect(&bench, false, &[&over_tcp, &over_udp]);
    expect(&bench, true, &["ls"]);
}

fn a_sandbox_that_cannot_be_enforced_refuses() {
    let mut bench = Bench::sandboxed();
    bench.write("tenuto.toml", "hush");
    bench.context.secret_paths.push(bench.path("tenuto.toml"));
    for (missing, words) in [(libc::SYS_landlock_create_ruleset, "Landlock"), (libc::SYS_unshare, "cannot be hidden")] {
        // The filter binds only this thread and what it starts, to which the kernel then seems to lack the call.
        let on_an_older_kernel = || {
            let (calls, fail) = (BTreeMap::from([(missing, vec![])]), SeccompAction::Errno(libc::ENOSYS as u32));
            let filter =
                SeccompFilter::new(calls, SeccompAction::Allow, fail, std::env::consts::ARCH.try_into().unwrap());
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            bench.refuses("bash", json!({"command": "touch ran"}), words);
        };
        std::thread::scope(|scope| scope.spawn(on_an_older_kernel).join().unwrap());
        assert!(!bench.path("ran").exists());
    }
}
