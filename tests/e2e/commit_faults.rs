//! A commit that is undecided: its frozen players, and its one verdict through every fault.

use std::time::Duration;

use serde_json::json;

use crate::commits::Tithe;
use crate::records::{put, record, write};
use crate::scene::*;
use crate::support::{Link, Mesh, Zone, eventually, eventually_eq};
use crate::trade_faults::wait_for_disk;

/// The tithe on gamma, which has no copy of the vault and can be cut off.
fn tithe() -> (Mesh, Tithe) {
    let plan = Mesh::plan(THREE).items().proxied().without_vote("gamma");
    let mesh = plan.timeout("resume", "5s").timeout("recall", "1s").start();
    let it = Tithe::on(&mesh["gamma"]);
    (mesh, it)
}

fn heal(mesh: &Mesh) {
    mesh.links_of("gamma").for_each(Link::heal);
}

/// Leaves the commit on gamma's disk, where the vault cannot get it.
fn stop_before_the_vault(mesh: &Mesh, it: &mut Tithe) -> u64 {
    mesh.links_of("gamma").for_each(Link::cut);
    let id = it.send();
    wait_for_disk(&mut it.zone);
    id
}

/// Has the vault carry the commit out, and cuts gamma off while the verdict is on its way.
fn stop_before_the_verdict(mesh: &Mesh, it: &mut Tithe) -> u64 {
    let mut watcher = mesh["alpha"].zone();
    watcher.ok("record-watch", json!({"prefix": "bank"}));
    mesh.links_of("gamma").for_each(|link| link.delay(Duration::from_secs(1)));
    let id = it.send();
    watcher.event("record");
    mesh.links_of("gamma").for_each(Link::cut);
    id
}

#[test]
fn frozen_players_are_busy_and_load_waits() {
    let (mesh, mut it) = tithe();
    let (ann, bob) = (it.ann.clone(), it.zone.login("bob"));
    let _cave = world_with(&mesh, "gamma", "Cave", json!({}));
    let id = stop_before_the_vault(&mesh, &mut it);
    let load = it.zone.send("load", json!({"player": "ann"}));
    for (command, d) in [
        ("save", json!({"players": [bob.held(), ann.held()]})),
        ("commit", json!({"players": [ann.held()], "done": [1]})),
        ("handoff", ann.with(json!({"world": "Cave"}))),
        ("coins-grant", ann.with(json!({"coins": 1}))),
        ("logout", ann.with(json!({"state": 10}))),
        ("logout", ann.with(json!({"x": 1}))),
        ("logout", ann.with(json!({"send": [{"to": "bob", "data": 1}]}))),
    ] {
        assert_says(&it.zone.err(command, d, "busy")["message"], "a commit of player");
    }
    it.zone.ok("speak", says("bob", "@ann are you there?"));
    assert_eq!(it.zone.event("whisper")["to"], "ann");

    heal(&mesh);
    it.zone.reply_ok(id);
    assert_eq!(it.zone.reply_ok(load)["state"], 3);
    it.assert_paid(&mesh["beta"], true);
    it.zone.save(&ann, json!(0));
}

#[test]
fn mail_and_a_gift_that_come_meanwhile_arrive_after_the_verdict() {
    let (mesh, mut it) = tithe();
    let mut town = mesh["alpha"].world("Town");
    let bob = town.login("bob");
    town.grant(&bob, 5);
    let id = stop_before_the_vault(&mesh, &mut it);
    town.mail(&bob, "ann", json!("hello"));
    town.ok("item-give", bob.with(json!({"to": "ann", "coins": 5})));
    heal(&mesh);
    it.zone.reply_ok(id);
    assert_eq!(it.zone.event("gift")["coins"], 5);
    assert_eq!(column(&it.zone.inbox(&it.ann), "data"), ["hello"]);
    mesh["alpha"].wait_for_coins("ann", 5);
    it.assert_paid(&mesh["alpha"], true);
}

