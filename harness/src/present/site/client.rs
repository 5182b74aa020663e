//! A client's page: where it reads config and in which order, what changed, and how we ran it.

use std::path::Path;

use maud::{Markup, html};

use super::page::{Page, external_link};
use super::places::{ClientPlaces, Place, Sighting};
use super::text::{code, prose};
use super::{Site, answers, changes, question, sources, traced};
use crate::base::text::{capitalised, count, shell_words};
use crate::present::answer::{ranked, scope_label, user_path};
use crate::present::table::Column;
use crate::spec::Mechanism;
use crate::spec::client::{Client, Setup};

pub fn path(client: &Client) -> String {
    format!("clients/{}.html", client.id)
}

/// The client's command, without the folder that it had on the machine that ran it.
pub fn program(client: &Client) -> String {
    Path::new(&client.executable).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The names of the flags, variables and files that a part of the set-up adds.
pub fn additions(setup: &Setup) -> Markup {
    let flags = (!setup.add.args.is_empty()).then(|| shell_words(&setup.add.args));
    let files = setup.add.files.keys().map(|path| user_path(path));
    html! { @for name in flags.into_iter().chain(setup.add.env.keys().cloned()).chain(files) { (code(&name)) " " } }
}

pub fn index(site: &Site) -> String {
    let here = Page("clients.html");
    let body = html! {
        h1 { "Clients" }
        p .lede { "Where each client reads its config, in which order, and how we ran it." }
        ul .tiles {
            @for column in site.table.columns {
                li { a .card href=(here.to(&path(column.client))) {
                    b { (column.client.name) }
                    span { (answers::release(column, site.version(column))) }
                    small { (tally(site, column)) }
                } }
            }
        }
    };
    here.render(site, "Clients", "The AI coding clients that whichwins measures.", body)
}

fn tally(site: &Site, column: &Column) -> String {
    let counts = [
        count(site.table.cells(column).filter(|cell| cell.ran()).count(), "answer", "answers"),
        count(column.snapshots.len(), "version", "versions"),
        count(site.table.changes(column).len(), "change", "changes"),
    ];
    counts.join(" · ")
}

pub fn page(site: &Site, places: &ClientPlaces) -> String {
    let (column, client, path) = (places.column, places.column.client, path(places.column.client));
    let here = Page(&path);
    let mechanisms = site.table.sections().map(|(mechanism, _)| mechanism);
    let unmeasured: Vec<_> =
        mechanisms.filter(|mechanism| !has_card(*mechanism, places) && !client.lacks.contains_key(mechanism)).collect();
    let body = html! {
        p .crumb { a href=(here.to("clients.html")) { "Clients" } " / " code { (client.id) } }
        h1 { (client.name) " " small { (answers::release(column, site.version(column))) } }
        ul .conditions {
            li { (tally(site, column)) }
            li { a href={ (here.to("index.html")) "?client=" (client.id) } { "All its answers" } }
            li { a href={ (here.to("repo.html")) "#" (client.id) } { "What a repo can do" } }
            li { a href="#changes" { "Changes" } }
            @if let Some(docs) = &client.docs { li { (external_link(docs, "Its documentation")) } }
        }
        h2 #order { "Where it reads config" }
        p .quiet {
            "Numbers give the order of precedence, and 1 wins. Capitals in a path stand for a name of your choice. "
            "Each place links to the question that measured it. The client may also read places that no question has tried."
        }
        div .mechanisms { @for (mechanism, _) in site.table.sections() { (card(here, mechanism, places)) } }
        @for (mechanism, reason) in &client.lacks {
            p .quiet #(mechanism) { b { (mechanism.traits().title) ": " } (prose(reason)) }
        }
        @if !unmeasured.is_empty() {
            p .quiet {
                b { "No place is measured for: " }
                @for (index, mechanism) in unmeasured.iter().enumerate() {
                    @if index > 0 { ", " } span #(mechanism) { (mechanism.traits().title) }
                }
            }
        }
        (traced::section(site, here, column))
        h2 #changes { "Changes" }
        (changes::list(site, here, column))
        h2 #launch { "How we ran it" }
        p { "It runs in a sandbox with no network and a new home folder. This is everything that we add, and each question gets only the parts that it needs." }
        table .plain .stacks {
            thead { tr { th scope="col" { "Why" } th scope="col" { "Flags, variables and files" } } }
            tbody {
                @for setup in &client.setup {
                    tr {
                        td {
                            (prose(&setup.why))
                            @if let Some(versions) = &setup.versions { " " span .tag { (versions) } }
                            @if let Some(risk) = &setup.risk { p { b .caveat { "Could change an answer: " } (prose(risk)) } }
                        }
                        td { (additions(setup)) }
                    }
                }
            }
        }
        h2 #versions { "Measured versions" }
        p .versions {
            @for snapshot in column.snapshots.iter().rev() {
                span title={ (count(snapshot.scenarios.len(), "question", "questions")) " on " (snapshot.platform) } { (answers::release(column, &snapshot.version)) } " "
            }
        }
    };
    here.render(
        site,
        &format!("{}: config precedence", client.name),
        &format!("Where {} reads its config, and in which order.", client.name),
        body,
    )
}

/// When a place is or is not read, each with a link to the question that shows it.
pub fn conditions(here: Page, place: &Place) -> Markup {
    html! { @for (words, cell) in &place.conditions { " " a .condition href=(question::url(here, cell)) { (prose(words)) } } }
}

fn has_card(mechanism: Mechanism, places: &ClientPlaces) -> bool {
    !places.column.client.lacks.contains_key(&mechanism) && places.of(mechanism).any(|place| place.evidence.is_read)
}

/// The places of the question that sets the most scopes against each other, from the strongest down.
fn widest_contest<'p, 't>(mechanism: Mechanism, places: &'p ClientPlaces<'t>) -> Vec<&'p Sighting<'t>> {
    // Permissions have no single order of places, because the result depends on what each rule says.
    let competes = |sighting: &&Sighting| {
        let is_scope = sighting.is_read && sighting.is_usual() && sighting.scope.is_some();
        is_scope && sighting.cell.plan.scenario.mechanism == mechanism && !mechanism.is_judged_by_steps()
    };
    let sightings: Vec<_> = places.sightings.iter().filter(competes).collect();
    let contests = sightings.chunk_by(|a, b| std::ptr::eq(a.cell, b.cell)).filter(|contest| contest.len() > 1);
    let widest = contests.rev().max_by_key(|contest| (contest[0].cell.plan.scenario.overview, contest.len()));
    let mut widest = widest.unwrap_or_default().to_vec();
    widest.sort_by_key(|sighting| {
        sighting
            .cell
            .current()
            .map(|(_, entry)| ranked(&entry.answer).iter().position(|(name, _)| *name == sighting.name))
    });
    widest
}

/// One mechanism: its places in order, the other places that are read, and those that are not.
fn card(here: Page, mechanism: Mechanism, places: &ClientPlaces) -> Markup {
    let contest = widest_contest(mechanism, places);
    let others =
        places.of(mechanism).filter(|place| contest.iter().all(|rung| rung.location != place.evidence.location));
    let (read, ignored): (Vec<_>, Vec<_>) = others.partition(|place| place.evidence.is_read);
    let link = |sighting: &Sighting| html! { a href=(question::url(here, sighting.cell)) { (prose(&capitalised(&sighting.location))) } };
    let item = |rank: Markup, sighting: &Sighting| {
        let place = places.of(mechanism).find(|place| place.evidence.location == sighting.location);
        html! {
            li {
                (rank)
                div {
                    (link(sighting))
                    @if let Some(scope) = sighting.scope.filter(|_| sighting.is_file && sighting.root != "parent") { " " small { (scope_label(scope)) } }
                    @if let Some(place) = place { (conditions(here, place)) }
                }
            }
        }
    };
    html! {
        @if has_card(mechanism, places) {
            section .card #(mechanism) {
                h3 { (mechanism.traits().title) }
                @if let Some((cell, (_, entry))) = contest.first().and_then(|first| Some((first.cell, first.cell.current()?))) {
                    (answers::boxed(Some(prose(&cell.plan.scenario.question)), &cell.answer))
                    ul .ranking { @for rung in &contest { (item(sources::rank(&entry.answer, rung.name), rung)) } }
                    @if !read.is_empty() { h4 { "Also reads" } }
                }
                @if !read.is_empty() { ul .ranking { @for place in read { (item(sources::dot(), &place.evidence)) } } }
                @if !ignored.is_empty() {
                    h4 { "Takes no " (mechanism.traits().title) " from" }
                    p .ignored { @for place in ignored { (link(&place.evidence)) " " } }
                }
                p .quiet {
                    @if mechanism.is_judged_by_steps() { "Which rule wins depends on what the rules say, as well as on where they are. " }
                    a href={ (here.to("index.html")) "?client=" (places.column.client.id) "#" (mechanism) } { "All answers on this topic" }
                }
            }
        }
    }
}
