//! The program as its users run it, on a fake client. Tests that need a real client, a browser or the network
//! are in `tests/real`. The fake client runs in the sandbox, so its tests need Linux.

#[cfg(target_os = "linux")]
mod bench;
#[cfg(target_os = "linux")]
mod claims;
mod common;
#[cfg(target_os = "linux")]
mod evidence;
#[cfg(target_os = "linux")]
mod explain;
#[cfg(target_os = "linux")]
mod fake;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod history;
#[cfg(target_os = "linux")]
mod judge;
mod layers;
mod made_up;
#[cfg(target_os = "linux")]
mod options;
#[cfg(target_os = "linux")]
mod own_client;
#[cfg(target_os = "linux")]
mod places;
#[cfg(target_os = "linux")]
mod registry;
#[cfg(target_os = "linux")]
mod rejudging;
#[cfg(target_os = "linux")]
mod runner;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod scenarios;
mod search;
#[cfg(target_os = "linux")]
mod sharing;
#[cfg(target_os = "linux")]
mod shims;
mod show;
mod site;
mod site_sample;
#[cfg(target_os = "linux")]
mod standin;
#[cfg(target_os = "linux")]
mod store;
mod stored_table;
#[cfg(target_os = "linux")]
mod table;
mod wording;
