//! `--client-file`: descriptions of clients that are not built in, and copies that are more than one file.

use std::fs;

use serde_json::json;
use whichwins::spec::client::Clients;
use whichwins::spec::scenario;

use crate::common::{checkout, whichwins};
use crate::fake::{Behaviour, Fake, ends, says};

/// The client itself is in no registry, so this is all that can be checked.
#[test]
fn the_antigravity_example_can_be_laid_out() {
    let clients = Clients::load(&[checkout("docs/examples/clients/agy.toml")]).unwrap();
    let files = ["docs/examples/clients/agy-server-url.toml", "scenarios/mcp/user-vs-project.toml"].map(checkout);
    let scenarios = scenario::from_paths(&files, &clients.ids()).unwrap();
    let plans = whichwins::runner::plans(&scenarios, clients.get("agy").unwrap()).unwrap();
    assert_eq!(plans.iter().map(|plan| plan.members.len()).collect::<Vec<_>>(), [2, 2]);
}

/// The fake client, behind a script that is not run by its `#!` line and needs two other folders.
fn scattered(installed: &str) -> Fake {
    let fake = Fake::new(&Behaviour::default());
    fake.script("my tool/bin/start", r#". "${0%/*}/../lib/run.sh""#);
    fake.write("my tool/lib/run.sh", r#"exec "$RUNTIME/fake" "$@""#);
    let description = fs::read_to_string(fake.path("client.toml")).unwrap();
    let description = description.replace("./node_modules/fake/fake", "my tool/bin/start");
    fake.write("client.toml", &format!("{description}\n[installed]\n{installed}"));
    fake
}

#[test]
fn a_copy_in_several_places_is_shown_as_its_description_says() {
    let interpreter = "interpreter = ['/usr/bin/env', 'RUNTIME=/opt/mounts/runtime', 'sh']";
    let fake = scattered(&format!("folder = '..'\nmounts.runtime = 'node_modules/fake'\n{interpreter}"));
    assert_eq!(fake.observe(&[])[0]["ladder"], json!(["project", "user"]));
    says(&ends(&mut scattered("").command(&["observe"]), 2).1, &["gave no version", "run.sh", "[installed]"]);
}

#[test]
fn the_home_folder_is_never_shown() {
    for installed in ["folder = '../..'", "mounts.all = '~'", "mounts.all = '/'"] {
        let fake = scattered(installed);
        says(&ends(fake.command(&["observe"]).env("HOME", fake.path("")), 2).1, &["holds your home folder"]);
    }
}

#[test]
fn a_client_runs_in_the_sandbox_with_the_arguments_given() {
    let fake = Fake::new(&Behaviour::default());
    let run = |arguments: &[&str], code| {
        let mut command = whichwins();
        command.current_dir(fake.path("")).args(["run", "fake", "--client-file=client.toml", "--"]).args(arguments);
        ends(&mut command, code)
    };
    assert_eq!(run(&["--version"], 0).0, "fake 1.0.0\n");
    says(&run(&["--list"], 0).0, &["server db", "/srv/probe"]);
    says(&run(&[], 2).1, &["give a prompt", "Fake exited with status 1"]);
}

/// The fake client behind a script that runs `lines` before every launch but the one for its version.
fn doing_first(lines: &str) -> Fake {
    let fake = Fake::new(&Behaviour::default());
    fake.script(
        "node_modules/fake/start",
        &format!("[ \"$1\" = --version ] || {{ {lines}; }}\nexec ${{0%/*}}/fake \"$@\""),
    );
    fake.describe("fake/fake", "fake/start");
    fake.describe("[package]\nnpm = \"fake\"", "[installed]\nfolder = '.'");
    fake
}

#[test]
fn the_words_of_a_client_that_will_not_start_keep_their_paths_and_lines() {
    let fake = doing_first("printf 'Cannot load\\n  /opt/client/lib/a.so\\n' >&2; exit 1");
    says(&ends(&mut fake.command(&["observe"]), 2).1, &["\n  | Cannot load\n  |   /opt/client/lib/a.so\n"]);
}

#[test]
fn kept_evidence_has_what_the_client_wrote_and_its_time() {
    let fake = doing_first("echo hello > ~/log; printf '\\377' > binary; ln -s /etc/passwd link");
    let (plain, kept) = (fake.observe(&[]), fake.observe(&["--keep=kept"]));
    assert_eq!(plain[0]["opened"], kept[0]["opened"]);
    let read = |name: &str| fs::read_to_string(fake.path("kept/fake@1.0.0/mcp/two/all").join(name)).unwrap();
    let summary: serde_json::Value = serde_json::from_str(&read("launch.json")).unwrap();
    assert_eq!(summary["written"], json!(["home/log", "repo/binary"]));
    assert_eq!(read("written/home/log"), "hello\n");
    assert!(summary["seconds"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_release_without_its_program_says_what_to_do() {
    let fake = Fake::new(&Behaviour::default());
    fake.describe(r#"npm = "fake""#, "npm = 'fake'\nprograms = ['build/fake']");
    let fetch = |manifest: serde_json::Value, view: &str| {
        let install = format!("mkdir -p node_modules/fake; echo '{manifest}' > node_modules/fake/package.json");
        fake.script("bin/npm", &format!("if [ $1 = view ]; then {view}; else {install}; fi"));
        ends(fake.command(&["observe", "fake@1.0.0"]).env("PATH", fake.path_with("bin")), 2).1
    };
    let split = json!({"version": "1.0.0", "optionalDependencies": {"build": "1.0.0"}});
    for view in ["true", "echo 'npm error code E404' >&2; exit 1"] {
        says(&fetch(split.clone(), view), &["the registry has no build@1.0.0", "name another release"]);
    }
    for view in ["echo 1.0.0", "echo 'npm error code ECONNRESET' >&2; exit 1"] {
        says(&fetch(split.clone(), view), &["could not fetch build@1.0.0", "try again"]);
    }
    says(&fetch(json!({"version": "1.0.0"}), "true"), &["`package.programs`"]);
}

#[test]
fn a_package_names_one_registry_and_what_that_registry_needs() {
    for (keys, cause) in [
        ("", "names no package"),
        ("pypi = 'a'", "which Python"),
        ("pypi = 'a'\npython = '3'", "not a version of Python"),
        ("pypi = 'a @ ./b'\npython = '3.12'", "not a name"),
        ("pypi = 'a'\nnpm = 'a'", "from one registry"),
        ("npm = 'a'\npython = '3.12'", "only a package from PyPI"),
    ] {
        let fake = Fake::new(&Behaviour::default());
        fake.describe(r#"npm = "fake""#, keys);
        says(&ends(&mut fake.command(&["observe"]), 2).1, &["client.toml:", cause]);
    }
}
