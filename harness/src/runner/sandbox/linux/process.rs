//! The client's processes, seen from inside the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::Job;
use super::bubblewrap::SYSTEM_PATH;
use crate::base::sandbox_paths;
use crate::judge::evidence::Exit;
use crate::runner::sandbox::ATTACH;

/// When a client prints without end, this much is kept of the start and this much of the end.
const KEPT_BYTES: usize = 512 << 10;
/// The longest wait for a daemon that never becomes idle.
const SETTLE_LIMIT: Duration = Duration::from_secs(3);

/// The command that starts the client with `args`, headless or attached to the terminal on its standard input.
/// This is the only place where a client's environment is built, and it starts from nothing.
pub(super) fn client(job: &Job, args: &[String], in_terminal: bool) -> Command {
    let path =
        job.layout.path.iter().chain(&job.path).map(String::as_str).chain([SYSTEM_PATH]).collect::<Vec<_>>().join(":");
    let cwd = job.layout.cwd.absolute();
    let attach: &[&str] = if in_terminal { &[sandbox_paths::BINARY, ATTACH] } else { &[] };
    let words: Vec<&str> = attach.iter().copied().chain(job.command.iter().map(String::as_str)).collect();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).args(args).current_dir(&cwd).env_clear();
    // What any login shell sets.
    command.envs([("HOME", sandbox_paths::HOME), ("USER", "user"), ("LOGNAME", "user"), ("SHELL", "/bin/bash")]);
    command.envs([("LANG", "C.UTF-8"), ("PATH", &path), ("PWD", &cwd)]);
    command.envs(in_terminal.then_some(("TERM", "xterm-256color")));
    command.envs(&job.layout.env).envs(job.env.iter().cloned());
    command
}

pub(super) fn exit(status: ExitStatus) -> Exit {
    status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or_default()), Exit::Code)
}

/// The text from `stream`, without the middle if it is very long.
pub(super) async fn collect(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut stream) = stream {
        while stream.read_buf(&mut bytes).await.is_ok_and(|count| count > 0) {
            if bytes.len() > 4 * KEPT_BYTES {
                bytes.drain(KEPT_BYTES..bytes.len() - KEPT_BYTES);
            }
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The ids of the client's processes, each with its folder in `/proc`.
fn client_processes() -> impl Iterator<Item = (u32, PathBuf)> {
    let numbered = |folder: PathBuf| Some((folder.file_name()?.to_str()?.parse().ok()?, folder));
    entries("/proc".as_ref()).filter_map(numbered).filter(|(pid, _)| *pid > std::process::id())
}

/// The state and the parent of a process or thread.
fn status(folder: &Path) -> Option<(char, u32)> {
    let stat = std::fs::read_to_string(folder.join("stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.chars().next()?, fields.next()?.parse().ok()?))
}

/// Whether any thread of the client's processes is running, or waiting for a processor or the disk.
pub(super) fn others_are_busy() -> bool {
    let mut threads = client_processes().flat_map(|(_, folder)| entries(&folder.join("task")));
    threads.any(|thread| matches!(status(&thread), Some(('R' | 'D', _))))
}

/// Whether the client has a program of the system running that has yet to start a probe, such as a
/// server's slow wrapper script. The client's own programs and the probes are all under `/opt`.
pub(super) fn something_is_starting(client: u32) -> bool {
    let describe =
        |(pid, folder): (u32, PathBuf)| Some((pid, (status(&folder)?.1, folder.join("exe").read_link().ok()?)));
    let all: BTreeMap<u32, (u32, PathBuf)> = client_processes().filter_map(describe).collect();
    let ancestry = |pid: u32| std::iter::successors(Some(pid), |pid| Some(all.get(pid)?.0)).take(all.len() + 1);
    let probes = all.iter().filter(|(_, (_, program))| program == Path::new(sandbox_paths::BINARY));
    let serving: BTreeSet<u32> = probes.flat_map(|(pid, _)| ancestry(*pid)).collect();
    all.iter().any(|(pid, (_, program))| *pid != client && !program.starts_with("/opt") && !serving.contains(pid))
}

/// Waits until every process is idle, so that a probe that has only just started can write its record.
pub(super) async fn settle() {
    let rest = async {
        // Work can pass from one process to another during a check, so check twice.
        while others_are_busy() || others_are_busy() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let _ = tokio::time::timeout(SETTLE_LIMIT, rest).await;
}

/// Waits until the processes that came after this one have had nothing to do for `quiet`. Time in
/// which one waits for a core does not count, so a loaded machine makes the wait longer, not wrong.
pub async fn rest(quiet: Duration) {
    const STEP: Duration = Duration::from_millis(20);
    let mut rested = Duration::ZERO;
    while rested < quiet {
        tokio::time::sleep(STEP).await;
        // Halving lets a client with a periodic timer count as idle, while steady work keeps the count near zero.
        rested = if others_are_busy() { rested / 2 } else { rested + STEP };
    }
}

/// Ends every other process in the sandbox.
pub(super) fn end_all() {
    use rustix::process::{Pid, Signal, kill_process_group};
    // For kill(2), group 1 means every process. The call fails if none is left.
    let _ = kill_process_group(Pid::INIT, Signal::KILL);
}
