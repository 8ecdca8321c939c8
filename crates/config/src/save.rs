//! The only code that writes configuration. A file appears whole or not at all, a secret is never
//! readable by others even for a moment, and two edits at once take turns.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{ConfigError, Draft, read_text, sharing, unreadable};

/// Begins the name of all that zonemesh keeps for a while among the user's files. No server gets those.
pub const OWN_PREFIX: &str = ".zonemesh-";

pub const SECRET: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {path:?}: {cause}; check the disk, and that this user may write there")]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

/// `peers.toml`, held against other editors until this is dropped.
#[derive(Debug)]
pub struct Editor {
    pub draft: Draft,
    /// With links followed, so that saving replaces the file and not a link to it.
    target: PathBuf,
    /// What is on the disk, if anything.
    saved: Option<String>,
    _lock: File,
}

impl Editor {
    pub fn open(path: &Path) -> Result<Self, ConfigError> {
        Self::open_or(path, None)
    }

    /// Starts from `blank` if there is no file yet.
    pub fn open_or(path: &Path, blank: Option<&str>) -> Result<Self, ConfigError> {
        let unreadable = |error| unreadable(&error).at(path);
        let target = match path.canonicalize() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && blank.is_some() => path.into(),
            target => target.map_err(unreadable)?,
        };
        // Saving puts another file in this one's place, so the lock is on the folder.
        let _lock = File::open(folder_of(&target)).map_err(unreadable)?;
        _lock.lock().map_err(unreadable)?;
        let exists = target.try_exists().map_err(unreadable)?;
        let saved = exists.then(|| read_text(path)).transpose()?;
        let text = saved.as_deref().or(blank).unwrap_or_default();
        Ok(Self {
            draft: Draft::parse(text).map_err(|problem| problem.at(path))?,
            target,
            saved,
            _lock,
        })
    }

    /// Whether there was anything to write.
    pub fn save(&self) -> Result<bool, WriteError> {
        let text = self.draft.text();
        let changed = self.saved.as_ref() != Some(&text);
        if changed {
            write(&self.target, &text, PUBLIC)?;
        }
        Ok(changed)
    }
}

/// Makes the folder that the file `path` goes in.
pub fn make_folder_for(path: &Path) -> Result<(), WriteError> {
    fs::create_dir_all(folder_of(path)).map_err(|cause| WriteError { path: path.into(), cause })
}

/// A new file gets `mode`; one that is replaced keeps its mode and its owner. A secret that root
/// makes goes to the owner of its folder, or the service's user could not read it. In a
/// folder that is shared with the zones, their token is theirs to read.
pub fn write(path: &Path, text: &str, mode: u32) -> Result<(), WriteError> {
    let attempt = || {
        let folder = folder_of(path);
        let mut new = NamedTempFile::with_prefix_in(OWN_PREFIX, folder)?;
        new.write_all(text.as_bytes())?;
        let permissions = match fs::metadata(path) {
            Ok(old) => {
                fchown(&new, Some(old.uid()), Some(old.gid()))?;
                old.permissions()
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                if mode == SECRET && rustix::process::geteuid().is_root() {
                    let folder = fs::metadata(folder)?;
                    fchown(&new, Some(folder.uid()), Some(folder.gid()))?;
                }
                Permissions::from_mode(if mode == SECRET { sharing::mode(path) } else { mode })
            }
            Err(error) => return Err(error),
        };
        new.as_file().set_permissions(permissions)?;
        new.as_file().sync_all()?;
        new.persist(path)?;
        File::open(folder)?.sync_all()
    };
    attempt().map_err(|cause| WriteError { path: path.into(), cause })
}

pub(super) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}
