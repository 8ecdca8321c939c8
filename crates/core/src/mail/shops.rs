//! Buying and selling. An order is a letter with the coins or the item in it, and the shop answers
//! with another; the request only waits for that.
//!
//! An order cannot be called back. So from its commit on, a request that cannot wait any longer has
//! succeeded as `pending`, and a repeat of its `op` says so.

use std::collections::BTreeMap;

use super::MailTimer;
use super::items::Draft;
use crate::model::limits::{PAGE_ITEMS, named};
use crate::model::{Addressee, Deal, Item, ItemId, Letter, PlayerId, Returned, Shop};
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::timers::Timer;
use crate::vault::{Browse, Question};
use crate::wire::mail::{self, Dealt, ShopBuy, ShopList, ShopSell, Stock, Stocked};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

#[derive(Debug)]
struct Order {
    caller: Caller,
    player: PlayerId,
    entry: u64,
    pending: Dealt,
}

/// The orders whose requests have not been answered.
#[derive(Debug, Default)]
pub(crate) struct Orders(BTreeMap<Serial, Order>);

impl Orders {
    pub fn abandon(&mut self, conn: ConnId) {
        self.0.retain(|_, order| order.caller.conn != conn);
    }
}

fn refusal(why: Returned) -> Failure {
    match why {
        Returned::SoldOut => Code::SoldOut.because("the shop has no such item, or no longer"),
        Returned::ShopFull => {
            let limit = named::SHOP_ITEMS;
            let message = format!("the shop has too many items: the limit is {limit}");
            Code::OverLimit.because(message).with("limit", limit.name)
        }
        _ => Browse::no_shop(),
    }
}

impl Node {
    pub(crate) fn shop_list(&mut self, caller: &Caller, d: ShopList) -> Handled {
        self.catalogue()?;
        Failure::check_text("`after`", d.after.as_deref())?;
        let browse = Browse {
            shop: mail::shop(d.shop, (d.map, d.x, d.y))?,
            after: d.after,
            limit: d.limit.map_or(PAGE_ITEMS, usize::from),
        };
        self.inquire(caller, String::new(), |serial| Question::Browse(serial, browse))
    }

    pub(super) fn show_stock(&mut self, request: Serial, items: Vec<Item>, next: Option<String>) {
        let Some(caller) = self.take_inquirer(request) else {
            return;
        };
        let priced = |item: Item| {
            let catalogue = self.settings.catalogue.as_ref();
            let prices = catalogue.and_then(|catalogue| catalogue.prices(&item.kind).ok());
            Stocked { item, price: prices.map(|(asked, _)| asked) }
        };
        let items = items.into_iter().map(priced).collect();
        self.reply(&caller, &Stock { items, next });
    }

    pub(crate) fn shop_buy(&mut self, caller: &Caller, d: ShopBuy) -> Handled {
        let shop = mail::shop(d.shop, (d.map, d.x, d.y))?;
        let mut draft = self.draft(caller, &d.player, d.epoch)?;
        let (price, _) = draft.catalogue.prices(&d.kind)?;
        let sample = draft.catalogue.make(&d.kind, ItemId([0; 8]))?;
        draft.bearer().pay(price)?;
        draft.bearer().check_room(&[sample], 0)?;
        let letter = Letter { coins: price, ..Letter::default() };
        self.order(caller, draft, (shop, Deal::Buy { kind: d.kind, item: d.item }), letter)
    }

    pub(crate) fn shop_sell(&mut self, caller: &Caller, d: ShopSell) -> Handled {
        let shop = mail::shop(d.shop, (d.map, d.x, d.y))?;
        let mut draft = self.draft(caller, &d.player, d.epoch)?;
        let item = draft.part_with(d.item)?;
        let (_, price) = draft.catalogue.prices(&item.kind)?;
        draft.bearer().check_room(&[], price)?;
        let letter = Letter { items: vec![item], ..Letter::default() };
        self.order(caller, draft, (shop, Deal::Sell { price }), letter)
    }

    fn order(
        &mut self,
        caller: &Caller,
        mut draft: Draft,
        (shop, deal): (Shop, Deal),
        letter: Letter,
    ) -> Handled {
        self.need_vault()?;
        if self.is_alone() {
            return Err(self.vault_unreachable());
        }
        if let (0, _) | (_, 0) = draft.belongings.mail.room() {
            let message = "the player's inbox has no room for the shop's answer; `ack` some mail";
            return Err(Code::OverLimit.because(message).with("limit", named::INBOX_LETTERS.name));
        }
        let price = match deal {
            Deal::Buy { .. } => letter.coins,
            Deal::Sell { price } => price,
        };
        let serial = self.serial();
        draft.send(Addressee::Shop(shop, deal), Letter { order: Some(serial.0), ..letter })?;
        let (player, coins) = (draft.record.player.clone(), draft.coins());
        let pending = Dealt { order: serial.0, pending: true, price, coins, bought: None };
        // No gift is opened yet, so that an item which the shop refuses finds its room again.
        let entry = self.amend(&player, draft.belongings);
        self.keep_receipt(entry, caller, &pending);
        self.set_timer(Timer::Mail(MailTimer::Order(serial)), self.settings.timeouts.handshake);
        self.orders.0.insert(serial, Order { caller: caller.clone(), player, entry, pending });
        Ok(())
    }

    /// Replies to the request that this letter answers, if there is one and its zone still has the
    /// player. Returns whether it has.
    pub(super) fn close_order(&mut self, player: &PlayerId, answer: &Letter) -> bool {
        let closing = answer.order.map(Serial).and_then(|serial| {
            let order = self.orders.0.get(&serial).filter(|order| order.player == *player)?;
            let (holding, _) = self.held_by(order.caller.conn, player).ok()?;
            let coins = holding.record.belongings.inventory.coins;
            Some((serial, self.orders.0.remove(&serial)?, coins))
        });
        let Some((serial, Order { caller, pending, .. }, coins)) = closing else {
            return false;
        };
        self.timers.cancel(&Timer::Mail(MailTimer::Order(serial)));
        match answer.returned {
            Some(why) => {
                self.forget_receipt(&caller);
                self.fail(&caller, refusal(why));
            }
            None => {
                let bought = answer.items.first().cloned();
                self.reply(&caller, &Dealt { pending: false, coins, bought, ..pending });
            }
        }
        true
    }

    pub(super) fn leave_pending(&mut self, order: Serial) {
        if let Some(Order { caller, entry, pending, .. }) = self.orders.0.remove(&order) {
            self.reply_after(entry, &caller, &pending);
        }
    }

    pub(crate) fn leave_all_pending(&mut self) {
        keys_where(&self.orders.0, |_| true).into_iter().for_each(|it| self.leave_pending(it));
    }
}
