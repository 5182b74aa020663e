//! Turns the trials that the judge wants into as few launches as give the same answers.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Instant;

use anyhow::anyhow;
use indexmap::IndexMap;

use super::batch::{Batch, RetryReason, batches};
use super::batch_member::{BatchMember, Grouping};
use super::{Cause, Runner, Tally, keep};
use crate::base::{interrupt, text};
use crate::judge::evidence::Evidence;
use crate::judge::{Failure, Halt, Observation, Reading, Trial};
use crate::layout::{Layout, Plan};
use crate::runner::install::Install;
use crate::spec::scenario::Mode;

pub(super) struct Launcher<'a> {
    runner: &'a Runner,
    install: &'a Install<'a>,
    /// What each layout has shown in this run, by its digest.
    readings: HashMap<String, Result<Reading, Failure>>,
}

/// A layout that has yet to be launched.
struct Pending<'a> {
    key: String,
    plan: &'a Plan<'a>,
    trial: &'a Trial,
    /// Why it would be launched alone.
    cause: Cause,
    /// It must not share a launch.
    alone: bool,
}

enum Work<'a> {
    Alone(Pending<'a>),
    Shared(Batch<Pending<'a>>),
}

impl Work<'_> {
    /// A terminal and a run with an account are watched until they are at rest, which takes time but no core.
    fn is_watched(&self) -> bool {
        matches!(self, Self::Alone(one) if one.plan.terminal().is_some() || one.plan.awaits_account())
    }
}

fn ours(error: anyhow::Error) -> Failure {
    Failure { cause: format!("{error:#}"), last_words: String::new() }
}

impl<'a> Launcher<'a> {
    pub(super) fn new(runner: &'a Runner, install: &'a Install<'a>) -> Self {
        Self { runner, install, readings: HashMap::new() }
    }

    /// `--keep` turns sharing off, so that each question has evidence of its own.
    fn isolated(&self) -> bool {
        self.runner.options.isolated || self.runner.options.keep.is_some()
    }

    fn key(&self, plan: &Plan, trial: &Trial) -> String {
        let layout = plan.varied_layout(&trial.subset, &trial.variation).ok();
        let owner = (self.isolated() || layout.is_none()).then_some((&plan.scenario.id, &trial.subset));
        text::digest(&(layout, plan.scenario.mechanism, trial.run, owner))
    }

    /// One observation for each ask, in order.
    pub(super) fn launch_all(&mut self, asks: &[(&Plan, Trial)]) -> Vec<Result<Observation, Failure>> {
        let keys: Vec<String> = asks.iter().map(|(plan, trial)| self.key(plan, trial)).collect();
        let new = keys.iter().zip(asks).filter(|(key, _)| !self.readings.contains_key(*key));
        let cause = if self.isolated() { Cause::Isolated } else { Cause::NoPartner };
        let new: IndexMap<_, _> = new
            .map(|(key, (plan, trial))| (key, Pending { key: key.clone(), plan, trial, cause, alone: self.isolated() }))
            .collect();
        let mut pending: Vec<Pending> = new.into_values().collect();

        // A layout whose shared launch cannot be believed is tried with layouts that use the same places, and then alone.
        for grouping in [Some(Grouping::Any), Some(Grouping::SamePlaces), None] {
            let work = self.arrange(std::mem::take(&mut pending), grouping);
            let mostly_waits = |work: &Work| self.install.client.waits || work.is_watched();
            let readings = self.runner.pool.map_with_waiting(&work, mostly_waits, |work| match work {
                Work::Alone(one) => vec![Ok(self.alone(one))],
                Work::Shared(batch) => self.shared(batch),
            });
            let launched = work.into_iter().flat_map(|work| match work {
                Work::Alone(one) => vec![one],
                Work::Shared(batch) => batch.members.into_iter().map(|(one, _)| one).collect(),
            });
            for (one, reading) in launched.zip(readings.into_iter().flatten()) {
                match reading {
                    Ok(reading) => drop(self.readings.insert(one.key, reading)),
                    Err(reason) => {
                        pending.push(Pending { cause: Cause::Retry, alone: reason == RetryReason::Itself, ..one })
                    }
                }
            }
        }
        let observe = |(key, (plan, trial)): (&String, &(&Plan, Trial))| {
            self.readings[key]
                .as_ref()
                .map(|reading| Observation::of(reading, plan, &trial.subset))
                .map_err(Failure::clone)
        };
        keys.iter().zip(asks).map(observe).collect()
    }

