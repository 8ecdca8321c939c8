//! Why a backup was not written or not used, in words that tell an operator what to do.

use std::io;
use std::path::{Path, PathBuf};

use super::archive::FORMAT_VERSION;
use crate::database;
use crate::model::NodeName;
use crate::scratch::Scratch;
use crate::store::{Fault, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {flaw}; nothing was changed", path.display())]
    Refused { path: PathBuf, flaw: Flaw },
    #[error(
        "cannot write {}: {cause}; nothing was changed, so check the path, the free space and that \
         this user may write there",
        path.display()
    )]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "{} is a folder; name a file, or add `--keep N` for dated backups in it",
        .0.display()
    )]
    IsFolder(PathBuf),
    #[error("{} is there already, and is not a backup; name another file", .0.display())]
    Occupied(PathBuf),
    #[error(
        "there is no store {}; start the node once, or, if it keeps its stores elsewhere, set \
         `state` in peers.toml",
        .0.display()
    )]
    NoStore(PathBuf),
    #[error(
        "this node has no copy of the vault, and so nothing to back up; `zonemesh status` says which have one"
    )]
    NoCopy,
    #[error(
        "cannot copy {}: {cause}; run this as the node's user or as root, and check the disks",
        path.display()
    )]
    Unreadable { path: PathBuf, cause: String },
    #[error("a restore in {} has not finished; start the node, which finishes it", .0.display())]
    BeingRestored(PathBuf),
    #[error("the node is running on {}; stop it first. Nothing was changed", .0.display())]
    Running(PathBuf),
    #[error(
        "this node, {0}, is not the vault; set `vault = \"{0}\"` in peers.toml first. Nothing was \
         changed"
    )]
    NotTheVault(NodeName),
    #[error(
        "other nodes have the vault too, and may have changes that {0} lacks; without [database], \
         run the mesh with `votes = false` for every other peer until `zonemesh status` says that \
         the vault is only on {0}, and try again"
    )]
    Shared(NodeName),
    #[error(
        "cannot put the restored stores in place in {}: {cause}; mend that, and restore again",
        path.display()
    )]
    Swap { path: PathBuf, cause: io::Error },
    #[error("the backup is written, but older ones in {} cannot be removed: {cause}", path.display())]
    Prune { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("peers.toml has no [database] for this node; add one, for a move in either direction")]
    NoDatabase,
    #[error(transparent)]
    Database(#[from] database::Error),
}

/// What is wrong with a file that was given as a backup.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("cannot read the backup: {0}")]
    Unreadable(#[from] io::Error),
    #[error("this is not a regular file; name one backup")]
    NotAFile,
    #[error("this is not a zonemesh backup; if it is compressed or encrypted, undo that first")]
    NotABackup,
    #[error("the backup is cut off ({0}); copy it again, or use another")]
    CutOff(String),
    #[error("the backup is damaged ({0}); copy it again, or use another")]
    Damaged(String),
    #[error(
        "the backup has format version {0}, and this zonemesh reads up to {FORMAT_VERSION}; use \
         the newer release that wrote it"
    )]
    Newer(u64),
    #[error("in this backup, {0}")]
    NewerStore(Fault),
    #[error(
        "this backup of node {0} has no vault; use one from a node that had it, or read this one's \
         players with `zonemesh players export --from`"
    )]
    NoVault(NodeName),
}

impl Flaw {
    pub(super) fn at(self, path: &Path) -> Error {
        Error::Refused { path: path.into(), flaw: self }
    }
}

impl Error {
    /// A fault met while copying the store at `path` for the backup `target`.
    pub(super) fn of_store(path: &Path, fault: Fault, target: &Path) -> Self {
        match fault {
            Fault::Full => Self::full(target),
            Fault::Disk(cause) => Self::Unreadable { path: path.into(), cause },
            fault => StoreError { path: path.into(), fault }.into(),
        }
    }

    /// A fault met in an image that was unpacked from `backup` into `scratch`.
    pub(super) fn of_image(backup: &Path, fault: Fault, scratch: &Scratch) -> Self {
        let folder = scratch.path().parent().unwrap_or(scratch.path());
        match fault {
            Fault::Damaged(finding) => Flaw::Damaged(finding).at(backup),
            Fault::Newer(_) => Flaw::NewerStore(fault).at(backup),
            Fault::Full => Self::full(folder),
            Fault::Disk(cause) => {
                Self::Write { path: folder.into(), cause: io::Error::other(cause) }
            }
            fault => StoreError { path: backup.into(), fault }.into(),
        }
    }

    fn full(path: &Path) -> Self {
        Self::Write { path: path.into(), cause: io::Error::other("the disk is full") }
    }
}
