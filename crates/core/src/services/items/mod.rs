//! Inventories, events and shops. The rules of an inventory are in `game::inventory`.

mod draft;
mod inventory;
mod shops;

use std::collections::BTreeMap;

use self::shops::Order;
use crate::context::Context;
use crate::model::{Item, OpenEvent};
use crate::part::{Command, Ended, NodeEvent, Part, Wake, commands};
use crate::players::Players;
use crate::stored::Serial;
use crate::vault::{Answer, MailAnswer};
use crate::wire::mail;

#[derive(Debug, Default)]
pub(crate) struct Items {
    /// The orders to shops whose requests have not been answered.
    orders: BTreeMap<Serial, Order>,
}

pub(crate) struct Uses<'a> {
    pub players: &'a mut Players,
}

impl Part for Items {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "inventory" => inventory [] -> mail::Carried,
        "avatar-set" => avatar_set [once],
        "coins-grant" => coins_grant [once] -> mail::Purse,
        "coins-take" => coins_take [once] -> mail::Purse,
        "item-create" => item_create [once] -> Item,
        "item-destroy" => item_destroy [once] -> Item,
        "item-wear" => item_wear [once] -> Item,
        "item-take-off" => item_take_off [once] -> Item,
        "item-use" => item_use [once] -> mail::ItemUsed,
        "item-recharge" => item_recharge [once] -> Item,
        "item-give" => item_give [once] -> mail::Purse,
        "shop-list" => shop_list [waits] -> mail::Stock,
        "shop-sell" => shop_sell [once, waits] -> mail::Dealt,
        "shop-buy" => shop_buy [once, waits] -> mail::Dealt,
        "start-event" => start_event [once] -> OpenEvent,
        "end-event" => end_event [once] -> mail::EventEnded,
    };

    fn clean_up(&mut self, _: &mut Context, _: &mut Uses, ended: &Ended) {
        match ended {
            Ended::Request(request) => drop(self.orders.remove(request)),
            Ended::Conn(..) | Ended::Session(_) => {}
        }
    }

    fn resume(&mut self, cx: &mut Context, _: &mut Uses, request: Serial, _: &Wake) {
        self.leave_pending(cx, request);
    }

    fn on_event(&mut self, cx: &mut Context, _: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::Fencing => self.leave_all_pending(cx),
            NodeEvent::Answer(answer) => {
                if let Answer::Mail(MailAnswer::Stock { request, items, next }) = &**answer
                    && cx.vault.has_question(*request)
                {
                    self.show_stock(cx, *request, items.clone(), next.clone());
                }
            }
            _ => {}
        }
    }
}
