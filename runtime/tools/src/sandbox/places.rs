//! The places that every sandbox guards: those that hold credentials, and those from which other programs run commands.

use std::path::{Path, PathBuf};

use crate::paths;
use crate::workspace::AGENT_FOLDERS;

/// Relative to the home directory.
pub const CREDENTIALS: [&str; 34] = [
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/op",
    ".config/rclone",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
];

/// Variables that move one of those places.
const CREDENTIAL_VARIABLES: [&str; 7] = [
    "AWS_SHARED_CREDENTIALS_FILE",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "NETRC",
    "PGPASSFILE",
];

/// Agents and editors start what these name when they open a project. They are relative to the project.
const RUN_FROM_A_PROJECT: [&str; 7] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".cursor/mcp.json",
    ".github/mcp.json",
    ".mcp.json",
    ".vscode/mcp.json",
    ".vscode/tasks.json",
];

/// A login, a shell or Git runs what these name. They are relative to the home directory.
const RUN_FROM_HOME: [&str; 14] = [
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".config/autostart",
    ".config/fish/config.fish",
    ".config/git/config",
    ".config/systemd/user",
    ".gitconfig",
    ".profile",
    ".ssh",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// The real paths of the credentials that this user has.
pub fn credentials() -> Vec<PathBuf> {
    let mut places = in_home(&CREDENTIALS);
    if let Some(config) = std::env::var_os("XDG_CONFIG_HOME") {
        let moved = CREDENTIALS.iter().filter_map(|place| place.strip_prefix(".config/"));
        places.extend(moved.map(|place| Path::new(&config).join(place)));
    }
    for list in CREDENTIAL_VARIABLES.iter().filter_map(std::env::var_os) {
        places.extend(std::env::split_paths(&list).filter(|path| path.is_absolute()));
    }
    // A tool for dotfiles links each file of such a directory to somewhere else.
    let entries = places.iter().filter_map(|place| std::fs::read_dir(place).ok()).flatten().flatten();
    let links: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| path.is_symlink() && path.is_file()).collect();
    places.extend(links);
    // A variable may name `/dev/null` to switch a program's credentials off.
    let exists = |place: &PathBuf| place.is_file() || place.is_dir();
    places.iter().filter_map(|place| paths::resolve(place).ok()).filter(exists).collect()
}

/// They need not exist.
pub fn run_later(project: &Path) -> Vec<PathBuf> {
    let mut places = in_home(&RUN_FROM_HOME);
    places.extend(RUN_FROM_A_PROJECT.iter().chain(&AGENT_FOLDERS).map(|place| project.join(place)));
    places
}

fn in_home(places: &[&str]) -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir().and_then(|home| paths::resolve(&home).ok()) else { return Vec::new() };
    places.iter().map(|place| home.join(place)).collect()
}
