//! Puts questions to the one judge. All are judged round by round, so that their experiments share launches.

use std::collections::BTreeMap;

use super::copy::{Edit, PartId, Spot};
use super::experiment::{Experiment, Outcome};
use super::launcher::Launcher;
use crate::judge::{self, Contest, Entrant, Observation};
use crate::layout::Subset;
use crate::spec::answer::{Answer, Facts, Verdict};

/// The parts that are taken away in turn, each with the spot that goes with it.
pub struct Entry {
    pub entrants: Vec<(PartId, Spot)>,
    pub experiment: Experiment,
    /// The entrants are judged by the results of steps.
    pub by_steps: bool,
}

pub struct Judged {
    entrants: Vec<PartId>,
    answer: Answer,
    outcomes: BTreeMap<Subset, Outcome>,
}

impl Entry {
    pub fn keeping(&self, subset: &Subset) -> Experiment {
        let absent = self.entrants.iter().enumerate().filter(|(index, _)| !subset.contains(index));
        let experiment = self.experiment.with(absent.map(|(_, (_, spot))| Edit::Remove(spot.clone())));
        experiment.watching(self.entrants.iter().map(|(_, spot)| spot.clone()))
    }

    fn contest(&self) -> Contest {
        let entrant =
            |(id, _): &(PartId, Spot)| Entrant { name: id.to_string(), marked: !self.by_steps, ..Entrant::default() };
        Contest {
            entrants: self.entrants.iter().map(entrant).collect(),
            by_steps: self.by_steps,
            runs: 1,
            ..Contest::default()
        }
    }
}

impl Judged {
    pub fn verdict(&self, id: PartId) -> Verdict {
        self.answer.candidates[&id.to_string()]
    }

    pub fn shadowed_by(&self, id: PartId) -> Vec<PartId> {
        self.answer
            .shadowed_by
            .get(&id.to_string())
            .into_iter()
            .flatten()
            .filter_map(|name| name.parse().ok())
            .collect()
    }

    /// The outcome with only the entrants that are kept, if the judge asked for that launch.
    pub fn with(&self, is_kept: impl Fn(PartId) -> bool) -> Option<&Outcome> {
        self.outcomes.get(&Subset::from_iter((0..self.entrants.len()).filter(|&index| is_kept(self.entrants[index]))))
    }
}

/// `shows` is given an entry's position and one of its parts. An entry is `None` if one of its launches failed.
pub fn judge_all(
    launcher: &Launcher,
    entries: &[Entry],
    shows: impl Fn(usize, PartId, &Experiment, &Outcome) -> bool,
) -> Vec<Option<Judged>> {
    let mut judged = Vec::from_iter(entries.iter().map(|_| None));
    let start = |(index, entry): (usize, &Entry)| (index, (entry.contest(), judge::Seen::default(), BTreeMap::new()));
    let mut open = BTreeMap::from_iter(entries.iter().enumerate().map(start));
    while !open.is_empty() {
        let mut wanted = Vec::new();
        open.retain(|&index, (contest, seen, outcomes)| match judge::judge(contest, seen) {
            Ok(answer) => {
                let entrants = entries[index].entrants.iter().map(|(id, _)| *id).collect();
                judged[index] = Some(Judged { entrants, answer, outcomes: std::mem::take(outcomes) });
                false
            }
            Err(trials) => {
                wanted.extend(trials.into_iter().map(|trial| (index, trial)));
                true
            }
        });
        let experiments = Vec::from_iter(wanted.iter().map(|(index, trial)| entries[*index].keeping(&trial.subset)));
        for (((index, trial), experiment), outcome) in
            wanted.into_iter().zip(&experiments).zip(launcher.run(&experiments))
        {
            let (Some(outcome), Some((_, seen, outcomes))) = (outcome, open.get_mut(&index)) else {
                open.remove(&index);
                continue;
            };
            let entry = &entries[index];
            let shown = trial
                .subset
                .iter()
                .copied()
                .filter(|&entrant| shows(index, entry.entrants[entrant].0, experiment, &outcome));
            let steps = outcome.steps.iter().flatten().copied().filter(|_| entry.by_steps).collect();
            let (facts, halted) = (Facts { steps, ..Facts::default() }, outcome.seen.halted);
            seen.0
                .insert(trial.clone(), Observation { facts, shown: shown.collect(), halted, ..Observation::default() });
            outcomes.insert(trial.subset, outcome);
        }
    }
    judged
}
