//! Which store is the vault. Nodes pin its id, so that an empty store in its place can never tell a
//! known player that they are new.
//!
//! Only the vault's host makes the first pin, and the others learn it from any peer. A host that has
//! lost its disk has lost its pin too, so it cannot tell a new mesh from its own amnesia: it waits
//! until most nodes have said that they know no vault either. A restored store waits for all.

use super::Line;
use crate::control::Profile;
use crate::model::NodeName;
use crate::replica::Health;
use crate::stored::Pin;
use crate::vault::Standing;
use crate::wire::reply::Adopted;
use crate::wire::request::VaultAdopt;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{Node, VERSION};

/// Why logins cannot be served.
#[derive(Debug)]
pub(crate) struct Problem {
    pub text: String,
    /// It takes an operator to end it, so nobody should wait.
    pub lasting: bool,
}

impl Node {
    pub(crate) fn profile(&self) -> Profile {
        Profile {
            version: VERSION.into(),
            vault: self.settings.vault.clone(),
            pin: self.meta.vault,
            serves: self.vault.serving,
            copy: self.vault.replica.health().cloned(),
            may_have_vault: self.settings.database
                || self.meta.inherits.is_some()
                || !self.vault.replica.has_spoken(),
            trouble: self.vault.trouble.clone(),
            asks_in: self.pinned_line().and_then(|line| line.term),
            peers: self.peers_digest,
            draining: self.draining.is_some(),
            items: self.settings.items_digest(),
        }
    }

    /// The members that name the same vault as this node, which is among them.
    pub(super) fn partners(&self) -> impl Iterator<Item = (&NodeName, &Profile)> {
        self.members.profiles().filter(|(_, profile)| profile.vault == self.settings.vault)
    }

    /// Where the vault is to be asked: on the node that serves the pinned store in the latest term.
    /// Failing that, it is one that serves another store, or the one that the file names.
    pub(crate) fn vault_host(&self) -> Option<&NodeName> {
        let is_pinned = |store| self.meta.vault.is_some_and(|pin| pin.store == store);
        let serving = self.partners().filter_map(|(node, profile)| Some((node, profile.serves?)));
        let best = serving
            .max_by_key(|(_, vault)| (is_pinned(vault.store), vault.is_restored, vault.term));
        best.map(|(node, _)| node).or(self.settings.vault.as_ref())
    }

    /// How the vault stands that answers on the vault's node, pinned or not.
    pub(crate) fn vault_standing(&self) -> Option<Standing> {
        self.members.profile(self.vault_host()?)?.serves
    }

    /// The profiles of the other nodes that name the same vault as this one.
    fn fellows(&self) -> impl Iterator<Item = &Profile> {
        self.partners().filter(|(node, _)| **node != self.settings.name).map(|(_, profile)| profile)
    }

    pub(super) fn review_pin(&mut self) {
        let newest = self.fellows().filter_map(|fellow| fellow.pin).max_by_key(|pin| pin.adoption);
        match (self.meta.vault, newest, self.vault.serving) {
            (None, Some(pin), _) => self.pin(pin),
            (Some(ours), Some(pin), _) if pin.adoption > ours.adoption => self.pin(pin),
            (ours, _, Some(Standing { store, is_restored: true, .. })) => {
                let is_new = ours.is_none_or(|pin| pin.store != store);
                if is_new && self.has_no_rival() {
                    self.pin(Pin::after(ours, store, self.now.wall));
                }
            }
            (None, None, Some(Standing { store, .. })) => {
                let (unpinned, listed) =
                    (1 + self.fellows().count(), 1 + self.settings.peers.len());
                if 2 * unpinned > listed {
                    self.pin(Pin { store, adoption: 0 });
                }
            }
            _ => {}
        }
    }

    /// Whether every listed node has said that it has nothing that a game has stored in the pinned vault.
    fn has_no_rival(&self) -> bool {
        let counts = |copy: &Health| {
            let is_pinned = self.meta.vault.is_some_and(|pin| pin.store == copy.store);
            !copy.is_blank && (is_pinned || copy.voters.len() > 1)
        };
        let has_none = |it: &&Profile| {
            (self.settings.database || !it.may_have_vault) && !it.copy.as_ref().is_some_and(counts)
        };
        self.fellows().filter(has_none).count() == self.settings.peers.len()
    }

    pub(super) fn pin(&mut self, pin: Pin) {
        self.info(format!("the vault is the store {}", pin.store));
        self.meta.vault = Some(pin);
        self.write_meta();
    }

    pub(super) fn pinned_line(&self) -> Option<Line> {
        let (node, pin) = (self.vault_host()?, self.meta.vault?);
        let member = self.members.get(node)?;
        let profile = member.profile.as_ref()?;
        let Standing { store, term, .. } = profile.serves?;
        let line = || Line { node: node.clone(), session: member.session, store, term };
        (profile.vault == self.settings.vault && store == pin.store).then(line)
    }

