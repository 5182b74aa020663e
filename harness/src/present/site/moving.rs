//! Moving from one client to another: which of the first client's files the second client reads.
//!
//! A file gets a verdict only if one scenario laid that same file out for both clients, and the first client read it.

use std::collections::HashSet;

use maud::{Markup, html};

use super::page::Page;
use super::places::{ClientPlaces, Place, Sighting};
use super::text::prose;
use super::{Site, answers, client, question};
use crate::base::text::count;
use crate::present::table::Column;
use crate::spec::Mechanism;

const READ: &str =
    "A plain file here took effect in a trusted repo. The new client may still skip keys that it does not know.";
const IGNORED: &str = "A file here had no effect, so its content needs a new home.";
const NOT_MEASURED: &str =
    "No question has given these same files to both clients, so do not count on them being read.";

const NAMES: &str =
    "Capitals in a path stand for a name of your choice. A path that starts with neither ~ nor / is in the repo.";

/// Each pair among this many of the first columns has a page of its own. The other pairs share a page for each old
/// client, so that a further client adds one page.
const PAIRED_COLUMNS: usize = 8;

fn has_own_page(site: &Site, pair: [&Column; 2]) -> bool {
    let paired = || site.table.columns.iter().take(PAIRED_COLUMNS);
    pair.iter().all(|column| paired().any(|first| first.client.id == column.client.id))
}

fn own_path(from: &Column, to: &Column) -> String {
    format!("moving/{}/{}.html", from.client.id, to.client.id)
}

fn shared_path(from: &Column) -> String {
    format!("moving/{}.html", from.client.id)
}

fn url(site: &Site, here: Page, from: &Column, to: &Column) -> String {
    match has_own_page(site, [from, to]) {
        true => here.to(&own_path(from, to)),
        false => format!("{}#{}", here.to(&shared_path(from)), to.client.id),
    }
}

/// Links to what becomes of one client's files on each other client.
fn destinations(site: &Site, here: Page, from: &Column) -> Markup {
    html! {
        nav .jump aria-label={ "From " (from.client.name) } {
            @for to in site.table.columns.iter().filter(|to| to.client.id != from.client.id) {
                a href=(url(site, here, from, to)) { (to.client.name) }
            }
        }
    }
}

pub fn index(site: &Site) -> String {
    const LEDE: &str = "Which of your config files the new client reads as they are, and which it ignores.";
    let here = Page("moving.html");
    let body = html! {
        h1 { "Moving from one client to another" }
        p .lede { (LEDE) }
        @if site.table.columns.len() == 1 { p { "This table has only one client." } }
        ul .tiles {
            @for from in site.table.columns.iter().filter(|_| site.table.columns.len() > 1) {
                li { section .card #(from.client.id) {
                    h2 { small { "From" } " " (from.client.name) " " small { "to" } }
                    (destinations(site, here, from))
                } }
            }
        }
    };
    here.render(site, "Moving from one AI coding client to another", LEDE, body)
}

/// What the new client did with a file in a scenario in which the old client read that file.
fn same_file<'p, 't>(file: &Place, old: &ClientPlaces, new: &'p ClientPlaces<'t>) -> Option<&'p Sighting<'t>> {
    let is_file = |sighting: &&Sighting| {
        let mechanism = sighting.cell.plan.scenario.mechanism;
        sighting.is_usual() && sighting.location == file.evidence.location && mechanism == file.mechanism()
    };
    fn candidate<'s>(sighting: &'s Sighting) -> (&'s str, &'s str) {
        (&sighting.cell.plan.scenario.id, sighting.name)
    }
    let read_by_old = old.sightings.iter().filter(|sighting| sighting.is_read).filter(is_file);
    let read_by_old: HashSet<_> = read_by_old.map(candidate).collect();
    let compared = new.sightings.iter().filter(is_file).filter(|sighting| read_by_old.contains(&candidate(sighting)));
    compared.min_by_key(|sighting| (!sighting.is_read, sighting.cell.plan.members.len()))
}

