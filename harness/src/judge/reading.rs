//! Raw evidence, reduced to where markers were seen. No text of a request survives it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Failure, request, steps};
use crate::base::marker::Marker;
use crate::base::pattern::compile;
use crate::base::sandbox_paths::TreePath;
use crate::base::{sandbox_paths, text};
use crate::judge::evidence::{Evidence, Exit, PLAIN_REPLY, Request, TIME_HINT};
use crate::layout::{Layout, Plan};
use crate::spec::answer::Record;
use crate::spec::answer::StepResult;
use crate::spec::client::Pattern;
use crate::spec::scenario::Step;

#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// Why the client never got to the prompt, if it did not.
    pub halt: Option<Halt>,
    /// The markers of all requests in the order of the bytes, each with the steps taken before it came.
    pub sent: Vec<(Marker, usize)>,
    /// The markers of the conversation's last request, by the part that holds them.
    pub parts: Vec<(String, Vec<Marker>)>,
    pub records: Vec<Record>,
    pub steps: Vec<StepResult>,
    pub listed: Option<Vec<Marker>>,
    pub warnings: Vec<String>,
    /// There was output in which to look for warnings.
    pub printed: bool,
    /// With a `compact` step: whether the client did compact.
    pub compacted: Option<bool>,
    /// The laid-out files that the client opened, each with the markers that the file holds.
    pub opened: Option<Vec<(TreePath, Vec<Marker>)>>,
    /// The layout's links, through which a candidate may name its file.
    pub links: BTreeMap<TreePath, TreePath>,
    /// The values of the conversation's first request.
    pub request: BTreeMap<String, String>,
    /// The client's own report: its settings, and its warnings.
    pub report: Option<(Value, Vec<String>)>,
    /// The end of the client's output, with its paths and line breaks. It is only ever printed.
    pub last_words: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Halt {
    /// It exited by itself, with this message.
    Rejected(String),
    /// It waits for the user's answer to the dialog of this name.
    Dialog(String),
}

impl Halt {
    pub fn message(&self) -> Option<&String> {
        if let Self::Rejected(message) = self { Some(message) } else { None }
    }
}

/// A client's words without what varies between runs: paths, ports and times.
fn steady(words: &str) -> String {
    static VARYING: LazyLock<[(Regex, &str); 6]> = LazyLock::new(|| {
        [
            (r"\[?\d{4}-\d\d-\d\d[T ]\d\d[:-]\d\d[:-]\d\d[0-9.:+Z-]*\]?|\b\d\d:\d\d:\d\d(\.\d+)?", ""),
            (r"\b\d+(\.\d+)? ?(ms|s)\b", "<time>"),
            (r"(127\.0\.0\.1|localhost):\d+", "<address>"),
            (r"(file://)?/(opt|tmp)/[^\s'`)\x22]*", "<path>"),
            (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\berr_[0-9a-f]{6,}", "<id>"),
            (r"\(node:\d+\)", ""),
        ]
        .map(|(pattern, with)| (compile(pattern), with))
    });
    let words = VARYING
        .iter()
        .fold(text::printable(words), |words, (pattern, with)| pattern.replace_all(&words, *with).into_owned());
    console::truncate_str(&text::one_line(&sandbox_paths::from_root_words(&words)), 600, "…").into_owned()
}

/// The markers in each top-level part of a request. A system message counts as a part of its own.
fn parts(request: &Request) -> Vec<(String, Vec<Marker>)> {
    let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let mut parts = indexmap::IndexMap::from([("path".to_owned(), request.path.clone())]);
    for (key, value) in body.as_object().into_iter().flatten() {
        let has_system_part = body.get("system").is_some() || key != "messages";
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let part = if !has_system_part && item["role"] == "system" { "system" } else { key };
            parts.entry(part.to_owned()).or_default().push_str(&item.to_string());
        }
    }
    parts.into_iter().map(|(part, text)| (part, Marker::find(&text))).collect()
}

impl Reading {
    pub fn of(evidence: &Evidence, plan: &Plan, layout: &Layout) -> Result<Self, Failure> {
        Self::with_steps(evidence, plan, layout, || steps::results(evidence, plan))
    }

