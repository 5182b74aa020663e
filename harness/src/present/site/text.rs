//! Text from scenarios, answers and clients, as it appears in a page. It never becomes markup of its own.

use maud::{Markup, html};
use regex::Captures;

use crate::base::text::printable;

/// A part of a path or name that is longer than this may not fit a cell of the table on one line.
const LONG_PART: usize = 20;

/// The parts of `text`, each with whether it stood between backticks. A backtick with no partner is plain text.
pub fn code_spans(text: &str) -> Vec<(&str, bool)> {
    let (mut spans, mut rest) = (Vec::new(), text);
    while let Some((before, (code, after))) =
        rest.split_once('`').and_then(|(before, after)| Some((before, after.split_once('`')?)))
    {
        spans.extend([(before, false), (code, true)]);
        rest = after;
    }
    spans.push((rest, false));
    spans.retain(|(part, _)| !part.is_empty());
    spans
}

/// A sentence, with what stands between backticks as code.
pub fn prose(text: &str) -> Markup {
    html! { @for (part, is_code) in code_spans(text) { @if is_code { (code(part)) } @else { (breakable(part)) } } }
}

/// A sentence for a place that shows no markup, such as a page's title.
pub fn plain(text: &str) -> String {
    code_spans(text).into_iter().map(|(part, _)| part).collect()
}

pub fn code(text: &str) -> Markup {
    html! { code { (breakable(text)) } }
}

/// Lets a line end after a slash, and between the words of a long name, so that no word is cut in the middle.
fn breakable(text: &str) -> Markup {
    let ends_word = |before: char, after: char| {
        before.is_lowercase() && after.is_uppercase() || before.is_alphanumeric() && "._=:".contains(after)
    };
    let mut pieces = vec![String::new()];
    for part in text.split_inclusive(['/', ' ']) {
        for (index, letter) in part.chars().enumerate() {
            let piece = pieces.last().expect("there is a first piece");
            let before = piece.chars().last().unwrap_or(' ');
            // A path's first slash, as in `~/` or `/etc`, stays with the name after it.
            let after_folder = before == '/' && letter != '/' && !["~/", "/"].contains(&last_word(piece));
            if after_folder
                || index > 0
                    && part.trim_end_matches([' ', ',', ';', '.']).len() > LONG_PART
                    && ends_word(before, letter)
            {
                pieces.push(String::new());
            }
            pieces.last_mut().expect("there is a first piece").push(letter);
        }
    }
    html! { @for (index, piece) in pieces.iter().enumerate() { @if index > 0 { wbr; } (piece) } }
}

fn last_word(text: &str) -> &str {
    text.rsplit(' ').next().unwrap_or(text)
}

/// The text of a finished page or feed, without the characters that reorder text or that XML forbids.
pub fn clean(markup: Markup) -> String {
    // Only text up to the next tag or quote is touched, so that a terminal's escape cannot swallow markup.
    pattern! {
        SUSPECT = r#"[^\n -~][^<>"]*"#;
    }
    let cleaned = |found: &Captures| printable(&found[0]).replace(['\u{fffe}', '\u{ffff}'], "");
    SUSPECT.replace_all(&markup.into_string(), cleaned).into_owned() + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backticks_become_code_and_lines_end_only_between_words() {
        for (text, expected) in [
            ("Does `mcp add` work?", "Does <code>mcp add</code> work?"),
            ("`<b>` and a lone ` stay text", "<code>&lt;b&gt;</code> and a lone ` stay text"),
            ("in ~/.codex/config.toml", "in ~/.codex/<wbr>config.toml"),
            ("`/etc/codex/`", "<code>/etc/<wbr>codex/</code>"),
            ("allowManagedHooksOnly in OpenCode", "allow<wbr>Managed<wbr>Hooks<wbr>Only in OpenCode"),
        ] {
            assert_eq!(prose(text).into_string(), expected);
        }
        assert_eq!(plain("Does `mcp add` work?"), "Does mcp add work?");
    }
}
