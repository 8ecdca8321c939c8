//! Disks that were wiped, or copied back from the past.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::scene::*;
use crate::support::{Link, Mesh, Node, Player, Zone, eventually, eventually_some};

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

#[test]
fn a_new_vault_serves_once_most_nodes_have_been_seen() {
    let mut mesh = Mesh::plan(THREE).timeout("handshake", "1s").build();
    mesh["alpha"].start();
    let mut town = mesh["alpha"].world("Town");
    town.err("login", json!({"player": "ann"}), "vault-unreachable");
    assert!(town.status()["vault_problem"].is_string());
    mesh["beta"].start();
    eventually("the vault serves", || town.status()["vault_problem"].is_null());
    town.login("ann");
}

/// Logs a player in as soon as that is possible.
fn insist(zone: &mut Zone, player: &str) -> Value {
    eventually_some(&format!("{player} can log in"), || {
        let reply = zone.call("login", json!({"player": player}));
        (reply["status"] == true).then_some(reply)
    })
}

/// Stops the node, and returns a way to put its state folder back as it is now.
fn remember(node: &mut Node) -> impl FnOnce(&mut Node) + use<> {
    let past = node.folder().join("past");
    node.kill();
    copy_folder(&node.state(), &past);
    move |node| {
        node.kill();
        node.wipe();
        fs::rename(past, node.state()).unwrap();
    }
}

#[test]
fn a_trade_survives_the_loss_of_its_host_and_nobody_types_anything() {
    let plan = Mesh::plan(THREE).items().timeout("resume", "2s").timeout("recall", "1s");
    let mut mesh = plan.start();
    for (round, lost) in THREE.iter().enumerate() {
        let mut forest = mesh[*lost].world(&format!("Forest {round}"));
        let mut cave = mesh[THREE[(round + 1) % 3]].world(&format!("Cave {round}"));
        let [ann, bob] = ["ann", "bob"].map(|id| forest.login(id));
        forest.grant(&ann, 1000);
        forest.ok("item-give", ann.with(json!({"to": "bob", "coins": 400})));
        let sides = [ann.with(json!({"state": round})), bob.with(json!({"state": "sword"}))];
        forest.ok("save", json!({"players": sides}));
        mesh[*lost].kill();
        mesh[*lost].wipe();

        let died = Instant::now();
        for (player, state, coins) in [("ann", json!(round), 600), ("bob", json!("sword"), 400)] {
            let reply = insist(&mut cave, player);
            assert_has(&reply, json!({"state": state, "recovered": false}));
            let purse = cave.ok("inventory", json!({"player": player}))["coins"].take();
            assert_eq!(purse, coins * (round + 1));
            cave.ok("logout", json!({"player": player, "epoch": reply["epoch"]}));
        }
        println!("{lost}'s players were back after {:?}", died.elapsed());
        assert!(died.elapsed() >= Duration::from_secs(2));
        mesh.start_all();
    }
}

#[test]
fn a_zone_that_outlives_its_nodes_disk_gets_the_reply_to_its_op() {
    let mut mesh = Mesh::plan(THREE).items().start();
    let mut cave = mesh["gamma"].world("Cave");
    let ann = cave.login("ann");
    let grant = |zone: &mut Zone, op| {
        let id = zone.send_op(op, "coins-grant", ann.with(json!({"coins": 5})));
        zone.reply(id)
    };
    grant(&mut cave, "paid");
    mesh["gamma"].kill();
    mesh["gamma"].wipe();
    mesh["gamma"].start();
    let (mut cave, _) = resume(&mesh["gamma"], &cave, "Cave");
    assert_has(&grant(&mut cave, "paid"), json!({"status": true, "coins": 5}));
    assert_eq!(grant(&mut cave, "never sent")["error"], "not-yours");
}

#[test]
fn an_old_state_folder_does_not_fail_an_op_that_has_been_carried_out() {
    let mut mesh = Mesh::plan(THREE).items().proxied().start();
    let mut cave = mesh["gamma"].world("Cave");
    let ann = cave.login("ann");
    let put_back = remember(&mut mesh["gamma"]);
    mesh.start_all();
    let grant = |mesh: &Mesh| {
        let (mut cave, _) = resume(&mesh["gamma"], &cave, "Cave");
        let id = cave.send_op("paid", "coins-grant", ann.with(json!({"coins": 5})));
        cave.ok("ping", json!({}));
        mesh.links_of("gamma").for_each(Link::heal);
        cave.reply_ok(id)["coins"].take()
    };
    assert_eq!(grant(&mesh), 5);
    put_back(&mut mesh["gamma"]);
    mesh.links_of("gamma").for_each(Link::cut);
    mesh["gamma"].start();
    assert_eq!(grant(&mesh), 5);
}

