//! One client's questions, put to one release after another, for `bisect` and `sweep`.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use semver::Version;

use super::observe::save;
use super::options::Selection;
use super::run_report::RunReport;
use crate::layout::Plan;
use crate::runner::install::Install;
use crate::runner::{self, Results, Runner};
use crate::spec::catalogue::Catalogue;
use crate::spec::client::{Client, Target, Wanted};
use crate::spec::scenario::Scenario;
use crate::store::snapshot::{Entry, Rejudger, Store, platform};

pub struct ReleaseRunner<'a> {
    pub client: &'a Client,
    /// A question is an index into these.
    pub plans: Vec<Plan<'a>>,
    digests: Vec<String>,
    rejudger: Mutex<Rejudger<'a>>,
    store: Store,
    selection: &'a Selection,
    catalogue: &'a Catalogue,
}

impl<'a> ReleaseRunner<'a> {
    pub fn new(
        client: &'a Client,
        scenarios: &'a [Scenario],
        selection: &'a Selection,
        catalogue: &'a Catalogue,
    ) -> Result<Self> {
        let plans = runner::plans(scenarios, client)?;
        ensure!(plans.iter().any(|plan| !plan.members.is_empty()), "no selected scenario applies to {}", client.id);
        let digests = plans.iter().map(Plan::digest).collect();
        let rejudger = Mutex::new(Rejudger::new(client, scenarios));
        Ok(Self { client, plans, digests, rejudger, store: selection.store(catalogue)?, selection, catalogue })
    }

    pub fn target(&self, version: &Version) -> Target<'a> {
        Target { client: self.client, wanted: Wanted::Exactly(version.clone()) }
    }

    /// For each question, the answer that this release has already given, if no launch is missing from it.
    pub fn stored(&self, version: &Version) -> Result<Vec<Option<Entry>>> {
        let snapshot = self.store.read(&self.client.id, version)?.filter(|snapshot| snapshot.platform == platform());
        let judged = snapshot.map(|snapshot| self.rejudger.lock().expect("judging does not panic").snapshot(snapshot));
        let mut entries = judged.transpose()?.map(|snapshot| snapshot.scenarios).unwrap_or_default();
        let entry = |(plan, digest): (&Plan, &String)| {
            entries.remove(&plan.scenario.id).filter(|entry| entry.digest == *digest && !entry.needs_launch)
        };
        Ok(self.plans.iter().zip(&self.digests).map(entry).collect())
    }

    /// The questions that this release has yet to answer.
    pub fn open(&self, version: &Version) -> Result<Vec<usize>> {
        Ok(self
            .stored(version)?
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.is_none())
            .map(|(index, _)| index)
            .collect())
    }

    /// Runs these questions, stores the answers where the selection says to, and reports each failure.
    pub fn ask(&self, runner: &Runner, install: &Install<'a>, questions: &[usize]) -> Result<RunReport<'a>> {
        if self.selection.stores() {
            self.store.check_writable(&self.client.id, &install.version)?;
        }
        let scenarios = || questions.iter().map(|&index| self.plans[index].scenario);
        let plans: Vec<Plan> = scenarios().map(|scenario| Plan::new(scenario, self.client)).collect::<Result<_>>()?;
        let mut results: Results = runner.ask(install, &plans)?;
        let all_conclusive = results.rows.values().flatten().count() == plans.len();
        // "Not applicable" takes no launch. A snapshot with only such answers would pass for a release that ran.
        let ran = results.rows.values().flatten().any(|entry| !entry.sources.is_empty());
        if self.selection.stores() && (all_conclusive || ran) {
            save(&self.store, &mut results, scenarios())?;
        }
        crate::base::interrupt::finish();
        runner::remote::check()?;
        let report = RunReport { results: vec![(self.target(&install.version), results)], all_conclusive };
        report.report_failures(self.catalogue, self.selection);
        Ok(report)
    }
}
