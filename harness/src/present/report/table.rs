//! Tables for a terminal of 100 columns.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};
use indexmap::{IndexMap, IndexSet};

use super::Cell;
use crate::base::text::{WIDTH, one_line, printable, wrap};
use crate::spec::answer::{Launch, Outcome, Verdict};
use crate::spec::scenario::{Mode, Scenario};
use crate::store::snapshot::Entry;

/// A longer id does not push the other questions' answers to the right.
const MAX_ID_WIDTH: usize = 42;

/// More clients than this do not fit side by side.
const MAX_COLUMNS: usize = 4;
/// With more tables than this, the answers to one question are too far apart to compare.
const MAX_TABLES: usize = 2;

/// A table whose text wraps to fit. Whatever a terminal would act on is taken out of its cells.
pub fn render(header: &[String], rows: impl IntoIterator<Item = Vec<String>>, widths: &[u16]) -> String {
    let clean = |cells: &[String]| cells.iter().map(|cell| printable(cell)).collect::<Vec<_>>();
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_HORIZONTAL_ONLY)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH);
    table.set_header(clean(header)).add_rows(rows.into_iter().map(|row| clean(&row)));
    table.set_constraints(widths.iter().map(|&width| ColumnConstraint::Absolute(Width::Fixed(width))));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 1));
    });
    table.trim_fmt() + "\n"
}

/// Each cell with its scenario.
fn with_scenarios<'a>(cells: &'a [Cell], scenarios: &'a [Scenario]) -> Vec<(&'a Cell<'a>, &'a Scenario)> {
    let by_id: IndexMap<&str, &Scenario> = scenarios.iter().map(|scenario| (scenario.id.as_str(), scenario)).collect();
    cells.iter().filter_map(|cell| Some((cell, *by_id.get(cell.scenario)?))).collect()
}

/// One client's answers: a heading, and exactly one line for each question.
pub fn one_line_each(cells: &[Cell], scenarios: &[Scenario]) -> String {
    let Some(heading) = cells.iter().find(|cell| cell.result.is_ok()).or(cells.first()) else { return String::new() };
    let width = cells.iter().map(|cell| cell.scenario.chars().count()).filter(|width| *width <= MAX_ID_WIDTH).max();
    let line = |(cell, scenario): (&Cell, &Scenario)| {
        let (id, width) = (one_line(cell.scenario), width.unwrap_or_default());
        format!("  {id:width$}  {}\n", one_line(&cell.summary(scenario)))
    };
    let lines = String::from_iter(with_scenarios(cells, scenarios).into_iter().map(line));
    format!("{}\n{lines}", one_line(&heading.program()))
}

/// Several clients side by side, with a row for each question.
pub fn side_by_side(cells: &[Cell], scenarios: &[Scenario]) -> String {
    let columns = Vec::from_iter(IndexSet::<_>::from_iter(cells.iter().map(|cell| (cell.client, cell.version))));
    if columns.len() > MAX_COLUMNS * MAX_TABLES {
        return grouped_by_answer(cells, scenarios);
    }
    let per_table = columns.len().div_ceil(columns.len().div_ceil(MAX_COLUMNS).max(1)).max(1);
    let cells = with_scenarios(cells, scenarios);
    let table = |columns: &[(&str, &semver::Version)]| {
        let mut header = [vec!["Question".to_owned()], vec![String::new(); columns.len()]].concat();
        let mut rows: IndexMap<&str, Vec<String>> = IndexMap::new();
        for (cell, scenario) in &cells {
            let Some(column) = columns.iter().position(|column| *column == (cell.client, cell.version)) else {
                continue;
            };
            if header[column + 1].is_empty() || cell.result.is_ok_and(|entry| entry.build.is_some()) {
                header[column + 1] = cell.program();
            }
            let blank = || [vec![title(scenario)], vec![String::new(); columns.len()]];
            rows.entry(cell.scenario).or_insert_with(|| blank().concat())[column + 1] = brief(cell, scenario);
        }
        rows.sort_keys();
        render(&header, rows.into_values(), &[28])
    };
    Vec::from_iter(columns.chunks(per_table).map(table)).join("\n")
}

