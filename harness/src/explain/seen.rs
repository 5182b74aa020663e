//! What one launch showed. It holds no text of a request, so it can be kept in the cache. Pure.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::copy::{PartId, marker};
use crate::base::sandbox_paths::TreePath;
use crate::base::text;
use crate::judge::evidence::{Evidence, TurnResult};
use crate::judge::{Failure, Halt, Reading, steps};
use crate::layout::{Layout, Plan};
use crate::spec::answer::{Record, StepResult};
use crate::spec::client::{Client, Pattern};
use crate::spec::scenario::Step;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    /// The client refused to start.
    pub halted: bool,
    /// The dialog at which its terminal interface stopped.
    pub dialog: Option<String>,
    /// The markers that reached the model.
    pub sent: BTreeSet<String>,
    pub records: BTreeSet<Record>,
    /// One for each step that was reached. `None` if the result is not one that we know.
    pub steps: Vec<Option<StepResult>>,
    /// If the client refused to start, its reason comes last.
    pub complaints: Vec<Complaint>,
    pub opened: Option<BTreeSet<TreePath>>,
    /// The settings that the client reports as in effect.
    pub report: Option<Value>,
}

/// One thing that the client says against the config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Complaint {
    /// The line under which the client lists it, if any.
    pub heading: String,
    pub text: String,
    /// The client refuses to start for it.
    pub fatal: bool,
}

impl Complaint {
    /// An edit can move what a complaint is about to another line or position, so numbers do not count.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let letters = |complaint: &Self| String::from_iter(complaint.text.chars().filter(|c| c.is_alphabetic()));
        letters(self) == letters(other)
    }

    pub fn words(&self) -> String {
        text::one_line(&format!("{} {}", self.heading, self.text))
    }
}

/// The lines of standard error that name a file of the layout or match a pattern of warnings, each with its details.
fn complaints(stderr: &str, client: &Client, files: &[String]) -> Vec<Complaint> {
    let mut blocks: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in stderr.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with("at ")) {
        match blocks.last_mut().filter(|_| line.starts_with([' ', '-'])) {
            Some((_, details)) => details.push(line.trim()),
            None => blocks.push((line, Vec::new())),
        }
    }
    let names_file = |line: &str| files.iter().any(|file| line.contains(file));
    let is_warning = |line: &str| {
        [&client.output.warning, &client.explain.experiments.warning].iter().any(|p| Pattern::finds(p, line))
    };
    let (mut found, mut heading) = (Vec::<Complaint>::new(), "");
    for (first, details) in blocks.into_iter().filter(|(first, _)| !Pattern::finds(&client.output.noise, first)) {
        let mut add = |heading: &str, text: &str| {
            let new = Complaint { heading: heading.into(), text: text.into(), fatal: false };
            found.extend((!found.contains(&new)).then_some(new));
        };
        if details.iter().any(|line| names_file(line)) {
            details.iter().filter(|line| names_file(line)).for_each(|line| add(first, line));
        } else if names_file(first) && first.ends_with(':') && details.is_empty() {
            heading = first;
        } else if names_file(first) || is_warning(first) {
            add(if names_file(first) { "" } else { heading }, &[vec![first], details].concat().join(" "));
        }
    }
    found
}

/// The judge's result of each step, or else what the client's hints make of a reply that the judge does not know.
fn step_results(evidence: &Evidence, plan: &Plan, layout: &Layout) -> Vec<Option<StepResult>> {
    let hints = &plan.client.explain.experiments;
    let printed: Value = serde_json::from_str(&evidence.stdout).unwrap_or_default();
    let held_back = hints.held_back.as_ref().and_then(|held_back| printed.pointer(&held_back.list)?.as_array());
    let inputs =
        Vec::from_iter(held_back.into_iter().flatten().filter_map(Value::as_object).flat_map(|entry| entry.values()));
    let by_hints = |index: usize| match (&plan.scenario.steps[index], &evidence.turns[index]) {
        (Step::Run(_), TurnResult::Answered(result)) if Pattern::finds(&hints.started, &result.text) => {
            Some(StepResult::Ran)
        }
        _ => layout.script.turns[index]
            .calls
            .iter()
            .any(|call| inputs.contains(&&call.input))
            .then_some(StepResult::Asked),
    };
    steps::each(evidence, plan)
        .into_iter()
        .enumerate()
        .map(|(index, result)| result.ok().or_else(|| by_hints(index)))
        .collect()
}

impl Seen {
    pub fn of(evidence: &Evidence, plan: &Plan, layout: &Layout) -> Result<Self, Failure> {
        let client = plan.client;
        let steps = step_results(evidence, plan, layout);
        let reading = Reading::with_steps(evidence, plan, layout, || Ok(steps.iter().flatten().copied().collect()))?;

        let stderr = text::printable(&evidence.stderr);
        let files = Vec::from_iter(layout.tree.files.keys().chain(layout.tree.links.keys()).map(TreePath::absolute));
        let (mut complaints, mut dialog) = (complaints(&stderr, client, &files), None);
        match &reading.halt {
            Some(Halt::Rejected(_)) => {
                let printed = if stderr.trim().is_empty() { text::printable(&evidence.stdout) } else { stderr };
                let telling =
                    |line: &&str| !Pattern::finds(&client.output.noise, line) && !line.trim().starts_with("at ");
                let text = text::last_lines(&Vec::from_iter(printed.lines().filter(telling)).join("\n"), 8);
                complaints = vec![Complaint { heading: String::new(), text, fatal: true }];
            }
            Some(Halt::Dialog(name)) => dialog = Some(name.clone()),
            None => {}
        }
        Ok(Self {
            halted: matches!(reading.halt, Some(Halt::Rejected(_))),
            dialog,
            sent: reading.offered().map(|marker| marker.to_string()).collect(),
            records: reading.records.into_iter().collect(),
            steps,
            complaints,
            opened: reading.opened.map(|files| files.into_iter().map(|(path, _)| path).collect()),
            report: reading.report.map(|(settings, _)| settings),
        })
    }

    /// Whether a part's marker, or its label, reached the model.
    pub fn was_sent(&self, part: PartId) -> bool {
        [marker(part), marker(part).label()].iter().any(|marker| self.sent.contains(&marker.to_string()))
    }

    /// Whether the probe that stands for a part was started or called.
    pub fn was_started(&self, part: PartId) -> bool {
        let word = marker(part).to_string();
        self.records.iter().any(|record| match record {
            Record::Command { args, .. } => args.iter().any(|arg| arg.contains(&word)),
            Record::Http { url, .. } => url.contains(&word),
        })
    }

    /// The value that the client reports under these keys.
    pub fn reported(&self, keys: &[String]) -> Option<&Value> {
        keys.iter().try_fold(self.report.as_ref()?, |value, key| {
            value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::client::Clients;

    #[test]
    fn each_complaint_is_taken_by_itself_with_its_heading() {
        let stderr = "workdir: /r\nTwo are skipped:\n  /r/a.json: one\n  /r/a.json: two\nMend them.\n\
            Wrong in /r/a.json:\n\nError in: key\n    Expected a number\nfailed to load /r/a.json: why\n";
        let clients = Clients::load(&[]).unwrap();
        let found = complaints(stderr, clients.get("gemini").unwrap(), &["/r/a.json".into()]);
        let expected = [
            "Two are skipped: /r/a.json: one",
            "Two are skipped: /r/a.json: two",
            "Wrong in /r/a.json: Error in: key Expected a number",
            "failed to load /r/a.json: why",
        ];
        assert_eq!(Vec::from_iter(found.iter().map(Complaint::words)), expected);
    }
}
