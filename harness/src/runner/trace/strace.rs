//! How strace is started, and what its log says about the paths that a client tried.

use std::collections::HashMap;

use crate::base::sandbox_paths::TRACE;

pub(super) const PROGRAM: &str = "/usr/bin/strace";

/// The words in front of the client's command.
pub(super) const WRAPPER: [&str; 14] = [
    PROGRAM,
    // The client stays the supervisor's own child, so a daemon that it leaves behind does not hold the launch up.
    "-D",
    "-f",
    "-qq",
    // Print the folder that a relative path starts from.
    "-y",
    "-s0",
    "--seccomp-bpf",
    "-esignal=none",
    "-etrace=%file,clone,?clone3,?fork,?vfork,fchdir",
    // With this filter, a call is printed on one line even when another thread's call comes in between.
    "-estatus=successful,failed",
    "-everbose=clone3,?openat2",
    "-o",
    TRACE,
    "--",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// Asked whether the path exists.
    Check,
    OpenFolder,
    /// Tried to open it for reading.
    OpenFile,
    MakeFolder,
    /// Created, changed, renamed or removed a file.
    Write,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Lookup {
    pub action: Action,
    /// Absolute, with no `.` or `..`.
    pub path: String,
}

struct Call<'a> {
    thread: u32,
    name: &'a str,
    arguments: &'a str,
    /// `None` if the call failed.
    result: Option<u32>,
}

#[derive(Clone)]
struct Thread {
    cwd: String,
    /// It runs git, a shell or another program with config of its own, or was started by such a program.
    is_other_program: bool,
}

fn calls(log: &str) -> Vec<Call<'_>> {
    fn call(line: &str) -> Option<Call<'_>> {
        let (thread, rest) = line.split_once(' ')?;
        let (name, rest) = rest.trim_start().split_once('(')?;
        let (arguments, result) = rest.rsplit_once(" = ")?;
        let result = result.split(['<', ' ']).next()?.parse().ok();
        Some(Call { thread: thread.parse().ok()?, name, arguments, result })
    }
    log.lines().filter_map(call).collect()
}

/// The paths among a call's arguments. Each is a string, an open file, or a string that starts from an open folder.
fn paths(call: &Call, cwd: &str) -> Vec<String> {
    pattern! {
        PATH = r#"<(/[^>]*)>(?:, "((?:[^"\\]|\\.)*)")?|"((?:[^"\\]|\\.)+)""#;
    }
    let path = |found: regex::Captures| {
        // `Path` would join the names with the separator of the system that reads the log.
        let mut names = Vec::new();
        for part in std::iter::once(cwd).chain(found.iter().skip(1).flatten().map(|part| part.as_str())) {
            if part.starts_with('/') {
                names.clear();
            }
            for name in part.split('/') {
                match name {
                    "" | "." => {}
                    ".." => drop(names.pop()),
                    name => names.push(name),
                }
            }
        }
        format!("/{}", names.join("/"))
    };
    PATH.captures_iter(call.arguments).map(path).collect()
}

