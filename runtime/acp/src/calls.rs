//! How an editor is shown a call: its kind, its title, the files that it touches, and its changes.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1 as acp;
use serde_json::Value;
use tenuto_protocol::{ASK_USER, CallId, EXIT_PLAN_MODE, OpenRequest, UPDATE_TODOS, escape};

pub const TITLE_CHARS: usize = 200;

pub struct Call<'a> {
    pub id: &'a CallId,
    pub name: &'a str,
    pub arguments: &'a Value,
    /// A client's or a server's tool may have the name of a built-in one, and do something else.
    pub is_builtin: bool,
    /// The session's, at which relative paths start.
    pub directory: &'a Path,
}

/// One passage of a file, before and after a change.
#[derive(Default)]
struct Hunk {
    line: Option<u32>,
    old: String,
    new: String,
}

impl Call<'_> {
    /// Its id is the `callId`, since a provider's own ids repeat.
    pub fn describe(&self) -> acp::ToolCall {
        let (kind, title) = self.kind_and_title();
        let mut call = acp::ToolCall::new(self.id.to_string(), title).name(self.name).kind(kind);
        if let Some(path) = self.path() {
            let line = self.arguments["view_range"][0].as_u64().and_then(|line| u32::try_from(line).ok());
            call.locations.push(acp::ToolCallLocation::new(&path).line(line));
            call.content.extend(self.change_in_arguments(path).map(Into::into));
        }
        call.raw_input(self.arguments.clone())
    }

    /// As [`Self::describe`], with all that a person must see before approving it.
    pub fn describe_for_approval(&self, request: &OpenRequest) -> acp::ToolCall {
        let mut call = self.describe();
        let path = self.path();
        if let (Some(diff), Some(path)) = (&request.diff, &path) {
            show_diff(&mut call, diff, path);
        } else if let Some(command) = &request.command {
            let place = request.cwd.as_ref().map(|cwd| format!("\nIn {}", inline(cwd))).unwrap_or_default();
            call.content = vec![text(fenced("sh", &spelt_out(command)) + &place)];
            // Some editors show only the title.
            if request.detached {
                call.title = format!("Run detached: {}", escape::brief(command, TITLE_CHARS));
                call.content.push(text("It is detached, so it runs on after Tenuto and the editor have quit.".into()));
            }
            // The other arguments say how the command runs, such as in the background.
            let is_shown = |name: &String| ["command", "cwd", "description"].contains(&name.as_str());
            if self.arguments.as_object().is_some_and(|all| !all.keys().all(is_shown)) {
                call.content.push(arguments_block(self.arguments));
            }
        } else if let Some(plan) = self.text("plan").filter(|_| call.kind == acp::ToolKind::SwitchMode) {
            call.content = vec![text(escape::prose(plan))];
        } else {
            call.content.push(arguments_block(self.arguments));
        }
        if request.earlier_call.is_some() {
            call.content.push(text("An earlier call of this tool was cut off, and may have taken effect:".into()));
            call.content.extend(request.earlier_call.iter().map(|earlier| arguments_block(&earlier.arguments)));
        }
        call
    }

    fn kind_and_title(&self) -> (acp::ToolKind, String) {
        use acp::ToolKind::{Edit, Execute, Fetch, Other, Read, Search, SwitchMode, Think};
        let (kind, verb, object) = match self.name {
            _ if !self.is_builtin => (Other, self.name, ""),
            "view" => (Read, "Read", "path"),
            "create" => (Edit, "Create", "path"),
            "edit" => (Edit, "Edit", "path"),
            "grep" => (Search, "Search for", "pattern"),
            "glob" => (Search, "Find", "pattern"),
            "bash" => (Execute, "Run", "command"),
            "read_bash" => (Read, "Read the job", "id"),
            "stop_bash" => (Execute, "Stop the job", "id"),
            "list_bash" => (Read, "List the jobs and timers", ""),
            "schedule" if self.arguments.get("stop").is_some() => (Other, "Remove a timer", ""),
            "schedule" => (Other, "Set a timer:", "prompt"),
            "web_fetch" => (Fetch, "Fetch", "url"),
            "task" => (Think, "Delegate:", "description"),
            ASK_USER => (Other, "Ask:", "question"),
            UPDATE_TODOS => (Think, "Update the to-do list", ""),
            EXIT_PLAN_MODE => (SwitchMode, "Leave plan mode", ""),
            other => (Other, other, ""),
        };
        let title = format!("{verb} {}", self.text(object).filter(|_| !object.is_empty()).unwrap_or_default());
        (kind, escape::brief(&title, TITLE_CHARS))
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.arguments.get(name)?.as_str()
    }

    fn path(&self) -> Option<PathBuf> {
        if self.is_builtin { Some(self.directory.join(self.text("path")?)) } else { None }
    }

    /// A call that a rule allows has no request, and so no diff but the one that its arguments give.
    fn change_in_arguments(&self, path: PathBuf) -> Option<acp::Diff> {
        match self.name {
            "create" => Some(acp::Diff::new(path, self.text("file_text")?)),
            "edit" => Some(acp::Diff::new(path, self.text("new_str")?).old_text(self.text("old_str")?)),
            _ => None,
        }
    }
}

