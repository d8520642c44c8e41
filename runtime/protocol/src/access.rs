use crate::apply;

/// What a token may do. Each scope includes the one before it.
#[apply(words)]
#[derive(PartialOrd, Ord)]
pub enum Scope {
    /// Read.
    Viewer,
    /// Create, send, stop and answer.
    Collaborator,
    /// Delete, approve in advance, choose a provider, and shut the runtime down.
    Owner,
}

/// What the caller may do.
#[apply(object)]
pub struct Grant {
    pub scope: Scope,
    /// Whose sessions it sees. The operator's tenant is `default`.
    pub tenant: String,
    /// The token's name in `tenuto.toml`.
    pub name: Option<String>,
    /// The runtime refuses every write, whatever the scope.
    pub read_only: bool,
}

/// A named working directory.
#[apply(object)]
pub struct Workspace {
    pub name: String,
    pub directory: String,
}

#[apply(object)]
pub struct WorkspaceList {
    pub workspaces: Vec<Workspace>,
}
