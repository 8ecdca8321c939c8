//! The vault on three nodes: any one may be lost, frozen, cut off, put back or damaged.

use std::fs;

use serde_json::{Value, json};

use crate::scene::THREE;
use crate::support::{Mesh, Node, Zone, eventually, eventually_eq, eventually_some};

fn leader(node: &Node) -> String {
    eventually_some("a leader", || node.operator().status()["vault_host"].as_str().map(Into::into))
}

fn other_than(lost: &str) -> &'static str {
    THREE.iter().find(|name| **name != lost).unwrap()
}

fn wait_for_voters(node: &Node, voters: &[&str]) {
    let copies = || {
        let mut copies = node.operator().status()["vault_copies"].take();
        (copies["voters"].take(), copies["behind"].take())
    };
    eventually_eq(copies, (json!(voters), json!([])));
}

/// Repeats a request that finds the vault away, as a zone does.
fn insist(zone: &mut Zone, command: &str, d: Value) -> Value {
    eventually_some(command, || {
        let reply = zone.call(command, d.clone());
        assert!(reply["status"] == true || reply["error"] == "vault-unreachable", "{reply}");
        (reply["status"] == true).then_some(reply)
    })
}

fn put(node: &Node, player: &str, state: Value) {
    insist(&mut node.operator(), "player-put", json!({"player": player, "state": state}));
}

fn get(node: &Node, player: &str) -> Value {
    insist(&mut node.operator(), "player-get", json!({"player": player}))["state"].take()
}

fn kept_stores(node: &Node) -> usize {
    let entries = fs::read_dir(node.state()).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.join("vault.db").exists()).count()
}

#[test]
fn the_leaders_host_is_lost_with_its_disk_again_and_again() {
    let mut mesh = Mesh::start(THREE);
    for level in 1..=3 {
        let lost = leader(&mesh["alpha"]);
        let survivor = other_than(&lost);
        let world = format!("Forest {level}");
        let mut forest = mesh[survivor].world(&world);
        mesh[survivor].rest(&mut forest, "ann", json!({"level": level}));
        forest.ok("world-save", json!({"world": world, "state": level, "version": 0}));
        mesh[&*lost].kill();
        mesh[&*lost].wipe();

        let ann = insist(&mut forest, "login", json!({"player": "ann"}));
        assert_eq!((&ann["state"], &ann["recovered"]), (&json!({"level": level}), &json!(false)));
        forest.ok("logout", json!({"player": "ann", "epoch": ann["epoch"]}));
        assert_eq!(forest.ok("world-load", json!({"world": world}))["state"], level);
        assert!(mesh[survivor].cli(&["status"]).ends(1, &[]).stdout.contains("can spare none"));

        mesh.start_all();
        assert!(mesh[&*lost].cli(&["status"]).ok().contains("would survive the loss of any one"));
        assert_eq!(kept_stores(&mesh[&*lost]), 0);
    }
}

#[test]
fn a_frozen_leader_is_replaced_and_follows_when_it_wakes() {
    let mesh = Mesh::start(THREE);
    let frozen = leader(&mesh["alpha"]);
    mesh[&*frozen].freeze();
    put(&mesh[other_than(&frozen)], "ann", json!(2));
    mesh[&*frozen].thaw();
    assert_eq!(get(&mesh[&*frozen], "ann"), 2);
    mesh.settle();
}

#[test]
fn a_leader_that_stops_hands_over_first() {
    let mut mesh = Mesh::start(THREE);
    for round in 0..3 {
        let stopping = leader(&mesh["alpha"]);
        put(&mesh[&*stopping], "ann", json!(round));
        assert!(mesh[&*stopping].terminate().success());
        let log = mesh[&*stopping].log();
        let (_, after_the_signal) = log.rsplit_once("is stopping on a signal").unwrap();
        assert!(after_the_signal.contains("no longer serves the vault"), "{log}");
        assert_eq!(get(&mesh[other_than(&stopping)], "ann"), round);
        mesh.start_all();
    }
}

#[test]
fn a_leader_that_is_cut_off_acknowledges_and_reads_nothing() {
    let mesh = Mesh::plan(THREE).proxied().timeout("handshake", "2s").start();
    let alone = leader(&mesh["alpha"]);
    put(&mesh[&*alone], "ann", json!("before"));
    mesh.links_of(&alone).for_each(|link| link.stall());
    let mut operator = mesh[&*alone].operator();
    let read = operator.send("player-get", json!({"player": "ann"}));
    operator.err("player-put", json!({"player": "ann", "state": "alone"}), "vault-unreachable");
    operator.reply_err(read, "vault-unreachable");

    put(&mesh[other_than(&alone)], "ann", json!("after"));
    mesh.links_of(&alone).for_each(|link| link.heal());
    assert_eq!(get(&mesh[&*alone], "ann"), "after");
}

#[test]
fn an_old_copy_that_is_put_back_is_set_aside_and_fetched_anew() {
    let mut mesh = Mesh::start(THREE);
    for name in ["alpha", "beta"] {
        put(&mesh[name], "ann", json!("old"));
        let file = mesh[name].state().join("vault.db");
        mesh[name].terminate();
        let old = fs::read(&file).unwrap();
        mesh.start_all();
        put(&mesh[name], "ann", json!("new"));
        // A change that it has acknowledged for certain, since the only other voter is away.
        mesh["gamma"].terminate();
        put(&mesh[name], "ann", json!("newest"));
        mesh.start_all();

        mesh[name].terminate();
        fs::write(&file, old).unwrap();
        mesh.start_all();
        mesh[name].wait_for_log("this node's copy of the vault is given up");
        mesh.settle();
        assert_eq!((get(&mesh[name], "ann"), kept_stores(&mesh[name])), (json!("newest"), 1));
    }
}

