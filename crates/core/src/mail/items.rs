//! The commands of inventories and events. Each works on a copy of a player's belongings, which takes
//! their place in the record only if no rule has refused.

use std::sync::Arc;

use serde::Serialize;

use super::sending::{check_not_guest, check_outgoing, outgoing};
use crate::Node;
use crate::game::inventory::{Bearer, Catalogue, Refusal, Reward, Used};
use crate::model::{Addressee, Belongings, Epoch, Item, ItemId, Letter, PlayerId, Record, UnixMs};
use crate::wire::mail::{
    AvatarSet, Carried, Coins, EndEvent, EventEnded, ItemCreate, ItemEnergy, ItemGive, ItemUsed,
    ItemWear, OneItem, Purse, StartEvent,
};
use crate::wire::reply::Done;
use crate::wire::request::OnePlayer;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

/// A change that has not been kept yet.
pub(super) struct Draft {
    pub catalogue: Arc<Catalogue>,
    pub belongings: Belongings,
    pub record: Record,
    now: UnixMs,
}

impl Draft {
    pub fn bearer(&mut self) -> Bearer<'_> {
        Bearer { catalogue: &self.catalogue, inventory: &mut self.belongings.inventory }
    }

    pub fn coins(&self) -> u64 {
        self.belongings.inventory.coins
    }

    /// Takes an item out of the inventory, or out of a gift that waits: so one that will never fit
    /// can be got rid of.
    fn remove(&mut self, id: ItemId) -> Result<Item, Refusal> {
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
    pub fn part_with(&mut self, id: ItemId) -> Result<Item, Refusal> {
        let item = self.remove(id)?;
        if item.slot.is_some() { Err(Refusal::Blocked(vec![item])) } else { Ok(item) }
    }

    pub fn send(&mut self, to: Addressee, letter: Letter) -> Handled {
        let sent = [outgoing(&self.record, to, letter, self.now)];
        check_outgoing(&self.belongings.mail, &sent)?;
        self.belongings.mail.outgoing.extend(sent);
        Ok(())
    }
}

impl Node {
    pub(super) fn catalogue(&self) -> Result<Arc<Catalogue>, Failure> {
        self.settings.catalogue.clone().ok_or_else(|| {
            Code::NoCatalogue.because("peers.toml names no catalogue; add `items = \"items.toml\"`")
        })
    }

    pub(super) fn draft(
        &self,
        caller: &Caller,
        player: &PlayerId,
        epoch: Epoch,
    ) -> Result<Draft, Failure> {
        let catalogue = self.catalogue()?;
        let record = self.changeable(caller.conn, player, epoch)?.clone();
        check_not_guest(&record)?;
        let belongings = Belongings::clone(&record.belongings);
        Ok(Draft { catalogue, belongings, record, now: self.now.wall })
    }

    /// Commits what `rule` makes of a player's belongings, and opens the gifts that it has made room
    /// for. The reply's figures do not include those, so their events follow it.
    fn change<R: Serialize>(
        &mut self,
        caller: &Caller,
        (player, epoch): (&PlayerId, Epoch),
        rule: impl FnOnce(&mut Draft, &mut Self) -> Result<R, Failure>,
    ) -> Handled {
        let mut draft = self.draft(caller, player, epoch)?;
        let reply = rule(&mut draft, self)?;
        let gifts = self.open_gifts(&mut draft.belongings);
        let entry = self.amend(player, draft.belongings);
        self.reply_after(entry, caller, &reply);
        self.tell_gifts(player, &gifts);
        Ok(())
    }

    pub(crate) fn inventory(&mut self, caller: &Caller, d: OnePlayer) -> Handled {
        let catalogue = self.catalogue()?;
        let (holding, _) = self.held_by(caller.conn, &d.player)?;
        let (mut inventory, entry) = (holding.record.belongings.inventory.clone(), holding.entry);
        let (name, avatar) = catalogue.avatar(inventory.avatar.as_ref());
        inventory.avatar = Some(name.clone());
        let weight = catalogue.weight(&inventory.items);
        self.reply_after(entry, caller, &Carried { inventory, weight, capacity: avatar.capacity });
        Ok(())
    }

    pub(crate) fn avatar_set(&mut self, caller: &Caller, d: AvatarSet) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| {
            draft.bearer().set_avatar(&d.avatar)?;
            Ok(Done {})
        })
    }

    pub(crate) fn coins_grant(&mut self, caller: &Caller, d: Coins) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| {
            draft.bearer().receive(&[], d.coins)?;
            Ok(Purse { coins: draft.coins() })
        })
    }

    pub(crate) fn coins_take(&mut self, caller: &Caller, d: Coins) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| {
            draft.bearer().pay(d.coins)?;
            Ok(Purse { coins: draft.coins() })
        })
    }

    pub(crate) fn item_create(&mut self, caller: &Caller, d: ItemCreate) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, node| {
            let item = draft.catalogue.make(&d.kind, ItemId(node.random()))?;
            draft.bearer().receive(std::slice::from_ref(&item), 0)?;
            Ok(item)
        })
    }

    pub(crate) fn item_destroy(&mut self, caller: &Caller, d: OneItem) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| Ok(draft.remove(d.item)?))
    }

    pub(crate) fn item_wear(&mut self, caller: &Caller, d: ItemWear) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| {
            Ok(draft.bearer().wear(d.item, d.point.as_ref())?)
        })
    }

    pub(crate) fn item_take_off(&mut self, caller: &Caller, d: OneItem) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| Ok(draft.bearer().take_off(d.item)?))
    }

    pub(crate) fn item_use(&mut self, caller: &Caller, d: ItemEnergy) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| {
            let Used { power, item, vanished } = draft.bearer().use_item(d.item, d.energy)?;
            Ok(ItemUsed { item, power, vanished })
        })
    }

    pub(crate) fn item_recharge(&mut self, caller: &Caller, d: ItemEnergy) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, _| {
            Ok(draft.bearer().recharge(d.item, d.energy)?)
        })
    }

    pub(crate) fn item_give(&mut self, caller: &Caller, d: ItemGive) -> Handled {
        let coins = d.coins.unwrap_or(0);
        if d.item.is_none() && coins == 0 {
            return Err(Code::BadRequest.because("give an `item`, some `coins`, or both"));
        }
        self.change(caller, (&d.player, d.epoch), |draft, _| {
            let items = Vec::from_iter(d.item.map(|id| draft.part_with(id)).transpose()?);
            draft.bearer().pay(coins)?;
            let gift = Letter { items, coins, data: d.data, ..Letter::default() };
            draft.send(Addressee::Player(d.to), gift)?;
            Ok(Purse { coins: draft.coins() })
        })
    }

    pub(crate) fn start_event(&mut self, caller: &Caller, d: StartEvent) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, node| {
            Ok(draft.bearer().start_event(&d.moniker, node.now.wall)?)
        })
    }

    pub(crate) fn end_event(&mut self, caller: &Caller, d: EndEvent) -> Handled {
        self.change(caller, (&d.player, d.epoch), |draft, node| {
            let Reward { coins: paid, items } = if d.reward == Some(false) {
                draft.bearer().abandon_event(&d.moniker).map(|()| Reward::default())?
            } else {
                draft.bearer().end_event(&d.moniker, || ItemId(node.random()))?
            };
            Ok(EventEnded { paid, items, coins: draft.coins() })
        })
    }
}
