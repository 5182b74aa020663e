//! Other ways to write a key, a value, a rule or a matcher, one of which the client may accept. Pure.

use serde_json::{Value, json};

use super::copy::{Edit, Part, PartId, PartKind, Spot, Standing, marker};
use super::remedy::{Cause, Remedy};
use super::sample::{Tool, split_words};
use super::spelling::{meant_field, meant_keys, nearest, unknown_depth};
use super::subject::{Subject, nested, short_list};
use crate::base::sandbox_paths::{ADDRESS, HOME, PROBE};
use crate::base::template::Vars;
use crate::spec::Mechanism;
use crate::spec::scenario::Kind;

pub fn keys_of(table: &Value) -> String {
    let key = |(key, value): (&String, &Value)| match value.as_str() {
        Some(word) if key == "type" => format!("`{key}` (`{word}`)"),
        _ => format!("`{key}`"),
    };
    short_list(table.as_object().into_iter().flatten().map(key))
}

/// The same value as another type.
fn retyped(value: &Value) -> Vec<(Value, &'static str)> {
    match value {
        Value::String(text) => match serde_json::from_str(&text.to_lowercase()) {
            Ok(bare @ (Value::Number(_) | Value::Bool(_))) => vec![(bare, "without quotes")],
            _ => vec![(json!([text]), "as a list")],
        },
        Value::Number(_) | Value::Bool(_) => vec![(value.to_string().into(), "in quotes")],
        Value::Array(items) if items.iter().all(Value::is_string) => {
            Vec::from_iter(items.first().map(|first| (first.clone(), "as one text, not a list")))
        }
        _ => Vec::new(),
    }
}

/// Other spellings of a rule's pattern.
fn patterns(tool: Option<Tool>, pattern: &str) -> Vec<String> {
    let (bare, stem) = (pattern.trim_start_matches(['.', '/']), pattern.trim_end_matches([':', ' ', '*']));
    let mut others = match tool {
        Some(Tool::Run) => {
            let first = stem.split(['|', '&', ';']).next().unwrap_or(stem).trim_end_matches([':', ' ', '*']);
            vec![format!("{stem} *"), stem.to_owned(), format!("{first} *")]
        }
        Some(Tool::Fetch) => {
            let host =
                pattern.trim_start_matches("domain:").rsplit("://").next().and_then(|rest| rest.split('/').next());
            Vec::from_iter(host.map(|host| format!("domain:{host}")))
        }
        Some(_) if pattern.contains("HOME") => vec![pattern.replace("${HOME}", "~").replace("$HOME", "~")],
        Some(_) if pattern.starts_with('/') => {
            vec![pattern.replacen(HOME, "~", 1), format!("/{pattern}"), format!("./{bare}")]
        }
        Some(_) => vec![
            format!("{pattern}/**").replace("//", "/"),
            pattern.trim_start_matches("./").into(),
            format!("*{}", pattern.trim_start_matches("./")),
        ],
        None => Vec::new(),
    };
    others.retain(|other| other != pattern);
    others
}

