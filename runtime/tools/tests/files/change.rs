use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::Bench;

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "f", "old_str": old, "new_str": new})
}

#[test]
fn an_edit_keeps_the_form_of_the_file() {
    let forms: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let (bench, text) = (Bench::new(), "one\ncafé\nthree\nfour\n");
    for form in forms {
        for (old, new) in [("one\ncafé", "1\n\ncafè"), ("\nthree\n", " "), ("four", "four\nfive"), ("café\n", "")] {
            bench.write("f", form(text));
            bench.text("edit", edit(old, new));
            assert_eq!(bench.read("f"), form(&text.replace(old, new)), "{old:?} in {:?}", form(text));
        }
    }
}

#[test]
fn mixed_line_ends_stay_mixed() {
    let bench = Bench::new();
    bench.write("f", "a\nb\r\nc\n");
    bench.text("edit", edit("a\nb\nc", "a\nB\nB\nc"));
    assert_eq!(bench.read("f"), b"a\nB\r\nB\r\nc\n");
}

#[test]
fn an_edit_goes_through_a_symlink_and_keeps_the_mode() {
    let bench = Bench::new();
    bench.write("bin/run", "old");
    fs::set_permissions(bench.path("bin/run"), Permissions::from_mode(0o751)).unwrap();
    bench.link("f", "bin/run");
    bench.text("edit", edit("old", "new"));
    assert!(bench.path("f").is_symlink());
    assert_eq!(bench.read("bin/run"), b"new");
    assert_eq!(fs::metadata(bench.path("f")).unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(bench.text("view", json!({"path": "bin"})), "run");
}

#[test]
fn a_refused_edit_changes_nothing() {
    let bench = Bench::new();
    bench.write("f", b"aaa\n\xe9b\n");
    for (old, new, words) in [
        ("aa", "x", "more than once"),
        ("z", "x", "does not occur"),
        ("", "x", "is empty"),
        ("b", "b", "the same"),
        ("b", "🎻", "iconv"),
    ] {
        bench.refuses("edit", edit(old, new), words);
    }
    fs::set_permissions(bench.path("f"), Permissions::from_mode(0o444)).unwrap();
    bench.refuses("edit", edit("b", "c"), "read-only");
    assert_eq!(bench.read("f"), b"aaa\n\xe9b\n");
}

#[test]
fn edits_at_the_same_time_all_land() {
    let bench = &Bench::new();
    bench.write("f", "abcdefgh");
    std::thread::scope(|scope| {
        for letter in 'a'..='h' {
            scope.spawn(move || bench.text("edit", edit(&letter.to_string(), &letter.to_uppercase().to_string())));
        }
    });
    assert_eq!(bench.read("f"), b"ABCDEFGH");
}

#[test]
fn create_makes_parents_and_never_overwrites() {
    let bench = Bench::new();
    bench.text("create", json!({"path": "a/b/f", "file_text": "one\r\n"}));
    bench.refuses("create", json!({"path": "a/b/f", "file_text": "two"}), "exists already");
    assert_eq!(bench.read("a/b/f"), b"one\r\n");
    bench.write("usual", "");
    let mode = |name| fs::metadata(bench.path(name)).unwrap().permissions();
    assert_eq!(mode("a/b/f"), mode("usual"));
}

#[test]
fn a_file_in_another_encoding_takes_only_edits_that_are_the_same_in_all() {
    let bench = Bench::new();
    // In Shift-JIS, the second byte of this character is that of a backslash.
    let original = b"# \x95\x5c\nport = 1\n";
    bench.write("f", original);
    bench.refuses("edit", edit("port = 1", "# 番号\nport = 1"), "not valid UTF-8");
    bench.refuses("edit", edit("\\\nport", "/\nport"), "not valid UTF-8");
    assert_eq!(bench.read("f"), original);
    assert!(bench.text("view", json!({"path": "f"})).starts_with("[This file is not valid UTF-8"));
    bench.text("edit", edit("port = 1", "port = 2"));
    assert_eq!(bench.read("f"), b"# \x95\x5c\nport = 2\n");
}

#[test]
fn an_edit_keeps_hard_links_and_extended_attributes() {
    let bench = Bench::new();
    bench.write("f", "a long old text");
    xattr::set(bench.path("f"), "user.origin", b"somewhere").unwrap();
    bench.text("edit", edit("long ", ""));
    assert_eq!(xattr::get(bench.path("f"), "user.origin").unwrap().unwrap(), b"somewhere");

    fs::hard_link(bench.path("f"), bench.path("twin")).unwrap();
    bench.text("edit", edit("old text", "new"));
    assert_eq!(bench.read("twin"), b"a new");
    assert_eq!(bench.text("view", json!({"path": "."})), "f\ntwin");
}

#[test]
fn a_working_directory_that_is_gone_is_not_made_again() {
    let bench = Bench::new();
    fs::remove_dir(&bench.context.directory).unwrap();
    let outcome = bench.call("create", json!({"path": "a/f", "file_text": ""}));
    assert!(outcome.directory_is_gone && outcome.text.contains("workingDirectory"), "{outcome:?}");
    assert!(!bench.context.directory.exists());
}

#[test]
fn a_parameter_is_honoured_or_refuses_the_call() {
    let bench = Bench::new();
    bench.text("create", json!({"file_path": "f", "content": "a\nb\nc\n", "description": "A list"}));
    bench.text("edit", json!({"filePath": "f", "old_string": "b", "new_string": "B", "replace_all": false}));
    assert_eq!(bench.text("view", json!({"path": "f", "offset": 2, "limit": 1})), "2. B");
    bench.refuses("edit", json!({"path": "f", "old_str": "a", "new_str": "A", "dry_run": true}), "`dry_run`");
    bench.refuses("view", json!({"path": "f", "file_path": "g"}), "Give `path` alone");
    assert_eq!(bench.read("f"), b"a\nB\nc\n");
}

#[test]
fn every_occurrence_is_replaced_on_request_and_each_line_keeps_its_end() {
    let bench = Bench::new();
    let all = |old, new| json!({"path": "f", "old_string": old, "new_string": new, "replaceAll": "true"});
    bench.write("f", "a a\r\nb\naaa\n");
    bench.refuses("edit", edit("a", "x"), "`replace_all`");
    assert_eq!(bench.text("edit", all("a", "x\ny")), "Edited f in 5 places.");
    assert_eq!(bench.read("f"), b"x\r\ny x\r\ny\r\nb\nx\nyx\nyx\ny\n");
    bench.refuses("edit", all("a", "x"), "does not occur");
    bench.refuses("edit", all("", "x"), "is empty");
    bench.write("f", "a".repeat(1 << 20));
    bench.refuses("edit", all("a", &"x".repeat(100)), "64 MiB");
}

#[test]
fn text_that_nearly_matches_is_pointed_to_and_not_changed() {
    let bench = Bench::new();
    let text = "one\r\nif ok {\r\n\tpay(\u{201c}by\u{a0}noon\u{201d})\r\n}\r\n";
    bench.write("f", text);
    bench.refuses("edit", edit("if ok {\n    pay(", ""), "line 2 differs from it only in white space.");
    bench.refuses("edit", edit("pay(\"by noon\")", ""), "\"\\tpay(\u{201c}by\\u00a0noon\u{201d})\"");
    bench.refuses("edit", edit("1. one\n2. if ok {", ""), "has line numbers");
    bench.refuses("edit", edit("if not ok", ""), "View the file");
    assert_eq!(bench.read("f"), text.as_bytes());
}
