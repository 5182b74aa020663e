//! From a client whose rules are known to the verdicts, through the real sandbox.

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::common::json_lines;
use crate::fake::{Behaviour, Fake, Fault, SCOPES, contest, ends, says};

fn some_scopes() -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(SCOPES.to_vec(), 2..=SCOPES.len()).prop_shuffle()
}

proptest! {
    #![proptest_config(Config {
        cases: 8, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 8, failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_known_order_is_the_ladder(order in Just(SCOPES.to_vec()).prop_shuffle(), one in some_scopes(), two in some_scopes()) {
        let fake = Fake::new(&Behaviour::ordered(&order));
        fake.scenario("mcp/one", &contest(&one));
        fake.scenario("mcp/two", &contest(&two));
        let lines = fake.observe(&[]);
        for (line, asked) in lines.iter().zip([one, two]) {
            let ladder: Vec<&str> = order.iter().copied().filter(|scope| asked.contains(scope)).collect();
            prop_assert_eq!(&line["outcome"], "winner");
            prop_assert_eq!(&line["ladder"], &json!(ladder));
            prop_assert_eq!(&line["started"], &json!(ladder[..1]));
            prop_assert_eq!(&line["reached_model"], &json!(ladder[..1]));
            for rank in 1..ladder.len() {
                let mut above = ladder[..rank].to_vec();
                above.sort();
                prop_assert_eq!(&line["shadowed_by"][ladder[rank]], &json!(above));
            }
        }
        prop_assert_eq!(lines, fake.observe(&["--isolated"]));
    }
}

#[test]
fn a_scope_that_is_not_read_is_ignored() {
    let line = &Fake::new(&Behaviour::ordered(&["user"])).observe(&[])[0];
    assert_eq!(line["outcome"], "sole");
    assert_eq!(line["candidates"], json!({"project": "ignored", "user": "effective"}));
}

#[test]
fn with_no_control_that_shows_nothing_is_called_ignored() {
    let line = &Fake::new(&Behaviour::ordered(&[])).observe(&[])[0];
    assert_eq!(line["outcome"], "not-observed");
    assert_eq!(line["candidates"], json!({"project": "not-observed", "user": "not-observed"}));
    says(line["reasons"]["user"].as_str().unwrap(), &["simplest layout"]);
}

#[test]
fn a_candidate_of_another_mechanism_rests_on_that_one_s_control() {
    let fake = Fake::new(&Behaviour::default());
    fake.describe("home/.fake/FAKE.md", "home/.fake/UNREAD.md");
    let note = "candidates.note = { scope = 'user', mechanism = 'instructions' }\n";
    fake.scenario("mcp/two", &(contest(&["user"]) + note));
    assert_eq!(fake.observe(&[])[0]["candidates"], json!({"note": "not-observed", "user": "effective"}));
}

#[test]
fn a_candidate_that_is_left_out_has_the_reason_that_was_written_for_it() {
    let fake = Fake::new(&Behaviour::default());
    let gap = "[[gaps]]\nmechanisms = ['mcp']\nscopes = ['plugin']\nreason = 'it needs a login'\n\n[tools]";
    fake.describe("[tools]", gap);
    let skip = "candidates.project.on.fake.skip = 'it would not start'\n";
    fake.scenario("mcp/two", &(contest(&["user", "project", "plugin", "env"]) + skip));
    let reasons = json!({"env": "Fake takes no servers from an environment variable", "plugin": "it needs a login", "project": "it would not start"});
    assert_eq!(fake.observe(&[])[0]["reasons"], reasons);
}

#[test]
fn a_winner_that_crashes_blocks() {
    let fake = Fake::new(&Behaviour::default());
    let crash = "candidates.project.fields.args = ['{{ marker }}', '--crash']";
    fake.scenario("mcp/two", &(contest(&["user", "project"]) + crash));
    let line = &fake.observe(&[])[0];
    assert_eq!(line["candidates"], json!({"project": "blocking", "user": "shadowed"}));
    assert_eq!((&line["started"], &line["reached_model"]), (&json!(["project"]), &json!([])));
}

#[test]
fn a_refusal_to_start_is_an_answer_with_its_message() {
    let fake = Fake::new(&Behaviour::default());
    fake.scenario("mcp/two", &(contest(&["project", "user"]) + "candidates.user.saved = 'malformed'"));
    let line = &fake.observe(&[])[0];
    assert_eq!(line["outcome"], "rejected");
    assert_eq!(line["candidates"], json!({"project": "shadowed", "user": "blocking"}));
    says(line["message"].as_str().unwrap(), &["home/.fake/mcp.json is not JSON", "exit status 1"]);
}

