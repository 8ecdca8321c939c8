//! The commands of inventories and events. Each works on a copy of a player's belongings, which takes
//! their place in the record only if no rule has refused.

use serde::Serialize;

use super::draft::Draft;
use super::{Items, Uses};
use crate::context::{Caller, Context, Handled};
use crate::game::inventory::{Reward, Used};
use crate::model::{Addressee, Epoch, ItemId, Letter, PlayerId};
use crate::wire::mail::{
    AvatarSet, Carried, Coins, EndEvent, EventEnded, ItemCreate, ItemEnergy, ItemGive, ItemUsed,
    ItemWear, OneItem, Purse, StartEvent,
};
use crate::wire::reply::Done;
use crate::wire::request::OnePlayer;
use crate::wire::{Code, Failure};

impl Items {
    /// Commits what `rule` makes of a player's belongings, and opens the gifts that it has made room
    /// for. The reply's figures do not include those, so their events follow it.
    fn change<R: Serialize>(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        (player, epoch): (&PlayerId, Epoch),
        rule: impl FnOnce(&mut Draft, &mut Context) -> Result<R, Failure>,
    ) -> Handled {
        let mut draft = self.draft(cx, uses, caller, player, epoch)?;
        let reply = rule(&mut draft, cx)?;
        let gifts = uses.players.open_gifts(cx, &mut draft.belongings);
        let entry = uses.players.amend(cx, player, draft.belongings);
        cx.reply_after(entry, caller, &reply);
        uses.players.tell_gifts(cx, player, &gifts);
        Ok(())
    }

    pub(super) fn inventory(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: OnePlayer,
    ) -> Handled {
        let catalogue = self.catalogue(cx)?;
        let (holding, _) = uses.players.held_by(cx, caller.conn, &d.player)?;
        let (mut inventory, entry) = (holding.record.belongings.inventory.clone(), holding.entry);
        let (name, avatar) = catalogue.avatar(inventory.avatar.as_ref());
        inventory.avatar = Some(name.clone());
        let weight = catalogue.weight(&inventory.items);
        cx.reply_after(entry, caller, &Carried { inventory, weight, capacity: avatar.capacity });
        Ok(())
    }

    pub(super) fn avatar_set(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: AvatarSet,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            draft.bearer().set_avatar(&d.avatar)?;
            Ok(Done {})
        })
    }

    pub(super) fn coins_grant(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: Coins,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            draft.bearer().receive(&[], d.coins)?;
            Ok(Purse { coins: draft.coins() })
        })
    }

    pub(super) fn coins_take(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: Coins,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            draft.bearer().pay(d.coins)?;
            Ok(Purse { coins: draft.coins() })
        })
    }

    pub(super) fn item_create(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: ItemCreate,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, cx| {
            let item = draft.catalogue.make(&d.kind, ItemId(cx.random()))?;
            draft.bearer().receive(std::slice::from_ref(&item), 0)?;
            Ok(item)
        })
    }

    pub(super) fn item_destroy(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: OneItem,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| Ok(draft.remove(d.item)?))
    }

    pub(super) fn item_wear(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: ItemWear,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            Ok(draft.bearer().wear(d.item, d.point.as_ref())?)
        })
    }

    pub(super) fn item_take_off(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: OneItem,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            Ok(draft.bearer().take_off(d.item)?)
        })
    }

    pub(super) fn item_use(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: ItemEnergy,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            let Used { power, item, vanished } = draft.bearer().use_item(d.item, d.energy)?;
            Ok(ItemUsed { item, power, vanished })
        })
    }

    pub(super) fn item_recharge(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: ItemEnergy,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            Ok(draft.bearer().recharge(d.item, d.energy)?)
        })
    }

    pub(super) fn item_give(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: ItemGive,
    ) -> Handled {
        let coins = d.coins.unwrap_or(0);
        if d.item.is_none() && coins == 0 {
            return Err(Code::BadRequest.because("give an `item`, some `coins`, or both"));
        }
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, _| {
            let items = Vec::from_iter(d.item.map(|id| draft.part_with(id)).transpose()?);
            draft.bearer().pay(coins)?;
            let gift = Letter { items, coins, data: d.data, ..Letter::default() };
            draft.send(Addressee::Player(d.to), gift)?;
            Ok(Purse { coins: draft.coins() })
        })
    }

    pub(super) fn start_event(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: StartEvent,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, cx| {
            Ok(draft.bearer().start_event(&d.moniker, cx.now.wall)?)
        })
    }

    pub(super) fn end_event(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: EndEvent,
    ) -> Handled {
        self.change(cx, uses, caller, (&d.player, d.epoch), |draft, cx| {
            let Reward { coins: paid, items } = if d.reward == Some(false) {
                draft.bearer().abandon_event(&d.moniker).map(|()| Reward::default())?
            } else {
                draft.bearer().end_event(&d.moniker, || ItemId(cx.random()))?
            };
            Ok(EventEnded { paid, items, coins: draft.coins() })
        })
    }
}
