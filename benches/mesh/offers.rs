//! Accepting offers: each of 256 takers buys potions from a maker of their own, one after another.
//!
//! The makers are on one host of three, and the takers on another. In Valkey, accepting is a script.
//! Offers are made between the timed rounds.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::batches::{ask_each, log_in_all};
use crate::load;
use crate::losses::THREE;
use crate::support::{Mesh, Player, Zone};
use crate::table::Column;
use crate::valkey::{self, Replicated};

const PAIRS: usize = 256;
const PRICE: u64 = 100;
/// The price, less the fee of the sample catalogue's Bazaar.
const PROCEEDS: u64 = 95;
const PURSE: u64 = 1_000_000_000;

trait Market {
    /// Has each maker offer a potion. Returns the offers' ids, in the makers' order.
    fn offer(&mut self) -> Result<Vec<u64>>;

    /// Has the takers accept these offers in turn, each as soon as their last is answered.
    fn accept(&mut self, offers: &[u64]) -> Result<()>;

    /// Waits until the makers have the price of so many more offers.
    fn await_payment(&mut self, offers: usize) -> Result<()>;
}

pub fn zonemesh(each: usize, time: Duration, column: &mut Column) -> Result<()> {
    let mesh = Mesh::plan(&THREE).items().start();
    let [(stalls, makers), (mut street, takers)] = ["gamma", "beta"].map(|node| {
        let mut zone = mesh[node].world(node).with_ops();
        let players = log_in_all(&mut zone, (0..PAIRS).map(|n| format!("{node} {n}")));
        (zone, players)
    });
    ask_each(&mut street, &takers, "coins-grant", || json!({"coins": PURSE}));
    measure(Zones { stalls, makers, street, takers }, each, time, column)
}

pub fn valkey(each: usize, time: Duration, column: &mut Column) -> Result<()> {
    let store = valkey::replicated()?;
    load::once(&mut Vec::from_iter(0..PAIRS), async |n| {
        let (taker, coins) = (format!("taker/{n}"), PURSE.to_string());
        store.command(TAKERS, &["HSET", &taker, "coins", &coins]).await.map(drop)
    })?;
    measure(Scripts { accept: store.load_script(ACCEPT)?, store, offers: 0 }, each, time, column)
}

/// In a round, each taker accepts `each` offers.
fn measure(
    mut market: impl Market,
    each: usize,
    time: Duration,
    column: &mut Column,
) -> Result<()> {
    let (mut count, mut accepting, mut paying) = (0, Duration::ZERO, Duration::ZERO);
    while paying < time {
        let offers = (0..each).map(|_| market.offer()).collect::<Result<Vec<_>>>()?.concat();
        let start = Instant::now();
        market.accept(&offers)?;
        accepting += start.elapsed();
        market.await_payment(offers.len())?;
        paying += start.elapsed();
        count += offers.len();
    }
    column.add("offers accepted a second, 256 at once", count as f64 / accepting.as_secs_f64());
    column.add("… until the makers have the price too", count as f64 / paying.as_secs_f64());
    Ok(())
}

pub fn potion_for(coins: u64) -> Value {
    let (give, want) = (json!([{"kind": "potion"}]), json!([{"coins": coins}]));
    json!({"give": give, "want": want, "ttl": 86_400_000, "market": "Bazaar"})
}

struct Zones {
    stalls: Zone,
    makers: Vec<Player>,
    street: Zone,
    takers: Vec<Player>,
}

impl Market for Zones {
    fn offer(&mut self) -> Result<Vec<u64>> {
        ask_each(&mut self.stalls, &self.makers, "item-create", || json!({"kind": "potion"}));
        let made = ask_each(&mut self.stalls, &self.makers, "offer-create", || potion_for(PRICE));
        made.iter().map(|reply| reply["offer"].as_u64().context("an offer has no id")).collect()
    }

    fn accept(&mut self, offers: &[u64]) -> Result<()> {
        let turns = self.takers.iter().cycle().zip(offers);
        let mut requests = turns.map(|(taker, offer)| taker.with(json!({"offer": offer})));
        let first = requests.by_ref().take(PAIRS).map(|d| self.street.send("offer-accept", d));
        let mut sent = VecDeque::from_iter(first);
        while let Some(request) = sent.pop_front() {
            let reply = self.street.reply(request);
            ensure!(reply["got"]["items"][0]["kind"] == "potion", "the node sent {reply}");
            sent.extend(requests.next().map(|d| self.street.send("offer-accept", d)));
        }
        Ok(())
    }

    fn await_payment(&mut self, offers: usize) -> Result<()> {
        for _ in 0..offers {
            let gift = self.stalls.event("gift");
            ensure!(gift["coins"] == PROCEEDS, "the node sent {gift}");
        }
        Ok(())
    }
}

/// The keys are the offer's, the taker's and the market's.
const ACCEPT: &str = "
    local maker, kind, price = unpack(redis.call('HMGET', KEYS[1], 'maker', 'kind', 'price'))
    if not maker then return {err = 'no such offer'} end
    if tonumber(redis.call('HGET', KEYS[2], 'coins')) < tonumber(price) then return {err = 'too poor'} end
    redis.call('DEL', KEYS[1])
    redis.call('ZREM', KEYS[3], KEYS[1])
    redis.call('HINCRBY', KEYS[2], 'coins', -price)
    redis.call('HINCRBY', maker, 'coins', price - math.floor(price * 5 / 100))
    return redis.call('HINCRBY', KEYS[2], kind, 1)";

/// Their hosts.
const TAKERS: usize = 1;
const MAKERS: usize = 2;

struct Scripts {
    store: Replicated,
    accept: String,
    offers: u64,
}

impl Market for Scripts {
    fn offer(&mut self) -> Result<Vec<u64>> {
        let mut ids = Vec::from_iter((self.offers..).take(PAIRS));
        self.offers += PAIRS as u64;
        load::once(&mut ids, async |id| {
            let (key, price) = (format!("offer/{id}"), PRICE.to_string());
            let maker = format!("maker/{}", *id % PAIRS as u64);
            let offer = ["HSET", &key, "maker", &maker, "kind", "potion", "price", &price];
            self.store.command(MAKERS, &offer).await?;
            self.store.command(MAKERS, &["ZADD", "bazaar", &price, &key]).await.map(drop)
        })?;
        Ok(ids)
    }

    fn accept(&mut self, offers: &[u64]) -> Result<()> {
        let accept_all = async |n: &mut usize| {
            for offer in offers.iter().skip(*n).step_by(PAIRS) {
                let (offer, taker) = (format!("offer/{offer}"), format!("taker/{n}"));
                let words = ["EVALSHA", &self.accept, "3", &offer, &taker, "bazaar"];
                self.store.command(TAKERS, &words).await?;
            }
            Ok(())
        };
        load::once(&mut Vec::from_iter(0..PAIRS), accept_all).map(drop)
    }

    /// The script has paid them.
    fn await_payment(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
}
