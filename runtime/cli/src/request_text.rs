//! What a person must see of a request before answering it, with nothing hidden.

use serde_json::Value;
use tenuto_protocol::{EXIT_PLAN_MODE, Form, OpenRequest, Question, RequestKind};

use crate::terminal::{Style, escape};

const DETACHED: &str = "This command is detached: it runs on after Tenuto has exited.";

pub type Line = (Style, String);

pub fn exact_call(tool: &str, arguments: &Value) -> String {
    format!("{} {}", escape::name(tool), escape::json(&arguments.to_string()))
}

pub fn earlier_call_warning(request: &OpenRequest) -> Option<String> {
    let earlier = exact_call(&request.tool_name, &request.earlier_call.as_ref()?.arguments);
    Some(format!("An earlier call was cut off, and may have taken effect: {earlier}"))
}

pub fn question(request: &OpenRequest) -> Option<Question> {
    tenuto_protocol::json::decode(&request.arguments).ok().filter(|_| request.kind == RequestKind::Question)
}

pub fn form(request: &OpenRequest) -> Option<Form> {
    tenuto_protocol::json::decode(&request.arguments).ok().filter(|_| request.kind == RequestKind::Form)
}

/// A client's tool of that name could have further arguments, and then all of them have to be shown.
pub fn plan(request: &OpenRequest) -> Option<&str> {
    let is_review = request.kind == RequestKind::Permission && request.tool_name == EXIT_PLAN_MODE;
    let has_no_more = request.arguments.as_object()?.keys().all(|name| name == "plan" || name == "summary");
    if is_review && has_no_more { request.arguments["plan"].as_str() } else { None }
}

/// What JSON makes hard to read: a diff, a command or a question. Foreign text has a margin, so that none of it can
/// pass for a line of ours.
pub fn details(request: &OpenRequest) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(diff) = &request.diff {
        lines.extend(diff_lines(diff));
    }
    if let (RequestKind::Permission, "bash", Some(command)) =
        (request.kind, request.tool_name.as_str(), request.arguments["command"].as_str())
    {
        let margins = std::iter::once('$').chain(std::iter::repeat('>'));
        let shown = command.split_terminator('\n').zip(margins);
        lines.extend(shown.map(|(line, margin)| (Style::Bold, format!("  {margin} {}", escape::code(line)))));
        if request.arguments["detach"] == true {
            lines.push((Style::Red, DETACHED.into()));
        }
    }
    if let Some(plan) = plan(request) {
        lines.extend(quoted(request.arguments["summary"].as_str().unwrap_or_default()));
        lines.extend(quoted(plan).into_iter().map(|(_, line)| (Style::Plain, line)));
    }
    if let Some(Question { question, choices, .. }) = question(request) {
        lines.extend(quoted(&question));
        let numbered = choices.iter().flatten().zip(1..);
        lines.extend(numbered.map(|(choice, number)| (Style::Plain, format!("  {number}. {}", escape::name(choice)))));
    }
    if let Some(form) = form(request) {
        lines.extend(quoted(&form.message));
    }
    if let Some(rules) = &request.session_rules {
        lines.push((Style::Dim, "Approving for this session also allows:".into()));
        lines.extend(rules.iter().map(|rule| (Style::Dim, format!("  {}", escape::name(rule)))));
    }
    lines
}

fn quoted(text: &str) -> Vec<Line> {
    escape::prose(text).lines().map(|line| (Style::Bold, format!("  | {line}"))).collect()
}

fn diff_lines(diff: &str) -> impl Iterator<Item = Line> {
    // Within a hunk, `--- x` is a removed line, and no file's name.
    let mut is_in_hunk = false;
    diff.split_terminator('\n').map(move |line| {
        is_in_hunk |= line.starts_with("@@");
        let style = match line.chars().next() {
            _ if !is_in_hunk => Style::Bold,
            Some('+') => Style::Green,
            Some('-') => Style::Red,
            Some('@') => Style::Cyan,
            _ => Style::Plain,
        };
        (style, format!("  {}", escape::code(line)))
    })
}
