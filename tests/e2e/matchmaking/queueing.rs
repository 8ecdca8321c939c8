//! Joining, cancelling, and who meets whom.

use super::*;
use crate::scene::*;
use crate::support::{Player, Web, eventually, merged};

#[test]
fn players_from_three_nodes_meet_in_one_instance_that_admits_only_them() {
    let mesh = mesh_with(THREE, PLAYED, "min = 4");
    let [mut a, mut b, mut c] = [0, 1, 2].map(|n| mesh.nodes[n].world(&format!("Town {n}")));
    let (ann, eve) = (c.login("ann"), c.login("eve"));
    join(&mut c, &["ann"]);
    join(&mut b, &["bob", "cy"]);
    join(&mut a, &["di"]);
    let server = mesh.new_server(&[]);
    wait_for_queue(&mut c, "starting", 4);
    b.err("match-join", party(&["ann"]), "already-queued");
    a.err("match-cancel", one("ann"), "busy");
    c.expect_no("match-found");

    let mut arena = server.zone();
    let (world, address) = (server.world(), &server.env["ZONEMESH_PUBLIC_ADDRESS"]);
    let found = json!({"queue": "duel", "world": world, "address": address, "players": ["ann", "bob", "cy", "di"]});
    for (zone, yours) in
        [(&mut a, json!(["di"])), (&mut b, json!(["bob", "cy"])), (&mut c, json!(["ann"]))]
    {
        assert_has(&zone.event("match-found"), merged(found.clone(), json!({"yours": yours})));
    }
    c.err("handoff", eve.with(json!({"world": world})), "not-allowed");
    assert_eq!(b.err("match-join", party(&["ann"]), "already-matched")["world"], world);
    let ticket = c.ok("handoff", ann.with(json!({"world": world})))["ticket"].take();
    assert_eq!(Player::of(&arena.claim(&ticket)).id, "ann");
    assert_eq!(mesh.servers().len(), 1);

    // One has arrived, and one gives the match up, so both may play again.
    wait_until_in(&mut a, "ann", world);
    assert_eq!(c.ok("match-cancel", one("bob"))["players"], json!(["bob"]));
    join(&mut c, &["ann", "bob"]);
    a.err("match-join", party(&["cy"]), "already-matched");
    server.kill();
    wait_for_error(&mut a, "world-resolve", json!({"world": world}), "no-such-world");
    join(&mut a, &["cy"]);
}

