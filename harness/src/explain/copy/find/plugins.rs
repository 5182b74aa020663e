//! The files of installed plugins.

use std::path::Path;

use anyhow::Result;

use super::{Finder, Found};
use crate::base::template::Vars;
use crate::explain::copy::Standing;
use crate::explain::copy::secret::masked;
use crate::spec::Mechanism;

impl Finder<'_> {
    pub(super) fn installed_plugins(&mut self, pattern: &str) -> Result<Vec<Found>> {
        let fixed = pattern.trim_end_matches("/*");
        let mut folders: Vec<_> =
            self.starts(fixed).into_iter().map(|(base, rest)| (base.join(rest), Vec::new())).collect();
        for _ in pattern[fixed.len()..].matches('*') {
            for (folder, names) in std::mem::take(&mut folders) {
                let listed = self.listing(&folder).iter().filter(|(_, name)| !name.starts_with('.'));
                folders.extend(
                    listed.map(|(_, name)| (folder.join(name), [&names[..], std::slice::from_ref(name)].concat())),
                );
            }
        }
        let mut found = Vec::new();
        for (folder, names) in folders.into_iter().filter(|(folder, _)| folder.is_dir()) {
            let vars = Vars::default().with("1", names.first().cloned()).with("2", names.get(1).cloned());
            found.extend(
                self.plugin(&vars.text(self.client.explain.plugins.name.as_deref().unwrap_or("{{ 1 }}")), &folder)?,
            );
        }
        Ok(found)
    }

    /// A plugin's manifests and definitions.
    pub fn plugin(&mut self, name: &str, folder: &Path) -> Result<Vec<Found>> {
        let plugins = &self.client.explain.plugins;
        let places = plugins.places.iter().flat_map(|(mechanism, paths)| paths.iter().map(|path| (*mechanism, path)));
        let standing = Standing::Plugin(masked(&self.workspace.secrets.tokens(name)));
        let mut found = Vec::new();
        for (mechanism, path) in plugins.manifests.iter().map(|path| (Mechanism::Settings, path)).chain(places.clone())
        {
            let files = self.exactly(folder, path, mechanism, false)?;
            found.extend(files.map(|file| Found { standing: standing.clone(), ..file }));
        }
        // People put the manifest outside its folder.
        if let Some((right, (_, name))) =
            plugins.manifests.first().and_then(|path| Some((folder.join(path), path.rsplit_once('/')?)))
            && !plugins.manifests.iter().any(|path| folder.join(path).exists())
        {
            let standing = Standing::NearMiss(self.workspace.place(&right)?);
            found.extend(
                self.exactly(folder, name, Mechanism::Settings, false)?
                    .map(|file| Found { standing: standing.clone(), ..file }),
            );
        }
        // People put definitions in the manifest's folder.
        let beside = plugins.manifests.first().and_then(|path| Some(folder.join(path.rsplit_once('/')?.0)));
        for (beside, (mechanism, path)) in
            beside.iter().flat_map(|beside| std::iter::repeat(beside).zip(places.clone()))
        {
            for file in self.exactly(beside, path, mechanism, false)? {
                let right = self.workspace.place(&folder.join(file.path.strip_prefix(beside)?))?;
                found.push(Found { standing: Standing::NearMiss(right), ..file });
            }
        }
        Ok(found)
    }
}
