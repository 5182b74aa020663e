//! Instructions, rules, skills, commands and subagents. A text keeps its length and its imports, and none of its words.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use super::document::{Document, Node};
use super::filler::filler;
use super::find::Found;
use super::walk::{Role, Walk};
use super::{PartId, PartKind, marker};
use crate::spec::Mechanism;

/// The keys that hold the body of a command or subagent that is a table.
const BODIES: [&str; 5] = ["prompt", "template", "instructions", "developer_instructions", "system_prompt"];

const MAX_IMPORTS: usize = 1_000;

pattern! {
    /// Code and comments, in which nothing is imported, or else an import.
    IMPORT = r"(?ms)^ {0,3}```.*?(?:^ {0,3}```|\z)|^ {0,3}~~~.*?(?:^ {0,3}~~~|\z)|`[^`\n]*`|<!--.*?-->|(?:^|\s)@((?:[^\s`\\]|\\ )+)";
    SIGN = r"<!--|-->|(?m)^ {0,3}~~~";
    LOOKS_LIKE_PATH = r"^(\.\.?|~)/.*\.[a-z]+\W*$|^[^@:]*\.mdc?\W*$";
    MENTION = r"[A-Za-z0-9_./-]+\.md";
}

fn text_kind(importer: Option<PartId>) -> PartKind {
    PartKind::Text { importer, refers_to: Vec::new(), repeated_in: Vec::new(), missing_imports: Vec::new() }
}

/// Filler that keeps what marks code and comments.
fn prose_filler(text: &str) -> String {
    let (mut made, mut done) = (String::new(), 0);
    for sign in SIGN.find_iter(text) {
        made += &(filler(&text[done..sign.start()], "`") + sign.as_str());
        done = sign.end();
    }
    made + &filler(&text[done..], "`")
}

impl Walk<'_, '_> {
    /// Some clients go by the file's name, and some by the name inside it.
    fn text_name(&self, mechanism: Mechanism, name: &str, fields: &Node) -> String {
        match mechanism {
            _ if !mechanism.traits().has_body => self.reader.workspace.short(&self.found.path),
            Mechanism::Commands => self.shown(&name.replace('/', ":")),
            _ => {
                let own =
                    fields.text("name").filter(|name| (1..=80).contains(&name.len()) && name.matches(' ').count() < 4);
                self.shown(own.unwrap_or(name.rsplit('/').next().unwrap_or(name)))
            }
        }
    }

    fn has_words(&self, fields: &Node, key: &str) -> bool {
        fields.text(key).is_some_and(|text| text.contains(char::is_alphanumeric) && !self.names_missing_file(text))
    }

    /// The keys of a text. Returns whether its description now starts with the marker.
    fn text_fields(&mut self, fields: &Node, id: PartId, has_body: bool) -> bool {
        let is_described = has_body && self.has_words(fields, "description");
        let (first, label) = (marker(id).to_string(), marker(id).label().to_string());
        self.children(fields, |walk, key, value| match key {
            "description" if is_described => walk.prose(value, &first),
            _ if has_body && BODIES.contains(&key) && walk.has_words(fields, key) => {
                walk.prose(value, &if is_described { label.clone() } else { format!("{first} {label}") });
            }
            "metadata" => walk.values(value, Role::Prose),
            _ => walk.visit(value, Role::Plain),
        });
        is_described
    }

    /// A command or subagent that is a table, in a file of its own or inside a file of settings.
    pub fn text_table(&mut self, mechanism: Mechanism, name: &str, table: &Node) {
        let kind = text_kind(self.found.importer.filter(|_| self.keys.is_empty()));
        self.define(mechanism, &self.text_name(mechanism, name, table), kind, |walk, id| {
            walk.text_fields(table, id, true);
        });
    }

    /// A file of prose. Only one that is known to be Markdown has its imports followed.
    pub fn text_file(&mut self, document: &Document, is_markdown: bool) {
        let (mechanism, text) = (self.found.mechanism, self.text);
        let has_body = mechanism.traits().has_body;
        let name = self.text_name(mechanism, self.found.name.as_deref().unwrap_or_default(), &document.root);
        let id = self.define(mechanism, "", text_kind(self.found.importer), |walk, id| {
            let is_described = walk.text_fields(&document.root, id, has_body);
            if text[document.body..].trim().is_empty() {
                return;
            }
            let (mut made, mut done) = (String::new(), document.body);
            let imports = IMPORT.captures_iter(&text[document.body..]).filter(|_| is_markdown && !has_body);
            for path in imports.filter_map(|found| found.get(1)).take(MAX_IMPORTS) {
                let start = document.body + path.start();
                if walk.import(path.as_str(), id, start) {
                    made += &format!(
                        "{}@{}",
                        prose_filler(&text[done..start - 1]),
                        walk.reader.workspace.redact(path.as_str())
                    );
                    done = document.body + path.end();
                }
            }
            // The markers have lines of their own, and take the place of as much filler.
            let eol = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let first = if is_described { String::new() } else { format!("{}{eol}", marker(id)) };
            let last = format!("{eol}{}{eol}", marker(id).label());
            let (mut tail, mut spare) = (prose_filler(&text[done..]), first.len() + last.len());
            tail.retain(|c| {
                let goes = c == 'x' && spare > 0;
                spare -= usize::from(goes);
                !goes
            });
            walk.splices.push((document.body..text.len(), first + &made + &tail + &last));
        });
        self.reader.parts[id].name = name;
        if !has_body {
            let lines = text[document.body..].lines().map(str::trim).filter(|line| !line.is_empty());
            self.reader
                .lines
                .insert(id, lines.map(|line| BuildHasherDefault::<DefaultHasher>::new().hash_one(line)).collect());
            let folders = [self.found.path.parent(), self.found.folder.as_deref()];
            let mentioned: std::collections::BTreeSet<&str> =
                MENTION.find_iter(text).map(|name| name.as_str()).collect();
            let paths = mentioned
                .into_iter()
                .take(MAX_IMPORTS)
                .flat_map(|name| folders.iter().flatten().map(move |folder| folder.join(name)));
            self.reader.mentions.extend(paths.map(|path| (id, path)));
        }
    }

    /// Has the file of an import read too. Returns whether the copy keeps the import.
    fn import(&mut self, spelt: &str, importer: PartId, offset: usize) -> bool {
        let workspace = self.reader.workspace;
        let name = spelt.split('#').next().unwrap_or_default().replace("\\ ", " ");
        if name.starts_with(['~', '/']) && workspace.home.is_none() {
            return false;
        }
        // A client may go from the folder of a link or from that of its target.
        let target = workspace.follow(&self.found.path).map_or(self.found.path.clone(), |followed| followed.target);
        let paths =
            [&target, &self.found.path].map(|path| workspace.named(path.parent().unwrap_or(Path::new("")), &name));
        let existing = paths.into_iter().filter_map(|path| Some((workspace.follow(&path).ok()?.target, path)));
        let Some((real, path)) = existing.into_iter().next() else {
            let (is_path, line) = (LOOKS_LIKE_PATH.is_match(&name), 1 + self.text[..offset].matches('\n').count());
            let shown = self.shown(spelt);
            if let (true, PartKind::Text { missing_imports, .. }) = (is_path, &mut self.reader.parts[importer].kind) {
                missing_imports.push((shown, line));
            }
            return is_path;
        };
        if !real.is_dir() {
            self.reader.mentions.push((importer, real.clone()));
            let found =
                Found { importer: Some(importer), ..self.reader.named_by(self.found, &path, Mechanism::Instructions) };
            self.reader.texts.push_back(found);
        }
        !real.is_dir()
    }
}
