//! A running node takes in changed files, and leaves alone whatever they do not change.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    Link, Mesh, Node, OPERATOR_TOKEN, Port, Ran, ZONE_TOKEN, eventually, write_keys,
};

const NEW_TOKEN: &str = "a-new-token-for-tests-0123456789abcdef";

fn run(node: &Node, arguments: &[&str]) -> Ran {
    Ran::of(node.command(arguments))
}

fn write_tokens(node: &Node, file: &str, tokens: &[&str]) {
    fs::write(node.folder().join("keys").join(file), tokens.join("\n")).unwrap();
}

/// How often a peer has lost its link to this node, or been taken for down, by its log.
fn troubles(node: &Node, peer: &str) -> usize {
    let log = node.log();
    let count = |text: String| log.matches(&text).count();
    count(format!("no link to {peer}: the link ended")) + count(format!("node {peer} is down"))
}

#[test]
fn peer_remove_cuts_a_peer_off_and_peer_add_brings_it_back() {
    let mesh = Mesh::plan(&["alpha", "beta", "gamma"]).without_address("beta").start();
    let (alpha, gamma) = (&mesh["alpha"], &mesh["gamma"]);
    let before = troubles(alpha, "beta");
    let printed = run(alpha, &["peer", "remove", "gamma"]).ok();
    assert!(printed.ends_with("reloaded the node:\n  removed the peer gamma\n"), "{printed}");
    assert_eq!(alpha.operator().status()["nodes"].as_array().unwrap().len(), 2);
    gamma.wait_for_reason("alpha", "refused this node's key", "peer add");

    let printed = run(alpha, &["peer", "add", "gamma", "--key", &gamma.public_key]).ok();
    assert!(printed.ends_with("  added the peer gamma\n"), "{printed}");
    mesh.settle();
    assert_eq!(troubles(alpha, "beta"), before, "{}", alpha.log());
}

#[test]
fn sighup_cuts_off_a_removed_key() {
    let mesh = Mesh::start(&["alpha", "beta"]);
    let alpha = &mesh["alpha"];
    alpha.edit_config(&mesh["beta"].public_key, &write_keys(&alpha.folder().join("spare")));
    alpha.signal(Signal::HUP);
    alpha.wait_for_log("reloaded on SIGHUP: added a key of beta; removed a key of beta");
    alpha.wait_for_reason("beta", "wrong host key", "`key`");
    mesh["beta"].wait_for_reason("alpha", "refused this node's key", "peer add");
}

#[test]
fn a_token_rotates_and_only_those_who_use_the_old_one_are_cut_off() {
    let mesh = Mesh::start(&["alpha"]);
    let alpha = &mesh["alpha"];
    let mut old = alpha.zone();
    write_tokens(alpha, "zone.token", &[ZONE_TOKEN, NEW_TOKEN]);
    assert_eq!(run(alpha, &["reload"]).ok(), "reloaded the node:\n  added a token in zone.token\n");
    let mut new = alpha.connect();
    new.ok("sign-in", json!({"role": "zone", "token": NEW_TOKEN}));
    old.err("reload", json!({}), "forbidden");

    write_tokens(alpha, "zone.token", &[NEW_TOKEN]);
    run(alpha, &["reload"]).ok();
    old.expect_fault("bad-credentials");
    new.ok("ping", json!({}));
    assert_eq!(run(alpha, &["reload"]).ok(), "reloaded the node: nothing has changed\n");
    assert!(!alpha.log().contains(NEW_TOKEN) && !alpha.log().contains(ZONE_TOKEN));
}

#[test]
fn the_outcome_reaches_an_operator_whose_token_has_been_replaced() {
    let mesh = Mesh::start(&["alpha"]);
    let alpha = &mesh["alpha"];
    write_tokens(alpha, "operator.token", &[NEW_TOKEN]);
    run(alpha, &["status"]).ends(1, &["zonemesh reload"]);
    let printed = run(alpha, &["reload"]).ok();
    assert!(printed.contains("removed a token in operator.token"), "{printed}");
    run(alpha, &["status"]).ok();

    let mut operator = alpha.connect();
    operator.ok("sign-in", json!({"role": "operator", "token": NEW_TOKEN}));
    write_tokens(alpha, "operator.token", &[OPERATOR_TOKEN]);
    assert_eq!(operator.ok("reload", json!({}))["changes"].as_array().unwrap().len(), 2);
    operator.expect_fault("bad-credentials");
}

#[test]
fn a_token_that_is_neither_in_force_nor_on_the_disk_reloads_nothing() {
    let mesh = Mesh::start(&["alpha"]);
    let alpha = &mesh["alpha"];
    write_tokens(alpha, "zone.token", &[NEW_TOKEN]);
    for token in [ZONE_TOKEN, NEW_TOKEN, ""] {
        let mut stranger = alpha.connect();
        stranger.err("sign-in", json!({"role": "reload", "token": token}), "bad-credentials");
        stranger.expect_end();
    }
    alpha.zone();
    assert!(!alpha.log().contains("reloaded on"));
}

