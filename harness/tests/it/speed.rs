//! Sharing launches changes no answer, and the benchmark says so.

use crate::common::{json_lines, whichwins};
use crate::fake::{Behaviour, Fake, Fault, SCOPES, contest, ends, says};

/// The slower clients are asked only questions that share a launch. `bench` compares the whole catalogue.
const SHARING: &str = "mcp/{merge-fields,merge-transports,names-case}";

fn shared_and_isolated_agree(target: &str, only: &str) {
    let observe = |options: &[&str]| {
        let snapshots = tempfile::tempdir().unwrap();
        let mut command = whichwins();
        command.args(["observe", target, "--only", only, "--format=json", "--snapshots"]).arg(snapshots.path());
        json_lines(ends(command.args(options), 0).0.as_bytes())
    };
    let (shared, isolated) = (observe(&[]), observe(&["--isolated"]));
    assert_eq!(shared.len(), isolated.len());
    // A layout that is known to race is never shared, and two runs of it need not agree.
    let differing =
        shared.iter().zip(&isolated).filter(|(shared, isolated)| shared != isolated && shared["runs"].is_null());
    let report: String =
        differing.map(|(shared, isolated)| format!("shared: {shared}\nisolated: {isolated}\n")).collect();
    assert!(report.is_empty(), "{report}");
}

#[test]
fn shared_and_isolated_answers_are_identical_on_claude() {
    shared_and_isolated_agree("claude@pinned", "mcp/*");
}

#[test]
fn shared_and_isolated_answers_are_identical_on_codex() {
    shared_and_isolated_agree("codex@pinned", "mcp/*");
}

#[test]
fn shared_and_isolated_answers_are_identical_on_the_slower_clients() {
    for client in ["gemini", "copilot", "opencode", "qwen"] {
        shared_and_isolated_agree(&format!("{client}@pinned"), SHARING);
    }
}

#[test]
fn a_place_with_room_for_one_definition_is_not_shared() {
    let fake = Fake::new(&Behaviour::default());
    fake.describe(r#"at = ["servers", "{{ name }}"]"#, r#"at = ["servers", "the-one"]"#);
    fake.describe(r#"args = "{{ args }}", env = "{{ env }}""#, r#"env.PROBE_MARK = "{{ marker }}""#);
    fake.scenario("mcp/other", &contest(&["user", "local"]));
    assert_eq!(fake.observe(&[]), fake.observe(&["--isolated"]));
}

#[test]
fn the_benchmark_counts_launches_and_stores_nothing() {
    let fake = Fake::new(&Behaviour::default());
    fake.scenario("mcp/all", &contest(&SCOPES));
    fake.scenario("instructions/two", &contest(&["user", "project"]).replace("'mcp'", "'instructions'"));
    let (report, _) = ends(&mut fake.command(&["bench", "--skip=commands"]), 0);
    says(&report, &["fake 1.0.0", "2 MCP", "all 3", "×", "no other with", "no name to vary"]);
    assert!(!fake.path("snapshots").exists());

    fake.behave(&Behaviour::faulty(Fault::Crash));
    says(&ends(&mut fake.command(&["bench", "--skip=commands"]), 2).1, &["mcp/two", "crashed"]);
}

#[test]
fn the_benchmark_fails_where_sharing_changes_an_answer() {
    let fake = Fake::new(&Behaviour::faulty(Fault::ReverseInCompany));
    fake.scenario("mcp/other", &contest(&["user", "local"]));
    says(&ends(&mut fake.command(&["bench", "--skip=commands"]), 1).1, &["mcp/other", "differs"]);
}

#[test]
fn the_benchmark_times_the_commands_that_run_no_client() {
    let fake = Fake::new(&Behaviour::default());
    fake.observe(&[]);
    says(&ends(&mut fake.command(&["bench", "--skip=clients"]), 0).0, &["--help", " ms"]);
}
