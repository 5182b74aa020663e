//! What a user would call each candidate, such as "the repo's server" or "your deny rule".

use super::paths;
use super::sources::load_order;
use crate::base::sandbox_paths::ACCOUNT_FILES;
use crate::base::text::{capitalised, joined, listed};
use crate::spec::answer::{Answer, Verdict};
use crate::spec::scenario::{Kind, Mode, Scenario, Scope, Source};

/// What a user would call a scope, as a heading.
pub fn scope_label(scope: Scope) -> String {
    capitalised(scope.in_words())
}

/// The words before a noun ("your" server), and the words in place of both ("yours").
fn owner_words(scope: Scope) -> (&'static str, &'static str) {
    match scope {
        Scope::Managed => ("the administrator's", "the administrator's"),
        Scope::ManagedDropIn => ("the drop-in file's", "the drop-in file's"),
        Scope::System => ("the system-wide", "the system-wide one"),
        Scope::SystemDefaults => ("the system-default", "the system default"),
        Scope::Flag => ("the flag's", "the flag's"),
        Scope::Env => ("the environment's", "the environment's"),
        Scope::Local => ("your repo-local", "your repo-local one"),
        Scope::Project => ("the repo's", "the repo's"),
        Scope::Workspace => ("the workspace file's", "the workspace file's"),
        Scope::User => ("your", "yours"),
        Scope::Profile => ("the profile's", "the profile's"),
        Scope::Plugin => ("the plugin's", "the plugin's"),
        Scope::PluginFlag => ("the plugin's", "the plugin's"),
        Scope::Connector => ("the hosted connector's", "the hosted connector's"),
        Scope::Code => ("the code-registered", "the code-registered one"),
    }
}

/// What a user would call this candidate on the client with this id. It starts in lower case and is singular.
pub fn label(scenario: &Scenario, client: &str, name: &str) -> String {
    Labels::new(scenario, client).full(name)
}

/// The labels of one scenario's candidates on one client.
pub(super) struct Labels<'a> {
    pub scenario: Option<&'a Scenario>,
    client: &'a str,
}

impl<'a> Labels<'a> {
    pub fn new(scenario: &'a Scenario, client: &'a str) -> Self {
        Self { scenario: Some(scenario), client }
    }

    /// With no scenario, a candidate's id is all that is known of it.
    pub fn ids() -> Self {
        Self { scenario: None, client: "" }
    }

    /// Whether the client could only learn of this candidate by opening a file.
    pub fn is_only_files(&self, name: &str) -> bool {
        let source = self.scenario.and_then(|scenario| scenario.candidates.get(name)?.for_client(self.client));
        source.is_some_and(|source| {
            let is_served = source.files.keys().any(|path| path.as_str().starts_with(ACCOUNT_FILES));
            let has_file = match source.scope {
                Some(scope) => {
                    [Scope::Managed, Scope::System, Scope::Local, Scope::Project, Scope::User].contains(&scope)
                }
                None => !source.files.is_empty(),
            };
            has_file && !is_served && source.env.is_empty() && source.args.is_empty() && source.before.is_empty()
        })
    }

    /// Such as "the repo's server".
    pub fn full(&self, name: &str) -> String {
        self.both(name).0
    }

    /// Such as "the repo's", for a sentence that has already said what kind of thing it is.
    pub fn brief(&self, name: &str) -> String {
        self.both(name).1
    }

    /// "yours and the repo's".
    pub fn list<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> String {
        listed(names.into_iter().map(|name| self.brief(name.as_ref())))
    }

    /// "yours or the repo's", for use after a negative.
    pub fn either<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> String {
        joined(names.into_iter().map(|name| self.brief(name.as_ref())), "or")
    }

    /// "yours, then the repo's".
    pub fn in_order<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> String {
        Vec::from_iter(names.into_iter().map(|name| self.brief(name.as_ref()))).join(", then ")
    }

    /// The candidates with one of these verdicts: in load order if they have one, and else as the scenario lists them.
    pub fn with<'n>(&self, answer: &'n Answer, verdicts: &[Verdict]) -> Vec<&'n str> {
        let order = load_order(answer);
        let mut names = Vec::from_iter(verdicts.iter().flat_map(|verdict| answer.with(*verdict)));
        names.sort_by_key(|name| (order.get_index_of(name), self.scenario.map(|s| s.candidates.get_index_of(*name))));
        names
    }

    /// What happens to a candidate that is in effect: it is "read", "used", "listed" and so on.
    pub fn participle(&self) -> &'static str {
        match self.scenario {
            Some(scenario) if scenario.mode == Mode::List => "listed",
            Some(scenario) if scenario.invoke => "used",
            Some(scenario) => scenario.mechanism.traits().participle,
            None => "used",
        }
    }

    /// The full label and the brief one. No two candidates get the same label.
    fn both(&self, name: &str) -> (String, String) {
        let twice = |label: String| (label.clone(), label);
        let Some(scenario) = self.scenario else { return twice(format!("`{name}`")) };
        if let Some(written) = scenario.labels.get(name) {
            return twice(written.clone());
        }
        let source = |name: &str| scenario.candidates.get(name)?.for_client(self.client);
        let has_local =
            scenario.candidates.keys().any(|name| source(name).is_some_and(|s| s.scope == Some(Scope::Local)));
        let made = |name: &str| describe(scenario, source(name)?, has_local);
        let Some(own) = made(name) else { return twice(format!("`{name}`")) };
        let mut others =
            scenario.candidates.keys().filter(|other| *other != name && !scenario.labels.contains_key(*other));
        if others.any(|other| made(other).is_some_and(|other| other.0 == own.0)) {
            return twice(format!("{} (`{name}`)", own.0));
        }
        own
    }
}

/// The full and the brief label that follow from where a source is written.
fn describe(scenario: &Scenario, source: &Source, has_local: bool) -> Option<(String, String)> {
    let twice = |label: String| Some((label.clone(), label));
    let Some(scope) = source.scope else { return twice(first_place(source)?) };
    let mechanism = source.mechanism.unwrap_or(scenario.mechanism);
    let noun = match source.kind {
        Some(Kind::Off) => "off switch".into(),
        kind if mechanism.is_judged_by_steps() => format!("{} rule", kind.unwrap_or(mechanism.traits().kinds[0])),
        _ => mechanism.traits().noun.to_owned(),
    };
    let (owner, alone) = match scope {
        // Beside the user's config for one repo, "yours" could mean either.
        Scope::User if has_local => ("your global", "your global one"),
        _ => owner_words(scope),
    };
    match (&source.file, source.dir.as_ref().filter(|dir| dir.as_str() != "repo")) {
        (Some(file), _) => twice(paths::without_root_word(file.as_str())),
        (_, Some(dir)) => twice(format!("the {noun} in {}", paths::without_root_word(dir.as_str()))),
        _ if noun == scenario.mechanism.traits().noun => Some((format!("{owner} {noun}"), alone.into())),
        _ => twice(format!("{owner} {noun}")),
    }
}

/// The file, variable, flag or command in which a raw source is given.
fn first_place(source: &Source) -> Option<String> {
    let file = source.files.keys().chain(source.links.keys()).next();
    let flag = source.args.first().and_then(|arg| arg.split('=').next());
    (file.map(|path| paths::without_root_word(path.as_str())))
        .or_else(|| Some(format!("`${}`", source.env.first()?.0)))
        .or_else(|| Some(format!("`{}`", flag?)))
        .or_else(|| Some(format!("`{}`", source.before.first()?.iter().take(2).cloned().collect::<Vec<_>>().join(" "))))
}
