//! Adopting a store, settling and forgetting a node: the requests, and the commands that ask first.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Mesh, eventually_eq, eventually_some};

fn dry_run() -> Value {
    json!({"dry_run": true})
}

#[test]
fn an_empty_vault_serves_only_once_it_is_adopted_and_every_node_has_reported() {
    let mut mesh = Mesh::plan(&["alpha", "beta", "gamma"])
        .without_vote("gamma")
        .timeout("recall", "1s")
        .start();
    let (mut forest, mut operator) = (mesh["beta"].world("Forest"), mesh["beta"].operator());
    mesh["beta"].rest(&mut forest, "idle", json!(1));
    mesh["gamma"].play(&mut mesh["gamma"].world("Cave"), "gus", json!(2));
    let old = operator.ok("vault-adopt", json!({}));
    assert_eq!((&old["changed"], &old["replaces"]), (&json!(false), &Value::Null));
    assert!(mesh["beta"].cli(&["vault", "adopt"]).ok().contains("is the vault already"));

    mesh["gamma"].kill();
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
    eventually_eq(|| operator.status()["unsettled"].take(), true);
    operator.err("player-put", json!({"player": "gus", "state": 0}), "already-online");
    forest.err("login", json!({"player": "gus"}), "player-unreachable");
    mesh["gamma"].start();
    eventually_eq(|| operator.status()["unsettled"].take(), false);
    assert_eq!(forest.ok("login", json!({"player": "gus", "kick": true}))["state"], 2);
    forest.expect_login("idle", Value::Null, false);
}

#[test]
fn settling_needs_every_node_and_frees_only_the_players_of_a_wiped_one() {
    let mut mesh = Mesh::start(&["alpha", "beta"]);
    let (mut forest, mut operator) = (mesh["alpha"].world("Forest"), mesh["alpha"].operator());
    mesh["alpha"].play(&mut forest, "ann", json!(1));
    mesh["beta"].play(&mut mesh["beta"].world("Cave"), "b\u{1b}[2Job", json!(2));
    assert!(mesh["beta"].cli(&["vault", "settle"]).ok().starts_with("No player"));
    mesh["beta"].kill();
    mesh["alpha"].wait_for_route("beta", "down");
    mesh["alpha"].cli(&["vault", "settle", "--yes"]).ends(1, &["node beta", "node-unreachable"]);

    mesh["beta"].wipe();
    mesh["beta"].start();
    mesh.settle();
    let unasked = mesh["beta"].cli(&["vault", "settle"]).ends(1, &["--yes"]);
    assert!(unasked.stdout.contains("\nb\\u{1b}[2Job  "), "{unasked:?}");
    let foreseen = operator.ok("vault-settle", dry_run());
    let copy = operator.ok("player-get", json!({"player": "b\u{1b}[2Job"}));
    let listed =
        json!({"player": copy["player"], "name": copy["name"], "saved_at": copy["saved_at"]});
    assert_eq!((&foreseen["count"], &foreseen["players"]), (&json!(1), &json!([listed])));
    assert_eq!(copy["resting"], false);
    assert_eq!(operator.ok("vault-settle", json!({}))["players"], foreseen["players"]);
    forest.expect_login("b\u{1b}[2Job", json!(2), true);
    forest.err("login", json!({"player": "ann"}), "already-online");
}

#[test]
fn only_a_node_that_is_down_is_forgotten_and_its_store_stops_if_it_comes_back() {
    let mut mesh = Mesh::start(&["alpha", "beta", "gamma"]);
    let mut operator = mesh["alpha"].operator();
    mesh["gamma"].play(&mut mesh["gamma"].world("Cave"), "gus", json!(1));
    let gamma = json!({"node": "gamma"});
    operator.err("peer-forget", gamma.clone(), "not-allowed");
    operator.err("peer-forget", json!({"node": "delta"}), "bad-request");
    mesh["beta"].cli(&["peer", "forget", "alpha", "--yes"]).ends(1, &["alpha is the vault"]);
    for node in ["beta", "gamma"] {
        mesh[node].kill();
        mesh["alpha"].wait_for_route(node, "down");
    }
    // A node that shows as down is never called up, even while its session may yet go on.
    let refusal = eventually_some("the vault has given gamma up", || {
        Some(operator.call("peer-forget", gamma.clone())["error"].take()).filter(|e| e != "busy")
    });
    assert_eq!(refusal, "node-unreachable");
    mesh["beta"].start();
    let foresee = json!({"node": "gamma", "dry_run": true});
    eventually_eq(|| operator.call("peer-forget", foresee.clone())["count"].take(), 1);

    let file = fs::read_to_string(mesh["alpha"].config()).unwrap();
    mesh["alpha"].cli(&["peer", "forget", "gamma"]).ends(1, &["--yes"]);
    mesh["alpha"].cli(&["peer", "forget", "gamma", "--dry-run"]).ok();
    assert_eq!(fs::read_to_string(mesh["alpha"].config()).unwrap(), file);
    assert_eq!(operator.ok("player-get", json!({"player": "gus"}))["resting"], false);

    assert_eq!(operator.ok("peer-forget", gamma)["players"][0]["player"], "gus");
    mesh["beta"].world("Forest").expect_login("gus", json!(1), true);
    mesh["gamma"].spawn();
    assert_eq!(mesh["gamma"].wait_for_exit().code(), Some(1));
    mesh["gamma"].wait_for_log("was replaced");
}
