//! Finds the settings that a client does not know and does not mention.
//!
//! A client checks the type of a setting that it knows. So a key is given a value of no sensible type: if the client
//! lets that pass, although it objects under the key that was probably meant, the key is unknown.

use serde_json::{Value, json};

use super::copy::{Edit, PartKind, Spot, Standing};
use super::experiment::{Frame, Outcome, Purpose};
use super::launcher::Launcher;
use super::remedy::Remedy;
use super::spelling::{meant_keys, unknown_depth};
use super::subject::{Subject, nested};
use crate::spec::Mechanism;

/// One known key among the suspects can void the whole file, and they are then tried again without that key.
const MAX_ROUNDS: usize = 4;

pub struct UnknownKey {
    pub spot: Spot,
    /// Writing the key that was probably meant.
    pub remedy: Option<Remedy>,
}

fn nonsense() -> Value {
    json!([[{"nonsense": true}]])
}

fn objects(outcome: &Outcome, keys: &[String]) -> bool {
    let last = keys.last().map_or("", String::as_str);
    outcome.seen.complaints.iter().any(|complaint| complaint.text.contains(last))
}

impl Subject<'_> {
    pub fn unknown_keys(&self, launcher: &Launcher, frame: &Frame) -> Vec<UnknownKey> {
        let mut suspects = std::collections::BTreeMap::<Spot, Option<Vec<String>>>::new();
        for (id, part) in self.parts().filter(|(_, part)| !matches!(part.kind, PartKind::Text { .. })) {
            let (file, keys) = (self.file_of(id), &part.spot.keys);
            let is_checked = file.standing == Standing::Own
                && file.mechanism == Mechanism::Settings
                && !self.client.explain.experiments.keys.is_empty()
                && file.place.as_ref().is_some_and(|place| !place.as_str().ends_with(".env"));
            let is_repaired = frame.repairs.iter().any(|edit| edit.touches(&part.spot));
            let Some(depth) = unknown_depth(self.client, keys).filter(|_| is_checked && !is_repaired) else { continue };
            let meant = meant_keys(self.client, keys, depth);
            // With no report, only the client's objection under another key is evidence.
            if meant.is_some() || self.client.report.is_some() && matches!(part.kind, PartKind::Setting) {
                suspects.insert(part.spot.above(depth), meant);
            }
        }
        let start = frame.experiment(Purpose::Settings, Vec::new());
        let mut unknown = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let edits = suspects.keys().map(|spot| Edit::Set(spot.clone(), nonsense()));
            let Some(outcome) = (!suspects.is_empty()).then(|| launcher.run_one(start.with(edits))).flatten() else {
                break;
            };
            let count = suspects.len();
            suspects.retain(|spot, _| !objects(&outcome, &spot.keys));
            if suspects.len() == count {
                let passes = |spot: &Spot| match &outcome.seen.report {
                    Some(_) => outcome
                        .seen
                        .reported(&spot.keys)
                        .is_some_and(|value| value.as_array().is_some_and(|items| items.contains(&nonsense()[0]))),
                    None => !outcome.seen.halted,
                };
                unknown.extend(std::mem::take(&mut suspects).into_iter().filter(|(spot, _)| passes(spot)));
            }
        }

        let control = |(spot, meant): &(Spot, Option<Vec<String>>)| {
            let (place, meant) = self.config.files[spot.file].place.clone().zip(meant.as_ref())?;
            let right = Spot { file: spot.file, keys: meant.clone() };
            let edit = match self.config.value(&right) {
                Some(_) => Edit::Set(right, nonsense()),
                None => Edit::Merge(place, nested(meant, nonsense()).into()),
            };
            Some(start.with([Edit::Remove(spot.clone()), edit]).watching([spot.above(0)]))
        };
        let controls = Vec::from_iter(unknown.iter().map(control));
        let mut outcomes = launcher.run(&Vec::from_iter(controls.iter().flatten().cloned())).into_iter();
        let confirmed = |((spot, meant), control): ((Spot, Option<Vec<String>>), Option<_>)| {
            let outcome = control.and_then(|_| outcomes.next().flatten());
            let is_checked = |meant: &Vec<String>| {
                outcome.as_ref().is_some_and(|outcome| {
                    let is_dropped = outcome.seen.report.is_some() && outcome.seen.reported(meant) != Some(&nonsense());
                    objects(outcome, meant) || is_dropped
                })
            };
            let remedy = meant.filter(is_checked).and_then(|meant| self.rekeyed(&spot, spot.keys.len(), &meant));
            (remedy.is_some() || self.client.report.is_some()).then_some(UnknownKey { spot, remedy })
        };
        unknown.into_iter().zip(controls).filter_map(confirmed).collect()
    }
}
