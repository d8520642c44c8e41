use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all, pending};
use futures_util::{Stream, StreamExt, stream};
use serde_json::value::RawValue;
use tenuto_protocol::methods::{Detach, Method, Shutdown};
use tenuto_protocol::{Connected, Empty, Error, ErrorCode, Lifecycle, Result, Secret, SessionId, SessionRef};
use tokio::process::ChildStdout;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout;
use uuid::Uuid;

use crate::attachment::Holder;
use crate::child::Stdin;
use crate::connection::{Connection, TIME_TO_CONNECT};
use crate::launch::{Sidecar, announced_port};
use crate::link::Link;
use crate::{Events, Launch, Opening, Remote, Session, SessionConfig, Transport};

/// A connection to a runtime, and the runtime's process if this client launched it.
///
/// Clones share one connection. When the last clone, session and stream is dropped, the connection closes, and a
/// launched runtime parks its sessions and exits.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    link: Arc<Link>,
    runtime: Connected,
    remote: Option<Remote>,
    sidecar: Option<Arc<Sidecar>>,
}

struct Established {
    connection: Connection,
    runtime: Connected,
    remote: Option<Remote>,
    /// A child on TCP exits when this closes, as it does when the application dies.
    lifeline: Option<Stdin>,
}

/// How long a runtime may take to park its sessions, and again to exit.
const TIME_TO_STOP: Duration = Duration::from_secs(5);
/// How long a child whose connection has failed may take to exit by itself.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

impl Client {
    /// Starts a runtime and connects to it.
    pub async fn launch(launch: Launch) -> Result<Self> {
        Self::launch_unless(launch, pending()).await
    }

    /// If `forced` comes first, the child is killed and reaped.
    pub(crate) async fn launch_unless(launch: Launch, forced: impl Future<Output = ()>) -> Result<Self> {
        let token = match &launch.transport {
            Transport::Stdio => None,
            Transport::Tcp { token, .. } => Some(token.clone().unwrap_or_else(|| Uuid::new_v4().to_string().into())),
        };
        let (sidecar, stdin, stdout) = launch.spawn(token.as_ref())?;
        let link = Link::new(token.is_some(), token.is_some());
        let established = tokio::select! {
            established = Established::with_child(&link, stdin, stdout, token, launch.name) => established,
            () = forced => {
                sidecar.end_within(Duration::ZERO).await;
                return Err(stopped());
            }
        };
        match established {
            Ok(established) => Ok(Self::start(link, established, Some(Arc::new(sidecar)))),
            Err(error) => {
                let epitaph = sidecar.end_within(TIME_TO_DIE).await;
                let executable = launch.executable.display();
                Err(match error.code {
                    ErrorCode::VersionTooOld => error,
                    ErrorCode::ConnectionLost => launch_failed(format!("`{executable}` did not start. {epitaph}")),
                    _ => launch_failed(format!("`{executable}` did not start. {error} {epitaph}")),
                })
            }
        }
    }

    /// Connects to a runtime that is already listening.
    pub async fn connect(remote: Remote) -> Result<Self> {
        let link = Link::new(true, remote.time_to_reconnect().is_none());
        let (connection, runtime) = remote.dial(&link).await?;
        Ok(Self::start(link, Established { connection, runtime, remote: Some(remote), lifeline: None }, None))
    }

    fn start(link: Arc<Link>, established: Established, sidecar: Option<Arc<Sidecar>>) -> Self {
        let (runtime, remote) = (established.runtime.clone(), established.remote.clone());
        link.go_up(&established.connection.peer);
        tokio::spawn(established.supervise(link.clone(), sidecar.clone()));
        Self(Arc::new(Inner { link, runtime, remote, sidecar }))
    }

    /// What the runtime said in the first handshake.
    pub fn runtime(&self) -> &Connected {
        &self.0.runtime
    }

    /// Where another client can connect, unless the transport is stdio.
    pub fn remote(&self) -> Option<&Remote> {
        self.0.remote.as_ref()
    }

    /// The process id of a launched runtime.
    pub fn pid(&self) -> Option<u32> {
        self.0.sidecar.as_ref()?.pid
    }

    /// Calls any method of the table. A read, and a write that takes an idempotency key, survive a dropped connection.
    /// Anything else then fails as `connection_lost`, as does any call once the runtime has been away for 5 s.
    pub async fn call<M: Method>(&self, params: &M::Params) -> Result<M::Result> {
        self.link().call::<M>(params).await
    }

    /// As [`Client::call`], with JSON in and out.
    pub async fn call_raw(&self, method: &str, params: &RawValue) -> Result<Box<RawValue>> {
        self.link().call_raw(method, params.get()).await
    }

    pub async fn create_session(&self, config: SessionConfig) -> Result<Session> {
        Ok(self.attach(Opening::Create, config).await?.0)
    }

    pub async fn resume_session(&self, id: impl Into<SessionId>, mut config: SessionConfig) -> Result<Session> {
        config.options.session_id = Some(id.into());
        Ok(self.attach(Opening::Resume, config).await?.0)
    }

    /// Resumes the session, or creates it if there is none.
    pub async fn open_session(&self, id: impl Into<SessionId>, mut config: SessionConfig) -> Result<Session> {
        config.options.session_id = Some(id.into());
        Ok(self.attach(Opening::Open, config).await?.0)
    }

    /// As the three methods above, and also gives the session's events from the instant of attaching.
    pub async fn attach(&self, opening: Opening, config: SessionConfig) -> Result<(Session, Events)> {
        Session::attach(self, opening, config, Holder::Application).await
    }

