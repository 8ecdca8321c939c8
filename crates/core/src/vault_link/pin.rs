//! Which store is the vault. Nodes pin its id, so that an empty store in its place can never tell a
//! known player that they are new.
//!
//! Only the vault's host makes the first pin, and the others learn it from any peer. A host that
//! has lost its disk has lost its pin too, so it cannot tell whether the mesh is new. It therefore
//! waits until most nodes have said that they know no vault either. A restored store waits for all.

use super::{Uses, VaultLink};
use crate::VERSION;
use crate::context::{Caller, Context, Handled, Problem, Profile, VaultConnection};
use crate::model::NodeName;
use crate::replica::Health;
use crate::stored::Pin;
use crate::vault::VaultState;
use crate::wire::Code;
use crate::wire::reply::Adopted;
use crate::wire::request::VaultAdopt;

impl VaultLink {
    pub fn profile(&self, cx: &Context) -> Profile {
        Profile {
            version: VERSION.into(),
            vault: cx.settings.vault.clone(),
            pin: cx.meta.vault,
            serves: self.serving,
            copy: self.replica.health().cloned(),
            may_have_vault: cx.settings.database
                || cx.meta.inherits.is_some()
                || !self.replica.has_spoken(),
            trouble: self.trouble.clone(),
            asks_in: self.pinned_connection(cx).and_then(|connection| connection.term),
            peers: cx.settings.peers_digest(),
            draining: cx.is_draining(),
            is_short_of_room: self.is_short_of_room,
            items: cx.settings.items_digest(),
        }
    }

