//! The bytes of a file that one or several sources write.

use anyhow::{Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use toml_parser::lexer::TokenKind;

use crate::base::sandbox_paths::TreePath;
use crate::spec::scenario::FileQuirk;

const BYTE_ORDER_MARK: char = '\u{feff}';

pattern! {
    /// What may be a comment, an anchor, an alias or a tag, or a word or number that YAML 1.1 and 1.2 read differently.
    YAML_QUIRK = r"(?im)(^|[\s\[{,])[#&*!]|(^|[-:,\[{] *)['\x22]?(y|n|yes|no|on|off|0\d+)['\x22]? *([:,\]}]|\r?$)";
}

/// What one source puts in a file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Document(Value),
}

impl Content {
    /// The settings that it holds, if the file at `path` is of a kind that holds settings.
    pub fn document(&self, path: &TreePath) -> Option<Value> {
        match self {
            Self::Document(document) => Some(document.clone()),
            Self::Text(text) => Some(Format::of(path)).filter(|format| *format != Format::Text)?.read(text).ok(),
        }
    }
}

impl From<Value> for Content {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text),
            document => Self::Document(document),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    Toml,
    Yaml,
    /// A script or a list of variables, whose comments start with these characters.
    Code(&'static str),
    /// Prose, such as Markdown, which has no syntax to break.
    Text,
}

impl Format {
    fn of(path: &TreePath) -> Self {
        match path.as_str().rsplit('.').next() {
            Some("json" | "jsonc" | "code-workspace") => Self::Json,
            Some("toml") => Self::Toml,
            Some("yaml" | "yml") => Self::Yaml,
            Some("rules" | "env" | "sh" | "py") => Self::Code("#"),
            Some("js" | "mjs" | "cjs" | "ts") => Self::Code("//"),
            _ => Self::Text,
        }
    }

    fn write(self, document: &Value) -> Result<String> {
        Ok(match self {
            Self::Toml => toml::to_string(document)?,
            Self::Yaml => yaml_serde::to_string(document)?,
            _ => format!("{document:#}\n"),
        })
    }

    /// Whether reading this text and writing it again could change what a client makes of it.
    fn must_stay_as_written(self, text: &str) -> bool {
        match self {
            Self::Toml => has_toml_quirk(text),
            Self::Yaml => YAML_QUIRK.is_match(text),
            _ => false,
        }
    }

    fn read(self, text: &str) -> Result<Value> {
        if self == Self::Toml {
            return toml::from_str(text).map_err(|error| anyhow!("it is not valid TOML ({})", error.message()));
        }
        if self == Self::Yaml {
            // YAML's own type refuses a repeated key, which JSON's would silently drop.
            let read = yaml_serde::from_str::<yaml_serde::Value>(text);
            return Ok(serde_json::to_value(read.map_err(|error| anyhow!("it is not valid YAML ({error})"))?)?);
        }
        let document = serde_json::from_str(text).map_err(|error| anyhow!("it is not plain JSON ({error})"))?;
        // Outside its strings, JSON has one colon for each key, so a repeated key leaves fewer colons after parsing.
        let keys = |text: &str| {
            let bare = text.replace(r"\\", "").replace("\\\"", "");
            bare.split('"').step_by(2).map(|part| part.matches(':').count()).sum::<usize>()
        };
        ensure!(keys(text) == keys(&Value::to_string(&document)), "it names a key twice");
        Ok(document)
    }
}

