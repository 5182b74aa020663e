//! A file of any syntax as one kind of tree, in which each key and value knows its bytes.

mod dotenv;
mod json;
mod starlark;
mod toml;
mod yaml;

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Map, Value};

pub type Span = Range<usize>;

const MAX_NESTING: usize = 100;

pattern! {
    /// What lies between two items of a list or table in brackets, up to the comma.
    COMMA = r"\A(?:\s|(?://|#)[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*,";
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
    /// `NAME=value` lines.
    Dotenv,
    /// Calls such as `prefix_rule(pattern = ["git"])`. The document is the list of their arguments.
    Starlark,
    /// Prose. The document is its front matter.
    Markdown,
    /// A program or a list of patterns, which has no document.
    Plain,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Form {
    Scalar,
    /// A value of front matter that is not YAML, taken as the text that it is.
    Unparsed,
    /// In brackets, with commas.
    Flow,
    /// One entry a line.
    Block,
    /// A TOML table with a header, or the whole file.
    Section,
    /// A TOML table that dotted keys make.
    Dotted,
    /// A TOML table or list that only the headers of other tables make.
    #[default]
    Implied,
}

#[derive(Debug, Default)]
pub struct Node {
    pub form: Form,
    pub is_list: bool,
    pub scalar: Value,
    pub span: Span,
    /// Each place where its key is spelt.
    pub names: Vec<Span>,
    /// Its key and its value, or a TOML table's header.
    pub statement: Span,
    /// The statements between its commas.
    pub items: Vec<Span>,
    /// The items of a list are under their numbers.
    pub children: IndexMap<String, Node>,
    /// The entries whose key a later entry repeats.
    pub repeated: Vec<(String, Node)>,
}

#[derive(Debug, Default)]
pub struct Document {
    pub root: Node,
    pub comments: Vec<Span>,
    /// Each with its offset.
    pub quirks: Vec<(&'static str, usize)>,
    /// Where the prose starts.
    pub body: usize,
}

#[derive(Debug)]
pub enum Error {
    /// The offset, and what the parser expected.
    Syntax(usize, String),
    /// It may be valid, but is beyond this reader.
    Beyond(String),
}

type Parsed<T> = Result<T, Error>;

fn check_depth(depth: usize) -> Parsed<()> {
    if depth > MAX_NESTING {
        Err(Error::Beyond(format!("it is nested past the limit of {MAX_NESTING} levels")))
    } else {
        Ok(())
    }
}

/// The comma that follows an item.
pub fn comma_after(text: &str, item: &Span) -> Option<Span> {
    COMMA.find(&text[item.end..]).map(|found| item.end + found.end() - 1..item.end + found.end())
}

impl Node {
    fn new(form: Form, is_list: bool, span: Span) -> Self {
        Self { form, is_list, statement: span.clone(), span, ..Self::default() }
    }

    fn scalar(scalar: Value, span: Span) -> Self {
        Self { scalar, ..Self::new(Form::Scalar, false, span) }
    }

    fn push(&mut self, item: Self) {
        self.items.push(item.statement.clone());
        self.children.insert(self.children.len().to_string(), item);
    }

    fn insert(&mut self, key: String, name: Span, mut child: Self) {
        child.statement = name.start..child.span.end.max(name.end);
        child.names.push(name);
        self.items.push(child.statement.clone());
        self.repeated.extend(self.children.insert(key.clone(), child).map(|earlier| (key, earlier)));
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.form, Form::Scalar | Form::Unparsed)
    }

    pub fn is_table(&self) -> bool {
        !self.is_scalar() && !self.is_list
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children.get(key)
    }

    pub fn find(&self, keys: &[String]) -> Option<&Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.scalar.as_str()
    }

    /// Itself if it is a text, or the texts of its list.
    pub fn texts(&self) -> Vec<&str> {
        let items = self.children.values().filter(|_| self.is_list);
        std::iter::once(self).chain(items).filter_map(|node| node.scalar.as_str()).collect()
    }

    /// Itself and all that is inside it.
    pub fn all(&self) -> Vec<&Self> {
        let mut all = vec![self];
        for index in 0.. {
            let Some(&node) = all.get(index) else { break };
            all.extend(node.children.values().chain(node.repeated.iter().map(|(_, earlier)| earlier)));
        }
        all
    }

    pub fn value(&self) -> Value {
        match self {
            _ if self.is_scalar() => self.scalar.clone(),
            _ if self.is_list => self.children.values().map(Self::value).collect(),
            _ => Map::from_iter(self.children.iter().map(|(key, child)| (key.clone(), child.value()))).into(),
        }
    }
}

impl Syntax {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_lowercase();
        Some(match name.rsplit_once('.')?.1 {
            "json" | "jsonc" | "json5" => Self::Json,
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            "env" => Self::Dotenv,
            "rules" | "rule" => Self::Starlark,
            "md" | "mdc" | "markdown" => Self::Markdown,
            _ => return None,
        })
    }

    pub fn parse(self, text: &str) -> Parsed<Document> {
        let mut document = Document { root: Node::new(Form::Block, false, 0..0), ..Document::default() };
        match self {
            Self::Json => document.json(text)?,
            Self::Toml => document.toml(text)?,
            Self::Yaml => document.root = document.yaml(text, 0..text.len())?,
            Self::Dotenv => document.dotenv(text),
            Self::Starlark => document.starlark(text)?,
            Self::Markdown => document.front_matter(text),
            Self::Plain => {}
        }
        let all = document.root.all();
        let repeated = all.iter().find_map(|node| node.get(&node.repeated.first()?.0));
        document.quirks.extend(repeated.map(|later| ("a repeated key", later.statement.start)));
        Ok(document)
    }
}
