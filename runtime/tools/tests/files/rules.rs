use std::process::Command;

use serde_json::{Value, json};
use tenuto_protocol::{ErrorCode, Inspection, Subject, Verdict};
use tenuto_tools::Rules;

use crate::support::{Bench, block_on};

fn parse(rules: Value) -> tenuto_protocol::Result<Rules> {
    Rules::parse(&[&serde_json::from_value(rules).unwrap()], &[])
}

fn ruled(rules: Value) -> Bench {
    let mut bench = Bench::new();
    bench.context.rules = parse(rules).unwrap();
    bench
}

fn inspect(bench: &Bench, tool: &str, arguments: Value) -> Inspection {
    let is_builtin = tenuto_tools::specs().iter().any(|spec| spec.name == tool);
    block_on(tenuto_tools::inspect(
        bench.context.clone(),
        bench.context.rules.clone(),
        tool.into(),
        arguments,
        is_builtin,
    ))
}

fn arguments(tool: &str, text: &str) -> Value {
    match tool {
        "bash" => json!({"command": text}),
        "create" => json!({"path": text, "file_text": ""}),
        "edit" => json!({"path": text, "old_str": "a", "new_str": "b"}),
        "grep" | "glob" => json!({"path": text, "pattern": "x"}),
        _ => json!({"path": text}),
    }
}

#[track_caller]
fn expect(bench: &Bench, tool: &str, wanted: &str, inputs: &[&str]) {
    let verdict = |text: &str| match inspect(bench, tool, arguments(tool, text)).verdict {
        None => "none",
        Some(Verdict::Allow) => "allow",
        Some(Verdict::Ask) => "ask",
        Some(Verdict::Deny { .. }) => "deny",
    };
    let wrong: Vec<_> = inputs.iter().map(|text| (text, verdict(text))).filter(|(_, got)| *got != wanted).collect();
    assert!(wrong.is_empty(), "not {wanted}: {wrong:#?}");
}

#[test]
fn a_bad_rule_is_named() {
    for rule in ["", "bash(", "bash()", "two words", "deploy(prod)", "edit([)", "bash(a && b)", "bash(echo ')"] {
        let error = parse(json!({"deny": [rule]})).err().expect(rule);
        assert!(error.code == ErrorCode::InvalidParams && error.message.contains(&format!("`{rule}`")));
    }
    assert!(parse(json!({"allow": []})).unwrap().is_empty());
}

#[test]
fn deny_beats_ask_beats_allow() {
    let bench = ruled(json!({"allow": ["hub-*", "read"], "ask": ["hub-*_issue"], "deny": ["hub-delete_*"]}));
    for (tool, wanted) in [
        ("hub-list", "allow"),
        ("hub-open_issue", "ask"),
        ("hub-delete_issue", "deny"),
        ("other", "none"),
        ("glob", "allow"),
        ("edit", "none"),
    ] {
        expect(&bench, tool, wanted, &["."]);
    }
    assert_eq!(inspect(&bench, "hub-list", json!({})).subject, Subject::CustomTool);
}

#[test]
fn paths_are_matched_where_they_lead() {
    let bench = ruled(json!({
        "allow": ["edit(src/**)", "edit(linked/**)", "read(*)"],
        "deny": ["write(src/generated)", "read(**/.env)"],
    }));
    bench.write("src/generated/a", "");
    bench.link("src/out", "../../state");
    bench.link("src/alias", "generated");
    bench.link("linked", "../state");
    expect(&bench, "edit", "allow", &["src/a.rs", "./x/../src/deep/a.rs", bench.path("src/a").to_str().unwrap()]);
    expect(&bench, "edit", "none", &["src/../a", "src/out/token", "src/out/../a", "srcs/a", "linked/token"]);
    expect(&bench, "edit", "deny", &["src/generated/a", "src/alias/new"]);
    expect(&bench, "create", "none", &["src/a.rs"]);
    expect(&bench, "view", "deny", &[".env", "src/.env", "../.env"]);
    expect(&bench, "view", "allow", &["src"]);
    expect(&bench, "grep", "none", &["src"]);
}

