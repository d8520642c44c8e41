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
    assert_eq!(
        bench.text("glob", json!({"pattern": bench.path("src/**")})),
        bench.path("src/deep/a.ts").to_str().unwrap()
    );
    bench.refuses("glob", json!({"pattern": "{a,"}), "Write a glob");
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

#[test]
fn glob_finds_what_its_pattern_spells_out() {
    let bench = orchard();
    bench.link("door", "src");
    for name in ["../notes/plan.md", "app/[slug]/page.tsx", "app/[user-id]/page.tsx"] {
        bench.write(name, "");
    }
    for (pattern, found) in [
        ("../notes/*.md", "./../notes/plan.md"),
        ("app/[slug]/page.tsx", "./app/[slug]/page.tsx"),
        ("**/[user-id]/*", "./app/[user-id]/page.tsx"),
        ("[s-u]op.ts", "./top.ts"),
        ("target/*.ts", "./target/c.ts"),
        ("door/**/*.ts", "./door/deep/a.ts"),
        ("src/deep/", "./src/deep/a.ts"),
    ] {
        assert_eq!(bench.text("glob", json!({"pattern": pattern})), found);
    }
    bench.refuses("glob", json!({"pattern": "*/../*.ts"}), "Put the directory in `path`");
}

#[test]
fn an_empty_result_says_where_the_search_did_not_look() {
    let bench = orchard();
    bench.link("door", "../state");
    bench.write("blob", b"\0pear");
    bench.write("old.txt", b"caf\xe9\n");
    for (tool, arguments, words) in [
        ("grep", json!({"pattern": "pear"}), "as ignored by Git: ./.git, ./target."),
        ("grep", json!({"pattern": "pear"}), "as symlinks: ./door."),
        ("grep", json!({"pattern": "pear", "path": "blob"}), "as binary: blob."),
        ("grep", json!({"pattern": "café"}), "only ASCII can match in: ./old.txt."),
        ("grep", json!({"pattern": "Apple", "glob": "*.ts,*.js"}), "Nothing was searched"),
        ("glob", json!({"pattern": "**/c.ts"}), "./target"),
        ("glob", json!({"pattern": "**/deep"}), "directories match: ./src/deep."),
    ] {
        let text = bench.text(tool, arguments);
        assert!(text.contains(words), "{text}");
    }
    assert_eq!(bench.text("grep", json!({"pattern": "pear", "path": "src"})), "No matches.");
}