/// A request's diff is of the file as it is, so it is truer than the arguments. A new file's text is all in those.
fn show_diff(call: &mut acp::ToolCall, diff: &str, path: &Path) {
    let hunks = hunks(diff);
    let is_cut = diff.lines().next_back().is_some_and(|last| last.starts_with("\\ The diff is cut"));
    if call.name.as_deref() == Some("create") || is_cut || hunks.is_empty() {
        return;
    }
    call.locations = hunks.iter().map(|hunk| acp::ToolCallLocation::new(path).line(hunk.line)).collect();
    call.content = hunks.into_iter().map(|hunk| acp::Diff::new(path, hunk.new).old_text(hunk.old).into()).collect();
}

/// ACP takes the old and the new text, where a request has a unified diff.
fn hunks(diff: &str) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut last_mark = "";
    for line in diff.split_inclusive('\n') {
        if let Some(range) = line.strip_prefix("@@ -") {
            let line = range.split([',', ' ']).next().and_then(|first| first.parse().ok());
            hunks.push(Hunk { line, ..Hunk::default() });
            continue;
        }
        let (Some(hunk), Some((mark, rest))) = (hunks.last_mut(), line.split_at_checked(1)) else { continue };
        for (side, own_mark) in [(&mut hunk.old, "-"), (&mut hunk.new, "+")] {
            if mark == " " || mark == own_mark {
                side.push_str(rest);
            } else if mark == "\\" && (last_mark == " " || last_mark == own_mark) {
                // The line before it has no line break in the file.
                side.pop();
            }
        }
        last_mark = mark;
    }
    hunks
}

fn spelt_out(script: &str) -> String {
    script.split('\n').map(escape::code).collect::<Vec<_>>().join("\n")
}

fn arguments_block(arguments: &Value) -> acp::ToolCallContent {
    text(fenced("json", &escape::json(&format!("{arguments:#}"))))
}

pub fn text(markdown: String) -> acp::ToolCallContent {
    acp::ToolCallContent::Content(acp::Content::new(markdown))
}

/// Editors render content as Markdown, so foreign text goes into a block that it cannot end.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

fn inline(text: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text) + 1);
    format!("{fence} {} {fence}", escape::name(text))
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// Says all of a call again, for a permission request, which must make sense alone.
pub fn as_update(call: acp::ToolCall) -> acp::ToolCallUpdate {
    let fields = acp::ToolCallUpdateFields::new()
        .title(call.title)
        .name(call.name)
        .kind(call.kind)
        .status(call.status)
        .content(call.content)
        .locations(call.locations)
        .raw_input(call.raw_input);
    acp::ToolCallUpdate::new(call.tool_call_id, fields)
}
