//! Remedies that take away a setting which turns a part off.

use serde_json::Value;

use super::{Cause, Remedy};
use crate::explain::copy::{Edit, PartId, PartKind, Spot};
use crate::explain::subject::{Subject, is_inside};
use crate::spec::Mechanism;

/// Whether a key is named as one that turns things on or off.
pub fn is_switch(key: &str) -> bool {
    pattern! {
        SWITCH = "(?i)abled?|exclu|den(y|ied)|allow|only|override|trust(_level|Dialog)|file_?names?";
    }
    SWITCH.is_match(key)
}

/// The words by which a switch's key says that it is about a mechanism.
fn topic(mechanism: Mechanism) -> &'static [&'static str] {
    match mechanism {
        Mechanism::Mcp => &["mcp"],
        Mechanism::Hooks => &["hook"],
        Mechanism::Permissions => &["permissionrules"],
        Mechanism::Instructions | Mechanism::Rules => &["md", "context", "doc"],
        Mechanism::Skills | Mechanism::Commands => &["skill", "command"],
        Mechanism::Agents => &["agent"],
        Mechanism::Settings => &[],
    }
}

impl Subject<'_> {
    /// Taking away each field or setting that could turn a part off, or limit it.
    pub(super) fn switches(&self, id: PartId) -> Vec<Remedy> {
        const MAX_SWITCHES: usize = 6;
        pattern! {
            CONDITION = "^(paths|globs|applyTo|if|mode|hidden|disable-model-invocation)$";
        }
        let part = self.part(id);
        let without = |cause, spot: Spot, verb: &str| {
            let why = format!("`{}` at {} {verb}", self.key(&spot), self.at(&spot));
            Remedy::new(cause, [Edit::Remove(spot)], why, String::new())
        };
        let fields =
            self.config.value(&part.spot).and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys());
        let own = fields.filter_map(|key| match CONDITION.is_match(key) {
            true => Some(without(Cause::Condition, part.spot.child(key), "limits when it applies")),
            false => is_switch(key).then(|| without(Cause::Switch, part.spot.child(key), "turns it off")),
        });
        let names_it =
            |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == part.name);
        let others = self.parts().filter(|(other, switch)| {
            let (key, value) =
                (switch.name.to_lowercase(), self.config.value(&switch.spot).map(Value::to_string).unwrap_or_default());
            let is_on_topic = topic(part.mechanism).iter().any(|word| key.contains(word)) && is_switch(&key);
            *other != id
                && match switch.kind {
                    PartKind::Setting => {
                        is_on_topic
                            || part.mechanism != Mechanism::Settings && (names_it(&switch.name) || names_it(&value))
                    }
                    PartKind::Rule { .. } => part.mechanism.traits().has_body && names_it(&switch.name),
                    _ => !switch.marked && (switch.mechanism, &switch.name) == (part.mechanism, &part.name),
                }
        });
        let others = others.map(|(_, switch)| without(Cause::Switch, switch.spot.clone(), "turns it off"));
        // A skill's folder may hold settings of its own.
        let folder = self
            .file_of(id)
            .place
            .as_ref()
            .and_then(|place| place.ancestors().nth(1))
            .filter(|_| part.mechanism == Mechanism::Skills);
        let is_beside = |other: PartId| {
            self.file_of(other)
                .place
                .as_ref()
                .zip(folder.as_ref())
                .is_some_and(|(place, folder)| is_inside(place, folder))
        };
        let beside = self.parts().filter(|(other, switch)| {
            matches!(switch.kind, PartKind::Setting) && is_switch(&switch.name) && is_beside(*other)
        });
        let beside = beside.map(|(_, switch)| without(Cause::Condition, switch.spot.clone(), "limits when it applies"));
        own.chain(beside.chain(others).take(MAX_SWITCHES)).collect()
    }
}