impl Subject<'_> {
    /// A server as the client's description writes it, with the part's marker.
    pub fn usual_server(&self, id: PartId) -> Option<Value> {
        let PartKind::Server { target, .. } = &self.part(id).kind else { return None };
        let shape =
            self.shape(Mechanism::Mcp, if target.first()?.contains("://") { Kind::Http } else { Kind::Stdio })?;
        let word = marker(id).to_string();
        let vars = Vars::common()
            .with("command", PROBE)
            .with("args", [word.as_str()])
            .with("url", format!("http://{ADDRESS}/mcp/{word}"));
        let vars = ["env", "cwd", "headers"].into_iter().fold(vars, |vars, unused| vars.with(unused, Value::Null));
        // The shape of a client that keeps its servers in a list is a list of one.
        Some(vars.with("name", self.part(id).name.as_str()).value(shape.get(0).unwrap_or(shape)))
    }

    fn respelt(&self, edit: Edit, spot: &Spot, wrong: &str, right: &str) -> Remedy {
        let (wrong, right) = (self.config.show(wrong), self.config.show(right));
        let why = format!("{} does not understand `{wrong}` there", self.client.name);
        Remedy::new(Cause::Spelling, [edit], why, format!("write `{right}` in place of `{wrong}` at {}", self.at(spot)))
    }

    /// Giving the first `depth` keys of a spot the keys that were meant.
    pub fn rekeyed(&self, spot: &Spot, depth: usize, meant: &[String]) -> Option<Remedy> {
        let (wrong, right) = (spot.above(depth), Spot { file: spot.file, keys: meant.to_vec() });
        let remedy = self.respelt(
            Edit::Rename(wrong.clone(), meant.last()?.clone()),
            &wrong,
            &wrong.keys.join("."),
            &meant.join("."),
        );
        if wrong.above(depth - 1) == right.above(meant.len() - 1) && self.config.value(&right).is_none() {
            return Some(remedy);
        }
        let moved = Edit::Merge(
            self.config.files[spot.file].place.clone()?,
            nested(meant, self.config.value(&wrong)?.clone()).into(),
        );
        Some(Remedy { edits: vec![Edit::Remove(wrong), moved], ..remedy })
    }

    /// Correcting each setting whose key is nearly the name of an installed plugin.
    pub fn plugin_repairs(&self, plugin: &str) -> Vec<Remedy> {
        let repair = |part: &Part| {
            let key = part.spot.keys.last().filter(|_| self.config.files[part.spot.file].standing == Standing::Own)?;
            let is_near =
                nearest(key, [plugin]).is_some() || key != plugin && key.split('@').next() == plugin.split('@').next();
            let why = format!("`{}` at {} names no installed plugin", part.name, self.at(&part.spot));
            is_near.then(|| Remedy {
                why,
                ..self.respelt(Edit::Rename(part.spot.clone(), plugin.into()), &part.spot, key, plugin)
            })
        };
        let is_installed =
            |key: &String| self.config.files.iter().any(|file| file.standing == Standing::Plugin(key.clone()));
        let settings = self.config.parts.iter().filter(|part| matches!(part.kind, PartKind::Setting));
        settings.filter(|part| !part.spot.keys.last().is_some_and(is_installed)).filter_map(repair).collect()
    }

    /// Other ways to write a rule: its tool, its pattern, or both.
    fn rule_repairs(&self, id: PartId) -> Vec<Remedy> {
        let (part, client) = (self.part(id), self.client);
        let PartKind::Rule { tool, pattern, .. } = &part.kind else { return Vec::new() };
        if let Some(words) = pattern.as_ref().and_then(|pattern| split_words(tool, pattern)) {
            let (spot, words) = (part.spot.child("pattern"), json!(words));
            let fix = format!("write its pattern as `{}`", self.config.show(&words.to_string()));
            return vec![Remedy::new(
                Cause::Spelling,
                [Edit::Set(spot, words)],
                "each word needs a place of its own in the list".into(),
                fix,
            )];
        }
        let kind = Tool::named(tool);
        let of_server =
            self.server_tool(tool).and_then(|(server, own)| self.offered_name(server, own.as_deref().unwrap_or("*")));
        let wider = match kind {
            Some(Tool::Create) => Tool::Edit.name(client),
            None if ["glob", "grep"].contains(&tool.to_lowercase().as_str()) => Tool::Read.name(client),
            _ => None,
        };
        let tools = [kind.and_then(|kind| kind.name(client)), wider, of_server.as_deref().filter(|_| kind.is_none())];
        let mut swaps = Vec::from_iter(
            tools.into_iter().flatten().filter(|right| right != tool).map(|right| (tool.clone(), right.to_owned())),
        );
        swaps.extend(
            pattern
                .iter()
                .flat_map(|pattern| patterns(kind, pattern).into_iter().map(|other| (pattern.clone(), other))),
        );
        let value = self.config.value(&part.spot).cloned().unwrap_or_default();
        let swap = |(wrong, right): (String, String)| {
            if let Some(rule) = value.as_str().filter(|rule| rule.contains(&wrong) && !wrong.is_empty()) {
                let mended = if wrong == *tool { rule.replacen(&wrong, &right, 1) } else { format!("{tool}({right})") };
                let remedy =
                    self.respelt(Edit::Set(part.spot.clone(), mended.clone().into()), &part.spot, rule, &mended);
                return Some(Remedy { why: "as written, it does not match what it is meant for".into(), ..remedy });
            }
            let field = value.as_object().and_then(|fields| fields.iter().find(|(_, value)| **value == wrong));
            let edit = match field {
                Some((key, _)) => Edit::Set(part.spot.child(key), right.clone().into()),
                None => Edit::Rename(
                    part.spot.above(1 + part.spot.keys.iter().rposition(|key| *key == wrong)?),
                    right.clone(),
                ),
            };
            Some(self.respelt(edit, &part.spot, &wrong, &right))
        };
        let unclosed = value.as_str().filter(|rule| rule.matches('(').count() > rule.matches(')').count());
        let closed = unclosed.map(|rule| {
            self.respelt(Edit::Set(part.spot.clone(), format!("{rule})").into()), &part.spot, rule, &format!("{rule})"))
        });
        closed.into_iter().chain(swaps.into_iter().filter_map(swap)).collect()
    }

    /// A matcher with the client's own names for the tools that it seems to mean.
    fn matcher_repair(&self, spot: &Spot) -> Option<Remedy> {
        let written = self.config.value(spot)?.as_str()?;
        let right = |word: &str| {
            let name = word.split(['(', ':']).next().unwrap_or(word).trim();
            let of_server = || {
                self.server_tool(name)
                    .filter(|(_, tool)| tool.is_none())
                    .and_then(|(server, _)| self.offered_name(server, ".*"))
            };
            let own_call = self.client.explain.experiments.calls.iter().any(|call| call.tool == name);
            let tool = Tool::named(name).filter(|_| !own_call).and_then(|tool| tool.name(self.client));
            let own =
                [Tool::Run, Tool::Read, Tool::Edit, Tool::Create].into_iter().filter_map(|tool| tool.name(self.client));
            // A hook at the start has the way in which the run began as its matcher.
            let slip = || nearest(name, own.chain(["startup"])).or((name == "start").then_some("startup"));
            tool.or_else(slip).map(str::to_owned).or_else(of_server).unwrap_or(word.trim().to_owned())
        };
        let words = if written.contains('(') {
            vec![written]
        } else {
            written.split(['|', ',', ' ']).filter(|word| !word.is_empty()).collect()
        };
        let mended = Vec::from_iter(indexmap::IndexSet::<String>::from_iter(words.into_iter().map(right))).join("|");
        let remedy = self.respelt(Edit::Set(spot.clone(), mended.clone().into()), spot, written, &mended);
        // What stood in brackets was meant to narrow the matcher, and the hook's own code now has to do that.
        let fix = if written.contains('(') {
            format!("{}, and test the rest inside the hook", remedy.fix)
        } else {
            remedy.fix.clone()
        };
        (mended != written).then(|| Remedy {
            fix,
            why: format!("its matcher `{}` matches nothing", self.config.show(written)),
            ..remedy
        })
    }

    /// Other ways to write the value at a spot, and the key above it. `words` are those of the client's complaint.
    fn value_repairs(&self, spot: &Spot, words: &[&str]) -> Vec<Remedy> {
        let (Some(key), Some(value)) = (spot.keys.last(), self.config.value(spot)) else { return Vec::new() };
        let keys = meant_field(key, words.iter().copied()).into_iter();
        let renamed = keys.map(|right| self.respelt(Edit::Rename(spot.clone(), right.into()), spot, key, right));
        let word = value.as_str().and_then(|wrong| Some((wrong, nearest(wrong, words.iter().copied())?)));
        let reworded =
            word.map(|(wrong, right)| self.respelt(Edit::Set(spot.clone(), right.into()), spot, wrong, right));
        let (name, at) = (self.config.show(key), self.at(spot));
        let retyped = retyped(value).into_iter().map(|(other, how)| {
            let (why, fix) =
                (format!("its `{name}` has the wrong type"), format!("write the value of `{name}` at {at} {how}"));
            Remedy::new(Cause::Spelling, [Edit::Set(spot.clone(), other)], why, fix)
        });
        reworded.into_iter().chain(renamed).chain(retyped).collect()
    }

    /// Other ways to write what is at `spot`, which lies in or around the part. `complaint` may name the right words.
    pub fn repairs(&self, id: PartId, spot: &Spot, complaint: &str) -> Vec<Remedy> {
        let (part, usual) = (self.part(id), self.usual_server(id).unwrap_or_default());
        let shapes =
            self.client.mechanisms.get(&part.mechanism).into_iter().flat_map(|support| support.shapes.values());
        let mut words = Vec::from_iter(complaint.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)));
        words.extend(shapes.filter_map(Value::as_object).flat_map(|shape| shape.keys().map(String::as_str)));
        let is_in_settings = self.file_of(id).mechanism == Mechanism::Settings && !spot.keys.is_empty();
        let depth = unknown_depth(self.client, &spot.keys).filter(|_| is_in_settings);
        let mut repairs = Vec::from_iter(
            depth.and_then(|depth| self.rekeyed(spot, depth, &meant_keys(self.client, &spot.keys, depth)?)),
        );
        match &part.kind {
            PartKind::Rule { .. } if *spot == part.spot => repairs.extend(self.rule_repairs(id)),
            PartKind::Hook { matcher: Some(matcher), .. } if complaint.is_empty() => {
                repairs.extend(self.matcher_repair(matcher))
            }
            PartKind::Server { .. } if *spot == part.spot => {
                let at = self.client.mechanisms.get(&Mechanism::Mcp).map(|support| &support.at[..]).unwrap_or_default();
                if let ([right, _], Some(place)) = (at, &self.file_of(id).place)
                    && !spot.keys.contains(right)
                {
                    let moved = nested(
                        &[right.clone(), part.name.clone()],
                        self.config.value(spot).cloned().unwrap_or_default(),
                    );
                    let (why, fix) = (
                        format!("it is not under `{right}`"),
                        format!("put it under `{right}` in {}", self.path(spot.file)),
                    );
                    repairs.push(Remedy::new(
                        Cause::Spelling,
                        [Edit::Remove(spot.clone()), Edit::Merge(place.clone(), moved.into())],
                        why,
                        fix,
                    ));
                }
            }
            _ => {}
        }
        if !complaint.is_empty() {
            repairs.extend(self.value_repairs(spot, &words));
        }
        let fields = self.config.value(spot).and_then(Value::as_object).cloned().unwrap_or_default();
        if *spot != part.spot || !matches!(part.kind, PartKind::Server { .. }) && !part.mechanism.traits().has_body {
            return repairs;
        }
        let header = json!({"description": marker(id).to_string(), "name": part.name});
        if fields.is_empty() && spot.keys.is_empty() {
            let edits = ["name", "description"].map(|key| Edit::Set(spot.child(key), header[key].clone()));
            let fix = format!(
                "begin {}, on its first line, with front matter that has a `name` and a `description`",
                self.at(spot)
            );
            repairs.push(Remedy::new(Cause::Spelling, edits, "it does not begin with front matter".into(), fix));
        }
        let wanted = if part.mechanism.traits().has_body { &header } else { &usual };
        for (key, value) in wanted
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !["command", "args", "url"].contains(&key.as_str()))
        {
            let what = if key == "description" { format!("a `{key}`") } else { format!("`{key}` the value {value}") };
            let why = if fields.contains_key(key) {
                format!("{} does not accept its `{key}`", self.client.name)
            } else {
                format!("it has no `{key}`")
            };
            let fix = if key == "description" {
                format!("give {} {what}", self.at(spot))
            } else {
                format!("at {}, give {what}", self.at(spot))
            };
            repairs.extend(
                (fields.get(key) != Some(value) && (key == "type" || !fields.contains_key(key)))
                    .then(|| Remedy::new(Cause::Spelling, [Edit::Set(spot.child(key), value.clone())], why, fix)),
            );
        }
        // The fields that every definition has are the least likely to be wrong.
        let (usual_keys, rare): (Vec<_>, Vec<_>) = fields.keys().partition(|key| wanted.get(key).is_some());
        repairs.extend(rare.iter().chain(&usual_keys).flat_map(|key| self.value_repairs(&spot.child(key), &words)));
        for field in rare.iter().map(|key| spot.child(key)) {
            let (key, at) = (self.config.show(&field.keys[field.keys.len() - 1]), self.at(&field));
            let why = format!("{} does not accept its `{key}`", self.client.name);
            repairs.push(Remedy::new(
                Cause::Spelling,
                [Edit::Remove(field)],
                why,
                format!("correct or remove `{key}` at {at}"),
            ));
        }
        let (why, fix) = (
            format!("it is not written as {} expects", self.client.name),
            format!("write it with the keys {}", keys_of(&usual)),
        );
        repairs.extend(
            usual.is_object().then(|| Remedy::new(Cause::Spelling, [Edit::Set(spot.clone(), usual)], why, fix)),
        );
        repairs
    }
}
