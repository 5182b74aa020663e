//! The tests that need a real client, a browser or the network. Plain `cargo test` leaves them out.
//! `cargo test --test real` and `cargo xtask ci` run them.

mod browser;
#[path = "../it/common.rs"]
mod common;
mod editors;
mod examples;
mod explain;
#[path = "../it/fake.rs"]
#[expect(dead_code, unused_imports, reason = "these tests use only a part of the fake client")]
mod fake;
mod install;
mod javascript;
#[path = "../it/made_up.rs"]
mod made_up;
mod modes;
mod package;
mod places;
mod pypi;
#[path = "../it/registry.rs"]
#[expect(dead_code, reason = "these tests use only a part of the registry")]
mod registry;
mod runner;
mod search;
mod sharing;
mod site;
#[path = "../it/site_sample.rs"]
mod site_sample;
mod stored_answers;
mod workflows;