#[test]
fn a_frozen_player_who_leaves_rests_with_either_outcome() {
    for (way, succeeds) in [("logout", true), ("logout", false), ("world", true), ("kick", true)] {
        let (mesh, mut it) = tithe();
        let mut town = mesh["alpha"].world("Town");
        let mut cave = mesh["gamma"].world("Cave");
        let id = stop_before_the_vault(&mesh, &mut it);
        if !succeeds {
            put(&mut town, "bank", json!(0));
        }
        match way {
            "logout" => _ = it.zone.send("logout", it.ann.held()),
            "world" => _ = it.zone.send("world-unregister", json!({"world": "Forest"})),
            _ => _ = mesh["gamma"].operator().send("player-kick", json!({"player": "ann"})),
        }
        wait_for_error(&mut cave, "player-find", json!({"player": "ann"}), "not-online");
        heal(&mesh);
        assert_eq!(it.zone.reply(id)["status"], succeeds, "{way}");
        wait_until_home(&mut town, "ann");
        town.expect_login("ann", json!(if succeeds { 3 } else { 10 }), false);
        assert_eq!(record(&mut town, "bank")["value"], if succeeds { 4 } else { 0 });
        assert_eq!(town.status()["quarantined"], 0);
    }
}

#[test]
fn a_repeat_on_a_new_connection_waits_for_the_one_verdict() {
    let (mesh, mut it) = tithe();
    stop_before_the_vault(&mesh, &mut it);
    it.zone.hang_up();
    it.zone = resume(&mesh["gamma"], &it.zone, "Forest").0;
    let (repeat, impatient) = (it.send(), it.send());
    it.zone.reply_err(impatient, "busy");
    heal(&mesh);
    let reply = it.zone.reply_ok(repeat);
    assert_eq!(it.pay()["versions"], reply["versions"]);
    it.assert_paid(&mesh["alpha"], true);
}

#[test]
fn a_commit_that_failed_is_judged_anew_under_its_op() {
    let mesh = Mesh::start(ONE);
    let mut it = Tithe::on(&mesh["alpha"]);
    let version = put(&mut it.zone, "bank", json!(0));
    let id = it.send();
    it.zone.reply_err(id, "conflict");
    it.zone.ok("commit", json!({"records": [{"key": "bank", "version": version, "delete": true}]}));
    it.pay();
    it.assert_paid(&mesh["alpha"], true);
}

#[test]
fn a_commit_counts_once_wherever_its_node_is_killed() {
    let answered = |_: &Mesh, it: &mut Tithe| it.pay()["version"].as_u64().unwrap();
    for stop in [stop_before_the_vault, stop_before_the_verdict, answered] {
        let (mut mesh, mut it) = tithe();
        stop(&mesh, &mut it);
        mesh["gamma"].restart();
        let players;
        (it.zone, players) = resume(&mesh["gamma"], &it.zone, "Forest");
        assert_eq!(players, [it.ann.clone()]);
        let (load, id) = (it.zone.send("load", json!({"player": "ann"})), it.send());
        heal(&mesh);
        let reply = it.zone.reply_ok(id);
        assert_eq!(reply["versions"]["bank"], record(&mut it.zone, "bank")["version"]);
        assert_eq!(it.zone.reply_ok(load)["state"], 3);
        it.assert_paid(&mesh["alpha"], true);
    }
}

#[test]
fn a_restart_does_not_freeze_the_players_of_a_commit_that_was_answered() {
    for is_paid in [true, false] {
        let (mut mesh, mut it) = tithe();
        if !is_paid {
            put(&mut it.zone, "bank", json!(0));
        }
        let id = it.send();
        assert_eq!(it.zone.reply(id)["status"], is_paid);
        mesh["gamma"].kill();
        mesh.links_of("gamma").for_each(Link::cut);
        mesh["gamma"].start();
        it.zone = resume(&mesh["gamma"], &it.zone, "Forest").0;
        let save = it.zone.send("save", json!({"players": [it.ann.with(json!({"state": 1}))]}));
        wait_for_disk(&mut it.zone);
        heal(&mesh);
        it.zone.reply_ok(save);
    }
}

