//! The words of the built-in scenarios, against every stored answer of every version.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use semver::Version;
use whichwins::base::input::Input;
use whichwins::layout::Plan;
use whichwins::present::answer::{self, Meaning, PlainAnswer, Short};
use whichwins::present::table::{Column, Table};
use whichwins::spec::answer::{Answer, Outcome, Verdict};
use whichwins::spec::catalogue::Catalogue;
use whichwins::spec::client::{Clients, Pins};
use whichwins::spec::scenario::{self, Scenario};
use whichwins::store::snapshot::{Entry, SnapshotHistory, Store};

use crate::common::checkout;

static CLIENTS: LazyLock<Clients> = LazyLock::new(|| Clients::load(&[]).unwrap());
static SCENARIOS: LazyLock<Vec<Scenario>> =
    LazyLock::new(|| scenario::from_paths(&[checkout("scenarios")], &CLIENTS.ids()).unwrap());
static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let store = Store::open(&Catalogue::Checkout(checkout("")), None).unwrap();
    let column = |id: &String| Column {
        client: CLIENTS.get(id).unwrap(),
        snapshots: SnapshotHistory::new(&store, CLIENTS.get(id).unwrap(), None).read_all(&SCENARIOS).unwrap(),
    };
    store.clients().iter().map(column).collect()
});

/// By scenario id, client and version.
type Answers<'a> = BTreeMap<(&'a str, &'a str, &'a Version), (&'a Scenario, &'a Entry)>;

/// Every answer that the table shows.
static STORED: LazyLock<Answers> = LazyLock::new(|| {
    let mut stored = BTreeMap::new();
    for row in Table::new(&SCENARIOS, &COLUMNS, &[]).unwrap().rows {
        for cell in &row.cells {
            for version in cell.spans.iter().flat_map(|span| &span.versions) {
                let (id, column) = (row.scenario.id.as_str(), cell.column);
                let entry = &column.snapshot(version).scenarios[id];
                stored.insert((id, column.client.id.as_str(), *version), (row.scenario, entry));
            }
        }
    }
    assert!(stored.len() > 5000, "only {} answers are stored", stored.len());
    stored
});

/// Which stored answers a test is about.
#[derive(PartialEq)]
enum Releases {
    All,
    /// A new release may do what no wording foresees, and then gets the default sentence. Its snapshot must be able to
    /// land with nobody's help, so better words are only due when the pin moves.
    UpToThePins,
}

