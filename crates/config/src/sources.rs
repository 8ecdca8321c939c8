//! The files that make a node what it is, and that the servers it starts are kept from.

use std::path::PathBuf;
use std::{env, fs};

use super::Config;
use super::keys::{NEXT_FILE, NODE_FILE};
use super::tokens::{OPERATOR_FILE, ZONE_FILE};

/// Where the package's timer writes.
const BACKUPS: &str = "/var/backups/zonemesh";

/// The files that `peers.toml` names, wherever they are.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sources {
    pub secret: Vec<PathBuf>,
    pub public: Vec<PathBuf>,
}

impl Config {
    /// The files and folders that no server may read. Some may be missing.
    pub fn secrets(&self) -> Vec<PathBuf> {
        let own = [self.path.clone(), self.keys.clone(), self.state.clone(), BACKUPS.into()];
        // The keys folder is not listed: closing it would end the lock that shows that a node runs.
        let keys = [NODE_FILE, NEXT_FILE, ZONE_FILE, OPERATOR_FILE].map(|it| self.keys.join(it));
        let beside = fs::read_dir(self.folder()).into_iter().flatten().flatten();
        // An editor's copy of the file, or a draft of it, may yet be renamed into its place.
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_copy = |path: &PathBuf| {
            !path.is_symlink()
                && path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(name))
        };
        own.into_iter()
            .chain(self.sources.secret.iter().cloned())
            .chain(keys.into_iter().filter(|key| key.is_symlink()))
            .chain(beside.map(|it| it.path()).filter(is_copy))
            .chain(env::var_os("CREDENTIALS_DIRECTORY").map(PathBuf::from))
            .collect()
    }
}
