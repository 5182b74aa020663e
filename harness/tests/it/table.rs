//! The table that `observe` prints.

use crate::fake::{Behaviour, Fake, SCOPES, contest, ends};

fn table(fake: &Fake, options: &[&str]) -> String {
    let (table, _) = ends(fake.command(&["observe"]).args(options), 0);
    for line in table.lines() {
        assert!(console::measure_text_width(line) <= 100, "too wide: {line}");
        assert!(!line.contains(char::is_control), "{line:?}");
    }
    table
}

fn questions() -> Fake {
    let fake = Fake::new(&Behaviour::default());
    fake.scenario("mcp/every-scope", &contest(&SCOPES));
    fake.scenario("mcp/no-such-scope", &contest(&["plugin"]));
    fake.scenario("mcp/malformed", &(contest(&["user"]) + "candidates.user.saved = 'malformed'"));
    let long = "a-name-that-goes-on-".repeat(6);
    let odd = format!(
        "question = \"\\u001b[31mIs 設定 read? {}\"\nmechanism = 'mcp'\n[candidates.{long}]\nscope = 'project'\n\
         fields.args = ['{{{{ marker }}}}', \"\\u001b]0;title\\u0007\", '設定設定設定設定設定設定設定']\n",
        "And then? ".repeat(12)
    );
    fake.scenario(&format!("mcp/{long}"), &odd);
    fake
}

#[test]
fn one_client_gets_its_launch_records() {
    insta::assert_snapshot!(table(&questions(), &[]));
}

#[test]
fn several_clients_get_a_matrix() {
    let fake = questions();
    let description = std::fs::read_to_string(fake.path("client.toml")).unwrap();
    let mut options = Vec::new();
    for (id, order) in [("blind", &[][..]), ("homely", &["user"]), ("upside", &["user", "project"]), ("twin", &SCOPES)]
    {
        Behaviour::ordered(order).install(&fake.path(&format!("{id}/node_modules/fake")));
        fake.write(&format!("{id}/client.toml"), &description.replacen("\"fake\"", &format!("\"{id}\""), 1));
        options.push(format!("--client-file={id}/client.toml"));
    }
    insta::assert_snapshot!(table(&fake, &options.iter().map(String::as_str).collect::<Vec<_>>()));
}

#[test]
fn many_clients_are_grouped_by_their_answer() {
    let fake = Fake::new(&Behaviour::ordered(&["user", "project"]));
    let description = std::fs::read_to_string(fake.path("client.toml")).unwrap();
    let mut options = Vec::new();
    for id in ('a'..='h').map(|letter| format!("twin-{letter}")) {
        Behaviour::ordered(&["project", "user"]).install(&fake.path(&format!("{id}/node_modules/fake")));
        fake.write(&format!("{id}/client.toml"), &description.replacen("\"fake\"", &format!("\"{id}\""), 1));
        options.push(format!("--client-file={id}/client.toml"));
    }
    let table = table(&fake, &options.iter().map(String::as_str).collect::<Vec<_>>());
    let row = |answer: &str| Vec::from_iter(table.lines().filter(|line| line.contains(answer)));
    assert!(matches!(row("Your server wins")[..], [line] if line.ends_with(" fake 1.0.0")), "{table}");
    assert!(matches!(row("The repo's server wins")[..], [line] if line.contains("twin-a 1.0.0, twin-b")), "{table}");
    assert_eq!(table.matches("twin-").count(), 8, "{table}");
}

#[test]
fn many_questions_get_a_line_each_and_then_what_differs_from_the_stored_answers() {
    let fake = Fake::new(&Behaviour::ordered(&["project", "user"]));
    (1..=5).for_each(|number| fake.scenario(&format!("mcp/alone-{number}"), &contest(&["user"])));
    let first = table(&fake, &[]);
    assert_eq!(first.trim_end().lines().count(), 1 + 6, "{first}");
    assert!(first.ends_with("  mcp/two      The repo's server wins. It overrides yours.\n\n"), "{first}");

    fake.behave(&Behaviour::ordered(&["user", "project"]));
    let second = table(&fake, &[]);
    let (_, differences) = second.split_once("\n\n").unwrap();
    assert!(differences.starts_with("fake 1.0.0: 1 changed and 5 the same as in 1.0.0\n"), "{second}");
    assert!(differences.contains("after (1.0.0): Your server wins. It overrides the repo's."), "{second}");

    let detailed = table(&fake, &["--details"]);
    assert_eq!(detailed.matches("Observed marker").count(), 6, "{detailed}");
    assert!(detailed.ends_with("fake 1.0.0: no change in 6 answers from 1.0.0\n"), "{detailed}");
}
