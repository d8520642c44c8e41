//! `tenuto doctor`: what the current directory offers an agent, and whether what a run needs works.

mod checks;
mod report;

use std::path::{Path, PathBuf};

use tenuto_protocol::Result;
use tenuto_server::{Config, Sources};
use tenuto_tools::workspace;

use self::report::Report;
use crate::agent::Exit;
use crate::agent::trust::{self, Consent};
use crate::flags::DoctorFlags;
use crate::terminal::{json_line, notes, print};
use crate::{home, mcp};

/// What other runtimes read in a repository and Tenuto does not, each with what takes its place.
const UNREAD_IN_WORKSPACE: [(&str, &str); 7] = [
    (".claude/settings.json", "Give its permissions as rules, and its hooks through an SDK."),
    (".claude/settings.local.json", "Give its permissions as rules, and its hooks through an SDK."),
    (".claude/commands", "Make a skill of each command."),
    (".cursor/commands", "Make a skill of each command."),
    (".cursor/hooks.json", "Give hooks through an SDK."),
    (".github/hooks", "Give hooks through an SDK."),
    (".github/prompts", "Make a skill of each prompt."),
];

/// What they read in the home directory.
const UNREAD_AT_HOME: [&str; 8] = [
    ".claude/CLAUDE.md",
    ".claude/agents",
    ".claude/skills",
    ".copilot/agents",
    ".copilot/copilot-instructions.md",
    ".copilot/mcp-config.json",
    ".copilot/skills",
    ".cursor/mcp.json",
];

pub async fn run(flags: DoctorFlags, sources: &Sources) -> Result<Exit> {
    let state_folder = home::state_folder()?;
    let config = Config::load(sources, &state_folder, None)?;
    trust::settle(Path::new("."), if flags.trust { Consent::Given } else { Consent::AskAtTerminal }).await?;
    let mut found = mcp::read_workspace(&config, &state_folder);
    let checking = async {
        tokio::join!(
            checks::model(sources, flags.model, found.names_models()),
            checks::sandbox(&state_folder),
            checks::servers(mcp::all_servers(&found), &config, &state_folder),
        )
    };
    let ((model, menu), sandbox, (servers, of_servers)) =
        notes::waiting_for("the model and the MCP servers", checking).await;
    if let Some(menu) = menu {
        found.choose_models(&menu);
    }
    found.warn_of_missing_tools(|_| false);
    found.warnings.extend(of_servers);
    found.warnings.extend(unread());

    let report = Report::new(&config, &state_folder, found, model, sandbox, servers);
    print(if flags.json { json_line(&report) } else { report.text() })?;
    Ok(if report.has_failure() { Exit::Failure } else { Exit::Success })
}

fn unread() -> Vec<String> {
    let directories = workspace::from_root(Path::new("."));
    let mut places: Vec<(PathBuf, &str)> = Vec::new();
    for directory in &directories {
        places.extend(UNREAD_IN_WORKSPACE.map(|(place, cure)| (directory.join(place), cure)));
    }
    if let Some(home) = std::env::home_dir().filter(|home| !directories.contains(home)) {
        places.extend(UNREAD_AT_HOME.map(|place| (home.join(place), "Copy what you need of it into the repository.")));
    }
    places.retain(|(path, _)| path.exists());
    places.iter().map(|(path, cure)| format!("Tenuto does not read {}. {cure}", path.display())).collect()
}
