//! The redacted text of each file, and the patch that the texts make after some edits.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::Value;

use super::document::{Node, Syntax};
use super::servers::{OTHER_PROGRAMS, SERVER_PROGRAMS};
use super::{Config, Edit, FileId, Spot, Standing};
use crate::base::raw_bytes;
use crate::base::sandbox_paths::{MARKED, PROBE, TreePath, resolve};
use crate::base::text::sha256;
use crate::layout::{Content, Patch};

pattern! {
    PROGRAM = r"/etc/whichwins/[a-z]+/ww[a-z0-9]+";
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16 {
        big_endian: bool,
    },
}

impl Encoding {
    /// The text has no byte-order mark.
    pub fn decode(bytes: &[u8]) -> (Self, String) {
        match bytes {
            [0xEF, 0xBB, 0xBF, rest @ ..] => (Self::Utf8WithMark, raw_bytes::to_text(rest)),
            [first @ 0xFF, 0xFE, rest @ ..] | [first @ 0xFE, 0xFF, rest @ ..] => {
                let big_endian = *first == 0xFE;
                let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
                (Self::Utf16 { big_endian }, String::from_utf16_lossy(&units))
            }
            _ => (Self::Utf8, raw_bytes::to_text(bytes)),
        }
    }

    fn encode(self, text: String) -> String {
        match self {
            Self::Utf8 => text,
            Self::Utf8WithMark => format!("\u{feff}{text}"),
            Self::Utf16 { big_endian } => {
                let units = std::iter::once(0xFEFF).chain(text.encode_utf16());
                units
                    .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                    .map(raw_bytes::character)
                    .collect()
            }
        }
    }

    pub fn quirk(self) -> Option<&'static str> {
        match self {
            Self::Utf8 => None,
            Self::Utf8WithMark => Some("a byte-order mark"),
            Self::Utf16 { .. } => Some("the encoding UTF-16"),
        }
    }
}

/// What the copy has of one [`File`](super::File).
#[derive(Debug)]
pub struct Source {
    /// The file whose text it is: itself, or an earlier name of the same file.
    pub owner: FileId,
    pub syntax: Syntax,
    /// It has the lines of the user's file, and still holds what is withheld.
    pub text: String,
    pub root: Node,
    pub value: Value,
    pub encoding: Encoding,
    pub withheld: Vec<Vec<String>>,
    pub links: Vec<(TreePath, TreePath)>,
    /// The variable that holds it, if it is no file.
    pub variable: Option<String>,
    pub real_hash: String,
}

impl Source {
    pub fn empty(owner: FileId) -> Self {
        Self::new(owner, Syntax::Plain, String::new())
    }

    pub fn new(owner: FileId, syntax: Syntax, text: String) -> Self {
        let root = syntax.parse(&text).map(|document| document.root).unwrap_or_default();
        let (value, encoding, real_hash) = (root.value(), Encoding::Utf8, String::new());
        Self {
            owner,
            syntax,
            text,
            root,
            value,
            encoding,
            withheld: Vec::new(),
            links: Vec::new(),
            variable: None,
            real_hash,
        }
    }

    pub fn rewrite(&mut self, text: String) {
        let new = Self::new(self.owner, self.syntax, text);
        (self.text, self.root, self.value) = (new.text, new.root, new.value);
    }

