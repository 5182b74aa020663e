//! The outside of the sandbox: starts bubblewrap, gives the supervisor its job, and waits for the evidence.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::AsyncWriteExt;

use super::{Job, advice, packages};
use crate::base::{sandbox_paths, text};
use crate::judge::evidence::{Evidence, Exit};
use crate::layout::Layout;
use crate::runner::sandbox::{Program, SUPERVISOR, TIME_LIMIT};

/// The writable folders. They live in memory, so no launch leaves anything on disk.
const WRITABLE: [&str; 8] = ["/home", sandbox_paths::PARENT, "/etc", "/srv", "/tmp", "/var", "/run", "/dev/shm"];
const FOLDER_BYTES: u64 = 1 << 30;
/// The system's programs and libraries.
const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// The folders of those programs that are on a client's `PATH`.
pub(super) const SYSTEM_PATH: &str = "/usr/bin:/bin";
/// The parts of the real `/etc` that those programs need. They appear under [`HOST_ETC`].
pub(super) const FROM_ETC: [&str; 2] = ["alternatives", "ld.so.cache"];
pub(super) const HOST_ETC: &str = "/opt/etc";
/// How much longer than a launch's time limit we wait for the supervisor.
const GRACE: Duration = Duration::from_secs(15);

pub struct LocalSandbox {
    bubblewrap: PathBuf,
    version: String,
    /// Bubblewrap cannot limit a folder's size before 0.7, or when it is installed setuid.
    limits_size: bool,
    binary: PathBuf,
}

/// The system packages that are missing. Clients ask git for the repository's root, and in the sandbox
/// they only find the system's git.
fn missing() -> Vec<&'static str> {
    let needed = [
        ("bubblewrap", which::which("bwrap").is_ok()),
        ("git", which::which_in("git", Some(SYSTEM_PATH), "/").is_ok()),
    ];
    needed.into_iter().filter(|(_, found)| !found).map(|(package, _)| package).collect()
}

impl LocalSandbox {
    /// Like [`Self::find`], but first installs the system packages that are missing.
    pub fn set_up() -> Result<Self> {
        let missing = missing();
        if !missing.is_empty() {
            packages::install_packages(&missing)?;
        }
        Self::find()
    }

    /// The sandbox, after a trial launch has worked. An error says how to make it work.
    pub fn find() -> Result<Self> {
        // Bubblewrap passes on every open file that it inherits, and a client could read and write through
        // those that our caller left open. The files that we open ourselves already close at `exec`.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let missing = missing();
        ensure!(missing.is_empty(), packages::advice(&missing)?);
        let bubblewrap = which::which("bwrap")?;
        let ask = |flag| {
            let output = std::process::Command::new(&bubblewrap).arg(flag).output();
            anyhow::Ok(text::one_line(&String::from_utf8_lossy(&output.context("cannot run bubblewrap")?.stdout)))
        };
        let (version, limits_size) = (ask("--version")?, ask("--help")?.contains("--size"));
        let mut sandbox = Self { bubblewrap, version, limits_size, binary: std::env::current_exe()? };
        let trial = Program { command: vec!["/bin/true".into()], ..Program::default() };
        loop {
            match sandbox.launch(&trial, &Layout::bare(vec![]), TIME_LIMIT).exit {
                Exit::Code(0) => return Ok(sandbox),
                Exit::Broken(cause) if sandbox.limits_size && cause.contains("--size") => sandbox.limits_size = false,
                Exit::Broken(cause) => bail!(advice::for_failed_start(&cause)),
                exit => bail!("the sandbox cannot run a program: {exit:?}"),
            }
        }
    }

