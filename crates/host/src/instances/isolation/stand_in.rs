//! What a server gets in place of a `dir` that also holds the node's files, as the default one does.
//!
//! No kernel rule lets a process make any file in a folder, and yet keeps it from a `peers.toml` that
//! is replaced there later. So the server works in a second folder, the *view*, within the first. A
//! plain file is in both by a hard link. Any other entry is *lent*: the view has a link to it, or a
//! place to mount it on. What the server makes, replaces or removes in the view is repeated in `dir`,
//! but never over something that another has put there. The last server to end clears the view away.
//!
//! If the node cannot write in `dir`, the view is in its state folder, and new files stay there.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use serde::{Deserialize, Serialize};

use super::rules::{Rules, is_folder, names_in};
use crate::instances::Identity;

const VIEW: &str = "view";
const RECORD: &str = "record";
/// Where an entry is made, before a rename puts it in its place.
const DRAFT: &str = "draft";

pub struct StandIn {
    /// Holds the view and the record. Whoever changes either has locked it.
    pub path: PathBuf,
    pub dir: PathBuf,
}

pub(super) struct View {
    pub path: PathBuf,
    /// The entries of `dir` that the view has a place for.
    pub to_mount: Vec<OsString>,
}

/// How the two folders stood when they were last in step.
#[derive(Default)]
struct Record {
    guarded: BTreeSet<OsString>,
    pairs: BTreeMap<OsString, Pair>,
}

/// The two files that have one name.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Pair {
    real: Identity,
    view: Identity,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    /// One file under both names.
    Shared,
    LentByLink,
    LentByMount,
    /// The server has made it, and `dir` has a link to it.
    Made,
}

/// A running server's hold on a stand-in, which is a shared lock on the view.
pub struct ViewLock {
    stand_in: StandIn,
    hold: File,
    /// Absent if the user has run out of inotify instances.
    notices: Option<OwnedFd>,
}

impl StandIn {
    fn view(&self) -> PathBuf {
        self.path.join(VIEW)
    }

    /// Makes the stand-in if need be, and keeps it from being cleared away.
    pub fn occupy(self) -> io::Result<ViewLock> {
        let _turn = loop {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
            match self.take_turn() {
                Ok(turn) if turn.metadata()?.nlink() > 0 => break turn,
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                // The last server to end has just cleared it away.
                _ => {}
            }
        };
        fs::create_dir_all(self.view())?;
        let hold = File::open(self.view())?;
        hold.try_lock_shared()?;
        let notices = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let notices = notices.filter(|it| inotify::add_watch(it, self.view(), changes).is_ok());
        Ok(ViewLock { stand_in: self, hold, notices })
    }

