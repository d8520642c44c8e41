//! Asking the person whether the MCP servers that a workspace names may start.
//!
//! This only records the answer. The runtime checks it against the very text from which it would start the servers,
//! so a file that changes after the question starts nothing.

use std::path::Path;

use tenuto_acp::UntrustedServers;
use tenuto_protocol::{Error, ErrorCode, McpServerConfig, Result};
use tenuto_tools::workspace::{ServerFile, Trust, TrustStore, read_server_files};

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
    let mut files = read_server_files(directory);
    if files.is_empty() {
        return Ok(());
    }
    let state_folder = home::state_folder()?;
    let store = TrustStore::in_state_folder(&state_folder);
    files.retain(|file| match store.answer(file) {
        Some(Trust::Granted) => false,
        Some(Trust::Declined) => consent == Consent::Given,
        None => true,
    });
    let answer = match consent {
        Consent::Given => Some(Trust::Granted),
        Consent::AskAtTerminal if !files.is_empty() => ask(&files).await,
        Consent::AskAtTerminal | Consent::NeverAsk => None,
    };
    answer.map_or(Ok(()), |answer| remember(&state_folder, &files, answer))
}

/// The question about the servers of `directory`, unless it has none or the question has been answered.
pub fn question_for_editor(directory: &Path) -> Option<UntrustedServers> {
    let mut files = read_server_files(directory);
    let state_folder = home::state_folder().ok()?;
    let store = TrustStore::in_state_folder(&state_folder);
    files.retain(|file| store.answer(file).is_none());
    if files.is_empty() {
        return None;
    }
    let servers = files.iter().flat_map(|file| &file.servers);
    let lines: Vec<String> = servers.flat_map(|(name, server)| describe(name, server)).collect();
    let paths = files.iter().map(|file| file.path.clone()).collect();
    let trust = Box::new(move || remember(&state_folder, &files, Trust::Granted));
    Some(UntrustedServers { paths, description: lines.join("\n"), trust })
}

fn remember(state_folder: &Path, files: &[ServerFile], answer: Trust) -> Result<()> {
    let store = TrustStore::in_state_folder(state_folder);
    files.iter().try_for_each(|file| store.remember(file, answer)).map_err(|cause| {
        let folder = state_folder.display();
        let message = format!("Cannot keep the answer in {folder}: {cause}. Check that folder, or set TENUTO_HOME.");
        Error::new(ErrorCode::InvalidConfig, message)
    })
}

/// Gives `None` if there is no terminal, or if the person leaves the question with Ctrl-D.
async fn ask(files: &[ServerFile]) -> Option<Trust> {
    let mut tty = Tty::open()?;
    notes::make_room();
    for file in files {
        let path = escape::name(&file.path.to_string_lossy());
        tty.write(Style::Yellow, &format!("{path} names these MCP servers:\n"));
        let lines: Vec<String> = file.servers.iter().flat_map(|(name, server)| describe(name, server)).collect();
        tty.write(Style::Plain, &(lines.join("\n") + "\n"));
    }
    tty.write(Style::Plain, "A command runs with your rights, and so does any code of this folder that it loads.\n");
    // The count shows if a long entry has pushed others off the screen.
    let question = match files.iter().map(|file| file.servers.len()).sum::<usize>() {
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
    if let Some(file) = ServerFile::env_file(server) {
        lines.push(format!("    with    the variables in {}", word(file)));
    }
    if let Some(secret) = &server.oauth_client_secret {
        lines.push(format!("    secret  {}", word(secret.expose())));
    }
    if let Some(client) = &server.oauth_client_id {
        lines.push(format!("    client  {}", word(client)));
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
