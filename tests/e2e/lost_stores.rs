//! Disks that were wiped, or copied back from the past.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::scene::*;
use crate::support::{Mesh, Player, Zone, eventually};

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

#[test]
fn a_wiped_vault_calls_no_one_new_until_it_is_adopted() {
    let mut mesh = Mesh::plan(TWO).start();
    let mut cave = mesh["beta"].world("Cave");
    let resting = login_with(&mut cave, "resting", json!("old"));
    cave.ok("logout", resting.held());
    let playing = login_with(&mut cave, "playing", json!("old"));
    let leaving = cave.login("leaving");
    wait_until_home(&mut cave, "resting");

    mesh["alpha"].kill();
    mesh["alpha"].wipe();
    mesh["alpha"].start();
    let mut town = mesh["alpha"].world("Town");
    mesh.wait_for_world("Town");
    for zone in [&mut town, &mut cave] {
        zone.err("login", json!({"player": "resting"}), "vault-unreachable");
        assert_says(&zone.status()["vault_problem"], "adopt");
    }
    cave.ok("logout", leaving.with(json!({"state": "newest"})));

    town.err("vault-adopt", json!({}), "forbidden");
    mesh["alpha"].operator().ok("vault-adopt", json!({}));
    mesh.settle();
    cave.ok("logout", playing.with(json!({"state": "newest"})));
    let held = town.ok("login", json!({"player": "playing"}));
    assert_has(&held, json!({"state": "newest", "recovered": false}));
    // What waited for the lost store may have reached it, so it counts only as a copy.
    let settled = town.ok("login", json!({"player": "leaving"}));
    assert_has(&settled, json!({"state": "newest", "recovered": true}));
}

