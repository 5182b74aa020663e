//! The examples of the docs work on real clients.

use serde_json::json;

use crate::common::{checkout, json_lines, whichwins};
use crate::fake::ends;

#[test]
fn a_real_client_is_fetched_and_observed_from_its_description() {
    let mut command = whichwins();
    command.args(["observe", "pi@1.11.0", "--format=json", "--client-file"]);
    command.arg(checkout("docs/examples/clients/pi.toml"));
    let snapshots = tempfile::tempdir().unwrap();
    command.args(["--only=mcp/user-vs-project", "--snapshots"]).arg(snapshots.path());
    assert_eq!(json_lines(ends(&mut command, 0).0.as_bytes())[0]["ladder"], json!(["project", "user"]));
}

#[test]
fn the_manual_s_policy_example_holds_on_the_real_client() {
    let (example, manual) =
        (checkout("docs/examples/policy"), std::fs::read_to_string(checkout("docs/claims.md")).unwrap());
    for file in ["claims.toml", "scenarios/deny-rule.toml", "scenarios/database.toml"] {
        assert!(manual.contains(&std::fs::read_to_string(example.join(file)).unwrap()), "{file}");
    }
    let line = "verify claude@pinned --scenarios scenarios --claims claims.toml";
    assert!(manual.contains(line));
    let report = ends(whichwins().current_dir(example).args(line.split(' ')), 0).0;
    assert!(report.contains("holds: 2, does not hold: 0, not observed: 0"), "{report}");
}