    /// The end of the client's output in a trial that has been launched, as the client wrote it.
    pub(super) fn last_words(&self, plan: &Plan, trial: &Trial) -> String {
        let reading = self.readings.get(&self.key(plan, trial)).and_then(|reading| reading.as_ref().ok());
        reading.map(|reading| reading.last_words.clone()).unwrap_or_default()
    }

    /// The longest launches come first, so that no core is idle at the end of a round.
    fn arrange<'p>(&self, pending: Vec<Pending<'p>>, grouping: Option<Grouping>) -> Vec<Work<'p>> {
        let (mut members, mut alone) = (Vec::new(), Vec::new());
        for one in pending {
            let grouping = grouping.filter(|_| !one.alone);
            match grouping.map(|grouping| BatchMember::new(one.plan, one.trial, &self.install.version, grouping)) {
                Some(Ok(member)) => members.push((one, member)),
                Some(Err(cause)) => alone.push(Pending { cause, ..one }),
                None => alone.push(one),
            }
        }
        let (single, shared): (Vec<_>, Vec<_>) =
            batches(members).into_iter().partition(|batch| batch.members.len() == 1);
        alone.extend(single.into_iter().flat_map(|batch| batch.members).map(|(one, _)| one));
        alone.sort_by_key(|one| {
            let scenario = one.plan.scenario;
            Reverse((scenario.mode == Mode::Interactive, scenario.steps.len(), scenario.mode == Mode::Headless))
        });
        shared.into_iter().map(Work::Shared).chain(alone.into_iter().map(Work::Alone)).collect()
    }

    fn shared(&self, batch: &Batch<Pending>) -> Vec<Result<Result<Reading, Failure>, RetryReason>> {
        let trials: Vec<_> = batch.members.iter().map(|(one, _)| (one.plan, &one.trial.subset)).collect();
        let reading = batch
            .layout(&trials, &self.install.version)
            .map_err(ours)
            .and_then(|layout| self.runner.launch(self.install, trials[0].0, &layout, "shared", Cause::Shared));
        (0..trials.len())
            .map(|index| batch.share_of(reading.as_ref().or(Err(RetryReason::Neighbours))?, index).map(Ok))
            .collect()
    }

    fn alone(&self, &Pending { plan, trial, cause, .. }: &Pending) -> Result<Reading, Failure> {
        let (layout, name) =
            (plan.varied_layout(&trial.subset, &trial.variation).map_err(ours)?, keep::name(plan, trial));
        let launch = || self.runner.launch(self.install, plan, &layout, &name, cause);
        confirming_refusal(launch, |reading| matches!(reading.halt, Some(Halt::Rejected(_))))
    }
}

/// The result of `launch`, or of a second launch if the client `refused` to start in the first. An early exit is only
/// the client's answer if it happens twice.
pub fn confirming_refusal<T, E>(launch: impl Fn() -> Result<T, E>, refused: impl Fn(&T) -> bool) -> Result<T, E> {
    launch().and_then(|first| if refused(&first) { launch() } else { Ok(first) })
}

impl Runner {
    fn launch(
        &self,
        install: &Install,
        plan: &Plan,
        layout: &Layout,
        name: &str,
        cause: Cause,
    ) -> Result<Reading, Failure> {
        Reading::of(&self.evidence(install, layout, name, cause)?, plan, layout)
    }

    /// One launch, counted, and kept under `name` if `--keep` asks for that.
    pub fn evidence(&self, install: &Install, layout: &Layout, name: &str, cause: Cause) -> Result<Evidence, Failure> {
        // The signal may have reached the client too, so nothing that ends after it is believed.
        let go_on = || if interrupt::is_requested() { Err(ours(anyhow!("the run was interrupted"))) } else { Ok(()) };
        go_on()?;
        let started = Instant::now();
        let kept = self.options.keep.as_ref().map(|_| keep::with_written_files(layout));
        let evidence = self.sandbox.launch(&install.program, kept.as_ref().unwrap_or(layout), self.options.time_limit);
        go_on()?;
        self.pool.count(&Tally::of_launch(cause, started.elapsed(), evidence.client_time));
        if let Some(root) = &self.options.keep {
            let folder = root.join(format!("{}@{}", install.client.id, install.version)).join(name);
            keep::write(&folder, layout, &evidence).map_err(ours)?;
        }
        Ok(evidence)
    }
}