#[test]
fn a_node_of_two_that_is_removed_with_its_players_is_a_fault_until_it_is_forgotten() {
    let mut mesh = Mesh::start(TWO);
    login_with(&mut mesh["beta"].world("Cave"), "ann", json!(1));
    mesh["beta"].kill();
    let alpha = &mesh["alpha"];
    alpha.cli(&["peer", "remove", "beta"]).ok();
    eventually("`status` says so", || {
        alpha.cli(&["status"]).stdout.contains("still holds players")
    });
    alpha.cli(&["status"]).ends(1, &["a removed node holds players"]);
    alpha.cli(&["peer", "forget", "beta", "--yes"]).ok();
    eventually("`status` finds no fault", || alpha.cli(&["status"]).status == Some(0));
    alpha.world("Town").expect_login("ann", json!(1), true);
}

#[test]
fn an_old_state_folder_that_is_put_back_overwrites_nothing() {
    for (names, old) in [(THREE, "gamma"), (TWO, "beta"), (TWO, "alpha")] {
        let mut mesh = Mesh::start(names);
        let mut cave = mesh[old].world("Cave");
        let ann = login_with(&mut cave, "ann", json!("past"));
        let put_back = remember(&mut mesh[old]);
        mesh.start_all();
        let (mut cave, _) = resume(&mesh[old], &cave, "Cave");
        (1..=5).for_each(|save| cave.save(&ann, json!(save)));

        put_back(&mut mesh[old]);
        mesh.start_all();
        mesh[old].wait_for_log("this node gives up its 1 players");
        let (mut cave, players) = resume(&mesh[old], &cave, "Cave");
        assert_eq!((players, insist(&mut cave, "ann")["state"].take()), (vec![], json!(5)));
    }
}

#[test]
fn either_of_two_nodes_comes_back_empty_and_nothing_is_lost() {
    let mut mesh = Mesh::start(TWO);
    for (lost, survivor) in [("alpha", "beta"), ("beta", "alpha")] {
        let (mut gone, mut stays) = (mesh[lost].world("Gone"), mesh[survivor].world(survivor));
        login_with(&mut gone, lost, json!("acknowledged"));
        let player = stays.login(&format!("with {survivor}"));
        mesh[lost].kill();
        mesh[lost].wipe();
        stays.save(&player, json!("alone"));

        mesh.start_all();
        assert!(mesh[lost].cli(&["status"]).ok().contains("on two disks"));
        stays.ok("logout", player.held());
        stays.expect_login(&player.id, json!("alone"), false);
        assert_eq!(insist(&mut stays, lost)["state"], "acknowledged");
        stays.ok("world-unregister", json!({"world": survivor}));
    }
}

#[test]
fn a_node_that_has_gone_on_alone_is_fenced_only_once_the_vault_has_all_that_it_acknowledged() {
    let plan = Mesh::plan(THREE).proxied().timeout("resume", "1s").timeout("recall", "500ms");
    let mut mesh = plan.build();
    let files = ["alpha", "beta"].map(|name| fs::read_to_string(mesh[name].config()).unwrap());
    for (name, file) in ["alpha", "beta"].iter().zip(&files) {
        let (two, _) = file.split_once("[[peer]]\nname = \"gamma\"").unwrap();
        fs::write(mesh[*name].config(), two).unwrap();
        mesh[*name].start();
    }
    let (mut forest, mut cave) = (mesh["alpha"].world("Forest"), mesh["beta"].world("Cave"));
    let ann = Player::of(&insist(&mut cave, "ann"));
    cave.save(&ann, json!("on two disks"));
    mesh.links_of("beta").for_each(|link| link.cut());
    cave.save(&ann, json!("on one"));

    for (name, file) in ["alpha", "beta"].iter().zip(&files) {
        fs::write(mesh[*name].config(), file).unwrap();
        mesh[*name].cli(&["reload"]).ok();
    }
    mesh["gamma"].start();
    for _ in 0..6 {
        forest.err("login", json!({"player": "ann"}), "player-unreachable");
    }
    mesh.links_of("beta").for_each(|link| link.heal());
    mesh.settle();
    cave.save(&ann, json!("on three"));
    mesh["beta"].kill();
    assert_has(&insist(&mut forest, "ann"), json!({"state": "on three", "recovered": false}));
}

#[test]
fn an_only_vault_from_the_past_stays_stopped_while_its_witness_is_away() {
    let mut mesh = Mesh::plan(TWO).without_vote("beta").start();
    let mut cave = mesh["beta"].world("Cave");
    let put_back = remember(&mut mesh["alpha"]);
    mesh.start_all();
    cave.login("ann");

    put_back(&mut mesh["alpha"]);
    mesh["alpha"].spawn();
    assert!(!mesh["alpha"].wait_for_exit().success());
    mesh["beta"].kill();
    mesh["alpha"].spawn();
    assert!(!mesh["alpha"].wait_for_exit().success());
    assert_eq!(mesh["alpha"].log().matches("the vault's store has gone back").count(), 2);
}