    /// Brings what is new in `dir` into the view, for a server that is about to start.
    pub(super) fn refresh(&self, rules: &Rules, mounts: bool) -> io::Result<View> {
        let _turn = self.take_turn()?;
        let mut record = self.load()?;
        record.guarded = rules.guarded_names();
        self.write_through(&mut record);
        for name in BTreeSet::from_iter(names_in(&self.dir).chain(record.pairs.keys().cloned())) {
            let (real, view) = self.both(&name);
            let is_guarded = record.guarded.contains(&name);
            let is_current = |pair: &Pair| match pair.kind {
                Kind::Shared | Kind::Made => !is_guarded && Some(pair.real) == identity(&real),
                Kind::LentByLink => {
                    Some(pair.real) == identity(&real) && (!mounts || real.is_symlink())
                }
                // Any place of the right kind will do, and running servers have their mounts on this one.
                Kind::LentByMount => {
                    mounts
                        && real.exists()
                        && !real.is_symlink()
                        && is_folder(&real) == is_folder(&view)
                }
            };
            if record.pairs.get(&name).is_some_and(is_current) {
                continue;
            }
            // A folder that the server has filled stays as it is.
            if remove(&view).is_err() {
                continue;
            }
            record.pairs.remove(&name);
            let Ok(found) = real.symlink_metadata() else { continue };
            let kind = if found.is_file() && !is_guarded && fs::hard_link(&real, &view).is_ok() {
                Ok(Kind::Shared)
            } else if !mounts {
                symlink(&real, &view).map(|()| Kind::LentByLink)
            } else if found.is_symlink() {
                fs::read_link(&real).and_then(|to| symlink(to, &view)).map(|()| Kind::LentByLink)
            } else if found.is_dir() {
                fs::create_dir(&view).map(|()| Kind::LentByMount)
            } else {
                File::create_new(&view).map(|_| Kind::LentByMount)
            };
            match kind {
                Ok(kind) => record.note(name, &real, &view, kind),
                // A running server has made an entry of this name first.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
        self.store(&record)?;
        let to_mount = record.pairs.into_iter().filter(|(_, pair)| pair.kind == Kind::LentByMount);
        Ok(View { path: self.view(), to_mount: to_mount.map(|(name, _)| name).collect() })
    }

    /// Repeats in `dir` what servers have done in the view. What fails is tried again the next time.
    fn write_through(&self, record: &mut Record) {
        for name in BTreeSet::from_iter(names_in(&self.view()).chain(record.pairs.keys().cloned()))
        {
            let (real, view) = self.both(&name);
            let (known, now) = (record.pairs.get(&name).copied(), identity(&view));
            if known.map(|pair| pair.view) == now {
                continue;
            }
            let may_change = !record.guarded.contains(&name)
                && identity(&real).is_none_or(|real| known.is_some_and(|pair| pair.real == real));
            if may_change && now.is_some() {
                if let Ok((kind, view)) = self.publish(&name)
                    && let Some(real) = identity(&real)
                {
                    record.pairs.insert(name, Pair { real, view, kind });
                    continue;
                }
                if !is_folder(&real) {
                    continue;
                }
            }
            // What was only lent is never removed: the server may just have renamed its link.
            let is_its_own = known.is_some_and(|it| matches!(it.kind, Kind::Shared | Kind::Made));
            if !(may_change && is_its_own) || remove(&real).is_ok() {
                record.pairs.remove(&name);
            }
        }
    }

    /// Puts an entry of the view into `dir`. Also tells which file that was, since the server may
    /// replace it at any moment.
    fn publish(&self, name: &OsStr) -> io::Result<(Kind, Identity)> {
        let ((real, view), draft) = (self.both(name), self.path.join(DRAFT));
        remove(&draft)?;
        let found = view.symlink_metadata()?;
        let published = if found.is_file() && fs::hard_link(&view, &draft).is_ok() {
            (Kind::Shared, Identity::of(&draft.symlink_metadata()?))
        } else {
            symlink(view.strip_prefix(&self.dir).unwrap_or(&view), &draft)?;
            (Kind::Made, Identity::of(&found))
        };
        fs::rename(&draft, real)?;
        Ok(published)
    }

    /// Moves what servers have made into `dir`. Whatever has no place there stays in the view.
    fn clear_away(&self, record: &mut Record) -> io::Result<()> {
        for (name, pair) in record.pairs.clone() {
            let (real, view) = self.both(&name);
            if identity(&view) != Some(pair.view) {
                continue;
            }
            if pair.kind != Kind::Made {
                // A folder that is not empty keeps the view from being removed below.
                remove(&view).unwrap_or_default();
            } else if identity(&real).is_none_or(|real| real == pair.real) {
                remove(&real)?;
                fs::rename(view, real)?;
            }
            record.pairs.remove(&name);
        }
        self.store(record)?;
        if fs::remove_dir(self.view()).is_ok() {
            fs::remove_dir_all(&self.path)?;
        }
        Ok(())
    }

    fn both(&self, name: &OsStr) -> (PathBuf, PathBuf) {
        (self.dir.join(name), self.view().join(name))
    }

    fn take_turn(&self) -> io::Result<File> {
        let folder = File::open(&self.path)?;
        folder.lock()?;
        Ok(folder)
    }

    /// Without a record that can be read, as after a power cut, nothing in `dir` is replaced or removed.
    fn load(&self) -> io::Result<Record> {
        let text = match fs::read(self.path.join(RECORD)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            text => text?,
        };
        let (guarded, pairs): (_, Vec<_>) = serde_json::from_slice(&text).unwrap_or_default();
        Ok(Record { guarded, pairs: pairs.into_iter().collect() })
    }

    /// This runs whenever a server makes a file, and a lost record is harmless. So it does not use
    /// `WholeFile`, which would wait for the disk twice.
    fn store(&self, record: &Record) -> io::Result<()> {
        let draft = self.path.join(DRAFT);
        remove(&draft)?;
        fs::write(&draft, serde_json::to_vec(&(&record.guarded, Vec::from_iter(&record.pairs)))?)?;
        fs::rename(draft, self.path.join(RECORD))
    }
}

impl Record {
    fn note(&mut self, name: OsString, real: &Path, view: &Path, kind: Kind) {
        if let Some((real, view)) = identity(real).zip(identity(view)) {
            self.pairs.insert(name, Pair { real, view, kind });
        }
    }
}

impl ViewLock {
    /// Can be read when the view has changed.
    pub fn notices(&self) -> Option<BorrowedFd<'_>> {
        self.notices.as_ref().map(OwnedFd::as_fd)
    }

    /// A failure loses nothing: the files are in the view, and the next try finds them.
    pub fn catch_up(&self) {
        let mut has_changed = self.notices.is_none();
        if let Some(notices) = &self.notices {
            // One pass answers all notices that are there now. It does not matter what they say.
            let waiting = rustix::io::ioctl_fionread(notices).unwrap_or_default();
            has_changed =
                waiting > 0 && rustix::io::read(notices, &mut vec![0; waiting as usize]).is_ok();
        }
        if has_changed {
            self.in_step(|_| Ok(())).unwrap_or_default();
        }
    }

    pub fn leave(self) -> io::Result<()> {
        self.in_step(|record| match self.hold.try_lock() {
            Ok(()) => self.stand_in.clear_away(record),
            // Release the lock now, or the next server to end would think that this one still runs.
            Err(TryLockError::WouldBlock) => self.hold.unlock(),
            Err(TryLockError::Error(error)) => Err(error),
        })
    }

    fn in_step(&self, then: impl FnOnce(&mut Record) -> io::Result<()>) -> io::Result<()> {
        let _turn = self.stand_in.take_turn()?;
        let mut record = self.stand_in.load()?;
        self.stand_in.write_through(&mut record);
        self.stand_in.store(&record)?;
        then(&mut record)
    }
}

fn identity(path: &Path) -> Option<Identity> {
    path.symlink_metadata().ok().map(|found| Identity::of(&found))
}

/// Removes a file, a link or an empty folder, if there is one.
fn remove(path: &Path) -> io::Result<()> {
    match if is_folder(path) { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
