//! `claude`, `claude@2.1.229`, `claude@latest` and `claude@pinned`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::{Client, Clients};

/// The versions that the project tests.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pins {
    pub clients: BTreeMap<String, Version>,
    pub node: NodePin,
    pub uv: UvPin,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UvPin {
    pub version: Version,
    /// The checksums of its wheels for Linux.
    pub sha256: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodePin {
    pub version: Version,
    /// The npm package's checksum, by processor.
    pub integrity: BTreeMap<String, String>,
}

impl Pins {
    pub fn get() -> &'static Self {
        static PINS: LazyLock<Pins> =
            LazyLock::new(|| toml::from_str(include_str!("../../../pins.toml")).expect("the pins are tested"));
        &PINS
    }
}

#[derive(Debug, Clone)]
pub struct Target<'a> {
    pub client: &'a Client,
    pub wanted: Wanted,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wanted {
    /// The copy on `PATH`.
    Installed,
    Latest,
    Exactly(Version),
}

impl<'a> Target<'a> {
    pub fn parse(text: &str, clients: &'a Clients) -> Result<Self> {
        let Some((id, version)) = text.split_once('@') else {
            return Ok(Self { client: clients.get(text)?, wanted: Wanted::Installed });
        };
        let client = clients.get(id)?;
        let wanted = match version {
            "latest" => Wanted::Latest,
            "pinned" => return Self::pinned(client),
            _ => Wanted::Exactly(Version::parse(version).ok().with_context(|| {
                format!("`{version}` is not a version: write {id}@1.2.3, {id}@latest or {id}@pinned")
            })?),
        };
        Ok(Self { client, wanted })
    }

    pub fn pinned(client: &'a Client) -> Result<Self> {
        let id = &client.id;
        let pin = Pins::get().clients.get(id).with_context(|| format!("{id} has no pin: name a version"))?;
        Ok(Self { client, wanted: Wanted::Exactly(pin.clone()) })
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.client.id;
        match &self.wanted {
            Wanted::Installed => write!(f, "{id}"),
            Wanted::Latest => write!(f, "{id}@latest"),
            Wanted::Exactly(version) => write!(f, "{id}@{version}"),
        }
    }
}
