//! `show`: look answers up in the stored table.

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde_json::json;

use super::Status;
use super::options::{self, Format, Selection};
use crate::base::text::{WIDTH, capitalised, count, one_line, shell_words, wrap};
use crate::present::answer::{self, PlainAnswer, user_places};
use crate::present::report::Cell;
use crate::present::report::modes::Twins;
use crate::present::table::{Found, Query};
use crate::spec::catalogue::Catalogue;
use crate::spec::scenario::Scenario;
use crate::store::snapshot::{CellStatus, Entry};

/// Of the matches of a search, how many are printed with their answers, and how many more are named.
const ANSWERED: usize = 3;
const NAMED: usize = 7;

/// Look answers up in the stored table, with no client and no sandbox
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  whichwins show does deny beat allow      a question in your own words
  whichwins show mcp codex                 one mechanism on one client
  whichwins show AGENTS.md                 the questions about a file
  whichwins show untrusted claude@2.1.229  as of one release
  whichwins show -- --add-dir              a flag, after `--`")]
pub struct Args {
    /// What to search for. A client, client@version, a mechanism or a question's id narrows the search
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Print every match in full, not only the best three
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(Args { words, all, selection, format }: Args, catalogue: &Catalogue) -> Result<Status> {
    let (clients, store) = (selection.clients()?, selection.store(catalogue)?);
    let (scenarios, typed) = (selection.scenarios(catalogue, &clients)?, words.join(" "));
    let query = Query::new(&typed, &scenarios, &clients, &store)?;
    let version_notes = query.check_versions(&store, catalogue.program())?;
    query.result.notes.iter().for_each(|note| crate::note!("{}", one_line(note)));
    if query.result.near {
        let nearest = titles(&query.questions);
        bail!("no question matches `{}` well. These are the nearest:\n{}", one_line(&typed), nearest.trim_end());
    }

    let brief = format == Format::Table && !query.result.only_filters && !all;
    let matches = &query.questions;
    let (answered, others) = matches.split_at(if brief { matches.len().min(ANSWERED) } else { matches.len() });
    let rows = query.find(answered, &store)?;
    let found = Vec::from_iter(rows.iter().flatten());
    let twins = Twins::of(&Vec::from_iter(found.iter().copied().filter_map(cell)), &scenarios);
    options::print(&match format {
        Format::Table => answers(&rows, brief) + &twins.table() + &other_matches(others),
        Format::Json => found.par_iter().filter_map(|found| json_line(found, &twins)).collect(),
    })?;
    version_notes.iter().for_each(|note| crate::note!("{note}"));
    let unanswered = Vec::from_iter(found.iter().filter(|found| cell(found).is_none()));
    if let Some(first) = unanswered.first() {
        crate::note!(
            "{} no answer for the scenario as it is now. To measure the first: {} observe {}",
            count(unanswered.len(), "match has", "matches have"),
            catalogue.program(),
            observe_arguments(first, &selection)
        );
    }
    Ok(if unanswered.len() < found.len() { Status::Done } else { Status::Failed })
}

/// The arguments with which `observe` measures one cell.
fn observe_arguments(found: &Found, selection: &Selection) -> String {
    let target = match &found.status {
        CellStatus::Edited(version) => format!("{}@{version}", found.client.id),
        _ => found.client.id.clone(),
    };
    let only = [target, "--only".into(), globset::escape(&found.scenario.id)];
    let folder = selection.snapshots.iter().flat_map(|dir| ["--snapshots".into(), dir.display().to_string()]);
    one_line(&shell_words(only.into_iter().chain(selection.words()).chain(folder)))
}

fn cell<'a>(found: &'a Found) -> Option<Cell<'a>> {
    let CellStatus::Measured { version, entry } = &found.status else { return None };
    Some(Cell { client: &found.client.id, version, scenario: &found.scenario.id, result: Ok(entry) })
}

