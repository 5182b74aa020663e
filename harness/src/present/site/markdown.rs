//! `table.md`, and the rows that a README keeps between two comments.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use regex::Regex;
use semver::Version;

use super::front::ASSUMED;
use super::text::code_spans;
use super::{Site, answers};
use crate::base::text::one_line;
use crate::present::table::{Cell, Column, Row, Table};

const START: &str = "<!-- whichwins rows:";
const END: &str = "<!-- end of whichwins rows -->";
/// More clients than this cannot be read side by side.
const MAX_COLUMNS: usize = 6;

/// `text` as one line of a table, in which only its code spans are markup.
fn escape(text: &str) -> String {
    // A bar ends a table's cell even inside a code span.
    let span = |(part, is_code): (&str, bool)| {
        if is_code && !part.contains('|') { format!("`{part}`") } else { escape_plain(part) }
    };
    code_spans(&one_line(text)).into_iter().map(span).collect()
}

fn escape_plain(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | '{' | '}' => escaped.extend(['\\', c]),
            // Markdown would turn a bare URL into a link, and `:name:` into an emoji.
            ':' if !after.starts_with(' ') => escaped += "\\:",
            '.' if before.ends_with("www") => escaped += "\\.",
            _ => escaped.push(c),
        }
    }
    escaped
}

/// The columns in which any of the rows has a cell.
fn used_columns<'t>(table: &'t Table, rows: &[&Row]) -> Vec<&'t Column<'t>> {
    table.columns.iter().filter(|column| rows.iter().any(|row| row.cell(&column.client.id).is_some())).collect()
}

fn name(table: &Table, column: &Column) -> String {
    let version = table.version(column);
    match answers::build(column, version) {
        Some(build) if build.contains(&version.to_string()) => escape(build),
        _ => escape(&format!("{} {}", column.client.name, answers::release(column, version))),
    }
}

/// Each client's heading and the version in it, by the client's id. Finding that version takes a pass over the table.
fn headings<'t>(table: &'t Table) -> HashMap<&'t str, (String, &'t Version)> {
    let heading = |column: &'t Column| (column.client.id.as_str(), (name(table, column), table.version(column)));
    table.columns.iter().map(heading).collect()
}

fn lead(cell: &Cell) -> String {
    format!("{}**{}.**", if cell.is_risk() { "⚠ Risk: " } else { "" }, escape(&cell.answer.lead))
}

fn whole_answer(cell: &Cell, version: &Version) -> String {
    let notes = answers::version_notes(cell, version);
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    format!("{} {}", lead(cell), escape(&(cell.answer.sentence.clone() + &notes)))
}

fn grid(corner: &str, headings: Vec<String>, rows: impl Iterator<Item = (String, Vec<String>)>) -> String {
    let line = |(first, rest): (String, Vec<String>)| format!("| {first} | {} |\n", rest.join(" | "));
    let rule = vec!["---".to_owned(); headings.len()];
    [(corner.into(), headings), ("---".into(), rule)].into_iter().chain(rows).map(line).collect()
}

/// A column for each client.
fn side_by_side(table: &Table, rows: &[&Row]) -> String {
    let (columns, headings) = (used_columns(table, rows), headings(table));
    let line = |row: &&Row| {
        let answer = |column: &&Column| {
            row.cell(&column.client.id).map(|cell| whole_answer(cell, headings[column.client.id.as_str()].1))
        };
        (escape(&row.scenario.question), columns.iter().map(answer).map(Option::unwrap_or_default).collect())
    };
    grid("Question", columns.iter().map(|column| name(table, column)).collect(), rows.iter().map(line))
}

/// A row for each client, with the first words of its answers. This suits a few questions and many clients.
fn client_by_client(table: &Table, rows: &[&Row]) -> String {
    let line = |column: &Column| {
        let leads = rows.iter().map(|row| row.cell(&column.client.id).map(lead).unwrap_or_default().replace("**", ""));
        (name(table, column), leads.collect())
    };
    let questions = rows.iter().map(|row| escape(&row.scenario.question)).collect();
    grid("Client", questions, used_columns(table, rows).into_iter().map(line))
}

/// A heading for each question, and under it each distinct answer with the clients that give it.
fn question_by_question(table: &Table, rows: &[&Row]) -> String {
    let headings = headings(table);
    let section = |row: &&Row| {
        let mut clients = IndexMap::<String, Vec<String>>::new();
        for cell in &row.cells {
            let (name, version) = &headings[cell.column.client.id.as_str()];
            clients.entry(whole_answer(cell, version)).or_default().push(name.clone());
        }
        let lines = clients.into_iter().map(|(answer, names)| (names.join("; "), vec![answer]));
        format!("### {}\n\n{}", escape(&row.scenario.question), grid("Clients", vec!["Answer".into()], lines))
    };
    Vec::from_iter(rows.iter().map(section)).join("\n")
}

fn fits_side_by_side(table: &Table, rows: &[&Row]) -> bool {
    used_columns(table, rows).len() <= MAX_COLUMNS
}

pub fn table(site: &Site) -> String {
    let mut text = format!(
        "# Which config wins?\n\nMeasured by whichwins on the real clients. {ASSUMED} \
        A client with no answer to a question was not asked that question.\n"
    );
    for (mechanism, rows) in site.table.sections() {
        let rows = Vec::from_iter(rows);
        let render = if fits_side_by_side(site.table, &rows) { side_by_side } else { question_by_question };
        text += &format!("\n## {}\n\n{}", mechanism.traits().title, render(site.table, &rows));
    }
    text
}

/// `text` with a table of the scenarios that each opening comment names.
pub fn refresh(table: &Table, text: &str) -> Result<String> {
    let blocks = Regex::new(&format!("(?s){START}(.*?)-->(.*?){END}"))?;
    let found: Vec<_> = blocks.captures_iter(text).collect();
    ensure!(
        !found.is_empty() && found.len() == text.matches(START).count(),
        "each table needs a line `{START} ID… -->` and then a line `{END}`"
    );
    let (mut new, mut copied) = (String::new(), 0);
    for block in found {
        let row = |id| table.row(id).with_context(|| format!("no scenario has the id `{}`", one_line(id)));
        let rows = block[1].split_whitespace().map(row).collect::<Result<Vec<_>>>()?;
        ensure!(!rows.is_empty(), "name some scenarios' ids after `{START}`");
        let old = block.get(2).expect("the group always takes part");
        new += &text[copied..old.start()];
        let render = if fits_side_by_side(table, &rows) { side_by_side } else { client_by_client };
        new +=
            &format!("\n\n{}\n", render(table, &rows)).replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" });
        copied = old.end();
    }
    Ok(new + &text[copied..])
}
