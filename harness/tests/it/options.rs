//! An option of a scenario or a description changes what is launched, or else it gives no answer.

use whichwins::base::input::Input;
use whichwins::layout::{Content, Plan};
use whichwins::spec::client::{Client, Clients, When};
use whichwins::spec::scenario::{self, Scenario};

use crate::common::checkout;
use crate::fake::says;

fn parse(mechanism: &str, keys: &str) -> anyhow::Result<Scenario> {
    let text = format!("question = 'Which?'\nmechanism = '{mechanism}'\n{keys}");
    Scenario::parse("options", Input::new("options.toml", &text), &["claude"])
}

/// The file of a scenario's one candidate, or the reason why the client is not asked.
fn lay_out(client: &str, mechanism: &str, options: &str) -> Result<String, String> {
    let moved = if options.contains("unmoved") { "config_dir = 'home/moved'" } else { "" };
    let keys = format!("{moved}\nsteps = [{{ run = 'true' }}]\ncandidates.a = {{ {options} }}");
    let (scenario, clients) = (parse(mechanism, &keys).unwrap(), Clients::load(&[]).unwrap());
    let plan = Plan::new(&scenario, clients.get(client).unwrap()).unwrap();
    plan.inapplicable.clone().map_or(Ok(()), Err)?;
    Ok(match &plan.members[0].own[0].files[0].1 {
        Content::Text(text) => text.clone(),
        Content::Document(document) => document.to_string(),
    })
}

#[test]
fn an_option_that_would_change_no_byte_is_not_applicable() {
    for (client, mechanism, options, reason) in [
        ("claude", "instructions", "scope = 'user', fields.extra.a = 1", "no `extra` field"),
        ("claude", "settings", "scope = 'flag', fields.extra.a = 1", "no `extra` field"),
        ("codex", "permissions", "scope = 'user', fields.extra.a = 1", "no `extra` field"),
        ("claude", "mcp", "scope = 'user', fields.url = 'x'", "no `url` field"),
        ("claude", "rules", "scope = 'user', fields.paths = 'x'", "no `paths` field"),
        ("claude", "hooks", "scope = 'user', fields.command = 'x'", "no `command` field"),
        ("claude", "mcp", "scope = 'user', omit = ['env']", "no `env` field to leave out"),
        ("claude", "skills", "scope = 'user', omit = ['command']", "no `command` field to leave out"),
        ("claude", "skills", "scope = 'user', saved = 'trailing-comma'", "does not apply"),
        ("claude", "skills", "scope = 'user', saved = 'comment'", "does not apply"),
        ("claude", "instructions", "scope = 'user', saved = 'malformed'", "does not apply"),
        ("codex", "settings", "scope = 'user', saved = 'trailing-comma'", "does not apply"),
        ("codex", "mcp", "scope = 'flag', saved = 'crlf'", "in no file"),
        ("claude", "instructions", "scope = 'project', name = 'AGENTS'", "no name"),
        ("claude", "settings", "scope = 'user', name = 'theme'", "no name"),
        ("claude", "mcp", "scope = 'user', dir = 'repo/pkg'", "folder of the project"),
        ("claude", "skills", "scope = 'project', dir = 'repo/pkg', file = 'repo/a.md'", "folder of the project"),
        ("claude", "mcp", "scope = 'project', unmoved = true", "config folder"),
        ("claude", "skills", "scope = 'project', approval = 'approved'", "keeps no record"),
        ("codex", "hooks", "scope = 'user', approval = 'approved'", "keeps no record"),
    ] {
        says(&lay_out(client, mechanism, options).expect_err(options), &[reason]);
    }
}