#[test]
fn a_search_does_not_walk_into_what_is_restricted() {
    let bench = ruled(json!({"allow": ["read(**)"], "ask": ["read(private/**)"], "deny": ["read(**/*.pem)"]}));
    for name in ["open", "keys/a.pem", "private/diary", "private/b.pem"] {
        bench.write(name, "x");
    }
    bench.link("keys/alias", "a.pem");
    expect(&bench, "grep", "allow", &[".", "keys"]);
    expect(&bench, "grep", "ask", &["private"]);
    let withheld = "[The permission rules or the sandbox kept some paths from this search.]";
    assert_eq!(bench.text("grep", json!({"pattern": "x"})), format!("./open\n{withheld}"));
    assert_eq!(bench.text("glob", json!({"pattern": "**"})), format!("./keys/alias\n./open\n{withheld}"));
    assert_eq!(bench.text("grep", json!({"pattern": "x", "path": "private"})), format!("private/diary\n{withheld}"));
    bench.refuses("view", json!({"path": "keys/alias"}), "read(**/*.pem)");
}

#[test]
fn a_compound_command_is_allowed_only_if_every_part_is() {
    let bench =
        ruled(json!({"allow": ["bash(cargo test *)", "bash(echo *)", "bash(cat *)", "bash(cd *)", "write(out/**)"]}));
    let allowed = [
        "cargo test",
        "'cargo' \"test\" -p x \\\n  --lib 2>&1 | cat -n",
        "(echo a; echo b) && { echo \"$HOME ${USER}\" || echo *.rs; } >/dev/null # done",
        "echo $(cargo test) `echo a` <(echo b) '$(touch x)' a\\;b \"\\$(x)\"",
        "echo a > out/log",
        "echo `if echo a; then echo b; fi` `{ echo a; }`",
        "! echo a; if(echo b);then echo c;fi",
        "echo \"$(cat <<'EOF'\nA `quoted` $(text)\nEOF\n)\"",
        "if cargo test; then echo ok; fi\n\necho \"two\nlines\"",
    ];
    expect(&bench, "bash", "allow", &allowed);
    let not_allowed = [
        "cargo testing",
        "'cargo test'",
        "cargo $X",
        "./cargo test",
        "cargo test; touch x",
        "cargo test & touch x",
        "cargo test\ntouch x",
        "cargo test | sh",
        "echo \"$(touch x)\"",
        "echo `touch x`",
        "echo `echo \\`touch x\\``",
        "echo `echo '`; touch x; `'`",
        "echo \"$\\\n(touch x)\"",
        "cat <(touch x)",
        "cat <<< $(touch x)",
        "cat <<E\n`touch x`\nE",
        "cat <<E\n $(touch x)\nE",
        "cat <<'E' | sh\nx\nE",
        "cat <<'E'\n E\necho '\nE\ntouch x\n'",
        "echo ${X:-`touch x`}",
        "echo ${X@P}",
        "echo $((X))",
        "echo a; ((X))",
        "echo a; [[ X -eq 1 ]]",
        "echo a > log",
        "echo a >& log",
        "echo a > $X",
        "echo a; > log",
        "cat < file",
        "cd ..; echo a > out/log",
        "echo {PATH}>/dev/null; cargo test",
        "PATH=. cargo test",
        "PATH=.; cargo test",
        "export PATH=.; cargo test",
        "for PATH in .; do cargo test; done",
        "echo() { cargo test; }; echo",
        "echo a\\\n#; touch x",
        "echo a\r#; touch x",
        "echo a\n\\\ntouch x",
        "echo a\n\\touch x",
        "echo a\\ #; touch x",
        "echo 'open",
        "!'echo' a",
        "!echo a",
        "if`echo` echo a; then echo b; fi",
        "{'echo' a; }",
        "if'echo' a; then echo b; fi",
        "if echo a; then'echo' b; fi",
        "while echo a; do\"echo\" b; done",
    ];
    expect(&bench, "bash", "none", &not_allowed);
    expect(&bench, "bash", "none", &[&format!("echo {}a{}", "$(echo ".repeat(20_000), ")".repeat(20_000))]);
}

