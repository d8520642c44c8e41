//! Clients and a model that cost so little that the runtime is what gets measured.
//!
//! It prints its model's URL. Then it reads one [`Step`] a line from stdin, and prints a [`Report`] for each.

mod client;
mod model;
mod steps;

use std::error::Error;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use crate::steps::{Load, Report, Step};

type Fallible<T> = Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Fallible<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/v1", listener.local_addr()?);
    tokio::spawn(model::serve(listener));
    let (mut lines, mut load) = (BufReader::new(tokio::io::stdin()).lines(), Load::default());
    while let Some(line) = lines.next_line().await? {
        let report: Report = load.take(serde_json::from_str::<Step>(&line)?).await?;
        println!("{}", serde_json::to_string(&report)?);
    }
    Ok(())
}
