use include_dir::{Dir, include_dir};
use whichwins::Catalogue;

static SCENARIOS: Dir = include_dir!("$WHICHWINS_CATALOGUE/scenarios");
static SNAPSHOTS: Dir = include_dir!("$WHICHWINS_CATALOGUE/snapshots");
static CLAIMS: Dir = include_dir!("$WHICHWINS_CATALOGUE/claims");

fn main() -> std::process::ExitCode {
    whichwins::main(&Catalogue::Embedded { scenarios: &SCENARIOS, snapshots: &SNAPSHOTS, claims: &CLAIMS })
}
