//! `zonemesh peer`: the list of nodes in the file. It needs no key, and no node that runs; one
//! that does run is reloaded.

use std::path::Path;

use anstream::eprintln;
use anyhow::Context;
use russh::keys::PublicKey;

use super::consent::Consent;
use super::forget;
use super::output::{print, table};
use super::{reload, sshd_config};
use crate::config::save::Editor;
use crate::config::{Address, DEFAULT_LISTEN, Peer, PeersFile, Problem, Sshd, keys, parse_user};
use crate::host::presence;
use crate::model::NodeName;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a node, or change the address of one that is listed
    Add {
        name: NodeName,
        /// Its public key, in quotes: 'ssh-ed25519 AAAA…'
        #[arg(long, value_parser = node_key)]
        key: Box<PublicKey>,
        /// Where its SSH port is reached; leave out for a node that only dials
        #[arg(long, value_name = "HOST:PORT")]
        address: Option<Address>,
        #[command(flatten)]
        sshd: Box<SshdArgs>,
    },
    /// Take a node off the list
    Remove { name: NodeName },
    /// Give up a node that is gone for good: its players come to rest as the vault has them
    Forget {
        name: NodeName,
        #[command(flatten)]
        consent: Consent,
    },
    /// Show the listed nodes
    List,
}

#[derive(clap::Args)]
pub struct SshdArgs {
    /// Dial its host's own OpenSSH, as this account
    #[arg(long, value_name = "USER", requires = "sshd_host_key", value_parser = parse_user)]
    sshd_user: Option<String>,
    /// That server's public key: Ed25519, ECDSA or RSA
    #[arg(long, value_name = "KEY", requires = "sshd_user", value_parser = host_key)]
    sshd_host_key: Option<Box<PublicKey>>,
    /// Its `listen` address [default: [::1]:5005]
    #[arg(long, value_name = "HOST:PORT", requires = "sshd_user")]
    sshd_forward: Option<Address>,
}

impl SshdArgs {
    fn table(self) -> Option<Sshd> {
        let forward = self.sshd_forward.unwrap_or(DEFAULT_LISTEN.into());
        Some(Sshd { user: self.sshd_user?, host_key: *self.sshd_host_key?, forward })
    }
}

pub fn node_key(text: &str) -> Result<Box<PublicKey>, Problem> {
    keys::parse_node(text).map(Box::new)
}

pub fn host_key(text: &str) -> Result<Box<PublicKey>, Problem> {
    keys::parse_public(text).map(Box::new)
}

/// What follows an edit of the nodes or their keys.
pub fn put_in_force(path: &Path, file: &PeersFile) -> anyhow::Result<()> {
    if let Some(sshd) = file.this_node(path).and_then(|this| this.sshd.as_ref()) {
        let keys_file = sshd_config::keys_file(sshd);
        print(format!("for OpenSSH, now run `zonemesh sshd-config keys > {keys_file}`"))?;
    }
    reload::if_running(path, file)
}

pub fn run(path: &Path, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Add { name, key, address, sshd } => {
            add(path, &name, &key, address.as_ref(), sshd.table())
        }
        Command::Remove { name } => remove(path, &name),
        Command::Forget { name, consent } => forget::run(path, &name, consent),
        Command::List => list(path),
    }
}

fn add(
    path: &Path,
    name: &NodeName,
    key: &PublicKey,
    address: Option<&Address>,
    sshd: Option<Sshd>,
) -> anyhow::Result<()> {
    let mut editor = Editor::open(path)?;
    let shown = path.display();
    let was_listed = editor.draft.file().peer(name).is_some();
    let added = editor.draft.add(name, key, address);
    let added = added.and_then(|()| sshd.map_or(Ok(()), |sshd| editor.draft.set_sshd(name, &sshd)));
    added.with_context(|| format!("cannot add {name} to {shown}"))?;
    print(match (editor.save()?, was_listed) {
        (false, _) => format!("{name} is in {shown} already"),
        (true, true) => format!("changed the address of {name} in {shown}"),
        (true, false) => format!("added {name} to {shown}"),
    })?;
    put_in_force(path, editor.draft.file())
}

pub fn remove(path: &Path, name: &NodeName) -> anyhow::Result<()> {
    let mut editor = Editor::open(path)?;
    let file = editor.draft.file();
    let is_vault = file.vault.as_ref() == Some(name) && file.has_database();
    let is_this = file.this_node(path).is_some_and(|this| this.name == *name);
    let shown = path.display();
    let removed = editor.draft.remove(name);
    removed.with_context(|| format!("cannot remove {name} from {shown}"))?;
    editor.save()?;
    if is_this {
        eprintln!("warning: {name} is this node; it will not start until it is listed again");
    } else if is_vault {
        eprintln!(
            "warning: {name} is the vault; this node will not start until it is listed again, \
             or `vault` names another"
        );
    }
    print(format!("removed {name} from {shown}"))?;
    let file = editor.draft.file();
    if !is_this && !is_vault {
        return put_in_force(path, file);
    }
    if presence::may_be_running(&file.keys_folder(path)) {
        eprintln!("warning: the running node would refuse this file, so it still lists {name}");
    }
    Ok(())
}

fn list(path: &Path) -> anyhow::Result<()> {
    let file = PeersFile::read(path)?;
    let this = file.this_node(path);
    let row = |peer: &Peer| {
        let roles = [
            (this == Some(peer)).then_some("self"),
            (file.vault.as_ref() == Some(&peer.name)).then_some("vault"),
        ];
        let address = match (&peer.address, &peer.sshd) {
            (Some(address), Some(sshd)) => format!("{}@{address}", sshd.user),
            (Some(address), None) => address.to_string(),
            (None, _) => "-".into(),
        };
        [
            peer.name.to_string(),
            Vec::from_iter(roles.into_iter().flatten()).join(", "),
            address,
            Vec::from_iter(peer.keys.iter().map(keys::to_text)).join(", "),
        ]
    };
    if let Err(problem) = file.check_vault() {
        eprintln!("warning: {}", problem.at(path));
    }
    let heading = ["NODE", "ROLE", "ADDRESS", "KEY"];
    print(table(heading, file.peers.iter().map(row)))
}
