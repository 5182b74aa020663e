//! Finds secrets by their spelling and by the words in front of them, and gives each a stand-in. A password made of
//! ordinary words, with nothing in front that says so, cannot be told.

use std::sync::{Arc, Mutex};

use indexmap::IndexSet;
use regex::Captures;

use crate::base::marker::Marker;

pub const MASK: &str = "…";

pattern! {
    /// How well-known services start their tokens, and the shape of a UUID.
    KNOWN = concat!(
        r"(^|[^A-Za-z0-9])(xox[a-z]-|xapp-|gh[oprsu]_|github_pat_|gl(pat|dt|rt|ptt)-|sk-(ant|proj|or|live|test)-|",
        r"[prs]k_(live|test)_|whsec_|shp(at|ss)_|dckr_pat_|lin_api_|dop_v1_|A[KS]IA[A-Z0-9]|AIza|ya29\.|eyJ|SG\.|hvs\.)[A-Za-z0-9_-]{6}",
        r"|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}",
    );
    UUID = r"^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$";
    /// A word of a name in camel case, or a number.
    PIECE = "[A-Z]?[a-z]+|[A-Z]+|[0-9]+";
    UNPRONOUNCEABLE = "(?i)^.{0,2}$|^[^aeiouy]+$|[^aeiouy]{6}|.{24}";
    STAND_IN = r"wws([0-9]{6})|00000000-0000-4000-8000-000000([0-9]{6})";
    CHUNK = r"[A-Za-z0-9_.+/~-]{5,}=*";
    ENDING = r"(\.[a-z]{1,5})+$";
    SECRET_NAME = concat!(
        r"pass(word|wd|phrase)|secret|credential(s?$|s?_json)|(token|(api|access|private|license)_?key)s?(_(value|id|prod|dev|test|[0-9]+))?$|",
        r"(^|_)(keys?|pass|pwd?|pat|auth|authorization|bearer|cookies?|dsn|pin|sig|signature|salt|jwt|session_id|webhook(_url)?|connection_string)(_[0-9]+)?$",
    );
    /// A switch, a small number, a wildcard or a variable.
    HARMLESS = r"^((?i:true|false|yes|no|on|off)|[01]|\**|\$[A-Z_]+|\$\{[A-Za-z0-9_:]+\}|\{env:[A-Za-z0-9_]+\})$";
    SHELL_WORD = r#"(?:[^\s"']|"(?:[^"\\]|\\(?s:.))*"|'[^']*'|["'])+"#;
    QUOTED = r#""((?:[^"\\]|\\(?s:.))*)"|'([^']*)'"#;
    RULE = r"(?s)^([A-Za-z_][A-Za-z0-9_*-]*\()(.*?)((?::\*)?\))$";
    /// Programs whose short flags take a password.
    LOGS_IN = r"(?-u)\b(mysql\w*|mariadb|sshpass|mongo\w*|login|redis-cli|sqlcmd|7z|(un)?zip|ldap\w+|mosquitto_\w+)\b";
    /// Long flags with one dash that start as `-pPASSWORD` does.
    NO_PASSWORD = r"^-p([a-z]{1,2}|rint[0f]?|ath|rune|erm|arallel|ix_fmt|reset|ro(ject|file|gress)|ort|thread|edantic|lain|retty)(=|$)";
    /// In each, the last group that matches is a secret.
    USER_INFO = r#"://([^\s/@"']+|[^\s/@:"']*:[^\s"'0-9][^\s"']*)@|(?:^|[\s=])([A-Za-z0-9_.-]+:[^\s:/"']+)@(?:tcp\(|[a-z][a-z0-9-]*[.:/][a-z0-9]|localhost)"#;
    QUERY = r#"[?&#][A-Za-z0-9_.%\[\]-]+=([^&#\s"']+)|://[^\s?]*\?([^=&\s"']+)(?:$|[\s"'])"#;
    HEADER = r#"(?i-u:\b(?:bearer|basic) +)([^\s"']+)"#;
    ASSIGNMENT = r#"([A-Za-z_][A-Za-z0-9_.-]*)(\\?["']? ?= ?|\\?["']: ?|: )(\\"[^"]*\\"|"[^"]*"|'[^']*'|[^\s"']+)"#;
}