    /// The members that name the same vault as this node, which is among them.
    pub(super) fn partners<'a>(
        &self,
        cx: &'a Context,
    ) -> impl Iterator<Item = (&'a NodeName, &'a Profile)> + use<'a> {
        cx.members.profiles().filter(|(_, profile)| profile.vault == cx.settings.vault)
    }

    /// Where the vault is to be asked: on the node that serves the pinned store in the latest term.
    /// Failing that, it is one that serves another store, or the one that the file names.
    pub fn vault_host<'a>(&self, cx: &'a Context) -> Option<&'a NodeName> {
        let is_pinned = |store| cx.meta.vault.is_some_and(|pin| pin.store == store);
        let serving = self.partners(cx).filter_map(|(node, profile)| Some((node, profile.serves?)));
        let best = serving
            .max_by_key(|(_, vault)| (is_pinned(vault.store), vault.is_restored, vault.term));
        best.map(|(node, _)| node).or(cx.settings.vault.as_ref())
    }

    /// The state of the vault that answers on the vault's node, whether or not it is the pinned
    /// one.
    pub fn vault_state(&self, cx: &Context) -> Option<VaultState> {
        cx.members.profile(self.vault_host(cx)?)?.serves
    }

    /// The profiles of the other nodes that name the same vault as this one.
    fn fellows<'a>(&self, cx: &'a Context) -> impl Iterator<Item = &'a Profile> + use<'a> {
        self.partners(cx).filter(|(node, _)| **node != cx.settings.name).map(|(_, profile)| profile)
    }

    pub(super) fn review_pin(&self, cx: &mut Context) {
        let newest =
            self.fellows(cx).filter_map(|fellow| fellow.pin).max_by_key(|pin| pin.adoption);
        match (cx.meta.vault, newest, self.serving) {
            (None, Some(pin), _) => self.pin(cx, pin),
            (Some(ours), Some(pin), _) if pin.adoption > ours.adoption => self.pin(cx, pin),
            (ours, _, Some(VaultState { store, is_restored: true, .. })) => {
                let is_new = ours.is_none_or(|pin| pin.store != store);
                if is_new && self.has_no_rival(cx) {
                    self.pin(cx, Pin::after(ours, store, cx.now.wall));
                }
            }
            (None, None, Some(VaultState { store, .. })) => {
                let (unpinned, listed) =
                    (1 + self.fellows(cx).count(), 1 + cx.settings.peers.len());
                if 2 * unpinned > listed {
                    self.pin(cx, Pin { store, adoption: 0 });
                }
            }
            _ => {}
        }
    }

    /// Whether every listed node has said that it has nothing that a game has stored in the pinned
    /// vault.
    fn has_no_rival(&self, cx: &Context) -> bool {
        let counts = |copy: &Health| {
            let is_pinned = cx.meta.vault.is_some_and(|pin| pin.store == copy.store);
            !copy.is_blank && (is_pinned || copy.voters.len() > 1)
        };
        let has_none = |it: &&Profile| {
            (cx.settings.database || !it.may_have_vault) && !it.copy.as_ref().is_some_and(counts)
        };
        self.fellows(cx).filter(has_none).count() == cx.settings.peers.len()
    }

    pub(super) fn pin(&self, cx: &mut Context, pin: Pin) {
        cx.info(format!("the vault is the store {}", pin.store));
        cx.meta.vault = Some(pin);
        cx.write_meta();
    }

    pub(super) fn pinned_connection(&self, cx: &Context) -> Option<VaultConnection> {
        let (node, pin) = (self.vault_host(cx)?, cx.meta.vault?);
        let member = cx.members.get(node)?;
        let profile = member.profile.as_ref()?;
        let VaultState { store, term, .. } = profile.serves?;
        let connection =
            || VaultConnection { node: node.clone(), session: member.session, store, term };
        (profile.vault == cx.settings.vault && store == pin.store).then(connection)
    }

    pub fn vault_problem(&self, cx: &Context) -> Option<Problem> {
        // While one connection is being replaced by the next, the vault still counts as reachable.
        if cx.vault.is_open() || self.pinned_connection(cx).is_some() {
            return None;
        }
        if let Some(text) = self.replica_problem(cx) {
            return Some(Problem { text, lasting: false });
        }
        let trouble = self.partners(cx).find_map(|(node, it)| Some((node, it.trouble.as_ref()?)));
        if let Some((node, trouble)) = trouble.filter(|_| self.vault_state(cx).is_none()) {
            let text = format!("{node} cannot serve the vault: {trouble}");
            return Some(Problem { text, lasting: false });
        }
        let vault = self.vault_host(cx)?;
        let profile = cx.members.profile(vault);
        let (text, lasting) = match (profile.map(|profile| profile.serves), cx.meta.vault) {
            (None, _) if !cx.settings.peers.contains_key(vault) && *vault != cx.settings.name => (
                format!(
                    "its founder {vault} is not listed, and no other node serves it; start \
                         the one that does, or `zonemesh peer forget` the one that did"
                ),
                false,
            ),
            (None, _) => (format!("the vault's node {vault} is down"), false),
            _ if cx.vault_mismatch(vault).is_some() => (cx.vault_mismatch(vault)?, true),
            (Some(None), _) => (format!("the vault on {vault} has not started"), false),
            (Some(Some(VaultState { is_restored: true, .. })), _) => {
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
            // A founder that has given up its copy starts with an empty store, and soon drops it.
            (Some(Some(_)), Some(_)) if self.unknown_voter(cx).is_some() => {
                let text = format!(
                    "{} may have a copy of the vault, and has yet to answer; start it, or if its \
                     disk is lost, follow the runbook",
                    self.unknown_voter(cx)?
                );
                (text, false)
            }
            (Some(Some(VaultState { store, .. })), Some(pin)) => {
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

    /// A node that may have a copy of the pinned store, and has not said whether it has.
    fn unknown_voter<'a>(&self, cx: &'a Context) -> Option<&'a NodeName> {
        let is_replicated = !cx.settings.vault_is_database && self.seats(cx) > 1;
        let is_unknown =
            |node: &&NodeName| cx.members.profile(node).is_none_or(|it| it.may_have_vault);
        cx.settings.voters.iter().find(is_unknown).filter(|_| is_replicated)
    }

    /// A copy of the pinned store is newer than any backup, so it must not be given up by habit.
    fn check_no_copy_is_left(&self, cx: &Context) -> Handled {
        let finding = match (self.copies(cx).next(), self.unknown_voter(cx)) {
            (Some((node, _)), _) => format!("{node} has a copy of the vault"),
            (None, Some(node)) => format!("{node} may have a copy of the vault"),
            (None, None) => return Ok(()),
        };
        Err(Code::NotAllowed.because(format!(
            "{finding}, which may be newer than any backup. To give up all that it has, add \
             `--go-back`"
        )))
    }

    pub(super) fn vault_adopt(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: VaultAdopt,
    ) -> Handled {
        let Some(VaultState { store, is_restored, .. }) = self.vault_state(cx) else {
            return cx.need_vault().and(Err(cx.vault_unreachable()));
        };
        let replaces = cx.meta.vault.filter(|pin| pin.store != store);
        if (replaces.is_some() || is_restored && cx.meta.vault.is_none()) && d.go_back != Some(true)
        {
            self.check_no_copy_is_left(cx)?;
        }
        let changed = cx.meta.vault.is_none() || replaces.is_some();
        if changed && d.dry_run != Some(true) {
            let is_first = replaces.is_none() && !is_restored;
            let later = Pin::after(replaces, store, cx.now.wall);
            self.pin(cx, if is_first { Pin { store, adoption: 0 } } else { later });
            self.review_vault(cx);
        }
        let replaces = replaces.map(|pin| pin.store.to_string());
        cx.reply(caller, &Adopted { store: store.to_string(), replaces, changed });
        Ok(())
    }
}
