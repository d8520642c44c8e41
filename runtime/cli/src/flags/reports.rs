//! The flags of `stalls` and `usage`.

use clap::{Args, ValueEnum};
use tenuto_protocol::Timestamp;

#[derive(Args)]
pub struct StallsFlags {
    /// It may be left out
    pub action: Option<StallsAction>,
    /// Only sessions with this label. Repeatable
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    pub labels: Vec<(String, String)>,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StallsAction {
    List,
}

#[derive(Args)]
pub struct UsageFlags {
    /// Only this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only sessions with this label. Repeatable
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    pub labels: Vec<(String, String)>,
    /// From the start of this day in UTC, or from this instant
    #[arg(long, value_name = "DATE")]
    pub since: Option<Timestamp>,
    /// Up to the start of this day in UTC, or up to this instant
    #[arg(long, value_name = "DATE")]
    pub until: Option<Timestamp>,
    /// model, day, label, or label:NAME for the values of one label
    #[arg(long, value_name = "KEY", default_value = "model")]
    pub group_by: String,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give one like customer=acme")?;
    Ok((name.into(), value.into()))
}
