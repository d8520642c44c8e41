use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Bench, kept_file};

crate::tests![
    both_streams_come_in_order_with_the_exit_code,
    bad_bytes_are_replaced_and_split_characters_are_not,
    long_output_is_cut_between_characters_and_kept,
    the_kept_file_is_bounded,
    a_long_command_runs,
    secret_variables_stay_out,
];

pub fn bash(bench: &Bench, command: &str) -> String {
    bench.text("bash", json!({"command": command}))
}

fn both_streams_come_in_order_with_the_exit_code() {
    let bench = Bench::new();
    assert_eq!(bash(&bench, "echo a; echo b >&2; cat; echo c; exit 3"), "a\nb\nc\n[exit code 3]");
    assert_eq!(bash(&bench, "kill -KILL $$"), "[exit code 137]");
    assert!(bash(&bench, "echo (").contains("syntax error"));
    assert!(bash(&bench, "no-such-program").ends_with("command not found\n[exit code 127]"));
    assert!(!bench.context.scratch.exists());
    fs::remove_dir(&bench.context.directory).unwrap();
    bench.refuses("bash", json!({"command": "true"}), "is gone");
}

fn bad_bytes_are_replaced_and_split_characters_are_not() {
    let command = r"printf 'a\xff\xf0\x9f'; sleep 0.1; printf '\x8e\xbb\xf0'";
    assert_eq!(bash(&Bench::new(), command), "a\u{fffd}🎻\u{fffd}\n[exit code 0]");
}

fn long_output_is_cut_between_characters_and_kept() {
    let bench = Bench::sandboxed();
    for padding in ["", "x", "xx", "xxx"] {
        let whole = format!("{padding}{0}\nneedle\n{0}{padding}", "🎻".repeat(30_000));
        bench.write("f", &whole);
        let text = bash(&bench, "cat f");
        assert!(text.len() < 33_100 && !text.contains(['\u{fffd}']) && !text.contains("needle"));
        assert!(text.ends_with(&format!("🎻{padding}\n[exit code 0]")));
        assert_eq!(fs::read_to_string(kept_file(&text)).unwrap(), whole);
        let search = json!({"pattern": "needle", "path": kept_file(&text), "output_mode": "content"});
        assert!(bench.text("grep", search).ends_with(":2:needle"));
    }
    assert_eq!(fs::metadata(&bench.context.scratch).unwrap().permissions().mode() & 0o777, 0o700);
}

fn the_kept_file_is_bounded() {
    let bench = Bench::new();
    let text = bash(&bench, "yes | head -c 20000000; echo last");
    assert!(text.contains("The first 16777216 bytes") && text.ends_with("y\nlast\n[exit code 0]"));
    assert_eq!(fs::metadata(kept_file(&text)).unwrap().len(), 16 << 20);
}

fn a_long_command_runs() {
    let command = format!("wc -c <<E\n{}\nE", "x".repeat(300_000));
    assert_eq!(bash(&Bench::sandboxed(), &command), "300001\n[exit code 0]");
}

fn secret_variables_stay_out() {
    let mut bench = Bench::new();
    let command = "printenv HOME; grep -az ^HOME= /proc/$PPID/environ";
    assert!(bash(&bench, command).contains("HOME="));
    bench.context.secret_variables = vec!["HOME".into()];
    assert_eq!(bash(&bench, command), "[exit code 1]");
}
