//! A zone that takes over a running world with `replace`.

use serde_json::{Value, json};

use crate::maps::two_regions;
use crate::scene::*;
use crate::support::{Mesh, Node, Player, Zone, eventually_eq, merged};

fn town(more: Value) -> Value {
    merged(json!({"world": "Town"}), more)
}

/// Begins to register a successor. Returns it with that request.
fn successor(node: &Node, address: &str, more: Value) -> (Zone, u64) {
    let mut zone = node.zone();
    let d = town(merged(json!({"address": address, "replace": true}), more));
    let request = zone.send("world-register", d);
    (zone, request)
}

fn saved(state: &str, version: u64) -> Value {
    town(json!({"state": state, "version": version}))
}

#[test]
fn a_successor_on_any_node_gets_the_name_the_last_save_and_every_player() {
    for node in ["beta", "gamma"] {
        let mesh = Mesh::start(THREE);
        let mut old = world_with(&mesh, "beta", "Town", json!({"capacity": 3}));
        let mut forest = mesh["alpha"].world("Forest");
        let [ann, bob] = ["ann", "bob"].map(|id| old.login(id));
        let [cat, dan] = ["cat", "dan"].map(|id| forest.login(id));
        let on_the_way = forest.handoff(&cat, "Town");
        wait_until_in(&mut mesh[node].zone(), "bob", "Town");
        old.ok("world-save", saved("early", 0));

        let (mut new, request) =
            successor(&mesh[node], "new:1", json!({"capacity": 2, "admit": "none"}));
        assert_has(&old.event("world-replaced"), town(json!({})));
        old.ok("world-save", saved("last", 1));
        let sent = old.ok("handoff", ann.with(town(json!({"state": "walking"}))));
        assert_has(&sent, town(json!({"address": "new:1"})));
        assert_eq!(new.reply_ok(request)["players"], json!([]));
        assert_has(&new.ok("world-load", town(json!({}))), json!({"state": "last", "version": 2}));
        old.err("world-save", saved("too late", 2), "not-yours");
        old.err(
            "commit",
            json!({"players": [bob.held()], "world": saved("too late", 2)}),
            "not-yours",
        );
        new.ok("world-save", saved("new", 2));
        assert_eq!(new.claim(&sent["ticket"])["state"], "walking");

        // The old zone takes nobody new, but for one whose ticket it was given before.
        old.err("login", json!({"player": "eve"}), "world-taken");
        new.ok("world-update", town(json!({"admit": "all"})));
        eventually_eq(|| forest.ok("world-resolve", town(json!({})))["address"].take(), "new:1");
        forest.err("handoff", dan.with(town(json!({}))), "world-full");
        let cat = Player::of(&old.claim(&on_the_way));
        new.err("save", json!({"players": [bob.held()]}), "not-yours");
        old.save(&bob, json!("still playing"));
        let moved = [bob, cat].map(|player| walk(&player, &mut old, &mut new, "Town"));
        old.ok("world-unregister", town(json!({})));
        new.save(&moved[0], json!("at home"));
        eventually_eq(|| forest.ok("world-resolve", town(json!({})))["online"].take(), 3);
    }
}

#[test]
fn builds_follow_each_other_and_each_keeps_its_players_through_a_restart_of_the_node() {
    let mut mesh = Mesh::start(ONE);
    let mut builds = vec![mesh["alpha"].world("Town")];
    for build in ["second", "third"] {
        builds.last_mut().unwrap().login(build);
        let started = std::time::Instant::now();
        let (mut zone, request) = successor(&mesh["alpha"], build, json!({}));
        zone.reply_ok(request);
        assert!(started.elapsed().as_secs() >= 9, "a slow zone has no time for its last save");
        builds.push(zone);
    }
    mesh["alpha"].restart();
    let mut builds = Vec::from_iter(builds.iter().map(|zone| resume(&mesh["alpha"], zone, "Town")));
    let (mut newest, nobody) = builds.pop().unwrap();
    assert_eq!(nobody, []);
    for ((mut zone, players), id) in builds.into_iter().zip(["second", "third"]) {
        zone.event("world-replaced");
        zone.err("world-save", saved("old", 0), "not-yours");
        assert_eq!(walk(&players[0], &mut zone, &mut newest, "Town").id, id);
    }
    newest.ok("world-save", saved("new", 0));
}

#[test]
fn a_zone_that_was_cut_off_learns_that_it_is_replaced_and_cannot_write() {
    let mesh = Mesh::plan(THREE).proxied().start();
    let mut old = world_with(&mesh, "gamma", "Town", json!({}));
    let ann = old.login("ann");
    mesh.links_of("gamma").for_each(|link| link.cut());
    wait_for_error(&mut mesh["beta"].zone(), "world-resolve", town(json!({})), "world-unreachable");
    let (mut new, request) = successor(&mesh["beta"], "new:1", json!({}));
    new.reply_ok(request);
    let late = old.send("commit", json!({"world": saved("late", 0)}));
    mesh.links_of("gamma").for_each(|link| link.heal());
    old.event("world-replaced");
    assert_eq!(old.reply(late)["status"], false);
    assert_eq!(new.ok("world-load", town(json!({})))["version"], 0);
    walk(&ann, &mut old, &mut new, "Town");
}

