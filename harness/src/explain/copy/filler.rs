//! What stands in for prose, for comments, and for a file that does not parse.

use indexmap::IndexSet;
use regex::Captures;

use crate::base::raw_bytes;

pattern! {
    ESCAPE_OR_WORD = r#"\\u[[:xdigit:]]{4}|\\[nrtbf"\\/]|\\?[A-Za-z0-9_]+|[^\s\[\]{}():,="'\\#/*.|>-]"#;
    NUMBER = "^[0-9]+(e[0-9]+)?$";
    BLOCK_HEADER = r"\A[|>][0-9+-]*";
}

/// A character of the same size that says nothing.
fn like(character: char, letter: char) -> char {
    match character.len_utf8() {
        _ if raw_bytes::byte(character).is_some() => raw_bytes::character(0xE9),
        1 => letter,
        2 => 'é',
        3 => '中',
        _ => '𝑥',
    }
}

/// As many bytes and characters, with only the spaces and the `signs`.
pub fn filler(text: &str, signs: &str) -> String {
    text.chars().map(|c| if c.is_ascii_whitespace() || signs.contains(c) { c } else { like(c, 'x') }).collect()
}

/// A string as it is written in a document, with only the signs that decide whether it parses. Letters become `n`,
/// which also makes a valid escape.
pub fn skeleton(raw: &str, is_yaml: bool) -> String {
    let header = BLOCK_HEADER.find(raw).filter(|_| is_yaml).map_or(0, |found| found.end());
    let (mut before, mut escapes) = ('\n', false);
    let keep = |c: char| {
        let leads = std::mem::replace(&mut before, c) == '\n';
        let is_escaped = std::mem::replace(&mut escapes, false);
        escapes = c == '\\' && !is_escaped;
        match c {
            '"' | '\'' | '\\' => c,
            _ if c.is_ascii_whitespace() => c,
            _ if is_escaped && is_yaml && !"0abtnvfre/NLP_xuU".contains(c) => 'q',
            _ if is_yaml && (":#[]{},".contains(c) || leads && "|>-&*!%@`".contains(c)) => c,
            _ => like(c, 'n'),
        }
    };
    raw[..header].chars().chain(raw[header..].chars().map(keep)).collect()
}

/// A skeleton whose first word is `word`. It only grows if it is too short.
pub fn starting_with(skeleton: &str, word: &str) -> String {
    let is_letter = |(at, c): &(usize, char)| !c.is_ascii() || *c == 'n' && !skeleton[..*at].ends_with('\\');
    let Some((start, _)) = skeleton.char_indices().find(is_letter) else { return skeleton.to_owned() };
    let room = skeleton[start..].bytes().take(word.len()).take_while(|byte| b"n ".contains(byte)).count();
    let room = skeleton[start..start + room].trim_end().len();
    format!("{}{word}{}", &skeleton[..start], &skeleton[start + room..])
}

/// A file that does not parse, with another word for each word, so that it has the same error on the same line.
pub fn scrambled(text: &str) -> String {
    let mut words = IndexSet::new();
    let other = |found: &Captures| match &found[0] {
        "true" | "false" | "null" | "prefix_rule" | "pattern" | "decision" => found[0].to_owned(),
        word if word.starts_with("\\u") && word.len() == 6 => "\\u0078".into(),
        word if word.starts_with('\\') => {
            if word.len() == 2 && "nrtbf\"\\/".contains(&word[1..]) { word } else { "\\q" }.into()
        }
        word if NUMBER.is_match(word) => {
            format!("{}{}", u8::from(!word.starts_with('0')), "1".repeat(word.len().min(9) - 1))
        }
        word if word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') => {
            format!("x{}", words.insert_full(word.to_owned()).0)
        }
        sign => sign.chars().map(|c| like(c, '?')).collect(),
    };
    ESCAPE_OR_WORD.replace_all(text, other).into_owned()
}
