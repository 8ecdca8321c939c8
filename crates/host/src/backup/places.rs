//! Where this node's backups are, so that they can be hidden from its game servers as the stores are.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::archive;
use crate::config::Config;
use crate::model::limits::BACKUP_FOLDERS;
use crate::scratch::WholeFile;

/// In the state folder: the folders that backups were written to, the latest first.
const LIST: &str = "backup-folders.json";

fn listed(config: &Config) -> Vec<PathBuf> {
    let text = fs::read(config.state.join(LIST)).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}

pub(super) fn remember(config: &Config, backup: &Path) -> io::Result<()> {
    let mut folder = backup.canonicalize()?;
    folder.pop();
    let mut folders = listed(config);
    if folders.contains(&folder) || folder == config.folder().canonicalize()? {
        return Ok(());
    }
    folders.retain(|folder| folder.exists());
    folders.truncate(BACKUP_FOLDERS - 1);
    folders.insert(0, folder);
    let mut file = WholeFile::replacing(&config.state.join(LIST))?;
    // Root may take the backup, and the node's user must read the list.
    file.make_readable_by_all()?;
    serde_json::to_writer(&mut file, &folders)?;
    file.finish()
}

/// The backups beside the node's configuration, and in the folders that it has written some to.
///
/// The state and keys folders are hidden whole, and must not be searched: to close any descriptor of
/// a file ends this process's `fcntl` locks on it, such as SQLite's.
pub fn known(config: &Config) -> impl Iterator<Item = PathBuf> + use<> {
    let locked = [&config.state, &config.keys].map(|folder| folder.canonicalize().ok());
    let folders = listed(config).into_iter().chain([config.folder().into()]);
    let folders = folders.filter(move |folder| !locked.contains(&folder.canonicalize().ok()));
    let entries = folders.flat_map(fs::read_dir).flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
    files.map(|entry| entry.path()).filter(|path| archive::is_one(path))
}
