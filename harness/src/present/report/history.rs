//! Changes between versions, in plain words and as JSON lines.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde_json::{Value, json};

use crate::base::text::{count, wrap};
use crate::layout::Plan;
use crate::present::answer::{self, PlainAnswer, PlainChange};
use crate::spec::answer::Launch;
use crate::spec::client::Client;
use crate::spec::scenario::Scenario;
use crate::store::history::{self, Change, Comparison, Difference, Finding, Side, differences};
use crate::store::snapshot::{Entry, Snapshot};

/// Today's scenarios, from which one client's stored answers get their questions and their words.
#[derive(Clone, Copy)]
pub struct Questions<'a> {
    pub client: &'a Client,
    pub scenarios: &'a [Scenario],
}

impl<'a> Questions<'a> {
    /// A scenario's words only belong to an answer whose layout is still the scenario's.
    fn scenario(self, id: &str, entry: &Entry) -> Option<&'a Scenario> {
        let scenario = self.scenarios.iter().find(|scenario| scenario.id == id)?;
        (Plan::new(scenario, self.client).ok()?.digest() == entry.digest).then_some(scenario)
    }

    fn summary(self, id: &str, entry: &Entry) -> String {
        match self.scenario(id, entry) {
            Some(scenario) => PlainAnswer::new(scenario, &self.client.id, &entry.answer).summary(),
            None => PlainAnswer::without_scenario(&entry.answer).summary(),
        }
    }

    /// Whether a reader would call this a change of the answer, and not a difference in some detail.
    pub fn answer_changed(self, Change { scenario, last_old, first_new, .. }: &Change) -> bool {
        let (before, after) = (&last_old.entry.answer, &first_new.entry.answer);
        (self.scenario(scenario, first_new.entry))
            .is_none_or(|scenario| PlainChange::between(scenario, &self.client.id, before, after).is_some())
    }

    /// The changes of answers in a stored history, without the differences in detail. Snapshots are oldest first.
    pub fn changes_of_answers(self, snapshots: &'a [Snapshot]) -> Vec<Change<'a>> {
        let all = history::changes(snapshots).into_iter();
        let mut changes =
            Vec::from_iter(all.filter(|change| self.scenario(change.scenario, change.first_new.entry).is_none()));
        for scenario in self.scenarios.iter().filter(|scenario| self.client.is_asked(scenario)) {
            let stored = snapshots.iter().filter_map(|snapshot| snapshot.scenarios.get(&scenario.id));
            for digest in BTreeSet::from_iter(stored.map(|entry| &entry.digest)) {
                // Most answers never change, and their scenarios need not be laid out.
                let spans = answer::spans(scenario, snapshots, digest);
                if spans.len() > 1 && self.scenario(&scenario.id, spans[0].entry).is_some() {
                    changes.extend(answer::changes(scenario, &self.client.id, &spans));
                }
            }
        }
        changes
    }

    /// The question, and the answer before and after. If those read the same, each fact that differs.
    fn change(self, change: &Change) -> String {
        let Change { scenario, last_old, first_new, .. } = *change;
        let title = self.scenario(scenario, first_new.entry).map(|found| format!("{} ({scenario})", found.question));
        let mut text = wrap(title.as_deref().unwrap_or(scenario), "  ");
        let summaries = [last_old, first_new].map(|side| self.summary(scenario, side.entry));
        let mut hidden = differences(&last_old.entry.answer, &first_new.entry.answer);
        hidden.retain(|_| summaries[0] == summaries[1]);
        for ((word, side), summary) in [("before", last_old), ("after", first_new)].into_iter().zip(&summaries) {
            let facts = &side.entry.answer.facts;
            text += &wrap(&format!("{word} ({}): {summary}", side.version), "    ");
            text.extend(facts.message.iter().map(|message| wrap(message, "      ")));
            for Difference { field, before, after } in &hidden {
                let value = match field.as_str() {
                    "launches" => json!(Vec::from_iter(facts.launches.iter().map(Launch::describe))),
                    _ => if word == "before" { before } else { after }.clone(),
                };
                text += &wrap(&format!("{}: {}", field.replace('_', " "), words(&value)), "      ");
            }
        }
        text
    }

    /// Changes under a heading for each pair of versions. `remark` adds to a heading.
    pub fn text(self, changes: &[Change], remark: impl Fn(&Change) -> String) -> String {
        let mut groups = BTreeMap::<_, Vec<&Change>>::new();
        for found in changes {
            groups.entry((found.first_new.version, found.last_old.version)).or_default().push(found);
        }
        let group = |((new, old), group): ((&Version, &Version), Vec<&Change>)| {
            let heading = wrap(&format!("{} {old} → {new}{}", self.client.id, remark(group[0])), "");
            heading + &Vec::from_iter(group.iter().map(|found| self.change(found))).join("\n")
        };
        Vec::from_iter(groups.into_iter().map(group)).join("\n")
    }

    pub fn json(self, change: &Change) -> Value {
        let Change { client, scenario, last_old, first_new } = change;
        json!({
            "client": client, "scenario": scenario, "last_old": last_old.version, "first_new": first_new.version,
            "before": self.summary(scenario, last_old.entry), "after": self.summary(scenario, first_new.entry),
            "answer_changed": self.answer_changed(change),
            "differences": differences(&last_old.entry.answer, &first_new.entry.answer),
        })
    }
}

/// One version of one client, compared with the stored answers.
pub struct Compared<'a> {
    pub questions: Questions<'a>,
    pub version: &'a Version,
    pub comparisons: BTreeMap<&'a str, Comparison<'a>>,
    /// The scenarios whose run could not be judged, each with the cause.
    pub inconclusive: Vec<(&'a str, &'a str)>,
}

