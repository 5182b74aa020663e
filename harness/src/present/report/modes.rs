//! Where a headless run, the terminal and the client's own listing disagree about one layout.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;

use super::{Cell, table};
use crate::present::answer::PlainAnswer;
use crate::present::table::agreement::{Across, disagree};
use crate::spec::answer::Answer;
use crate::spec::scenario::{Mode, Scenario};

/// The way in which a scenario uses the client, in the order in which twins are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Way {
    Headless,
    Terminal,
    Listing,
    Lookup,
}

impl Way {
    fn of(scenario: &Scenario) -> Self {
        match scenario.mode {
            Mode::Headless => Self::Headless,
            Mode::Interactive => Self::Terminal,
            Mode::List if scenario.get.is_none() => Self::Listing,
            Mode::List => Self::Lookup,
        }
    }
}

/// By scenario id: the id that names the scenario's group of twins, and the scenario's way.
type Groups<'a> = BTreeMap<&'a str, (&'a str, Way)>;

/// A scenario joins the one that its `twin_of` names, or else the first that lays out the same in an earlier way.
fn groups<'a>(scenarios: impl IntoIterator<Item = &'a Scenario>) -> Groups<'a> {
    let mut scenarios = Vec::from_iter(scenarios);
    scenarios.sort_by_key(|scenario| (Way::of(scenario), &scenario.id));
    // Most scenarios have no twin, which their candidates' names tell sooner than their whole layouts do.
    let outline = |scenario: &'a Scenario| (scenario.mechanism, Vec::from_iter(scenario.candidates.keys()));
    let in_other_ways = scenarios.iter().copied().filter(|scenario| Way::of(scenario) != Way::Headless);
    let outlines = BTreeSet::from_iter(in_other_ways.map(outline));
    let (mut groups, mut by_layout) = (Groups::new(), BTreeMap::new());
    for scenario in scenarios {
        let own = (scenario.id.as_str(), Way::of(scenario));
        let layout = outlines.contains(&outline(scenario)).then(|| scenario.layout_in_any_mode().to_string());
        let first = layout.map_or(own, |layout| *by_layout.entry(layout).or_insert(own));
        let twin = scenario.twin_of.as_deref().unwrap_or(if first.1 < own.1 { first.0 } else { own.0 });
        groups.insert(own.0, (groups.get(twin).map_or(twin, |(group, _)| group), own.1));
    }
    groups
}

/// The answers of twins: scenarios that ask one question in different modes.
pub struct Twins<'a> {
    groups: Groups<'a>,
    scenarios: BTreeMap<&'a str, &'a Scenario>,
    /// By group, client and version.
    answers: BTreeMap<(&'a str, &'a str, &'a Version), Answers<'a>>,
}

/// The answers of one group, by way and scenario id.
type Answers<'a> = BTreeMap<(Way, &'a str), &'a Answer>;

/// The ids in a group whose answers differ from one that was observed in another way.
fn disagreeing<'a>(group: &Answers<'a>, way: Way, answer: &Answer) -> Vec<&'a str> {
    let others = group.iter().filter(|((other, _), _)| *other != way);
    others.filter(|(_, other)| disagree(answer, other, Across::Modes)).map(|((_, id), _)| *id).collect()
}

impl<'a> Twins<'a> {
    pub fn of(cells: &[Cell<'a>], scenarios: impl IntoIterator<Item = &'a Scenario>) -> Self {
        let scenarios = BTreeMap::from_iter(scenarios.into_iter().map(|scenario| (scenario.id.as_str(), scenario)));
        let mut twins = Self { groups: groups(scenarios.values().copied()), scenarios, answers: BTreeMap::new() };
        for cell in cells {
            if let (Some(&(group, way)), Ok(entry)) = (twins.groups.get(cell.scenario), cell.result) {
                let answers = twins.answers.entry((group, cell.client, cell.version)).or_default();
                answers.insert((way, cell.scenario), &entry.answer);
            }
        }
        twins
    }

    /// The ids of the twins that disagree with a cell.
    pub fn disagreeing(&self, cell: &Cell<'a>) -> Vec<&'a str> {
        let ids = || {
            let &(group, way) = self.groups.get(cell.scenario)?;
            Some(disagreeing(self.answers.get(&(group, cell.client, cell.version))?, way, &cell.result.ok()?.answer))
        };
        ids().unwrap_or_default()
    }

    /// A cell's JSON line, with `disagrees_with` if any twin does.
    pub fn json(&self, cell: &Cell<'a>) -> serde_json::Value {
        let (mut line, ids) = (cell.json(), self.disagreeing(cell));
        if !ids.is_empty() {
            line["disagrees_with"] = ids.into();
        }
        line
    }

    /// A table of the layouts whose twins disagree, after an empty line. Empty if there is none.
    pub fn table(&self) -> String {
        let mut rows = Vec::new();
        for ((layout, client, version), group) in &self.answers {
            if group.iter().any(|((way, _), answer)| !disagreeing(group, *way, answer).is_empty()) {
                let said = group.iter().map(|((way, id), answer)| {
                    // Twins are worded for different questions, so a yes or no would not say what differs.
                    format!("{way}: {}", PlainAnswer::from_verdicts(self.scenarios[id], client, answer).summary())
                });
                rows.push(vec![(*layout).to_owned(), format!("{client} {version}"), Vec::from_iter(said).join("\n")]);
            }
        }
        if rows.is_empty() {
            return String::new();
        }
        format!("\n{}", table::render(&["The modes disagree", "Client", "Answers"].map(String::from), rows, &[28, 17]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::input::Input;

    #[test]
    fn twins_have_one_layout_or_say_so_whatever_their_ids() {
        let scenarios = [
            ("plain", "candidates.a.scope = 'user'"),
            ("repeated", "candidates.a.scope = 'user'"),
            ("listed", "candidates.a.scope = 'user'\nmode = 'list'"),
            ("plain-list", "candidates.a.scope = 'user'\nmode = 'list'\ntrusted = false"),
            ("named", "candidates.a.scope = 'project'\nmode = 'list'\nget = 'db'\ntwin_of = 'listed'"),
        ]
        .map(|(id, keys)| {
            Scenario::parse(id, Input::new(id, &format!("question = '{id}'\nmechanism = 'mcp'\n{keys}")), &[]).unwrap()
        });
        let groups = groups(&scenarios);
        let found = scenarios.each_ref().map(|scenario| groups[scenario.id.as_str()].0);
        assert_eq!(found, ["plain", "repeated", "plain", "plain-list", "plain"]);
    }
}
