//! One client, the user's config as that client sees it, and the words for a place in that config. Pure.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::copy::{Config, File, FileId, Part, PartId, PartKind, Spot, Standing, Workspace};
use crate::base::marker::{MAX_CANDIDATES, Marker};
use crate::base::sandbox_paths::TreePath;
use crate::base::template::Vars;
use crate::base::text::listed;
use crate::spec::Mechanism;
use crate::spec::answer::Record;
use crate::spec::client::{Client, Clients};
use crate::spec::scenario::{Kind, Scope};

pub struct Subject<'a> {
    pub workspace: &'a Workspace,
    pub client: &'a Client,
    pub config: Config,
    /// The start folder and the repository's root, in the sandbox.
    pub cwd: TreePath,
    pub root: TreePath,
}

/// Like [`listed`], but each word comes once, and a long list ends with how many more there are.
pub fn short_list(words: impl IntoIterator<Item = String>) -> String {
    const MAX_WORDS: usize = 5;
    let mut words = Vec::from_iter(indexmap::IndexSet::<String>::from_iter(words));
    if words.len() > MAX_WORDS + 1 {
        let rest = words.split_off(MAX_WORDS);
        words.push(format!("{} more", rest.len()));
    }
    listed(words)
}

/// `value` under these keys. A number is a position in a list.
pub fn nested(keys: &[String], value: Value) -> Value {
    keys.iter().rfold(value, |inner, key| match key.parse::<usize>() {
        Ok(_) => Value::Array(vec![inner]),
        Err(_) => Value::Object([(key.clone(), inner)].into_iter().collect()),
    })
}

pub fn is_inside(path: &TreePath, folder: &TreePath) -> bool {
    path.moved(folder, folder).is_some()
}

impl<'a> Subject<'a> {
    pub fn new(workspace: &'a Workspace, client: &'a Client, clients: &Clients) -> Result<Self> {
        let (cwd, root) = (workspace.place(&workspace.cwd)?, workspace.place(&workspace.root)?);
        Ok(Self { workspace, client, config: Config::read(workspace, client, clients)?, cwd, root })
    }

    pub fn parts(&self) -> impl Iterator<Item = (PartId, &Part)> {
        self.config.parts.iter().enumerate()
    }

    pub fn part(&self, id: PartId) -> &Part {
        &self.config.parts[id]
    }

    pub fn file_of(&self, id: PartId) -> &File {
        &self.config.files[self.part(id).spot.file]
    }

    /// The parts at, inside or around a spot.
    pub fn parts_at(&self, spot: &Spot) -> Vec<PartId> {
        let inside = Vec::from_iter(self.parts().filter(|(_, part)| spot.holds(&part.spot)).map(|(id, _)| id));
        let around =
            self.parts().filter(|(_, part)| part.spot.holds(spot)).max_by_key(|(_, part)| part.spot.keys.len());
        if inside.is_empty() { Vec::from_iter(around.map(|(id, _)| id)) } else { inside }
    }

    /// The widest spot around a part that holds none of the `kept` parts. A table with only some of its keys taken away
    /// may be invalid, so this is what goes with the part.
    pub fn widest_without(&self, id: PartId, kept: &[PartId]) -> Spot {
        let spot = &self.part(id).spot;
        let mut around = (1..spot.keys.len()).map(|depth| spot.above(depth));
        around.find(|wider| !kept.iter().any(|&other| wider.holds(&self.part(other).spot))).unwrap_or(spot.clone())
    }

    /// Whether the user wrote this file for this client.
    pub fn is_own(&self, file: FileId) -> bool {
        matches!(self.config.files[file].standing, Standing::Own | Standing::State | Standing::NearMiss(_))
    }

    pub fn is_in_repo(&self, file: &File) -> bool {
        file.folder.as_ref().is_some_and(|folder| is_inside(folder, &self.root))
    }

    /// Whether a file belongs to a folder that is not the start folder or above it, but inside the repository.
    pub fn is_below(&self, file: &File) -> bool {
        self.is_in_repo(file) && file.folder.as_ref().is_some_and(|folder| !is_inside(&self.cwd, folder))
    }

