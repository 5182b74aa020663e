//! Changes to a document's text that leave every other byte, and where they can every line, as it is.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::document::{Form, Node, Span, Syntax, comma_after};

/// `text` with some spans replaced. A span inside an earlier one is passed over, and no line break is lost.
pub fn spliced(text: &str, mut splices: Vec<(Span, String)>) -> String {
    splices.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let (mut made, mut done) = (String::with_capacity(text.len()), 0);
    for (span, new) in splices {
        if span.start >= done {
            let old = &text[span.clone()];
            let lost = old.matches('\n').count().saturating_sub(new.matches('\n').count());
            made.extend([&text[done..span.start], &new, &line_break(old).repeat(lost)]);
            done = span.end;
        }
    }
    made + &text[done..]
}

fn line_break(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn line_end(text: &str, from: usize) -> usize {
    text[from..].find(['\r', '\n']).map_or(text.len(), |at| from + at)
}

impl Syntax {
    pub fn key(self, key: &str) -> String {
        let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if is_bare && self != Self::Json || self == Self::Dotenv { key.to_owned() } else { json!(key).to_string() }
    }

    /// A value on one line. JSON is valid YAML, and its strings and lists are valid TOML and Starlark.
    pub fn literal(self, value: &Value) -> String {
        match value {
            Value::Object(fields) if self == Self::Toml => {
                format!(
                    "{{ {} }}",
                    fields.iter().map(|(key, value)| self.entry(key, value)).collect::<Vec<_>>().join(", ")
                )
            }
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.literal(item)).collect::<Vec<_>>().join(", "))
            }
            Value::String(text) if self == Self::Dotenv && !text.contains([' ', '#']) => text.clone(),
            _ => value.to_string(),
        }
    }

    fn entry(self, key: &str, value: &Value) -> String {
        let sign = match self {
            Self::Toml | Self::Starlark => " = ",
            Self::Dotenv => "=",
            _ => ": ",
        };
        format!("{}{sign}{}", self.key(key), self.literal(value))
    }

    /// Takes values away. A text that does not parse stays as it is, here and in every other edit.
    pub fn remove(self, text: &str, spots: &[&[String]]) -> String {
        let Some(document) = (!spots.is_empty()).then(|| self.parse(text).ok()).flatten() else { return text.into() };
        let mut gone = HashSet::new();
        for (key, above) in spots.iter().filter_map(|keys| keys.split_last()) {
            let Some(parent) = document.root.find(above) else { continue };
            let earlier = parent.repeated.iter().filter(|(name, _)| name == key).map(|(_, node)| node);
            gone.extend(
                parent.get(key).into_iter().chain(earlier).flat_map(Node::all).map(|node| node.statement.clone()),
            );
        }
        self.without(text, &document.root, &gone)
    }

    fn without(self, text: &str, root: &Node, gone: &HashSet<Span>) -> String {
        let mut splices = Vec::new();
        for (index, node) in root.all().into_iter().enumerate().filter(|(_, node)| !gone.contains(&node.statement)) {
            let last_kept = node.items.iter().rposition(|item| !gone.contains(item));
            if node.form == Form::Block && index > 0 && last_kept.is_none() {
                splices.push((node.span.clone(), if node.is_list { " []" } else { " {}" }.into()));
            }
            if node.form == Form::Flow {
                let ends_with_comma = node.items.last().is_some_and(|last| comma_after(text, last).is_some());
                let loses_comma = |(index, item): &(usize, &Span)| {
                    gone.contains(item) || Some(*index) == last_kept && !ends_with_comma
                };
                let commas =
                    node.items.iter().enumerate().filter(loses_comma).filter_map(|(_, item)| comma_after(text, item));
                splices.extend(commas.map(|comma| (comma, String::new())));
            }
        }
        splices.extend(gone.iter().filter(|span| !span.is_empty()).map(|span| (span.clone(), String::new())));
        spliced(text, splices)
    }

    pub fn rename(self, text: &str, keys: &[String], name: &str) -> String {
        let Ok(document) = self.parse(text) else { return text.into() };
        let names = document.root.find(keys).into_iter().flat_map(|node| &node.names);
        spliced(text, names.map(|span| (span.clone(), self.key(name))).collect())
    }

    /// Replaces a value, or adds it with the tables that lead to it.
    pub fn set(self, text: &str, keys: &[String], value: &Value) -> String {
        let Ok(document) = self.parse(text) else { return text.into() };
        let eol = line_break(text);
        if self == Self::Markdown && document.body == 0 {
            return self.set(&format!("---{eol}---{eol}{text}"), keys, value);
        }
        let known = (0..=keys.len()).rev().find(|&count| document.root.find(&keys[..count]).is_some()).unwrap_or(0);
        let node = document.root.find(&keys[..known]).expect("it was found");
        let nested = |keys: &[String]| keys.iter().rev().fold(value.clone(), |inner, key| json!({key: inner}));
        let put = |span: Span, new: String| spliced(text, vec![(span, new)]);
        if known == keys.len() || node.is_scalar() || self == Self::Json && node.form == Form::Block {
            let value = nested(&keys[known..]);
            return match (node.form, node.names.first()) {
                (Form::Block | Form::Section, _) if known == 0 && self != Self::Json => {
                    self.refill(text, node, &[], &value)
                }
                (Form::Section, _) if value.is_object() => self.refill(text, node, keys, &value),
                (Form::Section | Form::Dotted | Form::Implied, _) => {
                    self.set(&self.remove(text, &[keys]), keys, &value)
                }
                (_, Some(name)) if matches!(self, Self::Yaml | Self::Markdown) => {
                    put(name.end..node.span.end.max(name.end), format!(": {}", self.literal(&value)))
                }
                _ => put(node.span.clone(), self.literal(&value)),
            };
        }

        let value = nested(&keys[known + 1..]);
        // A TOML table that dotted keys make is added to in the table that holds those keys.
        let holder = (0..=known)
            .rev()
            .find(|&count| document.root.find(&keys[..count]).is_some_and(|node| node.form != Form::Dotted));
        let (above, dotted) = keys[..known].split_at(holder.unwrap_or(0));
        let node = document.root.find(above).expect("it was found");
        let dotted: String = dotted.iter().map(|key| self.key(key) + ".").collect();
        let entry = if node.is_list { self.literal(&value) } else { dotted + &self.entry(&keys[known], &value) };
        match (node.form, node.items.last()) {
            (Form::Flow, Some(last)) => put(last.end..last.end, format!(", {entry}")),
            (Form::Flow, None) => put(node.span.start + 1..node.span.start + 1, entry),
            (Form::Implied, _) => {
                let is_named =
                    |count: &usize| document.root.find(&above[..*count]).is_some_and(|parent| !parent.is_list);
                let header = (0..above.len())
                    .filter(is_named)
                    .map(|count| self.key(&above[count]))
                    .collect::<Vec<_>>()
                    .join(".");
                match value.as_object().filter(|_| node.is_list) {
                    Some(fields) => {
                        fields.iter().fold(format!("{text}{eol}[[{header}]]{eol}"), |text, (key, value)| {
                            text + &self.entry(key, value) + eol
                        })
                    }
                    None => format!("{text}{eol}[{header}]{eol}{entry}{eol}"),
                }
            }
            (_, None) if above.is_empty() => put(node.span.start..node.span.start, entry + eol),
            (_, last) => {
                let last = last.unwrap_or(&node.statement);
                let column = last.start - text[..last.start].rfind('\n').map_or(0, |at| at + 1);
                let end = line_end(text, last.end);
                put(end..end, format!("{eol}{}{}{entry}", " ".repeat(column), if node.is_list { "- " } else { "" }))
            }
        }
    }

    /// Gives a table that has no brackets other entries.
    fn refill(self, text: &str, table: &Node, keys: &[String], value: &Value) -> String {
        let old: Vec<Vec<String>> =
            table.children.keys().map(|key| [keys, std::slice::from_ref(key)].concat()).collect();
        self.merge(&self.remove(text, &old.iter().map(Vec::as_slice).collect::<Vec<_>>()), keys, value)
    }

    /// Tables merge, lists are joined, and a new key comes last.
    pub fn merge(self, text: &str, keys: &[String], value: &Value) -> String {
        let Ok(document) = self.parse(text) else { return text.into() };
        let inner = |key: String| [keys, &[key]].concat();
        match (document.root.find(keys), value) {
            (Some(node), Value::Object(fields)) if node.is_table() => {
                fields.iter().fold(text.into(), |text, (key, value)| self.merge(&text, &inner(key.clone()), value))
            }
            (Some(node), Value::Array(items)) if node.is_list => (node.children.len()..)
                .zip(items)
                .fold(text.into(), |text, (index, item)| self.set(&text, &inner(index.to_string()), item)),
            _ => self.set(text, keys, value),
        }
    }

    /// The text without what a strict reader could object to.
    pub fn resave(self, text: &str) -> String {
        let text = text.replace("\r\n", "\n").replace(|c| crate::base::raw_bytes::byte(c).is_some(), "x");
        let Ok(document) = self.parse(&text) else { return text };
        match self {
            Self::Json => format!("{:#}\n", document.root.value()),
            Self::Toml => {
                toml::from_str(&text).ok().and_then(|table: toml::Table| toml::to_string(&table).ok()).unwrap_or(text)
            }
            _ => {
                let all = document.root.all();
                let unparsed = all.iter().filter(|node| node.form == Form::Unparsed);
                let quoted = unparsed.map(|node| (node.names[0].end..node.span.end, format!(": {}", node.scalar)));
                let earlier =
                    all.iter().flat_map(|node| &node.repeated).map(|(_, node)| (node.statement.clone(), String::new()));
                let text = spliced(&text, quoted.chain(earlier).collect());
                if document.body > 0 { text.trim_start().into() } else { text }
            }
        }
    }
}
