//! Bankers who commit coins between themselves, their worlds, shared records and purses on a map, and
//! change nodes. In the end each place must have what the acknowledged commits have left it, so that
//! all of them add up to nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::market::list;
use super::stall::{PAUSE, Stall, Stalls};
use crate::support::{Mesh, PATIENCE, eventually_eq, merged};

const BANKERS: usize = 10;
/// Of records, and of purses. All bankers fight over them.
const SHARED: usize = 2;
const MAP: &str = "treasury";
const KINDS: [&str; 4] = ["player", "record", "thing", "world"];

/// One of [`KINDS`], and a name. A place starts with no coins, and may be in debt.
type Place = (&'static str, String);

#[derive(Default)]
struct Books {
    coins: BTreeMap<Place, i64>,
    commits: u64,
    refusals: u64,
    closing: bool,
}

pub struct Bank {
    books: Arc<Mutex<Books>>,
    bankers: JoinSet<Banker>,
}

impl Bank {
    pub fn open(mesh: &Mesh, stalls: &Stalls, seed: u64) -> Self {
        mesh.settle();
        mesh.nodes[0].operator().ok("map-create", json!({"map": MAP}));
        let (books, mut rng) = (Arc::default(), Rng::with_seed(seed));
        let banker = |number| Banker {
            player: format!("banker{number}"),
            stalls: stalls.pair("counter", number),
            books: Arc::clone(&books),
            rng: rng.fork(),
        };
        Self { bankers: (0..BANKERS).map(banker).map(Banker::work).collect(), books }
    }

    pub fn assert_sound(&mut self) {
        self.bankers.try_join_next().transpose().unwrap();
    }

    /// On a healed mesh, holds every place against the books, and gives the figures.
    pub fn finish(self) -> String {
        let books = || self.books.lock().unwrap();
        let is_untried = |kind: &&str| !books().coins.keys().any(|place| place.0 == *kind);
        eventually_eq(|| Vec::from_iter(KINDS.into_iter().filter(is_untried)), [""; 0]);
        books().closing = true;
        let audit = async {
            let mut found = BTreeMap::new();
            for mut banker in self.bankers.join_all().await {
                found.extend(banker.audit().await);
            }
            found
        };
        let found = Handle::current().block_on(timeout(PATIENCE, audit));
        let (mut found, mut books) = (found.expect("a banker got no reply"), books());
        [&mut found, &mut books.coins].into_iter().for_each(|all| all.retain(|_, it| *it != 0));
        assert_eq!(found.values().sum::<i64>(), 0, "the coins do not add up: {found:?}");
        assert_eq!(found, books.coins);
        format!(
            "bank: {} commits and {} refused, and the coins add up",
            books.commits, books.refusals
        )
    }
}

struct Banker {
    player: String,
    /// The player is in the first, if in any.
    stalls: [Stall; 2],
    books: Arc<Mutex<Books>>,
    rng: Rng,
}

impl Banker {
    async fn work(mut self) -> Self {
        while !self.books.lock().unwrap().closing {
            match self.rng.u8(..10) {
                0 => self.leave("logout", json!({})).await,
                1 => self.travel().await,
                _ => self.transfer().await,
            };
            sleep(PAUSE).await;
        }
        self
    }

    /// Its own places, and the shared ones.
    fn places(&self) -> Vec<Place> {
        let shared = (0..SHARED)
            .flat_map(|it| [("record", format!("bank/{it}")), ("thing", format!("purse{it}"))]);
        let own = [("player", self.player.clone()), ("world", self.stalls[0].world.clone())];
        own.into_iter().chain(shared).collect()
    }

    async fn transfer(&mut self) -> Option<Value> {
        let (mut places, coins) = (self.places(), self.rng.i64(1..=9));
        self.rng.shuffle(&mut places);
        let changes = Vec::from_iter(places.into_iter().zip([-coins, coins]));
        let mut commit = json!({"players": [], "records": [], "things": []});
        for (place, gain) in &changes {
            let (has, seen) = self.read(place).await?;
            add_write(&mut commit, place, seen, has + gain);
        }
        let reply = self.ask("commit", commit).await;
        let mut books = self.books.lock().unwrap();
        books.refusals += u64::from(reply.is_none());
        if reply.is_some() {
            books.commits += 1;
            changes.into_iter().for_each(|(at, gain)| *books.coins.entry(at).or_default() += gain);
        }
        reply
    }

    /// The coins in a place, and what a commit must show that it has seen of it.
    async fn read(&mut self, (kind, name): &Place) -> Option<(i64, Value)> {
        let (found, value, seen) = match *kind {
            "player" => (self.load().await?, "state", "epoch"),
            "world" => (self.ask("world-load", json!({"world": name})).await?, "state", "version"),
            "record" => {
                let mut reply = self.ask("record-get", json!({"keys": [name]})).await?;
                (reply["records"][0].take(), "value", "version")
            }
            _ => {
                let view = self.ask("map-view", json!({"map": MAP, "x": 0, "y": 0})).await?;
                (view["stale"] != true).then_some(())?;
                let purse = list(&view["things"]).iter().find(|thing| thing["thing"] == *name);
                (purse.cloned().unwrap_or_default(), "data", "data")
            }
        };
        Some((found[value].as_i64().unwrap_or(0), found[seen].clone()))
    }

    async fn load(&mut self) -> Option<Value> {
        match self.ask("load", json!({"player": self.player})).await {
            None => self.ask("login", json!({"player": self.player, "kick": true})).await,
            loaded => loaded,
        }
    }

    /// With no `state`, so the node must know what the last commit has left.
    async fn leave(&mut self, command: &str, fields: Value) -> Option<Value> {
        let epoch = self.load().await?["epoch"].take();
        self.ask(command, merged(json!({"player": self.player, "epoch": epoch}), fields)).await
    }

    async fn travel(&mut self) -> Option<Value> {
        self.stalls[1].open().await;
        let reply = self.leave("handoff", json!({"world": self.stalls[1].world})).await?;
        self.stalls.swap(0, 1);
        self.ask("claim", json!({"ticket": reply["ticket"]})).await
    }

    async fn audit(&mut self) -> BTreeMap<Place, i64> {
        let mut found = BTreeMap::new();
        for place in self.places().into_iter().chain([("world", self.stalls[1].world.clone())]) {
            while !found.contains_key(&place) {
                found.extend(self.read(&place).await.map(|(coins, _)| (place.clone(), coins)));
            }
        }
        found
    }

    async fn ask(&mut self, command: &str, body: Value) -> Option<Value> {
        self.stalls[0].ask(command, &body).await
    }
}

fn add_write(commit: &mut Value, (kind, name): &Place, seen: Value, coins: i64) {
    let mut push = |list: &str, entry| commit[list].as_array_mut().unwrap().push(entry);
    match *kind {
        "player" => push("players", json!({"player": name, "epoch": seen, "state": coins})),
        "record" => push("records", json!({"key": name, "version": seen, "value": coins})),
        "thing" => {
            if !seen.is_null() {
                push("things", json!({"map": MAP, "thing": name, "take": true, "data": seen}));
            }
            push("things", json!({"map": MAP, "thing": name, "x": 0, "y": 0, "data": coins}));
        }
        _ => commit["world"] = json!({"world": name, "version": seen, "state": coins}),
    }
}
