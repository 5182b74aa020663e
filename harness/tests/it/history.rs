//! `verify`, `diff`, `changes`, `bisect`, `sweep` and `cache`, on releases of the fake client.

use std::fs;
use std::process::Stdio;

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::common::{json_lines, whichwins};
use crate::fake::{Behaviour, Fake, Fault, contest};
use crate::registry::Registry;

fn release(version: &str, order: &[&str]) -> Behaviour {
    Behaviour { version: version.into(), ..Behaviour::ordered(order) }
}

const OLD: [&str; 3] = ["local", "project", "user"];
const NEW: [&str; 3] = ["local", "user", "project"];

/// Standard output and standard error of a command that exits with `code`.
pub fn said(command: &mut Command, code: i32) -> String {
    let run = command.assert().code(code);
    String::from_utf8([&run.get_output().stdout[..], &run.get_output().stderr].concat()).unwrap()
}

fn fields(command: &mut Command, code: i32, keys: &[&str]) -> Value {
    let lines = json_lines(&command.arg("--format=json").assert().code(code).get_output().stdout);
    lines.iter().map(|line| keys.iter().map(|key| line[key].clone()).collect::<Value>()).collect()
}

#[test]
fn verify_says_what_changed_and_its_advice_accepts_it() {
    let fake = Fake::new(&release("1.0.0", &OLD));
    fake.observe(&[]);
    assert!(said(&mut fake.command(&["verify"]), 0).contains("fake 1.0.0: no change in 1 answer from 1.0.0"));

    fake.behave(&release("1.1.0", &NEW));
    fake.write("summary.md", "An earlier step.\n");
    let report = said(fake.command(&["verify"]).env("GITHUB_STEP_SUMMARY", "summary.md"), 1);
    let change = "  Which one runs? (mcp/two)\n    before (1.0.0): The repo's server wins. It overrides yours.\n    \
                  after (1.1.0): Your server wins. It overrides the repo's.\n";
    assert!(report.contains(change), "{report}");
    let summary = fs::read_to_string(fake.path("summary.md")).unwrap();
    assert!(summary.starts_with("An earlier step.\n### ") && summary.contains(change), "{summary}");
    assert!(!fake.path("snapshots/fake/1.1.0.json").exists());

    let advice = report.lines().find_map(|line| line.strip_prefix("To accept these answers: whichwins ")).unwrap();
    whichwins().current_dir(fake.path("")).args(advice.split(' ')).assert().success();
    fake.command(&["verify"]).assert().success();

    assert!(said(&mut fake.command(&["diff", "fake@1.0.0", "fake@latest"]), 1).contains(change));
    fake.command(&["diff", "fake@1.1.0", "fake@1.1.0"]).assert().success();
    assert!(said(&mut fake.command(&["diff", "fake@1.0.0", "fake@1.0.7"]), 2).contains("nearest: 1.0.0 and 1.1.0"));
    assert!(
        said(&mut fake.command(&["diff", "fake@1.0.0", "fake@1.1.0", "--only=x"]), 2).contains("nothing was compared")
    );
    assert_eq!(fields(&mut fake.command(&["changes"]), 0, &["last_old", "first_new"]), json!([["1.0.0", "1.1.0"]]));
    let body = said(&mut fake.command(&["changes", "fake@1.1.0", "--markdown"]), 0);
    assert!(body.starts_with("### ") && body.contains(change), "{body}");
}

#[test]
fn verify_tells_edited_new_and_removed_scenarios_from_a_changed_client() {
    let fake = Fake::new(&release("1.0.0", &OLD));
    ["edited", "removed"].iter().for_each(|id| fake.scenario(id, &contest(&["user"])));
    fake.observe(&[]);
    fake.scenario("edited", &contest(&["user", "local"]));
    fake.scenario("new", &contest(&["local"]));
    fake.scenario("mcp/two", &contest(&["user", "project"]).replace("Which one runs?", "Reworded?"));
    fs::remove_file(fake.path("scenarios/removed.toml")).unwrap();
    let expected = json!([["edited", "edited"], ["mcp/two", "same"], ["new", "new"], ["removed", "removed"]]);
    assert_eq!(fields(&mut fake.command(&["verify"]), 0, &["scenario", "status"]), expected);
    assert_eq!(fields(&mut fake.command(&["verify", "--only=mcp/*"]), 0, &["status"]), json!([["same"]]));
}

