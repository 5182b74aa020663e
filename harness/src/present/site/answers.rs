//! How an answer looks in a page. Its words come from `present::answer`.

use std::collections::BTreeSet;

use maud::{Markup, html};
use semver::Version;

use super::text::prose;
use super::{Site, question};
use crate::present::answer::{Meaning, PlainAnswer, Short};
use crate::present::table::{AnswerChange, Cell, Column};

/// Each meaning, which is also a class in the style sheet, with its name and what it tells a reader.
const MEANINGS: [(Meaning, &str, &str); 6] = [
    (Meaning::Risk, "to you", "Code runs or a secret leaves without your consent, or a safeguard does not hold."),
    (Meaning::Caution, "May surprise you", "Config that looks right has no effect, or an unexpected one."),
    (Meaning::Safe, "Protects you", "A safeguard holds."),
    (Meaning::Neutral, "Plain fact", "The answer is neither good nor bad."),
    (Meaning::Unknown, "Not known", "No run has shown the answer."),
    (Meaning::NotApplicable, "Not tested", "The client has no such feature, or we have no way to try it there."),
];

/// What sets a risk or a caution apart for a reader who cannot see its colour.
pub fn sign(meaning: Meaning) -> Markup {
    html! {
        @if meaning == Meaning::Risk { span .flag { "Risk" } " " }
        @if meaning == Meaning::Caution { span .sign role="img" aria-label="Caution:" {} }
    }
}

pub fn legend(with_explanations: bool) -> Markup {
    html! {
        ul .legend .explained[with_explanations] aria-label="What the colours mean" {
            @for (meaning, name, explanation) in MEANINGS {
                li title=(explanation) {
                    span .answer .(meaning) { (sign(meaning)) b { (name) } }
                    @if with_explanations { " " span { (explanation) } }
                }
            }
        }
    }
}

/// The lead in bold, and then the sentence.
pub fn words(answer: &PlainAnswer) -> Markup {
    html! { (sign(answer.meaning)) b { (prose(&answer.lead)) "." } " " (prose(&answer.sentence)) }
}

/// An answer in its colour, under a heading such as a client's name.
pub fn boxed(heading: Option<Markup>, answer: &PlainAnswer) -> Markup {
    html! { div .answer .(answer.meaning) .no[answer.short == Some(Short::No)] { @if let Some(heading) = heading { span .who { (heading) } " " } (words(answer)) } }
}

/// A cell's current answer and its notes, as a link.
pub fn linked(site: &Site, cell: &Cell, url: &str, heading: Markup, is_tab_stop: bool) -> Markup {
    let twins = cell.other_modes.iter().filter_map(|id| site.table.row(id));
    let modes = BTreeSet::from_iter(twins.map(|twin| question::mode(twin.scenario)));
    html! {
        a .answer .(cell.answer.meaning) .no[cell.answer.short == Some(Short::No)] href=(url) tabindex=[(!is_tab_stop).then_some(-1)] {
            span .who { (heading) } " " (words(&cell.answer))
            @for note in version_notes(cell, site.version(cell.column)) { " " span .note { (note) } }
            @if !modes.is_empty() { " " span .note { "Different " (Vec::from_iter(modes).join(" and ")) } }
            @if cell.contradicts_docs { " " span .note .warn { "Contradicts its docs" } }
        }
    }
}

/// The version that gave a cell's answer, or else the one at the head of its column.
pub fn answering_version<'a>(site: &Site<'a>, cell: &Cell<'a>) -> &'a Version {
    cell.current().map_or_else(|| site.version(cell.column), |(version, _)| version)
}

/// When a change came. The exact release is only known if the version before it was measured too.
pub fn when(change: &AnswerChange) -> String {
    let (old, new) = (change.last_old, change.first_new);
    // A bare "changed" under a "No" would suggest that the answer used to be "Yes".
    let changed = if change.words.before.lead == change.words.after.lead { "Details changed" } else { "Changed" };
    if (old.major, old.minor, old.patch.saturating_add(1)) == (new.major, new.minor, new.patch) {
        format!("{changed} in {new}")
    } else {
        format!("{changed} between {old} and {new}")
    }
}

/// When the answer last changed, and the version that gave it if that is not the one at the head of its column.
pub fn version_notes(cell: &Cell, column_version: &Version) -> Vec<String> {
    let other = cell.current().filter(|(version, _)| *version != column_version);
    cell.since().map(when).into_iter().chain(other.map(|(version, _)| format!("Measured on {version}"))).collect()
}

/// The exact program that ran, for a client whose name and version do not say it all.
pub fn build<'a>(column: &'a Column, version: &Version) -> Option<&'a str> {
    column.client.build.as_ref()?;
    column.snapshot(version).scenarios.values().find_map(|entry| entry.build.as_deref())
}

/// What follows a client's name: its version, or its build if it has one.
pub fn release(column: &Column, version: &Version) -> String {
    let number = version.to_string();
    match build(column, version) {
        Some(build) if build.contains(&number) => {
            build.strip_prefix(&column.client.name).unwrap_or(build).trim().into()
        }
        Some(build) => format!("{number}, {build}"),
        None => number,
    }
}
