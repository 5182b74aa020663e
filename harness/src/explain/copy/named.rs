//! The files and folders that a setting, a plugin's manifest or a client's state names.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::document::Node;
use super::find::{self, Found};
use super::keys::{self, look_up, matches};
use super::read::Reader;
use super::workspace::slashed;
use super::{PartId, Standing};
use crate::spec::Mechanism;
use crate::spec::client::Marketplace;

impl Reader<'_> {
    /// A file that `found` names.
    pub fn named_by(&self, found: &Found, path: &Path, mechanism: Mechanism) -> Found {
        // `..` is taken as the sandbox will take it, from the real folder.
        let folder = path.parent().and_then(|folder| self.workspace.follow(folder).ok());
        let has_dots = path.components().any(|name| name == Component::ParentDir);
        let path = folder
            .zip(path.file_name())
            .filter(|_| has_dots)
            .map_or(path.components().collect(), |(folder, name)| folder.target.join(name));
        // What a misplaced file names is not misplaced itself.
        let standing =
            if matches!(found.standing, Standing::NearMiss(_)) { Standing::Foreign } else { found.standing.clone() };
        Found {
            name: path.file_stem().map(|stem| stem.to_string_lossy().into_owned()),
            folder: found.folder.clone(),
            args: found.args.clone(),
            named_by_repo: found.named_by_repo || self.workspace.is_in_repo(&found.path),
            ..Found::new(path, mechanism, standing)
        }
    }

    /// Has the files read that a value names.
    pub fn follow_names(&mut self, found: &Found, keys: &[String], node: &Node, part: Option<PartId>) {
        let (workspace, hints) = (self.workspace, &self.client.explain);
        let is_state = found.standing == Standing::State;
        if let Some(shop) = hints.plugins.marketplace.as_ref().filter(|_| is_state) {
            self.marketplace(found, keys, node, shop);
        }
        let Some(spelt) = node.scalar.as_str().filter(|spelt| !spelt.is_empty() && !spelt.contains("://")) else {
            return;
        };
        let folder = found.path.parent().unwrap_or(&found.path);
        if is_state && hints.plugins.keys.iter().any(|pattern| matches(pattern, keys)) {
            let path = workspace.named(folder, spelt);
            let name = keys
                .iter()
                .skip(1)
                .find(|key| key.contains('@'))
                .cloned()
                .or(path.file_name().map(|name| name.to_string_lossy().into_owned()));

            self.plugins.insert(name.unwrap_or_default(), path);
        } else if matches!(found.standing, Standing::Plugin(_)) && found.mechanism == Mechanism::Settings {
            self.manifest_path(found, &keys[0], spelt);
        }
        let Some(mechanism) = look_up(&hints.names, keys).filter(|_| found.standing != Standing::Foreign) else {
            return;
        };
        let mut folders = vec![folder.to_owned()];
        if mechanism == Mechanism::Instructions {
            let usual = find::places(self.client).into_iter().filter(|place| place.0 == mechanism);
            let usual = usual
                .flat_map(|(_, pattern)| self.finder.paths(pattern))
                .filter_map(|path| Some(path.parent()?.to_owned()));
            folders.extend(
                usual
                    .chain([workspace.cwd.clone()])
                    .filter(|folder| !spelt.contains('*') || workspace.is_in_repo(folder)),
            );
        }
        for path in folders.iter().map(|folder| workspace.named(folder, spelt)).collect::<BTreeSet<_>>() {
            let fixed: PathBuf =
                path.components().take_while(|name| !name.as_os_str().to_string_lossy().contains(['*', '{'])).collect();
            let glob = path.strip_prefix(&fixed).ok().map(slashed).filter(|glob| !glob.is_empty());
            let paths =
                match glob.and_then(|glob| globset::GlobBuilder::new(&glob).literal_separator(true).build().ok()) {
                    Some(glob) => {
                        let (entries, matcher) = (
                            self.finder.walk(&fixed, if spelt.contains("**") { 6 } else { spelt.split('/').count() }).0,
                            glob.compile_matcher(),
                        );
                        entries.iter().filter(|entry| matcher.is_match(entry)).map(|entry| fixed.join(entry)).collect()
                    }
                    None => Vec::from_iter(
                        workspace.follow(&path).is_ok_and(|followed| !followed.target.is_dir()).then_some(path),
                    ),
                };
            for path in paths {
                let named = Found { importer: part, ..self.named_by(found, &path, mechanism) };
                // A role's file is the role's, even in a folder where the client would find it anyway.
                if part.is_some() { self.texts.push_front(named) } else { self.queue(named) }
            }
        }
    }

    /// Has a marketplace's list read. A marketplace that lies outside the client's own folder is not a download, so
    /// the client loads its plugins in place, and each installed copy becomes a link to that place.
    fn marketplace(&mut self, found: &Found, keys: &[String], node: &Node, shop: &Marketplace) {
        let workspace = self.workspace;
        if let Some(spelt) = node.scalar.as_str().filter(|_| matches(&shop.key, keys)) {
            let path = workspace.named(&workspace.cwd, spelt).join(&shop.file);
            let is_in_place = found.path.parent().is_some_and(|own| !path.starts_with(own));
            let list = Found {
                name: is_in_place.then(|| keys[0].clone()),
                only: Some(vec!["*".into()]),
                ..Found::new(path, Mechanism::Settings, Standing::State)
            };
            self.documents.extend(workspace.follow(&list.path).is_ok().then_some(list));
        } else if let (Some(shop_name), Some(name), Some(source)) =
            (&found.name, node.text("name"), node.text("source"))
            && let Some(root) = found.path.ancestors().nth(shop.file.split('/').count())
            && let Some(installed) = self.plugins.get_mut(&format!("{name}@{shop_name}"))
        {
            let folder: PathBuf = root.join(source).components().collect();
            if let (Ok(link), Ok(target), true) =
                (workspace.place(installed), workspace.place(&folder), folder.is_dir())
            {
                self.links.extend(
                    (!installed.starts_with(&folder) && !folder.starts_with(&installed)).then_some((link, target)),
                );
                *installed = folder;
            }
        }
    }

    /// Has the plugins read that state files list, once it is known where each is loaded from.
    pub fn queue_plugins(&mut self) -> Result<()> {
        for (name, folder) in std::mem::take(&mut self.plugins) {
            self.finder.plugin(&name, &folder)?.into_iter().for_each(|file| self.queue(file));
        }
        Ok(())
    }

    /// A file or folder of definitions that a plugin's manifest names.
    fn manifest_path(&mut self, found: &Found, key: &str, spelt: &str) {
        let plugins = &self.client.explain.plugins;
        let is_it = |mechanism: &&Mechanism| {
            key == mechanism.to_string() || mechanism.is_server() && keys::SERVERS.is_match(key)
        };
        let manifest = plugins
            .manifests
            .iter()
            .filter(|manifest| found.path.ends_with(manifest))
            .max_by_key(|manifest| manifest.len());
        let Some((&mechanism, manifest)) = Mechanism::ALL.iter().find(is_it).zip(manifest) else { return };
        let path = found.path.ancestors().nth(manifest.split('/').count()).unwrap_or(&found.path).join(spelt);
        let usual = plugins
            .places
            .get(&mechanism)
            .and_then(|paths| paths.first()?.split_once('/'))
            .map_or("", |(_, rest)| rest);
        let own = path.join(usual.strip_prefix("{{ name }}/").unwrap_or_default());
        let paths: Vec<(PathBuf, Option<String>)> = match () {
            () if path.is_file() => vec![(path, None)],
            () if own.is_file() => vec![(own, path.file_name().map(|name| name.to_string_lossy().into_owned()))],
            () => self
                .finder
                .exactly(&path, usual, mechanism, false)
                .into_iter()
                .flatten()
                .map(|file| (file.path, file.name))
                .collect(),
        };
        for (path, name) in paths {
            let named = self.named_by(found, &path, mechanism);
            self.queue(Found { name: name.or(named.name.clone()), ..named });
        }
    }

    /// A setting may name a folder that the client checks for, so the copy has that folder, empty.
    pub fn keep_folder(&mut self, found: &Found, spelt: &str) {
        let workspace = self.workspace;
        if spelt.starts_with(['/', '~', '.']) && found.standing == Standing::Own {
            let folder =
                workspace.follow(&workspace.named(found.folder.as_ref().unwrap_or(&workspace.cwd), spelt)).ok();
            let folder = folder.filter(|folder| {
                folder.links.is_empty() && folder.target.is_dir() && !workspace.cwd.starts_with(&folder.target)
            });
            let place = folder.and_then(|folder| workspace.place(&folder.target).ok());
            self.folders.extend(place.filter(|place| place.root() != "etc"));
        }
    }
}
