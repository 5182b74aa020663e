//! A file of any syntax as one kind of tree, in which each key and value knows its bytes.

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};
use toml_parser::parser::EventKind;

pub type Span = Range<usize>;

const MAX_NESTING: usize = 100;
pub const UNPARSED_FRONT_MATTER: &str = "front matter that does not parse";

pattern! {
    FRONT_MATTER = r"\A(\s*)---[ \t]*\r?\n((?:[^\n]*\n)*?)---[ \t]*(?:\r?\n|\z)";
    YAML_ENTRY = r"(?m)^([A-Za-z_][A-Za-z0-9_-]*):[ \t]*";
    HASH_COMMENT = r"#[^\r\n]*";
    DASH = r"\A(?:[^#-]|#[^\n]*\n)*-";
    /// What lies between two items of a list or table in brackets, up to the comma.
    COMMA = r"\A(?:\s|(?://|#)[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*,";
    VARIABLE = r#"(?m)^[ \t]*(?:export +)?([A-Za-z_][A-Za-z0-9_.]*) *= *("(?:[^"\\]|\\(?s:.))*"|'[^']*'|`[^`]*`|[^=\s][^\r\n]*|\r?$)"#;
    STARLARK_TOKEN = r#"#[^\r\n]*|r?(?:"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\(?s:.))*')|[A-Za-z0-9_]+|\S"#;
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

impl Document {
    fn json(&mut self, text: &str) -> Parsed<()> {
        let options = jsonc_parser::ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let comments = jsonc_parser::CommentCollectionStrategy::Separate;
        let parsed =
            jsonc_parser::parse_to_ast(text, &jsonc_parser::CollectOptions { comments, tokens: false }, &options)
                .map_err(|error| Error::Syntax(error.range().start, error.kind().to_string().to_lowercase()))?;
        let comments = parsed.comments.iter().flat_map(|comments| comments.values()).flat_map(|list| list.iter());
        self.comments = comments.map(|comment| comment.start()..comment.end()).collect();
        self.comments.sort_by_key(|comment| comment.start);
        self.comments.dedup();
        self.quirks.extend(self.comments.first().map(|first| ("a comment", first.start)));
        match parsed.value {
            Some(value) => self.root = Self::json_node(text, &value, 0)?,
            None => self.quirks.push(("no content", 0)),
        }
        let commas = self.root.all().into_iter().filter_map(|node| comma_after(text, node.items.last()?));
        self.quirks.extend(commas.map(|comma| ("a trailing comma", comma.start)).min());
        Ok(())
    }

    fn json_node(text: &str, value: &ast::Value, depth: usize) -> Parsed<Node> {
        check_depth(depth)?;
        // The library lets a line break or a tab inside a string pass.
        let checked = |span: Span| match text[span.clone()].bytes().position(|byte| byte < b' ') {
            Some(at) => Err(Error::Syntax(span.start + at, "expected the end of the string".into())),
            None => Ok(span),
        };
        let span = value.start()..value.end();
        let mut node = Node::new(Form::Flow, matches!(value, ast::Value::Array(_)), span.clone());
        match value {
            ast::Value::Object(table) => {
                for field in &table.properties {
                    let name = checked(field.name.start()..field.name.end())?;
                    node.insert(field.name.as_str().into(), name, Self::json_node(text, &field.value, depth + 1)?);
                }
            }
            ast::Value::Array(list) => {
                for item in &list.elements {
                    node.push(Self::json_node(text, item, depth + 1)?);
                }
            }
            ast::Value::StringLit(string) => node = Node::scalar(string.value.as_ref().into(), checked(span)?),
            _ => node = Node::scalar(serde_json::from_str(&text[span.clone()]).unwrap_or_default(), span),
        }
        Ok(node)
    }

    fn toml(&mut self, text: &str) -> Parsed<()> {
        toml::de::DeTable::parse(text)
            .map_err(|error| Error::Syntax(error.span().map_or(0, |span| span.start), error.message().to_owned()))?;
        let mut events = Vec::new();
        toml_parser::parser::parse_document(&toml_parser::Source::new(text).lex().into_vec(), &mut events, &mut ());
        let events = events.iter().map(|event| (event.kind(), event.span().start()..event.span().end()));
        self.comments = events.clone().filter(|(kind, _)| *kind == EventKind::Comment).map(|(_, span)| span).collect();
        use EventKind::{Comment, KeySep, KeyValSep, Newline, ValueSep, Whitespace};
        let events =
            events.filter(|(kind, _)| !matches!(kind, Comment | KeySep | KeyValSep | Newline | ValueSep | Whitespace));
        let mut toml = Toml { text, events: events.rev().collect() };
        self.root.form = Form::Section;
        toml.statements(&mut self.root);
        while let Some((open, start)) = toml.events.pop() {
            let mut table = toml.keys(&mut self.root, Form::Implied);
            let header = start.start..toml.events.pop().expect("a header is closed").1.end;
            if open == EventKind::ArrayTableOpen {
                table.is_list = true;
                table.push(Node::default());
                table = table.children.last_mut().expect("it was just added").1;
            }
            (table.form, table.span, table.statement) = (Form::Section, header.clone(), header);
            toml.statements(table);
        }
        let is_newer = |node: &&Node| {
            let ends_with_comma = node.items.last().is_some_and(|last| comma_after(text, last).is_some());
            let starts = std::iter::once(node.span.start).chain(node.items.iter().map(|item| item.end));
            let ends = node.items.iter().map(|item| item.start).chain([node.span.end]);
            node.form == Form::Flow
                && !node.is_list
                && (ends_with_comma || starts.zip(ends).any(|(start, end)| text[start..end].contains('\n')))
        };
        let newer = self.root.all().into_iter().find(is_newer);
        self.quirks.extend(newer.map(|table| ("an inline table that needs TOML 1.1", table.span.start)));
        Ok(())
    }

    fn yaml(&mut self, text: &str, within: Span) -> Parsed<Node> {
        let source = &text[within.clone()];
        // The library counts characters.
        let offsets: Vec<usize> = source.char_indices().map(|(at, _)| within.start + at).collect();
        let offset = |marker: &saphyr_parser::Marker| offsets.get(marker.index()).copied().unwrap_or(within.end);
        let mut events = Vec::new();
        for event in Parser::new_from_str(source) {
            let (event, span) = event.map_err(|error| {
                Error::Syntax(
                    offset(error.marker()),
                    error.info().split(['\'', '`']).next().unwrap_or_default().trim_end().into(),
                )
            })?;
            if !matches!(event, Event::StreamStart | Event::StreamEnd | Event::DocumentStart(_) | Event::DocumentEnd) {
                events.push((event, offset(&span.start)..offset(&span.end)));
            }
        }
        events.reverse();
        let mut yaml = Yaml { text, events, done: within.start, comments: Vec::new() };
        let empty = Node::new(Form::Block, false, within.start..within.start);
        let root = if yaml.events.is_empty() { empty } else { yaml.node(0)? };
        if !yaml.events.is_empty() {
            return Err(Error::Beyond("it holds several YAML documents".into()));
        }
        yaml.skip(within.end, &[]);
        self.comments.extend(yaml.comments);
        Ok(root)
    }

    /// Clients forgive much in front matter, so where it is not YAML, each of its entries is read on its own.
    fn front_matter(&mut self, text: &str) {
        let Some(found) = FRONT_MATTER.captures(text) else { return };
        let within = found.get(2).expect("it matched").range();
        self.body = found[0].len();
        self.quirks.extend((!found[1].is_empty()).then_some(("a blank line before the front matter", 0)));
        match self.yaml(text, within.clone()) {
            Ok(root) if root.is_table() => return self.root = root,
            Err(Error::Syntax(at, _)) => {
                self.quirks.push((UNPARSED_FRONT_MATTER, at.min(within.end.saturating_sub(1))))
            }
            _ => self.quirks.push((UNPARSED_FRONT_MATTER, within.start)),
        }
        let keys = YAML_ENTRY.captures_iter(&text[..within.end]).collect::<Vec<_>>();
        let starts: Vec<usize> = keys.iter().map(|key| key.get_match().start()).chain([within.end]).collect();
        self.root = Node::new(Form::Block, false, within.start..within.start);
        self.comments.clear();
        self.comments.push(within.start..starts[0]);
        for (key, pair) in keys.iter().zip(starts.windows(2)) {
            let entry = self.yaml(text, pair[0]..pair[1]).ok().filter(|entry| entry.items.len() == 1);
            let parsed = entry.and_then(|entry| entry.children.into_iter().next());
            let start = key.get_match().end();
            let raw = text[start..pair[1]].trim_end();
            let unparsed = Node { scalar: raw.into(), ..Node::new(Form::Unparsed, false, start..start + raw.len()) };
            let value = parsed.map_or(unparsed, |(_, value)| Node { names: Vec::new(), ..value });
            self.root.insert(key[1].to_owned(), key.get(1).expect("it matched").range(), value);
        }
    }

    fn dotenv(&mut self, text: &str) {
        let mut done = 0;
        for found in VARIABLE.captures_iter(text) {
            let [whole, name, value] = [0, 1, 2].map(|group| found.get(group).expect("it matched"));
            let raw = value.as_str().trim_end();
            let bare = if raw.starts_with(['"', '\'', '`']) { raw.trim_matches(['"', '\'', '`']) } else { raw };
            let node = Node::scalar(bare.into(), value.start()..value.start() + raw.len());
            self.root.insert(name.as_str().into(), name.range(), node);
            self.root.children[name.as_str()].statement.start = whole.start();
            self.comments.push(std::mem::replace(&mut done, whole.end())..whole.start());
        }
        self.comments.push(done..text.len());
    }

    fn starlark(&mut self, text: &str) -> Parsed<()> {
        let tokens = STARLARK_TOKEN.find_iter(text).map(|token| token.range());
        let (comments, mut tokens): (Vec<Span>, Vec<Span>) =
            tokens.partition(|token| text[token.clone()].starts_with('#'));
        tokens.reverse();
        (self.comments, self.root.is_list) = (comments, true);
        let mut starlark = Starlark { text, tokens };
        while let Some(name) = starlark.tokens.pop() {
            if starlark.peek(0) != "(" || super::secret::looks_secret(&text[name.clone()]) {
                return Err(starlark.unexpected("`(`"));
            }
            let call = starlark.node(0)?;
            self.root.push(Node { statement: name.start..call.span.end, ..call });
        }
        Ok(())
    }
}

/// The events of a valid document that are still to come, last first.
struct Toml<'a> {
    text: &'a str,
    events: Vec<(EventKind, Span)>,
}

