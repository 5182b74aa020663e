//! An answer in plain words, for a reader who has the question in front of them. Pure.
//!
//! The terminal, the pages, Markdown, JSON and the feeds all print a [`PlainAnswer`].
//! Its text is plain, except that backticks set off code, as they do in a question.

mod change;
mod default;
mod labels;
mod paths;
mod sources;
#[cfg(test)]
mod tests;

pub use change::{PlainChange, changes, spans};
pub use labels::{label, scope_label};
pub use paths::{user_path, user_places, without_root_word};
pub use sources::{PlainSource, ranked, sources};

use crate::base::template::Vars;
use crate::base::text::capitalised;
use crate::spec::answer::{Answer, Verdict, Wording};
pub use crate::spec::answer::{Meaning, RepoPower, Short};
use crate::spec::scenario::Scenario;
use labels::Labels;

#[derive(Debug, Clone, PartialEq)]
pub struct PlainAnswer {
    /// Only for a question that takes a yes or no, and only if the run shows which.
    pub short: Option<Short>,
    /// "Yes", "No" or "Partly", or else the winner or the order. It has no full stop.
    pub lead: String,
    /// One short sentence, with its full stop.
    pub sentence: String,
    pub meaning: Meaning,
    /// What this result shows that a repo can do. [`repo_powers_tested`] gives all that the question could show.
    pub repo_can: Vec<RepoPower>,
    /// The user had not trusted the repo.
    pub untrusted: bool,
    /// One of the scenario's own `[[answers]]` fits. Only then does an empty `repo_can` mean that a repo cannot.
    pub worded: bool,
}

impl PlainAnswer {
    /// The words for what the client with this id answered.
    pub fn new(scenario: &Scenario, client: &str, answer: &Answer) -> Self {
        let labels = Labels::new(scenario, client);
        let plain = match fitting(scenario, answer)[..] {
            [wording] => Self::worded(&labels, wording, answer),
            [] if takes_yes_or_no(scenario) => default::unanswered(&labels, answer),
            // Of two wordings that fit, either could be the wrong one.
            _ => default::words(&labels, answer),
        };
        Self { untrusted: !scenario.trusted, ..plain }
    }

    fn worded(labels: &Labels, wording: &Wording, answer: &Answer) -> Self {
        let default = default::words(labels, answer);
        let lists = || {
            let not_effective = labels.with(answer, &[Verdict::Shadowed, Verdict::Ignored]);
            let effective = labels.with(answer, &[Verdict::Effective]);
            let order =
                if answer.ladder.is_empty() { labels.in_order(&effective) } else { labels.in_order(&answer.ladder) };
            (Vars::default().with("effective", labels.list(effective)))
                .with("not_effective", labels.either(not_effective))
                .with("order", order)
        };
        let fill =
            |words: &String| if words.contains("{{") { capitalised(&lists().text(words)) } else { words.clone() };
        let lead = wording.short.map(|short| capitalised(&short.to_string())).or(wording.lead.as_ref().map(fill));
        Self {
            short: wording.short,
            sentence: match &wording.says {
                Some(says) => with_full_stop(&fill(says)),
                // The default sentence goes on from the default lead, so it cannot stand without that lead.
                None if lead.is_some() => default.summary(),
                None => default.sentence,
            },
            lead: lead.map_or(default.lead, |lead| lead.trim_end_matches('.').into()),
            meaning: wording.meaning.unwrap_or_default(),
            repo_can: wording.repo_can.clone(),
            untrusted: false,
            worded: true,
        }
    }

    /// The default words, whatever the scenario's own wording is. They can be read without the question.
    pub fn from_verdicts(scenario: &Scenario, client: &str, answer: &Answer) -> Self {
        Self { untrusted: !scenario.trusted, ..default::words(&Labels::new(scenario, client), answer) }
    }

    /// For a stored answer whose scenario is gone or has been edited. Its candidates go by their ids.
    pub fn without_scenario(answer: &Answer) -> Self {
        default::words(&Labels::ids(), answer)
    }

    /// The whole answer, such as "No. The command is refused."
    pub fn summary(&self) -> String {
        format!("{}. {}", self.lead, self.sentence)
    }

    /// Whether the run answered the question at all.
    pub fn is_conclusive(&self) -> bool {
        !matches!(self.meaning, Meaning::Unknown | Meaning::NotApplicable)
    }
}

/// The scenario's wordings that fit this answer. A well-worded scenario has at most one.
pub fn fitting<'a>(scenario: &'a Scenario, answer: &Answer) -> Vec<&'a Wording> {
    scenario.answers.iter().filter(|wording| wording.fits(answer)).collect()
}

/// Whether the scenario words its results as yes, no or partly.
pub fn takes_yes_or_no(scenario: &Scenario) -> bool {
    scenario.answers.iter().any(|wording| wording.short.is_some())
}

/// What some result of this question would show that a repo can do. Empty for a question about something else.
pub fn repo_powers_tested(scenario: &Scenario) -> Vec<RepoPower> {
    let powers = scenario.answers.iter().flat_map(|wording| wording.repo_can.iter().copied());
    Vec::from_iter(std::collections::BTreeSet::from_iter(powers))
}

fn with_full_stop(text: &str) -> String {
    if text.ends_with(['.', '!', '?']) { text.into() } else { format!("{text}.") }
}
