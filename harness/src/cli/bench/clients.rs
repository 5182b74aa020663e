//! On one client: the launches of `verify` and `observe` against `--isolated --jobs 1`, and against one new question.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::timing::ratio;
use crate::base::text::count;
use crate::cli::Status;
use crate::cli::options::{Launching, print};
use crate::layout::Plan;
use crate::present::report::table;
use crate::runner::install::Install;
use crate::runner::sandbox::{self, Sandbox};
use crate::runner::{self, Options, Pool, Results, Runner, Tally};
use crate::spec::Mechanism;
use crate::spec::answer::{Answer, Outcome};
use crate::spec::client::Target;
use crate::spec::scenario::Scenario;

const HEADER: [&str; 7] = ["Questions", "Method", "Time", "Launches", "Our time a launch", "Our peak memory", "Ratio"];
const PROFILE_HEADER: [&str; 3] = ["Launches of the default", "Number", "Share of their time"];

#[derive(Clone, Default)]
struct Cost {
    time: Duration,
    /// Its own time includes ours on the processor outside the sandbox.
    tally: Tally,
    peak_bytes: u64,
}

impl Cost {
    fn add(&mut self, more: &Self) {
        self.time += more.time;
        self.tally.add(&more.tally);
        self.peak_bytes = self.peak_bytes.max(more.peak_bytes);
    }

    fn cells(&self) -> [String; 4] {
        let launches = self.tally.launches();
        [
            format!("{:.1} s", self.time.as_secs_f64()),
            launches.to_string(),
            format!("{:.1} ms", self.tally.own_time.as_secs_f64() * 1e3 / launches.max(1) as f64),
            format!("{:.0} MB", self.peak_bytes as f64 / 1e6),
        ]
    }
}

/// What stands in the way of launching less, the dearest first.
fn profile(tally: &Tally) -> Vec<Vec<String>> {
    let whole: Duration = tally.by_cause.values().map(|spent| spent.time).sum();
    let mut causes: Vec<_> = tally.by_cause.iter().collect();
    causes.sort_by_key(|(_, spent)| std::cmp::Reverse(spent.time));
    let rows = causes.into_iter().map(|(cause, spent)| {
        let share = format!("{:.0}%", 100.0 * spent.time.div_duration_f64(whole));
        vec![cause.words().into(), spent.launches.to_string(), share]
    });
    rows.collect()
}

fn ask<'a>(options: Options, install: &Install<'a>, plans: &[Plan]) -> Result<(Results<'a>, Cost)> {
    let runner = Runner::new(options)?;
    let (results, usage) = sandbox::measure(|| runner.ask(install, plans))?;
    let mut tally = runner.pool.tally();
    tally.own_time += usage.processor_time;
    Ok((results?, Cost { time: usage.time, tally, peak_bytes: usage.peak_bytes }))
}

/// Names each question that the two methods do not answer alike.
fn check(default: &Results, isolated: &Results) -> Status {
    let races = |answer: &Answer| answer.outcome == Outcome::Unstable || answer.runs.is_some();
    let mut status = Status::Done;
    for ((id, fast), slow) in default.rows.iter().zip(isolated.rows.values()) {
        let (worse, cause) = match (fast, slow) {
            (Err(failure), _) | (_, Err(failure)) => (Status::Failed, &*failure.cause),
            (Ok(fast), Ok(slow)) if fast == slow => continue,
            (Ok(fast), Ok(slow)) if [fast, slow].iter().any(|entry| races(&entry.answer)) => {
                continue;
            }
            _ => (Status::Differs, "the answer differs from the one that --isolated gives"),
        };
        crate::note!("{}@{}, {id}: {cause}", default.client.id, default.version);
        status = status.max(worse);
    }
    status
}

/// No launch is shared between mechanisms, so the whole costs what the MCP questions and the rest do.
pub(super) fn compare(target: &Target, scenarios: &[Scenario]) -> Result<Status> {
    // Fetching is not timed. What every run does before its first question counts for both methods.
    Install::prepare(target, &Sandbox::set_up()?)?;
    let started = Instant::now();
    let plans = runner::plans(scenarios, target.client)?;
    let install = Install::prepare(target, &Sandbox::find()?)?;
    let mut costs = vec![Cost { time: started.elapsed(), ..Cost::default() }; 2];

    let usual = Launching::default().options();
    let all = format!("all {}", plans.len());
    let launched = Vec::from_iter(plans.iter().filter(|plan| !plan.members.is_empty()));
    // A sweep asks a stored release only the questions that are new to it.
    let new_question = launched.get(launched.len() / 2).map(|plan| std::slice::from_ref(*plan));
    let new_question = new_question.map(|plans| ask(usual.clone(), &install, plans)).transpose()?;
    let (mcp, rest): (Vec<_>, Vec<_>) = plans.into_iter().partition(|plan| plan.scenario.mechanism == Mechanism::Mcp);
    let (mut status, mut rows) = (Status::Done, Vec::new());
    for (questions, plans) in [(format!("{} MCP", mcp.len()), mcp), (all, rest)] {
        if plans.is_empty() {
            continue;
        }
        let default = ask(usual.clone(), &install, &plans)?;
        let isolated = ask(Options { jobs: Some(1), isolated: true, ..usual.clone() }, &install, &plans)?;
        status = status.max(check(&default.0, &isolated.0));
        costs[0].add(&default.1);
        costs[1].add(&isolated.1);
        let ratio = ratio(costs[1].time, costs[0].time);
        rows.push([&[questions, "isolated, 1 job".into()][..], &costs[1].cells(), &[String::new()]].concat());
        let method = format!("default, {}", count(Pool::cores(), "core", "cores"));
        rows.push([&[String::new(), method][..], &costs[0].cells(), &[ratio]].concat());
    }
    if let Some((_, cost)) = new_question {
        let ratio = ratio(costs[1].time, cost.time);
        rows.push([&["1 new".into(), "sweep".into()][..], &cost.cells(), &[ratio]].concat());
    }
    let table = table::render(&HEADER.map(String::from), rows, &[]);
    let profile = table::render(&PROFILE_HEADER.map(String::from), profile(&costs[0].tally), &[]);
    print(&format!("{} {}\n{table}\n{profile}\n", target.client.id, install.version))?;
    Ok(status)
}
