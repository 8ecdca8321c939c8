//! `peers.toml`, the key and token files beside it, and their checks.
//!
//! Loading changes nothing and gives a plain value that can be compared with another. Whatever is
//! refused is refused with its place, its cause and a remedy.

mod access;
mod address;
mod advice;
mod database;
mod diff;
mod edit;
mod error;
mod file;
pub mod items;
pub mod keys;
mod queue;
pub mod save;
mod section;
mod sharing;
mod sources;
mod template;
pub mod tokens;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use russh::keys::PrivateKey;
use zonemesh_proto::{game, model, wire};

pub use access::Access;
pub use address::{Address, Network};
pub use database::{Database, parse_url};
pub use edit::Draft;
pub use error::{ConfigError, Problem};
pub use file::{LISTEN as DEFAULT_LISTEN, NodeSettings, Peer, PeersFile, Sshd};
pub use queue::Cupid;
pub use sources::Sources;
pub use template::{PLACEHOLDERS, locate};
pub use values::user as parse_user;

use crate::game::inventory::Catalogue;
use crate::model::{NodeName, Queue, Template, Timeouts, Token};

/// Where the file is looked for when none is named, in this order.
pub const DEFAULT_PATHS: [&str; 2] = ["./peers.toml", "/etc/zonemesh/peers.toml"];

/// Everything that one node needs to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Config {
    /// The file that this was read from.
    pub path: PathBuf,
    /// The name of the `[[peer]]` that lists this node's key.
    pub name: NodeName,
    pub key: PrivateKey,
    /// The folder of the key and the tokens.
    pub keys: PathBuf,
    pub state: PathBuf,
    pub sources: Sources,
    pub listen: SocketAddr,
    pub socket: Option<PathBuf>,
    /// Where zones may connect from, beside loopback.
    pub networks: Vec<Network>,
    pub ssh_listen: Option<SocketAddr>,
    pub http_listen: Option<SocketAddr>,
    /// Whether the file has `http_listen`, or leaves it to the default.
    pub http_listen_is_set: bool,
    /// Where the others dial this node.
    pub address: Option<Address>,
    /// As written; see [`Self::public_host`].
    pub public_host: Option<String>,
    pub templates: Vec<Arc<Template>>,
    pub queues: Vec<Queue>,
    pub cupids: Vec<Cupid>,
    pub timeouts: Timeouts,
    pub zone_tokens: Vec<Token>,
    pub operator_tokens: Vec<Token>,
    pub vault: Option<NodeName>,
    /// The listed nodes, this one too, that may have a vote in the vault.
    pub voters: BTreeSet<NodeName>,
    /// Where the vault is kept, if that is a database and this node is the vault or a standby.
    pub database: Option<Database>,
    /// Whether the vault is in a database, whether or not this node may serve it.
    pub vault_is_database: bool,
    /// The room for the ledger and the versions of players.
    pub history_mib: usize,
    pub catalogue: Option<Arc<Catalogue>>,
    /// Every listed node but this one.
    pub peers: BTreeMap<NodeName, Peer>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let file = PeersFile::read(path)?;
        if file.has_database() {
            file.check_vault().map_err(|problem| problem.at(path))?;
        }
        let folder = file.keys_folder(path);
        let key = keys::read_private(&folder.join(keys::NODE_FILE))?;
        let Some(this) = file.owner_of(key.public_key()) else {
            return Err(unlisted(&key).at(path));
        };
        let settings = this.overrides.or(&file.node);
        let others = file.peers.iter().filter(|peer| peer.name != this.name);
        let is_vault = file.vault.as_ref() == Some(&this.name);
        let database =
            file.database.as_ref().filter(|it| is_vault || it.standby.contains(&this.name));
        let catalogue = file.items.as_ref().map(|items| items::read(&beside(path, items)));
        Ok(Self {
            path: path.to_owned(),
            name: this.name.clone(),
            state: match &settings.state {
                Some(state) => beside(path, state),
                None => systemd_state().unwrap_or_else(|| default_state(path)),
            },
            sources: file.sources(path),
            listen: settings.listen(),
            socket: settings.socket.as_ref().map(|socket| beside(path, socket)),
            networks: settings.networks.clone(),
            ssh_listen: settings.ssh_listen(),
            http_listen: settings.http_listen(),
            http_listen_is_set: settings.sets_http_listen(),
            address: this.address.clone(),
            public_host: settings.public_host,
            templates: file.templates.clone(),
            queues: file.queues.iter().map(|table| table.queue.clone()).collect(),
            cupids: file.cupids(path, &this.name)?,
            timeouts: file.timeouts,
            zone_tokens: tokens::read(&folder.join(tokens::ZONE_FILE))?,
            operator_tokens: tokens::read(&folder.join(tokens::OPERATOR_FILE))?,
            vault: file.vault.clone(),
            voters: file.peers.iter().filter(|it| it.votes).map(|it| it.name.clone()).collect(),
            database: database.map(|settings| settings.load(path)).transpose()?,
            vault_is_database: file.has_database(),
            history_mib: file.history_mib,
            catalogue: catalogue.transpose()?.map(Arc::new),
            peers: others.map(|p| (p.name.clone(), p.clone())).collect(),
            key,
            keys: folder,
        })
    }

    /// What the peering port is bound to: with `networks`, its port on every address.
    pub fn bound(&self) -> SocketAddr {
        match self.listen {
            listen if self.networks.is_empty() => listen,
            SocketAddr::V4(listen) => (Ipv4Addr::UNSPECIFIED, listen.port()).into(),
            SocketAddr::V6(listen) => (Ipv6Addr::UNSPECIFIED, listen.port()).into(),
        }
    }

    /// Whether this node founds the vault, or serves it from a database.
    pub fn hosts_vault(&self) -> bool {
        self.vault.as_ref() == Some(&self.name) || self.database.is_some()
    }
}