#[test]
fn a_player_who_joins_everywhere_at_once_is_in_one_queue() {
    let mesh = mesh_with(THREE, ARENA, &queue("other", ""));
    let mut zones = Vec::from_iter(mesh.nodes.iter().map(|node| node.zone()));
    let joins = zones.iter_mut().zip(["other", "duel", "Other"]);
    let joins =
        joins.map(|(zone, queue)| zone.send("match-join", json!({"queue": queue, "players": [7]})));
    let joins = Vec::from_iter(joins);
    let errors = zones.iter_mut().zip(joins).map(|(zone, id)| zone.reply(id)["error"].to_string());
    let mut errors = Vec::from_iter(errors);
    errors.sort();
    assert_eq!(errors, [r#""already-queued""#, r#""already-queued""#, "null"]);
}

#[test]
fn a_cancel_on_any_node_or_a_lost_connection_takes_the_whole_party_out() {
    let mesh = mesh_with(THREE, ARENA, "min = 3");
    let [mut a, mut b, mut c] = [0, 1, 2].map(|n| mesh.nodes[n].zone());
    join(&mut b, &["ann", "bob"]);
    assert_eq!(c.ok("match-cancel", one("bob"))["players"], json!(["ann", "bob"]));
    assert_has(&b.event("match-failed"), json!({"players": ["ann", "bob"], "reason": "cancelled"}));
    c.err("match-cancel", one("ann"), "not-queued");

    join(&mut b, &["ann"]);
    b.ok("match-cancel", one("ann"));
    join(&mut b, &["ann", "bob"]);
    b.expect_no("match-failed");
    wait_for_queue(&mut a, "waiting", 2);
    b.hang_up();
    wait_for_queue(&mut a, "waiting", 0);
    for player in ["cy", "di", "ann"] {
        join(&mut c, &[player]);
    }
    assert_eq!(c.event("match-found")["yours"], json!(["cy", "di", "ann"]));
    c.expect_no("match-found");
}

#[test]
fn close_ratings_meet_at_once_and_far_ones_after_a_wait() {
    let mesh = mesh_with(ONE, ARENA, "rating_spread = 20\nrating_growth = 1000");
    let mut zone = mesh["alpha"].zone();
    let started = unix_ms();
    for (player, rating) in [("low", 1000.0), ("high", 3000.0), ("near", 1010.5), ("top", 4000.0)] {
        zone.send("match-join", merged(party(&[player]), json!({"rating": rating})));
    }
    let mut found = [(); 2].map(|()| zone.event("match-found")["players"].to_string());
    found.sort();
    assert_eq!(found, [r#"["high","top"]"#, r#"["low","near"]"#]);
    assert!(unix_ms() >= started + 980);
}

#[test]
fn a_match_short_of_max_starts_after_the_wait_in_a_warm_instance() {
    let mesh = mesh_with(ONE, &format!("{ARENA}warm = 1\n"), "max = 5\nwait = '300ms'");
    let (warm, mut zone) = (mesh.new_server(&[]), mesh["alpha"].zone());
    eventually_eq(|| mesh["alpha"].instances()[0]["state"].clone(), "warm");
    join(&mut zone, &["ann"]);
    let enough = unix_ms();
    join(&mut zone, &["bob"]);
    assert_eq!(zone.event("match-found")["world"], warm.world());
    assert!(unix_ms() >= enough + 300);
}

#[test]
fn a_join_that_cannot_be_served_is_refused_with_the_cause() {
    let mesh = mesh_with(ONE, ARENA, "");
    let mut zone = mesh["alpha"].zone();
    for (players, cause) in
        [(&[][..], "takes 1 to 2"), (&["a", "b", "c"], "has 3 players"), (&["a", "a"], "twice")]
    {
        assert_says(&zone.err("match-join", party(players), "bad-request")["message"], cause);
    }
    zone.err("match-join", json!({"queue": "dual", "players": ["a"]}), "no-such-queue");
    zone.err("match-cancel", json!({"queue": "dual", "player": "a"}), "no-such-queue");
    join(&mut zone, &["a"]);
    assert_eq!(zone.err("match-join", party(&["b", "a"]), "already-queued")["player"], "a");
    zone.err("match-cancel", one("b"), "not-queued");
}

#[test]
fn status_and_metrics_show_a_queue_that_only_another_node_has_in_its_file() {
    let mesh = Mesh::plan(TWO).build();
    let web = Web::open(&mesh["alpha"]);
    mesh["beta"].add_to_config(&format!("{ARENA}{}", queue("duel", "min = 3")));
    let mesh = mesh.start_with("");
    let mut zone = mesh["alpha"].zone();
    join(&mut zone, &["ann", "bob"]);
    wait_for_queue(&mut zone, "waiting", 2);
    let status = mesh["alpha"].cli(&["status"]).ok();
    let row = status.lines().find(|line| line.starts_with("duel")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace()), ["duel", "arena", "beta", "2", "0", "0"]);
    assert!(web.get("/metrics").body.contains(r#"zonemesh_queue_waiting_players{queue="duel"} 2"#));
    join(&mut zone, &["cy"]);
    assert_eq!(zone.event("match-found")["node"], "beta");
    assert_eq!(mesh["beta"].operator().status()["counters"]["matches"], 1);
}

#[test]
fn status_and_metrics_count_the_instances_of_a_template() {
    let mesh = Mesh::plan(ONE).build();
    let web = Web::open(&mesh["alpha"]);
    let mesh = mesh.start_with(&format!("{ARENA}warm = 1\nmax = 7"));
    mesh["alpha"].zone().ok("world-start", json!({"template": "arena", "key": "a"}));
    for (gauge, value) in [("warm_instances", 1), ("instances", 2), ("max_instances", 7)] {
        let line = format!("zonemesh_template_{gauge}{{template=\"arena\"}} {value}");
        eventually(&line, || web.get("/metrics").body.contains(&line));
    }
    let row = || {
        let status = mesh["alpha"].cli(&["status"]).ok();
        let row = status.lines().find(|line| line.starts_with("arena ")).unwrap();
        Vec::from_iter(row.split_whitespace()).join(" ")
    };
    eventually_eq(row, "arena 2/7 1");
}
