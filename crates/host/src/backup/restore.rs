//! From a backup to stores that a node may start with.
//!
//! The present stores are never opened, so they may be damaged or missing. They are moved aside
//! only once all the new ones are checked, revived and synced.

use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{self, Path, PathBuf};
use std::{fmt, fs, io};

use super::error::Flaw;
use super::{Archive, Error};
use crate::config::{Config, keys};
use crate::database;
use crate::mesh::stored::{Meta, Pin};
use crate::process::Clock;
use crate::scratch::Scratch;
use crate::store::{Fault, Image, NodeStore, StateFolder, Store};

#[derive(Debug)]
pub struct Restored {
    pub players: u64,
    pub kept: Vec<Kept>,
}

/// Where what was replaced is.
#[derive(Debug)]
pub enum Kept {
    Folder(PathBuf),
    /// The prefix of their names.
    Tables(String),
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(f, "what was replaced is in {}", folder.display()),
            Self::Tables(prefix) => write!(f, "what was replaced is in the tables {prefix}*"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The node's own store stays as it is.
    Vault,
    /// The node starts with an empty store of its own.
    Host,
    /// The same, and the backup takes the place of any newer vault on other nodes.
    Mesh,
}

pub fn restore(config: &Config, archive: &mut Archive, scope: Scope) -> Result<Restored, Error> {
    if !archive.has(Store::Vault) {
        return Err(Flaw::NoVault(archive.manifest.node.clone()).at(archive.path()));
    }
    if config.vault.is_none() || config.vault_is_database && config.database.is_none() {
        return Err(Error::NotTheVault(config.name.clone()));
    }
    let incoming = Incoming::prepare(config)?;
    let (image, now) = (archive.unpack(&incoming.scratch)?, Clock::wall());
    let (path, mut kept) = (image.path().to_owned(), Vec::new());
    incoming.give(config, &path)?;
    let unusable = |fault| Error::of_image(archive.path(), fault, &incoming.scratch);
    let players = image.players().map_err(unusable)?;
    let store = image.revive(now).map_err(unusable)?;
    if scope != Scope::Vault {
        let name = Store::Node.incoming_file();
        incoming.scratch.create(&name).map_err(unwritable(config))?;
        let path = incoming.scratch.path().join(name);
        let vault = (scope == Scope::Mesh).then(|| Pin::after(None, store, now));
        NodeStore::lay_out(&path, &config.name, Meta { vault, ..Meta::default() })
            .map_err(unusable)?;
        incoming.give(config, &path)?;
    }
    if let Some(database) = &config.database {
        let image = Image::open(&path).map_err(unusable)?;
        kept.extend(database::upload(database, &image, &|_| {})?.map(Kept::Tables));
        drop(image);
        fs::remove_file(path).map_err(unwritable(config))?;
    }
    kept.extend(incoming.swap_in(config)?);
    Ok(Restored { players, kept })
}

fn unwritable(config: &Config) -> impl Fn(io::Error) -> Error {
    |cause| Error::Write { path: config.state.clone(), cause }
}

/// Room for new stores, in the state folder of a node that is stopped and cannot start meanwhile.
///
/// Files that root makes go to the user who has the stores, or else the node's key.
pub(super) struct Incoming {
    pub scratch: Scratch,
    folder: StateFolder,
    user: User,
}

impl Incoming {
    pub fn prepare(config: &Config) -> Result<Self, Error> {
        let state = path::absolute(&config.state).map_err(unwritable(config))?;
        let key = config.keys.join(keys::NODE_FILE);
        let user = User::of_node(&[&state.join(Store::Node.file()), &state, &key]);
        let unused: Vec<_> = state.ancestors().take_while(|folder| !folder.exists()).collect();
        let unused = if unused.is_empty() && is_blank(&state) { vec![&*state] } else { unused };

        let folder = StateFolder::lock(&state).map_err(|error| match error.fault {
            Fault::InUse => Error::Running(error.path),
            _ => error.into(),
        })?;
        unused.iter().try_for_each(|folder| user.give(folder)).map_err(unwritable(config))?;
        Ok(Self { scratch: Scratch::within(&state).map_err(unwritable(config))?, folder, user })
    }

    pub fn give(&self, config: &Config, path: &Path) -> Result<(), Error> {
        self.user.give(path).map_err(unwritable(config))
    }

    pub fn swap_in(self, config: &Config) -> Result<Option<Kept>, Error> {
        self.give(config, self.scratch.path())?;
        let kept = self.folder.swap_in(self.scratch);
        Ok(kept
            .map_err(|cause| Error::Swap { path: config.state.clone(), cause })?
            .map(Kept::Folder))
    }
}

/// Whether `folder` is as a new disk's mount point is.
fn is_blank(folder: &Path) -> bool {
    let is_fscks = |entry: fs::DirEntry| entry.file_name() == "lost+found";
    fs::read_dir(folder).is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_fscks)))
}

/// The user and group that the node runs as, if this process is root and they are not.
struct User(Option<(u32, u32)>);

impl User {
    fn of_node(possessions: &[&Path]) -> Self {
        let found = possessions.iter().filter_map(|path| fs::metadata(path).ok());
        let owner = found.map(|found| (found.uid(), found.gid())).find(|(user, _)| *user != 0);
        Self(owner.filter(|_| rustix::process::geteuid().is_root()))
    }

    fn give(&self, path: &Path) -> io::Result<()> {
        self.0.map_or(Ok(()), |(user, group)| lchown(path, Some(user), Some(group)))
    }
}
