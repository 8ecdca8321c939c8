//! Merchants who make, use, give, sell, store and trade things, write letters and change nodes. In the
//! end the vault must have exactly the items, money and letters that their replies account for, in
//! players, mail, containers, shops and escrow together.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::merchant::{self, COMMANDS, MERCHANTS, STANDING_SHOP};
use super::stall::Stalls;
use crate::support::{Mesh, Zone, eventually, eventually_eq};

/// How much there is of each currency, of each kind with each `data`, and of each letter's `data`.
#[derive(Debug, Default, Clone, PartialEq)]
struct Count(BTreeMap<String, i64>);

impl Count {
    fn add(&mut self, good: String, more: i64) {
        *self.0.entry(good).or_default() += more;
    }

    fn add_money(&mut self, currency: &str, amount: &Value, times: i64) {
        self.add(currency.into(), amount.as_i64().unwrap_or(0) * times);
    }

    /// Adds an item, what a move moves, or all that an owner has.
    fn add_goods(&mut self, goods: &Value, times: i64) {
        if let Some(kind) = goods["kind"].as_str() {
            let count = goods["count"].as_i64().unwrap_or(1);
            return self.add(format!("{kind} with {}", goods["data"]), count * times);
        }
        self.add_money("coins", &goods["coins"], times);
        if let Some(currency) = goods["currency"].as_str() {
            self.add_money(currency, &goods["amount"], times);
        }
        let currencies = goods["currencies"].as_object().into_iter().flatten();
        currencies.for_each(|(currency, amount)| self.add_money(currency, amount, times));
        list(&goods["items"]).iter().for_each(|item| self.add_goods(item, times));
    }

    /// What this has too much of, or too little.
    fn beyond(mut self, due: &Self) -> Vec<(String, i64)> {
        due.0.iter().for_each(|(good, count)| self.add(good.clone(), -count));
        self.0.into_iter().filter(|(_, count)| *count != 0).collect()
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[derive(Default)]
pub struct Books {
    due: Count,
    succeeded: BTreeSet<String>,
    pub closing: bool,
}

impl Books {
    /// Enters a request that has succeeded.
    pub fn enter(&mut self, command: &str, asked: &Value, reply: &Value) {
        self.succeeded.insert(command.into());
        let due = &mut self.due;
        match command {
            "coins-grant" | "item-create" => due.add_goods(asked, 1),
            "coins-take" => due.add_goods(asked, -1),
            "item-destroy" => due.add_goods(reply, -1),
            "item-use" if reply["vanished"] == true => due.add_goods(reply, -1),
            "end-event" => {
                due.add_goods(&json!({"coins": reply["paid"], "items": reply["items"]}), 1)
            }
            "shop-sell" => due.add_money("coins", &reply["price"], 1),
            "shop-buy" => {
                due.add_money("coins", &reply["price"], -1);
                due.add_goods(asked, (asked["shop"] == STANDING_SHOP).into());
            }
            "commit" => {
                for (asked, moved) in list(&asked["moves"]).iter().zip(list(&reply["moves"])) {
                    match (asked.get("from"), asked.get("to")) {
                        (None, _) => due.add_goods(asked, 1),
                        (_, None) => due.add_goods(moved, -1),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    /// Enters the mail of a `save`, a `handoff` or a `logout` that has succeeded.
    pub fn enter_mail(&mut self, sent: &Value, read: &[Value]) {
        self.due.add(sent.to_string(), 1);
        read.iter().for_each(|letter| self.due.add(letter["data"].to_string(), -1));
    }
}

pub struct Market {
    books: Arc<Mutex<Books>>,
    merchants: JoinSet<()>,
}

impl Market {
    /// Gives the fees to a container, in a mesh with items that has not been started.
    pub fn keep_fees(mesh: &Mesh) {
        for file in mesh.nodes.iter().map(|node| node.folder().join("items.toml")) {
            let text = fs::read_to_string(&file).unwrap();
            let text = text.replace("fee_percent = 5", "fee_percent = 25\nfees_to = \"till\"");
            fs::write(file, text).unwrap();
        }
    }

    pub fn open(stalls: &Stalls, seed: u64) -> Self {
        let (books, mut rng) = (Arc::default(), Rng::with_seed(seed));
        let trade = |number| {
            merchant::trade(number, stalls.pair("stall", number), Arc::clone(&books), rng.fork())
        };
        Self { merchants: (0..MERCHANTS).map(trade).collect(), books }
    }

    pub fn assert_sound(&mut self) {
        self.merchants.try_join_next().transpose().unwrap();
    }

    /// On a healed mesh, waits until the vault agrees with the books, and gives the figures.
    pub fn finish(mut self, mesh: &Mesh) -> String {
        let books = || self.books.lock().unwrap();
        let untried = || {
            let books = books();
            Vec::from_iter(COMMANDS.into_iter().filter(|name| !books.succeeded.contains(*name)))
        };
        eventually_eq(untried, [""; 0]);
        books().closing = true;
        eventually("each merchant's last request is answered", || {
            self.merchants.try_join_next().transpose().unwrap();
            self.merchants.is_empty()
        });
        let (books, mut operator) = (books(), mesh.nodes[0].operator());
        eventually_eq(|| take_stock(&mut operator).map(|it| it.beyond(&books.due)), Some(vec![]));
        format!("market: {} goods counted, and they add up", books.due.0.len())
    }
}

/// `None` if an item is seen twice, as it can be while an offer expires.
fn take_stock(operator: &mut Zone) -> Option<Count> {
    let (mut found, mut places) = (Count::default(), Vec::new());
    for player in (0..MERCHANTS).map(merchant::name) {
        let mut has = operator.ok("player-belongings", json!({"player": player}));
        for letter in list(&has["inbox"]) {
            letter.get("data").into_iter().for_each(|data| found.add(data.to_string(), 1));
            places.push(letter.clone());
        }
        places.push(has["inventory"].take());
    }
    let mut after = Value::Null;
    loop {
        let mut page = operator.ok("shared-export", json!({"after": after}));
        for entry in list(&page["entries"]) {
            let key = entry["record"]["key"].as_str().unwrap_or_default();
            places.extend(key.starts_with("$container/").then(|| entry["record"]["value"].clone()));
            places.extend(entry.get("stock").map(|stock| json!({"items": [stock["item"]]})));
            places.extend(entry.get("offer").map(|offer| offer["holds"].clone()));
        }
        after = page["next"].take();
        if after.is_null() {
            break;
        }
    }
    places.iter().for_each(|goods| found.add_goods(goods, 1));
    let (mut items, mut ids) = (places.iter().flat_map(|it| list(&it["items"])), BTreeSet::new());
    items.all(|item| ids.insert(item["item"].as_str())).then_some(found)
}
