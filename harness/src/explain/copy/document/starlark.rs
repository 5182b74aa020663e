//! The calls with plain arguments that a file of rules on commands holds.

use super::{Document, Error, Form, Node, Parsed, Span, check_depth};
use crate::explain::copy::secret::looks_secret;

pattern! {
    STARLARK_TOKEN = r#"#[^\r\n]*|r?(?:"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\(?s:.))*')|[A-Za-z0-9_]+|\S"#;
}

impl Document {
    pub(super) fn starlark(&mut self, text: &str) -> Parsed<()> {
        let tokens = STARLARK_TOKEN.find_iter(text).map(|token| token.range());
        let (comments, mut tokens): (Vec<Span>, Vec<Span>) =
            tokens.partition(|token| text[token.clone()].starts_with('#'));
        tokens.reverse();
        (self.comments, self.root.is_list) = (comments, true);
        let mut starlark = Starlark { text, tokens };
        while let Some(name) = starlark.tokens.pop() {
            if starlark.peek(0) != "(" || looks_secret(&text[name.clone()]) {
                return Err(starlark.unexpected("`(`"));
            }
            let call = starlark.node(0)?;
            self.root.push(Node { statement: name.start..call.span.end, ..call });
        }
        Ok(())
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