#[test]
fn verify_never_passes_on_nothing() {
    let fake = Fake::new(&release("2.0.0", &OLD));
    assert!(said(&mut fake.command(&["verify"]), 2).contains("nothing to compare against"));
    fake.scenario("lacking", &contest(&["profile"]));
    fake.observe(&[]);

    fake.behave(&release("1.0.0", &OLD));
    assert!(said(&mut fake.command(&["verify"]), 2).contains("nothing was compared for fake@1.0.0"));
    fake.behave(&Behaviour { fault: Some(Fault::Killed), ..release("2.0.0", &OLD) });
    assert_eq!(fields(&mut fake.command(&["verify"]), 2, &["status"]), json!([["same"], ["inconclusive"]]));
    fake.behave(&release("2.0.0", &OLD));
    fake.scenario("mcp/two", &contest(&["user", "local"]));
    assert!(said(&mut fake.command(&["verify"]), 2).contains("nothing was compared for fake@2.0.0"));
}

#[test]
fn bisect_finds_every_change_and_names_the_releases_that_do_not_run() {
    let registry = Registry::new(64, |patch| match patch {
        41 => None,
        42 => Some(Behaviour::faulty(Fault::Killed)),
        ..13 => Some(Behaviour::ordered(&OLD)),
        13..41 => Some(Behaviour::ordered(&NEW)),
        _ => Some(Behaviour::ordered(&["user"])),
    });
    registry.0.scenario("local", &contest(&["local"]));
    registry.0.scenario("steady", &contest(&["user"]));
    let bisect = || registry.command(&["bisect", "fake@1.0.0", "fake@1.0.63"]);
    let expected = json!([
        ["local", "1.0.40", "1.0.43", ["1.0.41", "1.0.42"]],
        ["mcp/two", "1.0.12", "1.0.13", []],
        ["mcp/two", "1.0.40", "1.0.43", ["1.0.41", "1.0.42"]],
    ]);
    assert_eq!(fields(&mut bisect(), 0, &["scenario", "last_old", "first_new", "untestable"]), expected);
    // The ends, six halvings for each of two releases that changed something, and the two skipped.
    let installs = registry.installs();
    assert!(installs <= 2 + 2 * 6 + 2, "{installs}");
    assert!(!registry.0.path("snapshots/fake/1.0.42.json").exists());

    let again = said(&mut bisect(), 0);
    assert!(
        again.contains("fake 1.0.12 → 1.0.13, the next release") && again.contains("3 changes in 2 installs"),
        "{again}"
    );
    assert!(
        said(&mut registry.command(&["bisect", "fake@1.0.41", "fake@1.0.63"]), 2).contains("cannot run fake@1.0.41")
    );
    assert!(!said(&mut registry.command(&["bisect", "fake@1.0.42", "fake@1.0.63"]), 2).contains("no answer differs"));
}

#[test]
fn sweep_takes_a_release_a_month_and_asks_only_what_is_missing() {
    let registry = Registry::new(30, |patch| (patch != 27).then(Behaviour::default));
    let list = |options: &[&str]| fields(registry.command(&["sweep", "fake", "--list"]).args(options), 0, &["version"]);
    registry.command(&["observe", "fake@1.0.14"]).assert().success();
    assert_eq!(list(&["--since=2026-01", "--monthly"]), json!([["1.0.0"], ["1.0.20"]]));
    assert_eq!(list(&["--until=1.0.16"]), json!([["1.0.15"], ["1.0.16"]]));

    let sweep = || registry.command(&["sweep", "fake", "--since=1.0.26"]);
    assert!(said(&mut sweep(), 2).contains("tried again by the next sweep: fake@1.0.27\n"));
    assert_eq!(registry.names_in("snapshots/fake"), ["1.0.14.json", "1.0.26.json", "1.0.28.json", "1.0.29.json"]);
    assert_eq!(list(&[]), json!([["1.0.27"]]), "it is retried although newer releases are stored");
    registry.0.write("registry/dist-tags.json", r#"{"latest": "1.0.21"}"#);
    assert_eq!(list(&["--since=1.0.20"]), json!([["1.0.20"], ["1.0.21"]]));
    registry.0.scenario("added", &contest(&["user"]));
    assert_eq!(fields(sweep().arg("--until=1.0.26"), 0, &["version", "scenario"]), json!([["1.0.26", "added"]]));
    assert!(registry.0.snapshot("1.0.26").contains("mcp/two"));
}

#[test]
fn after_one_new_question_a_sweep_launches_only_that_question_and_its_positive_control() {
    let registry = Registry::new(1, |_| Some(Behaviour::default()));
    // Only a sweep of the built-in questions traces places, so the description chooses among those.
    let launched_into = |folder: &str| {
        let mut sweep = whichwins();
        sweep.args(["sweep", "fake", "--since=1.0.0", "--client-file=client.toml", "--snapshots=snapshots"]);
        sweep.args(["--keep", folder]).current_dir(registry.0.path(""));
        sweep.env("WHICHWINS_CACHE", registry.0.path("cache")).env("PATH", registry.0.path_with("registry/bin"));
        sweep.assert().success();
        let kept = |kind: String| {
            let names = registry.names_in(&format!("{folder}/fake@1.0.0/{kind}"));
            if kind == "trace" { kind } else { format!("{kind}/{}", names.join(",")) }
        };
        Vec::from_iter(registry.names_in(&format!("{folder}/fake@1.0.0")).into_iter().map(kept))
    };
    registry.0.describe("name = \"Fake\"", "name = \"Fake\"\nasks = ['mcp/user-vs-project']");
    assert_eq!(launched_into("first"), ["control/mcp-headless", "mcp/user-vs-project", "trace"]);
    registry.0.describe("asks = [", "asks = ['mcp/every-scope', ");
    assert_eq!(launched_into("second"), ["control/mcp-headless", "mcp/every-scope"]);
    assert!(launched_into("third").is_empty());
}

#[test]
fn sweeps_that_are_killed_or_run_at_once_in_a_full_cache_store_what_one_clean_sweep_does() {
    let [clean, troubled] = [(); 2].map(|()| Registry::new(6, |_| Some(Behaviour::default())));
    let sweep = |registry: &Registry| {
        let mut command = registry.command(&["sweep", "fake", "--since=1.0.0"]);
        command.env("WHICHWINS_CACHE_GB", "0");
        command
    };
    sweep(&clean).assert().success();
    assert!(clean.names_in("cache").len() <= 3, "{:?}", clean.names_in("cache"));

    let (like, mut killed) = (sweep(&troubled), std::process::Command::new(env!("CARGO_BIN_EXE_whichwins")));
    killed.args(like.get_args()).envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut killed =
        killed.current_dir(troubled.0.path("")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    std::io::Read::read_exact(killed.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    std::thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(|| sweep(&troubled).assert().success()))));
    for version in (0..6).map(|patch| format!("1.0.{patch}")) {
        assert_eq!(troubled.0.snapshot(&version), clean.0.snapshot(&version));
    }
}

