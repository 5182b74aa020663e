//! Small helpers for text that comes from users or clients.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// `text` without anything that a terminal would act on. Line breaks stay.
pub fn printable(text: &str) -> String {
    // The control characters, and those that reorder text.
    static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]").expect("a valid pattern")
    });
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
        word if !word.is_empty() && word.chars().all(plain) => word.to_owned(),
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// "1 launch", "2 launches".
pub fn count(n: usize, one: &str, many: &str) -> String {
    format!("{n} {}", if n == 1 { one } else { many })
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

/// The name by which a unit variant is written in files.
pub fn word(variant: &impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => unreachable!("only unit variants are words"),
    }
}

/// Implements `Display` for enums by the names that they have in files.
macro_rules! display_as_word {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&$crate::text::word(self))
            }
        }
    )*};
}
pub(crate) use display_as_word;

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
