//! What a call would touch, and what the rules say of it.

use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;
use tenuto_protocol::{Inspection, PossibleUrl, ShellCommand, Subject, Verdict};
use tokio_util::sync::CancellationToken;

use super::call::{Bash, Call};
use super::files::Files;
use super::{blocking, capture, change, text};
use crate::rules::{self, Target};
use crate::shell::Script;
use crate::{Rules, ToolContext};

const MAX_DIFF_BYTES: usize = 256 << 10;
/// After this the diff is still right, though maybe not the shortest.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// Changes nothing. A tool that is not built in is judged by its name alone.
pub async fn inspect(
    context: ToolContext,
    rules: Rules,
    name: String,
    arguments: Value,
    is_builtin: bool,
) -> Inspection {
    let mut inspection = if is_builtin {
        let context = ToolContext { rules, ..context };
        let undecided = Inspection { verdict: Some(Verdict::Ask), ..Inspection::default() };
        blocking(move || builtin(context, &name, arguments)).await.unwrap_or(undecided)
    } else {
        let session_rules = rules::naming(&name).into_iter().collect();
        Inspection {
            subject: Subject::CustomTool,
            verdict: rules.judge_name(&name, false),
            session_rules,
            failure: None,
            directory_is_gone: false,
        }
    };
    // No allow rule would beat these.
    if matches!(inspection.verdict, Some(Verdict::Ask | Verdict::Deny { .. })) {
        inspection.session_rules.clear();
    }
    inspection
}

fn builtin(context: ToolContext, name: &str, arguments: Value) -> Inspection {
    let read = |intention: String, given: &[&str]| {
        on_paths(&context, name, given, |paths| Subject::Read { intention, path: paths.join(", ") })
    };
    match Call::parse(name, arguments) {
        Err(_) => Inspection { verdict: context.rules.judge_name(name, true), ..Inspection::default() },
        Ok(Call::Bash(call)) => shell(&context, call),
        Ok(Call::View(call)) => read(format!("Read {}", call.path), &[&call.path]),
        Ok(Call::Grep(call)) => read(format!("Search for {}", call.pattern), &call.roots.list()),
        Ok(Call::Glob(call)) => read(format!("Find files like {}", call.pattern), &call.roots.list()),
        Ok(Call::Create(call)) => on_paths(&context, name, &[&call.path], |paths| {
            let file_name = paths.concat();
            let diff = diff("/dev/null", &file_name, "", &call.file_text);
            Subject::Write { intention: format!("Create {}", call.path), file_name, diff, fingerprint: None }
        }),
        Ok(Call::Edit(call)) => on_paths(&context, name, &[&call.path], |paths| {
            let file_name = paths.concat();
            let files = Files::new(context.clone(), "edit", CancellationToken::new());
            // An edit that cannot be made now may be possible once approved, so the approver sees what it asks for.
            let (before, after) = match files.and_then(|files| change::revise(&files, &call)) {
                Ok(revision) => (text::decode_file(&revision.before), text::decode_file(&revision.after)),
                Err(_) => (format!("{}\n", call.old_str), format!("{}\n", call.new_str)),
            };
            let diff = diff(&file_name, &file_name, &before, &after);
            Subject::Write { intention: format!("Edit {}", call.path), file_name, diff, fingerprint: None }
        }),
    }
}

/// The subject gets the real paths, so that an approver sees where a symlink leads.
fn on_paths(
    context: &ToolContext,
    tool: &str,
    given: &[&str],
    subject: impl FnOnce(&[String]) -> Subject,
) -> Inspection {
    let Ok(targets) = given.iter().map(|path| Target::new(&context.directory, path)).collect::<Result<Vec<_>, _>>()
    else {
        let given: Vec<String> = given.iter().map(|&path| path.into()).collect();
        return Inspection {
            subject: subject(&given),
            verdict: context.rules.judge_name(tool, true),
            session_rules: vec![],
            failure: None,
            directory_is_gone: false,
        };
    };
    let judge = context.rules.for_paths(tool, &context.directory);
    let real: Vec<String> = targets.iter().map(|target| target.real.display().to_string()).collect();
    let session_rules: Option<_> = targets.iter().map(|target| rules::covering_path(tool, &target.real)).collect();
    let is_own_output = |target: &Target| matches!(tool, "view" | "grep") && capture::is_kept(context, &target.real);
    let verdict = |target| judge.verdict(target).or_else(|| is_own_output(target).then_some(Verdict::Allow));
    Inspection {
        subject: subject(&real),
        verdict: rules::strictest(targets.iter().map(verdict)),
        session_rules: session_rules.unwrap_or_default(),
        failure: None,
        directory_is_gone: false,
    }
}

fn shell(context: &ToolContext, Bash { command, description }: Bash) -> Inspection {
    let script = Script::parse(&command);
    let literals = || script.commands.iter().flat_map(|part| part.arguments()).filter_map(|word| word.literal.clone());
    let is_url = |word: &String| word.starts_with("http://") || word.starts_with("https://");
    let is_path = |word: &String| !is_url(word) && !word.starts_with('-') && word.contains('/');
    let redirected = script.redirections.iter().filter_map(|redirection| redirection.path.clone());
    let commands = (script.commands.iter())
        .filter_map(|part| Some(ShellCommand { identifier: part.name()?.text().into(), read_only: part.only_reads() }));
    Inspection {
        verdict: context.rules.judge_script(&command, &script, &context.directory, &context.directory),
        session_rules: rules::covering_script(&command, &script),
        failure: None,
        directory_is_gone: false,
        subject: Subject::Shell {
            intention: description.unwrap_or_else(|| "Run a command".into()),
            commands: commands.collect(),
            possible_paths: literals().filter(is_path).chain(redirected).collect(),
            possible_urls: literals().filter(is_url).map(|url| PossibleUrl { url }).collect(),
            has_write_file_redirection: script.redirections.iter().any(|redirection| redirection.writes),
            full_command_text: command,
            cwd: None,
        },
    }
}

fn diff(old_name: &str, new_name: &str, before: &str, after: &str) -> String {
    let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    let mut diff = lines.unified_diff().header(old_name, new_name).to_string();
    if diff.len() > MAX_DIFF_BYTES {
        diff.truncate(diff.floor_char_boundary(MAX_DIFF_BYTES));
        diff += "\n\\ The diff is cut here. The call's arguments hold the whole change.\n";
    }
    diff
}
