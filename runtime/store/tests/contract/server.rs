//! A throwaway PostgreSQL server, which listens only on a socket in its own folder.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const NOBODY: u32 = 65_534;

pub struct Server {
    folder: TempDir,
    /// The server refuses to run as root.
    user: Option<u32>,
}

impl Server {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = if folder.path().metadata().unwrap().uid() == 0 { Some(NOBODY) } else { None };
        chown(folder.path(), user, None).unwrap();
        let server = Self { folder, user };
        server.run("initdb", &["-D", "data", "-U", "tenuto", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
        let settings = format!("-k {} --listen_addresses= --fsync=off", server.folder.path().display());
        server.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-o", &settings]);
        server
    }

    pub fn url(&self) -> String {
        format!("postgres://tenuto@{}/postgres", self.folder.path().display().to_string().replace('/', "%2F"))
    }

    fn run(&self, name: &str, arguments: &[&str]) {
        let mut command = Command::new(program(name));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        let status = command.args(arguments).current_dir(self.folder.path()).stdout(Stdio::null()).status();
        assert!(status.expect("PostgreSQL's server is needed: run `make postgres-server`").success(), "{name} failed");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }
}

/// Debian keeps the server's programs off the PATH.
fn program(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let of_debian = versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists());
    of_debian.max().unwrap_or_else(|| name.into())
}
