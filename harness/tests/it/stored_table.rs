//! The stored table is current.

use whichwins::Catalogue;
use whichwins::spec::answer::Verdict;
use whichwins::spec::client::{Clients, Pins};
use whichwins::store::places::mismatches;
use whichwins::store::snapshot::{Rejudger, Store};

use crate::common::checkout;

/// The releases that the articles in `claims/` were written about.
const ARTICLES: [(&str, &str); 4] =
    [("claude", "2.1.226"), ("claude", "2.1.229"), ("codex", "0.147.0"), ("gemini", "0.55.1")];

/// These releases answer a step in words that the description does not know, so their runs are inconclusive.
const UNANSWERED: [(&str, &str); 4] = [
    ("claude@2.1.226", "permissions/allow-substitution"),
    ("claude@2.1.229", "permissions/allow-substitution"),
    ("gemini@0.55.1", "permissions/deny-bash-c"),
    ("gemini@0.55.1", "permissions/deny-substitution"),
];

#[test]
fn the_pins_and_the_articles_releases_have_a_current_answer_to_every_question() {
    let clients = Clients::load(&[]).unwrap();
    let mut scenarios = whichwins::spec::scenario::from_paths(&[checkout("scenarios")], &clients.ids()).unwrap();
    scenarios.iter_mut().for_each(|scenario| scenario.built_in = true);
    let store = Store::open(&Catalogue::Checkout(checkout("")), None).unwrap();
    let pins = Pins::get().clients.iter().map(|(id, version)| (id.as_str(), version.clone()));
    let mut stale = Vec::new();
    for (id, version) in pins.chain(ARTICLES.map(|(id, version)| (id, version.parse().unwrap()))) {
        let snapshot = store.read(id, &version).unwrap().unwrap_or_else(|| panic!("{id}@{version} has no snapshot"));
        let snapshot = Rejudger::new(clients.get(id).unwrap(), &scenarios).snapshot(snapshot).unwrap();
        for plan in whichwins::runner::plans(&scenarios, clients.get(id).unwrap()).unwrap() {
            let question = &plan.scenario.id;
            if UNANSWERED.contains(&(&format!("{id}@{version}"), question)) {
                assert!(!snapshot.scenarios.contains_key(question), "{id}@{version} answers {question} now");
                continue;
            }
            let Some(entry) =
                snapshot.scenarios.get(question).filter(|entry| entry.digest == plan.digest() && !entry.needs_launch)
            else {
                stale.push(format!("cargo xtask observe {id}@{version} --only {question}"));
                continue;
            };
            for name in
                [Verdict::NotApplicable, Verdict::NotObserved].map(|verdict| entry.answer.with(verdict)).concat()
            {
                assert!(entry.answer.reasons.contains_key(name), "{id}@{version} {question}: {name} has no reason");
            }
        }
    }
    assert!(stale.is_empty(), "stale answers; run:\n{}", stale.join("\n"));
}

#[test]
fn each_pin_looks_where_its_description_says() {
    let (clients, store) =
        (Clients::load(&[]).unwrap(), Store::open(&Catalogue::Checkout(checkout("")), None).unwrap());
    let mut faults = Vec::new();
    for client in clients.all().filter(|client| !client.is_editor()) {
        let (id, version) = (&client.id, &Pins::get().clients[&client.id]);
        let current = whichwins::runner::trace::digest(client).unwrap();
        match store.read(id, version).unwrap().unwrap().places.filter(|places| places.digest == current) {
            Some(places) => faults.extend(
                mismatches(client, version, &places).iter().map(|fault| format!("harness/clients/{id}.toml: {fault}")),
            ),
            None => faults.push(format!("places are missing or stale: cargo xtask where {id}@pinned --observe")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