#[test]
fn a_bad_file_is_refused_whole_and_the_old_one_stays_in_force() {
    let mesh = Mesh::start(&["alpha", "beta"]);
    let alpha = &mesh["alpha"];
    write_tokens(alpha, "zone.token", &[NEW_TOKEN]);
    let good = fs::read_to_string(alpha.config()).unwrap();
    for (old, new, cause) in [
        ("[timeouts]", "[timeouts]\ntikcet = \"1s\"", "did you mean `ticket`"),
        ("\"alpha\"", "\"omega\"", "listed as omega, but it runs as alpha"),
    ] {
        alpha.edit_config(old, new);
        run(alpha, &["reload"]).ends(78, &["nothing was reloaded", cause]);
        alpha.signal(Signal::HUP);
        eventually("the log has the cause", || {
            alpha.log().lines().any(|line| line.contains("on SIGHUP") && line.contains(cause))
        });
        alpha.operator().err("reload", json!({}), "bad-config");
        fs::write(alpha.config(), &good).unwrap();
    }
    // A new operator token does not hide the fault either.
    write_tokens(alpha, "operator.token", &[NEW_TOKEN]);
    write_tokens(alpha, "node", &["cut off"]);
    run(alpha, &["reload"]).ends(78, &["keys/node", "not an OpenSSH private key"]);
    assert_eq!(alpha.zone().peer("beta")["route"], "direct");
}

#[test]
fn a_setting_that_needs_a_restart_is_named_each_time_and_the_rest_is_applied() {
    let mut mesh = Mesh::start(&["alpha", "beta"]);
    let (beta, port) = (&mut mesh["beta"], Port::reserve());
    let ssh_listen = format!("ssh_listen = \"{}\"", beta.ssh_address());
    beta.edit_config(&ssh_listen, "ssh_listen = \"off\"\nstate = \"elsewhere\"");
    beta.edit_config("vault = \"alpha\"", "vault = \"beta\"");
    beta.edit_config("[timeouts]", "[timeouts]\nticket = \"7s\"");
    let named = ["`state` needs a restart", "`ssh_listen` needs a", "`vault` needs a"];
    assert!(run(beta, &["reload"]).ends(0, &named).stdout.contains("changed the timeouts"));
    assert!(run(beta, &["reload"]).ends(0, &named).stdout.contains("nothing has changed"));
    let mut zone = beta.connect();
    let welcome = zone.ok("sign-in", json!({"role": "zone", "token": ZONE_TOKEN}));
    assert_eq!(welcome["timeouts"]["ticket"], 7000);
    assert_eq!(zone.status()["vault"], "alpha");

    beta.edit_config(&beta.address().to_string(), &port.address().to_string());
    run(beta, &["reload"]).ends(1, &["`listen` needs a restart"]);
    run(beta, &["peer", "remove", "beta"]).ends(0, &["it still lists beta"]);
    beta.kill();
    run(beta, &["reload"]).ends(1, &["the node is not running"]);
    assert!(!run(beta, &["peer", "remove", "alpha"]).ok().contains("reload"));
}

#[test]
fn a_changed_address_takes_the_link_with_it() {
    let mesh = Mesh::plan(&["alpha", "beta"]).without_address("alpha").start();
    let (alpha, beta) = (&mesh["alpha"], &mesh["beta"]);
    let move_to = |address: String| {
        let add = ["peer", "add", "beta", "--key", &beta.public_key, "--address", &address];
        assert!(run(alpha, &add).ok().contains(&format!("beta is dialled at {address}")));
    };
    let closed = Port::reserve();
    move_to(closed.address().to_string());
    alpha.wait_for_reason("beta", &format!("the port {} is closed", closed.address()), "`address`");
    let mut detour = Link::default();
    move_to(detour.forward(beta.ssh_address()).to_string());
    mesh.settle();
    detour.cut();
    alpha.wait_for_route("beta", "down");
}

/// Of two nodes without a database, each acknowledges changes alone while the vault is away.
#[test]
fn a_database_that_is_taken_from_the_file_counts_until_the_restart() {
    let mesh = Mesh::plan(&["alpha", "beta"]).build();
    mesh.use_database("mysql://zonemesh:hunter2@127.0.0.1:1/game", &[]);
    let load = || zonemesh::config::Config::load(&mesh["alpha"].config()).unwrap();
    let running = load();
    mesh.drop_database();
    let (next, reloaded) = running.reloaded(load()).unwrap();
    assert_eq!((reloaded.needs_restart, next.vault_is_database), (vec!["database".into()], true));
}
