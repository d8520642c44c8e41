//! Asking the person whether the MCP servers that a workspace names may start.
//!
//! This only records the answer. The runtime checks it against the very text from which it would start the servers,
//! so a file that changes after the question starts nothing.

use std::path::Path;

use tenuto_acp::UntrustedServers;
use tenuto_protocol::{Error, ErrorCode, McpServerConfig, Result};
use tenuto_tools::workspace::{ServerFile, Trust, TrustStore, read_server_file};

use crate::home;
use crate::terminal::tty::Tty;
use crate::terminal::{Style, escape, notes};

/// Where an answer may come from, besides the store.
#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    /// `--trust` was given.
    Given,
    AskAtTerminal,
    NeverAsk,
}

/// Gets and remembers an answer for the servers of `directory`. The runtime itself says if it skips them.
pub async fn settle(directory: &Path, consent: Consent) -> Result<()> {
    let Some(file) = read_server_file(directory) else { return Ok(()) };
    let state_folder = home::state_folder()?;
    let store = TrustStore::in_state_folder(&state_folder);
    let earlier = store.answer(&file);
    let answer = match (earlier, consent) {
        (Some(Trust::Granted), _) => return Ok(()),
        (_, Consent::Given) => Some(Trust::Granted),
        (None, Consent::AskAtTerminal) => ask(&file).await,
        (Some(Trust::Declined), _) | (None, Consent::NeverAsk) => None,
    };
    answer.map_or(Ok(()), |answer| remember(&state_folder, &file, answer))
}

/// The question about the servers of `directory`, unless it has none or the question has been answered.
pub fn question_for_editor(directory: &Path) -> Option<UntrustedServers> {
    let file = read_server_file(directory)?;
    let state_folder = home::state_folder().ok()?;
    if TrustStore::in_state_folder(&state_folder).answer(&file).is_some() {
        return None;
    }
    let lines: Vec<String> = file.servers.iter().flat_map(|(name, server)| describe(name, server)).collect();
    let path = file.path.clone();
    let trust = Box::new(move || remember(&state_folder, &file, Trust::Granted));
    Some(UntrustedServers { path, description: lines.join("\n"), trust })
}

fn remember(state_folder: &Path, file: &ServerFile, answer: Trust) -> Result<()> {
    TrustStore::in_state_folder(state_folder).remember(file, answer).map_err(|cause| {
        let folder = state_folder.display();
        let message = format!("Cannot keep the answer in {folder}: {cause}. Check that folder, or set TENUTO_HOME.");
        Error::new(ErrorCode::InvalidConfig, message)
    })
}

/// Gives `None` if there is no terminal, or if the person leaves the question with Ctrl-D.
async fn ask(file: &ServerFile) -> Option<Trust> {
    let mut tty = Tty::open()?;
    notes::make_room();
    let path = escape::name(&file.path.to_string_lossy());
    tty.write(Style::Yellow, &format!("{path} names these MCP servers:\n"));
    let lines: Vec<String> = file.servers.iter().flat_map(|(name, server)| describe(name, server)).collect();
    tty.write(Style::Plain, &(lines.join("\n") + "\n"));
    tty.write(Style::Plain, "A command runs with your rights, and so does any code of this folder that it loads.\n");
    // The count shows if a long entry has pushed others off the screen.
    let question = match file.servers.len() {
        1 => "Trust this server? [y/n] ".to_owned(),
        count => format!("Trust these {count} servers? [y/n] "),
    };
    loop {
        tty.discard_typing();
        tty.write(Style::Bold, &question);
        notes::set_mid_line(true);
        let line = tty.read_line().await?;
        notes::set_mid_line(false);
        match line.to_lowercase().as_str() {
            "y" | "yes" => return Some(Trust::Granted),
            "n" | "no" => return Some(Trust::Declined),
            _ => {}
        }
    }
}

/// Every field that decides what runs or what is dialled. Values of `env` do too, as `LD_PRELOAD` shows.
fn describe(name: &str, server: &McpServerConfig) -> Vec<String> {
    let mut lines = vec![format!("  {}", word(name))];
    if let Some(command) = &server.command {
        let words: Vec<String> = [command].into_iter().chain(server.args.iter().flatten()).map(|it| word(it)).collect();
        lines.push(format!("    runs    {}", words.join(" ")));
    }
    if let Some(directory) = &server.cwd {
        lines.push(format!("    in      {}", word(directory)));
    }
    for (variable, value) in server.env.iter().flatten() {
        lines.push(format!("    with    {}={}", word(variable), word(value.expose())));
    }
    if let Some(url) = &server.url {
        lines.push(format!("    dials   {}", word(url)));
    }
    for (header, value) in server.headers.iter().flatten() {
        lines.push(format!("    header  {}: {}", word(header), word(value.expose())));
    }
    lines
}

/// The text as one word on one line, whose start, end and every character can be seen.
fn word(text: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.,:@/=+".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    escape::json(&serde_json::Value::from(text).to_string())
}
