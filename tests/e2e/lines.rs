//! The line in front of a full world.

use serde_json::{Value, json};

use crate::scene::*;
use crate::support::{Mesh, Player, Zone, eventually_eq, merged};

fn line(players: &[&Player]) -> Value {
    json!({"world": "Town", "players": Vec::from_iter(players.iter().map(|it| &it.id))})
}

/// A town that is full with these players.
fn full_town(mesh: &Mesh, node: &str, ids: &[&str]) -> (Zone, Vec<Player>) {
    let mut town = world_with(mesh, node, "Town", json!({"capacity": ids.len()}));
    let inside = ids.iter().map(|id| town.login(id)).collect();
    (town, inside)
}

/// Waits until every running node has a line of so many.
#[track_caller]
fn wait_for_line(mesh: &Mesh, waiting: usize) {
    for node in mesh.nodes.iter().filter(|node| node.is_running()) {
        let mut zone = node.zone();
        eventually_eq(
            || zone.status()["lines"][0]["waiting"].as_u64().unwrap_or(0),
            waiting as u64,
        );
    }
}

/// Logs a player in, and has them join the line behind those before them.
#[track_caller]
fn join(mesh: &Mesh, zone: &mut Zone, id: &str, position: usize) -> Player {
    let player = zone.login(id);
    assert_eq!(zone.ok("line-join", line(&[&player]))["position"], position);
    wait_for_line(mesh, position);
    player
}

#[track_caller]
fn enter(zone: &mut Zone, town: &mut Zone, player: &Player) -> Player {
    assert_has(&zone.event("line-ready"), line(&[player]));
    walk(player, zone, town, "Town")
}

#[test]
fn seats_go_to_the_line_in_its_order_and_nobody_passes_it() {
    let mesh = Mesh::start(THREE);
    let (mut town, inside) = full_town(&mesh, "gamma", &["x", "y"]);
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let [ann, bob, eve, vip] = ["ann", "bob", "eve", "vip"].map(|id| forest.login(id));
    let pair = json!({"world": "Town", "players": [ann.held(), bob.held()]});
    assert_eq!(forest.ok("line-join", pair.clone())["position"], 1);
    wait_for_line(&mesh, 2);
    let cat = join(&mesh, &mut cave, "cat", 3);
    assert_eq!(cave.ok("line-join", line(&[&cat]))["position"], 3);
    assert!(mesh["alpha"].cli(&["status"]).stdout.contains("LINE"));
    forest.save(&ann, json!("waiting"));

    // One free seat is too few for the pair, and no use to those behind them.
    town.ok("logout", inside[0].held());
    let refusal = forest.err("handoff", eve.with(json!({"world": "Town"})), "world-full");
    assert_eq!(refusal["waiting"], 3);
    cave.err("handoff", cat.with(json!({"world": "Town"})), "world-full");
    assert_eq!(
        forest.ok("line-join", merged(line(&[&vip]), json!({"priority": 1})))["position"],
        1
    );
    let vip = enter(&mut forest, &mut town, &vip);

    [&vip, &inside[1]].into_iter().for_each(|player| drop(town.ok("logout", player.held())));
    assert_has(&forest.event("line-ready"), line(&[&ann, &bob]));
    assert_has(&cave.event("line-progress"), merged(line(&[&cat]), json!({"position": 1})));
    cave.ok("line-leave", json!({"players": ["cat"]}));
    wait_for_line(&mesh, 0);
    forest.err("handoff", eve.with(json!({"world": "Town"})), "world-full");
    assert_eq!(forest.ok("handoff-party", pair)["world"], "Town");
}

