//! `NAME=value` lines.

use super::{Document, Node};

pattern! {
    VARIABLE = r#"(?m)^[ \t]*(?:export +)?([A-Za-z_][A-Za-z0-9_.]*) *= *("(?:[^"\\]|\\(?s:.))*"|'[^']*'|`[^`]*`|[^=\s][^\r\n]*|\r?$)"#;
}

impl Document {
    pub(super) fn dotenv(&mut self, text: &str) {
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
}