    /// Whether a part chooses the permission mode.
    pub fn is_mode(&self, id: PartId) -> bool {
        let part = self.part(id);
        matches!(part.kind, PartKind::Setting) && self.client.explain.experiments.modes.contains_key(&part.name)
    }

    /// Whether a part chooses a mode in which a model judges each call.
    pub fn is_judged_mode(&self, id: PartId) -> bool {
        let value = self.config.value(&self.part(id).spot).and_then(Value::as_str);
        self.is_mode(id) && self.client.explain.experiments.judged_modes.iter().any(|mode| Some(mode.as_str()) == value)
    }

    /// Text of the copy, or the client's words about the copy, with the user's own short paths.
    pub fn quote(&self, text: &str) -> String {
        let folders = [(Some(&self.workspace.root), ""), (self.workspace.home.as_ref(), "~/")];
        let shorten = |text: String, (folder, short): (Option<&PathBuf>, &str)| match folder
            .filter(|folder| folder.parent().is_some())
        {
            Some(folder) => text.replace(&format!("{}/", folder.display()), short),
            None => text,
        };
        folders.into_iter().fold(self.config.show(text), shorten)
    }

    pub fn shape(&self, mechanism: Mechanism, kind: Kind) -> Option<&'a Value> {
        self.client.mechanisms.get(&mechanism)?.shapes.get(&kind)
    }

    /// The client's plain file for a mechanism in a scope, and the keys above a definition there.
    pub fn own_place(
        &self,
        mechanism: Mechanism,
        scope: Scope,
        folder: &TreePath,
        name: &str,
    ) -> Option<(TreePath, Vec<String>)> {
        let support = self.client.mechanisms.get(&mechanism)?;
        let mut places = support.places.iter().filter(|place| place.scope == scope && place.shape.is_none());
        let place = places.find(|place| place.file.is_some() && place.add.args.is_empty())?;
        let vars = Vars::common().with("dir", folder.as_str()).with("folder", folder.absolute()).with("name", name);
        Some((
            TreePath::parse(&vars.text(place.file.as_ref()?)).ok()?,
            vars.words(place.at.as_ref().unwrap_or(&support.at)),
        ))
    }

    /// The servers whose markers are in a text. In a probe's record, the first is the one whose program or address it is.
    pub fn servers_in(&self, text: &str) -> Vec<PartId> {
        let ids = Marker::find(text).into_iter().map(|marker| marker.slot * MAX_CANDIDATES + marker.position);
        ids.filter(|&id| matches!(self.config.parts.get(id).map(|part| &part.kind), Some(PartKind::Server { .. })))
            .collect()
    }

    /// For a probe's record: its server, each variable or header that holds a value of the user's, and the
    /// definition that the value comes from.
    pub fn credentials(&self, record: &Record) -> Vec<(PartId, String, PartId)> {
        let Some(&server) = self.servers_in(&record.to_json()).first() else { return Vec::new() };
        let of_field = |(field, value): (String, String)| {
            let namesakes =
                self.servers_in(&value).into_iter().filter(|&from| self.part(from).name == self.part(server).name);
            Vec::from_iter(namesakes.filter_map(|from| Some((server, field.split_once('.')?.1.to_owned(), from))))
        };
        record.fields().into_iter().flat_map(of_field).collect()
    }

    /// A place in the sandbox, as the user's own short path.
    pub fn short(&self, place: &TreePath) -> String {
        Some(self.workspace.short(&self.workspace.real(place))).filter(|path| !path.is_empty()).unwrap_or(".".into())
    }

    pub fn path(&self, file: FileId) -> String {
        self.workspace.short(&self.config.files[file].path)
    }

    /// `file:line`, or only the file for a spot that is a whole file.
    pub fn at(&self, spot: &Spot) -> String {
        let path = self.path(spot.file);
        if spot.keys.is_empty() { path } else { format!("{path}:{}", self.config.line(spot)) }
    }

    pub fn key(&self, spot: &Spot) -> String {
        self.config.show(&spot.keys.join("."))
    }

    /// A part's name with its place, as in "`db` at .mcp.json:3".
    pub fn named(&self, id: PartId) -> String {
        let (part, at) = (self.part(id), self.at(&self.part(id).spot));
        if part.name == at { at } else { format!("`{}` at {at}", part.name) }
    }
}