/// Whether `text` holds something that looks like a token, a key or a random password.
pub fn looks_secret(text: &str) -> bool {
    let runs = || text.split(|c: char| !c.is_ascii_alphanumeric());
    let pieces = |run| PIECE.find_iter(run).map(|piece| piece.as_str());
    let is_random = |run| {
        let (count, numbers) =
            (pieces(run).count(), pieces(run).filter(|piece| piece.as_bytes()[0].is_ascii_digit()).count());
        let (length, digits) = (str::len(run), str::bytes(run).filter(u8::is_ascii_digit).count());
        let capitals = str::bytes(run).filter(u8::is_ascii_uppercase).count();
        let odd =
            pieces(run).filter(|piece| UNPRONOUNCEABLE.is_match(piece) || !piece.contains(char::is_lowercase)).count();
        // The words of a name are longer on average than the pieces into which random letters fall.
        length > 48
            || numbers > 2
            || length >= 10 && (numbers > 1 || 2 * length <= 5 * count)
            || length >= 16 && (digits > 2 || 3 * length <= 10 * count || 5 * capitals >= 2 * length)
            || length >= 20 && odd > 2
    };
    // Short runs such as `db` and `v2` are abbreviations, however they are spelt.
    let noise = runs().filter(|run| run.len() > 3).flat_map(pieces).filter(|piece| UNPRONOUNCEABLE.is_match(piece));
    let (noise, all) = (noise.map(str::len).sum::<usize>(), runs().map(str::len).sum::<usize>());
    KNOWN.is_match(text) || runs().any(is_random) || noise >= 10 && 3 * noise >= all
}

pub fn snake_case(name: &str) -> String {
    PIECE.find_iter(name).map(|piece| piece.as_str().to_lowercase()).collect::<Vec<_>>().join("_")
}

/// Whether the name of a key, variable or flag says that its value is secret.
pub fn sounds_secret(name: &str) -> bool {
    SECRET_NAME.is_match(&snake_case(name))
}

/// Whether the value of a variable or header is a plain switch or number.
pub fn is_plain_value(name: &str, value: &str) -> bool {
    let is_count = !sounds_secret(name) || name.to_lowercase().ends_with("tokens");
    HARMLESS.is_match(value) && !value.contains(['$', '{'])
        || is_count && value.len() < 9 && value.parse::<f64>().is_ok()
}

/// `text` with `…` for each marker and stand-in.
pub fn masked(text: &str) -> String {
    Marker::replace(&STAND_IN.replace_all(text, MASK), |_| MASK.into())
}

pub fn has_stand_in(text: &str) -> bool {
    STAND_IN.is_match(text)
}

/// The secrets met so far, which never leave this process. A stand-in holds a position in this list.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<IndexSet<String>>>);

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(MASK)
    }
}

