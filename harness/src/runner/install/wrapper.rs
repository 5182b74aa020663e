//! Reads a shell script that does nothing but start another program. The script is never run.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Captures;

/// The name under which the script's own folder is kept among its variables.
const FOLDER: &str = "SCRIPT_FOLDER";
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ash", "ksh"];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Wrapper {
    /// The program, and any arguments that the script adds to the caller's.
    pub words: Vec<String>,
    /// The names of the variables that the script sets or unsets.
    pub variables: Vec<String>,
}

/// `word` with `~` and each `$NAME`, `${NAME}` or `${NAME:-DEFAULT}` filled in.
fn expand(word: &str, own: &BTreeMap<String, String>) -> String {
    pattern! {
        VARIABLE = r"\$(\w+)|\$\{(\w+)(?::-([^}]*))?\}";
    }
    let word = word.strip_prefix("~/").map_or(word.to_owned(), |rest| format!("$HOME/{rest}"));
    let value = |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        let value = own.get(name).cloned().or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty());
        value.unwrap_or_else(|| found.get(3).map_or(String::new(), |default| expand(default.as_str(), own)))
    };
    VARIABLE.replace_all(&word, value).into_owned()
}

/// `None` unless `script`, which lies in `folder`, is some assignments and then one command that takes `"$@"`.
pub(super) fn read(script: &str, folder: &Path) -> Option<Wrapper> {
    pattern! {
        OWN_FOLDER = &{
            let own = r#""?\$(?:0|\{0\}|\{BASH_SOURCE(?:\[0\])?\})"?"#;
            let dirname = format!(r#"\$\(dirname (?:-- )?(?:{own}|"?\$\((?:readlink -f|realpath) {own}\)"?)\)"#);
            format!(r#"\$\(cd "?{dirname}"? *(?:&&|;) *pwd(?: -P)?\)|{dirname}|\$\{{0%/\*\}}"#)
        };
        ASSIGNMENT = r"(?s)^([A-Za-z_]\w*)=(.*)";
    }
    let (interpreter, body) = script.strip_prefix("#!")?.split_once('\n')?;
    interpreter.split(['/', ' ', '\r']).find(|word| SHELLS.contains(word))?;
    let body = OWN_FOLDER.replace_all(body, regex::NoExpand(&format!("${{{FOLDER}}}"))).replace('\r', "");
    let mut own = BTreeMap::from([(FOLDER.to_owned(), folder.to_str()?.to_owned())]);
    let mut wrapper = Wrapper::default();
    for line in body.replace("\\\n", "").lines() {
        let words = shlex::split(line)?;
        let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
        match words.as_slice() {
            [] | ["set", ..] if !words.contains(&"--") => continue,
            _ if !wrapper.words.is_empty() => return None,
            ["unset", names @ ..] | ["export", names @ ..] if !line.contains('=') => {
                wrapper.variables.extend(names.iter().map(ToString::to_string));
                continue;
            }
            _ => {}
        }
        let mut assigned = Vec::new();
        while let Some(&word) = words.first() {
            if let Some((_, [name, value])) = ASSIGNMENT.captures(word).map(|found| found.extract()) {
                own.insert(name.to_owned(), expand(value, &own));
                assigned.push(name.to_owned());
            } else if words.starts_with(&["exec", "-a"]) {
                words.drain(..words.len().min(3) - 1);
            } else if !["exec", "export", "env", "/usr/bin/env", "--"].contains(&word) {
                break;
            }
            words.remove(0);
        }
        // A plain assignment only reaches the program if the variable is already in the environment.
        let is_passed_on = !words.is_empty() || line.trim_start().starts_with("export");
        wrapper.variables.extend(assigned.into_iter().filter(|name| is_passed_on || std::env::var_os(name).is_some()));
        let is_callers = |word: &&str| ["$@", "${@}", "$*"].contains(word);
        if !words.is_empty() {
            words.iter().skip(1).copied().find(is_callers)?;
            wrapper.words = words.into_iter().filter(|word| !is_callers(word)).map(|word| expand(word, &own)).collect();
        }
    }
    (!wrapper.words.is_empty()).then_some(wrapper)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_body(body: &str) -> Option<(String, String)> {
        let wrapper = read(&format!("#!/usr/bin/env bash\n{body}\n"), "/my bin".as_ref())?;
        Some((wrapper.words.join("|"), wrapper.variables.join("|")))
    }

    #[test]
    fn the_usual_ways_to_write_a_wrapper_are_read() {
        for (body, words, variables) in [
            (r#"exec "/opt/café app/real" "$@""#, "/opt/café app/real", ""),
            ("# Why.\r\nset -eu\r\n/opt/real \\\r\n  \"${@}\" # So.\r", "/opt/real", ""),
            (r#"exec "$(dirname "$0")/../lib/real" "$@""#, "/my bin/../lib/real", ""),
            ("here=\"$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)\"\nexec $here/real $@", "/my bin/real", ""),
            ("export A=1 B=2\nunset C\nD=4 exec env E=5 /opt/real \"$@\"", "/opt/real", "A|B|C|D|E"),
            (r#"exec -a "$0" "${NOT_SET_ANYWHERE:-/opt}/real" --yolo "$@""#, "/opt/real|--yolo", ""),
        ] {
            assert_eq!(read_body(body), Some((words.into(), variables.into())), "{body}");
        }
    }

    #[test]
    fn a_script_that_does_more_is_no_wrapper() {
        for body in [
            "if true; then\n  exec /opt/a \"$@\"\nfi",
            "cd /tmp\nexec /opt/a \"$@\"",
            "/opt/a \"$@\"\n/opt/b \"$@\"",
            "set -- --yolo \"$@\"\nexec /opt/a \"$@\"",
            "exec /opt/a",
            "exec -a",
            "exec 'unclosed \"$@\"",
        ] {
            assert_eq!(read_body(body), None, "{body}");
        }
        assert_eq!(read("#!/usr/bin/python3\nexec /opt/a \"$@\"\n", "/".as_ref()), None);
    }
}