#[test]
fn a_command_is_denied_if_any_part_is() {
    let bench = ruled(json!({"allow": ["bash"], "deny": ["bash(git push *)", "write(.git/**)"]}));
    let denied = [
        "git push",
        "ls && (g\\it 'push' origin)",
        "echo $(git push)",
        "A=1 /usr/bin/git push",
        "timeout 5 env A=1 git push",
        "git >/dev/null push",
        "for x in a; do git push; done",
        "bash -lc 'ls; git push'",
        "eval git push",
        "echo x >> .git/config",
    ];
    expect(&bench, "bash", "deny", &denied);
    expect(
        &bench,
        "bash",
        "ask",
        &["git $X", "$X", "git pu{s,}h", "sh -c \"$X\"", "echo x | sh", "echo '", "echo > $X"],
    );
    let unrelated = ["git status $X", "echo git push > log", "for x in a; do echo $x; done", "[ -f a ] && export A=$B"];
    expect(&bench, "bash", "allow", &unrelated);
}

#[test]
fn a_rule_that_would_match_nothing_is_refused() {
    for rule in ["bash(touch:*)", "bash(git push:*)", "Bash", "Read(.env)", "WRITE", "shell", "shell(ls)"] {
        assert!(parse(json!({"deny": [rule]})).err().expect(rule).message.contains(&format!("`{rule}`")));
    }
    expect(&ruled(json!({"allow": ["bash(npm run test:* *)"]})), "bash", "allow", &["npm run test:unit"]);
    assert!(Rules::parse(&[], &["shell".into()]).is_ok());
}

#[test]
fn a_shared_plain_name_restricts_a_renamed_tool_and_does_not_allow_it() {
    let rules = parse(json!({"allow": ["a-b-c"], "ask": ["a-b-d"]})).unwrap();
    assert_eq!(rules.judge_renamed(None, "a-b-c", false), Some(Verdict::Allow));
    assert_eq!(rules.judge_renamed(None, "a-b-c", true), None);
    assert_eq!(rules.judge_renamed(Some(Verdict::Allow), "a-b-d", true), Some(Verdict::Ask));
}

#[test]
fn what_is_later_run_is_written_only_by_a_rule_that_names_it() {
    let guarded = [".git/config", "sub/.git", ".GIT/hooks/x", ".mcp.json", "door/config"];
    for rule in ["write(**)", "write", "create"] {
        let bench = ruled(json!({"allow": [rule, "read(**)", "bash(echo *)"]}));
        bench.link("door", ".git");
        expect(&bench, "create", "none", &guarded);
        expect(&bench, "create", "allow", &[".gitignore", ".github/a"]);
        expect(&bench, "view", "allow", &guarded);
        expect(&bench, "bash", "none", &["echo x > .git/config"]);
    }
    for rules in [json!(["write(.git/**)", "write(**/.mcp.json)"]), json!(["*"])] {
        expect(&ruled(json!({"allow": rules})), "edit", "allow", &[".git/config", "a/.mcp.json"]);
    }
}

#[test]
fn a_bare_rule_covers_redirections() {
    let bench = ruled(json!({"allow": ["bash"], "ask": ["read"], "deny": ["write"]}));
    expect(&bench, "bash", "deny", &["echo x > a", "echo x >> $A", "sh -c 'echo x > a'"]);
    expect(&bench, "bash", "ask", &["cat < a", "cat < $A"]);
    expect(&bench, "bash", "allow", &["ls 2>&1 >/dev/null"]);
    expect(&ruled(json!({"allow": ["bash"], "deny": ["*write*"]})), "bash", "allow", &["echo x > a"]);
}

