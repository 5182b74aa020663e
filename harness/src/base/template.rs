//! `{{ name }}` placeholders. One that has no value here is left exactly as written.

use std::sync::LazyLock;

use serde_json::Value;

use crate::base::sandbox_paths;

pattern! {
    PLACEHOLDER = r"\{\{ *[a-z0-9_]+ *\}\}";
}

fn name(placeholder: &str) -> &str {
    placeholder[2..placeholder.len() - 2].trim_ascii()
}

/// The names of the placeholders in `text`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.find_iter(text).map(|found| name(found.as_str()))
}

#[derive(Debug, Clone, Default)]
pub struct Vars {
    own: Vec<(&'static str, Value)>,
    /// Looked in for a name that is not among its own.
    under: Option<&'static Vars>,
}

impl Vars {
    /// The placeholders that mean the same everywhere.
    pub fn common() -> Self {
        static COMMON: LazyLock<Vars> = LazyLock::new(|| {
            Vars::default()
                .with("probe", sandbox_paths::PROBE)
                .with("home", sandbox_paths::HOME)
                .with("repo", sandbox_paths::REPO)
                .with("standin", format!("http://{}", sandbox_paths::ADDRESS))
        });
        COMMON.extended()
    }

    /// These, to add more to. Nothing is copied: a look at the whole table makes thousands of layouts.
    pub fn extended(&'static self) -> Self {
        Self { own: Vec::new(), under: Some(self) }
    }

    /// A null value makes whatever consists of that placeholder disappear.
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.own.push((name, value.into()));
        self
    }

    fn get(&self, name: &str) -> Option<&Value> {
        let own = self.own.iter().rfind(|(known, _)| *known == name);
        own.map(|(_, value)| value).or_else(|| self.under?.get(name))
    }

    pub fn text(&self, template: &str) -> String {
        if !template.contains('{') {
            return template.to_owned();
        }
        let (mut text, mut copied) = (String::with_capacity(2 * template.len()), 0);
        for found in PLACEHOLDER.find_iter(template) {
            let Some(value) = self.get(name(found.as_str())) else { continue };
            text += &template[copied..found.start()];
            copied = found.end();
            match value {
                Value::Null => {}
                Value::String(value) => text += value,
                other => text += &other.to_string(),
            }
        }
        text + &template[copied..]
    }

    /// The value of a string that is one placeholder and nothing else.
    fn whole(&self, template: &str) -> Option<&Value> {
        self.get(template.strip_prefix("{{")?.strip_suffix("}}")?.trim_matches(' '))
    }

    /// Fills a document. A lone placeholder keeps its value's type, and a list joins the list around it.
    pub fn value(&self, template: &Value) -> Value {
        match template {
            Value::String(text) => self.whole(text).cloned().unwrap_or_else(|| self.text(text).into()),
            Value::Array(items) => {
                let filled: Vec<Value> = items
                    .iter()
                    .flat_map(|item| match self.value(item) {
                        Value::Null => vec![],
                        Value::Array(list) if item.is_string() => list,
                        other => vec![other],
                    })
                    .collect();
                if filled.is_empty() && !items.is_empty() { Value::Null } else { filled.into() }
            }
            Value::Object(fields) => fields
                .iter()
                .map(|(key, item)| (self.text(key), self.value(item)))
                .filter(|(_, item)| !item.is_null())
                .collect(),
            other => other.clone(),
        }
    }

    /// Fills a command line, where a lone placeholder can stand for any number of words.
    pub fn words(&self, templates: &[String]) -> Vec<String> {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut words = Vec::new();
        for template in templates {
            match self.whole(template) {
                None => words.push(self.text(template)),
                Some(Value::Null) => {}
                Some(Value::Array(list)) => words.extend(list.iter().map(word)),
                Some(other) => words.push(word(other)),
            }
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn what_is_not_ours_is_untouched() {
        let text = "{{args}} ${VAR} {{ other }} {% x %} {{{ home }}}";
        assert_eq!(Vars::common().text(text), "{{args}} ${VAR} {{ other }} {% x %} {/home/user}");
    }

    #[test]
    fn lone_placeholders_keep_their_type() {
        let vars = Vars::common().with("list", json!(["a", "b"])).with("none", Value::Null);
        let template = json!({"x": ["c", "{{ list }}"], "y": "{{ none }}", "z": ["{{ none }}"], "e": []});
        assert_eq!(vars.value(&template), json!({"x": ["c", "a", "b"], "e": []}));
    }
}
