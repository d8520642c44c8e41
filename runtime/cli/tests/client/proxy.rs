//! A network between a client and a runtime, which can fail, or make the runtime look newer.

use serde_json::{Value, json};
use tenuto_client::{Client, Remote};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub struct Proxy {
    pub remote: Remote,
    target: watch::Sender<String>,
    network: watch::Sender<Network>,
    relayed: watch::Receiver<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    Up,
    /// Connections are closed.
    Down,
    /// The connection is closed in place of the first frame from the runtime that has this text. Later ones are up.
    BreaksAt(&'static str),
    /// As `BreaksAt`, and then `BreaksAfter`.
    BreaksTwice(&'static str, usize),
    /// The connection is closed once the runtime has sent this many more frames. Later ones are up.
    BreaksAfter(usize),
    /// The runtime's messages have unknown fields, and each event comes after one of an unknown type.
    Newer,
}

impl Proxy {
    pub async fn to(runtime: &Client) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let real = runtime.remote().unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let remote = Remote { address, ..real.clone() };
        let network = watch::Sender::new(Network::Up);
        let (target, current) = watch::channel(real.address.clone());
        let (record, relayed) = watch::channel(Vec::new());
        let shared = network.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, current.borrow().clone(), shared.clone(), record.clone()));
            }
        });
        Self { remote, target, network, relayed }
    }

    pub async fn client(&self) -> Client {
        Client::connect(self.remote.clone()).await.unwrap()
    }

    pub fn set(&self, network: Network) {
        self.network.send_replace(network);
    }

    /// How many of the frames that were passed on to clients had this text.
    pub fn relayed(&self, text: &str) -> usize {
        self.relayed.borrow().iter().filter(|frame| frame.contains(text)).count()
    }

    pub fn lead_to(&self, runtime: &Client) {
        self.target.send_replace(runtime.remote().unwrap().address.clone());
    }

    /// Returns once every connection is closed.
    pub async fn cut(&self) {
        self.set(Network::Down);
        self.network.closed().await;
    }
}

async fn relay(
    mut client: TcpStream,
    target: String,
    network: watch::Sender<Network>,
    record: watch::Sender<Vec<String>>,
) -> std::io::Result<()> {
    let mut state = network.subscribe();
    if *state.borrow() == Network::Down {
        return Ok(());
    }
    let mut runtime = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    runtime.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (from_runtime, mut to_runtime)) = (client.split(), runtime.split());
    let downstream = async {
        let mut from_runtime = BufReader::new(from_runtime);
        while let Some(frame) = read_frame(&mut from_runtime).await {
            let now = *network.borrow();
            let (next, breaks) = match now {
                Network::BreaksAt(text) if frame.contains(text) => (Network::Up, true),
                Network::BreaksTwice(text, frames) if frame.contains(text) => (Network::BreaksAfter(frames), true),
                Network::BreaksAfter(0) => (Network::Up, true),
                Network::BreaksAfter(frames) => (Network::BreaksAfter(frames - 1), false),
                _ => (now, false),
            };
            network.send_replace(next);
            if breaks {
                break;
            }
            let frames = match now {
                Network::Newer => as_if_newer(serde_json::from_str(&frame)?),
                _ => vec![frame],
            };
            for frame in frames {
                to_client.write_all(format!("Content-Length: {}\r\n\r\n{frame}", frame.len()).as_bytes()).await?;
                record.send_modify(|frames| frames.push(frame));
            }
        }
        Ok(())
    };
    tokio::select! {
        biased;
        _ = state.wait_for(|network| *network == Network::Down) => Ok(()),
        _ = tokio::io::copy(&mut from_client, &mut to_runtime) => Ok(()),
        ended = downstream => ended,
    }
}

async fn read_frame(input: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    let mut header = String::new();
    input.read_line(&mut header).await.ok()?;
    input.read_line(&mut header).await.ok()?;
    let mut body = vec![0; header.strip_prefix("Content-Length:")?.trim().parse().ok()?];
    input.read_exact(&mut body).await.ok()?;
    String::from_utf8(body).ok()
}

fn as_if_newer(mut message: Value) -> Vec<String> {
    for place in ["", "/result", "/result/tenuto", "/params", "/params/event", "/params/event/data"] {
        if let Some(Value::Object(fields)) = message.pointer_mut(place) {
            fields.insert("novelty".into(), json!([1]));
        }
    }
    let mut frames = vec![json!({ "jsonrpc": "2.0", "method": "tenuto.novelty", "params": {} })];
    if message["method"] == "session.event" {
        let mut unknown = message.clone();
        unknown["params"]["event"]["type"] = "tenuto.novelty".into();
        unknown["params"]["event"].as_object_mut().unwrap().remove("seq");
        frames.push(unknown);
    }
    frames.iter().chain([&message]).map(Value::to_string).collect()
}