fn flip_gold(node: &Node) {
    let db = rusqlite::Connection::open(node.state().join("vault.db")).unwrap();
    let flip =
        "UPDATE rows SET value = CAST(replace(CAST(value AS TEXT), ':1000}', ':9000}') AS BLOB)
        WHERE key = 'players/ann'";
    assert_eq!(db.execute(flip, []).unwrap(), 1);
}

#[test]
fn a_flipped_bit_is_never_served_or_backed_up_and_is_mended_from_another_copy() {
    let mesh = Mesh::start(THREE);
    let damaged = &mesh[&*leader(&mesh["alpha"])];
    put(damaged, "ann", json!({"gold": 1000}));
    damaged.cli(&["backup", "good"]).ok();
    let good = fs::read(damaged.folder().join("good")).unwrap();
    flip_gold(damaged);
    damaged.cli(&["backup", "good"]).ends(1, &["players/ann", "does not match its checksum"]);
    assert_eq!(fs::read(damaged.folder().join("good")).unwrap(), good);

    assert_eq!(get(damaged, "ann"), json!({"gold": 1000}));
    damaged.wait_for_log("will be fetched anew");
    eventually("the copy is mended", || damaged.cli(&["backup", "good"]).status == Some(0));
    mesh.settle();
}

#[test]
fn votes_decide_who_has_a_copy() {
    let mesh = Mesh::start(&["alpha", "beta", "gamma", "delta"]);
    put(&mesh["alpha"], "ann", json!(1));
    let mut barred = Vec::new();
    for (name, voters) in
        [("beta", &["alpha", "delta", "gamma"][..]), ("alpha", &["delta", "gamma"])]
    {
        barred.push(name);
        mesh.take_vote(name);
        // Two nodes that may vote have one voter.
        let has_settled = || {
            let copies = mesh["gamma"].operator().status()["vault_copies"].take();
            let are = copies["voters"].as_array().cloned().unwrap_or_default();
            are.len() == [1, 3][voters.len() - 2]
                && are.iter().all(|it| voters.iter().any(|v| it == v))
        };
        eventually("the voters have changed", has_settled);
        for name in &barred {
            eventually("the copy is gone", || !mesh[*name].state().join("vault.db").exists());
        }
        assert_eq!(get(&mesh["alpha"], "ann"), 1);
    }
}

#[test]
fn a_lone_node_grows_to_three_and_a_drained_one_leaves() {
    let mut mesh = Mesh::plan(THREE).build();
    let whole = fs::read_to_string(mesh["alpha"].config()).unwrap();
    let (alone, _) = whole.split_once("[[peer]]\nname = \"beta\"").unwrap();
    fs::write(mesh["alpha"].config(), alone).unwrap();
    mesh["alpha"].start();
    for player in 0..40 {
        put(&mesh["alpha"], &player.to_string(), json!("x".repeat(100_000 + player)));
    }
    fs::write(mesh["alpha"].config(), &whole).unwrap();
    mesh["alpha"].cli(&["reload"]).ok();
    mesh.start_all();
    wait_for_voters(&mesh["alpha"], THREE);

    assert!(!mesh["alpha"].cli(&["drain"]).ok().contains("logins on every node wait"));
    eventually("another node leads", || leader(&mesh["beta"]) != "alpha");
    mesh["alpha"].terminate();
    assert_eq!(get(&mesh["gamma"], "39"), "x".repeat(100_039));
}

#[test]
fn a_restored_backup_yields_to_the_newer_copies_unless_the_operator_goes_back() {
    let mut mesh = Mesh::start(THREE);
    put(&mesh["alpha"], "ann", json!("old"));
    let leading = &mesh[&*leader(&mesh["alpha"])];
    leading.cli(&["backup", "night"]).ok();
    let backup = leading.folder().join("night").display().to_string();
    put(&mesh["alpha"], "ann", json!("new"));

    mesh["alpha"].terminate();
    mesh["alpha"].cli(&["restore", "--only", "vault", &backup]).ok();
    mesh.start_all();
    assert!(mesh["alpha"].cli(&["vault", "adopt", "--yes"]).ok().contains("is the vault already"));
    assert_eq!(get(&mesh["alpha"], "ann"), "new");

    mesh.nodes.iter_mut().for_each(|node| assert!(node.terminate().success()));
    mesh["alpha"].cli(&["restore", "--only", "vault", &backup]).ok();
    mesh["alpha"].start();
    let adopt = || mesh["alpha"].cli(&["vault", "adopt", "--yes"]);
    eventually("the store answers", || adopt().stderr.contains("may have a copy of the vault"));
    mesh["alpha"].cli(&["vault", "adopt", "--yes", "--go-back"]).ok();
    mesh.start_all();
    assert_eq!(get(&mesh["gamma"], "ann"), "old");
    assert_eq!(kept_stores(&mesh["gamma"]), 1);
}