/// The line that `observe` printed, with the question and the plain answer.
fn json_line<'a>(found: &'a Found, twins: &Twins<'a>) -> Option<String> {
    let cell = cell(found)?;
    let (mut line, entry) = (twins.json(&cell), cell.result.ok()?);
    let plain = PlainAnswer::new(found.scenario, &found.client.id, &entry.answer);
    line["question"] = json!(found.scenario.question);
    line["short"] = json!(plain.short);
    line["summary"] = json!(plain.summary());
    Some(format!("{line}\n"))
}

/// A question after `prefix`, and its id. The id is never broken across lines, so that it can be copied.
fn title(scenario: &Scenario, prefix: &str) -> String {
    let (indent, id) = (" ".repeat(prefix.len()), format!("({})", one_line(&scenario.id)));
    let question = format!("{prefix}{}", wrap(&scenario.question, &indent).trim());
    let last_line = question.lines().next_back().unwrap_or_default();
    let fits = last_line.chars().count() + 1 + id.chars().count() <= WIDTH.into();
    if fits { format!("{question} {id}\n") } else { format!("{question}\n{indent}{id}\n") }
}

/// A list of questions with no answers.
fn titles(scenarios: &[&Scenario]) -> String {
    scenarios.iter().map(|scenario| title(scenario, "  - ")).collect()
}

/// One item of a list, with a hanging indent.
fn item(text: &str, indent: &str) -> String {
    format!("{indent}- {}", wrap(text, &format!("{indent}  ")).trim_start_matches(' '))
}

fn other_matches(scenarios: &[&Scenario]) -> String {
    if scenarios.is_empty() {
        return String::new();
    }
    let (named, rest) = scenarios.split_at(scenarios.len().min(NAMED));
    let rest = if rest.is_empty() { String::new() } else { format!("  and {} more\n", rest.len()) };
    format!("\nOther matches (give an id to see one, or add --all):\n{}{rest}", titles(named))
}

/// Each question with its answers. If `brief`, a long row after the first leaves out its sources.
fn answers(rows: &[Vec<Found>], brief: bool) -> String {
    let text = |(rank, row): (usize, &Vec<Found>)| question(row, !brief || rank == 0 || row.len() <= 2);
    rows.par_iter().enumerate().map(text).collect::<Vec<_>>().join("\n")
}

fn question(row: &[Found], with_sources: bool) -> String {
    let label = |found: &Found| match &found.status {
        CellStatus::Measured { version, .. } => format!("{} {version}", found.client.id),
        _ => found.client.id.clone(),
    };
    let width = row.iter().map(|found| label(found).len()).max().unwrap_or_default();
    let indent = " ".repeat(width + 4);
    let mut text = title(row[0].scenario, "");
    for found in row {
        let summary = match &found.status {
            CellStatus::Measured { entry, .. } => {
                PlainAnswer::new(found.scenario, &found.client.id, &entry.answer).summary()
            }
            CellStatus::Edited(version) => {
                format!("No current answer. The scenario was edited since {version} ran it.")
            }
            CellStatus::Unmeasured => "Not measured.".into(),
        };
        text += &format!("  {:width$}  {}", label(found), wrap(&summary, &indent).trim_start_matches(' '));
        if with_sources && let CellStatus::Measured { entry, .. } = &found.status {
            text.extend(sources(found, entry).map(|line| item(&line, &indent)));
        }
    }
    text
}

/// What became of each source, strongest first, with its files; then the build that was measured, if it needs saying.
fn sources<'a>(found: &Found, entry: &'a Entry) -> impl Iterator<Item = String> + use<'a> {
    let sources = answer::sources(found.scenario, &found.client.id, &entry.answer).into_iter().filter_map(|source| {
        let places = user_places(entry.sources.get(source.name)?).join(", ");
        let sentence = format!("{} {}", capitalised(&source.label), source.effect);
        Some(if source.label == places { sentence } else { format!("{sentence}: {places}") })
    });
    sources.chain(entry.build.iter().map(|build| format!("Measured on {build}")))
}
