//! Merchants who make, use, give and sell things, write letters and change nodes. In the end the
//! vault must have exactly the items, coins and letters that their replies account for.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use zonemesh::cli::demo::cluster::Host;

use super::merchant::{self, COMMANDS, MERCHANTS, SHOP};
use crate::support::{Mesh, Zone, eventually, eventually_eq};

/// The shop deals only in wands, and pays what it asks. So each that it has stands for this many coins
/// paid out, whatever became of the orders that were left pending.
const WAND_COINS: i64 = 100;

/// `coins`, or an item's id, or a letter's `data`, and how many there are.
#[derive(Debug, Default, Clone, PartialEq)]
struct Count(BTreeMap<String, i64>);

impl Count {
    fn add(&mut self, good: &Value, more: i64) {
        *self.0.entry(good.as_str().expect("a name").into()).or_default() += more;
    }

    fn add_coins(&mut self, coins: &Value, times: i64) {
        self.add(&json!("coins"), coins.as_i64().unwrap_or(0) * times);
    }

    fn add_items(&mut self, items: &Value) {
        list(items).iter().for_each(|item| self.add(&item["item"], 1));
    }

    /// What this has too much of, or too little.
    fn beyond(mut self, due: &Self) -> Vec<(String, i64)> {
        due.0.iter().for_each(|(good, count)| self.add(&json!(good), -count));
        self.0.into_iter().filter(|(_, count)| *count != 0).collect()
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[derive(Default)]
pub struct Books {
    due: Count,
    successes: BTreeMap<String, u64>,
    pub closing: bool,
}

impl Books {
    /// Enters a request that has succeeded.
    pub fn enter(&mut self, command: &str, asked: &Value, reply: &Value) {
        *self.successes.entry(command.into()).or_default() += 1;
        match command {
            "coins-grant" => self.due.add_coins(&asked["coins"], 1),
            "coins-take" => self.due.add_coins(&asked["coins"], -1),
            "item-create" => self.due.add(&reply["item"], 1),
            "item-destroy" => self.due.add(&asked["item"], -1),
            "item-use" if reply["vanished"] == true => self.due.add(&asked["item"], -1),
            "end-event" => {
                self.due.add_coins(&reply["paid"], 1);
                self.due.add_items(&reply["items"]);
            }
            _ => {}
        }
    }

    /// Enters the mail of a `save`, a `handoff` or a `logout` that has succeeded.
    pub fn enter_mail(&mut self, sent: &Value, read: &[Value]) {
        self.due.add(sent, 1);
        read.iter().for_each(|letter| self.due.add(&letter["data"], -1));
    }
}

pub struct Market {
    books: Arc<Mutex<Books>>,
    merchants: JoinSet<()>,
}

impl Market {
    /// For a mesh with items that has not been started.
    pub fn set_prices(mesh: &Mesh) {
        for file in mesh.nodes.iter().map(|node| node.folder().join("items.toml")) {
            let (text, price) = (fs::read_to_string(&file).unwrap(), WAND_COINS);
            let text = text.replace("sell_price = 30", &format!("sell_price = {price}"));
            fs::write(file, text).unwrap();
        }
    }

    pub fn open(hosts: &[Host], seed: u64) -> Self {
        let (books, mut rng) = (Arc::default(), Rng::with_seed(seed));
        let trade = |number| merchant::trade(number, hosts.into(), Arc::clone(&books), rng.fork());
        Self { merchants: (0..MERCHANTS).map(trade).collect(), books }
    }

    /// On a healed mesh, waits until the vault agrees with the books, and gives the figures.
    pub fn finish(mut self, mesh: &Mesh) -> String {
        let books = || self.books.lock().unwrap();
        let untried = || {
            let books = books();
            Vec::from_iter(COMMANDS.into_iter().filter(|name| !books.successes.contains_key(*name)))
        };
        eventually_eq(untried, [""; 0]);
        books().closing = true;
        eventually("each merchant's last request is answered", || {
            self.merchants.try_join_next().transpose().unwrap();
            self.merchants.is_empty()
        });
        let (books, mut operator) = (books(), mesh.nodes[0].operator());
        eventually_eq(|| take_stock(&mut operator).beyond(&books.due), []);
        format!("market: {} goods counted, after {:?}", books.due.0.len(), books.successes)
    }
}

fn take_stock(operator: &mut Zone) -> Count {
    let mut found = Count::default();
    for player in (0..MERCHANTS).map(merchant::name) {
        let has = operator.ok("player-belongings", json!({"player": player}));
        for place in list(&has["inbox"]).iter().chain([&has["inventory"]]) {
            found.add_items(&place["items"]);
            found.add_coins(&place["coins"], 1);
            place.get("data").into_iter().for_each(|data| found.add(data, 1));
        }
    }
    let mut after = Value::Null;
    loop {
        let mut page = operator.ok("shop-list", json!({"shop": SHOP, "after": after}));
        found.add_items(&page["items"]);
        found.add_coins(&json!(list(&page["items"]).len()), -WAND_COINS);
        after = page["next"].take();
        if after.is_null() {
            return found;
        }
    }
}