    /// Fails if a client cannot start a sandbox of its own inside ours, as Codex does for every command.
    pub fn check_nesting(&self) -> Result<()> {
        let words = ["/opt/bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "/bin/true"];
        let mounts = vec![(self.bubblewrap.clone(), words[0].into())];
        let nested = Program { mounts, command: words.map(String::from).into(), ..Program::default() };
        let evidence = self.launch(&nested, &Layout::bare(vec![]), TIME_LIMIT);
        ensure!(evidence.exit == Exit::Code(0), advice::for_failed_nesting(&text::last_lines(&evidence.stderr, 3)));
        Ok(())
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    fn arguments(&self, program: &Program) -> Vec<OsString> {
        let mut args: Vec<OsString> = Vec::new();
        let mut add =
            |words: &[&dyn AsRef<std::ffi::OsStr>]| args.extend(words.iter().map(|word| word.as_ref().to_owned()));
        let id = if program.root { "0" } else { "1000" };
        add(&[&"--unshare-all", &"--unshare-user", &"--uid", &id, &"--gid", &id, &"--cap-drop", &"ALL"]);
        add(&[&"--hostname", &"sandbox", &"--die-with-parent", &"--new-session"]);
        for folder in SYSTEM {
            match std::fs::read_link(folder) {
                Ok(target) => add(&[&"--symlink", &target, &folder]),
                Err(_) => add(&[&"--ro-bind-try", &folder, &folder]),
            }
        }
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        if let Some(home) = home.filter(|home| home.starts_with("/usr") && home.iter().count() > 3) {
            add(&[&"--tmpfs", &home, &"--remount-ro", &home]);
        }
        // With the machine's bubblewrap hidden, a client uses the one that it ships, and so behaves alike everywhere.
        if let Some(own) = self.bubblewrap.canonicalize().ok().filter(|path| path.starts_with("/usr")) {
            add(&[&"--ro-bind", &"/dev/null", &own]);
        }
        for name in FROM_ETC {
            add(&[&"--ro-bind-try", &format!("/etc/{name}"), &format!("{HOST_ETC}/{name}")]);
        }
        add(&[&"--proc", &"/proc", &"--dev", &"/dev", &"--ro-bind", &self.binary, &sandbox_paths::BINARY]);
        for (outside, inside) in &program.mounts {
            add(&[&"--ro-bind", outside, inside]);
        }
        if let Some(cache) = &program.cache_to_fill {
            add(&[&"--bind", cache, &sandbox_paths::CACHE]);
        }
        for folder in WRITABLE {
            if self.limits_size {
                add(&[&"--size", &FOLDER_BYTES.to_string()]);
            }
            add(&[&"--tmpfs", &folder]);
        }
        add(&[&"--remount-ro", &"/dev", &"--remount-ro", &"/", &"--chdir", &"/", &sandbox_paths::BINARY, &SUPERVISOR]);
        args
    }

    /// Lays out `layout` in a new sandbox and runs `program` there. Nothing outlives the call.
    pub fn launch(&self, program: &Program, layout: &Layout, time_limit: Duration) -> Evidence {
        let Program { command, path, env, .. } = program.clone();
        let job = Job { command, path, env, layout: layout.clone(), time_limit };
        let until_interrupted = async {
            tokio::select! {
                evidence = self.run(program, &job) => evidence,
                () = crate::base::interrupt::requested() => anyhow::bail!("the run was interrupted"),
            }
        };
        let run = || super::runtime()?.block_on(until_interrupted);
        run().unwrap_or_else(|error| Evidence { exit: Exit::Broken(format!("{error:#}")), ..Evidence::default() })
    }

    async fn run(&self, program: &Program, job: &Job) -> Result<Evidence> {
        let mut child = tokio::process::Command::new(&self.bubblewrap)
            .args(self.arguments(program))
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .context("cannot start bubblewrap")?;
        // The pipe stays open during the launch. When it closes, the supervisor knows that we have gone.
        let mut input = child.stdin.take().context("bubblewrap has no input")?;
        let line = serde_json::to_string(job)? + "\n";
        // If the write fails, bubblewrap has ended, and its error output says why.
        let exchange = async { tokio::join!(input.write_all(line.as_bytes()), child.wait_with_output()).1 };
        let Ok(output) = tokio::time::timeout(job.time_limit + GRACE, exchange).await else {
            return Ok(Evidence { exit: Exit::TimedOut, ..Evidence::default() });
        };
        let output = output?;
        serde_json::from_slice(&output.stdout).ok().with_context(|| {
            let words = text::last_lines(&String::from_utf8_lossy(&output.stderr), 5);
            format!("the sandbox failed ({}): {words}", output.status)
        })
    }
}
