//! `zonemesh key`: changing a node's key while it serves.
//!
//! Peers list the new key before the node uses it, and drop the old one only afterwards, so at no
//! moment is the key in use unlisted. Each step can be repeated, and its output pasted into a shell.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use futures_util::future::join_all;
use russh::keys::{PrivateKey, PublicKey};

use super::init::{comment, is_missing};
use super::output::{plain, print};
use super::{peer, reload};
use crate::config::save::{self, Editor};
use crate::config::{Config, keys};
use crate::host::presence;
use crate::host::probe::probe;
use crate::host::process::block_on;
use crate::model::NodeName;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a new key for this node, and print the line for the other hosts
    Rotate {
        /// Switch to the new key, once the other hosts list it
        #[arg(long)]
        finish: bool,
        /// Switch even though a peer cannot be shown to accept it
        #[arg(long, requires = "finish")]
        force: bool,
    },
    /// List one more key for a node
    Add(Listing),
    /// Take one of a node's keys off the list
    Remove(Listing),
}

#[derive(clap::Args)]
pub struct Listing {
    name: NodeName,
    /// The public key, in quotes: 'ssh-ed25519 AAAA…'
    #[arg(value_parser = peer::node_key)]
    key: Box<PublicKey>,
}

pub fn run(path: &Path, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Rotate { finish: false, .. } => begin(path),
        Command::Rotate { finish: true, force } => finish(path, force),
        Command::Add(listing) => add(path, &listing),
        Command::Remove(listing) => remove(path, &listing),
    }
}

fn add(path: &Path, Listing { name, key }: &Listing) -> anyhow::Result<()> {
    let (mut editor, shown) = (Editor::open(path)?, path.display());
    let added = editor.draft.add_key(name, key);
    added.with_context(|| format!("cannot add a key of {name} to {shown}"))?;
    print(match editor.save()? {
        true => format!("added a key of {name} to {shown}"),
        false => format!("{name} has this key in {shown} already"),
    })?;
    peer::put_in_force(path, editor.draft.file())
}

fn remove(path: &Path, Listing { name, key }: &Listing) -> anyhow::Result<()> {
    let (mut editor, shown) = (Editor::open(path)?, path.display());
    let own = keys::find_public(&editor.draft.file().keys_folder(path));
    ensure!(
        own.as_ref() != Some(key),
        "this node uses that key; change it with `zonemesh key rotate`"
    );
    let removed = editor.draft.remove_key(name, key);
    removed.with_context(|| format!("cannot remove a key of {name} from {shown}"))?;
    print(match editor.save()? {
        true => format!("removed a key of {name} from {shown}"),
        false => format!("{name} does not have this key in {shown}"),
    })?;
    peer::put_in_force(path, editor.draft.file())
}

fn begin(path: &Path) -> anyhow::Result<()> {
    let mut editor = Editor::open(path)?;
    let Config { name, keys: folder, .. } = Config::load(path)?;
    let next_file = folder.join(keys::NEXT_FILE);
    if is_missing(&next_file) {
        save::write(&next_file, &keys::to_pem(&keys::generate()?)?, save::SECRET)?;
    }
    let next = keys::read_private(&next_file)?;
    editor.draft.add_key(&name, next.public_key())?;
    editor.save()?;
    let lines = [
        comment(format!(
            "The new key is in {}, and listed in {}",
            next_file.display(),
            path.display()
        )),
        comment("On every other host, paste this; then run `zonemesh key rotate --finish` here:"),
        format!("zonemesh key add {name} '{}'", keys::to_text(next.public_key())),
    ];
    print(lines.join("\n"))
}

fn finish(path: &Path, force: bool) -> anyhow::Result<()> {
    let mut editor = Editor::open(path)?;
    let config = Config::load(path)?;
    let (name, folder) = (&config.name, &config.keys);
    let next_file = folder.join(keys::NEXT_FILE);
    ensure!(!is_missing(&next_file), "there is no new key yet; first run `zonemesh key rotate`");
    let next = keys::read_private(&next_file)?;
    if !force {
        try_on_peers(&config, &next)?;
    }

    // In this order, an interruption leaves files that a node can run on, and that this can finish.
    let public = next.public_key();
    editor.draft.add_key(name, public)?;
    editor.save()?;
    save::write(&folder.join(keys::NODE_FILE), &keys::to_pem(&next)?, save::SECRET)?;
    save::write(&folder.join(keys::PUBLIC_FILE), &(keys::to_text(public) + "\n"), save::PUBLIC)?;
    if presence::may_be_running(folder) {
        reload::request(path).context("the node still uses its old key; run this again")?;
    }
    let listed = editor.draft.file().peer(name).into_iter().flat_map(|this| &this.keys);
    let old = Vec::from_iter(listed.filter(|key| *key != public).cloned());
    old.iter().try_for_each(|key| editor.draft.remove_key(name, key))?;
    editor.save()?;
    fs::remove_file(&next_file)
        .with_context(|| format!("cannot delete {}", next_file.display()))?;

    let mut lines = vec![
        comment(format!("{name} has its new key, and {} lists no other", path.display())),
        comment("On every other host, paste this:"),
    ];
    let removal = |key| format!("zonemesh key remove {name} '{}'", keys::to_text(key));
    lines.extend(old.iter().map(removal));
    print(lines.join("\n"))
}

/// Signs in to each peer with the new key, on a connection that is no link.
fn try_on_peers(config: &Config, next: &PrivateKey) -> anyhow::Result<()> {
    let config = Arc::new(Config { key: next.clone(), ..config.clone() });
    let trials = config.peers.values().map(async |peer| {
        let name = &peer.name;
        let Some(address) = &peer.address else {
            return Some(format!("\n  {name}: it has no `address`, so it cannot be asked"));
        };
        let error = probe(&config, peer, address).await.err()?;
        Some(format!("\n  {name}: {}", plain(error)))
    });
    let doubts = block_on(async { anyhow::Ok(join_all(trials).await) })?;
    let doubts = String::from_iter(doubts.into_iter().flatten());
    if !doubts.is_empty() {
        bail!(
            "the key stays as it is, since not every peer is known to accept the new one; paste \
             the `zonemesh key add` line there, or add --force if you have:{doubts}"
        );
    }
    Ok(())
}
