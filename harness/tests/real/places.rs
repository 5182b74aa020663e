//! The real clients look for config where their snapshots say.

use std::collections::BTreeSet;

use whichwins::Catalogue;
use whichwins::spec::client::Pins;
use whichwins::store::places::Places;
use whichwins::store::snapshot::Store;

use crate::common::{checkout, json_lines, whichwins};

fn places_in(folder: &std::path::Path, client: &str) -> Option<Places> {
    let store = Store::open(&Catalogue::Checkout(checkout("")), Some(folder)).unwrap();
    store.read(client, &Pins::get().clients[client]).unwrap()?.places
}

/// Tracing every pin would take too long. `tests/it/stored_table.rs` compares each description with its stored places.
const TRACED: [&str; 6] = ["claude", "codex", "gemini", "copilot", "opencode", "qwen"];

#[test]
fn a_new_trace_finds_the_stored_places() {
    let scratch = tempfile::tempdir().unwrap();
    let mut faults = Vec::new();
    for id in TRACED {
        let target = format!("{id}@pinned");
        whichwins().args(["where", &target, "--observe", "--snapshots"]).arg(scratch.path()).assert().success();
        let traced = places_in(scratch.path(), id).unwrap();
        let difference = match places_in(&checkout("snapshots"), id).filter(|stored| stored.digest == traced.digest) {
            Some(stored) if stored.paths == traced.paths => continue,
            Some(stored) => {
                let paths = stored.paths.keys().chain(traced.paths.keys());
                let differing = paths.filter(|path| stored.paths.get(path) != traced.paths.get(path));
                format!("differ in {:?}", BTreeSet::from_iter(differing.map(|path| path.as_str())))
            }
            None => "are missing or stale".into(),
        };
        faults.push(format!("the stored places of {id} {difference}: cargo xtask where {target} --observe"));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn two_traces_find_that_claude_code_came_to_read_agents_md() {
    let scratch = tempfile::tempdir().unwrap();
    let run = |args: &[&str]| whichwins().args(args).arg("--snapshots").arg(scratch.path()).assert().success();
    run(&["where", "claude@2.1.229", "claude@pinned", "--observe"]);
    let changes = json_lines(&run(&["changes", "claude", "--places", "--format=json"]).get_output().stdout);
    assert!(changes.iter().any(|line| line["path"] == "repo/AGENTS.md" && line["place"] == "new"), "{changes:?}");
    assert!(changes.iter().all(|line| line["path"] != "repo/CLAUDE.md"), "{changes:?}");
}
