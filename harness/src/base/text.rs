//! Small helpers for text that comes from users or clients.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// `text` without anything that a terminal would act on. Line breaks stay.
pub fn printable(text: &str) -> String {
    // The control characters, and those that reorder text.
    pattern! {
        ACTIVE = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]";
    }
    ACTIVE.replace_all(&console::strip_ansi_codes(text).replace('\t', " "), "").into_owned()
}

/// `text` as one printable line.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The last `count` lines of `text` that hold anything, each cut to a readable length.
pub fn last_lines(text: &str, count: usize) -> String {
    let text = printable(text);
    let mut lines: Vec<_> = text
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(count)
        .map(|line| console::truncate_str(line.trim_end(), 400, "…"))
        .collect();
    lines.reverse();
    lines.join("\n")
}

/// Words that a shell reads back as the same words.
pub fn shell_words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "@%+=:,./_-".contains(c);
    let quote = |word: S| match word.as_ref() {
        // shlex would also quote `--flag=value`, which needs no quotes and is easier to read without.
        word if !word.is_empty() && word.chars().all(plain) => word.to_owned(),
        word => shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned(),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// "1 launch", "2 launches".
pub fn count(n: usize, one: &str, many: &str) -> String {
    format!("{n} {}", if n == 1 { one } else { many })
}

/// `text` with a capital, unless it starts with a file name or with code.
pub fn capitalised(text: &str) -> String {
    let first_word = text.split(' ').next().unwrap_or_default().trim_end_matches([',', ';', ':']);
    let mut letters = text.chars();
    match letters.next() {
        Some(first) if first_word.chars().all(|c| c.is_alphabetic() || c == '\'') => {
            first.to_uppercase().chain(letters).collect()
        }
        _ => text.into(),
    }
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    joined(items, "and")
}

/// The same with another conjunction, as in "a, b or c".
pub fn joined(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    let mut items = Vec::from_iter(items);
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Sixteen hex digits that change whenever `value` does.
pub fn digest(value: &impl Serialize) -> String {
    let bytes = serde_json::to_vec(value).expect("our types have string keys");
    let first = Sha256::digest(bytes).first_chunk().copied().expect("a hash has more than eight bytes");
    format!("{:016x}", u64::from_be_bytes(first))
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The width of our text in a terminal.
pub const WIDTH: u16 = 100;

/// A printable paragraph that fits the width, each line after `indent`.
pub fn wrap(paragraph: &str, indent: &str) -> String {
    let line = one_line(paragraph);
    if !line.is_empty() && indent.len() + line.len() <= WIDTH.into() {
        return format!("{indent}{line}\n");
    }
    let options = textwrap::Options::new(WIDTH.into()).initial_indent(indent).subsequent_indent(indent);
    // An id or an address stays in one piece, so that it can be copied.
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&line, options) + "\n"
}
