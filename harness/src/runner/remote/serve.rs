//! The runner's side: answers each request on a thread of its own, until its input ends.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::process::{Command, ExitCode};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::process::{self, Pid, Signal, WaitOptions};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::SERVE;
use super::link::read_line;
use super::protocol::{Greeting, MAX_LINE_BYTES, Message, Prepared, Reply, Request};
use crate::base::platform;
use crate::runner::install::cache::Lease;
use crate::runner::install::{Install, releases};
use crate::runner::sandbox::{self, Program, Sandbox};
use crate::runner::trace;
use crate::spec::client::Target;

/// The other side pings every second. After this much silence it is taken to be gone, as when a network is cut.
const ABANDONED: Duration = Duration::from_secs(600);

/// Answers the requests that stand for a command: those of `doctor` and `cache`.
type Commands = fn(Request) -> Result<Value>;

/// The prepared releases by number, each with what keeps it in the cache.
type Releases = Mutex<HashMap<u64, Arc<(Program, Vec<Lease>)>>>;

pub fn serve(commands: Commands) -> Result<ExitCode> {
    if process::getpid() == Pid::INIT {
        return be_init();
    }
    // In a group of its own, all that it has started can be ended at once. A session's leader has one already.
    let _ = process::setpgid(None, None);
    let mut signals = signal_hook::iterator::Signals::new([Signal::HUP, Signal::INT].map(Signal::as_raw))?;
    signals.add_signal(Signal::TERM.as_raw())?;
    std::thread::spawn(move || signals.forever().next().map(|signal| leave(128 + signal)));

    say(&Greeting { platform: platform::name(), cores: sandbox::cores() }.line());
    let (sender, lines) = sync_channel(0);
    std::thread::spawn(move || while sender.send(read_line(&mut std::io::stdin().lock(), MAX_LINE_BYTES)).is_ok() {});
    let releases = Arc::new(Releases::default());
    while let Some(line) = lines.recv_timeout(ABANDONED).ok().filter(|line| !line.is_empty()) {
        match serde_json::from_slice(&line) {
            Ok(Message::Ping) => say("\n"),
            Ok(Message::Forget(number)) => drop(releases.lock().map(|mut releases| releases.remove(&number))),
            Ok(Message::Call(call, request)) => {
                let releases = releases.clone();
                std::thread::spawn(move || {
                    let work = std::panic::AssertUnwindSafe(|| answer(request, &releases, commands));
                    let result = std::panic::catch_unwind(work).unwrap_or_else(|_| Err(anyhow!("whichwins crashed")));
                    let reply = Reply { call, result: result.map_err(|error| format!("{error:#}")) };
                    say(&(serde_json::to_string(&reply).expect("a reply has string keys") + "\n"));
                });
            }
            Err(error) => {
                crate::note!("error: cannot read a request: {error}");
                leave(2)
            }
        }
    }
    leave(0)
}

/// The first process of a container inherits the last process of every sandbox, and must collect each, or else the
/// container's limit of processes is soon reached. So it does only that, and its child is the runner.
fn be_init() -> Result<ExitCode> {
    let runner = Pid::from_child(&Command::new(std::env::current_exe()?).arg(SERVE).spawn()?);
    let mut signals = signal_hook::iterator::Signals::new([Signal::INT, Signal::TERM].map(Signal::as_raw))?;
    // The kernel then ends every process of the container.
    std::thread::spawn(move || signals.forever().next().map(|signal| std::process::exit(128 + signal)));
    loop {
        if let Some((_, status)) = process::wait(WaitOptions::empty())?.filter(|(pid, _)| *pid == runner) {
            let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            return Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from));
        }
    }
}

fn say(line: &str) {
    let mut output = std::io::stdout().lock();
    if output.write_all(line.as_bytes()).and_then(|()| output.flush()).is_err() {
        leave(0)
    }
}

/// Ends a fetch that is under way, and exits. Each sandbox ends with this process.
fn leave(code: i32) -> ! {
    // The first thread to come here decides the status. The signal below brings a second.
    static LEAVING: Mutex<()> = Mutex::new(());
    let _first = LEAVING.lock();
    let _ = process::kill_process_group(process::getpid(), Signal::TERM);
    std::process::exit(code)
}

fn sandbox() -> Result<&'static Sandbox> {
    static SANDBOX: LazyLock<Result<Sandbox>> = LazyLock::new(Sandbox::set_up_here);
    SANDBOX.as_ref().map_err(|error| anyhow!("{error:#}"))
}

fn answer(request: Request, prepared: &Releases, commands: Commands) -> Result<Box<RawValue>> {
    let prepared = || prepared.lock().expect("nothing panics while it holds the lock");
    Ok(match request {
        Request::Prepare { number, client, wanted } => {
            let client = client.client()?;
            let install = Install::prepare(&Target { client: &client, wanted }, sandbox()?)?;
            let Install { version, build, released, program, leases, .. } = install;
            prepared().insert(number, Arc::new((program, leases)));
            to_raw_value(&Prepared { version, build, released })
        }
        Request::Launch { release, command, layout, time_limit } => {
            let release = release.map(|number| prepared().get(&number).cloned().context("the release is not prepared"));
            let release = release.transpose()?.unwrap_or_default();
            let program = Program { command: [command, release.0.command.clone()].concat(), ..release.0.clone() };
            anyhow::ensure!(!program.command.is_empty(), "the launch has no command");
            to_raw_value(&sandbox()?.launch(&program, &layout, time_limit))
        }
        Request::StableReleases(client) => {
            let releases = releases::stable(&client.client()?)?.into_iter();
            to_raw_value(&BTreeMap::from_iter(releases.map(|release| (release.version, release.date))))
        }
        Request::ReleaseDates(client) => to_raw_value(&releases::dates(&client.client()?)?),
        Request::LatestRelease(client) => to_raw_value(&releases::latest(&client.client()?)?),
        Request::InstallStrace => to_raw_value(&trace::install_strace()?),
        Request::Examine | Request::ListCache | Request::ClearCache(_) => to_raw_value(&commands(request)?),
    }?)
}
