//! Buying and selling. An order is a letter with the coins or the item in it, and the shop answers
//! with another; the request only waits for that.
//!
//! An order cannot be called back. So from its commit on, a request that cannot wait any longer has
//! succeeded as `pending`, and a repeat of its `op` says so.

use super::draft::Draft;
use super::{Items, Uses};
use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::limits::{PAGE_ITEMS, named};
use crate::model::{Addressee, Deal, Item, ItemId, Letter, PlayerId, Returned, Shop};
use crate::picking::keys_where;
use crate::players::Players;
use crate::stored::Serial;
use crate::vault::{Question, StockQuery};
use crate::wire::mail::{self, Dealt, ShopBuy, ShopList, ShopSell, Stock, Stocked};
use crate::wire::{Code, Failure};

#[derive(Debug)]
pub(super) struct Order {
    conn: ConnId,
    player: PlayerId,
    entry: u64,
    pending: Dealt,
}

fn refusal(why: Returned) -> Failure {
    match why {
        Returned::SoldOut => Code::SoldOut.because("the shop has no such item, or no longer"),
        Returned::ShopFull => {
            let limit = named::SHOP_ITEMS;
            let message = format!("the shop has too many items: the limit is {limit}");
            Code::OverLimit.because(message).with("limit", limit.name)
        }
        _ => StockQuery::no_shop(),
    }
}

impl Items {
    pub(super) fn shop_list(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: ShopList,
    ) -> Handled {
        self.catalogue(cx)?;
        Failure::check_text("`after`", d.after.as_deref())?;
        let query = StockQuery {
            shop: mail::shop(d.shop, (d.map, d.x, d.y))?,
            after: d.after,
            limit: d.limit.map_or(PAGE_ITEMS, usize::from),
        };
        cx.ask_vault(caller, |serial| Question::StockQuery(serial, query))
    }

    pub(super) fn show_stock(
        &self,
        cx: &mut Context,
        request: Serial,
        items: Vec<Item>,
        next: Option<String>,
    ) {
        let priced = |item: Item| {
            let catalogue = cx.settings.catalogue.as_ref();
            let prices = catalogue.and_then(|catalogue| catalogue.prices(&item.kind).ok());
            Stocked { item, price: prices.map(|(asked, _)| asked) }
        };
        let items = items.into_iter().map(priced).collect();
        cx.reply_to(request, &Stock { items, next });
    }

    pub(super) fn shop_buy(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: ShopBuy,
    ) -> Handled {
        let shop = mail::shop(d.shop, (d.map, d.x, d.y))?;
        let mut draft = self.draft(cx, uses, caller, &d.player, d.epoch)?;
        let (price, _) = draft.catalogue.prices(&d.kind)?;
        let sample = draft.catalogue.make(&d.kind, ItemId([0; 8]))?;
        draft.bearer().pay(price)?;
        draft.bearer().check_room(&[sample], 0)?;
        let letter = Letter { coins: price, ..Letter::default() };
        self.order(
            cx,
            uses,
            caller,
            draft,
            (shop, Deal::Buy { kind: d.kind, item: d.item }),
            letter,
        )
    }

    pub(super) fn shop_sell(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: ShopSell,
    ) -> Handled {
        let shop = mail::shop(d.shop, (d.map, d.x, d.y))?;
        let mut draft = self.draft(cx, uses, caller, &d.player, d.epoch)?;
        let item = draft.part_with(d.item)?;
        let (_, price) = draft.catalogue.prices(&item.kind)?;
        draft.bearer().check_room(&[], price)?;
        let letter = Letter { items: vec![item], ..Letter::default() };
        self.order(cx, uses, caller, draft, (shop, Deal::Sell { price }), letter)
    }

    fn order(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        mut draft: Draft,
        (shop, deal): (Shop, Deal),
        letter: Letter,
    ) -> Handled {
        cx.need_vault()?;
        if cx.is_alone() {
            return Err(cx.vault_unreachable());
        }
        if let (0, _) | (_, 0) = draft.belongings.mail.room() {
            let message = "the player's inbox has no room for the shop's answer; `ack` some mail";
            return Err(Code::OverLimit.because(message).with("limit", named::INBOX_LETTERS.name));
        }
        let price = match deal {
            Deal::Buy { .. } => letter.coins,
            Deal::Sell { price } => price,
        };
        let serial = cx.defer(caller);
        let order = Letter { order: Some(serial.0), ..letter };
        if let Err(failure) = draft.send(Addressee::Shop(shop, deal), order) {
            cx.fail_request(serial, failure);
            return Ok(());
        }
        let (player, coins) = (draft.record.player.clone(), draft.coins());
        let pending = Dealt { order: serial.0, pending: true, price, coins, bought: None };
        // No gift is opened yet, so that an item which the shop refuses finds its room again.
        let entry = uses.players.amend(cx, &player, draft.belongings);
        cx.keep_receipt(entry, caller, &pending);
        cx.wake_after(serial, cx.settings.timeouts.handshake);
        self.orders.insert(serial, Order { conn: caller.conn, player, entry, pending });
        Ok(())
    }

    /// Replies to the request that this letter answers, if there is one and its zone still has the
    /// player. Returns whether it has.
    pub fn close_order(
        &mut self,
        cx: &mut Context,
        players: &Players,
        player: &PlayerId,
        answer: &Letter,
    ) -> bool {
        let closing = answer.order.map(Serial).and_then(|serial| {
            let order = self.orders.get(&serial).filter(|order| order.player == *player)?;
            let (holding, _) = players.held_by(cx, order.conn, player).ok()?;
            let coins = holding.record.belongings.inventory.coins;
            Some((self.orders.remove(&serial)?, cx.finish(serial)?, coins))
        });
        let Some((Order { pending, .. }, caller, coins)) = closing else {
            return false;
        };

        match answer.returned {
            Some(why) => {
                cx.forget_receipt(&caller);
                cx.fail(&caller, refusal(why));
            }
            None => {
                let bought = answer.items.first().cloned();
                cx.reply(&caller, &Dealt { pending: false, coins, bought, ..pending });
            }
        }
        true
    }

    pub(super) fn leave_pending(&mut self, cx: &mut Context, order: Serial) {
        if let Some(Order { entry, pending, .. }) = self.orders.remove(&order)
            && let Some(caller) = cx.finish(order)
        {
            cx.reply_after(entry, &caller, &pending);
        }
    }

    pub(super) fn leave_all_pending(&mut self, cx: &mut Context) {
        keys_where(&self.orders, |_| true).into_iter().for_each(|it| self.leave_pending(cx, it));
    }
}