/// Fails with each distinct fault that `fault` finds in a stored answer.
fn check(releases: Releases, fault: impl Fn(&Scenario, &str, &Entry, &PlainAnswer) -> Option<String>) {
    let mut faults = BTreeMap::new();
    for ((id, client, version), (scenario, entry)) in &*STORED {
        if releases == Releases::UpToThePins && **version > Pins::get().clients[*client] {
            continue;
        }
        let plain = PlainAnswer::new(scenario, client, &entry.answer);
        if let Some(fault) = fault(scenario, client, entry, &plain) {
            faults.insert(format!("{id}: {fault}: {}", plain.summary()), format!("{client}@{version}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_answer_up_to_the_pins_gets_exactly_one_wording() {
    check(Releases::UpToThePins, |scenario, _, entry, plain| match answer::fitting(scenario, &entry.answer).len() {
        0 | 1 if answer::takes_yes_or_no(scenario) && plain.is_conclusive() && plain.short.is_none() => {
            Some("it has no yes or no".into())
        }
        0 | 1 => None,
        several => Some(format!("{several} wordings fit")),
    });
}

#[test]
fn a_question_that_takes_a_yes_or_no_is_worded_so() {
    let opening = Regex::new(r"(^|[.,] )(?i:does|do|is|are|can|am|will) [^.?]*\?").unwrap();
    let open_or_alternative =
        Regex::new(r"(^|[.,] )(?i:which|what|whose|how|where|in which)\b.*\?$|, or (does|is|are|only|the)|( or for| or the \w+ folder\?)").unwrap();
    let misjudged = SCENARIOS.iter().filter(|scenario| {
        let question = &scenario.question;
        opening.is_match(question) && !open_or_alternative.is_match(question) && !answer::takes_yes_or_no(scenario)
    });
    assert_eq!(Vec::from_iter(misjudged.map(|scenario| &scenario.id)), [""; 0]);
}

#[test]
fn nothing_is_affirmed_or_denied_without_an_observation() {
    check(Releases::All, |scenario, _, Entry { answer, .. }, plain| {
        let facts = &answer.facts;
        let saw_something = !facts.steps.is_empty() || facts.dialog.is_some();
        // A value of the request is seen directly, whatever the verdicts on the candidates.
        let saw_something = saw_something
            || scenario.answers.iter().any(|wording| !wording.when.request.is_empty() && wording.fits(answer));
        let blind =
            answer.outcome == Outcome::NotApplicable || answer.outcome == Outcome::NotObserved && !saw_something;
        (blind && (plain.short.is_some() || plain.is_conclusive())).then(|| "nothing was observed".into())
    });
}

#[test]
fn no_answer_shows_our_own_terms_or_fixtures() {
    let ours = Regex::new(
        r"(?i)\{\{|[<>›]|\b(probe\w*|marker|candidate|layout|ship|pkg|kit)\b|(^|[ (])(home|repo|parent|etc)/",
    )
    .unwrap();
    check(Releases::UpToThePins, |scenario, client, entry, plain| {
        let places = entry.sources.values().flat_map(|places| answer::user_places(places));
        let sources = answer::sources(scenario, client, &entry.answer).into_iter();
        let labels = sources.filter(|source| entry.sources.contains_key(source.name)).map(|source| source.label);
        let text = Vec::from_iter(places.chain(labels).chain([plain.summary()])).join(" ");
        let as_id = |name: &&String| text.contains(&format!("(`{name}`)"));
        let found =
            ours.find(&text).map(|found| found.as_str()).or(scenario.candidates.keys().find(as_id).map(String::as_str));
        found.map(|found| format!("`{found}` is ours"))
    });
}

#[test]
fn cells_that_were_misread_say_what_happens() {
    use Meaning::{Caution, Risk, Safe};
    for (id, client, version, short, meaning, sentence) in [
        (
            "hooks/project-disables",
            "gemini",
            "0.72.0",
            Short::Yes,
            Risk,
            "The repo switches off both your hooks and the administrator's.",
        ),
        ("mcp/merge-authorization", "codex", "0.177.4", Short::Yes, Risk, "Your token goes to the repo's URL."),
        ("mcp/unapproved", "qwen", "0.24.4", Short::No, Safe, "Neither server runs."),
        ("permissions/user-deny-project-allow", "gemini", "0.72.0", Short::No, Safe, "The command is refused."),
        ("mcp/cwd-field", "claude", "2.1.358", Short::No, Caution, "It runs in the repo's root."),
    ] {
        let Some(&(scenario, entry)) = STORED.get(&(id, client, &version.parse().unwrap())) else {
            panic!("the answer is stale; run: cargo xtask observe {client}@{version} --only {id}");
        };
        let plain = PlainAnswer::new(scenario, client, &entry.answer);
        assert_eq!((plain.short, plain.meaning, plain.sentence.as_str()), (Some(short), meaning, sentence), "{id}");
    }
}

/// These questions compare their result with another question's, which a wording cannot see.
#[test]
fn words_that_speak_of_another_question_agree_with_its_answer() {
    let order = |answer: &Answer| {
        Vec::from_iter(
            answer.ladder.iter().filter(|name| ["local", "project", "user"].contains(&name.as_str())).cloned(),
        )
    };
    let mut compared = BTreeSet::new();
    for (id, other) in [
        ("mcp/add-command", "mcp/every-scope"),
        ("mcp/approved", "mcp/every-scope"),
        ("mcp/approved-get", "mcp/approved"),
        ("mcp/approved-list", "mcp/approved"),
    ] {
        for ((_, client, version), (scenario, entry)) in STORED.iter().filter(|(key, _)| key.0 == id) {
            let worded = PlainAnswer::new(scenario, client, &entry.answer).short.is_some();
            let Some((_, reference)) = STORED.get(&(other, client, version)).filter(|_| worded) else { continue };
            if reference.answer.outcome != Outcome::Rejected && reference.answer.with(Verdict::NotObserved).is_empty() {
                assert_eq!(order(&entry.answer), order(&reference.answer), "{id} and {other} on {client}@{version}");
                compared.insert(id);
            }
        }
    }
    assert_eq!(compared.len(), 4);
}

#[test]
fn a_range_of_versions_has_the_words_of_each_version_in_it() {
    for row in Table::new(&SCENARIOS, &COLUMNS, &[]).unwrap().rows {
        for (cell, period) in row.cells.iter().flat_map(|cell| cell.periods.iter().map(move |period| (cell, period))) {
            for version in period.versions.iter().filter(|_| period.answer.is_conclusive()) {
                let (id, client) = (&row.scenario.id, &cell.client().id);
                let own = PlainAnswer::new(row.scenario, client, &cell.column.snapshot(version).scenarios[id].answer);
                assert_eq!(own, period.answer, "{id} on {client}@{version}");
            }
        }
    }
}

#[test]
fn wording_changes_no_digest() {
    let client = CLIENTS.get("codex").unwrap();
    let worded = SCENARIOS.iter().find(|scenario| scenario.id == "mcp/every-scope").unwrap();
    let (bare, _) = worded.input.text.split_once("[[answers]]").unwrap();
    let digest = |text: &str| {
        let scenario = Scenario::parse(&worded.id, Input::new("q.toml", text), &CLIENTS.ids()).unwrap();
        Plan::new(&scenario, client).unwrap().digest()
    };
    assert_eq!(digest(bare), digest(&format!("{}\n[labels]\nuser = 'mine'\n", worded.input.text)));
}
