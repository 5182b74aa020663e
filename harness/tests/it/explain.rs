//! `explain` when a launch fails. `tests/real/explain.rs` has its answers on real clients.

use crate::common::{json_lines, whichwins};
use crate::fake::{Behaviour, Fake, ends, says};

#[test]
fn a_failed_launch_or_client_is_inconclusive_and_never_no_problems() {
    let fake = Fake::new(&Behaviour::default());
    fake.describe("[tools]", "[terminal]\nargs = ['--terminal']\nscreens.ready = 'never'\n\n[tools]");
    fake.describe("fake/fake\"", "fake/start\"");
    fake.write("node_modules/fake/package.json", r#"{"bin": "start"}"#);
    fake.write("repo/.git/HEAD", "");
    fake.write("repo/FAKE.md", "Be brief.");
    let explain = |options: &[&str]| {
        let mut command = whichwins();
        command
            .current_dir(fake.path(""))
            .args(["explain", "repo", "--no-home", "--all", "--client-file=client.toml"])
            .args(options);
        ends(command.env("WHICHWINS_CACHE", fake.path("cache")), 2).0
    };
    let start = |in_terminal: &str| {
        let script = format!("[ \"$1\" = --terminal ] && {in_terminal}\nexec \"${{0%/*}}/fake\" \"$@\"");
        fake.script("node_modules/fake/start", &script);
    };
    start("kill -KILL $$");
    let report = explain(&[]);
    says(&report, &["Inconclusive: fake could not be fully checked", "FAKE.md  effective"]);
    assert!(!report.contains("No problems"), "{report}");
    assert!(json_lines(explain(&["--format=json"]).as_bytes()).iter().any(|line| line["name"] == "inconclusive"));

    start("exit 1");
    fake.write("repo/FAKE.md", "Be brief, and kind.");
    fake.write("other.toml", "id = 'other'\nname = 'Other'\nexecutable = './missing'\nheadless = []\n");
    says(&explain(&["--client-file=other.toml"]), &["Inconclusive: other could not be fully checked"]);
}
