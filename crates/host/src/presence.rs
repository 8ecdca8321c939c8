//! How a command tells whether a node runs on a configuration, before it sends a token anywhere.
//!
//! The node holds a read lock on its keys folder. That is the one place that both can find without
//! the other's environment, and that the node need not be able to write. The lock is of `fcntl`'s
//! kind, which can be tested without being taken, and which ends with its process.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Flock, FlockOffsetType, FlockType, fcntl_getlk};
use tracing::warn;

#[derive(Debug, Default)]
pub struct Presence(Option<File>);

impl Presence {
    /// Takes the lock on the folder `keys`, and releases the one on any earlier folder.
    pub fn show(&mut self, keys: &Path) {
        // Closing any descriptor of a file ends the process's lock on it, so the old one goes first.
        self.0 = None;
        match lock(keys) {
            Ok(folder) => self.0 = Some(folder),
            Err(error) => warn!(
                "cannot lock {}: {error}; after an edit, run `zonemesh reload` yourself",
                keys.display()
            ),
        }
    }
}

fn lock(keys: &Path) -> io::Result<File> {
    let folder = File::open(keys)?;
    fcntl_lock(&folder, FlockOperation::NonBlockingLockShared)?;
    Ok(folder)
}

/// Whether a node runs with the keys in this folder. One that cannot be looked at may have one.
pub fn may_be_running(keys: &Path) -> bool {
    let whole = Flock {
        start: 0,
        length: 0,
        pid: None,
        typ: FlockType::WriteLock,
        offset_type: FlockOffsetType::Set,
    };
    match File::open(keys) {
        Ok(folder) => !matches!(fcntl_getlk(&folder, &whole), Ok(None)),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}