    pub(crate) fn vault_problem(&self) -> Option<Problem> {
        // While one line is closed for the next, the vault is there all the same.
        if self.vault.is_open() || self.pinned_line().is_some() {
            return None;
        }
        if let Some(text) = self.replica_problem() {
            return Some(Problem { text, lasting: false });
        }
        let trouble = self.partners().find_map(|(node, it)| Some((node, it.trouble.as_ref()?)));
        if let Some((node, trouble)) = trouble.filter(|_| self.vault_standing().is_none()) {
            let text = format!("{node} cannot serve the vault: {trouble}");
            return Some(Problem { text, lasting: false });
        }
        let vault = self.vault_host()?;
        let profile = self.members.profile(vault);
        let (text, lasting) = match (profile.map(|profile| profile.serves), self.meta.vault) {
            (None, _)
                if !self.settings.peers.contains_key(vault) && *vault != self.settings.name =>
            {
                (
                    format!(
                        "its founder {vault} is not listed, and no other node serves it; start \
                         the one that does, or `zonemesh peer forget` the one that did"
                    ),
                    false,
                )
            }
            (None, _) => (format!("the vault's node {vault} is down"), false),
            _ if self.embargo(vault).is_some() => (self.embargo(vault)?, true),
            (Some(None), _) => (format!("the vault on {vault} has not started"), false),
            (Some(Some(Standing { is_restored: true, .. })), _) => {
                let text = format!(
                    "the vault on {vault} is from a backup, and another node has a copy that may \
                     be newer, or is down. To use the backup, run `zonemesh vault adopt --go-back`; \
                     to use that copy, start its node, and if it cannot serve alone, `zonemesh peer \
                     forget {vault}` there"
                );
                (text, false)
            }
            (Some(Some(_)), None) => {
                let text = format!(
                    "the vault on {vault} is new, and serves once more than half of the listed nodes \
                     have linked to it and know no earlier one; start them, or if this is a new mesh \
                     run `zonemesh vault adopt`"
                );
                (text, false)
            }
            (Some(Some(Standing { store, .. })), Some(pin)) => {
                let text = format!(
                    "the store {store} answers on {vault}, but the vault is the store {}; put its \
                     file back, or accept this one with `zonemesh vault adopt`",
                    pin.store
                );
                (text, true)
            }
        };
        Some(Problem { text, lasting })
    }

    /// Refuses a request that needs the vault, unless waiting for it may help.
    pub(crate) fn need_vault(&self) -> Handled {
        if self.settings.vault.is_none() {
            let message = "peers.toml names no `vault`; name one, or use `ticket-issue`";
            return Err(Code::NoVault.because(message));
        }
        match self.vault_problem() {
            Some(problem) if problem.lasting => Err(self.vault_unreachable()),
            _ => Ok(()),
        }
    }

    pub(crate) fn vault_unreachable(&self) -> Failure {
        let problem = self.vault_problem().map(|problem| problem.text);
        let silent = || "the vault did not answer in time; try again".into();
        Code::VaultUnreachable.because(problem.unwrap_or_else(silent))
    }

    /// Why no records move between this node and a member, though they are linked.
    pub(crate) fn embargo(&self, node: &NodeName) -> Option<String> {
        let (ours, theirs) = (&self.settings.vault, &self.members.profile(node)?.vault);
        let shown =
            |vault: &Option<NodeName>| vault.as_ref().map_or("none".into(), NodeName::to_string);
        (ours != theirs).then(|| {
            format!(
                "no records move: the `vault` is {} on {node} and {} on {}; name the same on both",
                shown(theirs),
                shown(ours),
                self.settings.name
            )
        })
    }

    /// A copy of the pinned store is newer than any backup, so it must not be given up by habit.
    fn check_no_copy_is_left(&self) -> Handled {
        let host = self.vault_host().and_then(|node| self.members.profile(node));
        let is_replicated = host.is_some_and(|it| it.copy.is_some()) && self.seats() > 1;
        let is_unknown =
            |node: &&NodeName| self.members.profile(node).is_none_or(|it| it.may_have_vault);
        let away = self.settings.voters.iter().find(is_unknown);
        let finding = match (self.copies().next(), away.filter(|_| is_replicated)) {
            (Some((node, _)), _) => format!("{node} has a copy of the vault"),
            (None, Some(node)) => format!("{node} may have a copy of the vault"),
            (None, None) => return Ok(()),
        };
        Err(Code::NotAllowed.because(format!(
            "{finding}, which may be newer than any backup. To give up all that it has, add \
             `--go-back`"
        )))
    }

    pub(crate) fn vault_adopt(&mut self, caller: &Caller, d: VaultAdopt) -> Handled {
        let Some(Standing { store, is_restored, .. }) = self.vault_standing() else {
            return self.need_vault().and(Err(self.vault_unreachable()));
        };
        let replaces = self.meta.vault.filter(|pin| pin.store != store);
        if (replaces.is_some() || is_restored && self.meta.vault.is_none())
            && d.go_back != Some(true)
        {
            self.check_no_copy_is_left()?;
        }
        let changed = self.meta.vault.is_none() || replaces.is_some();
        if changed && d.dry_run != Some(true) {
            let is_first = replaces.is_none() && !is_restored;
            let later = Pin::after(replaces, store, self.now.wall);
            self.pin(if is_first { Pin { store, adoption: 0 } } else { later });
            self.review_vault();
        }
        let replaces = replaces.map(|pin| pin.store.to_string());
        self.reply(caller, &Adopted { store: store.to_string(), replaces, changed });
        Ok(())
    }
}
