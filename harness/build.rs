//! Tells the compiler of the folders that the binary carries, and gives the binary a digest of its source.

use std::path::Path;

/// What decides how a client is fetched and launched. A runner must have been built from the same.
const SOURCE: [&str; 2] = ["src", "pins.toml"];

/// FNV-1a over the names and bytes under `path`. It is the same on every system and with every compiler.
fn digest(path: &Path, start: u64) -> u64 {
    let add = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    // A file such as `.DS_Store` is no source.
    if name.starts_with(b".") {
        return start;
    }
    let hash = name.iter().fold(start, add);
    let Ok(entries) = path.read_dir() else {
        return std::fs::read(path).unwrap_or_default().iter().filter(|byte| **byte != b'\r').fold(hash, add);
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().fold(hash, |hash, path| digest(path, hash))
}

fn main() {
    // The crate reaches the folders by symbolic links. Git for Windows checks a link out as a text file.
    let manifest = Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").expect("Cargo sets it")).to_owned();
    let catalogue = if manifest.join("scenarios").is_dir() { manifest } else { manifest.join("..") };
    println!("cargo::rustc-env=WHICHWINS_CATALOGUE={}", catalogue.display());
    SOURCE.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    // The compiler alone would not notice a new file in them.
    if cfg!(feature = "embedded") {
        for folder in ["scenarios", "snapshots", "claims"] {
            println!("cargo::rerun-if-changed={}", catalogue.join(folder).display());
        }
    }
    let hash = SOURCE.iter().fold(0xcbf2_9ce4_8422_2325, |hash, path| digest(path.as_ref(), hash));
    println!("cargo::rustc-env=WHICHWINS_SOURCE={hash:016x}");
}
