use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::Bench;

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "f", "old_str": old, "new_str": new})
}

#[test]
fn an_edit_keeps_the_form_of_the_file() {
    let forms: [fn(&str) -> Vec<u8>; 8] = [
        |text| text.into(),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| [text.as_bytes(), b"\xff"].concat(),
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
