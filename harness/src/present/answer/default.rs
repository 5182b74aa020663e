//! The words for an answer that its scenario does not word, made from the outcome, the verdicts and the facts.

use indexmap::{IndexMap, IndexSet};

use super::labels::Labels;
use super::sources::{decided_request, effect, load_order, ranked};
use super::{Meaning, PlainAnswer, paths, with_full_stop};
use crate::base::marker::UNMARKED;
use crate::base::text::{capitalised, listed, one_line};
use crate::judge::reasons;
use crate::spec::answer::{Answer, ControlRun, Outcome, Record, StepResult, Verdict};

pub(super) fn words(labels: &Labels, answer: &Answer) -> PlainAnswer {
    let by_steps = labels.scenario.is_some_and(|scenario| scenario.mechanism.is_judged_by_steps());
    let reason = |fallback: &str| answer.reason().map_or(fallback.into(), |reason| plain_reason(&reason));
    let (lead, clauses, meaning) = match (answer.outcome, &answer.facts.dialog) {
        // "Does not apply" would read as a No to a question such as "Does the rule apply?".
        (Outcome::NotApplicable, _) => {
            ("not tested".into(), vec![reason("the client has no such feature")], Meaning::NotApplicable)
        }
        (Outcome::Unstable, _) if answer.depends_on_file_order => {
            let clause =
                "the result follows the order in which the folder lists its files, which differs from disk to disk";
            ("not defined".into(), vec![clause.into()], Meaning::Caution)
        }
        (Outcome::Unstable, _) => ("varies from run to run".into(), vec![variants(labels, answer)], Meaning::Caution),
        (_, Some(dialog)) => {
            ("asks first".into(), vec![format!("the client waits at its {dialog} dialog")], Meaning::Neutral)
        }
        (Outcome::Rejected, _) => ("refuses to start".into(), vec![refusal(labels, answer)], Meaning::Caution),
        _ if by_steps && !answer.facts.steps.is_empty() => {
            (step_results(&answer.facts.steps), deciding_rules(labels, answer), Meaning::Neutral)
        }
        // With no marker a candidate is never effective, although it may well decide the result.
        _ if acts_without_marker(answer) => {
            let lead = format!("{} takes effect", labels.list(answer.with(Verdict::Blocking)));
            let lead = if answer.with(Verdict::Blocking).len() > 1 {
                lead.replace("takes effect", "take effect")
            } else {
                lead
            };
            (lead, [other_candidates(labels, answer, &[]), remarks(labels, answer)].concat(), Meaning::Neutral)
        }
        (Outcome::NotObserved, _) => {
            ("not observed".into(), vec![reason("our runs could not show the answer")], Meaning::Unknown)
        }
        _ => {
            let (lead, mut clauses, told) = contest(labels, answer);
            clauses.extend(other_candidates(labels, answer, &told));
            clauses.extend(remarks(labels, answer));
            (lead, clauses, Meaning::Neutral)
        }
    };
    PlainAnswer {
        short: None,
        lead: capitalised(&lead),
        sentence: with_full_stop(&capitalised(&clauses.join("; "))),
        meaning,
        repo_can: Vec::new(),
        untrusted: false,
        worded: false,
    }
}

/// Whether nothing shows a marker, and a candidate changes a step or the request.
fn acts_without_marker(answer: &Answer) -> bool {
    let shows = answer.controls.iter().any(|control| !control.shown.is_empty());
    let differs = |control: &ControlRun| control.request.is_some() || control.steps != answer.facts.steps;
    let has = |verdict| !answer.with(verdict).is_empty();
    has(Verdict::Blocking) && !has(Verdict::Effective) && !shows && answer.controls.iter().any(differs)
}

