//! What a call would touch, whether it can work, and what the rules say of it.

use std::fs;

use serde_json::Value;
use tenuto_protocol::{Inspection, PossibleUrl, ShellCommand, Subject, Verdict};
use tokio_util::sync::CancellationToken;

use super::call::{Bash, Call};
use super::files::Files;
use super::{Result, bash, blocking, capture, change, fetch};
use crate::rules::{self, Target};
use crate::shell::Script;
use crate::{Rules, ToolContext, paths};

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
        let inspected = blocking(move || builtin(context, &name, arguments)).await;
        inspected.unwrap_or_else(|cause| cannot_work(Some(Verdict::Ask), cause))
    } else {
        Inspection {
            subject: Subject::CustomTool,
            verdict: rules.judge_name(&name, false),
            session_rules: rules::naming(&name).into_iter().collect(),
            ..Inspection::default()
        }
    };
    // No allow rule would beat these.
    if matches!(inspection.verdict, Some(Verdict::Ask | Verdict::Deny { .. })) {
        inspection.session_rules.clear();
    }
    inspection
}

fn cannot_work(verdict: Option<Verdict>, cause: String) -> Inspection {
    Inspection { verdict, failure: Some(cause), ..Inspection::default() }
}

fn builtin(context: ToolContext, tool: &str, arguments: Value) -> Inspection {
    // A rule with a pattern has not been consulted yet, so the name alone must not allow the call.
    let verdict = context.rules.judge_name(tool, true).filter(|verdict| *verdict != Verdict::Allow);
    let if_unexamined = verdict.or(Some(Verdict::Ask));
    if let Err(cause) = context.check_directory() {
        return Inspection { directory_is_gone: true, ..cannot_work(if_unexamined, cause) };
    }
    let inspected = Call::parse(tool, arguments).and_then(|call| match call {
        Call::Bash(call) => shell(&context, call),
        Call::WebFetch(call) => fetch::inspect(&context, &call),
        call => on_files(context, tool, &call),
    });
    inspected.unwrap_or_else(|cause| cannot_work(if_unexamined, cause))
}

/// The subject gets the real paths, so that an approver sees where a symlink leads.
fn on_files(context: ToolContext, tool: &str, call: &Call) -> Result<Inspection> {
    let targets = call.targets(&context)?;
    let judge = context.rules.for_paths(tool, &context.directory);
    let is_own_output = |target: &Target| matches!(tool, "view" | "grep") && capture::is_kept(&context, &target.real);
    let verdict_on = |target| match judge.verdict(target) {
        None if is_own_output(target) => Some(Verdict::Allow),
        verdict => verdict,
    };
    let verdict = rules::strictest(targets.iter().map(verdict_on));
    let files = match Files::new(context.clone(), tool, CancellationToken::new()) {
        Ok(files) => files,
        Err(cause) => return Ok(cannot_work(verdict, cause)),
    };
    // What the sandbox forbids does not depend on what a file holds, so the model may always hear it.
    for given in call.paths() {
        let permitted = if call.writes() { files.permit_writing(&given) } else { files.readable(&given).map(drop) };
        if let Err(cause) = permitted {
            return Ok(cannot_work(verdict, cause));
        }
    }
    let path = Target::list(&targets);
    let cause = match describe(&files, call, path.clone()) {
        Ok(subject) => {
            let covering: Option<_> = targets.iter().map(|target| rules::covering_path(tool, &target.real)).collect();
            let session_rules = covering.unwrap_or_default();
            return Ok(Inspection { subject, verdict, session_rules, ..Inspection::default() });
        }
        Err(cause) => cause,
    };
    Ok(match (Insight::into_all(&context, &targets), call) {
        (Insight::Names, Call::Edit(edit)) => cannot_work(verdict, edit_does_not_fit(&edit.path)),
        (Insight::Content | Insight::Names, _) => cannot_work(verdict, cause),
        // Even a failure would tell the model something, so a person decides whether it hears of it.
        (Insight::Nothing, _) => {
            let intention = format!("Tell the model why its {tool} cannot work: {cause}");
            Inspection { subject: Subject::Read { intention, path }, verdict, ..Inspection::default() }
        }
    })
}

