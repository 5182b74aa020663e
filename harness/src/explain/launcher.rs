//! Runs experiments, and never launches the same bytes twice on one build of a client.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use semver::Version;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::experiment::{Experiment, Outcome, pack};
use super::remedy::Remedy;
use super::seen::Seen;
use super::subject::Subject;
use crate::base::text;
use crate::judge::Failure;
use crate::runner::install::cache::{Cache, Lease};
use crate::runner::install::{Install, installed_release};
use crate::runner::remote::protocol::Described;
use crate::runner::{Cause, Runner, confirming_refusal, remote};
use crate::spec::client::{Target, Wanted};

/// The cache's folder of what launches have shown.
pub const CACHE_FOLDER: &str = "explain";

pub struct Launcher<'a> {
    subject: &'a Subject<'a>,
    runner: &'a Runner,
    target: &'a Target<'a>,
    pub version: Version,
    /// It is only prepared for a launch that the cache cannot answer.
    install: OnceLock<Result<Install<'a>, String>>,
    /// Stands for the client's build, its description, our own build and the runner.
    build: String,
    cache: Option<Lease>,
    /// The launches of this run. One that has failed is not made again.
    seen: Mutex<HashMap<String, Option<Arc<Seen>>>>,
    launches: AtomicUsize,
    /// Why launches failed. Each makes the whole run inconclusive.
    failures: Mutex<BTreeSet<String>>,
}

fn failed(Failure { cause, last_words }: Failure) -> anyhow::Error {
    anyhow!("{cause}{}", String::from_iter(last_words.lines().map(|line| format!("\n  | {line}"))))
}

impl<'a> Launcher<'a> {
    pub fn new(subject: &'a Subject, runner: &'a Runner, target: &'a Target<'a>) -> Result<Self> {
        let client = target.client;
        let is_installed = matches!(target.wanted, Wanted::Installed);
        let installed = is_installed.then(|| installed_release::stamp(client)).flatten();
        let own = std::env::current_exe()?.metadata().map(|facts| (facts.len(), facts.modified().ok()))?;
        let runner_words = remote::chosen().map(|remote| remote.words()).transpose()?;
        // `--keep` needs the raw evidence, and a copy that only the runner has could change unseen.
        let may_cache = runner.options.keep.is_none() && (installed.is_some() || !is_installed);
        let cache = may_cache.then(|| Cache::find()?.lease(CACHE_FOLDER, |_| Ok(()))).transpose()?;
        let mut launcher = Self {
            subject,
            runner,
            target,
            version: crate::layout::NEWEST,
            install: OnceLock::new(),
            build: text::digest(&(own, Described::of(client), installed, runner_words)),
            cache,
            seen: Mutex::default(),
            launches: 0.into(),
            failures: Mutex::default(),
        };
        launcher.version = match &target.wanted {
            Wanted::Exactly(version) => version.clone(),
            Wanted::Installed => match launcher.recall(&launcher.build) {
                Some(version) => version,
                None => launcher.remember(&launcher.build, launcher.install()?.version.clone())?,
            },
            Wanted::Latest => launcher.install()?.version.clone(),
        };
        Ok(launcher)
    }