    /// Its text after its own edits. Keys are renamed last, so that each spot means what it did.
    fn edited(&self, edits: &[&Edit]) -> (String, Encoding) {
        let (syntax, mut text, mut encoding) = (self.syntax, self.text.clone(), self.encoding);
        let mut removed: Vec<&[String]> = edits
            .iter()
            .filter_map(|edit| if let Edit::Remove(spot) = edit { Some(&spot.keys[..]) } else { None })
            .collect();
        removed.retain(|keys| !keys.is_empty());
        let mut withheld: Vec<Vec<String>> = self.withheld.clone();
        let mut renamed: Vec<(&Spot, &String)> = Vec::new();
        for edit in edits {
            match edit {
                Edit::Set(spot, _) | Edit::Rename(spot, _)
                    if removed.iter().any(|keys| spot.keys.starts_with(keys)) => {}
                Edit::Set(_, value) if syntax == Syntax::Plain => {
                    text = value.as_str().map_or_else(|| value.to_string(), str::to_owned)
                }
                Edit::Set(spot, value) => {
                    // Of a withheld table, only the value that is set comes back.
                    while let Some(above) =
                        withheld.iter().position(|keys| spot.keys.starts_with(keys) || keys.starts_with(&spot.keys))
                    {
                        let above = withheld.swap_remove(above);
                        let inside = self
                            .root
                            .find(&above)
                            .filter(|_| above.len() < spot.keys.len())
                            .into_iter()
                            .flat_map(|node| node.children.keys());
                        withheld.extend(inside.map(|key| [&above[..], std::slice::from_ref(key)].concat()));
                    }
                    text = syntax.set(&text, &spot.keys, value);
                }
                Edit::Rename(spot, name) => renamed.push((spot, name)),
                _ => {}
            }
        }
        removed.extend(withheld.iter().map(Vec::as_slice));
        // Positions in lists only hold until something is removed, so the removals follow the new names.
        renamed.sort_by_key(|(spot, _)| std::cmp::Reverse(spot.keys.len()));
        let mut removed: Vec<Vec<String>> = removed.into_iter().map(<[String]>::to_vec).collect();
        for (spot, name) in renamed.into_iter().filter(|(spot, _)| !spot.keys.is_empty()) {
            text = syntax.rename(&text, &spot.keys, name);
            removed
                .iter_mut()
                .filter(|keys| keys.starts_with(&spot.keys))
                .for_each(|keys| keys[spot.keys.len() - 1].clone_from(name));
        }
        text = syntax.remove(&text, &removed.iter().map(Vec::as_slice).collect::<Vec<_>>());
        if edits.iter().any(|edit| matches!(edit, Edit::Resave(_))) {
            (text, encoding) = (syntax.resave(&text), Encoding::Utf8);
        }
        (text, encoding)
    }
}

fn merged(syntax: Syntax, text: &str, content: &Content) -> String {
    match content {
        Content::Document(document) if text.is_empty() && syntax == Syntax::Toml => {
            toml::to_string(document).unwrap_or_default()
        }
        Content::Document(document) if syntax == Syntax::Plain => Syntax::Json.merge(text, &[], document),
        Content::Document(document) => syntax.merge(text, &[], document),
        Content::Text(more) if text.is_empty() => more.clone(),
        Content::Text(more) => match syntax.parse(more) {
            Ok(document) if matches!(syntax, Syntax::Json | Syntax::Toml | Syntax::Yaml) => {
                syntax.merge(text, &[], &document.root.value())
            }
            _ => format!("{text}{}{more}", if text.ends_with('\n') { "" } else { "\n" }),
        },
    }
}

