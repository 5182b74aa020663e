use super::*;

fn at(keys: &str) -> Spot {
    Spot { file: 0, keys: keys.split_terminator('.').map(str::to_owned).collect() }
}

fn merge(path: &str, document: Value) -> Edit {
    Edit::Merge(TreePath::parse(&format!("repo/{path}")).unwrap(), document.into())
}

fn check(client: &str, path: &str, text: &str, cases: &[(&[Edit], &str)]) {
    let config = alone(client, path, text);
    for (edits, expected) in cases {
        assert_eq!(copied(&config, edits, path), *expected, "{edits:?}");
    }
}

#[test]
fn json_keeps_its_quirks_and_lines() {
    let path = ".claude/settings.json";
    check(
        "claude",
        path,
        "{\"a\": [1, 2, 3], // x\n\"b\": {\"c\": 4,},\n\"d\": 5}",
        &[
            (
                &[Edit::Remove(at("a.0")), Edit::Remove(at("a.2")), Edit::Remove(at("d"))],
                "{\"a\": [ 2 ], // x\n\"b\": {\"c\": 4,}\n}",
            ),
            (&[Edit::Remove(at("b")), Edit::Set(at("b.c"), json!(0))], "{\"a\": [1, 2, 3], // x\n\n\"d\": 5}"),
            (
                &[Edit::Rename(at("b"), "e".into()), Edit::Remove(at("b.c")), Edit::Set(at("d"), json!("x"))],
                "{\"a\": [1, 2, 3], // x\n\"e\": {},\n\"d\": \"x\"}",
            ),
            (
                &[Edit::Remove(at("a")), merge(path, json!({"a": [9], "b": {"f": 6}}))],
                "{ // x\n\"b\": {\"c\": 4, \"f\": 6,},\n\"d\": 5, \"a\": [9]}",
            ),
            (&[Edit::Remove(at("a")), Edit::Remove(at("b")), Edit::Resave(0)], "{\n  \"d\": 5\n}\n"),
            (&[Edit::Remove(at(""))], "no such file"),
        ],
    );
    check("claude", path, "{,}", &[(&[merge(path, json!({"a": 1}))], "{,}")]);
}

#[test]
fn toml_is_edited_in_each_of_its_forms() {
    let path = ".codex/config.toml";
    let config = alone("codex", path, "a.b = 1\n[c.d]\ne = { f = 1, g.h = 2 }\n[[i]]\nj = 1\n[[i]]\nj = 2\n[c.k]\n");
    let real = config.value(&at("")).unwrap();
    let value = |edit: Edit| toml::from_str::<Value>(&copied(&config, &[edit], path)).unwrap();
    for keys in ["l", "a.l", "c.l", "c.d.l", "c.d.e.l", "c.d.e.g.l", "c.k.l", "i.0.l", "a", "c", "c.d", "i", "i.1"] {
        let (above, key) = keys.rsplit_once('.').unwrap_or(("", keys));
        let mut expected = real.clone();
        let holder = expected.pointer_mut(format!("/{}", above.replace('.', "/")).trim_end_matches('/')).unwrap();
        *(if holder.is_array() { &mut holder[1] } else { &mut holder[key] }) = json!({"new": ["x"]});
        assert_eq!(value(Edit::Set(at(keys), json!({"new": ["x"]}))), expected, "{keys}");
    }
    assert_eq!(value(Edit::Remove(at("c"))), json!({"a": {"b": 1}, "i": [{"j": 1}, {"j": 2}]}));
    assert_eq!(value(Edit::Remove(at("c.d.e.g")))["c"]["d"]["e"], json!({"f": 1}));
    assert_eq!(value(Edit::Remove(at("i.0")))["i"], json!([{"j": 2}]));
    assert_eq!(value(Edit::Rename(at("c"), "z z".into()))["z z"], real["c"]);
    assert_eq!(value(merge(path, json!({"i": [{"j": 3}]})))["i"], json!([{"j": 1}, {"j": 2}, {"j": 3}]));
}

#[test]
fn front_matter_variables_and_rules_are_edited_by_the_line() {
    let (path, rules) = (".opencode/agents/a.md", "permission:\n  bash:\n    \"rm *\": deny\n    \"*\": allow\n");
    let last = merge(path, json!({"permission": {"bash": {"rm *": "deny"}}}));
    check(
        "opencode",
        path,
        &format!("---\n{rules}l:\n- a\nmodel: x\n---\n"),
        &[
            (
                &[Edit::Remove(at("permission.bash.rm *")), last],
                "---\npermission:\n  bash:\n    \n    \"*\": allow\n    \"rm *\": \"deny\"\nl:\n- a\n\n---\n",
            ),
            (
                &[Edit::Remove(at("l.0")), Edit::Set(at("model"), json!("y"))],
                &format!("---\n{rules}l:\n []\nmodel: \"y\"\n---\n"),
            ),
        ],
    );
    check("opencode", path, "", &[(&[Edit::Set(at("name"), json!("a"))], "---\nname: \"a\"\n---\n")]);
    check(
        "gemini",
        ".env",
        "A=1\nexport B=0\nPATH=/x\n",
        &[(&[Edit::Remove(at("B")), Edit::Set(at("A"), json!("x"))], "A=x\n\n\n")],
    );
    check(
        "codex",
        ".codex/rules/a.rules",
        "prefix_rule(['a'])\nprefix_rule(pattern = [\"b\"],)\n",
        &[(
            &[Edit::Remove(at("0")), Edit::Set(at("1.decision"), json!("prompt"))],
            "\nprefix_rule(pattern = [\"b\"], decision = \"prompt\",)\n",
        )],
    );
}

#[test]
fn a_moved_file_joins_the_one_that_is_there() {
    let config = Desk::new(&[("repo/.codex/config.toml", "a = 1\n"), ("repo/.codex/config.json", "{\"b\": 2}")])
        .read_in("codex", "repo", None);
    let edits = [Edit::Move(1, config.files[0].place.clone().unwrap())];
    assert_eq!(copied(&config, &edits, "config.toml"), "a = 1\nb = 2\n");
    assert_eq!(copied(&config, &edits, "config.json"), "no such file");
}
