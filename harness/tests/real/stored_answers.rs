//! The real pinned clients still give the stored table's answers. `cargo xtask verify ID@pinned` checks them all.

use whichwins::Catalogue;
use whichwins::spec::answer::Outcome;
use whichwins::spec::client::{Clients, Pins};
use whichwins::store::snapshot::{Snapshot, Store};

use crate::common::{checkout, json_lines, whichwins};

/// Questions of each mechanism, which between them use every kind of evidence. A client is asked the first few that
/// apply to it.
const SAMPLE: [&str; 13] = [
    "mcp/merge-authorization",
    "skills/from-subfolder",
    "settings/user-vs-project",
    "permissions/managed-deny-user-allow",
    "instructions/below-start-after-read",
    "hooks/every-scope",
    "mcp/user-vs-project-list",
    "agents/every-scope",
    "mcp/winner-crashes",
    "rules/every-scope",
    "commands/every-scope",
    "mcp/untrusted-terminal",
    "instructions/agents-md",
];

/// The slower a client is to launch, the fewer questions it is asked.
fn sample<'a>(client: &str, stored: &'a Snapshot) -> Vec<&'a str> {
    let is_measured = |id: &&str| {
        let outcome = stored.scenarios.get(*id).map(|entry| entry.answer.outcome);
        !matches!(outcome, None | Some(Outcome::NotApplicable | Outcome::NotObserved))
    };
    let chosen = SAMPLE.into_iter().filter(is_measured);
    match client {
        "claude" | "codex" => {
            let others = stored.scenarios.keys().map(String::as_str).filter(|id| !SAMPLE.contains(id));
            chosen.chain(others.filter(is_measured).step_by(8)).collect()
        }
        "gemini" | "copilot" | "opencode" | "qwen" => chosen.take(4).collect(),
        "kilo" | "aider" => chosen.take(1).collect(),
        _ => chosen.take(2).collect(),
    }
}

// Two tests, so that one client is fetched while another is launched.
#[test]
fn the_first_half_of_the_pinned_terminal_clients_give_their_stored_answers() {
    verify_every_second_pin(0);
}

#[test]
fn the_second_half_of_the_pinned_terminal_clients_give_their_stored_answers() {
    verify_every_second_pin(1);
}

fn verify_every_second_pin(first: usize) {
    let (clients, store) =
        (Clients::load(&[]).unwrap(), Store::open(&Catalogue::Checkout(checkout("")), None).unwrap());
    crate::pypi::install_tools();
    let mut faults = Vec::new();
    let pins = Pins::get().clients.iter().filter(|(id, _)| !clients.get(id).unwrap().is_editor());
    for (client, version) in pins.skip(first).step_by(2) {
        let stored = store.read(client, version).unwrap().unwrap();
        let only = sample(client, &stored);
        assert!(!only.is_empty(), "no question of the sample applies to {client}");
        let mut command = whichwins();
        command.args(["verify", &format!("{client}@pinned"), "--format=json", "--time-limit=180"]);
        let run = command.args(only.iter().map(|id| format!("--only={id}"))).output().unwrap();
        let lines = json_lines(&run.stdout);
        if !run.status.success() || lines.len() != only.len() {
            faults.push(format!("{client}: {}", String::from_utf8_lossy(&run.stderr)));
        }
        for line in lines {
            // Only a question whose stored answer is a race may come back as unstable.
            let races = stored.scenarios[line["scenario"].as_str().unwrap()].answer.outcome == Outcome::Unstable;
            faults.extend((line["status"] != if races { "unstable" } else { "same" }).then(|| line.to_string()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
