//! Remedies that let a part win over those that hide it.

use serde_json::{Value, json};

use super::{Cause, Remedy};
use crate::base::sandbox_paths::TreePath;
use crate::explain::copy::{Edit, PartId, PartKind, marker};
use crate::explain::subject::{Subject, short_list};
use crate::layout::Content;
use crate::spec::Mechanism;
use crate::spec::answer::StepResult;
use crate::spec::scenario::Kind;

impl Subject<'_> {
    /// The ways to have a hidden instruction file read through a file with the winner's name, in its own folder.
    fn inclusions(&self, id: PartId, winner: PartId) -> Option<Vec<Remedy>> {
        let (folder, name) = self.file_of(id).place.as_ref()?.as_str().rsplit_once('/')?;
        let beside =
            TreePath::parse(&format!("{folder}/{}", self.file_of(winner).place.as_ref()?.as_str().rsplit('/').next()?))
                .ok()?;
        let (from, to) = (self.path(self.part(id).spot.file), self.short(&beside));
        let add = |text: String, fix| {
            Remedy::new(
                Cause::Place,
                [Edit::Merge(beside.clone(), Content::Text(format!("\n{text}\n")))],
                String::new(),
                fix,
            )
        };
        let import = self
            .client
            .explain
            .experiments
            .follows_imports
            .then(|| add(format!("@{name}"), format!("put the line `@{name}` in {to}")));
        Some(
            import
                .into_iter()
                .chain([add(marker(id).to_string(), format!("move the text of {from} to {to}"))])
                .collect(),
        )
    }

    /// The changes that could let a part win over those that hide it. None of them removes a deny rule.
    pub fn promotions(&self, id: PartId, by: &[PartId]) -> Vec<Remedy> {
        if self.part(id).mechanism == Mechanism::Instructions && self.is_own(self.part(id).spot.file) {
            return self.inclusions(id, by[0]).unwrap_or_default();
        }
        let is_deny =
            |&other: &PartId| matches!(self.part(other).kind, PartKind::Rule { decision: Some(Kind::Deny), .. });
        if self.asks_for(id).is_none_or(|asked| asked == StepResult::Ran) || by.iter().any(is_deny) {
            return Vec::new();
        }
        let (part, winners) = (self.part(id), short_list(by.iter().map(|&other| self.named(other))));
        let remedy = |edits: Vec<Edit>, fix: String| Remedy::new(Cause::Spelling, edits, String::new(), fix);
        let (mut remedies, value) = (Vec::new(), self.config.value(&part.spot).cloned().unwrap_or_default());
        let (above, key) = (part.spot.above(part.spot.keys.len().saturating_sub(1)), part.spot.keys.last());
        if let Some((Value::Object(mut rules), key)) = self.config.value(&above).cloned().zip(key) {
            rules.shift_remove(key);
            rules.insert(key.clone(), value.clone());
            remedies.push(remedy(vec![Edit::Set(above, rules.into())], format!("put it after {winners}")));
        }
        if value["priority"].is_number() {
            let fix = format!("give it a higher `priority` than {winners}");
            remedies.push(remedy(vec![Edit::Set(part.spot.child("priority"), json!(999))], fix));
        }
        let removals = by.iter().map(|&other| Edit::Remove(self.part(other).spot.clone())).collect();
        remedies.into_iter().chain([remedy(removals, format!("remove {winners}"))]).collect()
    }
}
