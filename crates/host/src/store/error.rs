//! What can go wrong with a store, in words that tell an operator what to do.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

use super::file::FORMAT_VERSION;

/// A fault, and the file or folder that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct StoreError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(
        "this state folder is in use by another zonemesh node; stop that one, or give this node \
         a folder of its own with the setting `state`"
    )]
    InUse,
    #[error(
        "cannot use this state folder: {0}; mend its permissions, or change the setting `state`"
    )]
    Folder(io::Error),
    #[error(
        "the store is damaged ({0}), and has not been replaced; use `zonemesh restore`, or for one \
         player's row, `zonemesh players import` or `player-delete`"
    )]
    Damaged(String),
    #[error(
        "the store cannot be upgraded ({0}), and is as it was; mend that with the release that \
         wrote it, or use `zonemesh restore`"
    )]
    NotUpgraded(String),
    #[error(
        "the store has format version {0}, and this zonemesh reads up to {FORMAT_VERSION}; run \
         the newer release that wrote it"
    )]
    Newer(i32),
    #[error(
        "the store belongs to {owner}, not to {opener}; give each node a folder of its own with \
         the setting `state`, or give this node its old name back"
    )]
    Foreign { owner: String, opener: String },
    #[error(
        "cannot write the store: the disk is full; nothing unwritten was acknowledged, so make \
         room and start the node again"
    )]
    Full,
    #[error(
        "cannot read or write the store: {0}; nothing unwritten was acknowledged, so check the \
         disk, its free space and the file's permissions, and start the node again"
    )]
    Disk(String),
    #[error(
        "this node has yet to fetch the whole vault; try again shortly, or on another node that \
         `zonemesh status` shows to have it"
    )]
    Incomplete,
    #[error("the thread that writes the store has crashed; this is a bug in zonemesh")]
    Crashed,
}

impl Fault {
    pub fn at(self, path: &Path) -> StoreError {
        StoreError { path: path.into(), fault: self }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull => Self::Full,
            _ => Self::Disk(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            // Our statements are fixed, so a plain SQL error means that a table is not as we made
            // it, and an error from outside SQLite that a row is not.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            | None => Self::Damaged(error.to_string()),
            Some(_) => Self::Disk(error.to_string()),
        }
    }
}
