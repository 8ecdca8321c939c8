//! A copy of a player's belongings, which a command changes and may then keep.

use std::sync::Arc;

use super::{Items, Uses};
use crate::context::{Caller, Context, Handled};
use crate::game::inventory::{Bearer, Catalogue, Refusal};
use crate::model::{Addressee, Belongings, Epoch, Item, ItemId, Letter, PlayerId, Record, UnixMs};
use crate::players::{check_not_guest, check_outgoing, outgoing};
use crate::wire::{Code, Failure};

/// A change that has not been kept yet.
pub(super) struct Draft {
    pub catalogue: Arc<Catalogue>,
    pub belongings: Belongings,
    pub record: Record,
    now: UnixMs,
}

impl Draft {
    pub(super) fn bearer(&mut self) -> Bearer<'_> {
        Bearer { catalogue: &self.catalogue, inventory: &mut self.belongings.inventory }
    }

    pub(super) fn coins(&self) -> u64 {
        self.belongings.inventory.coins
    }

    /// Takes an item out of the inventory, or out of a gift that waits: so one that will never fit
    /// can be got rid of.
    pub(super) fn remove(&mut self, id: ItemId) -> Result<Item, Refusal> {
        self.bearer().remove(id).or_else(|refusal| {
            let mail = &mut self.belongings.mail;
            let waiting = mail.inbox.iter_mut().find_map(|letter| {
                let at = letter.items.iter().position(|item| item.id == id)?;
                Some(letter.items.remove(at))
            });
            mail.tidy();
            waiting.ok_or(refusal)
        })
    }

    /// As [`Self::remove`], for an item that is to change hands.
    pub(super) fn part_with(&mut self, id: ItemId) -> Result<Item, Refusal> {
        let item = self.remove(id)?;
        if item.slot.is_some() { Err(Refusal::Blocked(vec![item])) } else { Ok(item) }
    }

    pub(super) fn send(&mut self, to: Addressee, letter: Letter) -> Handled {
        let sent = [outgoing(&self.record, to, letter, self.now)];
        check_outgoing(&self.belongings.mail, &sent)?;
        self.belongings.mail.outgoing.extend(sent);
        Ok(())
    }
}

impl Items {
    pub(super) fn catalogue(&self, cx: &Context) -> Result<Arc<Catalogue>, Failure> {
        cx.settings.catalogue.clone().ok_or_else(|| {
            Code::NoCatalogue.because("peers.toml names no catalogue; add `items = \"items.toml\"`")
        })
    }

    pub(super) fn draft(
        &self,
        cx: &Context,
        uses: &Uses,
        caller: &Caller,
        player: &PlayerId,
        epoch: Epoch,
    ) -> Result<Draft, Failure> {
        let catalogue = self.catalogue(cx)?;
        let record = uses.players.changeable(cx, caller.conn, player, epoch)?.clone();
        check_not_guest(&record)?;
        let belongings = Belongings::clone(&record.belongings);
        Ok(Draft { catalogue, belongings, record, now: cx.now.wall })
    }
}
