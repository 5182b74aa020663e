//! The binary carries three folders, and the compiler alone would not notice a new file in them.

use std::path::Path;

fn main() {
    // The crate reaches the folders by symbolic links. Git for Windows checks a link out as a text file.
    let manifest = Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").expect("Cargo sets it")).to_owned();
    let catalogue = if manifest.join("scenarios").is_dir() { manifest } else { manifest.join("..") };
    println!("cargo::rustc-env=WHICHWINS_CATALOGUE={}", catalogue.display());
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "embedded") {
        for folder in ["scenarios", "snapshots", "claims"] {
            println!("cargo::rerun-if-changed={}", catalogue.join(folder).display());
        }
    }
}
