//! Which paths a server may read and write. All are free of links, but for their last part.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, ensure};

use super::Plan;
use crate::config::save::OWN_PREFIX;

/// All of `/dev` that a server gets. The rest has the disks, and the operator's terminal.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Some runtimes, such as Java's, write there whatever `TMPDIR` says.
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// The sockets of services that would run a command for the node's user, outside the isolation.
const SERVICES: [&str; 6] = [
    "/run/systemd/private",
    "/run/dbus",
    "/run/user",
    "/run/docker.sock",
    "/run/containerd",
    "/run/podman",
];

pub(super) struct Rules {
    dir: PathBuf,
    hidden: BTreeSet<PathBuf>,
    /// The node's files, and every folder and link on the way to one. None may be replaced.
    guarded: BTreeSet<PathBuf>,
    /// A server can write beneath these, except for what is guarded.
    open: BTreeSet<PathBuf>,
}

impl Rules {
    pub fn new(plan: &Plan, dir: &Path) -> anyhow::Result<Self> {
        let real = |path: &Path| {
            path.canonicalize().with_context(|| format!("cannot open {}", path.display()))
        };
        let (dir, data) = (real(dir)?, real(Path::new(&plan.data))?);
        let secrets = BTreeSet::from_iter(plan.secrets.iter().flat_map(|it| places(Path::new(it))));
        let ways =
            plan.secrets.iter().chain(&plan.trusted).flat_map(|it| Path::new(it).ancestors());
        let guarded =
            ways.flat_map(places).flat_map(|it| Vec::from_iter(it.ancestors().map(PathBuf::from)));
        let guarded = BTreeSet::from_iter(guarded);

        let mut open = BTreeSet::from([dir.clone()]);
        for path in &plan.writable {
            open.insert(real(Path::new(path))?);
        }
        for path in open.iter().filter(|path| !path.starts_with(&data)) {
            ensure!(
                !secrets.iter().any(|secret| path.starts_with(secret)),
                "{} is where the node keeps its keys or stores; give the server another folder",
                path.display()
            );
        }
        open.insert(data);
        let temporary = TEMPORARY.iter().filter_map(|it| fs::canonicalize(it).ok());
        open.extend(temporary.filter(|it| !guarded.contains(it)));

        let user = rustix::process::geteuid().as_raw();
        let logins =
            [Some(format!("/tmp/tmux-{user}").into()), env::home_dir().map(|it| it.join(".ssh"))];
        let hosts =
            SERVICES.iter().chain(&["/dev"]).map(PathBuf::from).chain(logins.into_iter().flatten());
        let hidden = hosts.filter_map(|it| it.canonicalize().ok()).chain(secrets).collect();
        Ok(Self { dir, hidden, guarded, open })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn allow(&mut self, folder: PathBuf) {
        self.open.insert(folder);
    }

    /// Whether `path` is one of the node's files, or on the way to one.
    pub fn guards(&self, path: &Path) -> bool {
        self.guarded.contains(path)
    }

    /// The names in `dir` that a server may not make, replace or remove.
    pub fn guarded_names(&self) -> BTreeSet<OsString> {
        let within = self
            .guarded
            .iter()
            .chain(&self.hidden)
            .filter_map(|it| it.strip_prefix(&self.dir).ok());
        within.filter_map(|it| it.iter().next()).map(Into::into).collect()
    }

    pub fn hidden(&self) -> impl Iterator<Item = &Path> {
        self.hidden.iter().map(PathBuf::as_path)
    }

    /// The folders in which a hidden file is, or may appear.
    pub fn folders_of_hidden_files(&self) -> impl Iterator<Item = &Path> {
        self.hidden().filter(|path| !is_folder(path)).filter_map(Path::parent)
    }

    /// A mount on `/` has no effect on a process that is already there.
    pub fn can_be_mounted(&self) -> bool {
        self.folders_of_hidden_files().chain([self.dir()]).all(|it| it.parent().is_some())
    }

    /// What a server gets even if it is within a hidden folder.
    pub fn exceptions(&self) -> impl Iterator<Item = &Path> {
        self.open.iter().map(PathBuf::as_path).chain(Self::devices())
    }

    pub fn devices<'a>() -> impl Iterator<Item = &'a Path> {
        DEVICES.iter().map(Path::new).filter(|device| device.exists())
    }

    /// The largest trees in which nothing is hidden.
    pub fn readable(&self) -> Vec<PathBuf> {
        let ways = self.hidden().flat_map(Path::ancestors).map(PathBuf::from).collect();
        self.around(Path::new("/"), &ways)
    }

    /// The largest trees in which all may be changed.
    pub fn writable(&self) -> Vec<PathBuf> {
        let trees = self.open.iter().flat_map(|root| self.around(root, &self.guarded));
        trees.filter(|tree| !self.hidden.contains(tree)).collect()
    }

    /// `root` if it is none of `avoided`; otherwise all that branches off from those beneath it.
    fn around(&self, root: &Path, avoided: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        if !avoided.contains(root) {
            return vec![root.into()];
        }
        let is_hidden =
            |path: &Path| self.hidden().any(|it| it.starts_with(root) && path.starts_with(it));
        let folders =
            avoided.iter().filter(|it| it.starts_with(root) && is_folder(it) && !is_hidden(it));
        let branches =
            folders.flat_map(|folder| names_in(folder).map(move |name| folder.join(name)));
        branches.filter(|path| !avoided.contains(path) && !path.is_symlink()).collect()
    }
}

/// What a server could be given of a folder. One that cannot be listed gives nothing.
pub(super) fn names_in(folder: &Path) -> impl Iterator<Item = OsString> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name()).filter(|name| !is_own(name))
}

fn is_own(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(OWN_PREFIX.as_bytes())
}

pub(super) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

/// Where `path` is, even if nothing is there yet; and where it leads, if it is a link.
fn places(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    let place = folder.zip(path.file_name()).map(|(folder, name)| folder.join(name));
    place.into_iter().chain(path.canonicalize())
}