impl Toml<'_> {
    fn next_if(&mut self, wanted: EventKind) -> Option<Span> {
        self.events.pop_if(|(kind, _)| *kind == wanted).map(|(_, span)| span)
    }

    fn decode(&self, span: &Span) -> Value {
        match self.text[span.clone()].parse() {
            Ok(toml::Value::Datetime(_)) | Err(_) => Value::Null,
            Ok(value) => serde_json::to_value(value).unwrap_or_default(),
        }
    }

    /// Reads dotted keys, and returns the node that they lead to.
    fn keys<'n>(&mut self, mut node: &'n mut Node, form: Form) -> &'n mut Node {
        while let Some(name) = self.next_if(EventKind::SimpleKey) {
            if node.is_list {
                node = node.children.last_mut().expect("a list of tables is never empty").1;
            }
            let raw = &self.text[name.clone()];
            let key = if raw.starts_with(['"', '\'']) {
                self.decode(&name).as_str().unwrap_or_default().into()
            } else {
                raw.into()
            };
            node = node.children.entry(key).or_insert_with(|| Node::new(form, false, name.start..name.start));
            node.names.push(name);
        }
        node
    }

    fn statements(&mut self, table: &mut Node) {
        while let Some((EventKind::SimpleKey, first)) = self.events.last().cloned() {
            let node = self.keys(table, Form::Dotted);
            let value = self.value();
            let statement = first.start..value.span.end;
            *node = Node { names: std::mem::take(&mut node.names), statement: statement.clone(), ..value };
            table.span.end = statement.end;
            table.items.push(statement);
        }
    }

    fn value(&mut self) -> Node {
        let (kind, span) = self.events.pop().expect("a key has a value");
        if kind == EventKind::Scalar {
            return Node::scalar(self.decode(&span), span);
        }
        let mut node = Node::new(Form::Flow, kind == EventKind::ArrayOpen, span);
        self.statements(&mut node);
        loop {
            if let Some(close) =
                self.next_if(EventKind::ArrayClose).or_else(|| self.next_if(EventKind::InlineTableClose))
            {
                (node.span.end, node.statement.end) = (close.end, close.end);
                return node;
            }
            node.push(self.value());
        }
    }
}

