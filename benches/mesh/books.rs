//! What versions and the ledger cost: two meshes of three nodes, one of which keeps neither.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use crate::batches::log_in_all;
use crate::losses::THREE;
use crate::support::{Mesh, Player, Zone};
use crate::table::Column;

pub const SAVE: &str = "what history and the ledger cost a save (%)";

/// The two meshes take turns, so that a change in the machine's speed falls on both.
const TURNS: u32 = 6;
/// In a player's day.
const VISITS: usize = 3;

/// The request that a player makes.
type Change = fn(&Player) -> (&'static str, Value);

fn saved(player: &Player) -> Value {
    player.with(json!({"state": "x".repeat(1024)}))
}

fn save(player: &Player) -> (&'static str, Value) {
    ("save", json!({"players": [saved(player)]}))
}

fn loot(player: &Player) -> (&'static str, Value) {
    let moves = json!([{"to": player.held(), "coins": 3}]);
    ("commit", json!({"players": [saved(player)], "moves": moves, "reason": "rat in the cellar"}))
}

struct Game {
    mesh: Mesh,
    zone: Zone,
    players: Vec<Player>,
}

impl Game {
    fn start(settings: &str, count: usize) -> Self {
        let mut mesh = Mesh::plan(&THREE).items().build();
        mesh.nodes.iter().for_each(|it| it.edit_config("items = ", &format!("{settings}items = ")));
        mesh.start_all();
        let mut game =
            Self { zone: mesh["beta"].world("Forest").with_ops(), mesh, players: vec![] };
        game.log_in(count);
        game
    }

    fn log_in(&mut self, count: usize) {
        self.players = log_in_all(&mut self.zone, (0..count).map(|n| format!("{n:016}")));
    }

    fn send(&mut self, player: usize, change: Change) -> (usize, u64) {
        let (command, d) = change(&self.players[player]);
        (player, self.zone.send(command, d))
    }

    /// Keeps one change on its way for each player, for that time or at least once. Returns their number.
    fn run(&mut self, change: Change, time: Duration) -> f64 {
        let (start, mut made) = (Instant::now(), 0.0);
        let mut underway =
            VecDeque::from_iter((0..self.players.len()).map(|n| self.send(n, change)));
        while let Some((player, request)) = underway.pop_front() {
            self.zone.reply_ok(request);
            made += 1.0;
            underway.extend((start.elapsed() < time).then(|| self.send(player, change)));
        }
        made
    }

    /// Plays a day. Returns the bytes of the vault's rows then, and of the pages that they take.
    fn bytes_after_a_day(mut self, finds: usize) -> Result<[f64; 2]> {
        let find: Change = |it| ("item-create", it.with(json!({"kind": "shirt"})));
        let use_up: Change =
            |it| ("commit", json!({"moves": [{"from": it.held(), "kind": "shirt"}]}));
        for _ in 0..VISITS {
            for change in [loot, find, use_up].repeat(finds) {
                self.run(change, Duration::ZERO);
            }
            self.run(|player| ("logout", saved(player)), Duration::ZERO);
            self.log_in(self.players.len());
        }
        self.mesh["alpha"].terminate();
        let db = rusqlite::Connection::open(self.mesh["alpha"].state().join("vault.db"))?;
        let sum = |query| db.query_one(query, [], |row| row.get(0));
        let rows = sum("SELECT total(length(key) + length(value)) FROM rows")?;
        Ok([rows, sum("SELECT total(pgsize) FROM dbstat WHERE name LIKE '%rows%'")?])
    }
}

pub fn measure(
    players: usize,
    finds_a_visit: usize,
    time: Duration,
    column: &mut Column,
) -> Result<()> {
    let start = || ["", "history_mib = 0\n"].map(|settings| Game::start(settings, players));
    let mut games = start();
    let costs: [(Change, _, _); 2] = [
        (save, "saves a second from one zone", SAVE),
        (loot, "saves that also make coins, a second", "what they cost one of those (%)"),
    ];
    for (change, rate, cost) in costs {
        let mut sums = [(0.0, 0.0); 2];
        for _ in 0..TURNS {
            for (game, (made, seconds)) in games.iter_mut().zip(&mut sums) {
                let start = Instant::now();
                *made += game.run(change, time / TURNS);
                *seconds += start.elapsed().as_secs_f64();
            }
        }
        let [with, without] = sums.map(|(made, seconds)| made / seconds);
        column.add(rate, with);
        column.add(cost, 100.0 * (without / with - 1.0));
    }
    drop(games);
    let [with, without] = start().map(|game| game.bytes_after_a_day(finds_a_visit));
    let rows = ["history and the ledger of one player's day (KiB)", "… on the disk (KiB)"];
    for (row, (with, without)) in rows.into_iter().zip(with?.into_iter().zip(without?)) {
        column.add(row, (with - without) / (players * 1024) as f64);
    }
    Ok(())
}