/// A row for each distinct answer to a question, with the clients that give it.
fn grouped_by_answer(cells: &[Cell], scenarios: &[Scenario]) -> String {
    let mut questions: IndexMap<&str, (&Scenario, IndexMap<String, Vec<String>>)> = IndexMap::new();
    for (cell, scenario) in with_scenarios(cells, scenarios) {
        let (_, answers) = questions.entry(cell.scenario).or_insert((scenario, IndexMap::new()));
        answers.entry(brief(cell, scenario)).or_default().push(cell.program());
    }
    questions.sort_keys();
    let table = |(scenario, answers): (&Scenario, IndexMap<String, Vec<String>>)| {
        let rows = answers.into_iter().map(|(answer, clients)| vec![answer, clients.join(", ")]);
        wrap(&title(scenario), "") + &render(&["Answer", "Clients"].map(String::from), rows, &[56, 40])
    };
    Vec::from_iter(questions.into_values().map(table)).join("\n")
}

fn title(scenario: &Scenario) -> String {
    format!("{}\n({})", scenario.question, scenario.id)
}

/// The answer, without the cause of a failure.
fn brief(cell: &Cell, scenario: &Scenario) -> String {
    if cell.result.is_ok() { cell.summary(scenario) } else { "INCONCLUSIVE".into() }
}

/// For each cell the question and its answer, and then five columns that say what was laid out and what ran.
pub fn details(cells: &[Cell], scenarios: &[Scenario]) -> String {
    let header =
        ["Client", "Environment", "Candidate sources", "Observed marker", "Effective command"].map(String::from);
    let section = |(cell, scenario): (&Cell, &Scenario)| {
        let mut text = wrap(&format!("{}: {}", cell.scenario, scenario.question), "");
        text += &wrap(&format!("→ {}", cell.summary(scenario)), "  ");
        let Ok(entry @ Entry { answer, .. }) = cell.result else { return text };
        text.extend(answer.facts.message.iter().chain(&answer.facts.warnings).map(|words| wrap(words, "    ")));
        if answer.outcome == Outcome::NotApplicable && entry.sources.is_empty() {
            return text;
        }
        let opened =
            answer.facts.opened.iter().map(|names| {
                format!("files opened: {}", if names.is_empty() { "none".into() } else { names.join(", ") })
            });
        let request = answer.facts.request.iter().map(|(key, value)| format!("{key}: {value}"));
        let reported =
            answer.facts.report.iter().map(|report| format!("reported as in effect: {}", report.in_effect.join(", ")));
        let misreported =
            answer.report_disagrees.iter().map(|name| format!("the client's report of {name} differs from the run"));
        text += &Some(Vec::from_iter(opened.chain(request).chain(reported).chain(misreported)).join("; "))
            .filter(|facts| !facts.is_empty())
            .map_or(String::new(), |facts| wrap(&facts, "    "));
        if answer.outcome != Outcome::NotObserved {
            let unseen = answer.with(Verdict::NotObserved).into_iter();
            let reasons =
                unseen.filter_map(|name| Some(format!("{name} is not observed: {}", answer.reasons.get(name)?)));
            text.extend(reasons.map(|reason| wrap(&reason, "    ")));
        }
        let sources = entry.sources.iter().map(|(name, places)| format!("{name}: {}", places.join(", ")));
        let shown = answer.with(Verdict::Effective).join("\n");
        let row = vec![
            entry.build.clone().unwrap_or_else(|| format!("{}\n{}", cell.client, cell.version)),
            environment(scenario),
            Vec::from_iter(sources).join("\n"),
            if shown.is_empty() { "none".into() } else { shown },
            Vec::from_iter(answer.facts.launches.iter().map(Launch::describe)).join("\n"),
        ];
        text + &render(&header, [row], &[9, 12, 37, 16, 22])
    };
    Vec::from_iter(with_scenarios(cells, scenarios).into_iter().map(section)).join("\n")
}

fn environment(scenario: &Scenario) -> String {
    let mode = if scenario.mode == Mode::Interactive { "terminal".into() } else { scenario.mode.to_string() };
    let unusual = [
        (!scenario.trusted).then(|| "untrusted".into()),
        (!scenario.git).then(|| "no git".into()),
        (scenario.cwd.as_str() != "repo").then(|| format!("in {}", scenario.cwd)),
    ];
    std::iter::once(mode).chain(unusual.into_iter().flatten()).collect::<Vec<_>>().join("\n")
}
