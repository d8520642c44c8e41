use tenuto_protocol::{Error, ErrorCode, Result};
#[cfg(unix)]
use tokio::signal::unix::{Signal as Listener, SignalKind, signal};

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Interrupt,
    Terminate,
}

/// A signal that arrives while nobody waits is kept for the next wait.
pub struct Signals {
    #[cfg(unix)]
    listeners: (Listener, Listener),
    #[cfg(not(unix))]
    listeners: tokio::signal::windows::CtrlC,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        #[cfg(unix)]
        let listeners = signal(SignalKind::interrupt()).and_then(|first| Ok((first, signal(SignalKind::terminate())?)));
        #[cfg(not(unix))]
        let listeners = tokio::signal::windows::ctrl_c();
        let refusal = |cause| Error::new(ErrorCode::Internal, format!("Cannot catch signals: {cause}."));
        Ok(Self { listeners: listeners.map_err(refusal)? })
    }

    #[cfg(unix)]
    pub async fn next(&mut self) -> Signal {
        let (interrupt, terminate) = &mut self.listeners;
        tokio::select! {
            _ = interrupt.recv() => Signal::Interrupt,
            _ = terminate.recv() => Signal::Terminate,
        }
    }

    #[cfg(not(unix))]
    pub async fn next(&mut self) -> Signal {
        self.listeners.recv().await;
        Signal::Interrupt
    }
}