/// Objects merge by key, arrays are joined, and otherwise the later value wins.
pub fn deep_merge(into: &mut Value, later: Value) {
    match (into, later) {
        (Value::Object(fields), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| deep_merge(fields.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (into, later) => *into = later,
    }
}

/// The text of a file. With one writer, that writer's text is kept exactly. With several, a quirk such as a
/// comment is never tidied away: the quirk is kept, or the merge fails.
pub fn bytes(path: &TreePath, writers: &[&Content]) -> Result<String> {
    let format = Format::of(path);
    let text = |content: &&Content| match content {
        Content::Text(text) => Ok(text.clone()),
        // JSON is valid YAML that every version of YAML reads alike.
        Content::Document(document) if format == Format::Yaml => Format::Json.write(document),
        Content::Document(document) => format.write(document),
    };
    let is_text = |content: &&Content| matches!(content, Content::Text(_));
    match writers {
        [only] => text(only),
        _ if matches!(format, Format::Text | Format::Code(_)) && writers.iter().all(is_text) => {
            Ok(joined(&writers.iter().map(text).collect::<Result<Vec<_>>>()?))
        }
        _ => merged(format, writers).map_err(|cause| anyhow!("`{path}` has several writers, but {cause}")),
    }
}

fn joined<S: AsRef<str>>(texts: &[S]) -> String {
    texts.iter().fold(String::new(), |mut all, text| {
        if !all.is_empty() && !all.ends_with('\n') {
            all.push('\n');
        }
        all + text.as_ref()
    })
}

fn merged(format: Format, writers: &[&Content]) -> Result<String> {
    let (mut document, mut has_byte_order_mark, mut crlf, mut verbatim) = (Value::Null, false, false, false);
    for writer in writers {
        let part = match writer {
            Content::Document(part) => part.clone(),
            Content::Text(text) => {
                let bare = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
                has_byte_order_mark |= bare.len() < text.len();
                crlf |= bare.contains("\r\n");
                verbatim |= format.must_stay_as_written(bare);
                format.read(bare)?
            }
        };
        let fits = document.is_null() || std::mem::discriminant(&document) == std::mem::discriminant(&part);
        ensure!(fits && !part.is_null(), "they do not write the same type of value");
        deep_merge(&mut document, part);
    }
    let mut text = if verbatim { side_by_side(format, writers, &document)? } else { format.write(&document)? };
    if crlf {
        text = save(&text, FileQuirk::Crlf, format);
    }
    Ok(if has_byte_order_mark { save(&text, FileQuirk::ByteOrderMark, format) } else { text })
}

/// Whether TOML has a comment, or syntax that a parser of TOML 1.0 refuses.
pub fn has_toml_quirk(text: &str) -> bool {
    let (mut open, mut last) = (Vec::new(), TokenKind::Newline);
    toml_parser::Source::new(text).lex().any(|token| {
        let kind = token.kind();
        let raw = &text[token.span().start()..token.span().end()];
        let quirk = match kind {
            TokenKind::Whitespace => return false,
            TokenKind::Comment => true,
            TokenKind::Newline => open.last() == Some(&TokenKind::LeftCurlyBracket),
            TokenKind::BasicString | TokenKind::MlBasicString => raw.contains(r"\e") || raw.contains(r"\x"),
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                open.push(kind);
                false
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => {
                open.pop() == Some(TokenKind::LeftCurlyBracket) && last == TokenKind::Comma
            }
            _ => false,
        };
        last = kind;
        quirk
    })
}

/// The writers' own texts, one after the other, in an order that reads as `document`.
fn side_by_side(format: Format, writers: &[&Content], document: &Value) -> Result<String> {
    let mut texts = Vec::new();
    for writer in writers {
        texts.push(match writer {
            Content::Text(text) => text.trim_start_matches(BYTE_ORDER_MARK).to_owned(),
            Content::Document(part) => format.write(part)?,
        });
    }
    for _ in 0..texts.len().min(8) {
        let text = joined(&texts);
        if format.read(&text).is_ok_and(|read| read == *document) {
            return Ok(text);
        }
        texts.rotate_left(1);
    }
    let syntax = if format == Format::Toml { "newer TOML syntax" } else { "other YAML syntax that is not plain data" };
    bail!("merging would drop a comment or {syntax}")
}

/// Adds keys to the YAML front matter of a text. A text with no front matter that can take them stays as it is.
pub fn add_to_front_matter(text: &mut String, keys: Value) {
    let Some((front, body)) = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")) else { return };
    if let Ok(front) = merged(Format::Yaml, &[&Content::Text(front.into()), &Content::Document(keys)]) {
        *text = format!("---\n{}\n---\n{body}", front.trim_end());
    }
}

/// `text` with a quirk. It stays as it is if the file's format cannot have that quirk.
pub fn saved(path: &TreePath, text: &str, how: FileQuirk) -> String {
    save(text, how, Format::of(path))
}

fn save(text: &str, how: FileQuirk, format: Format) -> String {
    match (how, format) {
        (FileQuirk::Comment, Format::Json) => text.replacen('{', "{\n  // A comment.", 1),
        (FileQuirk::Comment, Format::Code(start)) => format!("{start} A comment.\n{text}"),
        (FileQuirk::Comment | FileQuirk::Malformed, Format::Text) => text.to_owned(),
        (FileQuirk::Comment, _) => format!("# A comment.\n{text}"),
        (FileQuirk::TrailingComma, Format::Json) => {
            format!("{},\n}}\n", text.trim_end().strip_suffix('}').unwrap_or(text).trim_end())
        }
        (FileQuirk::TrailingComma, Format::Toml) => text.replacen("\"]\n", "\",]\n", 1),
        (FileQuirk::TrailingComma, _) => text.to_owned(),
        (FileQuirk::ByteOrderMark, _) => format!("{BYTE_ORDER_MARK}{text}"),
        (FileQuirk::Crlf, _) => text.replace("\r\n", "\n").replace('\n', "\r\n"),
        (FileQuirk::Empty, _) => String::new(),
        (FileQuirk::Malformed, _) => format!("{text}]oops{{\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn merge(path: &str, texts: &[&str]) -> Result<String> {
        let writers: Vec<Content> = texts.iter().map(|text| Content::Text((*text).into())).collect();
        bytes(&TreePath::parse(path)?, &writers.iter().collect::<Vec<_>>())
    }

    #[test]
    fn one_writer_gets_its_bytes() {
        assert_eq!(merge("repo/a.json", &["\u{feff}{ // broken\r\n"]).unwrap(), "\u{feff}{ // broken\r\n");
    }

    #[test]
    fn objects_merge_arrays_join_and_the_later_scalar_wins() {
        let text = merge("repo/a.json", &[r#"{"a":{"x":1,"l":[1]}}"#, r#"{"a":{"x":"\\\":","l":[2]},"b":null}"#]);
        let expected = json!({"a": {"x": "\\\":", "l": [1, 2]}, "b": null});
        assert_eq!(serde_json::from_str::<Value>(&text.unwrap()).unwrap(), expected);
    }

    #[test]
    fn yaml_merges_as_json_and_toml_do() {
        let merged = merge("repo/a.yaml", &["a:\n  x: 1\n  l: [1]", "{\"a\": {\"x\": two, \"l\": [2]}}", "b: true"]);
        assert_eq!(merged.unwrap(), "a:\n  x: two\n  l:\n  - 1\n  - 2\nb: true\n");
        for quirk in ["b: 1 # note", "b: yes", "b: 'no'", "b: 010", "b: &x 1\nc: *x"] {
            assert_eq!(merge("repo/a.yml", &["a: 1", quirk]).unwrap(), format!("a: 1\n{quirk}"));
            assert!(merge("repo/a.yml", &["b: 2", quirk]).is_err(), "{quirk}");
        }
        for broken in ["b: [", "b: 1\nb: 2", "b: 1\n---\nc: 2", "- 1", ""] {
            assert!(merge("repo/a.yml", &["a: 1", broken]).is_err(), "{broken}");
        }
    }

    #[test]
    fn two_tables_for_one_file_give_one_document_whatever_its_ending() {
        let tables = [json!({"model": "m"}), json!({"trusted": true})].map(Content::Document);
        let written = |path| bytes(&TreePath::parse(path).unwrap(), &[&tables[0], &tables[1]]).unwrap();
        assert_eq!(written("repo/a.yaml"), "model: m\ntrusted: true\n");
        assert_eq!(written("repo/.toolrc"), written("repo/a.json"));
    }

    #[test]
    fn a_quirk_is_kept_or_refused() {
        assert_eq!(merge("repo/a.json", &["{}", "\u{feff}{\r\n}"]).unwrap(), "\u{feff}{}\r\n");
        assert_eq!(merge("repo/a.toml", &["[t]\nx = 1", "# hi\ny = 2"]).unwrap(), "# hi\ny = 2\n[t]\nx = 1");
        for quirk in ["{ /* c */ }", "{\"a\":1,}", "", "{\"a\":1,\"a\":2}", "[]", "null"] {
            assert!(merge("repo/a.json", &["{}", quirk]).is_err(), "{quirk}");
        }
        for quirk in ["x = 2 # c", "x = { a = 1, }", "x = {\na = 1 }", "x ="] {
            assert!(merge("repo/a.toml", &["x = 1", quirk]).is_err(), "{quirk}");
        }
    }
}
