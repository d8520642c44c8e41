//! Tenuto as an editor's agent: version 1 of the Agent Client Protocol, on stdin and stdout.
//!
//! [`agent`] takes the editor's requests. Each session that the editor has open gets a task, in [`session`], which turns
//! prompts into messages, events into updates, and open requests into questions for the editor. All of it goes through
//! the server's methods, so this crate has no logic of sessions, and decides nothing about access.

mod agent;
mod asking;
mod calls;
mod choices;
mod editor;
mod joining;
mod prompt;
mod session;
mod updates;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenuto_protocol::peer::{Dialect, Peer};
use tenuto_protocol::{Result, Settings};
use tenuto_server::{Keys, Node, Visitor, serve_peer_on_stdio};

/// What the command line says of the sessions that the editor opens.
pub trait Policy: Send + Sync + 'static {
    fn of_new_session(&self) -> Settings;

    /// The settings that a stored session must be given for the policy to hold.
    fn changes(&self, stored: &Settings) -> Settings;

    /// The workspace's MCP servers, if nobody has yet said whether they may start. It blocks.
    fn servers_to_trust(&self, directory: &Path) -> Option<UntrustedServers>;
}

pub struct UntrustedServers {
    /// The files that name them.
    pub paths: Vec<PathBuf>,
    /// What each would run or dial.
    pub description: String,
    /// Records that the files are trusted as they were read.
    pub trust: Box<dyn FnOnce() -> Result<()> + Send>,
}

/// Gives the work of serving the editor that launched this process, which ends when that closes stdin.
pub fn serve(node: &Arc<Node>, policy: impl Policy) -> Result<impl Future<Output = ()> + Send + 'static> {
    let visitor = Visitor::admit(node, &Keys::default(), None)?;
    let peer = Peer::new(Dialect::Acp);
    let front = agent::Front::new(visitor, peer.clone(), Arc::new(policy));
    Ok(async move { serve_peer_on_stdio(&peer, &front).await })
}
