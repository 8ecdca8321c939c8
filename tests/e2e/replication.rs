//! The vault on three nodes: any one may be lost, frozen, cut off, put back or damaged.

use std::{fs, thread};

use serde_json::{Value, json};
use zonemesh::model::limits::LOGINS_AT_ONCE;

use crate::scene::*;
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
    let change = operator.send("player-put", json!({"player": "bob", "state": "waits"}));
    operator.reply_err(read, "vault-unreachable");

    put(&mesh[other_than(&alone)], "ann", json!("after"));
    mesh[other_than(&alone)].operator().err(
        "player-get",
        json!({"player": "bob"}),
        "no-such-player",
    );
    mesh.links_of(&alone).for_each(|link| link.heal());
    operator.reply_ok(change);
    assert_eq!([get(&mesh[&*alone], "ann"), get(&mesh[&*alone], "bob")], ["after", "waits"]);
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
fn of_two_nodes_the_mirror_mends_a_flipped_bit() {
    let mesh = Mesh::start(TWO);
    put(&mesh["alpha"], "ann", json!({"gold": 1000}));
    flip_gold(&mesh["alpha"]);
    assert_eq!(get(&mesh["alpha"], "ann"), json!({"gold": 1000}));
    mesh.settle();
    assert_eq!(kept_stores(&mesh["alpha"]), 1);
}

#[test]
fn on_a_lone_node_a_flipped_bit_fails_one_player_by_name_until_they_are_put_back() {
    let mesh = Mesh::start(ONE);
    let (node, mut forest) = (&mesh["alpha"], mesh["alpha"].world("Forest"));
    put(node, "ann", json!({"gold": 1000}));
    node.cli(&["backup", "good"]).ok();
    flip_gold(node);
    let refusal = forest.err("login", json!({"player": "ann"}), "player-unreachable");
    assert_says(&refusal["message"], r#"player "ann" is damaged"#);
    node.cli(&["backup", "good"]).ends(1, &["players/ann"]);
    node.cli(&["players", "export"]).ends(1, &["is damaged"]);
    let bob = forest.login("bob");
    forest.mail(&bob, "ann", json!("get well"));

    node.cli(&["players", "export", "ann.jsonl", "--player", "ann", "--from", "good"]).ok();
    node.cli(&["players", "import", "ann.jsonl"]).ok();
    forest.expect_login("ann", json!({"gold": 1000}), false);
    node.cli(&["backup", "good"]).ok();
}

#[test]
fn on_a_lone_node_damaged_mail_fails_its_receiver_at_most() {
    let mesh = Mesh::start(ONE);
    let (node, mut forest) = (&mesh["alpha"], mesh["alpha"].world("Forest"));
    put(node, "ann", json!(1));
    let bob = forest.login("bob");
    for data in ["spoilt", "whole"] {
        forest.mail(&bob, "ann", json!(data));
    }
    let db = rusqlite::Connection::open(node.state().join("vault.db")).unwrap();
    let spoil =
        |rows| db.execute(&format!("UPDATE rows SET checksum = checksum + 1 WHERE {rows}"), []);
    assert_eq!(spoil("key = 'mailboxes/ann'"), Ok(1));
    forest.mail(&bob, "ann", json!("later"));
    assert_eq!(spoil("key LIKE 'letters/%' AND CAST(value AS TEXT) LIKE '%spoilt%'"), Ok(1));

    let refusal = forest.err("login", json!({"player": "ann"}), "player-unreachable");
    assert_says(&refusal["message"], r#"letter for player "ann" is damaged"#);
    let inbox = node.operator().ok("player-get", json!({"player": "ann"}))["inbox"].take();
    node.operator().ok("player-put", json!({"player": "ann", "inbox": inbox}));
    let ann = forest.login("ann");
    assert_eq!(column(&forest.inbox(&ann), "data"), ["whole", "later"]);
}

#[test]
fn a_drain_does_not_say_that_a_node_which_the_vault_needs_can_be_stopped() {
    for (names, down) in [(THREE, "gamma"), (TWO, "beta")] {
        let mut mesh = Mesh::start(names);
        mesh[down].kill();
        eventually("the copy is missed", || {
            mesh["alpha"].operator().status()["vault_copies"]["to_spare"] == 0
        });
        let said = mesh["alpha"].cli(&["drain"]).ok();
        assert!(said.contains("the vault cannot do without it"), "{said}");
    }
}

#[test]
fn the_players_of_a_lost_host_all_come_back_at_once() {
    let mut mesh = Mesh::plan(THREE).timeout("resume", "2s").timeout("recall", "1m").start();
    let log_in_all = |zone: &mut Zone| {
        let login = |player| zone.send("login", json!({"player": player}));
        let asked = Vec::from_iter((0..4 * LOGINS_AT_ONCE).map(login));
        asked.into_iter().for_each(|id| drop(zone.reply_ok(id)));
    };
    log_in_all(&mut mesh["gamma"].world("Pit"));
    mesh["gamma"].kill();
    log_in_all(&mut mesh["beta"].world("Cave"));
}

#[test]
fn restarting_each_node_in_turn_evicts_nobody_and_fails_no_request() {
    let mut mesh = Mesh::start(THREE);
    let mut zones = THREE.iter().map(|name| mesh[*name].world(name)).collect::<Vec<_>>();
    let players = Vec::from_iter(zones.iter_mut().zip(THREE).map(|(zone, name)| zone.login(name)));
    for (index, name) in THREE.iter().enumerate() {
        let (next, node) = ((index + 1) % 3, &mut mesh[*name]);
        let (zone, world) = (&mut zones[next], THREE[next]);
        thread::scope(|scope| {
            let restart = scope.spawn(|| {
                assert!(node.terminate().success());
                node.start();
            });
            for version in (0..).take_while(|_| !restart.is_finished()) {
                zone.save(&players[next], json!(version));
                zone.ok("world-save", json!({"world": world, "state": 0, "version": version}));
                let visitor = zone.login("visitor");
                zone.ok("logout", visitor.held());
            }
        });
        let (zone, held) = resume(&mesh[*name], &zones[index], name);
        assert_eq!(held, [players[index].clone()]);
        zones[index] = zone;
        mesh.settle();
    }
    zones.iter_mut().for_each(|zone| zone.expect_no("evict"));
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

    assert!(mesh["alpha"].cli(&["drain"]).ok().contains("can be stopped"));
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

/// Each link takes longer than it takes to cut it, so no follower hears that the save is committed.
#[test]
fn a_backup_has_the_changes_that_its_copy_has_logged_and_not_applied() {
    let mut mesh = Mesh::plan(THREE).proxied().start();
    mesh.settle();
    let leader = leader(&mesh["alpha"]);
    let mut forest = mesh[&*leader].world("Forest");
    let ann = forest.login("ann");
    mesh.links_of(&leader).for_each(|link| link.delay(std::time::Duration::from_millis(200)));
    forest.save(&ann, json!("the last"));
    mesh.links_of(&leader).for_each(crate::support::Link::cut);
    mesh.nodes.iter_mut().for_each(Node::kill);

    let has_it = |node: &Node| {
        node.cli(&["backup", "last"]).ok();
        node.cli(&["players", "export", "--from", "last"]).ok().contains("the last")
    };
    assert!(mesh.nodes.iter().filter(|node| node.name != leader).any(has_it));
}
