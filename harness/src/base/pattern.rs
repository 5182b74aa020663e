//! Regular expressions that are part of our own source.

use regex::Regex;

/// Declares statics, each a regular expression that is compiled when it is first used.
macro_rules! pattern {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $source:expr;)*) => {$(
        $(#[$doc])*
        $visibility static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::base::pattern::compile($source));
    )*};
}

pub fn compile(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
