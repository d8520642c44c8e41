//! The kinds of built-in tool that rules tell apart.

/// What a built-in tool does with what it is given. Its row declares this, and it decides which rules cover the tool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// It reads the file that it is given, or lists that directory.
    Read,
    /// It reads whatever lies below the directories that it is given.
    Search,
    /// It writes a file without reading it.
    Create,
    /// It reads a file and writes it, so a rule that hides the file denies the call too.
    Edit,
    /// It runs a script.
    Command,
    /// It reads from the web.
    Fetch,
}

impl Access {
    /// The name of the path rules that cover every tool of this kind.
    pub fn path_rule(self) -> Option<&'static str> {
        match self {
            Self::Read | Self::Search => Some("read"),
            Self::Create | Self::Edit => Some("write"),
            Self::Command | Self::Fetch => None,
        }
    }
}
