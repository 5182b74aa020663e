//! On the real clients, sharing launches saves launches and changes no answer.

use serde_json::Value;

use crate::common::{json_lines, whichwins};
use crate::fake::{ends, launches, named};

/// Questions that share a launch, and fewer of them for the slower clients. `bench` compares the whole catalogue.
const SHARING: &str = "mcp/{merge-*,names-*,variable-*,winner-*,every-scope,different-names,user-vs-project*}";
const FEW: &str = "mcp/{merge-fields,merge-transports,names-case}";

/// The answers, and how many launches sharing saved. Fails if sharing changes an answer.
fn compare(target: &str, selection: [&str; 2]) -> (Vec<Value>, isize) {
    let observe = |options: &[&str]| {
        let snapshots = tempfile::tempdir().unwrap();
        let mut command = whichwins();
        command.args(["observe", target, "--format=json", "--snapshots"]).arg(snapshots.path()).args(selection);
        let (stdout, stderr) = ends(command.args(options), 0);
        (json_lines(stdout.as_bytes()), launches(&stderr))
    };
    let ((shared, shared_launches), (isolated, isolated_launches)) = (observe(&[]), observe(&["--isolated"]));
    assert_eq!(shared.len(), isolated.len());
    // A layout that is known to race is never shared, and two runs of it need not agree.
    let differing =
        shared.iter().zip(&isolated).filter(|(shared, isolated)| shared != isolated && shared["runs"].is_null());
    let report: String =
        differing.map(|(shared, isolated)| format!("shared: {shared}\nisolated: {isolated}\n")).collect();
    assert!(report.is_empty(), "{report}");
    (shared, isolated_launches - shared_launches)
}

fn sharing_saves_launches_and_changes_no_answer(client: &str, only: &str) {
    let (_, saved) = compare(&format!("{client}@pinned"), ["--only", only]);
    assert!(saved > 0, "no launch of {client} was shared");
}

#[test]
fn shared_and_isolated_answers_are_identical_on_claude() {
    sharing_saves_launches_and_changes_no_answer("claude", SHARING);
}

#[test]
fn shared_and_isolated_answers_are_identical_on_codex() {
    sharing_saves_launches_and_changes_no_answer("codex", SHARING);
}

#[test]
fn shared_and_isolated_answers_are_identical_on_the_slower_clients() {
    for client in ["gemini", "copilot", "opencode", "qwen"] {
        sharing_saves_launches_and_changes_no_answer(client, FEW);
    }
}

#[test]
fn a_name_that_a_real_client_reserves_is_ignored_in_a_batch_too() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["plain", "workspace"] {
        std::fs::write(folder.path().join(format!("{name}.toml")), named(name, &["user", "project"])).unwrap();
    }
    let (lines, _) = compare("claude@pinned", ["--scenarios", folder.path().to_str().unwrap()]);
    assert_eq!([&lines[0]["outcome"], &lines[1]["outcome"]], ["winner", "ignored"]);
}