#[test]
fn leaving_logging_out_and_letting_the_seats_lapse_each_free_the_place() {
    let mesh = Mesh::plan(TWO).timeout("ticket", "1s").start();
    let (mut town, inside) = full_town(&mesh, "beta", &["x"]);
    let mut forest = mesh["alpha"].world("Forest");
    let ids = ["leaves", "quits", "dawdles", "quits late", "enters"];
    let all = Vec::from_iter((1..).zip(ids).map(|(at, id)| join(&mesh, &mut forest, id, at)));
    forest.ok("line-leave", json!({"players": ["leaves"]}));
    forest.ok("logout", all[1].held());
    wait_for_line(&mesh, 3);
    town.ok("logout", inside[0].held());
    assert_has(&forest.event("line-ready"), line(&[&all[2]]));
    assert_has(&forest.event("line-lapsed"), line(&[&all[2]]));
    assert_has(&forest.event("line-ready"), line(&[&all[3]]));
    forest.ok("logout", all[3].held());
    enter(&mut forest, &mut town, &all[4]);
}

#[test]
fn the_line_keeps_its_order_through_the_loss_of_any_node() {
    let mut mesh = Mesh::plan(THREE).timeout("resume", "5s").start();
    let (_town, _) = full_town(&mesh, "alpha", &["x"]);
    let (mut forest, mut cave) = (mesh["beta"].world("Forest"), mesh["gamma"].world("Cave"));
    let ann = join(&mesh, &mut cave, "ann", 1);
    let bob = join(&mesh, &mut forest, "bob", 2);
    let cat = join(&mesh, &mut cave, "cat", 3);

    mesh["gamma"].restart();
    let (mut cave, _) = resume(&mesh["gamma"], &cave, "Cave");
    wait_for_line(&mesh, 3);
    mesh["alpha"].kill();
    wait_for_error(&mut forest, "world-resolve", json!({"world": "Town"}), "world-unreachable");
    let mut town = mesh["beta"].zone();
    town.register("Town", json!({"capacity": 1}));
    for (zone, player) in [(0, ann), (1, bob), (0, cat)] {
        let zone = if zone == 0 { &mut cave } else { &mut forest };
        let player = enter(zone, &mut town, &player);
        town.ok("logout", player.held());
    }
}

#[test]
fn a_player_whose_node_is_lost_holds_nobody_up_and_gets_their_place_back_elsewhere() {
    let mut mesh = Mesh::plan(THREE).timeout("resume", "300ms").start();
    let (mut town, inside) = full_town(&mesh, "alpha", &["x"]);
    let (mut forest, mut cave) = (mesh["beta"].world("Forest"), mesh["gamma"].world("Cave"));
    join(&mesh, &mut cave, "ann", 1);
    let [bob, _] = [("bob", 2), ("cat", 3)].map(|(id, at)| join(&mesh, &mut forest, id, at));
    mesh["gamma"].kill();
    town.ok("logout", inside[0].held());
    let bob = enter(&mut forest, &mut town, &bob);
    let ann = Player::of(&forest.ok("login", json!({"player": "ann", "force": true})));
    assert_eq!(forest.ok("line-join", line(&[&ann]))["position"], 1);
    wait_for_line(&mesh, 2);
    town.ok("logout", bob.held());
    enter(&mut forest, &mut town, &ann);
}

#[test]
fn seats_in_a_copy_that_goes_are_given_again_in_another() {
    let mesh = Mesh::start(THREE);
    let settings = json!({"copy_of": "Town", "capacity": 1});
    let mut forest = mesh["alpha"].world("Forest");
    let mut first = world_with(&mesh, "beta", "First", settings.clone());
    let ann = forest.login("ann");
    forest.ok("line-join", line(&[&ann]));
    forest.event("line-ready");
    join(&mesh, &mut forest, "bob", 1);
    first.ok("world-unregister", json!({"world": "First"}));
    wait_for_line(&mesh, 2);
    let mut second = world_with(&mesh, "gamma", "Second", settings);
    enter(&mut forest, &mut second, &ann);
}