#[test]
fn replace_with_no_world_to_replace_is_a_plain_registration() {
    let mesh = Mesh::start(ONE);
    let (mut zone, request) = successor(&mesh["alpha"], "first:1", json!({}));
    zone.reply_ok(request);
    zone.ok("world-save", saved("first", 0));
    zone.err("world-update", town(json!({"replace": true})), "bad-request");
    zone.register("Town", json!({"replace": true}));
    zone.expect_no("world-replaced");
    mesh["alpha"].zone().err("world-register", town(json!({"address": "a"})), "world-taken");
}

#[test]
fn the_reply_to_a_successor_lists_the_players_whom_it_has_claimed_before() {
    let mesh = Mesh::plan(THREE).proxied().start();
    let mut old = world_with(&mesh, "gamma", "Town", json!({}));
    let ticket = old.ok("ticket-issue", town(json!({"player": "guest"})))["ticket"].take();
    mesh.links_of("gamma").for_each(|link| link.stall());
    let (mut new, request) = successor(&mesh["gamma"], "new:1", json!({}));
    old.event("world-replaced");
    old.send("world-unregister", town(json!({})));
    new.claim(&ticket);
    mesh.links_of("gamma").for_each(|link| link.heal());
    assert_eq!(column(&new.reply_ok(request)["players"], "player"), ["guest"]);
}

#[test]
fn a_successor_that_saves_before_its_reply_has_taken_the_state() {
    for command in ["world-save", "commit"] {
        let mesh = Mesh::start(ONE);
        let mut old = mesh["alpha"].world("Town");
        let (mut new, _) = successor(&mesh["alpha"], "new:1", json!({}));
        let save = saved("new", 0);
        new.ok(command, if command == "commit" { json!({"world": save}) } else { save });
        old.err("world-save", saved("old", 1), "not-yours");
    }
}

#[test]
fn a_replaced_zone_stays_fenced_when_the_name_is_registered_anew_and_replaced_again() {
    let mesh = Mesh::start(ONE);
    let replace = |old: &mut Zone, id| {
        let player = old.login(id);
        let (mut new, request) = successor(&mesh["alpha"], "new:1", json!({}));
        old.event("world-replaced");
        old.handoff(&player, "Town");
        new.reply_ok(request);
        new
    };
    let mut first = mesh["alpha"].world("Town");
    replace(&mut first, "ann").ok("world-unregister", town(json!({})));
    let _last = replace(&mut mesh["alpha"].world("Town"), "bob");
    first.err("world-save", saved("old", 0), "not-yours");
}

#[test]
fn a_player_who_stands_on_a_wall_is_handed_over_all_the_same() {
    let mesh = Mesh::start(TWO);
    let (_forest, mut old) = two_regions(&mesh, json!({}));
    let ann = old.login("ann");
    let (mut new, _) = successor(&mesh["alpha"], "new:1", json!({"world": "Cave"}));
    old.event("world-replaced");
    let sent = old.ok("handoff", ann.with(json!({"world": "Cave", "x": 12, "y": 3})));
    assert_eq!(new.claim(&sent["ticket"])["x"], 12);
}

#[test]
fn a_successor_is_not_refused_for_a_world_that_its_node_hears_of_late() {
    let mesh = Mesh::plan(TWO).proxied().start();
    mesh.link("alpha", "beta").delay(std::time::Duration::from_millis(100));
    let mut old = mesh["alpha"].zone();
    old.send("world-register", town(json!({"address": "old:1"})));
    eventually_eq(|| old.call("world-resolve", town(json!({})))["address"].take(), "old:1");
    let (mut new, request) = successor(&mesh["beta"], "new:1", json!({}));
    new.reply_ok(request);
}

#[test]
fn a_zone_that_loses_a_race_for_the_name_does_not_take_its_successor_with_it() {
    let mesh = Mesh::plan(TWO).proxied().start();
    mesh.link("alpha", "beta").delay(std::time::Duration::from_millis(180));
    let [mut first, mut second] = ["alpha", "beta"].map(|node| mesh[node].zone());
    let mut watcher = mesh["beta"].zone();
    let mut address = || watcher.call("world-resolve", town(json!({})))["address"].take();
    first.send("world-register", town(json!({"address": "first:1"})));
    eventually_eq(|| first.call("world-resolve", town(json!({})))["address"].take(), "first:1");
    let race = second.send("world-register", town(json!({"address": "second:1"})));
    eventually_eq(&mut address, "first:1");

    let (mut new, request) = successor(&mesh["beta"], "new:1", json!({}));
    second.reply(race);
    drop((first, second));
    new.reply_ok(request);
    assert_eq!(address(), "new:1");
}
