//! What a reload does, as a pure function of the configuration in force and the one on the disk.
//!
//! A setting that needs a restart keeps its value, so the result always describes the running node,
//! and each later reload names that setting again.

use std::mem;

use super::{Config, ConfigError, Peer, Problem, tokens};
use crate::model::Token;
use crate::wire::reply::Reloaded;

impl Config {
    /// The configuration that follows this one once the files say `next`, and how the two differ.
    pub fn reloaded(&self, mut next: Self) -> Result<(Self, Reloaded), ConfigError> {
        if next.name != self.name {
            let cause =
                format!("this host's key is listed as {}, but it runs as {}", next.name, self.name);
            let remedy =
                format!("list the key as {} again: a store belongs to one name", self.name);
            return Err(Problem::new(cause, remedy).at(&self.path));
        }
        // The vault's store is opened, or made, only at the start.
        let role = |config: &Self| (config.vault.is_some(), config.hosts_vault());
        let vault_comes_or_goes = role(self) != role(&next);
        // Whether a node may acknowledge without the vault follows from this.
        if self.database != next.database {
            next.vault_is_database = self.vault_is_database;
        }
        let fixed = [
            ("state", keep(&self.state, &mut next.state)),
            ("listen", keep(&self.listen, &mut next.listen)),
            ("socket", keep(&self.socket, &mut next.socket)),
            ("networks", keep(&self.networks, &mut next.networks)),
            ("ssh_listen", keep(&self.ssh_listen, &mut next.ssh_listen)),
            ("http_listen", keep(&self.http_listen, &mut next.http_listen)),
            ("database", keep(&self.database, &mut next.database)),
            ("vault", vault_comes_or_goes && keep(&self.vault, &mut next.vault)),
        ];
        let differing = fixed.into_iter().filter(|(_, differs)| *differs);
        let needs_restart = differing.map(|(setting, _)| setting.into()).collect();
        let changes = self.changes_to(&next);
        Ok((next, Reloaded { changes, needs_restart }))
    }

    fn changes_to(&self, next: &Self) -> Vec<String> {
        let gone = self.peers.keys().filter(|name| !next.peers.contains_key(name));
        let mut changes = Vec::from_iter(gone.map(|name| format!("removed the peer {name}")));
        for (name, new) in &next.peers {
            let Some(old) = self.peers.get(name) else {
                changes.push(format!("added the peer {name}"));
                continue;
            };
            changes.extend(list_changes(&old.keys, &new.keys, "key", &format!("of {name}")));
            if !old.is_dialled_as(new) {
                changes.push(match &new.address {
                    Some(address) if new.sshd.is_some() => {
                        format!("{name} is dialled through OpenSSH at {address}")
                    }
                    Some(address) => format!("{name} is dialled at {address}"),
                    None => format!("{name} is no longer dialled"),
                });
            }
        }
        let is_in_both = |name: &&_| {
            **name == self.name || self.peers.contains_key(*name) && next.peers.contains_key(*name)
        };
        for name in self.voters.symmetric_difference(&next.voters).filter(is_in_both) {
            let may = if next.voters.contains(name) { "may" } else { "may not" };
            changes.push(format!("{name} {may} vote"));
        }
        if self.key != next.key {
            changes.push("this node has a new key".into());
        }
        let token_changes = |old: &[Token], new: &[Token], file| {
            list_changes(old, new, "token", &format!("in {file}"))
        };
        changes.extend(token_changes(&self.zone_tokens, &next.zone_tokens, tokens::ZONE_FILE));
        let (old, new) = (&self.operator_tokens, &next.operator_tokens);
        changes.extend(token_changes(old, new, tokens::OPERATOR_FILE));
        if self.timeouts != next.timeouts {
            changes.push("changed the timeouts".into());
        }
        if self.history_mib != next.history_mib {
            changes.push(format!("the history has {} MiB", next.history_mib));
        }
        changes.extend(self.template_changes(next));
        if self.catalogue != next.catalogue {
            let verb = if next.catalogue.is_some() { "changed" } else { "removed" };
            changes.push(format!("{verb} the catalogue of items"));
        }
        changes.extend(self.queue_changes(next));
        if self.vault != next.vault {
            changes.push(match &next.vault {
                Some(vault) => format!("the vault is {vault}"),
                None => "there is no vault".into(),
            });
        }
        changes
    }
}

impl Peer {
    /// Whether a link that was dialled by this entry would be dialled the same way by `other`.
    pub fn is_dialled_as(&self, other: &Self) -> bool {
        self.address == other.address && self.sshd == other.sshd
    }
}

/// Puts the value in force back, and says whether the file wanted another.
fn keep<T: Clone + PartialEq>(in_force: &T, wanted: &mut T) -> bool {
    mem::replace(wanted, in_force.clone()) != *in_force
}

/// Counts, and never shows, what has come and gone: the items may be secrets.
fn list_changes<T: PartialEq>(old: &[T], new: &[T], noun: &str, place: &str) -> Vec<String> {
    let say = |verb, these: &[T], not_in: &[T]| match these
        .iter()
        .filter(|item| !not_in.contains(item))
        .count()
    {
        0 => None,
        1 => Some(format!("{verb} a {noun} {place}")),
        count => Some(format!("{verb} {count} {noun}s {place}")),
    };
    [say("added", new, old), say("removed", old, new)].into_iter().flatten().collect()
}
