//! The benchmark compares both methods, and times the other commands.

use crate::fake::{Behaviour, Fake, Fault, SCOPES, contest, ends, says};

#[test]
fn the_benchmark_counts_launches_and_stores_nothing() {
    let fake = Fake::new(&Behaviour::default());
    fake.scenario("mcp/all", &contest(&SCOPES));
    fake.scenario("instructions/two", &contest(&["user", "project"]).replace("'mcp'", "'instructions'"));
    let (report, _) = ends(&mut fake.command(&["bench", "--skip=commands"]), 0);
    says(
        &report,
        &["fake 1.0.0", "2 MCP", "all 3", "×", "no other with", "no name to vary", "explain", "After one edit"],
    );
    says(&report, &["1 new", "sweep"]);
    assert!(!fake.path("snapshots").exists());

    fake.behave(&Behaviour::faulty(Fault::Crash));
    says(&ends(&mut fake.command(&["bench", "--skip=commands"]), 2).1, &["mcp/two", "crashed"]);
}

#[test]
fn the_benchmark_fails_where_sharing_changes_an_answer() {
    let fake = Fake::new(&Behaviour::faulty(Fault::ReverseInCompany));
    fake.scenario("mcp/other", &contest(&["user", "local"]));
    let (report, notes) = ends(&mut fake.command(&["bench", "--skip=commands", "--skip=explain"]), 1);
    says(&notes, &["mcp/other", "differs"]);
    assert!(!report.contains("explain"), "{report}");
}

#[test]
fn the_benchmark_times_the_commands_that_run_no_client() {
    let fake = Fake::new(&Behaviour::default());
    fake.observe(&[]);
    says(
        &ends(&mut fake.command(&["bench", "--skip=clients"]), 0).0,
        &["--help", "show mcp/two", "rejudge", " ms", "×"],
    );
}