/// For a question that takes a yes or no, when no wording fits. What was seen of other candidates is no answer to it.
pub(super) fn unanswered(labels: &Labels, answer: &Answer) -> PlainAnswer {
    let plain = words(labels, answer);
    let left_out = answer.with(Verdict::NotApplicable).into_iter().find_map(|name| answer.reasons.get(name));
    if let Some(reason) = left_out.filter(|_| plain.is_conclusive() && !answer.facts.steps.is_empty()) {
        return no_answer(plain, "Not tested", reason, Meaning::NotApplicable);
    }
    let unseen = !answer.with(Verdict::NotObserved).is_empty() && answer.facts.dialog.is_none();
    match answer.reason().filter(|_| unseen && answer.outcome != Outcome::Rejected) {
        Some(reason) if plain.is_conclusive() => no_answer(plain, "Not observed", &reason, Meaning::Unknown),
        _ => plain,
    }
}

fn no_answer(plain: PlainAnswer, lead: &str, reason: &str, meaning: Meaning) -> PlainAnswer {
    PlainAnswer { lead: lead.into(), sentence: with_full_stop(&capitalised(&plain_reason(reason))), meaning, ..plain }
}

/// The judge gives its reasons in the terms of our method, and of one candidate. These stand alone.
fn plain_reason(reason: &str) -> String {
    one_line(match reason {
        reasons::BLIND => {
            "on this version even the simplest config of this kind shows no effect, so it may lack the feature"
        }
        reasons::HALTED => "the client stops before the prompt, with or without this config",
        reasons::NOT_COMPACTED => "our runs could not make this version compact its context",
        reasons::SAME_AS_DEFAULT => {
            "the rule asks for what the client does anyway, so a run cannot show whether it applies"
        }
        reasons::NO_MARKER => "this config changes nothing that our runs can see",
        reasons::SHOWS_ANYWAY => {
            "the result is the same without the thing in question, so a run cannot show what it does"
        }
        other => other,
    })
}

/// The lead, the first clauses, and the candidates that those account for.
fn contest<'a>(labels: &Labels, answer: &'a Answer) -> (String, Vec<String>, Vec<&'a str>) {
    let with = |verdict| labels.with(answer, &[verdict]);
    let (effective, participle) = (with(Verdict::Effective), labels.participle());
    let ladder: Vec<&str> = answer.ladder.iter().map(String::as_str).collect();
    let alone = answer.candidates.len() - with(Verdict::NotApplicable).len() == 1;
    match (answer.outcome, effective.as_slice(), ladder.as_slice()) {
        (Outcome::Merged, _, [first, rest @ ..]) => {
            let clause =
                format!("where they set the same field, {} beats {}", labels.full(first), labels.in_order(rest));
            ("merged field by field".into(), vec![clause], ladder)
        }
        (Outcome::Merged, ..) => {
            ("merged".into(), vec![format!("the result draws on {}", labels.list(&effective))], effective)
        }
        (_, [winner], [first, rest @ ..]) if winner == first => {
            let mut clauses = vec![match rest {
                [loser] => format!("it overrides {}", labels.brief(loser)),
                _ => format!("next comes {}", labels.in_order(rest)),
            }];
            let started =
                |name: &&&str| answer.facts.steps.is_empty() && answer.facts.started.iter().any(|n| n == **name);
            let losers = Vec::from_iter(rest.iter().filter(started));
            clauses.extend((!losers.is_empty()).then(|| format!("the client still starts {}", labels.list(losers))));
            (format!("{} wins", labels.full(winner)), clauses, ladder)
        }
        (_, [only], _) if alone && answer.candidates.len() > 1 => {
            (labels.full(only), vec!["the client has no place for the others".into()], effective)
        }
        (_, [only], _) if alone => {
            (participle.into(), vec![format!("{} is {participle}", labels.full(only))], effective)
        }
        // Another candidate may be in effect unseen, so "only" would say too much.
        (_, [one], _) if !with(Verdict::NotObserved).is_empty() => {
            (format!("{} is {participle}", labels.full(one)), vec![], effective)
        }
        (_, [only], _) => (format!("only {} is {participle}", labels.full(only)), vec![], effective),
        (_, [], _) if alone => (format!("not {participle}"), vec![], vec![]),
        (_, [], _) if !with(Verdict::NotObserved).is_empty() => {
            (format!("none is seen to be {participle}"), vec![], vec![])
        }
        (_, [], _) => (format!("none is {participle}"), vec![], vec![]),
        _ if !load_order(answer).is_empty() => {
            (labels.in_order(&effective), vec![format!("they are {participle} in this order")], effective)
        }
        _ => {
            let all = effective.len() + with(Verdict::NotApplicable).len() == answer.candidates.len();
            let count = if !all {
                "some"
            } else if effective.len() == 2 {
                "both"
            } else {
                "all"
            };
            let clause = format!("{} are {participle} side by side", labels.list(&effective));
            (format!("{count} are {participle}"), vec![clause], effective)
        }
    }
}

