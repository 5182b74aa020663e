//! Traces each complaint of the client to a spot in the config, and finds the edit that ends it.
//!
//! One bad value can stop a client or void a file. The rest of the config is therefore examined with these edits made.

use std::sync::Arc;

use serde_json::Value;

use super::copy::{Edit, PartKind, Spot};
use super::experiment::{Experiment, Frame, Outcome};
use super::launcher::Launcher;
use super::remedy::{Cause, Remedy};
use super::seen::Complaint;
use super::subject::Subject;
use crate::base::sandbox_paths::{TreePath, from_root_words};

/// A client that stops at its first error needs a round for each.
const MAX_ROUNDS: usize = 12;

pub struct Traced {
    pub complaint: Complaint,
    /// `None` if the client says it with none of the user's files there.
    pub spot: Option<Spot>,
    pub remedy: Option<Remedy>,
    /// It is about a value that we replaced, or a file that we did not copy.
    pub is_ours: bool,
    /// What the rest of the config is examined with.
    pub edits: Vec<Edit>,
}

fn has_word(text: &str, word: &str) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"_-/".contains(c));
    text.match_indices(word)
        .any(|(at, _)| is_edge(text[..at].chars().last()) && is_edge(text[at + word.len()..].chars().next()))
}

fn is_gone(complaint: &Complaint, outcome: &Option<Outcome>) -> bool {
    outcome.as_ref().is_some_and(|outcome| {
        (complaint.fatal || !outcome.seen.halted)
            && !outcome.seen.complaints.iter().any(|other| other.is_same_as(complaint))
    })
}

