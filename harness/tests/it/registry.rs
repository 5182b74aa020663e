//! Releases of the fake client, and a script that stands for npm.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use assert_cmd::Command;
use serde_json::json;

use crate::fake::{Behaviour, Fake};

/// Stands in for npm, with the registry in the folder above it.
const NPM: &str = r#"#!/bin/sh
registry=$(dirname "$0")/..
[ "$1" = config ] && exec cat "$registry/config.json"
[ "$1" = view ] && exec cat "$registry/$4.json"
echo "$2" >> "$registry/installs"
mkdir node_modules && cp -al "$registry/$2" node_modules/fake
"#;

/// The fake client with releases `1.0.0` and up, ten a month. One that is `None` cannot be fetched.
pub struct Registry(pub Fake);

impl Registry {
    pub fn new(count: usize, behaviour: impl Fn(usize) -> Option<Behaviour>) -> Self {
        let (fake, mut times) = (Fake::new(&Behaviour::default()), serde_json::Map::new());
        for patch in 0..count {
            let version = format!("1.0.{patch}");
            times.insert(version.clone(), json!(format!("2026-{:02}-{:02}T00:00:00Z", patch / 10 + 1, patch % 10 + 1)));
            if let Some(behaviour) = behaviour(patch) {
                let package = fake.path(&format!("registry/fake@{version}"));
                fs::create_dir_all(&package).unwrap();
                fs::hard_link(fake.path("node_modules/fake/fake"), package.join("fake")).unwrap();
                Behaviour { version, ..behaviour }.install(&package);
            }
        }
        let versions: Vec<&str> = times.keys().map(String::as_str).chain(["1.0.5-beta.1"]).collect();
        fake.write("registry/versions.json", &json!(versions).to_string());
        fake.write("registry/time.json", &json!(times).to_string());
        fake.write("registry/bin/npm", NPM);
        fs::set_permissions(fake.path("registry/bin/npm"), fs::Permissions::from_mode(0o755)).unwrap();
        Self(fake)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.0.command(args);
        command.env("PATH", format!("{}:{}", self.0.path("registry/bin").display(), std::env::var("PATH").unwrap()));
        command
    }

    pub fn installs(&self) -> usize {
        fs::read_to_string(self.0.path("registry/installs")).unwrap_or_default().lines().count()
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let names = fs::read_dir(self.0.path(folder)).into_iter().flatten().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<String> =
            names.map(|name| name.into_string().unwrap()).filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }
}
