//! Finds the places in which a release looks for config, by tracing the paths that it tries.
//! A traced launch is never shown to the judge.

mod reduce;
mod strace;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use semver::Version;

use self::reduce::{DECOY, Trace};
use super::install::Install;
use super::remote::protocol::Request;
use super::sandbox::{self, Program, Sandbox, TIME_LIMIT};
use super::{Runner, keep};
use crate::base::sandbox_paths::TreePath;
use crate::base::{interrupt, text};
use crate::judge::evidence::{Evidence, Exit};
use crate::layout::{Layout, NEWEST, Plan, Subset};
use crate::spec::Mechanism;
use crate::spec::client::Client;
use crate::spec::scenario::{Scenario, Step};
use crate::store::places::{Places, START_FOLDERS};

/// Raise this when a change to this module can change the places of a release, so that places that were found in
/// different ways are not compared.
const METHOD: u32 = 1;
/// Each round goes one folder deeper.
const MAX_ROUNDS: usize = 8;
/// Tracing makes a launch several times slower.
const SLOWDOWN: u32 = 4;
/// The model reads this file, because some config is only looked for once a file in its folder has been read.
const FILE_TO_READ: &str = "repo/pkg/notes.txt";

/// Shows that strace is installed, and that this kernel lets it work inside the sandbox.
#[non_exhaustive]
pub struct Tracer<'a> {
    pub runner: &'a Runner,
}

fn traced(program: &Program) -> Program {
    let command = strace::WRAPPER.iter().map(ToString::to_string).chain(program.command.iter().cloned());
    Program { command: command.collect(), ..program.clone() }
}

fn last_words(evidence: &Evidence) -> String {
    let stderr = text::printable(&evidence.stderr);
    let without_stack = Vec::from_iter(stderr.lines().filter(|line| !line.trim_start().starts_with("at ")));
    let words = text::last_lines(&without_stack.join("\n"), 4);
    words.lines().map(|line| format!("\n  | {line}")).collect()
}

/// A trusted repo with no config but the description's set-up, once for each folder that the client starts in.
fn layouts(client: &Client, version: &Version) -> Result<Vec<Layout>> {
    let file = TreePath::parse(FILE_TO_READ)?;
    let layout = |start: &str| {
        let steps = Vec::from_iter((!client.tools.read.is_empty()).then(|| Step::Read(file.clone())));
        let empty = Scenario::new("trace", Mechanism::Instructions, Default::default());
        let prompt = client.trace.prompt.clone();
        let scenario = Scenario { cwd: TreePath::parse(start)?, steps, prompt, ..empty };
        let mut layout = Plan::at(&scenario, client, version)?.layout(&Subset::new(), version)?;
        layout.script.report = None;
        // Otherwise what the client looks for in the background would depend on how soon it exits.
        layout.script.turns.iter_mut().for_each(|turn| turn.after_rest = true);
        layout.tree.files.insert(file.clone(), "Nothing.\n".into());
        layout.tree.folders.insert(TreePath::parse(&format!("{start}/{DECOY}"))?);
        layout.tree.folders.extend(client.trace.folders.iter().cloned());
        Ok(layout)
    };
    START_FOLDERS.into_iter().map(layout).collect()
}

/// Of the rules and the launches. Set-up that is only for old releases is left out.
pub fn digest(client: &Client) -> Result<String> {
    let launch = |layout: Layout| (layout.tree.files, layout.tree.folders, layout.env, layout.before, layout.args);
    let launches: Vec<_> = layouts(client, &NEWEST)?.into_iter().map(launch).collect();
    Ok(text::digest(&(METHOD, launches)))
}

/// Installs strace if it is missing.
pub fn install_strace() -> Result<()> {
    if Path::new(strace::PROGRAM).exists() { Ok(()) } else { sandbox::install_packages(&["strace"]) }
}

impl<'a> Tracer<'a> {
    pub fn set_up(runner: &'a Runner) -> Result<Self> {
        match &runner.sandbox {
            Sandbox::Local(_) => install_strace()?,
            Sandbox::Remote(remote) => remote.call(Request::InstallStrace)?,
        }
        let trial = Program { command: vec!["/bin/true".into()], ..Program::default() };
        let evidence = runner.sandbox.launch(&traced(&trial), &Layout::bare(vec![]), TIME_LIMIT);
        ensure!(
            evidence.exit == Exit::Code(0) && strace::lookups(&evidence.trace, "/").is_some(),
            "strace does not work in the sandbox. It needs version 5.3 or later, and a kernel that allows ptrace \
             (kernel.yama.ptrace_scope of 0 or 1){}",
            last_words(&evidence)
        );
        Ok(Self { runner })
    }

    /// A client often looks inside a folder only if the folder exists. So the folders that one round looked for are
    /// created for the next round, until a round looks for no new folder.
    pub fn places(&self, install: &Install) -> Result<Places> {
        let (runner, client) = (self.runner, install.client);
        let (mut layouts, mut trace) = (layouts(client, &install.version)?, Trace::new(&client.trace.noise));
        for round in 1..=MAX_ROUNDS {
            let launches = runner.pool.map(&layouts, |layout| launch(runner, install, layout, round));
            let launches: Vec<Evidence> = launches.into_iter().collect::<Result<_>>()?;
            // A client may refuse to run once a folder of its own state exists and is empty.
            let was_refused = launches.iter().any(|evidence| matches!(evidence.exit, Exit::Code(1..)));
            if was_refused && trace.withhold_guessed_folders(&mut layouts) {
                continue;
            }
            for (layout, evidence) in layouts.iter().zip(&launches) {
                trace.add(layout, &lookups(layout, evidence).with_context(|| format!("in round {round}"))?);
            }
            if !trace.create_folders(&mut layouts) {
                let paths = trace.places();
                ensure!(!paths.is_empty(), "the trace shows no place at all, so strace did not see the client");
                return Ok(Places { digest: digest(client)?, noise: trace.noise(), paths });
            }
        }
        bail!("it still looks for new folders after {MAX_ROUNDS} rounds: add them to `trace.noise` in its description")
    }
}

fn launch(runner: &Runner, install: &Install, layout: &Layout, round: usize) -> Result<Evidence> {
    let evidence = runner.sandbox.launch(&traced(&install.program), layout, runner.options.time_limit * SLOWDOWN);
    ensure!(!interrupt::is_requested(), "the run was interrupted");
    if let Some(root) = &runner.options.keep {
        let name = format!(
            "{}@{}/trace/{round}-{}",
            install.client.id,
            install.version,
            layout.cwd.as_str().replace('/', "-")
        );
        keep::write(&root.join(name), layout, &evidence)?;
    }
    Ok(evidence)
}

/// A launch that did not run to its end may have missed places, which would later look as if they were gone.
fn lookups(layout: &Layout, evidence: &Evidence) -> Result<Vec<strace::Lookup>> {
    let cause = match &evidence.exit {
        Exit::Code(0) | Exit::Stopped if evidence.requests.iter().any(|request| request.main) => {
            let lookups = strace::lookups(&evidence.trace, &layout.cwd.absolute());
            return lookups.with_context(|| format!("strace wrote no log{}", last_words(evidence)));
        }
        Exit::Code(0) | Exit::Stopped => "the client never reached the stand-in model".into(),
        Exit::Code(code) => format!("the client failed with status {code}"),
        Exit::Signal(signal) => format!("the client was ended by signal {signal}"),
        Exit::TimedOut => format!("the client ran out of time{}", crate::judge::evidence::TIME_HINT),
        Exit::Broken(cause) => cause.clone(),
    };
    bail!("{cause}{}", last_words(evidence))
}