impl PeersFile {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::parse(&read_text(path)?).map_err(|problem| problem.at(path))
    }

    /// This host's entry, if a key that this user can read shows which it is.
    pub fn this_node(&self, path: &Path) -> Option<&Peer> {
        self.owner_of(&keys::find_public(&self.keys_folder(path))?)
    }

    fn sources(&self, path: &Path) -> Sources {
        let url = self.database.iter().map(|it| &it.url_file);
        let passwords = self.queues.iter().filter_map(|it| Some(&it.cupid.as_ref()?.1));
        let public = self.database.iter().flat_map(|it| &it.ca_file).chain(&self.items);
        Sources {
            secret: url.chain(passwords).map(|file| beside(path, file)).collect(),
            public: public.map(|file| beside(path, file)).collect(),
        }
    }

    /// The folder of this host's key and tokens, if this file is at `path`.
    pub fn keys_folder(&self, path: &Path) -> PathBuf {
        beside(path, self.keys.as_deref().unwrap_or(Path::new("keys")))
    }
}

fn unlisted(key: &PrivateKey) -> Problem {
    Problem::new(
        format!("no [[peer]] has this host's key, {}", keys::to_text(key.public_key())),
        "run `zonemesh init --name NAME` to list it",
    )
}

/// Resolves a path that is written in the file at `file`.
fn beside(file: &Path, written: &Path) -> PathBuf {
    file.parent().unwrap_or(Path::new("")).join(written)
}

/// The system's node has its stores where its unit puts them, also for a command typed in a shell.
fn default_state(file: &Path) -> PathBuf {
    let [_, system] = DEFAULT_PATHS;
    if std::path::absolute(file).is_ok_and(|file| file == Path::new(system)) {
        "/var/lib/zonemesh".into()
    } else {
        beside(file, Path::new("state"))
    }
}

/// systemd lists a unit's state directories with colons between them.
fn systemd_state() -> Option<PathBuf> {
    let folders = env::var_os("STATE_DIRECTORY")?;
    env::split_paths(&folders).find(|folder| folder.is_absolute())
}

fn read_text(path: &Path) -> Result<String, ConfigError> {
    fs::read_to_string(path).map_err(|error| unreadable(&error).at(path))
}

fn unreadable(error: &io::Error) -> Problem {
    let remedy = match error.kind() {
        io::ErrorKind::NotFound => {
            "run `zonemesh init --name NAME`, which makes what is missing, or name another \
             peers.toml with --config"
        }
        io::ErrorKind::PermissionDenied => "run this as a user who may read it",
        io::ErrorKind::InvalidData => "save it as UTF-8",
        _ => "check that this path is a file that can be read",
    };
    Problem::new(format!("cannot read the file: {error}"), remedy)
}

/// Windows editors start a UTF-8 file with a byte-order mark.
fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_systems_file_has_its_stores_in_var_lib() {
        assert_eq!(default_state(Path::new(DEFAULT_PATHS[1])), Path::new("/var/lib/zonemesh"));
        assert_eq!(default_state(Path::new("/srv/game/peers.toml")), Path::new("/srv/game/state"));
    }
}
