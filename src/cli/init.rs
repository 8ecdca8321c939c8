//! `zonemesh init`: makes what this host lacks, and never replaces a key or a token.
//!
//! All that it prints can be pasted into a shell: a line is a command or a comment.

use std::fmt::Display;
use std::path::Path;

use anstream::eprintln;
use anyhow::Context;
use russh::keys::{PrivateKey, PublicKey};

use super::output::{plain, print};
use super::{WrongUsage, peer};
use crate::config::save::{self, Editor};
use crate::config::{
    Address, DEFAULT_LISTEN, Draft, Peer, PeersFile, Sshd, keys, parse_user, tokens,
};
use crate::model::NodeName;

const BLANK: &str = "\
# The nodes of this mesh. A node finds its own entry by its key, so one copy can serve every host.
# After an edit, run `zonemesh check`.
";

#[derive(clap::Args)]
pub struct Args {
    /// This node's name; needed the first time
    #[arg(long)]
    name: Option<NodeName>,
    /// Where peers reach this node, which listens on that port, usually 5022; leave out for a node that only dials
    #[arg(long, value_name = "HOST:PORT")]
    address: Option<Address>,
    /// The node that keeps offline players [default: the first node in a file]
    #[arg(long, value_name = "NAME")]
    vault: Option<NodeName>,
    /// Have peers come in through this host's own OpenSSH, as this account
    #[arg(long, value_name = "USER", value_parser = parse_user)]
    sshd: Option<String>,
    /// That server's public key [default: the best of /etc/ssh/ssh_host_*_key.pub]
    #[arg(long, value_name = "KEY", requires = "sshd", value_parser = peer::host_key)]
    sshd_host_key: Option<Box<PublicKey>>,
}

/// Everything is checked before the first file is written, so a refusal changes nothing.
pub fn run(path: &Path, args: Args) -> anyhow::Result<()> {
    if args.name.is_some() {
        save::make_folder_for(path)?;
    }
    let mut editor = Editor::open_or(path, Some(BLANK))?;
    let before = editor.draft.file().clone();
    let folder = before.keys_folder(path);
    let key = key_in(&folder)?;
    let listed = before.owner_of(key.public_key());
    let name = args.name.or(listed.map(|this| this.name.clone()));
    let name = name.ok_or(WrongUsage("this host is not a node yet; add --name NAME"))?;

    let is_first = before.peers.is_empty() && before.vault.is_none();
    if let Some(vault) = args.vault.as_ref().or(is_first.then_some(&name)) {
        editor.draft.set_vault(vault)?;
    }
    let added = editor.draft.add(&name, key.public_key(), args.address.as_ref());
    added.with_context(|| format!("cannot add this host to {} as {name}", path.display()))?;
    if let Some(user) = args.sshd {
        route_through_sshd(&mut editor.draft, &name, user, args.sshd_host_key.map(|key| *key))?;
    } else if let Some(address) = &args.address {
        listen_where_dialled(
            &mut editor.draft,
            &name,
            address,
            listed.and_then(|it| it.address.as_ref()),
        )?;
    }

    let mut lines = make_secrets(&folder, &key)?;
    lines.push(comment(match editor.save()? {
        true => format!("Wrote {}, where this node is {name}", path.display()),
        false => format!("This node is {name} in {} already", path.display()),
    }));
    let after = editor.draft.file();
    if let (Some(old), Some(new)) = (&before.vault, &after.vault)
        && old != new
    {
        lines.push(comment(format!("The vault was {old}, and is now {new}")));
    }
    if let Some(problem) = after.route_warning(&name) {
        eprintln!("warning: {}", problem.at(path));
    }
    lines.extend(for_other_hosts(after, &name, &key));
    print(lines.join("\n"))
}

/// Moves `ssh_listen` to the port of a new address. A port that was set apart from the address stays,
/// since a router forwards to it; and port 22 is OpenSSH's.
fn listen_where_dialled(
    draft: &mut Draft,
    name: &NodeName,
    address: &Address,
    old: Option<&Address>,
) -> anyhow::Result<()> {
    let this = draft.file().peer(name).context("this node is not listed")?;
    let settings = this.overrides.or(&draft.file().node);
    let Some(mut listen) = settings.ssh_listen().filter(|_| this.sshd.is_none()) else {
        return Ok(());
    };
    let was_in_step = old.map_or(!settings.sets_ssh_listen(), |old| old.port == listen.port());
    if was_in_step && ![listen.port(), 22].contains(&address.port) {
        listen.set_port(address.port);
        draft.set_ssh_listen(name, Some(listen))?;
    }
    Ok(())
}

