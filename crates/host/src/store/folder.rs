//! The state folder, which one node at a time may use.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};

use super::error::{Fault, StoreError};

/// Holds the lock until it is dropped, or the process ends in any way.
#[derive(Debug)]
pub struct StateFolder {
    path: PathBuf,
    /// The lock is on the folder itself, so there is no lock file that someone could delete.
    handle: File,
}

impl StateFolder {
    /// Makes the folder, for its owner alone, if it is not there, and locks it. A restore that was
    /// interrupted is finished.
    pub fn lock(path: &Path) -> Result<Self, StoreError> {
        let folder = Self::open(path).map_err(|error| Fault::Folder(error).at(path))?;
        match folder.handle.try_lock() {
            Ok(()) => match folder.finish_swap() {
                Ok(_) => Ok(folder),
                Err(error) => Err(Fault::Folder(error).at(path)),
            },
            Err(TryLockError::WouldBlock) => Err(Fault::InUse.at(path)),
            Err(TryLockError::Error(error)) => Err(Fault::Folder(error).at(path)),
        }
    }

    fn open(path: &Path) -> io::Result<Self> {
        let path = path::absolute(path)?;
        let missing = path.ancestors().take_while(|path| !path.exists()).count();
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        // A new folder survives a power cut only once its parent is synced.
        for parent in path.ancestors().skip(1).take(missing) {
            File::open(parent)?.sync_all()?;
        }
        let handle = File::open(&path)?;
        Ok(Self { path, handle })
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Makes a store's log durable as it stands. A process that was killed in a commit may have
    /// written that and not synced it, and SQLite then reads it as committed, and syncs nothing.
    pub(super) fn sync_log(&self, store: &str) -> Result<(), StoreError> {
        let log = self.file(&format!("{store}-wal"));
        match File::open(&log).and_then(|log| log.sync_all()).and_then(|()| self.sync()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            synced => synced.map_err(|error| Fault::from(error).at(&log)),
        }
    }

    /// Makes the names of the files in it durable.
    pub(super) fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
    }
}
