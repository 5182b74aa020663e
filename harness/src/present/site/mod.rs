//! The published table: pages, feeds, `table.md` and `table.json`. Only `output` touches the disk.

mod about;
mod answers;
mod changes;
mod claims;
mod client;
mod compare;
mod data;
mod feed;
mod files;
mod front;
mod markdown;
mod moving;
mod output;
mod page;
mod places;
mod question;
mod repo;
mod sources;
mod text;
mod traced;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use semver::Version;

pub use output::{refreshed, replace, write};

use crate::present::search;
use crate::present::table::{Column, Row, Table};
use page::Page;

/// Each file's text, by its path under the site's folder.
pub type Files = BTreeMap<String, String>;

/// What the publisher chooses.
pub struct Settings {
    /// The options with which `observe` finds the same scenarios and clients.
    pub observe_options: Vec<String>,
    /// Where the site will be served, with no slash at the end.
    pub base_url: Option<String>,
    /// The git repository from which readers can install whichwins.
    pub source_url: Option<String>,
    /// The time that the feeds give to a change whose release has no date.
    pub undated: Timestamp,
}

pub struct Site<'a> {
    table: &'a Table<'a>,
    settings: Settings,
    /// The version at the head of each client's column, by client id.
    versions: HashMap<&'a str, &'a Version>,
}

impl<'a> Site<'a> {
    pub fn new(table: &'a Table<'a>, settings: Settings) -> Self {
        let versions = table.columns.iter().map(|column| (column.client.id.as_str(), table.version(column))).collect();
        Self { table, settings, versions }
    }

    fn version(&self, column: &Column) -> &'a Version {
        self.versions[column.client.id.as_str()]
    }

    /// The URL of a file of the site: absolute if the site's own URL is known, and otherwise relative to `from`.
    fn public_url(&self, from: Page, path: &str) -> String {
        let absolute = |base: &String| format!("{base}/{}", page::url_path(path));
        self.settings.base_url.as_ref().map_or_else(|| from.to(path), absolute)
    }

    pub fn files(&self) -> Result<Files> {
        let fixed = [
            ("index.html", front::page(self)),
            ("repo.html", repo::page(self)),
            ("moving.html", moving::index(self)),
            ("compare.html", compare::page(self)),
            ("clients.html", client::index(self)),
            ("changes.html", changes::page(self)),
            ("changes.atom", feed::feed(self, None)),
            ("claims.html", claims::page(self)),
            ("about.html", about::page(self)),
            ("table.md", markdown::table(self)),
            ("table.json", data::table(self)),
            ("table.schema.json", data::schema()),
            ("search-index.js", search::index_script(self.table)?),
            ("search.js", include_str!("assets/search.js").into()),
            ("site.js", include_str!("assets/site.js").into()),
            ("compare.js", include_str!("assets/compare.js").into()),
            ("site.css", include_str!("assets/site.css").into()),
        ];
        let mut files: Files = fixed.into_iter().map(|(path, text)| (path.into(), text)).collect();
        let places: Vec<_> =
            self.table.columns.iter().map(|column| places::ClientPlaces::new(self.table, column)).collect();
        for own in &places {
            files.insert(client::path(own.column.client), client::page(self, own));
            files.insert(feed::path(Some(own.column.client)), feed::feed(self, Some(own.column)));
            files.extend(moving::pages(self, own, &places));
        }
        let page = |row: &Row| Ok((question::path(row.scenario), question::page(self, row)?));
        // Collected in order first, so that the same error is reported on every run.
        files.extend(self.table.rows.par_iter().map(page).collect::<Vec<_>>().into_iter().collect::<Result<Files>>()?);
        Ok(files)
    }
}
