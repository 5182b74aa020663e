//! The binary carries these folders, and the compiler alone would not notice a new file in them.

fn main() {
    let watched: &[&str] =
        if cfg!(feature = "embedded") { &["scenarios", "snapshots", "claims"] } else { &["build.rs"] };
    for path in watched {
        println!("cargo::rerun-if-changed={path}");
    }
}