fn action(Call { name, arguments, result, .. }: &Call) -> Option<Action> {
    let has = |flags: &[&str]| flags.iter().any(|flag| arguments.contains(flag));
    let is = |names: &[&str]| names.iter().any(|start| name.starts_with(start));
    Some(match () {
        // Such a call is about a file that is already open, or removes a folder.
        () if has(&[r#">, "", "#, "AT_REMOVEDIR"]) => return None,
        () if is(&["open"]) && has(&["O_CREAT", "O_WRONLY"]) => Action::Write,
        () if is(&["open"]) && has(&["O_DIRECTORY"]) => Action::OpenFolder,
        () if is(&["open"]) && !has(&["O_PATH"]) => Action::OpenFile,
        () if is(&["mkdir"]) => result.map(|_| Action::MakeFolder)?,
        () if is(&["creat", "rename", "unlink", "link", "symlink"]) => result.map(|_| Action::Write)?,
        () if is(&["open", "stat", "lstat", "newfstat", "access", "faccess", "readlink", "inotify"]) => Action::Check,
        () => return None,
    })
}

/// What the client did with paths, in order, when it was started in `cwd`. `None` if the log has no program in it.
pub(super) fn lookups(log: &str, cwd: &str) -> Option<Vec<Lookup>> {
    let calls = calls(log);
    let first = calls.first().filter(|call| call.name == "execve")?;
    let client = paths(first, cwd).into_iter().next()?;
    let is_client = |program: &str| program == client || program.starts_with("/opt/") || program == "/proc/self/exe";
    // A child's first calls can be printed before the call that made the child.
    let births = calls.iter().rev().filter(|call| call.name.starts_with("clone") || call.name.ends_with("fork"));
    let parents: HashMap<u32, u32> = births.filter_map(|call| Some((call.result?, call.thread))).collect();
    let mut threads = HashMap::from([(first.thread, Thread { cwd: cwd.to_owned(), is_other_program: false })]);
    let mut lookups = Vec::new();
    for call in &calls {
        // Inside a client's own sandbox, a parent knows its child by another number than the log does.
        let mut forebears =
            std::iter::successors(Some(&call.thread), |thread| parents.get(thread)).take(parents.len() + 1);
        let known = forebears.find_map(|thread| threads.get(thread)).cloned();
        let mut thread = known.unwrap_or(Thread { cwd: cwd.to_owned(), is_other_program: true });
        let paths = paths(call, &thread.cwd);
        match (call.name, paths.first(), action(call)) {
            ("chdir" | "fchdir", Some(folder), _) if call.result.is_some() => thread.cwd = folder.clone(),
            ("execve", Some(program), _) if call.result.is_some() && call.thread != first.thread => {
                thread.is_other_program |= !is_client(program);
            }
            (name, _, Some(action)) if !thread.is_other_program => {
                // The first argument of `symlink` is the link's text.
                let paths = paths.into_iter().skip(name.starts_with("symlink").into());
                lookups.extend(paths.map(|path| Lookup { action, path }));
            }
            _ => {}
        }
        threads.insert(call.thread, thread);
    }
    Some(lookups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_are_resolved_and_other_programs_are_left_out() {
        let log = r#"4     execve("/opt/client/x", 0x1, 0x2) = 0
4     access("a", F_OK)     = -1 ENOENT (No such file or directory)
5     execve("/usr/bin/git", 0x1, 0x2) = 0
4     vfork()               = 5
5     clone(child_stack=NULL, flags=SIGCHLD) = 6
6     access("of-git", F_OK) = 0
4     chdir("pkg")          = 0
4     clone3({flags=CLONE_VM|CLONE_THREAD} => {parent_tid=[7]}, 88) = 7
7     stat("../b, c", 0x1)  = 0
7     openat(AT_FDCWD</r/pkg>, "./d", O_RDONLY|O_DIRECTORY) = 3</r/pkg/d>
7     newfstatat(3</r/pkg/d>, "", 0x1, AT_EMPTY_PATH) = 0
7     openat(3</r/pkg/d>, "/e", O_RDONLY) = -1 ENOENT (No such file or directory)
7     renameat(3</r/pkg/d>, "f", AT_FDCWD</r/pkg>, "g") = 0
7     mkdir("/h", 0777)     = -1 EEXIST (File exists)
9     access("of-an-unknown-process", F_OK) = 0
7     access("cut off"#;
        let found = lookups(log, "/r").unwrap();
        assert_eq!(
            Vec::from_iter(found.iter().map(|lookup| format!("{:?} {}", lookup.action, lookup.path))),
            ["Check /r/a", "Check /r/b, c", "OpenFolder /r/pkg/d", "OpenFile /e", "Write /r/pkg/d/f", "Write /r/pkg/g"]
        );
        assert_eq!(lookups("", "/r"), None);
    }
}