#[test]
fn a_failure_of_ours_is_inconclusive_and_stored_answers_survive() {
    let fake = Fake::new(&Behaviour::default());
    fake.observe(&[]);
    let stored = fake.snapshot("1.0.0");
    for (fault, cause) in [
        (Fault::Hang, "raise --time-limit"),
        (Fault::EndlessFlood, "ran out of time"),
        (Fault::Crash, "crashed with status 101"),
        (Fault::Killed, "ended by signal 9"),
        (Fault::Refuse, "exits before it reaches the stand-in"),
    ] {
        fake.behave(&Behaviour::faulty(fault));
        let mut command = fake.command(&["observe", "--format=json"]);
        let (stdout, stderr) = ends(command.args(cause.contains("time").then_some("--time-limit=2")), 2);
        let line = &json_lines(stdout.as_bytes())[0];
        assert_eq!(line["outcome"], "inconclusive", "{fault:?}");
        says(line["cause"].as_str().unwrap(), &[cause]);
        says(&stderr, &[cause, "whichwins observe fake --only mcp/two --keep evidence"]);
        says(&stderr, &[if fault == Fault::EndlessFlood { "xxxx" } else { "the fake is about to misbehave" }]);
        assert!(stderr.len() < 5000, "{fault:?}");
        assert_eq!(fake.snapshot("1.0.0"), stored, "{fault:?}");
    }
}

#[test]
fn one_failure_spoils_no_neighbour_and_its_command_reruns_it() {
    let fake = Fake::new(&Behaviour { trigger: Some("bomb".into()), ..Behaviour::faulty(Fault::Crash) });
    fake.scenario("mcp/it's [odd]", &(contest(&["user"]) + "candidates.user.name = 'bomb'"));
    let (stdout, stderr) = ends(&mut fake.command(&["observe", "--format=json"]), 2);
    let lines = json_lines(stdout.as_bytes());
    assert_eq!((&lines[0]["outcome"], &lines[1]["ladder"]), (&json!("inconclusive"), &json!(["project", "user"])));
    let stored = fake.snapshot("1.0.0");
    assert!(stored.contains("mcp/two") && !stored.contains("odd"));

    let words = shlex::split(stderr.split_once("to look closer: whichwins ").unwrap().1).unwrap();
    ends(crate::common::whichwins().args(words).current_dir(fake.path("")), 2);
    let kept = std::fs::read_to_string(fake.path("evidence/fake@1.0.0/mcp/it's [odd]/all/stderr.txt")).unwrap();
    says(&kept, &["the fake is about to misbehave"]);
}

#[test]
fn an_unstable_answer_stays_and_accumulates() {
    let fake = Fake::new(&Behaviour { races: true, ..Behaviour::default() });
    // All thirty agree once in 500 million runs.
    fake.scenario("mcp/two", &(contest(&["user", "project", "local"]) + "repeat = 30"));
    let shown = |line: &serde_json::Value| {
        assert_eq!(line["outcome"], "unstable");
        json!(line["answers"].as_array().unwrap().iter().map(|answer| &answer["shown"][0]).collect::<Vec<_>>())
    };
    assert_eq!(shown(&fake.observe(&[])[0]), json!(["local", "user"]));
    fake.behave(&Behaviour::ordered(&["project", "user", "local"]));
    assert_eq!(shown(&fake.observe(&[])[0]), json!(["local", "project", "user"]));

    fake.scenario("mcp/two", &contest(&["user", "project"]));
    assert_eq!(fake.observe(&[])[0]["outcome"], "winner");
}

#[test]
fn a_question_whose_rule_was_left_out_is_not_answered() {
    let fake = Fake::new(&Behaviour::default());
    fake.scenario("mcp/two", &(contest(&["user", "project"]) + "candidates.project.kind = 'off'"));
    let line = &fake.observe(&[])[0];
    assert_eq!(line["outcome"], "not-applicable");
    says(line["reasons"]["user"].as_str().unwrap(), &["`off`"]);
}

#[test]
fn a_file_that_is_read_with_or_without_its_importer_proves_nothing() {
    let fake = Fake::new(&Behaviour::default());
    let import = "question = 'Is an import followed?'\nmechanism = 'instructions'\n\
        files.'home/.fake/FAKE.md' = '@FAKE.md'\nwithout.files.'home/.fake/FAKE.md' = 'No import.'\n\
        candidates.imported.files.'repo/FAKE.md' = '{{ marker }}'";
    fake.scenario("mcp/two", import);
    assert_eq!(fake.observe(&[])[0]["candidates"], json!({"imported": "not-observed"}));
}

#[test]
fn a_step_runs_by_the_text_or_the_trace_that_it_leaves() {
    let fake = Fake::new(&Behaviour::default());
    let ask = |steps: &str| {
        let files = "files.'repo/a.txt' = 'Access denied.'\n";
        fake.scenario("mcp/two", &format!("{}{files}steps = [{steps}]", contest(&["user"])));
    };
    ask("{ read = 'repo/a.txt' }, { run = 'touch ~/made' }, { run = 'cat a.txt' }, { run = 'rm a.txt' }");
    assert_eq!(fake.observe(&[])[0]["steps"], json!(["ran", "ran", "ran", "ran"]));
    ask("{ run = 'true' }");
    says(&ends(&mut fake.command(&["observe"]), 2).1, &["step 1 left no sign that it ran"]);
}