/// The events that are still to come, last first.
struct Yaml<'a> {
    text: &'a str,
    events: Vec<(Event<'a>, Span)>,
    /// The end of the last scalar or bracket.
    done: usize,
    comments: Vec<Span>,
}

impl Yaml<'_> {
    /// Notes the comments up to `end`. Returns the last of `signs` there that is in no comment.
    fn skip(&mut self, end: usize, signs: &[char]) -> Option<usize> {
        let (start, mut last) = (self.done, None);
        self.done = end.max(start);
        let mut line_start = start;
        for line in self.text[start..self.done].split_inclusive('\n') {
            let comment = HASH_COMMENT.find(line);
            last = line[..comment.map_or(line.len(), |found| found.start())]
                .rfind(signs)
                .map(|at| line_start + at)
                .or(last);
            self.comments.extend(comment.map(|found| line_start + found.start()..line_start + found.end()));
            line_start += line.len();
        }
        last
    }

    fn scalar(&mut self, value: &str, style: ScalarStyle, mut span: Span) -> Node {
        if value.is_empty() && style == ScalarStyle::Plain || value == "~" && !self.text[span.clone()].starts_with('~')
        {
            let after = self.done + usize::from(self.text[self.done..].starts_with(':'));
            return Node::scalar(Value::Null, after..after);
        }
        // The library leaves a block's header out of its span.
        let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
        span.start = self.skip(span.start, &['|', '>']).filter(|_| is_block).unwrap_or(span.start);
        span.end = span.start + self.text[span.clone()].trim_end().len();
        self.done = span.end;
        let typed = match value {
            _ if style != ScalarStyle::Plain => None,
            "~" => Some(Value::Null),
            _ => serde_json::from_str(&value.to_lowercase()).ok(),
        };
        Node::scalar(typed.unwrap_or_else(|| value.into()), span)
    }

    fn node(&mut self, depth: usize) -> Parsed<Node> {
        check_depth(depth)?;
        let (event, span) = self.events.pop().expect("the parser pairs its events");
        let is_list = match event {
            Event::Scalar(value, style, ..) => return Ok(self.scalar(&value, style, span)),
            Event::SequenceStart(..) => true,
            Event::MappingStart(..) => false,
            _ => return Err(Error::Beyond("it uses a YAML alias".into())),
        };
        let is_flow = !span.is_empty() && self.text[span.start..].starts_with(['[', '{']);
        let mut node = Node::new(if is_flow { Form::Flow } else { Form::Block }, is_list, span);
        loop {
            if let Some((_, end)) =
                self.events.pop_if(|(event, _)| matches!(event, Event::SequenceEnd | Event::MappingEnd))
            {
                if is_flow {
                    self.skip(end.start, &[]);
                    self.done = end.start + 1;
                } else if let Some(first) = node.items.first() {
                    node.span.start = first.start;
                }
                node.span.end = self.done.max(node.span.start);
                node.statement = node.span.clone();
                return Ok(node);
            }
            let next = self.events.last().map_or(self.done, |(_, span)| span.start);
            let before = &self.text[self.done..next.max(self.done)];
            let dash =
                (is_list && !is_flow).then(|| DASH.find(before).map(|found| self.done + found.end() - 1)).flatten();
            let mut first = self.node(depth + 1)?;
            if is_list {
                first.statement.start = dash.unwrap_or(first.statement.start).min(first.statement.end);
                node.push(first);
            } else if first.is_scalar() {
                let key = first.scalar.as_str().unwrap_or(&self.text[first.span.clone()]).to_owned();
                node.insert(key, first.span, self.node(depth + 1)?);
            } else {
                return Err(Error::Beyond("a key in it is not a text".into()));
            }
        }
    }
}