#[test]
fn a_join_that_could_never_be_served_is_refused() {
    let mesh = Mesh::start(ONE);
    let (_town, inside) = full_town(&mesh, "alpha", &["x"]);
    let mut forest = mesh["alpha"].world("Forest");
    let [ann, bob] = ["ann", "bob"].map(|id| forest.login(id));
    for (d, error) in [
        (line(&[]), "bad-request"),
        (line(&[&ann, &ann]), "bad-request"),
        (line(&[&inside[0]]), "not-yours"),
        (json!({"world": "Town", "players": [{"player": "ann", "epoch": 1}]}), "not-yours"),
        (line(&[&ann, &bob]), "world-full"),
        (merged(line(&[&ann]), json!({"world": "Nowhere"})), "no-such-world"),
        (merged(line(&[&ann]), json!({"priority": 128})), "bad-request"),
    ] {
        forest.err("line-join", d, error);
    }
    join(&mesh, &mut forest, "cat", 1);
    forest.err("line-join", json!({"world": "Forest", "players": ["cat"]}), "busy");
}

#[test]
fn a_party_keeps_its_place_while_the_world_in_which_it_waits_is_replaced() {
    for node in ["alpha", "beta"] {
        let mesh = Mesh::start(THREE);
        let (mut town, inside) = full_town(&mesh, "gamma", &["x", "y"]);
        let (mut old, mut cave) = (mesh["alpha"].world("Lobby"), mesh["beta"].world("Cave"));
        let pair = ["ann", "bob"].map(|id| old.login(id));
        old.ok("line-join", line(&[&pair[0], &pair[1]]));
        wait_for_line(&mesh, 2);
        let cat = join(&mesh, &mut cave, "cat", 3);

        let mut new = mesh[node].zone();
        new.send("world-register", json!({"world": "Lobby", "address": "new:1", "replace": true}));
        old.event("world-replaced");
        let ann = walk(&pair[0], &mut old, &mut new, "Lobby");
        // The seats come free while one of the two is on the way.
        let ticket = old.handoff(&pair[1], "Lobby");
        inside.iter().for_each(|player| drop(town.ok("logout", player.held())));
        wait_for_line(&mesh, 1);
        let bob = Player::of(&new.claim(&ticket));
        assert_has(&new.event("line-ready"), line(&[&ann, &bob]));
        cave.err("handoff", cat.with(json!({"world": "Town"})), "world-full");
        new.ok("handoff-party", json!({"world": "Town", "players": [ann.held(), bob.held()]}));
        old.expect_no("line-ready");
        cave.expect_no("line-ready");
    }
}

#[test]
fn a_player_who_never_gets_to_the_successor_leaves_the_line() {
    let mesh = Mesh::plan(ONE).timeout("ticket", "1s").timeout("handshake", "500ms").start();
    let (_town, _) = full_town(&mesh, "alpha", &["x"]);
    let (mut old, mut new) = (mesh["alpha"].world("Lobby"), mesh["alpha"].zone());
    let ann = join(&mesh, &mut old, "ann", 1);
    new.send("world-register", json!({"world": "Lobby", "address": "new:1", "replace": true}));
    old.event("world-replaced");
    old.handoff(&ann, "Lobby");
    wait_for_line(&mesh, 0);
}

#[test]
fn a_party_whose_seats_have_gone_to_others_is_back_at_its_place() {
    let mesh = Mesh::plan(TWO).timeout("handshake", "2s").start();
    let mut town = world_with(&mesh, "beta", "Town", json!({"capacity": 1, "admit": "ask"}));
    let mut forest = mesh["alpha"].world("Forest");
    let ann = forest.login("ann");
    forest.ok("line-join", line(&[&ann]));
    forest.event("line-ready");
    let [bob, _] = [("bob", 1), ("cat", 2)].map(|(id, at)| join(&mesh, &mut forest, id, at));
    forest.err("handoff", ann.with(json!({"world": "Town"})), "timeout");
    assert_has(&forest.event("line-ready"), line(&[&bob]));
    forest.err("handoff", ann.with(json!({"world": "Town"})), "world-full");
    wait_for_line(&mesh, 2);
    town.ok("world-update", json!({"world": "Town", "admit": "all", "capacity": 2}));
    enter(&mut forest, &mut town, &ann);
}
