//! The words that the fold itself puts into a history. They are not stored, so they are part of the stored format: to
//! change one would change what every stored session has said. A new wording needs a field in its event.

use serde_json::Value;
use tenuto_protocol::CleanupOutcome;

pub const BLANK: &str = "(The user sent a blank message.)";
pub const RESULT_WITHHELD: &str = "The tool ran, but the application could not check its result, so that is withheld.";
pub const GO_ON: &str = "You are not done yet. Go on with the task.";
pub const EMPTY_REPLY: &str =
    "Notice from the runtime: your reply was empty. Go on with the task, or if it is done, say what came of it.";
pub const IMAGE_DROPPED: &str =
    "(An image was here. It was taken out after the provider refused a request that held it.)";
pub const PLAN_EDITED: &str = "Notice from the runtime: the user has changed the session's plan.";

/// Every line is quoted, so that no text can pass for the end of this one and the start of a person's.
pub fn quote(text: &str) -> String {
    format!("> {}", continue_lines(text, "\n> "))
}

/// Puts `line_break` in place of whatever a reader could take for one.
pub fn continue_lines(text: &str, line_break: &str) -> String {
    text.replace("\r\n", "\n").replace(['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'], line_break)
}

pub fn reply_must_fit(schema: &Value) -> String {
    format!("Your final reply must be JSON alone, with no other text and no code fence, and fit this schema: {schema}")
}

pub fn plan_edited(plan: Option<&str>) -> String {
    match plan {
        Some(plan) => format!("{PLAN_EDITED} It now reads:\n{}", quote(plan)),
        None => format!("{PLAN_EDITED} It is deleted."),
    }
}

pub fn output_refused(reason: &str) -> String {
    format!("{reason} Reply again, with JSON alone that fits the schema.")
}

pub fn cleanup_in_doubt(tool: &str, outcome: CleanupOutcome) -> String {
    let how = if outcome == CleanupOutcome::Failed { "failed" } else { "was not confirmed" };
    format!(
        "Notice from the runtime: the clean-up after the stopped call of '{tool}' {how}. It may have left changes behind."
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::digest;

    #[test]
    fn the_words_of_stored_sessions_stay_as_they_are() {
        let doubts = [CleanupOutcome::Failed, CleanupOutcome::Timeout].map(|outcome| cleanup_in_doubt("tool", outcome));
        let filled_in = [quote("a\nb"), reply_must_fit(&Value::Null), output_refused("Reason.")];
        let fixed = [BLANK, RESULT_WITHHELD, GO_ON, EMPTY_REPLY, IMAGE_DROPPED];
        let all = fixed.concat() + &filled_in.concat() + &doubts.concat();
        assert_eq!(digest(&all).to_string(), "110453d2-037d-52d6-802b-cc38c221ed86");
    }
}
