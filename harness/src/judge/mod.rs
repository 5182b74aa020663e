//! From observations to an answer. The judge is a pure function: given too little, it names the
//! launches that it still needs, and is called again once they have been made.

mod client_report;
mod contest;
pub mod evidence;
mod markers;
mod observation;
mod reading;
pub mod reasons;
mod request;
mod rules;
pub mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use contest::{Contest, Entrant};
pub use observation::{Failure, Observation};
pub use reading::{Halt, Reading};

use crate::layout::{Subset, Variation};
use crate::spec::answer::{Answer, ControlRun, Outcome, Variant, Verdict};

/// One launch of one subset of the candidates. `run` tells repeats apart.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trial {
    pub subset: Subset,
    pub variation: Variation,
    pub run: usize,
}

impl Trial {
    /// The first launch of a subset, laid out as written.
    pub fn of(subset: Subset) -> Self {
        Self { subset, variation: Variation::AsWritten, run: 0 }
    }
}

/// The launches that are needed before more can be said.
pub type Wanted = Vec<Trial>;

/// The observations so far.
#[derive(Debug, Default)]
pub struct Seen(pub BTreeMap<Trial, Observation>);

impl Seen {
    fn need_trials(&self, trials: impl IntoIterator<Item = Trial>) -> Result<(), Wanted> {
        let missing: std::collections::BTreeSet<Trial> =
            trials.into_iter().filter(|trial| !self.0.contains_key(trial)).collect();
        if missing.is_empty() { Ok(()) } else { Err(missing.into_iter().collect()) }
    }

    /// Asks for several subsets at once, so that they can be launched together.
    fn need(&self, subsets: impl IntoIterator<Item = Subset>) -> Result<(), Wanted> {
        self.need_trials(subsets.into_iter().map(Trial::of))
    }

    fn get(&self, subset: &Subset) -> Result<&Observation, Wanted> {
        let trial = Trial::of(subset.clone());
        self.0.get(&trial).ok_or_else(|| vec![trial])
    }
}

/// What is found of one entrant.
#[derive(Debug, Clone, PartialEq)]
enum Finding {
    Effective,
    Blocking,
    Shadowed(Subset),
    Ignored,
    NotObserved(String),
}

struct Ruling {
    /// One for each entrant.
    findings: Vec<Finding>,
    ladder: Vec<usize>,
}

impl Ruling {
    /// Outside permissions only a marker makes a candidate effective. An effect with no marker is `blocking`.
    fn without_markers(mut self) -> Self {
        self.findings
            .iter_mut()
            .filter(|finding| **finding == Finding::Effective)
            .for_each(|finding| *finding = Finding::Blocking);
        self
    }
}

impl Contest {
    /// Whether several candidates with no marker can only be ranked by what they do to the steps and the request.
    fn has_only_effects(&self, full: &Observation) -> bool {
        self.entrants.len() > 1 && self.entrants.iter().all(|entrant| !entrant.marked) && !full.facts.request.is_empty()
    }
    /// An entrant that never shows and changes nothing is ignored, unless we could not have seen it.
    fn absent(&self, entrant: usize, control: &Observation) -> Finding {
        let Entrant { hidden, untraceable, .. } = &self.entrants[entrant];
        let causes =
            [(self.blind, reasons::BLIND), (control.halted, reasons::HALTED), (*untraceable, reasons::NO_MARKER)];
        let cause = causes.into_iter().find_map(|(holds, reason)| holds.then(|| reason.to_owned()));
        hidden.clone().or(cause).map_or(Finding::Ignored, Finding::NotObserved)
    }
}

/// The order of a contest in which each is hidden by exactly those before it.
fn chain(findings: &[Finding], leads: impl Fn(usize) -> bool) -> Vec<usize> {
    let none = Subset::new();
    let mut ranked: Vec<(usize, &Subset)> = (findings.iter().enumerate())
        .filter_map(|(index, finding)| match finding {
            Finding::Shadowed(by) => Some((index, by)),
            Finding::Effective => Some((index, &none)),
            Finding::Blocking if leads(index) => Some((index, &none)),
            _ => None,
        })
        .collect();
    ranked.sort_by_key(|(_, by)| by.len());
    let order: Vec<usize> = ranked.iter().map(|(index, _)| *index).collect();
    let total = ranked.iter().enumerate().all(|(rank, (_, by))| **by == order[..rank].iter().copied().collect());
    if total && order.len() > 1 { order } else { Vec::new() }
}

