//! The options that several commands share.

use std::io::Write;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use globset::{Glob, GlobSetBuilder};

use crate::base::input::suggest;
use crate::present::report::{Cell, table};
use crate::runner::sandbox::TIME_LIMIT;
use crate::runner::{self, Runner};
use crate::spec::catalogue::{Catalogue, embedded_toml};
use crate::spec::client::{Clients, Target, Wanted};
use crate::spec::scenario::{self, Scenario};
use crate::store::snapshot::Store;

/// Which questions, clients and stored answers a command works on.
#[derive(Debug, Clone, Default, Args)]
pub struct Selection {
    /// A scenario file or a folder of them, in place of the built-in set (repeatable)
    #[arg(long, value_name = "PATH")]
    pub scenarios: Vec<PathBuf>,
    /// Only the scenarios whose id matches, such as 'mcp/*' (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub only: Vec<Glob>,
    /// A folder of snapshots, in place of the built-in set
    #[arg(long, value_name = "DIR")]
    pub snapshots: Option<PathBuf>,
    /// The description of a client of your own (repeatable)
    #[arg(long, value_name = "FILE")]
    pub client_file: Vec<PathBuf>,
}

impl Selection {
    pub fn clients(&self) -> Result<Clients> {
        Clients::load(&self.client_file)
    }

    pub fn store(&self, catalogue: &Catalogue) -> Result<Store> {
        let mut store = Store::open(catalogue, self.snapshots.as_deref())?;
        store.redescribed = self.clients()?.redescribed().map(str::to_owned).collect();
        Ok(store)
    }

    /// Whether new answers are stored. A user's own scenarios never go among the built-in answers.
    pub fn stores(&self) -> bool {
        self.scenarios.is_empty() || self.snapshots.is_some()
    }

    /// Whether the scenarios are a whole set, so that an answer without one is left over.
    pub fn is_whole(&self) -> bool {
        self.only.is_empty() && self.scenarios.iter().all(|path| path.is_dir())
    }

    /// The same files, with no `--only`.
    pub fn unfiltered(&self) -> Self {
        Self { only: Vec::new(), ..self.clone() }
    }

    /// Whether an id passes `--only`.
    pub fn filter(&self) -> Result<impl Fn(&str) -> bool + use<>> {
        let globs = self.only.iter().fold(&mut GlobSetBuilder::new(), |set, glob| set.add(glob.clone())).build()?;
        Ok(move |id: &str| globs.is_empty() || globs.is_match(id))
    }

    /// The selected scenarios, sorted by id. There is at least one.
    pub fn scenarios(&self, catalogue: &Catalogue, clients: &Clients) -> Result<Vec<Scenario>> {
        let files = match catalogue {
            _ if !self.scenarios.is_empty() => scenario::read_all(&self.scenarios)?,
            Catalogue::Checkout(root) => scenario::read_all(&[root.join("scenarios")])?,
            Catalogue::Embedded { scenarios, .. } => embedded_toml(scenarios),
        };
        for glob in &self.only {
            let matcher = glob.compile_matcher();
            let help = || suggest(glob.glob(), files.iter().map(|(id, _)| id.as_str()));
            let help =
                || Some(help()).filter(|help| help.len() < 200).unwrap_or("ids look like mcp/every-scope".into());
            ensure!(files.iter().any(|(id, _)| matcher.is_match(id)), "--only {glob} matches no scenario: {}", help());
        }
        let (mut all, wanted) = (scenario::parse_all(files, &clients.ids())?, self.filter()?);
        all.retain(|scenario| wanted(&scenario.id));
        for scenario in &mut all {
            scenario.built_in = self.scenarios.is_empty() || catalogue.holds(&scenario.id, &scenario.input.text);
        }
        Ok(all)
    }

    /// The options that select the same files again, for a command that we suggest.
    pub fn words(&self) -> Vec<String> {
        let paths = [("--scenarios", &self.scenarios), ("--client-file", &self.client_file)];
        paths
            .iter()
            .flat_map(|(flag, paths)| paths.iter().flat_map(|path| [(*flag).into(), path.display().to_string()]))
            .collect()
    }
}

/// How clients are launched.
#[derive(Debug, Clone, Default, Args)]
pub struct Launching {
    /// Launches at a time [default: one a core, and one more that mostly waits; at most two a core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// One launch per layout, with nothing shared between questions
    #[arg(long)]
    pub isolated: bool,
    /// Keep the laid-out trees and the raw evidence in this folder
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// Seconds after which a launch is given up as inconclusive [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub time_limit: Option<NonZeroU32>,
}

impl Launching {
    pub fn options(&self) -> runner::Options {
        runner::Options {
            jobs: self.jobs.map(usize::from),
            isolated: self.isolated,
            keep: self.keep.clone(),
            time_limit: self.time_limit.map_or(TIME_LIMIT, |seconds| Duration::from_secs(seconds.get().into())),
        }
    }

    pub fn runner(&self) -> Result<Runner> {
        Runner::new(self.options())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    /// One JSON object a line
    Json,
}

impl Format {
    pub fn cells(self, cells: &[Cell], scenarios: &[Scenario]) -> String {
        let twins = crate::present::report::modes::Twins::of(cells, scenarios);
        match self {
            Self::Table
                if cells.iter().all(|cell| (cell.client, cell.version) == (cells[0].client, cells[0].version)) =>
            {
                table::details(cells, scenarios) + &twins.table()
            }
            Self::Table => table::side_by_side(cells, scenarios) + &twins.table(),
            Self::Json => cells.iter().map(|cell| format!("{}\n", twins.json(cell))).collect(),
        }
    }
}

/// The clients that are fetched when none is named or installed. Each is a large download, so the list stays short.
const FETCHED_BY_DEFAULT: [&str; 6] = ["claude", "codex", "gemini", "copilot", "opencode", "qwen"];

/// The named targets. With none: the user's own clients, else those on `PATH`, else the pins
/// of [`FETCHED_BY_DEFAULT`].
pub fn targets<'a>(names: &[String], clients: &'a Clients) -> Result<Vec<Target<'a>>> {
    let installed = |client| Target { client, wanted: Wanted::Installed };
    let mut targets: Vec<Target> = names.iter().map(|name| Target::parse(name, clients)).collect::<Result<_>>()?;
    if targets.is_empty() {
        targets.extend(clients.own().iter().map(installed));
    }
    if targets.is_empty() {
        targets.extend(clients.all().filter(|client| which::which(&client.executable).is_ok()).map(installed));
    }
    if targets.is_empty() {
        crate::note!("no client is on PATH, so the pinned releases of {} are used", FETCHED_BY_DEFAULT.join(", "));
        targets = FETCHED_BY_DEFAULT.iter().map(|id| Target::pinned(clients.get(id)?)).collect::<Result<_>>()?;
    }
    let mut named = std::collections::HashSet::new();
    targets.retain(|target| named.insert(target.to_string()));
    Ok(targets)
}

/// Writes results to standard output. A reader that has seen enough is no error.
pub fn print(text: &str) -> Result<()> {
    crate::base::progress::clear();
    write_out(text)
}

/// Writes results to standard output while launches go on.
pub fn print_above_bar(text: &str) -> Result<()> {
    crate::base::progress::above_bar(|| write_out(text))
}

fn write_out(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}
