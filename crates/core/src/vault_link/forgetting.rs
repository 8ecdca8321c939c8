//! `peer-forget`: giving up a node that is gone for good, and going on with this node's copy of the
//! vault if that cannot be served without it.
//!
//! Such a copy may lack changes, and the node may only have been cut off. So the copy becomes a store
//! of its own, which the mesh adopts as it would a restored one.

use super::{Uses, VaultLink};
use crate::Output;
use crate::context::{Caller, Context, Handled};
use crate::model::NodeName;
use crate::replica::{self, Health};
use crate::stored::{Pin, StoreId};
use crate::vault::{ForgetRequest, Question};
use crate::wire::reply::Forgotten;
use crate::wire::request::PeerForget;
use crate::wire::{Code, Failure};

impl VaultLink {
    pub(super) fn peer_forget(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: PeerForget,
    ) -> Handled {
        let (dry_run, is_up) = (d.dry_run == Some(true), cx.members.has(&d.node));
        // `mesh-status` shows such a peer as down already, but its session may yet go on.
        if is_up && uses.links.get(&d.node).is_some_and(|peer| peer.hop.is_none()) {
            let message = format!("{} has only just gone; try again shortly", d.node);
            return Err(Code::Busy.because(message));
        }
        let copy_changed_at = self.stranded_copy(cx, &d.node)?.and_then(|copy| copy.changed_at);
        if copy_changed_at.is_none() {
            cx.need_vault()?;
        } else if !dry_run {
            self.inherit(cx);
        }
        if copy_changed_at.is_some() && (dry_run || is_up) {
            cx.reply(caller, &Forgotten { copy_changed_at, ..Forgotten::default() });
            return Ok(());
        }
        let listed = cx.settings.listed();
        let request = ForgetRequest { node: d.node, dry_run, listed, copy_changed_at };
        cx.ask_vault_anyway(caller, |serial| Question::Forget(serial, request));
        Ok(())
    }

    /// This node's copy of the vault, if too few voters are left to serve.
    fn stranded_copy<'a>(
        &self,
        cx: &'a Context,
        gone: &NodeName,
    ) -> Result<Option<&'a Health>, Failure> {
        let own = self.copies(cx).find(|(node, _)| **node == cx.settings.name);
        let Some((_, own)) = own.filter(|_| !cx.vault.is_open() && *gone != cx.settings.name)
        else {
            return Ok(None);
        };
        if own.has_quorum(&self.copies(cx).map(|(node, _)| node).collect()) {
            return Ok(None);
        }
        let is_unheard =
            |node: &&NodeName| cx.members.profile(node).is_none_or(|it| it.may_have_vault);
        if let Some(node) =
            cx.members.names().filter(|it| **it != cx.settings.name).find(is_unheard)
        {
            let message =
                format!("{node} has only just come, and may have the vault; try again shortly");
            return Err(Code::Busy.because(message));
        }
        match cx.settings.peers.keys().find(|node| *node != gone && !cx.members.has(node)) {
            None => Ok(Some(own)),
            Some(node) => Err(Code::NodeUnreachable.because(format!(
                "{node} is down too, and may be serving the vault; bring it back, or if it is gone \
                 for good, first `zonemesh peer remove {node}`"
            ))),
        }
    }

    /// Takes over by itself if the vault's only voter has come back without the vault.
    pub(super) fn review_inheritance(&mut self, cx: &mut Context) {
        let Some((own, pin)) = self.replica.health().zip(cx.meta.vault) else { return };
        if own.store != pin.store {
            return;
        }
        if own.is_orphaned && self.has_the_last_copy(cx) {
            self.give_notice(cx,
                "the node that decided has come back without the vault, so the copy here goes on. \
                 It lacks what was saved while this node was away, if it was; a backup may have that"
                    .into(),
            );
            self.inherit(cx);
        } else if cx.meta.inherits.take().is_some() {
            cx.write_meta();
        }
    }

    /// A copy that has been away may not know that the vault has moved to other voters.
    fn has_the_last_copy(&self, cx: &Context) -> bool {
        let has_spoken = |node| cx.members.profile(node).is_some_and(|it| !it.may_have_vault);
        cx.settings.peers.keys().all(has_spoken)
            && self.copies(cx).all(|(node, _)| *node == cx.settings.name)
    }

    fn inherit(&mut self, cx: &mut Context) {
        cx.warn("this node's copy becomes the vault".into());
        cx.meta.inherits = cx.meta.vault.map(|pin| pin.store);
        let store = StoreId(cx.random());
        self.pin(cx, Pin::after(cx.meta.vault, store, cx.now.wall));
        self.pass_on_inheritance(cx);
        self.review_vault(cx);
    }

    /// The replica is told only once the pin is durable, and again after a restart.
    pub(super) fn pass_on_inheritance(&self, cx: &mut Context) {
        if let Some((from, Pin { store: to, .. })) = cx.meta.inherits.zip(cx.meta.vault) {
            cx.output_after_writes(Output::Replica(replica::Input::Inherit { from, to }));
        }
    }
}
