//! Which files a call may change, as far as its arguments tell.

use serde_json::Value;

use super::access_of;
use super::call::Call;
use crate::rules::Access;
use crate::shell::Script;

#[derive(PartialEq)]
pub enum Reach {
    Nothing,
    /// It writes this one file, named as the model named it.
    File(String),
    /// It is a command that may do anything.
    Anything,
}

/// This is quick, and is false for most of the calls whose reach is nothing.
pub fn may_write(name: &str) -> bool {
    matches!(access_of(name), Some(Access::Create | Access::Edit | Access::Command))
}

/// It parses a command, which can take long.
pub fn reach_of(name: &str, arguments: Value) -> Reach {
    match Call::parse(name, arguments) {
        Ok(Call::Bash(call)) if Script::parse(&call.command).cannot_write() => Reach::Nothing,
        Ok(Call::Bash(_)) => Reach::Anything,
        Ok(call) if super::is_file_writer(name) => call.paths().pop().map_or(Reach::Nothing, Reach::File),
        Ok(_) | Err(_) => Reach::Nothing,
    }
}
