use std::collections::{HashMap, VecDeque};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde_json::json;
use serde_json::value::RawValue;
use tenuto_protocol::json::encode;
use tenuto_protocol::{Empty, Error, Result, SendParams};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::AbortHandle;

use super::command::{Command, Op, Sender, Target, parse, required};
use super::handlers::Handlers;
use super::hosts::Hosts;
use super::outbox::Outbox;
use super::repaired;
use crate::client::stopped;
use crate::{Client, Events, Host, Run, Session};

/// Carries out a bridge's commands until its client has closed.
pub(super) async fn run(target: Target, mut commands: UnboundedReceiver<String>, outbox: Arc<Outbox>) {
    let mut early = VecDeque::new();
    let mut requested = false;
    let forced = async {
        hold_until_forced(&mut commands, &mut early).await;
        requested = true;
    };
    let client = match start(target, forced).await {
        Ok(client) => client,
        Err(error) => return outbox.close(&error, requested).await,
    };
    let (address, token) = client.remote().map(|remote| (&remote.address, &remote.token)).unzip();
    let [runtime, pid, address, token] = [json!(client.runtime()), json!(client.pid()), json!(address), json!(token)];
    outbox.push("ready", format_args!(r#""runtime":{runtime},"pid":{pid},"address":{address},"token":{token}"#));

    tokio::spawn(pass_warnings_on(client.link().warnings.subscribe(), outbox.clone()));
    let handlers = Handlers::new(outbox.clone());
    let worker =
        Arc::new(Worker { client, handlers, hosts: Hosts::new(outbox.clone()), outbox, tasks: Mutex::default() });
    let serve = async {
        early.into_iter().for_each(|command| requested |= worker.take(command));
        while let Some(command) = commands.recv().await {
            requested |= worker.take(command);
        }
        worker.client.stop(Duration::ZERO).await;
        worker.client.closed().await
    };
    let reason = tokio::select! {
        reason = serve => reason,
        reason = worker.client.closed() => reason,
    };
    worker.outbox.close(&reason, requested).await;
}

struct Worker {
    client: Client,
    handlers: Arc<Handlers>,
    hosts: Arc<Hosts>,
    outbox: Arc<Outbox>,
    /// The commands that have had no reply, by id.
    tasks: Mutex<HashMap<u64, AbortHandle>>,
}

async fn start(target: Target, forced: impl Future<Output = ()>) -> Result<Client> {
    match target {
        Target::Launch(launch) => Client::launch_unless(launch, forced).await,
        Target::Connect(remote) => tokio::select! {
            connected = Client::connect(remote) => connected,
            () = forced => Err(stopped()),
        },
    }
}

async fn pass_warnings_on(mut warnings: broadcast::Receiver<String>, outbox: Arc<Outbox>) {
    loop {
        let message = match warnings.recv().await {
            Ok(message) => message,
            Err(RecvError::Lagged(count)) => format!("{count} more warnings came too fast to be shown."),
            Err(RecvError::Closed) => return,
        };
        outbox.push("warning", format_args!(r#""message":{}"#, encode(&message)));
    }
}

async fn hold_until_forced(commands: &mut UnboundedReceiver<String>, held: &mut VecDeque<String>) {
    while let Some(command) = commands.recv().await {
        if serde_json::from_str::<Command>(&command).is_ok_and(|command| command.op == Op::ForceStop) {
            return;
        }
        held.push_back(command);
    }
}

impl Worker {
    /// Returns whether the command was to stop.
    fn take(self: &Arc<Self>, text: String) -> bool {
        let text = repaired(text);
        let command = match serde_json::from_str::<Command>(&text) {
            Ok(command) => command,
            Err(cause) => {
                let error = Error::invalid_params(format!("Invalid command: {cause}."));
                let Sender { id, handler } = serde_json::from_str(&text).unwrap_or_default();
                handler.into_iter().for_each(|handler| self.handlers.answer(handler, Err(error.clone().into())));
                id.into_iter().for_each(|id| self.outbox.reply(id, Err(error.clone())));
                return false;
            }
        };
        let (this, op) = (self.clone(), command.op);
        match op {
            Op::Answer => match command.ticket {
                Some(ticket) => self.hosts.refuse(ticket, command.error.unwrap_or_default()),
                None => self.handlers.answer(command.handler.unwrap_or_default(), Ok(command)),
            },
            Op::Drop => command.target.and_then(|id| self.tasks.lock().remove(&id)).iter().for_each(AbortHandle::abort),
            Op::Stop => {
                let grace = Duration::from_millis(command.grace_ms.unwrap_or_default() as u64);
                tokio::spawn(async move { this.client.stop(grace).await });
            }
            Op::ForceStop => drop(tokio::spawn(async move { this.client.force_stop().await })),
            _ => {
                let id = command.id.unwrap_or_default();
                // Its request leaves now, so commands start in order, and a `drop` that follows cannot hold one back.
                let worker = self.clone();
                let mut performing = Box::pin(async move { worker.perform(id, command).await });
                let ready = (&mut performing).now_or_never();
                self.spawn(id, async move {
                    let reply = match ready {
                        Some(reply) => reply,
                        None => performing.await,
                    };
                    // The reply to `attach` must come before the events of the subscription that it starts.
                    if op != Op::Attach {
                        this.outbox.caught_up().await;
                    }
                    reply
                });
            }
        }
        matches!(op, Op::Stop | Op::ForceStop)
    }

    fn spawn(self: &Arc<Self>, id: u64, work: impl Future<Output = Result<Box<RawValue>>> + Send + 'static) {
        let this = self.clone();
        let task = tokio::spawn(async move {
            this.outbox.reply(id, work.await);
            this.tasks.lock().remove(&id);
        });
        self.tasks.lock().insert(id, task.abort_handle());
    }

    async fn perform(self: &Arc<Self>, id: u64, command: Command) -> Result<Box<RawValue>> {
        match command.op {
            Op::Call => {
                let params = command.params.unwrap_or_else(|| encode(&Empty {}));
                self.client.call_raw(&required(command.method, "method")?, &params).await
            }
            Op::List => {
                let method = required(command.method, "method")?;
                let limit = command.limit.map(|limit| limit as usize);
                Ok(encode(&self.client.list_raw(&method, &required(command.params, "params")?, limit).await?))
            }
            Op::ListSessions => {
                Ok(encode(&self.client.list_sessions_raw(parse(command.params.as_deref(), "params")?).await?))
            }
            Op::Usage => Ok(encode(&self.client.usage(parse(command.params.as_deref(), "params")?).await?)),
            Op::LatestMessage => {
                Ok(encode(&self.client.latest_message(&required(command.session_id, "sessionId")?).await?))
            }
            Op::Attach => self.attach(command).await,
            Op::Disconnect => {
                if let Ok(session) = self.client.session(&required(command.session_id, "sessionId")?) {
                    session.disconnect().await?;
                }
                Ok(encode(&()))
            }
            Op::Send => Ok(encode(self.start_run(&command).await?.sent())),
            Op::SendAndWait => Ok(encode(&self.start_run(&command).await?.result().await?)),
            Op::Stream => self.forward_run(id, self.start_run(&command).await?).await,
            Op::ObserveRun => {
                let run = self.client.observe_run(parse(command.params.as_deref(), "params")?).await?;
                self.forward_run(id, run).await
            }
            Op::Subscribe => {
                let session = self.session(&command)?;
                self.forward(id, command.after.map_or_else(|| session.events(), |seq| session.events_after(seq))).await
            }
            Op::Follow => {
                let (snapshot, events) = self.session(&command)?.follow().await?;
                self.outbox.head(id, &encode(&snapshot));
                self.forward(id, events).await
            }
            Op::Observe => {
                self.forward(id, self.client.observe(required(command.session_id, "sessionId")?, command.after)).await
            }
            Op::Watch => self.client.feed_page(command.cursor).await,
            Op::Host => {
                let limit = command.limit.map_or(Host::LIMIT, |limit| limit as usize);
                let labels = parse(command.labels.as_deref(), "labels")?;
                Ok(encode(&self.hosts.run(id, &self.client, limit, labels).await?))
            }
            Op::HostSend => {
                let labels = command.labels.map(|labels| parse(Some(&labels), "labels")).transpose()?;
                let host = self.hosts.get(required(command.target, "target")?)?;
                let params = parse(command.params.as_deref(), "params")?;
                Ok(encode(&host.send_params(params, labels.unwrap_or_default()).await?))
            }
            Op::StopHost => {
                if let Ok(host) = self.hosts.get(required(command.target, "target")?) {
                    host.stop(command.grace_ms.map_or(Host::GRACE, |ms| Duration::from_millis(ms as u64))).await;
                }
                Ok(encode(&()))
            }
            Op::Lifecycle => {
                let mut changes = pin!(self.client.lifecycle());
                while let Some(change) = changes.next().await {
                    self.outbox.event(id, encode(&change).get()).await;
                }
                std::future::pending().await
            }
            Op::Answer | Op::Drop | Op::Stop | Op::ForceStop => unreachable!("these get no reply"),
        }
    }

    async fn attach(self: &Arc<Self>, command: Command) -> Result<Box<RawValue>> {
        let config = parse(command.options.as_deref(), "options").map(|options| {
            let mut config = self.handlers.config(options);
            config.keep_lost_calls =
                command.keep_lost_calls.unwrap_or(config.options.continue_pending_work == Some(true));
            config
        });
        let (session, events) = match command.ticket {
            Some(ticket) => self.hosts.supply(ticket, config).await?,
            None => self.client.attach(required(command.opening, "opening")?, config?).await?,
        };
        self.outbox.caught_up().await;
        if let Some(id) = command.events {
            let this = self.clone();
            self.spawn(id, async move { this.forward(id, events).await });
        }
        Ok(encode(&json!({ "sessionId": session.id() })))
    }

    async fn start_run(&self, command: &Command) -> Result<Run> {
        let params: SendParams = parse(command.params.as_deref(), "params")?;
        self.client.session(&params.session_id)?.start_run(params).await
    }

    fn session(&self, command: &Command) -> Result<Session> {
        self.client.session(required(command.session_id.as_ref(), "sessionId")?)
    }

    async fn forward_run(&self, id: u64, mut run: Run) -> Result<Box<RawValue>> {
        self.outbox.add_source(&run.events);
        self.outbox.head(id, &encode(run.sent()));
        while let Some(event) = run.next_json().await? {
            self.outbox.event(id, event.as_str()).await;
        }
        Ok(encode(&run.result().await?))
    }

    async fn forward(&self, id: u64, mut events: Events) -> Result<Box<RawValue>> {
        self.outbox.add_source(&events);
        loop {
            self.outbox.event(id, events.next_json().await?.as_str()).await;
        }
    }
}