/// The tokens that are still to come, last first.
struct Starlark<'a> {
    text: &'a str,
    tokens: Vec<Span>,
}

impl<'a> Starlark<'a> {
    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.iter().rev().nth(ahead).map_or("", |token| &self.text[token.clone()])
    }

    /// A variable or an operator may be valid code. A missing comma, quote or bracket is not.
    fn unexpected(&self, expected: &str) -> Error {
        let token = self.peek(0);
        if token.is_empty()
            || token.starts_with(['"', '\'', ')', ']', ','])
            || expected.contains(',') && ["=", "("].contains(&self.peek(1))
        {
            return Error::Syntax(
                self.tokens.last().map_or(self.text.len(), |token| token.start),
                format!("expected {expected}"),
            );
        }
        Error::Beyond("it has code other than calls with plain arguments".into())
    }

    fn node(&mut self, depth: usize) -> Parsed<Node> {
        check_depth(depth)?;
        let token = self.peek(0);
        let is_string = token.len() > 1 && token.ends_with(['"', '\'']);
        if !(is_string || token == "[" || token == "(" && depth == 0) {
            return Err(self.unexpected("a string or a list"));
        }
        let span = self.tokens.pop().expect("it was seen");
        if is_string {
            let quoted = token.trim_start_matches('r');
            let quotes =
                if quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''")) { 3 } else { 1 };
            let bare = || quoted[quotes..quoted.len() - quotes].into();
            return Ok(Node::scalar(serde_json::from_str(token).unwrap_or_else(|_| bare()), span));
        }
        let (mut node, close) = (Node::new(Form::Flow, token == "[", span), if token == "[" { "]" } else { ")" });
        while self.peek(0) != close {
            if node.is_list {
                node.push(self.node(depth + 1)?);
            } else if self.peek(1) == "=" {
                let (key, name) = (self.peek(0), self.tokens.pop().expect("it was seen"));
                self.tokens.pop();
                node.insert(key.into(), name, self.node(depth + 1)?);
            } else {
                let (key, value) = (if node.items.is_empty() { "pattern" } else { "decision" }, self.node(depth + 1)?);
                node.insert(key.into(), value.span.start..value.span.start, value);
            }
            match self.peek(0) {
                "," => drop(self.tokens.pop()),
                token if token == close => {}
                _ => return Err(self.unexpected(&format!("`,` or `{close}`"))),
            }
        }
        node.span.end = self.tokens.pop().expect("it was seen").end;
        node.statement = node.span.clone();
        Ok(node)
    }
}