#[test]
fn a_script_from_a_stream_is_unknown_text() {
    let bench = ruled(json!({"allow": ["bash"], "deny": ["bash(touch *)"]}));
    let unknown = [
        "bash -euo pipefail <<EOF\ntouch a\nEOF",
        "bash +o posix <<< 'touch a'",
        "echo touch a | bash -s x",
        "echo touch a | sh /dev/fd/0",
        "source /dev/stdin <<< 'touch a'",
        ". <(echo touch a)",
        "bash <(echo touch a)",
    ];
    expect(&bench, "bash", "ask", &unknown);
    expect(&bench, "bash", "deny", &["bash -euo pipefail -c 'touch a'", "bash -co pipefail 'touch a'"]);
    let files = ["bash -euo pipefail run.sh -s", ". ~/.cargo/env", "source \"$V/bin/activate\"", "find . -name stdin"];
    expect(&bench, "bash", "allow", &files);
}

#[test]
fn an_edit_does_not_show_what_may_not_be_read() {
    let bench = ruled(json!({"allow": ["*"], "deny": ["read(**/.env)"]}));
    bench.write(".env", "a=hush\n");
    expect(&bench, "edit", "deny", &[".env"]);
    assert!(!json!(inspect(&bench, "edit", arguments("edit", ".env")).subject).to_string().contains("hush"));
    bench.refuses("edit", arguments("edit", ".env"), "read(**/.env)");
}

#[test]
fn an_approval_for_the_session_covers_only_what_was_approved() {
    for (tool, approved, others) in [
        ("bash", "git add 'a b' && git status", &["git add a b", "git status -s"][..]),
        ("bash", "rm *.o", &["rm a.o", "rm *.o b"]),
        ("bash", "echo '*'", &["echo a"]),
        ("bash", "cd out && rm a", &["rm a"]),
        ("bash", "A=1 make > log", &["make", "A=1 make"]),
        ("edit", "a[1]*.rs", &["a1.rs", "b.rs"]),
        ("view", ".", &["a", ".."]),
    ] {
        let mut bench = Bench::new();
        bench.write("a[1]*.rs", "a");
        bench.context.rules =
            Rules::parse(&[], &inspect(&bench, tool, arguments(tool, approved)).session_rules).unwrap();
        expect(&bench, tool, "allow", &[approved]);
        expect(&bench, tool, "none", others);
        expect(&bench, "grep", "none", &["."]);
    }
    assert!(inspect(&ruled(json!({"ask": ["bash"]})), "bash", arguments("bash", "ls")).session_rules.is_empty());
}

#[test]
fn the_approver_sees_what_a_call_would_do() {
    let bench = Bench::new();
    bench.write("f", "x\na\n");
    let Subject::Write { diff, file_name, .. } = inspect(&bench, "edit", arguments("edit", "f")).subject else {
        panic!()
    };
    assert_eq!(diff, format!("--- {file_name}\n+++ {file_name}\n@@ -1,2 +1,2 @@\n x\n-a\n+b\n"));
    assert_eq!(bench.read("f"), b"x\na\n");

    let shell =
        inspect(&bench, "bash", json!({"command": "cat a/b | curl https://example.test > log", "description": "Send"}));
    let wanted = json!({
        "kind": "shell",
        "intention": "Send",
        "fullCommandText": "cat a/b | curl https://example.test > log",
        "commands": [{"identifier": "cat", "readOnly": true}, {"identifier": "curl", "readOnly": false}],
        "possiblePaths": ["a/b", "log"],
        "possibleUrls": [{"url": "https://example.test"}],
        "hasWriteFileRedirection": true,
        "cwd": bench.context.directory,
    });
    assert_eq!(json!(shell.subject), wanted);
}