/// The pages about moving from one client, each with its path.
pub fn pages(site: &Site, old: &ClientPlaces, all: &[ClientPlaces]) -> Vec<(String, String)> {
    let (from, others) = (old.column, all.iter().filter(|new| new.column.client.id != old.column.client.id));
    let (paired, rest): (Vec<_>, Vec<_>) = others.partition(|new| has_own_page(site, [from, new.column]));
    let page = |path: &str, title: &str, summary: &str, content: Markup| {
        let body = html! {
            p .crumb { a href=(Page(path).to("moving.html")) { "Moving" } }
            h1 { (title) }
            p .lede { (summary) }
            (content)
            p .quiet { (NAMES) }
        };
        (path.to_owned(), Page(path).render(site, title, summary, body))
    };
    let own_page = |new: &ClientPlaces| {
        let path = own_path(from, new.column);
        let (summary, content) = comparison(site, Page(&path), old, new);
        page(&path, &format!("Moving from {} to {}", from.client.name, new.column.client.name), &summary, content)
    };
    let shared_page = || {
        let (path, name) = (shared_path(from), &from.client.name);
        let content = html! {
            (destinations(site, Page(&path), from))
            @for new in &rest {
                @let (summary, content) = comparison(site, Page(&path), old, new);
                section .card #(new.column.client.id) {
                    h2 { "To " (new.column.client.name) }
                    p { (summary) }
                    (content)
                }
            }
        };
        page(&path, &format!("Moving from {name}"), &format!("Which of {name}'s files other clients read."), content)
    };
    paired.into_iter().map(own_page).chain((!rest.is_empty()).then(shared_page)).collect()
}

/// A sentence that sums a move up, and the tables of its files.
fn comparison(site: &Site, here: Page, old: &ClientPlaces, new: &ClientPlaces) -> (String, Markup) {
    let (from, to) = (old.column, new.column);
    let (old_name, new_name, is_own_page) = (&from.client.name, &to.client.name, has_own_page(site, [from, to]));
    let files = Mechanism::ALL.iter().flat_map(|mechanism| old.of(*mechanism)).filter(|file| file.is_read_at_start());
    let files: Vec<_> = files.map(|file| (file, same_file(file, old, new))).collect();
    let group = |is_read| Vec::from_iter(files.iter().filter(|(_, found)| found.map(|found| found.is_read) == is_read));
    let (read, ignored, unknown) = (group(Some(true)), group(Some(false)), group(None));
    let summary = format!(
        "Of {} where {old_name} reads config, {new_name} reads {} and ignores {}, with {} not measured.",
        count(files.len(), "place", "places"),
        read.len(),
        ignored.len(),
        unknown.len(),
    );
    let instead = format!("What {new_name} reads instead");
    let groups = [
        ("read", format!("{new_name} reads these"), "Conditions", read, READ),
        ("ignored", format!("{new_name} ignores these"), &instead, ignored, IGNORED),
        ("not-measured", "Not measured".into(), &format!("What {new_name} is known to read"), unknown, NOT_MEASURED),
    ];
    let content = html! {
        ul .conditions {
            @for column in [from, to] {
                li { a href=(here.to(&client::path(column.client))) { (column.client.name) } " " (answers::release(column, site.version(column))) }
            }
            li { a href=(url(site, here, to, from)) { "The other way round" } }
            li { a href={ (here.to("index.html")) "?client=" (from.client.id) "&client=" (to.client.id) "&only=disagree" } { "Where they behave differently" } }
        }
        @for (anchor, heading, last_column, files, meaning) in groups.iter().filter(|group| !group.3.is_empty()) {
            section id=[is_own_page.then_some(anchor)] {
                @if is_own_page { h2 { (heading) } } @else { h3 { (heading) } }
                p .quiet { (meaning) }
                table .plain .stacks .moved {
                    thead { tr { th scope="col" { "Your file" } th scope="col" { "For" } th scope="col" { (last_column) } } }
                    tbody { @for (file, found) in files { (row(here, file, *found, new)) } }
                }
            }
        }
    };
    (summary, content)
}

fn row(here: Page, file: &Place, found: Option<&Sighting>, new: &ClientPlaces) -> Markup {
    let (old, mechanism) = (&file.evidence, file.mechanism());
    let is_read = found.is_some_and(|found| found.is_read);
    let same_place = new.of(mechanism).filter(|place| place.evidence.location == old.location);
    let same_owner =
        |place: &Place| place.is_private == file.is_private && (file.is_private || place.evidence.root == old.root);
    let instead = new.of(mechanism).filter(|place| place.is_read_at_start() && same_owner(place));
    html! {
        tr {
            th scope="row" {
                @match found {
                    Some(found) => a href=(question::url(here, found.cell)) { (prose(&old.location)) },
                    None => (prose(&old.location)),
                }
            }
            td { (mechanism.traits().title) }
            @if is_read {
                td { @for place in same_place { (client::conditions(here, place)) } }
            } @else if let Some(reason) = new.column.client.lacks.get(&mechanism) {
                td .quiet { (prose(reason)) }
            } @else {
                td data-label={ (new.column.client.name) " reads:" } { @for place in instead { div { (prose(&place.evidence.location)) } } }
            }
        }
    }
}
