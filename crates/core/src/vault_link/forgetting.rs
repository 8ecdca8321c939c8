//! `peer-forget`: giving up a node that is gone for good, and going on with this node's copy of the
//! vault if that cannot be served without it.
//!
//! Such a copy may lack changes, and the node may only have been cut off. So the copy becomes a store
//! of its own, which the mesh adopts as it would a restored one.

use crate::Node;
use crate::gate::Effect;
use crate::model::NodeName;
use crate::replica::{self, Health};
use crate::stored::{Pin, StoreId};
use crate::vault::{Farewell, Question};
use crate::wire::reply::Forgotten;
use crate::wire::request::PeerForget;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

impl Node {
    pub(crate) fn peer_forget(&mut self, caller: &Caller, d: PeerForget) -> Handled {
        let (dry_run, is_up) = (d.dry_run == Some(true), self.members.has(&d.node));
        // `mesh-status` shows it as down already, but its session may yet go on.
        if is_up && self.peers.get(&d.node).is_some_and(|peer| peer.hop.is_none()) {
            let message = format!("{} has only just gone; try again shortly", d.node);
            return Err(Code::Busy.because(message));
        }
        let copy_changed_at = self.stranded_copy(&d.node)?.and_then(|copy| copy.changed_at);
        if copy_changed_at.is_none() {
            self.need_vault()?;
        } else if !dry_run {
            self.inherit();
        }
        if copy_changed_at.is_some() && (dry_run || is_up) {
            self.reply(caller, &Forgotten { copy_changed_at, ..Forgotten::default() });
            return Ok(());
        }
        let listed = self.settings.listed();
        let farewell = Farewell { node: d.node, dry_run, listed, copy_changed_at };
        self.inquire_anyway(caller, String::new(), |serial| Question::Forget(serial, farewell))
    }

    /// This node's copy of the vault, if too few voters are left to serve.
    fn stranded_copy(&self, gone: &NodeName) -> Result<Option<&Health>, Failure> {
        let own = self.copies().find(|(node, _)| **node == self.settings.name);
        let Some((_, own)) = own.filter(|_| !self.vault.is_open()) else {
            return Ok(None);
        };
        if own.has_quorum(&self.copies().map(|(node, _)| node).collect()) {
            return Ok(None);
        }
        match self.settings.peers.keys().find(|node| *node != gone && !self.members.has(node)) {
            None => Ok(Some(own)),
            Some(node) => Err(Code::NodeUnreachable.because(format!(
                "{node} is down too, and may be serving the vault; bring it back, or if it is gone \
                 for good, first `zonemesh peer remove {node}`"
            ))),
        }
    }

    /// Takes over by itself if the vault's only voter has come back without the vault.
    pub(super) fn review_inheritance(&mut self) {
        let Some((own, pin)) = self.vault.replica.health().zip(self.meta.vault) else { return };
        if own.store != pin.store {
            return;
        }
        if own.is_orphaned && self.has_the_last_copy() {
            self.give_notice(
                "the node that decided has come back without the vault, so the copy here goes on. \
                 It lacks what was saved while this node was away, if it was; a backup may have that"
                    .into(),
            );
            self.inherit();
        } else if self.meta.inherits.take().is_some() {
            self.write_meta();
        }
    }

    /// A copy that has been away may not know that the vault has moved to other voters.
    fn has_the_last_copy(&self) -> bool {
        let has_spoken = |node| self.members.profile(node).is_some_and(|it| !it.may_have_vault);
        self.settings.peers.keys().all(has_spoken)
            && self.copies().all(|(node, _)| *node == self.settings.name)
    }

    fn inherit(&mut self) {
        self.warn("this node's copy becomes the vault".into());
        self.meta.inherits = self.meta.vault.map(|pin| pin.store);
        let store = StoreId(self.random());
        self.pin(Pin::after(self.meta.vault, store, self.now.wall));
        self.pass_on_inheritance();
        self.review_vault();
    }

    /// The replica is told only once the pin is durable, and again after a restart.
    pub(super) fn pass_on_inheritance(&mut self) {
        if let Some((from, Pin { store: to, .. })) = self.meta.inherits.zip(self.meta.vault) {
            self.gate.hold(Effect::Replica(replica::Input::Inherit { from, to }));
        }
    }
}
