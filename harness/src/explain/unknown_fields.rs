//! Finds the fields that a client passes over in silence, in a server or a text that it otherwise takes.
//!
//! Only a field that is named nearly as one of the client's own is suspected. It is unknown if it does nothing as it is
//! written, and does its work under the client's own name.

use serde_json::{Value, json};

use super::copy::{Edit, PartId, PartKind, Spot, marker};
use super::experiment::{Experiment, Outcome};
use super::launcher::Launcher;
use super::seen::Seen;
use super::spelling::meant_field;
use super::subject::Subject;
use super::unknown_keys::UnknownKey;
use crate::spec::Mechanism;

/// The fields of a text that keep it from the model until it is needed.
const LIMITS: [&str; 3] = ["paths", "applyTo", "disable-model-invocation"];

struct Suspect {
    part: PartId,
    spot: Spot,
    meant: String,
    /// For a server, a value that its probe would record.
    value: Option<Value>,
}

impl Subject<'_> {
    fn suspect_fields(&self, id: PartId) -> Vec<Suspect> {
        let part = self.part(id);
        let shapes =
            self.client.mechanisms.get(&part.mechanism).into_iter().flat_map(|support| support.shapes.values());
        let label = marker(id).label().to_string();
        let recorded = |(key, template): (&String, &Value)| match template.as_str()? {
            "{{ env }}" | "{{ headers }}" => Some((key.clone(), Some(json!({"X_FIELD": label})))),
            _ => None,
        };
        let own: Vec<(String, Option<Value>)> = match part.kind {
            PartKind::Server { .. } => shapes.filter_map(Value::as_object).flatten().filter_map(recorded).collect(),
            _ if part.mechanism == Mechanism::Instructions => Vec::new(),
            _ => LIMITS.map(|key| (key.to_owned(), None)).into(),
        };
        let Some(fields) = self.config.value(&part.spot).and_then(Value::as_object) else { return Vec::new() };
        let suspect = |key: &String| {
            let meant =
                meant_field(key, own.iter().map(|(key, _)| key.as_str()).filter(|key| !fields.contains_key(*key)))
                    .into_iter();
            let with_value =
                |meant: &str| Some((meant.to_owned(), own.iter().find(|(key, _)| key == meant)?.1.clone()));
            Vec::from_iter(meant.filter_map(with_value).map(|(meant, value)| Suspect {
                part: id,
                spot: part.spot.child(key),
                meant,
                value,
            }))
        };
        fields.keys().flat_map(suspect).collect()
    }

    /// `start` is the launch for definitions, and `seen` is what it showed.
    pub fn unknown_fields(&self, launcher: &Launcher, start: &Experiment, seen: &Seen) -> Vec<UnknownKey> {
        let shown = self.parts().filter(|(id, part)| seen.was_sent(*id) && self.is_own(part.spot.file));
        let mut suspects = Vec::from_iter(shown.flat_map(|(id, _)| self.suspect_fields(id)));
        suspects.retain(|suspect| !start.frame.repairs.iter().any(|edit| edit.touches(&suspect.spot)));
        let both_ways = |suspect: &Suspect| {
            let as_written =
                start.with(suspect.value.iter().map(|value| Edit::Set(suspect.spot.clone(), value.clone())));
            let renamed = as_written.with([Edit::Rename(suspect.spot.clone(), suspect.meant.clone())]);
            [as_written, renamed].map(|experiment| experiment.watching([self.part(suspect.part).spot.clone()]))
        };
        let outcomes = launcher.run(&Vec::from_iter(suspects.iter().flat_map(both_ways)));
        let works = |suspect: &Suspect, outcome: &Option<Outcome>| {
            let (seen, label) = (
                &outcome.as_ref().filter(|outcome| !outcome.seen.halted)?.seen,
                marker(suspect.part).label().to_string(),
            );
            Some(match suspect.value {
                Some(_) => seen.records.iter().any(|record| record.to_json().contains(&label)),
                None => !seen.was_sent(suspect.part),
            })
        };
        let tried = suspects.iter().zip(outcomes.chunks(2));
        let unknown = tried.filter(|(suspect, both)| {
            (works(suspect, &both[0]), works(suspect, &both[1])) == (Some(false), Some(true))
        });
        let found = |(suspect, _): (&Suspect, _)| {
            let meant = self.part(suspect.part).spot.child(&suspect.meant).keys;
            UnknownKey { spot: suspect.spot.clone(), remedy: self.rekeyed(&suspect.spot, meant.len(), &meant) }
        };
        unknown.map(found).collect()
    }
}