#[test]
fn a_node_that_lost_its_disk_tells_whether_the_vault_had_the_commit() {
    for is_paid in [false, true] {
        let (mut mesh, mut it) = tithe();
        let unowned = write("motd", 0, json!("hello"));
        let id = it.zone.send_op("motd", "commit", unowned.clone());
        let versions = it.zone.reply_ok(id)["versions"].take();
        (if is_paid { stop_before_the_verdict } else { stop_before_the_vault })(&mesh, &mut it);
        mesh["gamma"].kill();
        mesh["gamma"].wipe();
        mesh["gamma"].start();
        it.zone = resume(&mesh["gamma"], &it.zone, "Forest").0;
        let (again, id) = (it.zone.send_op("motd", "commit", unowned), it.send());
        heal(&mesh);
        assert_eq!(it.zone.reply_ok(again)["versions"], versions);
        assert_eq!(it.zone.reply(id)["error"].as_str(), (!is_paid).then_some("not-yours"));
        it.ann = it.zone.login("ann");
        it.assert_paid(&mesh["alpha"], is_paid);
    }
}

#[test]
fn fencing_fails_only_a_commit_that_the_vault_never_had() {
    for is_paid in [false, true] {
        let (mesh, mut it) = tithe();
        let stop = if is_paid { stop_before_the_verdict } else { stop_before_the_vault };
        let id = stop(&mesh, &mut it);
        let unowned = it.zone.send("commit", write("motd", 0, json!("hello")));
        let mut town = mesh["alpha"].world("Town");
        let mut login = || town.call("login", json!({"player": "ann", "force": true}));
        eventually_eq(|| login()["state"].take(), if is_paid { 3 } else { 10 });

        heal(&mesh);
        assert_eq!(it.zone.reply(id)["error"].as_str(), (!is_paid).then_some("not-yours"));
        it.zone.reply_err(unowned, "vault-unreachable");
        assert_eq!(it.zone.event("evict")["player"], "ann");
        it.assert_shared(&mesh["alpha"], is_paid);
        assert_eq!(record(&mut town, "motd")["version"], 0);
    }
}

#[test]
fn commits_that_are_under_way_when_the_leader_dies_count_once() {
    let mut mesh = Mesh::start(THREE);
    let leader = mesh["alpha"].operator().status()["vault_host"].take();
    let leader = leader.as_str().unwrap();
    let other = THREE.iter().find(|name| **name != leader).unwrap();
    let mut it = Tithe::on(&mesh[*other]);
    let send = |zone: &mut Zone, n: u64| {
        let mut commit = write(&n.to_string(), 0, json!(n));
        commit["scores"] = json!([{"board": "count", "player": "all", "score": 1, "keep": "sum"}]);
        zone.send("commit", commit)
    };
    let mut ids = Vec::from_iter((0..300).map(|n| send(&mut it.zone, n)));
    it.zone.reply_ok(ids.remove(0));
    mesh[leader].kill();
    it.pay();
    let sums = ids.into_iter().map(|id| it.zone.reply_ok(id)["scores"][0]["score"].take());
    assert_eq!(Vec::from_iter(sums), Vec::from_iter(2..=300));
    it.assert_paid(&mesh[*other], true);
}

#[test]
fn one_of_two_nodes_refuses_commits_alone_and_holds_an_earlier_one() {
    for is_forgotten in [false, true] {
        let mut mesh = Mesh::start(TWO);
        let mut it = Tithe::on(&mesh["beta"]);
        let bob = it.zone.login("bob");
        mesh["alpha"].freeze();
        let id = it.send();
        it.zone.ok("ping", json!({}));
        mesh["alpha"].kill();
        it.zone.save(&bob, json!("alone"));
        it.zone.err("commit", write("motd", 0, json!(1)), "vault-unreachable");
        it.zone.err("save", json!({"players": [it.ann.held()]}), "busy");

        if is_forgotten {
            mesh["beta"].cli(&["peer", "forget", "alpha", "--yes"]).ok();
        } else {
            mesh.start_all();
        }
        it.zone.reply_ok(id);
        eventually("the vault serves", || it.zone.status()["vault_problem"].is_null());
        it.assert_paid(&mesh["beta"], true);
        mesh["beta"].wait_for_stored("bob", &json!("alone"), false);
        put(&mut it.zone, "motd", json!(1));
    }
}
