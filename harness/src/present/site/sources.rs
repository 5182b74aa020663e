//! The sources of one answer as a list, from the strongest down.

use maud::{Markup, html};

use super::text::{code, prose};
use crate::base::text::capitalised;
use crate::present::answer::{self, Meaning, user_places};
use crate::present::table::Cell;
use crate::spec::answer::{Answer, Verdict};
use crate::store::snapshot::Entry;

/// A source's place in the order of precedence. A source that competes with no other gets a dot.
pub fn rank(answer: &Answer, name: &str) -> Markup {
    match answer.ladder.iter().position(|rung| rung == name) {
        Some(index) => html! { span .rank { (index + 1) } },
        None => dot(),
    }
}

pub fn dot() -> Markup {
    html! { span .rank .dot {} }
}

pub fn list(cell: &Cell, entry: &Entry) -> Markup {
    let sources = answer::sources(cell.plan.scenario, &cell.client().id, &entry.answer);
    html! {
        ul .ranking {
            @for (source, places) in sources.iter().filter_map(|source| Some((source, entry.sources.get(source.name)?))) {
                li .(if source.verdict == Verdict::Effective { Meaning::Neutral } else { Meaning::Unknown }) {
                    (rank(&entry.answer, source.name))
                    div {
                        (prose(&capitalised(&source.label))) " " span .verdict { (prose(&source.effect)) }
                        div { small { @for place in user_places(places) { (code(&place)) " " } } }
                    }
                }
            }
        }
    }
}
