//! A subreaper inherits every orphan below it, so no descendant can leave its tree.

use std::collections::HashMap;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{self, Pid, PidfdFlags, Signal};

/// Only a backstop: the parent's death is signalled.
pub const ORPHAN_CHECK: Duration = Duration::from_secs(60);

pub fn adopt() -> io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))?;
    // This also comes when only the spawning thread ends, so it is a signal that merely prompts a check.
    Ok(process::set_parent_process_death_signal(Some(Signal::CHILD))?)
}

/// Whether descendants may be left although no child is.
pub fn have_strays(_command: Pid) -> bool {
    false
}

pub fn signal(_command: Pid, signal: Signal) {
    let mut children: HashMap<Pid, Vec<Entry>> = HashMap::new();
    for file in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some(entry) = file.file_name().to_str().and_then(pid).and_then(Entry::read) {
            children.entry(entry.parent).or_default().push(entry);
        }
    }
    let supervisor = process::getpid();
    let mut pending = children.remove(&supervisor).unwrap_or_default();
    while let Some(entry) = pending.pop() {
        pending.extend(children.remove(&entry.pid).into_iter().flatten().filter(|child| child.start >= entry.start));
        if entry.parent == supervisor {
            // The id of a child stays its own until this thread reaps it.
            let _ = process::kill_process(entry.pid, signal);
        } else if let Ok(handle) = process::pidfd_open(entry.pid, PidfdFlags::empty())
            && Entry::read(entry.pid).is_some_and(|now| now.start == entry.start)
        {
            let _ = process::pidfd_send_signal(handle, signal);
        }
    }
}

struct Entry {
    pid: Pid,
    parent: Pid,
    /// Tells a process from a later one with the same id.
    start: u64,
}

impl Entry {
    fn read(id: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_nonzero())).ok()?;
        // The name before the last parenthesis may hold any bytes.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
        Some(Self { pid: id, parent: pid(fields.nth(1)?)?, start: fields.nth(17)?.parse().ok()? })
    }
}

fn pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&id| id > 0)?)
}
