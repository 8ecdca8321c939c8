//! The state folder: who may use it, and what happens when its files or its disk fail.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::support::{Mesh, Node, save_until_the_node_ends};

/// A stopped node whose stores hold one player, who has saved the state `7`.
fn stopped_with_a_player() -> Mesh {
    let mut mesh = Mesh::start(&["alpha"]);
    let mut forest = mesh["alpha"].world("Forest");
    let ann = forest.login("ann");
    forest.ok("logout", ann.with(json!({"state": 7})));
    assert!(mesh["alpha"].terminate().success());
    mesh
}

/// Asserts that the node will not start, says `why` of `file`, and leaves that as it is.
#[track_caller]
fn assert_refused(node: &mut Node, file: &Path, why: &str) {
    let (before, logged) = (fs::read(file).ok(), node.log().len());
    node.spawn();
    assert_eq!(node.wait_for_exit().code(), Some(1));
    let log = node.log().split_off(logged);
    assert!(log.contains(&format!("{}: {why}", file.display())), "{log}");
    assert!(fs::read(file).ok() == before, "{file:?} was changed");
}

#[test]
fn the_stores_are_private_and_only_the_vaults_host_has_a_vault() {
    let mesh = Mesh::start(&["alpha", "beta"]);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let state = mesh["alpha"].state();
    assert_eq!(mode(&state), 0o700);
    for file in ["node.db", "node.db-wal", "vault.db", "vault.db-wal"] {
        assert_eq!(mode(&state.join(file)), 0o600, "{file}");
    }
    assert!(mesh["beta"].state().join("node.db").exists());
    assert!(!mesh["beta"].state().join("vault.db").exists());
}

#[test]
fn a_state_folder_serves_one_node_at_a_time_and_only_its_own() {
    let mut mesh = Mesh::plan(&["alpha", "beta"]).build();
    let state = mesh["alpha"].state();
    mesh["beta"].edit_config("[node]", &format!("[node]\nstate = {state:?}"));
    mesh["alpha"].start();
    let mut operator = mesh["alpha"].operator();
    assert_refused(&mut mesh["beta"], &state, "this state folder is in use");
    operator.ok("ping", json!({}));

    mesh["alpha"].kill();
    let why = "the store belongs to node alpha, not to node beta";
    assert_refused(&mut mesh["beta"], &state.join("node.db"), why);
}

#[test]
fn a_damaged_store_is_refused_by_name_and_left_as_it_is() {
    let damages: [fn(&mut Vec<u8>); 7] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(1),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.truncate(bytes.len() - 100),
        |bytes| bytes.fill(0),
        |bytes| bytes[..16].fill(b'x'),
        |bytes| bytes[3 * 4096..5 * 4096].fill(0xa5),
    ];
    let mut mesh = stopped_with_a_player();
    let node = &mut mesh["alpha"];
    for file in ["node.db", "vault.db"].map(|name| node.state().join(name)) {
        let sound = fs::read(&file).unwrap();
        for damage in damages {
            let mut bytes = sound.clone();
            damage(&mut bytes);
            fs::write(&file, bytes).unwrap();
            assert_refused(node, &file, "the store is damaged");
        }
        fs::write(&file, sound).unwrap();
    }
    node.start();
    assert_eq!(node.world("Forest").ok("login", json!({"player": "ann"}))["state"], 7);
}

#[test]
fn a_log_without_its_store_is_refused_and_kept() {
    let mut mesh = Mesh::start(&["alpha"]);
    let node = &mut mesh["alpha"];
    node.world("Forest").login("ann");
    node.kill();
    let (file, log) = (node.state().join("vault.db"), node.state().join("vault.db-wal"));
    let logged = fs::read(&log).unwrap();
    fs::write(&file, "").unwrap();
    assert_refused(node, &file, "the store is damaged (the file is empty)");
    fs::remove_file(&file).unwrap();
    assert_refused(node, &file, "the store is damaged (it is missing");
    assert!(fs::read(&log).unwrap() == logged);
}

#[test]
fn a_store_of_a_newer_format_of_another_kind_or_with_a_bad_row_is_refused() {
    let mut mesh = stopped_with_a_player();
    let node = &mut mesh["alpha"];
    let file = node.state().join("node.db");
    let sound = fs::read(&file).unwrap();
    for (change, why) in [
        (
            "PRAGMA user_version = 4",
            "the store has format version 4, and this zonemesh reads up to 3",
        ),
        ("PRAGMA application_id = 0", "the store is damaged (it is not a zonemesh node.db)"),
        ("DROP TABLE held", "the store is damaged (no such table: held"),
        ("INSERT INTO held VALUES ('bob', '{')", "the store is damaged"),
    ] {
        rusqlite::Connection::open(&file).unwrap().execute_batch(change).unwrap();
        assert_refused(node, &file, why);
        fs::write(&file, &sound).unwrap();
    }
}

#[test]
fn a_failed_write_ends_the_node_and_loses_nothing_acknowledged() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    node.spawn_with(node.run_after("ulimit -f 2048"));
    node.wait_until_listening();
    let saves = save_until_the_node_ends(node);
    node.wait_for_log(".db: cannot read or write the store");
    node.start();
    saves.assert_kept_by(node);
}