    /// A session that this client is attached to.
    pub fn session(&self, id: &SessionId) -> Result<Session> {
        let attachment = self.link().attachment(id).ok_or_else(|| {
            let detached = || Error::session_not_found(id, "This client is not attached to it. Resume it.");
            self.link().why_closed().unwrap_or_else(detached)
        })?;
        Ok(Session::new(self.clone(), attachment))
    }

    /// Notices of sessions created, updated and deleted, until the client closes. A reader that falls far behind
    /// misses some, as does a dropped connection.
    pub fn lifecycle(&self) -> impl Stream<Item = Lifecycle> + use<> {
        let link = self.link().clone();
        stream::unfold(self.link().lifecycle.subscribe(), |mut changes| async move {
            loop {
                match changes.recv().await {
                    Ok(change) => return Some((change, changes)),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return None,
                }
            }
        })
        .take_until(async move { link.closed().await })
    }

    /// Lets running tool handlers finish for up to `grace`, and then leaves. Hosts stop. Sessions park, unless another
    /// client is attached, and keep their open requests. A launched runtime is shut down and reaped.
    pub async fn stop(&self, grace: Duration) {
        let link = self.link();
        let hosts_stopped = link.stop_hosts(grace);
        if !grace.is_zero() {
            let _ = timeout(grace, join(hosts_stopped, link.invocations.tools_finished())).await;
        }
        let parked = async {
            if self.0.sidecar.is_some() {
                return drop(link.call::<Shutdown>(&Empty {}).await);
            }
            // A runtime that is away has let go of this client already.
            if !*link.is_up.borrow() {
                return;
            }
            let sessions: Vec<_> =
                link.attachments().iter().map(|it| SessionRef { session_id: it.id.clone() }).collect();
            join_all(sessions.iter().map(|session| link.call::<Detach>(session))).await;
        };
        let _ = timeout(TIME_TO_STOP, parked).await;
        link.close(stopped());
        self.closed().await;
    }

    /// Closes the connection at once. A launched runtime is killed and reaped, which loses nothing that it
    /// acknowledged.
    pub async fn force_stop(&self) {
        drop(self.link().stop_hosts(Duration::ZERO));
        self.0.sidecar.iter().for_each(|sidecar| sidecar.kill());
        self.link().close(stopped());
        self.closed().await;
    }

    /// Waits until the client has closed, for any reason, and a launched runtime has been reaped.
    pub async fn closed(&self) -> Error {
        let reason = self.link().closed().await;
        if let Some(sidecar) = &self.0.sidecar {
            sidecar.ended().await;
        }
        reason
    }

    pub(crate) fn link(&self) -> &Arc<Link> {
        &self.0.link
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.link.close(stopped());
    }
}

impl Established {
    async fn with_child(
        link: &Arc<Link>,
        stdin: Stdin,
        stdout: ChildStdout,
        token: Option<Secret>,
        name: Option<String>,
    ) -> Result<Self> {
        if token.is_none() {
            let (connection, runtime) = Connection::open(link, stdout, stdin, None, name).await?;
            return Ok(Self { connection, runtime, remote: None, lifeline: None });
        }
        let silent = |_| Error::new(ErrorCode::Timeout, "It announced no port. Is it Tenuto?");
        let port = timeout(TIME_TO_CONNECT, announced_port(stdout)).await.map_err(silent)??;
        let remote = Remote { name, ..Remote::new(format!("127.0.0.1:{port}"), token) };
        let (connection, runtime) = remote.dial(link).await?;
        Ok(Self { connection, runtime, remote: Some(remote), lifeline: Some(stdin) })
    }

    /// Keeps the link up for as long as that is possible and wanted, and then sees the child out.
    async fn supervise(mut self, link: Arc<Link>, sidecar: Option<Arc<Sidecar>>) {
        tokio::select! {
            biased;
            _ = link.closed() => {}
            reason = self.stay_connected(&link, sidecar.as_deref()) => link.close(reason),
        }
        drop((self.connection, self.lifeline));
        if let Some(sidecar) = sidecar {
            sidecar.end_within(TIME_TO_STOP).await;
        }
    }

    async fn stay_connected(&mut self, link: &Arc<Link>, sidecar: Option<&Sidecar>) -> Error {
        loop {
            self.connection.dropped().await;
            link.go_down();
            let death = async {
                match (sidecar, &self.remote) {
                    (Some(sidecar), None) => sidecar.end_within(TIME_TO_DIE).await,
                    (Some(sidecar), Some(_)) => sidecar.ended().await,
                    (None, _) => pending().await,
                }
            };
            let redial = async {
                match &self.remote {
                    Some(remote) => remote.redial(link).await,
                    None => pending().await,
                }
            };
            self.connection = tokio::select! {
                biased;
                epitaph = death => {
                    let message = format!("The runtime has gone. Start a new client and resume the session. {epitaph}");
                    return Error::new(ErrorCode::ConnectionLost, message);
                }
                connection = redial => match connection {
                    Ok(connection) => connection,
                    Err(reason) => return reason,
                },
            };
            link.go_up(&self.connection.peer);
        }
    }
}

fn launch_failed(message: String) -> Error {
    Error::new(ErrorCode::LaunchFailed, message)
}

pub(crate) fn stopped() -> Error {
    Error::new(ErrorCode::ConnectionLost, "The client was stopped. Start a new one and resume the session.")
}
