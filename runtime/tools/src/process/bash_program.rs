//! Which program is bash.
//!
//! On Windows a plain `bash` is usually the launcher of WSL, whose processes run in another system, beyond a stop's
//! reach. PowerShell cannot take its place, since the permission rules read a command as bash would.

use std::env;
use std::path::{Path, PathBuf};

const MISSING: &str = "No bash was found, so the command was not run. Install Git for Windows, which has one.";

/// The error is for the model.
pub fn bash_program() -> Result<String, &'static str> {
    if !cfg!(windows) {
        return Ok("bash".into());
    }
    let path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let usual = [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git")];
    let installations: Vec<PathBuf> =
        usual.iter().filter_map(|(variable, folder)| Some(Path::new(&env::var_os(variable)?).join(folder))).collect();
    bash_of_git(&path, &installations).map(|bash| bash.display().to_string()).ok_or(MISSING)
}

/// The Git on `path` comes first. Its `git.exe` lies one or two folders below the top of its installation.
fn bash_of_git(path: &[PathBuf], installations: &[PathBuf]) -> Option<PathBuf> {
    let with_git = path.iter().filter(|folder| folder.join("git.exe").is_file());
    let tops = with_git.flat_map(|folder| folder.ancestors().skip(1).take(2));
    // A relative folder would let the project choose the shell.
    let tops = tops.chain(installations.iter().map(PathBuf::as_path)).filter(|top| top.is_absolute());
    tops.map(|top| top.join("bin").join("bash.exe")).find(|bash| bash.is_file())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_bash_of_git_is_found_and_the_launcher_of_wsl_is_not() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        for file in
            ["System32/bash.exe", "own/cmd/git.exe", "own/mingw64/bin/git.exe", "own/bin/bash.exe", "Git/bin/bash.exe"]
        {
            fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            fs::write(at(file), "").unwrap();
        }
        for folder in ["own/cmd", "own/mingw64/bin"] {
            assert_eq!(bash_of_git(&[at("System32"), at(folder)], &[at("Git")]), Some(at("own/bin/bash.exe")));
        }
        assert_eq!(bash_of_git(&[at("System32")], &[at("absent"), at("Git")]), Some(at("Git/bin/bash.exe")));
        assert_eq!(bash_of_git(&[at("System32")], &[at("absent")]), None);
    }
}
