//! `explain` at first, again, and after one edit, on a repo of the usual size and on ten times it.

use std::path::Path;

use anyhow::Result;

use super::timing::{median_time, milliseconds, ratio, write};
use crate::cli::options::Selection;
use crate::layout::{NEWEST, Plan};
use crate::present::report::table;
use crate::spec::Mechanism;
use crate::spec::client::{Client, Target};
use crate::spec::scenario::{Fields, Kind, Scenario, Scope, Source};

const SIZES: [usize; 2] = [3, 30];

/// `size` each of servers, skills and rules, as far as the client has them, and one instruction file. `run` is in
/// their names, so that nothing that an earlier benchmark left in the cache counts.
fn scenario(client: &Client, size: usize, run: &str, instructions: &str) -> Scenario {
    let source = |mechanism, scope, name: String| {
        let (kind, command) = (Some(Kind::Deny), Some(format!("tool-{name}")));
        let (kind, command) = if mechanism == Mechanism::Permissions { (kind, command) } else { (None, None) };
        let fields =
            Fields { command, text: Some(instructions.into()).filter(|_| name.is_empty()), ..Fields::default() };
        let (mechanism, scope, label) = (Some(mechanism), Some(scope), format!("{mechanism}-{scope}-{name}"));
        (
            label,
            Source {
                mechanism,
                scope,
                kind,
                fields,
                name: Some(name).filter(|name| !name.is_empty()),
                ..Source::default()
            },
        )
    };
    let places =
        [(Mechanism::Mcp, Scope::User), (Mechanism::Skills, Scope::Project), (Mechanism::Permissions, Scope::User)];
    let has_place = |(mechanism, scope): &(Mechanism, Scope)| {
        client.mechanisms.get(mechanism).is_some_and(|support| support.places.iter().any(|place| place.scope == *scope))
    };
    let many = |(mechanism, scope)| (0..size).map(move |number| source(mechanism, scope, format!("{run}-{number}")));
    let sources = places.into_iter().filter(has_place).flat_map(many);
    let sources = sources.chain([source(Mechanism::Instructions, Scope::Project, String::new())]);
    Scenario::new("bench", Mechanism::Instructions, sources.collect())
}

fn lay_out(folder: &Path, scenario: &Scenario, client: &Client) -> Result<()> {
    let plan = Plan::new(scenario, client)?;
    std::fs::create_dir_all(folder.join("home"))?;
    let tree = plan.layout(&plan.all(), &NEWEST)?.tree;
    Ok(tree.files.iter().try_for_each(|(path, text)| write(&folder.join(path.as_str()), text))?)
}

/// Lays a config of the usual size out in `folder`, and gives the words that explain it with nothing from the cache.
pub(super) fn uncached(target: &Target, folder: &Path) -> Result<Vec<String>> {
    lay_out(folder, &scenario(target.client, SIZES[0], "own", "Be brief."), target.client)?;
    let [repo, home, kept] = ["repo", "home", "kept"].map(|name| folder.join(name).display().to_string());
    Ok(vec![
        "explain".into(),
        repo,
        format!("--home={home}"),
        "--trusted".into(),
        format!("--client={target}"),
        format!("--keep={kept}"),
    ])
}

/// Empty for a client that is not explained.
pub(super) fn time(target: &Target, selection: &Selection) -> Result<String> {
    if target.client.is_editor() {
        return Ok(String::new());
    }
    let words = ["explain", "repo", "--home=home", "--trusted", &format!("--client={target}")].map(String::from);
    let header = ["explain, with each of servers, skills and rules", "First", "Again", "Ratio", "After one edit"];
    let mut rows = Vec::new();
    for size in SIZES {
        let (folder, run) = (tempfile::tempdir()?, format!("run-{}", std::process::id()));
        let time = |instructions: &str, runs: usize| {
            lay_out(folder.path(), &scenario(target.client, size, &run, instructions), target.client)?;
            median_time(runs, folder.path(), &words, selection)
        };
        let (first, again, edited) =
            (time("Be brief.", 1)?, time("Be brief.", 5)?, time(&"Be brief and kind. ".repeat(20), 1)?);
        rows.push(vec![
            size.to_string(),
            milliseconds(first),
            milliseconds(again),
            ratio(first, again),
            milliseconds(edited),
        ]);
    }
    Ok(table::render(&header.map(String::from), rows, &[]) + "\n")
}
