//! TOML.

use serde_json::Value;
use toml_parser::parser::EventKind;

use super::{Document, Error, Form, Node, Parsed, Span, comma_after};

impl Document {
    pub(super) fn toml(&mut self, text: &str) -> Parsed<()> {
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
