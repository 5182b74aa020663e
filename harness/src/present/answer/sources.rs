//! What became of each candidate, in words.

use indexmap::IndexSet;

use super::labels::Labels;
use crate::base::text::listed;
use crate::judge::reasons;
use crate::spec::answer::{Answer, Outcome, Verdict};
use crate::spec::scenario::Scenario;

/// One candidate of an answer.
#[derive(Debug, Clone, PartialEq)]
pub struct PlainSource<'a> {
    /// Its id, which is its key in an entry's `sources`.
    pub name: &'a str,
    pub verdict: Verdict,
    /// Such as "the repo's server".
    pub label: String,
    /// What goes after the label, such as "is read" or "is overridden by yours".
    pub effect: String,
}

/// Every candidate of an answer, in the order of [`ranked`].
pub fn sources<'a>(scenario: &Scenario, client: &str, answer: &'a Answer) -> Vec<PlainSource<'a>> {
    let labels = Labels::new(scenario, client);
    let source = |(name, verdict): (&'a str, Verdict)| PlainSource {
        name,
        verdict,
        label: labels.full(name),
        effect: opening(&labels, answer, name).map_or_else(|| effect(&labels, answer, name, false), String::from),
    };
    ranked(answer).into_iter().map(source).collect()
}

/// For a candidate with no visible effect, whether the client opened its file. A summary leaves this out: older
/// runs did not watch files, and one answer must read the same on every version.
fn opening(labels: &Labels, answer: &Answer, name: &str) -> Option<&'static str> {
    let facts = &answer.facts;
    let is_opened = facts.opened.as_ref()?.iter().any(|opened| opened == name);
    let left_a_trace = facts.after_step.contains_key(name) || facts.started.iter().any(|started| started == name);
    // Our own launch may be what keeps a candidate with any other reason from being opened.
    let had_its_chance = answer.reasons.get(name).is_none_or(|reason| reasons::had_its_chance(reason));
    match answer.candidates[name] {
        _ if left_a_trace || facts.listed.is_some() => None,
        Verdict::Ignored if is_opened => Some("is opened, but has no effect"),
        Verdict::Ignored | Verdict::NotObserved if !is_opened && had_its_chance && labels.is_only_files(name) => {
            Some("is never opened")
        }
        _ => None,
    }
}

/// The candidates with their verdicts: the ladder first, then the others by verdict and in load order.
pub fn ranked(answer: &Answer) -> Vec<(&str, Verdict)> {
    let rung = |name: &str| answer.ladder.iter().position(|other| other == name).unwrap_or(usize::MAX);
    let order = load_order(answer);
    let mut ranked: Vec<_> = answer.candidates.iter().map(|(name, verdict)| (name.as_str(), *verdict)).collect();
    ranked.sort_by_key(|&(name, verdict)| (rung(name), verdict, order.get_index_of(name)));
    ranked
}

/// Instructions or rules in the order in which the model reads them: the system prompt, then the conversation.
pub(super) fn load_order(answer: &Answer) -> IndexSet<&str> {
    let mut parts: Vec<_> = answer.facts.order.iter().collect();
    parts.sort_by_key(|(part, _)| !(part.starts_with("system") || *part == "instructions"));
    parts.into_iter().flat_map(|(_, names)| names).map(String::as_str).collect()
}

/// The values of the request that are otherwise when a candidate is taken away.
pub(super) fn decided_request(answer: &Answer) -> Vec<(&String, &String)> {
    let others = || answer.controls.iter().filter_map(|control| control.request.as_ref());
    // Where the model's name is a marker, the other values are the client's defaults for a model that it does not know.
    let is_marked = answer.facts.request.values().any(|value| value.contains('<'));
    let values = answer.facts.request.iter().filter(|_| !is_marked);
    values.filter(|(key, value)| others().any(|other| other.get(*key) != Some(value))).collect()
}

/// What became of a candidate, as the rest of a sentence that starts with its label, or with a list if `plural`.
pub(super) fn effect(labels: &Labels, answer: &Answer, name: &str, plural: bool) -> String {
    let (facts, participle) = (&answer.facts, labels.participle());
    let (is, has, s) = if plural { ("are", "have", "") } else { ("is", "has", "s") };
    let halted = answer.outcome == Outcome::Rejected || facts.dialog.is_some();
    let started = facts.started.iter().any(|started| started == name) && facts.steps.is_empty();
    match answer.candidates[name] {
        Verdict::Effective => format!("{is} {participle}"),
        Verdict::Blocking if facts.dialog.is_some() => format!("make{s} the client ask first"),
        Verdict::Blocking if halted => format!("stop{s} the client from starting"),
        Verdict::Blocking => effect_on_others(labels, answer, name, s),
        Verdict::Shadowed if halted => format!("{is} not {participle}, because the client stops first"),
        Verdict::Shadowed => {
            let by = answer.shadowed_by.get(name).into_iter().flatten();
            let wins = by.clone().any(|other| answer.candidates.get(other) == Some(&Verdict::Effective));
            let but = if started { format!(", but {is} still started") } else { String::new() };
            format!("{is} {} by {}{but}", if wins { "overridden" } else { "blocked" }, labels.list(by))
        }
        // It reached the model after a step and is not in the last request, so a compaction dropped it.
        Verdict::Ignored if facts.after_step.contains_key(name) => format!("{is} dropped at compaction"),
        Verdict::Ignored if started => format!("{is} started, but not {participle}"),
        Verdict::Ignored if facts.listed.is_some() => format!("{is} not listed as in effect"),
        Verdict::Ignored => format!("{has} no effect"),
        Verdict::NotObserved => match answer.reasons.get(name).map(String::as_str) {
            Some(reasons::SAME_AS_DEFAULT) => format!("ask{s} for what the client does anyway"),
            Some(reasons::NO_MARKER) => format!("change{s} nothing that our runs can see"),
            _ => "could not be observed".into(),
        },
        Verdict::NotApplicable => format!("{is} not tested on this client"),
        Verdict::Unstable => format!("{is} {participle} in some runs only"),
    }
}

/// A `blocking` candidate shows no marker of its own. It may switch others on as well as off.
/// `s` is the ending of a verb.
fn effect_on_others(labels: &Labels, answer: &Answer, name: &str, s: &str) -> String {
    let blocked = answer.shadowed_by.iter().filter(|(_, by)| by.iter().any(|other| other == name));
    let blocked: Vec<&str> = blocked.map(|(other, _)| other.as_str()).collect();
    let laid_out = answer.candidates.values().filter(|verdict| **verdict != Verdict::NotApplicable).count();
    let without = (answer.controls.iter())
        .find(|control| control.present.len() + 1 == laid_out && !control.present.iter().any(|other| other == name));
    let mut enabled = answer.with(Verdict::Effective);
    enabled.retain(|other| without.is_some_and(|control| !control.shown.iter().any(|shown| shown == other)));
    let effects = [(format!("block{s}"), blocked), (format!("turn{s} on"), enabled)]
        .into_iter()
        .filter(|(_, names)| !names.is_empty());
    let other_request = without.and_then(|control| control.request.as_ref());
    let set = answer
        .facts
        .request
        .iter()
        .filter(|(key, value)| other_request.is_some_and(|other| other.get(*key) != Some(value)));
    let set = set
        .filter(|(_, value)| !value.contains('<'))
        .map(|(key, value)| format!("set{s} the {key} to `{}`", value.replace('`', "'")));
    match listed(effects.map(|(verb, names)| format!("{verb} {}", labels.list(names))).chain(set)) {
        none if none.is_empty() => format!("change{s} the result"),
        effects => effects,
    }
}
