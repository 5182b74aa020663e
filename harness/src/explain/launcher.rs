//! Runs experiments, and never launches the same bytes twice on one build of a client.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow};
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
use crate::runner::install::{Install, updates};
use crate::runner::{Cause, Runner, remote};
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
    /// `None` under `--keep`, which needs the raw evidence.
    cache: Option<Lease>,
    seen: Mutex<HashMap<String, Arc<Seen>>>,
    launches: AtomicUsize,
    /// Why launches failed. Each makes the whole run inconclusive.
    failures: Mutex<BTreeSet<String>>,
}

/// Changes when a program is replaced.
fn stamp(program: Option<PathBuf>) -> Option<impl Serialize> {
    let (real, facts) = program.and_then(|path| path.canonicalize().ok().zip(path.metadata().ok()))?;
    Some((real.to_string_lossy().into_owned(), facts.len(), facts.modified().ok()))
}

fn failed(Failure { cause, last_words }: Failure) -> anyhow::Error {
    anyhow!("{cause}{}", String::from_iter(last_words.lines().map(|line| format!("\n  | {line}"))))
}

impl<'a> Launcher<'a> {
    pub fn new(subject: &'a Subject, runner: &'a Runner, target: &'a Target<'a>) -> Result<Self> {
        let client = target.client;
        let installed = matches!(target.wanted, Wanted::Installed).then(|| {
            (stamp(which::which(&client.executable).ok()), updates::newer_than(client, &Version::new(0, 0, 0)))
        });
        let runner_words = remote::chosen().map(|remote| remote.words()).transpose()?;
        let cache =
            runner.options.keep.is_none().then(|| Cache::find()?.lease(CACHE_FOLDER, |_| Ok(()))).transpose()?;
        let mut launcher = Self {
            subject,
            runner,
            target,
            version: crate::layout::NEWEST,
            install: OnceLock::new(),
            build: text::digest(&(stamp(std::env::current_exe().ok()), format!("{client:?}"), installed, runner_words)),
            cache,
            seen: Mutex::default(),
            launches: 0.into(),
            failures: Mutex::default(),
        };
        launcher.version = match &target.wanted {
            Wanted::Exactly(version) => version.clone(),
            Wanted::Installed => launcher.cached(&launcher.build, || Ok(launcher.install()?.version.clone()))?,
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

    /// A file of the cache that cannot be read is made again.
    fn cached<T: Serialize + DeserializeOwned>(&self, key: &str, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(Lease { folder, .. }) = &self.cache else { return make() };
        let path = folder.join(format!("{key}.json"));
        if let Some(value) = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(value);
        }
        let (value, mut file) = (make()?, tempfile::NamedTempFile::new_in(folder)?);
        std::io::Write::write_all(&mut file, &serde_json::to_vec(&value)?)?;
        file.persist(path)?;
        Ok(value)
    }

    fn launch(&self, experiment: &Experiment) -> Result<Arc<Seen>> {
        let scenario = self.subject.scenario(experiment);
        let (plan, layout) = self.subject.lay_out(experiment, &scenario, &self.version)?;
        let key = text::sha256(&serde_json::to_vec(&(&self.build, &self.version, &layout))?);
        if let Some(seen) = self.seen.lock().expect("a launch does not panic").get(&key) {
            return Ok(seen.clone());
        }
        let once = || {
            let number = 1 + self.launches.fetch_add(1, Ordering::Relaxed);
            let name = format!("explain/{number:02}-{}-{}", scenario.mechanism, scenario.mode);
            let evidence = self.runner.evidence(self.install()?, &layout, &name, Cause::Raw).map_err(failed)?;
            Seen::of(&evidence, &plan, &layout).map_err(failed)
        };
        // An early exit is only the client's answer if it happens twice.
        let seen = self.cached(&key, || once().and_then(|seen| if seen.halted { once() } else { Ok(seen) }));
        let seen = Arc::new(seen.inspect_err(|error| self.fail(format!("{error:#}")))?);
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
    fn complete(&self, launch: &Experiment) -> Result<Outcome> {
        let seen = self.launch(launch)?;
        let (mut steps, mut reached) = (seen.steps.clone(), seen.steps.len());
        while reached > 0 && steps.len() < launch.actions.len() {
            let rest =
                self.launch(&Experiment { actions: launch.actions[steps.len()..].to_vec(), ..launch.clone() })?;
            steps.extend(&rest.steps);
            reached = rest.steps.len();
        }
        Ok(Outcome { seen, steps })
    }

    /// The outcome of each experiment. `None` if its launch failed, or if its edits do not apply.
    pub fn run(&self, experiments: &[Experiment]) -> Vec<Option<Outcome>> {
        let launches = pack(experiments);
        let mut outcomes = vec![None; experiments.len()];
        for ((launch, members), whole) in
            launches.iter().zip(self.runner.pool.map(&launches, |(launch, _)| self.complete(launch)))
        {
            let whole = match whole {
                Ok(whole) => whole,
                Err(error) if launch.edits.is_empty() => {
                    self.fail(format!("{error:#}"));
                    continue;
                }
                Err(_) => continue,
            };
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
                tried.into_iter().zip(&experiments).zip(self.run(&experiments))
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