#[test]
fn an_option_that_the_client_has_room_for_reaches_its_file() {
    for (client, mechanism, options, part) in [
        ("claude", "skills", "scope = 'user', fields.extra.hidden = true", "\nhidden: true\n---\nRemember"),
        ("claude", "skills", "scope = 'user', fields.extra.name = 'other'", "---\nname: other\ndescription:"),
        ("copilot", "rules", "scope = 'user', fields.extra.a = ['b']", "'**'\na:\n- b\n---\n"),
        ("claude", "mcp", "scope = 'user', kind = 'http', fields.extra.type = 'http'", r#""type":"http""#),
        ("continue", "mcp", "scope = 'user', omit = ['args'], fields.extra.a = 1", r#"/probe","a":1}]"#),
        ("opencode", "mcp", "scope = 'user', fields.args = []", r#"probe"]"#),
        ("claude", "hooks", "scope = 'user', name = 'second'", "SessionStart"),
        ("codex", "mcp", "scope = 'project', approval = 'approved'", "mcp_servers"),
        ("opencode", "hooks", "scope = 'user', saved = 'comment'", "Probe"),
        ("copilot", "permissions", "scope = 'managed', fields.command = 'git push'", "Shell(git push:*)"),
        (
            "codex",
            "permissions",
            "scope = 'managed', kind = 'deny', fields.command = 'git push'",
            r#""pattern":[{"token":"git"},{"token":"push"}]"#,
        ),
    ] {
        says(&lay_out(client, mechanism, options).expect(options), &[part]);
    }
}

#[test]
fn an_option_that_no_client_could_use_is_an_error() {
    for (keys, cause) in [
        ("candidates.b = { scope = 'user', unmoved = true }", "no config folder is moved"),
        ("candidates.b = { scope = 'user', fields.cwd = 'x', omit = ['cwd'] }", "both set and left out"),
        ("candidates.b = { env.A = 'b', approval = 'approved' }", "`approval` needs a scope"),
        ("given.b = { scope = 'user', needs = ['a'] }", "in every launch"),
        ("mode = 'list'\nprompt = 'Hello'", "talks to no model"),
        ("repeat = 0", "at least once"),
        ("twin_of = 'other'", "names no twin"),
        ("without = {}", "takes nothing away"),
        ("env.A = 'b'\nwithout.env.A = 'b'", "takes nothing away"),
        ("env.A = 'b'\nwithout.scope = 'user'", "`without` has no `scope`"),
        ("env.A = 'b'\nwithout.on.claud = {}", "did you mean `claude`"),
        ("env.A = 'b'\nwithout.env.A = '{{ marker }}'", "only have a value inside a candidate"),
    ] {
        let error = parse("mcp", &format!("candidates.a.scope = 'user'\n{keys}")).expect_err(keys);
        says(&error.to_string(), &["options.toml", cause]);
    }
}

#[test]
fn an_empty_negative_control_applies_to_every_client() {
    let scenario = parse("mcp", "candidates.a.scope = 'user'\nenv.A = 'b'\n[without]").unwrap();
    assert!(scenario.without.unwrap().for_client("codex").is_some());
}

#[test]
fn a_misspelt_tag_in_a_description_is_an_error_with_its_line() {
    for table in ["setup]]\nwhy = ''\nadd = {}", "hides]]\nsource = ''\nreason = ''", "races]]\nsource = ''\nruns = 2"]
    {
        for (condition, help) in [
            ("trustd", "did you mean `trusted`"),
            ("mcp|!permisions", "did you mean `permissions`"),
            ("scope:projct", "did you mean `project`"),
            ("with:hook", "did you mean `hooks`"),
            ("args:--yolo", "unknown value `args:--yolo`"),
            ("arg:--mode=yolo", "without its value"),
            ("mcp | run", "unknown value `mcp `"),
            ("", "unknown value"),
        ] {
            let text =
                format!("id = 'a'\nname = 'A'\nexecutable = 'a'\nheadless = []\n[[{table}\nwhen = ['{condition}']");
            says(&Client::parse(&Input::new("a.toml", &text)).unwrap_err().to_string(), &["a.toml:8:", help]);
        }
    }
}

#[test]
fn a_description_can_name_every_tag_that_a_built_in_scenario_has() {
    let clients = Clients::load(&[]).unwrap();
    let scenarios = scenario::from_paths(&[checkout("scenarios")], &clients.ids()).unwrap();
    for plan in whichwins::runner::plans(&scenarios, clients.get("claude").unwrap()).unwrap() {
        let words = plan.tags.iter().filter(|tag| !tag.starts_with("arg:"));
        let when: When = serde_json::from_value(words.cloned().collect()).unwrap();
        assert!(when.holds(&plan.tags), "{}", plan.scenario.id);
    }
}