/// A clause for each thing that became of the candidates that were not `told` of yet.
fn other_candidates(labels: &Labels, answer: &Answer, told: &[&str]) -> Vec<String> {
    let halted = answer.outcome == Outcome::Rejected;
    let blocker_tells = |name: &str| {
        let by = answer.shadowed_by.get(name).into_iter().flatten();
        !halted && by.clone().count() == 1 && by.clone().all(|by| answer.candidates.get(by) == Some(&Verdict::Blocking))
    };
    // To say by what each of many is overridden would make the sentence too long to read.
    let many_overridden = answer.with(Verdict::Shadowed).iter().filter(|name| !told.contains(name)).count() > 2;
    let mut overridden = Vec::new();
    let mut by_effect = IndexMap::<String, Vec<&str>>::new();
    for (name, verdict) in ranked(answer) {
        if verdict == Verdict::NotApplicable || told.contains(&name) || blocker_tells(name) {
            continue;
        } else if verdict == Verdict::Shadowed && many_overridden {
            overridden.push(name);
        } else {
            by_effect.entry(effect(labels, answer, name, false)).or_default().push(name);
        }
    }
    let clause = |(singular, names): (String, Vec<&str>)| match names[..] {
        [name] => format!("{} {singular}", labels.full(name)),
        _ => format!("{} {}", labels.list(&names), effect(labels, answer, names[0], true)),
    };
    let overridden = (!overridden.is_empty()).then(|| format!("nothing is taken from {}", labels.either(overridden)));
    by_effect.into_iter().map(clause).chain(overridden).collect()
}

fn variants(labels: &Labels, answer: &Answer) -> String {
    let shown = |names: &Vec<String>| if names.is_empty() { "nothing".into() } else { labels.list(names) };
    let shown = IndexSet::<String>::from_iter(answer.answers.iter().map(|variant| shown(&variant.shown)));
    match Vec::from_iter(shown).as_slice() {
        [first, rest @ ..] if !rest.is_empty() => format!("some runs use {first}, and others {}", rest.join(" or ")),
        _ => "every run uses the same config, but not in the same order or with the same result".into(),
    }
}

fn refusal(labels: &Labels, answer: &Answer) -> String {
    match answer.with(Verdict::Blocking).as_slice() {
        [] => "the client exits with an error".into(),
        [name] => format!("the client exits with an error because of {}", labels.full(name)),
        names => format!("the client exits with an error when it has {} together", labels.list(names)),
    }
}

fn step_results(steps: &[StepResult]) -> String {
    let result = |step: &StepResult| match step {
        StepResult::Ran => "runs",
        StepResult::Refused => "is refused",
        StepResult::Asked => "needs your approval",
    };
    match steps {
        [step] => format!("it {}", result(step)),
        _ => listed(steps.iter().zip(1..).map(|(step, number)| format!("step {number} {}", result(step)))),
    }
}

