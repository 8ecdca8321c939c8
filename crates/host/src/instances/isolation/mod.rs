//! Keeps a server from the node's secrets, and from all that would lead to them.
//!
//! [`Rules`] say what is hidden and what can be written; the rest can only be read. Either [`mounts`]
//! or [`landlock`] enforces them alone. Both name what a server gets, and not what it is denied: a
//! folder that holds a secret is never given whole, so it does not matter what appears there later.

mod landlock;
mod mounts;
mod rules;
mod stand_in;
mod syscalls;

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use rustix::fs::{Access, Mode, OFlags, access, openat};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use serde::{Deserialize, Serialize};

use self::rules::Rules;
pub(super) use self::stand_in::{StandIn, ViewLock};
use super::helper::Helper;
use crate::backup;
use crate::config::Config;
use crate::config::save::OWN_PREFIX;
use crate::model::digest;

/// What the node knows of one server's isolation. All paths are absolute.
#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    secrets: Vec<OsString>,
    /// What the node runs or reads, and so must not be changed.
    trusted: Vec<OsString>,
    data: OsString,
    /// The template's `writable`.
    writable: Vec<OsString>,
    /// Where the stand-in is, and the folder that it is for.
    stand_in: Option<(OsString, OsString)>,
}

impl Plan {
    /// `owner` tells this node from others whose servers run in the same `dir`.
    pub fn new(
        config: &Config,
        owner: &str,
        dir: &Path,
        data: &Path,
        writable: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let absolute = |paths: Vec<PathBuf>| -> io::Result<Vec<OsString>> {
            paths.iter().map(|path| Ok(std::path::absolute(path)?.into())).collect()
        };
        let mut plan = Self {
            secrets: absolute(config.secrets().into_iter().chain(backup::known(config)).collect())?,
            trusted: absolute(
                (config.sources.public.iter().cloned())
                    .chain([own_program()?])
                    .chain(login_files_within(dir))
                    .collect(),
            )?,
            data: data.into(),
            writable: absolute(writable.iter().map(|path| config.folder().join(path)).collect())?,
            stand_in: None,
        };
        let rules = Rules::new(&plan, dir)?;
        let dir = rules.dir();
        if rules.guards(dir) {
            let (home, name) = match access(dir, Access::WRITE_OK) {
                Ok(()) => (dir.into(), owner.into()),
                Err(_) => {
                    let name = digest(&[dir.as_os_str().as_encoded_bytes()]);
                    (data.parent().unwrap_or(data).canonicalize()?, format!("{name:016x}"))
                }
            };
            plan.stand_in = Some((home.join(format!("{OWN_PREFIX}{name}")).into(), dir.into()));
        }
        Ok(plan)
    }

    pub fn stand_in(&self) -> Option<StandIn> {
        self.stand_in.as_ref().map(|(path, dir)| StandIn { path: path.into(), dir: dir.into() })
    }

    /// Isolates this process, which must have one thread. Gives the path at which it then has `dir`.
    pub fn apply(&self, dir: &Path) -> anyhow::Result<PathBuf> {
        let mut rules = Rules::new(self, dir)?;
        let no_mounts = if rules.can_be_mounted() {
            probe_apart().err()
        } else {
            Some(anyhow::anyhow!("the node's files are directly in /"))
        };
        if let Some(cause) = &no_mounts
            && !landlock::is_available()
        {
            bail!(
                "this host has no Landlock, and user namespaces cannot be used ({cause}); enable \
                 either, or set `isolate = false` in the template, which lets the server read the \
                 node's secrets"
            );
        }
        let view = self.stand_in().map(|stand_in| stand_in.refresh(&rules, no_mounts.is_none()));
        let view = view.transpose().with_context(|| format!("cannot prepare {}", dir.display()))?;
        if let Some(view) = &view {
            rules.allow(view.path.clone());
        }

        set_no_new_privs(true)?;
        if no_mounts.is_none() {
            let namespace = mounts::enter()?;
            mounts::enforce(&rules, view.as_ref())?;
            landlock::shield_other_processes()?;
            keep_capabilities(if namespace == mounts::Owner::Host {
                ROOTS
            } else {
                CapabilitySet::empty()
            })?;
            Ok(dir.into())
        } else {
            landlock::enforce(&rules)?;
            syscalls::close_landlocks_gaps()?;
            keep_capabilities(ROOTS)?;
            Ok(view.map_or(dir.into(), |view| view.path))
        }
    }
}

/// What a server keeps of root's powers: a `dir` that is another user's, and a low port. Neither
/// gets past Landlock or a mount.
const ROOTS: CapabilitySet = CapabilitySet::DAC_OVERRIDE.union(CapabilitySet::NET_BIND_SERVICE);

/// Under `no_new_privs`, not even root gets the others back by executing a program.
fn keep_capabilities(kept: CapabilitySet) -> io::Result<()> {
    let mut sets = capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    Ok(set_capabilities(None, sets)?)
}

/// What runs as the node's user when someone logs in, if the user's home is within `dir`.
fn login_files_within(dir: &Path) -> Vec<PathBuf> {
    let names = ".ssh .profile .bash_profile .bash_login .bash_logout .bash_aliases .bashrc \
                 .zshenv .zprofile .zshrc";
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let home = home.filter(|home| dir.canonicalize().is_ok_and(|dir| home.starts_with(dir)));
    home.iter().flat_map(|home| names.split(' ').map(|name| home.join(name))).collect()
}

/// Where the node's program is, or was until an upgrade replaced it.
fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path.to_str().and_then(|it| it.strip_suffix(" (deleted)")).map_or(path.clone(), Into::into))
}

/// Some hosts let a process into a user namespace, and then let it do nothing there. It cannot leave
/// again, so another process tries first.
fn probe_apart() -> anyhow::Result<()> {
    let tried = Helper::Probe.command().output()?;
    anyhow::ensure!(tried.status.success(), "{}", String::from_utf8_lossy(&tried.stderr));
    Ok(())
}

pub(super) fn probe() -> anyhow::Result<()> {
    mounts::enter()?;
    mounts::cover_with_empty_folder(Path::new("/dev"))
}

/// A handle on what is at `path` now. A link is not followed, since a server may have made it.
fn handle(base: impl AsFd, path: &Path) -> io::Result<OwnedFd> {
    Ok(openat(base, path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?)
}
