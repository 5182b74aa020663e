//! YAML, as a file and as the front matter of a text.

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use super::{Document, Error, Form, Node, Parsed, Span, check_depth};

const UNPARSED_FRONT_MATTER: &str = "front matter that does not parse";

pattern! {
    FRONT_MATTER = r"\A(\s*)---[ \t]*\r?\n((?:[^\n]*\n)*?)---[ \t]*(?:\r?\n|\z)";
    YAML_ENTRY = r"(?m)^([A-Za-z_][A-Za-z0-9_-]*):[ \t]*";
    HASH_COMMENT = r"#[^\r\n]*";
    DASH = r"\A(?:[^#-]|#[^\n]*\n)*-";
}

impl Document {
    pub(super) fn yaml(&mut self, text: &str, within: Span) -> Parsed<Node> {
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
    pub(super) fn front_matter(&mut self, text: &str) {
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