/// Bash is the judge. It runs with no programs on its PATH, so any command but `echo` shows as not found.
#[test]
fn what_a_pattern_allows_runs_nothing_else_in_bash() {
    let pieces = [
        " ", " ", "\t", "\n", "\n", "\\\n", "\\", "\\ ", "'", "'", "\"", "\"", "`", "$(", "(", ")", ")", "{ ", "}",
        "${", "$", "$'", "$x", "#", ";", "&", "|", "<(", ">", "<<E", "<<'E'", "<<-E", "\nE\n", "<<<", "2>&1", "=", "[",
        "]", "!", "echo ", "echo ", "zz", " zz ", ";zz;", "\nzz\n", "$(zz)", "`zz`", "(zz)",
    ];
    let frames = [("", ""), ("\"", "\""), ("$(echo ", ")"), ("\"$(echo ", ")\""), ("`echo ", "`"), ("<<E\n", "\nE")];
    let rounds = std::env::var("TENUTO_SHELL_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let bench = ruled(json!({"allow": ["bash(echo *)"]}));
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    let (mut allowed, mut escapes) = (0, Vec::new());
    for _ in 0..rounds {
        let (open, close) = frames[random(frames.len())];
        let middle: String = (0..2 + random(4)).map(|_| pieces[random(pieces.len())]).collect();
        let script = format!("echo {open}{middle}{close}");
        if inspect(&bench, "bash", json!({"command": script})).verdict == Some(Verdict::Allow) {
            allowed += 1;
            let mut bash = Command::new("bash");
            bash.args(["-c", &format!("PATH=none; {script}")]).env("LC_ALL", "C").current_dir(&bench.context.directory);
            let complaint = String::from_utf8_lossy(&bash.output().unwrap().stderr).into_owned();
            let written =
                bench.context.directory.read_dir().unwrap().map(|file| std::fs::remove_file(file.unwrap().path()));
            if written.count() > 0 || complaint.contains("not found") {
                escapes.push(script);
            }
        }
    }
    assert!(allowed > rounds / 50 && escapes.is_empty(), "of {allowed}: {escapes:#?}");
}

#[test]
fn brackets_in_a_rule_are_also_taken_as_they_are() {
    let deny = [
        "write(app/[id]/**)",
        "write(**/[user-id]/*.ts)",
        "write(app/[[...slug]]/page.tsx)",
        "write(log[0-9])",
        "write(lib/[id]/*.[jt]s)",
        "write({{name}}/**)",
    ];
    let bench = ruled(json!({"allow": ["write(**)"], "deny": deny}));
    let denied = [
        "app/[id]/route.ts",
        "app/a/[user-id]/b.ts",
        "app/[[...slug]]/page.tsx",
        "log1",
        "lib/[id]/a.ts",
        "{{name}}/a",
    ];
    expect(&bench, "create", "deny", &denied);
    expect(&bench, "create", "allow", &["app/id/route.ts", "logs"]);
}

#[test]
fn options_do_not_get_a_command_past_a_deny_rule() {
    let deny = ["bash(git commit *)", "bash(git push --force *)", "bash(rm -rf *)", "bash(npm publish)"];
    let bench = ruled(json!({"allow": ["bash(git *)", "bash(rm *)", "bash(npm *)"], "deny": deny}));
    let with_options =
        ["git -C . commit", "git --no-pager -c a=b commit -m x", "git --git-dir=.git commit", "npm -s publish"];
    expect(&bench, "bash", "deny", &with_options);
    let reordered =
        ["git push origin main --force", "rm -fr x", "rm x -r -f", "git -c alias.c=commit c", "git -C $d $verb"];
    expect(&bench, "bash", "ask", &reordered);
    expect(
        &bench,
        "bash",
        "allow",
        &[
            "git log --grep commit",
            "git --no-pager grep commit",
            "git -C \"$PWD\" status",
            "git -C . status",
            "git push origin main",
            "rm -r x",
        ],
    );
}

#[test]
fn an_allow_rule_does_not_follow_a_command_out_of_the_project() {
    let bench = ruled(json!({"allow": ["bash(cargo test *)", "bash(rm out.txt)"]}));
    bench.write("pkg/out.txt", "");
    let verdict = |command, cwd| inspect(&bench, "bash", json!({"command": command, "cwd": cwd})).verdict;
    assert_eq!(verdict("cargo test", "pkg"), Some(Verdict::Allow));
    assert_eq!(verdict("rm out.txt", "."), Some(Verdict::Allow));
    assert_eq!(verdict("cargo test", "../state"), None);
    assert_eq!(verdict("rm out.txt", "pkg"), None);
}

#[test]
fn a_pattern_covers_a_timeout_and_a_cd_that_stays_in_the_project() {
    let bench = ruled(json!({"allow": ["bash(pytest *)", "bash(make clean)"], "deny": ["bash(pytest --pdb *)"]}));
    bench.write("api/tests/a", "");
    bench.link("out", "..");
    bench.link("api/up", "../..");
    let from_root = format!("cd {} && make clean", bench.context.directory.display());
    let allowed = [
        "cd api && pytest -q",
        "(cd api; cd tests && timeout 60 pytest)",
        "timeout -k 5 --signal=INT 1.5m pytest -x",
        "timeout 5 make clean",
        &from_root,
    ];
    expect(&bench, "bash", "allow", &allowed);
    let others = [
        "cd api",
        "cd && pytest",
        "cd - && pytest",
        "cd .. && pytest",
        "cd / && pytest",
        "cd ~ && pytest",
        "cd out && pytest",
        "cd api; cd up; pytest",
        "cd $DIR && pytest",
        "cd -P api && pytest",
        "CDPATH=/ cd etc && pytest",
        "while pytest; do cd api; done",
        "cd api && make clean",
        "timeout 5 rm pytest",
        "timeout pytest",
        "./timeout 5 pytest",
        "PATH=. timeout 5 pytest",
    ];
    expect(&bench, "bash", "none", &others);
    expect(&bench, "bash", "deny", &["cd api && timeout 5 pytest --pdb"]);
}

#[test]
fn the_parts_that_no_pattern_covers_are_named() {
    let bench = ruled(json!({"allow": ["bash(pytest *)"]}));
    let parts = |script| inspect(&bench, "bash", arguments("bash", script)).not_allowed;
    assert_eq!(parts("cd api && pytest | tail -5"), ["`tail -5`"]);
    assert_eq!(parts("pytest > log"), ["the redirection to log"]);
    assert_eq!(parts("cd .. && pytest"), ["`cd ..`"]);
    assert!(parts("for a in b; do pytest; done")[0].contains("shell syntax"));
}

#[test]
fn a_broad_rule_does_not_cover_a_file_that_can_name_a_server() {
    let guarded = [".vscode/mcp.json", "web/.cursor/mcp.json", ".github/agents/a.md", ".claude/agents/b/c.md"];
    let bench = ruled(json!({"allow": ["write(**)"]}));
    expect(&bench, "create", "none", &guarded);
    expect(&bench, "create", "allow", &["src/agents/a.md", "docs/mcp.json", ".github/skills/a/SKILL.md"]);
    expect(&ruled(json!({"allow": ["write(.github/agents/**)"]})), "create", "allow", &guarded[2..3]);
}

/// An inspection looks up no name, and dials nothing.
#[test]
fn a_fetch_is_judged_by_its_host() {
    let allow = ["web_fetch(docs.example)", "web_fetch(*.wiki.example)", "web_fetch(domain:api.example:8443)"];
    let bench = ruled(json!({"allow": allow, "deny": ["web_fetch(old.wiki.example)"]}));
    let verdict = |url: &str| inspect(&bench, "web_fetch", json!({"url": url})).verdict;
    for url in ["https://DOCS.example./a", "docs.example/a", "http://a.b.wiki.example", "https://api.example:8443"] {
        assert_eq!(verdict(url), Some(Verdict::Allow), "{url}");
    }
    for url in
        ["https://docs.example.evil.example", "https://wiki.example", "https://api.example", "https://xwiki.example"]
    {
        assert_eq!(verdict(url), None, "{url}");
    }
    assert!(matches!(verdict("https://old.wiki.example./"), Some(Verdict::Deny { .. })));
    let unruled = inspect(&ruled(json!({"allow": ["read"]})), "web_fetch", json!({"url": "https://a.example:8443/b"}));
    assert_eq!((unruled.verdict, unruled.session_rules), (None, vec!["web_fetch(a.example:8443)".to_owned()]));
    for url in ["https://docs.example@evil.example", "file:///etc/passwd"] {
        assert!(inspect(&bench, "web_fetch", json!({"url": url})).failure.is_some(), "{url}");
    }
    for rule in ["web_fetch(https://docs.example/a)", "web_fetch(docs.*)", "WebFetch(domain:docs.example)"] {
        assert!(parse(json!({"deny": [rule]})).is_err(), "{rule}");
    }
}
