//! What one file says of another's parts: policies on servers, approvals, and texts that refer to texts.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::document::Node;
use super::read::Reader;
use super::{FileId, Part, PartId, PartKind, Spot, secret};
use crate::base::template::Vars;

/// With how many texts a line is compared.
const MAX_HOLDERS: usize = 100;

impl Reader<'_> {
    /// Makes each policy name the copies of the servers that it names. One that cannot is withheld.
    pub fn match_policies(&mut self) {
        for (Spot { file, keys }, wanted) in std::mem::take(&mut self.policies) {
            let source = &mut self.sources[file];
            let (Some(node), Some((key, entry))) = (source.root.find(&keys), keys.split_last()) else { continue };
            let list = &entry[..entry.len().saturating_sub(1)];
            let is_in_list = source.root.find(list).is_some_and(|node| node.is_list);
            // Outside a list, a policy is under the name of its server.
            let servers = self.servers.iter().filter(|(id, ..)| is_in_list || keys.contains(&self.parts[*id].name));
            let values: Vec<Value> =
                servers.filter_map(|(_, real, copy)| wanted.matching(node.is_list, real, copy)).collect();
            if node.is_table() || values.len() > 1 && !is_in_list {
                source.withheld.push(keys[..1].to_vec());
                for part in self
                    .parts
                    .iter_mut()
                    .filter(|part| part.spot.file == file && part.spot.keys.starts_with(&keys[..1]))
                {
                    part.withheld = Some("it names commands or addresses in a way that the copy cannot follow".into());
                }
            } else if let Some((first, more)) = values.split_first() {
                let text = source.syntax.set(&source.text, &keys, first);
                let more: Vec<Value> = more.iter().map(|value| json!({key: value})).collect();
                source.rewrite(if more.is_empty() { text } else { source.syntax.merge(&text, list, &more.into()) });
            }
        }
    }

    /// Where a file holds the hash of a real server or hook, the copy holds that of the copied one.
    pub fn carry_approvals(&mut self) {
        let mut hashes = Vec::new();
        for (id, real) in &self.definitions {
            let part = &self.parts[*id];
            let Some(hashing) = self.client.explain.hashes.get(&part.mechanism) else { continue };
            let value = |spot: &Spot| self.sources[spot.file].root.find(&spot.keys).map(Node::value);
            let mut vars = Vars::default();
            if let PartKind::Hook { event: Some(event), matcher, .. } = &part.kind {
                let event = event.keys.last().map(|event| secret::snake_case(event));
                vars = vars.with("event", event).with("matcher", matcher.as_ref().and_then(value));
            }
            let copy = value(&part.spot).unwrap_or_default();
            let pairs = hashing.all(real, &vars).into_iter().zip(hashing.all(&copy, &vars));
            hashes.extend(pairs.filter_map(|(real, copy)| Some((self.workspace.secrets.known_stand_in(&real)?, copy))));
        }
        for source in self.sources.iter_mut().filter(|source| hashes.iter().any(|(real, _)| source.text.contains(real)))
        {
            source.rewrite(hashes.iter().fold(source.text.clone(), |text, (real, copy)| text.replace(real, copy)));
        }
    }

    pub fn relate_texts(&mut self) {
        let is_instructions =
            |part: &Part| matches!(part.kind, PartKind::Text { .. }) && !part.mechanism.traits().has_body;
        let texts: HashMap<FileId, PartId> = self
            .parts
            .iter()
            .enumerate()
            .filter(|(_, part)| is_instructions(part))
            .map(|(id, part)| (part.spot.file, id))
            .collect();
        let named = |path: &PathBuf| texts.get(self.known.get(&self.workspace.follow(path).ok()?.target)?).copied();
        let pairs: BTreeSet<(PartId, PartId)> =
            self.mentions.iter().filter_map(|(id, path)| Some((*id, named(path)?))).collect();
        let mut holders: HashMap<u64, Vec<PartId>> = HashMap::new();
        for (&id, lines) in &self.lines {
            lines.iter().for_each(|&line| holders.entry(line).or_default().push(id));
        }
        for (&id, lines) in &self.lines {
            let mut shared: HashMap<PartId, usize> = HashMap::new();
            let others = lines.iter().flat_map(|line| holders[line].iter().take(MAX_HOLDERS));
            others.for_each(|&other| *shared.entry(other).or_default() += 1);
            let holders = shared.into_iter().filter(|(other, count)| *other != id && 5 * count >= 4 * lines.len());
            if let PartKind::Text { repeated_in, .. } = &mut self.parts[id].kind {
                repeated_in.extend(holders.map(|(other, _)| other));
            }
        }
        for (id, other) in pairs.into_iter().filter(|(id, other)| id != other) {
            if let PartKind::Text { refers_to, .. } = &mut self.parts[id].kind {
                refers_to.push(other);
            }
        }
    }
}
