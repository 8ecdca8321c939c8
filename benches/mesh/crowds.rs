//! A long line, and how long a player is frozen when their world gets a new build. Both on three nodes.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::batches::{ask_all, log_in_all};
use crate::losses::THREE;
use crate::support::{Mesh, Player, Zone, eventually_eq};
use crate::table::{Column, Delays};

const AT_ONCE: usize = 1000;
const TOWN_PLAYERS: usize = 100;

fn to(world: &str, player: &Player) -> Value {
    player.with(json!({"world": world, "state": "x".repeat(1024)}))
}

pub fn line(length: usize, time: Duration, column: &mut Column) {
    let mesh = Mesh::start(&THREE);
    let (mut lobby, mut town) =
        (mesh["beta"].world("Lobby").with_ops(), mesh["gamma"].zone().with_ops());
    town.register("Town", json!({"capacity": 1}));
    let mut inside = town.login("first");
    lobby.wait_for_world("Town");
    let (mut players, mut joining) = (Vec::new(), Duration::ZERO);
    for ids in Vec::from_iter(0..length).chunks(AT_ONCE) {
        players.extend(log_in_all(&mut lobby, ids));
        let start = Instant::now();
        ask_all(
            &mut lobby,
            "line-join",
            ids.iter().map(|id| json!({"world": "Town", "players": [id]})),
        );
        joining += start.elapsed();
    }
    eventually_eq(|| town.status()["lines"][0]["waiting"].take(), length);
    column.add("players in line", length as f64);
    column.add("… joins a second", length as f64 / joining.as_secs_f64());
    let start = Instant::now();
    let turn = |next: &Player| {
        let start = Instant::now();
        town.ok("logout", inside.held());
        assert_eq!(lobby.event("line-ready")["players"][0], next.id);
        inside = Player::of(&town.claim(&lobby.ok("handoff", to("Town", next))["ticket"]));
        start.elapsed()
    };
    let turns = Delays::from_iter(players.iter().take_while(|_| start.elapsed() < time).map(turn));
    column.add("… from a free seat to the next player's claim, p50 (µs)", turns.micros(0.5));
    column.add("… the same, p99 (µs)", turns.micros(0.99));
}

/// Hands all players off at once, and has them claimed. Returns how long each was frozen.
fn cross(players: &mut [Player], from: &mut Zone, next: &mut Zone, world: &str) -> Vec<Duration> {
    let start = Instant::now();
    let handoffs = Vec::from_iter(players.iter().map(|it| from.send("handoff", to(world, it))));
    let claim = |handoff| next.send("claim", json!({"ticket": from.reply_ok(handoff)["ticket"]}));
    let claims = Vec::from_iter(handoffs.into_iter().map(claim));
    let arrive = |(player, claim): (&mut Player, _)| {
        *player = Player::of(&next.reply_ok(claim));
        start.elapsed()
    };
    players.iter_mut().zip(claims).map(arrive).collect()
}

/// By turns, the town's players go to a successor on another node, and to another world there.
pub fn rollout(time: Duration, column: &mut Column) {
    let mesh = Mesh::start(&THREE);
    let mut inns = ["beta", "gamma"].map(|node| (node, mesh[node].world(node).with_ops()));
    let mut old = mesh["beta"].world("Town").with_ops();
    THREE[1..].iter().chain(&["Town"]).for_each(|world| mesh.wait_for_world(world));
    let mut players = log_in_all(&mut old, 0..TOWN_PLAYERS);
    let (start, mut replaced, mut usual) = (Instant::now(), Vec::new(), Vec::new());
    while start.elapsed() < time {
        inns.swap(0, 1);
        let (node, inn) = &mut inns[0];
        usual.extend(cross(&mut players, &mut old, inn, node));
        cross(&mut players, inn, &mut old, "Town");

        let mut new = mesh[*node].zone().with_ops();
        let settings = json!({"world": "Town", "address": "127.0.0.1:7777", "replace": true});
        let registration = new.send("world-register", settings);
        old.event("world-replaced");
        replaced.extend(cross(&mut players, &mut old, &mut new, "Town"));
        new.reply_ok(registration);
        old.ok("world-unregister", json!({"world": "Town"}));
        old = new;
    }
    let [replaced, usual] = [replaced, usual].map(|all| Delays::from_iter(all).micros(0.5));
    column.add("each of 100 players is frozen in a rollout, p50 (µs)", replaced);
    column.add("… and if all are handed to another world at once, p50 (µs)", usual);
    column.add("a rollout's freeze over a handoff's", replaced / usual);
}
