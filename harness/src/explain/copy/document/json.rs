//! JSON, which may have comments and trailing commas.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;

use super::{Document, Error, Form, Node, Parsed, Span, check_depth, comma_after};

impl Document {
    pub(super) fn json(&mut self, text: &str) -> Parsed<()> {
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
}
