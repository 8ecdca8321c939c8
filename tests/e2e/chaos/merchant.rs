//! One player of the market, with a zone on each of two nodes.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::market::{Books, list};
use super::stall::{PAUSE, Stall};
use crate::support::merged;

pub const MERCHANTS: usize = 25;
const SHOP: &str = "Smithy";
/// Nobody sells to it, so all that it hands out is new.
pub const STANDING_SHOP: &str = "Apothecary";
const MARKET: &str = "Bazaar";
/// All merchants fight over it.
const CHEST: &str = "chest";
/// What a merchant picks from. All of these must succeed in a run.
pub const COMMANDS: [&str; 22] = [
    "save",
    "handoff",
    "logout",
    "avatar-set",
    "coins-grant",
    "coins-take",
    "item-create",
    "item-destroy",
    "item-wear",
    "item-take-off",
    "item-use",
    "item-recharge",
    "item-give",
    "shop-list",
    "shop-sell",
    "shop-buy",
    "commit",
    "offer-create",
    "offer-accept",
    "offer-cancel",
    "start-event",
    "end-event",
];

pub fn name(number: usize) -> String {
    format!("merchant{number}")
}

struct Merchant {
    player: String,
    /// The player is in the first, if in any.
    stalls: [Stall; 2],
    books: Arc<Mutex<Books>>,
    rng: Rng,
}

pub async fn trade(number: usize, stalls: [Stall; 2], books: Arc<Mutex<Books>>, rng: Rng) {
    let mut merchant = Merchant { player: name(number), stalls, books, rng };
    while !merchant.books.lock().unwrap().closing {
        merchant.act().await;
        sleep(PAUSE).await;
    }
}

impl Merchant {
    /// Gives up at the first refusal.
    async fn act(&mut self) -> Option<Value> {
        let who = json!({"player": self.player});
        let Some(loaded) = self.ask("load", &who).await else {
            return self.ask("login", &merged(who, json!({"kick": true}))).await;
        };
        let items = self.ask("inventory", &who).await?["items"].take();
        let held = merged(who, json!({"epoch": loaded["epoch"]}));
        // One more than there are, so that some mail comes back.
        let to = name(self.rng.usize(..=MERCHANTS));
        let (command, heads) = (self.rng.choice(COMMANDS)?, self.rng.bool());
        let mut item = |fits: fn(&Value) -> bool| {
            let fitting = Vec::from_iter(list(&items).iter().filter(|item| fits(item)));
            self.rng.choice(fitting).map(|item| item["item"].clone())
        };
        let fields = match command {
            "save" | "handoff" | "logout" => return self.post(command, held, &loaded, to).await,
            "shop-list" => return self.ask(command, &json!({"shop": SHOP})).await,
            "commit" => {
                let moves = self.moves(&items).await?;
                let players = Vec::from_iter(heads.then_some(held));
                return self.ask(command, &json!({"moves": moves, "players": players})).await;
            }
            "offer-create" => {
                let give = [json!({"item": item(|_| true)?})];
                let want = [json!({"coins": 20}), json!({"currency": "gems", "amount": 4})];
                let (want, ttl) = (&want[..self.rng.usize(..=2)], self.rng.choice([500, 60_000]));
                json!({"give": give, "want": want, "ttl": ttl, "market": MARKET})
            }
            // Takers race for the first in the market.
            "offer-accept" => self.first_offer(json!({"market": MARKET})).await?,
            "offer-cancel" => self.first_offer(json!({"player": self.player})).await?,
            "avatar-set" => json!({"avatar": self.rng.choice(["human", "elephant"])}),
            "coins-grant" => json!({"coins": 150}),
            "coins-take" => json!({"coins": 7}),
            "item-create" => json!({"kind": "potion", "count": 25, "data": self.rng.u8(..2)}),
            "item-use" => {
                let is_held_wand =
                    |item: &Value| item["slot"].is_object() && item["kind"] == "wand";
                json!({"item": item(is_held_wand)?, "energy": self.rng.choice([1, 3])})
            }
            "item-give" => json!({"item": item(|_| true), "coins": 1, "to": to}),
            "shop-sell" => json!({"item": item(|_| true)?, "shop": SHOP}),
            "shop-buy" if heads => {
                json!({"kind": "potion", "count": 7, "shop": STANDING_SHOP})
            }
            "shop-buy" => json!({"kind": "wand", "shop": SHOP}),
            "start-event" | "end-event" => {
                json!({"moniker": self.rng.choice(["rat-hunt", "lost-wand"])})
            }
            _ => json!({"item": item(|_| true)?}),
        };
        // Several commands use items up, and each of the others needs one.
        if list(&items).iter().filter(|item| item["kind"] == "wand").count() < 3 {
            self.ask("item-create", &merged(held.clone(), json!({"kind": "wand"}))).await;
        }
        self.ask(command, &merged(held, fields)).await
    }

    /// A craft, a loot drop, a deposit or a withdrawal. Each pays some gems.
    async fn moves(&mut self, items: &Value) -> Option<Value> {
        let (own, chest) = (json!({"player": self.player}), json!({"container": CHEST}));
        let mut moves = vec![json!({"to": own, "currency": "gems", "amount": 5})];
        let kept = self.rng.choice(list(items)).map(|item| &item["item"]);
        moves.extend(match self.rng.u8(..4) {
            0 => [
                json!({"from": own, "item": kept?, "count": 1}),
                json!({"to": own, "kind": "wand", "data": {"damage": self.rng.u32(..)}}),
            ],
            1 => [
                json!({"to": chest, "kind": "potion", "count": 7}),
                json!({"to": chest, "coins": 30}),
            ],
            2 => [
                json!({"from": own, "to": chest, "item": kept?, "count": 1}),
                json!({"from": own, "to": chest, "currency": "gems", "amount": 2}),
            ],
            _ => {
                let has = self.ask("container-get", &chest).await?;
                let first = &list(&has["items"]).first()?["item"];
                [
                    json!({"from": chest, "to": own, "item": first}),
                    json!({"from": chest, "to": own, "coins": has["coins"]}),
                ]
            }
        });
        Some(moves.into())
    }

    async fn first_offer(&mut self, query: Value) -> Option<Value> {
        let page = self.ask("offer-list", &query).await?;
        Some(json!({"offer": list(&page["offers"]).first()?["offer"]}))
    }

    /// Sends a letter, and acknowledges all that have come.
    async fn post(
        &mut self,
        command: &str,
        held: Value,
        loaded: &Value,
        to: String,
    ) -> Option<Value> {
        let mut read = list(&loaded["inbox"]).to_vec();
        read.retain(|letter| letter.get("data").is_some());
        let ack = Vec::from_iter(read.iter().map(|letter| &letter["mail"]));
        let data = json!(format!("letter {} of {}", self.stalls[0].requests, self.stalls[0].world));
        let update = merged(held, json!({"ack": ack, "send": [{"to": to, "data": data}]}));
        let body = match command {
            "save" => json!({"players": [update]}),
            "handoff" => {
                self.stalls[1].open().await;
                merged(update, json!({"world": self.stalls[1].world}))
            }
            _ => update,
        };
        let reply = self.ask(command, &body).await?;
        self.books.lock().unwrap().enter_mail(&data, &read);
        let ticket = reply.get("ticket")?;
        self.stalls.swap(0, 1);
        self.ask("claim", &json!({"ticket": ticket})).await
    }

    async fn ask(&mut self, command: &str, body: &Value) -> Option<Value> {
        let reply = self.stalls[0].ask(command, body).await?;
        self.books.lock().unwrap().enter(command, body, &reply);
        Some(reply)
    }
}