#[test]
fn the_cache_is_listed_and_cleared_except_for_what_is_in_use() {
    let registry = Registry::new(3, |_| Some(Behaviour::default()));
    registry.command(&["sweep", "fake", "--since=1.0.0"]).assert().success();
    let cache = |args: &[&str], code| {
        said(whichwins().env("WHICHWINS_CACHE", registry.0.path("cache")).arg("cache").args(args), code)
    };
    assert!(cache(&[], 0).contains("fake-1.0.1 "));
    assert!(cache(&["clear", "fake@1.0.1"], 0).contains("removed 1 folder"));
    assert!(cache(&["clear", "fak"], 2).contains("holds no `fak`"));

    let held = whichwins::runner::install::cache::Cache { root: registry.0.path("cache") }
        .lease("fake-1.0.2", |_| unreachable!());
    assert!(cache(&["clear"], 0).contains("fake-1.0.2 is in use"));
    assert_eq!(registry.names_in("cache"), ["fake-1.0.2"]);
    drop(held);
}

#[test]
fn latest_is_the_newest_release_that_a_cool_down_allows() {
    let registry = Registry::new(3, |_| Some(Behaviour::default()));
    registry.0.write("registry/dist-tags.json", r#"{"latest": "1.0.2"}"#);
    registry.0.write("registry/config.json", r#"{"before": "2026-01-02T12:00:00.000Z"}"#);
    assert!(said(&mut registry.command(&["observe", "fake@latest"]), 0).contains("so fake@latest is 1.0.1"));
    assert_eq!(registry.names_in("cache"), ["fake-1.0.1"]);
}

#[test]
fn a_damaged_release_is_fetched_again_and_a_full_disk_is_named() {
    let registry = Registry::new(2, |_| Some(Behaviour::default()));
    let observe = |target, code| said(&mut registry.command(&["observe", target]), code);
    observe("fake@1.0.0", 0);
    let program = registry.0.path("cache/fake-1.0.0/node_modules/fake/fake");
    let size = program.metadata().unwrap().len();
    fs::remove_file(&program).unwrap();
    assert!(observe("fake@1.0.0", 0).contains("fake-1.0.0 is damaged"));

    // Damage that keeps the size only shows when the program is run.
    fs::remove_file(&program).unwrap();
    registry.0.script("cache/fake-1.0.0/node_modules/fake/fake", "exit 3");
    fs::File::options().write(true).open(&program).unwrap().set_len(size).unwrap();
    assert!(observe("fake@1.0.0", 2).contains("`whichwins cache clear fake@1.0.0`"));

    registry.0.script("registry/bin/npm", "echo 'npm warn tar TAR_ENTRY_ERROR ENOSPC: no space left on device' >&2");
    assert!(observe("fake@1.0.1", 2).contains("is full. Make room with `whichwins cache clear`"));
    assert_eq!(registry.names_in("cache"), ["fake-1.0.0"]);
}