    pub fn install(&self) -> Result<&Install<'a>> {
        let prepare = || Install::on_demand(self.target, &self.runner.sandbox).map_err(|error| format!("{error:#}"));
        self.install.get_or_init(prepare).as_ref().map_err(|error| anyhow!("{error}"))
    }

    /// Why the client could not be prepared, if a launch needed it.
    pub fn install_error(&self) -> Option<anyhow::Error> {
        self.install.get().and_then(|_| self.install().err())
    }

    /// A file of the cache that cannot be read counts as missing, and is made again.
    fn recall<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.cache.as_ref()?.folder.join(key)).ok()?).ok()
    }

    fn remember<T: Serialize>(&self, key: &str, value: T) -> Result<T> {
        if let Some(Lease { folder, .. }) = &self.cache {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            std::io::Write::write_all(&mut file, &serde_json::to_vec(&value)?)?;
            file.persist(folder.join(key))?;
        }
        Ok(value)
    }

    /// `None` if the launch failed, or is not known and `may_launch` is false. The error is that of its layout.
    fn launch(&self, experiment: &Experiment, may_launch: bool) -> Result<Option<Arc<Seen>>> {
        let scenario = self.subject.scenario(experiment);
        let (plan, layout) = self.subject.lay_out(experiment, &scenario, &self.version)?;
        let key = text::sha256(&serde_json::to_vec(&(&self.build, &self.version, &layout))?);
        let known = self.seen.lock().expect("a launch does not panic").get(&key).cloned();
        if let Some(seen) = known {
            return Ok(seen);
        }
        let once = || {
            let number = 1 + self.launches.fetch_add(1, Ordering::Relaxed);
            let name = format!("explain/{number:02}-{}-{}", scenario.mechanism, scenario.mode);
            let evidence = self.runner.evidence(self.install()?, &layout, &name, Cause::Raw).map_err(failed)?;
            Seen::of(&evidence, &plan, &layout).map_err(failed)
        };
        let seen = match self.recall(&key) {
            Some(seen) => Ok(seen),
            None if !may_launch => return Ok(None),
            None => confirming_refusal(once, |seen| seen.halted).and_then(|seen| self.remember(&key, seen)),
        };
        let seen = seen.inspect_err(|error| self.fail(format!("{error:#}"))).ok().map(Arc::new);
        self.seen.lock().expect("a launch does not panic").insert(key, seen.clone());
        Ok(seen)
    }

    pub fn fail(&self, cause: String) {
        self.failures.lock().expect("a launch does not panic").insert(self.subject.config.show(&cause));
    }

    pub fn failures(&self) -> BTreeSet<String> {
        self.failures.lock().expect("a launch does not panic").clone()
    }

    /// A client that ends its run at a refusal is launched again for the steps that remain.
    fn complete(&self, launch: &Experiment, may_launch: bool) -> Result<Option<Outcome>> {
        let Some(seen) = self.launch(launch, may_launch)? else { return Ok(None) };
        let (mut steps, mut reached) = (seen.steps.clone(), seen.steps.len());
        while reached > 0 && steps.len() < launch.actions.len() {
            let rest = Experiment { actions: launch.actions[steps.len()..].to_vec(), ..launch.clone() };
            let Some(rest) = self.launch(&rest, may_launch)? else { return Ok(None) };
            steps.extend(&rest.steps);
            reached = rest.steps.len();
        }
        Ok(Some(Outcome { seen, steps }))
    }

    /// The outcome of each experiment. `None` if its launch failed.
    pub fn run(&self, experiments: &[Experiment]) -> Vec<Option<Outcome>> {
        self.run_with(experiments, |error| self.fail(format!("{error:#}")))
    }

    /// `unfit` is given the error of each launch that cannot be laid out.
    fn run_with(&self, experiments: &[Experiment], unfit: impl Fn(anyhow::Error) + Sync) -> Vec<Option<Outcome>> {
        let launches = pack(experiments);
        // The pool starts the runner, so it is only given what the cache cannot answer.
        let known: Vec<_> =
            launches.par_iter().map(|(launch, _)| self.complete(launch, false).ok().flatten()).collect();
        let missing = Vec::from_iter(
            launches.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|((launch, _), _)| launch),
        );
        let mut fresh = self
            .runner
            .pool
            .map_with_waiting(
                &missing,
                |_| self.subject.client.waits,
                |launch| self.complete(launch, true).map_err(&unfit).ok().flatten(),
            )
            .into_iter();
        let mut outcomes = vec![None; experiments.len()];
        for ((launch, members), known) in launches.iter().zip(known) {
            let Some(whole) = known.or_else(|| fresh.next().flatten()) else { continue };
            let result = |action| *whole.steps.get(launch.actions.iter().position(|other| other == action)?)?;
            for &member in members {
                let steps = experiments[member].actions.iter().map(result).collect();
                outcomes[member] = Some(Outcome { seen: whole.seen.clone(), steps });
            }
        }
        outcomes
    }

    pub fn run_one(&self, experiment: Experiment) -> Option<Outcome> {
        self.run(&[experiment]).remove(0)
    }

    /// For each experiment, the first of its remedies that `works`. That function is given the experiment's position.
    /// A remedy that cannot be laid out does not work.
    pub fn first_remedies(
        &self,
        attempts: Vec<(Experiment, Vec<Remedy>)>,
        works: impl Fn(usize, &Remedy, &Experiment, &Outcome) -> bool,
    ) -> Vec<Option<Remedy>> {
        let mut found = vec![None; attempts.len()];
        for rank in 0..attempts.iter().map(|(_, remedies)| remedies.len()).max().unwrap_or_default() {
            let open = attempts.iter().enumerate().filter(|(position, _)| found[*position].is_none());
            let (tried, experiments): (Vec<_>, Vec<_>) = open
                .filter_map(|(position, (experiment, remedies))| {
                    Some(((position, remedies.get(rank)?), remedies[rank].applied_to(experiment)))
                })
                .unzip();
            for (((position, remedy), experiment), outcome) in
                tried.into_iter().zip(&experiments).zip(self.run_with(&experiments, drop))
            {
                found[position] =
                    outcome.filter(|outcome| works(position, remedy, experiment, outcome)).map(|_| remedy.clone());
            }
        }
        found
    }

    /// The first of `count` things whose removal, with all before it, makes `is_gone` hold.
    pub fn bisect(&self, count: usize, is_gone: impl Fn(usize) -> bool) -> Option<usize> {
        (count > 0 && is_gone(count)).then(|| Vec::from_iter(1..count).partition_point(|&first| !is_gone(first)))
    }
}