    /// For a caller that has read the steps' results by itself.
    pub fn with_steps(
        evidence: &Evidence,
        plan: &Plan,
        layout: &Layout,
        steps: impl FnOnce() -> Result<Vec<StepResult>, String>,
    ) -> Result<Self, Failure> {
        let output = &plan.client.output;
        let said = |stream: &str| {
            let stream = text::printable(stream);
            let telling = |line: &&str| !Pattern::finds(&output.noise, line) && !line.trim_start().starts_with("at ");
            stream.lines().filter(telling).collect::<Vec<_>>().join("\n")
        };
        let (stdout, stderr) = (said(&evidence.stdout), said(&evidence.stderr));
        let printed = format!("{stdout}\n{stderr}");
        let last_words = text::last_lines(&printed, 8);
        let fail = |cause: String| Failure { cause, last_words: last_words.clone() };
        let code = match &evidence.exit {
            Exit::Code(code) => *code,
            Exit::Stopped => 0,
            Exit::Signal(signal) => return Err(fail(format!("the client was ended by signal {signal}"))),
            Exit::TimedOut if evidence.requests.is_empty() => {
                return Err(fail(format!("the client ran out of time before it reached the stand-in{TIME_HINT}")));
            }
            Exit::TimedOut => return Err(fail(format!("the client ran out of time{TIME_HINT}"))),
            Exit::Broken(cause) => return Err(fail(cause.clone())),
        };
        // A wrapper reports its child's death by a signal so, and a Rust program its panic.
        if code > 128 || code == 101 {
            return Err(fail(format!("the client crashed with status {code}")));
        }

        let mut reading = Self { records: evidence.records.clone(), last_words: last_words.clone(), ..Self::default() };
        let with_markers =
            |path: &TreePath| (path.clone(), layout.tree.files.get(path).map_or(vec![], |text| Marker::find(text)));
        reading.opened = evidence.opened.as_ref().map(|paths| paths.iter().map(with_markers).collect());
        reading.links = layout.tree.links.clone();
        reading.report = evidence.report.as_ref().zip(layout.script.report.as_ref()).and_then(|(values, command)| {
            let warning = |value: &Value| {
                let words = value.pointer(command.warning.as_ref()?)?.as_str()?;
                (!Pattern::finds(&output.noise, words)).then(|| steady(words))
            };
            Some((
                values.iter().find_map(|value| value.pointer(&command.settings))?.clone(),
                values.iter().filter_map(warning).collect(),
            ))
        });
        let (warning, words) = match (plan.terminal(), plan.listing()) {
            (Some(terminal), _) => (&terminal.warning, &stdout),
            (_, Some(listing)) if listing.warning.is_some() => (&listing.warning, &printed),
            _ => (&output.warning, &stderr),
        };
        reading.printed = !words.trim().is_empty();
        let warnings = warning.iter().flat_map(|warning| warning.find_iter(words));
        reading.warnings = warnings.map(|found| steady(found.as_str())).collect();
        let rejection = || {
            let words = if stderr.trim().is_empty() { &stdout } else { &stderr };
            let status = if evidence.exit == Exit::Stopped { String::new() } else { format!(" (exit status {code})") };
            Some(Halt::Rejected(steady(&format!("{}{status}", text::last_lines(words, 8)))))
        };
        if let Some(listing) = plan.listing() {
            let entries: Vec<&str> = listing.entry.find_iter(&printed).map(|entry| entry.as_str()).collect();
            let active: String =
                entries.iter().filter(|entry| !Pattern::finds(&listing.inactive, entry)).copied().collect();
            reading.listed = Some(Marker::find(&active));
            reading.halt = if code != 0 && entries.is_empty() { rejection() } else { None };
        } else if let Some(name) = evidence.dialog.as_ref().filter(|_| !steps::awaits_approval(evidence, plan)) {
            reading.halt = Some(Halt::Dialog(name.clone()));
            reading.read_requests(&evidence.requests, plan);
        } else if evidence.requests.iter().all(|request| plan.terminal().is_some() && !request.main) {
            // A terminal interface makes requests of its own before anything is typed.
            reading.halt = rejection();
        } else {
            reading.steps = steps().map_err(fail)?;
            if code != 0 && reading.steps.iter().all(|step| *step == StepResult::Ran) {
                return Err(fail(format!("the client failed with status {code} after it reached the stand-in")));
            }
            reading.read_requests(&evidence.requests, plan);
        }
        Ok(reading)
    }

    fn read_requests(&mut self, requests: &[Request], plan: &Plan) {
        let mut seen = std::collections::BTreeSet::new();
        for request in requests {
            let markers = Marker::find(&request.path).into_iter().chain(Marker::find(&request.body));
            self.sent.extend(markers.filter(|marker| seen.insert(*marker)).map(|marker| (marker, request.after_turns)));
        }
        let first = requests.iter().find(|request| request.main);
        self.request = first.map(|first| request::values(first, plan.client)).unwrap_or_default();
        let last = requests.iter().rfind(|request| request.main).or(requests.last());
        self.parts = last.map(parts).unwrap_or_default();
        if matches!(plan.scenario.steps.last(), Some(Step::Compact(_))) {
            self.compacted = Some(last.is_some_and(|request| request.body.contains(PLAIN_REPLY)));
        }
    }

    /// The markers that were sent to the model or, in list mode, listed.
    pub fn offered(&self) -> impl Iterator<Item = Marker> {
        self.sent.iter().map(|(marker, _)| marker).chain(self.listed.iter().flatten()).copied()
    }

    /// What concerns one layout of a shared launch, as if it had been launched alone.
    pub fn of_slot(&self, slot: usize) -> Self {
        let alone = |marker: Marker| Marker { slot: 0, ..marker };
        let own = |markers: &[Marker]| {
            markers.iter().filter(|marker| marker.slot == slot).map(|marker| alone(*marker)).collect::<Vec<_>>()
        };
        let records = self.records.iter().filter(|record| !own(&Marker::find(&record.to_json())).is_empty());
        Self {
            sent: self
                .sent
                .iter()
                .filter(|(marker, _)| marker.slot == slot)
                .map(|&(marker, steps)| (alone(marker), steps))
                .collect(),
            parts: self.parts.iter().map(|(part, markers)| (part.clone(), own(markers))).collect(),
            records: records
                .map(|record| record.map(|text| Marker::replace(text, |marker| alone(marker).to_string())))
                .collect(),
            listed: self.listed.as_deref().map(own),
            opened: self
                .opened
                .as_ref()
                .map(|files| files.iter().map(|(path, markers)| (path.clone(), own(markers))).collect()),
            ..self.clone()
        }
    }
}
