use std::fs::File;
use std::process::Command;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::support::{Bench, block_on, setting_for};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[test]
fn every_encoding_and_line_end_reads_the_same() {
    let bench = Bench::new();
    let utf16: Vec<u8> = "\u{feff}café\r\ntea".encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in ["café\ntea\n".as_bytes(), "\u{feff}café\r\ntea".as_bytes(), "café\rtea\r".as_bytes(), &utf16] {
        bench.write("menu", bytes);
        assert_eq!(bench.text("view", json!({"path": "menu"})), "1. café\n2. tea");
    }
}

#[test]
fn a_range_is_inclusive_and_checked() {
    let bench = Bench::new();
    bench.write("f", "a\nb\nc\n");
    let range = |range| json!({"path": "f", "view_range": range});
    assert_eq!(bench.text("view", range([2, 2])), "2. b");
    assert_eq!(bench.text("view", range([2, -1])), "2. b\n3. c");
    assert_eq!(bench.text("view", range([3, 99])), "3. c");
    bench.refuses("view", range([4, 5]), "ends at line 3");
    bench.refuses("view", range([0, 0]), "counted from 1");
}

#[test]
fn a_long_file_comes_in_pages_and_a_long_line_is_cut() {
    let bench = Bench::new();
    bench.write("f", format!("x{}\n{}", "🎻".repeat(50_000), "line\n".repeat(50_000)));
    let page = bench.text("view", json!({"path": "f"}));
    assert!(page.len() < 66_000 && page.contains("🎻 [The line is cut here.") && page.contains("\n2. line\n"));
    assert!(page.ends_with(&format!("view_range [{}, -1].]", page.lines().count())));
}

#[test]
fn a_stop_ends_the_reading_of_a_huge_file() {
    let bench = Bench::new();
    bench.write("f", "line\n".repeat(20_000));
    File::options().write(true).open(bench.path("f")).unwrap().set_len(1 << 39).unwrap();
    assert_eq!(bench.text("view", json!({"path": "f", "view_range": [1, 1]})), "1. line");
    let (stop, (output, _)) = (CancellationToken::new(), setting_for(&bench.context));
    let arguments = json!({"path": "f", "view_range": [30_000, -1]});
    // The executor's end waits for the reading thread.
    let outcome = block_on(async {
        let mut call =
            Box::pin(tenuto_tools::run(bench.context.clone(), "view", arguments, None, output, stop.clone()));
        assert!(tokio::time::timeout(Duration::from_millis(50), &mut call).await.is_err());
        stop.cancel();
        call.await
    });
    assert!(outcome.is_error && outcome.text.contains("stopped"));
}

#[test]
fn what_is_not_text_is_named() {
    let bench = Bench::new();
    bench.write("dir/binary", b"\x7fELF\0\0");
    bench.write("empty", "");
    bench.link("loop", "loop");
    assert!(Command::new("mkfifo").arg(bench.path("fifo")).status().unwrap().success());
    assert_eq!(bench.text("view", json!({"path": "."})), "dir/\nempty\nfifo\nloop");
    assert_eq!(bench.text("view", json!({"path": "empty"})), "empty is empty.");
    for (path, words) in [
        ("dir/binary", "binary"),
        ("fifo", "pipe"),
        ("/dev/zero", "device"),
        ("loop", "form a loop"),
        ("no", "not exist"),
    ] {
        bench.refuses("view", json!({"path": path}), words);
    }
    assert!(bench.text("grep", json!({"pattern": "ELF"})).contains("Not searched, as binary: ./dir/binary."));
}

#[test]
fn only_a_sound_image_reaches_the_model() {
    let bench = Bench::new();
    let pixel = STANDARD.decode(PIXEL).unwrap();
    bench.write("misnamed.jpg", &pixel);
    let image = bench.call("view", json!({"path": "misnamed.jpg"})).images.remove(0);
    assert_eq!((&*image.mime_type, &*image.data), ("image/png", PIXEL));
    let wide = [&pixel[..16], &9000u32.to_be_bytes(), &pixel[20..]].concat();
    let heavy = [&pixel[..], &vec![0; 4 << 20]].concat();
    for (bytes, words) in [(&pixel[..50], "not a whole"), (b"<html>", "not a whole"), (&wide, "9000"), (&heavy, "MiB")]
    {
        bench.write("bad.png", bytes);
        bench.refuses("view", json!({"path": "bad.png"}), words);
    }
}

#[test]
fn bad_arguments_are_named() {
    let bench = Bench::new();
    for spec in tenuto_tools::specs() {
        let required = spec.parameters.as_ref().unwrap()["required"][0].as_str().unwrap();
        bench.refuses(&spec.name, json!({}), &format!("missing field `{required}`"));
        bench.refuses(&spec.name, json!({required: 7}), &format!("{required}: invalid type"));
        bench.refuses(&spec.name, json!(["x"]), "not a JSON object");
    }
    assert!(!bench.context.scratch.exists());
}

#[test]
fn what_a_model_plainly_means_is_done_and_a_slip_is_named() {
    let bench = Bench::new();
    bench.write("src/main.rs", "a\nb\nc\n");
    for range in [json!("[1, 2]"), json!("1-2"), json!(["1", "2"]), json!([0, 2]), json!([1.0, 2.0])] {
        assert_eq!(bench.text("view", json!({"path": "src/main.rs", "view_range": range})), "1. a\n2. b");
    }
    assert_eq!(bench.text("view", json!({"path": "src/main.rs", "offset": "3"})), "3. c");
    let search = json!({"pattern": "B", "-i": "true", "head_limit": "5", "output_mode": "lines", "paths": "[\"src\"]"});
    assert!(bench.text("grep", search).contains("2:b"));
    for slip in ["src/mian.rs", "scr/main.rs", "src/Main.rs", "src/main.py"] {
        bench.refuses("view", json!({"path": slip}), "Did you mean src/main.rs?");
    }
    bench.refuses("view", json!({"path": "../state/tokn"}), "Check its spelling");
    bench.refuses("grep", json!({"pattern": "b", "head_limt": 1}), "Did you mean `head_limit`?");
}
