//! The set-ups and checks that the protocol tests share.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Mesh, Node, Player, Zone, eventually_eq, eventually_some, frame};

pub const ONE: &[&str] = &["alpha"];
pub const TWO: &[&str] = &["alpha", "beta"];
pub const THREE: &[&str] = &["alpha", "beta", "gamma"];

/// What a test adds to a time that the product promises, since the machine may be busy.
pub const SLACK: Duration = Duration::from_secs(2);

/// Asserts that `packet` has the fields of `expected`, with those values. It may have others.
#[track_caller]
pub fn assert_has(packet: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(packet.get(field), Some(value), "`{field}` in {packet}");
    }
}

/// Asserts that the text `value` holds `part`.
#[track_caller]
pub fn assert_says(value: &Value, part: &str) {
    let text = value.as_str().unwrap_or_default();
    assert!(text.contains(part), "{part:?} is not in {value}");
}

/// Asserts that `packet` is in `world` at `x`, `y` and `z`, however it spells the numbers.
#[track_caller]
pub fn assert_at(packet: &Value, world: &str, place: [f64; 3]) {
    assert_eq!(packet["world"], world, "{packet}");
    let found = ["x", "y", "z"].map(|axis| packet[axis].as_f64());
    assert_eq!(found, place.map(Some), "{packet}");
}

/// One field of each element of `list`.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    let rows = list.as_array().unwrap().iter();
    rows.map(|row| row[field].clone()).collect()
}

pub fn unix_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

/// A zone for "Forest" on the mesh's second last node and one for "Cave" on its last, known to all.
/// On a single node, both are there.
pub fn forest_and_cave(mesh: &Mesh) -> (Zone, Zone) {
    let count = mesh.nodes.len();
    let forest = mesh.nodes[count.saturating_sub(2)].world("Forest");
    let cave = mesh.nodes[count - 1].world("Cave");
    mesh.wait_for_world("Forest");
    mesh.wait_for_world("Cave");
    (forest, cave)
}

/// A new zone for `world` with `settings`, known to all.
pub fn world_with(mesh: &Mesh, node: &str, world: &str, settings: Value) -> Zone {
    let mut zone = mesh[node].zone();
    zone.register(world, settings);
    mesh.wait_for_world(world);
    zone
}

/// Signs in again as the run of `zone`, and registers `world`. Returns the players of the reply too.
#[track_caller]
pub fn resume(node: &Node, zone: &Zone, world: &str) -> (Zone, Vec<Player>) {
    let mut zone = node.zone_of_run(&zone.run_id);
    let reply = zone.register(world, json!({}));
    let players = reply["players"].as_array().unwrap();
    (zone, players.iter().map(Player::of).collect())
}

/// Logs `player` in, and saves `state`.
#[track_caller]
pub fn login_with(zone: &mut Zone, player: &str, state: Value) -> Player {
    let player = zone.login(player);
    zone.save(&player, state);
    player
}

/// Logs `player` in as soon as their earlier holder has let go. Returns the reply.
#[track_caller]
pub fn login_once_free(zone: &mut Zone, player: &str) -> Value {
    eventually_some(&format!("{player} can log in"), || {
        let reply = zone.call("login", json!({"player": player}));
        assert!(reply["status"] == true || reply["error"] == "already-online", "{reply}");
        Some(reply).filter(|reply| reply["status"] == true)
    })
}

/// Hands `player` over with their last saved state, and claims them.
#[track_caller]
pub fn walk(player: &Player, from: &mut Zone, to: &mut Zone, world: &str) -> Player {
    Player::of(&to.claim(&from.handoff(player, world)))
}

/// Waits until this zone's node knows that `player` is in `world`.
#[track_caller]
pub fn wait_until_in(zone: &mut Zone, player: &str, world: &str) {
    eventually_eq(|| zone.call("player-find", json!({"player": player}))["world"].take(), world);
}

/// Repeats a request that changes nothing until it fails with `error`.
#[track_caller]
pub fn wait_for_error(zone: &mut Zone, command: &str, d: Value, error: &str) {
    eventually_eq(|| zone.call(command, d.clone())["error"].take(), error);
}

/// Waits until the vault has `player` at rest.
#[track_caller]
pub fn wait_until_home(zone: &mut Zone, player: &str) {
    eventually_eq(|| zone.call("player-lookup", json!({"player": player}))["online"].take(), false);
}

#[track_caller]
pub fn publish_numbers(zone: &mut Zone, channel: &str, numbers: Range<u64>) {
    let send = |number| zone.send("publish", json!({"channel": channel, "data": number}));
    for id in numbers.map(send).collect::<Vec<_>>() {
        zone.reply_ok(id);
    }
}

/// Asserts that the next messages are exactly `numbers`, with no gap among them. Returns the last.
#[track_caller]
pub fn expect_numbers(zone: &mut Zone, numbers: Range<u64>) -> Value {
    let mut last = Value::Null;
    for number in numbers {
        let event = zone.next_event();
        assert_has(&event, json!({"from": "message", "data": number}));
        assert!(event["seq"].as_u64() > last["seq"].as_u64(), "{event} after {last}");
        last = event;
    }
    last
}

/// A subscriber to `channel` who has heard from `publisher`, and has no event waiting. The gap with
/// which a peer's first link may begin is behind it.
pub fn listener(node: &Node, channel: &str, publisher: &mut Zone) -> Zone {
    let mut zone = node.zone();
    zone.subscribe(channel);
    publisher.ok("publish", json!({"channel": channel, "data": "hello"}));
    assert_eq!(zone.event("message")["data"], "hello");
    zone.events.clear();
    zone
}

/// A JSON string of exactly `bytes` bytes, its quotes counted.
pub fn body_of(bytes: usize) -> Value {
    "x".repeat(bytes - 2).into()
}

pub fn says(player: &str, speech: &str) -> Value {
    json!({"player": player, "speech": speech})
}

/// The size of a line from [`pour`].
pub const POURED_BYTES: u64 = 32 << 10;

/// Publishes large numbered lines as fast as the node takes them, and waits for no reply till the end.
pub fn pour(zone: &mut Zone, channel: &str, numbers: Range<u64>) {
    let padding = "x".repeat(POURED_BYTES as usize);
    for number in numbers {
        let d = format!(r#"{{"channel":"{channel}","data":[{number},"{padding}"]}}"#);
        zone.write(frame(format!(r#"{{"c":"publish","quiet":true,"d":{d}}}"#)));
    }
    zone.ok("ping", json!({}));
}

/// Asserts that the next events are exactly these lines from [`pour`].
#[track_caller]
pub fn expect_poured(zone: &mut Zone, numbers: Range<u64>) {
    for number in numbers {
        let event = zone.next_event();
        assert_eq!((&event["from"], &event["data"][0]), (&"message".into(), &number.into()));
    }
}
