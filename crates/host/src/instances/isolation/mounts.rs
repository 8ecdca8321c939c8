//! Isolation by a mount namespace, in which all is read-only and the secrets are covered.
//!
//! The server then gives up the capability to unmount, and a namespace of its own making gets the
//! mounts locked together. From a user namespace it can trace no process outside.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Context;
use rustix::fs::{CWD, FileType, fstat, readlinkat};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::rules::{Rules, is_folder, names_in};
use super::stand_in::View;
use super::{handle, landlock};

/// The user namespace that a mount namespace belongs to.
#[derive(PartialEq)]
pub(super) enum Owner {
    Host,
    Own,
}

#[expect(deprecated, reason = "it is unsound only with the flag FILES, among threads")]
pub(super) fn enter() -> anyhow::Result<Owner> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    // In a user namespace, root would lose its way into other users' folders. It does without one
    // if Landlock can keep it from other processes.
    let owner = if landlock::can_shield() && rustix::thread::unshare(UnshareFlags::NEWNS).is_ok() {
        Owner::Host
    } else {
        rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS).context("unshare")?;
        fs::write("/proc/self/setgroups", "deny").context("setgroups")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1")).context("uid_map")?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1")).context("gid_map")?;
        Owner::Own
    };
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", private).context("mount")?;
    Ok(owner)
}

pub(super) fn enforce(rules: &Rules, view: Option<&View>) -> anyhow::Result<()> {
    let writable = BTreeSet::from_iter(rules.writable());
    for tree in &writable {
        if let Some(tree) = unless_gone(handle(CWD, tree))? {
            bind(&tree, &tree)?;
        }
    }
    make_read_only_but_for(&writable)?;

    // A cover on a file falls off when the file is replaced, as editors and `peer add` do. So its
    // folder is replaced too, by one with the entries of this moment.
    let frozen = BTreeSet::from_iter(rules.folders_of_hidden_files());
    let hidden = BTreeSet::from_iter(rules.hidden());
    let mut places = &frozen | &hidden;
    places.extend(view.map(|_| rules.dir()));
    let null = handle(CWD, Path::new("/dev/null"))?;
    // Inner covers come first, and are carried along when the tree around them is mounted elsewhere.
    let (devices, others): (Vec<_>, Vec<_>) =
        places.into_iter().rev().partition(|it| *it == Path::new("/dev"));
    for place in others.into_iter().chain(devices) {
        let covered = match view {
            Some(view) if place == rules.dir() => stand_in(view, place),
            _ if !hidden.contains(place) => rebuild(place, names_in(place).map(PathBuf::from)),
            _ if is_folder(place) => {
                let kept = rules.exceptions().filter_map(|path| path.strip_prefix(place).ok());
                let links = ["/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"].map(Path::new);
                let links = links.into_iter().filter_map(|path| path.strip_prefix(place).ok());
                rebuild(place, kept.chain(links).map(PathBuf::from))
            }
            _ => cover_file(place, &null),
        };
        covered.with_context(|| format!("cannot cover {}", place.display()))?;
    }
    Ok(())
}

/// Even root without capabilities owns /etc, /sys and /proc/sys, and any user owns their profile.
fn make_read_only_but_for(writable: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
    for (point, mut flags) in mount_points()? {
        if point.ancestors().any(|tree| writable.contains(tree)) {
            continue;
        }
        if !point.starts_with("/dev") {
            flags |= MountFlags::NODEV;
        }
        match mount_remount(&point, flags | MountFlags::BIND | MountFlags::RDONLY, "") {
            // It lies under another mount, or where this user cannot go.
            Ok(()) | Err(Errno::NOENT | Errno::NOTDIR | Errno::INVAL | Errno::ACCESS) => {}
            Err(error) => {
                return Err(error).context(format!("cannot make {} read-only", point.display()));
            }
        }
    }
    Ok(())
}

/// Each with the flags that a remount has to repeat.
fn mount_points() -> io::Result<BTreeMap<PathBuf, MountFlags>> {
    let flag = |option: &[u8]| match option {
        b"nosuid" => MountFlags::NOSUID,
        b"nodev" => MountFlags::NODEV,
        b"noexec" => MountFlags::NOEXEC,
        _ => MountFlags::empty(),
    };
    let table = fs::read("/proc/self/mountinfo")?;
    let mounts = table.split(|byte| *byte == b'\n').filter_map(|line| {
        let mut fields = line.split(|byte| *byte == b' ').skip(4);
        let point = unescape(fields.next()?);
        Some((point, fields.next()?.split(|byte| *byte == b',').map(flag).collect()))
    });
    Ok(mounts.collect())
}

/// The kernel writes white space and backslashes as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(<[u8]>::split_first_chunk::<3>) {
        path.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

pub(super) fn cover_with_empty_folder(folder: &Path) -> anyhow::Result<()> {
    mount("tmpfs", folder, "tmpfs", MountFlags::NOSUID, c"mode=755").context("mount")
}

/// Replaces `folder` by a read-only one that has only the paths `kept`.
fn rebuild(folder: &Path, kept: impl Iterator<Item = PathBuf>) -> anyhow::Result<()> {
    let kept = Vec::from_iter(kept);
    let Some(real) = unless_gone(handle(CWD, folder))? else { return Ok(()) };
    cover_with_empty_folder(folder)?;
    for path in kept {
        let Some(source) = unless_gone(handle(&real, &path))? else { continue };
        let target = folder.join(path);
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        match FileType::from_raw_mode(fstat(&source)?.st_mode) {
            FileType::Symlink => {
                symlink(OsString::from_vec(readlinkat(&source, "", [])?.into_bytes()), target)?;
                continue;
            }
            _ if target.exists() => {}
            FileType::Directory => fs::create_dir(&target)?,
            _ => drop(File::create(&target)?),
        }
        bind(&source, &handle(CWD, &target)?)?;
    }
    Ok(mount_remount(folder, MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID, "")?)
}

/// A device on a mount that allows none cannot be opened, even by root.
fn cover_file(file: &Path, null: &OwnedFd) -> anyhow::Result<()> {
    if let Some(target) = unless_gone(handle(CWD, file))?.filter(|_| !file.is_symlink()) {
        bind(null, &target)?;
        let closed =
            MountFlags::RDONLY | MountFlags::NODEV | MountFlags::NOSUID | MountFlags::NOEXEC;
        mount_remount(file, MountFlags::BIND | closed, "")?;
    }
    Ok(())
}

fn stand_in(view: &View, dir: &Path) -> anyhow::Result<()> {
    let real = handle(CWD, dir)?;
    bind(&handle(CWD, &view.path)?, &real)?;
    for name in &view.to_mount {
        let source = unless_gone(handle(&real, Path::new(name)))?;
        if let Some((source, target)) = source.zip(unless_gone(handle(CWD, &dir.join(name)))?) {
            bind(&source, &target)?;
        }
    }
    Ok(())
}

fn bind(source: &OwnedFd, target: &OwnedFd) -> anyhow::Result<()> {
    let path = |handle: &OwnedFd| format!("/proc/self/fd/{}", handle.as_raw_fd());
    match mount_bind_recursive(path(source), path(target)) {
        // One of the two has been deleted meanwhile.
        Ok(()) | Err(Errno::NOENT) => Ok(()),
        Err(error) => {
            let name = fs::read_link(path(target)).unwrap_or_default();
            Err(error).context(format!("cannot mount {}", name.display()))
        }
    }
}

/// What this user cannot reach is as good as gone.
fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_may_have_spaces_and_backslashes() {
        assert_eq!(unescape(br"/my\040disk\134040"), Path::new(r"/my disk\040"));
    }
}