impl Subject<'_> {
    /// The spots that a complaint seems to name: by a rule's text, by a dotted key, by a name, or by a file.
    fn suspects(&self, complaint: &Complaint) -> Vec<Spot> {
        let (files, text) = (&self.config.files, &complaint.text);
        let is_named = |file: usize| {
            let places = [&files[file].place, &files[file].target].into_iter().flatten();
            places.map(TreePath::absolute).any(|path| complaint.words().contains(&path))
        };
        let named = Vec::from_iter((0..files.len()).filter(|&file| is_named(file)));
        let parts = Vec::from_iter(self.config.parts.iter().filter(|part| {
            if named.is_empty() { self.is_own(part.spot.file) } else { named.contains(&part.spot.file) }
        }));
        let quoted = |spot: &Spot| self.config.value(spot).and_then(Value::as_str).filter(|rule| has_word(text, rule));
        let rules = parts.iter().filter(|part| matches!(part.kind, PartKind::Rule { .. }));
        // A complaint about one rule may go on to suggest another.
        let rules = Vec::from_iter(rules.filter_map(|part| {
            Some(((text.find(quoted(&part.spot)?)?, usize::MAX - quoted(&part.spot)?.len()), &part.spot))
        }));
        if let Some(first) = rules.iter().map(|(rank, _)| rank).min() {
            return rules.iter().filter(|(rank, _)| rank == first).map(|(_, spot)| (*spot).clone()).collect();
        }
        let (mut keyed, dotted) = (std::collections::BTreeSet::new(), text.replace('[', ".").replace(']', ""));
        for part in &parts {
            let fields =
                self.config.value(&part.spot).and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys());
            let spots = (1..=part.spot.keys.len())
                .map(|depth| part.spot.above(depth))
                .chain(fields.map(|key| part.spot.child(key)));
            // A last key counts by itself if it cannot be a word of the sentence.
            let has_last = |spot: &Spot| {
                spot.keys.last().is_some_and(|key| key.matches('_').count() > 1 && has_word(&dotted, key))
            };
            keyed.extend(spots.filter(|spot| has_word(&dotted, &spot.keys.join(".")) || has_last(spot)));
        }
        let deepest = Vec::from_iter(
            keyed.iter().filter(|spot| !keyed.iter().any(|other| other != *spot && spot.holds(other))).cloned(),
        );
        let alone = named.iter().filter(|&&file| parts.iter().filter(|part| part.spot.file == file).count() < 2);
        let is_broken = named.iter().any(|&file| files[file].fault.is_some());
        if deepest.is_empty() || is_broken {
            alone.map(|&file| Spot { file, keys: Vec::new() }).collect()
        } else {
            deepest
        }
    }

    /// Whether the client may be complaining of something that only the copy has, or lacks.
    fn is_ours(&self, complaint: &Complaint, spot: &Spot) -> bool {
        pattern! {
            ABOUT_VALUE = concat!(
                "(?i)invalid (value|url|uri|enum|option|format|string|uuid)|unknown variant|",
                "must (be an? (valid|absolute)|match|start)|",
                "no such file|not found|does not exist|failed to (start|connect)|did not return|returned|ENOENT",
            );
        }
        let is_replaced = |value: &Value| {
            self.config.show(&value.to_string()).contains('…')
                || value.to_string().contains(crate::base::sandbox_paths::PROBE)
        };
        let paths = complaint
            .text
            .split(|c: char| c.is_whitespace() || "`'\"():,".contains(c))
            .filter(|word| word.starts_with('/'));
        let is_uncopied = |path: TreePath| {
            self.workspace.real(&path).exists()
                && self
                    .config
                    .files
                    .iter()
                    .all(|file| file.place.as_ref() != Some(&path) && file.target.as_ref() != Some(&path))
        };
        let mut paths = paths.filter_map(|path| TreePath::parse(&from_root_words(path)).ok());
        let value =
            self.config.value(spot).filter(|value| !value.is_object() || !complaint.text.contains("unknown variant"));
        let is_about_copy = value.is_some_and(is_replaced) && !spot.keys.is_empty() || paths.any(is_uncopied);
        let parts = self.parts_at(spot);
        let is_withheld = !parts.is_empty() && parts.iter().all(|&id| self.part(id).withheld.is_some());
        is_withheld || is_about_copy && ABOUT_VALUE.is_match(&complaint.text)
    }

    /// The remedies for a complaint about a spot. A rule that holds back is never simply removed.
    fn answers(&self, complaint: &Complaint, spot: &Spot) -> Vec<Remedy> {
        let mut remedies = Vec::from_iter(self.resaved(spot.file).filter(|_| spot.keys.is_empty()));
        let parts = self.parts_at(spot);
        let Some(&id) = parts.first() else { return remedies };
        remedies.extend(self.repairs(id, spot, &complaint.text));
        if matches!(self.part(id).kind, PartKind::Setting | PartKind::Program { .. })
            && !complaint.fatal
            && spot.holds(&self.part(id).spot)
        {
            remedies.extend(self.moves(id, spot).pop());
        }
        let holds_back =
            |&id: &usize| self.asks_for(id).is_some_and(|result| result != crate::spec::answer::StepResult::Ran);
        if !spot.keys.is_empty() && !parts.iter().any(holds_back) {
            let fix = format!("correct it as the message says, or remove it from {}", self.at(spot));
            remedies.push(Remedy::new(Cause::Spelling, [Edit::Remove(spot.clone())], String::new(), fix));
        }
        remedies
    }

    /// Finds a complaint's spot by taking ever more files away, and then ever more parts of one file.
    fn search(&self, launcher: &Launcher, start: &Experiment, complaint: &Complaint) -> Option<Spot> {
        let first_of = |spots: Vec<Spot>, start: &Experiment| {
            let without = |count: usize| start.with(spots[..count].iter().cloned().map(Edit::Remove));
            let index = launcher.bisect(spots.len(), |count| is_gone(complaint, &launcher.run_one(without(count))))?;
            Some((spots[index].clone(), without(index)))
        };
        // Files of settings come first, and taking them away could take the definitions that they name along.
        let files = (0..self.config.files.len()).rev().map(|file| Spot { file, keys: Vec::new() });
        let (file, start) = first_of(files.collect(), start)?;
        let is_resaved = |remedy: Remedy| is_gone(complaint, &launcher.run_one(remedy.applied_to(&start)));
        if self.resaved(file.file).is_some_and(is_resaved) {
            return Some(file);
        }
        let parts = self.parts_at(&file).into_iter().map(|id| self.part(id).spot.clone());
        Some(first_of(parts.collect(), &start).map_or(file, |(spot, _)| spot))
    }

    /// Each new complaint, once for each spot whose removal changes it.
    fn locate(&self, launcher: &Launcher, new: &[(&Experiment, Complaint)]) -> Vec<(usize, Option<Spot>)> {
        let (mut suspects, mut experiments) = (Vec::new(), Vec::new());
        for (index, (start, complaint)) in new.iter().enumerate() {
            let spots = self.suspects(complaint);
            experiments
                .extend(spots.iter().map(|spot| start.with([Edit::Remove(spot.clone())]).watching(spots.clone())));
            suspects.extend(spots.into_iter().map(|spot| (index, Some(spot))));
        }
        let tried = suspects.into_iter().zip(launcher.run(&experiments));
        let mut found = Vec::from_iter(
            tried.filter(|((index, _), outcome)| is_gone(&new[*index].1, outcome)).map(|(found, _)| found),
        );
        for (index, (start, complaint)) in new.iter().enumerate() {
            if found.iter().all(|(known, _)| *known != index) {
                found.push((index, self.search(launcher, start, complaint)));
            }
        }
        found
    }

    /// Adds the edits that end the client's complaints to `frame`.
    pub fn trace_complaints(&self, launcher: &Launcher, frame: &mut Frame) -> Vec<Traced> {
        let mut traced = Vec::<Traced>::new();
        for _ in 0..MAX_ROUNDS {
            let (starts, mut new) = (self.starts(frame), Vec::<(&Experiment, Complaint)>::new());
            // The launch for settings leaves most files out, so it is the quicker one to repeat.
            for (start, outcome) in starts.iter().zip(launcher.run(&starts)).rev() {
                for complaint in outcome.iter().flat_map(|outcome| &outcome.seen.complaints) {
                    let is_settled = |known: &Traced| known.spot.is_none() && known.complaint.is_same_as(complaint);
                    if !traced.iter().any(is_settled) && new.iter().all(|(_, other)| other.text != complaint.text) {
                        new.push((start, complaint.clone()));
                    }
                }
            }
            if new.is_empty() {
                return traced;
            }
            let found = self.locate(launcher, &new);
            let attempts = found.iter().map(|(index, spot)| {
                let ((start, complaint), spot) =
                    (&new[*index], spot.as_ref().filter(|spot| !self.is_ours(&new[*index].1, spot)));
                let remedies = spot.map(|spot| self.answers(complaint, spot)).unwrap_or_default();
                ((*start).clone().watching(spot.cloned()), remedies)
            });
            let remedies = launcher.first_remedies(attempts.collect(), |position, remedy, _, outcome| {
                let (complaint, spot) = (&new[found[position].0].1, found[position].1.as_ref());
                // The edit must not merely trade the complaint for another about the same thing.
                let mut words = Vec::from_iter(
                    spot.and_then(|spot| spot.keys.iter().rfind(|key| key.parse::<usize>().is_err())).cloned(),
                );
                words
                    .extend(spot.into_iter().flat_map(|spot| self.parts_at(spot)).map(|id| self.part(id).name.clone()));
                words.extend(remedy.edits.iter().filter_map(|edit| match edit {
                    Edit::Rename(_, word) | Edit::Set(_, Value::String(word)) => Some(word.clone()),
                    _ => None,
                }));
                let is_new = |other: &&Complaint| new.iter().all(|(_, old)| !old.is_same_as(other));
                let mut others = outcome.seen.complaints.iter().filter(is_new);
                let is_traded = others.any(|other| words.iter().any(|word| has_word(&other.text, word)));
                is_gone(complaint, &Some(outcome.clone())) && !is_traded
            });
            for ((index, spot), remedy) in found.into_iter().zip(remedies) {
                let complaint = new[index].1.clone();
                let whole = |spot: &Spot| {
                    let part =
                        self.parts_at(spot).first().map(|&id| &self.part(id).spot).filter(|part| part.holds(spot));
                    vec![Edit::Remove(part.unwrap_or(spot).clone())]
                };
                let edits =
                    remedy.as_ref().map(|remedy| remedy.edits.clone()).or(spot.as_ref().map(whole)).unwrap_or_default();
                let is_ours = spot.as_ref().is_some_and(|spot| self.is_ours(&complaint, spot));
                match traced.iter_mut().find(|known| spot.is_some() && known.spot == spot) {
                    // Its first remedy was not enough after all.
                    Some(known)
                        if !known.complaint.is_same_as(&complaint) || frame.repairs.contains(&known.edits[0]) =>
                    {
                        known.edits = spot.as_ref().map(whole).unwrap_or_default();
                    }
                    Some(_) => {}
                    None => traced.push(Traced { complaint, spot, remedy, is_ours, edits }),
                }
            }
            frame.repairs = Arc::new(traced.iter().flat_map(|known| known.edits.clone()).collect());
        }
        launcher.fail(format!(
            "the client still complains after {MAX_ROUNDS} rounds of repairs: mend what is listed, and run again"
        ));
        traced
    }
}