/// Why the steps of a question about permissions ended as they did.
fn deciding_rules(labels: &Labels, answer: &Answer) -> Vec<String> {
    match answer.ladder.as_slice() {
        _ if answer.outcome == Outcome::NotObserved => vec!["our runs cannot tell which rule decides".into()],
        [first, rest @ ..] if answer.candidates.get(first) == Some(&Verdict::Effective) => {
            let told = Vec::from_iter(answer.ladder.iter().map(String::as_str));
            let clause = format!("{} overrides {}", labels.full(first), labels.list(rest));
            [vec![clause], other_candidates(labels, answer, &told)].concat()
        }
        _ => other_candidates(labels, answer, &[]),
    }
}

/// The facts that the verdicts do not tell, where they are not the usual ones.
fn remarks(labels: &Labels, answer: &Answer) -> Vec<String> {
    let facts = &answer.facts;
    // A step that ran only sets the scene, unless it ends otherwise when a candidate is taken away.
    let decided = answer.controls.iter().any(|control| !control.halted && control.steps != facts.steps);
    let notable = !facts.steps.is_empty() && (decided || facts.steps.iter().any(|step| *step != StepResult::Ran));
    let steps = notable.then(|| step_results(&facts.steps).replacen("it ", "the step ", 1));
    let more_listed = facts.advertised.len() > 1 && facts.advertised != answer.with(Verdict::Effective);
    let advertised = more_listed.then(|| format!("the model is offered {}", labels.list(&facts.advertised)));

    let request = decided_request(answer).into_iter().map(|(key, value)| format!("the {key} \"{}\"", one_line(value)));
    let request = Some(listed(request)).filter(|values| !values.is_empty());
    let request = request.map(|values| format!("the client requests {values}"));

    // Where nothing competes, the question may be about how the program is started.
    let uncontested = matches!(answer.outcome, Outcome::Sole | Outcome::Coexist) && facts.steps.is_empty();
    let records = || facts.launches.iter().filter(|_| uncontested).map(|launch| &launch.record);
    let sets_folder = labels.scenario.is_some_and(|s| s.candidates.values().any(|source| source.fields.cwd.is_some()));
    let start = labels.scenario.map_or("repo", |scenario| scenario.cwd.as_str());
    let folders = records().filter_map(|record| match record {
        Record::Command { cwd, .. } if sets_folder || cwd != start => Some(paths::without_root_word(cwd)),
        _ => None,
    });
    let values = records().flat_map(|record| configured_values(labels, record));
    let remark =
        |verb: &str, items: IndexSet<String>| (!items.is_empty()).then(|| format!("it {verb} {}", listed(items)));
    let misreported = (!answer.report_disagrees.is_empty())
        .then(|| format!("the client's own report says otherwise of {}", labels.list(&answer.report_disagrees)));
    [steps, request, misreported, advertised, remark("gets", values.collect()), remark("runs in", folders.collect())]
        .into_iter()
        .flatten()
        .collect()
}

/// The values that the scenario's config gave to a probe beside its marker, in quotes.
fn configured_values(labels: &Labels, record: &Record) -> Vec<String> {
    let values: Vec<&str> = match record {
        Record::Command { args, env, .. } => args.iter().chain(env.values()).map(String::as_str).collect(),
        Record::Http { url, headers } => {
            // A header that the scenario does not name is the client's own, such as the token of an account.
            let text = labels.scenario.map(|scenario| scenario.input.text.to_lowercase()).unwrap_or_default();
            let headers = headers.iter().filter(|(name, _)| text.contains(&name.to_lowercase()));
            url.split_once(">/")
                .map(|(_, rest)| rest)
                .into_iter()
                .chain(headers.map(|(_, value)| value.as_str()))
                .collect()
        }
    };
    let configured = |value: &&str| !value.contains('<') && !["--once", UNMARKED].contains(value);
    values.into_iter().filter(configured).map(|value| format!("\"{}\"", one_line(value))).collect()
}
