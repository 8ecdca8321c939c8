//! Adopting a store and forgetting a node: the requests, and the commands that ask first.

use std::fs;

use serde_json::{Value, json};

use crate::scene::{THREE, resume};
use crate::support::{Mesh, eventually, eventually_eq};

fn dry_run() -> Value {
    json!({"dry_run": true})
}

#[test]
fn an_empty_vault_serves_only_once_it_is_adopted() {
    let mut mesh = Mesh::plan(&["alpha", "beta"]).without_vote("beta").start();
    let (mut forest, mut operator) = (mesh["beta"].world("Forest"), mesh["beta"].operator());
    mesh["beta"].rest(&mut forest, "idle", json!(1));
    let bob = mesh["beta"].play(&mut forest, "bob", json!(2));
    let old = operator.ok("vault-adopt", json!({}));
    assert_eq!((&old["changed"], &old["replaces"]), (&json!(false), &Value::Null));
    assert!(mesh["beta"].cli(&["vault", "adopt"]).ok().contains("is the vault already"));

    mesh["alpha"].kill();
    mesh["alpha"].wipe();
    mesh["alpha"].start();
    eventually_eq(
        || operator.call("vault-adopt", dry_run())["replaces"].take(),
        old["store"].clone(),
    );
    let unasked = mesh["beta"].cli(&["vault", "adopt"]).ends(1, &["no terminal", "--yes"]);
    assert!(unasked.stdout.contains("they start as new players"), "{unasked:?}");
    assert!(
        mesh["beta"].cli(&["vault", "adopt", "--dry-run"]).ok().contains("nothing was changed")
    );
    forest.err("login", json!({"player": "idle"}), "vault-unreachable");

    assert!(mesh["beta"].cli(&["vault", "adopt", "--yes"]).ok().contains("adopted the store"));
    assert_eq!(forest.event("evict")["player"], "bob");
    forest.expect_login("idle", Value::Null, false);
    eventually_eq(|| operator.call("player-get", bob.held())["state"].take(), 2);
}

#[test]
fn only_a_node_that_is_down_is_forgotten_and_it_evicts_its_players_if_it_comes_back() {
    let mut mesh = Mesh::start(&["alpha", "beta", "gamma"]);
    let (mut operator, mut cave) = (mesh["alpha"].operator(), mesh["gamma"].world("Cave"));
    let gus = "g\u{1b}[2Jus";
    mesh["gamma"].play(&mut cave, gus, json!(1));
    let gamma = json!({"node": "gamma"});
    operator.err("peer-forget", gamma.clone(), "not-allowed");
    operator.err("peer-forget", json!({"node": "delta"}), "bad-request");
    mesh["gamma"].kill();
    let foresee = json!({"node": "gamma", "dry_run": true});
    eventually_eq(|| operator.call("peer-forget", foresee.clone())["count"].take(), 1);

    let file = fs::read_to_string(mesh["alpha"].config()).unwrap();
    let unasked = mesh["alpha"].cli(&["peer", "forget", "gamma"]).ends(1, &["--yes"]);
    assert!(unasked.stdout.contains("\ng\\u{1b}[2Jus  "), "{unasked:?}");
    mesh["alpha"].cli(&["peer", "forget", "gamma", "--dry-run"]).ok();
    assert_eq!(fs::read_to_string(mesh["alpha"].config()).unwrap(), file);
    assert_eq!(operator.ok("player-get", json!({"player": gus}))["resting"], false);

    assert_eq!(operator.ok("peer-forget", gamma)["players"][0]["player"], gus);
    mesh["beta"].world("Forest").expect_login(gus, json!(1), false);
    mesh.start_all();
    assert_eq!(resume(&mesh["gamma"], &cave, "Cave").1, []);
}

#[test]
fn a_founder_without_a_copy_waits_for_the_others_and_advises_no_adoption() {
    let mut mesh = Mesh::start(THREE);
    mesh["alpha"].world("Town").login("ann");
    mesh.nodes.iter_mut().for_each(|node| node.kill());
    for file in ["vault.db", "vault.db-wal", "vault.db-shm"] {
        _ = fs::remove_file(mesh["alpha"].state().join(file));
    }
    mesh["alpha"].start();
    let mut operator = mesh["alpha"].operator();
    eventually("alpha names a node that it waits for", || {
        operator.status()["vault_problem"].as_str().is_some_and(|it| it.contains("beta may have"))
    });
    assert!(!mesh["alpha"].log().contains("accept this one"));
}
