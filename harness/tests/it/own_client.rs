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
