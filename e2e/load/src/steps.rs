//! The loads. Each fails unless every run in it completes.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenuto_protocol::methods::{Create, CreateThread, Delete, Log, Resume, SendAndWait, SendMessage, WaitForRun};

use crate::Fallible;
use crate::client::{Client, prose};
use crate::model::{CALL_A_TOOL, RAMBLE, REQUEST_BYTES, TURNS};

#[derive(Deserialize)]
pub struct Step {
    /// How often the act is done, and how many times at once.
    count: usize,
    at_once: usize,
    #[serde(flatten)]
    act: Act,
}

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "snake_case")]
enum Act {
    /// Takes the place of the connections so far, with one for each port. Their sessions are forgotten.
    Connect { ports: Vec<u16>, token: String, result_bytes: usize },
    /// Creates a session on the next connection, and has as many more connections attach to it.
    Open { tools: usize, onlookers: usize },
    /// Has the next open session call a tool and answer: two turns.
    Run { prompt_bytes: usize },
    /// Adds a line to the next open session's log.
    Log,
    /// Has the next open session's model stream a long reply.
    Stream,
    /// Creates a session, has a run in it and deletes it.
    Cycle,
    /// Stores a thread with one turn.
    Store,
    /// Sends a stored thread a message at one node, and waits for its run at the next.
    Visit,
}

#[derive(Serialize)]
pub struct Report {
    seconds: f64,
    turns: u64,
    mean_request_bytes: u64,
    median_ms: f64,
    p99_ms: f64,
}

#[derive(Default)]
pub struct Load {
    clients: RefCell<Vec<Client>>,
    open: RefCell<Vec<(Client, Value)>>,
    threads: RefCell<Vec<Value>>,
    visits: Cell<usize>,
}

impl Load {
    pub async fn take(&mut self, Step { count, at_once, act }: Step) -> Fallible<Report> {
        let (times, started) = (RefCell::new(Vec::new()), Instant::now());
        // Where the sessions are a multiple of the workers, no two workers ever meet in one.
        let work = async |worker| {
            for number in (worker..count).step_by(at_once) {
                let started = Instant::now();
                self.act(&act, number).await?;
                times.borrow_mut().push(started.elapsed().as_secs_f64() * 1e3);
            }
            Fallible::Ok(())
        };
        try_join_all((0..at_once).map(work)).await?;
        let (seconds, mut times, turns) = (started.elapsed().as_secs_f64(), times.take(), TURNS.swap(0, Relaxed));
        times.sort_by(f64::total_cmp);
        let mean_request_bytes = REQUEST_BYTES.swap(0, Relaxed).checked_div(turns).unwrap_or(0);
        Ok(Report { seconds, turns, mean_request_bytes, median_ms: times[count / 2], p99_ms: times[count * 99 / 100] })
    }

    async fn act(&self, act: &Act, number: usize) -> Fallible<()> {
        match act {
            Act::Connect { ports, token, result_bytes } => {
                let clients =
                    try_join_all(ports.iter().map(|port| Client::connect(*port, token, *result_bytes))).await?;
                self.clients.replace(clients);
                self.open.take();
            }
            Act::Open { tools, onlookers } => {
                let (client, session) = self.create(number, *tools).await?;
                for other in 1..=*onlookers {
                    self.client(number + other).call::<Resume>(json!({ "sessionId": session })).await?;
                }
                self.open.borrow_mut().push((client, session));
            }
            Act::Run { prompt_bytes } => {
                let (client, session) = pick(&self.open, number);
                run(&client, &session, *prompt_bytes).await?;
            }
            Act::Log => {
                let (client, session) = pick(&self.open, number);
                client.call::<Log>(json!({ "sessionId": session, "message": prose(1000) })).await?;
            }
            Act::Stream => {
                let (client, session) = pick(&self.open, number);
                check(&client.call::<SendAndWait>(json!({ "sessionId": session, "prompt": RAMBLE })).await?)?;
            }
            Act::Cycle => {
                let (client, session) = self.create(number, 1).await?;
                run(&client, &session, 0).await?;
                client.call::<Delete>(json!({ "sessionId": session })).await?;
            }
            Act::Store => {
                let created =
                    self.client(number).call::<CreateThread>(json!({ "title": "Stored", "prompt": "Hello." })).await?;
                self.wait(number, &created["id"], &created).await?;
                self.threads.borrow_mut().push(created["id"].clone());
            }
            Act::Visit => {
                // A prime stride leads all over the store.
                let thread = pick(&self.threads, self.visits.replace(self.visits.get() + 7919));
                let sent =
                    self.client(number).call::<SendMessage>(json!({ "sessionId": thread, "prompt": "Again." })).await?;
                self.wait(number + 1, &thread, &sent).await?;
            }
        }
        Ok(())
    }

    fn client(&self, number: usize) -> Client {
        pick(&self.clients, number)
    }

    async fn create(&self, number: usize, tools: usize) -> Fallible<(Client, Value)> {
        let parameters = json!({ "type": "object", "properties": { "path": { "type": "string" } } });
        let tool = |index| json!({ "name": format!("tool_{index}"), "description": prose(200), "parameters": parameters, "skipPermission": true });
        let (client, tools) = (self.client(number), (0..tools).map(tool).collect::<Vec<_>>());
        let created = client.call::<Create>(json!({ "tools": tools, "streaming": true })).await?;
        Ok((client, created["sessionId"].clone()))
    }

    async fn wait(&self, number: usize, session: &Value, sent: &Value) -> Fallible<()> {
        let params = json!({ "sessionId": session, "messageId": sent["messageId"] });
        check(&self.client(number).call::<WaitForRun>(params).await?)
    }
}

async fn run(client: &Client, session: &Value, prompt_bytes: usize) -> Fallible<()> {
    let params = json!({ "sessionId": session, "prompt": format!("{CALL_A_TOOL}{}", prose(prompt_bytes)) });
    check(&client.call::<SendAndWait>(params).await?)
}

fn check(report: &Value) -> Fallible<()> {
    if report["outcome"] == "completed" { Ok(()) } else { Err(format!("a run did not complete: {report}").into()) }
}

fn pick<T: Clone>(items: &RefCell<Vec<T>>, number: usize) -> T {
    let items = items.borrow();
    items[number % items.len()].clone()
}
