//! The values that a request asks for. Only short values are taken, never the client's own text.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::evidence::Request;
use crate::base::pattern::compile;
use crate::base::text;
use crate::spec::client::Client;

/// Where the model APIs keep each value.
const FIELDS: [(&str, &str); 5] = [
    ("model", "/model"),
    ("effort", "/output_config/effort"),
    ("effort", "/reasoning/effort"),
    ("effort", "/reasoning_effort"),
    ("effort", "/generationConfig/thinkingConfig/thinkingLevel"),
];
const MAX_LENGTH: usize = 80;

pub(super) fn values(request: &Request, client: &Client) -> BTreeMap<String, String> {
    // A provider other than ours is one whose address has a path: `{{ standin }}/NAME`.
    static IN_PATH: LazyLock<[(&str, Regex); 2]> = LazyLock::new(|| {
        [("model", "/models/(.+):[a-zA-Z]+"), ("provider", r"^/(.+?)/(?:v1|v1beta|messages|responses|chat)\b")]
            .map(|(name, pattern)| (name, compile(pattern)))
    });
    let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let group = |pattern: &Regex, text: &'_ str| Some(pattern.captures(text)?.get(1)?.as_str().to_owned());
    let in_path = IN_PATH.iter().filter_map(|(name, pattern)| Some((*name, group(pattern, &request.path)?)));
    let in_path = in_path.filter(|(name, value)| *name != "provider" || !value.starts_with("v1"));
    let in_fields =
        FIELDS.iter().filter_map(|(name, pointer)| Some((*name, body.pointer(pointer)?.as_str()?.to_owned())));
    let described =
        client.request.iter().filter_map(|(name, pattern)| Some((name.as_str(), group(pattern, &request.body)?)));
    let short = |value: String| console::truncate_str(&text::one_line(&value), MAX_LENGTH, "…").into_owned();
    in_path.chain(in_fields).chain(described).map(|(name, value)| (name.to_owned(), short(value))).collect()
}