#[test]
fn an_adopted_vault_does_not_call_a_player_new_whom_a_linked_node_holds() {
    let mut mesh = Mesh::start(TWO);
    let mut cave = mesh["beta"].world("Cave");
    login_with(&mut cave, "ann", json!("played for years"));
    mesh["alpha"].kill();
    mesh["alpha"].wipe();
    mesh["alpha"].start();
    mesh["alpha"].wait_for_route("beta", "direct");
    let mut town = world_with(&mesh, "alpha", "Town", json!({}));

    mesh["alpha"].operator().ok("vault-adopt", json!({}));
    town.err("login", json!({"player": "ann"}), "already-online");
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

#[test]
fn the_players_of_a_wiped_node_need_force() {
    let mut mesh = Mesh::plan(TWO).timeout("recall", "2s").start();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let ann = cave.login("ann");
    save_and_copy(&mut cave, &ann, json!("copied"));
    mesh["beta"].kill();
    mesh["beta"].wipe();
    mesh["beta"].start();
    mesh.settle();

    forest.err("login", json!({"player": "ann"}), "player-unreachable");
    let forced = forest.ok("login", json!({"player": "ann", "force": true}));
    assert_has(&forced, json!({"state": "copied", "recovered": true}));
    let mut mine = world_with(&mesh, "beta", "Mine", json!({}));
    walk(&Player::of(&forced), &mut forest, &mut mine, "Mine");
}

#[test]
fn a_store_from_the_past_stops_its_node_and_doubles_no_one() {
    let mut mesh = Mesh::start(TWO);
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let ann = login_with(&mut cave, "ann", json!("past"));
    let past = mesh["beta"].folder().join("past");
    mesh["beta"].kill();
    copy_folder(&mesh["beta"].state(), &past);
    mesh["beta"].start();
    mesh.settle();
    let (mut cave, _) = resume(&mesh["beta"], &cave, "Cave");
    let ann = walk(&ann, &mut cave, &mut forest, "Forest");

    mesh["beta"].kill();
    mesh["beta"].wipe();
    fs::rename(past, mesh["beta"].state()).unwrap();
    mesh["beta"].spawn();
    assert!(!mesh["beta"].wait_for_exit().success());
    assert!(mesh["beta"].log().contains("restore"));
    forest.save(&ann, json!("present"));
    forest.expect_no("evict");
}

#[test]
fn a_store_that_was_replaced_cannot_come_back() {
    let mut mesh = Mesh::start(TWO);
    mesh["beta"].world("Cave").login("ann");
    let replaced = mesh["beta"].folder().join("replaced");
    mesh["beta"].kill();
    fs::rename(mesh["beta"].state(), &replaced).unwrap();
    mesh["beta"].start();
    mesh["beta"].world("Mine").login("bob");

    mesh["beta"].kill();
    mesh["beta"].wipe();
    fs::rename(replaced, mesh["beta"].state()).unwrap();
    mesh["beta"].spawn();
    assert!(!mesh["beta"].wait_for_exit().success());
    assert!(mesh["beta"].log().contains("replaced"));
}

#[test]
fn a_vault_from_the_past_stays_stopped_while_its_witness_is_away() {
    let mut mesh = Mesh::start(TWO);
    let mut cave = mesh["beta"].world("Cave");
    let past = mesh["alpha"].folder().join("past");
    mesh["alpha"].kill();
    copy_folder(&mesh["alpha"].state(), &past);
    mesh["alpha"].start();
    mesh.settle();
    cave.login("ann");

    mesh["alpha"].kill();
    mesh["alpha"].wipe();
    fs::rename(past, mesh["alpha"].state()).unwrap();
    mesh["alpha"].spawn();
    assert!(!mesh["alpha"].wait_for_exit().success());
    mesh["beta"].kill();
    mesh["alpha"].spawn();
    assert!(!mesh["alpha"].wait_for_exit().success());
    assert_eq!(mesh["alpha"].log().matches("the vault's store has gone back").count(), 2);
}

#[test]
fn a_vault_that_was_replaced_cannot_be_adopted_again() {
    let mut mesh = Mesh::start(TWO);
    let first = mesh["alpha"].folder().join("first");
    mesh["alpha"].kill();
    fs::rename(mesh["alpha"].state(), &first).unwrap();
    mesh["alpha"].start();
    let mut operator = mesh["beta"].operator();
    let is_foreign = |operator: &mut Zone| {
        operator.status()["vault_problem"].as_str().is_some_and(|text| text.contains("adopt"))
    };
    eventually("another store answers", || is_foreign(&mut operator));
    operator.ok("vault-adopt", json!({}));
    mesh.settle();

    assert!(mesh["alpha"].terminate().success());
    for file in fs::read_dir(first).unwrap().map(Result::unwrap) {
        if file.file_name().to_string_lossy().starts_with("vault.db") {
            fs::copy(file.path(), mesh["alpha"].state().join(file.file_name())).unwrap();
        }
    }
    mesh["alpha"].start();
    eventually("the first store answers", || is_foreign(&mut operator));
    assert_says(&operator.err("vault-adopt", json!({}), "not-allowed")["message"], "restore");
}

#[test]
fn force_makes_nobody_new_while_an_adopted_vault_waits_for_a_node() {
    let mut mesh = Mesh::plan(THREE)
        .without_vote("gamma")
        .timeout("recall", "500ms")
        .timeout("handshake", "2s")
        .start();
    login_with(&mut mesh["gamma"].world("Cave"), "ann", json!("played for years"));
    mesh["gamma"].kill();
    mesh["alpha"].kill();
    mesh["alpha"].wipe();
    mesh["alpha"].start();
    mesh["alpha"].wait_for_route("beta", "direct");
    mesh["alpha"].operator().ok("vault-adopt", json!({}));

    let mut town = mesh["alpha"].world("Town");
    eventually("the vault serves", || town.status()["unsettled"] == true);
    town.err("login", json!({"player": "ann", "force": true}), "player-unreachable");
}

#[test]
fn a_record_that_was_settled_while_its_node_was_unlisted_is_its_holders_again() {
    let mut mesh = Mesh::start(TWO);
    let mut cave = mesh["beta"].world("Cave");
    let ann = cave.login("ann");
    save_and_copy(&mut cave, &ann, json!("held"));
    let listed = fs::read(mesh["alpha"].config()).unwrap();
    mesh["alpha"].kill();
    assert!(mesh["alpha"].command(&["peer", "remove", "beta"]).output().unwrap().status.success());
    mesh["alpha"].start();
    assert_eq!(mesh["alpha"].operator().ok("vault-settle", json!({}))["count"], 1);

    mesh["alpha"].kill();
    fs::write(mesh["alpha"].config(), listed).unwrap();
    mesh["alpha"].start();
    let mut operator = mesh["alpha"].operator();
    eventually("the record is out again", || {
        operator.ok("player-get", json!({"player": "ann"}))["resting"] == false
    });
    mesh["alpha"].world("Town").err("login", json!({"player": "ann"}), "already-online");
}
