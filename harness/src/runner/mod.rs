//! Asks a client its questions: launches what the judge wants, round by round, until all are answered.

mod batch;
mod batch_member;
pub mod editors;
pub mod install;
mod keep;
mod launcher;
mod pool;
mod positive_controls;
#[cfg(target_os = "linux")]
pub mod probe;
pub mod remote;
pub mod sandbox;
#[cfg(target_os = "linux")]
pub mod standin;
mod tally;
pub mod trace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use semver::Version;

pub use launcher::confirming_refusal;
pub use pool::Pool;
pub use tally::{Cause, Tally};

use self::launcher::Launcher;
use crate::base::interrupt;
use crate::judge::{Contest, Failure, Seen, judge};
use crate::layout::Plan;
use crate::runner::install::Install;
use crate::runner::sandbox::Sandbox;
use crate::spec::client::Client;
use crate::spec::scenario::Scenario;
use crate::store::places::Places;
use crate::store::snapshot::{Entry, Observed};

/// Each rung of a ladder takes a round, and finding who hides whom can take a layout for each pair of candidates.
/// A question with far more candidates than any client has scopes is therefore given up.
const MAX_ROUNDS: usize = 64;
const MAX_TRIALS: usize = 2500;

#[derive(Debug, Clone)]
pub struct Options {
    /// Launches at a time, over all targets. `None` leaves it to the pool.
    pub jobs: Option<usize>,
    /// One launch per layout, with nothing shared between questions.
    pub isolated: bool,
    pub keep: Option<PathBuf>,
    pub time_limit: Duration,
}

pub struct Runner {
    pub sandbox: Sandbox,
    pub options: Options,
    pub pool: Pool,
}

/// What one version of one client answered, by scenario id.
pub struct Results<'a> {
    pub client: &'a Client,
    pub version: Version,
    /// The day on which the release was published, if the registry says.
    pub released: Option<String>,
    /// Where the release looks for config, if this run traced it.
    pub places: Option<Places>,
    pub rows: BTreeMap<String, Result<Entry, Failure>>,
}

/// The scenarios that apply to a client, laid out for it. Fails on the first that cannot be.
pub fn plans<'a>(scenarios: &'a [Scenario], client: &'a Client) -> Result<Vec<Plan<'a>>> {
    scenarios.iter().filter(|scenario| client.is_asked(scenario)).map(|scenario| Plan::new(scenario, client)).collect()
}

impl Runner {
    /// Sets the sandbox up if need be.
    pub fn new(options: Options) -> Result<Self> {
        if let Some(folder) = &options.keep {
            keep::prepare(folder)?;
        }
        Ok(Self { sandbox: Sandbox::set_up()?, pool: Pool::new(options.jobs), options })
    }

    /// After Ctrl-C, the results hold only the questions that had been answered by then.
    pub fn ask<'a>(&self, install: &Install<'a>, plans: &[Plan]) -> Result<Results<'a>> {
        interrupt::defer();
        let plans: Vec<Plan> = plans.iter().map(|plan| plan.for_version(&install.version)).collect::<Result<_>>()?;
        let mut launcher = Launcher::new(self, install);
        let controls = positive_controls::run(&mut launcher, install, &plans)?;
        let mut rows = BTreeMap::new();
        let mut open = Vec::new();
        for plan in &plans {
            match controls.is_blind(plan) {
                Err(failure) => drop(rows.insert(plan.scenario.id.clone(), Err(failure))),
                Ok(blind) => open.push((plan, Contest::of(plan, blind), Seen::default())),
            }
        }
        let mut rounds = 0;
        while !open.is_empty() {
            rounds += 1;
            let mut wanted = Vec::new();
            for (index, (plan, contest, seen)) in open.iter().enumerate() {
                // The judge gets the observations as a snapshot keeps them, so judging them again gives the same.
                let observed = Observed::new(contest, seen);
                match judge(contest, &observed.seen(contest).expect("the names are this contest's")) {
                    Ok(answer) => {
                        let entry = Entry { build: install.build.clone(), ..Entry::new(plan, answer, observed)? };
                        rows.insert(plan.scenario.id.clone(), Ok(entry));
                    }
                    Err(trials) if rounds > MAX_ROUNDS || seen.0.len() + trials.len() > MAX_TRIALS => {
                        let cause = format!(
                            "the question is past the limit of {MAX_TRIALS} layouts in {MAX_ROUNDS} rounds: split it"
                        );
                        rows.insert(plan.scenario.id.clone(), Err(Failure { cause, last_words: String::new() }));
                    }
                    Err(trials) => wanted.extend(trials.into_iter().map(|trial| (index, trial))),
                }
            }
            let asks: Vec<_> = wanted.iter().map(|(index, trial)| (open[*index].0, trial.clone())).collect();
            for ((index, trial), result) in wanted.into_iter().zip(launcher.launch_all(&asks)) {
                let (plan, _, seen) = &mut open[index];
                match result {
                    Ok(observation) => drop(seen.0.insert(trial, observation)),
                    Err(failure) => drop(rows.insert(plan.scenario.id.clone(), Err(failure))),
                }
            }
            open.retain(|(plan, ..)| !rows.contains_key(&plan.scenario.id));
        }
        rows.retain(|_, row| row.is_ok() || !interrupt::is_requested());
        Ok(Results {
            client: install.client,
            version: install.version.clone(),
            released: install.released.clone(),
            places: None,
            rows,
        })
    }
}
