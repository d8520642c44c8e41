use serde_json::json;

use crate::support::{Bench, kept_file};

fn orchard() -> Bench {
    let bench = Bench::new();
    bench.write(".gitignore", "target/\n");
    bench.write("data.txt", "apple\r\nbanana\r\napricot\r\n");
    for name in ["src/deep/a.ts", ".github/b.yml", ".git/config", "target/c.ts", "top.ts"] {
        bench.write(name, "Apple\n");
    }
    bench
}

#[test]
fn grep_has_three_modes() {
    let bench = orchard();
    assert_eq!(bench.text("grep", json!({"pattern": "Apple"})), "./.github/b.yml\n./src/deep/a.ts\n./top.ts");
    let path = bench.path("data.txt").display().to_string();
    let lines = bench.text("grep", json!({"pattern": "^ap", "path": path, "output_mode": "content", "-n": true}));
    assert_eq!(lines, format!("{path}:1:apple\n{path}:3:apricot"));
    let counts = json!({"pattern": "ap", "paths": ["data.txt", "target"], "-i": true, "output_mode": "count"});
    assert_eq!(bench.text("grep", counts), "data.txt:2\ntarget/c.ts:1");
}

#[test]
fn grep_narrows_and_gives_context() {
    let bench = orchard();
    let context = json!({"pattern": "nana$", "output_mode": "content", "-B": 1});
    assert_eq!(bench.text("grep", context), "./data.txt-1-apple\n./data.txt:2:banana");
    assert_eq!(bench.text("grep", json!({"pattern": "A", "glob": "*.ts"})), "./src/deep/a.ts\n./top.ts");
    assert_eq!(bench.text("grep", json!({"pattern": "A", "glob": "!*.ts"})), "./.github/b.yml");
    assert!(
        bench.text("grep", json!({"pattern": "A", "head_limit": 1})).starts_with("./.github/b.yml\n[There are more")
    );
    bench.refuses("grep", json!({"pattern": "f("}), "unclosed group");
    bench.refuses("grep", json!({"pattern": "f", "path": "no"}), "does not exist");
}

#[test]
fn glob_is_relative_to_its_root() {
    let bench = orchard();
    assert_eq!(bench.text("glob", json!({"pattern": "**/*.ts"})), "./src/deep/a.ts\n./top.ts");
    assert_eq!(bench.text("glob", json!({"pattern": "*.ts"})), "./top.ts");
    assert_eq!(bench.text("glob", json!({"pattern": "*/*.{ts,js}", "path": "src"})), "src/deep/a.ts");
    assert_eq!(bench.text("glob", json!({"pattern": bench.path("src/**")})), "./src/deep/a.ts");
    bench.refuses("glob", json!({"pattern": "["}), "Write a glob");
}

#[test]
fn long_results_are_kept_in_a_bounded_number_of_files() {
    let bench = Bench::new();
    bench.write("f", (1..=3000).map(|n| format!("row {n}\n")).collect::<String>());
    let results: Vec<String> =
        (0..34).map(|_| bench.text("grep", json!({"pattern": "row", "output_mode": "content"}))).collect();
    let kept = json!({"path": kept_file(&results[33]), "view_range": [1500, 1500]});
    assert_eq!(bench.text("view", kept), "1500. ./f:1500:row 1500");
    assert_eq!(bench.context.scratch.read_dir().unwrap().count(), 32);
}
