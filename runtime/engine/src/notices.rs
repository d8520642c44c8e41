//! Everything that the runtime tells a model in place of, or beside, a tool's result.

use serde_json::Value;
use tenuto_protocol::{CleanupOutcome, ErrorCode};

pub const BLANK: &str = "(The user sent a blank message.)";
pub const HANDLER_THREW: &str = "The tool failed with an error. Its details are not available to you.";
pub const REJECTED: &str = "The user rejected this call. It did not run.";
pub const NO_APPROVER: &str = "Permission denied: nobody was available to approve this call. It did not run.";
pub const APPROVAL_EXPIRED: &str = "Permission denied: nobody approved this call before its deadline. It did not run.";
pub const MARKER: &str = "The user interrupted you, so this call did not run. \
    Do not retry it or work around it. Stop, and ask the user how to go on.";
pub const ARGUMENTS_UNREADABLE: &str = "The arguments were not one complete JSON object, so the call did not run. Call the tool again with valid arguments.";

pub fn rejected_with(feedback: &str) -> String {
    format!("{REJECTED} The user said: {feedback}")
}

pub fn arguments_refused(tool: &str, cause: &str) -> String {
    format!("The arguments for '{tool}' {cause}. The call did not run.")
}

pub fn unknown_tool(name: &str) -> String {
    format!("There is no tool named '{name}' in this session. Use one of the tools on offer.")
}

pub fn stopped(reason: ErrorCode, had_started: bool) -> String {
    let cause = match reason {
        ErrorCode::Cancelled => "This call was cancelled.",
        ErrorCode::UserAborted => "The user interrupted this call. Ask the user before you go on.",
        ErrorCode::Aborted => "The run was aborted.",
        ErrorCode::Suspended => "The session was suspended.",
        ErrorCode::Timeout => "This call ran out of time.",
        _ => "This call was interrupted.",
    };
    let effect = match had_started {
        true => {
            "The tool had started, so its outcome is unknown: it may have taken effect. Check before you repeat it."
        }
        false => "The tool was not started, and had no effect.",
    };
    format!("{cause} {effect}")
}

pub fn edited(arguments: &Value, result: &str) -> String {
    format!("The approver changed this call's arguments to {arguments}.\n\n{result}")
}

pub fn binary_left_out(text: &str, count: usize) -> String {
    format!("{text}\n\nThe tool also returned {count} binary result(s), which cannot be shown to you.")
}

pub fn cleanup_in_doubt(tool: &str, outcome: CleanupOutcome) -> String {
    let how = if outcome == CleanupOutcome::Failed { "failed" } else { "was not confirmed" };
    format!(
        "Notice from the runtime: the clean-up after the stopped call of '{tool}' {how}. It may have left changes behind."
    )
}
