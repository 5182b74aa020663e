use include_dir::{Dir, include_dir};
use whichwins::Catalogue;

static SCENARIOS: Dir = include_dir!("$WHICHWINS_CATALOGUE/scenarios");
static SNAPSHOTS: Dir = include_dir!("$WHICHWINS_CATALOGUE/snapshots");
static CLAIMS: Dir = include_dir!("$WHICHWINS_CATALOGUE/claims");

/// Looking at the table makes many small values, and this takes a fifth off the time.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    whichwins::main(&Catalogue::Embedded { scenarios: &SCENARIOS, snapshots: &SNAPSHOTS, claims: &CLAIMS })
}