impl<'a> Compared<'a> {
    /// The client's id.
    pub fn client(&self) -> &'a str {
        &self.questions.client.id
    }

    pub fn with(&self, finding: Finding) -> Vec<&str> {
        self.comparisons.iter().filter(|(_, found)| found.finding == finding).map(|(id, _)| *id).collect()
    }

    /// Whether anything at all was compared.
    pub fn counts(&self) -> bool {
        self.comparisons.values().any(Comparison::counts)
    }

    fn change(&self, scenario: &'a str) -> Option<Change<'a>> {
        let found = self.comparisons.get(scenario).filter(|found| found.finding == Finding::Changed)?;
        Some(Change { client: self.client(), scenario, last_old: found.before?, first_new: found.after? })
    }

    pub fn text(&self) -> String {
        let counted = self.comparisons.values().filter(|found| found.counts());
        let against = BTreeSet::from_iter(counted.filter_map(|found| Some(found.before?.version)));
        let against = Vec::from_iter(against.iter().map(ToString::to_string)).join(", ");
        let (changed, in_detail): (Vec<_>, Vec<_>) = (self.comparisons.keys())
            .filter_map(|scenario| self.change(scenario))
            .partition(|change| self.questions.answer_changed(change));
        let same = self.with(Finding::Same).len();
        let head = match (changed.len(), in_detail.len()) {
            _ if against.is_empty() => "nothing could be compared".into(),
            (0, 0) => format!("no change in {} from {against}", count(same, "answer", "answers")),
            (changed, 0) => format!("{changed} changed and {same} the same as in {against}"),
            (changed, details) => {
                format!("{changed} changed, {details} different only in detail and {same} the same as in {against}")
            }
        };
        let mut text = wrap(&format!("{} {}: {head}", self.client(), self.version), "");
        let each = |change| format!("\n{}", self.questions.change(change));
        text.extend(changed.iter().map(each));
        if !in_detail.is_empty() {
            text += &format!("\n  Different only in detail, or in what a run can observe ({}):\n", in_detail.len());
            text.extend(in_detail.iter().map(each));
        }
        let not_compared = [
            ("Could not be judged", self.inconclusive.iter().map(|(id, _)| *id).collect()),
            ("Varies from run to run, which is no change", self.with(Finding::Unstable)),
            ("Not compared, because the scenario or the client's description was edited", self.with(Finding::Edited)),
            ("New, with no earlier answer", self.with(Finding::New)),
            ("Removed, with only an earlier answer", self.with(Finding::Removed)),
        ];
        for (heading, ids) in not_compared.iter().filter(|(_, ids)| !ids.is_empty()) {
            text += &format!("\n  {heading} ({}):\n{}", ids.len(), first_ids(ids));
        }
        text
    }

    /// A line for each scenario.
    pub fn json(&self) -> Vec<Value> {
        let (client, version) = (self.client(), self.version);
        let compared = self.comparisons.iter().map(|(scenario, Comparison { finding, before, after })| {
            let summary = |side: &Option<Side>| side.map(|side| self.questions.summary(scenario, side.entry));
            let change = self.change(scenario);
            json!({
                "client": client, "version": version, "scenario": scenario, "status": finding,
                "against": before.map(|side| side.version), "before": summary(before), "after": summary(after),
                "answer_changed": change.is_some_and(|change| self.questions.answer_changed(&change)),
                "differences": change.map_or(vec![], |c| differences(&c.last_old.entry.answer, &c.first_new.entry.answer)),
            })
        });
        let failed = self.inconclusive.iter().map(|(scenario, cause)| {
            json!({"client": client, "version": version, "scenario": scenario, "status": "inconclusive", "cause": cause})
        });
        compared.chain(failed).collect()
    }
}

/// As many ids as a person will read. `--format json` has them all.
fn first_ids(ids: &[&str]) -> String {
    const MOST: usize = 20;
    let more = ids.len().checked_sub(MOST).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    wrap(&(ids[..ids.len().min(MOST)].join(", ") + &more.unwrap_or_default()), "    ")
}

/// A field's value as plain text.
fn words(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Null => vec![],
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().map(words).collect(),
        Value::Object(fields) => fields.iter().map(|(key, inner)| format!("{key} ({})", words(inner))).collect(),
        other => vec![other.to_string()],
    };
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}

/// One JSON object a line.
pub fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

/// A report as a Markdown section, in a fence that nothing inside it can close.
pub fn markdown(title: &str, report: &str) -> String {
    let longest = report.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("### {title}\n\n{fence}text\n{}\n{fence}\n\n", report.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::client::Clients;
    use crate::store::history::tests::snapshot;

    #[test]
    fn a_difference_that_the_words_hide_is_spelled_out() {
        let mut stored = [snapshot(1, &[("q", "a", "x")]), snapshot(2, &[("q", "a", "x")])];
        stored[1].scenarios.get_mut("q").unwrap().answer.facts.started.push("loser".into());
        let clients = Clients::load(&[]).unwrap();
        let questions = Questions { client: clients.all().next().unwrap(), scenarios: &[] };
        assert_eq!(
            questions.change(&history::changes(&stored)[0]),
            "  q\n    before (1.0.1): Used. `a` is used.\n      started: none\n    \
             after (1.0.2): Used. `a` is used.\n      started: loser\n"
        );
    }

    #[test]
    fn a_report_cannot_close_its_fence() {
        assert_eq!(markdown("T", "````\n<b>\n"), "### T\n\n`````text\n````\n<b>\n`````\n\n");
    }
}
