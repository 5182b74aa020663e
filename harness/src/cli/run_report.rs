//! Running the selected scenarios on several targets, for the commands that do.

use anyhow::{Context, Result, ensure};

use super::options::{Launching, Selection};
use super::places;
use crate::base::interrupt;
use crate::base::text::{count, shell_words};
use crate::layout::Plan;
use crate::present::report::Cell;
use crate::runner::install::Install;
use crate::runner::{self, Results};
use crate::spec::catalogue::Catalogue;
use crate::spec::client::Target;
use crate::spec::scenario::Scenario;
use crate::store::snapshot::Snapshot;

/// Checks every layout, then observes the targets side by side. `check` can refuse a target before its first launch,
/// and `done` gets each target's results as they come. A target that cannot be run is reported, and the others go on.
pub fn run_targets<'a>(
    targets: &[Target<'a>],
    scenarios: &[Scenario],
    launching: &Launching,
    trace_places: bool,
    check: impl Fn(&Install) -> Result<()> + Sync,
    done: impl Fn(&mut Results) -> Result<()> + Sync,
) -> Result<RunReport<'a>> {
    let plans: Vec<_> = targets.iter().map(|target| runner::plans(scenarios, target.client)).collect::<Result<_>>()?;
    ensure!(
        plans.iter().any(|plans| !plans.is_empty()),
        "no scenario applies to these clients: see `clients` in the scenario files"
    );
    let (runner, started) = (launching.runner()?, std::time::Instant::now());
    runner.sandbox.start()?;
    let trace_places = trace_places && targets.iter().any(|target| !target.client.is_editor());
    let tracer = trace_places.then(|| places::optional_tracer(&runner)).flatten();
    let observe = |target: &Target<'a>, plans: &Vec<Plan>| {
        let report = |error: &anyhow::Error| super::report_error(error);
        let ask = |install: Install<'a>| {
            let results = check(&install).and_then(|()| runner.ask(&install, plans))?;
            Ok(Results { places: places::try_tracing(tracer.as_ref(), &install), ..results })
        };
        let results = Install::prepare(target, &runner.sandbox).and_then(ask);
        let mut results = results.with_context(|| format!("cannot observe {target}")).inspect_err(report).ok()?;
        let stored = done(&mut results).inspect_err(report).is_ok();
        Some((target.clone(), results, stored))
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let asked = targets.iter().zip(&plans).filter(|(_, plans)| !plans.is_empty());
        let threads: Vec<_> = asked.map(|(target, plans)| scope.spawn(|| observe(target, plans))).collect();
        threads.into_iter().map(|thread| thread.join().expect("an observer does not panic")).collect()
    });
    let launches = count(runner.pool.tally().launches(), "launch", "launches");
    crate::note!("{launches} in {:.1} s", started.elapsed().as_secs_f64());

    if interrupt::is_requested() {
        crate::note!("interrupted: only the questions that had been answered are kept");
    }
    let complete = |results: &Results| results.rows.values().all(Result::is_ok);
    let all_conclusive = !interrupt::is_requested()
        && outcomes
            .iter()
            .all(|outcome| outcome.as_ref().is_some_and(|(_, results, stored)| *stored && complete(results)));
    Ok(RunReport {
        results: outcomes.into_iter().flatten().map(|(target, results, _)| (target, results)).collect(),
        all_conclusive,
    })
}

pub struct RunReport<'a> {
    pub results: Vec<(Target<'a>, Results<'a>)>,
    /// Every target ran, and every run could be judged.
    pub all_conclusive: bool,
}

/// One target's results as cells of the table.
pub fn cells<'r>(Results { client, version, rows, .. }: &'r Results) -> impl Iterator<Item = Cell<'r>> {
    rows.iter().map(|(scenario, result)| Cell { client: &client.id, version, scenario, result: result.as_ref() })
}

/// One target's answers, as they would be stored.
pub fn as_snapshot(Results { client, version, places, rows, .. }: &Results) -> Snapshot {
    let answered = rows.iter().filter_map(|(id, result)| Some((id.clone(), result.clone().ok()?)));
    Snapshot { places: places.clone(), scenarios: answered.collect(), ..Snapshot::new(&client.id, version) }
}

impl RunReport<'_> {
    pub fn cells(&self) -> Vec<Cell<'_>> {
        self.results.iter().flat_map(|(_, results)| cells(results)).collect()
    }

    /// Tells each cause of an inconclusive run once, with the client's last words and the way to see more.
    pub fn report_failures(&self, catalogue: &Catalogue, selection: &Selection) {
        for (target, results) in &self.results {
            let mut causes = indexmap::IndexMap::<&str, (&str, Vec<&str>)>::new();
            for (id, failure) in results.rows.iter().filter_map(|(id, result)| Some((id, result.as_ref().err()?))) {
                causes.entry(&failure.cause).or_insert((&failure.last_words, Vec::new())).1.push(id);
            }
            for (cause, (last_words, ids)) in causes {
                let more = if ids.len() > 1 { format!(" and {} more", ids.len() - 1) } else { String::new() };
                let words: String = last_words.lines().map(|line| format!("\n  | {line}")).collect();
                let rerun =
                    [target.to_string(), "--only".into(), globset::escape(ids[0]), "--keep".into(), "evidence".into()];
                let rerun = shell_words(rerun.into_iter().chain(selection.words()));
                crate::note!(
                    "inconclusive: {}@{}, {}{more}: {cause}{words}\n  to look closer: {} observe {rerun}",
                    results.client.id,
                    results.version,
                    ids[0],
                    catalogue.program()
                );
            }
        }
    }
}
