use tenuto_protocol::{ClientId, Error, Handle, Result};
use tokio::sync::oneshot;

use super::Live;

/// What a session's task is asked to do.
pub(super) enum Errand {
    Command(Needs, Box<dyn Command>),
    /// Looks at committed state, if the session is loaded.
    Peek(Box<dyn FnOnce(&mut Live) + Send>),
    Leave(ClientId, oneshot::Sender<Result<()>>),
    Delete(oneshot::Sender<Result<bool>>),
    Rewind(Box<super::Rewinding>, oneshot::Sender<Result<tenuto_protocol::Rewound>>),
    ParkIfLoaded,
    /// Has a loaded session commit, and so find out whether it is still this runtime's.
    ConfirmClaim,
    /// Gives up the claim on a session that is not loaded.
    LetGo,
}

/// What must hold for a command to run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// The session does not exist.
    New,
    Stored,
    /// As `Stored`, for a command that changes who is attached, and so has a commit to itself.
    StoredAlone,
    /// Some client of this runtime is attached.
    Attached,
    /// A client is attached, or the session runs detached. The reply goes out before the command's events.
    Recipient,
}

impl Needs {
    pub(super) fn is_alone(self) -> bool {
        matches!(self, Self::New | Self::StoredAlone)
    }

    /// Whether a session that has no client will do.
    pub(super) fn is_met_unattended(self, is_detached: bool) -> bool {
        self != Self::Attached && (self != Self::Recipient || is_detached)
    }
}

pub(super) trait Command: Send {
    /// What it names that the engine may have forgotten.
    fn handle(&self) -> Option<&Handle>;
    fn run(&mut self, live: &mut Live);
    /// Tells the caller what `run` found, or else why that does not hold.
    /// The receiver ends once the caller has taken the result.
    fn finish(self: Box<Self>, committed: Result<(), &Error>) -> oneshot::Receiver<()>;
}

struct Ask<T, F> {
    handle: Option<Handle>,
    work: Option<F>,
    found: Option<Result<T>>,
    reply: oneshot::Sender<Result<T>>,
    taken: oneshot::Receiver<()>,
}

pub(super) fn command<T: Send + 'static>(
    handle: Option<Handle>,
    work: impl FnOnce(&mut Live) -> Result<T> + Send + 'static,
    reply: oneshot::Sender<Result<T>>,
    taken: oneshot::Receiver<()>,
) -> Box<dyn Command> {
    Box::new(Ask { handle, work: Some(work), found: None, reply, taken })
}

impl<T: Send, F: FnOnce(&mut Live) -> Result<T> + Send> Command for Ask<T, F> {
    fn handle(&self) -> Option<&Handle> {
        self.handle.as_ref()
    }

    fn run(&mut self, live: &mut Live) {
        self.found = self.work.take().map(|work| work(live));
    }

    fn finish(self: Box<Self>, committed: Result<(), &Error>) -> oneshot::Receiver<()> {
        if let Some(result) = committed.err().cloned().map(Err).or(self.found) {
            let _ = self.reply.send(result);
        }
        self.taken
    }
}

impl Errand {
    /// It shares a commit with no other errand.
    pub fn is_alone(&self) -> bool {
        !matches!(self, Self::Command(needs, _) if !needs.is_alone())
    }
}
