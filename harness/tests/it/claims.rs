//! `claims` and `verify --claims`, and the project's own claims.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use whichwins::Catalogue;
use whichwins::spec::client::{Clients, Pins};
use whichwins::spec::scenario;
use whichwins::store::claims;

use crate::common::{checkout, json_lines, whichwins};
use crate::fake::{Behaviour, Fake, Fault, contest};
use crate::history::said;

const POLICY: &str = "\
[claims.policy]
says = 'The policy beats the repo.'
clients = ['fake']
expect.policy.order = ['managed', 'project']
";

fn team() -> Fake {
    let fake = Fake::new(&Behaviour::default());
    fake.scenario("policy", &contest(&["managed", "project"]));
    fake.write("ours.toml", POLICY);
    fake
}

#[test]
fn every_built_in_claim_has_a_source_and_names_real_scenarios_and_candidates() {
    let clients = Clients::load(&[]).unwrap();
    let scenarios = scenario::from_paths(&[checkout("scenarios")], &clients.ids()).unwrap();
    let claims = claims::built_in(&Catalogue::Checkout(checkout(""))).unwrap();
    claims::check(&claims, &scenarios, &clients.ids()).unwrap_or_else(|error| panic!("{error}"));
    assert!(claims.iter().all(|claim| claim.source.is_some()));

    let carried = json_lines(&whichwins().args(["claims", "--format=json"]).assert().success().get_output().stdout);
    assert_eq!(carried.len(), claims.iter().map(|claim| claim.clients.len()).sum::<usize>());
}

#[test]
fn the_table_marks_exactly_the_cells_that_contradict_their_vendor_s_docs() {
    let claims = claims::built_in(&Catalogue::Checkout(checkout(""))).unwrap();
    for claim in &claims {
        assert_eq!(claim.source.as_ref().unwrap().docs, claim.id.contains("-docs/"), "`docs` of {}", claim.id);
    }
    // A cell shows the newest release, and a release after the pin may keep its docs' word or break it.
    let [site, pinned] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for (client, version) in &Pins::get().clients {
        let file = format!("{client}/{version}.json");
        std::fs::create_dir(pinned.path().join(client)).unwrap();
        std::fs::copy(checkout("snapshots").join(&file), pinned.path().join(file)).unwrap();
    }
    let mut publish = whichwins();
    publish.args(["publish", "--only=settings/every-scope", "--snapshots"]).arg(pinned.path());
    publish.arg("--out").arg(site.path()).assert().success();
    let table: Value = serde_json::from_slice(&std::fs::read(site.path().join("table.json")).unwrap()).unwrap();
    let cells = table["questions"][0]["clients"].as_object().unwrap();
    for (client, is_marked) in [("claude", false), ("codex", false), ("qwen", true), ("droid", true)] {
        assert_eq!(cells[client]["contradicts_docs"] == true, is_marked, "{client}");
    }
}

#[test]
fn a_team_s_claim_passes_and_fails_with_no_snapshot() {
    let fake = team();
    let verify = || fake.command(&["verify", "--claims=ours.toml"]);
    assert!(said(&mut verify(), 0).contains("holds on fake 1.0.0"));
    fake.behave(&Behaviour::ordered(&["project", "managed"]));
    let report = said(&mut verify(), 1);
    assert!(report.contains("DOES NOT HOLD on fake 1.0.0: in policy, managed does not override project"), "{report}");
    assert!(!fake.path("snapshots").exists());
}

#[test]
fn a_claim_that_was_not_tested_never_passes() {
    let fake = team();
    fake.observe(&[]);
    let verify = || fake.command(&["verify", "fake", "--claims=ours.toml"]);
    assert!(said(verify().arg("--only=mcp/*"), 2).contains("no claim can be tested"));
    for other in [POLICY.replace("'fake'", "'codex'"), format!("{POLICY}releases = '>=2'")] {
        fake.write("ours.toml", &other);
        assert!(said(&mut verify(), 2).contains("no claim was tested"));
    }
    fake.write("ours.toml", POLICY);
    fake.behave(&Behaviour::faulty(Fault::Killed));
    assert!(said(&mut verify(), 2).contains("not observed on fake 1.0.0"));

    fake.behave(&Behaviour::default());
    fake.scenario("policy", &contest(&["managed", "project"]).replace("'managed'", "'profile'"));
    assert!(said(&mut verify(), 2).contains("a claim could not be observed"));
}

#[test]
fn claims_gives_the_own_version_first_and_then_the_history() {
    let fake = team();
    fake.write("ours.toml", &format!("{POLICY}version = '1.0.0'"));
    fake.observe(&[]);
    fake.behave(&Behaviour { version: "2.0.0".into(), ..Behaviour::ordered(&["project", "managed"]) });
    fake.observe(&[]);
    let claims = || fake.command(&["claims", "--claims=ours.toml", "--failing"]);
    let text = said(&mut claims(), 0);
    assert!(text.contains("  holds on fake 1.0.0\n") && text.contains("does not hold on 2.0.0"), "{text}");
    let lines = json_lines(&claims().arg("--format=json").assert().success().get_output().stdout);
    assert_eq!(lines[0]["history"], json!({"1.0.0": "holds", "2.0.0": "does-not-hold"}));
}

#[test]
fn the_crate_carries_the_snapshots_of_the_pins_and_of_the_claims_and_no_others() {
    let claims = claims::built_in(&Catalogue::Checkout(checkout(""))).unwrap();
    let mut wanted: BTreeSet<_> = Pins::get().clients.iter().collect();
    for claim in claims.iter().filter(|claim| claim.untestable.is_none()) {
        wanted.extend(claim.clients.iter().filter_map(|client| Some((client, claim.version(client)?))));
    }
    let kept = wanted.iter().map(|(client, version)| format!("!/snapshots/{client}/{version}.json"));
    let expected: Vec<String> = std::iter::once("/snapshots/*/*".into()).chain(kept).collect();
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    assert_eq!(manifest["package"]["exclude"], expected.into(), "set `exclude` in harness/Cargo.toml to the latter");
}
