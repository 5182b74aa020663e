//! What differs between two clients, or between two releases of one client. Pure.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::problems::{Problem, ProblemKind};
use super::report::{Report, Source};
use super::subject::short_list;

/// Words of a command line that only fetch or start the real program.
const LAUNCHERS: &str =
    "npx bunx pnpx uvx pipx pnpm yarn bun npm dlx exec run x cmd /c -y --yes -q --quiet -- mcp-remote";

/// What an upgrade changes for one name.
#[derive(Debug, Serialize)]
pub struct Change {
    pub name: String,
    /// The name's mechanism, `attempt` or `problem`.
    pub of: String,
    pub before: String,
    pub after: String,
}

/// Each name of a report, with all that is said of it.
fn states(report: &Report) -> IndexMap<(String, String), String> {
    let items = report.items.iter().map(|item| {
        let state = |source: &Source| {
            if item.sources.len() == 1 {
                source.status.to_string()
            } else {
                format!("{} at {}", source.status, source.at)
            }
        };
        ((item.mechanism.to_string(), item.name.clone()), Vec::from_iter(item.sources.iter().map(state)).join(", "))
    });
    let attempts =
        report.attempts.iter().map(|attempt| (("attempt".into(), attempt.name.clone()), attempt.result.to_string()));
    let problems =
        report.problems.iter().map(|problem| (("problem".into(), problem.id.clone()), problem.message.clone()));
    attempts.chain(items).chain(problems).collect()
}

pub fn changes(before: &Report, after: &Report) -> Vec<Change> {
    let (before, after) = (states(before), states(after));
    let names = indexmap::IndexSet::<_>::from_iter(before.keys().chain(after.keys()));
    let change = |key: &(String, String)| {
        let [before, after] = [&before, &after].map(|states| states.get(key).cloned().unwrap_or("none".into()));
        let is_reworded = key.0 == "problem" && before != "none" && after != "none";
        (before != after && !is_reworded).then(|| Change { name: key.1.clone(), of: key.0.clone(), before, after })
    };
    names.into_iter().filter_map(change).collect()
}

/// The words that say what a server is. Each client has its own way to write a variable or the project's folder, and
/// some servers are told which client they serve.
fn essence<'a>(target: &'a [String], clients: &[&str]) -> Vec<&'a str> {
    let is_telling = |word: &&str| {
        let is_local =
            word.contains(['$', '{', '…']) && !word.contains("://") || *word == "." || word.starts_with("--context");
        let names_client =
            word.split(|c: char| !c.is_alphanumeric()).any(|part| clients.contains(&part) || part == "ide");
        !(is_local || names_client || LAUNCHERS.split(' ').any(|launcher| launcher == *word))
    };
    target.iter().map(|word| word.trim_start_matches("./").trim_end_matches('/')).filter(is_telling).collect()
}

/// The server names that start one thing in one client and another in another.
pub fn different_commands(reports: &[Report]) -> Vec<Problem> {
    let clients = Vec::from_iter(reports.iter().map(|report| report.client.as_str()));
    let mut names = BTreeMap::<&str, Vec<(&Report, &Source)>>::new();
    for (report, item) in reports.iter().flat_map(|report| report.items.iter().map(move |item| (report, item))) {
        names
            .entry(&item.name)
            .or_default()
            .extend(item.winner().filter(|source| !source.target.is_empty()).map(|source| (report, source)));
    }
    let differs = |users: &[(&Report, &Source)]| {
        users.iter().any(|(_, source)| essence(&source.target, &clients) != essence(&users[0].1.target, &clients))
    };
    let problem = |(name, users): (&str, Vec<(&Report, &Source)>)| {
        let each = users
            .iter()
            .map(|(report, source)| format!("`{}` in {} ({})", source.target.join(" "), report.title, source.at));
        let message = format!("The server `{name}` differs between clients: {}.", short_list(each));
        let problem = Problem::new(
            ProblemKind::DifferentCommands,
            name,
            message,
            "give it one command line everywhere, or two names".into(),
        );
        Problem { path: Some(users[0].1.path.clone()), line: Some(users[0].1.line), ..problem }
    };
    names.into_iter().filter(|(_, users)| differs(users)).map(problem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_server_is_counts_as_a_difference() {
        let of =
            |line: &str| essence(&Vec::from_iter(line.split(' ').map(String::from)), &["claude", "codex"]).join(" ");
        assert_eq!(
            of("npx -y db-mcp --context claude-code ${CLAUDE_PROJECT_DIR}"),
            of("bunx db-mcp --context codex .")
        );
        assert_ne!(of("npx db-mcp@1.0.0"), of("npx db-mcp@latest"));
        assert_ne!(of("db-mcp"), of("db-mcp --readonly"));
    }
}