fn describe(files: &Files, call: &Call, path: String) -> Result<Subject> {
    let (intention, must_exist) = match call {
        Call::Create(create) => return change::describe_create(files, create),
        Call::Edit(edit) => return change::describe_edit(files, edit),
        Call::View(view) => (format!("Read {}", view.path), vec![view.path.as_str()]),
        Call::Grep(grep) => (format!("Search for {}", grep.pattern), grep.roots.list()),
        Call::Glob(glob) => (format!("Find files like {}", glob.pattern), glob.roots.list()),
        Call::Bash(_) | Call::WebFetch(_) => return Err("That is not a file tool.".into()),
    };
    for given in must_exist {
        let path = paths::absolute(&files.context.directory, given);
        fs::metadata(path).map_err(|cause| files.failure(given, &cause))?;
    }
    Ok(Subject::Read { intention, path })
}

/// It is the same whatever the file holds, so that a model cannot read a file by guessing at its text.
fn edit_does_not_fit(path: &str) -> String {
    format!(
        "The edit cannot be made: `old_str` does not occur exactly once in {path}, or that is not a writable UTF-8 text \
         file. View the file, and copy the text exactly, with its white space and without line numbers."
    )
}

/// What the model may learn of a file without an approval.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Insight {
    Nothing,
    /// It may learn whether the file exists. This holds in the working directory, unless a rule restricts reading.
    Names,
    Content,
}

impl Insight {
    fn into_all(context: &ToolContext, targets: &[Target]) -> Self {
        let judge = context.rules.for_paths("view", &context.directory);
        let directory = paths::resolve(&context.directory);
        let into = |target: &Target| match judge.verdict(target) {
            Some(Verdict::Allow) => Self::Content,
            None if directory.as_ref().is_ok_and(|directory| target.real.starts_with(directory)) => Self::Names,
            _ => Self::Nothing,
        };
        targets.iter().map(into).min().unwrap_or(Self::Nothing)
    }
}

fn shell(context: &ToolContext, call: Bash) -> Result<Inspection> {
    let start = bash::starting_directory(context, &call)?;
    let Bash { command, description, detach, .. } = call;
    let detached = detach == Some(true);
    let script = Script::parse(&command);
    let literals = || script.commands.iter().flat_map(|part| part.arguments()).filter_map(|word| word.literal.clone());
    let is_url = |word: &String| word.starts_with("http://") || word.starts_with("https://");
    let is_path = |word: &String| !is_url(word) && !word.starts_with('-') && word.contains('/');
    let redirected = script.redirections.iter().filter_map(|redirection| redirection.path.clone());
    let commands = (script.commands.iter())
        .filter_map(|part| Some(ShellCommand { identifier: part.name()?.text().into(), read_only: part.only_reads() }));
    let is_elsewhere = !paths::resolve(&context.directory).is_ok_and(|directory| directory == start);
    let mut verdict = context.rules.judge_script(&command, &script, &context.directory, &start);
    let mut intention = description.unwrap_or_else(|| "Run a command".into());
    if detached {
        // Whoever allowed certain commands did not agree to one that outlives the runtime.
        if verdict == Some(Verdict::Allow) {
            verdict = context.rules.judge_name("bash", true);
        }
        intention = format!("Detached, so it runs on after the runtime has stopped: {intention}");
    }
    Ok(Inspection {
        verdict,
        only_looks: script.only_looks(),
        not_allowed: context.rules.parts_not_allowed(&script, &context.directory, &start),
        // A rule names no directory, so it would cover more than was shown.
        session_rules: if is_elsewhere || detached { Vec::new() } else { rules::covering_script(&command, &script) },
        subject: Subject::Shell {
            intention,
            commands: commands.collect(),
            possible_paths: literals().filter(is_path).chain(redirected).collect(),
            possible_urls: literals().filter(is_url).map(|url| PossibleUrl { url }).collect(),
            has_write_file_redirection: script.redirections.iter().any(|redirection| redirection.writes),
            full_command_text: command,
            cwd: Some(start.display().to_string()),
            detached,
        },
        ..Inspection::default()
    })
}
