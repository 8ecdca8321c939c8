//! The files that an operator hands in. Any bytes are read, or refused with a cause.

use std::path::Path;

use sha2::{Digest, Sha256};
use zonemesh::cli;
use zonemesh::host::backup::{Contents, Error};

fn with_file<T>(name: &str, bytes: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    read(&path)
}

/// Whether the bytes are a file of players, or of shared data.
pub fn lines(bytes: &[u8]) -> bool {
    with_file("lines", bytes, |file| cli::check_players(file).or(cli::check_shared(file)).is_ok())
}

/// Whether they are a map in CSV, or from Tiled.
pub fn maps(bytes: &[u8]) -> bool {
    ["map.csv", "map.tmx"].iter().any(|name| with_file(name, bytes, cli::check_map).is_ok())
}

/// Whether they are a backup, once they have their checksum.
pub fn backup(bytes: &[u8]) -> bool {
    let read = |file: &Path| {
        let contents = Contents::of(file)?;
        contents.player_after(None)?;
        Ok::<_, Error>(contents.shared(None)?.is_ok())
    };
    let sealed = [bytes, &Sha256::digest(bytes)].concat();
    with_file("backup", &sealed, read).unwrap_or(false)
}