pub fn judge(contest: &Contest, seen: &Seen) -> Result<Answer, Wanted> {
    let mut answer = Answer::new(Outcome::NotApplicable);
    answer.candidates = contest.left_out.keys().map(|name| (name.clone(), Verdict::NotApplicable)).collect();
    answer.reasons = contest.left_out.clone();
    if contest.entrants.is_empty() {
        return Ok(answer);
    }

    let runs = full_runs(contest, seen)?;
    let full = runs[0].1;
    answer.facts = full.facts.clone();
    answer.runs = (contest.runs > 1).then_some(contest.runs);
    if let Some(reason) = &contest.inapplicable {
        for (index, entrant) in contest.entrants.iter().enumerate() {
            let shown = full.shown.contains(&index);
            answer
                .candidates
                .insert(entrant.name.clone(), if shown { Verdict::Effective } else { Verdict::NotApplicable });
            answer.reasons.extend((!shown).then(|| (entrant.name.clone(), reason.clone())));
        }
        return Ok(answer);
    }
    if let Some((other, _)) = runs.iter().find(|(_, run)| !run.agrees_with(full)) {
        answer.depends_on_file_order = other.variation == Variation::Reversed;
        answer.candidates.extend(contest.entrants.iter().map(|entrant| (entrant.name.clone(), Verdict::Unstable)));
        let variant = |(_, run): &(&Trial, &Observation)| Variant {
            shown: contest.sorted_names(&run.shown),
            facts: run.facts.clone(),
        };
        return Ok(answer.unstable(runs.iter().map(variant).collect()));
    }

    let shows_anyway = negative_control(contest, seen, full)?;
    let pooled = (contest.runs > 1).then(|| pooled(contest, seen)).transpose()?;
    let seen = pooled.as_ref().unwrap_or(seen);
    let mut ruling = match &full.blind {
        Some(reason) => {
            let unseen = |entrant: &Entrant| Finding::NotObserved(entrant.hidden.as_ref().unwrap_or(reason).clone());
            Ruling { findings: contest.entrants.iter().map(unseen).collect(), ladder: vec![] }
        }
        None if contest.by_steps => rules::rule(contest, seen)?,
        None if contest.has_only_effects(full) => rules::rule(contest, seen)?.without_markers(),
        None => markers::rule(contest, seen)?,
    };
    for index in shows_anyway {
        ruling.findings[index] = Finding::NotObserved(reasons::SHOWS_ANYWAY.into());
    }
    answer.ladder = contest.names(&ruling.ladder);
    for (entrant, finding) in contest.entrants.iter().zip(ruling.findings) {
        let name = entrant.name.clone();
        let verdict = match finding {
            Finding::Effective => Verdict::Effective,
            Finding::Blocking => Verdict::Blocking,
            Finding::Ignored => Verdict::Ignored,
            Finding::Shadowed(by) => {
                answer.shadowed_by.insert(name.clone(), contest.sorted_names(&by));
                Verdict::Shadowed
            }
            Finding::NotObserved(reason) => {
                answer.reasons.insert(name.clone(), reason);
                Verdict::NotObserved
            }
        };
        answer.candidates.insert(name, verdict);
    }
    answer.outcome = outcome(contest, &answer, full);
    let controls = seen.0.iter().filter(|(trial, _)| trial.subset.len() < contest.entrants.len() && trial.run == 0);
    answer.controls = controls
        .map(|(trial, seen)| {
            let (present, shown) = (contest.sorted_names(&trial.subset), contest.sorted_names(&seen.shown));
            ControlRun::new(present, shown, seen.halted, &seen.facts, &full.facts)
        })
        .collect();
    answer.report_disagrees = client_report::disagreements(&answer);
    Ok(answer)
}

/// Every launch of the full layout. There are at least as many as the contest asks for. There are at least two if
/// a server started and was not offered, because a server that was merely late would look the same.
fn full_runs<'a>(contest: &Contest, seen: &'a Seen) -> Result<Vec<(&'a Trial, &'a Observation)>, Wanted> {
    let first = Trial::of(contest.all());
    let trials = |runs: usize| (0..runs).map(|run| Trial { run, ..first.clone() });
    let reversed = contest.both_file_orders.then(|| Trial { variation: Variation::Reversed, ..first.clone() });
    seen.need_trials(trials(contest.runs).chain(reversed))?;
    seen.need_trials(trials(1 + usize::from(seen.0[&first].has_unoffered_server())))?;
    let is_full = |trial: &Trial| trial.subset == first.subset && !matches!(trial.variation, Variation::Without(_));
    Ok(seen.0.iter().filter(|(trial, _)| is_full(trial)).collect())
}

/// The entrants that show, and still show with the thing in question missing.
fn negative_control(contest: &Contest, seen: &Seen, full: &Observation) -> Result<Subset, Wanted> {
    let Some(variation) = contest.negative_control.clone().filter(|_| !full.shown.is_empty()) else {
        return Ok(Subset::new());
    };
    let trial = Trial { variation, ..Trial::of(contest.all()) };
    seen.need_trials([trial.clone()])?;
    Ok(&full.shown & &seen.0[&trial].shown)
}

/// One observation of each subset. The losers can race although the winner is steady. So a control with several
/// candidates is launched as often as the full layout, and shows whatever any of its launches shows.
fn pooled(contest: &Contest, seen: &Seen) -> Result<Seen, Wanted> {
    let firsts = || seen.0.iter().filter(|(trial, _)| trial.run == 0 && trial.variation == Variation::AsWritten);
    let repeats = |subset: &Subset| {
        let (runs, subset) = (if subset.len() > 1 { contest.runs } else { 1 }, subset.clone());
        (1..runs).map(move |run| Trial { run, ..Trial::of(subset.clone()) })
    };
    seen.need_trials(firsts().flat_map(|(trial, _)| repeats(&trial.subset)))?;
    let pool = |(trial, first): (&Trial, &Observation)| {
        let mut all = first.clone();
        all.shown.extend(repeats(&trial.subset).flat_map(|repeat| &seen.0[&repeat].shown));
        (trial.clone(), all)
    };
    Ok(Seen(firsts().map(pool).collect()))
}

fn outcome(contest: &Contest, answer: &Answer, full: &Observation) -> Outcome {
    let count = |verdict| answer.with(verdict).len();
    match count(Verdict::Effective) {
        _ if full.facts.message.is_some() && !contest.blind => Outcome::Rejected,
        _ if full.merged => Outcome::Merged,
        _ if count(Verdict::Shadowed) > 0 => Outcome::Winner,
        2.. => Outcome::Coexist,
        1 => Outcome::Sole,
        0 if count(Verdict::NotObserved) > 0 => Outcome::NotObserved,
        0 => Outcome::Ignored,
    }
}
