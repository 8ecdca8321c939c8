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
fn the_stores_are_private_and_a_node_without_a_vote_has_no_vault() {
    let mesh = Mesh::plan(&["alpha", "beta"]).without_vote("beta").start();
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
fn a_damaged_vault_is_refused_by_name_and_a_damaged_node_store_is_set_aside() {
    let damages: [fn(&mut Vec<u8>); 7] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(1),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.truncate(bytes.len() - 100),
        |bytes| bytes.fill(0),
        |bytes| bytes[..16].fill(b'x'),
        |bytes| bytes[2 * 4096..4 * 4096].fill(0xa5),
    ];
    let mut mesh = stopped_with_a_player();
    let node = &mut mesh["alpha"];
    let [own, vault] = ["node.db", "vault.db"].map(|name| node.state().join(name));
    for damage in damages {
        let [sound, mut bytes] = [(); 2].map(|()| fs::read(&vault).unwrap());
        damage(&mut bytes);
        fs::write(&vault, bytes).unwrap();
        assert_refused(node, &vault, "the store is damaged");
        fs::write(&vault, sound).unwrap();

        let mut bytes = fs::read(&own).unwrap();
        damage(&mut bytes);
        fs::write(&own, &bytes).unwrap();
        assert_eq!(start_without_its_store(node), bytes);
    }
}

/// Asserts that the node sets its store aside, and has lost nothing. Returns what was set aside.
#[track_caller]
fn start_without_its_store(node: &mut Node) -> Vec<u8> {
    node.start();
    node.world("Forest").expect_login("ann", json!(7), false);
    assert!(node.terminate().success());
    let log = node.log();
    let (_, kept) = log.rsplit_once("and is kept in ").unwrap();
    fs::read(Path::new(kept.split(';').next().unwrap()).join("node.db")).unwrap()
}

#[test]
fn a_flipped_bit_in_the_state_of_a_player_who_is_online_is_never_served() {
    let mut mesh = stopped_with_a_player();
    let node = &mut mesh["alpha"];
    node.start();
    node.world("Forest").login("ann");
    assert!(node.terminate().success());
    let flip = r#"UPDATE rows SET value = CAST(replace(CAST(value AS TEXT), '"state":7', '"state":6') AS BLOB)"#;
    rusqlite::Connection::open(node.state().join("node.db")).unwrap().execute(flip, []).unwrap();
    start_without_its_store(node);
    assert!(node.log().contains(r#""held/ann" does not match its checksum"#));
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
fn a_store_of_a_newer_format_is_refused() {
    let mut mesh = stopped_with_a_player();
    let node = &mut mesh["alpha"];
    for file in ["vault.db", "node.db"].map(|name| node.state().join(name)) {
        rusqlite::Connection::open(&file)
            .unwrap()
            .execute_batch("PRAGMA user_version = 4")
            .unwrap();
        assert_refused(
            node,
            &file,
            "the store has format version 4, and this zonemesh reads up to 3",
        );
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