fn route_through_sshd(
    draft: &mut Draft,
    name: &NodeName,
    user: String,
    host_key: Option<PublicKey>,
) -> anyhow::Result<()> {
    let file = draft.file();
    let this = file.peer(name).context("this node is not listed")?;
    let pinned = this.sshd.as_ref().map(|sshd| sshd.host_key.clone());
    let host_key = host_key.or(pinned).or_else(keys::find_host_key).context(
        "/etc/ssh has no public host key; install OpenSSH's server, or add --sshd-host-key KEY",
    )?;
    let forward = this.overrides.or(&file.node).listen().into();
    draft.set_sshd(name, &Sshd { user, host_key, forward })?;
    Ok(draft.set_ssh_listen(name, None)?)
}

/// A link to nowhere is not missing: its target may be on a disk that is not mounted yet.
pub fn is_missing(path: &Path) -> bool {
    let error = path.symlink_metadata().err();
    error.is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}

/// The key in this folder, or a new one that is not saved yet.
pub fn key_in(folder: &Path) -> anyhow::Result<PrivateKey> {
    let file = folder.join(keys::NODE_FILE);
    Ok(if is_missing(&file) { keys::generate()? } else { keys::read_private(&file)? })
}

/// Returns a line for each file that it made.
pub fn make_secrets(folder: &Path, key: &PrivateKey) -> anyhow::Result<Vec<String>> {
    let mut files = Vec::new();
    let (private, public) = (folder.join(keys::NODE_FILE), folder.join(keys::PUBLIC_FILE));
    if is_missing(&private) || is_missing(&public) {
        files.push((public, keys::to_text(key.public_key()), save::PUBLIC));
    }
    if is_missing(&private) {
        let text = keys::to_pem(key)?;
        files.push((private, text.trim_end().into(), save::SECRET));
    }
    for path in [tokens::ZONE_FILE, tokens::OPERATOR_FILE].map(|name| folder.join(name)) {
        if is_missing(&path) {
            files.push((path, tokens::generate()?.expose().into(), save::SECRET));
        } else {
            tokens::read(&path)?;
        }
    }
    let make = |(path, text, mode): (std::path::PathBuf, String, u32)| {
        save::make_folder_for(&path)?;
        save::write(&path, &(text + "\n"), mode)?;
        Ok(comment(format!("Made {}", path.display())))
    };
    files.into_iter().map(make).collect()
}

fn for_other_hosts(file: &PeersFile, name: &NodeName, key: &PrivateKey) -> Vec<String> {
    let mut lines = vec![String::new()];
    if let Some(vault) = &file.vault {
        lines.push(comment(
            "On a host that is not set up yet, run this with a --name and an --address of its own:",
        ));
        lines.push(format!("zonemesh init --vault {vault}"));
    }
    let Some(this) = file.peer(name) else { return lines };
    if this.address.is_none() {
        lines.push(comment("This node has no --address, so it only dials."));
    }
    if this.sshd.is_some() {
        lines
            .push(comment("Once the peers are listed, `zonemesh sshd-config` has OpenSSH's part."));
    }
    let add = format!("zonemesh {}", peer_add(this, key.public_key()));
    lines.extend([comment("On every other host, paste this:"), add]);
    lines
}

/// The arguments that list a node, for a shell. Names, keys and addresses cannot hold a quote, so
/// single quotes make any of them one word.
pub fn peer_add(peer: &Peer, key: &PublicKey) -> String {
    let mut add = format!("peer add {} --key '{}'", peer.name, keys::to_text(key));
    match &peer.address {
        Some(address) if address.host.contains(':') => add += &format!(" --address '{address}'"),
        Some(address) => add += &format!(" --address {address}"),
        None => {}
    }
    if let Some(Sshd { user, host_key, forward }) = &peer.sshd {
        add += &format!(" --sshd-user {user} --sshd-host-key '{}'", keys::to_text(host_key));
        if *forward != DEFAULT_LISTEN.into() {
            add += &format!(" --sshd-forward '{forward}'");
        }
    }
    add
}

pub fn comment(text: impl Display) -> String {
    format!("# {}", plain(text))
}