impl Config {
    /// The files, links, git folder and variables of the copy after `edits`. Each [`Spot`] means the place as it is
    /// in the unedited copy, and each `Merge` comes after the other edits. Whatever no edit touches keeps its bytes.
    pub fn patch(&self, edits: &[Edit]) -> Result<Patch> {
        let mut by_owner: BTreeMap<FileId, Vec<&Edit>> = BTreeMap::new();
        let (mut gone, mut moved) = (BTreeSet::new(), BTreeMap::new());
        for edit in edits {
            match edit {
                Edit::Remove(Spot { file, keys }) if keys.is_empty() => drop(gone.insert(*file)),
                Edit::Move(file, to) => drop(moved.insert(*file, to)),
                Edit::Merge(..) => {}
                Edit::Remove(Spot { file, .. })
                | Edit::Set(Spot { file, .. }, _)
                | Edit::Rename(Spot { file, .. }, _)
                | Edit::Resave(file) => {
                    by_owner.entry(self.sources[*file].owner).or_default().push(edit);
                }
            }
        }
        // The parts of a file are under its first name, so all its names go with that one.
        let is_there = |id: &FileId| !gone.contains(id) && !gone.contains(&self.sources[*id].owner);
        let stays = |id: &FileId| is_there(id) && !moved.contains_key(id);
        let mut patch = self.fixed.clone();
        let mut links: BTreeMap<_, _> = patch.links.drain(..).collect();
        links.extend((0..self.files.len()).filter(stays).flat_map(|id| self.sources[id].links.clone()));
        // Where a file is written for a path of a description. A link that leads nowhere gives way.
        let locate = |path: &TreePath, links: &BTreeMap<_, _>| {
            let path = self.moves.iter().find_map(|(from, to)| path.moved(from, to)).unwrap_or(path.clone());
            resolve(&path, links, true).unwrap_or(path)
        };

        let mut texts: IndexMap<TreePath, (Syntax, String, Encoding)> = IndexMap::new();
        let mut hashes = Vec::new();
        for id in (0..self.files.len()).filter(is_there) {
            let (file, source) = (&self.files[id], &self.sources[self.sources[id].owner]);
            let own = by_owner.get(&source.owner).map_or(&[][..], Vec::as_slice);
            let (mut text, encoding) = source.edited(own);
            if file.standing == Standing::State && source.syntax == Syntax::Json && file.fault.is_none() {
                text = text.split_inclusive('\n').filter(|line| !line.trim().is_empty()).collect();
            }
            if let Some(name) =
                source.variable.as_ref().filter(|_| !own.is_empty() || !source.withheld.contains(&Vec::new()))
            {
                patch.env.push((name.clone(), text));
            } else if let Some(path) =
                file.target.clone().map(|target| moved.get(&id).map_or(target, |to| locate(to, &links)))
            {
                hashes.push((&source.real_hash, sha256(&raw_bytes::to_bytes(&encoding.encode(text.clone())))));
                let syntax = moved.get(&id).and_then(|to| Syntax::of(to.as_str().as_ref())).unwrap_or(source.syntax);
                let is_settings = |syntax| matches!(syntax, Syntax::Json | Syntax::Toml | Syntax::Yaml);
                // A moved file joins the file that is there, in that file's syntax.
                let document = source
                    .syntax
                    .parse(&text)
                    .ok()
                    .filter(|_| moved.contains_key(&id) && is_settings(syntax) && is_settings(source.syntax));
                match (texts.get_mut(&path), document) {
                    (Some(there), Some(document)) => {
                        there.1 = merged(syntax, &there.1, &Content::Document(document.root.value()))
                    }
                    (Some(there), None) if moved.contains_key(&id) => {
                        there.1 = merged(syntax, &there.1, &Content::Text(text))
                    }
                    (Some(_), None) => {}
                    (None, Some(document)) if syntax != source.syntax => drop(texts.insert(
                        path,
                        (syntax, merged(syntax, "", &Content::Document(document.root.value())), encoding),
                    )),
                    (None, _) => drop(texts.insert(path, (syntax, text, encoding))),
                }
            }
        }
        for edit in edits {
            if let Edit::Merge(path, content) = edit {
                let new = (Syntax::of(path.as_str().as_ref()).unwrap_or(Syntax::Plain), String::new(), Encoding::Utf8);
                let (syntax, text, _) = texts.entry(locate(path, &links)).or_insert(new);
                *text = merged(*syntax, text, content);
            }
        }
        self.carry_approvals(&mut texts, &hashes);

        let words = texts.values().map(|(_, text, _)| text).chain(patch.env.iter().map(|(_, value)| value));
        let programs: BTreeSet<&str> =
            words.flat_map(|text| PROGRAM.find_iter(text)).map(|path| path.as_str()).collect();
        for (folder, argument) in [(SERVER_PROGRAMS, MARKED), (OTHER_PROGRAMS, "--once")] {
            for program in programs.iter().filter(|program| program.starts_with(folder)) {
                patch.files.push((TreePath::parse(&program[1..])?, Content::Text(format!("#!{PROBE} {argument}\n"))));
            }
        }
        patch
            .files
            .extend(texts.into_iter().map(|(path, (_, text, encoding))| (path, Content::Text(encoding.encode(text)))));
        patch.links = links.into_iter().collect();
        Ok(patch)
    }

    /// A state file that holds the hash of a file's real text gets that of the copy's text.
    fn carry_approvals(
        &self,
        texts: &mut IndexMap<TreePath, (Syntax, String, Encoding)>,
        hashes: &[(&String, String)],
    ) {
        let approved: Vec<_> = hashes
            .iter()
            .filter_map(|(real, copy)| Some((self.workspace.secrets.known_stand_in(real)?, copy)))
            .collect();
        for file in self.files.iter().filter(|file| file.standing == Standing::State) {
            if let Some((_, text, _)) = file.target.as_ref().and_then(|target| texts.get_mut(target)) {
                approved.iter().for_each(|(stand_in, hash)| *text = text.replace(stand_in, hash));
            }
        }
    }
}