impl Secrets {
    fn known(&self) -> std::sync::MutexGuard<'_, IndexSet<String>> {
        self.0.lock().expect("nothing panics while it holds the lock")
    }

    /// Equal secrets get equal stand-ins.
    pub fn stand_in(&self, real: &str) -> String {
        if STAND_IN.find(real).is_some_and(|found| found.len() == real.len()) {
            return real.to_owned();
        }
        let number = self.known().insert_full(real.to_owned()).0;
        if UUID.is_match(real) { format!("00000000-0000-4000-8000-{number:012}") } else { format!("wws{number:06}") }
    }

    /// The stand-in of a value that has been replaced somewhere.
    pub fn known_stand_in(&self, real: &str) -> Option<String> {
        let is_known = self.known().contains(real);
        is_known.then(|| self.stand_in(real))
    }

    /// `text` with its secrets back, for opening a file whose name looks like a token.
    pub fn restored(&self, text: &str) -> String {
        let real = |found: &Captures| {
            let number = found.extract::<1>().1[0].parse().expect("the pattern matched digits");
            self.known().get_index(number).map_or(found[0].to_owned(), String::clone)
        };
        STAND_IN.replace_all(text, real).into_owned()
    }

    /// One name of a path, unless it looks like a token.
    pub fn name(&self, name: &str) -> String {
        let (stem, ending) = name.split_at(ENDING.find(name).map_or(name.len(), |found| found.start()));
        let piece = |piece: &str| {
            let is_ours = piece.len() == 9 && has_stand_in(piece);
            if !is_ours && looks_secret(piece) { self.stand_in(piece) } else { piece.to_owned() }
        };
        // Only the server's part of `mcp__server__tool` is replaced, so that a rule stays a rule.
        match stem.strip_prefix("mcp__") {
            Some(rest) => format!("mcp__{}{ending}", rest.split("__").map(piece).collect::<Vec<_>>().join("__")),
            None => piece(stem) + ending,
        }
    }

    /// `text` without what looks like a token.
    pub fn tokens(&self, text: &str) -> String {
        let chunk = |found: &Captures| {
            let chunk = &found[0];
            let by_name = chunk.split('/').map(|name| self.name(name)).collect::<Vec<_>>().join("/");
            // A key in base 64 has slashes too, and some of its pieces may look harmless.
            let is_path = !chunk.contains('/') || chunk.contains(['.', '~', '-', '_']) || chunk.starts_with('/');
            let has_capitals = chunk.bytes().filter(u8::is_ascii_uppercase).count() > 5;
            if !is_path && has_capitals && looks_secret(chunk) { self.stand_in(chunk) } else { by_name }
        };
        CHUNK.replace_all(text, chunk).into_owned()
    }

    /// A secret value. Its quotes stay, and so does a wildcard or a shell's sign at its end.
    fn value(&self, real: &str) -> String {
        let rest = real.trim_start_matches(['\\', '"', '\'']);
        let bare = rest.strip_suffix(":*").unwrap_or(rest).trim_end_matches(['\\', '"', '\'', '*', ';', ')']);
        if HARMLESS.is_match(bare) {
            return real.to_owned();
        }
        format!("{}{}{}", &real[..real.len() - rest.len()], self.stand_in(bare), &rest[bare.len()..])
    }

    /// The secrets that show inside one word: in an address, after `Bearer`, and after a name.
    fn inside(&self, word: &str) -> String {
        let mut text = word.to_owned();
        for pattern in [&USER_INFO, &QUERY, &HEADER] {
            let last_group = |found: &Captures| {
                let (whole, secret) = (found.get_match(), found.iter().flatten().last().expect("it matched"));
                let kept = if secret.as_str() == "git" { "git".into() } else { self.value(secret.as_str()) };
                let (start, end) = (secret.start() - whole.start(), secret.end() - whole.start());
                format!("{}{kept}{}", &found[0][..start], &found[0][end..])
            };
            text = pattern.replace_all(&text, last_group).into_owned();
        }
        let (mut made, mut done, mut from) = (String::new(), 0, 0);
        while let Some(found) = ASSIGNMENT.captures_at(&text, from) {
            let (name, value) = (&found[1], found.get(3).expect("it matched"));
            let is_variable = &found[2] == "=" && name.len() > 1 && !name.contains(char::is_lowercase);
            let is_scheme = ["bearer", "basic"].contains(&value.as_str().to_lowercase().as_str());
            from = value.start();
            if (is_variable || sounds_secret(name)) && !is_scheme && !is_plain_value(name, value.as_str()) {
                made += &(text[done..from].to_owned() + &self.value(value.as_str()));
                (done, from) = (value.end(), value.end());
            }
        }
        made + &text[done..]
    }

    /// One word of a command, in which something may be quoted.
    fn word(&self, word: &str, depth: usize) -> String {
        let quoted = |found: &Captures| {
            let (quote, inside) = (&found[0][..1], found.extract::<1>().1[0]);
            let is_prose = inside.split_whitespace().count() > 5 || depth > 3;
            format!("{quote}{}{quote}", if is_prose { self.stand_in(inside) } else { self.line(inside, depth + 1) })
        };
        self.tokens(&QUOTED.replace_all(&self.inside(word), quoted))
    }

    /// The words of a command. Of a program that is known to take secrets, more short flags are distrusted.
    pub fn words(&self, words: &[&str], takes_secrets: bool) -> Vec<String> {
        self.words_at(words, takes_secrets, 0)
    }

    fn words_at(&self, words: &[&str], takes_secrets: bool, depth: usize) -> Vec<String> {
        let logs_in = words.iter().any(|word| LOGS_IN.is_match(word));
        let is_piped = words.iter().any(|word| word.ends_with("-stdin") || ["--with-token", "-S"].contains(word));
        let redact = |(index, word): (usize, &&str)| {
            let back = |steps| index.checked_sub(steps).map_or("", |index| words[index]);
            let name = back(1).trim_matches(['"', '\'', ':']);
            let follows_secret = match back(1) {
                "-p" | "-P" | "-k" | "-a" | "-w" => logs_in || takes_secrets && !word.contains(['@', '/', ':']),
                "-t" => takes_secrets && !words.contains(&"run"),
                "-u" | "-U" | "--user" => word.contains(':'),
                "echo" | "printf" => is_piped,
                "Bearer" | "bearer" | "Basic" => true,
                flag if flag.starts_with('-') => {
                    !flag.contains('=') && !flag.starts_with("--no-") && sounds_secret(flag)
                }
                _ if back(2).eq_ignore_ascii_case("authorization:") => true,
                _ => (back(1).ends_with(':') || back(2) == "set") && sounds_secret(name),
            };
            let header = word.split_once(':').filter(|_| ["-H", "--header", "--headers"].contains(&back(1)));
            match header {
                Some((name, value)) => {
                    let bare = value.trim_start();
                    format!("{}:{}{}", self.tokens(name), &value[..value.len() - bare.len()], self.value(bare))
                }
                None if follows_secret && !word.starts_with(['-', '|', '&', '<', '>']) => self.value(word),
                None if word.len() > 2 && word.starts_with("-p") && (logs_in || !NO_PASSWORD.is_match(word)) => {
                    format!("-p{}", self.value(&word[2..]))
                }
                None if SHELL_WORD.find_iter(word).nth(1).is_some() => self.line(word, depth + 1),
                None => self.word(word, depth),
            }
        };
        words.iter().enumerate().map(redact).collect()
    }

    fn line(&self, text: &str, depth: usize) -> String {
        // `name = value` and `"name": "value"` run over several words.
        let text = if text.contains(char::is_whitespace) { self.inside(text) } else { text.to_owned() };
        let words: Vec<&str> = SHELL_WORD.find_iter(&text).map(|word| word.as_str()).collect();
        let mut made = self.words_at(&words, false, depth).into_iter();
        SHELL_WORD.replace_all(&text, |_: &Captures| made.next().expect("one for each word")).into_owned()
    }

    /// Any value: a word, a path, an address, a command or a rule such as `Bash(mysql -phunter2:*)`.
    pub fn text(&self, text: &str) -> String {
        match RULE.captures(text).map(|found| found.extract().1) {
            Some([open, inside, close]) => format!("{}{}{close}", self.tokens(open), self.line(inside, 0)),
            None => self.line(text, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn tokens_are_told_from_names() {
        let tokens = "xoxb-made-up-made-up 5e3c0066-9b1d-4c7a-8f2e-a1b2c3d4e5f6 AKIAMADEUPMADEUPMADE glpat-madeupmadeup \
            eyJhbGciOiJub25lIn0.e30. 123456789012 deadbeefdeadbeefdeadbeefdeadbeef 7f3a-91bc-4d2e-a805 mcp__k3j9x0q2__run";
        tokens.split_whitespace().for_each(|token| assert!(looks_secret(token), "{token}"));
        let names = "enableAllProjectMcpServers hasClaudeMdExternalIncludesApproved CLAUDE_CODE_DISABLE_CLAUDE_MDS k8s \
            mcp__context7__resolve-library-id claude-3-5-sonnet-20241022 sequentialthinking modelcontextprotocol \
            oauth2ClientId allowedHttpHookUrls forceLoginOrgUUID awslabs.s3-tables-mcp-server HTTPS_PROXY_URL 127.0.0.1";
        names.split_whitespace().for_each(|name| assert!(!looks_secret(name), "{name}"));
    }

    #[test]
    fn nearly_every_random_token_is_recognised() {
        const ALL: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-";
        for (letters, length) in [(0..16, 32), (0..62, 20), (0..64, 32), (10..62, 24), (10..36, 32), (36..62, 16)] {
            let letters = &ALL[letters];
            let token = |seed: u32| -> String {
                let bytes = Sha256::digest(seed.to_be_bytes());
                bytes[..length].iter().map(|&byte| char::from(letters[usize::from(byte) % letters.len()])).collect()
            };
            let missed: Vec<String> = (0..1000).map(token).filter(|token| !looks_secret(token)).collect();
            assert!(missed.len() <= 10, "{missed:?}");
        }
    }
}
