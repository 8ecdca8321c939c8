//! The files that make a node what it is, and that the servers it starts are kept from.

use std::path::PathBuf;
use std::{env, fs};

use super::Config;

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
        let entries =
            |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        // An editor's copy of the file, or a draft of it, may yet be renamed into its place.
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_copy = |path: &PathBuf| {
            !path.is_symlink()
                && path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(name))
        };
        own.into_iter()
            .chain(self.sources.secret.iter().cloned())
            .chain(entries(self.keys.as_path()).filter(|key| key.is_symlink()))
            .chain(entries(self.folder()).filter(is_copy))
            .chain(env::var_os("CREDENTIALS_DIRECTORY").map(PathBuf::from))
            .collect()
    }
}
